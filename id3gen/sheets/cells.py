"""A column of conditions: its type, and what each of its cells accepts.

A cell that could be read in two ways is an error, which says how to write each.
"""

import calendar
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from id3gen.errors import Id3genError
from id3gen.model.building import with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Column
from id3gen.model.dates import (
    IN_EITHER_ORDER,
    ISO,
    MONTHS,
    WEEKDAYS,
    Date,
    day_number,
    formats_of,
    order_of,
    parse_date,
)
from id3gen.model.numbers import Number, NumberFormat
from id3gen.options import Reading, Roles
from id3gen.read.cells import cells_of_objects
from id3gen.schema.numbers import format_of, is_sign, written
from id3gen.schema.spellings import accepted, categorise, whole_digits
from id3gen.sheets.grammar import (
    Band,
    BandReader,
    Parts,
    Value,
    are_worded_bands,
    is_band,
    parts_of,
    values_in,
    without_negation,
)
from id3gen.sheets.sheet import (
    IS_EXPRESSION,
    STARS,
    THE_REST,
    Sheet,
    Written,
    is_anything,
    is_date,
    is_value,
)

_OPPOSITES = [("no", "yes"), ("false", "true"), ("n", "y"), ("0", "1")]
_MONTH = "|".join(MONTHS)
# What a spreadsheet makes of 1-5 or 10-20, once it is saved as CSV.
_MANGLED = re.compile(rf"\d\d?-(?:{_MONTH})|(?:{_MONTH})-\d\d|\d\d?月\d\d?日")
_LOOKS_ORDERED = re.compile(r"[<>≤≥≦≧＜＞].*|.*\w\.\.\w.*|\d+ ?-")
_WAS_A_RANGE = (
    "is a date. A spreadsheet turns a range such as 1-5 into one; write it as 1..5."
)
_NO_CONDITION = re.compile(
    r"(?i).*\*.*|%.+|.*[^\d ]%|#[A-Z/0]+[!?]|#?N/A|〃|同上|ditto|.*(?:开头|结尾|以外)|包含.+"
    r"|(?:(?:start|begin|end)s?(?:ing)? with|contains?|like|match(?:es)?|beginnt mit)\b.+"
    r"|(?:all|any|other|rest of|alle|übrige) .+|(?:其他|其它|其余|所有).+|.* (?:except|but not) .*"
    r"|\w ?[-–] ?\w|[a-z]{2} ?[-–] ?(?:fr|sa|so)|.+ (?:to|through|bis) .+|[周星].+[至到-].+"
)
_JOINT = re.compile(r"(?i)(?:^| )(?:or|and|oder|und|&) | ?[或/] ?")
_ALL = re.compile(r"(?i)(?:all|any|alle|所有|全部) ?(?:other )?(\w{2,})")
_NON = re.compile(r"(?i)(?:non[- ]|非)(.+)")
_CALENDARS = [*WEEKDAYS], [*MONTHS], [*calendar.day_name], calendar.month_name[1:]

Limits = tuple[tuple[str, float], ...]
"""Signs and numbers, which must all hold."""


class Accepts(NamedTuple):
    """What one cell accepts."""

    values: tuple[str, ...] = ()
    bands: tuple[Limits, ...] = ()
    is_negated: bool = False
    """Then it accepts every other value that is present."""
    missing: bool = False


class Input(NamedTuple):
    column: Column
    cells: Mapping[str, Accepts]
    """Those that accept anything are left out."""


def read_input(
    column: Written, sheet: Sheet, reading: Reading, roles: Roles
) -> Input | None:
    """None if every row takes any value."""
    distinct, is_kept = dict.fromkeys(column.cells), column.name in roles.category
    parts = {}
    for cell in distinct:
        # Beside +, a minus is a value too.
        is_free = is_anything(cell) and not (cell == "-" and "+" in distinct)
        if cell in reading.missing and cell not in STARS:
            parts[cell] = Parts("", False, True)
        elif not (is_free or _means_all(cell, column.name)):
            parts[cell] = _parts(column, cell, distinct, sheet.is_dmn, is_kept)
    if not parts:
        return None
    texts = {cell: own.text for cell, own in parts.items() if own.text}
    as_number = column.name in roles.number or column.kind == "number"
    as_text = is_kept or column.kind == "string"
    if not as_text and (bands := _bands(column, texts, reading, as_number)) is not None:
        typed, limits = _ordered_column(column, bands, reading, sheet.layout)
        names = {}
    else:
        names, limits = _names(column, parts, sheet.format == "feel", is_kept), {}
        typed = _named_column(column, names, reading, as_text, roles.keep_case)
    cells = {}
    for cell, (text, is_negated, names_missing) in parts.items():
        # In FEEL null differs from every value, but is neither above nor below one.
        is_unequal = sheet.is_dmn and is_negated and not typed.is_numeric and text
        missing = not names_missing if is_unequal else names_missing and not is_negated
        cells[cell] = Accepts(
            names.get(cell, ()), limits.get(cell, ()), is_negated, missing
        )
    if not typed.is_numeric and any(a.is_negated or a.missing for a in cells.values()):
        typed = with_blank(typed)
    return Input(typed, cells)


