"""Runs SQL in any of its forms, on scratch tables or on a user's own."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import Any, NamedTuple, get_args

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from id3gen.databases.connections import connect, runner_for
from id3gen.databases.database import Database
from id3gen.databases.scratch import ROW_NUMBER, TABLE, Scratch
from id3gen.errors import ArtifactFailed, Id3genError, counted
from id3gen.lower.sampling import distinct
from id3gen.model.cells import text_of
from id3gen.model.column import Column
from id3gen.model.model import Rule
from id3gen.options import Style
from id3gen.schema.spellings import Matcher
from id3gen.score.counting import drift_notes
from id3gen.targets import sql
from id3gen.targets.literals import comment, uncomment
from id3gen.targets.registry import TARGETS
from id3gen.targets.sql import outputs_of
from id3gen.targets.sql.dialects import DIALECTS, dialect_name, find_dialect, storage_of
from id3gen.targets.sql.names import database_name, found_in, is_bare, written
from id3gen.targets.sql.storage import KnownStorage, Storage
from id3gen.verify.probes import probe_rows
from id3gen.verify.report import Report
from id3gen.verify.sql_types import UNFIT, Holder, holders, is_unreadable
from id3gen.verify.trial import Raised, Row, Subject, Trial, cases_of

_ONLY_EXPRESSIONS = "Only its expressions ran; --db with --table runs its SELECT."

_SHOWN_VALUES = 5

_SQLGLOT_NAMES = {None: "sqlite", "sqlserver": "tsql"}
_FLAGS = re.compile(r"(?m)^(?:--)? +Flags: (--.*)")
_FLAG = re.compile(r'--([a-z-]+) (?:("(?:[^"\\]|\\.)*")|(\S+))')
_HEADER = re.compile(r"(?s)\s*((?:(?:\{#.*?#\}|\{%.*?%\}|/\*.*?\*/|--[^\n]*)\s*)*)")


class Statement(NamedTuple):
    expressions: list[str]
    """The bare expression, or each item that has an alias."""
    select: str | None = None
    """The whole SELECT, unless there is none or only dbt can name its table."""
    alias: str = ""
    """What its expressions call the table."""
    steps: tuple[str, str] | None = None
    """Its WITH, if it has one: the text before the table, and the text after it."""
    last_step: str = ""

    def on(self, table: str, *columns: str) -> str:
        """A SELECT of these columns and then the expressions, from another table."""
        items = "\n, ".join([*columns, *self.expressions])
        if self.steps is None:
            return f"SELECT {items}\nFROM {table} {self.alias}"
        before, after = self.steps
        return (
            f"{before}{table} {self.alias}{after}SELECT {items}\nFROM {self.last_step}"
        )


def trials(subject: Subject, engine_name: str) -> list[Trial]:
    """One on typed columns, and one on imported text if the SQL reads any."""
    engine, style = runner_for(engine_name, subject.database), subject.style
    dialect, statement = find_dialect(style.dialect), _statement_of(subject)
    select = statement.on(TABLE, ROW_NUMBER)
    note = _ONLY_EXPRESSIONS if subject.is_file and statement.select else ""
    names = [database_name(column.name, style) for column in subject.model.inputs]
    if engine_name == "postgres":  # As CREATE TABLE would, without quotes.
        names = [_folded(name) if is_bare(name, dialect) else name for name in names]

    def trial(held: list[Holder]) -> Trial:
        stores = {h.column.name: lru_cache(None, typed=True)(h.stored) for h in held}
        types = {ROW_NUMBER: "integer", **{n: h.kind for n, h in zip(names, held)}}

        def cells(row: Row) -> list[Any]:
            return [store(row[name]) for name, store in stores.items()]

        def accepts(row: Row) -> bool:
            return not any(cell is UNFIT for cell in cells(row))

        def run(rows: Sequence[Row]) -> list[Any]:
            table = Scratch(types, [(n, *cells(row)) for n, row in enumerate(rows)])
            results = sorted(engine(table, select), key=lambda result: result[0])
            answers = [_answer_of(result[1:]) for result in results]
            for n, (row, result) in enumerate(zip(rows, results)):
                if result[1] is None and any(
                    is_unreadable(h.column, row[h.column.name]) for h in held
                ):
                    answers[n] = Raised(f"NULL for {row}")
            return answers

        more = list(filter(accepts, _rounded_probes(subject, held)))
        return Trial(run, accepts, _expectation(subject), more, note)

    pairs = [
        holders(column, _storage_written_for(column, subject), dialect, engine_name)
        for column in subject.model.inputs
    ]
    typed, text = ([pair[side] for pair in pairs] for side in (0, 1))
    return [trial(typed)] if typed == text else [trial(typed), trial(text)]


def _folded(name: str) -> str:
    return name.encode().lower().decode()


def _rounded_probes(subject: Subject, held: list[Holder]) -> list[Row]:
    """The probes again, on either side of each number that a column's type cannot hold."""
    coarse = [holder for holder in held if holder.is_coarse]
    return distinct(
        row
        | {
            holder.column.name: holder.nearest(cell)[side]
            for holder in coarse
            if isinstance(cell := row[holder.column.name], float)
        }
        for row in (probe_rows(subject.model) if coarse else ())
        for side in (0, 1)
    )


