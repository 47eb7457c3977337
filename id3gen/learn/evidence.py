"""Strategies that choose the splits of a sample, where each must gain more than chance would.

They compare columns by *net bits*: a split's evidence, less the bits that say which of its
column's splits it is.

A *level* is the nodes at one depth, and a column of -1 means no split. A split is
*strong* if it removes `STRONG_SHARE` of its node's impurity. `bic_penalty` is the bits
that one more split must earn, and a *block* is an array of the columns to search.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import lookahead
from id3gen.learn.bias import LENIENCE, ROWS_FOR_A_SHARE, STRONG_SHARE
from id3gen.learn.contenders import RoughLook
from id3gen.learn.counting import Level
from id3gen.learn.criterion import TIE, leftmost_best
from id3gen.learn.responses import ClassWeights
from id3gen.learn.search import Candidates, LevelSplits, Splitter

FEWEST_IN_LEAF = 2
"""One row alone says nothing of new ones, so a node of this many is not split."""

# Pruning would undo a split that gains fewer bits than this, times the root of the rows.
_SLIGHT_BITS = 1 / 30
# A class with less than this share of the weight would be scattered before it is found.
_RARE_SHARE = 1 / 1_000
# A node with this share of the table's rows is worth a look ahead if it finds no split.
_LOOK_AHEAD_SHARE = 1 / 10
# So is a mixed node with this share. Smaller ones would triple the time of a huge table.
_MIXED_LOOK_AHEAD_SHARE = 1 / 100

# A large node first compares its columns on this many rows, which saves a fifth of the time.
_SAMPLE = 8_000
# A node is large if it has this many times the rows of that sample.
_LARGE_NODE = 4
# The sample's winner is trusted if it has this many net bits, which chance never gives.
_CLEAR_BITS = 200


@dataclass(frozen=True)
class Greedy:
    """Splits each node on the column with the most net bits, however few."""

    splitter: Splitter
    penalty_share: ClassVar[float] = 1.0

    def may_split(self, level: Level) -> Array:
        """Return for each node whether its labels differ and it has enough rows to split."""
        criterion = self.splitter.criterion
        is_mixed = criterion.freedom(level.sums) > 0
        return np.asarray(is_mixed & (criterion.weight(level.sums) > FEWEST_IN_LEAF))

    def choose(self, level: Level) -> LevelSplits:
        return self.split_on_best(level)

    def split_on_best(
        self, level: Level, blocks: list[Array] | None = None, reason: str = ""
    ) -> LevelSplits:
        """Split each node on its best column, of those in `blocks` or else of all."""
        candidates = self.splitter.candidates(level, blocks)
        column, _ = self.best(level, candidates)
        return self.splitter.split(level, candidates, column, reason)

    def best(self, level: Level, candidates: Candidates) -> tuple[Array, Array]:
        """Return each node's best column, and its net bits."""
        criterion = self.splitter.criterion
        bits = criterion.bits(candidates.gain, level.sums)
        net_bits = bits - self.penalty_share * candidates.penalty
        net_bits[~self.splitter.allowed(level, bits)] = -np.inf
        tolerance = TIE * criterion.weight(level.sums)
        return leftmost_best(net_bits, tolerance), net_bits.max(axis=0)


