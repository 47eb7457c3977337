"""The grammar of a condition: `NY, CA`, `not NY`, `<18`, `18-25`, `< 18 or blank`.

`parts_of` takes the words for negation and for a missing value off a cell. What is left
is either a list of names, which `values_in` splits, or a list of bands, which a
`BandReader` reads. The numbers in a band stay texts.

A *limit* is one comparison, such as `<18`. A *band* is one limit, or the two of a range
such as `18-25`. A *value* is a bare number or date, and `size_of` gives it as a float.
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
# The start of a negation, such as `not `, `all except ` or `!=`.
_NOT = re.compile(
    r"(?i)(?:(?:all|any|anything|everything) (?:but|except)|not in|is not"
    r"|not(?! over | exceeding )|except"
    r"|excluding|other than|nicht|außer)(?:\s+|(?=\())|(?:!=|！＝|<>|＜＞|[≠!]|不是|不等于)\s*"
)
# The brackets of `not in [1, 5]` and `not (1, 5)` hold a list, and make no interval.
_NEGATED_LIST = re.compile(
    r"(?i)(?:.* in ?\[[^.]*(?:\.\d[^.]*)*\]|[^(]*\([^()]*,[^()]*\))"
)
_BLANK = (
    r"\?|(?:is )?(?:blank|empty|null|missing)|\((?:blanks?|empty|leer|空)\)|leer|为?空"
)
_OR = r"\s*(?:[,;\n]| or | oder |或)\s*"
# A word for a missing value at either end of a list, as in `<18 or blank` and `?, NY`.
_OR_BLANK = re.compile(rf"(?i)^(?:{_BLANK})(?:{_OR}|$)|{_OR}(?:{_BLANK})$")
# Such as `date("2024-03-01")` and `@"2024-03-01"`.
_DMN_DATE = re.compile(r'(?:date\(|@)"([^"]*)"\)?')
# Such as `(a, b)`, `{a, b}` and `in [a, b]`.
_WRAPPED = re.compile(r"(?is)(?:in\s*)?\((.*)\)|\{(.*)\}|(?:in\s*)?\[(.*)\]")
# The comma of `under 1,500` or `$1,500` parts thousands, unlike that of `100,200`.
_AMOUNT = r"(?<=[ $£€¥<>=–-])\d{1,3}(?:,\d{3})+(?!\d)"
# One item of a list, in quotes or bare, with the separator that follows it.
_LIST_ITEM = re.compile(
    r"""(?s)\s*(?:"([^"]+)"|“([^”]+)”|'([^']+)'"""
    rf"""|(?P<bare>[^"“\s,，、;|](?>{_AMOUNT}|[^,，、;|\n])*?))"""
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
    r"|und mehr|et (?:plus|\+)|o más|及?以上",
    "<": r"\(不含\)以下|以下\(不含\)",
    ">": r"\(不含\)以上|以上\(不含\)",
}
# Each sign with a pattern for it. The last, `=`, also matches a bare value.
_COMPARISONS = [
    (sign, re.compile(rf"(?i)(?P<value>.+?) ?(?:{words})"))
    for sign, words in _WORDS_AFTER.items()
]
# A word must end before its value, or the id AB12 would be German for `from 12`.
_COMPARISONS += [
    (sign, re.compile(rf"(?i)(?:{words})(?!(?<=[a-z])\w) ?(?P<value>.+)"))
    for sign, words in _WORDS_BEFORE.items()
]
# What may stand between the two ends of a range, such as `-`, `..` or ` to `.
_JOINT = re.compile(
    r"(?i)\.\.\.?|[-–—~…至到]| to | through | bis | [àa] "
    r"| and | but |&&?|且|(?<! or) (?=[<>])"
)
# These join two comparisons, as in `>1 and <5`, and make no range of two bare numbers.
_CONJUNCTIONS = (" and ", "&", "&&", " ")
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
_PLAIN_RANGE = re.compile(r"(?P<low>[0-9]+)(?:-|\.\.)(?P<high>[0-9]+)")
_PLAIN_COMPARISON = re.compile(r"(?P<sign><=?|>=?) ?(?P<value>[0-9]+)")
# What is surely meant as a band, even if it cannot be read, such as `9:00-17:00`.
_MEANT_AS_BAND = re.compile(
    r"[<>≤≥≦≧＜＞]\D{0,4}\d|\d.*以[上下内]|^\d\d?:\d\d ?(?:[-–~]|to) ?\d+:"
)
# Such as `01-234`, which is an id and no range.
_PADDED_CODE = re.compile(r"0\d+-\d+|\d+-0\d+")
# A number that is no part of a code such as M6.
_LONE_NUMBER = re.compile(r"(?<![A-Za-z0-9])[0-9]+")
# Words and then one number, such as `até 10 kg`.
_WORDED_LIMIT = re.compile(r"[^\W\d]\D+ \W?[0-9]+\D{0,20}")
# Taking these out of `1,250.50` leaves `1250`.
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
    """Whether the cell has a word for a missing value, such as `?` or `blank`."""


