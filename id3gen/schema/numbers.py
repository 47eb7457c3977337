"""The one parser of numbers, as people write them: `1,5`, `($30)`, `45%`, `39.1 mm`.

`written` parses one text. A column is not parsed text by text, but by *shapes*: a text
with its digits masked, so that `$1,200` and `$3,450` are both `$1,111`. Each of the few
shapes is parsed once, and Arrow then converts all the texts of one shape together.

A *mark* is the decimal mark, `.` or `,`. A *plain* number is one that `float` reads,
such as `-1200.5`. A *magnitude* is a word that multiplies a number, such as `million`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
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
from id3gen.schema.spellings import (
    NARROW,
    commonest,
    is_among,
    is_numeric_marker,
    sample_texts,
)

# Turns typographic and full-width characters into ordinary ones. It puts one character
# for another, so that an index in the result is that index in the text.
_ORDINARY = NARROW | str.maketrans("−–’\u00a0\u202f\u2009\u3000￥￡￦", "--'    ¥£₩")
_CURRENCY = "[$¢-¥֏؋৲৳฿៛₠-⃀﷼]"
# A currency or percent sign, such as €, US$ or %.
_SIGN = re.compile(rf"(?:US|R|[ACS]|HK|NZ)?{_CURRENCY}|[%元]")
# A currency's sign, or a code such as EUR.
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
# 1,234,567 with the given separator, or 1 234 567, or 1'234'567.
_THOUSANDS = r"[1-9]\d{{0,2}}(?:(?:[{0}]\d{{3}})+|(?: \d{{3}})+|(?:'\d{{3}})+)"
# India's 12,34,567.
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
# The digits that are well formed under each decimal mark.
_DIGITS_BY_MARK = {
    ".": re.compile(rf"(?:{_THOUSANDS.format(',')}|{_LAKHS}|\d*)(?:\.\d*)?"),
    ",": re.compile(rf"(?:{_THOUSANDS.format('.')}|\d*)(?:,\d*)?"),
}
_INFINITY = re.compile(r"(?i)([-+]?)(?:inf|infinity|∞)")
# Excel's accounting format shows zero as `$ -`.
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
        """The sign or word beside the digits, such as `$` or `kg`, or "" for none."""
        return unit_key(self.prefix + self.suffix)

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of `1,250` does."""
        return len(set(self.plain.values())) > 1

    def mark(self, usual: str) -> str:
        """Return the usual decimal mark, unless the text can have only the other."""
        return usual if usual in self.plain else next(iter(self.plain))

    def value(self, usual: str) -> float:
        """Return the number. The `usual` decimal mark settles a text such as `1,250`."""
        return float(self.plain[self.mark(usual)])


def unit_key(unit: str) -> str:
    """Return a unit without its padding or full-width characters: ` ￥` -> `¥`."""
    return unit.translate(_ORDINARY).strip()


def is_sign(unit: str) -> bool:
    """Return whether a unit is a currency or percent sign, and not a word."""
    return _SIGN.fullmatch(unit) is not None


@lru_cache(maxsize=1 << 15)
def written(text: str, unit: str = "") -> WrittenNumber | None:
    """Parse a text such as `$1,200.50`, or return None if it is no number.

    `unit` is the column's known unit, which is never taken for a magnitude: with the
    unit `K`, `300K` is 300.
    """
    bare = text.strip()
    ordinary = bare if bare.isascii() else bare.translate(_ORDINARY)
    match = _NUMBER.fullmatch(ordinary)
    if match is None:
        return _written_without_digits(text, ordinary)

    # Accountants write -30 as (30) or as 30-.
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
    """Return the digits as a plain number, under each decimal mark that they can have.

    `1,250` gives {".": "1250", ",": "1.250"}, and `1,25` gives only {",": "1.25"}.
    """
    by_mark = {}
    for mark, pattern in _DIGITS_BY_MARK.items():
        if pattern.fullmatch(digits):
            plain = re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".")
            has_thousands = len(plain) < len(digits)
            if not (has_exponent and has_thousands):
                by_mark[mark] = plain
    return by_mark


def _magnitude(prefix: str, scale: str, suffix: str) -> tuple[int, bool]:
    """Return the power of ten of a number's magnitude, and whether one is in doubt.

    `5 million` and `$5M` give (6, False), `5 kg` gives (0, False), and `5M`, whose
    letter may be a unit, gives (0, True).
    """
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


