"""Tables whose header holds values or rules, turned into one rule a row.

A *grid* has one input down and one across, and each of its cells is a result:

    kg \\ zone  A  B          kg   zone  result
    <=5        1  2    ->    <=5  A     1
                             <=5  B     2

Its *side* is the columns of conditions on the left, and its *body* the columns of
results. Its *corner* is the header of the side, `kg \\ zone`. A *band* is a comparison
or a range, such as `<=5` or `5-10`, and a *value* is a bare number or date. A column's
*group* is the text above its name, where the header has two rows.

A table of *rules in columns* has the names of its conditions and results down the side,
and a column for each rule.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise
from os.path import commonprefix
from typing import NamedTuple

from id3gen.options import Roles
from id3gen.questions import Alternative
from id3gen.sheets import limits
from id3gen.sheets.grammar import is_band, is_condition
from id3gen.sheets.headers import RULE_NUMBER, role_of
from id3gen.sheets.sheet import (
    Sheet,
    SheetColumn,
    repeated_rows,
    with_outline_filled,
    without,
)
from id3gen.sheets.words import is_anything, is_value

AS_GRID = Alternative(
    "it is a grid, with a result for each row and column", {"layout": "grid"}
)
AS_COLUMNS = Alternative("each column is a rule", {"layout": "columns"})

# What parts the two names in a corner such as `kg \ zone` or `kg / zone`.
_CORNER_SLASH = re.compile(r" ?[\\╲] ?| / ")
_CROSSES = {"X", "x", "✓", "√"}
# `Price A` and `Price B` are two results, where `Zone A` and `Zone B` are the values
# of one input.
_RESULT_WORD = re.compile(
    r"(?i)(?:^|[ _])(?:price|fee|cost|rate|discount|charge|premium|points|decision|result"
    r"|outcome|action|message|reason|grade)s?(?:$|[ _(])"
    r"|preis|rabatt|gebühr|kosten|ergebnis|satz\b|价格|运费|折扣|[税费利]率|扣除数|结果|等级"
)
# The last word of a text that has several, or else its last digits.
_LAST_WORD_OR_DIGITS = re.compile(r"(?<=[ _])[^ _]+$|\d+$")
# Such as `2 children`.
_COUNT_AND_NOUN = re.compile(r"(?P<count>\d+) [^\W\d]+\.?")


def evident_layout(sheet: Sheet, roles: Roles) -> str:
    """Return `grid` or `columns` if the table surely has that layout, or else ""."""
    columns = _columns_after_first(sheet, roles)
    if len(columns) < 2:
        return ""
    if _are_numbered_rules(columns):
        return "columns"

    first, body = sheet.columns[0], _body_of(sheet)
    if len(body) < 2:
        return ""
    body_start = sheet.columns.index(body[0])
    side = with_outline_filled(sheet.columns)[:body_start]
    if repeated_rows(side):
        return ""

    # A blank corner counts too, if a heading above the body names the input across.
    if _CORNER_SLASH.search(first.name) or (not first.name and body[0].group):
        return "grid"

    bands_across = sum(is_band(column.name) for column in body) > len(body) / 2
    bands_down = first.has_bands or limits.named_limit(first) is not None
    if bands_down and (bands_across or _are_one_input(body, first)):
        return "grid"

    # A header of bands above a single row of results has a rule in each column.
    return "columns" if bands_across and len(first.cells) == 1 else ""


def value_in_header(sheet: Sheet, roles: Roles) -> str:
    """Return the header's first value or band, or "" if it has few of them.

    They must name two or more of the columns after the first, and at least half.
    """
    names = [column.name for column in _columns_after_first(sheet, roles)]
    values = [name for name in names if is_value(name) or is_band(name)]
    is_mostly_values = len(values) >= max(len(names) / 2, 2)
    return values[0] if is_mostly_values else ""


def sign_of_grid(sheet: Sheet, roles: Roles) -> str:
    """Return words for what hints at a grid or at rules in columns, or else ""."""
    if value := value_in_header(sheet, roles):
        return f"values such as {value!r} in its header"

    first, body = sheet.columns[0], _columns_after_first(sheet, roles)
    # Cells such as D1 and D2 are the ids of examples.
    has_ids = any(cell[-1:].isdigit() for cell in first.cells)
    has_names_down = len(first.cells) > 1 and not has_ids and not repeated_rows([first])
    are_words = not any(column.is_numeric for column in body)
    if has_names_down and are_words and could_be_body(body):
        return "names down its side, and the same words in each column"
    return ""


def unnamed_side(sheet: Sheet) -> SheetColumn | None:
    """Return the first column if it has names and no header, as a grid's side may."""
    first = sheet.columns[0] if sheet.columns else None
    if first and not first.name and not first.is_numeric and all(first.cells):
        return first
    return None


