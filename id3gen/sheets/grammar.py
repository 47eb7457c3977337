"""The forms that a condition may take: `NY, CA`, `not NY`, `<18`, `18-25`, `< 18 or blank`.

`parts_of` takes the words for negation and for a missing value off a cell. What is left
is either a list of names, which `values_in` splits, or a list of bands, which a
`BandReader` reads. All of it works on texts, and leaves the numbers in them unread.
"""

import math
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from id3gen.schema.numbers import written
from id3gen.sheets.words import is_anything, is_value, size_of

_ASCII_SIGNS = str.maketrans(
    {"≤": "<=", "≦": "<=", "⩽": "<=", "≥": ">=", "≧": ">=", "⩾": ">="}
    | dict(zip("＜＞＝～〜－（）［］＋，\n", "<>=~~-()[]+,;"))
)
_NOT = re.compile(
    r"(?i)(?:(?:all|any|anything|everything) (?:but|except)|not in|is not|not(?! over | exceeding )|except"
    r"|excluding|other than|nicht|außer)(?:\s+|(?=\())|(?:!=|！＝|<>|＜＞|[≠!]|不是|不等于)\s*"
)
# After a negation, these brackets hold a list. Elsewhere they would make an interval.
_NEGATED_LIST = re.compile(
    r"(?i)(?:.* in ?\[[^.]*(?:\.\d[^.]*)*\]|[^(]*\([^()]*,[^()]*\))"
)
_BLANK = (
    r"\?|(?:is )?(?:blank|empty|null|missing)|\((?:blanks?|empty|leer|空)\)|leer|为?空"
)
_OR = r"\s*(?:[,;\n]| or | oder |或)\s*"
_OR_BLANK = re.compile(rf"(?i)^(?:{_BLANK})(?:{_OR}|$)|{_OR}(?:{_BLANK})$")
_DMN_DATE = re.compile(r'(?:date\(|@)"([^"]*)"\)?')
_WRAPPED = re.compile(r"(?is)(?:in\s*)?\((.*)\)|\{(.*)\}|(?:in\s*)?\[(.*)\]")
_LIST_ITEM = re.compile(
    r"""(?s)\s*(?:"([^"]+)"|“([^”]+)”|'([^']+)'|(?P<bare>[^"“\s,，、;|][^,，、;|\n]*?))"""
    r"[^\S\n]*(?:[,，、;|\n]|\Z)"
)

