"""What a model is made of: trees, and lists of rules. Each leads a row to a leaf.

A tree or a list is called a *part*, since a model may be a sum of many. Nodes are known
by their index in the part. A `Test` is an interval or a set of categories. A missing
value, or an *unseen* category that training never met, is None and passes no test.
"""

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
    """Each class's probability, where that is not simply its share of the sums."""

    @classmethod
    def pooled(cls, objective: Objective, by_node: Sequence["Stats"]) -> "Stats":
        """Return the statistics of several nodes' rows together."""
        sums = objective.pooled(stats.sums for stats in by_node if stats.sums)
        return cls(sum(stats.rows for stats in by_node), sums)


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
        """The indexes of a split's children, with `otherwise` among them."""
        children = [branch.child for branch in self.branches]
        if children and self.otherwise not in children:
            children.append(self.otherwise)
        return children

    def values_by_child(self) -> dict[int, frozenset[str]]:
        """Return the categories that go to each child of a split on categories.

        Those that no branch names go to `otherwise`.
        """
        assert self.column is not None
        values = {child: frozenset(map(str, test)) for test, child in self.branches}
        unnamed = frozenset(self.column.spellings).difference(*values.values())
        values[self.otherwise] = unnamed.union(values.get(self.otherwise, ()))
        return values

    def follow(self, value: Value) -> int | None:
        """Return the child whose test the value passes, if there is one."""
        for test, child in self.branches:
            if value in test:
                return child
        return None


def numbered(nodes: Sequence[Node]) -> tuple[Node, ...]:
    """Return the nodes with their leaves numbered from 1, by `_numbering_order`."""
    leaves = [index for index, node in enumerate(nodes) if node.column is None]
    leaves.sort(key=lambda leaf: _numbering_order(nodes[leaf]))
    result = list(nodes)
    for number, leaf in enumerate(leaves, start=1):
        result[leaf] = replace(nodes[leaf], rule=number)
    return tuple(result)


def _numbering_order(leaf: Node) -> tuple[bool, bool, int]:
    """Return a sort key that puts leaves with no rows late, and with no answer last.

    Otherwise, leaves go by their row in a written table, or keep their order.
    """
    return leaf.answer is None, leaf.stats is None, leaf.source_row


@dataclass(frozen=True)
class DecisionTree:
    """Node 0 is the root, and a child comes after its parent."""

    nodes: tuple[Node, ...]
    score: int = 0
    """In a sum, the score that it adds to."""

    @cached_property
    def parents(self) -> dict[int, int]:
        return {
            child: index
            for index, node in enumerate(self.nodes)
            for child in node.children
        }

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
        """Yield each test whose values go to a different child than unseen values do."""
        for node in self.nodes:
            for test, child in node.branches:
                if node.column and child != node.otherwise:
                    yield node.column, test

    def leaf_for(self, values: Mapping[str, Value]) -> int:
        """Return the index of the leaf that a row's values reach."""
        index, node = 0, self.nodes[0]
        while node.column is not None:
            child = node.follow(values[node.column.name])
            index = node.otherwise if child is None else child
            node = self.nodes[index]
        return index

    def tells_from_missing(self, values: Mapping[str, Value]) -> set[str]:
        """Return the columns where a split treats the value unlike a missing one."""
        names = set()
        for node in self.nodes:
            if node.column:
                child = node.follow(values.get(node.column.name))
                if child is not None and child != node.otherwise:
                    names.add(node.column.name)
        return names

    def with_columns(self, columns: Mapping[str, Column]) -> "DecisionTree":
        """Return the tree with each split's column replaced by the one of its name."""
        nodes = (
            replace(node, column=columns[node.column.name]) if node.column else node
            for node in self.nodes
        )
        return DecisionTree(tuple(nodes), self.score)

    def tidied(self) -> "DecisionTree":
        """Return the nodes below the root, depth-first and with new rule numbers."""
        order, pending = [], [0]
        while pending:
            index = pending.pop()
            order.append(index)
            pending += reversed(self.nodes[index].children)
        new_index = {old: new for new, old in enumerate(order)}

        def relinked(node: Node) -> Node:
            if node.column is None:
                return node
            branches = tuple(Branch(test, new_index[to]) for test, to in node.branches)
            otherwise = new_index[node.otherwise]
            return Node(None, node.stats, node.column, branches, otherwise)

        nodes = [relinked(self.nodes[index]) for index in order]
        return DecisionTree(numbered(nodes), self.score)


