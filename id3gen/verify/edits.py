"""Rows that try what a user may have added to an artifact by hand.

Such a test is at a threshold, or on a column, that the model knows nothing of. So these rows
are made from the numbers, texts and names that the file itself holds.

A column's *atoms* are its categories, or the ranges between its thresholds. A *box* maps
each column to a bit mask of atoms, and `sampler.row_in` makes a row that lies in one.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from random import Random
from typing import Any

from id3gen.lower.probing import prober_of
from id3gen.lower.sampling import Row, Sampler, distinct
from id3gen.model.categories import Category
from id3gen.model.column import Column
from id3gen.model.dates import Date, day_number
from id3gen.model.model import Model

# These keep a large file's check to seconds.
_MOST_SINGLE_CHANGES = 50_000
_RANDOM_ROWS = 5_000
_MOST_NEW_COLUMNS = 30

_NUMBER = re.compile(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?")
# A year, a month and a day, as in `2024-01-31` or `date(2024, 1, 31)`.
_DATE = re.compile(r"\b(\d{4})\D{1,2}(\d\d?)\D{1,2}(\d\d?)\b")
# Text between quotes, but not a docstring between three.
_QUOTED = re.compile(r"""(?<!["'])(["'])([^"'\\\0\n]+)\1""")
# The name in `row.age` or `row?.age`, but not a call such as `row.get(`.
_ATTRIBUTE = re.compile(r"\brow\??\.(\w+)\b(?!\()")


def new_texts(edited: str, fresh: str) -> list[str]:
    """Return the quoted texts and row attributes that only the edited file has."""
    known = set(_texts_in(fresh))
    return [text for text in dict.fromkeys(_texts_in(edited)) if text not in known]


def _texts_in(code: str) -> list[str]:
    return [*_ATTRIBUTE.findall(code), *(text for _, text in _QUOTED.findall(code))]


def with_new_columns(model: Model, names: list[str]) -> Model:
    """Return the model with a placeholder input for each new name, which it never tests."""
    known = {column.name for column in model.columns}
    names = [name for name in dict.fromkeys(names) if name not in known]
    last = max((column.position for column in model.columns), default=0)
    new = [
        Category(name, position, {"any": ("any",)})
        for position, name in enumerate(names[:_MOST_NEW_COLUMNS], start=last + 1)
    ]
    return replace(model, columns=(*model.columns, *new))


def edit_rows(model: Model, code: str, texts: list[str], tested: set[str]) -> list[Row]:
    """Return each leaf's row with one cell from the file, and then seeded random rows.

    `code` is the edited file, `texts` are its new texts, and `tested` the columns of the
    unedited model.
    """
    sampler = Sampler(model)
    leaf_rows = list(islice(_leaf_rows(sampler), _MOST_SINGLE_CHANGES))

    # The model's own thresholds are tried elsewhere. `_NUMBER` finds no signs.
    thresholds = {abs(t) for atoms in sampler.atoms.values() for t in atoms.edges}
    numbers = sorted(set(map(float, _NUMBER.findall(code))) - thresholds)
    numbers += [-number for number in numbers]

    cells: dict[str, list[Any]] = {}  # The cells to try in each column.
    for column in model.inputs:
        name = column.name
        if name not in tested:  # Nothing says which type it has.
            above = [number + 1 for number in numbers]
            cells[name] = [*texts, True, False, None, *numbers, *above]
        elif isinstance(column, Date):
            cells[name] = _cells_near(column, _days_in(code))
        elif column.is_numeric:
            cells[name] = _cells_near(column, numbers)
        else:
            unknown = (text for text in texts if column.read(text) is None)
            cells[name] = [text for text in unknown if not model.refusal(name, text)]

    single_changes = (
        row | {name: cell}
        for row in leaf_rows
        for name, choices in cells.items()
        for cell in choices
    )
    mixed = _random_rows(sampler, leaf_rows, cells)
    return distinct(chain(islice(single_changes, _MOST_SINGLE_CHANGES), mixed))


def _leaf_rows(sampler: Sampler) -> Iterator[Row]:
    """Yield an ordinary row that reaches each leaf of each part of the model."""
    for part in sampler.model.parts:
        for probe in prober_of(sampler, part).quick_probes():
            if probe.name is None:  # Only a split's probe names a column to vary.
                yield sampler.row_in(probe.box)


def _days_in(code: str) -> list[float]:
    """Return each valid date that the code holds, as its days since 1970."""
    days = []
    for year, month, day in _DATE.findall(code):
        with suppress(ValueError):
            days.append(day_number(date(int(year), int(month), int(day))))
    return days


def _cells_near(column: Column, numbers: list[float]) -> list[Any]:
    """Return cells for each number, for the values next to it, and for one more than it."""
    values = (
        value
        for number in numbers
        for value in (number, column.before(number), column.after(number), number + 1)
    )
    return [column.cell_for(value) for value in values if column.can_hold(value)]


def _random_rows(
    sampler: Sampler, leaf_rows: list[Row], cells: dict[str, list[Any]]
) -> Iterator[Row]:
    """Yield random rows and leaves' rows, with about half their cells taken from `cells`."""
    random = Random(0)
    for _ in range(_RANDOM_ROWS):
        # The bit after a column's last atom stands for a missing value.
        box = {
            name: 1 << random.randint(0, atoms.count)
            for name, atoms in sampler.atoms.items()
        }
        row = sampler.row_in(box) if random.random() < 0.5 else random.choice(leaf_rows)
        yield row | {
            name: random.choice(choices)
            for name, choices in cells.items()
            if choices and random.random() < 0.5
        }
