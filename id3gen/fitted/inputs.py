"""A raw column of a fitted model, and which of its values go left at each split."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, listed
from id3gen.fitted.pipeline import REJECTED, UNSEEN, Feature, is_missing
from id3gen.model.building import with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, MISSING_TEXT, TRUE_WORDS, text_of
from id3gen.model.column import BLANK, Column, Interval, Value
from id3gen.model.numbers import Number

_LARGEST = np.finfo(np.float64).max


class Splits(NamedTuple):
    """Some splits on one feature, in the terms of a `FittedTree`."""

    limits: Array
    missing_goes_left: Array
    members: Sequence[int | None]


class Left(NamedTuple):
    """What goes left at a split."""

    values: frozenset[Value]
    """Of a number column, this holds at most None, for a missing value."""
    spans: tuple[Interval, ...] = ()
    """The numbers, in rising order."""

    @property
    def is_one_cut(self) -> bool:
        return not self.spans or self.spans[-1].low == -math.inf


class Input:
    def __init__(
        self,
        name: str,
        features: Sequence[Feature],
        tested: Sequence[Feature],
        dtype: Any,
    ) -> None:
        """`features` are all that come from the column, and `tested` are the trees'."""
        dtype_kind = getattr(dtype, "kind", "O")
        self.name, self._is_whole = name, dtype_kind in "iu"
        self._markers = [marker for f in features for marker in f.markers]
        position, encoded = features[0].source, [f for f in features if f.categories]
        is_measured = any(f.categories is None and not f.is_indicator for f in tested)
        if is_measured and any(f.categories for f in tested):
            raise Id3genError(
                f"The model tests {name!r} both as a number and as a category."
            )
        known = [value for f in encoded for value in f.categories or ()]
        own = tuple(dict.fromkeys(filter(None, map(text_of, self._markers))))
        self.column: Column
        self._probes: list[tuple[Value, Any]]
        """Each of the column's values, with a raw value that stands for it."""
        if dtype_kind == "b" and is_measured:
            self._set_categories(position, [False, True], own, np.nan)
        elif is_measured or not encoded:
            self.column = Number(name, position, missing=own, is_whole=self._is_whole)
            marker = next((m for m in self._markers if not is_missing(m)), np.nan)
            self._probes = [(None, marker)]
            features = [f for f in features if f.categories is None]
        else:
            self._set_categories(position, known, own, UNSEEN)
            features = [f for f in features if f.categories or f.is_indicator]
        self._set_typical(tested[0].filler)
        self._raw = np.array([raw for _, raw in self._probes], object)
        # One feature for each encoder tells all that the encoder rejects.
        telling = {(id(f.categories or f), f.is_indicator): f for f in features}
        outputs = [f.of(self._raw).astype(np.float64) for f in telling.values()]
        self._accepted = ~np.any(np.equal(outputs, REJECTED), axis=0)
        self.values = frozenset(value for value, _ in self._probes)
        self.accepted = self._chosen(self._accepted)
        """The values for which the library has an answer."""

    def _set_categories(
        self, position: int, known: list[Any], own: tuple[str, ...], unseen: Any
    ) -> None:
        if odd := [v for v in known if not isinstance(v, str | int | float | None)]:
            raise Id3genError(
                f"Column {self.name!r} has categories that are not text or numbers,"
                f" such as {odd[0]!r}."
            )
        gaps = [v for v in known if text_of(v) in (*MISSING_TEXT, *own)]
        values = {
            text_of(v): v for v in known if text_of(v) not in (*MISSING_TEXT, *own)
        }
        if values and all(value in (0, 1) for value in values.values()):
            is_bool = all(isinstance(value, bool) for value in values.values())
            values = {str(v): v for v in ((False, True) if is_bool else (0, 1))}
            spellings: dict[str, tuple[str, ...]]
            spellings = dict(zip(values, (FALSE_WORDS, TRUE_WORDS)))
            column: Column = Boolean(
                self.name, position, spellings, missing=own, matches_exactly=True
            )
        else:
            spellings = {text: _spellings(text, v) for text, v in values.items()}
            column = Category(
                self.name, position, spellings, missing=own, matches_exactly=True
            )
        self.column = with_blank(column)
        gaps += (np.nan if is_missing(marker) else marker for marker in self._markers)
        blanks = [(BLANK, gap) for gap in gaps or [np.nan]]
        self._probes = [*values.items(), *blanks, (None, unseen)]

    def _set_typical(self, filler: Any) -> None:
        """Rules can then name an imputer's value once, and leave `or missing` unsaid."""
        if self.column.is_numeric:
            is_usable = isinstance(filler, int | float) and math.isfinite(filler)
            typical: Value = float(filler) if is_usable else None
        else:
            typical = next((v for v, raw in self._probes if v and raw == filler), None)
        self.column = replace(self.column, typical=typical)

    def _chosen(self, chosen: Array) -> frozenset[Value]:
        return frozenset(self._probes[place][0] for place in np.flatnonzero(chosen))

    def lefts(self, feature: Feature, splits: Splits) -> list[Left]:
        values = feature.of(self._raw).astype(np.float64)
        is_gap = np.isnan(values)
        if gap := feature.gap:
            is_gap |= (gap.low < values) & (values <= gap.high)
        is_left = values <= splits.limits[:, None]
        codes = np.where((values >= 0) & (values != REJECTED), values, -1).astype(int)
        for place, bits in enumerate(splits.members):
            if bits is not None:
                is_left[place] = [c >= 0 and bits >> c & 1 for c in codes.tolist()]
        is_left[:, is_gap] = splits.missing_goes_left[:, None]
        patterns = list(map(bytes, is_left))
        sets = {key: self._left_values(np.frombuffer(key, bool)) for key in {*patterns}}
        lefts = [sets[key] for key in patterns]
        if not self.column.is_numeric:
            return list(map(Left, lefts))

        ends = np.append(splits.limits, gap or ())
        ends = _before_scaling(ends, feature) if feature.scalings else ends
        limits = ((np.floor(ends) if self._is_whole else ends) + 0.0).tolist()
        gap = Interval(*limits[-2:]) if gap else None
        sides = splits.missing_goes_left.tolist()
        return [
            Left(left, _spans(limit, gap, side))
            for left, limit, side in zip(lefts, limits, sides)
        ]

    def _left_values(self, is_left: Array) -> frozenset[Value]:
        left = self._chosen(is_left & self._accepted)
        if BLANK in left and BLANK in self._chosen(~is_left & self._accepted):
            gaps = dict.fromkeys(raw for value, raw in self._probes if value == BLANK)
            raise Id3genError(
                f"The model tells apart {listed(gaps)} in {self.name!r}, and id3gen reads"
                " them all as missing. Write missing values in one way, and fit again."
            )
        return left


