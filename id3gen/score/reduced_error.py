"""Reduced-error pruning: a split stays only if it gets more of the held-out rows right."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.errors import Id3genError
from id3gen.learn.assemble import Assembled
from id3gen.learn.fit import Fitted, Recount, fit
from id3gen.learn.growing import Progress
from id3gen.model.building import collector_paused
from id3gen.model.model import Model
from id3gen.model.objectives import Answer, Classes
from id3gen.model.parts import Node
from id3gen.options import Reading, Settings, Weighting
from id3gen.schema.table import Table
from id3gen.score.counting import tally_of
from id3gen.score.tally import Request, figure


class Step(NamedTuple):
    """One split set against a leaf in its place, on the held-out rows that reach it."""

    node: int
    answer: Answer
    """The commonest class of its training rows."""
    rows: float
    right_as_split: float
    right_as_leaf: float
    is_pruned: bool


class Pruning(NamedTuple):
    model: Model
    rows: float
    right_before: float
    steps: list[Step]
    """The deepest first."""
    notes: list[str]
    """On held-out values that may have been given a wrong answer."""


@collector_paused()
def prune(
    model: Model, settings: Settings, reading: Reading, weighting: Weighting
) -> Pruning:
    if not isinstance(objective := model.objective, Classes) or objective.costs:
        raise Id3genError(
            "--prune-on counts right answers, so it needs classes, and no --cost or"
            " --balance."
        )
    if model.method != "classic":
        raise Id3genError("--prune-on needs a classic tree; leave out --method pruned.")
    tally = tally_of(Request([model], reading, weighting), str(settings.prune_on))
    sums = np.zeros((len(model.nodes), len(tally.classes)))
    for leaf, stats in tally.by_leaf().items():
        sums[leaf] = stats.sums
    nodes, depths, steps = list(model.nodes), model.tree.depths, []
    right = [
        0 if node.answer is None else figure(own[objective.places[node.answer]])
        for node, own in zip(nodes, sums)
    ]
    right_before = figure(sum(right))
    for index in sorted(range(len(nodes)), key=lambda index: -depths[index]):
        if not ((node := nodes[index]).column and node.stats):
            continue
        sums[index] = sums[node.children].sum(axis=0)
        answer = objective.answer(node.stats.sums)
        as_split = figure(sum(right[child] for child in node.children))
        as_leaf = figure(sums[index, objective.places[answer]])
        is_pruned = as_leaf >= as_split and not (settings.first and index == 0)
        right[index] = as_leaf if is_pruned else as_split
        nodes[index] = Node(answer, node.stats) if is_pruned else node
        rows = figure(sums[index].sum())
        steps.append(Step(index, answer, rows, as_split, as_leaf, is_pruned))
    pruned = model.with_nodes(nodes).tidied()
    notes = [f"In {settings.prune_on}: {text}" for text in tally.warnings]
    return Pruning(pruned, figure(sums[0].sum()), right_before, steps, notes)


def fit_pruned(
    table: Table,
    settings: Settings,
    reading: Reading,
    weighting: Weighting,
    progress: Progress,
    recount: Recount | None,
) -> Fitted:
    """Grow a classic tree, and prune it on the rows of --prune-on."""
    notes: list[str] = []

    def revise(tree: Assembled, *_: object) -> Assembled:
        pruning = prune(tree.model, settings, reading, weighting)
        notes.extend(pruning.notes)
        return tree._replace(model=pruning.model)

    method = "classic" if settings.method == "auto" else settings.method
    growing = replace(settings, method=method, prune_on=None)
    fitted = fit(table, growing, progress, recount, revise)
    reason = f"pruned on {settings.prune_on}"
    return fitted._replace(reason=reason, notes=(*fitted.notes, *notes))
