"""Cutting a column into the atoms that neither of two models tells apart.

Each function returns the atoms, and for each atom the value that the old model and the new
one read it as. The last atom is for missing and unseen values.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from id3gen.lower.boxes import Atoms
from id3gen.model.categories import Boolean, Category
from id3gen.model.column import BLANK, Column, Value
from id3gen.score.readings import REFUSED, ColumnPair, value_of


def shared_atoms(
    columns: ColumnPair, thresholds: set[float]
) -> tuple[Atoms, list[list[Value]]]:
    present = [column for column in reversed(columns) if column]
    numeric = [column for column in present if column.is_numeric]
    if numeric:
        return _ranges(columns, numeric[0], thresholds)
    return _categories(columns, present)


def _ranges(
    columns: ColumnPair, numeric: Column, thresholds: set[float]
) -> tuple[Atoms, list[list[Value]]]:
    """Cut at the thresholds, and on both sides of a number that only one model names."""
    plain = replace(numeric, missing=(), typical=None)
    named = _named_numbers(columns, plain)
    edges = {edge for edge in thresholds if math.isfinite(edge)}
    for number in named:
        edges |= {plain.before(number), number}
    if plain.kind != "number":
        edges = {edge // 1 for edge in edges}  # Nothing lies between two whole days.
    atoms = Atoms(plain, edges - {-math.inf})

    def value_up_to(high: float, column: Column | None) -> Value:
        if high in named:
            return value_of(column, named[high])
        if column is None or not column.is_numeric:
            return None
        return high if column.kind == plain.kind else REFUSED

    values = [[value_up_to(high, c) for c in columns] for high in atoms.edges[1:]]
    values.append([value_of(column, None) for column in columns])
    return atoms, values


def _named_numbers(columns: ColumnPair, plain: Column) -> dict[float, str]:
    """Return the numbers that are categories or markers, unless both take them for missing."""
    named: dict[float, str] = {}
    for text in _known_texts(columns):
        number = value_of(plain, text)
        is_finite = isinstance(number, float) and math.isfinite(number)
        if is_finite and any(value_of(c, text) is not None for c in columns):
            named.setdefault(float(number), text)  # type: ignore[arg-type]
    return named


def _categories(
    columns: ColumnPair, present: list[Column]
) -> tuple[Atoms, list[list[Value]]]:
    """Give each shown value an atom, and each spelling that the models group differently."""
    shown = [BLANK, *(value for column in present for value in column.spellings)]
    spellings = _known_texts(columns)
    if any(type(column) is Category for column in columns):
        # A boolean column takes its words in any case, and a category does not.
        for word in _known_texts(c for c in columns if isinstance(c, Boolean)):
            spellings += [word.title(), word.upper()]

    values: dict[str, list[Value]] = {}
    has_atom: set[tuple[Value, ...]] = {(None, None)}
    for text in shown:
        pair = [_category_of(column, text) for column in columns]
        if tuple(pair) not in has_atom:
            values[text] = pair
            has_atom.add(tuple(pair))
    for text in spellings:
        pair = [_category_of(column, text) for column in columns]
        if tuple(pair) not in has_atom:
            values[text] = pair

    is_one_kind = len({column.kind for column in present}) == 1
    plain = (
        replace(present[0], typical=None) if is_one_kind else Category(present[0].name)
    )
    plain = replace(plain, spellings={text: (text,) for text in values})
    return Atoms(plain, set()), [*values.values(), [None, None]]


def _category_of(column: Column | None, text: str) -> Value:
    if column is None:
        return None
    value = text if column.sources else value_of(column, text)
    return value if value in column.spellings else None


def _known_texts(columns: Iterable[Column | None]) -> list[str]:
    """Return the texts that the columns have a meaning for."""
    present = [column for column in columns if column]
    spelled = [t for c in present for texts in c.spellings.values() for t in texts]
    return [*spelled, *(marker for column in present for marker in column.missing)]
