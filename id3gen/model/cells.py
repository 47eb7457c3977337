"""The words and forms that a cell may take, in every column and every target.

docs/inputs.md specifies how a cell is read, and the `read` of each column type is that
specification in code.
"""

import re
import string
import unicodedata
from typing import Any

MISSING_TEXT = ("", "?")
MISSING_NUMBER = (*MISSING_TEXT, "NA", "N/A", "null", "NaN")
NUMBER_PATTERN = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
# A real boolean, 1 or 0 is one of these too, once it is written as text.
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
# How None, NaN and pandas' missing values print.
NULL_TEXTS = ("None", "nan", "NaN", "<NA>", "NaT")
WIDE_SPACES = "\u00a0\u202f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""The no-break, ideographic and typographic spaces."""
WHITE_SPACE = string.whitespace + WIDE_SPACES
"""What may pad a category. Languages disagree on the rest, such as control codes."""

_NUMBER = re.compile(NUMBER_PATTERN)
_ZERO_DECIMALS = re.compile(r"\.0+$")


def is_number(text: str) -> bool:
    """Return whether the text is a plain number, ignoring outer spaces."""
    return _NUMBER.fullmatch(text.strip(" ")) is not None


def is_boolean_word(text: str) -> bool:
    return text.lower() in TRUE_WORDS + FALSE_WORDS


def is_true(word: str) -> bool:
    """Return whether a boolean column's value is its true one."""
    return word.lower() in TRUE_WORDS


def text_of(cell: Any) -> str:
    """Return the text that a cell is matched by: "" if it is missing, and "2" for 2.0."""
    if isinstance(cell, str):
        return str.__str__(cell)  # For a str enum, str() would give the member's name.
    text = str(cell)
    if text in NULL_TEXTS:
        return ""
    try:
        is_whole = cell == int(cell) and text not in ("True", "False")
    except (TypeError, ValueError, OverflowError):
        return text
    return str(int(cell)) if is_whole else text


def folded(text: str) -> str:
    """Return the text without its case, width, outer white space and zero decimals.

    Two texts that `predict` takes for one category always fold to the same text.
    """
    plain = unicodedata.normalize("NFKC", text).strip(WHITE_SPACE).casefold()
    return _ZERO_DECIMALS.sub("", plain)


def number_text(value: float) -> str:
    """Return the shortest text that reads back as the same float64 in every language.

    For example, 3.0 -> `3`, 3e9 -> `3000000000.0` and 1e22 -> `1e22`.
    """
    text = repr(float(value))
    if abs(value) < 2**31:
        return text.removesuffix(".0")
    # Without its point, some languages would take it for an integer that overflows.
    return text.replace("e+", "e")


def literal_pattern(text: str) -> str:
    """Return a regex for just this text, in syntax that all engines share: . -> [.]"""
    return re.sub(r"[$()*+.?{|}]", r"[\g<0>]", text)