# What may stand for each sign before a value, and what may stand for it after one.
_WORDS_BEFORE = {
    "<=": "<=|=<|up ?to|at most|no more than|not (?:over|exceeding)|on or before|until"
    "|bis(?: zu)?|hasta|不超过|小于等于",
    ">=": ">=|=>|at least|no less than|on or after|from|since|ab|von|不低于|大于等于",
    "<": "<|under|below|(?:less|fewer|younger) than|before|(?:bis )?unter"
    "|m(?:oins|enos) de|不[满足]|[小低]于",
    ">": ">|over|above|(?:more|greater|older) than|after|über|mehr als|plus de|más de"
    "|超过|[大高]于",
    "=": "==?|",
}
_WORDS_AFTER = {
    "<=": "(?:or|and) (?:less|fewer|under|below|younger|earlier|lower)|及?以下|以内",
    ">=": r"\+|(?:or|and|&) (?:more|over|above|up|older|later|higher|greater)"
    "|und mehr|et plus|o más|及?以上",
    "<": r"\(不含\)以下|以下\(不含\)",
    ">": r"\(不含\)以上|以上\(不含\)",
}
# A word must end before its value, or the code AB12 would be German for `from 12`.
_COMPARISONS = [
    *((s, re.compile(rf"(?i)(.+?) ?(?:{w})")) for s, w in _WORDS_AFTER.items()),
    *(
        (s, re.compile(rf"(?i)(?:{w})(?!(?<=[a-z])\w) ?(.+)"))
        for s, w in _WORDS_BEFORE.items()
    ),
]
_JOINT = re.compile(
    r"(?i)\.\.\.?|[-–—~…至到]| to | through | bis | [àa] | and | but |&&?|且|(?<! or) (?=[<>])"
)
# These join two comparisons, as in `>1 and <5`, and make no range of two bare numbers.
_CONJUNCTIONS = (" and ", " but ", "&", "&&", " ")
_INTERVAL = re.compile(r"([\[(\]])(.+?)(?:\.\.|, |;|,)(.+)([\])\[])")
# A comma with no space after it is tried last, since it may belong to a number.
_SEPARATORS = [
    re.compile(r"(?i), |[、;|或]| or (?=[^a-z])| oder "),
    re.compile(r"[,、;|]"),
]
# Each joint in a cell is tried in turn, which is slow in one far longer than any list.
_LONGEST_CONDITION = 10_000
# A longer cell is free text.
_LONGEST_BAND = 60
_PLAIN_RANGE = re.compile(r"([0-9]+)(?:-|\.\.)([0-9]+)")
_PLAIN_COMPARISON = re.compile(r"([<>]=?) ?([0-9]+)")
# What is surely meant as a band, even if it cannot be read.
_MEANT_AS_BAND = re.compile(
    r"[<>≤≥≦≧＜＞]\D{0,4}\d|\d.*以[上下内]|^\d\d?:\d\d ?(?:[-–~]|to) ?\d+:"
)
_PADDED_CODE = re.compile(r"0\d+-\d+|\d+-0\d+")
# A number that is no part of a code such as M6.
_LONE_NUMBER = re.compile(r"(?<![A-Za-z0-9])[0-9]+")
_WORDED_LIMIT = re.compile(r"[^\W\d]\D+ \W?[0-9]+\D{0,20}")
_GROUPING_AND_DECIMALS = re.compile(r"(?<=\d)(?:[,. ](?=\d{3}\b|\d\d,\d)|[.,]\d+)")
# Scores such as 3-1 read as ranges, but about half of them end before they start.
_LEAST_SHARE_RISING = 0.7
# Beside its bands, a column may have this many bare whole numbers, as in `1, 2, 3, 4+`.
_MOST_COUNTS = 5


class Limit(NamedTuple):
    """A comparison with a number or a date. A bare value has the sign `=`."""

    sign: str
    text: str


Band = tuple[Limit, ...]
"""Limits that must all hold."""


class Span(NamedTuple):
    """The two ends of a band, whether or not it includes them. They may be infinite."""

    low: float
    high: float


class ListItem(NamedTuple):
    text: str
    is_quoted: bool


class CellParts(NamedTuple):
    """A cell's values, and what the words round them say."""

    text: str
    is_negated: bool
    names_missing: bool


def without_negation(cell: str) -> str:
    """Return what follows a word such as `not`, or the whole cell if it has none."""
    negation = _NOT.match(cell)
    if negation and cell[negation.end() :]:
        return cell[negation.end() :]
    return cell


def parts_of(cell: str) -> CellParts:
    cell = _DMN_DATE.sub(r"\1", cell)
    text = without_negation(cell)
    is_negated = text != cell

    inner = _unwrapped(text) if is_negated else text
    rest, n_blanks = _OR_BLANK.subn("", inner)
    if n_blanks:
        return CellParts(rest, is_negated, names_missing=True)
    if is_negated and _NEGATED_LIST.fullmatch(cell):
        text = inner
    return CellParts(text, is_negated, names_missing=False)


def _unwrapped(text: str) -> str:
    """Return the text without the brackets that enclose the whole of it."""
    found = _WRAPPED.fullmatch(text)
    has_several_pairs = re.search(r'\).*\((?!.*")', text)
    if not found or has_several_pairs:
        return text
    return _matched_group(found) or text


def _matched_group(found: re.Match[str]) -> str:
    """Return the text of the one group that took part, in a pattern of alternatives."""
    return found[found.lastindex or 0]


