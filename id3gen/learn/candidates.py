"""Every column's best split at every node of a level, and making the chosen ones."""

from collections.abc import Iterator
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

# Counting small columns together spares calls, up to this many codes.
_BLOCK = 1 << 18


class Members(NamedTuple):
    """The codes that lead from nodes to each of their branches. Three parallel arrays."""

    node: Array
    code: Array
    branch: Array


class _Block(NamedTuple):
    columns: Array
    splits: Splits


@dataclass(frozen=True)
class Candidates:
    gain: Array
    """[column, node]. Minus infinity where the column cannot split the node."""
    values: Array
    """[column, node]: how many different codes the node has."""
    blocks: list[_Block]

    def members(self, chosen: Array) -> Members:
        """The branches of the split on each node's chosen column."""
        parts = []
        for columns, (_, cells, branch) in self.blocks:
            if (wins := (columns[:, None] == chosen).ravel()).any():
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
    directions: dict[int, int] = field(default_factory=dict)
    """1 or -1 for each column that is held to be monotone."""

    def candidates(self, level: Level, columns: Array | None = None) -> Candidates:
        """The splits on every column, or on only some."""
        examples, search = self.examples, self.search
        targets = level.targets.only(search.objective.searched)
        has_every_row = len(level.rows) == examples.codes.shape[1]

        def split(columns: Array) -> _Block:
            codes = examples.codes[columns]
            codes = codes if has_every_row else codes.take(level.rows, axis=1)
            sizes = examples.sizes[columns, None].repeat(level.size, axis=1)
            cells = count(level, targets, codes, sizes, bool(search.min_leaf))
            if examples.is_ordered[columns[0]]:
                direction = self._direction(columns).repeat(level.size)
                return _Block(columns, search.by_threshold(cells, direction))
            by_category = search.by_value if self.is_multiway else search.by_grouping
            return _Block(columns, by_category(cells))

        blocks = list(self._blocks(len(level.rows), columns))
        work = len(level.rows) * len(blocks[0]) if len(blocks) > 2 else 0
        found = parallel_map(split, blocks, work)
        gain = np.full((len(examples.sizes), level.size), -np.inf)
        values = np.ones(gain.shape, np.intp)
        for block, splits in found:
            gain[block] = splits.gain.reshape(-1, level.size)
            values[block] = splits.cells.groups.lengths.reshape(-1, level.size)
        return Candidates(gain, values, found)

    def _blocks(self, n_rows: int, columns: Array | None) -> Iterator[Array]:
        """Columns of one kind, a few at a time."""
        is_ordered, most = self.examples.is_ordered, max(1, _BLOCK // n_rows)
        columns = np.arange(len(is_ordered)) if columns is None else columns
        for alike in (columns[is_ordered[columns]], columns[~is_ordered[columns]]):
            for start in range(0, len(alike), most):
                yield alike[start : start + most]

    def _direction(self, columns: Array) -> Array:
        if not self.directions:
            return np.zeros(len(columns))
        return np.array([self.directions.get(c, 0) for c in columns.tolist()])

    def branches(self, level: Level, chosen: Array, members: Members) -> Array:
        """[row]: the branch that it takes, when each node splits on its chosen column."""
        examples = self.examples
        codes = examples.codes_at(chosen.take(level.nodes), level.rows)
        width = int(examples.sizes[chosen].max()) + 1
        keys, known = level.nodes * width + codes, members.node * width + members.code
        if level.size * width > 64 * len(keys):
            order = np.argsort(known)
            member = order[np.searchsorted(known[order], keys)]
        else:
            table = np.empty(level.size * width, np.intp)
            table[known] = np.arange(len(known))
            member = table.take(keys)
        branch: Array = members.branch.take(member)
        if examples.binned.keys() & set(chosen.tolist()):
            is_near = self._beside_cut(chosen, members).take(member)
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
        codes = branch * (sizes - 1).take(level.nodes)
        codes[near] = ranks
        search = self.search
        targets = level.targets.only(search.objective.searched)
        cells = count(level, targets, codes[None], sizes[None], bool(search.min_leaf))
        cells = replace(cells, has_gap=np.zeros(level.size, bool))
        is_high = search.by_threshold(cells, self._direction(chosen)).branch
        last_low = np.maximum.reduceat(cells.codes * ~is_high, cells.groups.starts)
        branch[near] = ranks > last_low.take(nodes)
