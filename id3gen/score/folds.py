"""Parting a table into the folds of a cross-validation.

A row's *count* is how many copies of it there are, and its *importance* is the weight of
each. A *cluster* is a set of rows that must stay in one fold, such as one customer's. A
feature's `codes` number its distinct values in order, and the code `size` is for a
missing value.
"""

from collections.abc import Iterator
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.lower.routing import Inputs
from id3gen.model.model import Model
from id3gen.read.arrays import changes
from id3gen.schema.gathering import weighed
from id3gen.schema.table import Feature, Table
from id3gen.score.design import Design

FOLDS = 5
# NumPy deals no more items than this without replacement.
_MOST_DEALT = 10**9


class _Fold(NamedTuple):
    """How many copies of each row are trained on and tested, or else masks of the rows."""

    training: Array
    testing: Array


def folds(table: Table, design: Design) -> Iterator[tuple[Table, Table]]:
    """Yield the rows to train on and to test on. Their order in the file does not matter."""
    importance = table.importance
    if importance is None:
        importance = np.ones(len(table.labels))
    if design.clusters or design.time:
        dealt = _by_design(table.each_count, design)
    else:
        dealt = _at_random(table, importance)

    for fold in dealt:
        rows = np.flatnonzero(fold.training)
        training = table.take(rows, *weighed(fold.training[rows], importance[rows]))
        rows = np.flatnonzero(fold.testing)
        counts = fold.testing[rows]
        yield training, table.take(rows, counts * importance[rows], counts)


def _at_random(table: Table, importance: Array) -> Iterator[_Fold]:
    """Yield random folds, by dealing the rows like cards.

    Equal rows form one pile, so their order cannot matter, and a pile's cards are
    credited to its first row. A row that counts as 3 is three cards, which may fall in
    different folds. If any count is a fraction, every row is one card.
    """
    counts = table.each_count
    cards = np.ones(len(counts)) if (counts % 1).any() else counts
    count_of_a_card = counts / cards

    # Sort equal rows together. A new pile starts wherever any of the keys changes.
    keys = [count_of_a_card, importance, table.labels, table.row_groups()]
    order = np.lexsort(keys)
    starts_pile = np.any([changes(key[order]) for key in keys], axis=0)
    pile_of_row = np.empty(len(counts), np.intp)
    pile_of_row[order] = starts_pile.cumsum() - 1
    first_rows = order[starts_pile]
    pile_sizes = np.bincount(pile_of_row, cards).astype(np.int64)

    def on_first_rows(dealt: Array) -> Array:
        return np.asarray(np.bincount(first_rows, dealt, len(counts)) * count_of_a_card)

    for held_out in _dealt(pile_sizes):
        testing = on_first_rows(held_out)
        if table.by:
            # A pile's rows may be in different groups of --by, so each gets its share.
            testing = counts * (held_out / pile_sizes).take(pile_of_row)
        yield _Fold(on_first_rows(pile_sizes - held_out), testing)


def _dealt(piles: Array) -> Iterator[Array]:
    """Yield, for each fold, how many cards it takes at random from each pile of cards."""
    if piles.sum(dtype=np.float64) < FOLDS:
        raise Id3genError(f"Cross-validation needs at least {FOLDS} rows.")
    random, undealt = np.random.default_rng(0), piles.copy()
    for folds_left in range(FOLDS, 0, -1):
        total = undealt.sum(dtype=np.float64)
        if total < _MOST_DEALT:
            n_cards = int(total) // folds_left
            taken = random.multivariate_hypergeometric(undealt, n_cards)
        else:
            taken = random.binomial(undealt, 1 / folds_left)
        undealt -= taken
        yield taken


def _by_design(counts: Array, design: Design) -> Iterator[_Fold]:
    """Yield folds that test on unseen clusters, on later rows, or on rows that are both."""
    every_row = np.ones(len(counts), bool)
    chosen = [_Fold(every_row, every_row)]
    if design.clusters:
        # Clusters are numbered in no order that means anything.
        fold_of_row = design.clusters.numbers % FOLDS
        chosen = [_Fold(fold_of_row != n, fold_of_row == n) for n in range(FOLDS)]
    if design.time:
        # Each period is paired with the next fold of clusters, or else with every row.
        periods = pairwise(_period_starts(design.time, counts))
        times = design.time.inputs()
        chosen = [
            _in_period(fold, times >= start, times >= end, design)
            for fold, (start, end) in zip(cycle(chosen), periods)
        ]

    usable = [fold for fold in chosen if fold.training.any() and fold.testing.any()]
    if not usable:
        raise Id3genError(f"{_flags_of(design)} leaves no other rows to test on.")
    return (_Fold(counts * fold.training, counts * fold.testing) for fold in usable)


def _in_period(
    fold: _Fold, has_begun: Array, has_ended: Array, design: Design
) -> _Fold:
    """Return the fold with its training rows before a period, and its test rows inside.

    The two masks say whether the period has begun, and has ended, at each row's time.
    """
    training, testing = fold.training & ~has_begun, fold.testing
    if design.clusters:
        # A cluster that has no earlier rows is as new as those that are held out.
        numbers = design.clusters.numbers
        testing = ~np.isin(numbers, numbers[training])
    return _Fold(training, testing & has_begun & ~has_ended)


def _period_starts(time: Feature, counts: Array) -> list[float]:
    """Return the times that cut the later half of the rows into up to five test periods.

    They start after 50%, 60%, ... 90% of the rows. Last comes NaN, which no time reaches,
    so that the last period has no end.
    """
    assert time.numbers is not None
    rows_so_far = np.bincount(time.codes, counts, time.size)[: time.size].cumsum()
    rows_before = rows_so_far[-1] * (1 + np.arange(FOLDS) / FOLDS) / 2
    # No period starts at the first time, since no rows would be left to train on.
    start_codes = rows_so_far.searchsorted(rows_before, "right").clip(1, time.size - 1)
    return [*time.numbers[np.unique(start_codes)], np.nan]


def _flags_of(design: Design) -> str:
    """Return the flags that give a design, as in "--group 'shop' with --time 'day'"."""
    flags = []
    if design.clusters and design.clusters.is_asked:
        flags.append(f"--group {design.clusters.column!r}")
    if design.time:
        flags.append(f"--time {design.time.column.name!r}")
    return " with ".join(flags)


def held_out_inputs(model: Model, training: Table, testing: Table) -> Inputs:
    """Return the test rows' inputs, with a category that training lacks coded as unseen."""
    inputs, trained_on = testing.inputs(model.columns), training.inputs(model.columns)
    categories = {c.name: c for c in model.inputs if not c.is_numeric}
    for feature in testing.features:
        if column := categories.get(feature.column.name):
            is_missing = feature.codes == feature.size
            is_known = is_missing | np.isin(feature.codes, trained_on[column.name])
            unseen = np.intp(len(column.codes))
            inputs[column.name] = np.where(is_known, feature.codes, unseen)
    return inputs
