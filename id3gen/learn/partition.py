"""Sending each row of a level down its node's split.

A split on binned numbers can only fall between two bins. So the rows of those two bins are
searched once more, by their very numbers, and the threshold ends up as exact as without bins.

Brackets give an array's axes. A *code* is a category's index or a number's bin, and a
*member* is one code at one node, with the branch that it takes. `stats` are totals of the
rows' labels (each class's weight, or an amount's weight and total), followed by the count
of rows if there is a `min_leaf`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.counting import MOST_ENTRIES, Histograms, Level
from id3gen.learn.examples import Examples
from id3gen.learn.responses import Vectors, total_by
from id3gen.learn.runs import Runs
from id3gen.learn.splits import SplitFinder
from id3gen.parallel import in_blocks
from id3gen.read.arrays import changes, narrow


class Members(NamedTuple):
    """Three parallel arrays, which say that at this node this code takes this branch."""

    node: Array
    code: Array
    branch: Array

    @classmethod
    def none(cls) -> "Members":
        nothing = np.zeros(0, np.intp)
        return cls(nothing, nothing, nothing)

    @classmethod
    def joined(cls, parts: list["Members"]) -> "Members":
        return cls(*map(np.concatenate, zip(*parts)))

    def where(self, is_kept: Array) -> "Members":
        return Members(self.node[is_kept], self.code[is_kept], self.branch[is_kept])


@dataclass(frozen=True)
class Partition:
    examples: Examples
    finder: SplitFinder
    level: Level
    columns: Array
    """[node]: the column that it splits on. Any will do for a node with no members."""
    directions: Array | None
    """[node]: 1 or -1 if that column is held to be monotone."""
    members: Members
    stats: Array
    """[statistic, member]: its bin in its node's histogram."""

    def branches(self) -> Array:
        """Return each row's branch."""
        if not self._binned_columns:
            return self._by_row(self.members.branch)
        # One look-up gives both: the lowest bit says whether the row is near a threshold.
        packed = self._by_row(2 * self.members.branch + self._is_beside_cut)
        branch = packed >> 1
        near = np.flatnonzero((packed & 1) > 0)
        if len(near):
            branch[near] = self._is_above_exact_cut(near)
        return branch

    @cached_property
    def _binned_columns(self) -> set[int]:
        """Those of the nodes' columns in which a bin may hold several different numbers."""
        return self.examples.binned.keys() & set(self.columns.tolist())

    def _by_row(self, per_member: Array) -> Array:
        """Return for each row the entry of `per_member` for its node and its code.

        It is 0 if the node has no members. A node and a code make one key, which is
        looked up in a full table if that fits in memory, or else by binary search.
        """
        level, width = self.level, int(self.examples.sizes[self.columns].max()) + 1
        per_member = narrow(per_member, per_member.max())  # The smallest integer type.
        member_keys = self.members.node * width + self.members.code

        def row_keys(block: slice) -> Array:
            rows, nodes = level.rows[block], level.nodes[block]
            keys = nodes * width
            keys += self.examples.codes_at(self.columns[None], rows, nodes)[0]
            return keys

        if level.size * width <= MOST_ENTRIES:
            table = np.zeros(level.size * width, per_member.dtype)
            table[member_keys] = per_member
            blocks = in_blocks(lambda rows: table.take(row_keys(rows)), len(level.rows))
            return np.concatenate(blocks)
        order, keys = np.argsort(member_keys), row_keys(slice(None))
        member = order[np.searchsorted(member_keys[order][:-1], keys)]
        return np.where(member_keys[member] == keys, per_member[member], 0)

    @cached_property
    def _is_beside_cut(self) -> Array:
        """[member]: whether it is one of the two bins that a threshold lies between."""
        node, code, branch = self.members
        columns = self.columns[node]
        is_bin = np.isin(columns, list(self._binned_columns))
        is_bin &= code < self.examples.sizes[columns]  # A missing value is in no bin.
        # A node's members are in order, so its cut is where two neighbours' branches differ.
        cut_follows = is_bin[:-1] & is_bin[1:] & (node[:-1] == node[1:])
        cut_follows &= branch[:-1] != branch[1:]
        return np.asarray(np.append(cut_follows, False) | np.append(False, cut_follows))

    def _is_above_exact_cut(self, near: Array) -> Array:
        """Return whether each of the level's rows at the indexes `near` takes the high branch.

        These rows are in the two bins beside their node's cut, which is now found exactly.
        The node gets a new histogram with a bin for each of their numbers. Its other rows
        keep their branches, in a first bin for the low one and a last bin for the high.
        """
        nodes = self.level.nodes.take(near)
        ranks = _ranks_within(nodes, self._numbers(near))
        n_bins = np.full(self.level.size, 2)
        np.maximum.at(n_bins, nodes, ranks + 2)
        first_bin, total_bins = np.cumsum(n_bins) - n_bins, int(n_bins.sum())
        row_bins = first_bin.take(nodes) + ranks

        # Fill the middle bins from the near rows, and the end bins from the other members.
        part = self.level.with_rows(near, nodes, self.level.sums)
        responses = part.responses.only(self.finder.criterion.searched)
        stats = responses.add_up(row_bins, total_bins)
        if self.finder.min_leaf:
            stats = np.vstack([stats, total_by(row_bins, part.counts, total_bins)])
        node, _, branch = self.members
        end_bins = first_bin[node] + np.where(branch == 0, 0, n_bins[node] - 1)
        others = np.where(self._is_beside_cut, 0, self.stats)
        stats += Vectors(others).add_up(end_bins, total_bins)

        # Drop the empty bins, and find each node's best cut among the rest.
        bins = np.flatnonzero(stats.any(axis=0))
        bin_nodes = np.searchsorted(first_bin, bins, "right") - 1
        runs, directions = Runs.of(bin_nodes), self.directions
        if directions is not None:
            directions = directions[bin_nodes[runs.starts]]
        no_missing = np.zeros(len(runs.starts), bool)
        histograms = Histograms(runs, bins, stats[:, bins], no_missing)
        is_high = self.finder.by_threshold(histograms, directions).branch
        return np.asarray(is_high[np.searchsorted(bins, row_bins)])

    def _numbers(self, indexes: Array) -> Array:
        """Return the number that each of these rows has in its node's column."""
        columns = self.columns.take(self.level.nodes.take(indexes))
        rows, numbers = self.level.rows.take(indexes), np.empty(len(indexes))
        for column in self._binned_columns:
            has_column = columns == column
            numbers[has_column] = self.examples.binned[column].take(rows[has_column])
        return numbers


def _ranks_within(nodes: Array, numbers: Array) -> Array:
    """Return each number's rank among the distinct ones of its node, starting from 1."""
    order = np.lexsort((numbers, nodes))
    is_new = changes(nodes[order]) | changes(numbers[order])
    ranks = np.empty(len(order), np.intp)
    # Count the changes of number, starting again at each node.
    ranks[order] = Runs.of(nodes[order]).running(is_new.astype(np.intp))
    return ranks