def _columns_after_first(sheet: Sheet, roles: Roles) -> list[SheetColumn]:
    """Return the columns after the first, less those of remarks and rule numbers.

    It returns none if the layout is already known: from DMN, from headers such as
    `in:age`, or since --label names one of these columns.
    """
    columns = [column for column in sheet.columns[1:] if not column.is_aside]
    if sheet.format or any(column.name in roles.labels for column in columns):
        return []
    return columns


def _are_numbered_rules(columns: Sequence[SheetColumn]) -> bool:
    """Whether they are called `Rule 1`, `Rule 2` and so on, perhaps ending in `Else`."""
    names = [column.name for column in columns]
    n_rules = len(names) - 1 if is_anything(names[-1]) else len(names)
    matches = filter(None, map(RULE_NUMBER.fullmatch, names))
    numbers = [int(match["number"]) for match in matches]
    if numbers != list(range(1, n_rules + 1)):
        return False

    # A name as short as `R1` could be any column's, so its cells must look like a rule's.
    looks_like_rule = any(is_condition(c) or c in _CROSSES for c in columns[0].cells)
    return looks_like_rule or len(names[0]) > len("R12")


def _are_one_input(body: Sequence[SheetColumn], first: SheetColumn) -> bool:
    """Whether the body's names are the values of one input.

    They are if they share a prefix, as `Zone A` and `Zone B` do, or if they stand under
    one heading that the table's `first` column does not, and name no results.
    """
    prefix = _shared_prefix(body)
    endings = [column.name.removeprefix(prefix) for column in body]
    if prefix and all(" " not in ending or is_band(ending) for ending in endings):
        return True

    groups = {column.group for column in body}
    has_own_heading = len(groups) == 1 and groups.isdisjoint(["", first.group])
    names_results = any(_RESULT_WORD.search(column.name) for column in body)
    return has_own_heading and not names_results


def could_be_body(columns: Sequence[SheetColumn]) -> bool:
    """Whether these columns could be a grid's body: all numbers, or with shared words."""
    if len(columns) < 2:
        return False
    if any(column.is_numeric for column in columns):
        return all(any(map(is_value, column.distinct)) for column in columns)
    return all(set(a.distinct) & set(b.distinct) for a, b in pairwise(columns))


def _body_of(sheet: Sheet) -> list[SheetColumn]:
    """Return the columns on the right that would hold the results, if it were a grid."""
    first, *others = sheet.columns
    others = [column for column in others if not column.is_aside]
    # Where the header has numbers, the body starts at the first name with a digit.
    if any(is_band(column.name) or is_value(column.name) for column in others):
        return list(dropwhile(lambda c: not re.search(r"\d", c.name), others))

    # Otherwise the side takes in every column of bands, or of limits such as `max kg`.
    columns = [first, *others]
    side_width = 1
    for width, column in enumerate(columns, start=1):
        if limits.named_limit(column) or any(map(is_band, column.distinct)):
            side_width = width

    # It grows until it tells the rows apart, but leaves two columns for the body.
    filled = with_outline_filled(columns)
    widest_side = len(columns) - 2
    while side_width < widest_side and repeated_rows(filled[:side_width]):
        side_width += 1

    # It does not stop between the two ends of a range.
    if side_width < widest_side:
        last_of_side, first_of_body = filled[side_width - 1], filled[side_width]
        if limits.are_ranges(last_of_side, first_of_body):
            side_width += 1
    return columns[side_width:]


def _shared_prefix(columns: Sequence[SheetColumn]) -> str:
    """Return the words that all their names start with, or "" if there are none.

    `Zone A` and `Zone B` give "Zone ", and `Q1` and `Q2` give "Q". A word for a result,
    such as `Price`, does not count.
    """
    names = [column.name for column in columns]
    # The `up to` of `up to 5` belongs to the band.
    if any(map(is_band, names)):
        return ""
    # `Zone 10` and `Zone 11` share "Zone 1", which ends within a word.
    prefix = _LAST_WORD_OR_DIGITS.sub("", commonprefix(names))
    are_numbered = all(name.removeprefix(prefix).isdigit() for name in names)
    is_whole_word = prefix.endswith((" ", "_")) or are_numbered
    return prefix if is_whole_word and not _RESULT_WORD.search(prefix) else ""


def transposed(sheet: Sheet) -> Sheet:
    """Return a table of rules in columns as one of rules in rows.

    Each of its lines becomes a column. A heading such as `Conditions` or `Actions` gives
    its role, `in` or `out`, to the lines from there on.
    """
    lines = _lines_of(sheet)
    rows = range(1, len(lines[0].cells) + 1)
    columns: list[SheetColumn] = []
    current_role = ""
    for section, name, cells in lines:
        current_role = role_of(section) or current_role
        is_heading = role_of(name) and set(cells) <= {"", name}
        if is_heading:
            current_role = role_of(name)
            continue

        # A line of crosses is an action, which the rules with a cross take.
        role, used = current_role, set(cells) - {"", "-"}
        if len(used) == 1 and used <= _CROSSES:
            role, cells = "out", ["true" if cell in used else "false" for cell in cells]
        columns.append(SheetColumn(name, len(columns), cells, rows, sheet.name, role))
    return sheet.read_as(columns, "Each column is a rule, counted as a row from 1.")


