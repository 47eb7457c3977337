"""The one parser of numbers, as people write them: `1,5`, `($30)`, `45%`, `39.1 mm`.

`written` parses one text. A column is not parsed text by text, but by *shapes*: a text with
its digits masked, so that `$1,200` and `$3,450` are alike. Each of the few shapes is parsed
once, and Arrow then converts all the texts of one shape together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.model.cells import is_number
from id3gen.model.numbers import NumberFormat
from id3gen.read.arrays import byte_blocks, encoded, holds_any, select, shapes, to_numpy
from id3gen.read.cells import Cells
from id3gen.schema.spellings import NARROW, among, is_gap, sample_of

# One character for another, so that a place in the result is that place in the text.
_ORDINARY = NARROW | str.maketrans("−–’\u00a0\u202f\u2009\u3000￥￡￦", "--'    ¥£₩")
_CURRENCY = "[$¢-¥֏؋৲৳฿៛₠-⃀﷼]"
_SIGN = re.compile(rf"(?:US|R|[ACS]|HK|NZ)?{_CURRENCY}|[%元]")
_MONEY = re.compile(rf"{_CURRENCY}|元|[A-Z]{{3}}")
# A unit such as kg or km/h, but not the ending of 1st or 2nd.
_WORD = r"(?!(?:st|nd|rd|th)$)(?:[^\W\d_]|[°/]){1,8}"
# Words that multiply a number, by their power of ten.
_MAGNITUDES = {
    2: "百",
    3: "k thousand thousands grand tsd tausend teur keur kusd mille tys тыс 千 천",
    4: "万 萬 만",
    5: "lakh lakhs lac lacs 十万",
    6: "million millions millionen millones mio mn mln mill meur musd млн 百万 百萬",
    7: "crore crores 千万 千萬",
    8: "亿 億 억",
    9: "billion billions bn bln mrd mld milliard milliarde milliarden milliards млрд",
    12: "trillion trillions trn 万亿",
}
_POWERS = {word: n for n, words in _MAGNITUDES.items() for word in words.split()}
# Beside a currency these multiply too. Alone they may be kelvins, bytes or watts.
_LETTERS = {"K": 3, "w": 4, "M": 6, "MM": 6, "B": 9, "b": 9, "cr": 7, "Cr": 7, "mil": 6}
# Alone these are metres, litres and tonnes.
_MONEY_LETTERS = _LETTERS | {"L": 5, "m": 6, "mm": 6, "T": 12}
# How many languages start their words for a million and a billion.
_MILLION = re.compile(r"(?i)[mb]il+(?:i[oóa]|[jhy])")
# 千克 is a kilogram, but 千元 is a thousand yuan.
_SCALE = r" ?(?:[十百千万]?[万萬亿億]|[천만억]|[百千](?=元|$)|(?i:{})\b\.?)".format(
    "|".join([*_POWERS, *_MONEY_LETTERS])
)
_NUMBER = re.compile(
    r"(?P<before>\(?[-+]?)"
    rf"(?P<prefix>(?:{_SIGN.pattern}|[A-Z]{{3}} ) *)?"  # $, or USD and a space
    r"(?P<inside>[-+(]?)"
    r"(?P<digits>[0-9](?:[0-9., ']*[0-9])?[.,]?|[.,][0-9]+)"
    r"(?P<exponent>[eE][-+]?[0-9]+)?"
    r"(?P<closing>\)?)"
    rf"(?P<scale>{_SCALE})?"  # k, million, 万
    rf"(?P<suffix> ?(?:{_SIGN.pattern}|{_WORD}))?"  # %, €, kg
    r"(?P<after>[-)]?)"
)
# All of a text's signs and brackets joined together, and the sign that they make.
_SIGNS = {"": "", "+": "+", "-": "-", "()": "-"}
_THOUSANDS = r"[1-9]\d{{0,2}}(?:(?:[{0}]\d{{3}})+|(?: \d{{3}})+|(?:'\d{{3}})+)"
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
# The digits that are well formed under each decimal mark.
_DIGITS_BY_MARK = {
    ".": re.compile(rf"(?:{_THOUSANDS.format(',')}|{_LAKHS}|\d*)(?:\.\d*)?"),
    ",": re.compile(rf"(?:{_THOUSANDS.format('.')}|\d*)(?:,\d*)?"),
}
_INFINITY = re.compile(r"(?i)([-+]?)(?:inf|infinity|∞)")
# As Excel's accounting format shows zero.
_NIL = re.compile(rf"{_CURRENCY} *-|- *{_CURRENCY}")

_DIGITS = "0123456789"
_PAST_THE_END = 2**31 - 1

Mark = Literal[".", ","]


class WrittenNumber(NamedTuple):
    """A text that is a number."""

    text: str
    plain: dict[str, str]
    """The text as a plain number, under each decimal mark that it can have."""
    separators: str = ""
    """The marks among its digits, as written."""
    prefix: str = ""
    suffix: str = ""
    power: int = 0
    """The power of ten of a word such as `million`, which is in `plain`, not `suffix`."""
    may_be_magnitude: bool = False
    """Whether its unit could as well multiply it, as in `5M`."""

    @property
    def unit(self) -> str:
        return unit_key(self.prefix + self.suffix)

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of `1,250` does."""
        return len(set(self.plain.values())) > 1

    def mark(self, usual: str) -> str:
        """Return the usual decimal mark, unless the text can have only the other."""
        return usual if usual in self.plain else next(iter(self.plain))

    def value(self, usual: str) -> float:
        return float(self.plain[self.mark(usual)])


