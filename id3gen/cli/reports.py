"""The pieces that the commands' reports are written from."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from id3gen.cli import console

MOST_LINES = 10


def write_lines(lines: Iterable[str]) -> None:
    console.write("".join(f"{line}\n" for line in lines))


def json_lines(record: dict[str, Any]) -> list[str]:
    return [json.dumps(record, ensure_ascii=False, indent=2)]


def amount(number: float) -> str:
    """Return a number to about four digits, but with every digit before the point."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def table(
    heading: list[str], rows: Sequence[list[str]], what: str, most: int = MOST_LINES
) -> list[str]:
    """Return a heading and the first `most` rows as aligned lines, or [] for no rows.

    A last line counts the rows that were left out. `what` names them, as in "classes".
    """
    if not rows:
        return []
    return console.aligned([heading, *rows[:most]]) + more(len(rows) - most, what)


def more(number: int, what: str) -> list[str]:
    """Return the line that says how much of a list was left out, if any was."""
    if number <= 0:
        return []
    return [f"... and {number:,} more; --json lists all the {what}."]
