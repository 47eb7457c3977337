"""What commands print: results to stdout or a file, and all else to stderr."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

import click

from id3gen.errors import Id3genError
from id3gen.files import replacing

_PATIENCE_SECONDS = 0.7
_STANDARD_INPUT = 0


def tell(lines: Iterable[str]) -> None:
    """Print lines to stderr."""
    for line in lines:
        click.echo(line, err=True)


def note(notes: Iterable[str]) -> None:
    tell(f"Note: {text}" for text in notes)


@contextmanager
def destination(path: str | None) -> Iterator[BinaryIO]:
    """Open the file of -o, or else standard output."""
    if path is None or path == "-":
        try:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise  # The reader has all that it wants, and click ends quietly.
        except OSError as error:
            # Point stdout at the null device. Otherwise Python would try the same bytes
            # again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise Id3genError(f"Cannot write the output: {error.strerror}.") from error
    else:
        with replacing(path) as file:
            yield file


def write(text: str, path: str | None = None) -> None:
    with destination(path) as file:
        file.write(text.encode())


def protect_inputs(output: str | None, *inputs: str | os.PathLike[str] | None) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    if not output or not os.path.isfile(output):
        return
    for path in filter(None, inputs):
        with suppress(OSError):
            status = os.stat(_STANDARD_INPUT if path == "-" else path)
            if os.path.samestat(status, os.stat(output)):
                raise Id3genError(f"{output} is an input. Give -o another name.")


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Return a table's lines, with the first column aligned left and the others right."""
    # This is a text's width on a terminal, where a Chinese character takes two columns.
    from id3gen.targets.literals import width

    widths = [max(map(width, column)) for column in zip(*rows)]
    lines = []
    for row in rows:
        cells = []
        for index, (cell, column_width) in enumerate(zip(row, widths)):
            padding = " " * (column_width - width(cell))
            cells.append(cell + padding if index == 0 else padding + cell)
        lines.append((indent + "  ".join(cells)).rstrip())
    return lines


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, once the work has taken a moment.

    It yields a function to call with the share that is done. Until the first call, the
    bar only pulses.
    """
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    shares: list[float] = []
    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=(title, shares, finished))
    painter.start()
    try:
        yield shares.append
    finally:
        finished.set()
        painter.join()


def _paint(title: str, shares: list[float], finished: threading.Event) -> None:
    """Draw the bar until `finished` is set. Another thread appends to `shares`."""
    if finished.wait(_PATIENCE_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = title, BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=None)
        while not finished.wait(0.1):
            if shares:
                bar.update(task, total=1, completed=max(shares))
