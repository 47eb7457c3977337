"""What the pruner weighs: the loss of each node as a leaf, and the cost of each split."""

import numpy as np

from id3gen.learn.candidates import Splitter
from id3gen.learn.objectives import Objective, Variance
from id3gen.learn.tree import Tree
from id3gen.read.arrays import Array


def price(splitter: Splitter, sums: Array, share: float = 1.0) -> Array:
    """[node]: the bits that name a column and fit one more leaf, as in the BIC.

    `share` discounts the fitting.
    """
    objective = splitter.search.objective
    naming = np.log2(max(len(splitter.examples.sizes), 1))
    fitting = (
        objective.freedom(sums) / 2 * np.log2(np.maximum(objective.weight(sums), 1))
    )
    return np.asarray(naming + share * fitting)


def unpaid_bits(tree: Tree, splitter: Splitter) -> Array:
    """[node]: the bits that describe its split, less the bits that the split explains."""
    objective = splitter.search.objective
    purity = objective.purity(tree.sums)
    gain = np.bincount(tree.parent[1:], purity[1:], tree.size) - purity
    described = price(splitter, tree.sums) + tree.charge
    return np.asarray(described - objective.bits(gain, tree.sums))


def leaf_loss(objective: Objective, sums: Array, errors: Array) -> Array:
    """[node]. Entropy is part of it, so a split that only ranks the risk can stay."""
    if isinstance(objective, Variance):
        return errors
    return np.asarray(errors / 2 + objective.impurity(sums) / 4)


def leaf_cost(objective: Objective, root: Array, errors: float) -> float:
    """The loss that one more leaf must save, in a tree that leaves these errors.

    What a split saves by chance grows as the square root of the table's errors.
    """
    weight = float(objective.weight(root))
    if isinstance(objective, Variance):
        return float(errors / weight * weight**0.5 / 7)
    # Only the errors between a split's two rival classes are its to save.
    rivals = max(2 ** (float(objective.impurity(root)) / weight) - 1, 1)
    return float(0.36 + (errors / rivals) ** 0.5 / 8)


def cost_if_sure(tree: Tree, splitter: Splitter, errors: Array) -> Array:
    """[node]: a lower cost, for a split that sets an almost pure branch apart.

    The noise elsewhere in a large table says nothing against a small, clean rule.
    """
    if isinstance(splitter.search.objective, Variance):
        return np.full(tree.size, np.inf)
    below = tree.add_upward((errors * (tree.column < 0))[None])[0]
    cleanest = np.full(tree.size, np.inf)
    np.minimum.at(cleanest, tree.parent[1:], np.maximum(below[1:], 0))
    described = price(splitter, tree.sums) + tree.charge
    return np.asarray(0.3 * described + np.sqrt(cleanest))