def _means_all(cell: str, name: str) -> bool:
    """`All regions` in the column `region`."""
    noun = found[1].lower() if (found := _ALL.fullmatch(cell)) else ""
    return 0 < len(noun) <= len(name) + 2 and noun[:4] in name.lower()


def _parts(
    column: Written, cell: str, others: Collection[str], is_dmn: bool, is_kept: bool
) -> Parts:
    if (denied := _NON.fullmatch(cell)) and denied[1] in others and not is_kept:
        return Parts(denied[1], True, False)
    text, is_negated, names_missing = parts = parts_of(cell)
    if is_negated and names_missing and text and not is_dmn:
        raise column.error(cell, "may take a blank or not. Give the blank its own row.")
    if not (is_negated and re.fullmatch(r"(?i:not|nicht) [^\W\d][\w ]+", cell)):
        return parts
    # `Not Started` and `not sure` are values, but `not Gold` and `not gold` are not.
    is_named = text in others and not re.search("(?:ed|ble|t)$", text)
    is_code = text == text.upper() or text.lower() in TRUE_WORDS + FALSE_WORDS
    if is_code or (not cell[:3].istitle() and (is_named or text[0].isupper())):
        return parts
    if is_kept:
        return Parts(cell, False, False)
    raise _doubt(
        column, cell, f"may be a value or a negation. Write != {text} for all others."
    )


def _doubt(column: Written, cell: str, problem: str) -> Id3genError:
    return column.error(
        cell,
        f"{problem} If it is one value, put it in quotes. --category"
        f" {shlex.quote(column.name)} takes such cells as values.",
    )


def _names(
    column: Written, parts: Mapping[str, Parts], is_feel: bool, is_kept: bool
) -> dict[str, tuple[str, ...]]:
    """The categories that each cell names."""
    lists = {c: _listed(column, c, own) for c, own in parts.items() if own.text}
    alone = {value.text for values in lists.values() for value in values}

    def texts(cell: str, text: str, is_quoted: bool) -> list[str]:
        if is_feel and not (is_quoted or text in ("true", "false") or is_value(text)):
            raise column.error(cell, IS_EXPRESSION)
        if is_quoted or is_kept:
            return [text]
        return _run_of(text) or _bare_names(column, cell, text, alone)

    return {
        cell: tuple(text for value in values for text in texts(cell, *value))
        for cell, values in lists.items()
    }


def _listed(column: Written, cell: str, parts: Parts) -> list[Value]:
    text = parts.text
    if parts.is_negated:
        text = re.sub(r"(?i)(?: and|,) (?:not |(?:!=|<>|≠) ?)", ", ", text)
    if not (values := values_in(text)):
        raise column.error(cell, "is not a value or a list of values.")
    if any(
        without_negation(t)[0] and t != cell for t, is_quoted in values if not is_quoted
    ):
        raise _doubt(
            column, cell, "negates part of a list. Give that part its own row."
        )
    return values


def _bare_names(column: Written, cell: str, text: str, alone: set[str]) -> list[str]:
    """A text with no quotes is one value, or a list such as `NY or CA`."""
    parts = _JOINT.split(text)
    is_list = not parts[0] or not alone.isdisjoint(parts)
    is_list |= tuple(sorted(map(str.lower, parts))) in _OPPOSITES
    is_list |= " " in text and all(map(str.isupper, parts))
    if (denied := _NON.fullmatch(text)) and len(text) > 2:
        problem = f"may be a negation. Write != {denied[1]} for all other values."
    elif text.lower() in THE_REST:
        problem = "may stand for all other values. Write * for those."
    elif _NO_CONDITION.fullmatch(text):
        problem = (
            "is no condition that id3gen reads. List the values, or write * for any."
        )
    elif parts[1:] and not is_list:
        problem = "may be a list. Put commas between a list's values."
    else:
        return list(filter(None, parts))
    raise _doubt(column, cell, problem)


def _run_of(text: str) -> list[str]:
    """The days of `Mon-Fri`, or the months of `January to March`."""
    ends = re.split(r"(?i) ?[-–] ?|\.\.| to | through ", text.title())
    for names in _CALENDARS if len(ends) == 2 else ():
        if set(ends) <= set(names):
            first, last = map(names.index, ends)
            run = (names * 2)[first : first + (last - first) % len(names) + 1]
            return list(map(_case_of(text[:3]), run))
    return []


