"""Whether a table holds written rules, or examples to learn from.

It is compiled only on a sure sign, and learned from only if a sheet could not mean
anything else by it. docs/written-tables.md has the same decision as a table.

A table's *key* is its leading columns, as far as they are needed to tell the rows apart.
A sample has none: its rows repeat or contradict each other, or measurements part them.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from math import prod
from typing import Literal, NamedTuple

from id3gen.errors import listed
from id3gen.model.cells import MISSING_NUMBER
from id3gen.options import Reading, Roles
from id3gen.sheets import grids, limits
from id3gen.sheets.sheet import (
    Sheet,
    Written,
    groups_of,
    repeated_rows,
    shadowed_rows,
    with_outline_filled,
    without,
)
from id3gen.sheets.steps import stepping_column
from id3gen.sheets.words import ANY_WORDS, DASHES, STARS, THE_REST, is_anything

# A sheet may list a case twice by a slip, but no larger share of its cases than this.
_MOST_SLIPS = 0.1
# A sample seldom has gaps in a larger share of its cells than this.
_MOST_GAPS = 0.2
# In a smaller share of the rows, a star may be a gap, and a comma part of a name.
_RARE = 0.01
# A textbook lists no more of the combinations with its bands: Han's table has 52%.
_MOST_COMBINATIONS = 0.8
# A table that has more columns than these is no lookup, and no card of bare numbers.
_WIDEST_LOOKUP = 5
_WIDEST_CARD = 16
# A longer list of names with several numbers each is a sample.
_LONGEST_LIST = 30
_COUNT = re.compile("(?i)freq(?:uency)?|count|计数|频数")
# Lists, negations, runs of days or months, and phrases such as `all regions`.
_MEANS_MORE = re.compile(
    r"[^\W\d][\w -]*(?:(?:, ?|; ?|、| or )[^\W\d][\w -]*)+|\d+(?:, \d+)+"
    r"|(?:!=|<>|≠|not in |(?i:non-|not )[A-Z]{2}).*|(?i:all \w+s|rest of .+|all except .+)"
    r"|(?:Mon|Tue|Fri|Sat|Jan|Apr|Jul|Oct)\w* ?[-–] ?[A-Z][a-z]+"
)

Columns = Sequence[Written]


class Verdict(NamedTuple):
    kind: Literal["rules", "lookup", "unclear", "examples"]
    """A lookup is compiled as rules are, unless a flag for learning is given."""
    doubt: str = ""
    """What an unclear table has, in words."""


def recognise(sheet: Sheet, reading: Reading, roles: Roles) -> Verdict:
    used = [c for c in sheet.columns if any(c.cells) and c.name not in roles.ignore]
    side = grids.unnamed_side(sheet)
    labels = [column for column in used if column.name in roles.labels]
    columns = [
        c for c in without(used, *labels) if not c.is_aside or c is side
    ] + labels[:1]
    if sheet.format == "marked" or (used and grids.evident_layout(sheet, roles)):
        return Verdict("rules")
    if used and (doubt := grids.sign_of_grid(sheet, roles)):
        return Verdict("unclear", doubt)
    if len(columns) < 2 or len(sheet.rows) < 2 or any(map(_counts_cases, columns)):
        return Verdict("examples")

    wildcards = _wildcards(columns[:-1], reading)
    filled = with_outline_filled(columns)
    key = _key(filled, wildcards)
    if _has_stars(key or columns[:-1], wildcards, is_key=bool(key)):
        return Verdict("rules")
    if key and (sheet.is_dmn or _has_bands(key, filled)):
        return Verdict("rules")
    if len(columns) <= _WIDEST_CARD and (verdict := _by_numbers(filled, bool(key))):
        return verdict

    n_conditions = filled.index(key[-1]) + 1 if key else 0
    if not key or len(columns) - n_conditions >= _WIDEST_LOOKUP:
        return Verdict("examples")
    if doubt := _doubtful_cells(columns[:n_conditions], wildcards):
        return Verdict("unclear", doubt)
    if not _is_lookup(key, filled[n_conditions:]):
        return Verdict("examples")
    if len(key) == len(columns) - 1 and not repeated_rows(key):
        return Verdict("lookup")
    return Verdict("unclear", f"a row for each {listed(c.name for c in key)}")


def _counts_cases(column: Written) -> bool:
    """Whether it is the column of counts in a contingency table."""
    return bool(_COUNT.fullmatch(column.name)) and all(map(str.isdecimal, column.cells))


def _wildcards(columns: Columns, reading: Reading) -> set[str]:
    """Return the cells that may be wildcards. Stars may also be ratings or footnotes."""
    found: set[str] = set()
    for column in columns:
        cells = set(column.distinct)
        if cells.isdisjoint(["**", "+"]) and cells - STARS != {""}:
            found.update(filter(is_anything, cells))
    return found.difference(reading.missing)


def _key(columns: Columns, wildcards: set[str]) -> Columns:
    """Return the key, less a first column that only names or numbers the rows."""
    first = columns[0]
    is_name = not first.has_bands and (
        not first.is_numeric or limits.holds_counts(first)
    )
    if is_name and not repeated_rows([first]):
        key = _leading_key(columns[1:], wildcards)
        if key and all(column.has_bands or not column.is_numeric for column in key):
            return key
    return _leading_key(columns, wildcards)


def _leading_key(columns: Columns, wildcards: set[str]) -> Columns:
    """Return the shortest key that takes in every band and star. A sample's is empty."""
    has_signs = bool(wildcards) or any(column.has_bands for column in columns)
    most_slips = max(_MOST_SLIPS * len(columns[0].cells), 1 if has_signs else 0)
    best: Columns = []
    for size, column in enumerate(columns[:-1], start=1):
        is_starred_codes = wildcards & STARS and all(map(str.isdecimal, column.sizes))
        if limits.holds_measurements(column) and not is_starred_codes:
            break
        key, rest = columns[:size], columns[size:-1]
        if any(c.has_bands or (wildcards - DASHES) & set(c.distinct) for c in rest):
            continue
        n_slips = shadowed_rows(key, wildcards)
        if n_slips <= most_slips:
            best, most_slips = key, n_slips - 1
        if n_slips == 0:
            break
    return best


