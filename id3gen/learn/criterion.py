"""What a split is judged by, for many nodes at once.

Each method takes `sums` shaped [statistic, ...]. For classes the statistics are the
weight of each class. For amounts they are the weight, the total and the total of squares.

Brackets give an array's axes. In `ordering` they are [statistic, bin], where a bin is one
category at one node, and `runs` marks off the bins of each histogram.
"""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.runs import Runs

TIE = 1e-11
"""Gains closer than this, for each unit of weight, are equal."""

_TINY = 1e-300
# The order of the categories hardly changes after this many steps toward the component.
_POWER_ITERATIONS = 4
# Counts of up to this many bits are looked up, which saves a fifth of the time on many classes.
_TABLED_BITS = 19


def leftmost_best(merit: Array, tolerance: Array | float) -> Array:
    """Return for each node the first column within `tolerance` of its highest merit.

    `merit` is [column, node]. A node gets -1 if all its merits are minus infinity.
    """
    best = merit.max(axis=0)
    return np.where(best > -np.inf, (merit >= best - tolerance).argmax(axis=0), -1)


def xlogx(x: Array) -> Array:
    """Return x times its logarithm to base 2, which is 0 for 0."""
    if x.dtype.kind == "i":
        bits = int(x.max(initial=0)).bit_length()
        if bits <= _TABLED_BITS:
            # An impossible split may give a negative count, which is clipped to 0.
            return _xlogx_of_counts(bits).take(x, mode="clip")
    positive = x.clip(_TINY, np.inf)  # This is thrice as quick as `np.maximum`.
    logs = np.log2(positive)
    logs *= positive
    return np.asarray(logs)


@cache
def _xlogx_of_counts(bits: int) -> Array:
    return xlogx(np.arange(2.0**bits))


class Criterion(ABC):
    searched = slice(None)
    """Which of the statistics are needed to compare splits."""

    @abstractmethod
    def weight(self, sums: Array) -> Array: ...

    @abstractmethod
    def impurity(self, sums: Array) -> Array:
        """Return how mixed the rows are, times their weight."""

    def purity(self, sums: Array) -> Array:
        """Return a value whose sum over a split's branches, less the node's, is its gain."""
        return -self.impurity(sums)

    @abstractmethod
    def bits(self, gain: Array, sums: Array) -> Array:
        """Return a gain at a node as evidence: the log of the likelihood ratio."""

    @abstractmethod
    def gain_of_a_bit(self, sums: Array) -> Array:
        """Return the gain at a node that is about one bit of evidence."""

    @abstractmethod
    def freedom(self, sums: Array) -> Array:
        """Return a leaf's degrees of freedom, which are 0 if its labels are all the same."""

    @abstractmethod
    def ordering(self, sums: Array, runs: Runs) -> Array:
        """Return a score by which to put each histogram's categories in order."""

    @abstractmethod
    def rate(self, sums: Array, positive: int) -> Array:
        """Return what --monotone constrains: the positive class's share, or the mean."""

    @abstractmethod
    def errors(self, sums: Array, answered_by: Array | None = None) -> Array:
        """Return the weight of the wrong classes, or the squared error, as a leaf.

        The leaf's answer is the best for `answered_by`, which defaults to `sums` itself.
        """


class Entropy(Criterion):
    """Classes, by Shannon's entropy in bits."""

    def weight(self, sums: Array) -> Array:
        return np.asarray(sums.sum(axis=0))

    def impurity(self, sums: Array) -> Array:
        return np.asarray(xlogx(sums.sum(axis=0)) - xlogx(sums).sum(axis=0))

    def bits(self, gain: Array, sums: Array) -> Array:
        return gain

    def gain_of_a_bit(self, sums: Array) -> Array:
        return np.ones(sums.shape[1:])

    def freedom(self, sums: Array) -> Array:
        return np.asarray(np.count_nonzero(sums, axis=0) - 1)

    def ordering(self, sums: Array, runs: Runs) -> Array:
        """Return a score [bin] that puts categories with similar classes side by side.

        With two classes it is the first one's share. With more, it is the shares' first
        principal component (Coppersmith, Hong and Hosking), found by power iteration.
        """
        weight = self.weight(sums)
        if len(sums) <= 2:
            return np.asarray(sums[0] / weight)
        totals = runs.total(sums)
        # How much more of each class a bin has than its histogram's shares would give it.
        surplus = sums - runs.repeat(totals / totals.sum(axis=0)) * weight
        # An uneven start, so that no two classes can cancel exactly.
        direction = np.sqrt(totals * np.arange(2, len(sums) + 2)[:, None])
        for _ in range(_POWER_ITERATIONS):
            ordering = (surplus * runs.repeat(direction)).sum(axis=0) / weight
            direction = runs.total(surplus * ordering)
            direction /= np.abs(direction).max(axis=0) + _TINY
        return np.asarray((surplus * runs.repeat(direction)).sum(axis=0) / weight)

    def rate(self, sums: Array, positive: int) -> Array:
        return np.asarray(sums[positive] / np.maximum(self.weight(sums), _TINY))

    def errors(self, sums: Array, answered_by: Array | None = None) -> Array:
        answers = (sums if answered_by is None else answered_by).argmax(axis=0)
        right = np.take_along_axis(sums, answers[None], axis=0)[0]
        return np.asarray(self.weight(sums) - right)


class Gini(Entropy):
    """Classes, by the chance that two rows drawn at random differ."""

    def impurity(self, sums: Array) -> Array:
        weight = self.weight(sums)
        return np.asarray(weight - (sums**2).sum(axis=0) / np.maximum(weight, _TINY))


class Variance(Criterion):
    """Amounts, by squared distance from the mean. `sums` are weight, total and squares."""

    searched = slice(2)

    def weight(self, sums: Array) -> Array:
        return np.asarray(sums[0])

    def mean(self, sums: Array) -> Array:
        return np.asarray(sums[1] / np.maximum(sums[0], 1e-100))

    def impurity(self, sums: Array) -> Array:
        return np.asarray(np.maximum(sums[2] - self.purity(sums), 0))

    def purity(self, sums: Array) -> Array:
        """Return the total times the mean, which is the squares less the impurity."""
        # The squares are left out: they add up to the same however a node is split.
        return np.asarray(sums[1] * self.mean(sums))

    def bits(self, gain: Array, sums: Array) -> Array:
        """Return the Gaussian log likelihood ratio, -weight / 2 * log2(1 - R²)."""
        explained = np.minimum(gain / np.maximum(self.impurity(sums), 1e-100), 1 - 1e-9)
        return np.asarray(-sums[0] / 2 * np.log2(1 - explained))

    def gain_of_a_bit(self, sums: Array) -> Array:
        """Return 2 ln 2 times the variance, which is one bit where the gain is small."""
        return np.asarray(2 * np.log(2) * self.impurity(sums) / sums[0])

    def freedom(self, sums: Array) -> Array:
        squares = sums[2]
        amounts_differ = self.impurity(sums) > 1e-12 * squares  # Beyond rounding error.
        return np.where(amounts_differ, 1, 0)

    def ordering(self, sums: Array, runs: Runs) -> Array:
        return self.mean(sums)

    def rate(self, sums: Array, positive: int) -> Array:
        return self.mean(sums)

    def errors(self, sums: Array, answered_by: Array | None = None) -> Array:
        if answered_by is None:
            return self.impurity(sums)
        offset = self.mean(sums) - self.mean(answered_by)
        return np.asarray(self.impurity(sums) + sums[0] * offset**2)
