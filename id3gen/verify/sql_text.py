"""Finding the expressions in a SQL artifact of any form, and what it was written for."""

import re
from dataclasses import replace
from typing import NamedTuple, get_args

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from id3gen.errors import Id3genError
from id3gen.model.column import Column
from id3gen.options import Style
from id3gen.targets.literals import comment
from id3gen.targets.sql.dialects import DIALECTS, dialect_name, find_dialect
from id3gen.targets.sql.names import written
from id3gen.targets.sql.storage import Known, Storage, storage_of
from id3gen.verify.trial import ArtifactFailed, Subject

_SQLGLOT_NAMES = {None: "sqlite", "sqlserver": "tsql"}
_HEADER = re.compile(r"(?s)\s*((?:(?:\{#.*?#\}|\{%.*?%\}|/\*.*?\*/|--[^\n]*)\s*)*)")


def _header(text: str) -> str:
    """The opening comments, less their first line, which holds the user's label."""
    found = _HEADER.match(text)
    assert found is not None
    return found[1].removeprefix("{#").lstrip().partition("\n")[2]


def style_in_header(text: str, style: Style) -> Style:
    """The style, with the flags that the header names."""
    header = _header(text)
    words = " ".join(re.findall(r"\((--[^)]*)\)", header)).split()
    flags = dict(zip(words, [*words[1:], ""]))
    if (named := flags.get("--dialect")) in DIALECTS:
        if style.dialect and dialect_name(style.dialect) != named:
            raise Id3genError(f"the file is for --dialect {named}, not {style.dialect}")
        style = replace(style, dialect=named)
    elif "--dialect" in header:  # It only points to the flag.
        style = replace(style, dialect=None)
    return replace(
        style,
        untyped=style.untyped or "--untyped" in flags,
        trust_types=style.trust_types or "--trust-types" in flags,
    )


def storage_written_for(column: Column, subject: Subject) -> Storage:
    """A file lists the types that it relies on, and its model need not know them."""
    style, header = subject.style, _header(subject.text)
    name, kinds = re.escape(comment(column.name)), get_args(Known)
    listed = re.search(rf"(?m)(?:^(?:--)? +|, ){name}: (\w+)(?:,|\r?$)", header)
    if listed and listed[1] in kinds:
        found: Storage = kinds[kinds.index(listed[1])]
        return found
    return storage_of(column, style)


class Statement(NamedTuple):
    expressions: list[str]
    """The bare expression, or each item of a SELECT that has an alias."""
    select: str | None = None
    """That whole SELECT, unless only dbt can name its table."""
    table: str = ""
    """What the expressions call their table."""


def parse(text: str, style: Style) -> Statement:
    is_macro = re.search(r"(?m)^\{%-? macro (\w+)", text)
    text = _rendered(text, is_macro[1], style) if is_macro else text
    if not re.search(r"(?i)\bselect\b", text):
        return Statement([text.rstrip().removesuffix(";")])
    statement = _split(text, style)
    return statement._replace(select=None) if is_macro else statement


def _rendered(text: str, macro: str, style: Style) -> str:
    def relation(*parts: str) -> str:
        return written(parts[-1], find_dialect(style.dialect))

    try:
        names = {"ref": relation, "source": relation}
        module = SandboxedEnvironment().from_string(text, names).module
        return str(getattr(module, macro)())
    except (jinja2.TemplateError, TypeError) as error:
        raise ArtifactFailed(f"the macro does not render: {error}") from error


def _split(text: str, style: Style) -> Statement:
    """Cuts the text at its tokens. What runs is the file's own SQL, never a translation."""
    import sqlglot
    from sqlglot import TokenType

    name = style.dialect and dialect_name(style.dialect)
    try:
        tokens = sqlglot.tokenize(text, _SQLGLOT_NAMES.get(name, name))
    except sqlglot.TokenError as error:
        raise ArtifactFailed(f"it is not SQL: {error}") from error
    items: list[str] = []
    depth, opening, start, alias = 0, 0, None, None
    for place, token in enumerate(tokens):
        kind = token.token_type
        depth += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
        if depth:
            continue
        if kind is TokenType.ALIAS and start is not None:
            alias = token.start
        elif kind in (TokenType.SELECT, TokenType.COMMA, TokenType.FROM):
            if alias is not None:
                items.append(text[start:alias])
            opening = token.start if kind is TokenType.SELECT else opening
            start, alias = token.end + 1, None
        if kind is TokenType.FROM:
            marks = (TokenType.SEMICOLON, TokenType.ALIAS)
            rest = [t for t in tokens[place + 1 :] if t.token_type not in marks]
            shape = "".join("." if t.token_type is TokenType.DOT else "n" for t in rest)
            if not re.fullmatch(r"n(\.n)*n?", shape):
                raise ArtifactFailed(
                    "only a SELECT from one plain table can be checked"
                )
            end = rest[-1].end + 1
            return Statement(items, text[opening:end], text[rest[-1].start : end])
    return Statement([text.rstrip().removesuffix(";")])