def _has_stars(conditions: Columns, wildcards: set[str], is_key: bool) -> bool:
    """Whether it has stars, or `any` in several columns. A sample may mark gaps so."""
    stars = {cell for cell in wildcards if cell.lower() in STARS | ANY_WORDS}
    rows = list(zip(*(column.cells for column in conditions))) if stars else []
    if any(map(stars.issuperset, rows)) and (is_key or stars <= STARS):
        return True
    n_starred = sum(not stars.isdisjoint(row) for row in rows)
    if is_key and stars & STARS:
        return n_starred > _RARE * len(rows)
    if is_key:
        return sum(not stars.isdisjoint(column.distinct) for column in conditions) > 1
    return bool(stars & STARS) and n_starred > len(rows) / 2


def _has_bands(key: Columns, columns: Columns) -> bool:
    """Whether it has bands, other than a textbook's few, which recur in scattered cases."""
    last, n_rows = columns[-1], len(columns[0].cells)
    banded = [column for column in key if column.has_bands]
    if not banded:
        return last.has_bands and len(columns) <= 3  # As in `grade,score`.
    for column in banded:
        has_wildcards = any(not cell or is_anything(cell) for cell in column.distinct)
        if has_wildcards or len(column.distinct) >= n_rows / 2:
            return True
        n_combinations = len(groups_of(without(key, column), n_rows)) * len(
            column.distinct
        )
        if n_rows > _MOST_COMBINATIONS * n_combinations:
            return True
    is_narrow = len(columns) <= _WIDEST_LOOKUP
    return 3 * len(banded) >= len(columns) or (is_narrow and _holds_amounts(last))


def _holds_amounts(column: Written) -> bool:
    return not set(column.sizes.values()) <= {-1, 0, 1, 2}


def _by_numbers(columns: Columns, has_key: bool) -> Verdict | None:
    """Judge bare numbers that pair up as ranges, or that only step."""
    pairs = limits.pairs_in(columns)
    if any(pair.is_named and limits.are_ranges(*pair.columns) for pair in pairs):
        return Verdict("rules")
    stepping = stepping_column(columns)
    if stepping and limits.named_limit(stepping):
        return Verdict("rules")
    for pair in pairs:
        low, high = pair.columns
        is_measured = any(map(limits.holds_measurements, columns[: columns.index(low)]))
        if has_key or not (pair.is_named or is_measured):
            return Verdict("unclear", f"ranges from {low.name!r} to {high.name!r}")
    if stepping:
        return Verdict("unclear", f"numbers in {stepping.name!r} that only step")
    return None


def _doubtful_cells(conditions: Columns, wildcards: set[str]) -> str:
    """Describe cells by which a sheet would mean more than a sample would."""
    cells = [cell for column in conditions for cell in column.cells]
    words = wildcards - DASHES
    if sum(cell in words for cell in cells) > _RARE * len(cells):
        return f"the cell {min(words)!r}"
    n_gaps = sum(cell in DASHES or not cell for cell in cells)
    if n_gaps >= max(_MOST_GAPS * len(cells), 2):
        return "many conditions that are blank or a dash"
    # A tree too gives the result of a lone blank to all that is left.
    last_row = [column.cells[-1].lower() for column in conditions]
    if set(last_row) <= {"", *THE_REST, *DASHES} and last_row != [""]:
        return "a last row that may stand for all other cases"
    lists = [cell for cell in cells if _MEANS_MORE.fullmatch(cell)]
    if len(lists) > _RARE * len(cells):
        return f"the cell {lists[0]!r}"
    first = conditions[0]
    is_sorted = (
        len(list(groupby(first.cells))) == len(first.distinct) < len(first.cells)
    )
    if is_sorted and any(column.has_bands for column in conditions):
        return "bands, and rows in groups"
    return ""


def _is_lookup(key: Columns, results: Columns) -> bool:
    """Whether a few names or codes each have an amount, or one of many classes."""
    numbered = [column for column in key if column.is_numeric]
    n_columns, n_rows = len(key) + len(results), len(key[0].cells)
    is_dense = n_rows > prod(len(column.distinct) for column in key) / 3
    is_narrow = n_columns <= _WIDEST_LOOKUP or (is_dense and len(results) == 1)
    if not is_narrow or not all(map(limits.holds_labels, numbered)):
        return False
    if sum(map(_holds_amounts, results)) > 1:
        return not numbered and n_rows <= _LONGEST_LIST
    n_classes = len(set(results[-1].distinct).difference(MISSING_NUMBER))
    has_many_classes = n_rows > 2 * len(key) + 1 and n_classes >= max(n_columns, 3)
    return _holds_amounts(results[0]) or _holds_amounts(results[-1]) or has_many_classes
