"""The forms that a condition may take: `*`, `NY, CA`, `not NY`, `<18`, `18-25`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from id3gen.importers.written.sheet import ANY_WORDS, STARS

MAY_BE_ANYTHING = {*"- – — － all".split()}
"""These are read as `*` with a note, since they might be meant as values."""
_ANYTHING = {*STARS, *ANY_WORDS, *MAY_BE_ANYTHING}
THE_REST = {*"other others default 其他 其它 默认".split(), "all others", "all other"}
"""These may be values too, except in a last row that says nothing else."""
_SIGNS = str.maketrans(
    {"≤": "<=", "≦": "<=", "⩽": "<=", "≥": ">=", "≧": ">=", "⩾": ">="}
    | dict(zip("＜＞＝～〜－（）［］＋，", "<>=~~-()[]+,"))
)
_NOT = re.compile(
    r"(?i)(?:(?:all|any|anything|everything) (?:but|except)|not in|not|except|excluding"
    r"|other than)(?:\s+|(?=\())|(?:!=|！＝|<>|＜＞|[≠!]|不是|不等于)\s*"
)
_WRAPPED = re.compile(r"(?is)(?:in\s*)?\((.*)\)|\{(.*)\}")
_VALUE = re.compile(
    r"""(?s)\s*(?:"([^"]+)"|“([^”]+)”|'([^']+)'|([^"“\s,，、;|][^,，、;|]*?))\s*(?:[,，、;|]|\Z)"""
)
# Each sign, with what may stand for it before a value and after one.
_COMPARISONS = {
    "<=": (
        "<=|=<|up to|at most|no more than|on or before|until|不超过|小于等于",
        "(?:or|and) (?:less|fewer|under|below|younger|earlier)|及?以下|以内",
    ),
    ">=": (
        ">=|=>|at least|no less than|on or after|from|since|不低于|大于等于",
        r"\+|(?:or|and) (?:more|over|above|up|older|later)|及?以上",
    ),
    "<": (
        "<|under|below|less than|fewer than|younger than|before|不满|小于|低于",
        "$^",
    ),
    ">": (">|over|above|more than|greater than|older than|after|超过|大于|高于", "$^"),
    "=": ("==?|", "$^"),
}
_PATTERNS = [
    (
        sign,
        re.compile(rf"(?i)(?:{before})\s*(.+)"),
        re.compile(rf"(?i)(.+?)\s*(?:{after})"),
    )
    for sign, (before, after) in _COMPARISONS.items()
]
_THROUGH = re.compile(
    r"(?i)\.\.\.?|[-–—~…至到]| to | through | and |&&?|(?<! or) (?=[<>])"
)
_BRACKETS = re.compile(r"([\[(])(.+?)(?:\.\.|, |;|,)(.+)([\])])")
_ALTERNATIVES = [re.compile(r"(?i), |[、;|]| or (?=[^a-z])"), re.compile(r"[,、;|]")]
_LONGEST_CONDITION = 10_000


class Limit(NamedTuple):
    sign: str
    text: str


Band = tuple[Limit, ...]
"""Limits that must all hold."""


class Value(NamedTuple):
    text: str
    is_quoted: bool


def is_anything(cell: str) -> bool:
    return cell.lower() in _ANYTHING


def without_negation(cell: str) -> tuple[bool, str]:
    found = _NOT.match(cell)
    rest = cell[found.end() :] if found else ""
    return bool(rest), rest or cell


def _unwrapped(text: str) -> str:
    found = _WRAPPED.fullmatch(text)
    return (
        text
        if not found or re.search(r"\).*\(", text)
        else found[1] or found[2] or text
    )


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


class BandReader(NamedTuple):
    """Reads the cells of a number or date column."""

    name: str
    is_value: Callable[[str], bool]

    def bands(self, text: str) -> list[Band] | None:
        """The cell's alternatives, if it is made of such values."""
        text = " ".join(text.translate(_SIGNS).split())
        if len(text) > _LONGEST_CONDITION:
            return None
        if band := self._band(text):
            return [band]
        for pattern in _ALTERNATIVES:
            parts = [self._band(p.strip()) for p in pattern.split(_unwrapped(text))]
            if all(parts):
                return list(filter(None, parts))
        return None

    def _band(self, text: str) -> Band | None:
        name = rf"(?i:{re.escape(self.name)}|x)"
        if found := re.fullmatch(rf"(.+?) ?<(=?) ?{name} ?(<.+)", text):
            text = f">{found[2]}{found[1]} and {found[3]}"
        elif found := _BRACKETS.fullmatch(text):
            low, high = ">" + "=" * (found[1] == "["), "<" + "=" * (found[4] == "]")
            text = f"{low}{found[2].strip()} and {high}{found[3].strip()}"
        text = re.sub(rf"(?<!\w){name} ?(?=[<>=])", "", text)
        if limit := self._limit(text):
            return (limit,)
        text, is_between = re.subn("(?i)^between ", "", text)
        for joint in _THROUGH.finditer(text):
            first = self._limit(text[: joint.start()].strip())
            last = first and self._limit(text[joint.end() :].strip())
            is_range = is_between or not re.fullmatch("(?i) and |&+| ", joint[0])
            if first and last and (is_range or "=" not in (first.sign, last.sign)):
                return _signed(first, ">="), _signed(last, "<=")
        return None

    def _limit(self, text: str) -> Limit | None:
        for sign, *patterns in _PATTERNS:
            for pattern in patterns:
                if (found := pattern.fullmatch(text)) and self.is_value(found[1]):
                    return Limit(sign, found[1])
        return None


def _signed(limit: Limit, usual: str) -> Limit:
    return limit._replace(sign=usual) if limit.sign == "=" else limit
