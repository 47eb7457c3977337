"""A sum's trees as look-up tables, after QuickScorer (Lucchese and others, 2015).

Give each leaf of a tree one bit, from left to right. A split that sends a row to the right
rules out the leaves on its left, and the row's leaf is the lowest bit that is not ruled out:

    x <= 5: leaf 0          x        rules out      y        rules out
    x > 5:                  <= 5     000            <= 2     000
        y <= 2: leaf 1      > 5      001            > 2      010
        y > 2:  leaf 2

So x = 7 and y = 1 rule out 001 | 000, and reach leaf 1. A column's thresholds cut it into
bins, and its table has these masks for every bin and tree. A row then takes one search for
each column, and no branch.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.boxes import bits_between
from id3gen.model.column import Column, Interval, Test
from id3gen.model.parts import DecisionTree, Node, Part

# The widest whole number that C and NumPy have.
_MOST_LEAVES = 64
# Trees that share a table also share its bins. This limit keeps the tables' size in step
# with the nodes, where it would otherwise grow with the trees times the thresholds.
_MOST_TREES = 256
# Every tree pays for every column, so with more of them branches are quicker.
_MOST_COLUMNS = 160


class ColumnTable(NamedTuple):
    """A number's bin is how many thresholds are below it, and a category's is its code.

    The last bin is for a missing or unseen value.
    """

    column: Column
    thresholds: list[float]
    """In rising order. A number's last threshold is infinity, and a category has none."""
    ruled_out: Array
    """[bin, tree]: a bit for each leaf that a value in this bin cannot reach."""


class Lookup(NamedTuple):
    """The tables of some trees that follow each other in a sum."""

    places: range
    """Where the trees are among the sum's parts."""
    columns: list[ColumnTable]
    amounts: Array
    """[tree, leaf]: what the leaf adds, or NaN if it has no answer."""


def lookups(
    parts: Sequence[Part], can_bin: Callable[[Column], bool] = lambda column: True
) -> Iterator[Lookup]:
    """Yield a `Lookup` for each run of neighbouring trees that are small enough.

    All their columns must pass `can_bin`. The other parts have to keep their branches.
    """

    def fits(index: int) -> bool:
        part = parts[index]
        if not isinstance(part, DecisionTree):
            return False
        tested = [node.column for node in part.nodes if node.column]
        n_leaves = len(part.nodes) - len(tested)
        return n_leaves <= _MOST_LEAVES and all(map(can_bin, tested))

    for do_fit, neighbours in groupby(range(len(parts)), fits):
        if not do_fit:
            continue
        for indices in _even_shares(list(neighbours)):
            trees = [cast(DecisionTree, parts[index]) for index in indices]
            tests = _tests_by_column(trees)
            if 0 < len(tests) <= _MOST_COLUMNS:
                yield _lookup(indices, trees, tests)


def _even_shares(indices: list[int]) -> Iterator[range]:
    """Split consecutive indices into few, even ranges: 300 trees make two of 150."""
    n_ranges = math.ceil(len(indices) / _MOST_TREES)
    size = math.ceil(len(indices) / n_ranges)
    end = indices[-1] + 1
    for start in indices[::size]:
        yield range(start, min(start + size, end))


def _tests_by_column(trees: Sequence[DecisionTree]) -> dict[Column, list[Test]]:
    tests: dict[Column, list[Test]] = {}
    for tree in trees:
        for column, test in tree.tests():
            tests.setdefault(column, []).append(test)
    return tests


def _lookup(
    places: range, trees: Sequence[DecisionTree], tests: dict[Column, list[Test]]
) -> Lookup:
    """Build the tables of some trees, which are at `places` among the sum's parts.

    Leaves are numbered from left to right, and `first_leaf` has the leftmost under each
    node. Going to a child rules out the leaves of the siblings on its left.
    """
    leaf_counts = [_leaves_under(tree) for tree in trees]
    most_leaves = max(under_root for under_root, *_ in leaf_counts)
    mask_type = np.min_scalar_type(2**most_leaves - 1)
    tables = {
        column.name: _empty_table(column, tests[column], len(trees), mask_type)
        for column in tests
    }
    amounts = np.zeros((len(trees), most_leaves))

    for tree_index, (tree, counts) in enumerate(zip(trees, leaf_counts)):
        first_leaf = {0: 0}
        for index, node in enumerate(tree.nodes):
            if node.column is None:
                # None becomes NaN.
                amounts[tree_index, first_leaf[index]] = node.answer
                continue
            masks, next_leaf = {}, first_leaf[index]
            for child in node.children:
                first_leaf[child] = next_leaf
                masks[child] = bits_between(first_leaf[index], next_leaf)
                next_leaf += counts[child]
            table = tables[node.column.name]
            table.ruled_out[:, tree_index] |= _mask_of_each_bin(table, node, masks)
    return Lookup(places, list(tables.values()), amounts)


def _leaves_under(tree: DecisionTree) -> list[int]:
    """Return how many leaves each node has under it. Children follow their parent."""
    counts = [1] * len(tree.nodes)
    for index in reversed(range(len(tree.nodes))):
        if children := tree.nodes[index].children:
            counts[index] = sum(counts[child] for child in children)
    return counts


def _empty_table(
    column: Column, tests: list[Test], n_trees: int, mask_type: np.dtype[np.generic]
) -> ColumnTable:
    """Return a column's table with the bins that its tests make, and nothing ruled out."""
    ends = {end for test in tests if isinstance(test, Interval) for end in test}
    thresholds = sorted(ends - {-math.inf} | {math.inf}) if column.is_numeric else []
    n_bins = len(thresholds or column.codes) + 1  # One more is for a missing value.
    return ColumnTable(column, thresholds, np.zeros((n_bins, n_trees), mask_type))


def _mask_of_each_bin(table: ColumnTable, split: Node, masks: dict[int, int]) -> Array:
    """Return the leaves that a split rules out in each bin. `masks` has them by child."""
    n_bins = len(table.ruled_out)
    by_bin = np.full(n_bins, masks[split.otherwise], table.ruled_out.dtype)
    for test, child in split.branches:
        if isinstance(test, Interval):
            first = bisect_right(table.thresholds, test.low)
            end = bisect_right(table.thresholds, test.high)
            by_bin[first:end] = masks[child]
        else:
            by_bin[[table.column.codes[value] for value in test]] = masks[child]
    return by_bin
