"""Making the chosen splits of a level: the branch that each row takes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.learn.counter import SPARSE, count
from id3gen.learn.examples import Examples
from id3gen.learn.level import Level
from id3gen.learn.runs import Runs
from id3gen.learn.search import Search
from id3gen.read.arrays import Array, changes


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
        column, charge, branch = map(np.copy, (self.column, self.charge, self.branch))
        column[is_other], charge[is_other] = other.column, other.charge
        branch[is_other.take(level.nodes)] = other.branch
        kept = [part[~is_other[self.members.node]] for part in self.members]
        added = np.flatnonzero(is_other)[other.members.node], *other.members[1:]
        members = Members(*map(np.concatenate, zip(kept, added)))
        return Choice(column, charge, members, branch)


@dataclass(frozen=True)
class Partition:
    examples: Examples
    level: Level
    columns: Array
    """[node]: the column that it splits on. Any will do for a node with no members."""
    members: Members

    def branches(self, search: Search, direction: Array | None) -> Array:
        """[row]"""
        branch = self._by_row(self.members.branch)
        if self._binned and len(
            near := np.flatnonzero(self._by_row(self._beside_cut()))
        ):
            self._refine(branch, near, search, direction)
        return branch

    @cached_property
    def _binned(self) -> set[int]:
        return self.examples.binned.keys() & set(self.columns.tolist())

    @cached_property
    def _width(self) -> int:
        return int(self.examples.sizes[self.columns].max()) + 1

    @cached_property
    def _keys(self) -> Array:
        """[row]: one number for its node and its code."""
        level = self.level
        keys = level.nodes * self._width
        keys += self.examples.codes_at(self.columns[None], level.rows, level.nodes)[0]
        return keys

    def _by_row(self, per_member: Array) -> Array:
        """[row]: its member's value, or 0 if its node has no members."""
        known = self.members.node * self._width + self.members.code
        if (size := self.level.size * self._width) <= SPARSE * len(self._keys):
            table = np.zeros(size, per_member.dtype)
            table[known] = per_member
            return table.take(self._keys)
        order = np.argsort(known)
        member = order[np.searchsorted(known[order][:-1], self._keys)]
        return np.asarray(per_member[member] * (known[member] == self._keys))

    def _beside_cut(self) -> Array:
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
        # All the other rows of a branch count as one value, below or above these.
        sizes = np.bincount(nodes[is_new], minlength=level.size) + 2
        codes = branch * (sizes - 1).take(level.nodes)
        codes[near] = ranks
        targets = level.targets.only(search.objective.searched)
        cells = count(level, targets, codes[None], sizes[None], bool(search.min_leaf))
        cells = replace(cells, has_gap=np.zeros(level.size, bool))
        is_high = search.by_threshold(cells, direction).branch
        last_low = np.maximum.reduceat(cells.codes * ~is_high, cells.groups.starts)
        branch[near] = ranks > last_low.take(nodes)