def not_a_number_message(unit: str) -> str:
    return f"is not a number in {unit}" if unit else "is not a number"


def ambiguous_mark_message(where: str, text: str) -> str:
    return (
        f"{where}: the mark in {text!r} could start decimals or part thousands. Say"
        " which mark starts decimals: --decimal . or --decimal ,"
    )


class NumberCells:
    """A column's values as numbers. Each array has an item for each of `Cells.values`."""

    shapes: list[WrittenNumber | None]
    """Each shape that had to be parsed, with None for one that is no number."""
    is_word: Array
    """Which values are neither numbers nor missing."""

    def __init__(
        self, cells: Cells, missing: Sequence[str], trusts_points: bool, unit: str = ""
    ):
        """Parse the shapes of the values that are not numbers already.

        `missing` has further texts or numbers that stand for no value. `trusts_points`
        says that a point starts decimals, so that a column of plain numbers can be
        converted at once, with no shapes. `unit` is as in `written`.
        """
        self._unit = unit
        self._missing_numbers = [float(m) for m in missing if is_number(m)]
        # These are the numbers that need no shape, with NaN for the other values.
        self._known = cells.numbers()
        self.shapes = []
        self.is_word = np.zeros(len(self._known), bool)
        if cells.is_numbers:
            return

        self._texts = cells.values if cells.is_text else cells.texts()
        if holds_any(self._texts, b" "):
            self._texts = pc.ascii_trim(self._texts, " ")
        if trusts_points and cells.typed is None:
            self._known = _plain_floats(self._texts, self._known)

        missing_words = [marker for marker in missing if not is_number(marker)]
        is_unread = np.isnan(self._known) & ~is_among(self._texts, missing_words)
        if is_unread.any():
            self._parse_shapes(is_unread)

    def _parse_shapes(self, is_unread: Array) -> None:
        """Set `shapes` and `is_word` from the texts in the mask `is_unread`.

        `_shape_of` is then each value's index in `shapes`.
        """
        distinct, indexes = encoded(shapes(select(self._texts, is_unread)))
        # The other values get a last, blank shape, which is neither a number nor a word.
        texts = [*distinct.to_pylist(), ""]
        self._shape_of = np.full(len(is_unread), len(distinct), indexes.dtype)
        self._shape_of[is_unread] = indexes

        self.shapes = [written(text, self._unit) for text in texts]
        is_word = [
            not shape and not is_numeric_marker(text)
            for shape, text in zip(self.shapes, texts)
        ]
        self.is_word = np.array(is_word).take(self._shape_of)

    def with_shape(self, test: Callable[[WrittenNumber], object]) -> Array:
        """Return a mask of the values whose shape is a number's, and passes the test."""
        passes = [bool(shape and test(shape)) for shape in self.shapes]
        if not any(passes):
            return np.zeros(len(self.is_word), bool)
        return np.array(passes).take(self._shape_of)

    def counted_shapes(self) -> list[tuple[WrittenNumber, int]]:
        """Return each shape that is a number, and how many values have it."""
        counts = np.bincount(self._shape_of).tolist() if self.shapes else []
        return [(shape, count) for shape, count in zip(self.shapes, counts) if shape]

    def count_needing(self, mark: str) -> int:
        """Return how many values can be read only with this decimal mark."""
        counted = self.counted_shapes()
        return sum(count for shape, count in counted if list(shape.plain) == [mark])

    def mark(self, given: Mark) -> Mark:
        """Return the given decimal mark, unless most values with a mark need the other.

        A German price list may have a column of latitudes with decimal points.
        """
        other: Mark = "," if given == "." else "."
        n_marked = sum(n for shape, n in self.counted_shapes() if shape.separators)
        return other if self.count_needing(other) > n_marked / 2 else given

    def strays(self, mark: str | None, unit: str) -> Array:
        """Return a mask of words, and of numbers in another unit or with another mark."""

        def is_stray(shape: WrittenNumber) -> bool:
            has_other_mark = mark is not None and mark not in shape.plain
            return has_other_mark or shape.unit not in ("", unit)

        return self.is_word | self.with_shape(is_stray)

    def floats(self, decimal: str) -> Array:
        """Return the numbers, with NaN for the rest. `decimal` settles `1,250`."""
        # Shapes that are converted in the same way are done together.
        shapes_by_conversion: dict[_Conversion | None, set[str]] = defaultdict(set)
        for shape in filter(None, self.shapes):
            shapes_by_conversion[_conversion(shape, decimal)].add(shape.text)

        floats = self._known.copy() if shapes_by_conversion else self._known
        for conversion, alike in shapes_by_conversion.items():
            chosen = self._with_shape_among(alike)
            texts = select(self._texts, chosen)
            if conversion:
                floats[chosen] = _converted(texts, conversion, "".join(alike))
            else:
                parsed = (written(text, self._unit) for text in texts.to_pylist())
                floats[chosen] = [number.value(decimal) for number in parsed if number]

        if self._missing_numbers:
            floats = np.where(np.isin(floats, self._missing_numbers), np.nan, floats)
        return floats

    def _with_shape_among(self, texts: set[str]) -> Array:
        return self.with_shape(lambda shape: shape.text in texts)


