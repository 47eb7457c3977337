"""From a command's SOURCE and flags to a tree, by loading it or by training it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from id3gen.api import load
from id3gen.cli import console
from id3gen.cli.flags import Database, Flags, given
from id3gen.databases.urls import file_of
from id3gen.errors import Id3genError, counted, listed, percent
from id3gen.files import model_kind
from id3gen.model.model import Model
from id3gen.model.objectives import Classes
from id3gen.options import Query, Roles

if TYPE_CHECKING:
    from id3gen.intake import Intake
    from id3gen.training import Trained


def is_model(source: str | None) -> bool:
    """Whether it is a saved model. A .json file that is absent was surely meant to be."""
    if source is None:
        return False
    if os.path.isfile(source):
        return model_kind(source) is not None
    return source.lower().endswith(".json")


def take_data(source: str | None, flags: Flags) -> str | Query:
    """The table to read: a file, or what --db and its flags name, which are removed."""
    database = Database.take(flags)
    if database.db is not None and source is None:
        return Query(database.db, database.from_table, database.query)
    if source is None or database.given or "://" in source:
        raise Id3genError(
            "Give either a data file, or --db URL with --from or --query."
        )
    if is_model(source) and Path(source).exists():
        kind = "pickle" if model_kind(source) == "pickle" else "saved model"
        raise Id3genError(f"{source} is a {kind}, and this needs a table.")
    return source


def opened(source: str | None, flags: Flags) -> AbstractContextManager["Intake"]:
    from id3gen import intake

    flags = given(flags)
    return intake.opened(take_data(source, flags), flags)


def train(source: str | None, flags: Flags) -> "Trained":
    from id3gen import training

    with (
        console.progress_bar("Training") as progress,
        opened(source, flags) as intake,
    ):
        return training.train(intake, progress)


def summary(trained: "Trained") -> Iterator[str]:
    from id3gen.targets.text.figures import Figures

    model, job = trained.model, trained.job
    answers = counted(len(model.classes), "class", "classes")
    rows = f" in {counted(model.n_rows, 'row')}" if model.n_rows else ""
    if model.results[1:]:
        yield f"Results: {listed((result.name for result in model.results), most=12)}."
    else:
        yield f"Label {model.label!r}: {answers if model.classes else 'amounts'}{rows}."
    used = [column.name for column in model.inputs]
    columns = counted(len(used), "column")
    if job:
        offered = sum(not column.sources for column in job.table.columns)
        columns = f"{len(used)} of {counted(offered, 'column')}"
    yield f"Uses {columns}{': ' if used else ''}{listed(used, most=12)}."
    yield f"Method {model.method} ({trained.reason})."
    leaves = counted(model.n_leaves, "leaf", "leaves")
    if model.sum:
        leaves += f" in a sum of {counted(len(model.parts), 'tree' if job else 'rule')}"
    elif not job:
        leaves = counted(model.n_leaves, "rule")
    elif others := len(model.rules) - model.n_leaves:
        leaves += f", and {others:,} more for missing or unseen values"
    if (score := model.training_score) is not None:
        figure = f"accuracy {percent(score)}" if model.classes else f"R² {score:.3f}"
        leaves += f". Training {figure}"
        if isinstance(model.objective, Classes) and model.objective.costs:
            leaves += ", though the answers aim at the least cost and not at accuracy"
        elif isinstance(model.objective, Classes) and model.objective.has_policy:
            leaves += f", with {percent(Figures(model).flagged)} of rows flagged"
    yield f"{leaves}."
    yield from (f"Note: {note}" for note in trained.notes)


def loaded(source: str, flags: Flags) -> Model:
    """A saved model, given the training flags that the command has not taken."""
    extra = given(flags)
    label = Roles.of({"label": extra.pop("label", None)}).label
    if extra:
        flag = "--" + min(extra).removesuffix("_table").replace("_", "-")
        raise Id3genError(f"{source} is a trained model, so {flag} does not apply.")
    return load(source, label)


def database_file(flags: Flags) -> str | None:
    """The file behind --db, if it is one."""
    return file_of(flags["db"]) if flags["db"] else None
