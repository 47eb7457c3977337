"""Putting numbers into a few bins, so that a node's histogram of them is small.

A bin's *top* is its highest number. With the tops [2, 5], the numbers 1 and 2 are in bin
0, and 3 to 5 are in bin 1. NaN is a missing value, and comes after the last bin. Brackets
give an array's axes.
"""

from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.parallel import in_blocks
from id3gen.read.arrays import changes, looked_up, narrow

# With one more code for a missing value, a bin fits in a byte.
_BINS = 255
# The grid's table fits in a core's cache, and only a few of its steps hold a bin's edge.
_GRID_STEPS = 1 << 16

ROUGH_BINS = 31
"""Enough to tell which columns are worth a finer search."""


class Binned(NamedTuple):
    codes: Array
    """[row]: its bin. A missing value's code is `size`."""
    size: int
    is_coarse: bool
    """Whether some bin holds several different numbers."""


def equal_bins(numbers: Array, counts: Array | None) -> Binned:
    """Give each distinct number a bin, or if they are too many, make bins of equal rows.

    `counts` [row] says how many rows each number stands for, if not always one.
    """
    ordered = np.sort(numbers)
    n_present = np.searchsorted(ordered, np.nan)  # NaNs sort last.
    ordered = ordered[:n_present]
    is_new = changes(ordered)  # This marks the first of each distinct number.
    is_coarse = bool(np.count_nonzero(is_new) > _BINS)
    bin_numbers = np.arange(1, _BINS + 1)

    if not is_coarse:
        tops = ordered[is_new]
    elif counts is None:
        rows_up_to = np.ceil(bin_numbers * len(ordered) / _BINS).astype(np.intp)
        tops = np.unique(ordered[rows_up_to - 1])
    else:
        # Bin k ends where the running count of rows reaches k / _BINS of them all.
        running = np.cumsum(counts[np.argsort(numbers)[: len(ordered)]])
        lasts = np.searchsorted(running[:-1] * _BINS, bin_numbers * running[-1])
        tops = np.unique(ordered[lasts])
    return Binned(bin_of(numbers, tops), len(tops), is_coarse)


def bin_of(numbers: Array, tops: Array) -> Array:
    """Return `np.searchsorted(tops, numbers)`, but several times as fast.

    An even grid is laid over the tops, and a number's step in it takes one multiplication.
    That settles its bin unless a top lies in the same step, so only those are searched for.
    """
    with np.errstate(all="ignore"):
        # The highest top is left out, since it is often an outlier.
        scale = _GRID_STEPS / (tops[-2] - tops[0]) if len(tops) > 2 else np.inf
    repays_a_grid = len(numbers) >= _GRID_STEPS // 16
    if not (repays_a_grid and 0 < scale < np.inf):
        return np.asarray(np.searchsorted(tops, numbers))

    @np.errstate(all="ignore")
    def step_of(values: Array) -> Array:
        steps = values - tops[0]
        steps *= scale
        steps.clip(0, np.inf, out=steps)
        np.fmin(steps, _GRID_STEPS + 1, out=steps)  # A missing value goes here too.
        return np.asarray(steps, np.intp)

    tops_in_step = np.bincount(step_of(tops), minlength=_GRID_STEPS + 2)
    bin_of_step = narrow(np.cumsum(tops_in_step), len(tops))
    needs_search = tops_in_step > 0
    # The last step holds all beyond the grid, and missing values.
    needs_search[-1] = True

    def look_up(rows: slice) -> Array:
        steps = step_of(numbers[rows])
        bins = bin_of_step.take(steps)
        unsure = np.flatnonzero(needs_search.take(steps))
        bins[unsure] = np.searchsorted(tops, numbers[rows].take(unsure))
        return bins

    return np.concatenate(in_blocks(look_up, len(numbers)))


def rough_bins(codes: Array, size: int) -> Array:
    """Return `codes` [row] with their `size` bins merged into `ROUGH_BINS`.

    Missing values stay in the bin after those. The arcsine makes the bins narrower at
    both ends, where a few rows can differ a great deal.
    """
    quantiles = np.linspace(0, 1, size, endpoint=False)
    rough = np.arcsin(quantiles**0.5) * 2 / np.pi * ROUGH_BINS
    return looked_up(np.append(rough, ROUGH_BINS).astype(codes.dtype), codes)
