"""What a single cell of a written table may be: a wildcard, a number or a date.

A *sample* is a table of examples to learn from, as opposed to a table of rules.
"""

import re

from id3gen.model.date_formats import formats_of, parse_date
from id3gen.model.dates import day_number
from id3gen.schema.numbers import written

STARS = {"*", "＊"}
# These stand for any value, and a sample seldom has them.
ANY_WORDS = {
    *"any (any) anything else otherwise 任意 任何 不限 beliebig egal sonst".split(),
    *("any value", "don't care", "don’t care", "everything else", "anything else"),
    *("all others", "all other", "any other", "everyone else", "alle anderen"),
}
# These stand for any value too, but in a sample they are real or missing values.
DASHES = {"-", "--", "---", "–", "—", "－"}
ALL_WORDS = {"all", "(all)", "alle", "tous", "todos", "全部", "所有"}

_WILDCARDS = STARS | ANY_WORDS | DASHES | ALL_WORDS
# The first alternative is empty, so a blank cell matches too.
_NO_LIMIT = re.compile(
    r"(?i)|[-+]?(?:∞|inf(?:inity)?)|max|no limit|unlimited|(?:and )?(?:above|over|up)"
    r"|unbegrenzt|offen|以上|无上限"
)
_THE_REST = re.compile(
    r"(?i)others?|default|rest|(?:其他|其它|其余)\w{0,2}|默认|sonstige|andere"
    r"|(?:rest of|all other) .+"
)
_ALL_OF_A_KIND = re.compile(
    r"(?i)(?:all|any|alle|所有|全部) ?(?:other )?(?P<noun>\w{2,})"
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def is_anything(cell: str) -> bool:
    """Whether the cell is a wildcard, which fits any value."""
    return cell.lower() in _WILDCARDS


def is_the_rest(cell: str) -> bool:
    """Whether it is a word such as `other`, which fits any value only in a last row."""
    return _THE_REST.fullmatch(cell) is not None


def means_all(cell: str, header: str) -> bool:
    """Whether the cell says something like `All regions`, in the column `region`."""
    found = _ALL_OF_A_KIND.fullmatch(cell)
    if found is None:
        return False
    # The noun may be the header's plural: two letters longer, with the same first four.
    noun = re.sub("ies$", "y", found["noun"].lower())
    return len(noun) <= len(header) + 2 and noun[:4] in header.lower()


def says_no_limit(cell: str) -> bool:
    """Whether the cell is blank, or has words such as `no limit`."""
    return _NO_LIMIT.fullmatch(cell) is not None


def is_open(cell: str) -> bool:
    """Whether a cell in a column of limits leaves its end of the range open."""
    return is_anything(cell) or says_no_limit(cell)


def is_number(text: str, decimal_mark: str = "") -> bool:
    """Whether the text is a number, such as `5`, `$1,200` or `3 kg`.

    If a decimal mark is given, the text must be readable with that mark.
    """
    if decimal_mark != "," and _PLAIN_NUMBER.fullmatch(text):
        return True
    number = written(text)
    if number is None:
        return False
    possible_marks = number.plain.keys()
    if decimal_mark and decimal_mark not in possible_marks:
        return False
    # These look like units, but mean `or more`, `or less` and `within`.
    if text.endswith(("以上", "以下", "以内")):
        return False
    # In a condition, 18- and (18) are not an accountant's negative numbers.
    return text[-1] not in "-–−).,"


def is_date(text: str) -> bool:
    return not text.isdecimal() and bool(formats_of(text))


def is_value(text: str, decimal_mark: str = "") -> bool:
    """Whether the text is a number or a date."""
    return is_number(text, decimal_mark) or is_date(text)


def size_of(value: str, decimal_mark: str = ".") -> float:
    """Return a number as a float, or a date as its number of days, or else 0.

    It only serves to judge a column's order, so it never raises, and guesses where the
    text is unclear. `ranges.py` reads exactly.
    """
    if decimal_mark == "." and _PLAIN_NUMBER.fullmatch(value):
        return float(value)
    number = written(value)
    if number and is_number(value):
        return number.value(decimal_mark)
    for date_format in formats_of(value):
        if day := parse_date(value, date_format):
            return day_number(day)
    return 0.0
