"""A raw column that a fitted model tests, and which of its values go left at each split.

A category has few values, so each is run through the pipeline to see where it goes. A
number's thresholds are moved back through the pipeline instead.

A *feature* is a column of the pipeline's output, and a *raw* value is a cell before the
pipeline. An *example* pairs a value of the model's column with a raw value for it. Among
the model's values, BLANK is a missing category, and None an unseen one or a missing number.
A *marker* is a raw value that an imputer takes as missing, such as NaN or -999.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, listed
from id3gen.fitted.features import REJECTED, UNSEEN, FittedFeature, is_missing
from id3gen.fitted.thresholds import before_scaling, without_rounding_digits
from id3gen.model.building import with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS, text_of
from id3gen.model.column import BLANK, Column, Interval, Value
from id3gen.model.numbers import Number


class RawColumn(NamedTuple):
    """A column of the table that the library is given."""

    name: str
    """Its name in the user's frame, or else the library's."""
    library_name: str
    dtype: Any = None
    """Its type in the user's frame, if there is one."""


class FeatureSplits(NamedTuple):
    """Some splits on one feature, in the terms of a `FittedTree`."""

    thresholds: Array
    missing_goes_left: Array
    left_codes: Sequence[frozenset[int] | None]


class LeftSide(NamedTuple):
    """What goes left at a split."""

    values: frozenset[Value]
    """Of a number column, this holds at most None, for a missing value."""
    intervals: tuple[Interval, ...] = ()
    """The numbers, in rising order."""

    @property
    def is_one_cut(self) -> bool:
        """Whether the numbers that go left are all those up to one threshold."""
        return not self.intervals or self.intervals[-1].low == -math.inf


class Example(NamedTuple):
    """One value of the model's column, and a raw value that stands for it."""

    value: Value
    raw: Any


