"""The command line: thin commands, which import NumPy and Arrow only to read data."""

import atexit
import gc
import io
import signal
import sys
import threading
import warnings
from importlib import import_module
from typing import Any

import click

from id3gen.databases.urls import without_passwords
from id3gen.errors import Id3genError, Id3genWarning
from id3gen.questions import Question
from id3gen.version import VERSION

# Each command and its module, which is imported only when the command is wanted.
COMMANDS = {
    "compile": "compiling",
    "train": "compiling",
    "predict": "predicting",
    "evaluate": "evaluating",
    "refit": "refitting",
    "diff": "diffing",
    "gains": "gains",
    "verify": "verifying",
}
# Flags that other commands have, and what people mean by them here.
_MEANT = {"--target": "--label", "--table": "--from"}


def _prepare_process() -> None:
    """Make the output UTF-8, and make SIGTERM end the process as `sys.exit` does."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        # Ending by an exception lets half-written files be removed.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        """Run the command line, with the garbage collector nearly switched off."""
        # Looking for cycles among imported modules would take a fifth of a small job.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # On Windows, click would put the names of files in the place of `--missing *`.
        return super().main(*arguments, windows_expand_args=False, **options)

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command, and turn a user's mistake into one message with no password."""
        _prepare_process()
        # Any of the typed words may be a database's URL, with a password to hide.
        words = list(ctx.args)
        try:
            # These warnings are dropped, since each command prints them as notes.
            with warnings.catch_warnings(action="ignore", category=Id3genWarning):
                return super().invoke(ctx)
        except click.NoSuchOption as error:
            if meant := _MEANT.get(error.option_name):
                message = f"No such option {error.option_name}. Did you mean {meant}?"
                raise click.UsageError(message, error.ctx) from None
            raise
        except click.UsageError as error:
            message = without_passwords(error.format_message(), *words)
            raise click.UsageError(message, error.ctx) from None
        except Id3genError as error:
            message = str(error)
            # A question shows the user's own command again for each possible answer.
            if isinstance(error, Question):
                message = error.with_commands(
                    ["id3gen", str(ctx.invoked_subcommand), *words]
                )
            click.echo(without_passwords(f"Error: {message}", *words), err=True)
            ctx.exit(2)

    def format_commands(
        self, ctx: click.Context, formatter: click.HelpFormatter
    ) -> None:
        """List each command in the help with its whole summary, which click would cut."""
        rows = []
        for name in COMMANDS:
            if command := self.get_command(ctx, name):
                rows.append((name, command.get_short_help_str(limit=200)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        """Import and return the command of this name, or None if there is none."""
        # All are loaded for an unknown name, so that click can suggest the nearest.
        to_load = [name] if name in COMMANDS else list(COMMANDS)
        for wanted in to_load:
            module = import_module(f"id3gen.cli.{COMMANDS[wanted]}")
            self.add_command(getattr(module, wanted))
        return self.commands.get(name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="id3gen", message="%(prog)s %(version)s")
def main() -> None:
    """Train a decision tree on a table, and compile it to code that people can read.

    \b
    Examples:
      id3gen compile data.csv --target sql
      id3gen train data.csv --label churn -o model.json
      id3gen verify model.json
    """
