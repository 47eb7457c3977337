"""Every column's best split at every node of a level, and making the chosen ones."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from id3gen.learn.counter import count
from id3gen.learn.examples import Examples
from id3gen.learn.level import Level
from id3gen.learn.runs import Runs
from id3gen.learn.search import Search, Splits
from id3gen.parallel import parallel_map
from id3gen.read.arrays import Array, changes

# Searching columns together spares calls, up to about this many sums.
_BLOCK = 1 << 16
_LARGE = 1 << 20


class Members(NamedTuple):
    """The codes that lead from nodes to each of their branches. Three parallel arrays."""

    node: Array
    code: Array
    branch: Array


class Choice(NamedTuple):
    """The splits that are made at a level."""

    column: Array
    """[node], or -1 where there is no split."""
    charge: Array
    """[node]"""
    members: Members
    branch: Array
    """[row]. It means nothing where there is no split."""

    @classmethod
    def none(cls, level: Level) -> "Choice":
        nothing = np.zeros(0, np.intp)
        column, branch = np.full(level.size, -1), np.zeros(len(level.rows), np.intp)
        return cls(column, np.zeros(level.size), Members(*[nothing] * 3), branch)

    def overruled(self, level: Level, is_other: Array, other: "Choice") -> "Choice":
        """With another choice at some nodes, made on `level.select(is_other)`."""
        if is_other.all():
            return other
        column, charge, branch = (
            self.column.copy(),
            self.charge.copy(),
            self.branch.copy(),
        )
        column[is_other], charge[is_other] = other.column, other.charge
        branch[is_other.take(level.nodes)] = other.branch
        kept = [part[~is_other[self.members.node]] for part in self.members]
        added = np.flatnonzero(is_other)[other.members.node], *other.members[1:]
        members = Members(*map(np.concatenate, zip(kept, added)))
        return Choice(column, charge, members, branch)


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
            return _Block(
                columns, search.by_grouping(cells, np.tile(bit, len(columns)))
            )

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
        cells = np.minimum(examples.sizes * level.size, len(level.rows)) * len(
            level.sums
        )
        # A large level makes at least two blocks, to keep two cores busy.
        is_large = len(level.rows) * len(cells) > _LARGE
        for kind in (examples.is_ordered, ~examples.is_ordered):
            if len(alike := np.flatnonzero(kind)):
                size = max(1 + is_large, int(cells[alike].sum()) // _BLOCK)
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
        return Choice(chosen, charge, members, self._branches(level, columns, members))

    def _branches(self, level: Level, chosen: Array, members: Members) -> Array:
        examples = self.examples
        codes = examples.codes_at(chosen[None], level.rows, level.nodes)[0]
        width = int(examples.sizes[chosen].max()) + 1
        keys, known = level.nodes * width + codes, members.node * width + members.code
        if level.size * width > 64 * len(keys):
            order = np.argsort(known)
            member = order[np.searchsorted(known[order][:-1], keys)]
        else:
            table = np.zeros(level.size * width, np.intp)
            table[known] = np.arange(len(known))
            member = table.take(keys)
        branch: Array = members.branch.take(member)
        if examples.binned.keys() & set(chosen.tolist()):
            is_near = self._beside_cut(chosen, members).take(member)
            is_near &= members.node.take(member) == level.nodes
            self._refine(level, chosen, branch, np.flatnonzero(is_near))
        return branch

    def _beside_cut(self, chosen: Array, members: Members) -> Array:
        """[member]: whether it is one of the two bins that a threshold lies between."""
        columns = chosen[members.node]
        is_bin = np.isin(columns, list(self.examples.binned))
        is_bin &= members.code < self.examples.sizes[columns]
        is_cut = is_bin[:-1] & is_bin[1:] & (members.node[:-1] == members.node[1:])
        is_cut &= members.branch[:-1] != members.branch[1:]
        return np.asarray(np.append(is_cut, False) | np.append(False, is_cut))

    def _refine(self, level: Level, chosen: Array, branch: Array, near: Array) -> None:
        """Seek each threshold again, among the very numbers of the rows near it."""
        nodes, numbers = level.nodes.take(near), np.empty(len(near))
        for column in self.examples.binned.keys() & set(chosen.tolist()):
            own = np.flatnonzero(chosen.take(nodes) == column)
            numbers[own] = self.examples.binned[column].take(level.rows.take(near[own]))
        order = np.lexsort((numbers, nodes))
        near, nodes = near[order], nodes[order]
        if not len(near):
            return
        is_new = changes(nodes) | changes(numbers[order])
        ranks = Runs.of(nodes).running(is_new.astype(np.intp))
        # All the other rows of a branch count as one value, below or above these.
        sizes = np.bincount(nodes[is_new], minlength=level.size) + 2
        codes = np.minimum(branch, 1) * (sizes - 1).take(level.nodes)
        codes[near] = ranks
        search = self.search
        targets = level.targets.only(search.objective.searched)
        cells = count(level, targets, codes[None], sizes[None], bool(search.min_leaf))
        cells = replace(cells, has_gap=np.zeros(level.size, bool))
        is_high = search.by_threshold(cells, self._direction(chosen)).branch
        last_low = np.maximum.reduceat(cells.codes * ~is_high, cells.groups.starts)
        branch[near] = ranks > last_low.take(nodes)
