"""The flags that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar, get_args

import click

from id3gen.errors import Id3genError
from id3gen.options import Method
from id3gen.targets.style import Style, style_of

Command = TypeVar("Command", bound=Callable[..., Any])
Flags = dict[str, Any]


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _text(flag: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar=metavar, help=help)


def _many(flag: str, metavar: str, help: str, *name: str) -> Callable[[Any], Any]:
    return click.option(
        flag, *name, metavar=metavar, multiple=True, help=f"{help} Repeatable."
    )


def _switch(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, is_flag=True, default=None, help=help)


def _count(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, type=int, metavar="N", help=help)


reading = _together(
    _many("--missing", "TOKEN", "Another way that the table writes a missing value."),
    _text("--sheet", "NAME", "The sheet of a workbook."),
    _text("--encoding", "NAME", "The file's encoding, such as gbk."),
    _text("--delimiter", "CHAR", "What parts the cells, such as ';' or tab."),
    _text("--decimal", "CHAR", "The decimal mark, '.' or ','."),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row is names."
    ),
)

training = _together(
    _text("--label", "COL", "The column to predict. Default: the last."),
    _many("--ignore", "COL", "Leave a column out."),
    _many("--category", "COL", "Keep a column, as categories."),
    _many("--number", "COL", "Keep a column, as numbers."),
    click.option(
        "--method",
        type=click.Choice(get_args(Method)),
        help="classic is textbook ID3; pruned is for noisy data. Default: auto.",
    ),
    _count("--max-depth", "The most tests on a path."),
    _count("--max-leaves", "The most rules."),
    _count("--min-leaf", "The fewest rows in a branch."),
    click.option(
        "--min-gain", type=float, metavar="BITS", help="The least gain for a split."
    ),
    _text("--weight", "COL", "A column that says how many rows each row counts as."),
    _switch("--balance", "Give each class the same weight, however rare."),
    _switch("--keep-case", "Keep values apart that differ only in letter case."),
    reading,
    _text("--db", "URL", "A database, as a SQLAlchemy URL."),
    click.option(
        "--from", "from_table", metavar="TABLE", help="Train on this table of --db."
    ),
    _text("--query", "SQL", "Train on the result of this SELECT on --db."),
)

styling = _together(
    _text(
        "--dialect",
        "NAME",
        "sql: sqlite, duckdb, postgres, mysql, spark, clickhouse, sqlserver, oracle,"
        " bigquery or snowflake.",
    ),
    _switch("--trust-types", "sql: no casts or guards, for a table known to be typed."),
    _many("--output", "WHAT", "sql: label, rule, confidence or probability:CLASS."),
    _many("--rename", "OLD=NEW", "sql: a column's name in the database."),
    click.option(
        "--column-case",
        type=click.Choice(["lower", "upper"]),
        help="sql: the case of names.",
    ),
    _switch("--short", "rules: a short list, where the first match wins."),
    _switch("--explain", "python: add explain() and predict_proba()."),
    _text("--name", "NAME", "The function, class or dbt macro."),
    _text("--package", "NAME", "java, go: the package."),
)

sql_forms = _together(
    _text("--table", "TABLE", "sql: a whole SELECT from this table."),
    _many("--keep", "COL", "sql: select this column, and not all."),
    _many("--as", "NAME", "sql: the name of each output column.", "alias"),
    _text("--view", "NAME", "sql: create a view of that SELECT."),
    _switch("--dbt", "sql: a dbt macro."),
)


def given(flags: Flags) -> Flags:
    """The flags that the user set."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


def take_style(flags: Flags) -> Style:
    """Remove the flags that shape an artifact, and return them as a style."""
    chosen = given(
        {option.name: flags.pop(option.name, None) for option in fields(Style)}
    )
    pairs = [pair.rpartition("=") for pair in chosen.pop("rename", ())]
    if not all(old and new for old, _, new in pairs):
        raise Id3genError("--rename takes OLD=NEW, such as --rename Sex=sex.")
    return style_of(chosen | {"rename": {old: new for old, _, new in pairs}})
