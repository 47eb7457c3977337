"""The words and forms that a cell may take, in every column and every target."""

import re
from typing import Any

MISSING_TEXT = ("", "?")
MISSING_NUMBER = (*MISSING_TEXT, "NA", "N/A", "null", "NaN")
NUMBER_PATTERN = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
# A real boolean, 1 or 0 is one of these too, once it is written as text.
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
# How None, NaN and pandas' markers print.
NULL_TEXTS = ("None", "nan", "NaN", "<NA>", "NaT")

_NUMBER = re.compile(NUMBER_PATTERN)


def is_number(text: str) -> bool:
    """Whether the text is a plain number, outer spaces aside."""
    return _NUMBER.fullmatch(text.strip(" ")) is not None


def is_true(word: str) -> bool:
    """Which of a boolean column's two values this is."""
    return word.lower() in TRUE_WORDS


def text_of(cell: Any) -> str:
    """The text that a cell is matched by. It is blank for a missing cell."""
    if isinstance(cell, str):
        return str.__str__(cell)  # A str enum's value, which str() would not give.
    text = str(cell)
    if text in NULL_TEXTS:
        return ""
    try:
        is_whole = cell == int(cell) and text not in ("True", "False")
    except (TypeError, ValueError, OverflowError):
        return text
    return str(int(cell)) if is_whole else text


def number_text(value: float) -> str:
    """The shortest text that reads back as the same float64 in every language."""
    text = repr(float(value))
    # Some languages would take a longer run of digits for an integer that overflows.
    return text.removesuffix(".0") if abs(value) < 2**31 else text.replace("e+", "e")


def literal_pattern(text: str) -> str:
    """A pattern for just this text, in the syntax that every regex engine shares."""
    return re.sub(r"[$()*+.?{|}]", r"[\g<0>]", text)
