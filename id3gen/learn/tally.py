"""Class counts for many nodes and columns at once.

A *group* is one column at one node, a *cell* is one value seen in a group, and an
*entry* is one class seen in a cell. Only what occurs is stored, so the work grows with
the rows, not with values times classes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.data.arrays import Array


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
            np.flatnonzero((copies > copy).take(self.nodes))
            for copy in range(copies.max())
        ]
        renamed = [
            first.take(self.nodes.take(p)) + copy for copy, p in enumerate(picked)
        ]
        places = np.concatenate(picked)
        frontier = Frontier(
            self.rows.take(places),
            np.concatenate(renamed),
            self.labels.take(places),
            None if self.weights is None else self.weights.take(places),
            self.counts[nodes],
            self.class_weights,
        )
        return frontier, places


@dataclass(frozen=True)
class Tally:
    """Cells in order of column, node and code. Entries in order of cell and class."""

    totals: Array
    """Mass by node and class. Group `g` is at node `g % len(totals)`."""
    starts: Array
    """Each group's first cell."""
    group: Array
    code: Array
    is_missing: Array
    rows: Array
    mass: Array
    entry_cell: Array
    entry_class: Array
    entry_mass: Array

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.starts, append=len(self.group))

    @cached_property
    def lasts(self) -> Array:
        return np.asarray(self.starts + self.lengths - 1)

    @cached_property
    def group_mass(self) -> Array:
        return self.by_group(self.totals.sum(axis=1))

    def by_group(self, per_node: Array) -> Array:
        return np.tile(per_node, len(self.starts) // len(self.totals))

    def sums(self, per_cell: Array) -> Array:
        return np.add.reduceat(per_cell, self.starts)

    def running(self, per_cell: Array) -> Array:
        return running_sums(per_cell, self.starts)


def tally(frontier: Frontier, codes: Array, missing: Array) -> Tally:
    """Count `codes`, one row of them for each column. `missing` is each one's top code."""
    n_nodes, n_classes = frontier.counts.shape
    width = int(missing.max()) + 1
    span = len(codes) * width * n_nodes * n_classes
    weights = frontier.weights
    if weights is not None:
        weights = np.tile(weights, len(codes))

    if span <= 2 * codes.size:
        keys = np.multiply(codes, n_nodes * n_classes, dtype=np.intp)
        keys += frontier.outcomes
        if len(codes) > 1:
            keys += np.arange(0, span, span // len(codes))[:, None]
        dense = np.bincount(keys.ravel(), weights, span)
        dense = dense.reshape(-1, width, n_nodes, n_classes).swapaxes(1, 2).ravel()
        found = np.flatnonzero(dense)
        counts = dense[found]
    else:
        kind = np.int32 if span < 2**31 else np.int64
        keys = np.multiply(codes, n_classes, dtype=kind)
        keys += (frontier.nodes * (width * n_classes) + frontier.labels).astype(kind)
        keys += np.arange(0, span, span // len(codes), dtype=kind)[:, None]
        found, counts = _count_by_sorting(keys.ravel(), weights)

    cell_keys = found // n_classes
    entry_class = (found - cell_keys * n_classes).astype(np.uint16)
    is_first = _changes(cell_keys)
    firsts = np.flatnonzero(is_first)
    cell_keys = cell_keys[firsts]
    group = cell_keys // width
    code = cell_keys - group * width
    entry_mass = counts * frontier.class_weights[entry_class]
    entry_cell = np.cumsum(is_first) - 1
    return Tally(
        frontier.mass,
        np.flatnonzero(_changes(group)),
        group,
        code,
        code == missing[group // n_nodes],
        np.bincount(entry_cell, counts),
        np.bincount(entry_cell, entry_mass),
        entry_cell,
        entry_class,
        entry_mass,
    )


def running_sums(values: Array, starts: Array) -> Array:
    """Cumulative sums that begin again at each start."""
    sums = np.cumsum(values)
    before = sums[starts - 1]
    before[0] = 0
    sums -= np.repeat(before, np.diff(starts, append=len(values)))
    return sums


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    return np.flatnonzero(_changes(keys))


def _changes(keys: Array) -> Array:
    changes = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    return changes


def _count_by_sorting(keys: Array, weights: Array | None) -> tuple[Array, Array]:
    if weights is None:
        keys.sort()
        starts = run_starts(keys)
        return keys[starts], np.diff(starts, append=len(keys))
    order = np.argsort(keys)
    starts = run_starts(keys[order])
    return keys[order[starts]], np.add.reduceat(weights[order], starts)
