"""Whether a table holds written rules, or examples to learn from.

It is compiled only on a sure sign, and learned from only if a sheet could not mean
anything else by it. docs/written-tables.md has the same decision as a table.

A *sample* is a table of examples. A table's *key* is its leading columns, as far as they
are needed to tell the rows apart. A sample has none: its rows repeat or contradict each
other, or only measurements part them. A *band* is a cell such as `<18` or `18-25`. A
*lookup* gives one result for each name, as a price list does. A column's `sizes` are its
bare numbers, as floats.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import prod
from typing import Literal, NamedTuple

from id3gen.errors import listed
from id3gen.model.cells import MISSING_NUMBER
from id3gen.options import Reading, Roles
from id3gen.sheets import grids, limits
from id3gen.sheets.sheet import (
    Sheet,
    SheetColumn,
    groups_of,
    repeated_rows,
    shadowed_rows,
    with_outline_filled,
    without,
)
from id3gen.sheets.steps import stepping_column
from id3gen.sheets.words import (
    ANY_WORDS,
    DASHES,
    STARS,
    is_anything,
    is_open,
    is_the_rest,
)

# A sheet may list a case twice by mistake, but no larger share of its cases than this.
_MOST_REPEATED = 0.1
# A sample seldom has gaps in a larger share of its cells than this.
_MOST_GAPS = 0.2
# In a smaller share of the rows, a star may be a gap, and a comma part of a name.
_RARE = 0.01
# A textbook lists no more of the combinations with its bands: Han's table has 52%.
_MOST_COMBINATIONS = 0.8
# Nor does it, or a survey, have more bands in a column than this.
_MOST_BANDS = 15
# A table that has more columns than these is no lookup, and no card of bare numbers.
_WIDEST_LOOKUP = 5
_WIDEST_CARD = 16
# A longer list of names is a sample, if it repeats some, or has many numbers or digits.
_LONGEST_LIST = 30
# A price is not written to so many digits, as 0.281251 is.
_MANY_DIGITS = re.compile(r"\.0*[1-9]\d{5}")
_COUNT = re.compile("(?i)frequency|count|计数|频数")
# Lists, negations, times, runs of days or months, and phrases such as `all regions`.
_MEANS_MORE = re.compile(
    r"[^\W\d][\w -]*(?:(?:, ?|; ?|、| or )[^\W\d][\w -]*)+|\d+(?:, \d+)+"
    r"|(?:!=|<>|≠|not in |(?i:non-|not )[A-Z]{2}).*|(?i:all \w+s|rest of .+|all except .+)"
    r"|\d\d?:\d\d(?::00)?|(?:Mon|Tue|Fri|Sat|Jan|Apr|Jul|Oct)\w* ?[-–] ?[A-Z][a-z]+"
)

Columns = Sequence[SheetColumn]


class Verdict(NamedTuple):
    kind: Literal["rules", "lookup", "unclear", "examples"]
    """A lookup is compiled as rules are, unless a flag for learning is given."""
    doubt: str = ""
    """What an unclear table has, in words."""


def recognise(sheet: Sheet, reading: Reading, roles: Roles) -> Verdict:
    """Judge whether a table holds rules or examples.

    With --label, it is first judged without, since a sure sign of rules holds whichever
    column is the result.
    """
    if roles.labels:
        unlabelled = _verdict(sheet, reading, replace(roles, labels=()))
        if unlabelled.kind == "rules" or len(roles.labels) > 1:
            return unlabelled
    return _verdict(sheet, reading, roles)


def _verdict(sheet: Sheet, reading: Reading, roles: Roles) -> Verdict:
    """Look for signs of rules in the layout, then in the key, then in the numbers."""
    columns = _judged_columns(sheet, roles)
    if sheet.format == "marked" or (columns and grids.evident_layout(sheet, roles)):
        return Verdict("rules")
    if columns and (doubt := grids.sign_of_grid(sheet, roles)):
        return Verdict("unclear", doubt)
    if len(columns) < 2 or len(sheet.rows) < 2:
        return Verdict("examples")

    wildcards = _wildcards(columns[:-1], reading)
    filled = with_outline_filled(columns)
    # A first column that numbers the rows is left out, if names after it make a key.
    key = _key(filled[1:], wildcards) if _numbers_rows(columns[0]) else []
    if not key or any(column.is_numeric for column in key):
        key = _key(filled, wildcards)
    if _has_wildcards_of_rules(key, columns, wildcards):
        return Verdict("rules")
    if _is_contingency_table(columns):
        return Verdict("examples")
    if key and (sheet.is_dmn or _has_bands_of_rules(key, columns)):
        return Verdict("rules")
    if len(columns) <= _WIDEST_CARD and (verdict := _judge_numbers(filled, key)):
        return verdict

    if not key:
        return Verdict("examples")
    n_conditions = filled.index(key[-1]) + 1
    conditions, results = columns[:n_conditions], columns[n_conditions:]
    if len(results) < _WIDEST_LOOKUP:
        if doubt := _doubtful_cells(conditions, wildcards):
            return Verdict("unclear", doubt)
        if _has_shape_of_lookup(key, results):
            return _judge_lookup(key, results)
    return Verdict("examples")


def _judged_columns(sheet: Sheet, roles: Roles) -> list[SheetColumn]:
    """Return the columns that may be conditions or results, with any label last."""
    used = [c for c in sheet.columns if any(c.cells) and c.name not in roles.ignore]
    side = grids.unnamed_side(sheet)
    kept = [c for c in used if c.name in roles.labels or c is side or not c.is_aside]
    return sorted(kept, key=lambda column: column.name in roles.labels)


def _is_contingency_table(columns: Columns) -> bool:
    """Whether a column `Freq`, or a last one `count`, counts the cases of the others."""
    named = [column for column in columns if column.name.lower() == "freq"]
    if _COUNT.fullmatch(columns[-1].name):
        named.append(columns[-1])
    return any(all(map(str.isdecimal, column.cells)) for column in named)


def _numbers_rows(column: SheetColumn) -> bool:
    """Whether its cells are like 1, 2, 3 or D1, D2, D3."""
    are_numbered = all(re.fullmatch(r"[\w-]*\d", cell) for cell in column.cells)
    return are_numbered and not column.has_bands and not repeated_rows([column])


def _wildcards(columns: Columns, reading: Reading) -> set[str]:
    """Return the cells that may stand for any value, such as `*`, `-` and `any`."""
    found: set[str] = set()
    for column in columns:
        cells = set(column.distinct)
        are_ratings = "**" in cells or "+" in cells
        are_footnote_marks = cells - STARS == {""}
        if not are_ratings and not are_footnote_marks:
            found.update(filter(is_anything, cells))
    return found.difference(reading.missing)


def _key(columns: Columns, wildcards: set[str]) -> Columns:
    """Return the leading columns that best tell the rows apart, or none for a sample.

    The key takes in every column that has bands or wildcards, and no measurements. If no
    key parts all the rows, it is the shortest that leaves the fewest, and few, repeated.
    """
    sure_wildcards = wildcards - DASHES  # A dash may be a missing value.
    required = [
        column
        for column in columns[:-1]
        if column.has_bands or not sure_wildcards.isdisjoint(column.cells)
    ]
    most_repeated = _MOST_REPEATED * len(columns[0].cells)
    if required:
        most_repeated = max(most_repeated, 1)

    best: Columns = []
    for size, column in enumerate(columns[:-1], start=1):
        # Beside stars, the first two columns' whole numbers may be codes of any length.
        are_whole = "." not in "".join(column.cells)
        may_be_codes = wildcards & STARS and size <= 2 and are_whole
        if limits.holds_measurements(column) and not may_be_codes:
            break
        key = columns[:size]
        if not set(required) <= set(key):
            continue
        n_repeated = shadowed_rows(key, wildcards)
        if n_repeated == 0:
            return key
        if n_repeated <= most_repeated:
            best = key
            most_repeated = n_repeated - 1  # A longer key must do better.
    return best


def _has_wildcards_of_rules(
    key: Columns, columns: Columns, wildcards: set[str]
) -> bool:
    """Whether the conditions have too many wildcards to be a sample's missing values."""
    conditions = key or columns[:-1]
    stars = wildcards & STARS
    words = {cell for cell in wildcards if cell.lower() in ANY_WORDS}
    n_columns_with_words = sum(not words.isdisjoint(column.distinct) for column in key)
    # In only one column of several, `any` may be an ordinary value.
    if key and n_columns_with_words >= min(len(key), 2):
        stars |= words

    rows = list(zip(*(column.cells for column in conditions)))
    has_row_of_only_stars = any(map(stars.issuperset, rows))
    share_with_stars = sum(not stars.isdisjoint(row) for row in rows) / len(rows)
    # A table without a key looks like a sample, so most of its rows must have a star.
    least_share = _RARE if key else 0.5
    return has_row_of_only_stars or share_with_stars > least_share


