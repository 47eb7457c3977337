"""Finding cells that two models read differently, whatever their rules then do."""

from collections.abc import Iterator
from typing import Any

from id3gen.errors import Id3genError
from id3gen.model.categories import Category
from id3gen.model.column import Column, Value
from id3gen.model.model import Model

REFUSED: Any = object()
"""Stands for the value of a cell that a column cannot read."""

ColumnPair = tuple[Column | None, Column | None]
"""The old model's column of some name and the new one's, where each has it."""

_ANSWER_TYPES = {str: "text", int: "whole numbers", bool: "booleans", float: "amounts"}
# As days these are 2 January 2024, and as numbers they show both separators.
_SAMPLE_VALUES = (19724.0, 19724.5)


def paired_columns(old: Model, new: Model) -> dict[str, ColumnPair]:
    before = {column.name: column for column in old.columns}
    after = {column.name: column for column in new.columns}
    return {name: (before.get(name), after.get(name)) for name in after | before}


def value_of(column: Column | None, cell: Any) -> Value:
    """Return what a column reads a cell as, or REFUSED.

    An absent column gives None, as does one that is derived from others (its `sources`).
    """
    if column is None or column.sources:
        return None
    try:
        return column.read(cell)
    except Id3genError:
        return REFUSED  # type: ignore[no-any-return]


def reading_differences(old: Model, new: Model) -> Iterator[str]:
    """Yield a sentence for each column that the models read differently, and on the answers."""
    for name, (before, after) in paired_columns(old, new).items():
        if not (before and after):
            continue
        if isinstance(before, Category) and isinstance(after, Category):
            yield from _category_differences(before, after)
        elif before.kind != after.kind:
            yield f"{name!r} was a {before.kind} column, and is now a {after.kind} column."
        elif before.is_numeric and (sentence := _cell_difference(before, after)):
            yield sentence
    yield from _answer_differences(old, new)


def _category_differences(before: Category, after: Category) -> Iterator[str]:
    if before.matches_exactly != after.matches_exactly:
        which = "old" if after.matches_exactly else "new"
        yield f"In {before.name!r}, only the {which} tree ignores case and outer spaces."
    if before.refuses_numbers != after.refuses_numbers:
        which = "new" if after.refuses_numbers else "old"
        yield f"In {before.name!r}, only the {which} tree refuses a number that it lacks."


def _cell_difference(before: Column, after: Column) -> str | None:
    """Describe a cell that only one column can read, or that they take for different numbers."""
    for cell in _cells_to_try(before, after):
        values = value_of(before, cell), value_of(after, cell)
        # A number that only one model takes for missing is reported as a region.
        is_missing_to_one = None in values and REFUSED not in values
        if values[0] != values[1] and not is_missing_to_one:
            return (
                f"In {before.name!r}, the old tree {_reading(before, cell)} and the new"
                f" one {_reading(after, cell)}."
            )
    return None


def _cells_to_try(*columns: Column) -> Iterator[Any]:
    """Yield cells that may be read differently: texts for missing, and sample numbers."""
    for column in columns:
        yield from column.missing
        for value in _SAMPLE_VALUES:
            yield from column.cells_for(value)


def _reading(column: Column, cell: Any) -> str:
    """Describe how a column reads a cell, as in "reads '-999' as missing"."""
    value = value_of(column, cell)
    if value is REFUSED:
        return f"refuses {cell!r}"
    return f"reads {cell!r} as {'missing' if value is None else column.show(value)}"


def _answer_differences(old: Model, new: Model) -> Iterator[str]:
    has_several_results = len(old.results) > 1 or len(new.results) > 1
    if has_several_results and old.label != new.label:
        yield f"The old tree gives {old.label}, and the new one {new.label}."
        return
    for old_result, new_result in zip(old.results, new.results):
        before = old_result.objective.answer_type
        after = new_result.objective.answer_type
        if before != after and {before, after} != {int, float}:
            yield (
                f"The old tree answers with {_ANSWER_TYPES[before]}, and the new one with"
                f" {_ANSWER_TYPES[after]}."
            )
