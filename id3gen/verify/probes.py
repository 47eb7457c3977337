"""The rows that `verify` tries, chosen so that any wrong test changes some answer."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from random import Random
from typing import Any

from id3gen.lower.boxes import BoxIndex, by_label, leaf_boxes
from id3gen.lower.sampling import (
    SPREADSHEET_DIGITS,
    Probe,
    Row,
    Sampler,
    distinct,
    rounded,
)
from id3gen.lower.shorten import shorten
from id3gen.model.categories import Category
from id3gen.model.column import Column
from id3gen.model.dates import Date, day_number
from id3gen.model.model import Model

_MOST_EDGE_ROWS = 50_000
# How a cell is read does not depend on the test, so a few probes try its every form.
_PROBES_WITH_EVERY_FORM = 600
# Each row runs through every part of a sum, so only its first parts get rows of their own.
_OWN_ROWS, _OWN_ROWS_TIMES_PARTS = 20_000, 2_000_000

_MOST_SINGLE_CHANGES = 50_000
_RANDOM_ROWS = 5_000
_MOST_NEW_COLUMNS = 30
_NUMBER = re.compile(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?")
_QUOTED = re.compile(r"""(["'])([^"'\\\0\n]+)\1""")
_ATTRIBUTE = re.compile(r"\brow\??\.(\w+)\b(?!\()")


def probe_rows(model: Model) -> list[Row]:
    """Rows that reach each leaf, and try every kind of value at each test."""
    sampler, tried = Sampler(model), Counter[str]()
    found: list[Row] = []
    parts = iter(model.parts)
    for part in parts:
        found += _in_every_form(sampler, sampler.probes(part), tried)
        if len(found) > min(_OWN_ROWS, _OWN_ROWS_TIMES_PARTS / len(model.parts)):
            break
    found += sampler.packed(p for own in parts for p in sampler.probes(own, True))
    if model.shape == "tree":  # Rule lists and flat SQL repeat a test in each rule.
        found += _first_rows(sampler, _leaf_edges(sampler))
    return distinct(found)


def short_rule_rows(model: Model) -> list[Row]:
    """Rows at the edges of the short rules, which are not where the leaves' are."""
    sampler, rules = Sampler(model), ((r.clauses, r.label) for r in shorten(model))
    return distinct(_first_rows(sampler, sampler.first_match(rules)))


def _first_rows(sampler: Sampler, probes: Iterable[Probe]) -> Iterator[Row]:
    return islice(chain.from_iterable(map(sampler.rows, probes)), _MOST_EDGE_ROWS)


def _in_every_form(
    sampler: Sampler, probes: Iterable[Probe], tried: Counter[str]
) -> Iterator[Row]:
    for box, name, values in probes:
        if name is None:
            yield sampler.row_in(box)
            continue
        tried[name] += 1
        atoms, value = sampler.atoms[name], values[0]
        is_early = tried[name] <= _PROBES_WITH_EVERY_FORM
        if is_early and isinstance(value, float) and value in atoms.edges:
            values = list(dict.fromkeys([*values, *_around(atoms.column, value)]))
        yield from sampler.rows(Probe(box, name, values), is_early)


def _around(column: Column, threshold: float) -> list[float]:
    """Values on either side, for engines that hold fewer digits too."""
    step = abs(threshold) * 10.0 ** (1 - SPREADSHEET_DIGITS) or 1e-12
    near = [column.before(threshold), column.after(threshold), -math.inf, math.inf]
    near += map(rounded, (threshold - step, threshold + step, threshold))
    near += [threshold // 1, threshold // 1 + 1]
    return [value + 0.0 for value in near if column.can_hold(value)]


def _leaf_edges(sampler: Sampler) -> Iterator[Probe]:
    """For each leaf of a tree and each column, the values just inside and outside."""
    leaves = leaf_boxes(sampler.model, sampler.atoms, sampler.model.rules)
    index = BoxIndex([leaf.box for leaf in leaves], sampler.atoms)
    labelled = by_label(leaves)
    for box, label in leaves:
        for name, mask in box.items():
            for atom, value in sampler.edge_values(name, mask):
                parts = index.carve(box | {name: atom}, index.all ^ labelled[label])
                yield Probe(next((p for p, _ in parts), box), name, [value])


def new_texts(text: str, fresh: str) -> list[str]:
    """The quoted texts and row attributes that the file has and a fresh artifact lacks."""

    def found(code: str) -> list[str]:
        return [*_ATTRIBUTE.findall(code), *(t for _, t in _QUOTED.findall(code))]

    known = set(found(fresh))
    return [t for t in dict.fromkeys(found(text)) if t not in known]


def with_new_columns(model: Model, names: list[str]) -> Model:
    """The model with further inputs, which it does not test."""
    known = {column.name for column in model.columns}
    names = [name for name in dict.fromkeys(names) if name not in known]
    last = max((column.position for column in model.columns), default=0)
    new = (
        Category(name, position, {"any": ("any",)})
        for position, name in enumerate(names[:_MOST_NEW_COLUMNS], start=last + 1)
    )
    return replace(model, columns=(*model.columns, *new))


def edit_rows(model: Model, text: str, texts: list[str], tested: set[str]) -> list[Row]:
    """Each leaf's row with one cell from a user's file, and then seeded random rows.

    A test that was added by hand is at an edge, or on a column, that the model knows
    nothing of. So these rows are made from the numbers, texts and names in the file.
    """
    sampler = Sampler(model)
    probes = (p for part in model.parts for p in sampler.probes(part, is_brief=True))
    leaves = (sampler.row_in(probe.box) for probe in probes if probe.name is None)
    plain = list(islice(leaves, _MOST_SINGLE_CHANGES))
    edges = {abs(edge) for atoms in sampler.atoms.values() for edge in atoms.edges}
    numbers = sorted(set(map(float, _NUMBER.findall(text))) - edges)
    numbers += [-number for number in numbers]
    cells = {}
    for column in model.inputs:
        cells[column.name] = _cells(column, text, texts, numbers)
        if column.name not in tested:  # Nothing says which type it has.
            cells[column.name] += [True, False, None, *numbers]
            cells[column.name] += (number + 1 for number in numbers)
    single = (
        row | {name: cell} for row in plain for name in cells for cell in cells[name]
    )
    mixed = _random_rows(sampler, plain, cells)
    return distinct(chain(islice(single, _MOST_SINGLE_CHANGES), mixed))


def _cells(
    column: Column, text: str, texts: list[str], numbers: list[float]
) -> list[Any]:
    if not column.is_numeric:
        return [word for word in texts if column.read(word) is None]
    if isinstance(column, Date):
        numbers = []
        for parts in re.findall(r"\b(\d{4})\D{1,2}(\d\d?)\D{1,2}(\d\d?)\b", text):
            with suppress(ValueError):
                numbers.append(day_number(date(*map(int, parts))))
    near = (v for n in numbers for v in (n, column.before(n), column.after(n), n + 1))
    return [column.cell_for(value) for value in near if column.can_hold(value)]


def _random_rows(
    sampler: Sampler, plain: list[Row], cells: dict[str, list[Any]]
) -> Iterator[Row]:
    random = Random(0)
    for _ in range(_RANDOM_ROWS):
        box = {n: 1 << random.randint(0, a.count) for n, a in sampler.atoms.items()}
        row = sampler.row_in(box) if random.random() < 0.5 else random.choice(plain)
        yield row | {
            name: random.choice(choices)
            for name, choices in cells.items()
            if choices and random.random() < 0.5
        }
