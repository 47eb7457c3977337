"""Turns a library's binary trees on features into a model's trees on raw columns.

First each split is restated on its raw column, as a `Fork`. Then each tree is rebuilt
from its forks. A chain of splits on one category becomes one split with several
branches, and a split that sends all values one way is dropped.

A *raw* column is one of the user's table, and a *feature* is what a pipeline makes of one.
An *exit* of a split is a child, with the values that go to it. Among a column's values, None
is an unseen category or a missing number. The library *accepts* a value if it raises no
error for it. A *score* is the index of the total that a tree adds to.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from id3gen.fitted.features import FittedFeature
from id3gen.fitted.inputs import FeatureSplits, FittedInput, LeftSide, RawColumn
from id3gen.fitted.trees import FittedModel, FittedTree
from id3gen.model.building import collector_paused
from id3gen.model.column import Interval, Value
from id3gen.model.conditions import NO_NUMBER, Condition, conjoin
from id3gen.model.model import Model, Result
from id3gen.model.objectives import Answer
from id3gen.model.parts import Branch, DecisionTree, Node, Part, RuleList, Stats

# In the place of a library's node, this stands for a leaf with no answer.
_REFUSED = -1


class Imported(NamedTuple):
    """A model, with what is needed to give its library the same rows."""

    model: Model
    fitted: FittedModel
    columns: Sequence[RawColumn]
    features: Sequence[FittedFeature]
    inputs: Sequence[FittedInput]


class Fork(NamedTuple):
    """A library's split, restated on a raw column."""

    input: FittedInput
    left_side: LeftSide
    left: int
    right: int


Reaching = dict[str, frozenset[Value]]
"""For each category column, the values that can reach a node."""
Exits = list[tuple[int, frozenset[Value]]]
"""The library's nodes that a split leads to, each with the values that go there."""


class _KeptNode(NamedTuple):
    index_in_library: int
    exits: Exits
    children: list[int]
    """The positions of its children among the kept nodes."""


def translate(
    fitted: FittedModel,
    columns: Sequence[RawColumn],
    features: list[FittedFeature],
    label: str,
) -> Imported:
    """Return the model of a library's trees, restated from `features` on raw `columns`."""
    features = fitted.prepare(features)
    parts: list[Part] = []
    with collector_paused():
        inputs, forks = _forks(fitted.trees, columns, features)
        reaching = {i.name: i.accepted for i in inputs if not i.column.is_numeric}
        for tree, tree_forks in zip(fitted.trees, forks):
            for score, answers in tree.answers.items():
                builder = _PartBuilder(tree_forks, tree.stats, answers, reaching)
                # A sum has no answer if any part has none, so only the first has guards.
                if not parts:
                    builder = builder.guarded(inputs)
                parts.append(builder.part(score))

    results = (Result(label, fitted.objective),)
    tested = tuple(tested_input.column for tested_input in inputs)
    model = Model(results, tested, tuple(parts), "imported", fitted.sum)
    return Imported(model, fitted, columns, features, inputs)


def _forks(
    trees: Sequence[FittedTree],
    columns: Sequence[RawColumn],
    features: Sequence[FittedFeature],
) -> tuple[list[FittedInput], list[dict[int, Fork]]]:
    """Return the tested columns, and each tree's forks by node.

    The splits of all trees on one feature are restated together, which is far quicker.
    """
    # For each feature's position, the (tree's index, node) of every split on it.
    splits_on: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for n, tree in enumerate(trees):
        nodes = np.flatnonzero(tree.left >= 0)
        for node, position in zip(nodes.tolist(), tree.feature[nodes].tolist()):
            splits_on[position].append((n, node))
    inputs = _inputs(columns, features, sorted(splits_on))

    forks: list[dict[int, Fork]] = [{} for _ in trees]
    for position, splits in splits_on.items():
        feature = features[position]
        tested = inputs[feature.source]
        gathered = FeatureSplits(
            np.array([trees[n].threshold[node] for n, node in splits], np.float64),
            np.array([trees[n].missing_goes_left[node] for n, node in splits], bool),
            [trees[n].left_codes.get(node) for n, node in splits],
        )
        for (n, node), left_side in zip(splits, tested.left_sides(feature, gathered)):
            left, right = trees[n].left.item(node), trees[n].right.item(node)
            forks[n][node] = Fork(tested, left_side, left, right)
    return list(inputs.values()), forks