def unit_key(unit: str) -> str:
    """Return what two spellings of one unit have in common."""
    return unit.translate(_ORDINARY).strip()


def is_sign(unit: str) -> bool:
    """Return whether a unit is a currency or percent sign, and not a word."""
    return _SIGN.fullmatch(unit) is not None


@lru_cache(maxsize=1 << 15)
def written(text: str, unit: str = "") -> WrittenNumber | None:
    """Parse the text, if it is a number. `unit` is the column's, and so no magnitude."""
    bare = text.strip()
    ordinary = bare if bare.isascii() else bare.translate(_ORDINARY)
    match = _NUMBER.fullmatch(ordinary)
    if match is None:
        return _written_without_digits(text, ordinary)

    sign = _SIGNS.get("".join(match.group("before", "inside", "closing", "after")))
    exponent = match["exponent"] or ""
    digits_by_mark = _plain_digits(match["digits"], has_exponent=bool(exponent))
    if sign is None or not digits_by_mark:
        return None

    # These keep their own characters, since the column's format will have to match them.
    digits, prefix, scale, suffix = (
        bare[match.start(group) : match.end(group)]
        for group in ("digits", "prefix", "scale", "suffix")
    )
    power, may_be_magnitude = 0, False
    if not exponent and unit_key(prefix + scale + suffix) != unit:
        power, may_be_magnitude = _magnitude(prefix, scale, suffix)
    if power:
        exponent, scale = f"e{power}", ""

    return WrittenNumber(
        text,
        plain={mark: sign + plain + exponent for mark, plain in digits_by_mark.items()},
        separators=re.sub(r"\d", "", digits),
        prefix=prefix,
        suffix=scale + suffix,
        power=power,
        may_be_magnitude=may_be_magnitude,
    )


def _written_without_digits(text: str, ordinary: str) -> WrittenNumber | None:
    """Parse infinity, and the dash that accountants write for zero."""
    if infinity := _INFINITY.fullmatch(ordinary):
        plain = infinity[1] + "inf"
    elif _NIL.fullmatch(ordinary):
        plain = "0"
    else:
        return None
    return WrittenNumber(text, {".": plain, ",": plain})


def _plain_digits(digits: str, has_exponent: bool) -> dict[str, str]:
    """Return the digits as a plain number, under each decimal mark that they can have."""
    by_mark = {}
    for mark, pattern in _DIGITS_BY_MARK.items():
        if pattern.fullmatch(digits):
            plain = re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".")
            has_thousands = len(plain) < len(digits)
            if not (has_exponent and has_thousands):
                by_mark[mark] = plain
    return by_mark