def values_in(text: str) -> list[ListItem] | None:
    """Return the values of a list. Quotes keep a value whole, whatever it looks like."""
    text = _unwrapped(re.sub(r"^==?\s*(?=.)", "", text))
    items, place = [], 0
    while place < len(text):
        found = _LIST_ITEM.match(text, place)
        if found is None:
            return None
        items.append(ListItem(_matched_group(found), is_quoted=not found["bare"]))
        place = found.end()
    return items


class BandReader:
    """Reads the cells of a column of numbers or dates."""

    def __init__(self, name: str, decimal_mark: str) -> None:
        # A cell may call its input by the column's name, less any unit, or just `x`.
        bare_name = re.sub(r" ?[(（].*", "", name) or name
        subject = rf"(?i:{re.escape(bare_name)}|[xw?])"
        self._subject_between = re.compile(rf"(.+?) ?<(=?) ?{subject} ?(<.+)")
        self._subject_before_sign = re.compile(rf"(?<!\w){subject} ?(?=[<>=])")
        self._mark = decimal_mark

    def bands(self, text: str) -> list[Band]:
        """Return the bands of which one must hold, or none if the text is no such list."""
        if found := _PLAIN_RANGE.fullmatch(text):
            return [(Limit(">=", found[1]), Limit("<=", found[2]))]
        if found := _PLAIN_COMPARISON.fullmatch(text):
            return [(Limit(found[1], found[2]),)]

        text = _simplified(text)
        if len(text) > _LONGEST_CONDITION:
            return []
        if band := self._band(text):
            return [band]
        for separator in _SEPARATORS:
            for whole in (text, _unwrapped(text)):
                bands = [self._band(part.strip()) for part in separator.split(whole)]
                if all(bands):
                    return bands
        return []

    def _band(self, text: str) -> Band:
        """Return the limits of one range or comparison, or none if the text is neither."""
        text = self._as_two_comparisons(text)
        text = self._subject_before_sign.sub("", text)
        says_between = text.lower().startswith("between ")
        if says_between:
            text = text[len("between ") :]

        for joint in _JOINT.finditer(text):
            low = self._limit(text[: joint.start()].strip(), excluding=">")
            if low is None:
                continue
            high = self._limit(text[joint.end() :].strip(), excluding="<")
            if high is None:
                continue
            is_range = says_between or joint[0].lower() not in _CONJUNCTIONS
            if is_range or "=" not in (low.sign, high.sign):
                return _signed(low, ">="), _signed(high, "<=")

        limit = self._limit(text)
        return (limit,) if limit else ()

    def _as_two_comparisons(self, text: str) -> str:
        """Rewrite `1 <= x < 5` and `[1, 5)` as `>=1 and <5`."""
        if found := self._subject_between.fullmatch(text):
            return f">{found[2]}{found[1]} and {found[3]}"
        if found := _INTERVAL.fullmatch(text):
            opening, low, high, closing = found.groups()
            above = ">=" if opening == "[" else ">"
            below = "<=" if closing == "]" else "<"
            return f"{above}{low.strip()} and {below}{high.strip()}"
        return text

    def _limit(self, text: str, excluding: str = "") -> Limit | None:
        """Read one comparison. A range's end that is marked `(不含)` gets `excluding`."""
        if excluding and text.endswith("(不含)"):
            text = excluding + text.removesuffix("(不含)")
        for sign, pattern in _COMPARISONS:
            found = pattern.fullmatch(text)
            if found and is_value(found[1], self._mark):
                return Limit(sign, found[1])
        return None


def _simplified(text: str) -> str:
    """Return the text with ASCII signs and single spaces, and without idle words."""
    text = " ".join(text.translate(_ASCII_SIGNS).split())
    text = re.sub(r"\+( \w+)$", r"\1+", text)  # `3+ years` is `3 years+`.
    return re.sub(r"\(含\)|的(?:部分)?$", "", text)


def _signed(limit: Limit, usual: str) -> Limit:
    """Give the usual sign to a range's end that has none."""
    return Limit(usual, limit.text) if limit.sign == "=" else limit


# These read a cell whose column and decimal mark are not known.
_POINT_READER = BandReader("x", ".")
_COMMA_READER = BandReader("x", ",")


