"""From a grown tree's arrays to a model, whose tests are on values and not on codes.

Brackets give an array's axes. `is_split` [node] marks the splits that pruning kept.
*Real* rows are the table's, without any that a teacher made up. A *code* is a category's
index in its column, and the code after the last means a missing value. A node's
`otherwise` is the child for values that no branch lists. A *fallback* leaf is one that is
added just for those.

A model's `stats.sums` are each class's weight, or for amounts the weight, the total and
the squared distances from the mean.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.growing import GrownTree
from id3gen.learn.probabilities import SelectionBias, SplitKey, bias_in
from id3gen.learn.runs import Runs
from id3gen.learn.statistics import stats_by_leaf, with_own_stats
from id3gen.learn.thresholds import threshold
from id3gen.model.building import collector_paused
from id3gen.model.column import Column, Interval
from id3gen.model.model import Method, Model, Result
from id3gen.model.objectives import Amounts, Objective
from id3gen.model.parts import Branch, DecisionTree, Node, Stats
from id3gen.parallel import parallel_map
from id3gen.schema.table import Feature, Table

# With more categories than this, the commonest is a poor guess for a missing or unseen one.
_MANY_CATEGORIES = 20

Reasons = dict[SplitKey, str]
"""Why a split was chosen, by its column's name and its rows, if not for its own gain."""


class Assembled(NamedTuple):
    model: Model
    reasons: Reasons
    bias: SelectionBias
    """The overfitting that the model's probabilities were corrected for."""


@collector_paused()
def assemble(
    tree: GrownTree, is_split: Array, table: Table, method: Method
) -> Assembled:
    """Return the finished model. The table's rows alone give its counts and answers."""
    drafted, bias = draft(tree, is_split, table, method), bias_in(table)
    model = with_own_stats(drafted.tidied(), bias)
    has_fallback_leaves = len(drafted.nodes) > tree.size
    if has_fallback_leaves:
        model = _with_fallback_answers(model)

    # Tidying renumbers the nodes, so a split's reason is kept under its column and its rows.
    leaf_rows = [n.stats.rows if n.stats else 0 for n in drafted.nodes[: tree.size]]
    rows = tree.add_upward(np.array(leaf_rows, float))
    reasons = {}
    for node in np.flatnonzero(is_split & (tree.reason != "")):
        name = table.features[tree.column[node]].column.name
        reasons[name, round(rows[node])] = tree.reason[node]
    return Assembled(model, reasons, bias)


@collector_paused()
def draft(tree: GrownTree, is_split: Array, table: Table, method: Method) -> Model:
    """Return a model that can route rows, with its nodes numbered as in the grown tree.

    Only its leaves have counts. After those nodes come any fallback leaves, with no answer yet.
    """
    # The table's rows are the tree's first examples, before any that a teacher made up.
    leaves = tree.pruned_to(is_split).take(tree.leaf[: len(table.labels)])
    leaf_stats = stats_by_leaf(
        table.objective, leaves, table.labels, table.weights, table.counts
    )
    objective = _with_decimal_places(table.objective, list(leaf_stats.values()))
    nodes = [Node()] * tree.size
    for leaf, stats in leaf_stats.items():
        nodes[leaf] = Node(objective.answer(stats.sums), stats)

    maker = _SplitMaker(tree, is_split, table, leaves, leaf_stats, method == "classic")
    for node in np.flatnonzero(is_split).tolist():
        nodes[node] = maker.split(node, fallback=len(nodes))
        uses_fallback = nodes[node].otherwise == len(nodes)
        if uses_fallback:
            nodes.append(Node())
    results, columns = (Result(table.label, objective),), tuple(maker.columns.values())
    return Model(results, columns, (DecisionTree(tuple(nodes)),), method)