def _case_of(text: str) -> Callable[[str], str]:
    cases = (str.upper, str.title, str.lower)
    return next((case for case in cases if case(text) == text), str)


def _named_column(
    column: Written,
    names: Mapping[str, tuple[str, ...]],
    reading: Reading,
    as_text: bool,
    keep_case: bool,
) -> Column:
    texts = [text for own in names.values() for text in own]
    words = {text.lower(): text for text in texts}
    pair = next((pair for pair in _OPPOSITES if words.keys() <= set(pair)), None)
    if words and pair and not (as_text or keep_case):
        shown = [words.get(word) or _case_of(texts[0])(word) for word in pair]
        both = dict(zip(shown, (FALSE_WORDS, TRUE_WORDS)))
        return Boolean(column.name, column.position, both, missing=reading.missing)
    seen: dict[str, tuple[str, ...]] = {text: (text,) for text in texts}
    if not pair and column.kind != "string":
        seen = categorise(cells_of_objects(texts), None, (), keep_case).spellings
    return Category(
        column.name, column.position, accepted(seen), missing=reading.missing
    )


def _bands(
    column: Written, texts: Mapping[str, str], reading: Reading, as_number: bool
) -> dict[str, list[Band]] | None:
    """Each cell's alternatives, unless the cells name categories."""
    hint = f"If its cells are names, add --category {shlex.quote(column.name)}."
    if mangled := next(filter(_MANGLED.fullmatch, texts), None):
        raise column.error(mangled, f"{_WAS_A_RANGE} {hint}")
    reader, with_comma = (
        BandReader(column.name, m) for m in (reading.decimal or ".", ",")
    )
    bands = {cell: reader.bands(text) or [] for cell, text in texts.items()}
    for cell, found in bands.items() if not reading.decimal else ():
        other = with_comma.bands(texts[cell]) or [] if "," in cell else []
        if 0 < len(other) != len(found) and not all(map(_is_bare, found or other)):
            raise column.error(
                cell,
                "may have a decimal comma. If so, add --decimal , and if it is a list,"
                " put a space after each comma.",
            )
    if not as_number and not _is_ordered(bands, texts):
        return None
    if unread := [cell for cell, found in bands.items() if not found]:
        raise column.error(
            unread[0],
            "is not a number, a date, a comparison such as <18, a range such as 18-25 or"
            f" * for any value. id3gen takes no expression or time of day. {hint}",
        )
    return bands


def _ordered_column(
    column: Written, bands: dict[str, list[Band]], reading: Reading, layout: str | None
) -> tuple[Column, dict[str, tuple[Limits, ...]]]:
    cell_of = {t: c for c in reversed(bands) for band in bands[c] for _, t in band}
    typed: Column
    if dates := list(filter(is_date, cell_of)):
        if len(dates) < len(cell_of):
            raise column.error(cell_of[dates[-1]], f"among numbers {_WAS_A_RANGE}")
        typed, values = _read_dates(column, cell_of, reading)
    else:
        typed, values = read_numbers(column, cell_of, reading)
        if not all(map(str.isdecimal, cell_of)):
            _check_units(column, bands)
    limits = {
        cell: [tuple((sign, values[text]) for sign, text in band) for band in found]
        for cell, found in bands.items()
    }
    ends = {limit for own in limits.values() for band in own for limit in band}
    return typed, {c: _settled(c, own, ends, layout) for c, own in limits.items()}


def _settled(
    cell: str, bands: list[Limits], ends: set[tuple[str, float]], layout: str | None
) -> tuple[Limits, ...]:
    """`--layout` says which of two bands gets an end that they share."""
    # 60以下 takes 60 itself, unless another band starts there.
    if cell.endswith("以下") and cell[-3] not in "及)）":
        layout = "from"
    is_point = len({number for _, number in bands[0]}) < len(bands[0])
    if layout in ("from", "up-to") and not is_point:
        loser, winner = ("<=", ">=") if layout == "from" else (">=", "<=")
        opened = (
            (s[0] if s == loser and (winner, n) in ends else s, n) for s, n in bands[0]
        )
        bands = [tuple(opened), *bands[1:]]
    # As alternatives, `>=18, <25` would hold for every number.
    if list(map(len, bands)) == [1, 1]:
        (below, high), (above, low) = sorted(bands[0] + bands[1])
        if below[0] + above[0] == "<>" and low < high:
            return (bands[0] + bands[1],)
    return tuple(bands)


def _is_bare(band: Band) -> bool:
    return band[0].sign == "="