class _Line(NamedTuple):
    """One row of a table of rules in columns, such as `If | age | <18 | >=18`."""

    section: str
    name: str
    cells: list[str]


def _lines_of(sheet: Sheet) -> list[_Line]:
    """Return the rows of a table of rules in columns.

    The header is the first of them, unless it only numbers the rules.
    """
    used = [column for column in sheet.columns if any(column.cells)]
    numbered = [i for i, c in enumerate(used) if RULE_NUMBER.fullmatch(c.name)]
    # The lines' names stand just before the first rule, which is never the first column.
    first_rule = max(numbered[0], 1) if numbered else 1
    names, rules = used[first_rule - 1], used[first_rule:]
    # A column before that of the names may say where the conditions and results start.
    sections = used[0].cells if first_rule > 1 else [""] * len(names.cells)
    rows = zip(sections, names.cells, *(rule.cells for rule in rules))
    lines = [_Line(section, name, cells) for section, name, *cells in rows]

    # The titles 1, 2, 3 number the rules too, unless numbers stand beneath them.
    titles = [rule.name for rule in rules]
    counts_from_one = titles == [str(n + 1) for n in range(len(rules))]
    if numbered or (counts_from_one and not is_value(used[-1].cells[0])):
        return lines
    return [_Line("", names.name, titles), *lines]


def unpivoted(sheet: Sheet, result_name: str) -> Sheet:
    """Return a grid as a table with one rule for each filled cell of its body."""
    body = _body_of(sheet) or sheet.columns[1:]
    *side, corner = without(sheet.columns, *body)
    name_down, name_across = _names_of_inputs(corner, body)
    side.append(replace(corner, name=name_down))

    # Each rule comes from one cell, which is given by its row's index and its column.
    origins = [
        (index, column)
        for index in range(len(sheet.rows))
        for column in body
        if column.cells[index] and not is_anything(column.cells[index])
    ]
    rows = [sheet.rows[index] for index, _ in origins]

    columns = []
    for column in side:
        cells = [column.cells[index] for index, _ in origins]
        columns.append(replace(column, cells=cells, rows=rows, role="in"))

    # The header and the body give new columns, each as (name, role, cells).
    titles = [column.name for column in body]
    condition_of = dict(zip(body, _conditions_across(titles, _shared_prefix(body))))
    added = [
        (name_across, "in", [condition_of[column] for _, column in origins]),
        (result_name, "out", [column.cells[index] for index, column in origins]),
    ]
    # Where titles repeat under several groups, the header's upper row is an input too.
    if len(set(titles)) < len(titles) and len({column.group for column in body}) > 1:
        added.insert(0, ("group", "in", [column.group or "*" for _, column in origins]))
    for position, (name, role, cells) in enumerate(added, start=body[0].position):
        columns.append(SheetColumn(name, position, cells, rows, sheet.name, role))

    explanation = (
        f"The table is a grid. Its header gives the input {name_across!r}, and its cells"
        f" give {result_name!r}. A corner such as 'weight \\ zone' names the inputs, and"
        " --label the result."
    )
    return sheet.read_as(columns, explanation)


def _names_of_inputs(
    corner: SheetColumn, body: Sequence[SheetColumn]
) -> tuple[str, str]:
    """Return the names of a grid's input down and of its input across.

    If the corner does not name the one across, a heading above the body does, or else
    the prefix of the body's names.
    """
    down, *after_slash = _CORNER_SLASH.split(corner.name, maxsplit=1)
    across = after_slash[0] if after_slash else ""
    groups = {column.group for column in body}
    heading = body[0].group if len(groups) == 1 and corner.group not in groups else ""
    prefix = _shared_prefix(body).strip(" _")
    return down or "row", across or heading or prefix or "column"


def _conditions_across(titles: Sequence[str], prefix: str) -> list[str]:
    """Return the condition that each title of a grid's body stands for.

    `Zone A` gives the list `"Zone A", "A"`, so that an input may have either text.
    `2 children` likewise also takes 2, and `Age <18` gives just `<18`.
    """
    short_titles = [title.removeprefix(prefix) for title in titles]
    counts = [_COUNT_AND_NOUN.fullmatch(short) for short in short_titles]
    if all(counts) and not all(map(is_value, short_titles)):
        short_titles = [match["count"] for match in counts if match]
    return [
        short if short == title or is_condition(short) else f'"{title}", "{short}"'
        for title, short in zip(titles, short_titles)
    ]
