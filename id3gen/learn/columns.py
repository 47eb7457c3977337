"""Columns in blocks that are counted together, level after level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from id3gen.data.arrays import Array
from id3gen.data.table import Feature
from id3gen.learn.frontier import Frontier, Siblings
from id3gen.learn.tally import Tally, count_grid, tally, tally_of_grid

BINS = 255
# Counting small columns together spares calls, up to this many cells.
_BLOCK_CELLS = 1 << 20


@dataclass
class Block:
    """Columns of one kind that are counted together."""

    indices: list[int]
    features: list[Feature]
    _above: tuple[bool, Array] | None = None
    """The last level's grid of counts, and whether it was of bins."""

    def count(
        self, frontier: Frontier, siblings: Siblings | None, binned: bool
    ) -> Tally:
        codes, missing = self.binned if binned else self.exact
        width, above, self._above = int(missing.max()) + 1, self._above, None
        # A grid is worth keeping only while it is much smaller than the rows.
        if (
            width * (siblings.children if siblings else frontier).counts.size
            > len(frontier.rows) / 2
        ):
            return tally(frontier, codes.take(frontier.rows, axis=1), missing)
        if siblings and above and above[0] == binned:
            smaller = siblings.smaller
            grid = count_grid(smaller, codes.take(smaller.rows, axis=1), width)
            grid = siblings.complete(grid, above[1])
        else:
            grid = count_grid(frontier, codes.take(frontier.rows, axis=1), width)
        self._above = binned, grid
        return tally_of_grid(frontier, grid, missing)

    @cached_property
    def exact(self) -> tuple[Array, Array]:
        codes = [feature.codes for feature in self.features]
        stacked = codes[0][None] if len(codes) == 1 else np.stack(codes)
        return stacked, np.array([feature.size for feature in self.features])

    @cached_property
    def binned(self) -> tuple[Array, Array]:
        if max(feature.size for feature in self.features) <= BINS:
            return self.exact
        bins = np.empty((len(self.features), len(self.features[0].codes)), np.uint8)
        for row, feature in zip(bins, self.features):
            row[:] = feature.codes // bin_width(feature)
            row[feature.codes == feature.size] = BINS
        return bins, np.full(len(bins), BINS)


def bin_width(feature: Feature) -> int:
    """How many neighbouring values share a bin."""
    return -(-feature.size // BINS)


def blocks_of(features: Sequence[Feature]) -> list[Block]:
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
            blocks.append(Block(indices, [features[index] for index in indices]))
    return blocks