def _statement_of(subject: Subject) -> Statement:
    statement = _parse(subject.text, subject.style)
    if (found := len(statement.expressions)) != len(
        outputs_of(subject.model, subject.style)
    ):
        raise ArtifactFailed(f"it has {found} outputs: name each with --output")
    return statement


def _expectation(subject: Subject) -> Callable[[Rule, bool], Any]:
    outputs = outputs_of(subject.model, subject.style)
    return lambda rule, fell_back: _answer_of(
        [output.value_for(rule) for output in outputs]
    )


def _answer_of(cells: Sequence[Any]) -> Any:
    answers = tuple(
        float(cell) if isinstance(cell, Decimal) else cell for cell in cells
    )
    return answers[0] if len(answers) == 1 else answers


def compare_on_table(subject: Subject, table: str, report: Report) -> None:
    """On the real rows of a user's table, which it only reads."""
    assert subject.database is not None
    model, expected, is_open = subject.model, _expectation(subject), False
    width = len(outputs_of(model, subject.style))
    unreadable: Counter[str] = Counter()
    answered: Counter[tuple[str, str, str]] = Counter()
    near_misses: Counter[tuple[str, str, str]] = Counter()

    guarded = {
        c.name: (c, Matcher.of(c)) for c in model.inputs if c.name in model.guarded
    }

    @lru_cache(maxsize=1 << 16)
    def tidied(name: str, text: str) -> str | None:
        column, matcher = guarded[name]
        code = matcher.code(text) if column.read(text) is None else None
        # A value that no test names goes where an unseen one does.
        own = text if code is None else list(column.spellings)[code]
        is_tested = any(own in alike for alike in model.guarded[name].values())
        return own if own != text and is_tested else model.meant(name, text)

    def can_read(row: Row, got: Any) -> bool:
        for name in guarded:
            if (meant := tidied(name, text_of(row[name]))) is not None:
                near_misses[name, text_of(row[name]), f" for {meant!r}"] += 1
        names = [c.name for c in model.inputs if is_unreadable(c, row[c.name])]
        names += (name for name, c in model.banded.items() if c.refusal(row[name]))
        unreadable.update(names)
        if got is not None and got != (None,) * width:
            answered.update((name, text_of(row[name]), "") for name in names)
        return not names

    try:
        with connect(subject.database) as database:
            source = database.table(table)
            header, is_open = database.column_names(source), True
            for batch in _answered_rows(subject, database, source, header):
                batch = [(row, got) for row, got in batch if can_read(row, got)]
                cases = cases_of(model, [row for row, _ in batch])
                for case, (_, got) in zip(cases, batch):
                    report.compare(case, expected(case.rule, case.fell_back), got)
    except Id3genError as error:
        if not is_open:
            raise
        raise ArtifactFailed(str(error)) from error
    if near_misses:
        raise ArtifactFailed(
            "SQL takes a value that differs only by case, width or outer spaces for an unseen"
            f" one, where predict would tidy it: {_cells(near_misses)}. Tidy them in the"
            " table or in a view, or train on rows that have these spellings."
        )
    if answered:
        raise ArtifactFailed(
            f"it answers rows that the model cannot read: {_cells(answered)}. Mend them,"
            " or train with --missing for those that stand for no value."
        )
    notes = [
        f"{name!r} has {counted(rows, 'value')} that the model cannot read, so it has no"
        " answer there."
        for name, rows in unreadable.items()
    ]
    if unreadable and not report.rows:
        raise ArtifactFailed(" ".join(notes))
    if not report.rows:
        report.not_run = f"{table} has no rows"
    elif not unreadable:
        notes = drift_notes(model, subject.database, table, subject.style)
    report.notes += notes


def _cells(found: Counter[tuple[str, str, str]]) -> str:
    shown = [
        f"{name!r} has {text!r}{remark} in {counted(rows, 'row')}"
        for (name, text, remark), rows in found.most_common(_SHOWN_VALUES)
    ]
    if more := len(found) - len(shown):
        shown.append(f"and {counted(more, 'more such value')}")
    return "; ".join(shown)


