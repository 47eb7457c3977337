"""The pruner: it finds the part of a tree that loses least.

Training, --like and --prune-on differ only in what they say that a leaf loses and a split
costs. A pruned tree is given as `is_split` [node], which marks the splits that stay.

Brackets give an array's axes. `leaf_loss` [node] is what a node would lose as a leaf, and
`split_cost` [node] is the price of its split. Node 0 is the root, a root is its own
parent, and children come after their parents.
"""

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.shape import TreeShape

TOLERANCE = 1e-9
"""Losses closer than this are equal, and the smaller tree then wins."""


def losses_as_splits(tree: TreeShape, leaf_loss: Array, split_cost: Array) -> Array:
    """Return each node's least total of losses and costs, given that it splits."""
    as_split = np.where(tree.has_children, split_cost, np.inf)
    for level in reversed(tree.below_roots):
        least = np.minimum(as_split[level], leaf_loss[level])
        np.add.at(as_split, tree.parent[level], least)
    return as_split


def cheapest(
    tree: TreeShape, leaf_loss: Array, split_cost: Array, keeps_root: bool = False
) -> Array:
    """Return the splits that save more loss than they cost (cost-complexity pruning).

    An infinite cost forbids a split. With `keeps_root`, the root's split stays anyway.
    """
    pays = losses_as_splits(tree, leaf_loss, split_cost) < leaf_loss - TOLERANCE
    if keeps_root:
        pays[0] = tree.has_children[0]
    # A node is reached if no split above it was removed.
    is_reached = tree.pruned_to(pays) == np.arange(tree.size)
    return np.asarray(pays & is_reached)


def leaves_of(tree: TreeShape, is_split: Array) -> Array:
    """Return for each node whether it is a leaf of the pruned tree."""
    return np.asarray((tree.is_root | is_split[tree.parent]) & ~is_split)


def within_budget(
    tree: TreeShape,
    is_split: Array,
    leaf_loss: Array,
    budget: int,
    has_fallback: Array | None = None,
) -> Array:
    """Return those of the splits that lose least with at most `budget` rules.

    Each leaf is a rule, and a split that `has_fallback` will be given one more. This is a
    knapsack over the tree, solved by dynamic programming.
    """
    if has_fallback is None:
        has_fallback = np.zeros(tree.size, bool)
    n_rules = leaves_of(tree, is_split).sum() + has_fallback[is_split].sum()
    if n_rules <= budget:
        return is_split
    # These are the root and the children of kept splits, as deep as the budget can reach.
    nodes = np.flatnonzero(is_split[tree.parent] & (tree.depth < budget)).tolist()

    # Going up, least[node][n] is the least loss of n rules, over the children so far.
    # child_rules[child][n] is the child's part of n rules that it shares with later siblings.
    least: dict[int, Array] = {}
    child_rules: dict[int, Array] = {}
    for node in reversed(nodes):
        losses = least.pop(node, np.full(2, np.inf))
        losses[1] = leaf_loss[node]  # With just one rule, it is a leaf.
        if node == 0:  # `losses` is left as the root's.
            break
        parent = int(tree.parent[node])
        if parent not in least:
            # Before any child, it has 0 rules, or 1 for its fallback.
            least[parent] = np.array([np.inf, 0.0] if has_fallback[parent] else [0.0])
        least[parent], child_rules[node] = _merge(least[parent], losses, budget)

    # Going down, each child takes its part of the rules that its parent has left.
    rules = np.zeros(tree.size, np.int64)
    rules[0] = np.argmax(losses <= losses.min() + TOLERANCE)  # The fewest that do best.
    stays = np.zeros(tree.size, bool)
    stays[0] = rules[0] > 1
    for node in nodes[1:]:
        parent = int(tree.parent[node])
        if stays[parent]:
            rules[node] = child_rules[node][rules[parent]]
            rules[parent] -= rules[node]
            stays[node] = rules[node] > 1
    return stays


def _merge(siblings: Array, child: Array, budget: int) -> tuple[Array, Array]:
    """Share each number of rules between a child and its siblings, at the least loss.

    Both arrays give a loss for each number of rules. Return the joint losses, and for
    each number how many of those rules are the child's.
    """
    size = min(len(siblings) + len(child) - 1, budget + 1)
    losses = np.full(size, np.inf)
    child_rules = np.zeros(size, np.int32)
    # Try each number of rules for the shorter array, against all of the longer at once.
    shorter, longer = sorted((child, siblings), key=len)
    for in_shorter in np.flatnonzero(np.isfinite(shorter[:size])):
        joint = shorter[in_shorter] + longer[: size - in_shorter]
        so_far = losses[in_shorter : in_shorter + len(joint)]
        in_longer = np.flatnonzero(joint < so_far)
        totals = in_shorter + in_longer
        losses[totals] = joint[in_longer]
        child_rules[totals] = in_shorter if shorter is child else in_longer
    return losses, child_rules
