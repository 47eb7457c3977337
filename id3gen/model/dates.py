"""The date column, and the columns that are derived from dates.

A date's value is its days since 1970. Tests hold for `low < value <= high` and end on
whole days, so every value above `day - 1` and up to `day` passes as that day does. A
timestamp uses that room to keep its hour, which only the operator `hour` reads:

    2024-01-05        19727.0
    2024-01-05 00:30  19727 - 1/32
    2024-01-05 15:30  19727 - 16/32
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from id3gen.errors import Id3genError
from id3gen.model.cells import MISSING_NUMBER, text_of
from id3gen.model.column import Column, Interval, Value
from id3gen.model.date_formats import (
    ISO,
    MONTHS,
    WEEKDAYS,
    ZONE_PATTERN,
    DateFormat,
    hour_in,
    local_text,
)

HOUR_STEP = 1 / 32
"""The room for each hour. It is a power of two, so that the arithmetic is exact."""

_DAYS_IN_A_CENTURY = 36_525
_EPOCH = date(1970, 1, 1)
# A zone with half an hour in its offset shows an artifact that drops the minutes.
_HALF_HOUR_ZONE = timezone(timedelta(hours=5, minutes=30))


def day_number(day: date) -> float:
    """Return a date as a tree holds it: the days since 1970-01-01."""
    return float(day.toordinal() - _EPOCH.toordinal())


CALENDAR = Interval(day_number(date.min) - 1, day_number(date.max))
"""The values of the years 1 to 9999."""


def date_of(value: float) -> date:
    return _EPOCH + timedelta(math.ceil(value))


def at_hour(day: float, hour: int | None) -> float:
    """Return a day with an hour stored in it, as 1/32 to 24/32 below the whole day."""
    return day if hour is None else day - (hour + 1) * HOUR_STEP


def hour_of(value: float) -> float | None:
    """Return the hour that `at_hour` put into a value, or None for a bare date."""
    steps = (math.ceil(value) - value) / HOUR_STEP
    return steps - 1 if steps else None


@dataclass(frozen=True, kw_only=True)
class Date(Column):
    """Typed dates, timestamps, ISO text, or text in its format."""

    kind = "date"
    is_numeric = True

    format: DateFormat | None = None
    zone: str | None = None
    """Training's time zone. A timestamp that names its own is moved to this one."""
    has_times: bool = False
    """Whether its values keep their hours."""

    @cached_property
    def missing_words(self) -> tuple[str, ...]:
        """Every text that is missing in this column."""
        return tuple(dict.fromkeys((*MISSING_NUMBER, *self.missing)))

    @cached_property
    def missing_days(self) -> tuple[date, ...]:
        """The dates that stand for a missing value, such as 9999-12-31."""
        days = (self._day_in(marker) for marker in self.missing)
        return tuple(sorted({day for day in days if day is not None}))

    def _day_in(self, text: str) -> date | None:
        return ISO.read(text) or (self.format or ISO).read(text)

    def read(self, cell: Any) -> Value:
        """Return a cell's days since 1970, or None if it is missing, or raise."""
        text = text_of(cell).strip(" ")
        if text in self.missing_words:
            return None
        if self.zone:
            text = local_text(text, self.zone)

        day = self._day_in(text)
        if day is None:
            raise Id3genError(f"Column {self.name!r} takes a date, not {cell!r}.")
        # A zone that is still in the text is one that `local_text` could not convert.
        if self.zone and re.search(ZONE_PATTERN, text):
            raise Id3genError(
                f"Column {self.name!r} cannot move {cell!r} to {self.zone}. Write it as"
                " in 2024-01-31 19:00:00-08:00."
            )
        if day in self.missing_days:
            return None
        return at_hour(day_number(day), hour_in(text) if self.has_times else None)

    def cell_for(self, value: Value) -> Any:
        """Return a value as a date, or as a datetime if it has an hour."""
        if not isinstance(value, float):
            return None
        hour = hour_of(value) if self.has_times else None
        if hour is None:
            return date_of(value)
        return datetime.combine(date_of(value), time(int(hour)))

    def cells_for(self, value: Value) -> list[Any]:
        """Return varied cells that are all read as this value, to test artifacts on."""
        if not isinstance(value, float):
            return [None, math.nan, " ", *self.missing_words]
        day, cell = date_of(value), self.cell_for(value)

        cells = [cell, cell.isoformat()]
        time_suffixes = [""]
        if isinstance(cell, datetime):
            cells += self._timestamps(cell.replace(minute=59, second=59))
            am_or_pm = "AM" if cell.hour < 12 else "PM"
            time_suffixes = [
                f" {cell.hour}:30",
                f" {cell.hour % 12 or 12}:30:15 {am_or_pm}",
            ]
        elif not self.has_times:
            cells += self._timestamps(datetime.combine(day, time(23, 59, 59)))

        # A two-digit year cannot hold every date.
        if self.format and self.format.read(self.format.write(day)) == day:
            cells += [self.format.write(day) + suffix for suffix in time_suffixes]
        return cells

    def _timestamps(self, moment: datetime) -> list[Any]:
        """Return a local time as a datetime, as texts, and as texts in other zones."""
        cells: list[Any] = [moment, moment.isoformat(), str(moment)]
        if self.zone and date.min < moment.date() < date.max:
            instant = moment.replace(tzinfo=ZoneInfo(self.zone))
            cells.append(f"{instant.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}")
            if self.zone != "UTC":
                cells.append(str(instant.astimezone(_HALF_HOUR_ZONE)))
        return cells

    def show(self, value: str | float) -> str:
        return date_of(float(value)).isoformat()

    def can_hold(self, value: float) -> bool:
        return value in CALENDAR and value.is_integer()

    def after(self, value: float) -> float:
        return math.floor(value) + 1.0

    def before(self, value: float) -> float:
        return math.ceil(value) - 1.0

    def _next_reads_better(self, end: float) -> bool:
        """Return True, so that a limit is written with the next day and `<` or `>=`."""
        # Unlike `<= 2021-12-31`, `< 2022-01-01` is right for timestamps as well.
        return True


