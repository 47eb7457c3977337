"""A grown tree as arrays, before it is pruned and assembled."""

from dataclasses import dataclass, replace

import numpy as np

from id3gen.read.arrays import Array


@dataclass(frozen=True)
class Draft:
    """A grown tree as arrays, with nodes level by level and siblings side by side."""

    counts: Array
    class_weights: Array
    parent: Array
    feature: Array
    """The column that each node splits on, or -1."""
    via: Array
    """The parent's column that each node is a branch of. Where several columns were
    tried, the parent has the children of all of them until it is pruned."""
    charge: Array
    """The bits that choosing that split of the parent took."""
    levels: list[int]
    """Each level's first node, and then the number of nodes."""
    member_node: Array
    member_code: Array
    """The codes, of its parent's column, that lead to each node."""

    @property
    def mass(self) -> Array:
        return np.asarray(self.counts * self.class_weights)

    def cut(self, feature: Array) -> "Draft":
        """The tree that splits on these columns, without the nodes that it drops."""
        feature = feature.copy()
        for start, end in zip(self.levels[1:], self.levels[2:]):
            dropped = feature[self.parent[start:end]] != self.via[start:end]
            feature[start:end][dropped] = -1
        kept = feature[self.parent] == self.via
        kept[0] = True
        before = np.concatenate([[0], np.cumsum(kept)])
        members = kept[self.member_node]
        return replace(
            self,
            counts=self.counts[kept],
            parent=before[self.parent[kept]],
            feature=feature[kept],
            via=self.via[kept],
            charge=self.charge[kept],
            levels=np.unique(before[self.levels]).tolist(),
            member_node=before[self.member_node[members]],
            member_code=self.member_code[members],
        )
