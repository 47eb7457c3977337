"""Moves a threshold back through a library's arithmetic, to the last bit.

A library may scale a number and round it to float32 before it compares. Each function
here finds the largest raw float64 that still goes left.
"""

import math
from collections.abc import Sequence

import numpy as np

from id3gen.arrays import Array
from id3gen.fitted.features import Transform

_LARGEST = np.finfo(np.float64).max
# There are fewer than 2**64 floats, so this many halvings find any one of them.
_HALVINGS = 64
# Rounding to float32 moves a number by less than this share of itself.
_FLOAT32_ERROR = 2e-7


def before_rounding(thresholds: Array) -> Array:
    """Return the largest float64 that is at most each threshold once it is a float32.

    It lies halfway between the last float32 that passes and the next one, or just under
    halfway if that point itself rounds up.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, -np.inf), below)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
        rounds_down = halfway.astype(np.float32) == below
    return np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf))


def below_in_float32(numbers: Array) -> Array:
    """Return the largest float64 that is less than each number once both are float32."""
    below = np.nextafter(numbers.astype(np.float32), np.float32(-np.inf))
    return before_rounding(below.astype(np.float64))


def without_rounding_digits(threshold: float) -> float:
    """Return a threshold without float32's stray digits: 41.5 for 41.50000190734863.

    It is for a column of whole numbers, and changes only if they all still go the same way.
    """
    if not math.isfinite(threshold):
        return threshold
    short = round(threshold, 1) + 0.0
    if threshold < short:
        # 41.5 itself goes right, so take the float before it, which prints as `x < 41.5`.
        short = math.nextafter(short, -math.inf)
    is_close = math.isclose(short, threshold, rel_tol=_FLOAT32_ERROR, abs_tol=1e-30)
    splits_alike = math.floor(short) == math.floor(threshold)
    return short if is_close and splits_alike else threshold


def before_scaling(thresholds: Array, scalings: Sequence[Transform]) -> Array:
    """Return the largest raw number that the scalings leave at most each threshold.

    It is an infinity where all numbers pass, or none. Arithmetic cannot be undone
    exactly, so this is a binary search over the floats. A float's *rank* is how many
    floats it is from zero, which for a positive one is its bits read as an integer.
    """
    distinct, inverse = np.unique(thresholds, return_inverse=True)

    def passes(ranks: Array) -> Array:
        numbers = _float_of_rank(ranks)
        for scaling in scalings:
            numbers = scaling(numbers)
        return np.asarray(numbers <= distinct)

    high = np.full(len(distinct), _LARGEST).view(np.int64)
    low = -high
    with np.errstate(over="ignore", invalid="ignore"):
        all_pass, none_pass = passes(high), ~passes(low)
        for _ in range(_HALVINGS):
            middle = _midpoint(low, high)
            passed = passes(middle)
            low, high = np.where(passed, middle, low), np.where(passed, high, middle)
    found = np.select([all_pass, none_pass], [np.inf, -np.inf], _float_of_rank(low))
    return np.asarray(found[inverse])


def _midpoint(low: Array, high: Array) -> Array:
    """Return `(low + high) // 2`, without the sum, which could overflow."""
    return np.asarray(low // 2 + high // 2 + (low % 2 + high % 2) // 2)


def _float_of_rank(ranks: Array) -> Array:
    """Return the floats so many steps from zero. A float's bits count up with its size."""
    return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))
