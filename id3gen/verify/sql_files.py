"""Taking a file of SQL apart, so that `verify` can run it on another table.

What runs is always the file's own text, cut at its tokens, and never a translation. A
*step* is one named query of a WITH. A *rule* is a leaf of the model, with its answer.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple, get_args

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from id3gen.errors import ArtifactFailed, Id3genError
from id3gen.model.column import Column
from id3gen.model.model import Rule
from id3gen.options import Style
from id3gen.targets.literals import comment, uncomment
from id3gen.targets.sql import outputs_of
from id3gen.targets.sql.dialects import DIALECTS, dialect_name, find_dialect
from id3gen.targets.sql.names import written
from id3gen.targets.sql.storage import KnownStorage
from id3gen.verify.trial import Subject

_SQLGLOT_NAMES = {None: "sqlite", "sqlserver": "tsql"}
_OPENING_COMMENTS = re.compile(
    r"(?s)\s*((?:(?:\{#.*?#\}|\{%.*?%\}|/\*.*?\*/|--[^\n]*)\s*)*)"
)
_FLAGS_LINE = re.compile(r"(?m)^(?:--)? +Flags: (--.*)")
# A flag's name, and its value as a JSON string or else as a bare word.
_FLAG_AND_VALUE = re.compile(r'--([a-z-]+) (?:("(?:[^"\\]|\\.)*")|(\S+))')


class SqlStatement(NamedTuple):
    """A file of SQL, cut into the pieces from which `on` builds a query of another table."""

    expressions: list[str]
    """The bare expression, or each item that has an alias."""
    select: str | None = None
    """The whole SELECT, unless there is none or only dbt can name its table."""
    alias: str = ""
    """What its expressions call the table."""
    steps: tuple[str, str] | None = None
    """Its WITH, if it has one: the text before the table, and the text after it."""
    last_step: str = ""
    """The name of the step that the final SELECT reads."""

    def on(self, table: str, *columns: str) -> str:
        """Return a SELECT of these columns and then the expressions, from another table."""
        # A comma starts its line, since an expression may end in a comment.
        select = "SELECT " + "\n, ".join([*columns, *self.expressions])
        if self.steps is None:
            return f"{select}\nFROM {table} {self.alias}"
        before, after = self.steps
        return f"{before}{table} {self.alias}{after}{select}\nFROM {self.last_step}"


def _header(text: str) -> str:
    """Return a file's opening comments, without the first line, which quotes a user's text.

    They may be SQL's (`-- ...`, `/* ... */`) or Jinja's (`{# ... #}`, `{% ... %}`).
    """
    found = _OPENING_COMMENTS.match(text)
    assert found is not None  # The pattern also matches no comments at all.
    comments = found[1].removeprefix("{#").lstrip()
    _, _, after_first_line = comments.partition("\n")
    return after_first_line


def style_in_header(text: str, style: Style) -> Style:
    """Return the style with the flags that the file's header names. The user's own win."""
    header = _header(text)
    listed = _listed_flags(header)
    from_header = {
        "output": listed["output"] or None,
        "rename": listed["rename"] or None,
        "column_case": listed["column-case"][0] if listed["column-case"] else None,
    }
    style = Style.of(from_header | style.given)

    # The other flags stand in brackets, as in `For DuckDB (--dialect duckdb --untyped)`.
    header = _FLAGS_LINE.sub("", header)
    bracketed = " ".join(re.findall(r"\((--[^)]*)\)", header))
    found = re.search(r"--dialect (\S+)", bracketed)
    named = found[1] if found else None
    if named in DIALECTS:
        if style.dialect and dialect_name(style.dialect) != named:
            raise Id3genError(f"the file is for --dialect {named}, not {style.dialect}")
        style = replace(style, dialect=named)
    elif "--dialect" in header:  # As in `Other engines need --dialect`.
        style = replace(style, dialect=None)
    return replace(
        style,
        untyped=style.untyped or "--untyped" in bracketed,
        trust_types=style.trust_types or "--trust-types" in bracketed,
    )


def _listed_flags(header: str) -> defaultdict[str, list[str]]:
    """Return the values of each flag on the header's lines that start with `Flags:`.

    `-- Flags: --output label --output rule --rename "net fee=fee"` gives
    `{"output": ["label", "rule"], "rename": ["net fee=fee"]}`.
    """
    values = defaultdict(list)
    escaped = " ".join(_FLAGS_LINE.findall(header))
    flags = uncomment(escaped)  # This turns an escape such as `(U+007B)` back into `{`.
    for flag, json_string, bare_word in _FLAG_AND_VALUE.findall(flags):
        values[flag].append(json.loads(json_string) if json_string else bare_word)
    return values


def storage_in_header(text: str, column: Column) -> KnownStorage | None:
    """Return the type that the header lists for a column, as in `months: integer`."""
    name = re.escape(comment(column.name))  # The name as it is escaped in a comment.
    # The entries stand on indented lines, with commas between them.
    listed = re.search(rf"(?m)(?:^(?:--)? +|, ){name}: (\w+)(?:,|\r?$)", _header(text))
    storages: Sequence[KnownStorage] = get_args(KnownStorage)
    return next((each for each in storages if listed and each == listed[1]), None)


def statement_of(subject: Subject) -> SqlStatement:
    """Return the artifact's SQL in pieces. Raise if it has too many outputs or too few."""
    statement = _parse(subject.text, subject.style)
    found = len(statement.expressions)
    if found != len(outputs_of(subject.model, subject.style)):
        raise ArtifactFailed(f"it has {found} outputs: name each with --output")
    return statement


