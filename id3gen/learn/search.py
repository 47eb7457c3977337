"""The search: each column's best split at every node of a level, and making those splits."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.bias import selection_bits
from id3gen.learn.counting import PART_SUMS, Cells, Level, Runs, count
from id3gen.learn.criterion import Criterion, xlogx
from id3gen.learn.examples import Examples, Vectors, total_by
from id3gen.parallel import in_blocks, parallel_map
from id3gen.read.arrays import changes, narrow, stable_order

TIE = 1e-11
"""Gains closer than this, for each unit of weight, are equal."""

# Searching columns together spares calls, up to about this many sums.
_BLOCK_SUMS = 1 << 18


class Splits(NamedTuple):
    gain: Array
    """[group]. Minus infinity where the group cannot be split."""
    penalty: Array
    """[group]: the bits that say which of the group's possible splits this is."""
    cells: Cells
    branch: Array
    """[cell]: the branch that it joins."""


@dataclass(frozen=True)
class Search:
    criterion: Criterion
    min_leaf: float = 0
    """The fewest real rows in a branch. If set, cells must come with their rows."""
    positive: int = 0
    """The class whose share a direction constrains."""

    def by_value(self, cells: Cells) -> Splits:
        """One branch for each value. Those with too few rows join the commonest."""
        groups, sums = cells.groups, self.sums(cells.figures)
        home = np.arange(groups.size)
        if self.min_leaf:
            rows = cells.figures[-1]
            commonest = groups.repeat(groups.first_best(rows))
            home = np.where(rows < self.min_leaf, commonest, home)
            sums = np.array([np.bincount(home, part, len(home)) for part in sums])
        purity = self.criterion.purity
        gain = groups.total(purity(sums)) - purity(groups.total(sums))
        branch = groups.running((home == np.arange(groups.size)).astype(np.intp)) - 1
        gain[branch[groups.lasts] < 1] = -np.inf
        return Splits(gain, np.zeros(len(gain)), cells, branch[home])

    def by_threshold(
        self, cells: Cells, direction: Array | None, must_cut: Array | bool = False
    ) -> Splits:
        """Low values to branch 0 and high to 1. Missing ones join where they gain most.

        `direction` [group] is 1 or -1 where the high branch's rate must be higher or lower.
        `must_cut` [group] is true where it may not just set the missing values apart.
        """
        groups, figures = cells.groups, cells.figures
        low = groups.running(figures)
        total = low[:, groups.lasts]
        gain = self._gains(low, total, groups, direction)
        # Neighbouring thresholds are far from independent choices, so they cost half.
        penalty = np.log2(np.maximum(groups.lengths - 1, 1)) / 2
        if not cells.has_gap.any():
            best = groups.first_best(gain, self._tolerance(total))
            return Splits(gain[best], penalty, cells, _after(best, groups))

        gaps = figures[:, groups.lasts] * cells.has_gap
        gain_if_low = self._gains(low + groups.repeat(gaps), total, groups, direction)
        gain_if_low[groups.lasts[cells.has_gap] - 1] = -np.inf
        gain[groups.lasts[cells.has_gap & must_cut] - 1] = -np.inf
        # On a tie, missing values join the larger side.
        weight = self.weight
        is_larger = 2 * weight(low) >= groups.repeat(weight(total - gaps))
        margin = groups.repeat(self._tolerance(total))
        goes_low = gain_if_low > gain + np.where(is_larger, -margin, margin)
        gain = np.where(goes_low, gain_if_low, gain)
        best = groups.first_best(gain, self._tolerance(total))
        branch = _after(best, groups)
        branch[groups.lasts[cells.has_gap & goes_low[best]]] = False
        return Splits(gain[best], penalty, cells, branch)

    def by_grouping(self, cells: Cells, bit: Array) -> Splits:
        """The values in two groups: a cut in their line-up, or one value and the rest.

        `bit` [group] is the gain that a grouping gives up for each bit of its penalty.
        """
        groups = cells.groups
        ordering = self.criterion.ordering(self.sums(cells.figures), groups)
        ordering /= (
            3 * groups.repeat(np.maximum.reduceat(abs(ordering), groups.starts)) + 1
        )
        ordering += groups.repeat(np.arange(len(groups.starts)))
        order = stable_order(ordering)
        figures = cells.figures.take(order, axis=1)
        cells = replace(cells, codes=cells.codes.take(order), figures=figures)
        first = groups.running(figures)
        total = first[:, groups.lasts]
        tolerance, values = self._tolerance(total), groups.lengths
        gain = self._gains(first, total, groups)
        listed = np.arange(1, groups.size + 1) - groups.repeat(groups.starts)
        penalty = _listing(listed, groups.repeat(values))
        best = groups.first_best(gain - groups.repeat(bit) * penalty, tolerance)
        gain, penalty, branch = gain[best], penalty[best], _after(best, groups)
        if values.max() > 2:
            gain_alone = self._gains(figures, total, groups, ends_are_cuts=True)
            alone = groups.first_best(gain_alone, tolerance)
            gain_alone, penalty_alone = gain_alone[alone], _listing(1, values)
            wins = gain_alone - bit * penalty_alone > gain - bit * penalty + tolerance
            wins &= values > 2
            gain[wins], penalty[wins] = gain_alone[wins], penalty_alone[wins]
            branch &= groups.repeat(~wins)
            branch[alone[wins]] = True
        return Splits(gain, penalty, cells, branch)

    def _gains(
        self,
        first: Array,
        total: Array,
        groups: Runs,
        direction: Array | None = None,
        ends_are_cuts: bool = False,
    ) -> Array:
        """[cell]: the gain if branch 0 has these figures, and branch 1 the rest."""
        second = groups.repeat(total) - first
        purity, sums = self.criterion.purity, self.sums
        gain = purity(sums(first)) + purity(sums(second))
        gain -= groups.repeat(purity(sums(total)))
        if not ends_are_cuts:
            gain[groups.lasts] = -np.inf
        if self.min_leaf:
            gain[np.minimum(first[-1], second[-1]) < self.min_leaf] = -np.inf
        if direction is not None:
            low, high = (
                self.criterion.rate(sums(side), self.positive)
                for side in (first, second)
            )
            gain[(high - low) * groups.repeat(direction) < 0] = -np.inf
        return np.asarray(gain)

    def sums(self, figures: Array) -> Array:
        return figures[:-1] if self.min_leaf else figures

    def weight(self, figures: Array) -> Array:
        return self.criterion.weight(self.sums(figures))

    def _tolerance(self, total: Array) -> Array:
        return TIE * self.weight(total)


