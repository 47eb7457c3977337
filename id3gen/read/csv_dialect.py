"""How a text file parts and quotes its cells."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from id3gen.errors import Id3genError
from id3gen.read.csv_file import CsvFile
from id3gen.read.header import HEAD_ROWS

_DELIMITERS = "\t;|,，"
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", ", ": ","}
_QUOTED = r""""(?:[^"]|"")*+"(?!\S)|'[^']*+'(?!\S)"""
# Any gap parts the cells, or, where cells hold several words, only a wider one.
_SPACED_CELLS = [
    re.compile(rf"{_QUOTED}|\S+", re.ASCII),
    re.compile(rf"{_QUOTED}|\S+(?: \S+)*", re.ASCII),
]


def csv_file(
    path: Path, name: str, given: str | None, expected: Sequence[str], copy: Path
) -> CsvFile:
    """The file with its delimiter and quote, or a copy in a form that Arrow can read."""
    text = CsvFile(path, name)
    lines = [line.lstrip("\ufeff").strip() for line in _head(text.lines())]
    if given is None:
        given = _delimiter(text, lines, expected)
    if given == "spaces":
        return _rewritten(text, _spaced_rows(text, lines), copy)
    given = _SPELLED_OUT.get(given, given)
    if len(given) != 1 or given in '"\r\n\0':
        raise Id3genError(
            f"--delimiter takes one character, 'tab' or 'spaces', not {given!r}."
        )
    text = replace(text, delimiter=given, quote=_quote(lines, given))
    if given.isascii() and not _has_padded_quotes(text):
        return text
    return _rewritten(text, (r.cells for r in text.records(padded=True)), copy)


def _head(lines: Iterable[str]) -> list[str]:
    return list(itertools.islice(lines, HEAD_ROWS))


def _evenness(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _delimiter(text: CsvFile, lines: list[str], expected: Sequence[str]) -> str:
    """The delimiter that gives the most rows one width. Titles mislead csv.Sniffer."""

    def evenness(delimiter: str) -> tuple[int, int, bool]:
        parted = replace(text, delimiter=delimiter, quote=_quote(lines, delimiter))
        try:
            count, width = _evenness(record.cells for record in parted.head())
        except Id3genError:
            count = width = 0
        return count, width, delimiter == "," and not count

    (count, width, _), best = max((evenness(d), d) for d in _DELIMITERS)
    filled = [line for line in lines if line]
    is_one_column = len(expected) == 1 and expected[0] in filled
    if filled and not is_one_column and _is_spaced(filled, best, count, width):
        return "spaces"
    return best


def _is_spaced(lines: list[str], rival: str, count: int, width: int) -> bool:
    """Whether spaces beat a delimiter that gives `count` lines of one width."""
    if count < len(lines) / 2:
        has_names = len(lines[0].split()) > 1
        return has_names and _spaced(lines)[0][0] > 0.75 * len(lines)
    # Aligned columns may have a tab among them, or decimal commas.
    is_aligned = sum("  " in line for line in lines) > len(lines) / 2
    if not is_aligned or rival not in "\t,":
        return False
    if rival == ",":
        parts_cells = any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines)
        return not parts_cells and _spaced(lines)[0][0] >= count
    (spaced, cells), _ = _spaced(lines)
    return spaced >= count and cells > width


def _spaced(lines: list[str]) -> tuple[tuple[int, int], re.Pattern[str]]:
    """How even the lines are when spaces part them, and the pattern of their cells."""
    trials = [(_evenness(map(cell.findall, lines)), cell) for cell in _SPACED_CELLS]
    return max(trials, key=lambda trial: trial[0])


def _spaced_rows(text: CsvFile, head: list[str]) -> Iterable[list[str]]:
    _, cell = _spaced(head)
    for line in text.lines():
        yield [_unquoted(found) for found in cell.findall(line.lstrip("\ufeff"))]


def _unquoted(cell: str) -> str:
    if cell[0] in "\"'" and re.fullmatch(_QUOTED, cell):
        return cell[1:-1].replace('""', '"')
    return cell


def _quote(lines: list[str], delimiter: str) -> str:
    """The single quote, if most lines use it for whole cells and none uses the other."""
    if not any("'" in line for line in lines):
        return '"'
    mark = re.escape(delimiter)
    cell = rf""" *+(?:('(?:[^']|'')*+')|(?!['"])[^{mark}]*+)"""
    quoted = re.compile(rf"{cell}(?:{mark}{cell})*")
    found = [quoted.fullmatch(line) for line in lines if line]
    uses = sum(bool(match and match.lastindex) for match in found)
    return "'" if all(found) and uses > len(found) / 2 else '"'


def _has_padded_quotes(text: CsvFile) -> bool:
    if not any(c.startswith(" ") for record in text.head() for c in record.cells[1:]):
        return False
    # The quick test comes first, since it spares most files the parsing.
    padded = " " + text.quote
    return any(text.delimiter + padded in line for line in text.lines()) and any(
        cell.startswith(padded) for record in text.records() for cell in record.cells
    )


def _rewritten(text: CsvFile, rows: Iterable[list[str]], copy: Path) -> CsvFile:
    delimiter = text.delimiter if text.delimiter.isascii() else ","
    with copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return CsvFile(copy, text.name, delimiter)
