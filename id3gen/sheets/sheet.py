"""A written table as columns of texts, with the row numbers that its owner sees."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise, zip_longest
from typing import Literal, Self

from id3gen.errors import Id3genError, counted
from id3gen.model.dates import day_number, formats_of, parse_date
from id3gen.options import Reading
from id3gen.read.header import HEAD_ROWS, filled, table_start
from id3gen.read.source import Grid
from id3gen.schema.numbers import written
from id3gen.schema.spellings import tidy

MOST_ROWS = 10_000
IF_EXAMPLES = "If the rows are examples to learn from, add --method pruned."
IS_EXPRESSION = "is an expression, and id3gen takes only fixed values and simple tests."

STARS = ("*", "＊")
ANY_WORDS = {
    *"any (any) anything else otherwise 任意 任何 不限 beliebig egal sonst".split(),
    *("any value", "don't care", "don’t care", "everything else", "anything else"),
    *("all others", "all other", "any other", "everyone else", "alle anderen"),
}
MAY_BE_ANYTHING = {*"- -- --- – — － all (all) alle tous todos 全部 所有".split()}
"""In a sample these may be values or gaps, so alone they do not mark written rules."""
THE_REST = {*"other others default rest 其他 其它 其余 默认 sonstige andere".split()}
"""These may be values too, except in a last row that says nothing else."""

_ROLES = {
    "in": "in input inputs if when condition conditions 条件 输入 wenn bedingung bedingungen",
    "out": "out output outputs then action actions result results 结果 输出 动作 dann"
    " aktion aktionen ergebnis",
}
ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
RULE_NUMBER = re.compile(r"(?i)(?:rule|regel|r|case|fall|规则)[ _#]*(\d+)")
_REMARKS = re.compile(
    r"(?i)(note|comment|remark|annotation|reference|description)s?|备注|说明"
    r"|(bemerkung|anmerkung)(en)?|kommentar|hinweis|beschreibung"
)
NUMBERING = re.compile(
    r"(?i)#|n[or]\.?|id|(rule|regel)[ _-]?(#|n[or]\.?|id|name|number)?|序号|编号|级数|规则(编号)?"
)
RESULT_NAME = re.compile(
    r"(?i)(?:^|[ _])(?:price|fee|cost|rate|discount|charge|premium|points|decision|result"
    r"|outcome|action|message|reason|grade)s?(?:$|[ _(])"
    r"|preis|rabatt|gebühr|kosten|ergebnis|satz\b|价格|运费|折扣|[税费利]率|扣除数|结果|等级"
)
_TIME = re.compile(r"(?i)[T, ]+\d\d?:\d\d[:.\d]*(?: ?[ap]m)?")
_USUAL = Reading()

Policy = Literal["first", "unique", "any", "priority", "sum", "min", "max"]
"""Which of the rows that fit gives the answer. The names are DMN's."""


@dataclass(frozen=True, eq=False)
class Written:
    """One column."""

    name: str
    position: int
    cells: list[str]
    rows: Sequence[int]
    source_name: str
    role: str = ""
    """`in` for a condition and `out` for a result, once that is known."""
    group: str = ""
    """What stands above its name, where the header has two rows."""
    kind: str = ""
    """`string` or `number`, where the format declares that."""
    allowed: str = ""
    """The values that it may have. A result's are in order of priority."""
    default: str = ""
    """The result where no row fits."""
    formulas: Mapping[int, str] = field(default_factory=dict)
    """By row number."""

    @property
    def is_aside(self) -> bool:
        """Whether it numbers the rules or remarks on them."""
        cells = list(filter(None, self.cells))
        is_numbering = NUMBERING.fullmatch(self.name) and len(set(cells)) == len(cells)
        is_remark = not self.name or _REMARKS.fullmatch(self.name)
        return bool(is_numbering or is_remark) and set(STARS).isdisjoint(cells)

    @property
    def is_named_result(self) -> bool:
        return RESULT_NAME.search(self.name) is not None

    def error(self, cell: str, problem: str) -> Id3genError:
        """An error about the first row that has this cell."""
        row = f"row {self.rows[self.cells.index(cell)]}, " if cell in self.cells else ""
        shown = repr(cell[:60]) if cell else "the cell"
        return Id3genError(
            f"{self.source_name}, {row}column {self.name!r}: {shown} {problem}"
        )


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: list[Written]
    policy: Policy = "first"
    format: Literal["", "marked", "dmn", "feel"] = ""
    """`marked` has headers such as `in:age`, and `feel` is DMN with no bare words.
    In all three, a blank condition fits any value."""
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    """How its layout and its unusual cells were understood."""
    layout: str | None = None
    is_literal: bool = False
    """Whether to take its rows as they stand, however many of them are dead."""

    @property
    def rows(self) -> Sequence[int]:
        return self.columns[0].rows

    @property
    def conditions(self) -> list[Written]:
        return [column for column in self.columns if column.role == "in"]

    @property
    def results(self) -> list[Written]:
        return [column for column in self.columns if column.role == "out"]

    @property
    def is_dmn(self) -> bool:
        return self.format in ("dmn", "feel")

    def read_as(self, columns: list[Written], *readings: str) -> Self:
        return replace(self, columns=columns, readings=(*self.readings, *readings))


