"""Taking the table out of a Markdown file."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache

from id3gen.errors import Id3genError, counted

# The line of dashes under a header, such as `|---|:-:|`.
_DASHES = re.compile(r"(?=.*--|\|.*:)\|?(?: *:?-+:? *\|)+ *:?-+:? *\|?")
_OUTER_PIPES = re.compile(r"^\||(?<!\\)\|$")
_PIPE = re.compile(r"(?<!\\)\|")


def has_table(lines: Sequence[str]) -> bool:
    """Return whether any line but the first is the dashes under a table's header."""
    return any(map(_DASHES.fullmatch, lines[1:]))


def table_rows(lines: Sequence[str], name: str) -> list[list[str]]:
    """Return the cells of each line, and none for a line outside the table.

    Rows after a blank line still belong to the table. Rows after other text are an error.
    Messages call the file `name`.
    """
    # A header is the line above a line of dashes.
    headers = [index for index, line in enumerate(lines[1:]) if _DASHES.fullmatch(line)]
    start = headers[0]
    width = len(_cells(lines[start]))

    rows: list[list[str]] = [[] for _ in lines]
    has_ended = False
    for index, line in enumerate(lines[start:], start):
        follows_break = index > start + 1 and "|" not in lines[index - 1]
        is_row = "|" in line
        if is_row and (follows_break or has_ended):
            # Here a line may be prose that holds a pipe, so it must look like a row.
            is_row = line.startswith("|") or len(_cells(line)) == width
        if not is_row:
            if line:
                has_ended = True
            continue

        where = f"{name}, line {index + 1}"
        if has_ended or (follows_break and index in headers):
            raise Id3genError(
                f"{where} starts a second table, or the rest of this one. Remove the text"
                " between the rows, or save the table that you mean in a file of its own."
            )
        if _DASHES.fullmatch(line):
            continue
        rows[index] = _cells(line)
        if any(rows[index][width:]):
            raise Id3genError(
                f"{where} has {counted(len(rows[index]), 'cell')} and the header has"
                f" {width}. Write a | inside a cell as \\|."
            )
    return rows


def _cells(line: str) -> list[str]:
    """Split a line at its unescaped pipes: `| a | **b** |` -> ["a", "b"]."""
    return list(map(_without_markup, _PIPE.split(_OUTER_PIPES.sub("", line))))


@lru_cache(maxsize=4096)
def _without_markup(cell: str) -> str:
    """Return a cell without its bold or code marks, line breaks, entities and escapes."""
    cell = cell.strip()
    # The whole cell may be `code` or **bold**.
    marked = re.fullmatch(r"(`+|\*\*)(?P<text>[^*`].*?|\*)\1", cell)
    if marked:
        cell = marked["text"]
    cell = re.sub(r"\s*<br ?/?>\s*", ", ", cell)
    cell = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), cell)
    # A backslash escapes any ASCII punctuation, as in \* or \|.
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", cell)
