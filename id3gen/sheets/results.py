"""Choosing which of a sheet's columns are its results.

They are those with a header such as `out:price`, those of --label, or the last one. But
if the rows can be told apart without some other column, that one may be a result too,
so id3gen asks.

A *unit* is one column, or a pair such as `min_kg, max_kg`, which can only be conditions
or results together. A row is *shadowed* if an earlier row has the same cell or a
wildcard in every column, so that it could never apply. A *band* is a comparison or a
range, such as `<18` or `18-25`.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, isinf
from typing import NamedTuple

from id3gen.errors import listed
from id3gen.options import Roles
from id3gen.questions import Alternative, Question
from id3gen.schema.spellings import tidy
from id3gen.sheets import grids, limits
from id3gen.sheets.grammar import Span, span_of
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


class Unit(NamedTuple):
    """One column, or the two columns that give the ends of a range."""

    column: SheetColumn
    """The only column, or the one with the low ends."""
    high_column: SheetColumn | None = None

    @property
    def columns(self) -> list[SheetColumn]:
        return [self.column, self.high_column] if self.high_column else [self.column]

    @property
    def is_range(self) -> bool:
        """Whether it is a pair, or a column of bands."""
        return self.high_column is not None or self.column.has_bands

    @property
    def is_range_or_limit(self) -> bool:
        """Whether it holds ranges, or one end of them under a header such as `max kg`."""
        return self.is_range or limits.named_limit(self.column) is not None


def with_roles(sheet: Sheet, roles: Roles) -> Sheet:
    """Give each column the role `in` for a condition, or `out` for a result.

    If the sheet declares its results, --label keeps some of them and drops the others.
    """
    columns = sheet.columns
    result_names = set(map(tidy, roles.labels))
    declared = {column.name for column in sheet.results}
    if declared:
        result_names = result_names or declared
        dropped = declared - result_names
        columns = [column for column in columns if column.name not in dropped]
    elif result_names:
        _ask_about_columns_after(sheet, result_names, roles)
    else:
        _ask_unless_only_the_last(sheet, roles)
        result_names = {columns[-1].name}
    columns = [
        replace(c, role="out" if c.name in result_names else "in") for c in columns
    ]
    return replace(sheet, columns=columns)


def _ask_unless_only_the_last(sheet: Sheet, roles: Roles) -> None:
    """Raise a question if the results could be other than the last column alone."""
    needs = _Needs(with_outline_filled(sheet.columns), roles, sheet.is_dmn)
    last = sheet.columns[-1]
    row_names = needs.naming_unit()

    # Each guess at the results is a tuple of names. It has the unneeded columns at the
    # end, either alone, or with amounts from the middle, or with the rows' names.
    at_the_end = needs.unneeded_names()
    with_amounts = needs.unneeded_names(_amounts_before(last, needs.units[:-1]))
    with_row_names = needs.unneeded_names([row_names] if row_names else [])

    guessed = (*with_row_names, *at_the_end, *with_amounts)
    doubtful = [name for name in guessed if name != last.name]
    last_may_be_condition = not at_the_end and needs.units[-1].is_range
    if last_may_be_condition:
        doubtful.append(last.name)
    if not doubtful:
        return

    guesses = dict.fromkeys([with_amounts, at_the_end, with_row_names, (last.name,)])
    choices = [_as_results(names) for names in guesses if names]
    if row_names and len(needs.units) > 2:
        left_out = _as_left_out(row_names.column, "only names the rows")
        # Beside bare numbers, a name is likelier to be the condition, so this goes last.
        if any(unit.is_range_or_limit for unit in needs.units):
            choices.insert(0, left_out)
        else:
            choices.append(left_out)
    if "" in last.cells and len(at_the_end) > 1:
        choices.append(_as_left_out(last, "is a remark"))
    choices += _other_layouts([c for c in sheet.columns if c.name in at_the_end])

    names = listed(dict.fromkeys(doubtful))
    doubt = f"{sheet.name}: {names} may be among the conditions or the results."
    raise Question(doubt, choices)


def _as_results(names: Sequence[str]) -> Alternative:
    subject = "the result is" if len(names) == 1 else "the results are"
    return Alternative(f"{subject} {listed(names)}", {"label": list(names)})


def _as_left_out(column: SheetColumn, reason: str) -> Alternative:
    return Alternative(f"{column.name!r} {reason}", {"ignore": [column.name]})


def _other_layouts(body: Sequence[SheetColumn]) -> list[Alternative]:
    """Offer to read columns that are all of one kind as the cells of a grid.

    If there are more of them than rows, also offer to read each column as a rule.
    """
    if not grids.could_be_body(body) or any(map(limits.named_limit, body)):
        return []
    is_wide = len(body) > len(body[0].cells)
    return [grids.AS_GRID, grids.AS_COLUMNS] if is_wide else [grids.AS_GRID]


def _amounts_before(last: SheetColumn, units: Sequence[Unit]) -> list[Unit]:
    """Return the numeric units that may be the results, if the last column is not.

    In `item, price, currency` that is `price`. The first of them has more different cells
    than the last column. They are returned from right to left.
    """
    if last.is_numeric and not limits.holds_years(last):
        return []
    numeric = [unit for unit in units if unit.column.is_numeric and not unit.is_range]
    for index, unit in enumerate(numeric):
        is_more_varied = len(unit.column.distinct) > len(last.distinct)
        if is_more_varied and not limits.named_limit(unit.column):
            return list(reversed(numeric[index:]))
    return []


def _ask_about_columns_after(
    sheet: Sheet, result_names: set[str], roles: Roles
) -> None:
    """Ask what a column after the results is, unless it is needed to tell rows apart."""
    first_result = min(c.position for c in sheet.columns if c.name in result_names)
    others = [column for column in sheet.columns if column.name not in result_names]
    # Where the results come first, the conditions can only follow them.
    if not others or others[0].position > first_result:
        return
    needs = _Needs(with_outline_filled(others), roles, sheet.is_dmn)
    later = [column.name for column in others if column.position > first_result]
    spare = [name for name in needs.unneeded_names() if name in later]
    if spare:
        raise Question(
            f"{sheet.name}: no row needs {listed(spare)}, after a result, as a"
            " condition.",
            [
                Alternative("add to the results", {"label": spare}),
                Alternative("leave out", {"ignore": spare}),
                Alternative("keep among the conditions", {"category": spare}),
            ],
        )


class _Needs:
    """Tells which columns are needed as conditions, to tell the rows apart."""

    def __init__(
        self, columns: Sequence[SheetColumn], roles: Roles, is_dmn: bool
    ) -> None:
        self.units = _units_of(columns, roles)
        self._sure_conditions = [
            unit for unit in self.units if _is_surely_a_condition(unit, roles, is_dmn)
        ]
        cells = (c for unit in self._sure_conditions for c in unit.column.distinct)
        self._wildcards = set(filter(is_anything, cells))
        self._least_clashes = _LEAST_SHARE_TOLD_APART * len(columns[0].cells)
        self._shadowed_cache: dict[tuple[Unit, ...], int] = {}

    def unneeded_names(self, first_tried: Sequence[Unit] = ()) -> tuple[str, ...]:
        """Return the names of the columns that the rows can do without.

        Each of `first_tried` is dropped if it is not needed. Then units are dropped from
        the right, until one is needed.
        """
        kept = list(self.units)
        for unit in first_tried:
            if not self._is_needed(unit, kept):
                kept.remove(unit)
        while not self._is_needed(kept[-1], kept):
            kept.pop()
        dropped = [unit for unit in self.units if unit not in kept]
        return tuple(column.name for column in _columns_of(dropped))

    def naming_unit(self) -> Unit | None:
        """Return a leading column that is not needed, and may only name the rows.

        It is a first column with another value in each row, as an id is. Or it names the
        ranges that follow it, as `tier` does in `tier, spend, discount`.
        """
        # The last column is no condition, unless it has the ranges that are named.
        conditions = self.units if self.units[-1].is_range else self.units[:-1]
        for index, (unit, following) in enumerate(pairwise(conditions)):
            if unit.is_range_or_limit:
                break
            is_like_an_id = index == 0 and not repeated_rows(unit.columns)
            leading = conditions[: index + 1]
            if not is_like_an_id and not self._may_name_ranges(leading, following):
                continue
            if self._may_hold_names(unit) and not self._is_needed(unit, conditions):
                return unit
        return None

    def _may_name_ranges(self, leading: list[Unit], following: Unit) -> bool:
        """Whether the last `leading` unit may just name the ranges in `following`.

        It may if the ranges do not overlap without it, as the dates of seasons do not, or
        if each of its names goes with just one range.
        """
        if following.is_range and _n_overlapping([*leading[:-1], following]) == 0:
            return True
        both = [*leading, following]
        adds_nothing = self._n_shadowed(leading) == self._n_shadowed(both)
        return following.is_range_or_limit and adds_nothing

    def _may_hold_names(self, unit: Unit) -> bool:
        """Whether its cells could name rows: they differ, and none is blank or `other`.

        Numbers could only if they are consecutive, or some column is surely a condition.
        """
        column = unit.column
        numbers_may_be_ids = limits.holds_counts(column) or self._sure_conditions
        if column.is_numeric and not numbers_may_be_ids:
            return False
        has_catch_all = is_the_rest(column.cells[-1]) or "" in column.distinct
        return len(column.distinct) > 1 and not has_catch_all

    def _is_needed(self, unit: Unit, kept: Sequence[Unit]) -> bool:
        """Whether many more rows would be shadowed, or overlap, without this unit."""
        rest = [other for other in kept if other != unit]
        if not rest or unit in self._sure_conditions:
            return True
        if self._n_shadowed(rest) - self._n_shadowed(kept) >= self._least_clashes:
            return True

        # A column such as `year` may have a set of ranges for each of its values. Where
        # their ends differ, leaving it out shadows no row, but makes the ranges overlap.
        later = kept[kept.index(unit) + 1 :]
        precedes_ranges = any(other.is_range for other in later)
        if unit.is_range or not precedes_ranges or not repeated_rows([unit.column]):
            return False
        return _n_overlapping(rest) - _n_overlapping(kept) >= self._least_clashes

    def _n_shadowed(self, units: Sequence[Unit]) -> int:
        """Count the rows that would be shadowed if these were the only conditions."""
        key = tuple(unit for unit in self.units if unit in units)
        if key not in self._shadowed_cache:
            self._shadowed_cache[key] = shadowed_rows(_columns_of(key), self._wildcards)
        return self._shadowed_cache[key]


def _units_of(columns: Sequence[SheetColumn], roles: Roles) -> list[Unit]:
    """Return a unit for each column, but only one for the two ends of a range."""
    pairs = limits.pairs_in([c for c in columns if c.name not in roles.category])
    high_of = {pair.low.column: pair.high.column for pair in pairs}
    return [Unit(c, high_of.get(c)) for c in without(columns, *high_of.values())]


def _columns_of(units: Sequence[Unit]) -> list[SheetColumn]:
    return [column for unit in units for column in unit.columns]


def _is_surely_a_condition(unit: Unit, roles: Roles, is_dmn: bool) -> bool:
    """Whether it has a wildcard or a range with an open end, or --category names it."""
    column = unit.column
    if unit.high_column:
        return any(map(is_open, [*column.distinct, *unit.high_column.distinct]))
    if column.name in roles.category:
        return True
    if is_dmn and ("" in column.distinct or "-" in column.distinct):
        return True
    # A dash is no sure sign elsewhere, since among results it says that there is none.
    if any(is_anything(cell) and cell not in DASHES for cell in column.distinct):
        return True
    if any(means_all(cell, column.name) for cell in column.distinct):
        return True
    if not column.has_bands:
        return False
    spans = filter(None, map(span_of, column.distinct))
    return any(isinf(span.low) or isinf(span.high) for span in spans)


def _n_overlapping(units: Sequence[Unit]) -> int:
    """Count the ranges that reach into the next one, among otherwise equal rows."""
    count = 0
    for unit in units:
        if not unit.is_range:
            continue
        spans = _spans(unit)
        others = _columns_of([other for other in units if other != unit])
        for group in groups_of(others, len(spans)):
            in_order = sorted(filter(None, (spans[row] for row in group)))
            count += sum(lower.high > upper.low for lower, upper in pairwise(in_order))
    return count


def _spans(unit: Unit) -> list[Span | None]:
    """Return the two ends of each row's range, or None where a cell is no range."""
    if unit.high_column is None:
        cells = unit.column.cells
        return [Span(-inf, inf) if is_open(cell) else span_of(cell) for cell in cells]

    # A cell that is no number or date leaves its end open.
    low, high = unit.columns
    return [
        Span(low.sizes.get(start, -inf), high.sizes.get(end, inf))
        for start, end in zip(low.cells, high.cells)
    ]