def too_long(name: str) -> Id3genError:
    return Id3genError(
        f"{name} is past a written table's limit of {MOST_ROWS:,} rules. {IF_EXAMPLES}"
    )


def is_anything(cell: str) -> bool:
    return cell in STARS or cell.lower() in ANY_WORDS or cell.lower() in MAY_BE_ANYTHING


def is_number(text: str, mark: str = "") -> bool:
    if text.isascii() and text.isdecimal():
        return True
    found = written(text)
    # In a condition, 18- and (18) are not an accountant's negative numbers.
    return bool(found and (not mark or mark in found.plain) and text[-1] not in "-).,")


def is_date(text: str) -> bool:
    """A format takes whatever follows a date for its time, even a second date."""
    forms = [] if text.isdecimal() else formats_of(text)
    found = forms and re.fullmatch(forms[0].pattern, text)
    return bool(forms and not (found and found[4] and not _TIME.fullmatch(found[4])))


def is_value(text: str, mark: str = "") -> bool:
    return is_number(text, mark) or is_date(text)


def size_of(cell: str, reading: Reading = _USUAL) -> float:
    """What orders a column's numbers, or its dates."""
    if is_number(cell) and (number := written(cell)):
        return number.value(reading.decimal or ".")
    day = parse_date(cell, formats_of(cell)[0], reading.date_order).day
    return day_number(day) if day else 0.0


def in_runs(cells: Iterable[object]) -> bool:
    """Whether those that are equal stand together."""
    runs = [cell for cell, _ in groupby(cells)]
    return len(runs) == len(set(runs))


def is_sorted(numbers: Sequence[float]) -> bool:
    return list(numbers) in (sorted(numbers), sorted(numbers, reverse=True))


def repeats(columns: Sequence[Written]) -> int:
    """How many rows have the same cells as an earlier one."""
    rows = list(zip(*(column.cells for column in columns)))
    return len(rows) - len(set(rows))


def dead_rows(columns: Sequence[Written], wild: Collection[str]) -> int:
    """How many rows one earlier row would always take. Sets of rows are bit masks."""
    if not wild:
        return repeats(columns)
    takers = [(1 << row) - 1 for row in range(len(columns[0].cells))]
    for column in columns:
        having: defaultdict[str, int] = defaultdict(int)
        for row, cell in enumerate(column.cells):
            having[cell] |= 1 << row
        starred = sum(having[sign] for sign in wild)
        takers = [own & (having[c] | starred) for own, c in zip(takers, column.cells)]
    return sum(map(bool, takers))


def carried(cells: Sequence[str]) -> list[str]:
    """With the last text before each blank in its place."""
    return list(accumulate(cells, lambda last, own: own or last, initial=""))[1:]


def spread(grid: Grid) -> list[list[str]]:
    """Rows of one length, with a merged cell in each place that it covers."""
    width = max(map(len, grid.rows), default=0)
    rows = [[*map(tidy, row), *[""] * (width - len(row))] for row in grid.rows]
    inside = [m for m in grid.merges if m[0][0] < len(rows) and m[0][1] < width]
    # A title stays one cell, so that it is not taken for a header.
    titles = [m for m in inside if m[0][1] < m[1][1] and filled(rows[m[0][0]]) == 1]
    for merge in inside:
        (top, left), (bottom, right) = merge
        if merge not in titles:
            size = min(right + 1, width) - left
            for row in rows[top : bottom + 1]:
                row[left : left + size] = [rows[top][left]] * size
    return rows


