"""A table becomes a finished tree. Every way of training comes through `fit`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from id3gen.errors import Id3genError, counted, listed
from id3gen.learn.assemble import Assembled, Reasons
from id3gen.learn.growing import Progress, quietly
from id3gen.learn.method import grown
from id3gen.learn.monotone import made_monotone
from id3gen.learn.planning import plan
from id3gen.learn.points import better_sum, sample_note
from id3gen.learn.policy import policy_notes, with_policy
from id3gen.learn.statistics import luck_in, overcount_of, with_own_figures
from id3gen.model.building import refusing_numbers, refusing_unseen, with_presence_tests
from id3gen.model.categories import Category
from id3gen.model.model import Model
from id3gen.model.objectives import Classes
from id3gen.options import Settings
from id3gen.schema.table import Table
from id3gen.version import VERSION

Recount = Callable[[Model], Model]
"""Gives a tree the counts of the rows that its table only stood in for."""
Revise = Callable[[Assembled, Table, Settings], Assembled]
"""Gives the tree to finish in place of the one that was grown."""

# A column gives the label away if, alone, it leaves only this share of the loss.
_GIVEAWAY_LOSS = 0.02


class Fitted(NamedTuple):
    model: Model
    reason: str
    """A sentence on the choice of method, or nothing."""
    notes: tuple[str, ...]
    split_reasons: Reasons


def fit(
    table: Table,
    settings: Settings,
    progress: Progress = quietly,
    recount: Recount | None = None,
    revise: Revise | None = None,
) -> Fitted:
    table, settings, reason = plan(table, settings)
    tree = grown(table, settings, progress)
    model, split_reasons = revise(tree, table, settings) if revise else tree
    restate = partial(with_own_figures, luck=luck_in(table))
    for finish in PASSES:
        model = finish(model, _Request(table, settings, progress, restate, recount))
    if settings.trees > 1 and not model.sum:
        reason = (
            reason or "This is one tree, since a sum would do no better on new rows."
        )
    notes = (
        *_sample_note(table, model),
        *table.notes,
        *_notes_on(model, settings, table),
    )
    return Fitted(model, reason, notes, split_reasons)


class _Request(NamedTuple):
    table: Table
    settings: Settings
    progress: Progress
    restate: Recount
    """Gives a tree that was cut its answers and chances."""
    recount: Recount | None


def _hold_monotone(model: Model, request: _Request) -> Model:
    ways = request.settings.monotone
    model = made_monotone(model, ways, request.restate)
    used = {column.name for column in model.columns}
    return replace(model, monotone=tuple(way for way in ways.items() if way[0] in used))


def _recount(model: Model, request: _Request) -> Model:
    """Other counts give other chances, which must be held in order again."""
    if request.recount is None:
        return model
    request = request._replace(restate=request.recount)
    return _hold_monotone(request.restate(model), request)


def _record_overcount(model: Model, request: _Request) -> Model:
    overcount = overcount_of(model, request.table)
    return replace(model, recipe=replace(model.recipe, overcount=overcount))


def _apply_policy(model: Model, request: _Request) -> Model:
    if model.sum or not request.settings.has_policy:
        return model
    restate = request.recount or request.restate
    return with_policy(model, request.table, request.settings, restate)


def _require_first(model: Model, request: _Request) -> Model:
    if (first := request.settings.first) and model.parts[0].nodes[0].column is None:
        raise Id3genError(
            f"No split on {first!r} is possible: its values or the labels are all"
            " the same, or another flag forbids it. Leave out --first, or that flag."
        )
    return model


def _try_sum(model: Model, request: _Request) -> Model:
    if request.settings.trees == 1:
        return model
    return better_sum(model, request.table, request.settings, request.progress) or model


def _route_unseen(model: Model, request: _Request) -> Model:
    if request.settings.unseen == "error":
        return refusing_unseen(model)
    if model.method == "pruned":
        return with_presence_tests(model)
    # So small a table may have been meant as rules, and even SQL must then not guess.
    bands = [c.name for c in model.inputs if isinstance(c, Category) and c.band]
    return refusing_unseen(model, bands) if bands else model


def _refuse_numbers(model: Model, request: _Request) -> Model:
    return refusing_numbers(model, on_scales=True)


def _record_recipe(model: Model, request: _Request) -> Model:
    return replace(model, recipe=replace(model.recipe, version=VERSION))


PASSES = (
    _hold_monotone,
    _recount,
    _try_sum,
    _record_overcount,
    _apply_policy,
    _require_first,
    _route_unseen,
    _refuse_numbers,
    _record_recipe,
)
"""What is done to a grown tree, in order."""


def _sample_note(table: Table, model: Model) -> Iterator[str]:
    if sampled := table.sampled:
        rare = f", all {sampled.kept_whole:,} of its rare classes among them"
        counts = "those rows" if model.sum else "all rows in the database"
        yield (
            f"Grew the {model.shape} on a sample of {sampled.rows:,} of the table's"
            f" {counted(sampled.total, 'row')}{rare if sampled.kept_whole else ''}, and"
            f" counted {counts}. --sample changes the size."
        )


def _notes_on(model: Model, settings: Settings, table: Table) -> Iterator[str]:
    if model.sum:
        yield from sample_note(model, table)
        return
    predicted = {rule.label for rule in model.rules.values()}
    if len(model.classes) == 1:
        yield f"Every row has the same {model.label!r}; --label chooses another column."
    elif never := [label for label in model.classes if label not in predicted]:
        yield f"The tree never predicts {listed(never)}{_hint(settings)}."
    if settings.has_policy:
        yield from policy_notes(model)
    has_rivals = model.method == "pruned" and len(table.features) > 1
    if has_rivals and (name := _giveaway(model)):
        yield (
            f"{name!r} alone all but gives {model.label!r} away. If it is only known"
            " afterwards, leave it out with --ignore."
        )


def _hint(settings: Settings) -> str:
    limits = (
        "max_leaves",
        "max_depth",
        "min_leaf",
        "min_gain",
        "max_share",
        "min_precision",
    )
    flags = [f"a looser {Settings.flag(n)}" for n in limits if getattr(settings, n)]
    flags += [] if settings.balance or settings.has_policy else ["--balance", "--cost"]
    return f"; {' or '.join(flags)} may change that" if flags else ""


def _giveaway(model: Model) -> str | None:
    """The root's column, if the splits on it at the top of the tree leave almost no loss."""
    column, root = model.nodes[0].column, model.nodes[0].stats
    if column is None or root is None:
        return None
    objective = model.objective
    if isinstance(objective, Classes):
        objective = replace(objective, costs=())

    def loss(index: int) -> float:
        stats = model.nodes[index].stats
        return objective.loss(stats.sums, objective.answer(stats.sums)) if stats else 0

    left, pending = 0.0, [0]
    while pending:
        node = model.nodes[index := pending.pop()]
        if node.column == column:
            pending += node.children
        else:
            left += loss(index)
    return column.input if left <= _GIVEAWAY_LOSS * loss(0) else None
