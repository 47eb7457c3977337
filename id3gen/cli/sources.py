"""From a command's SOURCE and flags to a tree, by loading it or by training it.

A *written table* is a sheet of rules, which is compiled and not learned, and so has no
`job`. A *sum* is a model that adds up several trees or rules, which are its `parts`.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from id3gen.api import is_saved_model, load
from id3gen.cli import console
from id3gen.cli.flags import DatabaseFlags, Flags, given
from id3gen.databases.urls import file_of
from id3gen.errors import Id3genError, counted, listed, percent
from id3gen.files import model_kind
from id3gen.model.model import Model
from id3gen.model.objectives import Classes
from id3gen.options import Query, Roles
from id3gen.tree import Tree

if TYPE_CHECKING:
    from id3gen.intake import Intake
    from id3gen.training import Trained

_MOST_NAMES = 12


def take_data(source: str | None, flags: Flags) -> str | Query:
    """Return the table to read, as a file's path or as a query of a database.

    This removes --db, --from and --query from `flags`.
    """
    database = DatabaseFlags.take(flags)
    if database.db is not None and source is None:
        return Query(database.db, database.from_table, database.query)
    if source is None or database.given or "://" in source:
        raise Id3genError(
            "Give either a data file, or --db URL with --from or --query."
        )
    if is_saved_model(source) and Path(source).exists():
        kind = "pickle" if model_kind(source) == "pickle" else "saved model"
        raise Id3genError(f"{source} is a {kind}, and this needs a table.")
    return source


def database_file(flags: Flags) -> str | None:
    """Return the file behind --db, if it is one."""
    return file_of(flags["db"]) if flags["db"] else None


def loaded(source: str, flags: Flags) -> Tree:
    """Load a saved model, and print its notes.

    The command must have taken its own flags out of `flags`. Any that are left, apart
    from --label, are for training, and so are an error.
    """
    extra = given(flags)
    label = Roles.of({"label": extra.pop("label", None)}).label
    if extra:
        # The option `from_table` has the flag --from.
        flag = "--" + min(extra).removesuffix("_table").replace("_", "-")
        raise Id3genError(f"{source} is a trained model, so {flag} does not apply.")
    tree = load(source, label)
    console.note(tree.notes)
    return tree


def opened(source: str | None, flags: Flags) -> AbstractContextManager["Intake"]:
    """Return a context manager that opens the table to train on, with its options."""
    from id3gen import intake

    flags = given(flags)
    return intake.opened(take_data(source, flags), flags)


def train(source: str | None, flags: Flags) -> "Trained":
    """Learn a model from the table, or compile its rules, with a progress bar."""
    from id3gen import training

    with console.progress_bar("Training") as progress, opened(source, flags) as intake:
        return training.train(intake, progress)


def summary(trained: "Trained") -> Iterator[str]:
    """Yield what a user should check after training: the label, columns and size."""
    model, is_learned = trained.model, trained.job is not None
    yield _label_line(model)

    used = [column.name for column in model.inputs]
    columns = counted(len(used), "column")
    if trained.job:
        # A column with sources, such as a weekday, is derived and not the table's own.
        offered = [c for c in trained.job.table.columns if not c.sources]
        columns = f"{len(used)} of {counted(len(offered), 'column')}"
    names = f": {listed(used, _MOST_NAMES)}" if used else ""
    yield f"Uses {columns}{names}."

    if not is_learned:
        yield f"Method table ({trained.reason})."
    elif trained.reason:
        yield trained.reason
    yield f"{_size(model, is_learned)}.{_training_score(model)}"
    for note in trained.notes:
        yield f"Note: {note}"


def _label_line(model: Model) -> str:
    """Return a line such as `Label 'churn': 2 classes in 500 rows.`"""
    if len(model.results) > 1:
        return f"Results: {listed((r.name for r in model.results), _MOST_NAMES)}."
    answers = "amounts"
    if model.classes:
        answers = counted(len(model.classes), "class", "classes")
    rows = f" in {counted(model.n_rows, 'row')}" if model.n_rows else ""
    return f"Label {model.label!r}: {answers}{rows}."


def _size(model: Model, is_learned: bool) -> str:
    """Return a size such as "8 leaves", "8 rules" or "8 leaves in a sum of 2 trees"."""
    leaves = counted(model.n_leaves, "leaf", "leaves")
    if model.sum:
        parts = counted(len(model.parts), "tree" if is_learned else "rule")
        return f"{leaves} in a sum of {parts}"
    return leaves if is_learned else counted(model.n_leaves, "rule")


def _training_score(model: Model) -> str:
    """Return a sentence on the training accuracy or R², after a space, or else ""."""
    from id3gen.targets.text.figures import Figures

    score = model.training_score
    if score is None:
        return ""
    text = f"accuracy {percent(score)}" if model.classes else f"R² {score:.3f}"
    if isinstance(model.objective, Classes) and model.objective.costs:
        text += ", though the answers aim at the least cost and not at accuracy"
    elif isinstance(model.objective, Classes) and model.objective.has_policy:
        # A limit on share or precision chose the answers, so say how many are positive.
        text += f", with {percent(Figures(model).flagged)} of rows flagged"
    advice = ""
    if model.method == "pruned":
        advice = "; `id3gen evaluate` tests it on new rows"
    return f" Training {text}{advice}."