def leftmost_best(merit: Array, tolerance: Array | float) -> Array:
    """[node]: the first column that ties for the highest merit, or -1 if none has any."""
    best = merit.max(axis=0)
    return np.where(best > -np.inf, (merit >= best - tolerance).argmax(axis=0), -1)


def _after(places: Array, groups: Runs) -> Array:
    """[cell]: whether it comes after its group's place."""
    return np.asarray(np.arange(groups.size) > groups.repeat(places))


def _listing(some: Array | int, values: Array) -> Array:
    """The bits that pick some of the values out. Parting the only two takes none."""
    rest = values - some
    bits = xlogx(values) - xlogx(values - rest) - xlogx(rest)
    return np.asarray(np.maximum(bits - 2, 0))


class Members(NamedTuple):
    """The codes that lead from nodes to each of their branches. Three parallel arrays."""

    node: Array
    code: Array
    branch: Array


class Choice(NamedTuple):
    """The splits that are made at a level."""

    column: Array
    """[node], or -1 where there is no split."""
    penalty: Array
    """[node]"""
    reason: Array
    """[node]: what chose the split, if not its own figures."""
    members: Members
    branch: Array
    """[row]. It means nothing where there is no split."""

    @classmethod
    def none(cls, level: Level) -> "Choice":
        nothing = np.zeros(0, np.intp)
        column, branch = np.full(level.size, -1), np.zeros(len(level.rows), np.uint8)
        penalty, reason = np.zeros(level.size), np.full(level.size, "", object)
        return cls(column, penalty, reason, Members(*[nothing] * 3), branch)

    def overruled(self, is_other: Array, part: Level, other: "Choice") -> "Choice":
        """With another choice at some nodes, made on `part`, which selects them."""
        if is_other.all():
            return other
        column, penalty, reason = map(np.copy, self[:3])
        column[is_other], penalty[is_other], reason[is_other] = other[:3]
        branch = self.branch.astype(np.result_type(self.branch, other.branch))
        branch[part.places] = other.branch
        kept = [own[~is_other[self.members.node]] for own in self.members]
        added = np.flatnonzero(is_other)[other.members.node], *other.members[1:]
        members = Members(*map(np.concatenate, zip(kept, added)))
        return Choice(column, penalty, reason, members, branch)