class FittedInput:
    """A raw column that some tree tests, with the column that the model gets for it."""

    def __init__(
        self,
        raw: RawColumn,
        features: Sequence[FittedFeature],
        tested: Sequence[FittedFeature],
    ) -> None:
        """Choose the column's type and examples, and find which the library accepts.

        `features` are all that come from the column, and `tested` those that trees test.
        It is a number column if one is tested as a number, or if none has categories.
        """
        self.name = raw.name
        is_tested_as_number = any(
            f.categories is None and not f.is_indicator for f in tested
        )
        if is_tested_as_number and any(feature.categories for feature in tested):
            raise Id3genError(
                f"The model tests {self.name!r} both as a number and as a category."
            )

        # The examples are run only through the features that can take them.
        holds_booleans = getattr(raw.dtype, "kind", "") == "b"
        if is_tested_as_number and holds_booleans:
            column, examples = _category(raw, features, [False, True], unseen=np.nan)
        elif is_tested_as_number or not any(feature.categories for feature in features):
            column, examples = _number(raw, features)
            features = [feature for feature in features if feature.categories is None]
        else:
            # One encoder's features share a tuple of categories, which is taken once.
            encodings = {id(f.categories): f.categories or () for f in features}
            known = [value for categories in encodings.values() for value in categories]
            column, examples = _category(raw, features, known, unseen=UNSEEN)
            features = [f for f in features if f.categories or f.is_indicator]

        self.column = _with_typical(column, examples, tested[0].fill_value)
        self._examples = examples
        self._example_values = np.array([example.value for example in examples], object)
        self._raw_values = np.array([example.raw for example in examples], object)
        self._is_accepted = _accepted(features, self._raw_values)
        self.accepted_examples = list(compress(examples, self._is_accepted))
        self.values = frozenset(example.value for example in examples)
        self.accepted = self._values_where(self._is_accepted)
        """The values for which the library has an answer."""

    def left_sides(
        self, feature: FittedFeature, splits: FeatureSplits
    ) -> list[LeftSide]:
        """Return what goes left at each of these splits on one of its features.

        The examples show which values do. For a number column, each threshold is also
        moved back through the feature's scalings, to give the raw numbers that do.
        """
        # A split's pattern is the bytes of its flags for the examples that go left. Many
        # splits share one, so each is turned into a set of values once.
        patterns = [row.tobytes() for row in self._goes_left(feature, splits)]
        sets = {p: self._left_values(np.frombuffer(p, bool)) for p in set(patterns)}
        left_values = [sets[pattern] for pattern in patterns]
        if not isinstance(self.column, Number):
            return [LeftSide(values) for values in left_values]

        is_whole = self.column.is_whole

        def raw_thresholds(thresholds: Array) -> list[float]:
            if feature.scalings:
                thresholds = before_scaling(thresholds, feature.scalings)
            exact = (thresholds + 0.0).tolist()  # This turns -0.0 into 0.0.
            return list(map(without_rounding_digits, exact) if is_whole else exact)

        as_missing = None
        if feature.missing_range:
            as_missing = Interval(*raw_thresholds(np.array(feature.missing_range)))
        thresholds = raw_thresholds(splits.thresholds)
        missing_sides = splits.missing_goes_left.tolist()
        intervals = [
            _left_intervals(threshold, as_missing, missing_goes_left)
            for threshold, missing_goes_left in zip(thresholds, missing_sides)
        ]
        return list(map(LeftSide, left_values, intervals))

    def _goes_left(self, feature: FittedFeature, splits: FeatureSplits) -> Array:
        """Return whether each example goes left at each split, as [split, example].

        A value is compared with the threshold, or at a split on categories looked up among
        the left codes. A missing value overrides both, and goes the split's own way.
        """
        values = feature.of(self._raw_values)
        goes_left = values <= splits.thresholds[:, None]

        is_code = (values >= 0) & (values != REJECTED)
        codes = np.where(is_code, values, -1).astype(int)
        for split, left_codes in enumerate(splits.left_codes):
            if left_codes is not None:
                goes_left[split] = np.isin(codes, list(left_codes))

        missing = np.isnan(values)
        if feature.missing_range:
            low, high = feature.missing_range
            missing |= (low < values) & (values <= high)
        goes_left[:, missing] = splits.missing_goes_left[:, None]
        return np.asarray(goes_left)

    def _left_values(self, goes_left: Array) -> frozenset[Value]:
        """Return the accepted values that go left, given which examples do."""
        left = self._values_where(goes_left & self._is_accepted)
        right = self._values_where(~goes_left & self._is_accepted)
        if BLANK in left and BLANK in right:
            blanks = dict.fromkeys(e.raw for e in self._examples if e.value == BLANK)
            raise Id3genError(
                f"The model tells apart {listed(blanks)} in {self.name!r}, and id3gen reads"
                " them all as missing. Give an empty text a name, or write missing values in"
                " one way, and fit again."
            )
        return left

    def _values_where(self, chosen: Array) -> frozenset[Value]:
        return frozenset(self._example_values[chosen].tolist())


def _markers(features: Sequence[FittedFeature]) -> tuple[list[Any], tuple[str, ...]]:
    """Return the raw values that imputers take as missing, and their non-blank texts."""
    markers = [marker for feature in features for marker in feature.markers]
    texts = (text_of(marker) for marker in markers)
    return markers, tuple(dict.fromkeys(text for text in texts if text))


def _number(
    raw: RawColumn, features: Sequence[FittedFeature]
) -> tuple[Column, list[Example]]:
    """Return a number column, whose one example is its missing value."""
    markers, missing = _markers(features)
    is_whole = getattr(raw.dtype, "kind", "") in ("i", "u")
    column = Number(raw.name, features[0].source, missing=missing, is_whole=is_whole)
    marker = next((value for value in markers if not is_missing(value)), np.nan)
    return column, [Example(None, marker)]


