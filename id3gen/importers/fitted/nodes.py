"""scikit-learn's nodes as id3gen's, with their statistics."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from id3gen.errors import Id3genError
from id3gen.importers.fitted.inputs import Input, Left
from id3gen.model.column import Value
from id3gen.model.intervals import Interval
from id3gen.model.objectives import Amounts, Answer, Classes, Label, Objective
from id3gen.model.tree import Branch, Node, Stats
from id3gen.model.validation import LARGEST_INTEGER_LABEL

Reaching = dict[str, frozenset[Value]]
"""For each unordered column, the values that can reach a node."""


class Translator:
    def __init__(self, tree: Any, splits: Mapping[int, tuple[Input, Left]]) -> None:
        arrays, self._splits = tree.tree_, splits
        self._lefts = arrays.children_left.tolist()
        self._rights = arrays.children_right.tolist()
        self._rows = arrays.n_node_samples.tolist()
        values, weights = arrays.value[:, 0], arrays.weighted_n_node_samples
        self.objective: Objective
        self._answers: list[Answer]
        if hasattr(tree, "classes_"):
            sums = values * weights[:, None]
            is_count = np.isclose(sums, sums.round(), rtol=1e-12, atol=0)
            sums = np.where(is_count, sums.round(), sums)
            labels = _labels(tree.classes_.tolist())
            rarer = int(sums[0, 1] <= sums[0, 0]) if len(labels) == 2 else None
            self.objective = Classes(labels, positive=rarer)
            self._answers = [labels[place] for place in values.argmax(axis=1).tolist()]
        else:
            self.objective, self._answers = Amounts(), (values[:, 0] + 0.0).tolist()
            spread = np.maximum(arrays.impurity, 0) * weights
            sums = np.column_stack([weights, values[:, 0] * weights, spread])
        # By any other measure, a regressor's nodes do not hold their rows' variance.
        by_other_measure = tree.criterion in ("absolute_error", "poisson")
        self._stats: list[Stats | None] = [
            None if by_other_measure else Stats(rows, tuple(own))
            for rows, own in zip(self._rows, sums.tolist())
        ]

    def nodes(self, inputs: Sequence[Input]) -> list[Node]:
        nodes: list[Node] = []
        branches: tuple[Branch, ...]
        # What scikit-learn would raise an error for is turned away first.
        for raw in (raw for raw in inputs if raw.rejects_any):
            named = frozenset(v for v in raw.accepted if isinstance(v, str))
            refused, rest = len(nodes) + 1, len(nodes) + 2
            branches = (Branch(Interval() if raw.column.is_ordered else named, rest),)
            if None in raw.accepted:
                others = frozenset(raw.column.spellings) - named
                branches, refused = (Branch(others, refused), *branches), rest
            nodes += [Node(None, self._stats[0], raw.column, branches, refused), Node()]

        pending = [(0, {raw.name: raw.accepted for raw in inputs})]
        first = len(nodes)
        for index, reaching in pending:
            if index not in self._splits:
                nodes.append(Node(self._answers[index], self._stats[index]))
                continue
            raw, left = self._splits[index]
            child = first + len(pending)
            if not raw.column.is_ordered:
                parts = self._parts(index, reaching[raw.name])
                pending += ((n, reaching | {raw.name: values}) for n, values in parts)
                branches, otherwise = self._by_value(parts, child)
            else:
                pending += (self._lefts[index], reaching), (
                    self._rights[index],
                    reaching,
                )
                branches, otherwise = _by_size(left, child)
            node = Node(None, self._stats[index], raw.column, branches, otherwise)
            nodes.append(node)
        return nodes

    def _parts(
        self, top: int, values: frozenset[Value]
    ) -> list[tuple[int, frozenset[Value]]]:
        """Where each value ends up after a whole chain of splits on its column."""
        raw, parts, pending = self._splits[top][0], [], [(top, values)]
        while pending:
            index, values = pending.pop()
            if index in self._splits and self._splits[index][0] is raw:
                left = self._splits[index][1].values
                pending.append((self._lefts[index], values & left))
                pending.append((self._rights[index], values - left))
            elif values:
                parts.append((index, values))
        return parts

    def _by_value(
        self, parts: list[tuple[int, frozenset[Value]]], first: int
    ) -> tuple[tuple[Branch, ...], int]:
        named = [
            frozenset(v for v in values if isinstance(v, str)) for _, values in parts
        ]
        branches = (Branch(test, first + n) for n, test in enumerate(named) if test)
        # Where no unseen value can come, the longest list is the one to leave unsaid.
        sizes = [(None in values, len(values)) for _, values in parts]
        return tuple(branches), first + sizes.index(max(sizes))


def _by_size(left: Left, first: int) -> tuple[tuple[Branch, ...], int]:
    otherwise = first if left.values else first + 1
    if math.isinf(left.up_to):
        return (Branch(Interval(), first + (left.up_to < 0)),), otherwise
    below, above = Interval(high=left.up_to), Interval(low=left.up_to)
    return (Branch(below, first), Branch(above, first + 1)), otherwise


def _labels(classes: list[Any]) -> tuple[Label, ...]:
    """scikit-learn takes floats as classes only if they are whole."""
    labels = tuple(int(c) if isinstance(c, float) else c for c in classes)
    for label in labels:
        is_held = isinstance(label, int) and abs(label) <= LARGEST_INTEGER_LABEL
        if not is_held and not isinstance(label, str):
            raise Id3genError(
                f"The class {label!r} is not text, a boolean or an integer of up to 15"
                " digits."
            )
    return labels
