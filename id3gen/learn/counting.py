"""Counting: the sums for each value of each column, at every node of a level.

A *group* is one column at one node, and a *cell* is one value that occurs in a group.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.examples import (
    ClassWeights,
    Examples,
    Responses,
    Vectors,
    add_to,
    total_by,
)
from id3gen.parallel import gathered, in_blocks
from id3gen.read.arrays import changes

# With more classes than this, a level is searched in parts of up to this many sums.
_MANY_CLASSES, PART_SUMS = 32, 1 << 22


@dataclass(frozen=True)
class Runs:
    """Arithmetic on stretches of an array's last axis that lie end to end."""

    starts: Array
    """Each run's first place. No run is empty."""
    size: int
    """How many places there are in all."""

    @classmethod
    def of(cls, keys: Array) -> "Runs":
        """The runs of equal keys."""
        return cls(np.flatnonzero(changes(keys)), len(keys))

    @cached_property
    def lasts(self) -> Array:
        return np.asarray(np.concatenate((self.starts[1:], [self.size])) - 1)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.lasts + 1 - self.starts)

    def repeat(self, per_run: Array) -> Array:
        """Each run's value, at each of its places."""
        return per_run.repeat(self.lengths, axis=-1)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)

    def running(self, values: Array) -> Array:
        """Cumulative sums that begin again with each run."""
        sums = values.copy()
        # Taking each run's total off again keeps the sums, and their rounding, small.
        sums[..., self.starts[1:]] -= self.total(sums)[..., :-1]
        np.cumsum(sums, axis=-1, out=sums)
        return sums

    def first_best(self, values: Array, tolerance: Array | float = 0) -> Array:
        """Each run's first place whose value is within the tolerance of its highest."""
        enough = np.maximum.reduceat(values, self.starts) - tolerance
        places = np.flatnonzero(values >= self.repeat(enough))
        return places[np.searchsorted(places, self.starts)]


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
    sums: Array
    """[statistic, node]"""
    places: Array | None = None
    """[row]: its place in the level that this one was selected from."""

    @classmethod
    def roots(cls, examples: Examples, nodes: Array | None = None) -> "Level":
        """One node with every example, or for a forest each one's root."""
        rows = np.arange(examples.codes.shape[1])
        nodes = np.zeros_like(rows) if nodes is None else nodes
        sums = examples.responses.add_up(nodes, int(nodes.max()) + 1)
        return cls(0, rows, nodes, examples.responses, examples.counts, sums)

    @property
    def size(self) -> int:
        return int(self.sums.shape[1])

    @cached_property
    def real_rows(self) -> Array:
        """[node]"""
        responses = self.responses
        if isinstance(responses, ClassWeights) and responses.weights is None:
            return np.asarray(self.sums.sum(axis=0))
        return total_by(self.nodes, self.counts, self.size)

    def select(self, is_kept: Array) -> "Level":
        """Some of the nodes, numbered afresh, with their rows."""
        if is_kept.all():
            return self
        places = np.flatnonzero(gathered(is_kept, self.nodes))
        nodes = gathered(np.cumsum(is_kept) - 1, gathered(self.nodes, places))
        return self.with_rows(places, nodes, self.sums[:, is_kept])

    def parts(self, n_codes: int) -> Iterator[tuple[Array, "Level"]]:
        """[node] masks, and the levels that they select, each with only its own classes.

        A node has few of many classes, so sums for them all would be nearly all zeros.
        `n_codes` is the number of cells that counting all of a node's columns can give.
        """
        responses = self.responses
        if not isinstance(responses, ClassWeights) or responses.size <= _MANY_CLASSES:
            yield np.ones(self.size, bool), self
            return
        places = np.cumsum(self.sums > 0, axis=0) - 1
        classes = places[responses.classes, self.nodes]
        level = replace(self, responses=replace(responses, classes=classes))
        sizes = 4 ** np.ceil(np.log2(places[-1] + 1) / 2)
        for size in np.unique(sizes):
            is_alike = sizes == size
            batch = np.cumsum(is_alike) * size * n_codes // PART_SUMS
            for number in np.unique(batch[is_alike]):
                part = level.select(is_kept := is_alike & (batch == number))
                assert isinstance(part.responses, ClassWeights)
                own = replace(part.responses, size=int(places[-1, is_kept].max()) + 1)
                sums = own.add_up(part.nodes, part.size)
                yield is_kept, replace(part, responses=own, sums=sums)

    def sample(self, examples: Examples, most: Array | int) -> "Level":
        """The same nodes, each with no more than about this many rows."""
        if (self.real_rows <= most).all() or len(self.rows) <= np.min(most):
            return self
        limit = (np.minimum(most / self.real_rows, 1) * 0xFFFF).astype(np.uint16)
        lots = examples.lots
        lots = lots if len(lots) == len(self.rows) else gathered(lots, self.rows)
        places = np.flatnonzero(lots <= gathered(limit, self.nodes))
        sample = self.with_rows(places, gathered(self.nodes, places), self.sums)
        sums = sample.responses.add_up(sample.nodes, self.size)
        return replace(sample, sums=sums) if sums.any(axis=0).all() else self

    def with_rows(self, places: Array, nodes: Array, sums: Array) -> "Level":
        counts = None if self.counts is None else self.counts.take(places)
        rows, responses = gathered(self.rows, places), self.responses.take(places)
        return Level(self.depth, rows, nodes, responses, counts, sums, places)

    def descend(self, children: Array, size: int) -> "Level":
        """The next level, given each row's node in it."""

        def add_up(rows: slice) -> Array:
            return self.responses.take(rows).add_up(children[rows], size)

        sums = reduce(np.add, in_blocks(add_up, len(children)))
        return Level(
            self.depth + 1, self.rows, children, self.responses, self.counts, sums
        )


