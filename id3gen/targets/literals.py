"""Users' text as literals and comments. Nothing in it can end one, or start markup."""

import json
import re
from collections.abc import Callable, Iterable

from id3gen.errors import Id3genError
from id3gen.model.tree import Label

_COMMON = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# What can end a comment, continue it on the next line, or start a tag or template in it.
_LIVE_IN_COMMENTS = re.compile(r"[\\{}@]|(?<=\*)/|(?<=/)\*|(?<=\?)\?")
_LONGEST_EXCEL_TEXT = 255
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


def excel(value: Label) -> str:
    if not isinstance(value, str):
        return str(value)
    too_long = len(value.encode("utf-16-le")) > 2 * _LONGEST_EXCEL_TEXT
    if too_long or re.search(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", value):
        raise Id3genError(
            f"An Excel formula cannot hold the text {value[:40]!r}: it takes up to"
            f" {_LONGEST_EXCEL_TEXT} characters and no control codes. Mend the value, or"
            " leave its column out with --ignore."
        )
    return '"' + value.replace('"', '""') + '"'


def number(value: float) -> str:
    """The shortest text that reads back as the same float64 in every language."""
    text = repr(float(value))
    # Some languages would take a longer run of digits for an integer that overflows.
    return text.removesuffix(".0") if abs(value) < 2**31 else text.replace("e+", "e")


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


def markdown(text: str) -> str:
    """Backslashes before all that could start markup, a link or a formula."""
    live = r"[\\`*\[\]|~$&@#]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(live, r"\\\g<0>", text)


def mermaid(text: str) -> str:
    """A quoted label, with Mermaid's own entity codes for all punctuation but a few."""
    escaped = re.sub(r"[^\w .,()=+/?!'%-]|_|%(?=%)", lambda m: f"#{ord(m[0])};", text)
    return '"' + escaped.replace("#10;", "<br>") + '"'


def dot(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + escaped.replace("\n", "\\n") + '"'


def dbt(sql: str) -> str:
    """SQL that dbt's own Jinja gives back unchanged."""
    return re.sub(r"\{(?=[{%#])|\r", lambda match: f"{{{{ {match[0]!r} }}}}", sql)
