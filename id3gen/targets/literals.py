"""Users' text as literals and comments. Nothing in it can end one, or start markup."""

import json
import re
from collections.abc import Callable, Iterable

from id3gen.model.objectives import Label

_COMMON = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# What can end a comment, continue it on the next line, or start a tag or template in it.
_LIVE_IN_COMMENTS = re.compile(r"[\\{}@]|(?<=\*)/|(?<=/)\*|(?<=\?)\?")
_LIST_WIDTH = 64


def _quoted(
    value: Label, escape: Callable[[str], str], ascii_only: bool = False
) -> str:
    if not isinstance(value, str):
        return str(value)
    is_plain = value.isprintable() and (value.isascii() or not ascii_only)
    if is_plain and '"' not in value and "\\" not in value:
        return f'"{value}"'

    def written(char: str) -> str:
        is_safe = char.isprintable() and (char.isascii() or not ascii_only)
        return _COMMON.get(char) or (char if is_safe else escape(char))

    return '"' + "".join(map(written, value)) + '"'


def _code_point(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def _utf16(char: str) -> str:
    return json.dumps(char)[1:-1] if char > "\x7f" else _code_point(char)


def python(value: Label) -> str:
    """A string or integer for Python, and for Go, which has the same escapes."""
    return _quoted(value, _code_point)


def javascript(value: Label) -> str:
    """A string or integer for JavaScript. It is valid JSON too."""
    return _quoted(value, _utf16)


def java(value: Label) -> str:
    # Before Java 18, javac reads a file in the machine's own encoding.
    if isinstance(value, int) and abs(value) >= 2**31:
        return f"{value}L"
    return _quoted(value, _utf16, ascii_only=True)


def c(value: Label) -> str:
    def octal(char: str) -> str:
        return "".join(f"\\{byte:03o}" for byte in char.encode())

    return re.sub(r"(?<=\?)\?", r"\\?", _quoted(value, octal))  # No trigraphs.


def ruby(value: Label) -> str:
    return _quoted(value, lambda char: f"\\u{{{ord(char):x}}}").replace("#", "\\#")


def wrapped(items: Iterable[str], indent: str, joint: str = ", ") -> str:
    """Items on one line, or on several if they are many."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > _LIST_WIDTH:
            lines.append("")
        lines[-1] += joint + item if lines[-1] else item
    return (joint.rstrip() + "\n" + indent).join(lines)


def docstring(text: str) -> str:
    return python(text)[1:-1]


def comment(text: Label) -> str:
    """Text that is safe in a line or block comment of any target."""
    visible = "".join(
        char if char.isprintable() else _named(char) for char in str(text)
    )
    return _LIVE_IN_COMMENTS.sub(lambda match: _named(match[0]), visible)


def java_comment(text: Label) -> str:
    return re.sub(r"[^ -~]", lambda match: _named(match[0]), comment(text))


def _named(char: str) -> str:
    return f"(U+{ord(char):04X})"
