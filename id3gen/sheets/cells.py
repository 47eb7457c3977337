"""A column of conditions: its type, and what each of its cells accepts.

A column holds either *names* of categories, such as `NY, CA`, or *bands*, which are
comparisons and ranges such as `<18` and `18-25`. `are_names` says that --category names
the column. A cell that could be read in two ways is an error, which says how to write
each.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from id3gen.model.building import with_blank
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Column
from id3gen.options import Reading, Roles
from id3gen.sheets.grammar import CellParts, parts_of
from id3gen.sheets.names import NON_PREFIX, doubtful_cell, named_column, names_of
from id3gen.sheets.ranges import Limits, bands_of, read_ranges
from id3gen.sheets.sheet import SheetColumn
from id3gen.sheets.words import STARS, is_anything, means_all

# Such as `not NY` and `Not Started`.
_NOT_AND_WORDS = re.compile(r"(?i:not|nicht) [^\W\d][\w ]+")
# The endings of `started`, `applicable` and `sent`, whose negations name a status.
_ADJECTIVE = re.compile(r"(?:ed|ble|t)$")


class Accepts(NamedTuple):
    """What one cell accepts."""

    values: tuple[str, ...] = ()
    """The names of categories."""
    bands: tuple[Limits, ...] = ()
    """The ranges of numbers or dates, of which one must hold."""
    is_negated: bool = False
    """Whether it accepts any present value outside `values` and `bands` instead."""
    missing: bool = False
    """Whether it accepts a missing value."""


class SheetInput(NamedTuple):
    """A column of conditions, once it is read."""

    column: Column
    cells: Mapping[str, Accepts]
    """What each distinct cell accepts. Those that accept anything are left out."""


def read_input(
    column: SheetColumn,
    is_dmn: bool,
    reading: Reading,
    roles: Roles,
    percent: str | None,
) -> SheetInput | None:
    """Return the column's type and conditions, or None if every row takes any value.

    `percent` is the value of --percent.
    """
    # The words for negation and for a missing value are taken off each cell.
    are_names = column.name in roles.category
    parts_by_cell = {}
    for cell in column.distinct:
        if cell in reading.missing and cell not in STARS:
            parts_by_cell[cell] = CellParts("", is_negated=False, names_missing=True)
        elif not _accepts_anything(column, cell):
            parts_by_cell[cell] = _checked_parts(column, cell, is_dmn, are_names)
    if not parts_by_cell:
        return None

    # What is left is read as bands if the column has any, and otherwise as names.
    texts = {cell: parts.text for cell, parts in parts_by_cell.items() if parts.text}
    as_text = are_names or column.kind == "string"
    as_number = column.name in roles.number or column.kind == "number"
    bands = None if as_text else bands_of(column, texts, reading, as_number)
    names: dict[str, tuple[str, ...]] = {}
    ranges: dict[str, tuple[Limits, ...]] = {}
    if bands is None:
        names = names_of(column, parts_by_cell, are_names)
        every_name = [name for found in names.values() for name in found]
        typed = named_column(column, every_name, reading, as_text, roles.keep_case)
    else:
        typed, ranges = read_ranges(column, bands, reading, percent)

    cells = {}
    for cell, parts in parts_by_cell.items():
        # In DMN, null differs from any name, so it fits `not("NY")`.
        if is_dmn and parts.is_negated and parts.text and not typed.is_numeric:
            takes_missing = not parts.names_missing
        else:
            takes_missing = parts.names_missing and not parts.is_negated
        cells[cell] = Accepts(
            names.get(cell, ()), ranges.get(cell, ()), parts.is_negated, takes_missing
        )

    # `not NY` and `?` tell a missing value from an unlisted one, so missing values get
    # a category of their own.
    singles_out_missing = any(own.is_negated or own.missing for own in cells.values())
    if singles_out_missing and not typed.is_numeric:
        typed = with_blank(typed)
    return SheetInput(typed, cells)


def _accepts_anything(column: SheetColumn, cell: str) -> bool:
    """Whether the cell is a wildcard in this column.

    Besides `*` and `any`, that is `both` among yes and no, `any weight` among bands, and
    `All regions` in the column `region`.
    """
    # Beside a plus, a minus is a value.
    if cell == "-" and "+" in column.distinct:
        return False
    if cell.lower() in ("either", "both"):
        others = {other.lower() for other in column.distinct if not is_anything(other)}
        return others - {cell.lower()} <= {*TRUE_WORDS, *FALSE_WORDS}
    if column.has_bands and re.fullmatch(r"(?i)(?:any|all) [a-z]+", cell):
        return True
    return is_anything(cell) or means_all(cell, column.name)


def _checked_parts(
    column: SheetColumn, cell: str, is_dmn: bool, are_names: bool
) -> CellParts:
    """Split a cell such as `not NY` into its text and its negation, or ask if unsure."""
    # `non-member` is a negation if another cell says `member`.
    prefixed = NON_PREFIX.fullmatch(cell)
    if prefixed and prefixed["rest"] in column.distinct and not are_names:
        return CellParts(prefixed["rest"], is_negated=True, names_missing=False)

    parts = parts_of(cell)
    if not parts.is_negated:
        return parts
    # This is a cell such as `not NY or blank`.
    if parts.names_missing and parts.text and not is_dmn:
        raise column.error(cell, "may take a blank or not. Give the blank its own row.")
    if not _NOT_AND_WORDS.fullmatch(cell) or _is_negation(column, cell, parts.text):
        return parts

    # What is left is a cell such as `Not Started`, which may be one name.
    if are_names:
        return CellParts(cell, is_negated=False, names_missing=False)
    problem = f"may be a value or a negation. Write != {parts.text} for all others."
    raise doubtful_cell(column, cell, problem)


def _is_negation(column: SheetColumn, cell: str, rest: str) -> bool:
    """Whether the cell negates `rest`, its text after `not`, as `not NY` does."""
    if rest == rest.upper() or rest.lower() in TRUE_WORDS + FALSE_WORDS:
        return True
    # A capital N, as in `Not Started`, suggests that the whole cell is a status.
    if cell[: len("Not")].istitle():
        return False
    is_named_elsewhere = rest in column.distinct and not _ADJECTIVE.search(rest)
    return is_named_elsewhere or rest[0].isupper()
