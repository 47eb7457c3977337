"""Choosing the rules that flag the positive class, for --max-share and --min-precision.

The tree is grown without regard to the budget. Its leaves are flagged from the highest
chance down, and `budget.py` splits the leaf that the budget ends in. So the rows have one
order, and a larger budget flags all that a smaller one does. `model/flagging.py` says
which leaves may be flagged at all.

A leaf is *flagged* if it answers the positive class. Its `sums` are its rows' weight in
each class, so `sum(sums)` is its weight, and the *budget* is the most weight that may be
flagged. Its *rate* is the positive class's share of its rows, and its *chance* is the
probability that it states. `conflicts` yields the pairs of leaves that break --monotone.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from id3gen.errors import percent
from id3gen.learn.budget import BudgetFiller, answer_for
from id3gen.learn.monotone import conflicts
from id3gen.learn.probabilities import rounded_probabilities
from id3gen.model.flagging import Flagging
from id3gen.model.model import Model
from id3gen.model.objectives import Classes, Label
from id3gen.model.parts import Node, Stats
from id3gen.options import Settings
from id3gen.schema.table import Table

# In the benchmark, a precision that rested on fewer rows was often missed on new ones.
_ROWS_FOR_A_SURE_PRECISION = 100
# A split that is chosen on a sample can overspend once all rows are counted. It is then
# chosen again, so many times at most, for a budget that is lower by this much of the excess.
_MOST_TRIES = 3
_EXCESS_TAKEN_OFF = 1.5

Restate = Callable[[Model], Model]
"""Gives a tree its counts, which may be of more rows than the table holds."""


def with_policy(
    model: Model, table: Table, settings: Settings, restate: Restate
) -> Model:
    """Return the tree with its riskiest leaves flagged, as far as the policy allows."""
    flagging = Flagging(model)
    flagged, room = set(), flagging.budget
    leaf_over_budget = None
    for leaf in _in_flagging_order(flagging):
        room -= sum(model.rules[leaf].sums)
        if room < 0:
            leaf_over_budget = leaf
            break
        flagged.add(leaf)

    model = _with_flags(model, flagged)
    model = replace(model, monotone=tuple(settings.monotone.items()))
    if leaf_over_budget is None:
        return _finished(model, settings, restate)
    return _filled(model, leaf_over_budget, table, settings, restate)


def _in_flagging_order(flagging: Flagging) -> list[int]:
    """Return the leaves that may be flagged, from the highest chance down."""
    rules = flagging.rules
    rates = {leaf: flagging.rate(rule.sums) for leaf, rule in rules.items()}
    leaves = {
        leaf
        for leaf, rule in rules.items()
        if flagging.is_risky(rule) and flagging.meets_precision(rule)
    }
    # A split's riskier side may have too few rows to qualify, while its safer side does.
    # Then add the riskier side's leaves that are no safer than the safest on the other.
    while pairs := list(flagging.safer_sides(leaves)):
        for safer, riskier in pairs:
            lowest = min(rates[leaf] for leaf in flagging.leaves_under(safer))
            under = flagging.leaves_under(riskier)
            leaves.update(leaf for leaf in under if rates[leaf] >= lowest)

    def risk(leaf: int) -> tuple[float, float]:
        return flagging.chance(rules[leaf]), rates[leaf]

    return sorted(sorted(leaves), key=risk, reverse=True)


def _filled(
    model: Model, leaf: int, table: Table, settings: Settings, restate: Restate
) -> Model:
    """Return the finished tree, with as much of one more leaf flagged as the limits allow.

    Each step of the filler splits the leaf further and flags more. If a step is over
    budget once it is recounted, the filling starts again with a lower target.
    """
    best = _finished(model, settings, restate)
    budget = target = Flagging(model).budget
    for _ in range(_MOST_TRIES):
        for step in BudgetFiller(model, leaf, table, settings).steps(target):
            filled = _finished(step, settings, restate)
            weight = Flagging(filled).flagged_weight
            if weight > budget:
                target -= _EXCESS_TAKEN_OFF * (weight - budget)
                break
            if filled.n_leaves > (settings.max_leaves or math.inf):
                return best
            if weight > Flagging(best).flagged_weight:
                best = filled
        else:  # No step overspent, so there is no need to try again.
            break
    return best


def _with_flags(model: Model, flagged: Collection[int]) -> Model:
    """Return the tree in which just these leaves give the positive class."""
    classes, nodes = cast(Classes, model.objective), list(model.nodes)
    for leaf, rule in model.rules.items():
        answer = answer_for(classes, rule.sums, is_flagged=leaf in flagged)
        nodes[leaf] = replace(nodes[leaf], answer=answer)
    return model.with_nodes(nodes)


def _finished(model: Model, settings: Settings, restate: Restate) -> Model:
    """Return the tree merged and recounted, with only the flags that it can justify.

    A leaf loses its flag if that breaks --monotone or if its new counts do not justify
    it. That may let more leaves merge, so this repeats until no flag is wrong.
    """
    while True:
        out_of_order = conflicts(model, settings.monotone, by_answer=True)
        wrong = {too_high for too_high, _ in out_of_order}
        if not wrong:
            model = _recounted(_without_idle_splits(model, settings), restate)
            wrong = Flagging(model).unjustified()
        if not wrong:
            return model
        model = _with_flags(model, Flagging(model).flagged - wrong)


def _without_idle_splits(model: Model, settings: Settings) -> Model:
    """Turn each split into one leaf if its children are leaves with the same answer.

    If the merged leaves' chances would break --monotone, nothing is merged at all.
    """
    classes, nodes = cast(Classes, model.objective), list(model.nodes)
    # Children come after their parents, so going backward lets merged leaves merge again.
    for index in reversed(range(len(nodes))):
        is_root = index == 0
        if is_root and settings.first:  # --first demands the root's split.
            continue
        children = [nodes[child] for child in nodes[index].children]
        answers = {child.answer for child in children}
        all_are_leaves = None not in answers  # A split has no answer.
        if all_are_leaves and len(answers) == 1:
            nodes[index] = Node(answers.pop(), _pooled(classes, children))
    # Tidying drops the nodes left unreachable.
    merged = model.with_nodes(nodes).tidied()
    breaks_monotone = any(conflicts(merged, settings.monotone))
    return model.tidied() if breaks_monotone else merged


def _pooled(classes: Classes, leaves: list[Node]) -> Stats | None:
    """Return the rows of several leaves together, with the mean of their chances."""
    parts = [leaf.stats for leaf in leaves if leaf.stats]
    if not parts:
        return None
    weights = [sum(part.sums) for part in parts]
    mean = np.average([part.probabilities for part in parts], axis=0, weights=weights)
    chances = rounded_probabilities(classes, mean.tolist())
    return Stats.pooled(classes, parts)._replace(probabilities=chances)


def _recounted(model: Model, restate: Restate) -> Model:
    """Return the tree with the counts that `restate` gives, but with its old chances.

    The flags were chosen by those chances, so new ones could contradict them.
    """
    nodes = []
    for old, new in zip(model.nodes, restate(model).nodes):
        stats = new.stats
        # A lone leaf is the whole table, so its chance has to be the table's.
        if stats and len(model.nodes) > 1:
            chances = old.stats.probabilities if old.stats else ()
            stats = stats._replace(probabilities=chances)
        nodes.append(replace(old, stats=stats))
    return model.with_nodes(nodes)


def policy_notes(model: Model, grown: Model | None = None) -> Iterator[str]:
    """Yield what a user should know of how a tree meets its budget or its precision.

    `grown` is the same tree before the policy merged its leaves.
    """
    classes, flagging = cast(Classes, model.objective), Flagging(model)
    if reason := flagging.why_unspent():
        yield (
            f"Only {percent(flagging.flagged_share)} of rows are flagged. The rest of the"
            f" budget is unspent, since {reason}."
        )
    if classes.min_precision and grown and not flagging.flagged:
        before = Flagging(replace(grown, recipe=model.recipe))
        risky = filter(before.is_risky, before.rules.values())
        highest = max(map(before.sure_precision, risky), default=0)
        best = math.floor(100 * highest) / 100  # Rounded up, no rule would meet it.
        if 0 < best < classes.min_precision:
            yield f"The highest --min-precision that any rule meets is {percent(best)}."
    rows = round(flagging.flagged_weight)
    if classes.min_precision and 0 < rows < _ROWS_FOR_A_SURE_PRECISION:
        yield (
            f"The flagging rules rest on only {rows} rows, so they may miss"
            " --min-precision on new ones. `id3gen evaluate` measures that."
        )


def breaches(model: Model) -> Iterator[tuple[int, Label]]:
    """Yield each flagged leaf that breaks the policy, with the answer to give instead.

    The budget goes to the highest rates first. A leaf breaks the policy if it does not
    fit in what is left, is under --min-precision, or is not justified by its counts.
    """
    classes, flagging = cast(Classes, model.objective), Flagging(model)
    rates = {leaf: flagging.rate(model.rules[leaf].sums) for leaf in flagging.flagged}
    unjustified, room = flagging.unjustified(), flagging.budget
    for leaf in sorted(rates, key=rates.__getitem__, reverse=True):
        sums = model.rules[leaf].sums
        is_imprecise = rates[leaf] < (classes.min_precision or 0)
        if leaf in unjustified or is_imprecise or sum(sums) > room:
            yield leaf, answer_for(classes, sums, is_flagged=False)
        else:
            room -= sum(sums)
