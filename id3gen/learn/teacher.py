"""A teacher for small tables: a random forest that labels made-up rows.

One tree grown on a few hundred rows runs out of them within a few splits. A forest makes
better use of the same rows, and can label as many more as the tree needs.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.counting import Level
from id3gen.learn.criterion import Criterion
from id3gen.learn.evidence import Greedy
from id3gen.learn.examples import Examples, Vectors
from id3gen.learn.growing import GrownTree, grow
from id3gen.learn.search import Choice, Search, Splitter
from id3gen.schema.table import Table

_COLUMN_SHARE = 0.25
_FOREST_DEPTH = 14

# The chance that a made-up row takes a cell from another row, and their share of the weight.
_SWAP = 0.2
_MADE_UP = 0.35
# The forest's rows in all, and the made-up rows, that there is time for.
_FOREST_ROWS = 20_000
_MADE_UP_ROWS = 8_000


@dataclass(frozen=True)
class _RandomColumns(Greedy):
    """Each node chooses among a few columns that are drawn for it."""

    random: np.random.Generator

    def choose(self, level: Level) -> Choice:
        is_numeric, drawn = self.splitter.examples.is_numeric, []
        for alike in (np.flatnonzero(is_numeric), np.flatnonzero(~is_numeric)):
            if size := int(np.ceil(_COLUMN_SHARE * len(alike))):
                lots = self.random.random((len(alike), level.size))
                drawn.append(alike[np.argsort(lots, axis=0)[:size]])
        candidates = self.splitter.candidates(level, drawn)
        return self.splitter.split(level, candidates, self.best(level, candidates)[0])


@dataclass(frozen=True)
class Forest:
    """Grown as one tree with many roots."""

    trees: GrownTree
    examples: Examples
    criterion: Criterion
    is_unseen: Array
    """[tree, row]: whether the row was left out of the tree's bootstrap sample."""

    @classmethod
    def grow(
        cls,
        examples: Examples,
        criterion: Criterion,
        size: int,
        random: np.random.Generator,
    ) -> "Forest":
        counts = examples.each_count
        if (clusters := examples.clusters) is None:
            draws = random.poisson(counts, (size, len(counts)))
        else:
            draws = random.poisson(1, (size, clusters.max() + 1))[:, clusters] * counts
        draws[~draws.any(axis=1)] = 1
        roots, rows = np.nonzero(draws)
        times = draws[roots, rows]
        responses = examples.responses.take(rows).scaled(times / counts[rows])
        codes = examples.codes.take(rows, axis=1)
        resampled = Examples(
            codes, examples.sizes, examples.is_numeric, responses, times
        )
        splitter = Splitter(resampled, Search(criterion))
        trees = grow(_RandomColumns(splitter, random), _FOREST_DEPTH, roots=roots)
        return cls(trees, examples, criterion, draws == 0)

    def answers(self, codes: Array, votes: Array) -> Array:
        """[statistic, row]: the leaves' sums for a unit of weight, averaged by `votes`."""
        trees, n_rows = self.trees, codes.shape[1]
        is_split = trees.column >= 0
        goes_high = self._directions()
        # A leaf leads to itself, by the table's last row, in which nothing goes high.
        line = np.where(is_split, np.cumsum(is_split), len(goes_high)) - 1
        line *= goes_high.shape[1]
        low_child = np.where(is_split, trees.first_child, np.arange(trees.size))
        column_start, rows = np.maximum(trees.column, 0) * n_rows, np.arange(n_rows)
        at = trees.levels[0][:, None].repeat(n_rows, axis=1)
        for _ in trees.below_roots:
            code = codes.take(column_start.take(at) + rows)
            at = low_child.take(at) + goes_high.take(line.take(at) + code)
        shares = trees.sums / self.criterion.weight(trees.sums)
        return np.array([(share.take(at) * votes).sum(axis=0) for share in shares])

    def _directions(self) -> Array:
        """[split, code]: whether it takes the second branch. One more row follows.

        A number that a node never saw goes by the midpoint. Anything else that it never
        saw goes to the larger branch.
        """
        trees, sizes = self.trees, self.examples.sizes
        splits, width = np.flatnonzero(trees.column >= 0), int(sizes.max()) + 1
        columns, low_child = trees.column[splits], trees.first_child[splits]
        node, code, branch = trees.members
        split = np.searchsorted(splits, node)
        is_low, is_high = (
            (code < sizes[columns[split]]) & (branch == b) for b in (0, 1)
        )
        low, high = np.zeros(len(splits), np.intp), np.full(len(splits), width)
        np.maximum.at(low, split[is_low], code[is_low])
        np.minimum.at(high, split[is_high], code[is_high])
        weight = self.criterion.weight(trees.sums)
        high_is_larger = weight[low_child + 1] > weight[low_child]
        all_one_way = np.where(high_is_larger, -1, width)
        last_low = np.where(
            self.examples.is_numeric[columns], (low + high) // 2, all_one_way
        )
        goes_high = np.arange(width) > np.append(last_low, width)[:, None]
        goes_high[np.arange(len(splits)), sizes[columns]] = high_is_larger
        goes_high[split, code] = branch
        return np.asarray(goes_high)


