"""The two methods of growing a tree: classic and pruned."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import bias, costs, many_values, pruning, teacher
from id3gen.learn.assemble import Assembled, assemble
from id3gen.learn.counting import Level
from id3gen.learn.criterion import Criterion, Variance, xlogx
from id3gen.learn.evidence import Evidence, Foresight, Greedy, has_few_values
from id3gen.learn.growing import (
    GrownTree,
    Progress,
    grow,
    quietly,
    splitter_for,
)
from id3gen.learn.search import TIE, Candidates, Choice, Splitter, leftmost_best
from id3gen.options import Settings
from id3gen.schema.table import Table

# A tree this large may have been led astray by its first splits.
_MANY_SPLITS = 100
_TINY_BRANCH = 5
_ROUNDS = 3
# A policy ranks the leaves, and merges most of them afterwards, so it can afford more.
_POLICY_LEAF_COST = 0.5
# Chance alone gives a split this many bits one time in twenty.
_LEAST_BITS = 2.77


def grown(table: Table, settings: Settings, progress: Progress = quietly) -> Assembled:
    method = _pruned_model if settings.method == "pruned" else _classic_model
    return method(table, settings, progress)


@dataclass(frozen=True)
class Classic:
    """Splits every node whose labels differ, even at no gain, so that it learns XOR."""

    splitter: Splitter
    labels: Array
    by_ratio: bool = False

    def may_split(self, level: Level) -> Array:
        labels = self.labels.take(level.rows)
        some = np.empty(level.size, labels.dtype)
        some[level.nodes] = labels
        differs = labels != some.take(level.nodes)
        return np.asarray(np.bincount(level.nodes[differs], minlength=level.size) > 0)

    def choose(self, level: Level) -> Choice:
        candidates = self.splitter.candidates(level)
        allowed = self.splitter.allowed(level, candidates.gain)
        merit = np.where(allowed, self.merit(level, candidates), -np.inf)
        return self.splitter.split(level, candidates, leftmost_best(merit, TIE))

    def merit(self, level: Level, candidates: Candidates) -> Array:
        """[column, node]: the gain for each unit of weight, or the gain ratio."""
        if self.by_ratio:
            return np.asarray(candidates.gain / self.split_information(candidates))
        weight = self.splitter.criterion.weight(level.sums)
        return np.asarray(candidates.gain / weight)

    def split_information(self, candidates: Candidates) -> Array:
        """[column, node]: the entropy of the branches' sizes, times the weight."""
        information = np.zeros(candidates.gain.shape)
        for columns, (*_, cells, branch) in candidates.blocks:
            groups = cells.groups
            weight = self.splitter.search.weight(cells.figures)
            sizes = np.bincount(
                groups.repeat(groups.starts) + branch, weight, len(weight)
            )
            found = xlogx(groups.total(sizes)) - groups.total(xlogx(sizes))
            information[columns[:, 0]] = found.reshape(len(columns), -1)
        return np.maximum(information, 1e-300)


def classic_strategy(table: Table, settings: Settings) -> Classic:
    splitter = splitter_for(table, settings, is_classic=True)
    return Classic(splitter, table.labels, settings.criterion == "ratio")


def _classic_model(table: Table, settings: Settings, progress: Progress) -> Assembled:
    strategy = classic_strategy(table, settings)
    tree = grow(strategy, settings.max_depth, progress)
    is_split = tree.column >= 0
    if settings.max_leaves:
        errors = strategy.splitter.criterion.errors(tree.sums, tree.sums)
        extra = _fallback_rules(tree, strategy.splitter)
        is_split = pruning.within_budget(
            tree, is_split, errors, settings.max_leaves, extra
        )
    return assemble(tree, is_split, table, "classic")


def _fallback_rules(tree: GrownTree, splitter: Splitter) -> Array:
    """[node]: 1 if its split will get a leaf just for missing and unseen values."""
    examples, (node, code, _) = splitter.examples, tree.members
    rules = ~examples.is_numeric[tree.column]
    rules[node[code == examples.sizes[tree.column[node]]]] = False
    return rules