def _spellings(text: str, value: Any) -> tuple[str, ...]:
    # Engines print the whole number in a floating-point column as 2 or as 2.0.
    is_whole = not isinstance(value, str) and text.lstrip("-").isdecimal()
    return (text, f"{text}.0") if is_whole else (text,)


def _spans(limit: float, gap: Interval | None, takes_gap: bool) -> tuple[Interval, ...]:
    """The numbers up to a limit, with or without those that count as missing."""
    if gap is None or gap.low == gap.high:
        return (Interval(-math.inf, limit),) if limit > -math.inf else ()
    if not takes_gap:
        spans = [Interval(high=min(limit, gap.low)), Interval(gap.high, limit)]
    elif limit < gap.low:
        spans = [Interval(high=limit), gap]
    else:
        spans = [Interval(high=max(limit, gap.high))]
    return tuple(span for span in spans if span.low < span.high)


def before_rounding(limits: Array) -> Array:
    """The largest float64 that is within each limit once it is rounded to float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = limits.astype(np.float32)
        below = np.where(below > limits, np.nextafter(below, -np.inf), below)
        half = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
        is_left = half.astype(np.float32) == below
    return np.where(is_left, half, np.nextafter(half, -np.inf))


def _before_scaling(limits: Array, feature: Feature) -> Array:
    """The largest raw number within each limit, or an infinity if all or none are.

    Arithmetic cannot be undone exactly, so this searches the floats by halving.
    """
    limits, spread = np.unique(limits, return_inverse=True)

    def passes(places: Array) -> Array:
        numbers = _number_at(places)
        for scaling in feature.scalings:
            numbers = scaling(numbers)
        return np.asarray(numbers <= limits)

    high = np.full(len(limits), _LARGEST).view(np.int64)
    low = -high
    with np.errstate(over="ignore", invalid="ignore"):
        ends = [passes(high), ~passes(low)]
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            is_left = passes(middle)
            low, high = np.where(is_left, middle, low), np.where(is_left, high, middle)
    return np.asarray(np.select(ends, [np.inf, -np.inf], _number_at(low))[spread])


def _number_at(places: Array) -> Array:
    """Floats in order, counted from zero. Their bits count up with their size."""
    return np.asarray(np.copysign(np.abs(places).view(np.float64), places))
