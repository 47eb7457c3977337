"""The pruned method: a small tree that is right on new rows.

It grows and prunes a plain tree, and then tries to do better. A small table is grown again
with a forest as its teacher, and a large and tangled one with more looking ahead.

A split stays if it saves more *loss* than its *cost*, and `is_split` [node] marks those
that do. Evidence is measured in bits. *Real* rows are the table's, without any that the
teacher made up. A *tiny* branch has fewer than `fewest_rows`. Node 0 is the root.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import bias, costs, lookahead, many_values, pruning, teacher
from id3gen.learn.assemble import Assembled, assemble
from id3gen.learn.criterion import Criterion, Variance
from id3gen.learn.evidence import FEWEST_IN_LEAF, Evidence, Foresight, Greedy
from id3gen.learn.growing import GrownTree, Progress, grow, quietly, splitter_for
from id3gen.learn.search import Splitter
from id3gen.options import Settings
from id3gen.schema.table import Table

# A tree this large may have been led astray by its first splits.
_MANY_SPLITS = 100
# A policy ranks the leaves and merges most of them afterwards, so they cost only this share.
_POLICY_LEAF_COST = 0.5
# A leaf's cost is worked out this many times. More would chase the noise in smooth amounts.
_ROUNDS = 3
# Chance gives a split this many bits one time in twenty: a chi-squared of 3.84.
_SIGNIFICANT_BITS = 2.77


class _PrunedTree(NamedTuple):
    tree: GrownTree
    is_split: Array
    errors: Array
    """[node]: what it would get wrong as a leaf."""
    real_sums: Array
    """[statistic, node]: those of the table's own rows, where a teacher added others."""

    @property
    def n_leaves(self) -> int:
        return int(self.is_split.sum()) + 1

    @property
    def errors_left(self) -> float:
        is_leaf = pruning.leaves_of(self.tree, self.is_split)
        return max(float(self.errors[is_leaf].sum()), 0.0)


def pruned_model(table: Table, settings: Settings, progress: Progress) -> Assembled:
    """Grow a tree, prune it, try the improvements that suit its size, and make it a model."""
    is_small = teacher.is_small(table)
    if is_small:
        table = teacher.distinct_rows(table)
    splitter = splitter_for(table, settings, is_classic=False)
    # Rare categories, to be searched as one value.
    pools = pools_for(splitter, settings)
    learner = _Learner(many_values.pooled(splitter, pools), settings, progress)

    tree = learner.grow(Evidence(learner.splitter))
    is_split = learner.significant(tree, costs.robust_bits(tree, learner.criterion))
    if not is_split[0]:  # The labels are noise.
        return assemble(tree, is_split, table, "pruned")

    if is_small:
        best = learner.pruned(tree, may_stay=learner.surely_significant(tree))
        best = learner.with_teacher(learner.without_outliers(best))
    else:
        best = learner.without_outliers(learner.with_foresight(learner.pruned(tree)))
    best = learner.without_idle_splits(best)
    if settings.max_leaves:
        best = learner.within_max_leaves(best, settings.max_leaves)
    tree = many_values.unpooled(best.tree, pools, splitter.examples.sizes)
    return assemble(tree, best.is_split, table, "pruned")


def pools_for(splitter: Splitter, settings: Settings) -> many_values.Pools:
    """Return the categories to search as one value, in each column that has many.

    They are the ones that explain too little of the errors of a plain pruned tree, which
    is grown without such columns.
    """

    def leaf_of_each_row(plain: Splitter) -> Array:
        learner = _Learner(plain, settings, quietly)
        tree = learner.grow(Evidence(plain))
        return tree.pruned_to(learner.pruned(tree).is_split).take(tree.leaf)

    return many_values.weak_values(splitter, leaf_of_each_row)


