"""From a grid of cells to a sheet: finding its header, and the rules beneath it.

A `Grid` is a file's raw cells, and a `Sheet` has named columns. A column's *role* is `in`
for conditions and `out` for results. Its *group* is the text above its name, where the
header has two rows. A *value* is a bare number or date.
"""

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
_ROLE_PREFIX = re.compile(r"(?P<role>in|out) ?: ?")
RULE_NUMBER = re.compile(r"(?i)(?:rule|regel|r|case|fall|规则)[ _#]*(?P<number>\d+)")
# How a footnote may start, as in `Note: ...` or `* Prices exclude tax`.
_FOOTNOTE = re.compile(r"(?i)(?:notes?|source|hinweis|quelle|备?注|说明) ?[:：]|\* ?\w")

Rows = list[list[str]]


def role_of(cell: str) -> str:
    """Return `in` for a word such as `If`, `out` for one such as `Then`, or ""."""
    return _ROLE_OF.get(cell.lower().rstrip(":"), "")


def unmerged(grid: Grid) -> Rows:
    """Return rows of one length, with a merged cell's text in each cell it covers."""
    width = max(map(len, grid.rows), default=0)
    rows = [list(map(tidy, row)) + [""] * (width - len(row)) for row in grid.rows]
    n_filled_by_row = [filled(row) for row in rows] if grid.merges else []
    for (top, left), (bottom, right) in grid.merges:
        if top >= len(rows) or left >= width:
            continue
        # A title stays one cell, so that it is not taken for a header.
        is_title = left < right and n_filled_by_row[top] == 1
        if not is_title:
            for row in rows[top : bottom + 1]:
                for position in range(left, min(right + 1, width)):
                    row[position] = rows[top][left]
    return rows


def table_of(grid: Grid, name: str, has_header: bool | None) -> Sheet:
    """Return the table that lies below any titles and above any footnotes.

    `has_header` is None unless the user has said whether there is one.
    """
    rows, numbers = unmerged(grid), list(grid.numbers)
    width = len(rows[0])

    # `header` becomes the index of the row that names the columns.
    header = table_start(rows[:HEAD_ROWS], name, has_header, expected=())
    if has_header is False:
        rows.insert(header, [f"column{n + 1}" for n in range(width)])
        numbers.insert(header, 0)
    elif header > 0 and _is_short_header(rows[header - 1], rows[header]):
        header -= 1
    has_two_rows_below = header + 2 < len(rows)
    if has_two_rows_below and _is_header_of_two_rows(rows[header], rows[header + 1]):
        header += 1

    # Rows of units under the header are blanked, so that they are not taken for rules.
    n_unit_rows = subheader_rows(rows[header + 1 : HEAD_ROWS], (), only_units=True)
    for index in range(header + 1, header + 1 + n_unit_rows):
        rows[index] = [""] * width

    # The row above belongs to the header, unless it has only a title in its first cell.
    has_upper_row = header > 0 and any(rows[header - 1][1:])
    upper_row = rows[header - 1] if has_upper_row else []
    sheet = sheet_of(name, grid, rows, numbers, header, upper_row)

    titles = rows[: header - 1] if has_upper_row else rows[:header]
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

    # Otherwise it must start with several different names, and have nothing after them.
    n_names = filled(upper)
    names = upper[:n_names]
    if n_names < 2 or not all(names) or len(set(names)) < n_names:
        return False

    beneath, remarks = lower[:n_names], lower[n_names:]
    names_head_values = any(map(is_value, beneath)) and not any(map(is_value, names))
    if names_head_values and any(remarks):
        return True
    # A single remark beside a row that is as full as the header is enough too.
    return filled(remarks) == 1 and filled(lower) >= n_names


def _is_header_of_two_rows(upper: list[str], lower: list[str]) -> bool:
    """Whether the upper row names groups of the columns that the lower row names."""
    # `If, , Then` stands above the names, if one of its words covers several columns.
    if _roles_in(upper) and not _roles_in(lower) and not any(map(is_value, lower)):
        words = [cell for cell in upper if cell]
        return len(set(words)) < len(words) or filled(lower) > len(words)

    # So does `kg, kg, price` above `from, to, net`, which has no numbers or conditions.
    repeats_name = any(left and left == right for left, right in pairwise(upper))
    has_only_names = not any(is_value(cell) or is_condition(cell) for cell in lower)
    if repeats_name and has_only_names:
        return True

    # Otherwise one cell must be merged across, and others down. A merged cell shows as
    # its text repeated, or as its text and then blanks.
    has_wide_cell = any(left and right in (left, "") for left, right in pairwise(upper))
    has_tall_cell = any(above and above == below for above, below in zip(upper, lower))
    under_names = [below for above, below in zip(upper, lower) if above]
    has_tall_ends = not under_names[0] and not under_names[-1] and filled(lower) > 1
    return has_wide_cell and (has_tall_cell or has_tall_ends)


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
    header: int,
    upper_row: Sequence[str] = (),
) -> Sheet:
    """Return the sheet whose header is `rows[header]`. `numbers` has each row's number.

    `upper_row` stands above the header, and may give the columns' roles or groups.
    `name` is what messages call the file.
    """
    roles = _roles_in(upper_row)
    upper_names = [] if roles else upper_row

    # Blank rows are no rules, and nor is a header that is repeated on each printed page.
    below = range(header + 1, len(rows))
    indexes = [i for i in below if any(rows[i]) and rows[i] != rows[header]]
    # The roles may also stand just under the header.
    if indexes and _roles_in(rows[indexes[0]]):
        roles = _roles_in(rows[indexes.pop(0)])
    indexes = _without_footnotes(rows, indexes)
    row_numbers = [numbers[index] for index in indexes]

    # These are by column, and then by row number, which counts from 1.
    formulas: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for (row_index, position), text in grid.formulas.items():
        formulas[position][row_index + 1] = text
    decimal_mark = "," if grid.delimiter == ";" else "."

    columns, has_prefixes = [], False
    groups = filled_down(upper_names)
    headings = zip_longest(rows[header], upper_names, groups, roles, fillvalue="")
    for position, (title, upper_name, group, role) in enumerate(headings):
        title = title or upper_name
        # A header such as `in:age` gives the role too.
        if prefix := _ROLE_PREFIX.match(title):
            title, role = title[prefix.end() :], prefix["role"]
            has_prefixes = True
        cells = [rows[index][position] for index in indexes]
        if title or any(cells):
            column = SheetColumn(title, position, cells, row_numbers, name, role, group)
            columns.append(
                replace(column, formulas=formulas[position], likely_mark=decimal_mark)
            )
    sheet = Sheet(name, columns, delimiter=grid.delimiter)
    return replace(sheet, format="marked") if has_prefixes else sheet


def _without_footnotes(rows: Rows, indexes: list[int]) -> list[int]:
    """Return the indexes of the table's rows, less those of any footnotes at its end.

    Each has just one cell, which is not in the last column. The first follows a blank
    row, or starts with `Note:` or the like.
    """
    n_kept = len(indexes)
    for n_before in reversed(range(1, len(indexes))):
        index, previous = indexes[n_before], indexes[n_before - 1]
        if filled(rows[index]) > 1 or rows[index][-1]:
            break
        follows_blank_row = index > previous + 1
        if follows_blank_row or _FOOTNOTE.match("".join(rows[index])):
            n_kept = n_before
    return indexes[:n_kept]
