"""--trees: a sum of small trees, as a model that reads as a table of points.

Points are whole numbers, so every target and every reader adds them exactly. A point is a
tenth of the log odds, or for amounts at most a tenth of the usual error.

Each split of the sum is a *step*, a difference in score. `fit.steps` [step] holds them,
and `fit.sides` [step, row] says which side of each a row is on, so their product is each
row's score. A *policy* is --max-share or --min-precision. A node's `stats.sums` total its
labels: each class's weight, or an amount's weight, total and spread.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import counted, percent
from id3gen.learn.assemble import assemble
from id3gen.learn.bias import selection_bits
from id3gen.learn.growing import GrownTree, Progress
from id3gen.learn.responses import unit_of
from id3gen.learn.ridge import LEAST_LOSS, RidgeFit
from id3gen.learn.small_trees import HELD_BACK_SHARE, SumGrower
from id3gen.learn.statistics import stats_by_leaf
from id3gen.learn.teacher import distinct_rows
from id3gen.lower.routing import labels_of, outcomes_of
from id3gen.model.column import Column
from id3gen.model.flagging import NOTABLY_UNSPENT
from id3gen.model.model import Model, Result
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import DecisionTree, Stats
from id3gen.model.sums import Sum
from id3gen.options import Settings
from id3gen.schema.gathering import weighed
from id3gen.schema.table import Table

# More rows than this hardly change so few points.
_MOST_ROWS = 50_000


def better_sum(
    tree: Model, table: Table, settings: Settings, progress: Progress
) -> Model | None:
    """Return a sum of small trees for the table, or None if `tree` should do as well.

    It is also None if no sum can be grown, or none that starts with --first's column.
    """
    if len(table.classes) == 1 or not table.features:
        return None
    sample = _sample(table)
    grower = SumGrower(sample, settings)
    grower.grow(progress)
    parts, total = _in_points(grower, sample)
    if not parts:
        return None
    root_column = cast(Column, parts[0].nodes[0].column)
    if settings.first not in (None, root_column.name):
        return None

    results = (Result(table.label, table.objective),)
    model = Model(results, (), parts, "pruned", total, tuple(settings.monotone.items()))
    columns = table.described(c.name for part in parts for c, _ in part.tests())
    model = model.with_columns(columns.values()).tidied()
    if len(parts) == 1 and model.n_leaves <= tree.n_leaves:
        return None
    return model if _bits_saved(grower.fit, tree, sample, table.n_rows) > 0 else None


def sum_notes(model: Model, table: Table) -> Iterator[str]:
    """Yield notes if the sum was fitted on a sample, or leaves much of --max-share unspent."""
    if model.n_rows < table.n_rows * (1 - 1e-6):
        rows = counted(round(model.n_rows), "row")
        yield f"Fitted the points on a sample of {rows}, and the counts are of those."

    classes = model.objective
    if isinstance(classes, Classes) and classes.max_share:
        scores = outcomes_of(model, table.inputs(model.columns), len(table.labels))
        is_flagged = labels_of(model, scores) == classes.positive
        share = float(np.average(is_flagged, weights=table.weights))
        if share < (1 - NOTABLY_UNSPENT) * classes.max_share:
            yield (
                f"Only {percent(share)} of rows are flagged. The rest of the budget is"
                " unspent, since the rows with the next highest total would not fit or"
                " are not risky enough."
            )


def _sample(table: Table) -> Table:
    """Return the distinct rows in a fixed order, or about `_MOST_ROWS` of them at most.

    Each class gets an equal part of that sample, and the rows that are kept are weighted
    up to stand for the others.
    """
    table = distinct_rows(table)
    assert table.weights is not None and table.counts is not None
    if len(table.labels) <= _MOST_ROWS:
        return table
    classes = table.labels if table.classes else np.zeros(len(table.labels), np.intp)
    class_weights = np.bincount(classes, table.weights)
    rows_of_a_class = _MOST_ROWS / len(class_weights)
    kept_share = np.minimum(table.weights / class_weights[classes] * rows_of_a_class, 1)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(classes)) < kept_share)
    importance = table.weights / table.counts / kept_share
    return table.take(kept, *weighed(table.counts[kept], importance[kept]))


def _bits_saved(fit: RidgeFit, tree: Model, sample: Table, n_rows: float) -> float:
    """Return the bits of log loss that the sum should save on a new row, against `tree`.

    That is what it saves on the training rows, corrected for each model's overfitting.
    """
    # Costs move the cutoff and not the points, so both are judged by their probabilities.
    objective = tree.objective
    leaves = [node.stats.sums for node in tree.nodes if node.stats and not node.column]
    total_weight = objective.weight(tree.training.sums)
    tree_loss = sum(map(objective.impurity, leaves)) / total_weight
    if sample.classes:
        saved = tree_loss - fit.loss()
    else:
        _, deviation = unit_of(sample.labels, sample.weights)
        saved = math.log2(max(tree_loss / deviation**2, LEAST_LOSS) / fit.loss()) / 2

    # Each split overfits by some bits, but a step that the ridge shrinks does so less.
    tree_splits = tree.n_leaves * sample.n_rows / n_rows
    sum_splits = HELD_BACK_SHARE * len(fit.steps)
    bits_of_a_split = selection_bits(len(sample.features))
    return saved + bits_of_a_split * (tree_splits - sum_splits) / fit.total_weight


def _in_points(grower: SumGrower, table: Table) -> tuple[tuple[DecisionTree, ...], Sum]:
    """Return the trees with whole points in their leaves, and the way to add those up.

    Each tree's commonest leaf gets 0 points, and a base makes up the rest. The base plus
    a row's points, over `divisor`, is its amount or its log odds.
    """
    fit, mean, unit, decimals = grower.fit, 0.0, 1.0, 1
    if not table.classes:
        mean, unit = unit_of(table.labels, table.weights)
        usual_error = unit * fit.loss() ** 0.5
        decimals = -math.floor(math.log10(usual_error / 10))
    # Decimal places become whole points to be divided. Tens and hundreds stay as they are.
    divisor = grower.toward_positive * 10.0 ** max(decimals, 0)

    def rounded(scores: Array) -> Array:
        """Return scores as whole points. Adding 0.0 turns -0.0 into 0.0."""
        return np.asarray(np.round(scores * divisor, min(decimals, 0)) + 0.0)

    parts, totals = [], np.zeros(len(fit.weights))
    for tree in grower.trees:
        scores = unit * (fit.steps[tree.steps] @ fit.sides[tree.steps])
        commonest = np.bincount(tree.leaf, fit.weights).argmax()
        points = rounded(scores - scores[tree.leaf == commonest][0])
        # Rounding may leave a tree with the same points for all.
        if np.ptp(points) > 0:
            parts.append(_part(grower.grown(tree), points, table))
            totals += points

    scores = mean + unit * (fit.steps @ fit.sides[: len(fit.steps)])
    shortfall = scores - totals / divisor
    base = rounded(np.average(shortfall, weights=fit.weights, keepdims=True)).item()
    if not isinstance(table.objective, Classes):
        return tuple(parts), Sum("identity", (base,), divisor)
    fewest = _fewest_points(table, table.objective, totals + base, abs(divisor))
    # A score above the cutoff gives the second class, so a tie goes to the first.
    cutoff = (fewest - 1 if table.objective.positive else fewest) / divisor + 0.0
    return tuple(parts), replace(Sum("logistic", (base,), divisor), cutoff=cutoff)


def _fewest_points(
    table: Table, classes: Classes, totals: Array, points_of_a_logit: float
) -> int:
    """Return the fewest points that give the positive class, by the costs or the policy.

    `totals` [row] are the rows' points, and `points_of_a_logit` make one unit of log odds.
    """
    positive, costs = classes.positive or 0, classes.costs or (1, 1)
    is_positive = table.labels == positive
    table_rate = float(np.average(is_positive, weights=table.weights))
    odds = costs[1 - positive] / costs[positive]
    if classes.has_policy:
        least_rate = min(max(classes.min_precision or 0, table_rate), 1 - 1e-9)
        odds = least_rate / (1 - least_rate)
    break_even = round(points_of_a_logit * math.log(odds), 9)
    # A total that just breaks even goes to the first class, which has the index 0.
    fewest = math.floor(break_even) + 1 if positive else math.ceil(break_even)
    if not classes.has_policy:
        return fewest

    # Raise `fewest` until the rows with that many points or more fit in --max-share.
    values, value_of_row = np.unique(totals, return_inverse=True)
    row_weights = np.ones(len(totals)) if table.weights is None else table.weights
    weight = np.bincount(value_of_row, row_weights)
    rate = np.bincount(value_of_row, np.where(is_positive, row_weights, 0)) / weight
    share_from_here = weight[::-1].cumsum()[::-1] / weight.sum()
    fits = share_from_here <= (classes.max_share or 1) + 1e-9
    if not fits.all():
        fewest = max(fewest, int(values[~fits].max()) + 1)
    # Then raise it past each total whose own rows are no riskier than the table's.
    for value, is_risky in zip(values.tolist(), rate > table_rate):
        if value >= fewest and is_risky:
            break
        fewest = max(fewest, int(value) + 1)
    return fewest


def _part(tree: GrownTree, points: Array, table: Table) -> DecisionTree:
    """Return a model's tree that gives each row its `points` [row].

    It is assembled as if the points were the label, without the splits whose leaves all
    have the same points. Nodes keep their counts of rows, and only the root has sums.
    """
    leaf_points = np.full(tree.size, np.nan)
    leaf_points[tree.leaf] = points
    lowest, highest = (tree.add_upward(leaf_points, f) for f in (np.fmin, np.fmax))
    as_amounts = replace(table, objective=Amounts(), labels=points)
    model = assemble(tree, lowest < highest, as_amounts, "pruned").model

    nodes = []
    for node in model.nodes:
        answer = None if node.column else round(cast(float, node.answer)) + 0.0
        stats = Stats(node.stats.rows) if node.stats else None
        nodes.append(replace(node, answer=answer, stats=stats))
    at_root = np.zeros(len(points), np.intp)
    whole = stats_by_leaf(
        table.objective, at_root, table.labels, table.weights, table.counts
    )
    nodes[0] = replace(nodes[0], stats=whole[0])
    return DecisionTree(tuple(nodes))