def _with_decimal_places(objective: Objective, leaves: list[Stats]) -> Objective:
    """For amounts, set the decimal places to show two digits of the leaves' RMS error.

    An error of 0.35 gives 2 places, and one of 350 gives -1, which rounds to tens.
    """
    if not isinstance(objective, Amounts):
        return objective
    weight = sum(objective.weight(stats.sums) for stats in leaves)
    squared_error = sum(objective.impurity(stats.sums) for stats in leaves)
    if not 0 < squared_error < math.inf:
        return objective
    # Halving the logarithm takes the root of the mean squared error.
    error_exponent = math.floor(math.log10(squared_error / weight) / 2)
    return replace(objective, places=1 - error_exponent)


def _with_fallback_answers(model: Model) -> Model:
    """Give each fallback leaf, which is one with no rows, its parent's answer."""
    nodes = list(model.nodes)
    for node in model.nodes:
        if node.column and node.stats and not nodes[node.otherwise].stats:
            answer = model.objective.answer(node.stats.sums)
            nodes[node.otherwise] = replace(nodes[node.otherwise], answer=answer)
    return model.with_nodes(nodes)


class _Ranges(NamedTuple):
    """What an ordered column holds in each node's real rows. NaN means no value."""

    lowest: list[float]
    highest: list[float]
    has_missing: list[bool]


class _Tests(NamedTuple):
    branches: list[Branch]
    missing_child: int | None
    """Where the missing values went, if the node had any."""


