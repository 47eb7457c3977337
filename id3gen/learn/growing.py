"""Growing a tree, a whole level of nodes at a time. A strategy chooses the splits.

A *level* is the nodes at one depth. A *member* is one code (a category, or a number's
bin) at one node, with the branch that it takes.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, unknown
from id3gen.learn.counting import Level
from id3gen.learn.criterion import Criterion, Entropy, Gini, Variance
from id3gen.learn.examples import examples_of
from id3gen.learn.partition import Members
from id3gen.learn.search import LevelSplits, Splitter
from id3gen.learn.shape import TreeShape
from id3gen.learn.splits import SplitFinder
from id3gen.model.objectives import Classes
from id3gen.options import Settings
from id3gen.parallel import gathered
from id3gen.schema.table import Table

Progress = Callable[[float], None]
"""A function that is told what share of a job is done."""


def quietly(done: float) -> None:
    """Ignore a report of progress."""


@dataclass(frozen=True)
class GrownTree(TreeShape):
    """Nodes come level by level, with siblings side by side. A forest has many roots."""

    column: Array
    """[node]: the column that it splits on, or -1."""
    penalty: Array
    """[node]: the bits that say which of that column's splits it is."""
    reason: Array
    """[node]: what chose its split, if not that split's own gain."""
    sums: Array
    """[statistic, node]"""
    members: Members
    leaf: Array
    """[row]: the node where each example ended."""

    @cached_property
    def first_child(self) -> Array:
        """[node]: its first child, or nonsense for a leaf. Children are sorted by parent."""
        n_roots = len(self.levels[0])
        return n_roots + np.searchsorted(self.parent[n_roots:], np.arange(self.size))


class Strategy(Protocol):
    """What sets one way of growing apart from another."""

    @property
    def splitter(self) -> Splitter: ...

    def may_split(self, level: Level) -> Array:
        """Return for each node whether it is worth searching."""

    def choose(self, level: Level) -> LevelSplits: ...


def grow(
    strategy: Strategy,
    max_depth: int | None = None,
    progress: Progress = quietly,
    roots: Array | None = None,
) -> GrownTree:
    """Grow a tree, or a forest if `roots` [row] says which tree each example belongs to."""
    examples = strategy.splitter.examples
    level = Level.roots(examples, roots)
    ids = np.arange(level.size)  # The numbers that the level's nodes have in the tree.
    parents, sums, leaf = [ids], [level.sums], level.nodes.copy()
    splits_by_level = []

    while examples.n_columns and level.depth != max_depth:
        is_open = strategy.may_split(level)
        if not is_open.any():
            break
        level, ids = level.select(is_open), ids[is_open]
        splits = LevelSplits.none(level)
        for is_in_batch, batch in level.batches(n_codes=int(examples.sizes.sum())):
            splits = splits.with_part(is_in_batch, batch, strategy.choose(batch))
        if (splits.column < 0).all():
            break

        n_nodes = sum(map(len, parents))
        level, n_branches = _next_level(level, splits)
        # Each row's branch is no longer needed, and would take much memory.
        splits_by_level.append((ids, splits._replace(branch=np.zeros(0))))
        parents.append(ids.repeat(n_branches))
        sums.append(level.sums)
        ids = n_nodes + np.arange(level.size)
        leaf[level.rows] = n_nodes + level.nodes
        progress(1 - len(level.rows) / len(leaf))

    return _joined(np.concatenate(parents), np.hstack(sums), leaf, splits_by_level)


def _next_level(level: Level, splits: LevelSplits) -> tuple[Level, Array]:
    """Return the level of the splits' branches, and how many branches each node has."""
    n_branches = np.zeros(level.size, np.intp)
    np.maximum.at(n_branches, splits.members.node, splits.members.branch + 1)
    is_split, branch = n_branches > 0, splits.branch
    first_child = (np.cumsum(n_branches) - n_branches)[is_split]
    if not is_split.all():
        level = level.select(is_split)
        branch = branch[level.source_indexes]  # Drop the rows of the unsplit nodes.

    children = gathered(first_child, level.nodes)
    children += branch
    return level.descend(children, int(n_branches.sum())), n_branches


def _joined(
    parent: Array,
    sums: Array,
    leaf: Array,
    splits_by_level: list[tuple[Array, LevelSplits]],
) -> GrownTree:
    """Join the levels into one tree. Each level is (its nodes' numbers, their splits)."""
    column, penalty = np.full(len(parent), -1), np.zeros(len(parent))
    reason = np.full(len(parent), "", object)
    members = [Members.none()]
    for ids, splits in splits_by_level:
        column[ids] = splits.column
        penalty[ids] = np.where(splits.column < 0, 0, splits.penalty)
        reason[ids] = splits.reason
        members.append(splits.members._replace(node=ids[splits.members.node]))
    all_members = Members.joined(members)
    return GrownTree(parent, column, penalty, reason, sums, all_members, leaf)


def splitter_for(table: Table, settings: Settings, is_classic: bool) -> Splitter:
    """Return a `Splitter` that searches the table by the settings' criterion and limits."""
    criterion: Criterion = Variance()
    positive = 0
    if isinstance(table.objective, Classes):
        criterion = Gini() if settings.criterion == "gini" else Entropy()
        positive = table.objective.positive or 0
    # Ten counts of 0.1 should be one row, though they sum to a hair less.
    min_leaf = (settings.min_leaf or 0) * (1 - 1e-9)
    return Splitter(
        examples_of(table, is_sample=not is_classic),
        SplitFinder(criterion, min_leaf, positive),
        is_multiway=is_classic and settings.criterion != "gini",
        is_penalised=not is_classic,
        directions=_directions(table, settings),
        min_gain=settings.min_gain,
        first=index_of(table, settings.first, "--first") if settings.first else None,
        first_has_cuts=settings.first in table.cuts,
    )


def _directions(table: Table, settings: Settings) -> dict[int, int]:
    """Return 1 for up or -1 for down, by the index of each column that --monotone names."""
    directions = {}
    for name, way in settings.monotone.items():
        index = index_of(table, name, "--monotone")
        if not table.features[index].column.has_order:
            raise Id3genError(
                f"--monotone needs a column of numbers or dates, and {name!r} has"
                " categories. If they have an order, give it with --order."
            )
        directions[index] = 1 if way == "up" else -1
    if directions and len(table.classes) > 2:
        raise Id3genError(
            f"--monotone needs two classes or amounts, and {table.label!r} has"
            f" {len(table.classes)} classes."
        )
    return directions


def index_of(table: Table, name: str, flag: str) -> int:
    """Return the index of the feature that a flag names, or raise if there is none."""
    names = [feature.column.name for feature in table.features]
    if name not in names:
        raise unknown(f"usable column for {flag} called", name, names)
    return names.index(name)