def without_negation(cell: str) -> str:
    """Return what follows a word such as `not`, or the whole cell if it has none."""
    negation = _NOT.match(cell)
    if negation and cell[negation.end() :]:
        return cell[negation.end() :]
    return cell


def parts_of(cell: str) -> CellParts:
    """Take the words for negation and for a missing value off a cell.

    `not (NY, CA)` leaves `NY, CA`, and `<18 or blank` leaves `<18`.
    """
    cell = _DMN_DATE.sub(r"\1", cell)
    text = without_negation(cell)
    is_negated = text != cell

    inner = _unwrapped(text) if is_negated else text
    rest, n_blanks = _OR_BLANK.subn("", inner)
    if n_blanks:
        return CellParts(rest, is_negated, names_missing=True)
    # Other brackets stay, since those of `not [1..5]` make an interval.
    if is_negated and _NEGATED_LIST.fullmatch(cell):
        text = inner
    return CellParts(text, is_negated, names_missing=False)


def _unwrapped(text: str) -> str:
    """Return the text without the brackets that enclose the whole of it."""
    found = _WRAPPED.fullmatch(text)
    # The outer brackets of `(1, 2), (3, 4)` do not belong together.
    has_several_pairs = re.search(r'\).*\((?!.*")', text)
    if not found or has_several_pairs:
        return text
    return _matched_group(found) or text


def _matched_group(found: re.Match[str]) -> str:
    """Return the text of the one group that took part, in a pattern of alternatives."""
    return found[found.lastindex or 0]


def values_in(text: str) -> list[ListItem] | None:
    """Split a list such as `NY, "Paris, TX"`, or return None if it is malformed.

    Quotes keep a value whole. A leading `=` and brackets round the list are dropped.
    """
    text = _unwrapped(re.sub(r"^==?\s*(?=.)", "", text))
    items, offset = [], 0
    while offset < len(text):
        found = _LIST_ITEM.match(text, offset)
        if found is None:
            return None
        items.append(ListItem(_matched_group(found), is_quoted=not found["bare"]))
        offset = found.end()
    return items