@lru_cache(maxsize=1 << 14)
def span_of(cell: str) -> Span | None:
    """Return the two ends of a comparison or a range, or None if the cell is neither.

    `18-25` gives (18, 25), and `<18` gives (-inf, 18). A cell that cannot be read, but
    is surely meant as a band, gives (0, 0).
    """
    if len(cell) > _LONGEST_BAND or not re.search(r"\d", cell):
        return None
    # To an accountant, (1,200) is the number -1,200, and no interval.
    if is_value(cell) or (written(cell) and cell.endswith(")")):
        return None

    bands = _POINT_READER.bands(cell) or _COMMA_READER.bands(cell)
    first_band = bands[0] if bands else ()
    limits = [limit for limit in first_band if limit.sign != "="]
    if not limits or _PADDED_CODE.fullmatch(cell):
        return Span(0, 0) if _MEANT_AS_BAND.search(cell) else None

    low, high = -math.inf, math.inf
    for sign, text in limits:
        if sign.startswith(">"):
            low = size_of(text)
        else:
            high = size_of(text)
    if _PLAIN_RANGE.fullmatch(cell):
        return Span(low, high)
    # The ends may be in different units, as in `6 months - 2 years`.
    return Span(min(low, high), high)


def is_band(cell: str) -> bool:
    span = span_of(cell)
    return span is not None and span.low <= span.high


def is_condition(cell: str) -> bool:
    return is_anything(cell) or is_band(cell)


def are_bands(cells: Collection[str]) -> bool:
    """Whether a column's distinct cells are bands, and not measurements with a `<0.5`."""
    if _are_serials_or_seasons(cells):
        return False
    others = [cell for cell in cells if span_of(cell) is None]
    n_spans = len(cells) - len(others)
    are_counts = len(others) <= _MOST_COUNTS and not any("." in c for c in others)
    mostly_rise = sum(map(is_band, cells)) > _LEAST_SHARE_RISING * n_spans
    if mostly_rise and (are_counts or n_spans >= len(others)):
        return True
    return are_worded_bands(cells)


def _are_serials_or_seasons(cells: Collection[str]) -> bool:
    """Whether they are like `877-76317`, of which many start alike, or like `2009-2010`."""
    matches = filter(None, map(_PLAIN_RANGE.fullmatch, cells))
    spans = [(int(found[1]), int(found[2])) for found in matches]
    are_serials = (
        len(spans) > 10 and len({start for start, _ in spans}) < len(spans) / 3
    )
    are_seasons = all(1800 < start == end - 1 < 2100 for start, end in spans)
    return are_serials or (are_seasons and len(spans) == len(cells) > 1)


def are_worded_bands(cells: Collection[str]) -> bool:
    """Whether cells such as `4 t/m 11` are bands, in a language that id3gen does not know.

    Their ranges start where others end, or each has words on both sides of one limit.
    """
    texts = [_GROUPING_AND_DECIMALS.sub("", cell[:_LONGEST_BAND]) for cell in cells]
    numbers = [list(map(int, _LONE_NUMBER.findall(text))) for text in texts]
    numbers = [own for own in numbers if own]
    starts, ends = [own[0] for own in numbers], [own[-1] for own in numbers]

    n_adjoining = 0
    for low, high in (own for own in numbers if len(own) == 2):
        if low < high and ({low, low - 1} & {*ends} or {high, high + 1} & {*starts}):
            n_adjoining += 1
    # The first band and the last may have only one number.
    if n_adjoining >= max(len(texts) - 2, 1):
        return True

    if len(texts) < 2 or not all(map(_WORDED_LIMIT.fullmatch, texts)):
        return False
    are_counted = len(set(ends)) == len(ends) == max(ends) - min(ends) + 1
    are_amounts = all(re.search(r"\D$|\d[.,]\d\d", cell) for cell in cells)
    # The top limit may come twice, as in `até 10` and `acima de 10`.
    words_of_top = {
        text.split()[0] for text, end in zip(texts, ends) if end == max(ends)
    }
    return not are_counted and (are_amounts or len(words_of_top) == 2)
