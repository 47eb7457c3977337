"""What a leaf loses and a split costs, when a sample's tree is pruned."""

import numpy as np

from id3gen.arrays import Array
from id3gen.learn import bias
from id3gen.learn.criterion import Criterion, Gini, Variance
from id3gen.learn.evidence import bic_penalty
from id3gen.learn.examples import total_by
from id3gen.learn.growing import GrownTree
from id3gen.learn.search import Splitter


def description_length(tree: GrownTree, splitter: Splitter) -> Array:
    """[node]: the bits that it takes to describe its split."""
    return np.asarray(bic_penalty(splitter, tree.sums) + tree.penalty)


def explained_bits(tree: GrownTree, criterion: Criterion) -> Array:
    """[node]: the evidence for its split."""
    purity = criterion.purity(tree.sums)
    return criterion.bits(tree.total_of_children(purity) - purity, tree.sums)


def robust_bits(tree: GrownTree, criterion: Criterion) -> Array:
    """As `explained_bits`, but an outlying amount counts as just one row that is high.

    This is the score test with White's standard error.
    """
    if not isinstance(criterion, Variance):
        return explained_bits(tree, criterion)
    weight, total, squares = tree.sums
    mean, share = criterion.mean(tree.sums)[tree.parent], weight / weight[tree.parent]
    surplus = total - weight * mean
    signal = tree.total_of_children(surplus**2 / 2)
    noise = tree.total_of_children(
        (squares - mean * (total + surplus)) * (1 - share) ** 2
    )
    return np.asarray(signal / np.maximum(noise, 1e-100) / (2 * np.log(2)))


def leaf_loss(criterion: Criterion, sums: Array, errors: Array) -> Array:
    """[node]. With the Gini index in it, a split that only ranks the risk can stay.

    That index hardly tells a risk of 1% from one of 0.1%, and the entropy does.
    """
    if isinstance(criterion, Variance):
        return errors
    return np.asarray(
        0.5 * errors + 0.4 * Gini().impurity(sums) + 0.06 * criterion.impurity(sums)
    )


def leaf_cost(criterion: Criterion, root: Array, errors: float) -> float:
    """The loss that one more leaf must save, in a tree that leaves these errors.

    What a split saves by chance grows as the square root of the table's errors.
    """
    weight = float(criterion.weight(root))
    if isinstance(criterion, Variance):
        return float(errors / weight * weight**0.5 / 6)
    # Only the errors between a split's two rival classes are its to save.
    rivals = max(2 ** (float(criterion.impurity(root)) / weight) - 1, 1)
    return float(0.36 + (errors / rivals) ** 0.5 / 8)


def cost_if_sure(tree: GrownTree, splitter: Splitter, errors: Array) -> Array:
    """[node]: a lower cost, for a split that gives an almost pure branch another answer.

    The noise elsewhere in a large table says nothing against a small, clean rule. Nor
    does that of the cars' prices against a split that parts pens from books.
    """
    if isinstance(criterion := splitter.criterion, Variance):
        bits, cost = explained_bits(tree, criterion), description_length(tree, splitter)
        is_sure = (
            tree.total_of_children(errors) < errors * (1 - bias.STRONG_SHARE)
        ) & (bits > cost)
        return np.where(is_sure & is_quiet(tree, criterion, errors), 0, np.inf)
    below = tree.add_upward(errors * (tree.column < 0))
    answers = tree.sums.argmax(axis=0)
    differs = answers != answers[tree.parent]
    cleanest = np.full(tree.size, np.inf)
    np.minimum.at(cleanest, tree.parent[differs], np.maximum(below[differs], 0))
    return np.asarray(0.3 * description_length(tree, splitter) + np.sqrt(cleanest))


def has_branch_under(tree: GrownTree, splitter: Splitter, least: float) -> Array:
    """[node]: whether one of its branches has fewer rows than `least`."""
    rows = tree.add_upward(total_by(tree.leaf, splitter.examples.counts, tree.size))
    return np.asarray(np.bincount(tree.parent[rows < least], minlength=tree.size) > 0)


def is_quiet(tree: GrownTree, criterion: Criterion, errors: Array) -> Array:
    """[node]: whether its amounts have a tenth of the spread of the average leaf's."""
    weight, left = criterion.weight(tree.sums), errors[tree.column < 0].sum()
    is_slight = errors / weight < left / weight[0] / 100
    return np.asarray(is_slight)
