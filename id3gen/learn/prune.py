"""Cutting a grown tree back: by expected errors, or to a budget of rules."""

import numpy as np

from id3gen.data.arrays import Array
from id3gen.learn.grow import Draft

# C4.5's default confidence, and the normal deviate that leaves that much above it.
_CONFIDENCE = 0.25
_DEVIATE = 0.6745
_LEAF_COST = 1 / 15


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
    return np.where(errors < 1, if_none + errors * (if_some - if_none), if_some)


def prune(draft: Draft) -> Draft:
    """Keep the splits that save more expected errors than their leaves cost."""
    draft = cheapest(draft, expected_errors(draft))
    # In noisy data many splits pay by chance, by an amount that grows as this root.
    errors = training_errors(draft)[draft.feature < 0].sum()
    return cheapest(draft, expected_errors(draft) + _LEAF_COST * np.sqrt(errors))


def cheapest(draft: Draft, leaf_cost: Array) -> Draft:
    """The subtree whose leaves cost least in all."""
    cost, stays_split = leaf_cost.copy(), np.zeros(len(leaf_cost), bool)
    levels = draft.levels
    for top, start, end in reversed(list(zip(levels, levels[1:], levels[2:]))):
        below = np.bincount(draft.parent[start:end] - top, cost[start:end], start - top)
        pays = (draft.feature[top:start] >= 0) & (below < cost[top:start] - 1e-9)
        stays_split[top:start] = pays
        cost[top:start][pays] = below[pays]
    return draft.cut(stays_split)


def within_budget(draft: Draft, leaf_cost: Array, extra_rules: Array, budget: int) -> Draft:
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
    return draft.cut(stays_split)


def _merge(others: Array, child: Array, budget: int) -> tuple[Array, Array]:
    """The least cost for each total of rules, and how many of them the child takes."""
    size = min(len(others) + len(child) - 1, budget + 1)
    costs, share = np.full(size, np.inf), np.zeros(size, np.int32)
    for rules in np.flatnonzero(np.isfinite(child[:size])):
        total = others[: size - rules] + child[rules]
        better = rules + np.flatnonzero(total < costs[rules : rules + len(total)])
        costs[better], share[better] = total[better - rules], rules
    return costs, share