@dataclass(frozen=True)
class _Learner:
    splitter: Splitter
    settings: Settings
    progress: Progress

    @property
    def criterion(self) -> Criterion:
        return self.splitter.criterion

    @property
    def fewest_rows(self) -> int:
        """The fewest rows for a branch of amounts. It is 0 for classes, or with --min-leaf."""
        if self.settings.min_leaf or not isinstance(self.criterion, Variance):
            return 0
        return costs.fewest_rows(self.splitter.examples.n_rows)

    def grow(self, strategy: Greedy) -> GrownTree:
        return grow(strategy, self.settings.max_depth, self.progress)

    def significant(self, tree: GrownTree, bits: Array) -> Array:
        """Return `is_split` for the splits whose `bits` [node] exceed their description."""
        cost = costs.description_length(tree, self.splitter) - bits
        return self._cheapest(tree, np.zeros(tree.size), cost)

    def surely_significant(self, tree: GrownTree) -> Array:
        """Return the significant splits, by a margin that grows with the classes.

        Many classes give many small nodes a lucky split.
        """
        root_freedom = self.criterion.freedom(tree.sums)[0]
        margin = np.log2(max(root_freedom, 1)) / 2
        bits = costs.explained_bits(tree, self.criterion)
        return self.significant(tree, bits - margin)

    def pruned(self, tree: GrownTree, may_stay: Array | bool = True) -> _PrunedTree:
        """Keep those of the splits in `may_stay` that save more loss than they cost.

        A split costs less if its own rows are clean, and more if it has a tiny branch.
        """
        errors = self.criterion.errors(tree.sums)
        loss = costs.leaf_loss(self.criterion, tree.sums, errors)
        cost_if_sure = costs.cost_if_sure(tree, self.splitter, errors)
        is_tiny = costs.has_branch_under(tree, self.splitter, self.fewest_rows)

        # A leaf's cost depends on the errors that are left, which each round measures anew.
        found = _PrunedTree(tree, np.zeros(tree.size, bool), errors, tree.sums)
        for _ in range(_ROUNDS):
            leaf_cost = self._leaf_cost(tree, found.errors_left)
            cost = np.minimum(leaf_cost, cost_if_sure)
            cost[is_tiny] = bias.optimism(self.criterion) * leaf_cost
            is_split = self._cheapest(tree, loss, np.where(may_stay, cost, np.inf))
            found = found._replace(is_split=is_split)
        return found

    def without_outliers(self, plain: _PrunedTree) -> _PrunedTree:
        """Grow the tree again with no tiny branch, if it has one and its amounts are noisy.

        Any column can set one or two rows apart, so such a split says nothing of new rows.
        """
        is_tiny = costs.has_branch_under(plain.tree, self.splitter, self.fewest_rows)
        is_almost_exact = plain.errors_left < costs.NEGLIGIBLE * plain.errors[0]
        if self.fewest_rows < FEWEST_IN_LEAF or is_almost_exact:
            return plain
        if not (is_tiny & plain.is_split).any():
            return plain
        return self.pruned(self.grow(Evidence(self._with_min_leaf(self.fewest_rows))))

    def with_foresight(self, plain: _PrunedTree) -> _PrunedTree:
        """Return the tree that looks ahead past weak splits, if it beats the plain one."""
        sizes = self.splitter.examples.sizes[plain.tree.column[plain.is_split]]
        # Looking ahead can only improve splits on columns of few values.
        n_improvable = np.count_nonzero(sizes <= lookahead.MOST_VALUES)
        if n_improvable < _MANY_SPLITS or isinstance(self.criterion, Variance):
            return plain
        rival = self.pruned(self.grow(Foresight(self.splitter)))
        leaf_cost = self._leaf_cost(rival.tree, plain.errors_left)
        return min(plain, rival, key=lambda t: t.errors_left + leaf_cost * t.n_leaves)

    def with_teacher(self, plain: _PrunedTree) -> _PrunedTree:
        """Return a tree grown on the real rows and on more that a random forest labels.

        The plain tree is kept if it is exact, if it has a split among small amounts that a
        forest would blur, or if it beats the forest even after allowing for overfitting.
        """
        is_free = costs.cost_if_sure(plain.tree, self.splitter, plain.errors) == 0
        if plain.errors_left < pruning.TOLERANCE or (plain.is_split & is_free).any():
            return plain
        real = self.splitter.examples
        lesson = teacher.teach(real, self.criterion)
        leaf_cost = self._leaf_cost(plain.tree, lesson.errors)
        optimism = bias.optimism(self.criterion) * leaf_cost * plain.n_leaves
        if plain.errors_left + optimism <= lesson.errors:
            return plain

        # A leaf answers by its real rows, so it must have some.
        splitter = self._with_min_leaf(max(self.fewest_rows, FEWEST_IN_LEAF))
        tree = self.grow(teacher.Student(replace(splitter, examples=lesson.examples)))
        tree.reason[:] = "it did best on the rows that a forest taught"
        real_leaves = tree.leaf[: real.codes.shape[1]]
        real_sums = tree.add_upward(real.responses.add_up(real_leaves, tree.size))
        errors = self.criterion.errors(tree.sums, answered_by=real_sums)
        loss = costs.leaf_loss(self.criterion, tree.sums, errors)
        # A split that was picked from more tries than usual costs more.
        dearness = np.maximum(tree.penalty / bias.selection_bits(real.n_columns), 1)
        is_split = self._cheapest(tree, loss, leaf_cost * dearness)
        return _PrunedTree(tree, is_split, errors, real_sums)

    def without_idle_splits(self, found: _PrunedTree) -> _PrunedTree:
        """Remove the splits that fix no error in the real rows and are not significant."""
        tree = replace(found.tree, sums=found.real_sums)
        errors = self.criterion.errors(tree.sums)
        fixed = errors - tree.total_of_children(errors)
        bits = costs.explained_bits(tree, self.criterion)
        # A split that fixes an error is worth all the splits on the way to it.
        bits[fixed > pruning.TOLERANCE * (1 + errors)] = tree.size * _SIGNIFICANT_BITS
        cost = np.where(found.is_split, _SIGNIFICANT_BITS - bits, np.inf)
        return found._replace(is_split=self._cheapest(tree, np.zeros(tree.size), cost))

    def within_max_leaves(self, found: _PrunedTree, most: int) -> _PrunedTree:
        """Return the part of the tree that loses least with no more than `most` leaves."""
        if self.settings.max_share:  # It may take one more rule to fill that budget.
            most = max(most - 1, 1)
        loss = costs.leaf_loss(self.criterion, found.tree.sums, found.errors)
        is_split = pruning.within_budget(found.tree, found.is_split, loss, most)
        return self.without_idle_splits(found._replace(is_split=is_split))

    def _cheapest(self, tree: GrownTree, loss: Array, split_cost: Array) -> Array:
        """Return the splits that save more loss than they cost. --first keeps the root's."""
        keeps_root = self.splitter.first is not None
        return pruning.cheapest(tree, loss, split_cost, keeps_root)

    def _leaf_cost(self, tree: GrownTree, errors: float) -> float:
        cost = costs.leaf_cost(self.criterion, tree.sums[:, 0], errors)
        return cost * _POLICY_LEAF_COST if self.settings.has_policy else cost

    def _with_min_leaf(self, rows: int) -> Splitter:
        finder = self.splitter.finder
        min_leaf = max(finder.min_leaf, rows - 1e-9)  # Counts may sum to a hair less.
        return replace(self.splitter, finder=replace(finder, min_leaf=min_leaf))