def _has_bands_of_rules(key: Columns, columns: Columns) -> bool:
    """Whether the table's bands are those of rules.

    A textbook's sample has bands too, such as `<=30` for an age. But it has few of them,
    in few of its columns, and lists only some of their combinations with the others.
    """
    last, n_rows = columns[-1], len(columns[0].cells)
    banded = [column for column in key if column.has_bands]
    if not banded:
        # A narrow table may have its bands last, as `grade, score` does.
        return last.has_bands and len(columns) <= 3
    for column in banded:
        n_bands = len(column.distinct)
        # The bands combine with the key's other columns, but not with ids.
        others = [other for other in without(key, column) if repeated_rows([other])]
        n_combinations = n_bands * len(groups_of(others, n_rows))
        is_complete = n_rows > _MOST_COMBINATIONS * n_combinations
        are_many = n_bands > _MOST_BANDS or n_bands >= n_rows / 2
        if is_complete or are_many or any(map(is_open, column.distinct)):
            return True
    is_narrow = len(columns) <= _WIDEST_LOOKUP
    is_a_third_banded = len(banded) >= len(columns) / 3
    return is_a_third_banded or (is_narrow and _holds_amounts(last))


def _holds_amounts(column: SheetColumn) -> bool:
    """Whether it has numbers other than those that usually stand for classes."""
    return not set(column.sizes.values()) <= {-1, 0, 1, 2}


