"""What is settled before a tree is grown: its costs, its cuts and its method.

The *classic* method fits every row, and the *pruned* one generalises from a sample. A
*policy* is --max-share or --min-precision. `grown` trains a trial tree.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.errors import Id3genError
from id3gen.learn.cases import is_list_of_cases
from id3gen.learn.growing import index_of
from id3gen.learn.method import grown
from id3gen.model.column import Column
from id3gen.model.dates import Date
from id3gen.model.numbers import Number
from id3gen.model.objectives import Classes, Objective
from id3gen.options import Settings
from id3gen.schema.table import SMALL_TABLE, Table

_WHY_CLASSIC = (
    "The tree reproduces every row. If the rows are only a sample, add --method pruned."
)
_WHY_PRUNED = (
    "The tree leaves out what may be chance. To fit every row, add --method classic."
)


class TrainingPlan(NamedTuple):
    """What is settled on a whole table, and then holds for any part of it."""

    table: Table
    """With its costs and its positive class, and only the columns to split on."""
    settings: Settings
    """With a method other than `auto`."""
    reason: str
    """A sentence on the choice of method, if the user may well want the other."""


def plan(table: Table, settings: Settings) -> TrainingPlan:
    """Check the flags against the table, and choose the method."""
    _check_method(settings)
    _check_trees(table, settings)
    _check_policy(table, settings)

    # A weekday rises and falls with its date, so it would undo --monotone on that date.
    derived = [c for c in table.columns if settings.monotone.keys() & set(c.sources)]
    objective = _objective(table, settings)
    table = _without(table, derived)
    cuts = {name: _cuts(table, name, texts) for name, texts in settings.cuts.items()}
    table = replace(table, objective=objective, cuts=cuts)

    if settings.method != "auto":
        return TrainingPlan(table, settings, "")
    return _choose_method(table, settings)


def _choose_method(table: Table, settings: Settings) -> TrainingPlan:
    """Settle `--method auto`: classic for a list of cases, and pruned for a sample.

    --criterion implies classic, and a policy implies pruned. A list of cases is fitted
    without its dates.
    """
    classic = replace(settings, method="classic", trees=1)
    pruned = replace(settings, method="pruned")
    if settings.criterion:
        return TrainingPlan(table, classic, "")
    if settings.has_policy:
        return TrainingPlan(table, pruned, "")
    if not is_list_of_cases(table) or _needs_its_dates(table, pruned):
        may_be_an_exercise = table.n_rows <= SMALL_TABLE and settings.trees == 1
        return TrainingPlan(table, pruned, _WHY_PRUNED if may_be_an_exercise else "")

    table = _without_dates(table)
    if settings.max_leaves:
        # A pruned tree groups values, so it may fit more rows with as few leaves.
        score = grown(table, classic).model.training_score or 0
        if score < 1 and (grown(table, pruned).model.training_score or 0) > score:
            return TrainingPlan(table, pruned, "")
    limits = settings.max_leaves, settings.min_leaf, settings.min_gain
    is_limited = any(limits) or settings.monotone or settings.max_depth is not None
    return TrainingPlan(table, classic, "" if is_limited else _WHY_CLASSIC)


def _needs_its_dates(table: Table, pruned: Settings) -> bool:
    """Whether a table that looks like a list of cases depends on its date columns.

    Dates tell any rows apart, so a true list must do without them. It cannot if
    --monotone or --cuts may need them, if it is no list without them, or if a pruned tree
    uses them.
    """
    dated = [column.name for column in table.columns if column.is_dated]
    if not dated:
        return False
    if pruned.monotone or any(name in pruned.cuts for name in dated):
        return True
    if not is_list_of_cases(_without_dates(table)):
        return True
    return any(column.is_dated for column in grown(table, pruned).model.columns)


def _check_method(settings: Settings) -> None:
    if settings.criterion and settings.method == "pruned":
        raise Id3genError(
            "--criterion gives a classic tree; leave out --method pruned."
        )
    if settings.prune_on:  # Training clears this flag first, so it came from elsewhere.
        raise Id3genError(
            "--prune-on is for training on a table. To judge such a tree, save it and"
            " give `evaluate` the model and a third table."
        )


def _check_trees(table: Table, settings: Settings) -> None:
    if settings.trees == 1:
        return
    if settings.criterion or settings.method == "classic":
        flag = "--criterion" if settings.criterion else "--method classic"
        raise Id3genError(
            f"{flag} grows one textbook tree, so it cannot go with --trees."
        )
    if len(table.classes) > 2:
        raise Id3genError(
            f"--trees needs two classes or amounts, and {table.label!r} has"
            f" {len(table.classes)} classes."
        )


def _check_policy(table: Table, settings: Settings) -> None:
    if not settings.has_policy:
        return
    flag = "--max-share" if settings.max_share else "--min-precision"
    if not (isinstance(table.objective, Classes) and len(table.classes) > 1):
        raise Id3genError(f"{flag} needs a label with two classes or more.")
    if len(table.classes) > 2 and settings.positive is None:
        raise Id3genError(f"{flag} needs --positive, to name the class to flag.")
    # These flags would also decide the answers.
    rivals = {"cost", "balance", "criterion"}.intersection(settings.given)
    if rivals or settings.method == "classic":
        other = Settings.flag(min(rivals)) if rivals else "a classic tree"
        raise Id3genError(f"{flag} chooses the answers, so it cannot go with {other}.")


def _objective(table: Table, settings: Settings) -> Objective:
    """Return the table's objective, with the costs and the positive class."""
    objective = table.objective
    if not isinstance(objective, Classes):
        for name in ("cost", "balance", "positive", "criterion"):
            is_default = getattr(settings, name) in (None, False, {}, "gain")
            if not is_default:
                raise Id3genError(
                    f"{Settings.flag(name)} needs classes, and {table.label!r} has"
                    " amounts. To read them as classes, name the label in --category."
                )
        return objective
    weights = np.bincount(table.labels, table.weights, len(table.classes))
    positive = objective.positive_for(weights.tolist())
    if settings.positive is not None:
        positive = objective.place_of(settings.positive)
    costs = np.ones(len(weights))
    if settings.balance:
        np.divide(weights.max(), weights, out=costs, where=weights > 0)
    for name, cost in settings.cost.items():
        costs[objective.place_of(name)] *= cost
    rounded_costs = tuple(float(f"{cost:.12g}") for cost in costs)
    costs_differ = np.ptp(costs) != 0
    return Classes(
        objective.labels,
        costs=rounded_costs if costs_differ else (),
        positive=positive,
        max_share=settings.max_share,
        min_precision=settings.min_precision,
    )


