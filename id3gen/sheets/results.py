"""Choosing which of a sheet's columns are its results.

They are the marked columns, those of --label, or the last one. But if the rows can be
told apart without some other column, that one may be a result too, so id3gen asks.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, isinf

from id3gen.errors import listed
from id3gen.options import Roles
from id3gen.questions import Alternative, Question
from id3gen.schema.spellings import tidy
from id3gen.sheets import grids, limits
from id3gen.sheets.grammar import span_of
from id3gen.sheets.sheet import (
    Sheet,
    SheetColumn,
    groups_of,
    repeated_rows,
    shadowed_rows,
    with_outline_filled,
    without,
)
from id3gen.sheets.words import DASHES, is_anything, is_open, is_the_rest, means_all

# A column that tells fewer rows apart than this may be the result of rows listed twice.
_LEAST_SHARE_TOLD_APART = 0.2

Unit = tuple[SheetColumn, ...]
"""One column, or a pair of limits, which are conditions or results together."""


def with_roles(sheet: Sheet, roles: Roles) -> Sheet:
    """Return the sheet with each column marked as a condition or a result."""
    columns, labels = sheet.columns, set(map(tidy, roles.labels))
    marked = {column.name for column in sheet.results}
    if marked:
        labels = labels or marked
        columns = [c for c in columns if c.name in labels or c.name not in marked]
    elif labels:
        _ask_about_columns_after(sheet, labels, roles)
    else:
        _ask_unless_only_the_last(sheet, roles)
        labels = {columns[-1].name}
    columns = [replace(c, role="out" if c.name in labels else "in") for c in columns]
    return replace(sheet, columns=columns)


def _ask_unless_only_the_last(sheet: Sheet, roles: Roles) -> None:
    """Ask if the results could also be other columns than the last one alone.

    They may be several columns at the end, amounts in the middle, or names for the rows.
    """
    needs = _Needs(with_outline_filled(sheet.columns), roles, sheet.is_dmn)
    last, name = sheet.columns[-1], needs.name_of_rows()
    at_the_end = needs.spare([])
    amounts = needs.spare(_amounts_before(last, needs.units[:-1]))
    with_name = needs.spare([name] if name else [])

    doubtful = [n for n in (*with_name, *at_the_end, *amounts) if n != last.name]
    is_last_a_condition = not at_the_end and _is_range(needs.units[-1])
    if is_last_a_condition:
        doubtful.append(last.name)
    if not doubtful:
        return

    readings = dict.fromkeys([amounts, at_the_end, with_name, (last.name,)])
    choices = [_as_results(names) for names in readings if names]
    if name and len(needs.units) > 2:
        # Beside bare numbers, a name is likelier to be the condition.
        place = 0 if any(map(_is_limit, needs.units)) else len(choices)
        choices.insert(place, _as_left_out(name[0], "only names the rows"))
    if "" in last.cells and len(at_the_end) > 1:
        choices.append(_as_left_out(last, "is a remark"))
    choices += _other_layouts([c for c in sheet.columns if c.name in at_the_end])

    doubt = (
        f"{listed(dict.fromkeys(doubtful))} may be among the conditions or the results."
    )
    raise Question(f"{sheet.name}: {doubt}", choices)


def _as_results(names: Sequence[str]) -> Alternative:
    subject = "the result is" if len(names) == 1 else "the results are"
    return Alternative(f"{subject} {listed(names)}", {"label": list(names)})


def _as_left_out(column: SheetColumn, reason: str) -> Alternative:
    return Alternative(f"{column.name!r} {reason}", {"ignore": [column.name]})


def _other_layouts(body: Sequence[SheetColumn]) -> list[Alternative]:
    """Offer to read columns that are all alike as a grid's, or if few rows, as rules."""
    if not grids.could_be_body(body) or any(map(limits.named_limit, body)):
        return []
    is_wide = len(body) > len(body[0].cells)
    return [grids.AS_GRID, grids.AS_COLUMNS] if is_wide else [grids.AS_GRID]


def _amounts_before(last: SheetColumn, units: Sequence[Unit]) -> list[Unit]:
    """Return the numbers that are the results, if the last column is only a condition."""
    if last.is_numeric and not limits.holds_years(last):
        return []
    numeric = [unit for unit in units if unit[0].is_numeric and not _is_range(unit)]
    for place, (column,) in enumerate(numeric):
        if len(column.distinct) > len(last.distinct) and not limits.named_limit(column):
            return numeric[place:][::-1]
    return []


def _ask_about_columns_after(sheet: Sheet, labels: set[str], roles: Roles) -> None:
    """Ask about a column that comes after a result, unless the rows need it."""
    first_result = min(c.position for c in sheet.columns if c.name in labels)
    others = [column for column in sheet.columns if column.name not in labels]
    if not others or others[0].position > first_result:
        return
    needs = _Needs(with_outline_filled(others), roles, sheet.is_dmn)
    later = [column.name for column in others if column.position > first_result]
    spare = [name for name in needs.spare([]) if name in later]
    if spare:
        raise Question(
            f"{sheet.name}: no row needs {listed(spare)}, after a result, as a condition.",
            [
                Alternative("add to the results", {"label": spare}),
                Alternative("leave out", {"ignore": spare}),
                Alternative("keep among the conditions", {"category": spare}),
            ],
        )


def _is_range(unit: Unit) -> bool:
    return len(unit) == 2 or unit[0].has_bands


