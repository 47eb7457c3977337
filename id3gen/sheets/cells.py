"""A column of conditions: its type, and what each of its cells accepts.

A cell that could be read in two ways is an error, which says how to write each.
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

_NOT_AND_WORDS = re.compile(r"(?i:not|nicht) [^\W\d][\w ]+")
# The endings of `started`, `applicable` and `sent`, whose negations are names of states.
_ADJECTIVE = re.compile(r"(?:ed|ble|t)$")


class Accepts(NamedTuple):
    """What one cell accepts."""

    values: tuple[str, ...] = ()
    bands: tuple[Limits, ...] = ()
    is_negated: bool = False
    """Whether it accepts every other value that is present, in place of those."""
    missing: bool = False


class SheetInput(NamedTuple):
    """A column of conditions, once it is read."""

    column: Column
    cells: Mapping[str, Accepts]
    """Those that accept anything are left out."""


def read_input(
    column: SheetColumn, is_dmn: bool, reading: Reading, roles: Roles, percent: str | None
) -> SheetInput | None:
    """Return the column's type and conditions, or None if every row takes any value."""
    are_names = column.name in roles.category
    parts = {}
    for cell in column.distinct:
        if cell in reading.missing and cell not in STARS:
            parts[cell] = CellParts("", is_negated=False, names_missing=True)
        elif not _accepts_anything(column, cell):
            parts[cell] = _parts(column, cell, is_dmn, are_names)
    if not parts:
        return None

    texts = {cell: own.text for cell, own in parts.items() if own.text}
    as_text = are_names or column.kind == "string"
    as_number = column.name in roles.number or column.kind == "number"
    bands = None if as_text else bands_of(column, texts, reading, as_number)
    names: dict[str, tuple[str, ...]] = {}
    limits: dict[str, tuple[Limits, ...]] = {}
    if bands is None:
        names = names_of(column, parts, are_names)
        every_name = [name for found in names.values() for name in found]
        typed = named_column(column, every_name, reading, as_text, roles.keep_case)
    else:
        typed, limits = read_ranges(column, bands, reading, percent)

    cells = {}
    for cell, own in parts.items():
        if is_dmn and own.is_negated and own.text and not typed.is_numeric:
            takes_missing = not own.names_missing  # In DMN, null differs from any name.
        else:
            takes_missing = own.names_missing and not own.is_negated
        values, ranges = names.get(cell, ()), limits.get(cell, ())
        cells[cell] = Accepts(values, ranges, own.is_negated, takes_missing)

    tells_blanks_apart = any(own.is_negated or own.missing for own in cells.values())
    if tells_blanks_apart and not typed.is_numeric:
        typed = with_blank(typed)
    return SheetInput(typed, cells)


def _accepts_anything(column: SheetColumn, cell: str) -> bool:
    if cell == "-" and "+" in column.distinct:  # Beside a plus, a minus is a value.
        return False
    if cell.lower() in ("either", "both"):
        others = {other.lower() for other in column.distinct if not is_anything(other)}
        return others - {cell.lower()} <= {*TRUE_WORDS, *FALSE_WORDS}
    is_any_amount = column.has_bands and re.fullmatch(r"(?i)(?:any|all) [a-z]+", cell)
    return is_anything(cell) or means_all(cell, column.name) or bool(is_any_amount)


def _parts(column: SheetColumn, cell: str, is_dmn: bool, are_names: bool) -> CellParts:
    """Return a cell's parts, once it is sure that what looks like a negation is one."""
    prefixed = NON_PREFIX.fullmatch(cell)
    if prefixed and prefixed[1] in column.distinct and not are_names:
        return CellParts(prefixed[1], is_negated=True, names_missing=False)

    parts = parts_of(cell)
    if not parts.is_negated:
        return parts
    if parts.names_missing and parts.text and not is_dmn:
        raise column.error(cell, "may take a blank or not. Give the blank its own row.")
    if not _NOT_AND_WORDS.fullmatch(cell) or _is_negation(column, cell, parts.text):
        return parts
    if are_names:
        return CellParts(cell, is_negated=False, names_missing=False)
    problem = f"may be a value or a negation. Write != {parts.text} for all others."
    raise doubtful_cell(column, cell, problem)


def _is_negation(column: SheetColumn, cell: str, rest: str) -> bool:
    """Whether `not` negates the rest, as in `not NY`, and unlike in `Not Started`."""
    if rest == rest.upper() or rest.lower() in TRUE_WORDS + FALSE_WORDS:
        return True
    if cell[:3].istitle():
        return False
    is_named_elsewhere = rest in column.distinct and not _ADJECTIVE.search(rest)
    return is_named_elsewhere or rest[0].isupper()
