"""Writes users' text as literals and comments, so that nothing in it can end one early.

A function that is named after a language returns a value as that language's literal.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable

from id3gen.model.cells import number_text
from id3gen.model.objectives import Answer

_COMMON_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# What can end a comment, continue it on the next line, or start a tag or template in it.
_LIVE_IN_COMMENTS = re.compile(r"[\\{}@]|(?<=\*)/|(?<=/)\*|(?<=\?)\?")
# A list of values in SQL is indented, and this leaves room for that.
_LIST_WIDTH = 67


def _literal(
    value: Answer, escape: Callable[[str], str], ascii_only: bool = False
) -> str:
    """Return a literal as C's descendants write it. `escape` writes an unusual character."""
    if not isinstance(value, str):
        return str(value).lower()
    # A letter with a separate accent would look just like the usual one.
    ascii_only = ascii_only or not unicodedata.is_normalized("NFC", value)

    def needs_no_escape(text: str) -> bool:
        is_visible = text.isprintable() and (text.isascii() or not ascii_only)
        return is_visible and '"' not in text and "\\" not in text

    if needs_no_escape(value):
        return f'"{value}"'
    pieces = (
        char if needs_no_escape(char) else _COMMON_ESCAPES.get(char) or escape(char)
        for char in value
    )
    return '"' + "".join(pieces) + '"'


def _code_point_escape(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def _utf16_escape(char: str) -> str:
    """Return `\\uXXXX`, or a surrogate pair of those for a character past U+FFFF."""
    return _code_point_escape(char) if char.isascii() else json.dumps(char).strip('"')


def _braced_escape(char: str) -> str:
    return f"\\u{{{ord(char):x}}}"


def _octal_escape(char: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in char.encode())


def python(value: Answer) -> str:
    """Return a literal as black writes it, in the quotes that need fewer backslashes."""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, float):
        return repr(value).replace("e+", "e")
    literal = _literal(value, _code_point_escape)
    if not isinstance(value, str) or value.count('"') <= value.count("'"):
        return literal
    # Between single quotes, `"` loses its backslash and `'` gains one. The regex takes
    # each escape whole, so that an escaped backslash is left alone.
    swaps = {'\\"': '"', "'": "\\'"}
    inside = re.sub(
        r"\\.|'", lambda match: swaps.get(match[0], match[0]), literal[1:-1]
    )
    return f"'{inside}'"


def go(value: Answer) -> str:
    return _literal(value, _code_point_escape)


def javascript(value: Answer) -> str:
    """Return a literal that is valid JSON too."""
    if isinstance(value, float):
        return number_text(value)
    return _literal(value, _utf16_escape)


def javascript_key(name: str) -> str:
    """Return a name as the key in an object's literal, in quotes unless it is a word."""
    if name == "__proto__":  # As a plain key, it would set the object's prototype.
        return '["__proto__"]'
    return name if name.isascii() and name.isidentifier() else javascript(name)


def javascript_member(name: str) -> str:
    """Return what follows an object to read its property: `.age` or `["net fee"]`."""
    return f".{name}" if javascript_key(name) == name else f"[{javascript(name)}]"


def java(value: Answer) -> str:
    if isinstance(value, int) and abs(value) >= 2**31:
        return f"{value}L"
    # Before Java 18, javac reads a file in the machine's own encoding.
    return _literal(value, _utf16_escape, ascii_only=True)


def csharp(value: Answer) -> str:
    return _literal(value, _utf16_escape)


def c(value: Answer) -> str:
    # Two question marks in a row would start a trigraph.
    return re.sub(r"(?<=\?)\?", r"\\?", _literal(value, _octal_escape))


def rust(value: Answer) -> str:
    return _literal(value, _braced_escape)


def r(value: Answer) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return _literal(value, _code_point_escape)


def ruby(value: Answer) -> str:
    return _literal(value, _braced_escape).replace("#", "\\#")


def width(text: str) -> int:
    """Return how many columns the text takes in a terminal. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def fill(pieces: Iterable[str], room: float) -> list[str]:
    """Return lines of as many whole pieces as fit, with a space between them."""
    lines: list[list[str]] = []
    room_left = 0.0
    for piece in pieces:
        if not lines or width(piece) > room_left:
            lines.append([])
            room_left = room
        lines[-1].append(piece)
        room_left -= width(piece) + 1
    return [" ".join(line) for line in lines]


def wrapped(items: Iterable[str], indent: str) -> str:
    """Return the items with commas between them, on several lines if they are many."""
    lines = fill((item + "," for item in items), _LIST_WIDTH)
    return f"\n{indent}".join(lines).removesuffix(",")


def docstring(text: str) -> str:
    """Return the text escaped for a Python docstring. It must not be the docstring's end."""
    escaped = _literal(text, _code_point_escape)[1:-1]
    # The regex finds an escaped backslash, a run of three or more escaped quotes, or one
    # such quote. Only the last loses its backslash, since it cannot end the docstring.
    escapes = r'\\\\|(?:\\"){3,}|\\"'
    return re.sub(
        escapes, lambda match: '"' if match[0] == '\\"' else match[0], escaped
    )


def comment(text: Answer) -> str:
    """Return text that is safe in any target's comments. `{` becomes `(U+007B)`."""
    visible = "".join(
        char if char.isprintable() else _code_point_name(char) for char in str(text)
    )
    return _LIVE_IN_COMMENTS.sub(lambda match: _code_point_name(match[0]), visible)


def ascii_comment(text: Answer) -> str:
    return re.sub(r"[^ -~]", lambda match: _code_point_name(match[0]), comment(text))


def uncomment(text: str) -> str:
    """Return the text that `comment` or `ascii_comment` was given."""
    return re.sub(r"\(U\+([0-9A-F]{4,5})\)", lambda match: chr(int(match[1], 16)), text)


def _code_point_name(char: str) -> str:
    return f"(U+{ord(char):04X})"
