"""Filling a budget, by splitting the leaf that it ends in.

Each column ranks the leaf's rows from the riskiest value down, and the column with the
strongest evidence is cut as late as the budget allows. With 30 rows of budget left:

    late_payments   4    3    2  |  1    0
    rows            5   10   12  | 40   90

The next value has 40 rows, so much of the budget may still be left. The same is then done
among just those rows, by another column. Neither the ranking nor the places where it may be
cut depend on the budget, so a larger budget flags all that a smaller one does.

A row is *flagged* if the tree gives it the positive class, and the budget is the most
weight that may be. `sums` are the weight of each class. A *rate* is the positive class's
share of some rows, and a *chance* is the probability that a leaf states. `rows` index the
table, and brackets give an array's axes. The *first* side of a cut is the riskier.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.probabilities import rounded_probabilities
from id3gen.learn.statistics import stats_by_leaf
from id3gen.learn.thresholds import threshold
from id3gen.lower.paths import paths
from id3gen.lower.routing import fitting
from id3gen.model.column import Column, Interval, Test
from id3gen.model.dates import Date
from id3gen.model.flagging import Flagging
from id3gen.model.model import Model
from id3gen.model.objectives import Classes, Label, Sums, rate_range
from id3gen.model.parts import Branch, Node, Stats
from id3gen.options import Settings
from id3gen.schema.table import Feature, Table

# A difference of this factor in the flagged weight is too small to matter. A threshold may
# leave that much of the budget to be a round number, and a new rule must add more.
_SMALL_STEP = 1.03
# A value that would multiply the flagged weight by more than this is worth splitting again.
_LARGE_STEP = 1.1
# Each further column makes the last rules longer, and fills less of the budget.
_MOST_COLUMNS = 3
# A rule of fewer rows is an anecdote.
_FEWEST_ROWS = 3
# A column with more categories ranks a leaf's few rows mostly by luck.
_MOST_CATEGORIES = 16
# The parts of a leaf were chosen to differ, so each one's chance moves only halfway from the
# leaf's to its own rate when the smaller part has this many rows.
_PRIOR_ROWS = 50
# But a reader rejects a chance that is more standard errors than this from the counted rate.
_CREDIBLE_ERRORS = 1.28


def answer_for(classes: Classes, sums: Sums, is_flagged: bool) -> Label:
    """Return the positive class if flagged, and otherwise the commonest of the others."""
    positive = classes.positive or 0
    if is_flagged:
        return classes.labels[positive]
    others = [index for index in range(len(sums)) if index != positive]
    return classes.labels[max(others, key=sums.__getitem__)]


class _ColumnRanking(NamedTuple):
    """A leaf's rows in the order of one column, from the riskiest value down."""

    name: str
    evidence: float
    """How well it ranks them, on the scale of a chi-squared statistic."""
    values: Array
    """[rank]: each distinct number or category code."""
    ranks: Array
    """[row of the table]: the rank of its value, if the row is in the leaf."""


class _Cut(NamedTuple):
    """A cut after any rank from `first` to `last`. That leeway lets its threshold be round."""

    first: int
    last: int
    flagged_weight: float
    """The weight that the whole tree flags if the cut comes after `last`."""


