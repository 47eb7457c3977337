"""Texts and numbers as SQL literals, in each of the ways that engines read them."""

import math
import re
from collections.abc import Callable
from fractions import Fraction

from id3gen.model.cells import number_text

_CONTROL = re.compile(r"[\x01-\x1f\x7f]")
_EXACT_DIGITS = 15
"""Up to this many digits, every engine rounds a decimal to the nearest float64."""
SQLITE_SMALLEST = 1e-280
"""SQLite before 3.47 misreads a smaller number, whatever its digits."""
_SQLITE_SCALE = 2**62
"""The largest power of two that is an integer there. Dividing by it is exact."""


def standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def concatenating(
    by_code: str, operator: str = " || ", prefix: str = "", also: str = ""
) -> Callable[[str], str]:
    """Return a writer of standard strings, such as `('a' || chr(10) || 'b')`.

    Control characters, and those in `also`, are written by their number with the template
    `by_code`, such as `chr({})`, since command-line clients rewrite raw ones. `prefix`
    goes before each quoted piece, as in SQL Server's `N'a'`.
    """
    needs_escape = re.compile(rf"([\x01-\x1f\x7f{also}])")

    def literal(text: str) -> str:
        """Quote the text's plain runs, write the rest by number, and join them all."""
        literals = []
        for run in needs_escape.split(text):
            if needs_escape.match(run):
                literals.append(by_code.format(ord(run)))
            elif run:
                literals.append(prefix + standard_string(run))
        if len(literals) > 1:
            return f"({operator.join(literals)})"
        return literals[0] if literals else "''"

    return literal


def backslashed(by_code: str, also: str = "") -> Callable[[str], str]:
    """Return a writer of strings in which a backslash escapes.

    Control characters, and what the pattern `also` matches, are written with the
    template `by_code`.
    """
    needs_escape = re.compile(f"{_CONTROL.pattern}|{also}") if also else _CONTROL

    def literal(text: str) -> str:
        text = text.replace("\\", "\\\\").replace("'", "\\'")
        text = needs_escape.sub(lambda match: by_code.format(ord(match[0])), text)
        return f"'{text}'"

    return literal


def postgres_string(text: str) -> str:
    """Return a plain string, or an `E'...'` for a backslash or a control character."""
    if "\\" not in text and not _CONTROL.search(text):
        return standard_string(text)
    # E'...' reads the same whatever standard_conforming_strings says.
    escaped = standard_string(text.replace("\\", "\\\\"))
    return "E" + _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", escaped)


def mysql_string(text: str) -> str:
    """Return a MySQL string, marked as UTF-8 unless it is plain ASCII."""
    # Hexadecimal reads the same whatever NO_BACKSLASH_ESCAPES says.
    if "\\" in text or _CONTROL.search(text):
        return f"_utf8mb4 x'{text.encode().hex()}'"
    if text.isascii():
        return standard_string(text)
    return "_utf8mb4" + standard_string(text)


def exact_number(value: float) -> str:
    """Return a literal that every engine turns into this float64."""
    text = number_text(value)
    digits = text.strip("-").replace(".", "")
    # Engines read plain digits as a decimal, and do not all round long ones rightly.
    if len(digits) > _EXACT_DIGITS and "e" not in text:
        return text + "e0"
    return text


def sqlite_number(value: float) -> str:
    """Return an exact literal that also survives SQLite before 3.47, which rounds twice."""
    if value and abs(value) < SQLITE_SMALLEST:
        # Write a tiny number as a larger one that is divided down again.
        scaled = sqlite_number(value * _SQLITE_SCALE**3)
        return f"({scaled} / {_SQLITE_SCALE} / {_SQLITE_SCALE} / {_SQLITE_SCALE})"

    # Only a decimal that lies almost halfway between two floats can be misread. The
    # margin is wider where a large exponent adds errors of its own.
    distance = abs(Fraction(number_text(value)) - Fraction(value))
    has_small_exponent = value == 0 or 1e-5 < abs(value) < 1e15
    safe_share = 0.498 if has_small_exponent else 0.4
    gap_between_floats = Fraction(math.ulp(value))
    if distance / gap_between_floats < safe_share:
        return exact_number(value)
    # With 17 digits, the decimal lies close enough to its float.
    return f"{value:.16e}".replace("e+", "e")


def dbt_escaped(sql: str) -> str:
    """Return SQL that dbt's own Jinja gives back unchanged.

    A carriage return, and the first `{` of `{{`, `{%` or `{#`, become Jinja strings.
    """
    return re.sub(r"\{(?=[{%#])|\r", lambda match: f"{{{{ {match[0]!r} }}}}", sql)
