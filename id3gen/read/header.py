"""Finding the header among the first rows of a file or sheet, and naming columns.

    Sales, March          a title, which is skipped
    item,weight,price     the header
    ,kg,EUR               a *subheader* of units, types or descriptions, also skipped
    tea,0.5,4.20          the *body*

Throughout, `name` is what messages call the file. `expected` are the columns that a model
needs when the file is read to be scored, and are empty when it is read for training.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import MISSING_NUMBER, MISSING_TEXT
from id3gen.options import Reading
from id3gen.read.source import MOST_COLUMNS

Row = Sequence[str]

# So many rows show a file's layout.
HEAD_ROWS = 200
# Titles and export details take no more rows than this.
_LONGEST_PREAMBLE = 30
# Units, types and descriptions under a header take no more rows than this.
_MOST_SUBHEADER_ROWS = 3
# Words above fewer numbers than this may be a row of data.
_ROWS_OF_NUMBERS = 10

_NUMBER_LIKE = re.compile(r"[-+]?[0-9.,]*[0-9][.,]?([eE][-+]?[0-9]+)?")
_ORANGE_TYPES = {"continuous", "discrete", "string", "time"}
_ORANGE_ROLES = {"", "class", "meta", "ignore", "weight"}
_MEASURE = r"""(?: [kMGcmµ]? (?:m[23²³]? | g | s | l | L | Pa | bar | W | Wh | V | Hz | J | cal)
    | (?:year|month|day|hour|minute|second|inch|mile|percent|count|unit)e?s?
    | h | min | sec | yr | ft | lbs? | mph | ppm | rpm | bpm | mmHg | hPa | dL | mmol
    | USD | EUR | GBP | [%$€£¥℃] | (?:°|deg\ ?)[CF]? | 万?元 | 岁 | 年 | 天 | 厘米 | 千克 )"""
_UNIT = re.compile(rf"""(?x) \[.*\] | \(\D.*\) | {_MEASURE} (?:/{_MEASURE})?
    | int(?:eger)? | float | number | numeric | text | string""")
# A written table's conditions stand above numbers too.
_CONDITION = re.compile(r"(?i)[*]|any|else|otherwise|[<>≤≥=!].*|[\[(].*\d.*,.*")
_NOTHING = {text.lower() for text in MISSING_NUMBER} | {"-", "none", "unknown"}


def filled(row: Row) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _has_names(row: Row, names: Row) -> bool:
    """Return whether the row has every one of the names. With no names, it is False."""
    return bool(names) and {cell.strip() for cell in row}.issuperset(names)


def first_table(
    sheets: Sequence[tuple[str, int, int]], name: str
) -> tuple[int, list[str]]:
    """Return the index of the sheet to read, and a note if there was a choice.

    Each sheet is (title, height, width). The first with two rows and two columns is read.
    If a later one is larger, the user must choose.
    """
    tables = [
        (title, rows, cols) for title, rows, cols in sheets if min(rows, cols) > 1
    ]
    tables = tables or list(sheets)
    titles = [title for title, _, _ in tables]
    sizes = [rows * cols for _, rows, cols in tables]
    if max(sizes) > sizes[0]:
        raise Id3genError(
            f"{name} has tables on the sheets {listed(titles)}. Choose one with --sheet."
        )
    note = f"Read the sheet {titles[0]!r}; --sheet chooses another."
    notes = [note] if len(sheets) > 1 else []
    return sheets.index(tables[0]), notes


class Header(NamedTuple):
    cells: list[str]
    """As they were written."""
    names: list[str]
    start: int
    """The index of its row."""
    end: int
    """The index of the first row of data."""
    notes: list[str]


def find_header(
    rows: Sequence[Row],
    numbers: Sequence[int],
    noun: str,
    name: str,
    reading: Reading,
    expected: Row,
) -> Header:
    """Find the header among a file's first rows, and the row where its data starts.

    `numbers` are the rows' numbers in the file, and `noun` is "line" or "row", for
    messages. `reading.header` is True for --header, False for --no-header, or None.
    """
    start = table_start(rows, name, reading.header, expected)
    first, body = rows[start], [row for row in rows[start + 1 :] if filled(row)]
    where = f"{name}, {noun} {numbers[start]}"
    notes = []
    if any(map(filled, rows[:start])):
        notes.append(f"Skipped {counted(numbers[start] - 1, noun)} above the table.")
    if reading.header is False:
        cells = [f"column{n + 1}" for n in range(len(first))]
        return Header(cells, column_names(cells, where), start, start, notes)

    is_surely_header = reading.header or _has_names(first, expected)
    if not is_surely_header and _is_mostly_data(first, body):
        raise Id3genError(
            f"{where} looks like data, not column names: {', '.join(first)[:60]!r}."
            " Add --no-header if it is data, or --header if these are the names."
        )

    cells = _fitted_to_body(list(first), body)
    names = column_names(cells, where)
    below = start + 1
    # Rows to be scored may be few, odd or unlabelled, so only plain units are skipped there.
    only_units = bool(expected)
    end = below + subheader_rows(rows[below:], reading.missing, only_units)
    if end > below:
        notes.append(_subheader_note(names, rows[below:end], noun, numbers[below]))
    return Header(cells, names, start, end, notes)


def table_start(
    rows: Sequence[Row], name: str, has_header: bool | None, expected: Row
) -> int:
    """Return the index of the table's first row, below any title or export details.

    `has_header` is False for --no-header. A row with all the `expected` names is taken.
    """
    counts = [filled(row) for row in rows]
    if not any(counts):
        raise Id3genError(f"{name} is empty.")
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        if _has_names(row, expected):
            return index

    # A usual row is a full one, but not the very fullest, which may have remarks beside it.
    ranked = sorted((row for row in rows if filled(row)), key=filled)
    usual = ranked[len(ranked) * 3 // 4]
    if has_header is False:
        # The first row is data, so it is as long as usual but may have blank cells.
        return next(
            n for n, row in enumerate(rows) if counts[n] and len(row) >= len(usual)
        )
    return next(n for n in range(len(rows)) if _is_header(rows[n:], counts[n:], usual))


def _is_header(rows: Sequence[Row], counts: list[int], usual: Row) -> bool:
    """Return whether the first of these rows is the table's header.

    `counts` has each row's number of filled cells, and `usual` is a typical full row.
    """
    row, count, usual_count = rows[0], counts[0], filled(usual)
    is_comment = count > 0 and row[0].startswith("#") and len(row) != len(usual)
    if count == 0 or is_comment:
        return False
    if count >= usual_count:
        return True

    spans_table = len(row) >= len(usual) and bool(row[-1].strip())
    if spans_table and count == usual_count - 1 and not row[0].strip():
        # It lacks only the name of an index, as in `,age,income`.
        return True

    # A blank row that comes before any full one sets a title apart from the table.
    nearby = counts[:_LONGEST_PREAMBLE]
    if 0 in nearby:
        first_blank = nearby.index(0)
        if max(nearby[:first_blank]) < usual_count:
            return False

    # A row such as `2023,,2024,` names groups of columns, if names follow it.
    has_blanks = count < len(row)
    if has_blanks and len(rows) > 3 and _count_data_cells(rows[1], rows[2:]) == 0:
        return False
    # Some names may be blank, but a title fills few cells and stops short of the last.
    return count > usual_count / 2 or (spans_table and count > 1)


def _is_mostly_data(first: Row, body: Sequence[Row]) -> bool:
    # Copies of the first row further down are left out, or its cells would seem to recur.
    other_rows = [row for row in body if row[1:] != first[1:] or len(row) == 1]
    return _count_data_cells(first, other_rows) > filled(first) / 2


def _count_data_cells(first: Row, body: Sequence[Row]) -> int:
    """Count a row's cells that look like data, and not like column names.

    Such a cell recurs in its column, or is a number above mostly numbers.
    """
    count = 0
    for position, cell in enumerate(map(str.strip, first)):
        below = {row[position].strip() for row in body if position < len(row)}
        present = below.difference(MISSING_TEXT)
        n_numbers = sum(1 for text in present if _NUMBER_LIKE.fullmatch(text))
        is_among_numbers = _NUMBER_LIKE.fullmatch(cell) and n_numbers > len(present) / 2
        if cell and (cell in below or is_among_numbers):
            count += 1
    return count


def _fitted_to_body(header: list[str], body: Sequence[Row]) -> list[str]:
    """Return the header with blank names added or dropped, to be as wide as the rows.

    The widths differ if only the header or only the rows end in a delimiter, or if R
    wrote the file. Any other header is returned as it is.
    """
    widths = {len(row) for row in body}
    if len(widths) != 1:
        return header
    width = widths.pop()
    if width <= len(header):
        # The header's extra cells are dropped only if they are blank.
        return header if filled(header[width:]) else header[:width]
    are_extra_cells_blank = not any(filled(row[len(header) :]) for row in body)
    if are_extra_cells_blank:
        return header + [""] * (width - len(header))
    # R writes no name above its row names.
    has_row_names = len(body) > 2 and len({row[0] for row in body}) == len(body)
    return ["", *header] if width == len(header) + 1 and has_row_names else header


def column_names(header: Row, where: str) -> list[str]:
    """Return the header's stripped names, and refuse repeated ones.

    A blank one is named as pandas names it, such as `Unnamed: 0`. Messages start with
    `where`.
    """
    if len(header) > MOST_COLUMNS:
        raise Id3genError(
            f"{where} has {len(header):,} columns, and the limit is {MOST_COLUMNS:,}."
        )
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = cell.strip() or f"Unnamed: {position}"
        if "\0" in name:
            raise Id3genError(
                f"{where}: column {position + 1} has a NUL in its name."
                " If the file is UTF-16, set --encoding."
            )
        if positions.setdefault(name, position) != position:
            raise Id3genError(
                f"{where}: columns {positions[name] + 1} and {position + 1} are both"
                f" called {name!r}. Rename one. If a file has no header, add --no-header."
            )
    return list(positions)


def subheader_rows(rows: Sequence[Row], missing: Row, only_units: bool) -> int:
    """Count the first of these rows that give units, types or descriptions.

    `rows` start just below the header, and `missing` are the texts of --missing. With
    `only_units`, a row of descriptions does not count.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    if len(rows) > 2 and _is_orange_header(*rows[:2]):
        return 2

    # A word for a missing value, such as NA, counts as a blank cell.
    nothing = _NOTHING.union(map(str.lower, missing))
    rows = [["" if cell.lower() in nothing else cell for cell in row] for row in rows]

    # The longest subheader is tried first, with the rows below it as the body.
    for count in range(_MOST_SUBHEADER_ROWS, 0, -1):
        candidates, body = rows[:count], [row for row in rows[count:] if filled(row)]
        cells = (cell for row in candidates for cell in row if cell)
        if only_units and not all(map(_UNIT.fullmatch, cells)):
            continue
        if len(body) > 1 and all(_is_subheader(row, body) for row in candidates):
            return count
    return 0


