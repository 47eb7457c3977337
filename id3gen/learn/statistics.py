"""A model's figures and answers, from the rows that reach its leaves."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.bias import selection_bits
from id3gen.learn.criterion import Entropy
from id3gen.learn.examples import ClassWeights, total_by
from id3gen.learn.search import leftmost_best
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Classes, Objective, Sums
from id3gen.model.parts import Stats
from id3gen.schema.table import Table

AnyModel = TypeVar("AnyModel", bound=Model)

# A leaf's probabilities are its shares after adding this many rows like its parent's.
_PRIOR_ROWS = 2
# Weights are held on a binary grid; this many digits give back the decimals they were.
_WEIGHT_DIGITS = 10


class Luck(NamedTuple):
    """What makes splits look better on the rows that chose them."""

    bits: float
    """What the best of a table's splits would gain if its labels were noise."""
    overcounts: Mapping[str, float]
    """As in `Clusters`."""


_NO_LUCK = Luck(0.0, {})


def leaf_figures(
    objective: Objective,
    leaves: Array,
    labels: Array,
    weights: Array | None = None,
    counts: Array | None = None,
) -> dict[int, Stats]:
    """The rows and sums of each leaf that a row reached. `labels` are as in a Table."""
    size = int(leaves.max(initial=0)) + 1
    rows = total_by(leaves, counts, size)
    if isinstance(objective, Classes):
        sums = ClassWeights(len(objective.labels), labels, weights).add_up(leaves, size)
    else:
        weight = total_by(leaves, weights, size)
        each = 1 if weights is None else weights
        total = _exact_totals(leaves, labels * each, size)
        mean = np.divide(total, weight, out=np.zeros(size), where=weight > 0)
        distances = labels - mean.take(leaves)
        distances[abs(distances) <= 4e-15 * abs(labels)] = 0
        sums = np.array([weight, total, total_by(leaves, distances**2 * each, size)])
    reached = np.flatnonzero(rows)
    figures = zip(rows[reached].tolist(), map(tuple, sums.T[reached].tolist()))
    return {leaf: Stats(*own) for leaf, own in zip(reached.tolist(), figures)}


def _exact_totals(keys: Array, values: Array, size: int) -> Array:
    """Totals that row order cannot change. The coarse parts add up without rounding."""
    step = 2.0 ** (math.ceil(math.log2(float(abs(values).sum()) + 1e-290)) - 50)
    coarse = np.rint(values / step) * step
    totals = total_by(keys, coarse, size) + total_by(keys, values - coarse, size)
    return np.asarray(totals)


def with_figures(
    model: AnyModel,
    figures: Mapping[int, Stats],
    keep_answers: bool = False,
    luck: Luck = _NO_LUCK,
) -> AnyModel:
    """The same splits, with these leaves' rows and sums, and all that follows from them.

    A leaf that is not listed has no rows, and keeps its answer. `luck` is for rows that
    chose the splits, and so make them look better than new rows will.
    """
    objective, nodes = model.objective, list(model.nodes)
    for index in reversed(range(len(nodes))):
        node = nodes[index]
        if node.column:
            below = [stats for c in node.children if (stats := nodes[c].stats)]
            stats = (
                _tidied(objective, Stats.pooled(objective, below)) if below else None
            )
            nodes[index] = replace(node, stats=stats)
        elif index in figures and node.answer is not None:
            stats = _tidied(objective, figures[index])
            answer = node.answer if keep_answers else objective.answer(stats.sums)
            nodes[index] = replace(node, stats=stats, answer=answer)
        else:
            nodes[index] = replace(node, stats=None)
    model = model.with_nodes(nodes)
    if isinstance(objective, Classes) and model.method == "pruned":
        return _with_chances(model, objective, luck)
    return model


def with_own_figures(model: AnyModel, luck: Luck = _NO_LUCK) -> AnyModel:
    """The answers and chances, and the splits' figures, that follow from its leaves' sums."""
    own = {index: node.stats for index, node in enumerate(model.nodes) if node.stats}
    return with_figures(model, own, luck=luck)


def luck_in(table: Table) -> Luck:
    bits = selection_bits(len(table.features))
    return Luck(bits, table.clusters.overcounts if table.clusters else {})


def overcount_of(model: Model, table: Table) -> float:
    """Kish's design effect: how many of the rows tell as much of a rate as one new row."""
    effect, clusters = 1.0, table.clusters
    if table.weights is not None and not table.sampled:
        effect = (table.weights**2 / table.each_count).sum() / table.weights.sum()
    if clusters and clusters.is_one:
        sizes = np.bincount(clusters.numbers, table.counts)
        effect *= sizes @ sizes / sizes.sum()
    elif clusters:
        effect *= max([1, *(clusters.overcounts.get(c.name, 1) for c in model.columns)])
    return max(round(float(effect), 1), 1.0)