def _answered_rows(
    subject: Subject, database: Database, source: str, header: list[str]
) -> Iterator[list[tuple[Row, Any]]]:
    """Batches of the table's rows, as training would read them, with the SQL's answers."""
    model, style, inputs = subject.model, subject.style, subject.model.inputs
    kinds, dialect = database.column_types(source), find_dialect(style.dialect)
    names = [found_in(database_name(c.name, style), header, dialect) for c in inputs]
    places = list(map(header.index, names))
    if not subject.is_file:  # What `compile MODEL --db --table` would write.
        types = {name: kind for name, kind in zip(header, kinds) if kind}
        typed = sql.for_table(model, types, style)
        subject = subject._replace(text=TARGETS["sql"].render(typed, style))
    statement = _statement_of(subject)
    if subject.is_file and statement.select:
        database.column_names(f"({statement.select}\n) AS artifact")
    values = [database.value(header[place], kinds[place]) for place in places]
    for fetched in database.fetch(statement.on(source, *values)):
        by_column = list(zip(*fetched))
        columns = {
            column.name: database.typed(cells, kinds[place])
            for column, place, cells in zip(inputs, places, by_column)
        }
        yield [
            (
                {name: cells[n] for name, cells in columns.items()},
                _answer_of(row[len(inputs) :]),
            )
            for n, row in enumerate(fetched)
        ]


def _header(text: str) -> str:
    """The opening comments, less their first line, which holds the user's label."""
    found = _HEADER.match(text)
    assert found is not None
    return found[1].removeprefix("{#").lstrip().partition("\n")[2]


def style_in_header(text: str, style: Style) -> Style:
    """The style, with the flags that the header names."""
    header, given = _header(text), defaultdict(list)
    for flag, quoted, plain in _FLAG.findall(
        uncomment(" ".join(_FLAGS.findall(header)))
    ):
        given[flag.replace("-", "_")].append(plain or json.loads(quoted))
    known = {name: given[name] or None for name in ("output", "rename")}
    case = next(iter(given["column_case"]), None)
    style = Style.of(known | {"column_case": case} | style.given)
    header = _FLAGS.sub("", header)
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


def _storage_written_for(column: Column, subject: Subject) -> Storage:
    """A file lists the types that it relies on, and its model need not know them."""
    style, header = subject.style, _header(subject.text)
    name, kinds = re.escape(comment(column.name)), get_args(KnownStorage)
    listed = re.search(rf"(?m)(?:^(?:--)? +|, ){name}: (\w+)(?:,|\r?$)", header)
    if listed and listed[1] in kinds:
        found: Storage = kinds[kinds.index(listed[1])]
        return found
    return storage_of(column, style)


def _parse(text: str, style: Style) -> Statement:
    is_macro = re.search(r"(?m)^\{%-? macro (\w+)", text)
    text = _rendered(text, is_macro[1], style) if is_macro else text
    if not re.search(r"(?im)\bselect\b|^\S+ AS ", text):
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
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    kinds = [token.token_type for token in tokens]
    depths = accumulate(
        (k is TokenType.L_PAREN) - (k is TokenType.R_PAREN) for k in kinds
    )
    levels = list(zip(kinds, depths))

    def first(kind: TokenType, depth: int = 0) -> int | None:
        return levels.index((kind, depth)) if (kind, depth) in levels else None

    select, rows = first(TokenType.SELECT), first(TokenType.FROM)
    items, start = [], 0 if select is None else tokens[select].end + 1
    for place in range(select or 0, rows or len(tokens)):
        if levels[place] == (TokenType.ALIAS, 0):
            items.append(text[start : tokens[place].start])
        elif levels[place] == (TokenType.COMMA, 0):
            start = tokens[place].end + 1
    end = tokens[-1].end + 1 if tokens else 0
    if select is None or rows is None:
        return Statement(items or [text[:end]])

    # With steps, it is the first of them that reads the table.
    steps = first(TokenType.WITH)
    table = rows if steps is None else first(TokenType.FROM, 1) or rows
    ends = (TokenType.R_PAREN, TokenType.LIMIT, TokenType.OFFSET) * (table != rows)
    words = takewhile(lambda token: token.token_type not in ends, tokens[table + 1 :])
    names = [token for token in words if token.token_type is not TokenType.ALIAS]
    shape = "".join("." if t.token_type is TokenType.DOT else "n" for t in names)
    if not re.fullmatch(r"n(\.n)*n?", shape):
        raise ArtifactFailed("only a SELECT from one plain table can be checked")
    # What the expressions call the table becomes the alias of the other one.
    opening = tokens[select if steps is None else steps].start
    alias = text[names[-1].start : names[-1].end + 1]
    if steps is None:
        return Statement(items, text[opening:end], alias)
    before = text[opening : names[0].start]
    after = text[names[-1].end + 1 : tokens[select].start]
    last = text[tokens[rows].end + 1 : end]
    return Statement(items, text[opening:end], alias, (before, after), last)
