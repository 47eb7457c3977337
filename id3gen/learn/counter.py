"""The counter: the sums for each value of each column, at every node of a level.

A *group* is one column at one node, and a *cell* is one value that occurs in a group.
"""

from dataclasses import dataclass, replace

import numpy as np

from id3gen.learn.level import Level
from id3gen.learn.runs import Runs
from id3gen.learn.targets import Targets, total_by
from id3gen.read.arrays import Array

# With more possible keys than this for each one that is counted, sorting is quicker.
_SPARSE = 64


@dataclass(frozen=True)
class Cells:
    """In order of column, node and code, so a group's missing cell is its last."""

    groups: Runs
    codes: Array
    sums: Array
    """[statistic, cell]"""
    rows: Array | None
    """The real rows in each cell, if they were asked for."""
    has_gap: Array
    """[group]: whether it has a missing cell."""

    def take(self, order: Array) -> "Cells":
        """The cells in another order within their groups."""
        rows = None if self.rows is None else self.rows.take(order)
        sums = self.sums.take(order, axis=1)
        return replace(self, codes=self.codes.take(order), sums=sums, rows=rows)


def count(
    level: Level, targets: Targets, codes: Array, sizes: Array, with_rows: bool
) -> Cells:
    """Count `codes` [column, row]. `sizes` [column, node] is each group's missing code."""
    ends = np.cumsum(sizes + 1)
    offsets, n_keys = ends - 1 - sizes.ravel(), int(ends[-1])
    keys = offsets.reshape(sizes.shape).take(level.nodes, axis=1)
    keys += codes
    if n_keys * targets.size <= keys.size:
        sums = targets.add_up(keys, n_keys)
        kept: Array | slice = np.flatnonzero(sums.any(axis=0))
        found, sums = np.asarray(kept), sums[:, kept]
    else:
        found, keys = numbered(keys, n_keys)
        n_keys, kept = len(found), slice(None)
        sums = targets.add_up(keys, n_keys)
    rows = total_by(keys, level.counts, n_keys)[kept] if with_rows else None
    groups = Runs(np.searchsorted(found, offsets), len(found))
    has_gap = found[groups.lasts] == ends - 1
    return Cells(groups, found - groups.repeat(offsets), sums, rows, has_gap)


def numbered(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """The keys that occur, in order, and each key's place among them."""
    if n_keys > _SPARSE * keys.size:
        found, places = np.unique(keys, return_inverse=True)
        return found, places.reshape(keys.shape)
    occurs = np.zeros(n_keys, bool)
    occurs[keys] = True
    found = np.flatnonzero(occurs)
    places = np.empty(n_keys, np.intp)
    places[found] = np.arange(len(found))
    return found, places.take(keys)
