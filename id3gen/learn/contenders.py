"""A rough first look at many columns of numbers, so that only the best few are searched finely.

In a few wide bins, a whole level's histograms fit in one table [statistic, column, node, bin].
That table is kept for the next level, where only the smaller of two siblings has to be counted:
the other's histogram is their parent's less that one. Sums are exact, so nothing is lost by it.

A *level* is the nodes at one depth. A *block* is an array of column numbers to search
together: [column, 1], or [column, node] if each node has its own.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.binning import ROUGH_BINS, rough_bins
from id3gen.learn.counting import MANY_CLASSES, Level, histograms_in, tabulate, to_count
from id3gen.learn.search import Splitter
from id3gen.parallel import MOST_THREADS, gathered, parallel_map

# From this many fine histograms in a level, a rough look first saves a third of the time.
_MANY_HISTOGRAMS = 600
# This many of each node's best columns in the rough look are then searched finely.
_CONTENDERS = 3


class RoughLook:
    """Picks the columns worth searching at each level of one tree, from the top down."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter, examples = splitter, splitter.examples
        self._has_many_bins = examples.is_numeric & (examples.sizes > 2 * ROUGH_BINS)
        self._columns = np.flatnonzero(self._has_many_bins)
        self._codes: Array | None = None
        # These are of the last level that was looked at.
        self._depth = -1
        self._table: Array = np.zeros(0)
        self._node_of_row: Array = np.zeros(0, np.intp)

    def blocks(self, level: Level) -> list[Array] | None:
        """Return blocks of each node's most promising columns, or None to search them all.

        Only columns of numbers with many bins are weeded out, and all others are kept.
        """
        splitter = self._splitter
        if len(self._columns) * level.size < _MANY_HISTOGRAMS:
            return None
        if splitter.examples.design_effects is not None:
            # Clustered rows overstate gains, which then say little of which column will win.
            return None

        shape = len(self._columns), level.size
        table = self._advance_table(level)
        histograms = histograms_in(table, np.full(shape, ROUGH_BINS))
        directions = splitter.directions_of(self._columns.repeat(level.size))
        rough = splitter.finder.by_threshold(histograms, directions)

        # Earlier splits may have left a column too few rough bins to be judged by. Its
        # penalty is then under a bit, and it goes through besides the best.
        is_unjudged = rough.penalty.reshape(shape) < 1
        promise = np.where(is_unjudged, np.inf, rough.gain.reshape(shape))
        ranking = np.argsort(-promise, axis=0, kind="stable")
        n_unjudged = np.average(is_unjudged.sum(axis=0), weights=level.real_rows)
        best = self._columns[ranking[: round(_CONTENDERS + n_unjudged)]]
        # `best` is [rank, node], and each rank makes a block [1, node].
        contenders = [columns[None] for columns in best]
        return splitter.blocks(level, ~self._has_many_bins) + contenders

    def _advance_table(self, level: Level) -> Array:
        """Return the level's rough table, and keep it in place of the last level's."""
        larger, smaller, parents = self._siblings(level)
        is_counted = np.ones(level.size, bool)
        is_counted[larger] = False
        counted = self._count(level.select(is_counted))
        n_statistics, n_columns, _, n_bins = counted.shape
        table = np.empty((n_statistics, n_columns, level.size, n_bins), counted.dtype)
        table[:, :, is_counted] = counted
        if len(larger):
            table[:, :, larger] = self._table[:, :, parents] - table[:, :, smaller]

        self._depth, self._table = level.depth, table
        self._node_of_row = np.full(self._splitter.examples.codes.shape[1], -1)
        self._node_of_row[level.rows] = level.nodes
        return table

    def _siblings(self, level: Level) -> tuple[Array, Array, Array]:
        """Return the heavier and the lighter of each two siblings, and their parent.

        All three are [pair], and the parent is numbered as in the kept table. If that
        table cannot be used, there are no pairs.
        """
        parent = np.full(level.size, -1)
        # With many classes, each node numbers its own, so their sums cannot be subtracted.
        has_same_classes = self._splitter.examples.responses.size <= MANY_CLASSES
        has_parents_table = level.depth > 0 and self._depth == level.depth - 1
        if has_parents_table and has_same_classes:
            parent[level.nodes] = self._node_of_row.take(level.rows)
        # Siblings lie side by side, and a parent of -1 is unknown.
        first = np.flatnonzero((parent[:-1] == parent[1:]) & (parent[1:] >= 0))
        second = first + 1
        weight = self._splitter.criterion.weight(level.sums)
        is_first_larger = weight[first] > weight[second]
        larger = np.where(is_first_larger, first, second)
        return larger, np.where(is_first_larger, second, first), parent[first]

    def _count(self, level: Level) -> Array:
        """Count the level's rows into a rough table. The first call makes the rough codes."""
        examples, finder = self._splitter.examples, self._splitter.finder
        if self._codes is None:
            rough = [
                rough_bins(examples.codes[c], examples.sizes[c]) for c in self._columns
            ]
            self._codes = np.array(rough)
        counted = to_count(level, finder.criterion.searched, bool(finder.min_leaf))

        def count_block(codes: Array) -> Array:
            codes = gathered(codes, level.rows)
            width = ROUGH_BINS + 1
            return np.concatenate(
                [tabulate(c, level.nodes, codes, level.size, width) for c in counted]
            )

        blocks = np.array_split(self._codes, min(MOST_THREADS, len(self._codes)))
        cells_in_a_block = len(level.rows) * len(blocks[0])
        return np.hstack(parallel_map(count_block, blocks, cells_in_a_block))