def _category(
    raw: RawColumn, features: Sequence[FittedFeature], known: list[Any], unseen: Any
) -> tuple[Column, list[Example]]:
    """Return a column of the `known` raw values, and examples for it.

    There is an example of each category, of each way to be missing, and of the raw value
    `unseen`. Categories that are only 0 and 1, or False and True, make a boolean column.
    """
    for value in known:
        if not isinstance(value, str | int | float | None):
            raise Id3genError(
                f"Column {raw.name!r} has categories that are not text or numbers,"
                f" such as {value!r}."
            )
    markers, missing_texts = _markers(features)
    # A library may know ? as a category, which then stays one.
    blank_texts = (BLANK, *missing_texts)
    raw_by_text = {text_of(v): v for v in known if text_of(v) not in blank_texts}
    raw_blanks = [value for value in known if text_of(value) in blank_texts]
    for marker in markers:
        # An imputer may look for None, and takes any other kind of missing value as NaN.
        means_nan = is_missing(marker) and marker is not None
        raw_blanks.append(np.nan if means_nan else marker)
    if not markers and not any(map(is_missing, raw_blanks)):
        raw_blanks.append(np.nan)  # Even a library that knows "" may be given NaN.

    spellings: dict[str, tuple[str, ...]]
    if raw_by_text and all(value in (0, 1) for value in raw_by_text.values()):
        are_bools = all(isinstance(value, bool) for value in raw_by_text.values())
        raw_by_text = {"False": False, "True": True} if are_bools else {"0": 0, "1": 1}
        spellings = dict(zip(raw_by_text, (FALSE_WORDS, TRUE_WORDS)))
        column_type: type[Category] = Boolean
    else:
        spellings = {text: _spellings(text, v) for text, v in raw_by_text.items()}
        column_type = Category
    codings = {feature.coding for feature in features}
    column = column_type(
        raw.name,
        features[0].source,
        spellings,
        missing=missing_texts,
        matches_exactly=True,
        refuses_numbers="inferred pandas" in codings,
        holds_codes="codes" in codings,
    )

    examples = [Example(text, value) for text, value in raw_by_text.items()]
    examples += [Example(BLANK, blank) for blank in raw_blanks]
    return with_blank(column), [*examples, Example(None, unseen)]


def _spellings(text: str, value: Any) -> tuple[str, ...]:
    """Return a category's texts. Engines may print the whole number 2 as 2 or as 2.0."""
    is_whole = not isinstance(value, str) and text.lstrip("-").isdecimal()
    return (text, f"{text}.0") if is_whole else (text,)


def _with_typical(column: Column, examples: list[Example], fill_value: Any) -> Column:
    """Return the column with the imputer's `fill_value`, if any, as its typical value.

    The rules can then say once that a missing value is read as that one.
    """
    if not column.is_numeric:
        filled = (value for value, raw in examples if value and raw == fill_value)
        return replace(column, typical=next(filled, None))
    if isinstance(fill_value, int | float) and math.isfinite(fill_value):
        return replace(column, typical=float(fill_value))
    return column


def _accepted(features: Sequence[FittedFeature], raw_values: Array) -> Array:
    """Return, for each raw value, whether the pipeline takes it without an error."""
    # One encoder's features share a tuple of categories and reject the same values. So
    # they are keyed by that tuple, and only one is run. Any other feature is its own key.
    distinct = {(id(f.categories or f), f.is_indicator): f for f in features}
    is_accepted = np.ones(len(raw_values), bool)
    for feature in distinct.values():
        is_accepted &= feature.of(raw_values) != REJECTED
    return is_accepted


def _left_intervals(
    threshold: float, as_missing: Interval | None, missing_goes_left: bool
) -> tuple[Interval, ...]:
    """Return the numbers that go left, in intervals that include only their high end.

    They are those up to the threshold, except that the range `as_missing` goes the way of
    a missing value. With a threshold of 5 and zeros as missing, which go right, they are
    the numbers below 0, and those above 0 up to 5.
    """
    if as_missing is None or as_missing.low == as_missing.high:
        return (Interval(-math.inf, threshold),) if threshold > -math.inf else ()
    if not missing_goes_left:
        below = Interval(high=min(threshold, as_missing.low))
        intervals = [below, Interval(as_missing.high, threshold)]
    elif threshold < as_missing.low:
        intervals = [Interval(high=threshold), as_missing]
    else:
        intervals = [Interval(high=max(threshold, as_missing.high))]
    return tuple(interval for interval in intervals if interval.low < interval.high)
