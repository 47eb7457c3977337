"""The tree as a flat list of nodes, and the interpreter that specifies its answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from id3gen.errors import Id3genError
from id3gen.model.contract import Column, Value

Label = str | int


class Interval(NamedTuple):
    """The numbers with `low < x <= high`. An infinite end sets no limit."""

    low: float = -math.inf
    high: float = math.inf

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, float):
            return False
        return (self.low < value or self.low == -math.inf) and value <= self.high

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))


Test = Interval | frozenset[str]
"""What a value must be in. A missing or unseen value is in no test."""


class Branch(NamedTuple):
    test: Test
    child: int


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a split whose branches' tests do not overlap."""

    counts: tuple[float, ...]
    """Training rows of each class. All zero in a leaf that only takes fallbacks."""
    label: int
    """The position of its answer among the classes."""
    column: Column | None = None
    branches: tuple[Branch, ...] = ()
    otherwise: int = 0
    """Where a value that passes no test goes: a branch's child, or one of its own."""

    @property
    def children(self) -> list[int]:
        children = [branch.child for branch in self.branches]
        if children and self.otherwise not in children:
            children.append(self.otherwise)
        return children

    def follow(self, value: Value) -> int | None:
        """The child whose test the value passes, if any."""
        for test, child in self.branches:
            if value in test:
                return child
        return None


class Rule(NamedTuple):
    """What a leaf reports."""

    number: int
    label: Label
    counts: tuple[float, ...]
    right: float
    """How many of those rows have its label."""
    is_fallback: bool
    """It has no rows of its own, so the counts are its parent's."""

    @property
    def rows(self) -> float:
        return round(sum(self.counts), 6)

    @property
    def confidence(self) -> float:
        return self.right / sum(self.counts)

    @property
    def shares(self) -> tuple[float, ...]:
        total = sum(self.counts)
        return tuple(count / total for count in self.counts)


@dataclass(frozen=True, repr=False)
class Model:
    """A trained tree. Node 0 is the root, and a child comes after its parent."""

    label: str
    classes: tuple[Label, ...]
    columns: tuple[Column, ...]
    """The columns that the tree uses, in the training table's order."""
    nodes: tuple[Node, ...]
    method: str

    @cached_property
    def parents(self) -> dict[int, int]:
        return {c: i for i, node in enumerate(self.nodes) for c in node.children}

    @cached_property
    def rules(self) -> dict[int, Rule]:
        """Each leaf's rule, by node and in order. Fallback leaves are numbered last."""
        leaves = [i for i, node in enumerate(self.nodes) if node.column is None]
        leaves.sort(key=lambda leaf: not any(self.nodes[leaf].counts))
        rules = {}
        for number, leaf in enumerate(leaves, start=1):
            node = self.nodes[leaf]
            is_fallback = not any(node.counts)
            counts = (self.nodes[self.parents[leaf]] if is_fallback else node).counts
            label, right = self.classes[node.label], counts[node.label]
            rules[leaf] = Rule(number, label, counts, right, is_fallback)
        return rules

    @property
    def n_leaves(self) -> int:
        """The number of leaves that training rows reach."""
        return sum(not rule.is_fallback for rule in self.rules.values())

    @property
    def n_rows(self) -> float:
        """The number of training rows, by weight."""
        return round(sum(self.nodes[0].counts), 6)

    @property
    def training_accuracy(self) -> float:
        right = sum(r.right for r in self.rules.values() if not r.is_fallback)
        return right / sum(self.nodes[0].counts)

    def read_row(self, row: Mapping[str, Any]) -> dict[str, Value]:
        """Read every column that the tree uses, so a bad row fails on any path."""
        values = {}
        for column in self.columns:
            try:
                values[column.name] = column.read(row[column.name])
            except KeyError:
                raise Id3genError(f"The row has no column {column.name!r}.") from None
        return values

    def trace(self, values: Mapping[str, Value]) -> tuple[int, bool]:
        """The leaf that read values reach, and whether they took a fallback."""
        index, fell_back = 0, False
        while (node := self.nodes[index]).column is not None:
            child = node.follow(values[node.column.name])
            fell_back |= child is None
            index = node.otherwise if child is None else child
        return index, fell_back

    def rule_for(self, row: Mapping[str, Any]) -> Rule:
        """The rule that decides one row: its number, label and confidence."""
        return self.rules[self.trace(self.read_row(row))[0]]

    def predict_one(self, row: Mapping[str, Any]) -> Label:
        """The label for one row, given as a mapping from column names to cells."""
        return self.rule_for(row).label
