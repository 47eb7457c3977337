"""Arithmetic on many short arrays at once, which lie end to end in one long array.

With `starts` [0, 2], the values [1, 2, 3, 4, 5] are the two runs [1, 2] and [3, 4, 5].
Their `total` is [3, 12], and their `running` sums are [1, 3, 3, 7, 12].
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.arrays import Array
from id3gen.read.arrays import changes


@dataclass(frozen=True)
class Runs:
    starts: Array
    """Each run's first index along the last axis. No run is empty."""
    size: int
    """The length of the long array."""

    @classmethod
    def of(cls, keys: Array) -> "Runs":
        """Return the runs of equal neighbours: [7, 7, 9] has runs that start at 0 and 2."""
        return cls(np.flatnonzero(changes(keys)), len(keys))

    @cached_property
    def lasts(self) -> Array:
        """Each run's last index."""
        return np.asarray(np.concatenate((self.starts[1:], [self.size])) - 1)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.lasts + 1 - self.starts)

    def repeat(self, per_run: Array) -> Array:
        """Return each run's value once for each of its items: [a, b] gives [a, a, b, b, b]."""
        return per_run.repeat(self.lengths, axis=-1)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)

    def running(self, values: Array) -> Array:
        """Return cumulative sums that begin again with each run."""
        sums = values.copy()
        # Each run's first value has the last run's total taken off, which resets the sum.
        sums[..., self.starts[1:]] -= self.total(values)[..., :-1]
        return np.cumsum(sums, axis=-1, out=sums)

    def first_best(self, values: Array, tolerance: Array | float = 0) -> Array:
        """Return the index of each run's first value within `tolerance` of its highest."""
        enough = np.maximum.reduceat(values, self.starts) - tolerance
        good_indexes = np.flatnonzero(values >= self.repeat(enough))
        return good_indexes[np.searchsorted(good_indexes, self.starts)]

    def is_after(self, chosen: Array) -> Array:
        """Return for each item whether it comes after its run's index in `chosen` [run]."""
        return np.asarray(np.arange(self.size) > self.repeat(chosen))
