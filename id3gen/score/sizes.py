"""Testing a tree as if it had been cut back to fewer rules, without scoring the rows again.

A test is a model, its labelled rows added up into *groups*, and the leaf of each group. A
`TreeShape` has each node's parent. A node's `stats` are of its training rows, or None if
it had none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from id3gen.arrays import Array
from id3gen.learn.costs import leaf_loss
from id3gen.learn.criterion import Entropy
from id3gen.learn.pruning import within_budget
from id3gen.learn.shape import shape_of
from id3gen.lower.routing import amounts_of
from id3gen.model.model import Model
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import Stats
from id3gen.score.measures import Tested
from id3gen.score.tally import Groups

_SIZES = (2, 3, 5, 10, 20, 50)


def cut_back(tests: Sequence[Tested]) -> Iterator[tuple[float, list[Tested]]]:
    """Yield (number of rules, the tests with their trees pruned to that many) for `_SIZES`.

    Pruning goes by the training rows, so a tree that had none yields nothing.
    """
    models = [test.model for test in tests]
    if not all(model.shape == "tree" and model.training.sums for model in models):
        return
    objective = models[0].objective
    if isinstance(objective, Classes) and objective.has_policy:
        return  # Fewer rules would have to fill the budget anew.

    mean_leaves = sum(model.n_leaves for model in models) / len(models)
    for size in _SIZES:
        if size <= mean_leaves - 1:
            yield size, [_cut(test, size) for test in tests]


def _cut(test: Tested, n_rules: int) -> Tested:
    """Return the test as if its tree were pruned to so many rules.

    The tree keeps its shape, so that the groups keep their leaves. Each leaf under a
    pruned split takes that split's answer and statistics.
    """
    model, groups, leaves = test
    nodes = list(model.nodes)
    for index, pruned_to in enumerate(_pruned_into(model, n_rules)):
        stats = model.nodes[pruned_to].stats
        if pruned_to != index and nodes[index].column is None and stats:
            answer = model.objective.answer(stats.sums)
            stats = Stats(stats.rows, stats.sums)
            nodes[index] = replace(nodes[index], answer=answer, stats=stats)
    smaller = model.with_nodes(nodes)

    if isinstance(model.objective, Amounts):
        shift = amounts_of(model, leaves) - amounts_of(smaller, leaves)
        groups = _with_errors_moved(groups, shift)
    return Tested(smaller, groups, leaves)


def _pruned_into(model: Model, n_rules: int) -> list[int]:
    """Return, for each node, the ancestor that it is pruned into, or else itself.

    The pruning is the one that --max-leaves would choose.
    """
    shape = shape_of(model.tree)
    has_rows = np.array([node.stats is not None for node in model.nodes])
    # A fallback leaf has no rows and is no rule, so the cut is made without those.
    counted = np.flatnonzero(has_rows)
    renumbered_parents = counted.searchsorted(shape.parent[counted])
    counted_shape = replace(shape, parent=renumbered_parents)

    is_split = np.zeros(shape.size, bool)
    losses = _losses_as_leaves(model)
    is_split[counted] = within_budget(
        counted_shape, counted_shape.has_children, losses, n_rules
    )
    return list(shape.pruned_to(is_split).tolist())


def _losses_as_leaves(model: Model) -> Array:
    """Return what each node that has rows would lose if it were a leaf.

    For amounts that is its squared error. For classes it is a blend of its wrong rows and
    its impurity, with each class weighed by its cost.
    """
    sums = np.transpose([node.stats.sums for node in model.nodes if node.stats])
    if not isinstance(model.objective, Classes):
        return np.asarray(sums[-1])  # The squares around the node's mean.
    sums = sums * np.array(model.objective.costs or [1])[:, None]
    return leaf_loss(Entropy(), sums, Entropy().errors(sums, sums))


def _with_errors_moved(groups: Groups, shift: Array) -> Groups:
    """Return the groups with `shift` added to the error of each of their rows."""
    errors = groups.errors + shift * groups.weights
    # For each row, (e + s)² = e² + s * (e + (e + s)). The distances are left as they were.
    squares = groups.squares + shift * (groups.errors + errors)
    sums = np.array([groups.rows, groups.weights, errors, squares, *groups.distances])
    return groups._replace(sums=sums)
