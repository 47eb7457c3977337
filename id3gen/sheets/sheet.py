"""A written table as columns of texts, with the row numbers that its owner sees.

Each row is a rule. A column holds either conditions on one input, or results. A *band*
is a comparison or a range, such as `<18` or `18-25`. A *wildcard* is a cell that fits
any value, such as `*` or `any`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from id3gen.errors import Id3genError
from id3gen.model.cells import MISSING_NUMBER
from id3gen.questions import Alternative, Question
from id3gen.sheets.grammar import are_bands
from id3gen.sheets.words import STARS, is_anything, is_open, is_value, size_of

MOST_ROWS = 10_000
IF_EXAMPLES = "If the rows are examples to learn from, add --method pruned."
IS_EXPRESSION = "is an expression, and id3gen takes only fixed values and simple tests."

# The header of a column that numbers the rules, such as `#`, `No.` or `Rule ID`.
NUMBERING = re.compile(
    r"(?i)#|n[or]\.?|id|(rule|regel)[ _-]?(#|n[or]\.?|id|name|number)?|序号|编号|级数|规则(编号)?"
)
_REMARKS = re.compile(
    r"(?i)(note|comment|remark|annotation|reference|description)s?|备注|说明"
    r"|(bemerkung|anmerkung)(en)?|kommentar|hinweis|beschreibung"
)
# So many of a column's cells are enough to tell what kind of column it is.
_JUDGED_CELLS = 40
# A message shows this much of a cell.
_SHOWN_CHARACTERS = 60

Policy = Literal["first", "unique", "any", "priority", "sum", "min", "max"]
"""Which of the rows that fit gives the answer. The names are DMN's."""


@dataclass(frozen=True, eq=False)
class SheetColumn:
    """One column of a written table."""

    name: str
    position: int
    """Its index among the file's columns."""
    cells: list[str]
    rows: Sequence[int]
    """The row number of each cell."""
    source_name: str
    role: str = ""
    """`in` for a condition and `out` for a result, once that is known."""
    group: str = ""
    """What stands above its name, where the header has two rows."""
    kind: str = ""
    """Its type, such as `string` or `number`, where the file declares one."""
    allowed: str = ""
    """The values that it may have. A result's are in order of priority."""
    default: str = ""
    """The result where no row fits."""
    formulas: Mapping[int, str] = field(default_factory=dict)
    """Its formulas, by row number."""
    likely_mark: str = "."
    """The decimal mark that the file's delimiter suggests."""

    @cached_property
    def distinct(self) -> list[str]:
        """Its different cells, in the order in which they first occur."""
        return list(dict.fromkeys(self.cells))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of its cells are bare numbers or dates.

        Wildcards, blanks, `no limit` and texts such as `NA` do not count either way.
        """
        sample = self.distinct[:_JUDGED_CELLS]
        counted = [c for c in sample if not is_open(c) and c not in MISSING_NUMBER]
        return sum(map(is_value, counted)) > len(counted) / 2

    @cached_property
    def sizes(self) -> dict[str, float]:
        """The cells that are numbers or dates, each as a float: `{"$5": 5.0}`.

        A date gives its number of days. It is empty unless the column is numeric.
        """
        if not self.is_numeric:
            return {}
        values = (c for c in self.distinct if is_value(c) and not is_open(c))
        return {cell: size_of(cell, self.likely_mark) for cell in values}

    @cached_property
    def has_bands(self) -> bool:
        """Whether it is a column of comparisons and ranges, such as `<18` and `18-25`."""
        judged = self.distinct[:_JUDGED_CELLS]
        return are_bands([cell for cell in judged if cell and not is_anything(cell)])

    @property
    def is_aside(self) -> bool:
        """Whether it only numbers the rules or remarks on them, as `#` and `Notes` do.

        A column with a `*` never does, since only a condition would have one.
        """
        # In German and French, `Note` is a grade, which every row would have.
        if self.name == "Note" and all(self.cells):
            return False
        if not self.name or _REMARKS.fullmatch(self.name):
            return STARS.isdisjoint(self.cells)
        if NUMBERING.fullmatch(self.name):
            filled = [cell for cell in self.cells if cell]
            are_unique = len(set(filled)) == len(filled)
            return are_unique and STARS.isdisjoint(filled)
        return False

    def error(self, cell: str, problem: str) -> Id3genError:
        """Return an error about the first row that has this cell."""
        return Id3genError(f"{self.about(cell)} {problem}")

    def question(self, cell: str, doubt: str, *choices: Alternative) -> Question:
        """Return a question about the first row that has this cell."""
        return Question(f"{self.about(cell)} {doubt}", choices)

    def about(self, cell: str) -> str:
        """Return the start of a message, such as `a.csv, row 3, column 'age': '<18'`."""
        row = f"row {self.rows[self.cells.index(cell)]}, " if cell in self.cells else ""
        shown = repr(cell[:_SHOWN_CHARACTERS]) if cell else "the cell"
        return f"{self.source_name}, {row}column {self.name!r}: {shown}"


@dataclass(frozen=True)
class Sheet:
    """A written table."""

    name: str
    columns: list[SheetColumn]
    policy: Policy = "first"
    format: Literal["", "marked", "dmn", "feel"] = ""
    """`marked` has headers such as `in:age`, `dmn` is a spreadsheet in DMN's layout, and
    `feel` is a DMN file. In all three, a blank condition fits any value."""
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    """Messages for the user, such as which columns were left out."""
    readings: tuple[str, ...] = ()
    """Sentences that tell the user how its layout and unusual cells were understood."""
    set_aside: Mapping[int, str] = field(default_factory=dict)
    """The rows that are `hidden` or `struck through`, by their numbers."""
    stored_numbers: frozenset[str] = frozenset()
    """The cells that a workbook or a frame holds as numbers, and not as texts."""
    is_literal: bool = False
    """Whether to take its rows as they stand, even if many of them can never apply."""

    @property
    def rows(self) -> Sequence[int]:
        """The number of each rule's row in the file."""
        return self.columns[0].rows

    @property
    def conditions(self) -> list[SheetColumn]:
        return [column for column in self.columns if column.role == "in"]

    @property
    def results(self) -> list[SheetColumn]:
        return [column for column in self.columns if column.role == "out"]

    @property
    def is_dmn(self) -> bool:
        return self.format in ("dmn", "feel")

    @property
    def needs_amounts(self) -> bool:
        """Whether its policy adds up or compares the results of the rows that fit."""
        return self.policy in ("sum", "min", "max")

    def read_as(self, columns: list[SheetColumn], *readings: str) -> Self:
        """Return a copy with these columns, and these sentences added to `readings`."""
        return replace(self, columns=columns, readings=(*self.readings, *readings))