def _inputs(
    columns: Sequence[RawColumn],
    features: Sequence[FittedFeature],
    tested_positions: Sequence[int],
) -> dict[int, FittedInput]:
    """Return each raw column that a tested feature comes from, by its position."""
    all_features, tested = defaultdict(list), defaultdict(list)
    for feature in features:
        all_features[feature.source].append(feature)
    for position in tested_positions:
        tested[features[position].source].append(features[position])
    return {
        n: FittedInput(columns[n], all_features[n], tested[n]) for n in sorted(tested)
    }


@dataclass(frozen=True)
class _PartBuilder:
    """Rebuilds one tree for one score. An `index` is a node of the library's tree."""

    forks: dict[int, Fork]
    stats: Sequence[Stats | None]
    answers: Sequence[Answer]
    reaching: Reaching
    root: int = 0

    def guarded(self, inputs: Sequence[FittedInput]) -> "_PartBuilder":
        """Return a builder whose tree first refuses what the library raises an error for.

        Each column with such values gets a new root. It sends the accepted values and all
        numbers left, to the old root, and the others to a leaf with no answer.
        """
        forks, stats, reaching = dict(self.forks), list(self.stats), dict(self.reaching)
        root = self.root
        for tested in reversed(inputs):
            if tested.accepted != tested.values:
                accepted = LeftSide(tested.accepted, (Interval(),))
                new_root = len(stats)
                forks[new_root] = Fork(tested, accepted, root, _REFUSED)
                root = new_root
                stats.append(stats[0])  # All rows reach it, as they do the old root.
                reaching[tested.name] = tested.values
        return _PartBuilder(forks, stats, self.answers, reaching, root)

    def part(self, score: int) -> Part:
        """Return a tree, or a list of rules if some fork sends two ranges of numbers left."""
        if all(fork.left_side.is_one_cut for fork in self.forks.values()):
            return DecisionTree(self._nodes(), score)
        conditions, leaves = zip(*self._rules())
        return RuleList(conditions[:-1], leaves, score)  # The last rule has none.

    def _nodes(self) -> tuple[Node, ...]:
        """Return the tree's nodes in reading order. Leaves with no answer are numbered last."""
        kept = self._kept_nodes()
        leaves = [position for position, node in enumerate(kept) if not node.exits]
        leaves.sort(key=lambda position: kept[position].index_in_library == _REFUSED)
        rule_of = {position: rule for rule, position in enumerate(leaves, start=1)}

        nodes = []
        for position, (index, exits, children) in enumerate(kept):
            if not exits:
                nodes.append(self._leaf(index, rule_of[position]))
            elif self.forks[index].input.column.is_numeric:
                nodes.append(self._number_split(index, exits, children))
            else:
                nodes.append(self._category_split(index, exits, children))
        return tuple(nodes)

    def _kept_nodes(self) -> list[_KeptNode]:
        """Return the nodes, depth first, without the splits that send all values one way.

        A node's `children` start empty, and each child adds itself when its turn comes. For
        that, a pending node carries its parent's list as `siblings`.
        """
        kept: list[_KeptNode] = []
        pending: list[tuple[int, Reaching, list[int]]] = []
        pending.append((self.root, self.reaching, []))
        while pending:
            index, reaching, siblings = pending.pop()
            exits = self._exits(index, reaching) if index in self.forks else []
            if len(exits) == 1:  # All values go one way, so that child takes its place.
                only_child, _ = exits[0]
                pending.append((only_child, reaching, siblings))
                continue

            siblings.append(len(kept))
            children: list[int] = []
            kept.append(_KeptNode(index, exits, children))
            for child, values in reversed(exits):
                name = self.forks[index].input.name
                below = reaching | {name: values} if name in reaching else reaching
                pending.append((child, below, children))
        return kept

    def _exits(self, index: int, reaching: Reaching) -> Exits:
        """Return where the values that reach a split go. Exits that get none are left out."""
        fork = self.forks[index]
        if fork.input.column.is_numeric:
            return _number_exits(fork)

        # Follow the whole chain of splits on this category.
        exits: Exits = []
        pending = [(index, reaching[fork.input.name])]
        while pending:
            index, values = pending.pop()
            below = self.forks.get(index)
            if below is not None and below.input is fork.input:
                pending.append((below.left, values & below.left_side.values))
                pending.append((below.right, values - below.left_side.values))
            elif values:
                exits.append((index, values))

        # The last exit needs no test, so it gets the unseen values, or else the most values.
        def order(exit: tuple[int, frozenset[Value]]) -> tuple[bool, int]:
            _, values = exit
            return None in values, len(values)

        return sorted(exits, key=order)

    def _leaf(self, index: int, rule: int) -> Node:
        if index == _REFUSED:
            return Node(rule=rule)
        return Node(self.answers[index], self.stats[index], rule=rule)

    def _category_split(self, index: int, exits: Exits, children: list[int]) -> Node:
        """Return a split with a branch for each exit that names some value.

        Any other value goes to the last child.
        """
        column = self.forks[index].input.column
        tests = (_named(values) for _, values in exits)
        branches = tuple(Branch(t, child) for t, child in zip(tests, children) if t)
        return Node(None, self.stats[index], column, branches, children[-1])

    def _number_split(self, index: int, exits: Exits, children: list[int]) -> Node:
        """Return a split at the fork's threshold, with the lower numbers in the first child.

        If all numbers go one way, there is one branch, and the second child takes only
        missing values.
        """
        fork = self.forks[index]
        intervals = fork.left_side.intervals
        below = intervals[0] if intervals else Interval()
        branches: tuple[Branch, ...] = (Branch(below, children[0]),)
        if below.high < math.inf:
            branches += (Branch(Interval(below.high, math.inf), children[1]),)
        _, first_values = exits[0]
        for_missing = children[0] if None in first_values else children[1]
        return Node(None, self.stats[index], fork.input.column, branches, for_missing)

    def _rules(self) -> Iterator[tuple[tuple[Condition, ...], Node]]:
        """Yield each leaf with its conditions, from left to right.

        Earlier rules take all that goes left, so a turn to the right needs no condition.
        """
        pending: list[tuple[int, tuple[Condition, ...]]] = [(self.root, ())]
        rule = 0
        while pending:
            index, conditions = pending.pop()
            if any(map(_fits_nothing, conditions)):
                continue
            if index not in self.forks:
                rule += 1
                yield conditions, self._leaf(index, rule)
                continue
            fork = self.forks[index]
            goes_left = _left_condition(fork)
            if goes_left is None:
                pending.append((fork.left, conditions))
            else:
                pending.append((fork.right, conditions))
                pending.append((fork.left, conjoin(conditions, (goes_left,))))