@dataclass(frozen=True)
class Partition:
    examples: Examples
    level: Level
    columns: Array
    """[node]: the column that it splits on. Any will do for a node with no members."""
    members: Members
    figures: Array
    """[figure, member]: what the counter found for each."""

    def branches(self, search: Search, direction: Array | None) -> Array:
        """[row]"""
        branch = self.members.branch
        if not self._binned:
            return self._by_row(narrow(branch, branch.max()))
        # One look-up gives both a row's branch and whether it is near a threshold.
        marks = 2 * branch + self._is_beside_cut
        marks = self._by_row(narrow(marks, marks.max()))
        branch, near = marks >> 1, np.flatnonzero((marks & 1) > 0)
        if len(near):
            self._refine(branch, near, search, direction)
        return branch

    @cached_property
    def _binned(self) -> set[int]:
        return self.examples.binned.keys() & set(self.columns.tolist())

    def _by_row(self, per_member: Array) -> Array:
        """[row]: its member's value, or 0 if its node has no members."""
        level, width = self.level, int(self.examples.sizes[self.columns].max()) + 1
        known = self.members.node * width + self.members.code

        def keys_of(block: slice) -> Array:
            rows, nodes = level.rows[block], level.nodes[block]
            keys = nodes * width
            keys += self.examples.codes_at(self.columns[None], rows, nodes)[0]
            return keys

        if level.size * width <= PART_SUMS:
            table = np.zeros(level.size * width, per_member.dtype)
            table[known] = per_member
            parts = in_blocks(lambda block: table.take(keys_of(block)), len(level.rows))
            return np.concatenate(parts)
        order, keys = np.argsort(known), keys_of(slice(None))
        member = order[np.searchsorted(known[order][:-1], keys)]
        return np.asarray(per_member[member] * (known[member] == keys))

    @cached_property
    def _is_beside_cut(self) -> Array:
        """[member]: whether it is one of the two bins that a threshold lies between."""
        node, code, branch = self.members
        columns = self.columns[node]
        is_bin = np.isin(columns, list(self._binned))
        is_bin &= code < self.examples.sizes[columns]
        is_cut = is_bin[:-1] & is_bin[1:] & (node[:-1] == node[1:])
        is_cut &= branch[:-1] != branch[1:]
        return np.asarray(np.append(is_cut, False) | np.append(False, is_cut))

    def _refine(
        self, branch: Array, near: Array, search: Search, direction: Array | None
    ) -> None:
        """Seek each threshold again, among the very numbers of the rows near it."""
        level = self.level
        nodes, numbers = level.nodes.take(near), np.empty(len(near))
        columns, rows = self.columns.take(nodes), level.rows.take(near)
        for column in self._binned:
            own = np.flatnonzero(columns == column)
            numbers[own] = self.examples.binned[column].take(rows[own])
        order = np.lexsort((numbers, nodes))
        near, nodes = near[order], nodes[order]
        is_new = changes(nodes) | changes(numbers[order])
        ranks = Runs.of(nodes).running(is_new.astype(np.intp))
        # All the other members of a branch count as one value, below or above these.
        sizes = np.bincount(nodes[is_new], minlength=level.size) + 2
        starts, n_keys = np.cumsum(sizes) - sizes, int(sizes.sum())
        keys = starts.take(nodes) + ranks
        part = level.with_rows(near, nodes, level.sums)
        sums = part.responses.only(search.criterion.searched).add_up(keys, n_keys)
        if search.min_leaf:
            sums = np.vstack([sums, total_by(keys, part.counts, n_keys)])
        node, _, side = self.members
        ends = starts[node] + side * (sizes[node] - 1)
        sums += Vectors(self.figures * ~self._is_beside_cut).add_up(ends, n_keys)

        found = np.flatnonzero(sums.any(axis=0))
        node = np.searchsorted(starts, found, "right") - 1
        groups = Runs.of(node)
        cells = Cells(groups, found, sums[:, found], np.zeros(len(groups.starts), bool))
        if direction is not None:
            direction = direction[node[groups.starts]]
        is_high = search.by_threshold(cells, direction).branch
        branch[near] = is_high[np.searchsorted(found, keys)]