@dataclass(frozen=True)
class RuleList:
    """The first rule whose conditions all hold decides."""

    conditions: tuple[tuple[Condition, ...], ...]
    """Each rule's conditions. It has at least one, and at most one for each column."""
    nodes: tuple[Node, ...]
    """A leaf for each rule, and a last one for the rows that fit none."""
    score: int = 0

    def tests(self) -> Iterator[tuple[Column, Test]]:
        for conditions in self.conditions:
            for condition in conditions:
                for test in (condition.test, *condition.also):
                    yield condition.column, test

    def tests_unlike_unseen(self) -> Iterator[tuple[Column, Test]]:
        """Yield every test, since a rule treats its listed values unlike unseen ones."""
        return self.tests()

    def leaf_for(self, values: Mapping[str, Value]) -> int:
        """Return the index of the first rule that fits, or else of the last leaf."""
        for leaf, conditions in enumerate(self.conditions):
            if all(c.fits(values[c.column.name]) for c in conditions):
                return leaf
        return len(self.conditions)

    def tells_from_missing(self, values: Mapping[str, Value]) -> set[str]:
        """Return the columns where a rule treats the value unlike a missing one."""
        return {
            c.column.name
            for conditions in self.conditions
            for c in conditions
            if c.fits(values.get(c.column.name)) != c.takes_missing
        }

    def with_columns(self, columns: Mapping[str, Column]) -> "RuleList":
        """Return the list with each tested column replaced by the one of its name."""
        conditions = (
            tuple(c._replace(column=columns[c.column.name]) for c in rule)
            for rule in self.conditions
        )
        return replace(self, conditions=tuple(conditions))

    def tidied(self) -> "RuleList":
        """Return the list with its rules numbered in the order in which they are tried."""
        leaves = (replace(leaf, rule=n) for n, leaf in enumerate(self.nodes, start=1))
        return replace(self, nodes=tuple(leaves))


Part = DecisionTree | RuleList


def leaf_shares(part: Part) -> dict[int, float]:
    """Return the share of the rows at each leaf that has an answer, by its index.

    If the part has no counts, the shares are equal.
    """
    rows = {
        leaf: node.stats.rows if node.stats else 0.0
        for leaf, node in enumerate(part.nodes)
        if node.answer is not None
    }
    total = sum(rows.values())
    if not total:
        return {leaf: 1 / len(rows) for leaf in rows}
    return {leaf: count / total for leaf, count in rows.items()}


def moves(part: Part) -> dict[int, dict[str, float]]:
    """Return each input column's contribution to each leaf's answer, in a sum's part.

    A leaf's contributions, or *moves*, add up to its answer minus the part's mean
    answer. An example is {leaf: {"age": 0.3, "plan": -0.1}}.
    """
    if isinstance(part, RuleList):
        return _moves_in_list(part)
    return _moves_in_tree(part)


def _moves_in_list(rules: RuleList) -> dict[int, dict[str, float]]:
    """Return each rule's answer minus the mean, shared equally among its columns."""
    shares = leaf_shares(rules)
    amounts = {leaf: cast(float, rules.nodes[leaf].answer) for leaf in shares}
    mean = sum(share * amounts[leaf] for leaf, share in shares.items())

    names = [dict.fromkeys(c.column.input for c in rule) for rule in rules.conditions]
    # The last leaf is for rows that fit no rule, so all the columns share its move.
    names.append(dict.fromkeys(name for of_rule in names for name in of_rule))
    return {
        leaf: {name: (amount - mean) / len(names[leaf]) for name in names[leaf]}
        for leaf, amount in amounts.items()
    }


def _moves_in_tree(tree: DecisionTree) -> dict[int, dict[str, float]]:
    """Return, for each leaf, how far the splits on each column moved the mean answer."""
    means = _mean_below_each_node(tree)
    moves_by_node: dict[int, dict[str, float]] = {0: {}}
    for index, node in enumerate(tree.nodes):
        if node.column is None or index not in means:
            continue
        name, above = node.column.input, moves_by_node[index]
        for child in node.children:
            if child in means:
                step = means[child] - means[index]
                moves_by_node[child] = above | {name: above.get(name, 0.0) + step}
    return {leaf: moves_by_node[leaf] for leaf in leaf_shares(tree)}


def _mean_below_each_node(tree: DecisionTree) -> dict[int, float]:
    """Return the mean answer of each node that has an answering leaf at or below it."""
    shares = leaf_shares(tree)
    means = {leaf: cast(float, tree.nodes[leaf].answer) for leaf in shares}
    # Children come after their parents, so this goes from the leaves up.
    for index in reversed(range(len(tree.nodes))):
        children = [child for child in tree.nodes[index].children if child in means]
        if not children:
            continue
        total = sum(shares[child] for child in children)
        shares[index] = total
        weights = [shares[c] / total if total else 1 / len(children) for c in children]
        means[index] = sum(means[c] * weight for c, weight in zip(children, weights))
    return means
