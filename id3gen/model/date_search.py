"""Finding dates that pass tests on themselves and on the columns derived from them.

A tree takes those columns to be independent, so it may ask for what no date gives,
such as a Monday between a Wednesday and a Friday.

A day is a number, counted from 1970-01-01. An `Interval` holds `low < x <= high`, and `&`
intersects two. A derived column's `kind` is weekday, month, hour or days. Its `sources`
are the dates that it comes from, and `input` is the first. A column of the kind `days`
has two, a start and an end, and holds the days between them.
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

    days: dict[str, float | None] = dict.fromkeys(missing)
    for name in search.dates.keys() - missing:
        days[name] = next(search.days(name), None)
        if days[name] is None:
            return None

    # Dates with a test on the days between them must be chosen together.
    for end in dict.fromkeys(map(_end_date, search.tested("days"))):
        linked = search.days_measured_to(end)
        if linked is None:
            return None
        days |= linked

    for column in search.tested("hour"):
        day, allowed = days[column.input], search.interval(column.name)
        hours = [hour for hour in range(24) if float(hour) in allowed]
        if day is None or not hours:
            return None
        days[column.input] = at_hour(day, hours[0])
    return days


def _end_date(column: Column) -> str:
    """Return the name of the date that a column of the kind `days` counts up to."""
    _start, end = column.sources
    return end


def _with_whole_ends(interval: Interval) -> Interval:
    """Return an interval that holds the same whole numbers, and has whole ends."""
    return Interval(*(end // 1 if math.isfinite(end) else end for end in interval))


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
        """Return the dates to leave missing, so that each column that must be missing is.

        Return None if that cannot be, because another test needs such a date to have a
        value.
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

    def days(self, name: str, within: Interval = CALENDAR) -> Iterator[float]:
        """Yield the days that pass the tests on a date, its weekday and its month.

        The search goes forward from the allowed day nearest to the column's typical
        one, and then backward.
        """
        low, high = map(math.floor, self.interval(name) & within & CALENDAR)
        usual = float(self.dates[name].typical or _USUAL_DAY)
        start = int(min(max(low + 1, usual), high + 1))
        later = islice(range(start, high + 1), _SEARCHED_DAYS)
        earlier = islice(range(start - 1, low, -1), _SEARCHED_DAYS)

        derived = [c for c in self.tested("weekday", "month") if c.input == name]
        for day in map(float, chain(later, earlier)):
            if all(self._passes(column, day) for column in derived):
                yield day

    def _passes(self, derived: Column, day: float) -> bool:
        """Return whether the day's weekday or month passes that column's test."""
        test = self._tests[derived.name]
        return test is not None and derived.read((day,)) in test

    def days_measured_to(self, end: str) -> dict[str, float] | None:
        """Return days for the date `end` and for each start date that is measured to it.

        They pass the tests on the days between them. Return None if no days do.
        """
        # For each start date, this is how many days before `end` it may lie.
        distances = {
            column.input: _with_whole_ends(self.interval(column.name))
            for column in self.tested("days")
            if _end_date(column) == end
        }
        possible_ends = CALENDAR
        for name, distance in distances.items():
            if distance.low >= distance.high:
                return None
            low, high = self.interval(name)
            possible_ends &= Interval(low + distance.low, high + distance.high)

        for day in self.days(end, possible_ends):
            starts = self._starts_before(day, distances)
            if starts is not None:
                return {end: day} | starts
        return None

    def _starts_before(
        self, end: float, distances: dict[str, Interval]
    ) -> dict[str, float] | None:
        """Return a day for each start date at its distance before `end`, or else None."""
        starts = {}
        for name, (low, high) in distances.items():
            # These are the whole days with low < end - start <= high.
            start = next(self.days(name, Interval(end - high - 1, end - low - 1)), None)
            if start is None:
                return None
            starts[name] = start
        return starts
