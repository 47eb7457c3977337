"""`id3gen train` and `id3gen compile`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from id3gen.cli import console, flags, sources
from id3gen.databases.urls import dialect_of
from id3gen.errors import Id3genError
from id3gen.files import read_text
from id3gen.model import storage
from id3gen.model.model import Model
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


@click.command(cls=flags.Command)
@click.argument("source", required=False)
@flags.flag(
    "-t",
    "--target",
    "targets",
    metavar="NAME",
    multiple=True,
    help="What to write; the default is python. Repeatable, with a folder for -o.",
    names=registry.TARGETS.keys,
)
@flags.flag(
    "-o", "path", metavar="FILE", help="Where to write. Its ending implies a target."
)
@flags.flag(
    "--check", is_flag=True, help="Write nothing, and exit 1 if FILE is out of date."
)
@flags.flag(
    "--test", metavar="FILE", help="Rules and the page: add a hold-out table's figures."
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

    SOURCE is a table, - for standard input, or a model.json. With a model, --db and
    --table give the column types to write the SQL for.

    \b
    Examples:
      id3gen compile data.csv --target sql --dialect postgres
      id3gen compile data.csv --label churn -o churn.py
      id3gen compile model.json --target rules --short
    """
    style = Style.take(rest)
    if check and path is None:
        raise Id3genError("--check compares with a file, so it needs -o FILE.")
    if style.template and targets:
        raise Id3genError("--template takes the place of --target. Give only one.")
    plan = [] if style.template else _plan(targets, path, style, rest["db"])
    for file in [file for _, _, file in plan] or [path]:
        console.protect_inputs(file, source, test, style.template, rest["prune_on"])
        console.protect_inputs(file, rest["like"], sources.database_file(rest))

    if test:
        check_shows_test(registry.TARGETS[name] for name, _, _ in plan)
    is_saved = sources.is_model(source)
    # A saved model leaves the flags for reading to the test table.
    reading = Reading.take(rest if test and is_saved else dict(rest))

    summary: list[str] = []
    if source and is_saved:
        model = _loaded(source, style, rest)
    else:
        trained = sources.train(source, rest)
        model = Tree.of(trained.model, job=trained.job)
        summary = list(sources.summary(trained))
    if any(
        name == "sql" and not (own.dialect or model.dialect) for name, own, _ in plan
    ):
        summary.append("Note: --dialect names your engine, and gives plainer SQL.")
    figures = None
    if test:
        from id3gen.score.evaluation import held_out

        figures, notes = held_out(model, test, reading)
        summary += (f"Note: In {test}: {note}" for note in notes)
    texts = {
        file: rendered(model, registry.TARGETS[name], own, figures)
        for name, own, file in plan
    }
    if style.template:
        from id3gen.targets.code.custom import render_template

        texts = {path: render_template(model, style)}
    if check:
        stale = [
            file for file, text in texts.items() if not _is_current(str(file), text)
        ]
        console.tell(
            f"{file} is out of date. Run this without --check." for file in stale
        )
        raise SystemExit(1 if stale else 0)
    if path is not None and path not in texts:
        _make_folder(path)
    for file, text in texts.items():
        console.write(text, file)
    console.tell(summary)


def _loaded(path: str, style: Style, given: flags.Flags) -> Model:
    url = given.pop("db")
    model = sources.loaded(path, given)
    if url and not style.table:
        raise Id3genError("With a model, --db gives column types, so it needs --table.")
    if not (url and style.table):
        return model
    from id3gen.databases.connections import column_types
    from id3gen.targets import sql

    return sql.for_table(model, column_types(url, style.table), style)


def _plan(
    targets: tuple[str, ...], path: str | None, style: Style, url: str | None
) -> list[tuple[str, Style, str | None]]:
    """Each target, its flags, and its file."""
    if path and path.lower().endswith((".png", ".svg", ".pdf", ".jpg")):
        raise Id3genError(
            f"id3gen writes text. For {path}, pipe --target dot into Graphviz:"
            f" | dot -T{path[-3:].lower()} -o {path}. Or use --target html."
        )
    implied = registry.target_of_file(path) if path and not targets else None
    names = targets or (
        implied or ("sql" if style.dialect or style.table else "python"),
    )
    styles = registry.styles_for(names, style)
    if "sql" in styles and url and not style.dialect:
        styles["sql"] = replace(styles["sql"], dialect=dialect_of(url))
    if path is None and len(styles) > 1:
        raise Id3genError("Several targets need a folder to go to: add -o FOLDER.")
    if path and (
        len(styles) > 1 or os.path.isdir(path) or path.endswith(("/", os.sep))
    ):
        return [
            (n, s, os.path.join(path, registry.file_name(n, s)))
            for n, s in styles.items()
        ]
    if path and not targets and not implied:
        hint = " `id3gen train` saves a model." if path.endswith(".json") else ""
        raise Id3genError(f"The name {path} implies no target. Add --target.{hint}")
    return [
        (n, registry.style_for_file(n, s, path or ""), path) for n, s in styles.items()
    ]


def _is_current(file: str, text: str) -> bool:
    # Git may have changed the line ends on checkout.
    return os.path.isfile(file) and read_text(file) in (
        text,
        text.replace("\n", "\r\n"),
    )


def _make_folder(path: str) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Id3genError(
            f"Cannot make the folder {path}: {error.strerror}."
        ) from error
