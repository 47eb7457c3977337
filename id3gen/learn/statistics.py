"""A model's counts and answers, from the rows that reach its leaves.

A node's `Stats` hold its rows and its `sums`: the weight of each class, or for amounts
the weight, the total and the squared distances from the mean. `leaves`, `labels`,
`weights` and `counts` have an entry for each row. A label is a class's index or an
amount, and a count is how many rows that one stands for.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.probabilities import NO_BIAS, SelectionBias, with_probabilities
from id3gen.learn.responses import ClassWeights, total_by
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Classes, Objective
from id3gen.model.parts import Stats
from id3gen.schema.table import Table

AnyModel = TypeVar("AnyModel", bound=Model)


def stats_by_leaf(
    objective: Objective,
    leaves: Array,
    labels: Array,
    weights: Array | None = None,
    counts: Array | None = None,
) -> dict[int, Stats]:
    """Return the rows and sums of each leaf that a row reached."""
    size = int(leaves.max(initial=0)) + 1
    rows = total_by(leaves, counts, size)
    if isinstance(objective, Classes):
        sums = ClassWeights(len(objective.labels), labels, weights).add_up(leaves, size)
    else:
        sums = _amount_sums(leaves, labels, weights, size)
    reached = np.flatnonzero(rows)
    stats = map(Stats, rows[reached].tolist(), map(tuple, sums.T[reached].tolist()))
    return dict(zip(reached.tolist(), stats))


def _amount_sums(
    leaves: Array, amounts: Array, weights: Array | None, size: int
) -> Array:
    """Return each leaf's weight, its total, and its squared distances from its mean."""
    row_weights = 1 if weights is None else weights
    weight = total_by(leaves, weights, size)
    total = _exact_totals(leaves, amounts * row_weights, size)
    mean = np.divide(total, weight, out=np.zeros(size), where=weight > 0)
    distances = amounts - mean.take(leaves)
    # Rows that all agree must have no spread, though their mean may be a hair off.
    distances[abs(distances) <= 4e-15 * abs(amounts)] = 0
    return np.array([weight, total, total_by(leaves, distances**2 * row_weights, size)])


def _exact_totals(keys: Array, values: Array, size: int) -> Array:
    """Return the total under each key, so precisely that row order hardly matters.

    Each value is parted into a multiple of `step`, and a tiny remainder. The multiples
    fit in 50 bits, so they add up without any rounding.
    """
    step = 2.0 ** (math.ceil(math.log2(float(abs(values).sum()) + 1e-290)) - 50)
    coarse = np.rint(values / step) * step
    totals = total_by(keys, coarse, size) + total_by(keys, values - coarse, size)
    return np.asarray(totals)


def with_stats(
    model: AnyModel,
    leaf_stats: Mapping[int, Stats],
    keep_answers: bool = False,
    bias: SelectionBias = NO_BIAS,
) -> AnyModel:
    """Return the model with these leaves' stats, and all that follows from them.

    That is the splits' stats, the answers unless `keep_answers`, and a pruned tree's
    probabilities. A leaf that is not listed has no rows and keeps its answer, and one
    with no answer is not counted.
    """
    objective, nodes = model.objective, list(model.nodes)
    # Children come after their parents, so going backward does them first.
    for index, node in reversed(list(enumerate(nodes))):
        stats, answer = None, node.answer
        if node.column:
            below = [s for child in node.children if (s := nodes[child].stats)]
            if below:
                stats = _rounded_stats(objective, Stats.pooled(objective, below))
        elif index in leaf_stats and answer is not None:
            stats = _rounded_stats(objective, leaf_stats[index])
            if not keep_answers:
                answer = objective.answer(stats.sums)
        nodes[index] = replace(node, stats=stats, answer=answer)

    model = model.with_nodes(nodes)
    if isinstance(objective, Classes) and model.method == "pruned":
        return model.with_nodes(with_probabilities(model.tree, objective, bias))
    return model


def with_own_stats(model: AnyModel, bias: SelectionBias = NO_BIAS) -> AnyModel:
    """Work out the splits' sums, the answers and the probabilities from the leaves' sums."""
    stats = {index: node.stats for index, node in enumerate(model.nodes) if node.stats}
    return with_stats(model, stats, bias=bias)


def design_effect(model: Model, table: Table) -> float:
    """Return Kish's design effect: how many rows are worth one independent row.

    It is above 1 if the weights are uneven, or if rows come in clusters of related ones.
    """
    effect, clusters = 1.0, table.clusters
    if table.weights is not None and not table.sampled:
        effect = (table.weights**2 / table.each_count).sum() / table.weights.sum()
    if clusters and clusters.has_one_label:
        sizes = np.bincount(clusters.numbers, table.counts)
        effect *= sizes @ sizes / sizes.sum()
    elif clusters:
        effects = (clusters.design_effects.get(c.name, 1) for c in model.columns)
        effect *= max([1, *effects])
    return max(round(float(effect), 1), 1.0)


def _rounded_stats(objective: Objective, stats: Stats) -> Stats:
    """Round off the error of adding floats, so that 0.30000000000000004 is 0.3 again."""
    rows, sums = _rounded(stats.rows), tuple(map(_rounded, stats.sums))
    if not isinstance(objective, Amounts):
        return Stats(rows, sums)
    weight, total, squares = sums
    exact_weight, exact_total, _ = stats.sums
    # A whole weight has no error, so the total keeps more digits.
    if exact_weight % 1 == 0:
        total = _rounded(exact_total, digits=15)
    elif weight % 1 != 0 and squares == 0:
        # Rows that agree must still give their very amount by the rounded weight.
        total = weight * _rounded(objective.mean(stats.sums), digits=14)
    return Stats(rows, (weight, total, squares))


def _rounded(number: float, digits: int = 10) -> float:
    """Return a whole number as an int, and any other to so many significant digits."""
    if number % 1 == 0 and abs(number) < 1e15:
        return int(number)
    return float(f"{number:.{digits}g}")
