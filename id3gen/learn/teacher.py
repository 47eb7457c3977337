"""A teacher for small tables: a random forest that labels made-up rows.

One tree grown on a few hundred rows runs out of them within a few splits. A forest makes
better use of the same rows, and can label as many more as the tree needs. On public sets
that is worth a point of accuracy. The seed is fixed, so the same rows give the same tree.

A *code* is a category's index or a number's bin. A column's size is its code for a
missing value. A row's label is held as what it adds to the sums, [statistic, row].

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.counting import MANY_CLASSES, Level
from id3gen.learn.criterion import Criterion
from id3gen.learn.evidence import Greedy
from id3gen.learn.examples import Examples
from id3gen.learn.growing import GrownTree, grow
from id3gen.learn.responses import Vectors
from id3gen.learn.search import LevelSplits, Splitter
from id3gen.learn.splits import SplitFinder
from id3gen.read.arrays import changes
from id3gen.schema.table import Table

# With more rows than this, one tree has enough of its own.
_MOST_ROWS = 5_000
# With more cells than this, the forest would keep the user waiting.
_MOST_CELLS = 200_000
# The forest's trees have about this many rows in all, which takes a few hundredths of a second.
_FOREST_ROWS = 20_000
# With fewer trees, many a row would be in all their samples, and have none to judge it.
_FEWEST_TREES = 10
# More trees hardly change the forest's answers.
_MOST_TREES = 50
# Deeper levels hold few rows, and take as many calls as the first ones.
_FOREST_DEPTH = 14
# Each node of the forest chooses among this share of the columns, so that its trees differ.
_COLUMN_SHARE = 0.25
# There is time for this many made-up rows.
_MOST_MADE_UP_ROWS = 8_000
# More made-up rows than this for each real one would only repeat each other.
_COPIES = 10
# A made-up row takes this share of its cells from other rows, and so stays near a real one.
_SWAPPED_SHARE = 0.2
# The made-up rows have this share of the weight, so the real ones still lead.
_MADE_UP_WEIGHT = 0.35
# In a table of pure noise, each real label moves this far toward the forest's verdict.
_MOST_SOFTENING = 0.5


class Student(Greedy):
    """The strategy for the rows that a forest has taught."""

    # Made-up rows are many and their labels smooth, so a split pays less of its penalty.
    penalty_share = 0.25


class Lesson(NamedTuple):
    examples: Examples
    """The real examples, and then the made-up ones."""
    errors: float
    """The forest's errors on the real rows, each judged by the trees that did not see it."""


def is_small(table: Table) -> bool:
    """Whether the table is small enough for a teacher to help, and to be quick."""
    return (
        table.n_rows <= _MOST_ROWS
        and table.n_rows * len(table.features) <= _MOST_CELLS
        and len(table.classes) <= MANY_CLASSES
    )


def distinct_rows(table: Table) -> Table:
    """Return each different row once with its count, sorted so that row order is lost."""
    keys = [table.labels, *(feature.codes for feature in table.features)]
    if table.clusters:
        keys.insert(0, table.clusters.numbers)
    order = np.lexsort(keys)
    is_new = np.any([changes(key[order]) for key in keys], axis=0)
    starts = np.flatnonzero(is_new)

    def total(values: Array | None) -> Array:
        values = np.ones(len(order)) if values is None else values[order]
        return np.add.reduceat(values, starts, dtype=np.float64)

    return table.take(order[starts], total(table.weights), total(table.counts))


def teach(examples: Examples, criterion: Criterion) -> Lesson:
    """Grow a forest, and return the examples with made-up rows that it has labelled.

    The real rows' labels move a little toward the forest's out-of-bag answers.
    """
    random, n_rows = np.random.default_rng(0), max(examples.n_rows, 1)
    real = examples.responses.as_matrix()
    weight = criterion.weight(real)

    n_trees = int(np.clip(_FOREST_ROWS / n_rows, _FEWEST_TREES, _MOST_TREES))
    draws = _bootstrap(examples, n_trees, random)
    forest = _grow_forest(examples, criterion, draws, random)
    # A row is judged by the trees that did not see it, or by all if there are none.
    is_judge = (draws == 0) | (draws > 0).all(axis=0)
    out_of_bag = forest.answers(examples.codes, is_judge / is_judge.sum(axis=0))

    # Copy rows in proportion to their weights, swap some cells, and have the forest answer.
    n_new = int(min(_MOST_MADE_UP_ROWS, _COPIES * n_rows))
    evenly_spaced = (np.arange(n_new) + 0.5) * weight.sum() / n_new
    copied = np.searchsorted(np.cumsum(weight), evenly_spaced)
    sources = mixed_rows(copied, examples.n_columns, random)
    codes = np.take_along_axis(examples.codes, sources, axis=1)
    made_up = forest.answers(codes, np.array(1 / n_trees)) * weight.sum() / n_new

    softened = _softened(real, out_of_bag, criterion)
    responses = [softened * (1 - _MADE_UP_WEIGHT), made_up * _MADE_UP_WEIGHT]
    binned = {
        column: np.append(numbers, numbers[sources[column]])
        for column, numbers in examples.binned.items()
    }
    taught = replace(
        examples,
        codes=np.hstack([examples.codes, codes]),
        responses=Vectors(np.hstack(responses)),
        counts=np.append(examples.each_count, np.zeros(n_new)),
        binned=binned,
    )
    return Lesson(taught, float(criterion.errors(real, answered_by=out_of_bag).sum()))


