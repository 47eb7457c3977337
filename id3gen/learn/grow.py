"""The one grower: a level at a time, all of its nodes together."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from id3gen.data.arrays import Array
from id3gen.data.table import Table
from id3gen.learn.candidates import Scorer
from id3gen.learn.partition import partition
from id3gen.learn.tally import Frontier
from id3gen.options import Settings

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
    levels: list[int]
    """Each level's first node, and then the number of nodes."""
    member_node: Array
    member_code: Array
    """The codes, of its parent's column, that lead to each node."""

    @property
    def mass(self) -> Array:
        return np.asarray(self.counts * self.class_weights)

    def cut(self, stays_split: Array) -> "Draft":
        """The same tree with all other nodes made leaves, and nothing below those."""
        feature = np.where(stays_split, self.feature, -1)
        for start, end in zip(self.levels[1:], self.levels[2:]):
            feature[start:end][feature[self.parent[start:end]] < 0] = -1
        kept = feature[self.parent] >= 0
        kept[0] = True
        before = np.concatenate([[0], np.cumsum(kept)])
        members = kept[self.member_node]
        return replace(
            self,
            counts=self.counts[kept],
            parent=before[self.parent[kept]],
            feature=feature[kept],
            levels=np.unique(before[self.levels]).tolist(),
            member_node=before[self.member_node[members]],
            member_code=self.member_code[members],
        )


def root_of(table: Table, rows: Array, class_weights: Array) -> Frontier:
    """One node that holds the given rows."""
    labels = table.labels[rows]
    weights = None if table.weights is None else table.weights[rows]
    counts = np.bincount(labels, weights, len(table.classes))[None].astype(np.float64)
    return Frontier(rows, np.zeros_like(rows), labels, weights, counts, class_weights)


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
    levels, member_nodes, member_codes = [0], [none], [none]
    while True:
        nodes = np.arange(len(frontier.counts))
        counts.append(frontier.counts)
        features.append(np.full(len(nodes), -1))
        levels.append(levels[-1] + len(nodes))
        is_open = (frontier.counts > 0).sum(axis=1) > 1
        if len(counts) - 1 == settings.max_depth or not (is_open.any() and table.features):
            break
        frontier, nodes = frontier.only(is_open)[0], nodes[is_open]
        binned = scorer.uses_bins(frontier)
        scores = scorer.score(frontier, binned)
        chosen = scorer.choose(frontier, scores, settings.min_gain)
        if not (is_split := chosen >= 0).any():
            break
        last_low = scores.last_low[chosen, np.arange(len(chosen))][is_split]
        frontier, nodes = frontier.only(is_split)[0], nodes[is_split]
        features[-1][nodes] = chosen[is_split]
        parts = partition(frontier, scorer, chosen[is_split], last_low, binned)

        first_child = np.cumsum(parts.branches) - parts.branches
        parents.append(levels[-2] + np.repeat(nodes, parts.branches))
        member_nodes.append(levels[-1] + first_child[parts.member_node] + parts.member_branch)
        member_codes.append(parts.member_code)
        children = first_child.take(frontier.nodes) + parts.row_branch
        frontier = _next_level(frontier, children, len(parents[-1]))
        progress(1 - len(frontier.rows) / len(table.labels))
    return Draft(
        np.concatenate(counts),
        class_weights,
        np.concatenate(parents),
        np.concatenate(features),
        levels,
        np.concatenate(member_nodes),
        np.concatenate(member_codes),
    )


def _next_level(frontier: Frontier, children: Array, n_children: int) -> Frontier:
    n_classes = frontier.counts.shape[1]
    outcomes = children * n_classes + frontier.labels
    counts = np.bincount(outcomes, frontier.weights, n_children * n_classes)
    counts = counts.reshape(n_children, n_classes).astype(np.float64)
    return replace(frontier, nodes=children, counts=counts)
