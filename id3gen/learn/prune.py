"""Cutting a grown tree back: by expected errors, or to a budget of rules."""

import numpy as np

from id3gen.learn.candidates import overhead
from id3gen.learn.draft import Draft
from id3gen.learn.splits import information
from id3gen.learn.tally import run_starts
from id3gen.read.arrays import Array
from id3gen.schema.unusable import SMALL_TABLE

# C4.5's default confidence, and the normal deviate that leaves that much above it.
_CONFIDENCE = 0.25
_DEVIATE = 0.6745
_LEAF_COST = 1 / 8
_MARGIN = 1 / 2
_ROUNDS = 3


def training_errors(draft: Draft) -> Array:
    """What each node would get wrong as a leaf."""
    mass = draft.mass
    return np.asarray(mass.sum(axis=1) - mass.max(axis=1))


def expected_errors(draft: Draft) -> Array:
    """Quinlan's pessimistic estimate: the top of the error rate's confidence interval."""
    rows, errors = draft.mass.sum(axis=1), training_errors(draft)
    if_none = rows * (1 - _CONFIDENCE ** (1 / rows))
    seen, z2 = np.minimum(np.maximum(errors, 1) + 0.5, rows), _DEVIATE**2
    margin = np.sqrt(z2 * (seen * (1 - seen / rows) + z2 / 4))
    if_some = rows * (seen + z2 / 2 + margin) / (rows + z2)
    return np.asarray(if_none + np.minimum(errors, 1) * (if_some - if_none))


def prune(draft: Draft, n_columns: int) -> Draft:
    """Keep the splits that save more expected errors than their leaves cost."""
    root = draft.mass[0]
    if draft.counts[0].sum() > SMALL_TABLE and _is_noise(draft, n_columns):
        return draft.cut(np.full_like(draft.feature, -1))
    # The errors that a split saves by chance grow as the root of the errors between
    # its two rival classes. Each round measures those better, on a less overfitted tree.
    rivals = max(2 ** (information(root) / root.sum()) - 1, 1)
    expected = expected_errors(draft)
    pruned = cheapest(draft, expected, margin=np.inf)
    for _ in range(_ROUNDS):
        chance = np.sqrt(training_errors(pruned)[pruned.feature < 0].sum())
        leaf_cost = expected + _LEAF_COST * chance / np.sqrt(rivals)
        pruned = cheapest(draft, leaf_cost, _MARGIN * chance)
    return pruned


def _is_noise(draft: Draft, n_columns: int) -> bool:
    """Whether no part of the tree explains more bits than it takes to describe."""
    if len(draft.feature) == 1:
        return True
    mass = draft.mass
    # Each of a split's two children bears half of its description.
    described = (overhead(mass, n_columns)[draft.parent] + 2 * draft.charge) / 2
    described[0] = 0
    return len(cheapest(draft, information(mass), 0, described).feature) == 1


def cheapest(
    draft: Draft, leaf_cost: Array, margin: float, node_cost: Array | None = None
) -> Draft:
    """The subtree that costs least. A second-choice column must win by the margin."""
    cost, feature = leaf_cost.copy(), np.full(len(leaf_cost), -1)
    for start, end in reversed(list(zip(draft.levels[1:], draft.levels[2:]))):
        parent, via = draft.parent[start:end], draft.via[start:end]
        splits = run_starts(parent * (via.max() + 1) + via)
        parent, via = parent[splits], via[splits]
        if node_cost is not None:
            cost[start:end] += node_cost[start:end]
        below = np.add.reduceat(cost[start:end], splits)
        below += np.where(via == draft.feature[parent], 0, margin)
        order = np.lexsort((below, parent))
        best = order[run_starts(parent)]
        best = best[below[best] < cost[parent[best]] - 1e-9]
        cost[parent[best]], feature[parent[best]] = below[best], via[best]
    return draft.cut(feature)


def within_budget(
    draft: Draft, leaf_cost: Array, extra_rules: Array, budget: int
) -> Draft:
    """The cheapest subtree of at most `budget` rules. A split adds its `extra_rules`."""
    if (draft.feature < 0).sum() + extra_rules[draft.feature >= 0].sum() <= budget:
        return draft
    depth = np.repeat(np.arange(len(draft.levels) - 1), np.diff(draft.levels))
    reachable = int((depth < budget).sum())
    # best[node][n] is the least cost with exactly n rules, of the children merged so far.
    best: dict[int, Array] = {}
    shares: dict[int, Array] = {}
    for node in reversed(range(reachable)):
        costs = best.pop(node, np.full(2, np.inf))
        costs[1] = leaf_cost[node]
        if node == 0:
            break
        parent = int(draft.parent[node])
        if parent not in best:
            best[parent] = np.append(np.full(extra_rules[parent], np.inf), 0.0)
        best[parent], shares[node] = _merge(best[parent], costs, budget)

    rules = np.zeros(len(leaf_cost), np.int64)
    rules[0] = np.argmax(costs <= costs.min() + 1e-9)
    stays_split = np.zeros(len(leaf_cost), bool)
    stays_split[0] = rules[0] > 1
    for node in range(1, reachable):
        if stays_split[parent := int(draft.parent[node])]:
            rules[node] = shares[node][rules[parent]]
            rules[parent] -= rules[node]
            stays_split[node] = rules[node] > 1
    return draft.cut(np.where(stays_split, draft.feature, -1))


def _merge(others: Array, child: Array, budget: int) -> tuple[Array, Array]:
    """The least cost for each total of rules, and how many of them the child takes."""
    size = min(len(others) + len(child) - 1, budget + 1)
    costs, share = np.full(size, np.inf), np.zeros(size, np.int32)
    shorter, longer = sorted((child, others), key=len)
    for rules in np.flatnonzero(np.isfinite(shorter[:size])):
        total = longer[: size - rules] + shorter[rules]
        rest = np.flatnonzero(total < costs[rules : rules + len(total)])
        costs[rules + rest] = total[rest]
        share[rules + rest] = rules if shorter is child else rest
    return costs, share