class _Block(NamedTuple):
    columns: Array
    splits: Splits


@dataclass(frozen=True)
class Candidates:
    gain: Array
    """[column, node]. Minus infinity where the column cannot split the node."""
    penalty: Array
    """[column, node]: the bits that say which of the column's splits it is."""
    blocks: list[_Block]

    def members(self, chosen: Array) -> Members:
        """The branches of the split on each node's chosen column."""
        parts = [
            (nodes, splits.cells.codes[places], splits.branch[places])
            for splits, places, nodes in self._chosen_cells(chosen)
        ]
        node, code, branch = map(np.concatenate, zip(*parts))
        return Members(node, code, branch.astype(np.intp))

    def figures(self, chosen: Array) -> Array:
        """[figure, member]: what the counter found for each of those members."""
        found = self._chosen_cells(chosen)
        return np.hstack([s.cells.figures[:, places] for s, places, _ in found])

    def _chosen_cells(self, chosen: Array) -> Iterator[tuple[Splits, Array, Array]]:
        """For each block, the places of the chosen columns' cells, and their nodes."""
        for columns, splits in self.blocks:
            if (wins := (columns == chosen).ravel()).any():
                groups, winners = splits.cells.groups, np.flatnonzero(wins)
                nodes = (winners % len(chosen)).repeat(groups.lengths[winners])
                yield splits, np.flatnonzero(groups.repeat(wins)), nodes