def _number_exits(fork: Fork) -> Exits:
    """Return the exits of a fork on numbers, with the one for the lowest numbers first.

    An exit's values are just `{None}` if missing numbers go there, and else empty.
    """
    values, intervals = fork.left_side
    left, right = (fork.left, values), (fork.right, fork.input.values - values)
    missing_goes_left = None in values
    if not intervals:  # Every number goes right.
        return [right, left] if missing_goes_left else [right]
    if missing_goes_left and intervals[0].high == math.inf:
        return [left]
    return [left, right]


def _named(values: frozenset[Value]) -> frozenset[str]:
    """Return the values without None, which stands for all unseen ones."""
    return cast("frozenset[str]", values - {None} if None in values else values)


def _left_condition(fork: Fork) -> Condition | None:
    """Return the condition for going left, or None if everything does."""
    column, all_values = fork.input.column, fork.input.values
    values, intervals = fork.left_side
    takes_missing = None in values
    if column.is_numeric:
        if takes_missing and intervals == (Interval(),):
            return None
        return Condition.within(column, intervals, takes_missing)
    if values == all_values:
        return None
    # A condition that takes unseen values lists those that do not fit.
    listed = all_values - values if takes_missing else values
    return Condition(column, _named(listed), takes_missing)


def _fits_nothing(condition: Condition) -> bool:
    return not condition.takes_missing and condition.test in (NO_NUMBER, frozenset())