def _is_limit(unit: Unit) -> bool:
    return _is_range(unit) or limits.named_limit(unit[0]) is not None


class _Needs:
    """Tells which columns the rows need as conditions."""

    def __init__(self, columns: Sequence[SheetColumn], roles: Roles, is_dmn: bool) -> None:
        unflagged = [column for column in columns if column.name not in roles.category]
        pairs = limits.pairs_in(unflagged)
        pair_from = {pair.low.column: pair.columns for pair in pairs}
        highs = [pair.high.column for pair in pairs]
        self.units: list[Unit] = [
            pair_from.get(c, (c,)) for c in without(columns, *highs)
        ]
        self._sure = [
            unit for unit in self.units if _is_surely_a_condition(unit, roles, is_dmn)
        ]
        cells = {cell for unit in self._sure for cell in unit[0].distinct}
        self._wildcards = set(filter(is_anything, cells))
        self._least_clashes = _LEAST_SHARE_TOLD_APART * len(columns[0].cells)
        self._shadowed: dict[tuple[Unit, ...], int] = {}

    def spare(self, first_tried: Sequence[Unit]) -> tuple[str, ...]:
        """Return the names of the columns that the rows can do without.

        These units are left out first, and then the last ones, until one is needed.
        """
        kept = list(self.units)
        for unit in first_tried:
            if not self._is_needed(unit, kept):
                kept.remove(unit)
        while not self._is_needed(kept[-1], kept):
            kept.pop()
        return tuple(c.name for unit in self.units if unit not in kept for c in unit)

    def name_of_rows(self) -> Unit | None:
        """Return a leading column that the rows can do without, and that may only name them.

        It has another value in each row, as an id does, or for each range, as a tier does.
        """
        # The last column is no condition, unless it has the ranges that are named.
        conditions = self.units if _is_range(self.units[-1]) else self.units[:-1]
        for place, (unit, following) in enumerate(pairwise(conditions)):
            if _is_limit(unit):
                break
            if not self._may_hold_names(unit[0]) or self._is_needed(unit, conditions):
                continue
            if place == 0 and not repeated_rows(unit):
                return unit
            leading = conditions[: place + 1]
            n_alike = self._n_shadowed(leading)
            if _is_limit(following) and n_alike == self._n_shadowed(
                [*leading, following]
            ):
                return unit  # Rows that agree this far also agree in their range.
        return None

    def _may_hold_names(self, column: SheetColumn) -> bool:
        """Whether it has several names and no catch-all, or numbers that may be ids."""
        if column.is_numeric and not (limits.holds_counts(column) or self._sure):
            return False
        has_catch_all = is_the_rest(column.cells[-1]) or "" in column.distinct
        return len(column.distinct) > 1 and not has_catch_all

    def _is_needed(self, unit: Unit, kept: Sequence[Unit]) -> bool:
        """Whether many rows would clash if this unit were left out of the kept ones."""
        rest = [other for other in kept if other != unit]
        if not rest or unit in self._sure:
            return True
        if self._n_shadowed(rest) - self._n_shadowed(kept) >= self._least_clashes:
            return True

        # A column such as a year heads sets of ranges, which need not have the same ends.
        column = unit[0]
        heads_ranges = any(map(_is_range, kept[kept.index(unit) + 1 :]))
        if _is_range(unit) or not heads_ranges or not repeated_rows([column]):
            return False
        return _n_overlapping(rest) - _n_overlapping(kept) >= self._least_clashes

    def _n_shadowed(self, units: Sequence[Unit]) -> int:
        key = tuple(unit for unit in self.units if unit in units)
        if key not in self._shadowed:
            columns = [column for unit in key for column in unit]
            self._shadowed[key] = shadowed_rows(columns, self._wildcards)
        return self._shadowed[key]


def _is_surely_a_condition(unit: Unit, roles: Roles, is_dmn: bool) -> bool:
    """Whether it has a wildcard or a range with an open end, as no result would."""
    column = unit[0]
    if len(unit) == 2:
        return any(is_open(cell) for own in unit for cell in own.distinct)
    if column.name in roles.category or (is_dmn and {"", "-"} & set(column.distinct)):
        return True
    # Among results, a dash says that there is none.
    if any(is_anything(cell) and cell not in DASHES for cell in column.distinct):
        return True
    if any(means_all(cell, column.name) for cell in column.distinct):
        return True
    spans = map(span_of, column.distinct) if column.has_bands else ()
    return any(isinf(end) for span in spans if span for end in span)


def _n_overlapping(units: Sequence[Unit]) -> int:
    """Count the ranges that reach into the next one, among rows that are otherwise alike."""
    count = 0
    for unit in filter(_is_range, units):
        spans = _spans(unit)
        others = [column for other in units if other != unit for column in other]
        for places in groups_of(others, len(spans)):
            in_order = sorted(filter(None, (spans[place] for place in places)))
            count += sum(lower[1] > upper[0] for lower, upper in pairwise(in_order))
    return count


def _spans(unit: Unit) -> list[tuple[float, float] | None]:
    """Return the two ends of each row's range."""
    if len(unit) == 1:
        cells = unit[0].cells
        return [(-inf, inf) if is_open(cell) else span_of(cell) for cell in cells]
    low, high = unit
    return [
        (low.sizes.get(start, -inf), high.sizes.get(end, inf))
        for start, end in zip(low.cells, high.cells)
    ]
