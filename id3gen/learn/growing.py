"""The one grower: a level at a time, within the limits that the user set."""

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
from id3gen.learn.search import Choice, Members, Search, Splitter
from id3gen.learn.shape import TreeShape
from id3gen.model.objectives import Classes
from id3gen.options import Settings
from id3gen.parallel import gathered
from id3gen.schema.table import Table

Progress = Callable[[float], None]
"""Told what share of a job is done."""


@dataclass(frozen=True)
class GrownTree(TreeShape):
    """Nodes come level by level, with siblings side by side. A forest has many roots."""

    column: Array
    """[node]: the column that it splits on, or -1."""
    penalty: Array
    """[node]: the bits that say which of that column's splits it is."""
    reason: Array
    """[node]: what chose its split, if not that split's own figures."""
    sums: Array
    """[statistic, node]"""
    members: Members
    leaf: Array
    """[row]: the node where each example ended."""

    @cached_property
    def first_child(self) -> Array:
        """[node]. It means nothing for a leaf."""
        roots = len(self.levels[0])
        return roots + np.searchsorted(self.parent[roots:], np.arange(self.size))


def quietly(done: float) -> None:
    """The progress that nobody is shown."""


class Strategy(Protocol):
    """What sets one way of growing apart from another."""

    @property
    def splitter(self) -> Splitter: ...

    def may_split(self, level: Level) -> Array:
        """[node]: whether it is worth counting."""

    def choose(self, level: Level) -> Choice: ...


def grow(
    strategy: Strategy,
    max_depth: int | None = None,
    progress: Progress = quietly,
    roots: Array | None = None,
) -> GrownTree:
    """A tree, or a forest if `roots` [row] says which tree each example belongs to."""
    examples = strategy.splitter.examples
    level = Level.roots(examples, roots)
    ids = np.arange(level.size)
    levels, parents, sums = [0, level.size], [ids], [level.sums]
    leaf, none = level.nodes.copy(), np.zeros(0, np.intp)
    splits, members = [tuple([none] * 4)], [Members(none, none, none)]

    while len(examples.sizes) and level.depth != max_depth:
        if not (is_open := strategy.may_split(level)).any():
            break
        level, ids = level.select(is_open), ids[is_open]
        choice = Choice.none(level)
        for is_in_part, part in level.parts(int(examples.sizes.sum())):
            choice = choice.overruled(is_in_part, part, strategy.choose(part))
        column, penalty, reason, found, branch = choice
        if not (is_split := column >= 0).any():
            break
        splits.append(tuple(part[is_split] for part in (ids, column, penalty, reason)))
        members.append(found._replace(node=ids[found.node]))
        n_branches = np.zeros(level.size, np.intp)
        np.maximum.at(n_branches, found.node, found.branch + 1)
        parents.append(ids.repeat(n_branches))
        if not is_split.all():
            level, n_branches = level.select(is_split), n_branches[is_split]
            branch = branch[level.places]
        children = gathered(np.cumsum(n_branches) - n_branches, level.nodes)
        children += branch
        level = level.descend(children, int(n_branches.sum()))
        if len(level.rows) == len(leaf):
            np.add(children, levels[-1], out=leaf)
        else:
            leaf[level.rows] = children + levels[-1]
        sums.append(level.sums)
        ids = levels[-1] + np.arange(level.size)
        levels.append(levels[-1] + level.size)
        progress(1 - len(level.rows) / len(leaf))

    ids, *chosen = map(np.concatenate, zip(*splits))
    column, penalty = np.full(levels[-1], -1), np.zeros(levels[-1])
    reason = np.full(levels[-1], "", object)
    column[ids], penalty[ids], reason[ids] = chosen
    every = Members(*map(np.concatenate, zip(*members)))
    parent = np.concatenate(parents)
    return GrownTree(parent, column, penalty, reason, np.hstack(sums), every, leaf)


def splitter_for(table: Table, settings: Settings, is_classic: bool) -> Splitter:
    criterion: Criterion = Variance()
    positive = 0
    if isinstance(table.objective, Classes):
        criterion = Gini() if settings.criterion == "gini" else Entropy()
        positive = table.objective.positive or 0
    # Ten counts of 0.1 should be one row, though they sum to a hair less.
    min_leaf = (settings.min_leaf or 0) * (1 - 1e-9)
    return Splitter(
        examples_of(table, in_bins=not is_classic),
        Search(criterion, min_leaf, positive),
        is_multiway=is_classic and settings.criterion != "gini",
        is_penalised=not is_classic,
        directions=_directions(table, settings),
        min_gain=settings.min_gain,
        first=place_of(table, settings.first, "--first") if settings.first else None,
        first_has_cuts=settings.first in table.cuts,
    )


def _directions(table: Table, settings: Settings) -> dict[int, int]:
    """1 or -1 for each column that --monotone names."""
    directions = {}
    for name, way in settings.monotone.items():
        place = place_of(table, name, "--monotone")
        if not table.features[place].column.has_order:
            raise Id3genError(
                f"--monotone needs a column of numbers or dates, and {name!r} has"
                " categories. If they have an order, give it with --order."
            )
        directions[place] = 1 if way == "up" else -1
    if directions and len(table.classes) > 2:
        raise Id3genError(
            f"--monotone needs two classes or amounts, and {table.label!r} has"
            f" {len(table.classes)} classes."
        )
    return directions


def place_of(table: Table, name: str, flag: str) -> int:
    names = [feature.column.name for feature in table.features]
    if name not in names:
        raise unknown(f"usable column for {flag} called", name, names)
    return names.index(name)
