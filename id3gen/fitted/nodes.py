"""Any library's trees in one plain form, and their translation into a model."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.fitted.inputs import Input, Left, Splits
from id3gen.fitted.pipeline import Feature
from id3gen.model.column import Interval, Value
from id3gen.model.conditions import NO_NUMBER, Condition, conjoin
from id3gen.model.model import Model, Result
from id3gen.model.objectives import Answer, Objective
from id3gen.model.parts import Branch, DecisionTree, Node, Part, RuleList, Stats
from id3gen.model.sums import Sum


@dataclass(frozen=True)
class FittedTree:
    """Each array and list has an item for each node. Node 0 is the root."""

    left: Array
    """Below 0 in a leaf."""
    right: Array
    feature: Array
    limit: Array
    """The largest float64 that goes left."""
    missing_goes_left: Array
    stats: Sequence[Stats | None]
    answers: Mapping[int, Sequence[Answer]]
    """For each score that the tree adds to."""
    members: Mapping[int, int] = field(default_factory=dict)
    """The splits on categories, each with a bit set for every code that goes left."""


@dataclass(frozen=True)
class Fitted:
    trees: list[FittedTree]
    objective: Objective
    sum: Sum | None
    names: list[str]
    prepare: Callable[[list[Feature]], list[Feature]]
    """What the library itself does to the features, before its trees see them."""


def row_counts(rows: Array) -> list[Stats | None]:
    return [Stats(count) if count > 0 else None for count in rows.tolist()]


Fork = tuple[Input, Left, int, int]
"""A split's column, what goes left, and its left and right child."""
Reaching = dict[str, frozenset[Value]]
"""For each unordered column, the values that can reach a node."""
Exits = list[tuple[int, frozenset[Value]]]
"""Nodes, each with the values that go to it."""

_REFUSED = -1
"""Stands for a leaf with no answer."""


def translate(
    fitted: Fitted,
    features: Sequence[Feature],
    names: Sequence[str],
    types: Sequence[Any],
    label: str,
) -> Model:
    inputs, forks = _forks(fitted.trees, features, names, types)
    reaching = {r.name: r.accepted for r in inputs if not r.column.is_numeric}
    # What the library would raise an error for is turned away first, and just once.
    guarded = [raw for raw in inputs if raw.accepted != raw.values]
    parts: list[Part] = []
    for tree, own in zip(fitted.trees, forks):
        for score, answers in tree.answers.items():
            translator = _Translator(dict(own), tree.stats, answers, dict(reaching))
            for raw in () if parts else reversed(guarded):
                translator.guard(raw)
            parts.append(translator.part(score))
    results, columns = (Result(label, fitted.objective),), (r.column for r in inputs)
    return Model(results, tuple(columns), tuple(parts), "imported", fitted.sum)


def _forks(
    trees: Sequence[FittedTree],
    features: Sequence[Feature],
    names: Sequence[str],
    types: Sequence[Any],
) -> tuple[list[Input], list[dict[int, Fork]]]:
    """The tested columns and each tree's splits, a feature at a time for all trees."""

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in trees])

    left, right, limit = joined("left"), joined("right"), joined("limit")
    missing, feature = joined("missing_goes_left").astype(bool), joined("feature")
    owner = np.repeat(np.arange(len(trees)), [len(tree.left) for tree in trees])
    splits = np.flatnonzero(left >= 0)
    splits = splits[np.argsort(feature[splits], kind="stable")]
    places, starts = np.unique(feature[splits], return_index=True)
    made, tested = defaultdict(list), defaultdict(list)
    for own in features:
        made[own.source].append(own)
    for place, at in zip(places.tolist(), np.split(splits, starts[1:])):
        tested[features[place].source].append((features[place], at))

    inputs: list[Input] = []
    forks: list[dict[int, Fork]] = [{} for _ in trees]
    for source, used in sorted(tested.items()):
        raw = Input(names[source], made[source], [f for f, _ in used], types[source])
        inputs.append(raw)
        for own, at in used:
            indices = at - np.searchsorted(owner, owner[at])
            nodes = list(zip(owner[at].tolist(), indices.tolist()))
            members = [trees[tree].members.get(index) for tree, index in nodes]
            lefts = raw.lefts(own, Splits(limit[at], missing[at], members))
            found = zip(nodes, lefts, left[at].tolist(), right[at].tolist())
            for (tree, index), goes_left, first, second in found:
                forks[tree][index] = raw, goes_left, first, second
    return inputs, forks


