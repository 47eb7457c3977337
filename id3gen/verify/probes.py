"""The plain rows that `verify` tries, chosen so that any wrong test changes some answer."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from id3gen.lower.boxes import BoxIndex, by_label, leaf_boxes
from id3gen.lower.probing import ListProber, prober_of
from id3gen.lower.sampling import (
    SPREADSHEET_DIGITS,
    Probe,
    Row,
    Sampler,
    distinct,
    rounded,
)
from id3gen.lower.shorten import shorten
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.model.parts import Part

_MOST_EDGE_ROWS = 50_000
# How a cell is read does not depend on the test, so a few probes try its every form.
_PROBES_WITH_EVERY_FORM = 600
# Each row runs through half of a list, so a longer one has only so many rules' edges tried.
_MOST_RULES_WITH_EDGES = 1_000
# Each row runs through every part of a sum, so only its first parts get rows of their own.
_MOST_OWN_ROWS = 20_000
_MOST_OWN_ROWS_TIMES_PARTS = 2_000_000


def probe_rows(model: Model) -> list[Row]:
    """Return rows that reach each leaf, and try every kind of value at each test."""
    sampler = Sampler(model)
    most_own_rows = min(_MOST_OWN_ROWS, _MOST_OWN_ROWS_TIMES_PARTS / len(model.parts))
    probes_by_column: Counter[str] = Counter()
    rows: list[Row] = []

    sharing_parts = []
    for part in model.parts:
        if len(rows) <= most_own_rows:
            rows += _in_every_form(sampler, _probes(sampler, part), probes_by_column)
        else:
            sharing_parts.append(part)
    quick = (prober_of(sampler, part).quick_probes() for part in sharing_parts)
    rows += sampler.packed(chain.from_iterable(quick))

    if model.shape == "tree":  # Rule lists and flat SQL repeat a test in each rule.
        rows += _first_rows(sampler, _leaf_edges(sampler))
    return distinct(rows)


def short_rule_rows(model: Model) -> list[Row]:
    """Return rows at the edges of the short rules, which are not where the leaves' are."""
    sampler = Sampler(model)
    rules = [(rule.clauses, rule.label) for rule in shorten(model)]
    return distinct(_first_rows(sampler, ListProber(sampler, rules).probes()))


def _probes(sampler: Sampler, part: Part) -> Iterator[Probe]:
    prober = prober_of(sampler, part)
    if isinstance(prober, ListProber):
        rules = len(part.nodes) - 1
        return prober.probes(every=max(math.ceil(rules / _MOST_RULES_WITH_EDGES), 1))
    return prober.probes()


def _first_rows(sampler: Sampler, probes: Iterable[Probe]) -> Iterator[Row]:
    return islice(chain.from_iterable(map(sampler.rows, probes)), _MOST_EDGE_ROWS)


def _in_every_form(
    sampler: Sampler, probes: Iterable[Probe], probes_by_column: Counter[str]
) -> Iterator[Row]:
    """Yield each probe's rows. A column's first probes get more values, in more forms."""
    for probe in probes:
        box, name, values = probe
        if name is not None:
            probes_by_column[name] += 1
        if name is None or probes_by_column[name] > _PROBES_WITH_EVERY_FORM:
            yield from sampler.rows(probe)
            continue

        atoms, first = sampler.atoms[name], values[0]
        if isinstance(first, float) and first in atoms.edges:
            values = list(dict.fromkeys([*values, *_around(atoms.column, first)]))
        yield from sampler.rows(Probe(box, name, values), every_form=True)


def _around(column: Column, threshold: float) -> list[float]:
    """Return values on both sides of a threshold, also for engines with fewer digits."""
    last_digit = abs(threshold) * 10.0 ** (1 - SPREADSHEET_DIGITS) or 1e-12
    values = [column.before(threshold), column.after(threshold), -math.inf, math.inf]
    values += map(rounded, (threshold - last_digit, threshold + last_digit, threshold))
    values += [threshold // 1, threshold // 1 + 1]
    # Adding zero turns -0.0 into 0.0.
    return [value + 0.0 for value in values if column.can_hold(value)]


def _leaf_edges(sampler: Sampler) -> Iterator[Probe]:
    """Yield the values just inside and outside each leaf of a tree, in each column."""
    leaves = leaf_boxes(sampler.model, sampler.atoms, sampler.model.rules)
    index = BoxIndex([leaf.box for leaf in leaves], sampler.atoms)
    leaves_by_label = by_label(leaves)
    for box, label in leaves:
        with_other_labels = index.all & ~leaves_by_label[label]
        for name, mask in box.items():
            for atom, value in sampler.edge_values(name, mask):
                # A wrong edge shows best where the neighbouring leaf answers otherwise.
                parts = index.carve(box | {name: atom}, with_other_labels)
                place = next((part for part, _ in parts), box)
                yield Probe(place, name, [value])