def _cuts(table: Table, name: str, texts: Iterable[str]) -> list[float]:
    """Return the last value below each of a column's --cuts, in rising order."""
    column = table.features[index_of(table, name, "--cuts")].column
    if not column.is_numeric:
        raise Id3genError(
            f"--cuts needs a column of numbers or dates, and {name!r} has categories."
        )
    return sorted({_cut(column, text) for text in texts})


def _cut(column: Column, text: str) -> float:
    """Read one of --cuts, and return the last value on its low side.

    It may begin with `<` or `<=`. With neither, the number `18` means `<= 18`, but the
    date `2024-01-01` means `< 2024-01-01`.
    """
    is_date = isinstance(column, Date)
    cell = text.lstrip("<=")
    sign = text.removesuffix(cell) or ("<" if is_date else "<=")
    try:
        cut = (Date(column.name) if is_date else Number(column.name)).read(cell)
    except Id3genError:
        cut = None

    # Cuts are separated by commas, so `10,000` arrives as `10` and `000`.
    is_thousands = len(cell) == 3 and cell.isdigit() and cell.startswith("0")
    if is_thousands or not isinstance(cut, float) or not math.isfinite(cut):
        kind = "dates such as 2024-12-31" if is_date else "plain numbers"
        raise Id3genError(f"--cuts takes {kind} for {column.name!r}, not {text!r}.")
    return column.before(cut) if sign == "<" else cut


def _without(table: Table, columns: list[Column]) -> Table:
    names = {column.name for column in columns}
    kept = tuple(f for f in table.features if f.column.name not in names)
    return replace(table, features=kept)


def _without_dates(table: Table) -> Table:
    return _without(table, [column for column in table.columns if column.is_dated])
