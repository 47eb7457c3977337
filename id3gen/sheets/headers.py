"""From a grid of cells to a sheet: finding its header, and the rules beneath it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

from id3gen.errors import counted
from id3gen.read.header import HEAD_ROWS, filled, subheader_rows, table_start
from id3gen.read.source import Grid
from id3gen.schema.spellings import tidy
from id3gen.sheets.grammar import is_condition
from id3gen.sheets.sheet import Sheet, SheetColumn, filled_down
from id3gen.sheets.words import is_value

_ROLE_WORDS = {
    "in": "in input inputs if when condition conditions 条件 输入 wenn bedingung bedingungen",
    "out": "out output outputs then action actions result results 结果 输出 动作 dann"
    " aktion aktionen ergebnis",
}
_ROLE_OF = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_ROLE_PREFIX = re.compile(r"(in|out) ?: ?")
RULE_NUMBER = re.compile(r"(?i)(?:rule|regel|r|case|fall|规则)[ _#]*(?P<number>\d+)")

Rows = list[list[str]]


def role_of(cell: str) -> str:
    """Return `in` for a word such as `If`, `out` for one such as `Then`, or else nothing."""
    return _ROLE_OF.get(cell.lower().rstrip(":"), "")


def unmerged(grid: Grid) -> Rows:
    """Return rows of one length, with a merged cell's text in each place that it covers."""
    width = max(map(len, grid.rows), default=0)
    rows = [[*map(tidy, row), *[""] * (width - len(row))] for row in grid.rows]
    cells_in_row = [filled(row) for row in rows] if grid.merges else []
    for (top, left), (bottom, right) in grid.merges:
        if top >= len(rows) or left >= width:
            continue
        # A title stays one cell, so that it is not taken for a header.
        is_title = left < right and cells_in_row[top] == 1
        if not is_title:
            for row in rows[top : bottom + 1]:
                for place in range(left, min(right + 1, width)):
                    row[place] = rows[top][left]
    return rows


def table_of(grid: Grid, name: str, has_header: bool | None) -> Sheet:
    """Return the table that lies below any titles and above any footnotes."""
    rows, numbers = unmerged(grid), list(grid.numbers)
    start = table_start(rows[:HEAD_ROWS], name, has_header, ())
    if has_header is False:
        rows.insert(start, [f"column{n + 1}" for n in range(len(rows[0]))])
        numbers.insert(start, 0)
    elif start > 0 and _is_short_header(rows[start - 1], rows[start]):
        start -= 1
    if start + 2 < len(rows) and _is_header_of_two_rows(rows[start], rows[start + 1]):
        start += 1

    has_upper_row = start > 0 and any(rows[start - 1][1:])
    upper_row = rows[start - 1] if has_upper_row else []
    head = rows[start + 1 : HEAD_ROWS]
    for place in range(subheader_rows(head, (), only_units=True)):
        rows[start + 1 + place] = [""] * len(rows[0])
    sheet = sheet_of(name, grid, rows, numbers, start, upper_row)

    titles = rows[: start - 1] if has_upper_row else rows[:start]
    n_skipped = sum(any(row) for row in titles)
    if n_skipped:
        note = f"Skipped {counted(n_skipped, 'row')} above the table."
        return replace(sheet, notes=(note,))
    return sheet


def _is_short_header(upper: list[str], lower: list[str]) -> bool:
    """Whether the upper row is the header, though it has fewer cells than the lower.

    It may lack the names of the columns before `Rule 1`, or of remarks beside the table.
    """
    if sum(bool(RULE_NUMBER.fullmatch(cell)) for cell in upper) > 1:
        return True
    names = upper[: filled(upper)]
    if len(names) < 2 or not all(names) or len(set(names)) < len(names):
        return False
    remarks = lower[len(names) :]
    has_values_below = any(map(is_value, lower[: len(names)]))
    if has_values_below and any(remarks) and not any(map(is_value, names)):
        return True
    return filled(remarks) == 1 and filled(lower) >= len(names)


def _is_header_of_two_rows(upper: list[str], lower: list[str]) -> bool:
    """Whether the upper row names groups of the columns that the lower row names."""
    if _roles_in(upper) and not _roles_in(lower) and not any(map(is_value, lower)):
        words = [cell for cell in upper if cell]
        return len(set(words)) < len(words) or filled(lower) > len(words)

    has_wide_cell = any(left and right in (left, "") for left, right in pairwise(upper))
    has_tall_cell = any(above and above == below for above, below in zip(upper, lower))
    named = [place for place, cell in enumerate(upper) if cell]
    lacks_ends = not lower[named[0]] and not lower[named[-1]] and filled(lower) > 1
    repeats_name = any(left and left == right for left, right in pairwise(upper))
    has_only_names = not any(is_value(cell) or is_condition(cell) for cell in lower)
    return (has_wide_cell and (has_tall_cell or lacks_ends)) or (
        repeats_name and has_only_names
    )


def _roles_in(row: Sequence[str]) -> list[str]:
    """Return each column's role, if the row is one such as `Conditions,,Actions`."""
    if {role_of(cell) for cell in row if cell} != {"in", "out"}:
        return []
    return filled_down(map(role_of, row))


def sheet_of(
    name: str,
    grid: Grid,
    rows: Rows,
    numbers: Sequence[int],
    start: int,
    upper_row: Sequence[str] = (),
) -> Sheet:
    """Return the sheet whose header is `rows[start]`.

    `upper_row` stands above the header, and may give the columns' roles or groups.
    """
    roles = _roles_in(upper_row)
    upper_names = [] if roles else upper_row
    below = range(start + 1, len(rows))
    # A header may be repeated on each printed page.
    places = [
        place for place in below if any(rows[place]) and rows[place] != rows[start]
    ]
    if places and _roles_in(rows[places[0]]):
        roles = _roles_in(rows[places.pop(0)])
    places = _without_footnotes(rows, places)
    row_numbers = [numbers[place] for place in places]

    formulas: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for (row, position), text in grid.formulas.items():
        formulas[position][row + 1] = text

    columns, is_marked = [], False
    groups = filled_down(upper_names)
    headings = zip_longest(rows[start], upper_names, groups, roles, fillvalue="")
    for position, (title, upper_name, group, role) in enumerate(headings):
        title = title or upper_name
        if prefix := _ROLE_PREFIX.match(title):
            title, role, is_marked = title[prefix.end() :], prefix[1], True
        cells = [rows[place][position] for place in places]
        if title or any(cells):
            column = SheetColumn(title, position, cells, row_numbers, name, role, group)
            mark = "," if grid.delimiter == ";" else "."
            columns.append(
                replace(column, formulas=formulas[position], likely_mark=mark)
            )
    return Sheet(name, columns, "first", "marked" if is_marked else "", grid.delimiter)


def _without_footnotes(rows: Rows, places: list[int]) -> list[int]:
    """Drop the last rows if each has one cell, and a blank row parts them from the rest."""
    end = len(places)
    for index in reversed(range(1, len(places))):
        row = rows[places[index]]
        if filled(row) > 1 or row[-1]:
            break
        follows_blank_row = places[index] > places[index - 1] + 1
        if follows_blank_row:
            end = index
    return places[:end]
