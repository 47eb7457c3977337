"""Telling a column that only names its rows, and so says nothing about new ones.

A *counter* numbers the rows, as 1, 2, 3 and so on. `Cells.values` holds each value at
least once, so its length is a quick upper limit on the number of distinct values.
`n_table_rows` counts the source's own rows, and `n_rows` multiplies them by --count.
"""

import re

import numpy as np
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.read.arrays import matches, select
from id3gen.schema import headers
from id3gen.schema.candidate import Candidate
from id3gen.schema.spellings import MARKERS
from id3gen.schema.table import SMALL_TABLE, Feature

IDENTIFIER = "an identifier"
FREE_TEXT = "free text"

# An identifier has at least this many distinct values for each row. A few may repeat.
_NEARLY_DISTINCT = 0.9
# Measurements in as short a range as a counter's would be equal more often than this.
_DISTINCT_IN_A_COUNTER = 0.98
# A counter may have lost some rows, so its range may be this many times its rows.
_WIDEST_COUNTER = 4
# A counter starts at 0, 1, 1000, 1001 or the like, and a score such as 300 does not.
_COUNTER_START = re.compile(r"[01]|[1-9]00+[01]")
# Counts differ in size, so they are seldom all this long and equally long.
_DIGITS_OF_AN_ID = 6
# An id with this few rows each, among many, names people and not shops or products.
_ROWS_OF_A_PERSON = 5
# A table of the months, or of fewer things, may give each a row of its own.
_SHORT_LIST = 12
# Textbooks head their row names so: D1, D2, ...
_ROW_HEADERS = {"day", "example", "instance", "case", "sample", "样本", "样例"}
# A header such as x, t or x_1.
_VARIABLE = re.compile(r"[A-Za-z]_?\d*")
# Six words or more, or a long text in Chinese, which has no spaces.
_SENTENCE = r"(?s)\s*(?:\S+\s+){5,}\S.*|.*\p{Han}.{20,}"


def is_numbering(candidate: Candidate, feature: Feature) -> bool:
    """Whether a column of whole numbers is an identifier.

    Under a header such as `id`, its values need only seldom repeat. Under any other
    header, they must also look like a counter.
    """
    header = candidate.name
    is_named = headers.names_identifier(header)
    rows = candidate.n_table_rows if is_named else candidate.n_rows
    if len(candidate.cells.values) < _fewest_distinct(header, rows):
        return False

    numbers = feature.inputs()
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) <= rows / 2:
        return False

    if not is_named:
        return rows > SMALL_TABLE and _is_unnamed_counter(header, numbers, rows)
    if len(np.unique(numbers)) < _fewest_distinct(header, len(numbers)):
        return False
    # A header such as `follower_num` may be a count's, so the values must show more.
    if headers.ends_in_number(header):
        return _is_consecutive(numbers, rows) or _has_width_of_an_id(numbers, rows)
    return True


def _fewest_distinct(header: str, rows: float) -> float:
    """Return how many distinct values an identifier under this header has at least."""
    nearly_all = _NEARLY_DISTINCT * rows
    # A header such as `user_id` is plain enough for each value to come a few times.
    if headers.ends_in_id(header):
        return min(nearly_all, max(SMALL_TABLE, rows / _ROWS_OF_A_PERSON))
    return nearly_all


def _is_unnamed_counter(header: str, numbers: Array, rows: float) -> bool:
    """Whether the numbers count up from 0, 1, 1001 or the like, and are no quantity."""
    # By its values, a quantity that a table steps through cannot be told from a counter.
    if headers.names_quantity(header) or _VARIABLE.fullmatch(header):
        return False
    starts_as_counter = _COUNTER_START.fullmatch(f"{numbers.min():.0f}") is not None
    return starts_as_counter and _is_consecutive(numbers, rows)


def _is_consecutive(numbers: Array, rows: float) -> bool:
    """Whether the numbers fill much of their range, and hardly ever repeat."""
    span = np.ptp(numbers) + 1
    if not _NEARLY_DISTINCT * rows <= span <= _WIDEST_COUNTER * rows:
        return False
    return len(np.unique(numbers)) >= _DISTINCT_IN_A_COUNTER * len(numbers)


def _has_width_of_an_id(numbers: Array, rows: float) -> bool:
    """Whether all numbers are equally long, and in a large table six digits or more."""
    fewest, most = (len(f"{end:.0f}") for end in (numbers.min(), numbers.max()))
    return fewest == most and (most >= _DIGITS_OF_AN_ID or rows <= SMALL_TABLE)


def why_text_is_useless(candidate: Candidate) -> str | None:
    """Return IDENTIFIER or FREE_TEXT for text that seldom repeats, and otherwise None."""
    cells, header = candidate.cells, candidate.name
    is_named = headers.names_identifier(header)
    rows = candidate.n_table_rows if is_named else candidate.n_rows
    most_categories = min(rows / 2, _fewest_distinct(header, rows))
    if len(cells.values) <= most_categories:
        return None

    texts = pc.unique(pc.utf8_trim_whitespace(cells.texts()))
    texts = select(texts, ~matches(texts, MARKERS))
    if len(texts) <= most_categories:
        return None
    if len(texts) > 2 and matches(texts, _SENTENCE).mean() > 0.5:
        return FREE_TEXT
    if rows > SMALL_TABLE:
        return IDENTIFIER
    if len(texts) < _NEARLY_DISTINCT * rows:
        return None

    # The table is small, and nearly every row has its own text. Row names are like D1.
    are_row_names = matches(texts, r"\pL{1,2}\d+").all()
    if is_named or (header.lower() in _ROW_HEADERS and are_row_names):
        return IDENTIFIER
    # A small lookup table has a row for each state or product, and that is its key.
    are_short_codes = matches(texts, "[A-Z]{1,3}").all()
    is_key = rows <= _SHORT_LIST or headers.names_kind(header) or are_short_codes
    return None if is_key else IDENTIFIER
