"""Finding the header among the first rows of a file or sheet, and naming columns."""

import re
from collections.abc import Sequence

from id3gen.data.source import MOST_COLUMNS
from id3gen.errors import Id3genError
from id3gen.model.contract import MISSING_TEXT

Row = Sequence[str]

HEAD_ROWS = 200
_LONGEST_PREAMBLE = 30
_NUMBER_LIKE = re.compile(r"[-+]?[0-9.,]*[0-9][.,]?([eE][-+]?[0-9]+)?")


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _holds(row: Row, names: Row) -> bool:
    return bool(names) and {cell.strip() for cell in row}.issuperset(names)


def table_start(
    rows: Sequence[Row], name: str, has_header: bool | None, expected: Row
) -> int:
    """The index of the table's first row, below any title or export details."""
    counts = [filled(row) for row in rows]
    fullest = max(counts, default=0)
    if fullest == 0:
        raise Id3genError(f"{name} is empty.")
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        if _holds(row, expected):
            return index
    # With no header the first row is data, and may have any number of gaps.
    for index, (row, count) in enumerate(zip(rows, counts)):
        if count == fullest or (count and has_header is False and len(row) > 1):
            return index
        if count and count == fullest - 1 and row[-1].strip() and not row[0].strip():
            return index  # The header of a table with an unnamed index.
        below = counts[index:_LONGEST_PREAMBLE]
        set_apart = 0 in below and max(below[: below.index(0)], default=0) < fullest
        if count > fullest / 2 and not set_apart:
            return index
    raise AssertionError("the fullest row always starts a table")


def refuse_if_data(first: Row, body: Sequence[Row], where: str) -> None:
    """Refuse a first row whose cells mostly look like the cells below them."""
    like_data = named = 0
    for position, cell in enumerate(cell.strip() for cell in first):
        if not cell:
            continue
        below = {row[position].strip() for row in body if position < len(row)}
        present = below.difference(MISSING_TEXT)
        numbers = sum(bool(_NUMBER_LIKE.fullmatch(text)) for text in present)
        above_numbers = _NUMBER_LIKE.fullmatch(cell) and numbers > len(present) / 2
        like_data += cell in below or bool(above_numbers)
        named += 1
    if like_data > named / 2:
        raise Id3genError(
            f"{where} looks like data, not column names: {', '.join(first)[:60]!r}."
            " Add --no-header if it is data, or --header if these are the names."
        )


def split_header(
    rows: Sequence[Row], has_header: bool | None, expected: Row, where: str
) -> tuple[list[str], Sequence[Row]]:
    """The header's cells and the rows below it, given rows from the table's start."""
    first, body = rows[0], [row for row in rows[1:] if filled(row)]
    if has_header is False:
        return [f"column{n + 1}" for n in range(len(first))], [first, *body]
    # A header that is repeated further down is still a header.
    others = [row for row in body if row != first]
    if has_header is None and not _holds(first, expected):
        refuse_if_data(first, others, where)
    return list(first), body


def column_names(header: Row, where: str) -> list[str]:
    """The names to go by. A column with no name is named as pandas names it."""
    if len(header) > MOST_COLUMNS:
        raise Id3genError(
            f"{where} has {len(header):,} columns, and the limit is {MOST_COLUMNS:,}."
        )
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = cell.strip() or f"Unnamed: {position}"
        if "\0" in name:
            raise Id3genError(
                f"{where}: column {position + 1} has a NUL in its name. If the file is UTF-16, set --encoding."
            )
        if positions.setdefault(name, position) != position:
            raise Id3genError(
                f"{where}: columns {positions[name] + 1} and {position + 1} are both"
                f" called {name!r}. Rename one, or add --no-header if this row is data."
            )
    return list(positions)
