"""`id3gen train` and `id3gen compile`.

A *target* is a kind of output, such as `sql`, and a `Style` has the flags that shape it.
An *artifact* is one text to write in a target. `path` is the value of -o, and `url` that
of --db. `rest` holds the flags that a command does not name, and `Style.take(rest)`
removes that group's flags from it.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from id3gen.api import is_saved_model
from id3gen.cli import console, flags, sources
from id3gen.databases.urls import dialect_of
from id3gen.errors import Id3genError
from id3gen.files import read_text
from id3gen.model import storage
from id3gen.model.model import HeldOut, Model
from id3gen.options import Reading, Style
from id3gen.targets import registry
from id3gen.tree import Tree, check_shows_test, rendered


@click.command(cls=flags.Command)
@click.argument("data", required=False)
@flags.output()
@flags.training
def train(data: str | None, path: str | None, **rest: Any) -> None:
    """Train a tree and save it as JSON.

    \b
    Example:
      id3gen train data.csv --label churn -o model.json
    """
    console.protect_inputs(path, data, rest["prune_on"], sources.database_file(rest))
    trained = sources.train(data, rest)
    console.write(storage.dumps(trained.model), path)
    console.tell(sources.summary(trained))


class _Artifact(NamedTuple):
    target: str | None
    """None for the user's own template."""
    style: Style
    file: str | None
    """None for standard output."""


@click.command(cls=flags.Command)
@click.argument("source", required=False)
@flags.flag(
    "-t",
    "--target",
    "targets",
    metavar="NAME",
    multiple=True,
    help="What to write: python (the default), sql, rules, html and more.",
    names=registry.TARGETS.keys,
)
@flags.output("Where to write. Its ending implies a target.")
@flags.flag(
    "--check",
    is_flag=True,
    help="Write nothing, and exit 1 if the file of -o is out of date.",
    heading=Style.__doc__,
)
@flags.flag(
    "--test",
    metavar="FILE",
    help="Rules and the page: add a hold-out table's figures.",
    heading=Style.__doc__,
)
@flags.of(Style)
@flags.training
def compile(
    source: str | None,
    targets: tuple[str, ...],
    path: str | None,
    check: bool,
    test: str | None,
    **rest: Any,
) -> None:
    """Turn a table or a saved model into code, rules or a picture.

    \b
    Examples:
      id3gen compile data.csv --target sql --dialect postgres
      id3gen compile data.csv --label churn -o churn.py
      id3gen compile model.json --target rules --short
    """
    style = Style.take(rest)
    artifacts = _plan(targets, path, style, rest["db"])
    if check and path is None:
        raise Id3genError("--check compares with a file, so it needs -o FILE.")
    if test:
        check_shows_test(registry.TARGETS[a.target] for a in artifacts if a.target)
    inputs = [source, test, style.template, rest["prune_on"], rest["like"]]
    for artifact in artifacts:
        console.protect_inputs(artifact.file, *inputs, sources.database_file(rest))

    # With a saved model, flags such as --encoding are for the test table alone, and are
    # removed from `rest`. Otherwise they stay there, since training needs them too.
    are_for_test_only = test and is_saved_model(source)
    reading = Reading.take(rest if are_for_test_only else dict(rest))
    # With no SOURCE, --db is where training reads its table.
    url = rest.pop("db") if source else None
    if url and not style.table:
        raise Id3genError(
            "Beside a file, --db gives column types, so it needs --table."
        )

    model, summary = _model(source, rest)
    if url and style.table:
        model, artifacts = _for_table(model, artifacts, url, style.table)
    lacks_dialect = any(a.target == "sql" and not a.style.dialect for a in artifacts)
    if lacks_dialect and not model.dialect:
        summary.append("Note: --dialect names your engine, and gives plainer SQL.")

    with console.progress_bar("Compiling"):
        figures = None
        if test:
            from id3gen.score.evaluation import held_out

            figures, notes = held_out(model, test, reading)
            summary += (f"Note: In {test}: {note}" for note in notes)
        texts = {a.file: _text(a, model, figures) for a in artifacts}

    if check:
        _check(texts)
        return
    # If -o is none of the files, then it is their folder.
    if path is not None and path not in texts:
        _make_folder(path)
    for file, text in texts.items():
        console.write(text, file)
    console.tell(summary)


