"""Cutting a column into the atoms that neither of two models tells apart.

An *atom* is one category, or the numbers between two neighbouring thresholds. The last atom
is for missing and unseen values. A *marker* is a text that means missing, such as `-999`.
`columns` is the old and the new model's column of one name, or None where a model lacks it.
`value_of(column, cell)` is what a model reads a cell as: a value, None, or REFUSED.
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
    """Return a column's atoms, and for each the [old, new] values that it is read as.

    They are ranges if either model takes the column for a number, and else categories.
    """
    newest_first = [column for column in reversed(columns) if column]
    numeric = [column for column in newest_first if column.is_numeric]
    if numeric:
        return _ranges(columns, numeric[0], thresholds)
    return _categories(columns, newest_first)


def _ranges(
    columns: ColumnPair, numeric: Column, thresholds: set[float]
) -> tuple[Atoms, list[list[Value]]]:
    """Return ranges cut at the thresholds, with the [old, new] values of each.

    A number that a model takes for a category or a marker gets a range to itself. Each
    range is represented by its upper end.
    """
    unmarked = replace(numeric, missing=(), typical=None)
    named = _named_numbers(columns, unmarked)
    edges = {edge for edge in thresholds if math.isfinite(edge)}
    for number in named:
        edges |= {unmarked.before(number), number}
    if unmarked.kind != "number":
        edges = {edge // 1 for edge in edges}  # Nothing lies between two whole days.
    atoms = Atoms(unmarked, edges - {-math.inf})

    def value_up_to(high: float, column: Column | None) -> Value:
        """Return what one model's column reads the range that ends at `high` as."""
        if high in named:
            return value_of(column, named[high])
        if column is None or not column.is_numeric:
            return None
        return high if column.kind == unmarked.kind else REFUSED

    values = [[value_up_to(high, c) for c in columns] for high in atoms.edges[1:]]
    values.append([value_of(column, None) for column in columns])
    return atoms, values


def _named_numbers(columns: ColumnPair, unmarked: Column) -> dict[float, str]:
    """Return the numbers that are categories or markers, as in {-999.0: "-999"}.

    One that both models take for missing is left out. `unmarked` is a numeric column with
    no markers, which parses the texts.
    """
    named: dict[float, str] = {}
    for text in _known_texts(columns):
        number = value_of(unmarked, text)
        is_finite = isinstance(number, float) and math.isfinite(number)
        if is_finite and any(value_of(c, text) is not None for c in columns):
            named.setdefault(float(number), text)  # type: ignore[arg-type]
    return named


def _categories(
    columns: ColumnPair, present: list[Column]
) -> tuple[Atoms, list[list[Value]]]:
    """Return categories as atoms, with the [old, new] values of each.

    Texts that give the same pair of values share the atom of the first. Another spelling
    gets its own atom if its pair is new, as when only one model reads `GOLD` as `Gold`.
    """
    category_names = [value for column in present for value in column.spellings]
    spellings = _known_texts(columns)
    if any(type(column) is Category for column in columns):
        # A boolean column takes its words in any case, and a category does not.
        for word in _known_texts(c for c in columns if isinstance(c, Boolean)):
            spellings += [word.title(), word.upper()]

    values: dict[str, list[Value]] = {}
    pairs_with_atom: set[tuple[Value, ...]] = {(None, None)}
    for text in (BLANK, *category_names):
        pair = [_category_of(column, text) for column in columns]
        if tuple(pair) not in pairs_with_atom:
            values[text] = pair
            pairs_with_atom.add(tuple(pair))
    for text in spellings:
        pair = [_category_of(column, text) for column in columns]
        if tuple(pair) not in pairs_with_atom:
            values[text] = pair

    is_one_kind = len({column.kind for column in present}) == 1
    newest = present[0]
    merged = replace(newest, typical=None) if is_one_kind else Category(newest.name)
    merged = replace(merged, spellings={text: (text,) for text in values})
    return Atoms(merged, set()), [*values.values(), [None, None]]


def _category_of(column: Column | None, text: str) -> Value:
    """Return the category that a column reads a text as, or None if it knows none."""
    if column is None:
        return None
    value = text if column.sources else value_of(column, text)
    return value if value in column.spellings else None


def _known_texts(columns: Iterable[Column | None]) -> list[str]:
    """Return every spelling of the columns' categories, and every marker."""
    present = [column for column in columns if column]
    spelled = [t for c in present for texts in c.spellings.values() for t in texts]
    return [*spelled, *(marker for column in present for marker in column.missing)]
