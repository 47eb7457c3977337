"""Choosing the number to write for a threshold, in the gap between two training values.

Each function returns a limit with `low <= limit < high`. They add 0.0 to turn -0.0 into 0.0.
"""

import math
import sys
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal

from id3gen.model.column import Column
from id3gen.model.dates import Date, date_of, day_number

_LARGEST = sys.float_info.max
_EXACT = Context(prec=40)
# This share of the gap keeps a textbook's midpoint, such as 0.3815 between 0.36 and 0.403.
_NEAR = Decimal("0.001")


def threshold(
    column: Column,
    low: float,
    high: float,
    is_classic: bool,
    cuts: Sequence[float] = (),
) -> float:
    """Return the limit to write between the values `low` and `high`.

    It is the middle one of the --cuts in that gap, if any. Otherwise a classic tree takes
    the midpoint, and a pruned tree a round number.
    """
    if allowed := [cut for cut in cuts if low <= cut < high]:
        return allowed[(len(allowed) - 1) // 2]
    if isinstance(column, Date):
        return (low + high) // 2 if is_classic else roundest_day(low, high)
    is_ordered_category = not column.is_numeric
    is_from_dates = bool(column.sources)  # Its numbers are whole, as a month's are.
    if is_ordered_category or (is_classic and is_from_dates):
        return (low + high) // 2
    return midpoint(low, high) if is_classic else roundest(low, high)


def midpoint(low: float, high: float) -> float:
    """Return the shortest decimal near the middle: 0.15 for 0.1 and 0.2.

    If an end is infinite there is no middle, and a finite number in the gap is returned.
    """
    if high > _LARGEST:
        return low + 0.0 if low > -_LARGEST else 0.0
    if low <= -_LARGEST:
        low = max(high - max(abs(high), 2.0), -_LARGEST)

    exact_low, exact_high = Decimal(repr(low)), Decimal(repr(high))
    middle = _EXACT.divide(_EXACT.add(exact_low, exact_high), 2)
    slack = _EXACT.multiply(_EXACT.subtract(exact_high, exact_low), _NEAR)
    for digits in range(18):
        short = Context(prec=digits).plus(middle) if digits else Decimal(0)
        is_near = _EXACT.subtract(short, middle).copy_abs() <= slack
        if is_near and low <= float(short) < high:
            return float(short) + 0.0
    return low + 0.0


def roundest(low: float, high: float) -> float:
    """Return the multiple of the largest step (..., 100, 50, 10, 5, 1, ...) nearest the middle.

    So 37 and 62 give 50, and 41 and 44 give 42. Two whole numbers always give a whole
    number, even if that must be `low` itself.
    """
    if not math.isfinite(high - low):
        return midpoint(low, high)
    start, middle = Decimal(repr(low)), low + (high - low) / 2
    # Steps start at the first power of ten above the gap. That fits once at most, so any
    # wider step would find the same number.
    widest = Decimal(high - low).adjusted() + 1
    for exponent in range(widest, widest - 3, -1):
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            first = _EXACT.divide(start, step).to_integral(ROUND_CEILING)
            # No more than five fit, or a multiple of the step before would have.
            multiples = (float(_EXACT.multiply(first + n, step)) for n in range(5))
            if inside := [number for number in multiples if low <= number < high]:
                return min(inside, key=lambda number: abs(number - middle)) + 0.0
    return low + 0.0


def roundest_day(low: float, high: float) -> float:
    """Return the day before the first of a year, a quarter or a month, or else the middle day.

    A test of a date is written `< the next day`, so that is the one to be round.
    """
    first, last, middle = date_of(low), date_of(high), (low + high) / 2
    # These are the months that begin in the gap, counted from January of the year 0.
    months = range(first.year * 12 + first.month, last.year * 12 + last.month)
    for step in (12, 3, 1):
        starts = (date(m // 12, m % 12 + 1, 1) for m in months if m % step == 0)
        if days_before := [day_number(start) - 1 for start in starts]:
            return min(days_before, key=lambda day: abs(day - middle))
    return middle // 1