def format_of(counted: Sequence[tuple[WrittenNumber, int]], mark: str) -> NumberFormat:
    """Return the format that fits most of these shapes, each of which has a count."""
    thousands_marks = [
        (separator, count)
        for shape, count in counted
        for separator in shape.separators
        if unit_key(separator) != mark
    ]
    # Where a point parts thousands, a format without it would take 4.000 for four.
    has_point = any(separator == "." for separator, _ in thousands_marks)
    has_comma = mark == "," and any(shape.separators for shape, _ in counted)
    return NumberFormat(
        decimal="," if has_comma else ".",
        thousands="." if has_point else commonest(thousands_marks),
        prefix=commonest((shape.prefix, count) for shape, count in counted),
        suffix=commonest((shape.suffix, count) for shape, count in counted),
    )


def holds_numbers_as_text(cells: Cells) -> bool:
    """Whether the column is text, and a sample of its filled cells are all numbers."""
    sample = sample_texts(cells) if cells.is_text else []
    return bool(sample) and all(map(written, sample))


class _Conversion(NamedTuple):
    """How to read many texts at once: the characters to keep, a sign and a power."""

    kept: str
    sign: int = 1
    power: int = 0


def _conversion(shape: WrittenNumber, decimal: str) -> _Conversion | None:
    """Return how to read the texts of a shape, or None if each must be parsed alone.

    For `($1,111.11)`, that is to keep the digits and the point, and to change the sign.
    """
    mark = shape.mark(decimal)
    plain = shape.plain[mark]
    if plain == shape.text and is_number(plain):
        return _Conversion(_DIGITS + ".+-eE")

    # Dropping characters fails on full-width digits, or on a unit with a point in it.
    kept = "".join(char for char in shape.text if char in _DIGITS + mark)
    if kept.replace(",", ".") != plain.lstrip("+-").removesuffix(f"e{shape.power}"):
        return None
    sign = -1 if plain.startswith("-") else 1
    return _Conversion(_DIGITS + mark, sign, shape.power)


def _converted(texts: pa.Array, conversion: _Conversion, characters: str) -> Array:
    """Return the texts as floats. `characters` has every character of their shapes."""
    for character in set(characters).difference(conversion.kept):
        texts = pc.replace_substring(texts, character, "")
    if "," in conversion.kept:
        texts = pc.replace_substring(texts, ",", ".")
    if conversion.power:
        # The exponent is appended as text, since 1.1 * 1e6 is not quite 1100000.
        exponent = f"e{conversion.power}"
        texts = pc.binary_replace_slice(texts, _PAST_THE_END, _PAST_THE_END, exponent)
    return to_numpy(texts.cast(pa.float64())) * conversion.sign


def _plain_floats(texts: pa.Array, floats: Array) -> Array:
    """Convert the texts at once, if every one is a plain number or blank.

    `floats` has what is known of each so far. It is returned unchanged if some text is
    neither, and may otherwise be filled in place.
    """
    # Of texts with just these characters, Arrow converts exactly the plain numbers.
    for block in byte_blocks(texts):
        other_characters = block.translate(None, delete=b"0123456789+-.eE")
        if other_characters:
            return floats

    with suppress(pa.ArrowInvalid):
        is_filled = to_numpy(pc.binary_length(texts)) > 0
        numbers = to_numpy(select(texts, is_filled).cast(pa.float64()))
        if len(numbers) == len(floats):
            return numbers
        floats[is_filled] = numbers
    return floats
