"""Finding the best split in each of many histograms at once.

A two-way split is a cut between two bins. Running sums give what lies before every cut,
so all cuts are scored together. Categories are first put in an order that makes a cut good.

A histogram is of one column at one node, with a bin for each code there. All lie end to
end, and `runs` says which bins are whose: `runs.total` and `runs.running` add within each
histogram, `runs.repeat` copies a value [histogram] to its bins, `runs.lasts` indexes each
one's last bin, and `runs.first_best` finds each one's first bin of the highest value.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
`stats` [statistic, bin] are sums, followed by the count of rows if `min_leaf` is set. A
split's gain is the `purity` of its branches, less that of its node.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.counting import Histograms
from id3gen.learn.criterion import TIE, Criterion, xlogx
from id3gen.learn.runs import Runs
from id3gen.read.arrays import stable_order

# Neighbouring thresholds are far from independent tries, so they pay this share of the bits.
_THRESHOLD_SHARE = 0.5


class BestSplits(NamedTuple):
    gain: Array
    """[histogram]. It is minus infinity where no split is possible."""
    penalty: Array
    """[histogram]: the bits that say which of its possible splits this is."""
    histograms: Histograms
    branch: Array
    """[bin]: the branch that it joins."""


@dataclass(frozen=True)
class SplitFinder:
    criterion: Criterion
    min_leaf: float = 0
    """The fewest real rows in a branch. If it is set, histograms must count their rows."""
    positive: int = 0
    """The class whose share --monotone is about."""

    def by_value(self, histograms: Histograms) -> BestSplits:
        """Give each value a branch. Those under `min_leaf` rows join the commonest's."""
        runs, sums = histograms.runs, self._sums(histograms.stats)
        bins = joined_bin = np.arange(runs.size)
        if self.min_leaf:
            rows = _row_counts(histograms.stats)
            commonest = runs.repeat(runs.first_best(rows))
            joined_bin = np.where(rows < self.min_leaf, commonest, bins)
            sums = np.array([np.bincount(joined_bin, s, runs.size) for s in sums])

        purity = self.criterion.purity
        gain = runs.total(purity(sums)) - purity(runs.total(sums))
        has_own_branch = joined_bin == bins
        n_branches_so_far = runs.running(has_own_branch.astype(np.intp))
        gain[n_branches_so_far[runs.lasts] < 2] = -np.inf
        branch = n_branches_so_far[joined_bin] - 1
        return BestSplits(gain, np.zeros(len(gain)), histograms, branch)

    def by_threshold(
        self,
        histograms: Histograms,
        direction: Array | None,
        must_cut: Array | bool = False,
    ) -> BestSplits:
        """Send low values to branch 0, high ones to 1, and missing ones where they gain most.

        `direction` [histogram] is 1 or -1 where the high branch's rate must be higher or
        lower. `must_cut` is true where a split may not just set the missing values apart.
        """
        runs, has_missing = histograms.runs, histograms.has_missing
        low = runs.running(histograms.stats)
        total = low[:, runs.lasts]
        tolerance = TIE * self.weight(total)
        gain = self._cut_gains(low, total, runs, direction)
        missing_go_low = np.zeros(runs.size, bool)

        if has_missing.any():
            # Missing values are in the last bin, so `gain` has them on the high side.
            missing = np.where(has_missing, histograms.stats[:, runs.lasts], 0)
            low_and_missing = low + runs.repeat(missing)
            gain_if_low = self._cut_gains(low_and_missing, total, runs, direction)
            # A cut just before the last bin leaves only the missing values to go high.
            gain_if_low[runs.lasts[has_missing] - 1] = -np.inf
            gain[runs.lasts[has_missing & must_cut] - 1] = -np.inf

            # On a tie, the missing values join the larger side.
            present = runs.repeat(self.weight(total - missing))
            low_is_larger = 2 * self.weight(low) >= present
            margin = np.where(low_is_larger, -1, 1) * runs.repeat(tolerance)
            missing_go_low = gain_if_low > gain + margin
            gain = np.where(missing_go_low, gain_if_low, gain)

        best = runs.first_best(gain, tolerance)
        is_high = runs.is_after(best)
        is_high[runs.lasts[has_missing & missing_go_low[best]]] = False
        penalty = _THRESHOLD_SHARE * np.log2(np.maximum(runs.lengths - 1, 1))
        return BestSplits(gain[best], penalty, histograms, is_high)

    def by_grouping(self, histograms: Histograms, gain_of_a_bit: Array) -> BestSplits:
        """Put the values in two groups: by a cut in their order, or one against the rest.

        A grouping gives up `gain_of_a_bit` [histogram] for each bit of its penalty.
        """
        histograms = self._ordered(histograms)
        runs, n_values = histograms.runs, histograms.runs.lengths
        before_cut = runs.running(histograms.stats)
        total = before_cut[:, runs.lasts]
        tolerance = TIE * self.weight(total)

        gain = self._cut_gains(before_cut, total, runs)
        n_before_cut = np.arange(1, runs.size + 1) - runs.repeat(runs.starts)
        penalty = _listing_bits(n_before_cut, runs.repeat(n_values))
        best = runs.first_best(gain - runs.repeat(gain_of_a_bit) * penalty, tolerance)
        gain, penalty, branch = gain[best], penalty[best], runs.is_after(best)
        if n_values.max() <= 2:
            return BestSplits(gain, penalty, histograms, branch)

        # The best lone value against the rest takes over where its net gain is higher.
        lone_gain = self._gains(histograms.stats, total, runs)
        lone = runs.first_best(lone_gain, tolerance)
        lone_gain, lone_penalty = lone_gain[lone], _listing_bits(1, n_values)
        to_beat = gain - gain_of_a_bit * penalty + tolerance
        wins = (n_values > 2) & (lone_gain - gain_of_a_bit * lone_penalty > to_beat)
        gain[wins], penalty[wins] = lone_gain[wins], lone_penalty[wins]
        branch[runs.repeat(wins)] = False
        branch[lone[wins]] = True
        return BestSplits(gain, penalty, histograms, branch)

    def weight(self, stats: Array) -> Array:
        return self.criterion.weight(self._sums(stats))

    def _sums(self, stats: Array) -> Array:
        """Return the stats without the count of rows, if they end in one."""
        return stats[:-1] if self.min_leaf else stats

    def _ordered(self, histograms: Histograms) -> Histograms:
        """Sort the bins of each histogram, so that similar values lie side by side."""
        runs = histograms.runs
        score = self.criterion.ordering(self._sums(histograms.stats), runs)
        # Scores are scaled to between -1/3 and 1/3, and those of histogram h are moved up by
        # h. Histograms then cannot mix, so one sort orders the bins within all of them.
        score /= 3 * runs.repeat(np.maximum.reduceat(abs(score), runs.starts)) + 1
        order = stable_order(score + runs.repeat(np.arange(len(runs.starts))))
        stats = histograms.stats.take(order, axis=1)
        return replace(histograms, codes=histograms.codes.take(order), stats=stats)

    def _cut_gains(
        self,
        before_cut: Array,
        total: Array,
        runs: Runs,
        direction: Array | None = None,
    ) -> Array:
        """Return the gain of a cut after each bin, given the stats of all before the cut."""
        gain = self._gains(before_cut, total, runs, direction)
        gain[runs.lasts] = -np.inf  # Nothing lies beyond a histogram's last bin.
        return gain

    def _gains(
        self, first: Array, total: Array, runs: Runs, direction: Array | None = None
    ) -> Array:
        """Return the gain [bin] of one two-way split for each bin.

        `first` [statistic, bin] is what goes to the first branch, and the rest of `total`
        [statistic, histogram] goes to the second. The gain is minus infinity if a branch
        has under `min_leaf` rows, or if the rate (the positive class's share, or the
        mean) moves against `direction` [histogram]: 1 to rise, -1 to fall, 0 for either.
        """
        second = runs.repeat(total) - first
        first_sums, second_sums = self._sums(first), self._sums(second)
        purity = self.criterion.purity
        gain = purity(first_sums) + purity(second_sums)
        gain -= runs.repeat(purity(self._sums(total)))

        if self.min_leaf:
            smaller_branch_rows = np.minimum(_row_counts(first), _row_counts(second))
            gain[smaller_branch_rows < self.min_leaf] = -np.inf
        if direction is not None:
            rate = self.criterion.rate
            rise = rate(second_sums, self.positive) - rate(first_sums, self.positive)
            gain[rise * runs.repeat(direction) < 0] = -np.inf
        return np.asarray(gain)


def _row_counts(stats: Array) -> Array:
    """Return the count of rows, which is the last statistic when `min_leaf` is set."""
    return np.asarray(stats[-1])


def _listing_bits(n_listed: Array | int, n_values: Array) -> Array:
    """Return about how many bits it takes to say which `n_listed` of the values are listed.

    That is `n_values` times the entropy of the listed share. It comes to 2 bits for one
    of two values, where there is no choice, so 2 are taken off.
    """
    n_others = n_values - n_listed
    bits = xlogx(n_values) - xlogx(n_values - n_others) - xlogx(n_others)
    return np.asarray(np.maximum(bits - 2, 0))
