"""What a model is made of: trees, and lists of rules. Each leads a row to a leaf."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

from id3gen.model.column import Column, Test, Value
from id3gen.model.conditions import Condition
from id3gen.model.objectives import Answer, Objective, Sums


class Branch(NamedTuple):
    test: Test
    child: int


class Stats(NamedTuple):
    """The training rows that reached a node."""

    rows: float
    sums: Sums = ()
    """By weight. The objective says what they are. A part of a sum may have none."""
    probabilities: tuple[float, ...] = ()
    """Each class's chance, where that is not simply its share of the sums."""

    @classmethod
    def pooled(cls, objective: Objective, parts: Sequence["Stats"]) -> "Stats":
        """The rows of several nodes together."""
        sums = objective.pooled(part.sums for part in parts if part.sums)
        return cls(sum(part.rows for part in parts), sums)


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a split whose branches' tests do not overlap."""

    answer: Answer | None = None
    """In a sum, what the leaf adds. None in a split, and in a leaf with no answer."""
    stats: Stats | None = None
    """None where no row came: in a fallback leaf, or all through a written table."""
    column: Column | None = None
    branches: tuple[Branch, ...] = ()
    otherwise: int = 0
    """Where a value that passes no test goes: a branch's child, or one of its own."""
    rule: int = 0
    """A leaf's number in its part, which `numbered` gives it."""
    source_row: int = 0
    """The row of the written table that a leaf came from, if it did."""

    @property
    def children(self) -> list[int]:
        children = [branch.child for branch in self.branches]
        if children and self.otherwise not in children:
            children.append(self.otherwise)
        return children

    def values_by_child(self) -> dict[int, frozenset[str]]:
        """Of a split on categories. Those that it does not name go with `otherwise`."""
        assert self.column is not None
        values = {child: frozenset(map(str, test)) for test, child in self.branches}
        rest = frozenset(self.column.spellings).difference(*values.values())
        return values | {self.otherwise: rest.union(values.get(self.otherwise, ()))}

    def follow(self, value: Value) -> int | None:
        """The child whose test the value passes, if any."""
        for test, child in self.branches:
            if value in test:
                return child
        return None


def numbered(nodes: Sequence[Node]) -> tuple[Node, ...]:
    """Number the leaves down the page, or down their sheet. Those with no rows come last."""
    leaves = [index for index, node in enumerate(nodes) if node.column is None]
    leaves.sort(key=lambda leaf: _rank(nodes[leaf]))
    result = list(nodes)
    for number, leaf in enumerate(leaves, start=1):
        result[leaf] = replace(nodes[leaf], rule=number)
    return tuple(result)


def _rank(leaf: Node) -> tuple[bool, bool, int]:
    return leaf.answer is None, leaf.stats is None, leaf.source_row


@dataclass(frozen=True)
class DecisionTree:
    """Node 0 is the root, and a child comes after its parent."""

    nodes: tuple[Node, ...]
    score: int = 0
    """In a sum, the score that it adds to."""

    @cached_property
    def parents(self) -> dict[int, int]:
        return {c: i for i, node in enumerate(self.nodes) for c in node.children}

    @cached_property
    def depths(self) -> list[int]:
        depths = [0] * len(self.nodes)
        for child, parent in self.parents.items():
            depths[child] = depths[parent] + 1
        return depths

    def tests(self) -> Iterator[tuple[Column, Test]]:
        for node in self.nodes:
            if node.column:
                yield from ((node.column, test) for test, _ in node.branches)

    def tests_unlike_unseen(self) -> Iterator[tuple[Column, Test]]:
        """Yield the tests whose values go another way than an unseen value does."""
        for node in self.nodes:
            for test, child in node.branches:
                if node.column and child != node.otherwise:
                    yield node.column, test

    def leaf_for(self, values: Mapping[str, Value]) -> int:
        """The leaf that read values reach."""
        index = 0
        while (node := self.nodes[index]).column is not None:
            index = node.follow(values[node.column.name]) or node.otherwise
        return index

    def tells_from_missing(self, values: Mapping[str, Value]) -> set[str]:
        """The columns whose given value somewhere goes another way than a missing one."""
        return {
            node.column.name
            for node in self.nodes
            if node.column
            and node.follow(values.get(node.column.name)) not in (None, node.otherwise)
        }

    def with_columns(self, columns: Mapping[str, Column]) -> "DecisionTree":
        nodes = (
            replace(node, column=columns[node.column.name]) if node.column else node
            for node in self.nodes
        )
        return DecisionTree(tuple(nodes), self.score)

    def tidied(self) -> "DecisionTree":
        """What node 0 leads to, in reading order, with its leaves numbered anew."""
        order, pending = [], [0]
        while pending:
            order.append(index := pending.pop())
            pending += reversed(self.nodes[index].children)
        place = {index: place for place, index in enumerate(order)}

        def moved(node: Node) -> Node:
            if node.column is None:
                return node
            branches = tuple(Branch(test, place[to]) for test, to in node.branches)
            return Node(None, node.stats, node.column, branches, place[node.otherwise])

        return DecisionTree(numbered([moved(self.nodes[i]) for i in order]), self.score)


