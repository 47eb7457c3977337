"""Growing a tree by its method. The classic one is here: ID3, C4.5's ratio or CART's index.

A *level* is the nodes at one depth. A histogram has a bin for each value of one column at
one node, and `runs` marks off each histogram's bins.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from dataclasses import dataclass

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import pruning
from id3gen.learn.assemble import Assembled, assemble
from id3gen.learn.counting import Level
from id3gen.learn.criterion import TIE, leftmost_best, xlogx
from id3gen.learn.growing import GrownTree, Progress, grow, quietly, splitter_for
from id3gen.learn.pruned import pruned_model
from id3gen.learn.search import Candidates, LevelSplits, Splitter
from id3gen.options import Settings
from id3gen.schema.table import Table


def grown(table: Table, settings: Settings, progress: Progress = quietly) -> Assembled:
    """Return the pruned or the classic tree, as the settings say, as a model."""
    if settings.method == "pruned":
        return pruned_model(table, settings, progress)
    tree, is_split = classic_tree(table, settings, progress)
    return assemble(tree, is_split, table, "classic")


@dataclass(frozen=True)
class Classic:
    """Splits every node whose labels differ, even at no gain, so that it learns XOR."""

    splitter: Splitter
    labels: Array
    by_ratio: bool = False

    def may_split(self, level: Level) -> Array:
        """Return for each node whether its rows have more than one label."""
        labels = self.labels.take(level.rows)
        one_label = np.empty(level.size, labels.dtype)
        # Each node keeps the label of any one of its rows.
        one_label[level.nodes] = labels
        differs = labels != one_label.take(level.nodes)
        return np.asarray(np.bincount(level.nodes[differs], minlength=level.size) > 0)

    def choose(self, level: Level) -> LevelSplits:
        candidates = self.splitter.candidates(level)
        allowed = self.splitter.allowed(level, candidates.gain)
        merit = np.where(allowed, self.merit(level, candidates), -np.inf)
        return self.splitter.split(level, candidates, leftmost_best(merit, TIE))

    def merit(self, level: Level, candidates: Candidates) -> Array:
        """Return the gain for each unit of weight, or the gain ratio, as [column, node]."""
        if self.by_ratio:
            return np.asarray(candidates.gain / self.split_information(candidates))
        return np.asarray(candidates.gain / self.splitter.criterion.weight(level.sums))

    def split_information(self, candidates: Candidates) -> Array:
        """Return the gain ratio's divisor [column, node].

        It is the entropy of the sizes of a split's branches, times the node's weight.
        """
        information = np.zeros(candidates.gain.shape)
        for columns, splits in candidates.blocks:
            runs = splits.histograms.runs
            weight = self.splitter.finder.weight(splits.histograms.stats)
            # A split has no more branches than bins. So the weight of its branch b is added
            # up in the slot of its histogram's bin b, and `runs` can then total the branches.
            slots = runs.repeat(runs.starts) + splits.branch
            sizes = np.bincount(slots, weight, runs.size)
            entropy = xlogx(runs.total(sizes)) - runs.total(xlogx(sizes))
            information[columns[:, 0]] = entropy.reshape(columns.shape)
        return np.maximum(information, 1e-300)


def classic_strategy(table: Table, settings: Settings) -> Classic:
    splitter = splitter_for(table, settings, is_classic=True)
    return Classic(splitter, table.labels, settings.criterion == "ratio")


def classic_tree(
    table: Table, settings: Settings, progress: Progress
) -> tuple[GrownTree, Array]:
    """Return the classic tree, and which of its splits --max-leaves has room for."""
    strategy = classic_strategy(table, settings)
    tree = grow(strategy, settings.max_depth, progress)
    if not settings.max_leaves:
        return tree, tree.has_children

    # A split on categories gets a fallback rule, unless it has a branch for missing values.
    examples, (node, code, _) = strategy.splitter.examples, tree.members
    has_fallback = ~examples.is_numeric[tree.column]
    is_missing_code = code == examples.sizes[tree.column[node]]
    has_fallback[node[is_missing_code]] = False
    errors = strategy.splitter.criterion.errors(tree.sums)
    return tree, pruning.within_budget(
        tree, tree.has_children, errors, settings.max_leaves, has_fallback
    )
