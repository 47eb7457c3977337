"""Finding dates that pass tests on themselves and on the columns derived from them.

A tree takes those columns to be independent, so it may ask for what no date gives,
such as a Monday between a Wednesday and a Friday.

A day is a number, counted from 1970-01-01. An `Interval` holds `low < x <= high`, and `&`
intersects two. A derived column's `kind` is weekday, month, hour or days. Its `sources`
are the date columns that it comes from, and `input` is the first. A *span* is a column
of the kind `days`, such as `days from signup to renewal`. Its two sources are its *start*
and its *end*, and its value is `end - start`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, islice

from id3gen.model.column import Column, Interval, Test
from id3gen.model.dates import CALENDAR, Date, at_hour, day_number

_USUAL_DAY = day_number(date(2020, 1, 1))
# Weekdays and months repeat after 28 years, so a longer search would find nothing new.
_SEARCHED_DAYS = 28 * 366

Tests = Mapping[str, Test | None]
"""What each named column must pass. None asks that it be missing."""


def dates_for(
    columns: Sequence[Column], tests: Tests
) -> dict[str, float | None] | None:
    """Return a value for each date column such that all tests hold, or None if none do.

    A date that must be missing has the value None.
    """
    search = _DateSearch(columns, tests)
    missing = search.dates_to_leave_out()
    if missing is None:
        return None

    chosen: dict[str, float | None] = dict.fromkeys(missing)
    for name in search.dates.keys() - missing:
        chosen[name] = next(search.passing_days(name), None)
        if chosen[name] is None:
            return None

    # A test on a span ties its start to its end, so those are chosen again, together.
    for end in dict.fromkeys(map(_end_date, search.tested("days"))):
        linked = search.choose_end_and_starts(end)
        if linked is None:
            return None
        chosen |= linked

    for column in search.tested("hour"):
        day, allowed = chosen[column.input], search.interval(column.name)
        hours = [hour for hour in range(24) if float(hour) in allowed]
        if day is None or not hours:
            return None
        chosen[column.input] = at_hour(day, hours[0])
    return chosen


def _end_date(span: Column) -> str:
    _start, end = span.sources
    return end


def _rounded_down(interval: Interval) -> Interval:
    """Return the interval with its limits rounded down: (1.5, 7.2] -> (1, 7]."""
    return Interval(*(x // 1 if math.isfinite(x) else x for x in interval))


class _DateSearch:
    """The tests on some columns, and the days that pass them."""

    def __init__(self, columns: Sequence[Column], tests: Tests) -> None:
        self._columns, self._tests = columns, tests
        self._tested = [c for c in columns if tests.get(c.name) is not None]
        self.dates = {c.name: c for c in columns if isinstance(c, Date)}

    def tested(self, *kinds: str) -> list[Column]:
        """Return the columns of these kinds that must have a value that passes a test."""
        return [column for column in self._tested if column.kind in kinds]

    def interval(self, name: str) -> Interval:
        """Return the interval that a column must be in, or else an endless one."""
        test = self._tests.get(name)
        return test if isinstance(test, Interval) else Interval()

    def dates_to_leave_out(self) -> set[str] | None:
        """Return the date columns to leave blank, for the tests that ask for no value.

        A derived column is missing if any one of its sources is. Return None if other
        tests need all of those sources to have a value.
        """
        needed = {name for c in self._tested for name in (c.name, *c.sources)}
        left_out = set()
        for column in self._columns:
            is_named = column.name in self._tests
            must_be_missing = is_named and self._tests[column.name] is None
            # An hour is missing anyway, unless a test asks for one.
            if must_be_missing and column.is_dated and column.kind != "hour":
                dates = column.sources or [column.name]
                spare = [name for name in dates if name not in needed]
                if not spare:
                    return None
                left_out.add(spare[0])
        return left_out

    def passing_days(self, name: str, within: Interval = CALENDAR) -> Iterator[float]:
        """Yield the days that pass the tests on a date, its weekday and its month.

        The search goes forward from the allowed day nearest to the column's typical
        one, and then backward.
        """
        low, high = map(math.floor, self.interval(name) & within & CALENDAR)
        usual = float(self.dates[name].typical or _USUAL_DAY)
        # The allowed days are those above `low`, up to and including `high`.
        nearest = int(min(max(low + 1, usual), high + 1))
        later = islice(range(nearest, high + 1), _SEARCHED_DAYS)
        earlier = islice(range(nearest - 1, low, -1), _SEARCHED_DAYS)

        derived = [c for c in self.tested("weekday", "month") if c.input == name]
        for day in map(float, chain(later, earlier)):
            if all(self._passes(column, day) for column in derived):
                yield day

    def _passes(self, derived: Column, day: float) -> bool:
        """Return whether the day's weekday or month passes that column's test."""
        test = self._tests[derived.name]
        return test is not None and derived.read((day,)) in test

    def choose_end_and_starts(self, end: str) -> dict[str, float] | None:
        """Choose a day for the date column `end`, and for the start of each span to it.

        The result is like {"renewal": 19727.0, "signup": 19696.0}, or is None if no
        days pass the tests on both the dates and the spans.
        """
        lengths_by_start = {
            span.input: _rounded_down(self.interval(span.name))
            for span in self.tested("days")
            if _end_date(span) == end
        }
        # An end is a start plus a length, so the limits on those two add up.
        possible_ends = CALENDAR
        for start, lengths in lengths_by_start.items():
            if lengths.low >= lengths.high:
                return None
            low, high = self.interval(start)
            possible_ends &= Interval(low + lengths.low, high + lengths.high)

        for day in self.passing_days(end, possible_ends):
            starts = self._starts_before(day, lengths_by_start)
            if starts is not None:
                return {end: day} | starts
        return None

    def _starts_before(
        self, end: float, lengths_by_start: dict[str, Interval]
    ) -> dict[str, float] | None:
        """Return a day for each start that gives its span an allowed length, or None."""
        starts = {}
        for name, (low, high) in lengths_by_start.items():
            # These are the whole days with low < end - start <= high.
            allowed = Interval(end - high - 1, end - low - 1)
            start = next(self.passing_days(name, allowed), None)
            if start is None:
                return None
            starts[name] = start
        return starts
