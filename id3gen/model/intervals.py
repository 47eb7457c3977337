"""What a split can ask of a value."""

import math
from typing import Literal, NamedTuple


class Interval(NamedTuple):
    """The numbers with `low < x <= high`. An infinite end sets no limit.

    `x < 18` is the interval that ends at the float before 18.
    """

    low: float = -math.inf
    high: float = math.inf

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, float):
            return False
        return (self.low < value or self.low == -math.inf) and value <= self.high

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))


Test = Interval | frozenset[str]
"""What a value must be in. `None`, for a missing or unseen value, is in no test."""

Sign = Literal[">", ">=", "<", "<="]


class Comparison(NamedTuple):
    """One end of an interval, as a person would write it."""

    sign: Sign
    value: float
