"""For --like: where the new rows speak against an old tree, a fresh tree takes over.

The fresh tree challenges the old one at each node, from the bottom up. The challenger is
the fresh tree cut down to the rows of that node, and then pruned. It wins if it saves far
more than chance would, and does better than the changes already made further down.

No row is looked at twice. All that is needed is the sums of the rows that each old leaf
shares with each fresh leaf. Both trees are numbered in preorder, so a subtree is a range of
numbers that starts at its root. A subtree's *cost* is its leaves' loss plus a price for each
split. Evidence is measured in bits.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import bias, costs, pruning
from id3gen.learn.criterion import Criterion, Entropy, Variance
from id3gen.learn.examples import examples_of
from id3gen.learn.responses import total_by
from id3gen.learn.shape import TreeShape, shape_of
from id3gen.lower.routing import Inputs, leaves_in
from id3gen.model.model import Model
from id3gen.model.parts import Branch, DecisionTree, Node
from id3gen.options import Settings
from id3gen.schema.table import Table

# A change must explain this many bits besides those of its splits, so one stray row is no reason.
_LEAST_BITS = 9
# In a classic tree any error is evidence, and this cost only lets the old split win a tie.
_TIE = 1e-7


def mended(
    old: DecisionTree,
    old_gains: Array,
    fresh: Model,
    table: Table,
    inputs: Inputs,
    settings: Settings,
    copies: float,
) -> DecisionTree | None:
    """Return the old tree with its beaten subtrees replaced, or None if its root is beaten.

    `old_gains` [node] is the share of its impurity that each old split used to remove.
    If the rows were made up, it takes `copies` of them to count as one real row.
    """
    overlaps = _overlaps(old, fresh.tree, table, inputs, copies)
    criterion = Entropy() if table.classes else Variance()
    bits = bias.selection_bits(len(table.features))
    contest = _Contest(old, old_gains, fresh, overlaps, criterion, settings, bits)
    is_beaten = contest.beaten_nodes()
    if is_beaten[0]:
        return None
    return contest.with_challengers(is_beaten)


class _Overlaps(NamedTuple):
    """Each pair of an old leaf and a fresh one that have rows in common."""

    old_leaf: Array
    fresh_leaf: Array
    sums: Array
    """[statistic, pair]"""
    rows: Array
    """[pair]: how many rows they share."""


def _overlaps(
    old: DecisionTree, fresh: DecisionTree, table: Table, inputs: Inputs, copies: float
) -> _Overlaps:
    """Send every row down both trees, and total the rows by the two leaves they reach."""
    n_rows, n_fresh = len(table.labels), len(fresh.nodes)
    keys = leaves_in(old, inputs, n_rows) * n_fresh + leaves_in(fresh, inputs, n_rows)
    pairs, pair_of_row = np.unique(keys, return_inverse=True)
    # Only the labels are needed, in the form that adds up to sums.
    responses = examples_of(replace(table, features=()), is_sample=True).responses
    return _Overlaps(
        old_leaf=pairs // n_fresh,
        fresh_leaf=pairs % n_fresh,
        sums=responses.add_up(pair_of_row, len(pairs)) / copies,
        rows=total_by(pair_of_row, table.counts, len(pairs)),
    )


def _totals(shape: TreeShape, leaves: Array, values: Array) -> Array:
    """Return totals [..., node] of `values` [..., item], where each item is at a leaf.

    `leaves` [item] names that leaf, and a node's total covers its whole subtree.
    """
    totals = np.zeros((*values.shape[:-1], shape.size))
    np.add.at(totals.T, leaves, values.T)
    return shape.add_upward(totals)


@dataclass(frozen=True)
class _Ancestry:
    """Says which nodes lie below which, in a tree that is numbered in preorder."""

    shape: TreeShape

    @cached_property
    def last_below(self) -> Array:
        """[node]: the last node of its subtree."""
        return self.shape.add_upward(np.arange(self.shape.size), np.maximum)

    def common_ancestors(self, earlier: Array, later: Array) -> Array:
        """Return the lowest common ancestor of each pair, where `earlier <= later`.

        Each earlier node climbs until its subtree reaches as far as the later one.
        """
        ancestors = earlier.copy()
        climbing = np.flatnonzero(self.last_below[ancestors] < later)
        while len(climbing):
            ancestors[climbing] = self.shape.parent[ancestors[climbing]]
            climbing = climbing[self.last_below[ancestors[climbing]] < later[climbing]]
        return ancestors

    def spanning_forest(self, groups: Array, leaves: Array) -> tuple[TreeShape, Array]:
        """Return a forest that has a cut-down copy of this tree for each group, and its keys.

        Group `groups[i]` has the leaf `leaves[i]`. Its copy keeps only its leaves and
        their common ancestors. The keys [forest node] are in ascending order, and each
        is `group * size + the node's number in this tree`.
        """
        size = self.shape.size

        def ancestors_with_previous(keys: Array) -> Array:
            """Return each sorted key's common ancestor with the key before it, as a key.

            The first key of a group gives itself.
            """
            group, node = np.divmod(keys, size)
            later = np.flatnonzero(group[1:] == group[:-1]) + 1
            node[later] = self.common_ancestors(node[later - 1], node[later])
            return np.asarray(group * size + node)

        keys = np.unique(groups * size + leaves)
        keys = np.union1d(keys, ancestors_with_previous(keys))
        # In preorder, a node's common ancestor with the node before it is its parent.
        parent = np.searchsorted(keys, ancestors_with_previous(keys))
        return TreeShape(parent), keys


class _Challengers(NamedTuple):
    """A forest with a tree for each of some old nodes. The arrays are by its nodes."""

    shape: TreeShape
    old_node: Array
    fresh_node: Array
    loss: Array
    impurity: Array
    is_allowed: Array
    """Whether the limits on the tree allow its split."""


class _Pruned(NamedTuple):
    """The challengers after pruning. All but `is_split` are by the old nodes."""

    is_split: Array
    cost: Array
    """The loss of its leaves and the cost of its splits."""
    impurity: Array
    n_splits: Array


@dataclass(frozen=True)
class _Contest:
    old: DecisionTree
    old_gains: Array
    fresh: Model
    overlaps: _Overlaps
    criterion: Criterion
    settings: Settings
    selection_bits: float

    def beaten_nodes(self) -> Array:
        """Return for each old node whether its challenger should replace it.

        It should if the old node no longer stands, or if the challenger costs less, by
        more than chance. A node that stands and loses nothing is not challenged.
        """
        shape, stands = self._old.shape, self._still_standing()
        is_beaten = np.zeros(shape.size, bool)

        # This becomes the cost of each subtree with the challengers that have won in it.
        cost = np.where(shape.has_children, 0, self._loss(self._old_sums))
        for level in reversed(shape.levels):
            has_loss = cost[level] >= _TIE
            nodes = level[~stands[level] | has_loss]
            if len(nodes):
                challengers = self._challengers(nodes)
                rival_cost = self._pruned(challengers, self._leaf_cost).cost[nodes]
                is_better = rival_cost <= cost[nodes] - _TIE
                is_real = self._is_more_than_chance(nodes, challengers)
                wins = ~stands[nodes] | (is_better & is_real)
                is_beaten[nodes[wins]] = True
                cost[nodes[wins]] = rival_cost[wins]
            np.add.at(cost, shape.parent[level], cost[level])  # Pass the costs up.
        return is_beaten

    def with_challengers(self, is_beaten: Array) -> DecisionTree:
        """Return the old tree with a challenger in place of each highest beaten node."""
        # These nodes are left when the old tree is cut off at every beaten node.
        remaining = np.unique(self._old.shape.pruned_to(~is_beaten))
        replaced = remaining[is_beaten[remaining]]
        nodes = list(self.old.nodes)
        for index in replaced.tolist():
            nodes[index] = Node()  # This stays if no row comes here.
        if len(replaced):
            challengers = self._challengers(replaced)
            is_split = self._pruned(challengers, self._leaf_cost).is_split
            self._graft(challengers, is_split, nodes)
        return DecisionTree(tuple(nodes)).tidied()

    @cached_property
    def _old(self) -> _Ancestry:
        return _Ancestry(shape_of(self.old))

    @cached_property
    def _fresh(self) -> _Ancestry:
        return _Ancestry(shape_of(self.fresh.tree))

    @cached_property
    def _old_sums(self) -> Array:
        """[statistic, old node]: the sums of the new rows that reach it."""
        return _totals(self._old.shape, self.overlaps.old_leaf, self.overlaps.sums)

    @cached_property
    def _old_loss(self) -> Array:
        """[old node]: the loss of the leaves below it."""
        return self._over_old_leaves(self._loss(self._old_sums))

    @cached_property
    def _old_impurity(self) -> Array:
        """[old node]: the impurity of the leaves below it."""
        return self._over_old_leaves(self.criterion.impurity(self._old_sums))

    def _over_old_leaves(self, values: Array) -> Array:
        """Return for each old node the total of `values` [old node] over its leaves only."""
        shape = self._old.shape
        return shape.add_upward(np.where(shape.has_children, 0, values))

    @cached_property
    def _leaf_cost(self) -> float:
        """The loss that one more leaf must save. It grows with the fresh tree's errors."""
        if self.fresh.method != "pruned":
            return _TIE
        shape = self._fresh.shape
        sums = _totals(shape, self.overlaps.fresh_leaf, self.overlaps.sums)
        errors = self.criterion.errors(sums)[~shape.has_children].sum()
        root_sums = sums[:, 0]
        return _TIE + costs.leaf_cost(self.criterion, root_sums, max(errors, 0))

    def _loss(self, sums: Array) -> Array:
        return costs.leaf_loss(self.criterion, sums, self.criterion.errors(sums))

    def _still_standing(self) -> Array:
        """Return for each old node whether it may stay, unless a challenger beats it.

        A leaf stands if it has an answer, and a split if the flags allow it and it has
        not faded. It has faded if it gains no more than chance would, and has lost the
        bits that two changes need: removing it, and adding another split in its place.
        """
        shape, sums = self._old.shape, self._old_sums
        impurity = self.criterion.impurity(sums)
        gain = impurity - shape.total_of_children(impurity)
        usual_gain = self.old_gains * impurity
        is_chance = self.criterion.bits(gain, sums) < self.selection_bits
        lost_bits = self.criterion.bits(usual_gain - gain, sums)
        has_faded = is_chance & (lost_bits > self._needed_bits(n_splits=2))

        rows = _totals(shape, self.overlaps.old_leaf, self.overlaps.rows)
        split_stands = ~has_faded & self._is_allowed(shape, shape.depth, rows)
        has_answer = [node.answer is not None for node in self.old.nodes]
        stands = np.where(shape.has_children, split_stands, has_answer)

        first, root = self.settings.first, self.old.nodes[0].column
        if first and (root is None or root.name != first):
            stands[0] = False
        return stands

    def _is_allowed(self, shape: TreeShape, depth: Array, rows: Array) -> Array:
        """Return for each node whether --min-leaf and --max-depth allow its split."""
        fewest_rows = (self.settings.min_leaf or 0) * (1 - 1e-9)
        is_allowed = ~shape.any_child((0 < rows) & (rows < fewest_rows))
        if self.settings.max_depth is not None:
            is_allowed &= depth < self.settings.max_depth
        return is_allowed

    def _is_more_than_chance(self, nodes: Array, challengers: _Challengers) -> Array:
        """Return for each of these old nodes whether its challenger wins by more than luck.

        The challenger is pruned again at a higher price for each split, and must still
        cost less than the old leaves lose. In a pruned tree, the impurity that it removes
        must also come to `_needed_bits`.
        """
        optimism = bias.optimism(self.criterion)
        sure = self._pruned(challengers, optimism * self._leaf_cost)
        saves_loss = sure.cost[nodes] <= self._old_loss[nodes] - _TIE
        if self.fresh.method != "pruned":
            return np.asarray(saves_loss)

        # Under --max-leaves, one tree beats another by about one rule's gain by luck alone,
        # so that much does not count.
        old_gain = self.criterion.impurity(self._old_sums[:, 0]) - self._old_impurity[0]
        one_rule = old_gain / (self.settings.max_leaves or math.inf)
        gain = self._old_impurity[nodes] - sure.impurity[nodes] - one_rule
        bits = self.criterion.bits(gain, self._old_sums[:, nodes])
        has_evidence = bits >= self._needed_bits(sure.n_splits[nodes])
        return np.asarray(saves_loss & has_evidence)

    def _needed_bits(self, n_splits: Array | int) -> Array:
        """Return the evidence that a change of this many splits needs."""
        return np.asarray(_LEAST_BITS + self.selection_bits * n_splits)

    def _challengers(self, nodes: Array) -> _Challengers:
        """Return for each of these old nodes the fresh tree, cut down to that node's rows.

        `nodes` must be in ascending order, and none may be an ancestor of another.
        """
        overlaps, n_fresh = self.overlaps, self._fresh.shape.size
        # Find which of `nodes`, if any, each overlap's old leaf is under. In preorder, only
        # the nearest node at or before the leaf can be its ancestor.
        owners = nodes[np.searchsorted(nodes, overlaps.old_leaf, "right") - 1]
        is_below = owners <= overlaps.old_leaf
        is_below &= overlaps.old_leaf <= self._old.last_below[owners]
        owners, fresh_leaves = owners[is_below], overlaps.fresh_leaf[is_below]

        shape, keys = self._fresh.spanning_forest(owners, fresh_leaves)
        leaves = np.searchsorted(keys, owners * n_fresh + fresh_leaves)
        sums = _totals(shape, leaves, overlaps.sums[:, is_below])
        rows = _totals(shape, leaves, overlaps.rows[is_below])
        old_node, fresh_node = np.divmod(keys, n_fresh)
        depth = self._old.shape.depth[old_node] + shape.depth
        return _Challengers(
            shape=shape,
            old_node=old_node,
            fresh_node=fresh_node,
            loss=self._loss(sums),
            impurity=self.criterion.impurity(sums),
            is_allowed=self._is_allowed(shape, depth, rows),
        )

    def _pruned(self, challengers: _Challengers, split_cost: float) -> _Pruned:
        """Prune the challengers at this price for a split, and total each by its old node."""
        split_costs = np.where(challengers.is_allowed, split_cost, np.inf)
        is_split = pruning.cheapest(challengers.shape, challengers.loss, split_costs)
        is_leaf = pruning.leaves_of(challengers.shape, is_split)

        def by_old_node(values: Array, is_counted: Array) -> Array:
            old_nodes = challengers.old_node[is_counted]
            return total_by(old_nodes, values[is_counted], len(self.old.nodes))

        n_splits = by_old_node(np.ones(len(is_split)), is_split)
        cost = by_old_node(challengers.loss, is_leaf) + split_cost * n_splits
        impurity = by_old_node(challengers.impurity, is_leaf)
        return _Pruned(is_split, cost, impurity, n_splits)

    def _graft(
        self, challengers: _Challengers, is_split: Array, nodes: list[Node]
    ) -> None:
        """Change `nodes` so that each challenger's kept splits replace its old node.

        A challenger's root overwrites the old node, and its other nodes are appended. The
        new leaves have no answers yet.
        """
        shape = challengers.shape
        # Where each split's children went in `nodes`, by their numbers in the fresh tree.
        child_indexes: dict[int, dict[int, int]] = {}
        index_in_nodes = challengers.old_node.copy()

        is_kept_child = is_split[shape.parent] & ~shape.is_root
        for child in np.flatnonzero(is_kept_child).tolist():
            parent = int(shape.parent[child])
            # The challenger skips fresh splits where all its rows go one way, so `child` may
            # lie far below `parent`. Find the parent's fresh child whose subtree holds it.
            siblings = sorted(self.fresh.nodes[challengers.fresh_node[parent]].children)
            n_up_to_child = bisect_right(siblings, challengers.fresh_node[child])
            fresh_child = siblings[n_up_to_child - 1]
            index_in_nodes[child] = len(nodes)
            child_indexes.setdefault(parent, {})[fresh_child] = len(nodes)
            nodes.append(Node())

        for parent, index_of in child_indexes.items():
            split = self.fresh.nodes[challengers.fresh_node[parent]]
            if split.otherwise not in index_of:  # No row took it, but it needs a leaf.
                index_of[split.otherwise] = len(nodes)
                nodes.append(Node())
            branches = tuple(
                Branch(test, index_of[child])
                for test, child in split.branches
                if child in index_of
            )
            nodes[index_in_nodes[parent]] = Node(
                column=split.column,
                branches=branches,
                otherwise=index_of[split.otherwise],
            )
