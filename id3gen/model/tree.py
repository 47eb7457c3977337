"""The tree as a flat list of nodes, and the interpreter that specifies its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from id3gen.errors import Id3genError, NoAnswer
from id3gen.model.column import BLANK, Column, Value
from id3gen.model.intervals import Test
from id3gen.model.objectives import Answer, Classes, Label, Objective, Sums

Method = Literal["classic", "pruned", "table", "imported"]
Direction = Literal["up", "down"]


class Branch(NamedTuple):
    test: Test
    child: int


class Stats(NamedTuple):
    """The training rows that reached a node."""

    rows: float
    sums: Sums
    """By weight. The objective says what they are."""
    probabilities: tuple[float, ...] = ()
    """Each class's chance, where that is not simply its share of the sums."""


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a split whose branches' tests do not overlap."""

    answer: Answer | None = None
    """None in a leaf that gives no answer. A split needs none."""
    stats: Stats | None = None
    """None where no row came: in a fallback leaf, or all through a written table."""
    column: Column | None = None
    branches: tuple[Branch, ...] = ()
    otherwise: int = 0
    """Where a value that passes no test goes: a branch's child, or one of its own."""
    rule: int = 0
    """A leaf's number, which `numbered` gives it."""
    source_row: int = 0
    """The row of the written table that a leaf came from, if it did."""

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


class Rule(NamedTuple):
    """What a leaf reports."""

    number: int
    label: Answer | None
    """The answer: a class, an amount, or None for no answer."""
    rows: float
    sums: Sums
    """Empty if the tree has no statistics, or the rule no answer."""
    probabilities: tuple[float, ...]
    """Each class's chance. Empty for amounts and for no answer."""
    confidence: float | None
    """The chance of its own class."""
    is_fallback: bool
    """No row reached it, so its figures are those of the nearest split that had some."""
    source_row: int


@dataclass(frozen=True, repr=False)
class Model:
    """A tree. Node 0 is the root, and a child comes after its parent."""

    label: str
    objective: Objective
    columns: tuple[Column, ...]
    """What the tree tests, and what that is derived from, in the table's order."""
    nodes: tuple[Node, ...]
    method: Method
    monotone: tuple[tuple[str, Direction], ...] = ()
    """The columns along which the answer was made to move only one way."""

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.objective.labels

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a row must have."""
        return tuple(column for column in self.columns if not column.sources)

    @property
    def dialect(self) -> str | None:
        """The database whose column types it holds, if it holds any."""
        types = (column.database_type for column in self.inputs)
        return next((held.dialect for held in types if held), None)

    @cached_property
    def parents(self) -> dict[int, int]:
        return {c: i for i, node in enumerate(self.nodes) for c in node.children}

    @cached_property
    def rules(self) -> dict[int, Rule]:
        """Each leaf's rule, by node and in the order of their numbers."""
        leaves = [i for i, node in enumerate(self.nodes) if node.column is None]
        leaves.sort(key=lambda leaf: self.nodes[leaf].rule)
        return {leaf: self._rule(leaf) for leaf in leaves}

    def _rule(self, leaf: int) -> Rule:
        node, nearest = self.nodes[leaf], leaf
        if node.answer is None:
            return Rule(node.rule, None, 0, (), (), None, False, node.source_row)
        while self.nodes[0].stats and not self.nodes[nearest].stats:
            nearest = self.parents[nearest]
        rows, sums, chances = self.nodes[nearest].stats or Stats(0, ())
        confidence = None
        if isinstance(self.objective, Classes):
            parts = sums or [float(label == node.answer) for label in self.classes]
            total = sum(parts)
            chances = chances or tuple(part / total for part in parts)
            confidence = chances[self.objective.places[node.answer]]
        figures = rows, sums, chances, confidence, nearest != leaf
        return Rule(node.rule, node.answer, *figures, node.source_row)

    @cached_property
    def stand_ins(self) -> dict[str, str | float]:
        """Columns whose missing and unseen values always go where their typical one does."""
        found = {
            c.name: c.typical
            for c in self.columns
            if c.typical is not None and BLANK not in c.spellings
        }
        for node in self.nodes:
            if node.column and node.column.name in found:
                child = node.follow(found[node.column.name])
                if child not in (None, node.otherwise):
                    del found[node.column.name]
        return found

    @property
    def n_leaves(self) -> int:
        """The number of leaves, less the fallback ones and those with no answer."""
        rules = self.rules.values()
        return sum(not rule.is_fallback and rule.label is not None for rule in rules)

    @property
    def n_rows(self) -> float:
        """The number of training rows, or 0 for a tree that had none."""
        return stats.rows if (stats := self.nodes[0].stats) else 0

    @property
    def training_score(self) -> float | None:
        """The accuracy on the training rows, or for amounts R², if it had any."""
        if (root := self.nodes[0].stats) is None:
            return None
        objective = self.objective
        if isinstance(objective, Classes):
            objective, whole = replace(objective, costs=()), sum(root.sums)
        else:
            whole = objective.impurity(root.sums)
        loss = sum(
            objective.loss(rule.sums, rule.label)
            for rule in self.rules.values()
            if rule.label is not None and not rule.is_fallback
        )
        return (whole - loss) / whole if whole else 1.0

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each input's share of the impurity that the splits remove, largest first."""
        impurity = [
            n.stats and self.objective.impurity(n.stats.sums) for n in self.nodes
        ]
        removed: dict[str, float] = {}
        for node, before in zip(self.nodes, impurity):
            if node.column and before is not None:
                gain = before - sum(impurity[child] or 0 for child in node.children)
                name = (*node.column.sources, node.column.name)[0]
                removed[name] = removed.get(name, 0.0) + max(gain, 0.0)
        total = sum(removed.values()) or 1.0
        ranked = sorted(removed, key=lambda name: -removed[name])
        return {name: removed[name] / total for name in ranked}

    def read_row(self, row: Mapping[str, Any]) -> dict[str, Value]:
        """Read every column that the tree uses, so a bad row fails on any path."""
        values = {}
        for column in self.inputs:
            try:
                values[column.name] = column.read(row[column.name])
            except KeyError:
                raise Id3genError(f"The row has no column {column.name!r}.") from None
        for column in self.columns:
            if given := tuple(values[name] for name in column.sources):
                values[column.name] = None if None in given else column.read(given)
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

    def predict_one(self, row: Mapping[str, Any]) -> Answer:
        """The answer for one row, given as a mapping from column names to cells."""
        if (answer := self.rule_for(row).label) is None:
            cells = {column.name: row[column.name] for column in self.inputs}
            raise NoAnswer(f"The tree has no answer for {cells}.")
        return answer
