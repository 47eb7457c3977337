"""Tables whose header holds values or rules, turned into one rule a row.

A grid has one input down and one across, and each of its cells is a result:

    kg \\ zone  A  B          kg   zone  result
    <=5        1  2    ->    <=5  A     1
                             <=5  B     2

A table of rules in columns has its conditions and results down the side.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise
from os.path import commonprefix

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

_CORNER = re.compile(r" ?[\\╲] ?| / ")
_CROSSES = {"X", "x", "✓", "√"}
# `Price A` and `Price B` are two results, where `Zone A` and `Zone B` are an input's values.
_RESULT_WORD = re.compile(
    r"(?i)(?:^|[ _])(?:price|fee|cost|rate|discount|charge|premium|points|decision|result"
    r"|outcome|action|message|reason|grade)s?(?:$|[ _(])"
    r"|preis|rabatt|gebühr|kosten|ergebnis|satz\b|价格|运费|折扣|[税费利]率|扣除数|结果|等级"
)
# A longer header than R12 spells out that it is a rule.
_SHORT_RULE_NUMBER = 3


def evident_layout(sheet: Sheet, roles: Roles) -> str:
    """Return `grid` or `columns` if the header surely holds values or rules, or nothing."""
    headed = _headed_columns(sheet, roles)
    if len(headed) < 2:
        return ""
    if _are_numbered_rules(headed):
        return "columns"

    first, body = sheet.columns[0], _body_of(sheet)
    if len(body) < 2:
        return ""
    side = with_outline_filled(sheet.columns)[: sheet.columns.index(body[0])]
    if repeated_rows(side):
        return ""

    bands_across = sum(is_band(column.name) for column in body) > len(body) / 2
    bands_down = first.has_bands or limits.named_limit(first) is not None
    has_corner = _CORNER.search(first.name) or (not first.name and body[0].group)
    if has_corner or (bands_down and (bands_across or _are_one_input(body, first))):
        return "grid"
    return "columns" if bands_across and len(first.cells) == 1 else ""


def value_in_header(sheet: Sheet, roles: Roles) -> str:
    """Return a number or a band from the header, if it has several and ends with one."""
    names = [column.name for column in _headed_columns(sheet, roles)]
    values = [name for name in names if is_value(name) or is_band(name)]
    is_mostly_values = len(values) >= max(len(names) / 2, 2)
    return values[0] if is_mostly_values else ""


def sign_of_grid(sheet: Sheet, roles: Roles) -> str:
    """Describe what makes it look like a grid or like rules in columns, if anything does."""
    if value := value_in_header(sheet, roles):
        return f"values such as {value!r} in its header"
    first, body = sheet.columns[0], _headed_columns(sheet, roles)
    is_numbered = any(cell[-1:].isdigit() for cell in first.cells)
    has_names_down = not is_numbered and not repeated_rows([first])
    are_words = not any(column.is_numeric for column in body)
    if has_names_down and are_words and could_be_body(body) and len(first.cells) > 1:
        return "names down its side, and the same words in each column"
    return ""


def unnamed_side(sheet: Sheet) -> SheetColumn | None:
    """Return a first column of names that has no header, as a grid with a blank corner has."""
    first = sheet.columns[0] if sheet.columns else None
    if first and not first.name and not first.is_numeric and all(first.cells):
        return first
    return None


def _headed_columns(sheet: Sheet, roles: Roles) -> list[SheetColumn]:
    """Return the columns after the first, unless marks or --label say what they are."""
    columns = [column for column in sheet.columns[1:] if not column.is_aside]
    if sheet.format or any(column.name in roles.labels for column in columns):
        return []
    return columns


def _are_numbered_rules(columns: Sequence[SheetColumn]) -> bool:
    """Whether they are called `Rule 1`, `Rule 2` and so on, perhaps with a last `Else`."""
    names = [column.name for column in columns]
    n_rules = len(names) - 1 if is_anything(names[-1]) else len(names)
    numbers = [int(found[1]) for found in map(RULE_NUMBER.fullmatch, names) if found]
    if numbers != list(range(1, n_rules + 1)):
        return False
    has_marks = any(is_condition(c) or c in _CROSSES for c in columns[0].cells)
    return has_marks or len(names[0]) > _SHORT_RULE_NUMBER


def _are_one_input(body: Sequence[SheetColumn], first: SheetColumn) -> bool:
    """Whether the names share a word, as `Zone A` and `Zone B` do, or stand under one."""
    groups = {column.group for column in body}
    is_grouped = len(groups) == 1 and groups.isdisjoint(["", first.group])
    names_results = any(_RESULT_WORD.search(column.name) for column in body)
    stem = _stem(body)
    labels = [column.name.removeprefix(stem) for column in body]
    are_short = all(" " not in label or is_band(label) for label in labels)
    return (bool(stem) and are_short) or (is_grouped and not names_results)


def could_be_body(columns: Sequence[SheetColumn]) -> bool:
    """Whether these columns are of one kind: all numbers, or words that they share."""
    if len(columns) < 2:
        return False
    if any(column.is_numeric for column in columns):
        return all(any(map(is_value, column.distinct)) for column in columns)
    return all(set(a.distinct) & set(b.distinct) for a, b in pairwise(columns))


def _body_of(sheet: Sheet) -> list[SheetColumn]:
    """Return the columns on the right that would hold the results, if it were a grid."""
    first, *columns = sheet.columns
    columns = [column for column in columns if not column.is_aside]
    if any(is_band(column.name) or is_value(column.name) for column in columns):
        return list(
            dropwhile(lambda column: not re.search(r"\d", column.name), columns)
        )

    # The side has every column of ranges, and enough columns to tell the rows apart.
    start = 0
    for place, column in enumerate(columns):
        if limits.named_limit(column) or any(map(is_band, column.distinct)):
            start = place + 1
    filled = with_outline_filled([first, *columns])
    while start < len(columns) - 2 and repeated_rows(filled[: start + 1]):
        start += 1
    if start < len(columns) - 2 and limits.are_ranges(filled[start], filled[start + 1]):
        start += 1  # The side ends with the two limits of a range.
    return columns[start:]


def _stem(columns: Sequence[SheetColumn]) -> str:
    """Return the word that all their names start with, as in `Zone A` and `Zone B`."""
    names = [column.name for column in columns]
    if any(map(is_band, names)):  # The `up to` of `up to 5` belongs to the band.
        return ""
    stem = re.sub(r"(?<=[ _])[^ _]+$|\d+$", "", commonprefix(names))
    are_numbered = all(name.removeprefix(stem).isdigit() for name in names)
    is_word = stem.endswith((" ", "_")) or are_numbered
    return stem if is_word and not _RESULT_WORD.search(stem) else ""


def transposed(sheet: Sheet) -> Sheet:
    """Return a table of rules in columns as one of rules in rows."""
    used = [column for column in sheet.columns if any(column.cells)]
    numbered = [
        n for n, column in enumerate(used) if RULE_NUMBER.fullmatch(column.name)
    ]
    first_rule = max(numbered[0], 1) if numbered else 1
    names, rules = used[first_rule - 1], used[first_rule:]
    # A column before that of the names may say where the conditions and results start.
    sections = used[0].cells if first_rule > 1 else [""] * len(names.cells)

    lines = list(zip(sections, names.cells, *(rule.cells for rule in rules)))
    titles = [rule.name for rule in rules]
    is_counted = titles == [str(n + 1) for n in range(len(rules))]
    if not numbered and not (is_counted and not is_value(lines[0][-1])):
        lines.insert(0, ("", names.name, *titles))

    columns: list[SheetColumn] = []
    rows, role = range(1, len(rules) + 1), ""
    for section, name, *cells in lines:
        role = role_of(section) or role
        marks = set(cells) - {"", "-"}
        if role_of(name) and set(cells) <= {"", name}:
            role = role_of(name)
        elif len(marks) == 1 and marks <= _CROSSES:  # A cross marks an action to take.
            truths = ["true" if cell in marks else "false" for cell in cells]
            columns.append(SheetColumn(name, len(columns), truths, rows, sheet.name, "out"))
        else:
            columns.append(SheetColumn(name, len(columns), cells, rows, sheet.name, role))
    return sheet.read_as(columns, "Each column is a rule, counted as a row from 1.")


def unpivoted(sheet: Sheet, result_name: str) -> Sheet:
    """Return a grid as a table with one rule for each of its filled cells."""
    body = _body_of(sheet) or sheet.columns[1:]
    *side, corner = without(sheet.columns, *body)
    name_down, name_across = _names_of_inputs(corner, body)
    side.append(replace(corner, name=name_down))

    places = [
        (place, column)
        for place in range(len(sheet.rows))
        for column in body
        if column.cells[place] and not is_anything(column.cells[place])
    ]
    rows = [sheet.rows[place] for place, _ in places]
    titles = [column.name for column in body]
    value_of = dict(zip(body, _values_across(titles, _stem(body))))
    across = [value_of[column] for _, column in places]
    results = [column.cells[place] for place, column in places]

    columns = []
    for column in side:
        cells = [column.cells[place] for place, _ in places]
        columns.append(replace(column, cells=cells, rows=rows, role="in"))
    position = body[0].position
    # Where names repeat under several groups, the header's upper row is an input too.
    if len(set(titles)) < len(titles) and len({column.group for column in body}) > 1:
        groups = [column.group or "*" for _, column in places]
        columns.append(SheetColumn("group", position, groups, rows, sheet.name, "in"))
        position += 1
    columns.append(SheetColumn(name_across, position, across, rows, sheet.name, "in"))
    columns.append(SheetColumn(result_name, position + 1, results, rows, sheet.name, "out"))
    reading = (
        f"The table is a grid. Its header gives the input {name_across!r}, and its cells"
        f" give {result_name!r}. A corner such as 'weight \\ zone' names the inputs, and"
        " --label the result."
    )
    return sheet.read_as(columns, reading)


def _names_of_inputs(corner: SheetColumn, body: Sequence[SheetColumn]) -> tuple[str, str]:
    """Return the names of a grid's input down and of its input across."""
    down, *across = _CORNER.split(corner.name, maxsplit=1)
    groups = {column.group for column in body}
    heading = body[0].group if len(groups) == 1 and corner.group not in groups else ""
    stem = _stem(body).strip(" _")
    return down or "row", "".join(across) or heading or stem or "column"


def _values_across(titles: Sequence[str], stem: str) -> list[str]:
    """Return the conditions that a grid's columns stand for.

    `Zone A` also takes just `A`, and `2 children` takes just 2.
    """
    shorts = [title.removeprefix(stem) for title in titles]
    numbers = [re.fullmatch(r"(\d+) [^\W\d]+\.?", short) for short in shorts]
    if all(numbers) and not all(map(is_value, shorts)):
        shorts = [found[1] for found in numbers if found]
    return [
        short if short == title or is_condition(short) else f'"{title}", "{short}"'
        for title, short in zip(titles, shorts)
    ]