class BandReader:
    """Reads the cells of a column of numbers or dates."""

    def __init__(self, name: str, decimal_mark: str) -> None:
        # A cell may call its input by the column's name, less any unit, or just `x`.
        bare_name = re.sub(r" ?[(（].*", "", name) or name
        subject = rf"(?i:{re.escape(bare_name)}|[xw?])"
        # This matches `1 <= x < 5`, and the next one the `x ` of `x >= 5`.
        self._subject_between = re.compile(rf"(.+?) ?<(=?) ?{subject} ?(<.+)")
        self._subject_before_sign = re.compile(rf"(?<!\w){subject} ?(?=[<>=])")
        self._decimal_mark = decimal_mark

    def bands(self, text: str) -> list[Band]:
        """Return the bands of which one must hold, or [] if the text is no list of them.

        `<5, 10-20` gives two: one with the limit `<5`, and one with `>=10` and `<=20`.
        """
        # The commonest forms take a short cut.
        if found := _PLAIN_RANGE.fullmatch(text):
            return [(Limit(">=", found["low"]), Limit("<=", found["high"]))]
        if found := _PLAIN_COMPARISON.fullmatch(text):
            return [(Limit(found["sign"], found["value"]),)]

        text = _simplified(text)
        if len(text) > _LONGEST_CONDITION:
            return []
        if band := self._band(text):
            return [band]
        for separator in _SEPARATORS:
            for whole in (text, _unwrapped(text)):
                bands = [self._band(item.strip()) for item in separator.split(whole)]
                if all(bands):
                    return bands
        return []

    def _band(self, text: str) -> Band:
        """Return the limits of one range or comparison, or () if the text is neither."""
        text = self._as_two_comparisons(text)
        text = self._subject_before_sign.sub("", text)
        says_between = text.lower().startswith("between ")
        if says_between:
            text = text[len("between ") :]

        # Try to split it into two ends at each `-`, `..`, ` to ` and the like.
        for joint in _JOINT.finditer(text):
            low = self._limit(text[: joint.start()].strip(), strict_sign=">")
            if low is None:
                continue
            high = self._limit(text[joint.end() :].strip(), strict_sign="<")
            if high is None:
                continue
            # `1-5` and `>1 and <5` are ranges, but `1 and 5` is not.
            is_range = says_between or joint.group().lower() not in _CONJUNCTIONS
            are_comparisons = low.sign != "=" and high.sign != "="
            if is_range or are_comparisons:
                return _with_default_sign(low, ">="), _with_default_sign(high, "<=")

        limit = self._limit(text)
        return (limit,) if limit else ()

    def _as_two_comparisons(self, text: str) -> str:
        """Rewrite `1 <= x < 5` and `[1, 5)` as `>=1 and <5`."""
        if found := self._subject_between.fullmatch(text):
            low, or_equal, upper_comparison = found.groups()
            return f">{or_equal}{low} and {upper_comparison}"
        if found := _INTERVAL.fullmatch(text):
            opening, low, high, closing = found.groups()
            above = ">=" if opening == "[" else ">"
            below = "<=" if closing == "]" else "<"
            return f"{above}{low.strip()} and {below}{high.strip()}"
        return text

    def _limit(self, text: str, strict_sign: str = "") -> Limit | None:
        """Read one comparison such as `under 18`, or a bare value, or else return None.

        A range's end that is followed by `(不含)`, for `not included`, gets `strict_sign`.
        """
        if strict_sign and text.endswith("(不含)"):
            text = strict_sign + text.removesuffix("(不含)")
        for sign, pattern in _COMPARISONS:
            found = pattern.fullmatch(text)
            if found and is_value(found["value"], self._decimal_mark):
                return Limit(sign, found["value"])
        return None


def _simplified(text: str) -> str:
    """Return the text with ASCII signs and single spaces, and without idle words."""
    text = " ".join(text.translate(_ASCII_SIGNS).split())
    text = re.sub(r"\+( \w+)$", r"\1+", text)  # `3+ years` is `3 years+`.
    text = re.sub(r"(?i)^de (?=.+ [àa] )", "", text)  # `de 1 à 5` is `1 à 5`.
    # These say `included` and `the part that is`, and change nothing.
    return re.sub(r"\(含\)|的(?:部分)?$", "", text)


def _with_default_sign(limit: Limit, usual: str) -> Limit:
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
    # A score such as `3-1` keeps its falling ends, by which `is_band` rejects it. Other
    # ends may only seem to fall, since their units differ, as in `6 months - 2 years`.
    if _PLAIN_RANGE.fullmatch(cell):
        return Span(low, high)
    return Span(min(low, high), high)