def _magnitude(prefix: str, scale: str, suffix: str) -> tuple[int, bool]:
    """Return the power of ten that a number's words give, or else whether they may give one."""
    word, unit = unit_key(scale).removesuffix("."), unit_key(suffix)
    if word in _MONEY_LETTERS:
        is_money = bool(prefix or _MONEY.fullmatch(unit))
        power = _MONEY_LETTERS[word] if is_money else 0
    else:
        power = _POWERS.get(word.lower(), 0)
    if power:
        return power, False

    # An amount of money has its unit, so a further word may be a foreign magnitude.
    has_further_word = prefix and unit.isalpha() and not _MONEY.match(unit)
    return 0, bool(word in _LETTERS or has_further_word or _MILLION.match(unit))


def not_a_number(unit: str) -> str:
    return f"is not a number in {unit}" if unit else "is not a number"


def ambiguous_mark(where: str, text: str) -> str:
    return (
        f"{where}: the mark in {text!r} could start decimals or part thousands. Say"
        " which mark starts decimals: --decimal . or --decimal ,"
    )


class NumberCells:
    """A column's values as numbers. Each array has an item for each of `Cells.values`."""

    forms: list[WrittenNumber | None]
    """Each shape that had to be parsed, with None for one that is no number."""
    words: Array
    """Which values are neither numbers nor missing."""

    def __init__(
        self, cells: Cells, missing: Sequence[str], trusts_points: bool, unit: str = ""
    ):
        """With `trusts_points`, a column of plain numbers is converted with no shapes."""
        self._unit = unit
        self._missing_numbers = [float(m) for m in missing if is_number(m)]
        self._known = cells.numbers()
        self.forms = []
        self.words = np.zeros(len(self._known), bool)
        if cells.is_numbers:
            return

        self._texts = cells.values if cells.is_text else cells.texts()
        if holds_any(self._texts, b" "):
            self._texts = pc.ascii_trim(self._texts, " ")
        if trusts_points and cells.typed is None:
            self._known = _plain_floats(self._texts, self._known)

        missing_words = [marker for marker in missing if not is_number(marker)]
        is_unread = np.isnan(self._known) & ~among(self._texts, missing_words)
        if is_unread.any():
            self._parse_shapes(is_unread)

    def _parse_shapes(self, is_unread: Array) -> None:
        distinct, places = encoded(shapes(select(self._texts, is_unread)))
        # The other values get a last, blank shape, which is neither a number nor a word.
        texts = [*distinct.to_pylist(), ""]
        self._shape_of = np.full(len(is_unread), len(distinct), places.dtype)
        self._shape_of[is_unread] = places

        self.forms = [written(text, self._unit) for text in texts]
        is_word = [not form and not is_gap(t) for form, t in zip(self.forms, texts)]
        self.words = np.array(is_word).take(self._shape_of)

    def where(self, test: Callable[[WrittenNumber], object]) -> Array:
        """Return which values are texts of a number whose shape passes the test."""
        passes = [bool(form and test(form)) for form in self.forms]
        if not any(passes):
            return np.zeros(len(self.words), bool)
        return np.array(passes).take(self._shape_of)

    def counted_forms(self) -> list[tuple[WrittenNumber, int]]:
        """Return each shape that is a number, and how many values have it."""
        counts = np.bincount(self._shape_of).tolist() if self.forms else []
        return [(form, count) for form, count in zip(self.forms, counts) if form]

    def needing(self, mark: str) -> int:
        """Return how many values can be read only with this decimal mark."""
        forms = self.counted_forms()
        return sum(count for form, count in forms if list(form.plain) == [mark])

    def mark(self, given: Mark) -> Mark:
        """Return the given decimal mark, unless most values with a mark need the other.

        A German price list may have a column of latitudes with decimal points.
        """
        other: Mark = "," if given == "." else "."
        marked = sum(count for form, count in self.counted_forms() if form.separators)
        return other if self.needing(other) > marked / 2 else given

    def strays(self, mark: str | None, unit: str) -> Array:
        """Return which values are words, are in another unit, or cannot have this mark."""

        def is_stray(form: WrittenNumber) -> bool:
            return form.unit not in ("", unit) or bool(mark and mark not in form.plain)

        return self.words | self.where(is_stray)

    def floats(self, decimal: str) -> Array:
        """Return the numbers, and NaN for the rest. `decimal` settles the ambiguous ones."""
        shapes_by_conversion: defaultdict[_Conversion | None, set[str]] = defaultdict(
            set
        )
        for form in filter(None, self.forms):
            shapes_by_conversion[_conversion(form, decimal)].add(form.text)

        floats = self._known.copy() if shapes_by_conversion else self._known
        for conversion, alike in shapes_by_conversion.items():
            chosen = self._with_shapes(alike)
            texts = select(self._texts, chosen)
            if conversion:
                floats[chosen] = _converted(texts, conversion, "".join(alike))
            else:
                forms = (written(text, self._unit) for text in texts.to_pylist())
                floats[chosen] = [form.value(decimal) for form in forms if form]

        if self._missing_numbers:
            floats = np.where(np.isin(floats, self._missing_numbers), np.nan, floats)
        return floats

    def _with_shapes(self, texts: set[str]) -> Array:
        return self.where(lambda form: form.text in texts)