class BudgetFiller:
    """Flags more and more of one leaf. Each split changes `model`, `leaf` and `rows`."""

    def __init__(self, model: Model, leaf: int, table: Table, settings: Settings):
        self.model, self.leaf = model, leaf
        self.table, self.settings = table, settings
        self.classes = cast(Classes, model.objective)
        self.described = cache(lambda name: table.described([name]))
        self.fewest_rows = max(settings.min_leaf or 0, _FEWEST_ROWS)
        self.flagging = Flagging(model)
        # A date would not do, since all new rows fall on one side of it.
        self.features = [
            feature
            for feature in table.features
            if not isinstance(feature.column, Date)
            and len(feature.column.spellings) <= _MOST_CATEGORIES
        ]

        # The leaf's rows are those that pass every condition on the way to it.
        self.rows = np.arange(len(table.labels))
        features = {feature.column.name: feature for feature in table.features}
        for name, condition in paths(model)[leaf].items():
            inputs = features[name].take(self.rows).inputs()
            self.rows = self.rows[fitting(condition, inputs)]

        # The table may be a sample, so its weights are scaled to the leaf's in the tree.
        self.counts = table.each_count
        weights = self.counts if table.weights is None else table.weights
        self.weights = weights * sum(model.rules[leaf].sums) / weights[self.rows].sum()
        self.positive_weights = self.weights * (table.labels == self.classes.positive)

    def steps(self, budget: float) -> Iterator[Model]:
        """Yield the tree each time that a split has flagged more, within the budget.

        Each round takes a new column and flags its riskiest values, up to the last cut
        that is affordable. The next round works on the rows from there to the next cut.
        """
        for step in range(1, _MOST_COLUMNS + 1):
            best = self._best_ranking(is_last=step == _MOST_COLUMNS)
            if best is None:
                return
            ranking, cuts = best
            # A second cut in one column would flag a sliver from the middle of its range.
            self.features = [f for f in self.features if f.column.name != ranking.name]
            affordable = [cut for cut in cuts if cut.flagged_weight <= budget]
            if affordable:
                if not self._split(ranking, affordable[-1], flags_first=True):
                    return
                yield self.model

            # Go on only if the next rows are a large step. With no cut left, they are all the
            # leaf's rows. Otherwise an unflagged split sets apart those up to the next cut.
            flagged = Flagging(self.model).flagged_weight
            too_dear = cuts[len(affordable) :]
            if too_dear:
                flagged_next = too_dear[0].flagged_weight
            else:
                flagged_next = flagged + self.weights[self.rows].sum()
            if flagged_next <= _LARGE_STEP * flagged:
                return
            if too_dear and not self._split(ranking, too_dear[0], flags_first=False):
                return

    def _best_ranking(self, is_last: bool) -> tuple[_ColumnRanking, list[_Cut]] | None:
        """Return the ranking with the most evidence of those that have cuts, and its cuts."""

        def merit(ranking: _ColumnRanking) -> tuple[bool, float, int]:
            # The last round prefers a column of many values, which can fill a budget closely.
            is_preferred = is_last and len(ranking.values) > _MOST_CATEGORIES
            return is_preferred, ranking.evidence, len(ranking.values)

        rankings = filter(None, map(self._ranking, self.features))
        for ranking in sorted(rankings, key=merit, reverse=True):
            if cuts := self._cuts(ranking):
                return ranking, cuts
        return None

    def _cuts(self, ranking: _ColumnRanking) -> list[_Cut]:
        """Return the cuts that the ranking allows, from the one that flags least.

        Neighbouring cuts make one `_Cut`, until the flagged weight passes a power of
        `_SMALL_STEP`. Index i of each mask is the cut after rank i.
        """
        ranks = ranking.ranks[self.rows]
        weights = np.bincount(ranks, self.weights[self.rows])
        flagged_before = Flagging(self.model).flagged_weight
        flagged = flagged_before + weights.cumsum()
        adds_enough = flagged[:-1] > _SMALL_STEP * flagged_before
        is_allowed = adds_enough & self._may_flag_up_to(ranks, weights)

        # A cut between categories, or beside a common number, cannot move.
        is_categorical = ranking.values.dtype.kind != "f"
        is_common = flagged > _LARGE_STEP * (flagged - weights)
        is_fixed = is_common[:-1] | is_common[1:] | is_categorical
        passes_a_power = np.diff(np.log(flagged) // math.log(_SMALL_STEP)) > 0
        is_last = is_allowed & (is_fixed | passes_a_power)

        cuts = []
        can_join_next = is_allowed & ~is_last
        for last in np.flatnonzero(is_last).tolist():
            first = last
            while first > 0 and can_join_next[first - 1] and not is_fixed[last]:
                first -= 1
            cuts.append(_Cut(first, last, flagged[last]))
        return cuts

    def _may_flag_up_to(self, ranks: Array, weights: Array) -> Array:
        """Return for each rank but the last whether the rows up to it may be flagged.

        They must be no safer than the leaf and riskier than the table, and each side needs
        enough rows. `ranks` is [row of the leaf], and `weights` is [rank].
        """
        positives = np.bincount(ranks, self.positive_weights[self.rows])
        counts = np.bincount(ranks, self.counts[self.rows])
        rates = (positives.cumsum() / weights.cumsum())[:-1].round(9)
        leaf_rate = round(positives.sum() / weights.sum(), 9)
        rows = counts.cumsum()[:-1]
        smaller_side = np.minimum(rows, counts.sum() - rows)
        leaf_chance = self.flagging.chance(self.model.rules[self.leaf])
        chances = leaf_chance + self._trust(smaller_side) * (rates - leaf_rate)

        is_risky = (rates >= leaf_rate) & (rates > round(self.flagging.table_rate, 9))
        is_risky &= chances > self.flagging.least_chance
        return np.asarray(is_risky & (smaller_side >= self.fewest_rows))

    def _ranking(self, feature: Feature) -> _ColumnRanking | None:
        """Rank the leaf's rows by one column, or return None if they do not differ in it.

        An ordered column runs up or down, as --monotone or else its trend says.
        Categories are ranked by their surplus of positive rows for each unit of weight.
        """
        inputs = self._inputs(feature)
        if inputs is None:
            return None
        values, value_of_row = np.unique(inputs, return_inverse=True)
        if len(values) < 2:
            return None

        # Each value's positive rows beyond the leaf's average, in standard deviations.
        weights = np.bincount(value_of_row, self.weights[self.rows])
        positives = np.bincount(value_of_row, self.positive_weights[self.rows])
        rate = positives.sum() / weights.sum()
        surplus = (positives - rate * weights) / math.sqrt(max(rate * (1 - rate), 1e-9))

        column = feature.column
        if column.has_order:
            trend = _trend(weights, surplus)
            way = self.settings.monotone.get(column.name, "up" if trend > 0 else "down")
            sign = 1 if way == "up" else -1
            risks = sign * np.arange(len(values))
            # This chi-squared is negative if --monotone goes against the trend.
            evidence = sign * trend * abs(trend) * weights.sum()
        else:
            risks = surplus / (weights + 1)
            # Each category beyond two adds 1 to a chi-squared statistic by luck alone.
            evidence = risks**2 @ weights - (len(values) - 2)

        # Rounding keeps the order of the table's rows from breaking ties.
        order = np.argsort(-risks.round(9), kind="stable")
        ranks = np.zeros(len(self.weights), np.min_scalar_type(len(values)))
        ranks[self.rows] = np.argsort(order).take(value_of_row)
        return _ColumnRanking(column.name, round(evidence, 6), values[order], ranks)

    def _inputs(self, feature: Feature) -> Array | None:
        """Return a column's values in the leaf, as a split will see them.

        A missing value becomes the typical one, or the result is None if there is no such
        value. With --cuts, each number becomes the first cut at or above it, or infinity.
        """
        column, inputs = feature.column, feature.take(self.rows).inputs()
        is_missing = np.isnan(inputs) if column.is_numeric else inputs == feature.size
        if is_missing.any():
            typical = self.described(column.name)[column.name].typical
            if typical is None:
                return None
            filler = typical if column.is_numeric else column.codes[str(typical)]
            inputs = np.where(is_missing, filler, inputs)
        if cuts := self.table.cuts.get(column.name):
            inputs = np.append(cuts, np.inf).take(np.searchsorted(cuts, inputs))
        return inputs

    def _split(self, ranking: _ColumnRanking, cut: _Cut, flags_first: bool) -> bool:
        """Split the leaf at a cut, and return whether the limits allowed it.

        `model` gains the split. `leaf` and `rows` move to the second side if the first is
        flagged, or else to the first.
        """
        columns = self.described(ranking.name)
        column = columns[ranking.name]
        tests, is_first = self._tests(column, ranking, cut)
        rows = self.rows
        sides = stats_by_leaf(
            self.classes,
            np.where(is_first, 0, 1),
            self.table.labels[rows],
            self.weights[rows],
            self.counts[rows],
        )
        is_too_small = min(side.rows for side in sides.values()) < self.fewest_rows
        is_too_deep = self.model.tree.depths[self.leaf] == self.settings.max_depth
        if is_too_small or is_too_deep:
            return False

        first, second = self._with_chances(sides[0], sides[1])
        leaves = [
            Node(answer_for(self.classes, first.sums, flags_first), first),
            Node(answer_for(self.classes, second.sums, is_flagged=False), second),
        ]
        first_leaf = len(self.model.nodes)
        model = _also_using(self.model, columns)
        self.model = _with_split(model, self.leaf, column, tests, leaves)
        if flags_first:
            self.leaf, self.rows = first_leaf + 1, rows[~is_first]
        else:
            self.leaf, self.rows = first_leaf, rows[is_first]
        return True

    def _tests(
        self, column: Column, ranking: _ColumnRanking, cut: _Cut
    ) -> tuple[list[Test], Array]:
        """Return the tests for the two sides of a cut, and which rows are on the first."""
        ranks, values = ranking.ranks[self.rows], ranking.values
        if not column.has_order:
            categories = list(column.spellings)
            names = [categories[code] for code in values.tolist()]
            # Ranks before `ranks.min()` left the leaf in an earlier split on this column.
            first, second = names[ranks.min() : cut.last + 1], names[cut.last + 1 :]
            return [frozenset(first), frozenset(second)], ranks <= cut.last

        low, high = sorted(values[[cut.first, cut.last + 1]].tolist())
        given_cuts = self.table.cuts.get(column.name, ())
        limit = threshold(column, low, high, is_classic=False, cuts=given_cuts)
        tests: list[Test] = [Interval(high=limit), Interval(low=limit)]
        if not column.is_numeric:
            lower = frozenset(v for v, code in column.codes.items() if code <= limit)
            tests = [lower, frozenset(column.codes) - lower]
        is_lower = values.take(ranks) <= limit
        low_values_are_first = values[0] < values[1]
        if low_values_are_first:
            return tests, is_lower
        return tests[::-1], ~is_lower

    def _trust(self, smaller_side_rows: Array | float) -> Array | float:
        """Return how far, from 0 to 1, a side's chance moves toward its own rate."""
        # New chances could cross those of other leaves, which --monotone holds in order.
        if self.settings.monotone:
            return 0.0
        effective_rows = smaller_side_rows / self.model.recipe.overcount
        return effective_rows / (effective_rows + _PRIOR_ROWS)

    def _with_chances(self, first: Stats, second: Stats) -> list[Stats]:
        """Give the two sides the leaf's chances, moved toward their own rates."""
        rule = self.model.rules[self.leaf]
        trust = self._trust(min(first.rows, second.rows))
        sides = []
        for side in (first, second):
            shift = trust * (_shares(side.sums) - _shares(rule.sums))
            chances = _shares(np.maximum(rule.probabilities + shift, 1e-6))
            if not self.settings.monotone:
                chances = self._credible(chances, side)
            stated = rounded_probabilities(self.classes, chances.tolist())
            sides.append(side._replace(probabilities=stated))
        return sides

    def _credible(self, chances: Array, side: Stats) -> Array:
        """Return `chances` [class], moved just far enough toward a side's own rates.

        The positive class's chance must end up within the confidence interval of its rate.
        """
        positive, rates = self.classes.positive or 0, _shares(side.sums)
        effective_rows = side.rows / self.model.recipe.overcount
        low, high = rate_range(rates[positive], effective_rows, _CREDIBLE_ERRORS)
        chance = chances[positive]
        if low <= chance <= high:
            return chances
        nearest = low if chance < low else high
        step = (nearest - chance) / (rates[positive] - chance)
        return np.asarray(chances + step * (rates - chances))


def _with_split(
    model: Model, leaf: int, column: Column, tests: list[Test], leaves: list[Node]
) -> Model:
    """Return the tree in which a leaf has become a split. The new leaves come last."""
    nodes = list(model.nodes)
    children = [len(nodes), len(nodes) + 1]
    branches = list(map(Branch, tests, children))
    if column.is_numeric:
        branches.sort()
    elif column.has_order:
        branches.sort(key=lambda branch: min(column.codes[str(v)] for v in branch.test))
    split = Node(None, nodes[leaf].stats, column, tuple(branches))
    # A missing value goes where the typical one does, or else to the second leaf.
    nodes[leaf] = replace(split, otherwise=split.follow(column.typical) or children[1])
    return model.with_nodes(nodes + leaves)


def _also_using(model: Model, columns: dict[str, Column]) -> Model:
    """Return the model with those of the columns that it lacks, in the table's order."""
    known = columns | {column.name: column for column in model.columns}
    in_order = sorted(known.values(), key=lambda column: column.position)
    return replace(model, columns=tuple(in_order))


def _shares(parts: Sums | Array) -> Array:
    return np.asarray(np.divide(parts, sum(parts)))


def _trend(weights: Array, surplus: Array) -> float:
    """Return the correlation of the positive class with the ranks of the values.

    Both arrays are [value], in ascending order. `surplus` is each value's positive weight
    beyond the leaf's average, in standard deviations.
    """
    # Each value's middle rank among the rows, less the mean rank.
    ranks = weights.cumsum() - weights / 2 - weights.sum() / 2
    return float(ranks @ surplus / math.sqrt(ranks**2 @ weights * weights.sum()))
