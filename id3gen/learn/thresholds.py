"""Choosing the number that parts two neighbouring training values."""

import sys
from decimal import Context, Decimal

_LARGEST = sys.float_info.max
_ARITHMETIC = Context(prec=40)
# Close enough to keep a textbook's midpoint, such as 0.3815 between 0.36 and 0.403.
_NEAR = Decimal("0.001")


def threshold_between(low: float, high: float) -> float:
    """The shortest decimal near the middle, finite and with `low <= it < high`."""
    if high > _LARGEST:
        return low + 0.0 if low > -_LARGEST else 0.0
    if low <= -_LARGEST:
        low = max(high - max(abs(high), 2.0), -_LARGEST)
    ends = Decimal(repr(low)), Decimal(repr(high))
    middle = _ARITHMETIC.divide(_ARITHMETIC.add(*ends), 2)
    slack = _ARITHMETIC.multiply(_ARITHMETIC.subtract(ends[1], ends[0]), _NEAR)
    for digits in range(18):
        short = Context(prec=digits).plus(middle) if digits else Decimal(0)
        near = _ARITHMETIC.subtract(short, middle).copy_abs() <= slack
        if near and low <= float(short) < high:
            return float(short) + 0.0
    return low + 0.0  # Adding zero turns -0.0 into 0.0.