@dataclass
class _Translator:
    forks: dict[int, Fork]
    stats: Sequence[Stats | None]
    answers: Sequence[Answer]
    reaching: Reaching
    root: int = 0

    def guard(self, raw: Input) -> None:
        """Put a split above the root, which lets only the accepted values through."""
        left, index = Left(raw.accepted, (Interval(),)), len(self.stats)
        self.forks[index], self.root = (raw, left, self.root, _REFUSED), index
        self.stats = [*self.stats, self.stats[0]]
        self.reaching[raw.name] = raw.values

    def part(self, score: int) -> Part:
        if all(left.is_one_cut for _, left, _, _ in self.forks.values()):
            return DecisionTree(self._nodes(), score)
        conditions, leaves = zip(*self._rules())
        return RuleList(conditions[:-1], leaves, score)

    def _leaf(self, index: int, rule: int) -> Node:
        if index == _REFUSED:
            return Node(rule=rule)
        return Node(self.answers[index], self.stats[index], None, (), 0, rule)

    def _nodes(self) -> tuple[Node, ...]:
        """In reading order. Leaves with no answer get the last numbers."""
        found: list[tuple[int, Exits, list[int]]] = []
        pending: list[tuple[int, Reaching, list[int]]] = [
            (self.root, self.reaching, [])
        ]
        while pending:
            index, reaching, siblings = pending.pop()
            exits = self._exits(index, reaching) if index in self.forks else []
            if len(exits) == 1:
                pending.append((exits[0][0], reaching, siblings))
                continue
            siblings.append(len(found))
            children: list[int] = []
            found.append((index, exits, children))
            for child, values in reversed(exits):
                name = self.forks[index][0].name
                below = reaching | {name: values} if name in reaching else reaching
                pending.append((child, below, children))

        leaves = [place for place, (_, exits, _) in enumerate(found) if not exits]
        leaves.sort(key=lambda place: found[place][0] == _REFUSED)
        rules = {place: rule for rule, place in enumerate(leaves, start=1)}
        return tuple(
            self._split(*own) if own[1] else self._leaf(own[0], rules[place])
            for place, own in enumerate(found)
        )

    def _exits(self, top: int, reaching: Reaching) -> Exits:
        """Where values go from a split, or from a whole chain of them on one category."""
        raw, left, first, second = self.forks[top]
        if raw.column.is_numeric:
            exits = [(first, left.values), (second, raw.values - left.values)]
            if not left.spans:
                return exits[::-1] if left.values else exits[1:]
            return (
                exits[:1] if left.values and left.spans[0].high == math.inf else exits
            )
        exits, pending = [], [(top, reaching[raw.name])]
        while pending:
            index, values = pending.pop()
            if index in self.forks and self.forks[index][0] is raw:
                _, left, first, second = self.forks[index]
                pending += (first, values & left.values), (second, values - left.values)
            elif values:
                exits.append((index, values))
        # Unseen values come last, or else the longest list, which needs no test there.
        return sorted(exits, key=lambda own: (None in own[1], len(own[1])))

    def _split(self, index: int, exits: Exits, children: list[int]) -> Node:
        raw, left, _, _ = self.forks[index]
        branches: tuple[Branch, ...]
        if not raw.column.is_numeric:
            named = ((_named(own[1]), child) for own, child in zip(exits, children))
            branches = tuple(Branch(test, child) for test, child in named if test)
            return Node(None, self.stats[index], raw.column, branches, children[-1])
        below = left.spans[0] if left.spans else Interval()
        branches = (Branch(below, children[0]),)
        if below.high < math.inf:
            branches += (Branch(Interval(below.high, math.inf), children[1]),)
        otherwise = children[0] if exits[0][1] else children[1]
        return Node(None, self.stats[index], raw.column, branches, otherwise)

    def _rules(self) -> Iterator[tuple[tuple[Condition, ...], Node]]:
        """A branch takes one range, so a tree that sends zero apart becomes a list.

        Earlier rules take all that goes left, so a right turn needs no condition.
        """
        pending: list[tuple[int, tuple[Condition, ...]]] = [(self.root, ())]
        number = 0
        while pending:
            index, conditions = pending.pop()
            if any(map(_fits_nothing, conditions)):
                continue
            if index not in self.forks:
                yield conditions, self._leaf(index, number := number + 1)
                continue
            raw, left, first, second = self.forks[index]
            if (condition := _condition(raw, left)) is None:
                pending.append((first, conditions))
            else:
                inner = conjoin(conditions, (condition,))
                pending += (second, conditions), (first, inner)


def _named(values: frozenset[Value]) -> frozenset[str]:
    return cast("frozenset[str]", values - {None} if None in values else values)


def _condition(raw: Input, left: Left) -> Condition | None:
    """What goes left, unless everything does."""
    takes_missing = None in left.values
    if raw.column.is_numeric:
        if takes_missing and left.spans == (Interval(),):
            return None
        return Condition.within(raw.column, left.spans, takes_missing)
    if left.values == raw.values:
        return None
    listed = raw.values - left.values if takes_missing else left.values
    return Condition(raw.column, _named(listed), takes_missing)


def _fits_nothing(condition: Condition) -> bool:
    return not condition.takes_missing and condition.test in (NO_NUMBER, frozenset())
