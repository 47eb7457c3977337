"""Finding the expressions in a SQL artifact of any form, and the flags it was made with."""

import re
from dataclasses import replace
from typing import NamedTuple

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from id3gen.errors import Id3genError
from id3gen.options import Style
from id3gen.targets.sql.dialects import dialect_name, find_dialect
from id3gen.verify.trial import ArtifactFailed

_PLAIN = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_BACKSLASHED = r"""'(?:\\.|[^'\\])*'|`[^`]*`"""
_OTHER_TOKENS = r"--[^\n]*|/\*.*?\*/|\w+|[(),;]"


def style_in_header(text: str, style: Style) -> Style:
    """The style, with the dialect and --trust-types that the header comment names."""
    header = "\n".join(re.findall(r"(?m)^(?:--|\{#) (?:For|Numbers) .*", text[:2000]))
    if named := re.search(r"\(--dialect (\w+)\)", header):
        if style.dialect and dialect_name(style.dialect) != named[1]:
            raise Id3genError(
                f"the file is for --dialect {named[1]}, not {style.dialect}"
            )
        style = replace(style, dialect=dialect_name(named[1]))
    elif "needs --dialect" in header:
        style = replace(style, dialect=None)
    return replace(style, trust_types=style.trust_types or "(--trust-types)" in header)


class Statement(NamedTuple):
    expressions: list[str]
    """The bare expression, or each item of a SELECT that has an alias."""
    select: str | None = None
    """That whole SELECT."""


def parse(text: str, style: Style) -> Statement:
    if macro := re.search(r"(?m)^\{%-? macro (\w+)", text):
        try:
            module = SandboxedEnvironment().from_string(text).module
            text = str(getattr(module, macro[1])())
        except (jinja2.TemplateError, TypeError) as error:
            raise ArtifactFailed(f"the macro does not render: {error}") from error

    dialect = find_dialect(style.dialect)
    quoted = _PLAIN
    if dialect.string("\\") == r"'\\'":
        names = r"`(?:\\.|[^`\\])*`|" if dialect.names_take_backslashes else ""
        quoted = names + _BACKSLASHED
    items: list[str] = []
    depth, opening, start, alias = 0, 0, None, None
    for token in re.finditer(f"{quoted}|{_OTHER_TOKENS}", text, re.DOTALL):
        word = token[0].upper()
        depth += (word == "(") - (word == ")")
        if depth == 0 and word == "AS" and start is not None:
            alias = token.start()
        elif depth == 0 and word in ("SELECT", ",", "FROM"):
            if alias is not None:
                items.append(text[start:alias])
            opening = token.start() if word == "SELECT" else opening
            start, alias = token.end(), None
            if word == "FROM":
                if not re.fullmatch(
                    rf"(?:\s|{quoted}|\[.*?\]|\.|;)*(?:\w[\w.]*)?\s*;?\s*", text[start:]
                ):
                    raise ArtifactFailed(
                        "only a SELECT from one plain table can be checked"
                    )
                return Statement(items, text[opening:].rstrip().removesuffix(";"))
    return Statement([text.rstrip().removesuffix(";")])