class Operator(NamedTuple):
    """A way to work a value out from dates. Each target has a table of them by name."""

    title: str
    """What a rule calls the value, with `{}` for each source."""
    apply: Callable[..., Value]
    names: tuple[str, ...] = ()
    """Its values in order, unless it gives whole numbers."""
    numbers: range = range(0)
    """The whole numbers that it gives for ordinary dates."""


def _weekday(value: float) -> str:
    return WEEKDAYS[date_of(value).weekday()]


def _month(value: float) -> str:
    return MONTHS[date_of(value).month - 1]


def _days_between(start: float, end: float) -> float:
    return float(math.ceil(end) - math.ceil(start))


OPERATORS = {
    "weekday": Operator("weekday of {}", _weekday, names=WEEKDAYS),
    "month": Operator("month of {}", _month, names=MONTHS),
    "days": Operator(
        "days from {} to {}",
        _days_between,
        numbers=range(1 - _DAYS_IN_A_CENTURY, _DAYS_IN_A_CENTURY),
    ),
    "hour": Operator("hour of {}", hour_of, numbers=range(24)),
}


@dataclass(frozen=True, kw_only=True)
class Derived(Column):
    """An operator, applied to the date columns that `of` names."""

    operator: str
    of: tuple[str, ...]

    def __post_init__(self) -> None:
        """Set `kind`, `is_numeric` and `spellings`, which follow from the operator."""
        # The dataclass is frozen, so they are set through the instance's dictionary.
        names = OPERATORS[self.operator].names
        vars(self).update(
            kind=self.operator,
            is_numeric=not names,
            spellings={name: (name,) for name in names},
        )

    @classmethod
    def by(cls, operator: str, *sources: str, position: int = 0) -> "Derived":
        """Return the column that an operator derives, under its usual name."""
        name = OPERATORS[operator].title.format(*sources)
        return cls(name, position, operator=operator, of=sources)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.of

    def read(self, cell: tuple[float, ...]) -> Value:
        return OPERATORS[self.operator].apply(*cell)

    def can_hold(self, value: float) -> bool:
        return value.is_integer() and int(value) in OPERATORS[self.operator].numbers