def mixed_rows(copied: Array, n_columns: int, random: np.random.Generator) -> Array:
    """Return the real row that each cell [column, made-up row] is taken from.

    That is mostly `copied` [made-up row], but a few cells come from others at random.
    """
    size = len(copied)
    others = copied.take(random.integers(size, size=(n_columns, size)))
    is_swapped = random.random(others.shape) < _SWAPPED_SHARE
    return np.asarray(np.where(is_swapped, others, copied))


def _softened(real: Array, out_of_bag: Array, criterion: Criterion) -> Array:
    """Mix the forest's answers into the real labels, and more so if the labels are noisy.

    The noise is the forest's squared error, as a share of that of guessing the average.
    """
    weight = criterion.weight(real)

    def squared_error(guess: Array) -> float:
        return float(((real / weight - guess)[criterion.searched] ** 2 * weight).sum())

    usual = real.sum(axis=1, keepdims=True) / weight.sum()
    noise_share = min(squared_error(out_of_bag) / squared_error(usual), 1)
    doubt = _MOST_SOFTENING * noise_share
    return np.asarray((1 - doubt) * real + doubt * out_of_bag * weight)


def _bootstrap(examples: Examples, n_trees: int, random: np.random.Generator) -> Array:
    """Return how often each row is drawn, as [tree, row]. A cluster is drawn as a whole."""
    counts, clusters = examples.each_count, examples.clusters
    if clusters is None:
        draws = random.poisson(counts, (n_trees, len(counts)))
    else:
        draws = random.poisson(1, (n_trees, clusters.max() + 1))[:, clusters] * counts
    draws[~draws.any(axis=1)] = 1  # No tree may be left without rows.
    return np.asarray(draws)


def _grow_forest(
    examples: Examples, criterion: Criterion, draws: Array, random: np.random.Generator
) -> "_Forest":
    """Grow all the trees at once, each on the rows that `draws` [tree, row] gives it."""
    roots, rows = np.nonzero(draws)
    counts = draws[roots, rows]
    responses = examples.responses.take(rows).scaled(counts / examples.each_count[rows])
    codes = examples.codes.take(rows, axis=1)
    resampled = Examples(codes, examples.sizes, examples.is_numeric, responses, counts)
    strategy = _RandomColumns(Splitter(resampled, SplitFinder(criterion)), random)
    return _Forest(grow(strategy, _FOREST_DEPTH, roots=roots), examples, criterion)


@dataclass(frozen=True)
class _RandomColumns(Greedy):
    """Each node chooses among a few columns of each kind that are drawn for it."""

    random: np.random.Generator

    def choose(self, level: Level) -> LevelSplits:
        is_numeric, blocks = self.splitter.examples.is_numeric, []
        for columns in (np.flatnonzero(is_numeric), np.flatnonzero(~is_numeric)):
            if len(columns):
                shuffled = np.argsort(self.random.random((len(columns), level.size)), 0)
                n_drawn = int(np.ceil(_COLUMN_SHARE * len(columns)))
                blocks.append(columns[shuffled[:n_drawn]])
        return self.split_on_best(level, blocks)


@dataclass(frozen=True)
class _Forest:
    trees: GrownTree
    """One tree with many roots."""
    examples: Examples
    criterion: Criterion

    def answers(self, codes: Array, votes: Array) -> Array:
        """Return the trees' mean answers [statistic, row] for `codes` [column, row].

        A leaf's answer is its sums over its weight. `votes` [tree, row] weigh the trees.
        """
        trees, n_rows = self.trees, codes.shape[1]
        goes_high = self._goes_high()
        # A leaf leads to itself, since nothing goes high there.
        itself = np.arange(trees.size)
        low_child = np.where(trees.has_children, trees.first_child, itself)

        # Both tables are read by flat indexes, which is much quicker than by pairs.
        column_start, rows = np.maximum(trees.column, 0) * n_rows, np.arange(n_rows)
        node = trees.levels[0][:, None].repeat(n_rows, axis=1)  # [tree, row]
        for _ in trees.below_roots:
            code = codes.take(column_start.take(node) + rows)
            is_high = goes_high.take(node * goes_high.shape[1] + code)
            node = low_child.take(node) + is_high
        shares = trees.sums / self.criterion.weight(trees.sums)
        return np.array([(share.take(node) * votes).sum(axis=0) for share in shares])

    def _goes_high(self) -> Array:
        """Return whether each code takes the second branch, as [node, code].

        A number that a node never saw goes by the midpoint. Anything else that it never
        saw goes to the larger branch.
        """
        trees, width = self.trees, int(self.examples.sizes.max()) + 1
        node, code, branch = trees.members
        missing_code = self.examples.sizes[trees.column]
        splits = np.flatnonzero(trees.has_children)

        weight, low_child = self.criterion.weight(trees.sums), trees.first_child[splits]
        high_is_larger = np.zeros(trees.size, bool)
        high_is_larger[splits] = weight[low_child + 1] > weight[low_child]
        # Codes above this go high. So -1 sends them all high, and `width` sends none.
        last_low_code = np.where(high_is_larger, -1, width)

        is_present = code < missing_code[node]
        is_low, is_high = is_present & (branch == 0), is_present & (branch == 1)
        top_of_low = np.zeros(trees.size, int)
        bottom_of_high = np.full(trees.size, width)
        np.maximum.at(top_of_low, node[is_low], code[is_low])
        np.minimum.at(bottom_of_high, node[is_high], code[is_high])
        is_threshold = trees.has_children & self.examples.is_numeric[trees.column]
        last_low_code[is_threshold] = (top_of_low + bottom_of_high)[is_threshold] // 2

        goes_high = np.arange(width) > last_low_code[:, None]
        goes_high[splits, missing_code[splits]] = high_is_larger[splits]
        goes_high[node, code] = branch  # The codes that a node saw keep their branches.
        return np.asarray(goes_high)
