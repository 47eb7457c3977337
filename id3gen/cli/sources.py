"""From a command's SOURCE and flags to a tree, by loading it or by training it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from id3gen.api import load
from id3gen.cli import console
from id3gen.cli.flags import Flags, given
from id3gen.errors import Id3genError, counted, listed
from id3gen.model.storage import FORMAT
from id3gen.model.tree import Model
from id3gen.options import Query, Style
from id3gen.targets.text.wording import percent

if TYPE_CHECKING:
    from id3gen.training import Job


def is_model(source: str | None) -> bool:
    if source is None:
        return False
    with suppress(OSError):
        if Path(source).is_file():
            with open(source, "rb") as file:
                if f'"{FORMAT}"'.encode() in file.read(100):
                    return True
    return source.lower().endswith(".json")


def job_for(source: str | None, flags: Flags) -> "Job":
    from id3gen.training import prepare

    flags = given(flags)
    return prepare(take_data(source, flags), flags)


def take_data(source: str | None, flags: Flags) -> str | Query:
    """The table to read: a file, or what --db and its flags name, which are removed."""
    url, table, sql = (flags.pop(name, None) for name in ("db", "from_table", "query"))
    if url is not None and source is None:
        return Query(url, table, sql)
    if source is None or url or table or sql or "://" in source:
        raise Id3genError(
            "Give either a data file, or --db URL with --from or --query."
        )
    if is_model(source):
        raise Id3genError(
            f"{source} is JSON, and this needs a table: CSV, xlsx or Parquet."
        )
    return source


def trained(source: str | None, flags: Flags) -> tuple[Model, "Job", list[str]]:
    """The tree, what it was trained on, and a summary."""
    from id3gen.training import run

    with console.progress_bar("Training") as progress:
        job = job_for(source, flags)
        model, reason, notes = run(job, progress)
    used = [column.name for column in model.columns]
    fallbacks = len(model.rules) - model.n_leaves
    classes = counted(len(model.classes), "class", "classes")
    columns = counted(len(job.table.features), "column")
    leaves = counted(model.n_leaves, "leaf", "leaves")
    if fallbacks:
        leaves += f", and {fallbacks:,} more for missing or unseen values"
    summary = [
        f"Label {model.label!r}: {classes} in {counted(model.n_rows, 'row')}.",
        f"Uses {len(used)} of {columns}{': ' if used else ''}{listed(used, most=12)}.",
        f"Method {model.method} ({reason}).",
        f"{leaves}. Training accuracy {percent(model.training_score or 0)}.",
    ]
    return model, job, summary + [f"Note: {note}" for note in notes]


def tree_from(
    source: str | None, flags: Flags
) -> tuple[Model, "Job | None", list[str]]:
    if source is None or not is_model(source):
        return trained(source, flags)
    refuse_training_flags(source, flags)
    return load(source), None, []


def refuse_training_flags(source: str, flags: Flags) -> None:
    if extra := given(flags):
        flag = "--" + min(extra).removesuffix("_table").replace("_", "-")
        raise Id3genError(f"{source} is a trained model, so {flag} does not apply.")


def database_file(flags: Flags) -> str | None:
    """The file behind --db, if it is one."""
    if flags["db"] is None:
        return None
    from id3gen.read.database import file_of

    return file_of(flags["db"])


def with_database_dialect(style: Style, url: str | None) -> Style:
    if url is None or style.dialect:
        return style
    from id3gen.read.database import dialect_of

    return replace(style, dialect=dialect_of(url))
