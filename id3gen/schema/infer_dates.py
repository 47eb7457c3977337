"""Deciding whether a column is dates, how it writes them, and what is derived from them."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from id3gen.errors import Id3genError
from id3gen.model.cells import is_number
from id3gen.model.column import Column
from id3gen.model.dates import ISO, Date, DateFormat, DaysBefore, Month, Weekday
from id3gen.read.arrays import matches
from id3gen.schema.candidate import Ambiguous, Candidate, Inferred
from id3gen.schema.date_text import formats_of, order_of, simplified
from id3gen.schema.dates import Days, derived, read_days
from id3gen.schema.markers import gaps_of, own_markers
from id3gen.schema.table import Feature, ordered_feature
from id3gen.schema.unusable import has_id_header

_PACKED = DateFormat("%Y%m%d")
_FEW_DATES = 10
_WITHOUT_ZEROS = r"\s*\d{4}-(?:\d-.*|\d\d-\d(?:\D.*)?)"


def infer_date(candidate: Candidate, sample: list[str]) -> Inferred | None:
    """The column as dates, if it is."""
    cells, reading = candidate.cells, candidate.reading
    if not (formats := _formats(candidate, sample)):
        return None
    if len(formats) > 1 and reading.date_order:
        formats = [f for f in formats if order_of(f) == reading.date_order]
    fits = {f: sum(bool(f.read(simplified(t))) for t in sample) for f in formats}
    formats = [f for f in formats if fits[f] == max(fits.values())]
    readings = {
        f: read_days(cells, f, order_of(f) or reading.date_order, reading.missing)
        for f in formats
    }
    failures = {f: candidate.rows_with(days.words) for f, days in readings.items()}
    format = min(formats, key=failures.__getitem__)
    days = readings[format]
    if failures[format]:
        n_dates = len(np.unique(days.floats[~np.isnan(days.floats)]))
        words = cells.distinct(days.words)[0]
        is_scale = n_dates <= _FEW_DATES and not any(map(formats_of, words))
        if format == _PACKED or is_scale or not n_dates:
            return None
        order = order_of(format)
        problem = f"is not a date{f' in the order {order}' if order else ''}"
        raise candidate.wrong_cell(days.words, problem, "--ignore")

    shows = {}
    if len(formats) > 1 and all(not count for count in failures.values()):
        raise _ambiguous(candidate, days, format)
    if order := order_of(format):
        shows["date_order"] = order
    gaps = gaps_of(cells, np.isnan(days.floats))
    is_plain = format == ISO and not (
        cells.is_text and matches(cells.values, _WITHOUT_ZEROS).any()
    )
    column = Date(
        candidate.name,
        missing=own_markers(gaps, reading.missing),
        gaps=gaps,
        format=None if is_plain else format,
    )
    note = candidate.irregular_note(days.irregular) if days.irregular.any() else ""
    return Inferred(ordered_feature(column, cells, days.floats), note, shows)


def _formats(candidate: Candidate, sample: list[str]) -> list[DateFormat]:
    """The formats that most of the sample may be in."""
    cells = candidate.cells
    if cells.is_dates:
        return [ISO]
    if cells.is_numbers:
        head = cells.numbers()[:100]
        if not (head > 19e6).any() or (head > 21e6).any() or (head < 19e6).any():
            return []
        formats = [_PACKED]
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
    is_digits = candidate.is_number or has_id_header(candidate.name)
    return [] if formats == [_PACKED] and is_digits else formats


def _may_be_date(text: str) -> bool:
    """A quick look, which spares most words and numbers the patterns."""
    if is_number(text):
        return len(text) == 8 and text.isdigit()
    return len(text) >= 6 and sum(map(str.isdigit, text[:30])) >= 3


def _ambiguous(candidate: Candidate, days: Days, format: DateFormat) -> Ambiguous:
    row, text = candidate.cells.first_row(~np.isnan(days.floats))
    return Ambiguous(
        f"{candidate.where(row)}: {text!r} could start with the day or the month. Say"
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
        (replaced if is_measured else kept).append(feature)
        for column in _derivable(feature, as_of) if is_date else ():
            if column.name not in taken:
                values = derived(column, [floats[name] for name in column.sources])
                has_gaps = any(dates[name].column.gaps for name in column.sources)
                kept.append(Feature(replace(column, gaps=("",) * has_gaps), values))
    return kept, replaced


def _derivable(date: Feature, as_of: str | None) -> Iterator[Column]:
    name, position = date.column.name, date.column.position
    if as_of not in (None, name):
        yield DaysBefore(
            f"days from {name} to {as_of}", position, of=name, as_of=str(as_of)
        )
    days = date.inputs()
    days = days[~np.isnan(days)].astype("M8[D]")
    # The weekday of a date that only stands for its month says nothing.
    if any((part != part.astype("M8[M]")).any() for part in (days[:100], days)):
        yield Weekday(f"weekday of {name}", position, of=name)
    yield Month(f"month of {name}", position, of=name)
