"""The one grower: a level at a time, all of its nodes together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from id3gen.learn.candidates import Scorer, Scores
from id3gen.learn.draft import Draft
from id3gen.learn.frontier import Frontier, Siblings, root_of
from id3gen.learn.partition import partition
from id3gen.learn.tally import run_starts
from id3gen.options import Settings
from id3gen.read.arrays import Array
from id3gen.schema.table import Table

# On a small table the top nodes are split on several columns, each grown out in full.
_TRIES = 3
_SEARCHED_LEVELS = 4
_SEARCHED_CELLS = 200_000

Progress = Callable[[float], None]
"""Told what share of a job is done."""


class _Level(NamedTuple):
    """One level's share of each of a draft's arrays."""

    counts: Array
    feature: Array
    parent: Array
    via: Array
    charge: Array
    member_node: Array
    member_code: Array


def grow(
    table: Table,
    scorer: Scorer,
    settings: Settings,
    class_weights: Array,
    progress: Progress,
) -> Draft:
    level = root_of(table, np.arange(len(table.labels)), class_weights)
    zero, none = np.zeros(1, np.int64), np.zeros(0, np.int64)
    levels = [_Level(level.counts, zero - 1, zero, zero, zero, none, none)]
    starts = [0, 1]
    origin: tuple[Array, Array] | None = None
    while table.features and len(levels) - 1 != settings.max_depth:
        mixed = np.flatnonzero((level.counts > 0).sum(axis=1) > 1)
        if not len(mixed):
            break
        frontier, _ = level.select(mixed)
        scores = scorer.score(
            frontier, Siblings(level, *origin, mixed) if origin else None
        )
        tries = 1 if scorer.is_classic else _tries(frontier, len(levels), table)
        splitting, chosen = scorer.choose(frontier, scores, settings.min_gain, tries)
        if not len(chosen):
            break
        parents, first_choices = mixed[splitting], run_starts(splitting)
        levels[-1].feature[parents[first_choices]] = chosen[first_choices]

        frontier, _ = frontier.select(splitting)
        winners = Scores(*(part[chosen, splitting] for part in scores))
        parts = partition(frontier, scorer, chosen, winners)
        first_child = np.cumsum(parts.branches) - parts.branches
        size = int(parts.branches.sum())
        level = frontier.descend(
            first_child.take(frontier.nodes) + parts.row_branch, size
        )
        origin = first_child, splitting
        levels.append(
            _Level(
                level.counts,
                np.full(size, -1),
                starts[-2] + np.repeat(parents, parts.branches),
                np.repeat(chosen, parts.branches),
                np.repeat(winners.charge, parts.branches),
                starts[-1] + first_child[parts.member_node] + parts.member_branch,
                parts.member_code,
            )
        )
        starts.append(starts[-1] + size)
        progress(max(0, 1 - len(level.rows) / len(table.labels)))
    arrays = dict(zip(_Level._fields, map(np.concatenate, zip(*levels))))
    return Draft(class_weights=class_weights, levels=starts, **arrays)


def _tries(frontier: Frontier, level: int, table: Table) -> int:
    cells = max(frontier.counts.sum(), len(frontier.rows)) * len(table.features)
    is_cheap = level <= _SEARCHED_LEVELS and cells * _TRIES <= _SEARCHED_CELLS
    return _TRIES if is_cheap else 1
