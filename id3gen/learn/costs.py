"""What a leaf loses and a split costs, when a sample's tree is pruned.

The constants were chosen by cross-validation on the sets of docs/benchmarks.md. Pruning by
description length alone gave half as many leaves again, and no better scores.

A split stays if it saves more *loss* than its *cost*. `errors` are what a node gets wrong
as a leaf: the weight of its other classes, or its squared error. Evidence is measured in
bits. `add_upward` totals each node's subtree, and node 0 is the root.

Brackets give an array's axes. `sums` [statistic, ...] total the labels of some rows: the
weight of each class, or for amounts the weight, the total and the total of squares.
"""

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.bias import STRONG_SHARE
from id3gen.learn.criterion import Criterion, Gini, Variance
from id3gen.learn.growing import GrownTree
from id3gen.learn.responses import total_by
from id3gen.learn.search import Splitter

NEGLIGIBLE = 1 / 100
"""This share of a table's rows, or of its squared error, is too little to matter."""

# A leaf of classes loses this much for each error, which is what the user sees.
_ERROR_LOSS = 0.5
# It loses this much of its Gini index, so that a split that only ranks the risk can stay.
_GINI_LOSS = 0.4
# It loses this much of its entropy, which alone tells a risk of 1% from one of 0.1%.
_ENTROPY_LOSS = 0.06
# A leaf of classes costs at least this, so that even a clean table's must fix about a row.
_LEAST_LEAF_COST = 0.36
# What a split saves by chance is about this, times the root of the table's errors.
_CLASSES_NOISE = 1 / 8
# For amounts it is about this, times the variance that is left and the root of the rows.
_AMOUNTS_NOISE = 1 / 6
# A split that sets a pure branch apart need only save this much for each bit that describes it.
_SURE_COST_OF_A_BIT = 0.3
# One outlier sways the mean of fewer rows than this.
_FEWEST_ROWS = 5


def fewest_rows(n_rows: float) -> int:
    """Return the fewest rows that a mean should rest on, in a table of this size."""
    return min(int(NEGLIGIBLE * n_rows), _FEWEST_ROWS)


def has_branch_under(tree: GrownTree, splitter: Splitter, least: float) -> Array:
    """Return for each node whether one of its branches has fewer rows than `least`."""
    if least == 0:
        return np.zeros(tree.size, bool)
    rows = tree.add_upward(total_by(tree.leaf, splitter.examples.counts, tree.size))
    return tree.any_child(rows < least)


def description_length(tree: GrownTree, splitter: Splitter) -> Array:
    """Return for each node the bits that it takes to describe its split."""
    return np.asarray(splitter.bic_penalty(tree.sums) + tree.penalty)


def explained_bits(tree: GrownTree, criterion: Criterion) -> Array:
    """Return for each node what its split gains, as bits of evidence."""
    purity = criterion.purity(tree.sums)
    return criterion.bits(tree.total_of_children(purity) - purity, tree.sums)


def robust_bits(tree: GrownTree, criterion: Criterion) -> Array:
    """Return `explained_bits`, but for amounts in a way that one outlier cannot inflate.

    This is the score test with White's standard error, for splits of two branches. The
    noise is measured from each branch's own rows, so an outlier raises it with the signal.
    """
    if not isinstance(criterion, Variance):
        return explained_bits(tree, criterion)
    weight, total, squares = tree.sums
    parent_mean = criterion.mean(tree.sums)[tree.parent]
    sibling_share = 1 - weight / weight[tree.parent]

    # These add up each node's distances from its parent's mean, and their squares.
    distance = total - weight * parent_mean
    squared_distance = squares - parent_mean * (total + distance)
    signal = tree.total_of_children(distance**2 / 2)
    noise = tree.total_of_children(squared_distance * sibling_share**2)
    chi_squared = signal / np.maximum(noise, 1e-100)
    return np.asarray(chi_squared / (2 * np.log(2)))


def leaf_loss(criterion: Criterion, sums: Array, errors: Array) -> Array:
    """Return each node's loss as a leaf: its errors, for classes mixed with impurities."""
    if isinstance(criterion, Variance):
        return errors
    gini, entropy = Gini().impurity(sums), criterion.impurity(sums)
    loss = _ERROR_LOSS * errors + _GINI_LOSS * gini + _ENTROPY_LOSS * entropy
    return np.asarray(loss)


def leaf_cost(criterion: Criterion, root_sums: Array, errors: float) -> float:
    """Return the loss that one more leaf must save, in a tree that leaves these errors."""
    weight = float(criterion.weight(root_sums))
    if isinstance(criterion, Variance):
        return float(_AMOUNTS_NOISE * errors / weight * weight**0.5)
    # A split can only save errors between its own two classes. Two to the power of the
    # entropy is how many equally common classes would be as mixed as the table's.
    effective_classes = 2 ** (float(criterion.impurity(root_sums)) / weight)
    errors_of_a_pair = errors / max(effective_classes - 1, 1)
    return float(_LEAST_LEAF_COST + _CLASSES_NOISE * errors_of_a_pair**0.5)


def cost_if_sure(tree: GrownTree, splitter: Splitter, errors: Array) -> Array:
    """Return for each node a cost for its split that ignores noise outside that node.

    The pruner charges this or the usual cost, whichever is lower, so that a small, clean
    rule survives in a large, noisy table.

    For amounts it is 0 if the node varies far less than the tree's leaves do on average,
    and its split is strong and significant. Otherwise it is infinite.
    """
    criterion, description = splitter.criterion, description_length(tree, splitter)
    errors_below = tree.add_upward(np.where(tree.has_children, 0, errors))
    if isinstance(criterion, Variance):
        weight = criterion.weight(tree.sums)
        is_quiet = errors / weight < NEGLIGIBLE * errors_below[0] / weight[0]
        is_strong = tree.total_of_children(errors) < (1 - STRONG_SHARE) * errors
        is_significant = explained_bits(tree, criterion) > description
        return np.where(is_quiet & is_strong & is_significant, 0, np.inf)

    # For classes, it grows with the errors left in the cleanest branch that changes the
    # answer. It is infinite if no branch does.
    answers = tree.sums.argmax(axis=0)
    differs = answers != answers[tree.parent]
    noise = np.full(tree.size, np.inf)
    np.minimum.at(noise, tree.parent[differs], np.maximum(errors_below[differs], 0))
    return np.asarray(_SURE_COST_OF_A_BIT * description + np.sqrt(noise))