@dataclass(frozen=True)
class Splitter:
    """Runs the counter and the search over the columns of some examples."""

    examples: Examples
    search: Search
    is_multiway: bool = False
    """Whether each category gets a branch, or they are put in two groups."""
    is_penalised: bool = True
    """Whether a grouping must gain the bits that it takes to list its values."""
    directions: dict[int, int] = field(default_factory=dict)
    """1 or -1 for each column that is held to be monotone."""
    min_gain: float = 0.0
    first: int | None = None
    """The column that the root must split on."""
    first_has_cuts: bool = False

    @property
    def criterion(self) -> Criterion:
        return self.search.criterion

    def is_forced(self, level: Level) -> bool:
        return self.first is not None and level.depth == 0

    def allowed(self, level: Level, gain: Array) -> Array:
        """[column, node]: which splits may be made."""
        allowed = gain >= (self.min_gain - TIE) * self.criterion.weight(level.sums)
        if self.is_forced(level):
            allowed &= (np.arange(len(gain)) == self.first)[:, None]
        return np.asarray(allowed)

    def candidates(self, level: Level, blocks: list[Array] | None = None) -> Candidates:
        """The splits on every column, or on those in `blocks`.

        A block's columns are of one kind. It is shaped [column, 1] if every node has the
        same ones, and [column, node] if each has its own.
        """
        examples, search = self.examples, self.search
        responses = level.responses.only(search.criterion.searched)
        bit = (
            search.criterion.bit(level.sums)
            if self.is_penalised
            else np.zeros(level.size)
        )

        def split(columns: Array) -> _Block:
            codes = examples.codes_at(columns, level.rows, level.nodes)
            columns = np.broadcast_to(columns, (len(columns), level.size))
            sizes = examples.sizes[columns]
            cells = count(level, responses, codes, sizes, bool(search.min_leaf))
            if examples.is_numeric[columns[0, 0]]:
                direction = self._direction(columns.ravel())
                is_cut = self.first_has_cuts and self.is_forced(level)
                must_cut = is_cut and columns.ravel() == self.first
                return _Block(columns, search.by_threshold(cells, direction, must_cut))
            if self.is_multiway:
                return _Block(columns, search.by_value(cells))
            bits = np.tile(bit, len(columns))
            if examples.overcounts is not None:
                bits *= examples.overcounts[columns.ravel()]
            return _Block(columns, search.by_grouping(cells, bits))

        blocks = self.blocks(level) if blocks is None else blocks
        work = int(self._most_sums(level).sum()) // max(len(blocks), 1)
        found = parallel_map(split, blocks, work)
        gain = np.full((len(examples.sizes), level.size), -np.inf)
        penalty = np.zeros(gain.shape)
        for columns, splits in found:
            places = columns, np.arange(level.size)
            gain[places] = splits.gain.reshape(columns.shape)
            penalty[places] = splits.penalty.reshape(columns.shape)
        if examples.overcounts is not None and self.is_penalised:
            # Chance gains that many times as much, so the split pays that many times.
            extra = examples.overcounts[:, None] - 1
            penalty += extra * (penalty + selection_bits(len(gain)))
        return Candidates(gain, penalty, found)

    def blocks(self, level: Level, is_wanted: Array | bool = True) -> list[Array]:
        """Every column that is wanted, a few at a time."""
        examples, blocks = self.examples, []
        sums = self._most_sums(level)
        # Groupings take longest, so they start first. A block is as wide as its widest.
        by_size = np.argsort(-examples.sizes, kind="stable")
        for kind in (~examples.is_numeric, examples.is_numeric):
            if len(alike := by_size[(kind & is_wanted)[by_size]]):
                size = max(1, int(sums[alike].sum()) // _BLOCK_SUMS)
                blocks += np.array_split(alike[:, None], min(size, len(alike)))
        return blocks

    def _most_sums(self, level: Level) -> Array:
        """[column]: about how many sums counting it can give."""
        cells = np.minimum(self.examples.sizes * level.size, len(level.rows))
        return np.asarray(cells * len(level.sums) + len(level.rows))

    def blocks_of(self, chosen: Array) -> list[Array]:
        """Blocks that hold each node's chosen column. One of the right kind fills a gap."""
        is_numeric = self.examples.is_numeric[chosen]
        kinds = (is_numeric, ~is_numeric)
        return [np.where(k, chosen, chosen[k.argmax()])[None] for k in kinds if k.any()]

    def _direction(self, columns: Array) -> Array | None:
        if not self.directions:
            return None
        return np.array([self.directions.get(c, 0) for c in columns.tolist()])

    def split(
        self, level: Level, candidates: Candidates, chosen: Array, reason: str = ""
    ) -> Choice:
        """Split each node on its chosen column, if that is not -1."""
        if (chosen < 0).all():
            return Choice.none(level)
        members, figures = candidates.members(chosen), candidates.figures(chosen)
        penalty = candidates.penalty[chosen, np.arange(level.size)]
        columns = np.where(chosen < 0, chosen.max(), chosen)
        partition = Partition(self.examples, level, columns, members, figures)
        branch = partition.branches(self.search, self._direction(columns))
        reasons = np.full(level.size, reason, object)
        return Choice(chosen, penalty, reasons, members, branch)
