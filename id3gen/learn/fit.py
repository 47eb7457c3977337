"""A table becomes a finished model. Every way of training comes through `fit`.

A *policy* is --max-share or --min-precision, and `model.sum` is set if the model is a sum
of trees. A node's `stats.sums` total its rows' labels: each class's weight, or for
amounts the weight, the total and the squared distances from the mean.
"""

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
from id3gen.learn.points import better_sum, sum_notes
from id3gen.learn.policy import policy_notes, with_policy
from id3gen.learn.statistics import design_effect, with_own_stats
from id3gen.model.building import refusing_numbers, refusing_unseen, with_presence_tests
from id3gen.model.categories import Category
from id3gen.model.model import Model
from id3gen.model.objectives import Classes
from id3gen.options import Settings
from id3gen.schema.table import Table
from id3gen.version import VERSION

Recount = Callable[[Model], Model]
"""Gives a tree that was grown on a sample the counts of all the rows."""
Grower = Callable[[Table, Settings, Progress], Assembled]
"""Gives the tree to finish. --like and --prune-on have their own."""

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
    grow: Grower = grown,
) -> Fitted:
    """Plan and grow a tree, apply the flags that work on a whole tree, and write notes.

    In order, those are --monotone, --trees, a policy and --unseen.
    """
    table, settings, reason = plan(table, settings)
    tree, split_reasons, bias = grow(table, settings, progress)

    # `restate` gives a tree that was cut its answers and probabilities again.
    restate: Recount = partial(with_own_stats, bias=bias)
    tree = made_monotone(tree, settings.monotone, restate)
    if recount:
        # Other counts give other probabilities, which must be made monotone too.
        restate = recount
        tree = made_monotone(recount(tree), settings.monotone, restate)

    model = tree
    if settings.trees > 1:
        model = better_sum(tree, table, settings, progress) or tree
        if not model.sum:
            reason = "This is one tree, since a sum would do no better on new rows."
    overcount = design_effect(model, table)
    recipe = replace(model.recipe, version=VERSION, overcount=overcount)
    model = replace(model, recipe=recipe)
    if settings.has_policy and not model.sum:
        model = with_policy(model, table, settings, restate)

    _require_first(model, settings)
    model = refusing_numbers(_with_unseen_routed(model, settings), on_scales=True)
    notes = [*_sample_note(table, model), *table.notes]
    if model.sum:
        notes += sum_notes(model, table)
    else:
        notes += _tree_notes(model, tree, settings, table)
    return Fitted(model, reason, tuple(notes), split_reasons)


def _require_first(model: Model, settings: Settings) -> None:
    """Raise if --first was given, but the root is a leaf."""
    if settings.first and model.parts[0].nodes[0].column is None:
        raise Id3genError(
            f"No split on {settings.first!r} is possible: its values or the labels are"
            " all the same, or another flag forbids it. Leave out --first, or that flag."
        )


def _with_unseen_routed(model: Model, settings: Settings) -> Model:
    """Return the model, set up to handle categories that training never saw.

    `--unseen error` refuses them all. Otherwise a pruned tree counts one as present where
    a split only tests for missing values. A classic tree refuses them in columns whose
    categories are written as ranges, such as `<=30`.
    """
    if settings.unseen == "error":
        return refusing_unseen(model)
    if model.method == "pruned":
        return with_presence_tests(model)
    # Such a table may have been meant as written rules, so a number must not get a guess.
    range_columns = [c.name for c in model.inputs if isinstance(c, Category) and c.band]
    return refusing_unseen(model, range_columns) if range_columns else model


def _sample_note(table: Table, model: Model) -> Iterator[str]:
    sampled = table.sampled
    if sampled is None:
        return
    rows = f"{sampled.rows:,} of the table's {counted(sampled.total, 'row')}"
    if sampled.kept_whole:
        rows += f", all {sampled.kept_whole:,} of its rare classes among them"
    counts = "those rows" if model.sum else "all rows in the database"
    yield (
        f"Grew the {model.shape} on a sample of {rows}, and counted {counts}."
        " --sample changes the size."
    )


def _tree_notes(
    model: Model, before_policy: Model, settings: Settings, table: Table
) -> Iterator[str]:
    """Yield notes on classes never predicted, the policy, and any leak of the label."""
    predicted = {rule.label for rule in model.rules.values()}
    never = [label for label in model.classes if label not in predicted]
    if len(model.classes) == 1:
        yield f"Every row has the same {model.label!r}; --label chooses another column."
    elif never:
        yield f"The tree never predicts {listed(never)}{_flags_that_may_help(settings)}."
    if settings.has_policy:
        yield from policy_notes(model, before_policy)

    root = model.nodes[0].column
    has_rivals = model.method == "pruned" and len(table.features) > 1
    if has_rivals and root and _root_gives_label_away(model):
        yield (
            f"{root.input!r} alone all but gives {model.label!r} away. If it is only"
            " known afterwards, leave it out with --ignore."
        )


def _flags_that_may_help(settings: Settings) -> str:
    """Return a note's ending, such as "; --balance or --cost may change that", or ""."""
    limits = "max_leaves max_depth min_leaf min_gain max_share min_precision".split()
    flags = [f"a looser {Settings.flag(n)}" for n in limits if getattr(settings, n)]
    if not (settings.balance or settings.has_policy):
        flags += ["--balance", "--cost"]
    return f"; {' or '.join(flags)} may change that" if flags else ""


def _root_gives_label_away(model: Model) -> bool:
    """Whether the root's column alone predicts the label almost without loss.

    The tree is followed down for as long as it splits on that column, and the nodes where
    that stops are scored as leaves. Costs are left out.
    """
    objective = model.objective
    if isinstance(objective, Classes):
        objective = replace(objective, costs=())

    def loss(index: int) -> float:
        stats = model.nodes[index].stats
        return objective.loss(stats.sums, objective.answer(stats.sums)) if stats else 0

    loss_left, pending = 0.0, [0]
    while pending:
        index = pending.pop()
        if model.nodes[index].column == model.nodes[0].column:
            pending += model.nodes[index].children
        else:
            loss_left += loss(index)
    return loss_left <= _GIVEAWAY_LOSS * loss(0)
