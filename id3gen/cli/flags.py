"""Turning the declared options into flags, and showing them in the help.

A *group* is a dataclass of options from `id3gen.options`. Each field's metadata has its
help, and the group's docstring is the heading above its flags.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, dataclass, fields
from typing import Any, TypeVar, get_args, get_origin

import click

from id3gen.options import TRAINING, Options, flag_of, option

Callback = TypeVar("Callback", bound=Callable[..., Any])
Flags = dict[str, Any]

# `--help` shows only the flags under this heading, which include a command's own.
_MOST_USED = "Most used"
# This key is set in click's `ctx.meta` once `--help-all` is given.
_SHOWS_ALL = "id3gen.shows_all_flags"


@dataclass(frozen=True)
class DatabaseFlags(Options):
    """Reading a database"""

    db: str | None = option("URL", "A SQLAlchemy URL, or sc://host:port for Spark.")
    from_table: str | None = option("TABLE", "Read this table.", flag="--from")
    query: str | None = option("SQL", "Read the result of this SELECT.")


class Flag(click.Option):
    """A flag with a heading. Giving two values to one that takes one is an error."""

    def __init__(
        self,
        declarations: list[str],
        heading: str = _MOST_USED,
        names: Callable[[], Iterable[str]] | None = None,
        **details: Any,
    ) -> None:
        """Declare a flag. `names()` gives its possible values, for `--help-all`."""
        # click would keep the last of two values, so all are collected and checked.
        if not details.get("is_flag") and not details.get("multiple"):
            details |= {"multiple": True, "callback": _only_one}
        super().__init__(declarations, **details)
        self.heading, self._names = heading, names

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        """Return the flag's usage and help. `--help-all` adds its possible values."""
        record = super().get_help_record(ctx)
        if record is None or self._names is None or not ctx.meta.get(_SHOWS_ALL):
            return record
        usage, help = record
        return usage, f"{help} One of {', '.join(self._names())}."


def _only_one(ctx: click.Context, flag: click.Parameter, values: Any) -> Any:
    """Return a flag's one value, or None if it has none. Refuse two different ones."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{flag.opts[0]} takes one value. Give it once.", ctx)
    return values[0] if values else None


class Command(click.Command):
    """A command whose `--help` fits a screen, and whose `--help-all` has every flag."""

    def __init__(self, *arguments: Any, **details: Any) -> None:
        super().__init__(*arguments, **details)
        help_all = Flag(
            ["--help-all"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_all_flags,
            help="Show every flag.",
        )
        self.params.append(help_all)

    def format_options(
        self, ctx: click.Context, formatter: click.HelpFormatter
    ) -> None:
        """Write the flags under their headings: all of them, or only the most used."""
        sections: dict[str, list[tuple[str, str]]] = {_MOST_USED: []}
        for flag in self.params:
            if isinstance(flag, Flag) and (record := flag.get_help_record(ctx)):
                sections.setdefault(flag.heading, []).append(record)
        for heading, records in sections.items():
            if heading == _MOST_USED or ctx.meta.get(_SHOWS_ALL):
                with formatter.section(heading):
                    formatter.write_dl(records)


def _show_all_flags(ctx: click.Context, flag: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta[_SHOWS_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


def flag(*names: str, **details: Any) -> Callable[[Callback], Callback]:
    """Declare a flag that only one command has."""
    return click.option(*names, cls=Flag, **details)


def output(
    help: str = "Where to write. Default: standard output.",
) -> Callable[[Callback], Callback]:
    """Declare -o, which the command receives as `path`."""
    return flag("-o", "path", metavar="FILE", help=help)


as_json = flag("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def of(
    *groups: type[Options],
    without: Collection[str] = (),
    most_used: Collection[str] = ("label", "ignore", "max_leaves", "dialect"),
) -> Callable[[Callback], Callback]:
    """Return a decorator that declares the flags of these groups.

    `without` names options to leave out, and `most_used` those that `--help` shows. A
    flag that is not given reaches the command as None or as an empty tuple.
    """

    def decorate(command: Callback) -> Callback:
        # Decorators apply from the last to the first.
        for group in reversed(groups):
            for field in reversed(fields(group)):
                if field.metadata and field.name not in without:
                    heading = _MOST_USED if field.name in most_used else group.__doc__
                    details = _details_of(field) | {"heading": heading}
                    command = flag(flag_of(field), field.name, **details)(command)
        return command

    return decorate


def _details_of(field: Field[Any]) -> Flags:
    """Return click's keywords for a declared option."""
    details: Flags = {"help": field.metadata["help"]}
    if bool in (field.type, *get_args(field.type)):
        return details | {"is_flag": True, "default": None}

    details["metavar"] = field.metadata["metavar"]
    details["multiple"] = field.metadata.get("is_repeatable", False)
    if get_origin(field.type) in (tuple, Mapping):
        details |= {"multiple": True, "help": f"{details['help']} Repeatable."}
    if field.name == "dialect":
        details["names"] = _dialects
    return details


def _dialects() -> Iterable[str]:
    from id3gen.targets.sql.dialects import DIALECTS

    return DIALECTS


training = of(*TRAINING, DatabaseFlags)


def given(flags: Flags) -> Flags:
    """Return the flags that the user set."""
    return {name: value for name, value in flags.items() if value not in (None, ())}
