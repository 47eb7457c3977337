"""--like: retraining that keeps an old tree's splits and rule numbers, unless the rows object.

The old tree is put in the new table's terms (`carrying`), a fresh tree challenges it
(`contest`), and the rules that are left get their old numbers (`renumbering`).

A node's `stats.sums` total its rows' labels: each class's weight, or for amounts the
weight, the total and the squared distances from the mean. `model.sum` is set if the model
is a sum of trees. `inputs` are the table's values by column, for routing its rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, listed
from id3gen.learn import pruning
from id3gen.learn.assemble import Assembled
from id3gen.learn.carrying import carried, columns_for, with_absent_values
from id3gen.learn.contest import mended
from id3gen.learn.fit import Fitted, Recount, fit
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.method import grown
from id3gen.learn.policy import with_policy
from id3gen.learn.probabilities import split_key
from id3gen.learn.renumbering import changes, renumbered, same_answer
from id3gen.learn.shape import shape_of
from id3gen.learn.statistics import stats_by_leaf, with_own_stats, with_stats
from id3gen.lower.routing import Inputs, leaves_in
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.model.objectives import Objective
from id3gen.model.parts import DecisionTree, Node
from id3gen.options import Settings
from id3gen.schema.table import Table


def fit_like(
    old: Model | None,
    table: Table,
    settings: Settings,
    progress: Progress = quietly,
    recount: Recount | None = None,
    copies: float = 1,
) -> Fitted:
    """Fit the table, keeping what still holds of the `old` model. With none, this is `fit`.

    The table must have been through `with_old_values`. If its rows were made up, it takes
    `copies` of them to count as one real row.
    """
    if old is None:
        return fit(table, settings, progress, recount)
    grow = grown if old.sum else partial(_grown_like, old, copies)
    fitted = fit(table, settings, progress, recount, grow)
    model = fitted.model
    if not (old.sum or model.sum):
        model = renumbered(model, old)
    notes = (*fitted.notes, *_notes(model, old, table))
    return fitted._replace(model=model, notes=notes)


def with_old_values(table: Table, old: Model | None) -> Table:
    """Return the table with the old categories that no row has, so that rules can keep them."""
    if old is None:
        return table
    if table.objective.kind != old.objective.kind:
        flag = "--category" if old.classes else "--number"
        raise Id3genError(
            f"{table.label!r} has {table.objective.kind} here, and had"
            f" {old.objective.kind} in the model of --like. Name it in {flag}."
        )
    old_columns = {column.name: column for column in old.inputs}
    features = []
    for feature in table.features:
        before = old_columns.get(feature.column.name)
        features.append(with_absent_values(feature, before) if before else feature)
    return replace(table, features=tuple(features))


def _notes(new: Model, old: Model, table: Table) -> Iterator[str]:
    """Yield notes on the old columns that are gone, and on what became of the old rules."""
    offered = {column.name for column in table.columns}
    if gone := [column.name for column in old.inputs if column.name not in offered]:
        yield f"The model of --like tests {listed(gone)}, which this table lacks or leaves out."
    if old.sum or new.sum:
        yield (
            "Used the flags of the model of --like. A sum's lines are fitted afresh, so"
            " none keeps its number; `id3gen diff` shows which rows change."
        )
    else:
        yield " ".join(changes(new, old))
    if not (old.recipe.fingerprint or old.recipe.imitates):
        yield "The model of --like has no recipe, so give any flags that it had."


def _grown_like(
    old: Model, copies: float, table: Table, settings: Settings, progress: Progress
) -> Assembled:
    """Return the old tree, with parts of a fresh one where the table's rows call for them."""
    fresh = grown(table, settings, progress)
    rival = fresh.model
    if settings.has_policy:
        # A policy takes out the splits that decide nothing, so the old tree lacks them.
        restate = partial(with_own_stats, bias=fresh.bias)
        rival = with_policy(rival, table, settings, restate)
    columns = columns_for(old, rival, table)
    inputs = table.inputs(columns.values())
    before = carried(old, {name: columns[name] for name in inputs}, table)
    before = _cut_back(before, old.objective, settings)

    impurity = _impurities(before, old.objective)
    gains = impurity - shape_of(before).total_of_children(impurity)
    # A tree that imitates a model counted that model's answers, which overstate its gains.
    if old.recipe.imitates:
        gains[:] = 0
    gain_shares = gains / np.maximum(impurity, 1e-300)
    tree = mended(before, gain_shares, rival, table, inputs, settings, copies)
    if tree is None:  # The fresh tree won outright.
        return fresh

    model = _counted(tree, fresh.model, columns.values(), table, inputs)
    # Probabilities may trust a kept split by what it gained on the old rows. Only such a
    # split has stats in `tree`, and they are still the old ones, so they find its gain.
    gain_of = {
        node.stats: gain for node, gain in zip(before.nodes, gains) if node.column
    }
    earlier_bits = {
        split_key(now): gain_of[kept.stats]
        for kept, now in zip(tree.nodes, model.nodes)
        if now.column and now.stats and kept.stats
    }
    bias = fresh.bias._replace(earlier_bits=earlier_bits)
    model = model.with_nodes(_cut_back(model.tree, model.objective, settings).nodes)
    model = with_own_stats(model.tidied(), bias)
    splits = [split_key(node) for node in model.nodes if node.column and node.stats]
    reasons = dict.fromkeys(splits, "--like kept or mended the old tree")
    return Assembled(model, reasons, bias)


def _impurities(tree: DecisionTree, objective: Objective) -> Array:
    """Return each node's impurity, or 0 if it has no rows."""
    return np.array(
        [objective.impurity(n.stats.sums) if n.stats else 0.0 for n in tree.nodes]
    )


def _cut_back(
    tree: DecisionTree, objective: Objective, settings: Settings
) -> DecisionTree:
    """Return the purest part of the tree that --max-leaves allows."""
    if not settings.max_leaves:
        return tree
    shape, impurity = shape_of(tree), _impurities(tree, objective)
    is_split = pruning.within_budget(
        shape, shape.has_children, impurity, settings.max_leaves
    )
    nodes = list(tree.nodes)
    for index in np.flatnonzero(shape.has_children & ~is_split):
        stats = nodes[index].stats
        nodes[index] = Node(objective.answer(stats.sums) if stats else None, stats)
    return DecisionTree(tuple(nodes)).tidied()


def _counted(
    tree: DecisionTree,
    fresh: Model,
    columns: Iterable[Column],
    table: Table,
    inputs: Inputs,
) -> Model:
    """Return the tree as a model with the table's counts.

    A rule that has lost its rows keeps its answer. Any other empty leaf takes its parent's.
    """
    objective = fresh.objective
    leaves = leaves_in(tree, inputs, len(table.labels))
    stats = stats_by_leaf(objective, leaves, table.labels, table.weights, table.counts)
    # Only a leaf that has an answer is counted, so each gets one for now.
    placeholder = Node(objective.answer(fresh.training.sums))
    model = fresh.with_nodes(n if n.column else placeholder for n in tree.nodes)
    model = with_stats(replace(model, columns=tuple(columns)), stats)

    # Going down, `sums` gets each node's own, or else those of its nearest ancestor with rows.
    nodes, sums = list(model.nodes), {0: fresh.training.sums}
    for index, parent in sorted(tree.parents.items()):
        before, now = tree.nodes[index], nodes[index]
        sums[index] = now.stats.sums if now.stats else sums[parent]
        if not now.stats and not now.column:
            kept = same_answer(before.answer, model) if before.stats else None
            nodes[index] = Node(objective.answer(sums[index]) if kept is None else kept)
    return model.with_nodes(nodes)