def _plan(
    targets: tuple[str, ...], path: str | None, style: Style, url: str | None
) -> list[_Artifact]:
    """Return the artifacts to write, each with its target, style and file.

    With a folder, each target gets a file in it. A file's ending may imply the target.
    """
    registry.check_template(style, targets)
    if style.template:
        return [_Artifact(None, style, path)]
    if path and path.lower().endswith((".png", ".svg", ".pdf", ".jpg")):
        raise Id3genError(
            f"id3gen writes text. For {path}, pipe --target dot into Graphviz:"
            f" | dot -T{path[-3:].lower()} -o {path}. Or use --target html."
        )

    has_several = len(set(targets)) > 1
    if path and (has_several or os.path.isdir(path) or path.endswith(("/", os.sep))):
        styles = _styles(targets, style, url)
        return [
            _Artifact(name, own, os.path.join(path, registry.file_name(name, own)))
            for name, own in styles.items()
        ]
    if has_several:
        raise Id3genError("Several targets need a folder to go to: add -o FOLDER.")

    if path and not targets:
        targets = (_implied_target(path),)
    ((name, style),) = _styles(targets, style, url).items()
    return [_Artifact(name, registry.style_for_file(name, style, path or ""), path)]


def _implied_target(path: str) -> str:
    """Return the target that a file's ending stands for, or raise if there is none."""
    if target := registry.target_of_file(path):
        return target
    hint = " `id3gen train` saves a model." if path.endswith(".json") else ""
    raise Id3genError(f"The name {path} implies no target. Add --target.{hint}")


def _styles(
    targets: tuple[str, ...], style: Style, url: str | None
) -> dict[str, Style]:
    """Return each target's style, by name. Without --dialect, SQL takes that of --db."""
    default = "sql" if style.dialect or style.table else "python"
    styles = registry.styles_for(targets or [default], style)
    if "sql" in styles and url and not style.dialect:
        styles["sql"] = replace(styles["sql"], dialect=dialect_of(url))
    return styles


def _model(source: str | None, rest: flags.Flags) -> tuple[Model, list[str]]:
    """Load or train the model, and return it with the lines of its summary."""
    if source and is_saved_model(source):
        with console.progress_bar("Loading"):
            return sources.loaded(source, rest), []
    trained = sources.train(source, rest)
    return Tree.of(trained.model, job=trained.job), list(sources.summary(trained))


def _for_table(
    model: Model, artifacts: list[_Artifact], url: str, table: str
) -> tuple[Model, list[_Artifact]]:
    """Return the model and the artifacts, fitted to the columns of a database's table.

    A SQL artifact gets the table's names for the columns, and the model gets their types.
    """
    from id3gen.databases.connections import column_types
    from id3gen.targets import sql

    types, fitted = column_types(url, table), []
    for artifact in artifacts:
        if artifact.target == "sql":
            style = sql.renamed_for(model, types, artifact.style)
            model = sql.for_table(model, types, style)
            artifact = artifact._replace(style=style)
        fitted.append(artifact)
    return model, fitted


def _text(artifact: _Artifact, model: Model, figures: HeldOut | None) -> str:
    """Return an artifact's text. `figures` are those of --test, if it was given."""
    if artifact.target is None:
        from id3gen.targets.code.custom import render_template

        return render_template(model, artifact.style)
    return rendered(model, registry.TARGETS[artifact.target], artifact.style, figures)


def _check(texts: dict[str | None, str]) -> None:
    """Given each file's new text, name those that are out of date, and if any, exit 1."""
    stale = [file for file, text in texts.items() if not _is_current(str(file), text)]
    for file in stale:
        advice = "If it was made with just these flags, run this without --check."
        console.tell([f"{file} is out of date. {advice}"])
    if stale:
        raise SystemExit(1)


def _is_current(file: str, text: str) -> bool:
    # Git may have changed the line ends on checkout.
    versions = text, text.replace("\n", "\r\n")
    return os.path.isfile(file) and read_text(file) in versions


def _make_folder(path: str) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Id3genError(
            f"Cannot make the folder {path}: {error.strerror}."
        ) from error
