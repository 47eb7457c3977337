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
    """Each run's first place along the last axis. No run is empty."""
    size: int
    """How many places there are in all."""

    @classmethod
    def of(cls, keys: Array) -> "Runs":
        """Return the runs of equal keys."""
        return cls(np.flatnonzero(changes(keys)), len(keys))

    @cached_property
    def lasts(self) -> Array:
        return np.asarray(np.concatenate((self.starts[1:], [self.size])) - 1)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.lasts + 1 - self.starts)

    def repeat(self, per_run: Array) -> Array:
        """Return each run's value at each of its places."""
        return per_run.repeat(self.lengths, axis=-1)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)

    def running(self, values: Array) -> Array:
        """Return cumulative sums that begin again with each run."""
        sums = values.copy()
        # Taking each run's total off again keeps the sums, and their rounding, small.
        sums[..., self.starts[1:]] -= self.total(values)[..., :-1]
        return np.cumsum(sums, axis=-1, out=sums)

    def first_best(self, values: Array, tolerance: Array | float = 0) -> Array:
        """Return each run's first place whose value is within the tolerance of its highest."""
        enough = np.maximum.reduceat(values, self.starts) - tolerance
        places = np.flatnonzero(values >= self.repeat(enough))
        return places[np.searchsorted(places, self.starts)]

    def is_after(self, place_in_run: Array) -> Array:
        """Return for each place whether it comes after the given one of its run."""
        return np.asarray(np.arange(self.size) > self.repeat(place_in_run))
