"""Reading whole columns of dates, and working out the values that derive from them.

A date is a float: its days since 1970. A timestamp keeps its hour by lying `(hour + 1)
* HOUR_STEP` below its day, so `np.ceil` gives the whole day.

A *plain* date is ISO or in the column's format. An *irregular* one, such as `5th of
January 2024`, is in another spelling. A *marker* is a text that stands for a missing
value, and a *word* is a text that is neither a date nor a marker.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.model.column import Column
from id3gen.model.date_formats import (
    CLOCK_PATTERN,
    IN_EITHER_CENTURY,
    ISO,
    NO_DATE,
    WEEKDAYS,
    ZONE_PATTERN,
    DateFormat,
    date_problem,
    hour_in,
    local_text,
    order_of,
    parse_date,
    simplified,
)
from id3gen.model.dates import HOUR_STEP, Date, at_hour, day_number
from id3gen.options import Reading
from id3gen.read.arrays import encoded, matches, select, to_numpy
from id3gen.read.cells import Cells
from id3gen.schema.candidate import cell_error
from id3gen.schema.spellings import is_among, is_numeric_marker

FULL_YEARS = "Write years with four digits"

# Its day and its month both have two digits.
_LONGEST_DAY = date(2000, 12, 28)
# The `:30:15` of 10:30:15, or the `30.15` of 10.30.15. The group is what leads up to 30.
_MINUTES_AND_SECONDS = r"(:|\d[T ]\d\d?\.)[0-5]\d(?:[:.][0-9.]+)?"


class Days(NamedTuple):
    """Each array has one item for each of `Cells.values`."""

    floats: Array
    """Each value as `Date.read` gives it, or NaN if it is missing or is a word."""
    words: Array
    """Which values are neither dates nor missing."""
    irregular: Array
    """Which values are dates that are neither ISO nor in the format."""


def read_days(column: Date, cells: Cells, reading: Reading) -> Days:
    """Read cells as a column's dates, in training and in scoring alike."""
    column = replace(column, missing=(*column.missing, *reading.missing))
    if cells.is_dates:
        nowhere = np.zeros(len(cells.values), bool)
        days = Days(_read_typed(column, cells.values), nowhere, nowhere)
    else:
        days = _read_texts(column, cells, reading.date_order)

    if column.missing_days:
        markers = [day_number(day) for day in column.missing_days]
        days.floats[np.isin(np.ceil(days.floats), markers)] = np.nan
    return days


def _read_typed(column: Date, values: pa.Array) -> Array:
    """Return Arrow's dates or timestamps as floats, by the clock of the column's zone."""
    if zone := getattr(values.type, "tz", None):
        zoned = pa.timestamp(values.type.unit, column.zone or zone)
        values = pc.local_timestamp(values.cast(zoned))

    days = values.cast(pa.date32(), safe=False).cast(pa.int32()).cast(pa.float64())
    floats = to_numpy(days.fill_null(np.nan) if days.null_count else days)
    # Databases have dates beyond Python's, such as infinity.
    floats = np.clip(floats, day_number(date.min), day_number(date.max))
    if column.has_times and pa.types.is_timestamp(values.type):
        floats -= (to_numpy(pc.hour(values).fill_null(0)) + 1) * HOUR_STEP
    return floats


def _read_texts(column: Date, cells: Cells, order: str | None) -> Days:
    """Read texts as dates: the plain ones quickly, and then the irregular ones.

    `order` is that of --date-order, such as "dmy".
    """
    texts = pc.utf8_trim_whitespace(cells.texts())
    is_marker = is_among(texts, column.missing)
    if column.zone:
        local = [local_text(text, column.zone) for text in texts.to_pylist()]
        texts = pa.array(local, pa.string())

    floats = _read_plain(column, texts)
    floats[is_marker] = np.nan
    unread = np.isnan(floats) & ~is_marker
    is_word = np.zeros(len(floats), bool)
    if unread.any():
        # With their minutes set to 00, a million timestamps are only thousands of texts.
        # The replacement is the first group, and then 00.
        others = pc.replace_substring_regex(
            select(texts, unread), _MINUTES_AND_SECONDS, r"\100", max_replacements=1
        )
        # Only plain text can be moved to another zone.
        if not column.zone:
            read = partial(_read_irregular, column.format, order)
            values = _map_distinct(read, others)
            floats[unread] = values if column.has_times else np.ceil(values)
        is_word[unread] = np.logical_not(_map_distinct(is_numeric_marker, others))

    is_irregular = unread & ~np.isnan(floats)
    return Days(floats, is_word & ~is_irregular, is_irregular)