@dataclass(frozen=True)
class RuleList:
    """The first rule whose conditions all hold decides."""

    conditions: tuple[tuple[Condition, ...], ...]
    """Each rule's, with at least one, and at most one for each column."""
    nodes: tuple[Node, ...]
    """A leaf for each rule, and a last one for the rows that fit none."""
    score: int = 0

    def tests(self) -> Iterator[tuple[Column, Test]]:
        for conditions in self.conditions:
            for own in conditions:
                yield from ((own.column, test) for test in (own.test, *own.also))

    def tests_unlike_unseen(self) -> Iterator[tuple[Column, Test]]:
        """A condition lists just the values that it treats unlike an unseen one."""
        return self.tests()

    def leaf_for(self, values: Mapping[str, Value]) -> int:
        for leaf, conditions in enumerate(self.conditions):
            if all(c.fits(values[c.column.name]) for c in conditions):
                return leaf
        return len(self.conditions)

    def tells_from_missing(self, values: Mapping[str, Value]) -> set[str]:
        return {
            c.column.name
            for conditions in self.conditions
            for c in conditions
            if c.fits(values.get(c.column.name)) != c.takes_missing
        }

    def with_columns(self, columns: Mapping[str, Column]) -> "RuleList":
        conditions = (
            tuple(c._replace(column=columns[c.column.name]) for c in own)
            for own in self.conditions
        )
        return replace(self, conditions=tuple(conditions))

    def tidied(self) -> "RuleList":
        """With its rules numbered in the order in which they are tried."""
        leaves = (replace(leaf, rule=n) for n, leaf in enumerate(self.nodes, start=1))
        return replace(self, nodes=tuple(leaves))


Part = DecisionTree | RuleList


def leaf_shares(part: Part) -> dict[int, float]:
    """Each answering leaf's share of the rows. Where none has counts, they are equal."""
    rows = {
        leaf: node.stats.rows if node.stats else 0.0
        for leaf, node in enumerate(part.nodes)
        if node.answer is not None
    }
    total = sum(rows.values())
    return {leaf: own / total if total else 1 / len(rows) for leaf, own in rows.items()}


def moves(part: Part) -> dict[int, dict[str, float]]:
    """For each answering leaf of a sum's part, how far each input took it from the mean.

    A step down a tree is its column's doing. A rule's columns share its move equally,
    and so do all of a list's columns where no rule fits.
    """
    shares = leaf_shares(part)
    means = {leaf: cast(float, part.nodes[leaf].answer) for leaf in shares}
    if isinstance(part, RuleList):
        mean = sum(share * means[leaf] for leaf, share in shares.items())
        named = [dict.fromkeys(c.column.input for c in own) for own in part.conditions]
        named.append({name: None for own in named for name in own})
        return {
            leaf: {name: (amount - mean) / len(named[leaf]) for name in named[leaf]}
            for leaf, amount in means.items()
        }
    weights = dict(shares)
    for index in reversed(range(len(part.nodes))):
        if below := [child for child in part.nodes[index].children if child in means]:
            weights[index] = total = sum(weights[child] for child in below)
            means[index] = sum(
                means[child] * (weights[child] / total if total else 1 / len(below))
                for child in below
            )
    found: dict[int, dict[str, float]] = {0: {}}
    for index, node in enumerate(part.nodes):
        if node.column and index in means:
            name, above = node.column.input, found[index]
            for child in filter(means.__contains__, node.children):
                step = means[child] - means[index]
                found[child] = above | {name: above.get(name, 0.0) + step}
    return {leaf: found[leaf] for leaf in shares}
