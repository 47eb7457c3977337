"""Finding the header among the first rows of a file or sheet, and naming columns."""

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


def _holds(row: Row, names: Row) -> bool:
    return bool(names) and {cell.strip() for cell in row}.issuperset(names)


def first_table(
    sheets: Sequence[tuple[str, int, int]], name: str
) -> tuple[int, list[str]]:
    """Given each sheet's title, height and width, return the place of one, and any note.

    It is the first that holds a table, unless a later one holds a larger table.
    """
    tables = [
        (title, rows, cols) for title, rows, cols in sheets if min(rows, cols) > 1
    ]
    tables = tables or list(sheets)
    sizes = [rows * cols for _, rows, cols in tables]
    if max(sizes) > sizes[0]:
        raise Id3genError(
            f"{name} has tables on the sheets {listed(title for title, _, _ in tables)}."
            " Choose one with --sheet."
        )
    note = f"Read the sheet {tables[0][0]!r}; --sheet chooses another."
    return sheets.index(tables[0]), [note] if len(sheets) > 1 else []


class Header(NamedTuple):
    cells: list[str]
    """As they were written."""
    names: list[str]
    start: int
    """The place of its row."""
    end: int
    """The place of the first row of data."""
    notes: list[str]


def find_header(
    rows: Sequence[Row],
    numbers: Sequence[int],
    noun: str,
    name: str,
    reading: Reading,
    expected: Row,
) -> Header:
    """Find the header among a file's first rows.

    Messages call a row by `noun` and its number. A row with the `expected` names is it.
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

    # A header that is repeated further down is still a header.
    others = [row for row in body if row[1:] != first[1:] or len(row) == 1]
    is_known = reading.header or _holds(first, expected)
    if not is_known and _like_data(first, others) > filled(first) / 2:
        raise Id3genError(
            f"{where} looks like data, not column names: {', '.join(first)[:60]!r}."
            " Add --no-header if it is data, or --header if these are the names."
        )

    cells = _fitted(list(first), body)
    names = column_names(cells, where)
    below = start + 1
    # Rows to be scored may be few, odd or unlabelled, so only plain units are skipped there.
    end = below + subheader_rows(
        rows[below:], reading.missing, only_units=bool(expected)
    )
    if end > below:
        notes.append(_subheader_note(names, rows[below:end], noun, numbers[below]))
    return Header(cells, names, start, end, notes)


def table_start(
    rows: Sequence[Row], name: str, has_header: bool | None, expected: Row
) -> int:
    """Return the place of the table's first row, below any title or export details."""
    counts = [filled(row) for row in rows]
    if not any(counts):
        raise Id3genError(f"{name} is empty.")
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        if _holds(row, expected):
            return index

    # A usual row is a full one, but not the very fullest, which may have remarks beside it.
    ranked = sorted((row for row in rows if filled(row)), key=filled)
    usual = ranked[len(ranked) * 3 // 4]
    if has_header is False:  # The first row is data, and may have any number of gaps.
        return next(
            n for n, row in enumerate(rows) if counts[n] and len(row) >= len(usual)
        )
    return next(n for n in range(len(rows)) if _is_header(rows[n:], counts[n:], usual))


def _is_header(rows: Sequence[Row], counts: list[int], usual: Row) -> bool:
    """Whether the first of these rows heads a table of rows like the usual one."""
    row, count, usual_count = rows[0], counts[0], filled(usual)
    is_comment = count > 0 and row[0].startswith("#") and len(row) != len(usual)
    if count == 0 or is_comment:
        return False
    if count >= usual_count:
        return True

    spans_table = len(row) >= len(usual) and bool(row[-1].strip())
    if spans_table and count == usual_count - 1 and not row[0].strip():
        return True  # It lacks only the name of an index.
    nearby = counts[:_LONGEST_PREAMBLE]
    if 0 in nearby and max(nearby[: nearby.index(0)]) < usual_count:
        return False  # A blank row sets it apart from the table.
    if count < len(row) and len(rows) > 3 and not _like_data(rows[1], rows[2:]):
        return False  # It names groups of columns, and the real header is below it.
    return count > usual_count / 2 or (spans_table and count > 1)


def _like_data(first: Row, body: Sequence[Row]) -> int:
    """Count a row's cells that recur in their column, or are numbers above numbers."""
    count = 0
    for position, cell in enumerate(map(str.strip, first)):
        below = {row[position].strip() for row in body if position < len(row)}
        present = below.difference(MISSING_TEXT)
        n_numbers = sum(1 for text in present if _NUMBER_LIKE.fullmatch(text))
        is_among_numbers = _NUMBER_LIKE.fullmatch(cell) and n_numbers > len(present) / 2
        if cell and (cell in below or is_among_numbers):
            count += 1
    return count


def _fitted(header: list[str], body: Sequence[Row]) -> list[str]:
    """Fit a header to its rows' width, where a delimiter ends only one or R wrote the file."""
    widths = {len(row) for row in body}
    if len(widths) != 1:
        return header
    width = widths.pop()
    if width <= len(header):
        return header if filled(header[width:]) else header[:width]
    if not any(filled(row[len(header) :]) for row in body):
        return header + [""] * (width - len(header))
    # R writes no name above its row names.
    has_row_names = len(body) > 2 and len({row[0] for row in body}) == len(body)
    return ["", *header] if width == len(header) + 1 and has_row_names else header


def column_names(header: Row, where: str) -> list[str]:
    """Return the names to go by. A column with no name is named as pandas names it."""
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
    """Count the rows under a header that give units, types or descriptions, and no data."""
    rows = [[cell.strip() for cell in row] for row in rows]
    if len(rows) > 2 and _is_oranges(*rows[:2]):
        return 2
    nothing = _NOTHING.union(map(str.lower, missing))
    rows = [["" if cell.lower() in nothing else cell for cell in row] for row in rows]
    for count in range(_MOST_SUBHEADER_ROWS, 0, -1):
        extra, body = rows[:count], [row for row in rows[count:] if filled(row)]
        if only_units and not all(_UNIT.fullmatch(c) for r in extra for c in r if c):
            continue
        if len(body) > 1 and all(_describes(row, body) for row in extra):
            return count
    return 0


def _subheader_note(names: Row, rows: Sequence[Row], noun: str, first: int) -> str:
    last = first + len(rows) - 1
    where = f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"
    shown = ", ".join(filter(None, map(str.strip, rows[0])))[:40]
    note = f"Skipped {where} ({shown!r}) as part of the header."
    marked = [name for name, cell in zip(names[:-1], rows[-1]) if cell == "class"]
    return note + "".join(f" It marks {name!r} as the --label." for name in marked)


def _is_oranges(types: Row, roles: Row) -> bool:
    """Whether these are the second and third lines of the header that Orange writes."""
    # A discrete column may list its values instead.
    known = _ORANGE_TYPES | {"c", "d", "s", "t"}
    has_types = bool(types) and all(cell in known or " " in cell for cell in types)
    is_marked = "class" in roles or not _ORANGE_TYPES.isdisjoint(types)
    return has_types and is_marked and _ORANGE_ROLES.issuperset(roles)


def _describes(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has units or words above the numbers, and nothing that recurs."""
    above_numbers = set()
    for position, cell in enumerate(row):
        present = {other[position] for other in body if position < len(other)} - {""}
        if (
            cell in present
            or _CONDITION.fullmatch(cell)
            or _NUMBER_LIKE.fullmatch(cell)
        ):
            return False
        if cell and present and all(map(_NUMBER_LIKE.fullmatch, present)):
            above_numbers.add(cell)
    words = [cell for cell in above_numbers if not re.search(r"\d", cell)]
    is_sure = len(words) > 1 and len(body) >= _ROWS_OF_NUMBERS
    return is_sure or any(map(_UNIT.fullmatch, above_numbers))
