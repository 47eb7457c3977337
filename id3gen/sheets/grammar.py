"""The forms that a condition may take: `NY, CA`, `not NY`, `<18`, `18-25`, `< 18 or blank`."""

import math
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from id3gen.schema.numbers import written
from id3gen.sheets.sheet import is_anything, is_value, size_of

_SIGNS = str.maketrans(
    {"≤": "<=", "≦": "<=", "⩽": "<=", "≥": ">=", "≧": ">=", "⩾": ">="}
    | dict(zip("＜＞＝～〜－（）［］＋，\n", "<>=~~-()[]+,;"))
)
_NOT = re.compile(
    r"(?i)(?:(?:all|any|anything|everything) (?:but|except)|not in|is not|not|except"
    r"|excluding|other than|nicht|außer)(?:\s+|(?=\())|(?:!=|！＝|<>|＜＞|[≠!]|不是|不等于)\s*"
)
_BLANK = (
    r"\?|(?:is )?(?:blank|empty|null|missing)|\((?:blanks?|empty|leer|空)\)|leer|为?空"
)
_OR = r"\s*(?:[,;\n]| or | oder |或)\s*"
_OR_BLANK = re.compile(rf"(?i)^(?:{_BLANK})(?:{_OR}|$)|{_OR}(?:{_BLANK})$")
_DATE = re.compile(r'(?:date\(|@)"([^"]*)"\)?')
_WRAPPED = re.compile(r"(?is)(?:in\s*)?\((.*)\)|\{(.*)\}|(?:in\s*)?\[(.*)\]")
_VALUE = re.compile(
    r"""(?s)\s*(?:"([^"]+)"|“([^”]+)”|'([^']+)'|([^"“\s,，、;|][^,，、;|\n]*?))"""
    r"[^\S\n]*(?:[,，、;|\n]|\Z)"
)
# Each sign, with what may stand for it before a value and after one.
_COMPARISONS = {
    "<=": (
        "<=|=<|up to|at most|no more than|on or before|until|bis(?: zu)?|hasta|不超过|小于等于",
        r"(?:or|and) (?:less|fewer|under|below|younger|earlier|lower)|及?以下|以内",
    ),
    ">=": (
        ">=|=>|at least|no less than|on or after|from|since|ab|von|不低于|大于等于",
        r"\+|(?:or|and|&) (?:more|over|above|up|older|later|higher|greater)|und mehr|et plus|o más|及?以上",
    ),
    "<": (
        "<|under|below|(?:less|fewer|younger) than|before|(?:bis )?unter|m(?:oins|enos) de|不[满足]|[小低]于",
        r"\(不含\)以下|以下\(不含\)",
    ),
    ">": (
        ">|over|above|(?:more|greater|older) than|after|über|mehr als|plus de|más de|超过|[大高]于",
        r"\(不含\)以上|以上\(不含\)",
    ),
    "=": ("==?|", "$^"),
}
_PREFIXES, _SUFFIXES = (
    re.compile(form.format("|".join(f"({w[side]})" for w in _COMPARISONS.values())))
    # A word ends before its value, or the code AB12 would be German for `from 12`.
    for side, form in enumerate(
        [r"(?i)(?:{})(?!(?<=[a-z])\w) ?(.+)", r"(?i)(.+?) ?(?:{})"]
    )
)
_THROUGH = re.compile(
    r"(?i)\.\.\.?|[-–—~…至到]| to | through | bis | [àa] | and |&&?|且|(?<! or) (?=[<>])"
)
_BRACKETS = re.compile(r"([\[(\]])(.+?)(?:\.\.|, |;|,)(.+)([\])\[])")
_ALTERNATIVES = [
    re.compile(r"(?i), |[、;|或]| or (?=[^a-z])| oder "),
    re.compile(r"[,、;|]"),
]
_LONGEST_CONDITION, _LONGEST_BAND = 10_000, 60
_PLAIN_RANGE = re.compile(r"([0-9]+)(?:-|\.\.)([0-9]+)")
# What is surely meant as a band, even if it cannot be read.
_SIGNED = re.compile(
    r"[<>≤≥≦≧＜＞]\D{0,4}\d|\d.*以[上下内]|^\d\d?:\d\d ?(?:[-–~]|to) ?\d+:"
)
_SERIAL, _FEW_SERIALS = re.compile(r"(\d+)-\d{3,}"), 12
_CODE = re.compile(r"0\d+-\d+|\d+-0\d+")
_TWO_NUMBERS = re.compile(r"\D*(\d+)(?:\D{0,3} \D{1,5} \W?|[-–])(\d+)\D*")


class Limit(NamedTuple):
    sign: str
    text: str


Band = tuple[Limit, ...]
"""Limits that must all hold."""


class Value(NamedTuple):
    text: str
    is_quoted: bool


class Parts(NamedTuple):
    """A cell, less the words round its values."""

    text: str
    is_negated: bool
    names_missing: bool


def without_negation(cell: str) -> tuple[bool, str]:
    found = _NOT.match(cell)
    rest = cell[found.end() :] if found else ""
    return bool(rest), rest or cell


def parts_of(cell: str) -> Parts:
    if _PLAIN_RANGE.fullmatch(cell):
        return Parts(cell, False, False)
    is_negated, text = without_negation(_DATE.sub(r"\1", cell))
    rest, found = _OR_BLANK.subn("", _unwrapped(text) if is_negated else text)
    return Parts(rest if found else text, is_negated, bool(found))


def _unwrapped(text: str) -> str:
    found = _WRAPPED.fullmatch(text)
    if not found or re.search(r'\).*\((?!.*")', text):
        return text
    return found[found.lastindex or 0] or text