def format_of(forms: Sequence[tuple[WrittenNumber, int]], mark: str) -> NumberFormat:
    """Return the format that fits most of these shapes, each of which has a count."""
    thousands_marks = [
        (separator, count)
        for form, count in forms
        for separator in form.separators
        if unit_key(separator) != mark
    ]
    # Where a point parts thousands, a format without it would take 4.000 for four.
    has_point = any(separator == "." for separator, _ in thousands_marks)
    has_comma = mark == "," and any(form.separators for form, _ in forms)
    return NumberFormat(
        decimal="," if has_comma else ".",
        thousands="." if has_point else commonest(thousands_marks),
        prefix=commonest((form.prefix, count) for form, count in forms),
        suffix=commonest((form.suffix, count) for form, count in forms),
    )


def commonest(texts: Iterable[tuple[str, int]]) -> str:
    """Return the commonest of some counted texts that is not blank, if there is one."""
    counts: Counter[str] = Counter()
    for text, count in texts:
        if text:
            counts[text] += count
    return max(sorted(counts), key=counts.__getitem__, default="")


def is_numeric(cells: Cells) -> bool:
    """Return whether a few of a column's texts are all numbers, apart from any gaps."""
    sample = sample_of(cells) if cells.is_text else []
    return bool(sample) and all(map(written, sample))


class _Conversion(NamedTuple):
    """How to read many texts at once: keep some characters, then add a sign and a power."""

    kept: str
    sign: int = 1
    power: int = 0


def _conversion(form: WrittenNumber, decimal: str) -> _Conversion | None:
    """Return how to read the texts of a shape, or None if each must be parsed alone."""
    mark = form.mark(decimal)
    plain = form.plain[mark]
    if plain == form.text and is_number(plain):
        return _Conversion(_DIGITS + ".+-eE")

    # Dropping characters fails on full-width digits, or on a unit with a point in it.
    kept = "".join(char for char in form.text if char in _DIGITS + mark)
    if kept.replace(",", ".") != plain.lstrip("+-").removesuffix(f"e{form.power}"):
        return None
    return _Conversion(_DIGITS + mark, -1 if plain[0] == "-" else 1, form.power)


def _converted(texts: pa.Array, conversion: _Conversion, characters: str) -> Array:
    """Return the texts as floats. `characters` has every one that occurs in their shapes."""
    for character in set(characters).difference(conversion.kept):
        texts = pc.replace_substring(texts, character, "")
    if "," in conversion.kept:
        texts = pc.replace_substring(texts, ",", ".")
    if conversion.power:  # It is added as text, since 1.1 * 1e6 is not quite 1100000.
        exponent = f"e{conversion.power}"
        texts = pc.binary_replace_slice(texts, _PAST_THE_END, _PAST_THE_END, exponent)
    return to_numpy(texts.cast(pa.float64())) * conversion.sign


def _plain_floats(texts: pa.Array, floats: Array) -> Array:
    """Return `floats` filled in if every text is a plain number or blank, or else as it is."""
    # Of texts with just these characters, Arrow converts exactly the plain numbers.
    for block in byte_blocks(texts):
        if block.translate(None, delete=b"0123456789+-.eE"):
            return floats

    with suppress(pa.ArrowInvalid):
        is_filled = to_numpy(pc.binary_length(texts)) > 0
        numbers = to_numpy(select(texts, is_filled).cast(pa.float64()))
        if len(numbers) == len(floats):
            return numbers
        floats[is_filled] = numbers
    return floats