@dataclass(frozen=True)
class Cells:
    """In order of column, node and code, so a group's missing cell is its last."""

    groups: Runs
    codes: Array
    figures: Array
    """[figure, cell]: the sums, and below them the real rows if those were asked for."""
    has_gap: Array
    """[group]: whether it has a missing cell."""


def count(
    level: Level, responses: Responses, codes: Array, sizes: Array, with_rows: bool
) -> Cells:
    """Count `codes` [column, row]. `sizes` [column, node] is each group's missing code."""
    width = int(sizes.max()) + 1
    n_keys, counted = level.size * width, [responses]
    if with_rows:
        rows = np.ones(len(level.rows)) if level.counts is None else level.counts
        counted.append(Vectors(rows[None]))
    if n_keys * responses.size <= 2 * len(level.rows):
        sums = _stacked(
            [tabulate(own, level.nodes, codes, level.size, width) for own in counted]
        )
        sums = sums.reshape(len(sums), -1)
        found = np.flatnonzero((sums != 0).any(axis=0))
        sums = sums.take(found, axis=1)
    else:
        keys = level.nodes * width + codes + np.arange(len(codes))[:, None] * n_keys
        found, keys = _numbered(keys, len(codes) * n_keys)
        sums = _stacked([own.add_up(keys, len(found)) for own in counted])
        sums = sums.astype(_kind_of_sums(*counted), copy=False)
    offsets = np.arange(sizes.size) * width
    groups = Runs(np.searchsorted(found, offsets), len(found))
    found -= groups.repeat(offsets)
    return Cells(groups, found, sums, found[groups.lasts] == sizes.ravel())


def _kind_of_sums(*counted: Responses) -> type:
    """Plain counts are integers, which are quicker to search."""
    is_plain = all(isinstance(c, ClassWeights) and c.weights is None for c in counted)
    return np.intp if is_plain else float


def _stacked(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def tabulate(
    responses: Responses, groups: Array, codes: Array, n_groups: int, width: int
) -> Array:
    """Sums [statistic, column, group, code], of `groups` [row] and `codes` [column, row]."""
    n_keys = n_groups * width
    size = responses.size * n_keys
    key_type = np.min_scalar_type(size)  # Narrow keys are thrice as quick to find.
    starts = groups.astype(key_type) * width
    sums: Array = np.zeros((len(codes), size), _kind_of_sums(responses))
    if isinstance(responses, ClassWeights):
        starts += responses.classes.astype(key_type) * n_keys
        parts = [responses.weights]
    else:
        parts = list(responses.values)
    for column_sums, column_codes in zip(sums, codes):
        keys = (starts + column_codes).astype(np.intp)
        for place, values in enumerate(parts):
            add_to(column_sums[place * n_keys :], keys, values)
    return sums.reshape(len(codes), -1, n_groups, width).swapaxes(0, 1)


def _numbered(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """The keys that occur, in order, and each key's place among them."""
    found, places = np.unique(keys, return_inverse=True)
    return found, places.reshape(keys.shape)
