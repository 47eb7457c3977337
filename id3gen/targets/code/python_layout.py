"""Breaking the long lines of generated Python where black would.

Black itself takes a second for each 1,000 lines. This knows only the few kinds of line
that id3gen writes, and a test holds it to black's results.
"""

import re
import unicodedata
from itertools import pairwise

_WIDTH = 88
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_STATEMENT = re.compile(r"(if |return |\w+ = )(.*?)(:?)")
_AND = re.compile(" (?=and )")
_COMPARISON = re.compile("(?<! not) (?=(?:[=!]=|[<>]=?|not in|in|is) )")
_COMMA = re.compile("(?<=,) ")
_STEP = "    "


def laid_out(code: str) -> str:
    lines, in_docstring = [], False
    for line in code.split("\n"):
        text = line.lstrip(" ")
        if in_docstring or text.startswith('"""'):
            in_docstring = not text[0 if in_docstring else 3 :].endswith('"""')
            lines.append(line)
        elif _fits(line) or text.startswith("#"):
            lines.append(line)
        else:
            lines += _statement(line.removesuffix(text), text)
    return "\n".join(lines)


def _fits(line: str) -> bool:
    if line.isascii():
        return len(line) <= _WIDTH
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in line)
    return len(line) + wide <= _WIDTH


def _statement(indent: str, text: str) -> list[str]:
    if not (found := _STATEMENT.fullmatch(text)):
        return _item(indent, text) if text.endswith(",") else _bracket(indent, text)
    head, value, tail = found.groups()
    inner = indent + _STEP
    if len(items := _split(value, _COMMA)) > 1:
        body = _one_on_each_line(inner, items)
    elif len(operands := _operands(value)) <= 2 and _breaks_at_end(
        indent + head, value
    ):
        return _bracket(indent, text)
    elif len(operands) == 1 and not _fits(inner + value):
        return [indent + text]
    else:
        body = _item(inner, value)
    return [f"{indent}{head}(", *body, f"{indent}){tail}"]


def _breaks_at_end(head: str, value: str) -> bool:
    """Whether black would sooner open the last bracket than add brackets of its own."""
    outline = _outline(value)
    *earlier, last = [0, *(found.end() for found in re.finditer(r"[(\[{]", outline))]
    return outline[-1] in ")]}" and (len(earlier) > 1 or _fits(head + value[:last]))


def _item(indent: str, text: str) -> list[str]:
    """A line inside brackets, which breaks at its loosest operators first."""
    if _fits(indent + text):
        return [indent + text]
    if len(operands := _operands(text)) > 1:
        return [line for operand in operands for line in _item(indent, operand)]
    return _bracket(indent, text)


def _bracket(indent: str, text: str) -> list[str]:
    """The line with its last pair of brackets opened."""
    pairs = list(re.finditer(r"[(\[{](_+)[)\]}]", _outline(text)))
    if _fits(indent + text) or not pairs:
        return [indent + text]
    start, end = pairs[-1].span(1)
    head, items, inner = text[:start], _split(text[start:end], _COMMA), indent + _STEP
    is_index = head.endswith(("row[", "Literal[")) and len(items) == 1
    if is_index or head.endswith(("date(", "isnan(")):
        body = [inner + text[start:end]]
    elif head.endswith("not ("):
        body = _item(inner, text[start:end])
    else:
        body = _one_on_each_line(inner, items)
    *above, opening = _bracket(indent, head)
    if _fits(opening + text[start:]):
        return [*above, opening + text[start:]]
    return [*above, opening, *body, indent + text[end:]]


def _one_on_each_line(indent: str, items: list[str]) -> list[str]:
    items[-1] += ","
    return [line for item in items for line in _item(indent, item)]


def _operands(text: str) -> list[str]:
    terms = _split(text, _AND)
    return terms if len(terms) > 1 else _split(text, _COMPARISON)


def _split(text: str, space: re.Pattern[str]) -> list[str]:
    """The text in pieces, parted at such spaces outside strings and brackets."""
    cuts = [-1, *(found.start() for found in space.finditer(_outline(text))), len(text)]
    return [text[start + 1 : end] for start, end in pairwise(cuts)]


def _outline(text: str) -> str:
    """The text with its strings, and all inside its outer brackets, blanked out."""
    outline = _STRING.sub(lambda found: "_" * len(found[0]), text)
    depth = start = 0
    for bracket in re.finditer(r"[(\[{]|([)\]}])", outline):
        depth += -1 if bracket[1] else 1
        if not bracket[1] and depth == 1:
            start = bracket.end()
        elif not depth:
            end = bracket.start()
            outline = outline[:start] + "_" * (end - start) + outline[end:]
    return outline
