"""Counting: a histogram of each column at each node of a level.

A histogram has a bin for each code that occurs at its node, which holds the sums of the rows
with that code. All the histograms lie end to end, so that one NumPy call works on them all.

A *code* is a category's index, or a number's rank or bin. *Responses* are the rows'
labels, in the form that adds up to sums. *Real rows* are counted without their weights.
`gathered(a, i)` is `a[..., i]`, and `runs` marks off each histogram's bins.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.examples import Examples
from id3gen.learn.responses import ClassWeights, Responses, Vectors, add_to, total_by
from id3gen.learn.runs import Runs
from id3gen.parallel import gathered, row_blocks

MANY_CLASSES = 32
"""With more classes than this, most sums of most nodes are zero."""
MOST_ENTRIES = 1 << 22
"""A working table with more entries than this would take too much memory."""


@dataclass(frozen=True)
class Level:
    """The nodes at one depth of a growing tree, and the rows in them."""

    depth: int
    rows: Array
    """The examples that are in some node, in ascending order."""
    nodes: Array
    """[row]: its node, numbered within the level."""
    responses: Responses
    counts: Array | None
    """[row]: how many real rows it is, if not always one."""
    sums: Array
    """[statistic, node]"""
    source_indexes: Array | None = None
    """[row]: its index among the rows of the level that this one was selected from."""

    @classmethod
    def roots(cls, examples: Examples, nodes: Array | None = None) -> "Level":
        """Return a tree's first level. For a forest, `nodes` [row] is each row's root."""
        rows = np.arange(examples.codes.shape[1])
        nodes = np.zeros_like(rows) if nodes is None else nodes
        sums = examples.responses.add_up(nodes, int(nodes.max()) + 1)
        return cls(0, rows, nodes, examples.responses, examples.counts, sums)

    @property
    def size(self) -> int:
        return int(self.sums.shape[1])

    @cached_property
    def real_rows(self) -> Array:
        """[node]: how many real rows it has."""
        if _is_unweighted(self.responses):
            return np.asarray(self.sums.sum(axis=0))
        return total_by(self.nodes, self.counts, self.size)

    def select(self, is_kept: Array) -> "Level":
        """Return the nodes that `is_kept` [node] marks, numbered afresh, with their rows."""
        if is_kept.all():
            return self
        indexes = np.flatnonzero(gathered(is_kept, self.nodes))
        new_number = np.cumsum(is_kept) - 1
        nodes = gathered(new_number, gathered(self.nodes, indexes))
        return self.with_rows(indexes, nodes, self.sums[:, is_kept])

    def with_rows(self, indexes: Array, nodes: Array, sums: Array) -> "Level":
        """Return a level of just the rows at `indexes`, in these nodes, with these sums."""
        counts = None if self.counts is None else self.counts.take(indexes)
        rows, responses = gathered(self.rows, indexes), self.responses.take(indexes)
        return Level(self.depth, rows, nodes, responses, counts, sums, indexes)

    def with_responses(self, responses: Responses) -> "Level":
        """Return the same rows with other labels, and with the sums of those."""
        sums = responses.add_up(self.nodes, self.size)
        return replace(self, responses=responses, sums=sums)

    def descend(self, nodes: Array, size: int) -> "Level":
        """Return the next level, which has `size` nodes, given each row's node in it."""
        depth, sums = self.depth + 1, self.responses.add_up(nodes, size)
        return Level(depth, self.rows, nodes, self.responses, self.counts, sums)

    def sample(self, examples: Examples, most_rows: int) -> "Level":
        """Return the same nodes, each with no more than about this many rows.

        A row is kept if its 16-bit hash is low enough, so the rows' order has no effect.
        """
        if (self.real_rows <= most_rows).all() or len(self.rows) <= most_rows:
            return self
        kept_share = np.minimum(most_rows / self.real_rows, 1)
        highest_hash = (kept_share * 0xFFFF).astype(np.uint16)
        hashes = examples.row_hashes
        if len(self.rows) < len(hashes):
            hashes = gathered(hashes, self.rows)
        kept = np.flatnonzero(hashes <= gathered(highest_hash, self.nodes))

        sample = self.with_rows(kept, gathered(self.nodes, kept), self.sums)
        sample = sample.with_responses(sample.responses)  # This adds up its own sums.
        # Identical rows share a hash, so a node can lose them all.
        every_node_has_rows = sample.sums.any(axis=0).all()
        return sample if every_node_has_rows else self

    def batches(self, n_codes: int) -> Iterator[tuple[Array, "Level"]]:
        """Yield batches of nodes to search together, each as a mask [node] and a level.

        Usually the whole level is one batch. With many classes, a node has only a few of
        them, so it numbers its own from 0: the classes 3, 40 and 71 become 0, 1 and 2. A
        batch then needs sums only for as many classes as any one of its nodes has.
        """
        responses = self.responses
        if not isinstance(responses, ClassWeights) or responses.size <= MANY_CLASSES:
            yield np.ones(self.size, bool), self
            return
        has_class = self.sums > 0  # [class, node]
        n_classes, new_number = has_class.sum(axis=0), has_class.cumsum(axis=0) - 1
        row_classes = new_number[responses.classes, self.nodes]
        renumbered = replace(self, responses=replace(responses, classes=row_classes))

        for is_in_batch in _batch_masks(n_classes, n_codes):
            batch = renumbered.select(is_in_batch)
            assert isinstance(batch.responses, ClassWeights)
            fewer = replace(batch.responses, size=int(n_classes[is_in_batch].max()))
            yield is_in_batch, batch.with_responses(fewer)


