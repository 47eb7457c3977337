"""A feature that a library's trees test, as a function of the raw column it comes from.

Every supported step works on one column at a time. So a feature is a chain of functions,
such as "fill in the mean, then scale", which can be run on any raw values to see which
way they go at a split.

A *step* is one such function. A *marker* is a value that an imputer takes as missing,
such as NaN or -999. A *code* is the whole number that stands for a category.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.cells import text_of
from id3gen.model.column import Interval

Transform = Callable[[Array], Array]

UNSEEN = "\0 unseen"
"""A raw value that no encoder knows."""
REJECTED = np.inf
"""A feature's value where scikit-learn raises an error, as it does for infinity."""

Coding = Literal["", "encoder", "pandas", "inferred pandas", "codes"]
"""What turns a raw column's categories into numbers: nothing, an encoder of scikit-learn,
or a booster. A booster takes a pandas category, or whole numbers that are codes already.
`inferred pandas` is a pandas category whose names may belong to another column."""

DISTIL_HINT = "id3gen.distil imitates any model."
FRAME_HINT = "Pass the model and its training frame to id3gen.from_sklearn."

# No booster has a category with so large a code.
_UNSEEN_CODE = 2.0**31


@dataclass(frozen=True)
class FittedFeature:
    """One column of some step's output."""

    source: int
    """The position of the raw column that it comes from."""
    dtype: Any = None
    """The type that holds it, if that is known."""
    steps: tuple[Transform, ...] = ()
    scalings: tuple[Transform, ...] = ()
    """What the steps do to a number that is not missing. Each keeps numbers in order."""
    categories: tuple[Any, ...] | None = None
    """The raw values that its first encoding knows, if it has one."""
    coding: Coding = ""
    markers: tuple[Any, ...] = ()
    """The raw values that its imputers take as missing."""
    fill_value: Any = None
    """What an imputer puts in their place, if that imputer is its first step."""
    is_indicator: bool = False
    """Whether it only says if the raw value is missing."""
    is_sparse: bool = False
    missing_range: Interval | None = None
    """The numbers, such as zero, that the trees send the way of a missing value."""

    def of(self, raw_values: Array) -> Array:
        """Return the feature's value for each raw value, as float64."""
        values = raw_values
        for step in self.steps:
            values = step(values)
        return values.astype(np.float64)

    def then(self, step: Transform, **changes: Any) -> "FittedFeature":
        """Return the feature after one more step, with these fields changed."""
        return replace(self, steps=(*self.steps, step), **changes)

    def scaled(self, scaling: Transform) -> "FittedFeature":
        """Return the feature after an order-keeping function. A rejected value stays so."""

        def step(values: Array) -> Array:
            numbers = values.astype(np.float64)
            return np.where(numbers == REJECTED, REJECTED, scaling(numbers))

        return self.then(step, scalings=(*self.scalings, scaling))

    def rejecting_missing(self) -> "FittedFeature":
        """Return the feature after a step that raises an error for a missing value."""

        def step(values: Array) -> Array:
            return np.where(is_marker(np.nan, values), REJECTED, values)

        return self.then(step)

    def encoded(
        self, known: Sequence[Any], encode: Transform, coding: Coding
    ) -> "FittedFeature":
        """Return the feature after `encode`, which turns the `known` categories into numbers.

        A value that an earlier step rejected stays rejected. A column's first encoding
        is recorded, since its categories become those of the model's column.
        """

        def step(values: Array) -> Array:
            return np.where(is_marker(REJECTED, values), REJECTED, encode(values))

        if self.is_indicator:
            # It encodes a flag of 0 or 1, which stays a number, so this is one more scaling.
            return self.then(step, scalings=(*self.scalings, step))
        if self.categories is not None:
            # Only the first encoding sees raw values. New codes replace the scaled ones.
            return self.then(step, scalings=())
        if self.scalings:
            raise Id3genError("A column cannot be scaled and then taken as categories.")
        return self.then(step, categories=tuple(known), coding=coding)

    def as_pandas_category(
        self, names: Sequence[Any], coding: Coding = "pandas"
    ) -> "FittedFeature":
        """Return the feature with each name coded by its position, and others as NaN."""
        find = position_finder(names)
        codes = np.append(np.arange(len(names)), np.nan)  # The position -1 gives NaN.
        return self.encoded(names, lambda values: codes[find(values)], coding)

    def as_codes(self, codes: Sequence[float]) -> "FittedFeature":
        """Return the feature of a column whose whole numbers are category codes already.

        A number is kept, a missing value becomes NaN, and a text a code that no tree has.
        """

        def code_of(value: Any) -> float:
            if is_missing(value):
                return math.nan
            return _UNSEEN_CODE if isinstance(value, str) else float(value)

        def encode(values: Array) -> Array:
            return np.array([code_of(value) for value in values])

        return self.encoded(codes, encode, "codes")


def unsupported(what: str) -> Id3genError:
    return Id3genError(f"id3gen does not read {what}. {DISTIL_HINT}")


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN or one of pandas' markers."""
    return not isinstance(value, str) and text_of(value) == ""


def is_marker(marker: Any, values: Array) -> Array:
    """Return which values equal a marker. A missing marker matches every missing value."""
    missing = np.array([is_missing(value) for value in values.tolist()], bool)
    if is_missing(marker):
        return missing
    # pandas' NA is neither equal nor unequal to anything, so NaN takes its place.
    return np.asarray(np.where(missing, np.nan, values) == marker)


def position_finder(known: Sequence[Any]) -> Transform:
    """Return a function that gives each value's position among the known ones, or -1."""
    nan_key = object()

    def key(value: Any) -> Any:
        # NaN equals nothing, so it cannot be looked up as it is.
        return nan_key if isinstance(value, float) and math.isnan(value) else value

    positions = {key(value): position for position, value in enumerate(known)}
    return lambda values: np.array([positions.get(key(value), -1) for value in values])