def too_long(name: str) -> Id3genError:
    return Id3genError(
        f"{name} is past a written table's limit of {MOST_ROWS:,} rules. {IF_EXAMPLES}"
    )


def without(columns: Iterable[SheetColumn], *others: SheetColumn) -> list[SheetColumn]:
    return [column for column in columns if column not in others]


def repeated_rows(columns: Sequence[SheetColumn]) -> int:
    """Count the rows that have the same cells as an earlier one."""
    rows = list(zip(*(column.cells for column in columns)))
    return len(rows) - len(set(rows))


def shadowed_rows(columns: Sequence[SheetColumn], wildcards: Collection[str]) -> int:
    """Count the rows that an earlier row hides, as `NY, *` hides `NY, gold`.

    The earlier row has the same cell or a wildcard in every column.
    """
    if not wildcards or not columns:
        return repeated_rows(columns)

    # A set of rows is a bit mask. Each row starts with all the earlier ones as its
    # rivals, and every column removes those that differ from it.
    n_rows = len(columns[0].cells)
    rivals = [(1 << row) - 1 for row in range(n_rows)]
    for column in columns:
        rows_with: defaultdict[str, int] = defaultdict(int)
        for row, cell in enumerate(column.cells):
            rows_with[cell] |= 1 << row
        wildcard_rows = sum(rows_with[wildcard] for wildcard in wildcards)
        for row, cell in enumerate(column.cells):
            rivals[row] &= rows_with[cell] | wildcard_rows
    return sum(map(bool, rivals))


def groups_of(columns: Sequence[SheetColumn], n_rows: int) -> list[list[int]]:
    """Group the indexes of the rows that have the same cells in these columns.

    One column with the cells `a, b, a` gives `[[0, 2], [1]]`.
    """
    if not columns:
        return [list(range(n_rows))]
    groups = defaultdict(list)
    for index, cells in enumerate(zip(*(column.cells for column in columns))):
        groups[cells].append(index)
    return list(groups.values())


def filled_down(cells: Iterable[str]) -> list[str]:
    """Return the cells with each blank replaced by the last text before it."""
    filled, last = [], ""
    for cell in cells:
        last = cell or last
        filled.append(last)
    return filled


def with_outline_filled(columns: Sequence[SheetColumn]) -> list[SheetColumn]:
    """Fill in the blanks of leading columns that name each group of rows only once.

        EU  small        EU  small
            large   ->   EU  large

    The last column is taken for the result, and is never filled. Nothing is filled if
    that would give more rows the same conditions.
    """
    filled = list(columns)
    for index, column in enumerate(columns[:-1]):
        is_outline = column.cells[0] != "" and "" in column.cells
        if not is_outline:
            break
        filled[index] = replace(column, cells=filled_down(column.cells))
    if repeated_rows(filled[:-1]) > repeated_rows(columns[:-1]):
        return list(columns)
    return filled
