"""The one grower: a level at a time, all of its nodes together."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from id3gen.data.arrays import Array
from id3gen.data.table import Table
from id3gen.learn.candidates import Scorer
from id3gen.learn.frontier import Frontier, Siblings, root_of
from id3gen.learn.partition import partition
from id3gen.learn.tally import run_starts
from id3gen.options import Settings

# On a small table the top nodes are split on several columns, each grown out in full.
_TRIES = 3
_SEARCHED_LEVELS = 4
_SEARCHED_CELLS = 200_000

Progress = Callable[[float], None]
"""Told what share of a job is done."""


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


def grow(
    table: Table,
    scorer: Scorer,
    settings: Settings,
    class_weights: Array,
    progress: Progress,
) -> Draft:
    frontier = root_of(table, np.arange(len(table.labels)), class_weights)
    none = np.zeros(0, np.int64)
    counts, parents, features = [], [np.zeros(1, np.int64)], []
    vias, charges = [np.zeros(1, np.int64)], [np.zeros(1)]
    levels, member_nodes, member_codes = [0], [none], [none]
    origin: tuple[Array, Array] | None = None
    while True:
        counts.append(frontier.counts)
        features.append(np.full(len(frontier.counts), -1))
        levels.append(levels[-1] + len(frontier.counts))
        is_open = (frontier.counts > 0).sum(axis=1) > 1
        if len(counts) - 1 == settings.max_depth or not (
            is_open.any() and table.features
        ):
            break
        nodes = np.flatnonzero(is_open)
        siblings = Siblings(frontier, *origin, nodes) if origin else None
        frontier, _ = frontier.select(nodes)
        binned = scorer.uses_bins(frontier)
        scores = scorer.score(frontier, binned, siblings)
        tries = 1 if scorer.is_classic else _tries(frontier, len(counts), table)
        splitting, chosen = scorer.choose(frontier, scores, settings.min_gain, tries)
        if not len(chosen):
            break
        frontier, _ = frontier.select(splitting)
        nodes = nodes[splitting]
        firsts = run_starts(nodes)
        features[-1][nodes[firsts]] = chosen[firsts]
        parts = partition(
            frontier, scorer, chosen, scores.last_low[chosen, splitting], binned
        )

        vias.append(np.repeat(chosen, parts.branches))
        charges.append(np.repeat(scores.charge[chosen, splitting], parts.branches))
        first_child = np.cumsum(parts.branches) - parts.branches
        origin = first_child, splitting
        parents.append(levels[-2] + np.repeat(nodes, parts.branches))
        member_nodes.append(
            levels[-1] + first_child[parts.member_node] + parts.member_branch
        )
        member_codes.append(parts.member_code)
        children = first_child.take(frontier.nodes) + parts.row_branch
        frontier = frontier.descend(children, len(parents[-1]))
        progress(1 - len(frontier.rows) / len(table.labels))
    return Draft(
        np.concatenate(counts),
        class_weights,
        np.concatenate(parents),
        np.concatenate(features),
        np.concatenate(vias),
        np.concatenate(charges),
        levels,
        np.concatenate(member_nodes),
        np.concatenate(member_codes),
    )


def _tries(frontier: Frontier, level: int, table: Table) -> int:
    cells = max(frontier.counts.sum(), len(frontier.rows)) * len(table.features)
    is_cheap = level <= _SEARCHED_LEVELS and cells * _TRIES <= _SEARCHED_CELLS
    return _TRIES if is_cheap else 1