def _tidied(objective: Objective, stats: Stats) -> Stats:
    digits = [_WEIGHT_DIGITS] * len(stats.sums)
    if isinstance(objective, Amounts) and stats.sums[0] % 1 == 0:
        digits[1] = 15
    rows = _rounded(stats.rows, _WEIGHT_DIGITS)
    sums = tuple(map(_rounded, stats.sums, digits))
    if isinstance(objective, Amounts) and sums[0] % 1 and not sums[2]:
        # Rows that agree must still give their very amount by the rounded weight.
        sums = sums[0], sums[0] * _rounded(objective.mean(stats.sums), 14), 0
    return Stats(rows, sums)


def _rounded(number: float, digits: int) -> float:
    if number % 1 == 0 and abs(number) < 1e15:
        return int(number)
    return float(f"{number:.{digits}g}")


def _with_chances(model: AnyModel, classes: Classes, luck: Luck) -> AnyModel:
    """From the root down, each node's chances move from its parent's toward its own rows'.

    They go as far as the split's evidence is more than luck. Only noise can be lucky, so
    a tree that explains its rows well is hardly held back.
    """
    nodes, parents = list(model.nodes), model.tree.parents
    counted = {index: node.stats for index, node in enumerate(nodes) if node.stats}
    if not counted:
        return model
    places = {index: place for place, index in enumerate(counted)}
    above = np.array([places[parents.get(index, 0)] for index in counted])
    columns = [nodes[index].column for index in counted]
    times = np.array([luck.overcounts.get(c.name, 1) if c else 1 for c in columns])
    rows = np.array([stats.rows for stats in counted.values()], float)
    shares = _shares(np.array([stats.sums for stats in counted.values()], float).T)

    bits = rows * Entropy().impurity(shares)
    noise = bits[[column is None for column in columns]].sum() / max(bits[0], 1e-100)
    gains = bits - total_by(above[1:], bits[1:], len(bits))
    doubt = np.minimum(noise * luck.bits * times / np.maximum(gains, 1e-9), 1)[above]
    like_parent = _mixed(shares, rows, 1 / len(shares), 1)[:, above]
    rates = _smoothed(classes, shares, rows / times[above], like_parent).T.copy()
    chances = rates.copy()
    for own, parent, part in zip(chances, above.tolist(), doubt.tolist()):
        own += part * (chances[parent] - own)

    for (index, stats), chance, own in zip(counted.items(), chances, rates):
        node = nodes[index]
        if node.column and all(child in counted for child in node.children):
            continue
        stated, answer = chance.tolist(), classes.answer(stats.sums)
        if not classes.has_policy and classes.answer(stated) != answer:
            # A leaf's chances stop short of contradicting its rows' answer.
            steps = [(chance + n / 20 * (own - chance)).tolist() for n in range(1, 20)]
            stated = next(
                (s for s in steps if classes.answer(s) == answer), own.tolist()
            )
        stats = stats._replace(probabilities=rounded_chances(classes, stated))
        nodes[index] = replace(node, stats=stats)
    return model.with_nodes(nodes)


def _smoothed(classes: Classes, shares: Array, rows: Array, prior: Array) -> Array:
    """[class, node]: with a few rows like the prior, so that no share is certain."""
    costs = np.array(classes.costs or [1] * len(shares))[:, None]
    mixed = _mixed(shares, rows, prior, _PRIOR_ROWS)
    before, after = (leftmost_best(_shares(s * costs), 1e-12) for s in (shares, mixed))
    # Rows in these shares favour no class, so they cannot change the answer.
    neutral = _mixed(shares, rows, _shares(1 / costs), _PRIOR_ROWS)
    return np.where(before == after, mixed, neutral)


def rounded_chances(classes: Classes, exact: list[float]) -> Sums:
    answer = classes.answer(exact)
    for digits in (3, 4, 6, 9):
        chances = [_short(chance, digits) for chance in exact]
        largest = exact.index(max(exact))
        chances[largest] = round(1 - sum(chances) + chances[largest], 13)
        if chances[largest] > 0 and classes.answer(chances) == answer:
            return tuple(chances)
    return tuple(exact)


def _mixed(shares: Array, rows: Array, prior: Array | float, prior_rows: int) -> Array:
    return _shares(rows * shares + prior_rows * prior)


def _shares(parts: Array) -> Array:
    return np.asarray(parts / parts.sum(axis=0))


@lru_cache(maxsize=4096)  # Of many classes, most have one of a few tiny chances.
def _short(chance: float, digits: int) -> float:
    """That many decimal places, or for a small chance two significant digits."""
    if chance >= 0.01:
        return round(chance, digits)
    return max(round(float(f"{chance:.2g}"), digits + 3), 10.0 ** -(digits + 3))