def is_band(cell: str) -> bool:
    span = span_of(cell)
    return span is not None and span.low <= span.high


def is_condition(cell: str) -> bool:
    return is_anything(cell) or is_band(cell)


def are_bands(cells: Collection[str]) -> bool:
    """Whether a column's distinct cells are bands, and not measurements with a `<0.5`.

    Most ranges must rise, unlike scores such as `3-1`. Other cells must be the fewer, or
    be a few counts, as in `1, 2, 3, 4+`.
    """
    if _are_serials_or_seasons(cells):
        return False
    others = [cell for cell in cells if span_of(cell) is None]
    n_spans = len(cells) - len(others)
    n_rising = sum(map(is_band, cells))
    mostly_rise = n_rising > _LEAST_SHARE_RISING * n_spans
    others_are_counts = len(others) <= _MOST_COUNTS and "." not in "".join(others)
    if mostly_rise and (others_are_counts or n_spans >= len(others)):
        return True
    return are_worded_bands(cells)


def _are_serials_or_seasons(cells: Collection[str]) -> bool:
    """Whether seeming ranges are ids like `877-76317`, or seasons like `2009-2010`."""
    matches = filter(None, map(_PLAIN_RANGE.fullmatch, cells))
    spans = [Span(int(found["low"]), int(found["high"])) for found in matches]
    # Many ids share their first part, and ranges seldom do.
    n_starts = len({span.low for span in spans})
    are_serials = len(spans) > 10 and n_starts < len(spans) / 3

    n_seasons = sum(1800 < low < 2100 and high == low + 1 for low, high in spans)
    are_seasons = len(cells) > 1 and n_seasons == len(cells)
    return are_serials or are_seasons


def are_worded_bands(cells: Collection[str]) -> bool:
    """Whether cells such as `4 t/m 11` are bands in a language that id3gen lacks."""
    texts = [_GROUPING_AND_DECIMALS.sub("", cell[:_LONGEST_BAND]) for cell in cells]
    # The first band and the last may have only one number.
    if _n_adjoining_ranges(texts) >= max(len(texts) - 2, 1):
        return True

    # Otherwise each must be words and one number, as in `até 5 kg`.
    if len(texts) < 2 or not all(map(_WORDED_LIMIT.fullmatch, texts)):
        return False
    limits = [number for text in texts for number in _whole_numbers_in(text)]
    top = max(limits)
    # `Zone 1`, `Zone 2` and `Zone 3` are names.
    are_consecutive = len(set(limits)) == len(limits) == top - min(limits) + 1
    # An amount has a unit after it, or two decimals.
    are_amounts = all(re.search(r"\D$|\d[.,]\d\d", cell) for cell in cells)
    # The top limit may come twice, as in `até 10` and `acima de 10`.
    first_words_at_top = {
        text.split()[0] for text, limit in zip(texts, limits) if limit == top
    }
    return not are_consecutive and (are_amounts or len(first_words_at_top) == 2)


def _n_adjoining_ranges(texts: Collection[str]) -> int:
    """Count the ranges that start where another text ends, or end where one starts.

    In `0 t/m 3`, `4 t/m 11` and `12 of ouder`, the first two count.
    """
    numbers_by_text = list(filter(None, map(_whole_numbers_in, texts)))
    starts = {numbers[0] for numbers in numbers_by_text}
    ends = {numbers[-1] for numbers in numbers_by_text}
    ranges = [numbers for numbers in numbers_by_text if len(numbers) == 2]
    count = 0
    for low, high in ranges:
        follows_another = low in ends or low - 1 in ends
        precedes_another = high in starts or high + 1 in starts
        if low < high and (follows_another or precedes_another):
            count += 1
    return count


def _whole_numbers_in(text: str) -> list[int]:
    return list(map(int, _LONE_NUMBER.findall(text)))
