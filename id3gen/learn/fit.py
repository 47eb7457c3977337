"""Training from start to finish: choose the method, grow, prune and assemble."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from id3gen.learn import prune
from id3gen.learn.assemble import assemble
from id3gen.learn.candidates import Splitter
from id3gen.learn.classic import classic_method
from id3gen.learn.constraints import constraints_of, objective_of, splitter_for
from id3gen.learn.evidence import Evidence
from id3gen.learn.grow import Progress, grow
from id3gen.learn.method import choose_method
from id3gen.learn.notes import notes_on
from id3gen.learn.objectives import Entropy, Gini
from id3gen.learn.tree import Tree
from id3gen.model.tree import Model
from id3gen.options import Settings
from id3gen.read.arrays import Array
from id3gen.schema.table import Table


@dataclass(frozen=True)
class Fitted:
    model: Model
    reason: str
    """Why this method was used."""
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.model, self.reason))


def fit(
    table: Table, settings: Settings, progress: Progress = lambda done: None
) -> Fitted:
    table = replace(table, objective=objective_of(table, settings))
    chosen, reason = choose_method(table, settings)
    train = _classic if chosen.method == "classic" else _pruned
    model = train(table, chosen, progress)
    is_free = chosen != settings and train is _classic and not settings.criterion
    if is_free and settings.max_leaves and model.training_score != 1:
        grouped = _pruned(table, settings, progress)
        if (grouped.training_score or 0) > (model.training_score or 0):
            model, reason = grouped, "grouping values makes more of --max-leaves"
    return Fitted(model, reason, notes_on(model, settings))


def _classic(table: Table, settings: Settings, progress: Progress) -> Model:
    method = classic_method(table, settings)
    tree = grow(method, settings.max_depth, progress)
    is_split = tree.column >= 0
    if settings.max_leaves:
        errors = method.splitter.search.objective.errors(tree.sums, tree.sums)
        extra = _fallback_rules(tree, method.splitter)
        is_split = prune.within_budget(
            tree, is_split, errors, extra, settings.max_leaves
        )
    return assemble(tree, is_split, table, "classic")


def _fallback_rules(tree: Tree, splitter: Splitter) -> Array:
    """[node]: 1 if its split will get a leaf just for missing and unseen values."""
    examples, (node, code, _) = splitter.examples, tree.members
    rules = (~examples.is_ordered[tree.column]).astype(np.intp)
    rules[node[code == examples.sizes[tree.column[node]]]] = 0
    return rules


def _pruned(table: Table, settings: Settings, progress: Progress) -> Model:
    splitter = splitter_for(table, settings, is_classic=False)
    objective = splitter.search.objective
    method = Evidence(splitter, constraints_of(table, settings), 0.7)
    tree = grow(method, settings.max_depth, progress)
    loss = objective.errors(tree.sums, tree.sums)
    if isinstance(objective, Entropy):
        loss = (loss + Gini().impurity(tree.sums)) / 2
    left = loss[tree.column < 0].sum()
    if isinstance(objective, Entropy):
        cost = 0.36 + np.sqrt(left) / 8
    else:
        cost = left / np.sqrt(tree.sums[0, 0]) / 6
    is_split = prune.cheapest(tree, loss, cost)
    if settings.max_leaves:
        none = np.zeros(tree.size, np.intp)
        is_split = prune.within_budget(tree, is_split, loss, none, settings.max_leaves)
    return assemble(tree, is_split, table, "pruned")