def _is_ordered(bands: Mapping[str, list[Band]], texts: Mapping[str, str]) -> bool:
    """Whole numbers and codes that are only ever named are categories."""
    every = [band for found in bands.values() for band in found]
    if not all(map(_is_bare, every)):
        return True
    if not all(bands.values()):
        unread = [texts[cell] for cell, found in bands.items() if not found]
        is_signed = any(is_band(t) or _LOOKS_ORDERED.fullmatch(t) for t in unread)
        return is_signed or are_worded_bands(texts)
    numbers = {band[0].text for band in every}
    # A 1 by itself may be a flag or a count, and a number column takes both.
    return numbers in ({"0"}, {"1"}) or any(map(_measures, numbers))


def _measures(text: str) -> bool:
    if (number := written(text)) is None:
        return True  # A date.
    if number.unit:
        return is_sign(number.unit)
    return bool(number.separators) and not whole_digits(text)


def _check_units(column: Written, bands: dict[str, list[Band]]) -> None:
    """Refuse what could be read as numbers, but hardly as its writer meant."""
    every = [(cell, band) for cell, found in bands.items() for band in found]
    ends = (written(t) for _, band in every if not _is_bare(band) for _, t in band)
    compared = {number.unit.removesuffix("s") for number in ends if number}
    for cell, band in every:
        first, *rest = filter(None, (written(text) for _, text in band))
        # In 10-20k the magnitude may belong to both ends.
        if rest and rest[0].power and not first.power and first.value("."):
            raise column.error(cell, "is abbreviated. Write the number in full.")
        is_odd = compared and first.unit.removesuffix("s") not in compared
        if first.unit.isalpha() and is_odd:
            raise column.error(cell, "is not a number, a comparison or a range.")
        may_be_list = re.fullmatch(r"\d{1,3}(,[1-9]\d\d)+", first.text)
        if _is_bare(band) and may_be_list and "." in first.plain:
            plain, spaced = (first.text.replace(",", gap) for gap in ("", ", "))
            raise column.error(cell, f"is ambiguous. Write {plain}, or {spaced}.")


def read_numbers(
    column: Written, cell_of: dict[str, str], reading: Reading
) -> tuple[Number, dict[str, float]]:
    """`cell_of` gives each number's text, and a cell that has it."""
    mark = reading.decimal or "."
    values = {t: float(t) for t in cell_of if t.isascii() and t.isdecimal()}
    numbers = list(filter(None, (written(t) for t in cell_of if t not in values)))
    values |= {number.text: number.value(mark) + 0.0 for number in numbers}
    unit = next((number.unit for number in numbers if number.unit), "")
    for number in numbers:
        cell = cell_of[number.text]
        if number.may_be_magnitude:
            raise column.error(cell, "is abbreviated. Write the number in full.")
        if number.unit and number.unit.removesuffix("s") != unit.removesuffix("s"):
            raise column.error(cell, f"is in another unit than {unit!r}.")
    for text, cell in cell_of.items() if unit == "%" else ():
        if values[text] and not re.search("[%％]", cell):
            raise column.error(
                cell,
                "has no % sign, and other cells of its column do. If a workbook shows it"
                " as a percentage, format that cell as text and type it again.",
            )
    form = replace(format_of([(number, 1) for number in numbers], mark), decimal=mark)
    typed = Number(column.name, column.position, missing=reading.missing)
    return typed if form == NumberFormat() else replace(typed, format=form), values


def _read_dates(
    column: Written, cell_of: dict[str, str], reading: Reading
) -> tuple[Date, dict[str, float]]:
    for text, cell in cell_of.items():
        if re.search(r"\d:\d", text) and not re.search(r"[ T]0?0:00(:00)?$", text):
            raise column.error(cell, "has a time, and id3gen compares whole days.")
    formats = [form for text in cell_of for form in formats_of(text) if form != ISO]
    found = []
    for order in [reading.date_order] if reading.date_order else ["dmy", "mdy"]:
        own = next((f for f in formats if order_of(f) in (None, order)), None)
        days = {text: parse_date(text, own, order).day for text in cell_of}
        found.append(
            (own, {text: day_number(day) for text, day in days.items() if day})
        )
    own, values = max(found, key=lambda pair: len(pair[1]))
    if unread := [text for text in cell_of if text not in values]:
        problem = "does not exist, or whose year lacks its century"
        raise column.error(cell_of[unread[0]], f"has a date that {problem}.")
    if found[0] != found[-1] and len(found[0][1]) == len(found[-1][1]):
        raise column.error(
            next(cell for text, cell in cell_of.items() if formats_of(text)[1:]),
            f"{IN_EITHER_ORDER}. Say which with --date-order dmy or --date-order mdy.",
        )
    return (
        Date(column.name, column.position, missing=reading.missing, format=own),
        values,
    )
