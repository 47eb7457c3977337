"""What every column type does: read cells, order values, word tests, make up cells.

A *cell* is what a table holds, such as the text `1,200`, and a *value* is what a column
reads it as, such as 1200.0. A *named* value is a category, a weekday or the like.
"""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

from id3gen.model.cells import number_text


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
        """Return the intersection, which is empty if `low >= high`."""
        return Interval(max(self.low, other.low), min(self.high, other.high))


Test = Interval | frozenset[str]
"""What a value must be in. `None`, for a missing or unseen value, is in no test."""

Sign = Literal[">", ">=", "<", "<="]


class Comparison(NamedTuple):
    """One end of an interval, as a person would write it."""

    sign: Sign
    value: float


Value = str | float | None
"""A cell once read: a category as shown, a number, or None for missing or unseen."""

BLANK = ""
"""The category of missing cells, in a column whose tree tells them from unseen ones."""


def loose_name(name: str) -> str:
    """Return a column's name without its case, and with underscores for its spaces.

    LightGBM saves `net fee` as `net_fee`, and databases change a name's case.
    """
    return re.sub(r"\s", "_", unicodedata.normalize("NFC", name).strip().casefold())


@dataclass(frozen=True)
class Profile:
    """What a column looked like in training. It holds no one row's value."""

    missing: float = 0.0
    """The share of rows that had no value."""
    shares: Mapping[str, float] = field(default_factory=dict)
    """The share of rows with each of the common categories."""
    quantiles: tuple[float, ...] = ()
    """A numeric column's values at `QUANTILES`, coarsely rounded."""

    QUANTILES: ClassVar = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)


@dataclass(frozen=True)
class DatabaseType:
    """How a database holds a column, in that database's own words."""

    dialect: str
    name: str
    """The type in lower case, such as `numeric(6,3)` or `enum('a','b')`."""
    is_exact: bool = True
    """Whether `=` on its text tells case, accents and trailing spaces apart."""


@dataclass(frozen=True)
class Column(ABC):
    """Something that a tree can test: a table's column, or a value derived from some."""

    kind: ClassVar[str]
    is_numeric: ClassVar[bool] = False
    """Whether its values are floats, tested by intervals, or texts, tested by sets."""

    name: str
    position: int = 0
    """Its place in the training table, from 0."""
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """A column's named values in order, each with every text that matches it."""
    _: KW_ONLY
    missing: tuple[str, ...] = ()
    """The column's own markers for a missing value."""
    typical: Value = None
    """The median or the commonest value in training."""
    profile: Profile | None = None
    # These describe the source, so one table from two sources gives equal columns.
    gaps: tuple[str, ...] = field(default=(), compare=False)
    """How training wrote its missing cells, with "" for a null. Empty if it had none."""
    database_type: DatabaseType | None = field(default=None, compare=False)
    is_merged: bool = field(default=False, compare=False)
    """Whether its sheet had cells merged downward, which a formula sees as blank."""

    def __init_subclass__(cls) -> None:
        """Make each type of column hash by its name alone."""
        # A dataclass would hash every field of its subclass, and some are mappings.
        cls.__hash__ = Column.__hash__  # type: ignore[method-assign]

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the date columns that it is derived from, or () if it is not."""
        return ()

    @property
    def input(self) -> str:
        """The name of the table's column behind it: its own, or its first source's."""
        return self.sources[0] if self.sources else self.name

    @property
    def is_dated(self) -> bool:
        """Whether it is a date, or is derived from some."""
        return self.kind == "date" or bool(self.sources)

    @property
    def has_order(self) -> bool:
        """Whether it is split only into lower and higher values."""
        return self.is_numeric

    @abstractmethod
    def read(self, cell: Any) -> Value:
        """Return the cell's value. A derived column is given its sources' values."""

    def cell_for(self, value: Value) -> Any:
        """Return the plainest cell that is read as this value."""
        return value

    def cells_for(self, value: Value) -> list[Any]:
        """Return varied cells that are all read as this value, to test artifacts on."""
        return [self.cell_for(value)]

    def in_order(self, values: Iterable[object]) -> list[str]:
        """Return some named values in the order in which the column lists them."""
        return sorted(map(str, values), key=self.codes.__getitem__)

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each named value's index in the column's list of them."""
        return {value: code for code, value in enumerate(self.spellings)}

    def show(self, value: str | float) -> str:
        """Return a value as people write it."""
        if isinstance(value, str):
            return value
        return number_text(value).removesuffix(".0")

    def can_hold(self, value: float) -> bool:
        """Return whether some cell of a numeric column is read as this value."""
        return not math.isnan(value)

    def after(self, value: float) -> float:
        """Return the next value that a numeric column can hold."""
        return math.nextafter(value, math.inf) + 0.0  # Adding zero turns -0.0 into 0.0.

    def before(self, value: float) -> float:
        """Return the previous value that a numeric column can hold."""
        return math.nextafter(value, -math.inf) + 0.0

    def comparisons(self, interval: Interval) -> list[Comparison]:
        """Return an interval's finite limits, the lower first: [> 18, <= 65].

        Each is written in the shorter of two equal ways, so `< 18` stands for `<=
        17.999999999999996`.
        """
        low, high = interval
        comparisons = []
        if math.isfinite(low):
            if self._next_reads_better(low):
                comparisons.append(Comparison(">=", self.after(low)))
            else:
                comparisons.append(Comparison(">", low))
        if math.isfinite(high):
            if self._next_reads_better(high):
                comparisons.append(Comparison("<", self.after(high)))
            else:
                comparisons.append(Comparison("<=", high))
        return comparisons

    def limits(self, interval: Interval) -> str:
        """Return an interval in words without its column, as in `> 18 and <= 65`."""
        texts = (f"{sign} {self.show(end)}" for sign, end in self.comparisons(interval))
        return " and ".join(texts) or "present"

    def _next_reads_better(self, end: float) -> bool:
        """Whether the value after `end` prints shorter: 18 after 17.999999999999996."""
        following = self.after(end)
        saved_digits = len(repr(end)) - len(repr(following))
        return math.isfinite(following) and saved_digits > 3