def _judge_numbers(columns: Columns, key: Columns) -> Verdict | None:
    """Judge a table whose bare numbers may be limits, or return None if none may be.

    They may be where two columns give ranges, or where one steps as a rate card's does.
    That is a sure sign only if the headers agree, as `min kg` and `max kg` do.
    """
    pairs = limits.pairs_in(columns)
    if any(pair.is_named and limits.are_ranges(*pair.columns) for pair in pairs):
        return Verdict("rules")
    stepping = stepping_column(columns)
    is_lone = stepping is not None and not limits.is_paired(stepping, pairs)
    if stepping and is_lone and limits.named_limit(stepping):
        return Verdict("rules")

    for pair in pairs:
        low, high = pair.columns
        # Without a key, these are a sample's columns, such as a day's `min` and `max`.
        earlier = columns[: columns.index(low)]
        looks_measured = pair.is_named or any(map(limits.holds_measurements, earlier))
        if key or not looks_measured:
            return Verdict("unclear", f"ranges from {low.name!r} to {high.name!r}")
    limit = stepping or next(filter(limits.named_limit, key), None)
    if limit:
        return Verdict("unclear", f"numbers in {limit.name!r} that only step")
    return None


def _doubtful_cells(conditions: Columns, wildcards: set[str]) -> str:
    """Return words for the first thing in these columns that hints at rules, or else "".

    An example is "the cell 'NY, CA'", which is a list in a sheet and a name in a sample.
    """
    cells = [cell for column in conditions for cell in column.cells]
    wild_words = wildcards - DASHES  # Such as `any` and `all`.
    hints = [c for c in cells if c in wild_words or _MEANS_MORE.fullmatch(c)]
    if len(hints) > _RARE * len(cells):
        return f"the cell {hints[0]!r}"

    n_blank = sum(cell in DASHES or not cell for cell in cells)
    if n_blank > 1 and n_blank >= _MOST_GAPS * len(cells):
        return "many conditions that are blank or a dash"

    # One blank alone is no hint, since a learned tree takes it for the default too.
    last_row = [column.cells[-1] for column in conditions]
    is_default = all(not c or c in wildcards or is_the_rest(c) for c in last_row)
    if is_default and last_row != [""]:
        return "a last row that may stand for all other cases"

    if any(column.has_bands for column in conditions) and _is_grouped(conditions[0]):
        return "bands, and rows in groups"
    return ""


def _is_grouped(column: SheetColumn) -> bool:
    """Whether its values repeat, and equal ones stand together, as in `a a b b`."""
    n_stretches = len(list(groupby(column.cells)))
    return repeated_rows([column]) > 0 and n_stretches == len(column.distinct)


def _has_shape_of_lookup(key: Columns, results: Columns) -> bool:
    """Whether a few columns of names or codes give an amount, or one of many classes."""
    n_columns, n_rows = len(key) + len(results), len(key[0].cells)
    # A wide table may still be a price list, if it has many of its names' combinations.
    n_combinations = prod(len(column.distinct) for column in key)
    is_dense = n_rows > n_combinations / 3
    is_narrow = n_columns <= _WIDEST_LOOKUP or (is_dense and len(results) == 1)
    are_names = all(limits.holds_labels(c) for c in key if c.is_numeric)

    has_amounts = _holds_amounts(results[0]) or _holds_amounts(results[-1])
    n_classes = len(set(results[-1].distinct).difference(MISSING_NUMBER))
    # A textbook's sample has fewer classes than columns, or hardly more rows than them.
    has_many_classes = n_rows > 2 * len(key) + 1 and n_classes >= max(n_columns, 3)
    return is_narrow and are_names and (has_amounts or has_many_classes)


def _judge_lookup(key: Columns, results: Columns) -> Verdict:
    """Tell a price list from a sample of that shape, such as a figure for each country.

    A sample's signs are repeated keys, several numeric results, or many digits. In a long
    list one settles it, as the first two do beside a numeric key. Any other doubt makes
    the verdict unclear.
    """
    is_long = len(key[0].cells) > _LONGEST_LIST
    has_number_key = any(column.is_numeric for column in key)
    has_repeats = repeated_rows(key) > 0
    has_several_figures = sum(column.is_numeric for column in results) > 1
    has_many_digits = any(map(_MANY_DIGITS.search, results[-1].distinct))
    if (has_repeats or has_several_figures) and (is_long or has_number_key):
        return Verdict("examples")
    if has_many_digits and is_long:
        return Verdict("examples")

    may_be_sample = has_repeats or has_many_digits or (has_number_key and is_long)
    # Codes such as 100, 250 and 500 may also be limits.
    may_be_limits = len(key) == 1 and limits.holds_codes(key[0])
    if len(results) > 1 or may_be_sample or may_be_limits:
        return Verdict("unclear", f"a row for each {listed(c.name for c in key)}")
    return Verdict("lookup")
