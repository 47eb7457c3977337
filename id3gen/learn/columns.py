"""Columns in blocks that are counted together, level after level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from id3gen.learn.frontier import Frontier, Siblings
from id3gen.learn.tally import Tally, count_grid, tally, tally_of_grid
from id3gen.read.arrays import Array
from id3gen.schema.table import Feature

BINS = 255
# Counting small columns together spares calls, up to this many cells.
_BLOCK_CELLS = 1 << 20


class _Codes(NamedTuple):
    codes: Array
    missing: Array
    """Each column's code for a missing value."""
    edges: Array | None = None


@dataclass
class Block:
    """Columns of one kind that are counted together."""

    indices: list[int]
    features: list[Feature]
    weights: Array | None
    _above: tuple[bool, Array] | None = None
    """The last level's grid of counts, and whether it was of bins."""

    def count(
        self, frontier: Frontier, siblings: Siblings | None, binned: bool
    ) -> Tally:
        codes, missing, _ = self._binned if binned else self._exact
        width, above, self._above = int(missing.max()) + 1, self._above, None
        # A grid is worth keeping only while it is much smaller than the rows.
        nodes = siblings.children if siblings else frontier
        if width * nodes.counts.size > len(frontier.rows) / 2:
            return tally(frontier, codes.take(frontier.rows, axis=1), missing)
        if siblings and above and above[0] == binned:
            smaller = siblings.smaller
            grid = count_grid(smaller, codes.take(smaller.rows, axis=1), width)
            grid = siblings.complete(grid, above[1])
        else:
            grid = count_grid(frontier, codes.take(frontier.rows, axis=1), width)
        self._above = binned, grid
        return tally_of_grid(frontier, grid, missing)

    def first_codes(self, bins: Array, binned: bool) -> Array:
        """The code that each bin starts at, given a row of bins for each column."""
        edges = self._binned.edges if binned else None
        return bins if edges is None else np.take_along_axis(edges, bins, axis=1)

    @cached_property
    def _exact(self) -> _Codes:
        codes = [feature.codes for feature in self.features]
        stacked = codes[0][None] if len(codes) == 1 else np.stack(codes)
        return _Codes(stacked, np.array([feature.size for feature in self.features]))

    @cached_property
    def _binned(self) -> _Codes:
        if self.features[0].size <= BINS:
            return self._exact
        bins, edges = zip(*(_bins(feature, self.weights) for feature in self.features))
        return _Codes(np.stack(bins), np.full(len(bins), BINS), np.stack(edges))


def _bins(feature: Feature, weights: Array | None) -> tuple[Array, Array]:
    """Each row's bin, and each bin's first code. Bins hold about equally many rows."""
    rows = np.cumsum(np.bincount(feature.codes, weights, feature.size + 1)[:-1])
    # A value that holds a quantile ends its bin, so a very common one is set apart.
    ends = np.searchsorted(rows, np.arange(1, BINS) * (rows[-1] / BINS)) + 1
    edges = np.unique(np.concatenate([[0], ends, [feature.size]]))
    bin_of = np.repeat(np.arange(len(edges) - 1, dtype=np.uint8), np.diff(edges))
    bins = np.append(bin_of, np.uint8(BINS)).take(feature.codes)
    return bins, np.pad(edges, (0, BINS + 2 - len(edges)), mode="edge")


def blocks_of(features: Sequence[Feature], weights: Array | None) -> list[Block]:
    def kind(index: int) -> tuple[bool, bool]:
        # One column of many values would force its whole block to be counted by sorting.
        return features[index].numbers is None, features[index].size > BINS

    blocks = []
    by_size = sorted(range(len(features)), key=lambda i: (kind(i), features[i].size))
    for _, group in groupby(by_size, kind):
        alike = list(group)
        most = max(1, _BLOCK_CELLS // len(features[0].codes))
        for start in range(0, len(alike), most):
            indices = alike[start : start + most]
            blocks.append(
                Block(indices, [features[index] for index in indices], weights)
            )
    return blocks
