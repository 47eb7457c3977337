"""Rows between a header and its data, which give each column's unit or type."""

import re
from collections.abc import Sequence

from id3gen.model.cells import MISSING_NUMBER
from id3gen.read.header import NUMBER_LIKE, Row, filled

_MOST_ROWS = 3
_ROWS_OF_NUMBERS = 10
_ORANGE_TYPES = {"continuous", "discrete", "string", "time"}
_ORANGE_ROLES = {"", "class", "meta", "ignore", "weight"}
_MEASURE = r"""(?: [kMGcmµ]? (?:m[23²³]? | g | s | l | L | Pa | bar | W | Wh | V | Hz | J | cal)
    | (?:year|month|day|hour|minute|second|inch|mile|percent|count|unit)e?s?
    | h | min | sec | yr | ft | lbs? | mph | ppm | rpm | bpm | mmHg | hPa | dL | mmol
    | USD | EUR | GBP | [%$€£¥℃] | (?:°|deg\ ?)[CF]? | 万?元 | 岁 | 年 | 天 | 厘米 | 千克 )"""
_UNIT = re.compile(rf"""(?x) \[.*\] | \(\D.*\) | {_MEASURE} (?:/{_MEASURE})?
    | int(?:eger)? | float | number | numeric | text | string""")
# A decision table's conditions stand above numbers too.
_CONDITION = re.compile(r"(?i)[*]|any|else|otherwise|[<>≤≥=!].*|[\[(].*\d.*,.*")
_NOTHING = {text.lower() for text in MISSING_NUMBER} | {"-", "none", "unknown"}


def subheader_rows(rows: Sequence[Row], missing: Row, is_scored: bool) -> int:
    """How many of the rows under a header are still not data.

    Rows to be scored may be few, odd or unlabelled, so only plain units are taken there.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    if len(rows) > 2 and _is_oranges(*rows[:2]):
        return 2
    nothing = _NOTHING.union(map(str.lower, missing))
    rows = [["" if cell.lower() in nothing else cell for cell in row] for row in rows]
    for count in range(_MOST_ROWS, 0, -1):
        extra, body = rows[:count], [row for row in rows[count:] if filled(row)]
        if is_scored and not all(_UNIT.fullmatch(c) for r in extra for c in r if c):
            continue
        if len(body) > 1 and all(_describes(row, body) for row in extra):
            return count
    return 0


def subheader_note(names: Row, rows: Sequence[Row], noun: str, first: int) -> str:
    last = first + len(rows) - 1
    where = f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"
    shown = ", ".join(filter(None, map(str.strip, rows[0])))[:40]
    note = f"Skipped {where} ({shown!r}) as part of the header."
    marked = [name for name, cell in zip(names[:-1], rows[-1]) if cell == "class"]
    return note + "".join(f" It marks {name!r} as the --label." for name in marked)


def _is_oranges(types: Row, roles: Row) -> bool:
    """Whether these are the second and third lines of the header that Orange writes."""
    # A discrete column may list its values instead.
    known = [cell in _ORANGE_TYPES or cell in ("c", "d", "s", "t") for cell in types]
    lists = [" " in cell for cell in types]
    has_types = all(map(max, known, lists)) and bool(types)
    is_marked = "class" in roles or not _ORANGE_TYPES.isdisjoint(types)
    return has_types and is_marked and _ORANGE_ROLES.issuperset(roles)


def _describes(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has units or words above the numbers, and nothing that recurs."""
    above_numbers = set()
    for position, cell in enumerate(row):
        present = {other[position] for other in body if position < len(other)} - {""}
        if cell in present or _CONDITION.fullmatch(cell) or NUMBER_LIKE.fullmatch(cell):
            return False
        if cell and present and all(map(NUMBER_LIKE.fullmatch, present)):
            above_numbers.add(cell)
    words = [cell for cell in above_numbers if not re.search(r"\d", cell)]
    is_sure = len(words) > 1 and len(body) >= _ROWS_OF_NUMBERS
    return is_sure or any(map(_UNIT.fullmatch, above_numbers))