def _batch_masks(n_classes: Array, n_codes: int) -> Iterator[Array]:
    """Yield masks [node] of nodes that have about as many classes, and fit in memory.

    A node's histograms take an entry for each of its classes and each of `n_codes` codes.
    """
    # Each node's number of classes is rounded up to a power of four: 1, 4, 16, 64...
    rounded_classes = 4 ** np.ceil(np.log2(n_classes) / 2)
    for most_classes in np.unique(rounded_classes):
        is_alike = rounded_classes == most_classes
        entries_so_far = np.cumsum(is_alike) * most_classes * n_codes
        batch_of_node = entries_so_far // MOST_ENTRIES
        for batch in np.unique(batch_of_node[is_alike]):
            yield is_alike & (batch_of_node == batch)


@dataclass(frozen=True)
class Histograms:
    """A histogram for each [column, node]. Missing values are in its last bin."""

    runs: Runs
    """The bins of each histogram."""
    codes: Array
    """[bin]"""
    stats: Array
    """[statistic, bin]: the sums, and after them the real rows if those were asked for."""
    has_missing: Array
    """[histogram]"""


def to_count(level: Level, statistics: slice, with_rows: bool) -> list[Responses]:
    """Return what a histogram adds up: these statistics, and maybe the real rows."""
    counted = [level.responses.only(statistics)]
    if with_rows:
        rows = np.ones(len(level.rows)) if level.counts is None else level.counts
        counted.append(Vectors(rows[None]))
    return counted


def count(
    level: Level, counted: list[Responses], codes: Array, sizes: Array
) -> Histograms:
    """Return the histograms of `codes` [column, row] at each node of the level.

    `sizes` [column, node] is the code for a missing value. A bin's key is its flat index
    in a full table [column, node, code]. If the rows are too few to fill that table, the
    keys that occur are found by sorting.
    """
    width = int(sizes.max()) + 1
    column_keys = level.size * width
    rows_fill_table = column_keys * counted[0].size <= 2 * len(level.rows)
    if rows_fill_table:
        tables = [tabulate(c, level.nodes, codes, level.size, width) for c in counted]
        return histograms_in(np.concatenate(tables), sizes)

    column_starts = np.arange(len(codes))[:, None] * column_keys
    row_keys = column_starts + level.nodes * width + codes
    keys, bins = np.unique(row_keys, return_inverse=True)
    bins = bins.reshape(codes.shape)
    stats = np.concatenate([c.add_up(bins, len(keys)) for c in counted])
    if all(map(_is_unweighted, counted)):
        stats = stats.astype(np.intp)
    return _histograms(keys, stats, sizes)


def histograms_in(table: Array, sizes: Array) -> Histograms:
    """Return the bins of a full table [statistic, column, node, code] that are not empty."""
    stats = table.reshape(len(table), -1)
    keys = np.flatnonzero(stats.any(axis=0))
    return _histograms(keys, stats.take(keys, axis=1), sizes)


def _histograms(keys: Array, stats: Array, sizes: Array) -> Histograms:
    """Return the histograms of some bins, given their `stats` and their sorted `keys`.

    A key is a flat index in a table [column, node, code]. `sizes` [column, node] is the
    code for a missing value, which is the highest.
    """
    width = int(sizes.max()) + 1
    first_keys = np.arange(sizes.size) * width  # [histogram]
    runs = Runs(np.searchsorted(keys, first_keys), len(keys))
    codes = keys - runs.repeat(first_keys)
    has_missing = codes[runs.lasts] == sizes.ravel()
    return Histograms(runs, codes, stats, has_missing)


def tabulate(
    responses: Responses, groups: Array, codes: Array, n_groups: int, width: int
) -> Array:
    """Add up the rows' responses in a full table [statistic, column, group, code].

    `groups` is [row], and `codes` is [column, row] with every code below `width`. Each
    column's table is filled as a flat array, in which a row's index is its key.
    """
    n_keys = n_groups * width
    size = responses.size * n_keys
    key_type = np.min_scalar_type(size)  # Narrow keys are thrice as quick to work out.
    row_starts = groups.astype(key_type) * width
    if isinstance(responses, ClassWeights):
        # The class is part of the key, so one pass fills every statistic.
        row_starts += responses.classes.astype(key_type) * n_keys
        passes = [responses.weights]
    else:
        passes = list(responses.values)

    sums = np.zeros((len(codes), size), np.intp if _is_unweighted(responses) else float)
    for rows in row_blocks(len(groups)):
        for column_sums, column_codes in zip(sums, codes):
            keys = (row_starts[rows] + column_codes[rows]).astype(np.intp)
            for statistic, values in enumerate(passes):
                added = None if values is None else values[rows]
                add_to(column_sums[statistic * n_keys :], keys, added)
    return sums.reshape(len(codes), -1, n_groups, width).swapaxes(0, 1)


def _is_unweighted(responses: Responses) -> bool:
    """Whether the sums are plain counts. As integers, those are quicker to search."""
    return isinstance(responses, ClassWeights) and responses.weights is None