def headed(grid: Grid, name: str, has_header: bool | None) -> Sheet:
    """The table below any titles and above any footnotes."""
    rows, numbers = spread(grid), list(grid.numbers)
    start = table_start(rows[:HEAD_ROWS], name, has_header, ())
    if has_header is False:
        rows.insert(start, [f"column{n + 1}" for n in range(len(rows[0]))])
        numbers.insert(start, 0)
    elif start and _is_short_header(rows[start - 1], rows[start]):
        start -= 1
    if start + 2 < len(rows) and _heads_groups(rows[start], rows[start + 1]):
        start += 1
    above = rows[start - 1] if start and any(rows[start - 1][1:]) else []
    sheet = sheet_of(name, grid, rows, numbers, start, above)
    skipped = sum(map(any, rows[: start - bool(above)]))
    note = f"Skipped {counted(skipped, 'row')} above the table."
    return replace(sheet, notes=(note,)) if skipped else sheet


def _is_short_header(upper: list[str], lower: list[str]) -> bool:
    """Whether the upper row is the header, though it leaves out some names.

    Those are of the columns before numbered rules, or of a last column of remarks.
    """
    if sum(bool(RULE_NUMBER.fullmatch(cell)) for cell in upper) > 1:
        return True
    names = upper[: filled(upper)]
    is_whole = all(names) and len(set(names)) == len(names) > 1
    return is_whole and len(names) == filled(lower) - 1 + ("" in lower[: len(names)])


def _heads_groups(upper: list[str], lower: list[str]) -> bool:
    """Whether a header has a second row, which a cell is merged into or left blank for."""
    if _roles_in(upper) and not _roles_in(lower) and not any(map(is_value, lower)):
        names = list(filter(None, upper))
        return len(set(names)) < len(names) or filled(lower) > len(names)
    is_merged = any(a and a == b for a, b in zip(upper, lower))
    spans = any(a and b in (a, "") for a, b in pairwise(upper))
    lacks_ends = not lower[0] and not lower[-1] and filled(lower) > 1
    return spans and (is_merged or lacks_ends)


def _roles_in(row: list[str]) -> list[str]:
    """Each column's role, if the row is one such as `Conditions,,Actions`."""
    roles = [ROLE_OF.get(cell.lower().rstrip(":"), cell and "?") for cell in row]
    is_marking = {"in", "out"} == set(roles) - {""}
    return carried(roles) if is_marking else []


def sheet_of(
    name: str,
    grid: Grid,
    rows: list[list[str]],
    numbers: Sequence[int],
    start: int,
    above: Sequence[str] = (),
) -> Sheet:
    """The sheet whose header is the row at `start`."""
    header, roles = rows[start], _roles_in(list(above))
    groups = [] if roles else carried(above)
    places = [n for n in range(start + 1, len(rows)) if any(rows[n])]
    if places and (marks := _roles_in(rows[places[0]])):
        roles, places = marks, places[1:]
    # A footnote has one cell, and a blank row parts it from the table.
    for end in reversed(range(1, len(places))):
        if filled(rows[places[end]]) > 1 or rows[places[end]][-1]:
            break
        if places[end] - places[end - 1] > 1:
            places = places[:end]
    own = [numbers[place] for place in places]
    formulas: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for (row, position), text in grid.formulas.items():
        formulas[position][row + 1] = text
    columns, is_marked = [], False
    for position, (title, role, group) in enumerate(
        zip_longest(header, roles, groups, fillvalue="")
    ):
        cells = [rows[place][position] for place in places]
        title = title or "".join(above[position : position + 1]) * bool(groups)
        if mark := re.match(r"(in|out) ?: ?", title):
            title, role, is_marked = title[mark.end() :], mark[1], True
        if any(cells) or title:
            column = Written(title, position, cells, own, name, role, group)
            columns.append(replace(column, formulas=formulas[position]))
    return Sheet(name, columns, "first", "marked" if is_marked else "", grid.delimiter)