def _read_plain(column: Date, texts: pa.Array) -> Array:
    """Return the value of each text that is a plain date, and NaN for the others."""
    format = column.format or ISO

    def day_at_start(text: str) -> float:
        day = ISO.read_start(text) or format.read_start(text)
        return day_number(day) if day else np.nan

    # Without their times, a million timestamps are only a few thousand days.
    width = max(_most_characters(ISO), _most_characters(format))
    floats = _map_distinct(day_at_start, pc.utf8_slice_codeunits(texts, 0, width))
    floats[~matches(texts, f"{ISO.pattern}|{format.pattern}")] = np.nan
    if column.zone:  # A time that still names a zone could not be moved.
        floats[to_numpy(pc.match_substring_regex(texts, ZONE_PATTERN))] = np.nan

    if column.has_times:
        # Cut each text down to its hour, as in ` 3:00PM`, so that few are distinct.
        pattern = f"^.*?{CLOCK_PATTERN}.*"
        clocks = pc.replace_substring_regex(texts, pattern, r" \1:00\2")
        floats += _map_distinct(lambda text: at_hour(0.0, hour_in(text)), clocks)
    return floats


# Every batch of a table has much the same days and hours, which are slow to parse.
@lru_cache(maxsize=1 << 17)
def _read_irregular(format: DateFormat | None, order: str | None, text: str) -> float:
    """Return the value of an irregular date with its hour, or NaN if it is none."""
    day = parse_date(text, format, order)
    if day is None:
        return np.nan
    return at_hour(day_number(day), hour_in(simplified(text)))


def _map_distinct(read: Callable[[str], float], texts: pa.Array) -> Array:
    """Apply a function to every text, calling it only once for each distinct one."""
    distinct, indexes = encoded(texts)
    results = np.array([read(text) for text in distinct.to_pylist()], float)
    return results.take(indexes)


def _most_characters(format: DateFormat) -> int:
    """Return the length of the longest date in this format, without its time."""
    width = len(format.write(_LONGEST_DAY))
    # `write` shortens the month's name, even where the format has it in full.
    if "%B" in format.codes:
        width += len("September") - len("Sep")
    return width


def new_dates(
    column: Date, cells: Cells, reading: Reading, where: Callable[[int], str]
) -> Days:
    """Read new rows of a trained column. A cell that is no date is an error."""
    # If --date-order is the opposite of training's, the day and the month are swapped.
    format = column.format
    trained_order = order_of(format)
    if format and trained_order and reading.date_order not in (None, trained_order):
        swapped = format.codes.translate(str.maketrans("dm", "md"))
        format = replace(format, codes=swapped)

    days = read_days(replace(column, format=format), cells, reading)
    if not days.words.any():
        return days

    row, text = cells.first_row(days.words)
    problem = date_problem(text, format)
    if column.zone and parse_date(text.strip(), format):
        problem = f"cannot be moved to {column.zone}"
        remedies = ["write it as in 2024-01-31 19:00:00-08:00"]
    elif problem == IN_EITHER_CENTURY:
        remedies = [FULL_YEARS.lower()]
    elif problem == NO_DATE:
        remedies = []
    else:
        remedies = ["give the file's order with --date-order"]
    raise cell_error(where(row), text, problem, *remedies)


def derived(column: Column, sources: Sequence[Array]) -> Array:
    """Return a column such as a weekday, given the dates that it is derived from.

    Numbers are floats. A weekday or a month is its index among the names, and a missing
    one is the index after the last.
    """
    values = _OPERATORS[column.kind](*sources)
    if column.is_numeric:
        return values
    return np.nan_to_num(values, nan=len(column.spellings)).astype(np.uint8)


def _by_day(of_days: Callable[[Array], Array], floats: Array) -> Array:
    """Apply a function of whole days to dates' values, and keep NaN for a missing one."""
    is_missing = np.isnan(floats)
    days = np.where(is_missing, 0, np.ceil(floats)).astype(np.int64)
    first, last = days.min(initial=0), days.max(initial=0)
    if last - first > len(days):
        values = of_days(days)
    else:  # Each day of the span is worked out once, since calendars are slow.
        values = of_days(np.arange(first, last + 1)).take(days - first)
    return np.where(is_missing, np.nan, values)


def _weekdays(days: Array) -> Array:
    return np.asarray((days + WEEKDAYS.index("Thu")) % 7)  # 1970 began on a Thursday.


def _months(days: Array) -> Array:
    months_since_1970 = days.astype("datetime64[D]").astype("datetime64[M]")
    return np.asarray(months_since_1970.astype(np.int64) % 12)


def hours_of(floats: Array) -> Array:
    """Return the hour of each date's float, from 0 to 23, or NaN if it has no time."""
    steps = (np.ceil(floats) - floats) / HOUR_STEP
    return np.where(steps > 0, steps - 1, np.nan)


_OPERATORS: dict[str, Callable[..., Array]] = {
    "weekday": partial(_by_day, _weekdays),
    "month": partial(_by_day, _months),
    "days": lambda start, end: np.ceil(end) - np.ceil(start),
    "hour": hours_of,
}
