"""The probabilities that a pruned tree states, which are meant to hold on new rows.

A split was chosen because its rows differed most, so new rows will differ less. From the root
down, a node's probabilities are therefore a mix of its own rates and its parent's probabilities.
The parent's part is the share of the split's evidence that selection bias could explain.

A node's `sums` are the weight of each class. Its *shares* are those as fractions, and its
*rates* are the shares after smoothing with a few rows like its parent's. Evidence is
measured in bits, and brackets give an array's axes.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.bias import PRIOR_ROWS, selection_bits
from id3gen.learn.criterion import Entropy, leftmost_best
from id3gen.learn.shape import TreeShape
from id3gen.model.objectives import Classes, Sums
from id3gen.model.parts import DecisionTree, Node
from id3gen.schema.table import Table

SplitKey = tuple[str, int]
"""A split's column and rows, by which it is known however the nodes are numbered."""


class SelectionBias(NamedTuple):
    """What makes splits look better on the rows that chose them."""

    bits: float
    """What the best of the table's splits would gain if its labels were noise."""
    design_effects: Mapping[str, float]
    """For some columns, by how many times their rows overstate the evidence."""
    earlier_bits: Mapping[SplitKey, float]
    """For each split that --like kept, the bits that it gained on the old model's rows."""


NO_BIAS = SelectionBias(0.0, {}, {})


def bias_in(table: Table) -> SelectionBias:
    design_effects = table.clusters.design_effects if table.clusters else {}
    return SelectionBias(selection_bits(len(table.features)), design_effects, {})


def split_key(node: Node) -> SplitKey:
    assert node.column and node.stats
    return node.column.name, round(node.stats.rows)


def with_probabilities(
    tree: DecisionTree, classes: Classes, bias: SelectionBias
) -> list[Node]:
    """Return the nodes, with probabilities in each that has rows and may give an answer.

    Those are the leaves, and any split with a child that has no rows.
    """
    nodes = list(tree.nodes)
    counted = {index: node.stats for index, node in enumerate(nodes) if node.stats}
    if not counted:
        return nodes
    # The arrays cover only the nodes with rows, so those are numbered afresh.
    positions = {index: position for position, index in enumerate(counted)}
    shape = TreeShape(np.array([positions[tree.parents.get(i, 0)] for i in counted]))
    rates, probabilities = _estimates([nodes[i] for i in counted], shape, classes, bias)

    for position, (index, stats) in enumerate(counted.items()):
        node = nodes[index]
        if node.column and all(child in counted for child in node.children):
            continue
        stated = probabilities[:, position].tolist()
        if not classes.has_policy:
            stated = _agreeing(stated, rates[:, position], stats.sums, classes)
        stats = stats._replace(probabilities=rounded_probabilities(classes, stated))
        nodes[index] = replace(node, stats=stats)
    return nodes


def _estimates(
    nodes: list[Node], shape: TreeShape, classes: Classes, bias: SelectionBias
) -> tuple[Array, Array]:
    """Return each node's own rates, and then its probabilities. Both are [class, node]."""
    stats = [node.stats for node in nodes if node.stats]
    rows = np.array([own.rows for own in stats], float)
    shares = _shares(np.array([own.sums for own in stats], float).T)
    design_effects, earlier_bits = np.ones(len(nodes)), np.zeros(len(nodes))
    for index, node in enumerate(nodes):
        if node.column:
            design_effects[index] = bias.design_effects.get(node.column.name, 1)
            earlier_bits[index] = bias.earlier_bits.get(split_key(node), 0)

    uniform = 1 / len(shares)
    parent_rates = _shares(rows * shares + uniform)[:, shape.parent]
    effective_rows = rows / design_effects[shape.parent]
    rates = _smoothed(classes, shares, effective_rows, parent_rates)

    entropy = rows * Entropy().impurity(shares)
    evidence = np.maximum(entropy - shape.total_of_children(entropy), earlier_bits)
    # A split's `doubt` is the share of its evidence that luck could explain.
    # Only noise can be lucky, so a tree that explains its rows well is hardly held back.
    noise_share = entropy[~shape.has_children].sum() / max(entropy[0], 1e-100)
    by_chance = noise_share * bias.bits * design_effects
    doubt = np.minimum(by_chance / np.maximum(evidence, 1e-9), 1)

    probabilities = rates.copy()
    for level in shape.below_roots:
        parent = shape.parent[level]
        pull = probabilities[:, parent] - rates[:, level]
        probabilities[:, level] += doubt[parent] * pull
    return rates, probabilities


def _smoothed(classes: Classes, shares: Array, rows: Array, prior: Array) -> Array:
    """Return `shares` [class, node] after adding `PRIOR_ROWS` rows that are like `prior`."""
    costs = np.array(classes.costs or [1] * len(shares))[:, None]

    def answers(rates: Array) -> Array:
        return leftmost_best(_shares(rates * costs), 1e-12)

    smoothed = _shares(rows * shares + PRIOR_ROWS * prior)
    # Where that would change the answer, the added rows are ones that favour no class.
    neutral = _shares(rows * shares + PRIOR_ROWS * _shares(1 / costs))
    return np.where(answers(smoothed) == answers(shares), smoothed, neutral)


def _agreeing(
    probabilities: list[float], rates: Array, sums: Sums, classes: Classes
) -> list[float]:
    """Move `probabilities` toward `rates`, until they give the same answer as `sums`."""
    answer = classes.answer(sums)
    if classes.answer(probabilities) == answer:
        return probabilities
    for twentieths in range(1, 20):
        moved = probabilities + twentieths / 20 * (rates - probabilities)
        if classes.answer(moved.tolist()) == answer:
            return list(moved.tolist())
    return list(rates.tolist())


def rounded_probabilities(classes: Classes, exact: list[float]) -> Sums:
    """Round probabilities to 3 places, or to more if their answer would change.

    The largest takes up the rounding error, so that they add up to 1.
    """
    answer, largest = classes.answer(exact), exact.index(max(exact))
    for places in (3, 4, 6, 9):
        rounded = [_rounded(probability, places) for probability in exact]
        rounded[largest] = round(1 - sum(rounded) + rounded[largest], 13)
        if rounded[largest] > 0 and classes.answer(rounded) == answer:
            return tuple(rounded)
    return tuple(exact)


@lru_cache(maxsize=4096)  # Of many classes, most have one of a few tiny probabilities.
def _rounded(probability: float, places: int) -> float:
    """Round to so many places, or a small probability to two digits, but never to 0."""
    if probability >= 0.01:
        return round(probability, places)
    two_digits = float(f"{probability:.2g}")
    return max(round(two_digits, places + 3), 10.0 ** -(places + 3))


def _shares(parts: Array) -> Array:
    return np.asarray(parts / parts.sum(axis=0))
