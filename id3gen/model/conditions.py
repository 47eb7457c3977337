"""What a rule, or a line of code, asks of one column.

A `Test` is an `Interval` for a number or a date, and a set of values for a category.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from id3gen.model.column import Column, Comparison, Interval, Test, Value

NO_NUMBER = Interval(0.0, 0.0)
"""The empty interval, for a condition that only a missing value fits."""


class Condition(NamedTuple):
    """A test on one column, and what becomes of its missing and unseen values."""

    column: Column
    test: Test
    takes_missing: bool = False
    """Whether missing and unseen values fit. A category's test then lists the values
    that do *not* fit, since nobody can list the rest."""
    also: tuple[Interval, ...] = ()
    """Further intervals that fit, in rising order, as in a written `<18, >65`."""
    is_checked: bool = False
    """In lowered code, an enclosing test has shown that the value is not missing."""

    @classmethod
    def within(
        cls, column: Column, spans: Iterable[Interval], takes_missing: bool = False
    ) -> "Condition":
        """Return the condition of being in any of these rising intervals."""
        not_empty = [span for span in spans if span.low < span.high]
        first, *also = not_empty or [NO_NUMBER]
        return cls(column, first, takes_missing, tuple(also))

    def fits(self, value: Value) -> bool:
        """Return whether a value meets the condition. None is a missing or unseen one."""
        if not isinstance(self.test, Interval):
            is_listed = value in self.test
            # With `takes_missing`, the set lists the categories that do not fit.
            return not is_listed if self.takes_missing else is_listed
        if value is None:
            return self.takes_missing
        return value in self.test or any(value in other for other in self.also)

    @property
    def intervals(self) -> tuple[Interval, ...]:
        """Every interval that a number may be in, or () if it must be missing."""
        assert isinstance(self.test, Interval)
        return () if self.test == NO_NUMBER else (self.test, *self.also)

    @property
    def spellings(self) -> list[str]:
        """Every text of the values that a category or boolean test lists."""
        assert not isinstance(self.test, Interval)
        shown = self.column.in_order(self.test)
        return [text for value in shown for text in self.column.spellings[value]]

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The test's lower and upper limits, where it has them."""
        assert isinstance(self.test, Interval)
        low, high = (end if math.isfinite(end) else None for end in self.test)
        return low, high

    @property
    def comparisons(self) -> list[Comparison]:
        """The test's limits as people write them, such as [> 18, <= 65]."""
        assert isinstance(self.test, Interval)
        return self.column.comparisons(self.test)

    def narrowed(self, other: "Condition") -> "Condition":
        """Return the conjunction of this and another condition on the same column."""
        takes_missing = self.takes_missing and other.takes_missing
        if isinstance(self.test, Interval) or isinstance(other.test, Interval):
            overlaps = (a & b for a in self.intervals for b in other.intervals)
            both = self.within(self.column, overlaps, takes_missing)
            return both._replace(is_checked=self.is_checked)

        # A set that takes missing values lists the categories that do not fit.
        if takes_missing:
            return self._replace(test=self.test | other.test)
        if self.takes_missing:
            values = other.test - self.test
        elif other.takes_missing:
            values = self.test - other.test
        else:
            values = self.test & other.test
        return self._replace(test=values, takes_missing=False)


def conjoin(
    outer: tuple[Condition, ...], inner: tuple[Condition, ...]
) -> tuple[Condition, ...]:
    """Return all the conditions, with any two on one column merged into one."""
    merged = {condition.column.name: condition for condition in outer}
    for condition in inner:
        name = condition.column.name
        known = merged.get(name)
        merged[name] = known.narrowed(condition) if known else condition
    return tuple(merged.values())
