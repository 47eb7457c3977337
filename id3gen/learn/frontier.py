"""The nodes that are being grown, and the rows in them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from id3gen.read.arrays import Array
from id3gen.schema.table import Table


@dataclass(frozen=True)
class Frontier:
    """The nodes of one level that may yet split, and the rows in them."""

    rows: Array
    nodes: Array
    """Each row's node, numbered within the level."""
    labels: Array
    weights: Array | None
    counts: Array
    """Rows by node and class."""
    class_weights: Array

    @cached_property
    def mass(self) -> Array:
        """The counts that gains are computed from, which --balance rescales."""
        return np.asarray(self.counts * self.class_weights)

    @cached_property
    def outcomes(self) -> Array:
        """One number for each row's node and class."""
        return np.asarray(self.nodes * self.counts.shape[1] + self.labels)

    def select(self, nodes: Array) -> tuple["Frontier", Array | slice]:
        """These nodes, in order, and where their rows stand among all the rows.

        A node that is listed twice gets two copies of its rows.
        """
        copies = np.bincount(nodes, minlength=len(self.counts))
        if (copies == 1).all():
            return self, slice(None)
        first = np.cumsum(copies) - copies
        picked = [
            np.flatnonzero((copies > n).take(self.nodes)) for n in range(copies.max())
        ]
        some = self.at(
            places := picked[0] if len(picked) == 1 else np.concatenate(picked)
        )
        renamed = first.take(some.nodes)
        for end in np.cumsum([len(part) for part in picked[:-1]], dtype=int):
            renamed[end:] += 1
        return replace(some, nodes=renamed, counts=self.counts[nodes]), places

    def at(self, places: Array) -> "Frontier":
        """The same nodes, with only some of the rows."""
        return replace(
            self,
            rows=self.rows.take(places),
            nodes=self.nodes.take(places),
            labels=self.labels.take(places),
            weights=None if self.weights is None else self.weights.take(places),
        )

    def descend(self, children: Array, n_children: int) -> "Frontier":
        """The next level, given each row's node in it."""
        shape = n_children, self.counts.shape[1]
        outcomes = replace(self, nodes=children).outcomes
        counts = np.bincount(outcomes, self.weights, shape[0] * shape[1]).reshape(shape)
        return replace(self, nodes=children, counts=counts.astype(np.float64))


def root_of(table: Table, rows: Array, class_weights: Array) -> Frontier:
    """One node that holds the given rows."""
    labels = table.labels[rows]
    weights = None if table.weights is None else table.weights[rows]
    counts = np.bincount(labels, weights, len(table.classes))[None].astype(np.float64)
    return Frontier(rows, np.zeros_like(rows), labels, weights, counts, class_weights)


@dataclass(frozen=True)
class Siblings:
    """How a level's nodes came from the level above.

    A split's largest child need not be counted: it is its parent less its siblings.
    """

    children: Frontier
    firsts: Array
    """Each split's first child."""
    parents: Array
    """Each split's node in the level above."""
    open: Array
    """The children that may split again."""

    @cached_property
    def largest(self) -> Array:
        split = np.cumsum(np.bincount(self.firsts, minlength=len(self.children.counts)))
        return np.lexsort((-self.children.counts.sum(axis=1), split))[self.firsts]

    @cached_property
    def smaller(self) -> Frontier:
        """All the children, with the rows of all but the largest ones."""
        is_counted = np.ones(len(self.children.counts), bool)
        is_counted[self.largest] = False
        return self.children.at(np.flatnonzero(is_counted.take(self.children.nodes)))

    def complete(self, smaller: Array, above: Array) -> Array:
        """The open children's grid, from those of the smaller children and the parents."""
        siblings = np.add.reduceat(smaller, self.firsts, axis=1)
        smaller[:, self.largest] = above[:, self.parents] - siblings
        return smaller[:, self.open]
