"""A table's dates: reading them, telling them from other columns, and deriving from them."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import is_number
from id3gen.model.column import Column
from id3gen.model.date_formats import (
    CLOCK_PATTERN,
    IN_EITHER_CENTURY,
    IN_EITHER_ORDER,
    ISO,
    NO_DATE,
    PACKED,
    WEEKDAYS,
    ZONE_PATTERN,
    DateFormat,
    date_problem,
    formats_of,
    hour_in,
    local_text,
    order_of,
    parse_date,
    simplified,
)
from id3gen.model.dates import HOUR_STEP, Date, Derived, at_hour, day_number
from id3gen.options import Reading
from id3gen.read.arrays import encoded, matches, select, to_numpy
from id3gen.read.cells import Cells
from id3gen.schema.candidate import (
    Ambiguous,
    Candidate,
    Inferred,
    wrong_cell,
)
from id3gen.schema.headers import names_identifier
from id3gen.schema.spellings import among, gaps_of, is_gap, own_markers
from id3gen.schema.table import Feature, ordered_feature

_LONGEST_DAY = date(2000, 12, 28)
_MINUTES_AND_SECONDS = r"(:|\d[T ]\d\d?\.)[0-5]\d(?:[:.][0-9.]+)?"
# With words beside no more dates than this, a column is more likely a scale of options.
_FEW_DATES = 10
# More different words than this among dates are no slips.
_FEW_SLIPS = 5
_FULL_YEARS = "Write years with four digits"
_WITHOUT_ZEROS = r"\s*\d{4}-(?:\d-.*|\d\d-\d(?:\D.*)?)"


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
    texts = pc.utf8_trim_whitespace(cells.texts())
    is_marker = among(texts, column.missing)
    if column.zone:
        local = [local_text(text, column.zone) for text in texts.to_pylist()]
        texts = pa.array(local, pa.string())

    floats = _read_plain(column, texts)
    floats[is_marker] = np.nan
    unread = np.isnan(floats) & ~is_marker
    is_word = np.zeros(len(floats), bool)
    if unread.any():
        # Without minutes, a million timestamps are only some thousands of texts.
        others = pc.replace_substring_regex(
            select(texts, unread), _MINUTES_AND_SECONDS, r"\100", max_replacements=1
        )
        if not column.zone:  # Only plain text can be moved to another zone.
            floats[unread] = _each_once(partial(_read_irregular, column, order), others)
        is_word[unread] = _each_once(lambda text: not is_gap(text), others)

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
    floats = _each_once(day_at_start, pc.utf8_slice_codeunits(texts, 0, width))
    floats[~matches(texts, f"{ISO.pattern}|{format.pattern}")] = np.nan
    if column.zone:  # A time that still names a zone could not be moved.
        floats[to_numpy(pc.match_substring_regex(texts, ZONE_PATTERN))] = np.nan

    if column.has_times:
        # Likewise, they have only a few hours.
        clocks = pc.replace_substring_regex(
            texts, f"^.*?{CLOCK_PATTERN}.*", r" \1:00\2"
        )
        floats += _each_once(lambda text: at_hour(0.0, hour_in(text)), clocks)
    return floats


def _read_irregular(column: Date, order: str | None, text: str) -> float:
    day = parse_date(text, column.format, order).day
    if day is None:
        return np.nan
    hour = hour_in(simplified(text)) if column.has_times else None
    return at_hour(day_number(day), hour)


def _each_once(read: Callable[[str], float], texts: pa.Array) -> Array:
    """Apply a function to every text, calling it only once for each distinct one."""
    distinct, places = encoded(texts)
    return np.array([read(text) for text in distinct.to_pylist()], float).take(places)


def _most_characters(format: DateFormat) -> int:
    width = len(format.write(_LONGEST_DAY))
    if "%B" in format.codes:
        width += len("September") - len("Sep")
    return width


def new_dates(
    column: Date, cells: Cells, reading: Reading, where: Callable[[int], str]
) -> Days:
    """Read new rows of a trained column. A cell that is no date is an error."""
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
    if column.zone and parse_date(text.strip(), format).day:
        problem = f"cannot be moved to {column.zone}"
        ways = ["write it as in 2024-01-31 19:00:00-08:00"]
    elif problem == IN_EITHER_CENTURY:
        ways = [_FULL_YEARS.lower()]
    elif problem == NO_DATE:
        ways = []
    else:
        ways = ["give the file's order with --date-order"]
    raise wrong_cell(where(row), text, problem, *ways)


class UnreadableDates(Id3genError):
    """A column holds dates, but no one way of reading them can be trusted."""

    def __init__(self, candidate: Candidate, chosen: Array, problem: str, remedy: str):
        row, text = candidate.cells.first_row(chosen)
        self.reason = f"{text[:40]!r} {problem}"
        super().__init__(
            f"{candidate.where(row)}: {self.reason}. {remedy}, or leave the column out"
            f" with --ignore {shlex.quote(candidate.name)}."
        )


def infer_date(candidate: Candidate, sample: list[str]) -> Inferred | None:
    """The column as dates, if it is. A few texts such as `TBD` are missing dates."""
    cells, reading = candidate.cells, candidate.reading
    if not (formats := _formats(candidate, sample)):
        return None
    if len(formats) > 1:
        formats = _likely_orders(candidate, sample, formats)
    has_times = cells.is_dates or any(
        hour_in(simplified(text)) is not None for text in sample
    )
    column = Date(candidate.name, zone=_zone(candidate), has_times=has_times)
    readings = {
        f: read_days(replace(column, format=f), cells, reading) for f in formats
    }
    failures = {f: candidate.rows_with(days.words) for f, days in readings.items()}
    format = min(formats, key=failures.__getitem__)
    days, order = readings[format], order_of(format)
    notes = [candidate.irregular_note(days.irregular)] if days.irregular.any() else []
    if failures[format]:
        n_dates = len(np.unique(np.ceil(days.floats[~np.isnan(days.floats)])))
        words = cells.distinct(days.words)[0]
        is_doubtful = any(date_problem(w, format) == IN_EITHER_CENTURY for w in words)
        is_scale = n_dates <= _FEW_DATES and not any(map(formats_of, words))
        if format == PACKED or is_scale or not (n_dates or is_doubtful):
            return None
        _refuse_unread(candidate, days.words, words, format)
        notes.append(
            f"In {candidate.name!r}, what is not a date is read as missing:"
            f" {listed(words)}, in {counted(failures[format], 'row')}."
        )
    if len(formats) > 1 and len(set(failures.values())) == 1:
        one, other = (each.floats for each in readings.values())
        differs = np.abs(one - other) > 0
        raise _ambiguous(candidate, differs if differs.any() else one == other, format)

    gaps = gaps_of(cells, np.isnan(days.floats))
    lacks_zeros = (
        format == ISO and cells.is_text and matches(cells.values, _WITHOUT_ZEROS).any()
    )
    hours = _hours(days.floats)
    has_times = bool(np.fmin.reduce(hours) < np.fmax.reduce(hours))
    column = replace(
        column,
        has_times=has_times,
        missing=own_markers(gaps, reading.missing),
        gaps=gaps,
        format=format if format != ISO or lacks_zeros else None,
    )
    feature = ordered_feature(
        column, cells, days.floats if has_times else np.ceil(days.floats)
    )
    return Inferred(feature, " ".join(notes), {"date_order": order} if order else {})


def _zone(candidate: Candidate) -> str | None:
    """The zone of typed timestamps, by a name that every language knows."""
    values = candidate.cells.values
    zone: str | None = getattr(values.type, "tz", None)
    if not (offset := re.fullmatch(r"([-+]\d\d):?(\d\d)", zone or "")):
        return "UTC" if zone == "Etc/UTC" else zone
    if int(offset[2]):
        problem = "has an offset that is no whole hour, and no zone's name"
        remedy = "Convert the column to a zone such as Asia/Kolkata"
        raise UnreadableDates(candidate, to_numpy(values.is_valid()), problem, remedy)
    return f"Etc/GMT{-int(offset[1]):+}" if int(offset[1]) else "UTC"


def _refuse_unread(
    candidate: Candidate, unread: Array, words: list[str], format: DateFormat
) -> None:
    """Raise unless the words are a few slips, and no dates under another reading."""
    for word in words[: _FEW_SLIPS + 1]:
        problem, text = date_problem(word, format), simplified(word.strip())
        is_date = problem == IN_EITHER_CENTURY or any(
            f.read(text) for f in formats_of(text)
        )
        if is_date or len(words) > _FEW_SLIPS:
            remedy = _FULL_YEARS if problem == IN_EITHER_CENTURY else "Mend such cells"
            chosen = unread & among(candidate.cells.texts(), [word])
            raise UnreadableDates(candidate, chosen, problem, remedy)


def _likely_orders(
    candidate: Candidate, sample: list[str], formats: list[DateFormat]
) -> list[DateFormat]:
    """Of a format with the day first and one with the month first, those to try."""
    if order := candidate.reading.date_order:
        return [format for format in formats if order_of(format) == order]
    if "%y" in formats[0].codes:
        _refuse_year_first(candidate, sample, formats[0])
    fits = {f: sum(bool(f.read(simplified(text))) for text in sample) for f in formats}
    return [format for format in formats if fits[format] == max(fits.values())]


def _refuse_year_first(
    candidate: Candidate, sample: list[str], format: DateFormat
) -> None:
    """Raise if dates such as 24-01-15 vary far more in their last part than their first."""
    year_first = DateFormat(format.codes[2].join(["%y", "%m", "%d"]))
    days = list(filter(None, map(year_first.read, sample)))
    years, days_of_month = {day.year for day in days}, {day.day for day in days}
    if len(days) == len(sample) and len(days_of_month) > 2 * len(years):
        raise UnreadableDates(
            candidate,
            among(candidate.cells.values, sample),
            "may start with the year",
            f"{_FULL_YEARS}, add --date-order if the year comes last",
        )


def _formats(candidate: Candidate, sample: list[str]) -> list[DateFormat]:
    """The formats that most of the sample may be in."""
    cells = candidate.cells
    if cells.is_dates:
        return [ISO]
    if cells.is_numbers:
        head = cells.numbers()[:100]
        if not (head > 19e6).any() or (head > 21e6).any() or (head < 19e6).any():
            return []
        formats = [PACKED]
    else:
        if not any(map(_may_be_date, sample)):
            return []
        found = [formats_of(text) or formats_of(simplified(text)) for text in sample]
        layouts = Counter(tuple(each) for each in found if each)
        if layouts.total() <= len(sample) / 2:
            return []
        # ISO is read in any column, and %B reads the short names of months as well.
        formats = list(
            max(
                layouts,
                key=lambda f: (f != (ISO,), "%B" in f[0].codes, layouts[f], f[0].codes),
            )
        )
    is_digits = candidate.is_number or names_identifier(candidate.name)
    return [] if formats == [PACKED] and is_digits else formats


def _may_be_date(text: str) -> bool:
    """A quick look, which spares most words and numbers the patterns."""
    if is_number(text):
        return len(text) == 8 and text.isdigit()
    return len(text) >= 6 and sum(map(str.isdigit, text[:30])) >= 3


def _ambiguous(candidate: Candidate, doubtful: Array, format: DateFormat) -> Ambiguous:
    row, text = candidate.cells.first_row(doubtful)
    return Ambiguous(
        f"{candidate.where(row)}: {text!r} {IN_EITHER_ORDER}. Say"
        " which with --date-order dmy or --date-order mdy, or leave the column out with"
        f" --ignore {shlex.quote(candidate.name)}.",
        "date_order",
        "dmy" if "." in format.codes else None,  # No country writes 12.31.2024.
    )


def with_derived(
    features: Sequence[Feature], as_of: str | None
) -> tuple[list[Feature], list[Feature]]:
    """The features with those derived from each date, and the dates that they replace."""
    dates = {f.column.name: f for f in features if isinstance(f.column, Date)}
    if as_of is not None and (as_of not in dates or len(dates) < 2):
        problem = "is the only date" if as_of in dates else "is not a column of dates"
        raise Id3genError(f"--as-of measures dates from {as_of!r}, which {problem}.")
    taken = {feature.column.name for feature in features}
    floats = {name: date.inputs() for name, date in dates.items()}
    kept: list[Feature] = []
    replaced: list[Feature] = []
    for feature in features:
        is_date = feature.column.name in dates
        is_measured = is_date and as_of not in (None, feature.column.name)
        derivable = list(_derivable(feature, as_of)) if is_date else []
        if isinstance(feature.column, Date) and feature.column.has_times:
            # The date itself is split by whole days.
            feature = Feature(feature.column, np.ceil(floats[feature.column.name]))
        (replaced if is_measured else kept).append(feature)
        for column in derivable:
            if column.name not in taken:
                values = derived(column, [floats[name] for name in column.sources])
                has_gaps = any(dates[name].column.gaps for name in column.sources)
                kept.append(Feature(replace(column, gaps=("",) * has_gaps), values))
    return kept, replaced


def _derivable(date: Feature, as_of: str | None) -> Iterator[Column]:
    name, position = date.column.name, date.column.position
    if as_of not in (None, name):
        yield Derived.by("days", name, str(as_of), position=position)
    days = date.inputs()
    days = np.ceil(days[~np.isnan(days)]).astype("M8[D]")
    # The first of a month often stands for all of it, and then its weekday says nothing.
    if any((part != part.astype("M8[M]")).any() for part in (days[:100], days)):
        yield Derived.by("weekday", name, position=position)
    yield Derived.by("month", name, position=position)
    if isinstance(date.column, Date) and date.column.has_times:
        yield Derived.by("hour", name, position=position)


def derived(column: Column, sources: Sequence[Array]) -> Array:
    """A derived column's floats or codes, from the values of its sources."""
    values = _OPERATORS[column.kind](*sources)
    if column.is_numeric:
        return values
    return np.nan_to_num(values, nan=len(column.spellings)).astype(np.uint8)


def _by_day(part: Callable[[Array], Array], floats: Array) -> Array:
    gaps = np.isnan(floats)
    days = np.where(gaps, 0, np.ceil(floats)).astype(np.int64)
    first, last = days.min(initial=0), days.max(initial=0)
    if last - first > len(days):
        return np.where(gaps, np.nan, part(days))
    # Each day of the span is worked out once, since calendars are slow.
    return np.where(gaps, np.nan, part(np.arange(first, last + 1)).take(days - first))


def _hours(floats: Array) -> Array:
    steps = (np.ceil(floats) - floats) / HOUR_STEP
    return np.where(steps > 0, steps - 1, np.nan)


_OPERATORS: dict[str, Callable[..., Array]] = {
    "weekday": partial(_by_day, lambda days: (days + WEEKDAYS.index("Thu")) % 7),
    "month": partial(
        _by_day, lambda days: days.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
    ),
    "days": lambda start, end: np.ceil(end) - np.ceil(start),
    "hour": _hours,
}
