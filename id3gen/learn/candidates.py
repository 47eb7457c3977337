"""Scoring every column at every node of a level, and choosing among them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from id3gen.learn import splits
from id3gen.learn.columns import Block, blocks_of
from id3gen.learn.frontier import Frontier, Siblings
from id3gen.learn.splits import ROUNDING, Splits
from id3gen.learn.tally import Tally
from id3gen.parallel import parallel_map
from id3gen.read.arrays import Array
from id3gen.schema.table import Table

# Above this many thresholds in a level, columns are compared on bins. The winner's
# threshold is still found exactly.
_EXACT_THRESHOLDS = 200_000
# A node of this many rows splits only on clear evidence. A smaller one is cheap to
# split on a third of that, and pruning judges the result.
_LARGE_NODE = 2_000
_LENIENCE = 1 / 3
# Among more columns than this, one always passes a lenient test by chance.
_FORGIVEN_COLUMNS = 32

Splitter = Callable[[Tally, float], Splits]


class Scores(NamedTuple):
    """By column and node."""

    gain: Array
    spread: Array
    charge: Array
    window_start: Array
    window_end: Array
    """The codes among which a number's threshold lies. Unless the column was binned,
    the first is the highest code below the threshold."""


class Scorer:
    """Scores the features of one table by one method."""

    def __init__(self, table: Table, is_classic: bool, min_leaf: float) -> None:
        self.features, self.is_classic, self.min_leaf = (
            table.features,
            is_classic,
            min_leaf,
        )
        self.is_number = np.array([f.numbers is not None for f in self.features], bool)
        self._thresholds = sum(f.size for f in self.features if f.numbers is not None)
        self._blocks = blocks_of(self.features, table.weights)

    def splitter(self, is_number: bool) -> Splitter:
        if is_number:
            return splits.by_threshold
        return splits.by_value if self.is_classic else splits.by_grouping

    def score(
        self,
        frontier: Frontier,
        siblings: Siblings | None = None,
        exactly: bool = False,
    ) -> Scores:
        shape = len(self.features), len(frontier.counts)
        scores = Scores(
            *(np.zeros(shape, kind) for kind in (float, float, float, int, int))
        )
        thresholds = min(self._thresholds, frontier.counts.sum() * self.is_number.sum())
        uses_bins = thresholds > _EXACT_THRESHOLDS and not (exactly or self.is_classic)

        def score_block(block: Block) -> None:
            is_number = bool(self.is_number[block.indices[0]])
            binned = bool(uses_bins and is_number)
            counted = block.count(frontier, siblings, binned)
            found = self.splitter(is_number)(counted, self.min_leaf)
            low = np.where((found.branch == 0) & ~counted.is_missing, counted.code, 0)
            last_low = np.maximum.reduceat(low, counted.starts).reshape(-1, shape[1])
            window = (block.first_codes(last_low + n, binned) for n in (0, 2))
            for into, part in zip(scores, (*found[:3], *window)):
                into[block.indices] = part.reshape(-1, shape[1])

        cells = len(frontier.rows) * len(self.features) // len(self._blocks)
        parallel_map(score_block, self._blocks, cells)
        return scores

    def choose(
        self, frontier: Frontier, scores: Scores, min_gain: float, tries: int
    ) -> tuple[Array, Array]:
        """The splits to make, as nodes and columns: up to `tries` a node, best first."""
        mass = frontier.mass.sum(axis=1)
        allowed = scores.gain >= (min_gain - ROUNDING) * mass
        if self.is_classic:
            merit = np.where(allowed, scores.gain / mass, -np.inf)
        else:
            merit = _gain_ratio(frontier, scores, allowed, is_search=tries > 1)
        chosen = np.full((len(mass), tries), -1)
        for attempt in range(tries):
            best = merit.max(axis=0)
            leftmost = (merit >= best - ROUNDING).argmax(axis=0)
            chosen[:, attempt] = np.where(best > -np.inf, leftmost, -1)
            merit[leftmost, np.arange(len(mass))] = -np.inf
        return np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]


def overhead(counts: Array, n_columns: int) -> Array:
    """The bits that it takes to name a column and fit one more set of class shares."""
    free_shares = np.count_nonzero(counts, axis=-1) - 1
    rows = np.maximum(counts.sum(axis=-1), 1)
    return np.asarray(np.log2(n_columns) + free_shares / 2 * np.log2(rows))


def _gain_ratio(
    frontier: Frontier, scores: Scores, allowed: Array, is_search: bool
) -> Array:
    """Quinlan's ratio, with the columns of at least average gain ranked first."""
    mass = frontier.mass.sum(axis=1)
    net = np.where(allowed, scores.gain - scores.charge, 0)
    useful = net > ROUNDING * mass
    average = (net * useful).sum(axis=0) / np.maximum(useful.sum(axis=0), 1)
    is_above_average = net >= average - ROUNDING * mass
    # A ratio is at most 1, so adding 1 puts a column ahead of all that lack it.
    merit = net / np.maximum(scores.spread, ROUNDING) + is_above_average
    # A search asks for no evidence yet: a column may pay only together with another.
    has_evidence = is_search | (net.max(axis=0) > _evidence_needed(frontier, len(net)))
    return np.where(useful & has_evidence, merit, -np.inf)


def _evidence_needed(frontier: Frontier, n_columns: int) -> Array:
    forgivable = overhead(frontier.mass, min(n_columns, _FORGIVEN_COLUMNS))
    is_small = frontier.mass.sum(axis=1) < _LARGE_NODE
    return np.asarray(
        overhead(frontier.mass, n_columns) - is_small * (1 - _LENIENCE) * forgivable
    )