def expectation(subject: Subject) -> Callable[[Rule, bool], Any]:
    """Return a function that says what the SQL should give for the rows of a rule."""
    outputs = outputs_of(subject.model, subject.style)

    def expected(rule: Rule, fell_back: bool) -> Any:
        return answer_of([output.value_for(rule) for output in outputs])

    return expected


def answer_of(outputs: Sequence[Any]) -> Any:
    """Return a row's one output, or a tuple of its several, with floats for decimals."""
    values = [float(each) if isinstance(each, Decimal) else each for each in outputs]
    return values[0] if len(values) == 1 else tuple(values)


def _parse(text: str, style: Style) -> SqlStatement:
    """Cut an expression, a SELECT, a view or a dbt macro into a statement's pieces."""
    macro = re.search(r"(?m)^\{%-? macro (\w+)", text)
    if macro:
        text = _render_macro(text, macro[1], style)
    has_select_or_alias = re.search(r"(?im)\bselect\b|^\S+ AS ", text)
    if not has_select_or_alias:  # It is one bare expression.
        return SqlStatement([text.rstrip().removesuffix(";")])
    statement = _Tokens(text, style).statement()
    return statement._replace(select=None) if macro else statement


def _render_macro(text: str, macro: str, style: Style) -> str:
    """Call a macro as dbt would, with a plain name for each `ref` or `source`."""

    def relation(*parts: str) -> str:
        return written(parts[-1], find_dialect(style.dialect))

    try:
        names = {"ref": relation, "source": relation}
        module = SandboxedEnvironment().from_string(text, names).module
        return str(getattr(module, macro)())
    except (jinja2.TemplateError, TypeError) as error:
        raise ArtifactFailed(f"the macro does not render: {error}") from error


class _Tokens:
    """A text's tokens. `kinds` names each, and `depths` counts the brackets around it."""

    def __init__(self, text: str, style: Style) -> None:
        import sqlglot

        dialect = style.dialect and dialect_name(style.dialect)
        try:
            tokens = sqlglot.tokenize(text, _SQLGLOT_NAMES.get(dialect, dialect))
        except sqlglot.TokenError as error:
            raise ArtifactFailed(f"it is not SQL: {error}") from error
        while tokens and tokens[-1].token_type.name == "SEMICOLON":
            tokens.pop()

        self.text = text[: tokens[-1].end + 1] if tokens else ""
        self.tokens = tokens
        self.kinds = [token.token_type.name for token in tokens]
        changes = ({"L_PAREN": 1, "R_PAREN": -1}.get(kind, 0) for kind in self.kinds)
        self.depths = list(accumulate(changes))

    def statement(self) -> SqlStatement:
        """Cut the text into a statement's pieces. It has one of three shapes:

        a AS x, b AS y
        SELECT a AS x FROM shop.t alias
        WITH step AS (SELECT ... FROM shop.t alias), ... SELECT a AS x FROM last_step
        """
        select, outer_from = self._find("SELECT"), self._find("FROM")
        items = self._aliased_items(select, outer_from)
        if select is None or outer_from is None:
            return SqlStatement(items or [self.text])

        with_keyword = self._find("WITH")
        if with_keyword is None:
            _, alias = self._table_words(outer_from, ends=())
            whole = self.text[self._start(select) :]
            return SqlStatement(items, whole, self._text_of(alias))

        # The table is read by the first step, whose FROM is within one pair of brackets.
        first_from = self._find("FROM", depth=1) or outer_from
        ends = ("R_PAREN", "LIMIT", "OFFSET")
        table_start, alias = self._table_words(first_from, ends)
        before = self.text[self._start(with_keyword) : self._start(table_start)]
        after = self.text[self._end(alias) : self._start(select)]
        return SqlStatement(
            items,
            select=self.text[self._start(with_keyword) :],
            alias=self._text_of(alias),
            steps=(before, after),
            last_step=self.text[self._end(outer_from) :],
        )

    def _find(self, kind: str, depth: int = 0) -> int | None:
        """Return the index of the first such token that has this many brackets around it."""
        tokens = enumerate(zip(self.kinds, self.depths))
        return next((index for index, found in tokens if found == (kind, depth)), None)

    def _start(self, index: int) -> int:
        return self.tokens[index].start

    def _end(self, index: int) -> int:
        return self.tokens[index].end + 1

    def _text_of(self, index: int) -> str:
        return self.text[self._start(index) : self._end(index)]

    def _aliased_items(self, select: int | None, outer_from: int | None) -> list[str]:
        """Return the text of each aliased item: `a` and `f(b, c)` in `a AS x, f(b, c) AS y`.

        The items lie between the tokens `select` and `outer_from`, or else the text's ends.
        """
        items = []
        item_start = 0 if select is None else self._end(select)
        for index in range(select or 0, outer_from or len(self.tokens)):
            if self.depths[index] > 0:
                continue
            if self.kinds[index] == "ALIAS":
                items.append(self.text[item_start : self._start(index)])
            elif self.kinds[index] == "COMMA":
                item_start = self._end(index)
        return items

    def _table_words(self, from_index: int, ends: Sequence[str]) -> tuple[int, int]:
        """Return the indexes of the first and last words in `FROM shop.t [AS] alias`.

        The words stop before a token whose kind is in `ends`. Anything but a dotted name
        with an optional alias, such as a join, is refused.
        """
        indexes = []
        for index in range(from_index + 1, len(self.tokens)):
            if self.kinds[index] in ends:
                break
            if self.kinds[index] != "ALIAS":
                indexes.append(index)
        shape = " ".join("." if self.kinds[n] == "DOT" else "name" for n in indexes)
        if not re.fullmatch(r"name( \. name)*( name)?", shape):
            raise ArtifactFailed("only a SELECT from one plain table can be checked")
        return indexes[0], indexes[-1]
