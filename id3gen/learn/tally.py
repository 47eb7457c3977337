"""Class counts for many nodes and columns at once.

A *group* is one column at one node, a *cell* is one value seen in a group, and an
*entry* is one class seen in a cell. Only what occurs is stored, so the work grows with
the rows, not with values times classes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from id3gen.learn.frontier import Frontier
from id3gen.read.arrays import Array, changes, run_numbers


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
    width = int(missing.max()) + 1
    if width * frontier.counts.size <= 2 * len(frontier.rows):
        return tally_of_grid(frontier, count_grid(frontier, codes, width), missing)
    n_classes, span = frontier.counts.shape[1], width * frontier.counts.size
    kind = np.int32 if span * len(codes) < 2**31 else np.int64
    keys = np.multiply(codes, n_classes, dtype=kind)
    keys += (frontier.nodes * (width * n_classes) + frontier.labels).astype(kind)
    keys += np.arange(len(codes), dtype=kind)[:, None] * span
    found, counts = _count_by_sorting(keys.ravel(), _weights(frontier, len(codes)))
    return _tally_of_entries(frontier, found, counts, missing)


def count_grid(frontier: Frontier, codes: Array, width: int) -> Array:
    """Counts by column, node, code and class, zeros included."""
    n_nodes, n_classes = frontier.counts.shape
    span = width * n_nodes * n_classes
    keys = np.multiply(codes, n_nodes * n_classes, dtype=np.intp)
    keys += frontier.outcomes
    if len(codes) > 1:
        keys += np.arange(len(codes))[:, None] * span
    counts = np.bincount(
        keys.ravel(), _weights(frontier, len(codes)), span * len(codes)
    )
    return counts.reshape(-1, width, n_nodes, n_classes).swapaxes(1, 2)


def tally_of_grid(frontier: Frontier, grid: Array, missing: Array) -> Tally:
    counts = grid.ravel()
    found = np.flatnonzero(counts != 0)
    return _tally_of_entries(frontier, found, counts[found], missing)


def _weights(frontier: Frontier, n_columns: int) -> Array | None:
    return None if frontier.weights is None else np.tile(frontier.weights, n_columns)


def _tally_of_entries(
    frontier: Frontier, found: Array, counts: Array, missing: Array
) -> Tally:
    (n_nodes, n_classes), width = frontier.counts.shape, int(missing.max()) + 1
    cell_keys = found // n_classes
    entry_class = (found - cell_keys * n_classes).astype(np.uint16)
    is_first = changes(cell_keys)
    firsts = np.flatnonzero(is_first)
    cell_keys = cell_keys[firsts]
    group = cell_keys // width
    code = cell_keys - group * width
    entry_mass = counts * frontier.class_weights[entry_class]
    entry_cell = run_numbers(is_first, np.intp)
    return Tally(
        frontier.mass,
        run_starts(group),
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
    # Taking each run's total off again keeps the sums, and their rounding, small.
    sums = values.copy()
    sums[starts[1:]] -= np.add.reduceat(values, starts)[:-1]
    np.cumsum(sums, out=sums)
    sums -= np.repeat(
        sums[starts] - values[starts], np.diff(starts, append=len(values))
    )
    return sums


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    return np.flatnonzero(changes(keys))


def _count_by_sorting(keys: Array, weights: Array | None) -> tuple[Array, Array]:
    if weights is None:
        keys.sort()
        starts = run_starts(keys)
        return keys[starts], np.diff(starts, append=len(keys))
    order = np.argsort(keys)
    starts = run_starts(keys[order])
    return keys[order[starts]], np.add.reduceat(weights[order], starts)
