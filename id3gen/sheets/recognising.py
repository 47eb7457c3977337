"""Whether a table holds written rules, or examples to learn from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import prod

from id3gen.errors import Id3genError
from id3gen.model.cells import is_number
from id3gen.options import Reading, Roles
from id3gen.sheets import brackets, grids, layouts
from id3gen.sheets.grammar import (
    are_serials,
    are_worded_bands,
    is_band,
    span_of,
)
from id3gen.sheets.sheet import (
    ANY_WORDS,
    MAY_BE_ANYTHING,
    STARS,
    THE_REST,
    Sheet,
    Written,
    dead_rows,
    in_runs,
    is_anything,
    repeats,
)

# A sample has stars in a smaller share of its cells, and a larger share of dead rows.
_MANY_STARS, _MANY_DEAD = 0.2, 0.1
_FEW_DEAD, _FEW_NUMBERS, _FEW_COUNTS = 3, 12, 5
_JUDGED_CELLS = 40
# So many columns and rows, mostly filled and with no sign of anything, are a sample's.
_WIDE, _LONG = 10, 40
_COUNT = re.compile("(?i)freq(?:uency)?|count|计数|频数")
_AMOUNT = re.compile(r"(?!\D+\d$).*\d")
_CODES = re.compile(r"[A-Z]{1,3}(?:(?:, ?| or )[A-Z]{1,3})+|(?:!=|<>|≠).+")
# A sample may well have such a value, but seldom in a table of one or two conditions.
_PHRASE = re.compile(
    r"[^\W\d]+(?:(?:, |、| or )[^\W\d]+)+|[A-Z]?[a-z]+ \W?[\d,.]+00|(?i:all \w+s|rest of .+)"
    r"|(?:Mon|Tue|Fri|Sat|Jan|Apr|Jul|Oct)\w* ?[-–] ?[A-Z][a-z]+|(?i:non-|not )[A-Z]{2,3}"
)

Columns = Sequence[Written]


def is_written(sheet: Sheet, reading: Reading, roles: Roles) -> bool:
    """Raises where it could be either, and the two would answer an input differently."""
    if sheet.format == "marked" or (sheet.rows and grids.turned(sheet, roles)):
        return True
    columns = [c for c in sheet.columns if c.name not in roles.ignore and any(c.cells)]
    columns = [c for c in columns if c.name in roles.labels or not c.is_aside]
    if columns[1:] and (before := layouts.results_first(columns, roles)):
        ranges = brackets.limits_in(columns[-2:], roles)
        is_chain = _adjoin(*ranges[0]) if ranges and ranges[0][1:] else True
        if is_chain and len(before) <= 2:
            return True
    results = [c for c in columns if c.name in roles.labels] or columns[-1:]
    conditions = [column for column in columns if column not in results]
    if not conditions:
        return False
    if sheet.is_dmn:
        return not any(map(_is_measured, conditions[:1]))
    banded = [c for c in conditions if c.name not in roles.category and _has_bands(c)]
    # Among bare numbers or dates, a dash is a gap.
    dashed = [
        c for c in conditions if c in banded or not all(map(_AMOUNT.match, _named(c)))
    ]
    stars = _cells_among(conditions, STARS, reading.missing)
    words = _cells_among(conditions, ANY_WORDS, reading.missing)
    dashes = _cells_among(dashed, MAY_BE_ANYTHING, reading.missing)
    wild = stars | words | dashes
    if not wild and _is_survey(conditions, banded, columns[-1]):
        return False
    # What follows the last sign of a condition may be further results.
    signed = (
        n for n, c in enumerate(conditions, 1) if c in banded or wild & {*c.cells}
    )
    leading = conditions[: max(signed, default=0)]
    if stars and _has_starred_rules(conditions, leading, banded, stars | words):
        return True
    tested = leading if leading and not _has_dead(leading, wild, 0) else conditions
    if _has_limits(conditions, results[-1], roles):
        return True
    few_dead = _FEW_DEAD if wild else 0
    if any(map(_is_measured, tested)) or _has_dead(tested, wild, few_dead):
        return False
    last = {column.cells[-1] for column in tested}
    worded = [column for column in tested if words & set(column.cells)]
    if len(worded) > 1 or any(wild & set(column.cells) for column in banded):
        return True
    if words & last or (last <= wild and len(tested) > 1):
        return True
    if banded and _has_banded_rules(tested, banded, results[-1]):
        return True
    if doubt := _doubt(tested, results[-1], words, dashes):
        raise Id3genError(
            f"{sheet.name} may hold written rules or examples, since it has {doubt}. Add"
            " --method table if each row is a rule, or --method classic or --method pruned"
            " to learn from the rows."
        )
    return False


def _is_survey(conditions: Columns, banded: Columns, last: Written) -> bool:
    """A sample may have an age group among its many columns, or beside its counts."""
    if _COUNT.fullmatch(last.name) and all(map(str.isdecimal, last.cells)):
        return True
    cells = [cell for column in conditions for cell in column.cells]
    is_large = len(conditions) >= _WIDE and len(last.cells) >= _LONG
    is_filled = cells.count("") < len(cells) / 2
    return is_large and is_filled and len(banded) < len(conditions) / 4


def _cells_among(
    columns: Columns, signs: Iterable[str], missing: Sequence[str]
) -> set[str]:
    """The cells that are such signs. Stars may also be ratings, or flag a footnote."""
    wanted, found = set(signs).difference(map(str.lower, missing)), set()
    for column in columns:
        cells = set(column.cells)
        if not ({"**", "+"} & cells or cells.difference(STARS) == {""}):
            found |= {cell for cell in cells if cell.lower() in wanted}
    return found


def _has_starred_rules(
    conditions: Columns, leading: Columns, banded: Columns, wild: set[str]
) -> bool:
    """Or else a star marks a missing value in a sample."""

    def is_dense(columns: Columns) -> bool:
        rows = zip(*(column.cells for column in columns))
        stars = [sum(cell in wild for cell in row) for row in rows]
        share = sum(stars) / len(stars) / len(columns)
        return len(columns) in stars or share >= _MANY_STARS

    if is_dense(conditions) or (is_dense(leading) and not _has_dead(leading, wild, 0)):
        return True
    # Rules may list many codes of one column, but they give bands for measurements.
    numbers = [set(filter(is_number, set(column.cells))) for column in conditions]
    many = [each for each in numbers if len(each) > _FEW_NUMBERS]
    if len(many) > 1 or any("." in number for each in many for number in each):
        return bool(banded) and not _has_dead(leading, wild, _FEW_DEAD)
    return bool(banded) or not _has_dead(conditions, wild, _FEW_DEAD)


def _has_dead(columns: Columns, wild: set[str], few: int) -> bool:
    most = max(few, _MANY_DEAD * len(columns[0].cells))
    return repeats(columns) > most or dead_rows(columns, wild) > most


def _named(column: Written) -> list[str]:
    return [c for c in dict.fromkeys(column.cells) if c and not is_anything(c)]


def _is_measured(column: Written) -> bool:
    """Whether it has many bare numbers, which are not codes of one length nor a count."""
    texts = set(filter(is_number, set(column.cells)))
    if len(texts) <= _FEW_NUMBERS:
        return False
    numbers = list(map(float, texts))
    is_count = max(numbers) - min(numbers) < 3 * len(texts)
    is_whole = all(map(float.is_integer, numbers))
    return not is_whole or not (is_count or len(set(map(len, texts))) == 1)


def _has_bands(column: Written) -> bool:
    """Not a few readings such as `<0.5` among measurements, nor scores such as 3-1."""
    if are_serials(cells := _named(column)):
        return False
    cells = cells[:_JUDGED_CELLS]
    others = [cell for cell in cells if not span_of(cell)]
    bands = len(cells) - len(others)
    is_few = len(others) <= _FEW_COUNTS and not any("." in cell for cell in others)
    if sum(map(is_band, cells)) > bands * 0.7 and (is_few or bands >= len(others)):
        return True
    return are_worded_bands(cells)


def _has_banded_rules(tested: Columns, banded: Columns, result: Written) -> bool:
    """Examples have a few bands that recur, several columns and a few classes.

    That guess is safe, since their tree gives no answer for a number.
    """
    rows = len(result.cells)
    for column in banded:
        spans = sorted(filter(None, map(span_of, set(column.cells))))
        if len(spans) > rows / 3 and any(a[1] > b[0] for a, b in pairwise(spans)):
            return True
    answers = set(result.cells)
    is_amounts = all(re.search(r"\d", cell) for cell in answers) and answers - {*"01"}
    is_complete = rows == prod(len(set(column.cells)) for column in tested)
    is_short = len(tested) <= (1 if len(answers) <= 2 < rows else 2)
    return bool(is_amounts or result.role or is_complete or is_short)


def _is_outlined(columns: Columns) -> bool:
    """Whether the rows are grouped by each column in turn, as an author would list them."""
    rows = list(zip(*(column.cells for column in columns)))
    is_grouped = all(in_runs(row[:n] for row in rows) for n in range(1, len(columns)))
    return is_grouped and repeats(columns[:1]) > 1


def _has_limits(conditions: Columns, result: Written, roles: Roles) -> bool:
    """Whether columns such as `from` and `to`, or `up to`, cut an input into brackets."""
    if not (found := brackets.limits_in(conditions, roles)):
        # No two neighbouring brackets have one result.
        if all(a != b for a, b in pairwise(result.cells)):
            brackets.settled_limits(conditions, result, roles)
        return False
    limits = [limit.column for own in found for limit in own]
    leading = conditions[: conditions.index(found[0][-1].column) + 1]
    if any(_is_measured(column) for column in leading if column not in limits):
        return False
    if len(found[0]) == 2:
        return _adjoin(*found[0])
    return any(brackets.rising(limits[0], own) for own in (leading, conditions))


def _adjoin(first: brackets.Bound, second: brackets.Bound) -> bool:
    """Whether most ranges start where another ends, as no day's temperatures would."""
    low, high = sorted((first, second), key=lambda limit: limit.sign[0] == "<")
    spans = brackets.spans_of(low.column, high.column)
    starts = {start for start, _ in spans}
    steps = (0, 1, 0.1, 0.01, 0.001)
    met = sum(any(round(end + step, 6) in starts for step in steps) for _, end in spans)
    crossed = sum(a[1] > b[0] for a, b in pairwise(spans))
    if not crossed:
        return met >= (len(spans) - 1) / 2 or len(spans) > 2
    is_few = len(starts) <= _FEW_NUMBERS and len(spans) < 1.5 * len(starts)
    return is_few and met >= len(spans) / 2


