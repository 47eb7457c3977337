"""The bare shape of a tree, for working on all the nodes of a level at once.

A tree that is being grown, a model's tree and a forest all have such a shape, so the
same pruner serves them all. Values for each node come as arrays shaped [..., node].
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.arrays import Array
from id3gen.model.parts import DecisionTree


@dataclass(frozen=True)
class TreeShape:
    parent: Array
    """[node]. A root is its own parent, and any other node comes after its parent."""

    @property
    def size(self) -> int:
        return len(self.parent)

    @cached_property
    def is_root(self) -> Array:
        return np.asarray(self.parent == np.arange(self.size))

    @cached_property
    def has_children(self) -> Array:
        return self.any_child(np.ones(self.size, bool))

    @cached_property
    def depth(self) -> Array:
        """[node]: how many splits lie above it."""
        # `depth` is the distance to `ancestor`, which moves twice as far up each round.
        depth = np.where(self.is_root, 0, 1)
        ancestor = self.parent
        while not self.is_root[ancestor].all():
            depth = depth + depth[ancestor]
            ancestor = ancestor[ancestor]
        return depth

    @cached_property
    def levels(self) -> list[Array]:
        """The nodes at each depth, starting with the roots."""
        by_depth = np.argsort(self.depth, kind="stable")
        level_ends = np.bincount(self.depth).cumsum()
        return np.split(by_depth, level_ends[:-1])

    @property
    def below_roots(self) -> list[Array]:
        return self.levels[1:]

    def add_upward(self, values: Array, add: np.ufunc = np.add) -> Array:
        """Return each node's values combined by `add` with those of its whole subtree."""
        totals = values.copy()
        for level in reversed(self.below_roots):
            # Transposing puts the node axis first, which is the one that `at` indexes.
            add.at(totals.T, self.parent[level], totals[..., level].T)
        return totals

    def total_of_children(self, values: Array) -> Array:
        """Return for each node the sum of its children's values."""
        is_child = ~self.is_root
        return np.bincount(self.parent[is_child], values[is_child], self.size)

    def any_child(self, holds: Array) -> Array:
        """Return for each node whether `holds` is true of one of its children."""
        return np.asarray(self.total_of_children(holds) > 0)

    def pruned_to(self, is_split: Array) -> Array:
        """Return the node that stands for each one when only these splits are kept.

        That is the node itself, or the ancestor that becomes a leaf in its place.
        """
        survivor = np.arange(self.size)
        for level in self.below_roots:
            parent = self.parent[level]
            is_cut = ~is_split[parent] | (survivor[parent] != parent)
            survivor[level] = np.where(is_cut, survivor[parent], level)
        return survivor


def shape_of(tree: DecisionTree) -> TreeShape:
    parent = np.zeros(len(tree.nodes), np.intp)
    parent[list(tree.parents)] = list(tree.parents.values())
    return TreeShape(parent)
