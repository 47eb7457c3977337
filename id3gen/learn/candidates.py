"""Every column's best split at every node of a level."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from id3gen.learn.counter import count
from id3gen.learn.examples import Examples
from id3gen.learn.level import Level
from id3gen.learn.partition import Choice, Members, Partition
from id3gen.learn.search import Search, Splits
from id3gen.parallel import parallel_map
from id3gen.read.arrays import Array

# Searching columns together spares calls, up to about this many sums.
_BLOCK = 1 << 16
_LARGE = 1 << 20


class _Block(NamedTuple):
    columns: Array
    splits: Splits


@dataclass(frozen=True)
class Candidates:
    gain: Array
    """[column, node]. Minus infinity where the column cannot split the node."""
    charge: Array
    """[column, node]: the bits that say which of the column's splits it is."""
    blocks: list[_Block]

    def members(self, chosen: Array) -> Members:
        """The branches of the split on each node's chosen column."""
        parts = []
        for columns, (*_, cells, branch) in self.blocks:
            if (wins := (columns == chosen).ravel()).any():
                places = np.flatnonzero(cells.groups.repeat(wins))
                winners = np.flatnonzero(wins)
                nodes = (winners % len(chosen)).repeat(cells.groups.lengths[winners])
                parts.append((nodes, cells.codes[places], branch[places]))
        node, code, branch = map(np.concatenate, zip(*parts))
        return Members(node, code, branch.astype(np.intp))


@dataclass(frozen=True)
class Splitter:
    """Runs the counter and the search over the columns of some examples."""

    examples: Examples
    search: Search
    is_multiway: bool = False
    """Whether each category gets a branch, or they are put in two groups."""
    is_charged: bool = True
    """Whether a grouping must gain the bits that it takes to list its values."""
    directions: dict[int, int] = field(default_factory=dict)
    """1 or -1 for each column that is held to be monotone."""

    def candidates(self, level: Level, blocks: list[Array] | None = None) -> Candidates:
        """The splits on every column, or on those in `blocks`.

        A block's columns are of one kind. It is shaped [column, 1] if every node has the
        same ones, and [column, node] if each has its own.
        """
        examples, search = self.examples, self.search
        targets = level.targets.only(search.objective.searched)
        bit = search.objective.bit(level.sums) * self.is_charged

        def split(columns: Array) -> _Block:
            codes = examples.codes_at(columns, level.rows, level.nodes)
            columns = np.broadcast_to(columns, (len(columns), level.size))
            sizes = examples.sizes[columns]
            cells = count(level, targets, codes, sizes, bool(search.min_leaf))
            if examples.is_ordered[columns[0, 0]]:
                direction = self._direction(columns.ravel())
                return _Block(columns, search.by_threshold(cells, direction))
            if self.is_multiway:
                return _Block(columns, search.by_value(cells))
            bits = np.tile(bit, len(columns))
            return _Block(columns, search.by_grouping(cells, bits))

        blocks = self.blocks(level) if blocks is None else blocks
        work = len(level.rows) * sum(map(len, blocks))
        found = parallel_map(split, blocks, work * (work > _LARGE))
        gain = np.full((len(examples.sizes), level.size), -np.inf)
        charge = np.zeros(gain.shape)
        for columns, splits in found:
            places = columns, np.arange(level.size)
            gain[places] = splits.gain.reshape(columns.shape)
            charge[places] = splits.charge.reshape(columns.shape)
        return Candidates(gain, charge, found)

    def blocks(self, level: Level) -> list[Array]:
        """Every column, a few at a time."""
        examples, blocks = self.examples, []
        cells = np.minimum(examples.sizes * level.size, len(level.rows))
        sums = cells * len(level.sums)
        # A large level makes at least two blocks, to keep two cores busy.
        is_large = len(level.rows) * len(cells) > _LARGE
        for kind in (examples.is_ordered, ~examples.is_ordered):
            if len(alike := np.flatnonzero(kind)):
                size = max(1 + is_large, int(sums[alike].sum()) // _BLOCK)
                blocks += np.array_split(alike[:, None], min(size, len(alike)))
        return blocks

    def blocks_of(self, chosen: Array) -> list[Array]:
        """Blocks that hold each node's chosen column. One of the right kind fills a gap."""
        is_ordered = self.examples.is_ordered[chosen]
        kinds = (is_ordered, ~is_ordered)
        return [np.where(k, chosen, chosen[k.argmax()])[None] for k in kinds if k.any()]

    def _direction(self, columns: Array) -> Array | None:
        if not self.directions:
            return None
        return np.array([self.directions.get(c, 0) for c in columns.tolist()])

    def split(self, level: Level, candidates: Candidates, chosen: Array) -> Choice:
        """Split each node on its chosen column, if that is not -1."""
        if (chosen < 0).all():
            return Choice.none(level)
        members = candidates.members(chosen)
        charge = candidates.charge[chosen, np.arange(level.size)]
        columns = np.where(chosen < 0, chosen.max(), chosen)
        partition = Partition(self.examples, level, columns, members)
        branch = partition.branches(self.search, self._direction(columns))
        return Choice(chosen, charge, members, branch)
