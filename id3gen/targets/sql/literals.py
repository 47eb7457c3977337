"""Strings and numbers as each family of SQL engines reads them."""

import math
import re
from collections.abc import Callable
from fractions import Fraction

from id3gen.model.cells import number_text

_CONTROL = re.compile(r"([\x01-\x1f\x7f])")
_EXACT_DIGITS = 15
_TINY = 1e-280
_SCALE = 2**62


def standard(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def concatenating(
    character: str, join: str = " || ", prefix: str = "", also: str = ""
) -> Callable[[str], str]:
    """Standard strings, with control characters by code: clients rewrite raw ones."""
    coded = re.compile(rf"([\x01-\x1f\x7f{also}])")

    def literal(text: str) -> str:
        parts = [
            (
                character.format(ord(part))
                if coded.match(part)
                else prefix + standard(part)
            )
            for part in coded.split(text)
            if part
        ]
        return f"({join.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"

    return literal


def backslashed(code: str, also: str = "") -> Callable[[str], str]:
    """Strings in which a backslash escapes. What `also` matches is written by code."""
    coded = re.compile("|".join(filter(None, [r"[\x01-\x1f\x7f]", also])))

    def literal(text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace("'", "\\'")
        return "'" + coded.sub(lambda match: code.format(ord(match[0])), escaped) + "'"

    return literal


def postgres(text: str) -> str:
    # E'...' reads the same whatever standard_conforming_strings says.
    if "\\" not in text and not _CONTROL.search(text):
        return standard(text)
    escaped = standard(text.replace("\\", "\\\\"))
    return "E" + _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", escaped)


def mysql(text: str) -> str:
    # Hexadecimal reads the same whatever NO_BACKSLASH_ESCAPES says.
    if "\\" in text or _CONTROL.search(text):
        return f"_utf8mb4 x'{text.encode().hex()}'"
    return standard(text) if text.isascii() else "_utf8mb4" + standard(text)


def number(value: float) -> str:
    """A literal that every engine turns into this float64."""
    text = number_text(value)
    # Engines read plain digits as a decimal, and do not all round long ones rightly.
    is_long = len(text.strip("-").replace(".", "")) > _EXACT_DIGITS
    return text + "e0" if is_long and "e" not in text else text


def sqlite_number(value: float) -> str:
    """As `number`, but safe from the double rounding of SQLite before 3.47."""
    if value and abs(value) < _TINY:
        return (
            f"({sqlite_number(value * _SCALE * _SCALE * _SCALE)}{f' / {_SCALE}' * 3})"
        )
    text = number_text(value)
    error = abs(Fraction(text) - Fraction(value)) / Fraction(math.ulp(value))
    # Only a decimal that lies almost halfway between two floats can be misread.
    if error < (0.498 if not value or 1e-5 < abs(value) < 1e15 else 0.4):
        return number(value)
    return f"{value:.16e}".replace("e+", "e")


def dbt(sql: str) -> str:
    """SQL that dbt's own Jinja gives back unchanged."""
    return re.sub(r"\{(?=[{%#])|\r", lambda match: f"{{{{ {match[0]!r} }}}}", sql)