@dataclass(frozen=True)
class _SplitMaker:
    tree: GrownTree
    is_split: Array
    table: Table
    leaves: Array
    """[real row]: the leaf that it reaches in the pruned tree."""
    leaf_stats: dict[int, Stats]
    is_classic: bool

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The columns that are split on, as a model describes them."""
        return self.table.described(self._features)

    def split(self, node: int, fallback: int) -> Node:
        """Return the model's node for one split of the grown tree.

        `otherwise` is the child that the node's missing values took. If it had none, a
        classic split on categories uses `fallback`, the number for a new leaf, and any
        other split uses `_usual_child`.
        """
        column = self.columns[self.table.features[self.tree.column[node]].column.name]
        if column.has_order:
            branches, otherwise = self._by_threshold(node, column)
        else:
            branches, otherwise = self._by_category(node, column)

        is_multiway = self.is_classic and not column.has_order
        if otherwise is None:
            otherwise = fallback if is_multiway else self._usual_child(column, branches)
        has_made_up_rows = len(self.tree.leaf) > len(self.leaves)
        if has_made_up_rows and not column.has_order:
            branches = [
                self._with_real_values(column, b) if b.child == otherwise else b
                for b in branches
            ]
        return Node(column=column, branches=tuple(branches), otherwise=otherwise)

    def _usual_child(self, column: Column, branches: list[Branch]) -> int:
        """Return the child for the column's typical value, or else the one of most rows."""
        if column.has_order or len(column.spellings) <= _MANY_CATEGORIES:
            for test, child in branches:
                if column.typical in test:
                    return child
        return max((child for _, child in branches), key=self._rows.item)

    def _with_real_values(self, column: Column, branch: Branch) -> Branch:
        """Drop the branch's categories that only made-up rows took, unless that is all."""
        is_below = np.arange(self.tree.size) == branch.child
        for level in self.tree.below_roots:
            is_below[level] |= is_below[self.tree.parent[level]]
        codes = set(self._features[column.name].codes[is_below[self.leaves]].tolist())
        values = frozenset(str(v) for v in branch.test if column.codes[str(v)] in codes)
        return Branch(values or branch.test, branch.child)

    def _by_category(self, node: int, column: Column) -> _Tests:
        """Return a branch for each child, which lists the categories that go to it."""
        codes, branch_of = self._members[node]
        names, first_child = list(column.spellings), int(self.tree.first_child[node])
        missing_child = None
        values: defaultdict[int, list[str]] = defaultdict(list)
        for code, branch in zip(codes, branch_of):
            if code < len(names):
                values[first_child + branch].append(names[code])
            else:
                missing_child = first_child + branch
        tests = {child: frozenset(own) for child, own in values.items()}

        # If one value is set against many, the values that this node never saw join the many.
        is_one_against_rest = 1 in (branch_of.count(0), branch_of.count(1))
        n_values = sum(map(len, tests.values()))
        if not self.is_classic and is_one_against_rest and n_values > _MANY_CATEGORIES:
            absent = frozenset(names).difference(*tests.values())
            many = max(tests, key=lambda child: len(tests[child]))
            tests[many] |= absent
        return _Tests([Branch(t, child) for child, t in tests.items()], missing_child)

    def _by_threshold(self, node: int, column: Column) -> _Tests:
        """Return the branches of a cut between the low child's values and the high one's.

        If one child has only missing values, the other's branch takes every value.
        """
        low = int(self.tree.first_child[node])
        high, ranges = low + 1, self._ranges[column.name]
        below, above = ranges.highest[low], ranges.lowest[high]

        missing_child: int | None
        if math.isnan(below):
            intervals, missing_child = {high: Interval()}, low
        elif math.isnan(above):
            intervals, missing_child = {low: Interval()}, high
        else:
            cuts = self.table.cuts.get(column.name, ())
            limit = threshold(column, below, above, self.is_classic, cuts)
            intervals = {low: Interval(high=limit), high: Interval(low=limit)}
            with_missing = (child for child in (high, low) if ranges.has_missing[child])
            missing_child = next(with_missing, None)

        branches = []
        for child, interval in intervals.items():
            if column.is_numeric:
                branches.append(Branch(interval, child))
            else:  # An ordered category is cut by its codes, so list the levels that fit.
                codes = column.codes.items()
                levels = (level for level, code in codes if float(code) in interval)
                branches.append(Branch(frozenset(levels), child))
        return _Tests(branches, missing_child)

    @cached_property
    def _features(self) -> dict[str, Feature]:
        """The table's features that are split on, by name."""
        indexes = np.unique(self.tree.column[self.is_split])
        features = [self.table.features[index] for index in indexes]
        return {feature.column.name: feature for feature in features}

    @cached_property
    def _members(self) -> dict[int, tuple[list[int], list[int]]]:
        """For each split on unordered categories: its sorted codes, and each one's branch."""
        has_order = np.array([f.column.has_order for f in self.table.features])
        is_wanted = self.is_split & ~has_order[self.tree.column]
        node, code, branch = self.tree.members.where(is_wanted[self.tree.members.node])
        order = np.lexsort((code, node))
        runs = Runs.of(node[order])  # Each node's stretch of the sorted arrays.
        nodes, codes, branches = (a[order].tolist() for a in (node, code, branch))
        return {
            nodes[start]: (codes[start:end], branches[start:end])
            for start, end in zip(runs.starts.tolist(), (runs.lasts + 1).tolist())
        }

    @cached_property
    def _rows(self) -> Array:
        """[node]: how many real rows it has."""
        rows = np.zeros(self.tree.size)
        rows[list(self.leaf_stats)] = [stats.rows for stats in self.leaf_stats.values()]
        return self.tree.add_upward(rows)

    @cached_property
    def _ranges(self) -> dict[str, _Ranges]:
        ordered = [f for f in self._features.values() if f.column.has_order]
        found = parallel_map(self._ranges_of, ordered, len(self.leaves))
        return {feature.column.name: ranges for feature, ranges in zip(ordered, found)}

    def _ranges_of(self, feature: Feature) -> _Ranges:
        """Return an ordered column's range at each node, found at the leaves and passed up."""
        numbers, tree = feature.inputs(), self.tree
        # Use the codes, with NaN for a missing value.
        if not feature.column.is_numeric:
            numbers = np.where(numbers < feature.size, numbers, np.nan)
        lowest, highest = np.full((2, tree.size), np.nan)
        np.fmin.at(lowest, self.leaves, numbers)
        np.fmax.at(highest, self.leaves, numbers)
        n_missing = np.bincount(self.leaves[np.isnan(numbers)], minlength=tree.size)
        return _Ranges(
            lowest=tree.add_upward(lowest, np.fmin).tolist(),
            highest=tree.add_upward(highest, np.fmax).tolist(),
            has_missing=(tree.add_upward(n_missing) > 0).tolist(),
        )