def _are_names(cells: Sequence[str]) -> bool:
    """As `Salem, OR` is beside `Bend, OR`. Lists in a lone condition would share no item."""
    items = [cell.split(", ") for cell in cells]
    words = Counter(word for cell in cells for word in set(re.split(r",? ", cell)))
    return any(words[item] > 1 for own in items if own[1:] for item in own)


def _doubt(tested: Columns, result: Written, words: set[str], dashes: set[str]) -> str:
    """What a written table would mean something by, and a sample might hold as well."""
    cells = [cell for column in tested for cell in column.cells]
    last = {column.cells[-1].lower() for column in tested}
    if words:
        return f"the word {min(words)!r}"
    if sum(cell in dashes for cell in cells) >= _MANY_STARS * len(cells):
        return f"many cells of just {min(dashes)!r}"
    # With no other blank, a tree too gives that row's result to all that is left.
    is_plain = last == {""} and (len(tested) == 1 or cells.count("") == len(tested))
    if last <= {"", *THE_REST, *dashes} and result.cells[-1] and not is_plain:
        return "a last row that may stand for all other cases"
    if len(tested) == 1 and _are_names(cells):
        return ""
    is_short, is_outlined = len(tested) <= 2, _is_outlined(tested)
    # Among hundreds of names, one is bound to look like a list.
    kinds = (dict.fromkeys(column.cells) for column in tested)
    for cell in (cell for own in kinds if len(own) <= 2 * _LONG for cell in own):
        is_phrase = _PHRASE.fullmatch(cell) or (is_short and cell.lower() in THE_REST)
        if _CODES.fullmatch(cell) or (is_phrase and (is_short or is_outlined)):
            return f"the cell {cell!r}"
    is_banded = is_outlined and any(map(_has_bands, tested))
    return "bands, and rows in order" if is_banded else ""
