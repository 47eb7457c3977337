"""Recognising a column of dates and its format, and deriving other columns from it.

A date is a float, its days since 1970, and a timestamp's hour is a fraction below its
day. A `sample` is a few of the column's texts. A format's `codes` are like `%d/%m/%Y`,
and `PACKED` is the format of 20240105. `simplified` rewrites an irregular spelling,
such as `5th of January`, as a plain one. A *word* is a text that is neither a date nor
missing, and a *slip* is a stray word among dates, such as `TBD`.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed
from id3gen.model.cells import is_number
from id3gen.model.column import Column
from id3gen.model.date_formats import (
    IN_EITHER_CENTURY,
    IN_EITHER_ORDER,
    ISO,
    PACKED,
    DateFormat,
    date_problem,
    formats_of,
    hour_in,
    order_of,
    simplified,
)
from id3gen.model.dates import Date, Derived
from id3gen.read.arrays import matches, to_numpy
from id3gen.schema.candidate import Ambiguous, Candidate, Inferred
from id3gen.schema.date_cells import FULL_YEARS, Days, derived, hours_of, read_days
from id3gen.schema.headers import names_identifier
from id3gen.schema.spellings import distinct_texts, is_among, own_markers
from id3gen.schema.table import Feature, ordered_feature

# With words beside no more dates than this, a column is more likely a scale of options.
_FEW_DATES = 10
# More different words than this among dates are no slips.
_FEW_SLIPS = 5
# An ISO date whose month or day has one digit, such as 2024-1-05 or 2024-01-5.
_WITHOUT_ZEROS = r"\s*\d{4}-(?:\d-.*|\d\d-\d(?:\D.*)?)"


class UnreadableDates(Id3genError):
    """A column holds dates, but no one way of reading them can be trusted."""

    def __init__(self, candidate: Candidate, chosen: Array, problem: str, remedy: str):
        """Quote the first cell whose value is in the mask `chosen`."""
        row, text = candidate.cells.first_row(chosen)
        self.reason = f"{text[:40]!r} {problem}"
        super().__init__(
            f"{candidate.where(row)}: {self.reason}. {remedy}, or leave the column out"
            f" with --ignore {shlex.quote(candidate.name)}."
        )


def infer_date(candidate: Candidate, sample: list[str]) -> Inferred | None:
    """Return the column as dates, or None if it holds something else.

    A few texts such as `TBD` are missing dates. This raises `Ambiguous` if the day and
    the month could be swapped, and `UnreadableDates` if some dates cannot be trusted.
    """
    formats = _formats(candidate, sample)
    if len(formats) > 1:
        formats = _likely_orders(candidate, sample, formats)
    if not formats:
        return None

    cells, reading = candidate.cells, candidate.reading
    has_clocks = any(hour_in(simplified(text)) is not None for text in sample)
    has_times = cells.is_dates or has_clocks
    column = Date(candidate.name, zone=_zone(candidate), has_times=has_times)

    # Read the column in each format, and take the one that leaves fewest rows unread.
    days_by_format = {
        format: read_days(replace(column, format=format), cells, reading)
        for format in formats
    }
    unread_rows = {
        f: candidate.rows_with(days.words) for f, days in days_by_format.items()
    }
    format = min(formats, key=unread_rows.__getitem__)
    days = days_by_format[format]

    notes = [candidate.irregular_note(days.irregular)] if days.irregular.any() else []
    if unread_rows[format]:
        words, _ = cells.distinct(days.words)
        if not _are_dates_despite(words, days, format):
            return None
        _refuse_unread(candidate, days.words, words, format)
        notes.append(
            f"In {candidate.name!r}, what is not a date is read as missing:"
            f" {listed(words)}, in {counted(unread_rows[format], 'row')}."
        )

    fit_equally = len(set(unread_rows.values())) == 1
    if len(formats) > 1 and fit_equally:
        one, other = days_by_format.values()
        raise _ambiguous(candidate, one, other, format)

    order = order_of(format)
    feature = _date_feature(candidate, column, format, days.floats)
    return Inferred(feature, " ".join(notes), {"date_order": order} if order else {})


def _are_dates_despite(words: list[str], days: Days, format: DateFormat) -> bool:
    """Whether a column still holds dates, though the texts in `words` were not read."""
    if format == PACKED:  # Its texts are then more likely to be codes.
        return False
    n_dates = len(np.unique(np.ceil(days.floats[~np.isnan(days.floats)])))
    words_look_like_dates = any(map(formats_of, words))
    if n_dates <= _FEW_DATES and not words_look_like_dates:
        return False
    # Even with no date read, texts such as 01/02/55 are dates of an unknown century.
    problems = (date_problem(word, format) for word in words)
    return n_dates > 0 or IN_EITHER_CENTURY in problems


def _date_feature(
    candidate: Candidate, column: Date, format: DateFormat, floats: Array
) -> Feature:
    """Return the feature, with the missing values, times and format of its cells."""
    cells = candidate.cells
    gaps = distinct_texts(cells, np.isnan(floats))
    hours = hours_of(floats)
    # Unlike min and max, fmin and fmax pass over NaN.
    hours_differ = bool(np.fmin.reduce(hours) < np.fmax.reduce(hours))
    # Engines cast only strict ISO, so 2024-1-5 needs a format as any other spelling does.
    needs_format = format != ISO or (
        cells.is_text and matches(cells.values, _WITHOUT_ZEROS).any()
    )
    column = replace(
        column,
        has_times=hours_differ,
        missing=own_markers(gaps, candidate.reading.missing),
        gaps=gaps,
        format=format if needs_format else None,
    )
    return ordered_feature(column, cells, floats if hours_differ else np.ceil(floats))


def _zone(candidate: Candidate) -> str | None:
    """Return the zone of typed timestamps, by a name that every language knows."""
    values = candidate.cells.values
    zone: str | None = getattr(values.type, "tz", None)
    # A zone such as +08:00 has no name.
    offset = re.fullmatch(r"([-+]\d\d):?(\d\d)", zone or "")
    if offset is None:
        return "UTC" if zone == "Etc/UTC" else zone

    hours, minutes = map(int, offset.groups())
    if minutes:
        problem = "has an offset that is no whole hour, and no zone's name"
        remedy = "Convert the column to a zone such as Asia/Kolkata"
        raise UnreadableDates(candidate, to_numpy(values.is_valid()), problem, remedy)
    # These names have the opposite sign: Etc/GMT-8 is eight hours ahead.
    return f"Etc/GMT{-hours:+}" if hours else "UTC"


def _refuse_unread(
    candidate: Candidate, unread: Array, words: list[str], format: DateFormat
) -> None:
    """Raise unless the words are a few slips, none of which holds a date."""
    for word in words:
        problem = date_problem(word, format)
        text = simplified(word.strip())
        is_other_date = any(other.read(text) for other in formats_of(text))
        starts_as_date = ISO.read_start(text) or format.read_start(text)
        is_slip = not (is_other_date or starts_as_date or problem == IN_EITHER_CENTURY)
        if not is_slip or len(words) > _FEW_SLIPS:
            remedy = FULL_YEARS if problem == IN_EITHER_CENTURY else "Mend such cells"
            chosen = unread & is_among(candidate.cells.texts(), [word])
            raise UnreadableDates(candidate, chosen, problem, remedy)


def _likely_orders(
    candidate: Candidate, sample: list[str], formats: list[DateFormat]
) -> list[DateFormat]:
    """Choose between a format with the day first and one with the month first.

    --date-order decides, or else which reads more of the sample. A tie keeps both.
    """
    if order := candidate.reading.date_order:
        return [format for format in formats if order_of(format) == order]
    if "%y" in formats[0].codes:
        _refuse_year_first(candidate, sample, formats[0])

    def count_read(format: DateFormat) -> int:
        return sum(bool(format.read(simplified(text))) for text in sample)

    fits = {format: count_read(format) for format in formats}
    return [format for format in formats if fits[format] == max(fits.values())]


def _refuse_year_first(
    candidate: Candidate, sample: list[str], format: DateFormat
) -> None:
    """Raise if dates such as 24-01-15 seem to start with the year.

    They do if their last number takes over twice as many values as their first.
    """
    # The separator follows the first code, as in `%d-%m-%y`.
    separator = format.codes[2]
    year_first = DateFormat(f"%y{separator}%m{separator}%d")
    days = list(filter(None, map(year_first.read, sample)))
    years, days_of_month = {day.year for day in days}, {day.day for day in days}
    if len(days) == len(sample) and len(days_of_month) > 2 * len(years):
        raise UnreadableDates(
            candidate,
            is_among(candidate.cells.values, sample),
            "may start with the year",
            f"{FULL_YEARS}, add --date-order if the year comes last",
        )


def _formats(candidate: Candidate, sample: list[str]) -> list[DateFormat]:
    """Return the formats that most of the column may be in, if it may be dates."""
    cells = candidate.cells
    if cells.is_dates:
        return [ISO]
    if cells.is_numbers:
        formats = [PACKED] if _may_be_packed(cells.numbers()[:100]) else []
    else:
        formats = _formats_of_texts(sample)

    is_meant_as_digits = candidate.is_number or names_identifier(candidate.name)
    return [] if formats == [PACKED] and is_meant_as_digits else formats


def _may_be_packed(numbers: Array) -> bool:
    """Return whether the numbers are all like 20240105, in the years 1900 to 2099."""
    numbers = numbers[~np.isnan(numbers)]
    return len(numbers) > 0 and 19e6 < numbers.min() and numbers.max() <= 21e6


def _formats_of_texts(sample: list[str]) -> list[DateFormat]:
    """Return the format of the texts, or two if the day and the month could be swapped.

    The list is empty unless more than half of the texts look like dates.
    """
    if not any(map(_may_be_date, sample)):
        return []
    readings = (formats_of(text) or formats_of(simplified(text)) for text in sample)
    counts = Counter(tuple(formats) for formats in readings if formats)
    if counts.total() <= len(sample) / 2:
        return []

    def preference(formats: tuple[DateFormat, ...]) -> tuple[bool, bool, int, str]:
        # ISO comes last, since it is read in any column. Full names of months (%B) come
        # first, since they read the short names as well. Then the commonest wins.
        codes = formats[0].codes
        return formats != (ISO,), "%B" in codes, counts[formats], codes

    return list(max(counts, key=preference))


def _may_be_date(text: str) -> bool:
    """Return False for most words and numbers, more quickly than the patterns would."""
    # The only number that may be a date is one like 20240105.
    if is_number(text):
        return len(text) == 8 and text.isdigit()
    return len(text) >= 6 and sum(map(str.isdigit, text[:30])) >= 3


def _ambiguous(
    candidate: Candidate, one: Days, other: Days, format: DateFormat
) -> Ambiguous:
    """Return the error for dates that read as well in either order."""
    # Quote a cell that the order makes a difference to, if there is one.
    differs = np.abs(one.floats - other.floats) > 0
    shown = differs if differs.any() else ~np.isnan(one.floats)
    row, text = candidate.cells.first_row(shown)
    return Ambiguous(
        f"{candidate.where(row)}: {text!r} {IN_EITHER_ORDER}. Say"
        " which with --date-order dmy or --date-order mdy, or leave the column out with"
        f" --ignore {shlex.quote(candidate.name)}.",
        option="date_order",
        # No country writes 12.31.2024.
        usual="dmy" if "." in format.codes else None,
    )


def with_derived(
    features: Sequence[Feature], as_of: str | None
) -> tuple[list[Feature], list[Feature]]:
    """Add the weekday, month and hour of each date to the features.

    With `as_of`, each other date is replaced by the days from it to that one. Return
    the new list of features, and the dates that were replaced.
    """
    dates = {f.column.name: f for f in features if isinstance(f.column, Date)}
    if as_of is not None and (as_of not in dates or len(dates) < 2):
        problem = "is the only date" if as_of in dates else "is not a column of dates"
        raise Id3genError(f"--as-of measures dates from {as_of!r}, which {problem}.")
    taken = {feature.column.name for feature in features}
    floats = {name: feature.inputs() for name, feature in dates.items()}

    kept: list[Feature] = []
    replaced: list[Feature] = []
    for feature in features:
        column = feature.column
        if not isinstance(column, Date):
            kept.append(feature)
            continue

        if column.has_times:  # The date itself is split by whole days.
            feature = Feature(column, np.ceil(floats[column.name]))
        if as_of in (None, column.name):
            kept.append(feature)
        else:
            replaced.append(feature)

        for new in _derivable(column, floats[column.name], as_of):
            if new.name in taken:
                continue
            # `gaps` records that training had missing cells, with "" for a null.
            if any(dates[name].column.gaps for name in new.sources):
                new = replace(new, gaps=("",))
            source_dates = [floats[name] for name in new.sources]
            kept.append(Feature(new, derived(new, source_dates)))
    return kept, replaced


def _derivable(column: Date, floats: Array, as_of: str | None) -> Iterator[Column]:
    """Yield the columns worth deriving from a date, such as its weekday and month."""
    name, position = column.name, column.position
    if as_of is not None and as_of != name:
        yield Derived.by("days", name, as_of, position=position)

    # The first of a month often stands for all of it, and then its weekday says nothing.
    # The first hundred days mostly settle that, and calendars are slow.
    days = floats[~np.isnan(floats)]
    if not (_are_firsts_of_months(days[:100]) and _are_firsts_of_months(days)):
        yield Derived.by("weekday", name, position=position)
    yield Derived.by("month", name, position=position)
    if column.has_times:
        yield Derived.by("hour", name, position=position)


def _are_firsts_of_months(floats: Array) -> bool:
    days = np.ceil(floats).astype("datetime64[D]")
    return bool((days == days.astype("datetime64[M]")).all())