@dataclass(frozen=True)
class Evidence(Greedy):
    """Splits only on evidence. Where no column has any alone, it looks ahead."""

    look_ahead_rows: ClassVar[int] = _SAMPLE

    def choose(self, level: Level) -> LevelSplits:
        """Return the level's splits.

        At the root, --first or a split for rare classes goes before all else. A large node
        takes the column that clearly wins on a sample, and the others search all their rows.
        """
        if self.splitter.is_forced(level):
            return self.split_on_best(level)
        if level.depth == 0 and (for_rare := self._split_off_rare_classes(level)):
            return for_rare

        splits, winners = LevelSplits.none(level), self._clear_winners(level)
        is_clear = winners >= 0
        if is_clear.any():
            part = level.select(is_clear)
            blocks = self.splitter.blocks_of(winners[is_clear])
            found = self.split_on_best(part, blocks, "it won on a sample of the rows")
            splits = splits.with_part(is_clear, part, found)
        if not is_clear.all():
            part = level.select(~is_clear)
            splits = splits.with_part(~is_clear, part, self._choose_on_all_rows(part))
        return splits

    def _choose_on_all_rows(self, level: Level) -> LevelSplits:
        """Split where the best column has enough bits, and look ahead where in doubt."""
        splitter = self.splitter
        candidates = splitter.candidates(level, self._rough_look.blocks(level))
        column, net_bits = self.best(level, candidates)
        column[net_bits <= self._least_bits(level)] = -1
        splits = splitter.split(level, candidates, column)

        looks_ahead = self._is_in_doubt(level, column, net_bits)
        looks_ahead &= lookahead.has_enough_rows(splitter, level)
        if splitter.min_gain or not looks_ahead.any():
            return splits
        return lookahead.improved(
            splits, splitter, level, candidates, looks_ahead, self.look_ahead_rows
        )

    def _least_bits(self, level: Level) -> Array:
        """Return for each node the net bits that its split must have.

        That is its BIC penalty at least. A split must also be more than slight for a
        table of this size, unless it is strong.
        """
        examples, criterion = self.splitter.examples, self.splitter.criterion
        # A sample shows only its own share of what a split gains in its whole table.
        slight = _SLIGHT_BITS * (examples.n_rows * examples.sampled_share) ** 0.5
        strong_gain = STRONG_SHARE * criterion.impurity(level.sums)
        strong = criterion.bits(strong_gain, level.sums)
        penalty = self.splitter.bic_penalty(level.sums, LENIENCE)
        return np.asarray(np.maximum(penalty, np.minimum(slight, strong)))

    def _split_off_rare_classes(self, root: Level) -> LevelSplits | None:
        """Return the split that best sets the very rare classes apart, if it is strong.

        It gains little beside the splits between common classes. But made after those, it
        would find its few rows scattered over all their leaves.
        """
        labels = root.responses
        is_rare = root.sums[:, 0] < _RARE_SHARE * root.sums.sum()
        if not isinstance(labels, ClassWeights) or labels.size < 3 or not is_rare.any():
            return None

        rare_or_not = ClassWeights(2, is_rare.take(labels.classes), labels.weights)
        root = root.with_responses(rare_or_not)
        candidates = self.splitter.candidates(root)
        column, net_bits = self.best(root, candidates)
        strong = STRONG_SHARE * self.splitter.criterion.impurity(root.sums)
        if net_bits <= strong + self.splitter.bic_penalty(root.sums):
            return None
        reason = "it sets rare classes apart"
        return self.splitter.split(root, candidates, column, reason)

    def _clear_winners(self, level: Level) -> Array:
        """Return each large node's best column on a sample, or -1 if that is unclear."""
        examples, winners = self.splitter.examples, np.full(level.size, -1)
        most_categories = examples.sizes[~examples.is_numeric].max(initial=0)
        n_rows = max(_SAMPLE, ROWS_FOR_A_SHARE * most_categories)
        if len(level.rows) < _LARGE_NODE * n_rows:
            return winners
        is_large = level.real_rows >= _LARGE_NODE * n_rows
        if is_large.any():
            sample = level.sample(examples, n_rows).select(is_large)
            column, net_bits = self.best(sample, self.splitter.candidates(sample))
            winners[is_large] = np.where(net_bits >= _CLEAR_BITS, column, -1)
        return winners

    @cached_property
    def _rough_look(self) -> RoughLook:
        return RoughLook(self.splitter)

    def _is_in_doubt(self, level: Level, column: Array, net_bits: Array) -> Array:
        """Return for each node whether to look ahead: it found no split, but matters.

        A node matters if it has a good share of the table, or many rows of mixed classes.
        """
        rows, all_rows = level.real_rows, self.splitter.examples.n_rows
        matters = rows >= _LOOK_AHEAD_SHARE * all_rows
        if isinstance(level.responses, ClassWeights):
            fewest = max(_MIXED_LOOK_AHEAD_SHARE * all_rows, lookahead.LEAST_SAMPLE)
            matters |= self._is_mixed(level) & (rows >= fewest)
        return np.asarray(matters & (column < 0))

    def _is_mixed(self, level: Level) -> Array:
        """Return for each node whether much of the table's impurity is left in its rows."""
        left = self._impurity_of_a_row(level)
        return np.asarray(left > STRONG_SHARE * self._root_impurity)

    @cached_property
    def _root_impurity(self) -> float:
        return float(self._impurity_of_a_row(Level.roots(self.splitter.examples))[0])

    def _impurity_of_a_row(self, level: Level) -> Array:
        criterion = self.splitter.criterion
        return np.asarray(criterion.impurity(level.sums) / criterion.weight(level.sums))


class Foresight(Evidence):
    """Looks ahead at every node that is still well mixed and has no strong split."""

    # A level looks ahead on more rows than usual, since early mistakes cost most.
    look_ahead_rows = 25_000

    def _clear_winners(self, level: Level) -> Array:
        """Let no column win on a sample, so that every node may look ahead."""
        return np.full(level.size, -1)

    def _is_in_doubt(self, level: Level, column: Array, net_bits: Array) -> Array:
        strong = STRONG_SHARE * self.splitter.criterion.impurity(level.sums)
        return np.asarray(self._is_mixed(level) & (net_bits < strong))
