"""Taking the table out of a Markdown file."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache

from id3gen.errors import Id3genError, counted

# The line of dashes under a header, such as `|---|:-:|`.
_RULE = re.compile(r"(?=.*--|\|.*:)\|?(?: *:?-+:? *\|)+ *:?-+:? *\|?")
_OUTER_PIPES = re.compile(r"^\||(?<!\\)\|$")
_PIPE = re.compile(r"(?<!\\)\|")


def has_table(lines: Sequence[str]) -> bool:
    return any(map(_RULE.fullmatch, lines[1:]))


def table_rows(lines: Sequence[str], name: str) -> list[list[str]]:
    """Return the cells of each line, and none for a line outside the table.

    Rows after a blank line still belong to the table. Rows after other text are an error.
    """
    rules = [
        place for place, line in enumerate(lines) if place and _RULE.fullmatch(line)
    ]
    start = rules[0] - 1
    width = len(_cells(lines[start]))

    rows: list[list[str]] = [[] for _ in lines]
    has_ended = False
    for place, line in enumerate(lines[start:], start):
        where = f"{name}, line {place + 1}"
        follows_gap = place > start + 1 and "|" not in lines[place - 1]
        is_row = "|" in line and (line.startswith("|") or len(_cells(line)) == width)
        if "|" not in line or ((follows_gap or has_ended) and not is_row):
            has_ended = has_ended or bool(line)
        elif has_ended or (follows_gap and place + 1 in rules):
            raise Id3genError(
                f"{where} starts a second table, or the rest of this one. Remove the text"
                " between the rows, or save the table that you mean in a file of its own."
            )
        elif not _RULE.fullmatch(line):
            rows[place] = _cells(line)
            if any(rows[place][width:]):
                raise Id3genError(
                    f"{where} has {counted(len(rows[place]), 'cell')} and the header has"
                    f" {width}. Write a | inside a cell as \\|."
                )
    return rows


def _cells(line: str) -> list[str]:
    return list(map(_without_markup, _PIPE.split(_OUTER_PIPES.sub("", line))))


@lru_cache(maxsize=4096)
def _without_markup(cell: str) -> str:
    """Return a cell without its bold or code marks, line breaks, entities and escapes."""
    cell = cell.strip()
    if marked := re.fullmatch(r"(`+|\*\*)([^*`].*?|\*)\1", cell):
        cell = marked[2]
    cell = re.sub(r"\s*<br ?/?>\s*", ", ", cell)
    cell = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), cell)
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", cell)