class Student(Greedy):
    """Made-up rows are many and their labels smooth, so chance gains less on them."""

    penalty_share = 0.25


class Lesson(NamedTuple):
    examples: Examples
    """The real examples, and then the made-up ones."""
    errors: float
    """What the forest loses on real rows, by the trees that did not see them."""


def is_small(table: Table) -> bool:
    """Whether a teacher has much to add, and takes only a moment."""
    cells = table.n_rows * len(table.features)
    return table.n_rows <= 5_000 and cells <= 200_000 and len(table.classes) <= 32


def distinct_rows(table: Table) -> Table:
    """Each different row once, with its count, in an order that depends on nothing else."""
    keys = [table.labels, *(feature.codes for feature in table.features)]
    keys = [table.clusters.numbers, *keys] if table.clusters else keys
    order = np.lexsort(keys)
    is_new = np.zeros(len(order), bool)
    is_new[0] = True
    for key in keys:
        is_new[1:] |= np.diff(key[order]) != 0
    starts = np.flatnonzero(is_new)

    def total(values: Array | None) -> Array:
        values = np.ones(len(order)) if values is None else values[order]
        return np.add.reduceat(values, starts, dtype=np.float64)

    return table.take(order[starts], total(table.weights), total(table.counts))


def teach(examples: Examples, criterion: Criterion) -> Lesson:
    random, n_rows = np.random.default_rng(0), max(examples.n_rows, 1)
    real = examples.responses.spelled_out().values
    weight = criterion.weight(real)
    n_trees = int(np.clip(_FOREST_ROWS / n_rows, 10, 50))
    forest = Forest.grow(examples, criterion, n_trees, random)
    judges = forest.is_unseen | ~forest.is_unseen.any(axis=0)
    out_of_bag = forest.answers(examples.codes, judges / judges.sum(axis=0))

    n_new = int(min(_MADE_UP_ROWS, 10 * n_rows))
    evenly = (np.arange(n_new) + 0.5) * weight.sum() / n_new
    copied = np.searchsorted(np.cumsum(weight), evenly)
    sources = mixed_rows(copied, len(examples.sizes), random)
    codes = np.take_along_axis(examples.codes, sources, axis=1)
    new = forest.answers(codes, np.array(1 / n_trees)) * weight.sum() / n_new
    softened = _softened(real, out_of_bag, criterion)
    taught = replace(
        examples,
        codes=np.hstack([examples.codes, codes]),
        responses=Vectors(np.hstack([softened * (1 - _MADE_UP), new * _MADE_UP])),
        counts=np.append(examples.each_count, np.zeros(n_new)),
        binned={c: np.append(x, x[sources[c]]) for c, x in examples.binned.items()},
    )
    return Lesson(taught, float(criterion.errors(real, out_of_bag).sum()))


def _softened(real: Array, out_of_bag: Array, criterion: Criterion) -> Array:
    """The real labels, moved toward the forest's by half of the share that is noise."""
    weight = criterion.weight(real)
    usual = real.sum(axis=1, keepdims=True) / weight.sum()
    unexplained, spread = (
        ((real / weight - guess)[criterion.searched] ** 2 * weight).sum()
        for guess in (out_of_bag, usual)
    )
    doubt = min(unexplained / spread, 1) / 2
    return np.asarray((1 - doubt) * real + doubt * out_of_bag * weight)


def mixed_rows(copied: Array, n_columns: int, random: np.random.Generator) -> Array:
    """[column, made-up row]: the real row of each cell, which is mostly the copied one."""
    size = len(copied)
    others = copied.take(random.integers(size, size=(n_columns, size)))
    return np.asarray(np.where(random.random(others.shape) < _SWAP, others, copied))