def _subheader_note(names: Row, rows: Sequence[Row], noun: str, first: int) -> str:
    """Return the note that these subheader rows, numbered from `first`, were skipped."""
    last = first + len(rows) - 1
    where = f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"
    shown = ", ".join(filter(None, map(str.strip, rows[0])))[:40]
    note = f"Skipped {where} ({shown!r}) as part of the header."
    # Orange's last header row marks the label as "class". The last column is the
    # default label, so it needs no mention.
    marked = [name for name, cell in zip(names[:-1], rows[-1]) if cell == "class"]
    return note + "".join(f" It marks {name!r} as the --label." for name in marked)


def _is_orange_header(types: Row, roles: Row) -> bool:
    """Return whether two rows are the subheader of the data mining tool Orange.

    One has types, such as `continuous` or `d`, and the next has roles, such as `class`.
    """
    # A discrete column may list its values instead.
    known = _ORANGE_TYPES | {"c", "d", "s", "t"}
    has_types = bool(types) and all(cell in known or " " in cell for cell in types)
    is_marked = "class" in roles or not _ORANGE_TYPES.isdisjoint(types)
    return has_types and is_marked and _ORANGE_ROLES.issuperset(roles)


def _is_subheader(row: Row, body: Sequence[Row]) -> bool:
    """Return whether a row describes the columns, and is no data.

    It needs a unit such as `kg` above a column of numbers, or words above several such
    columns. No cell may be a number or a condition such as `>5`, or recur in its column.
    """
    above_numbers = set()
    for position, cell in enumerate(row):
        below = {other[position] for other in body if position < len(other)} - {""}
        if cell in below or _CONDITION.fullmatch(cell) or _NUMBER_LIKE.fullmatch(cell):
            return False
        if cell and below and all(map(_NUMBER_LIKE.fullmatch, below)):
            above_numbers.add(cell)
    words = [cell for cell in above_numbers if not re.search(r"\d", cell)]
    has_descriptions = len(words) > 1 and len(body) >= _ROWS_OF_NUMBERS
    return has_descriptions or any(map(_UNIT.fullmatch, above_numbers))
