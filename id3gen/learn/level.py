"""The nodes at one depth of a growing tree, and the rows in them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.learn.examples import Examples
from id3gen.learn.targets import Targets, total_by
from id3gen.read.arrays import Array


@dataclass(frozen=True)
class Level:
    depth: int
    rows: Array
    """The examples that are in some node, in ascending order."""
    nodes: Array
    """[row]: its node, numbered within the level."""
    targets: Targets
    counts: Array | None
    sums: Array
    """[statistic, node]"""

    @classmethod
    def roots(cls, examples: Examples, nodes: Array | None = None) -> "Level":
        """One node with every example, or for a forest each one's root."""
        rows = np.arange(examples.codes.shape[1])
        nodes = np.zeros_like(rows) if nodes is None else nodes
        sums = examples.targets.add_up(nodes, int(nodes.max()) + 1)
        return cls(0, rows, nodes, examples.targets, examples.counts, sums)

    @property
    def size(self) -> int:
        return int(self.sums.shape[1])

    @cached_property
    def real_rows(self) -> Array:
        """[node]"""
        return total_by(self.nodes, self.counts, self.size)

    def select(self, is_kept: Array) -> "Level":
        """Some of the nodes, numbered afresh, with their rows."""
        if is_kept.all():
            return self
        places = np.flatnonzero(is_kept.take(self.nodes))
        nodes = (np.cumsum(is_kept) - 1).take(self.nodes.take(places))
        return self.with_rows(places, nodes, self.sums[:, is_kept])

    def with_rows(self, places: Array, nodes: Array, sums: Array) -> "Level":
        counts = None if self.counts is None else self.counts.take(places)
        rows, targets = self.rows.take(places), self.targets.take(places)
        return Level(self.depth, rows, nodes, targets, counts, sums)

    def descend(self, children: Array, size: int) -> "Level":
        """The next level, given each row's node in it."""
        sums = self.targets.add_up(children, size)
        return Level(
            self.depth + 1, self.rows, children, self.targets, self.counts, sums
        )