def values_in(text: str) -> list[Value] | None:
    """The values of a list. Quotes keep a value whole, whatever it looks like."""
    text = _unwrapped(re.sub(r"^==?\s*(?=.)", "", text))
    values, place = [], 0
    while place < len(text):
        if not (found := _VALUE.match(text, place)):
            return None
        values.append(Value(found[found.lastindex or 0], found.lastindex != 4))
        place = found.end()
    return values


class BandReader:
    """Reads the cells of a number or date column."""

    def __init__(self, name: str, mark: str) -> None:
        called = rf"(?i:{re.escape(re.sub(r' ?[(（].*', '', name) or name)}|[xw?])"
        self._between = re.compile(rf"(.+?) ?<(=?) ?{called} ?(<.+)")
        self._subject = re.compile(rf"(?<!\w){called} ?(?=[<>=])")
        self._mark = mark

    def bands(self, text: str) -> list[Band] | None:
        """The cell's alternatives, if it is made of such values."""
        if found := _PLAIN_RANGE.fullmatch(text):
            return [(Limit(">=", found[1]), Limit("<=", found[2]))]
        text = " ".join(text.translate(_SIGNS).split()).replace("(含)", "")
        text = re.sub(r"的(?:部分)?$", "", re.sub(r"\+( \w+)$", r"\1+", text))
        if len(text) > _LONGEST_CONDITION:
            return None
        if band := self._band(text):
            return [band]
        for pattern in _ALTERNATIVES:
            for whole in (text, _unwrapped(text)):
                parts = [self._band(part.strip()) for part in pattern.split(whole)]
                if all(parts):
                    return list(filter(None, parts))
        return None

    def _band(self, text: str) -> Band | None:
        if found := self._between.fullmatch(text):
            text = f">{found[2]}{found[1]} and {found[3]}"
        elif found := _BRACKETS.fullmatch(text):
            low, high = ">" + "=" * (found[1] == "["), "<" + "=" * (found[4] == "]")
            text = f"{low}{found[2].strip()} and {high}{found[3].strip()}"
        text, is_between = re.subn("(?i)^between ", "", self._subject.sub("", text))
        for joint in _THROUGH.finditer(text):
            first = self._limit(text[: joint.start()].strip(), ">")
            last = first and self._limit(text[joint.end() :].strip(), "<")
            is_range = is_between or joint[0].lower() not in (" and ", "&", "&&", " ")
            if first and last and (is_range or "=" not in (first.sign, last.sign)):
                return _signed(first, ">="), _signed(last, "<=")
        limit = self._limit(text)
        return (limit,) if limit else None

    def _limit(self, text: str, excluding: str = "") -> Limit | None:
        """`excluding` is the sign of a range's end that is marked as left out."""
        if excluding and text.endswith("(不含)"):
            text = excluding + text.removesuffix("(不含)")
        signs = list(_COMPARISONS)
        if (found := _SUFFIXES.fullmatch(text)) and is_value(found[1], self._mark):
            return Limit(signs[(found.lastindex or 0) - 2], found[1])
        if found := _PREFIXES.fullmatch(text):
            *words, value = found.groups()
            if is_value(value, self._mark):
                return Limit(signs[[w is not None for w in words].index(True)], value)
        return None


def _signed(limit: Limit, usual: str) -> Limit:
    return limit._replace(sign=usual) if limit.sign == "=" else limit


_READERS = BandReader("x", "."), BandReader("x", ",")


@lru_cache(1 << 12)
def span_of(cell: str) -> tuple[float, float] | None:
    """The ends of a comparison or a range, as they are written."""
    if len(cell) > _LONGEST_BAND or not re.search(r"\d", cell) or is_value(cell):
        return None
    if written(cell):  # An accountant's (1,200) is no interval.
        return None
    bands = next(filter(None, (reader.bands(cell) for reader in _READERS)), [()])
    ends = {sign[0]: size_of(text) for sign, text in bands[0] if sign != "="}
    if ends and not _CODE.fullmatch(cell):
        low, high = ends.get(">", -math.inf), ends.get("<", math.inf)
        # Each end may have its own unit, as in `6 months - 2 years`.
        return (low, high) if _PLAIN_RANGE.fullmatch(cell) else (min(low, high), high)
    return (0, 0) if _SIGNED.search(cell) else None


def is_band(cell: str) -> bool:
    return (span := span_of(cell)) is not None and span[0] <= span[1]


def is_condition(cell: str) -> bool:
    return is_anything(cell) or is_band(cell)


def are_serials(cells: Collection[str]) -> bool:
    """As 2023-10001, 2023-10002 and so on are, which as bands would nearly all overlap."""
    starts = [m[1] for m in map(_SERIAL.fullmatch, set(cells)) if m]
    return len(starts) > _FEW_SERIALS and len(set(starts)) < 0.2 * len(starts)


def are_worded_bands(cells: Collection[str]) -> bool:
    """In any language, one such as `4 t/m 11` starts or ends where another one does."""
    texts = [
        re.sub(r"(?<=\d)(?:[,. ](?=\d{3}\b)|[.,]\d+)", "", c[:_LONGEST_BAND])
        for c in cells
    ]
    numbers = [own for text in texts if (own := re.findall(r"\d+", text))]
    firsts, lasts = ({int(own[n]) for own in numbers} for n in (0, -1))
    pairs = (map(int, m.groups()) for m in map(_TWO_NUMBERS.fullmatch, texts) if m)
    met = sum(
        low < high and bool({low, low - 1} & lasts or {high, high + 1} & firsts)
        for low, high in pairs
    )
    return met >= max(len(texts) - 2, 1)