class Pruned(NamedTuple):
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
        leaves = pruning.leaves_of(self.tree, self.is_split)
        return max(float(self.errors[leaves].sum()), 0.0)


def pools_for(splitter: Splitter, settings: Settings) -> many_values.Pools:
    return many_values.pools_of(
        splitter, lambda plain: _Learner(plain, settings, quietly).leaves()
    )


def _pruned_model(table: Table, settings: Settings, progress: Progress) -> Assembled:
    if is_small := teacher.is_small(table):
        table = teacher.distinct_rows(table)
    splitter = splitter_for(table, settings, is_classic=False)
    pools = pools_for(splitter, settings)
    learner = _Learner(many_values.pooled(splitter, pools), settings, progress)
    tree = learner.grow(Evidence(learner.splitter))
    is_split = learner.significant(tree, costs.robust_bits(tree, learner.criterion))
    if not is_split[0]:
        return assemble(tree, is_split, table, "pruned")
    if is_small:
        best = learner.without_outliers(
            learner.pruned(
                tree,
                learner.significant(
                    tree,
                    costs.explained_bits(tree, learner.criterion)
                    - np.log2(max(learner.criterion.freedom(tree.sums)[0], 1)) / 2,
                ),
            )
        )
        best = learner.with_teacher(best)
    else:
        best = learner.with_foresight(learner.pruned(tree, tree.column >= 0))
        best = learner.without_outliers(best)
    best = learner.without_idle_splits(best)
    if settings.max_leaves:
        # A policy may need one more rule to fill its budget.
        most = max(settings.max_leaves - bool(settings.max_share), 1)
        best = learner.within_budget(best, most)
    tree = many_values.spelled_out(best.tree, pools, splitter.examples.sizes)
    return assemble(tree, best.is_split, table, "pruned")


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
        """In a branch of noisy labels, unless --min-leaf says. One outlier sways a mean."""
        if self.splitter.search.min_leaf or not isinstance(self.criterion, Variance):
            return 0
        return min(int(self.splitter.examples.n_rows / 100), _TINY_BRANCH)

    def grow(self, strategy: Greedy) -> GrownTree:
        return grow(strategy, self.settings.max_depth, self.progress)

    def cheapest(self, tree: GrownTree, loss: Array, split_cost: Array) -> Array:
        return pruning.cheapest(tree, loss, split_cost, self.splitter.first is not None)

    def significant(self, tree: GrownTree, bits: Array) -> Array:
        """The part of the tree that explains more bits than it takes to describe."""
        cost = costs.description_length(tree, self.splitter) - bits
        return self.cheapest(tree, np.zeros(tree.size), cost)

    def leaf_cost(self, tree: GrownTree, errors: float) -> float:
        cost = costs.leaf_cost(self.criterion, tree.sums[:, 0], errors)
        return cost * _POLICY_LEAF_COST if self.settings.has_policy else cost

    def pruned(self, tree: GrownTree, may_stay: Array) -> Pruned:
        errors = self.criterion.errors(tree.sums, tree.sums)
        loss = costs.leaf_loss(self.criterion, tree.sums, errors)
        if_sure = costs.cost_if_sure(tree, self.splitter, errors)
        is_tiny = costs.has_branch_under(tree, self.splitter, self.fewest_rows)
        # A leaf's cost depends on the errors that are left, which each round measures anew.
        found = Pruned(tree, np.zeros(tree.size, bool), errors, tree.sums)
        for _ in range(_ROUNDS):
            each = self.leaf_cost(tree, found.errors_left)
            tiny_cost = bias.optimism(self.criterion) * each
            cost = np.where(is_tiny, tiny_cost, np.minimum(each, if_sure))
            is_split = self.cheapest(tree, loss, np.where(may_stay, cost, np.inf))
            found = found._replace(is_split=is_split)
        return found

    def leaves(self) -> Array:
        """[row]: its leaf in a plain pruned tree."""
        tree = self.grow(Evidence(self.splitter))
        return tree.pruned_to(self.pruned(tree, tree.column >= 0).is_split).take(
            tree.leaf
        )

    def without_outliers(self, plain: Pruned) -> Pruned:
        """Grown again with no tiny branch, if noisy amounts gave much to such branches.

        Any column can set one or two rows apart, so theirs say nothing of new rows.
        """
        search, tree, left = self.splitter.search, plain.tree, plain.errors_left
        if self.fewest_rows < 2:
            return plain
        is_tiny = plain.is_split & costs.has_branch_under(
            tree, self.splitter, self.fewest_rows
        )
        if not is_tiny.any() or left < plain.errors[0] / 100:
            return plain
        search = replace(search, min_leaf=self.fewest_rows - 1e-9)
        tree = self.grow(Evidence(replace(self.splitter, search=search)))
        return self.pruned(tree, tree.column >= 0)

    def with_foresight(self, plain: Pruned) -> Pruned:
        """The tree that looks ahead past weak splits, if it is cheaper than the plain one."""
        columns = plain.tree.column[plain.is_split]
        open_to_change = has_few_values(self.splitter.examples)[columns].sum()
        if open_to_change < _MANY_SPLITS or isinstance(self.criterion, Variance):
            return plain
        tree = self.grow(Foresight(self.splitter))
        each = self.leaf_cost(tree, plain.errors_left)
        rivals = plain, self.pruned(tree, tree.column >= 0)
        return min(rivals, key=lambda own: own.errors_left + each * own.n_leaves)

    def with_teacher(self, plain: Pruned) -> Pruned:
        """The tree that a forest teaches, unless the plain one knows better than the forest."""
        # A forest would blur small amounts that lie beside large ones.
        is_free = costs.cost_if_sure(plain.tree, self.splitter, plain.errors) == 0
        if plain.errors_left < 1e-9 or (plain.is_split & is_free).any():
            return plain
        lesson = teacher.teach(self.splitter.examples, self.criterion)
        each = self.leaf_cost(plain.tree, lesson.errors)
        optimism = bias.optimism(self.criterion)
        if plain.errors_left + optimism * each * plain.n_leaves <= lesson.errors:
            return plain

        # A leaf answers by its real rows, so it must have some.
        search = self.splitter.search
        search = replace(
            search, min_leaf=max(search.min_leaf, max(self.fewest_rows, 2) - 1e-9)
        )
        splitter = replace(self.splitter, examples=lesson.examples, search=search)
        tree = self.grow(teacher.Student(splitter))
        tree.reason[:] = "it did best on the rows that a forest taught"
        real = self.splitter.examples
        own = real.responses.add_up(tree.leaf[: real.codes.shape[1]], tree.size)
        real_sums = tree.add_upward(own)
        errors = self.criterion.errors(tree.sums, real_sums)
        loss = costs.leaf_loss(self.criterion, tree.sums, errors)
        usual_bits = bias.selection_bits(len(real.sizes))
        cost = each * np.maximum(tree.penalty / usual_bits, 1)
        return Pruned(tree, self.cheapest(tree, loss, cost), errors, real_sums)

    def without_idle_splits(self, found: Pruned) -> Pruned:
        """Less the splits that neither mend an error in the real rows nor rank them."""
        tree = replace(found.tree, sums=found.real_sums)
        errors = self.criterion.errors(tree.sums, tree.sums)
        mends = errors - tree.total_of_children(errors) > 1e-9 * (1 + errors)
        bits = costs.explained_bits(tree, self.criterion)
        # One that mends is worth all the splits on the way to it.
        bits[mends] = tree.size * _LEAST_BITS
        cost = np.where(found.is_split, _LEAST_BITS - bits, np.inf)
        return found._replace(is_split=self.cheapest(tree, np.zeros(tree.size), cost))

    def within_budget(self, found: Pruned, budget: int) -> Pruned:
        tree = found.tree
        loss = costs.leaf_loss(self.criterion, tree.sums, found.errors)
        is_split = pruning.within_budget(tree, found.is_split, loss, budget)
        return self.without_idle_splits(found._replace(is_split=is_split))
