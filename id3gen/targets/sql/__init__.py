"""The SQL target: a header, the outputs, and the statement around them."""

import keyword
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from id3gen.errors import Id3genError, unknown
from id3gen.model.column import Column, DatabaseType, loose_name
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.options import Style
from id3gen.targets.literals import comment, fill, wrapped
from id3gen.targets.outputs import Output, parse_outputs
from id3gen.targets.sql.cells import Cell
from id3gen.targets.sql.conditions import ConditionWriter
from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.dialects import dialect_name, find_dialect, storage_of
from id3gen.targets.sql.expressions import CaseWriter
from id3gen.targets.sql.layout import bracketed, indented
from id3gen.targets.sql.limits import check_size
from id3gen.targets.sql.literals import dbt_escaped
from id3gen.targets.sql.names import (
    check_distinct,
    database_name,
    found_in,
    in_case,
    is_bare,
    table_parts,
    unused,
    written,
)
from id3gen.targets.sql.scope import Scope
from id3gen.targets.sql.steps import SourceTable, as_subquery, with_clause
from id3gen.targets.sql.storage import UNDECLARED
from id3gen.targets.sql.sums import SumWriter, is_large
from id3gen.targets.target import Context, Target, Templates, basics, typed_flags

_TEMPLATES = Templates({})
_FLAGS_WIDTH = 78
_OPTIONS = (
    "dialect",
    "untyped",
    "trust_types",
    "table",
    "keep",
    "alias",
    "view",
    "dbt",
    "name",
    "output",
    "rename",
    "column_case",
)


def for_table(model: Model, types: Mapping[str, DatabaseType], style: Style) -> Model:
    """Return the model with the column types of the table that its SQL is to run on."""
    engine = next((declared.dialect for declared in types.values()), style.dialect)
    dialect = find_dialect(style.dialect or engine)
    if dialect is not find_dialect(engine):
        raise Id3genError(f"The SQL is for {dialect.title}, but --db is {engine}.")

    columns = []
    for column in model.inputs:
        name = found_in(database_name(column.name, style), types, dialect)
        columns.append(replace(column, database_type=types[name]))
    return model.with_columns(columns)


def renamed_for(model: Model, header: Collection[str], style: Style) -> Style:
    """Return the style with a --rename for each input that a table spells another way.

    `net fee` is taken for `net_fee` if no other column of the table could be meant.
    """
    wanted = {column.name: database_name(column.name, style) for column in model.inputs}
    rename = dict(style.rename)
    for column, name in wanted.items():
        if name in header or column in rename:
            continue
        alike = [other for other in header if loose_name(other) == loose_name(name)]
        if len(alike) == 1 and alike[0] not in wanted.values():
            rename[column] = alike[0]
    return replace(style, rename=rename)


def outputs_of(model: Model, style: Style) -> list[Output]:
    """Return the outputs, under the names that --as and --column-case give them."""
    outputs = parse_outputs(model, style.output)
    if len(style.alias) > len(outputs):
        raise Id3genError("Give --as once for each --output, in the same order.")
    names = [in_case(output.name, style) for output in outputs]
    names[: len(style.alias)] = style.alias
    return [output._replace(name=name) for output, name in zip(outputs, names)]


def _write(model: Model, style: Style) -> str:
    style = replace(style, dialect=style.dialect or model.dialect)
    dialect, outputs = find_dialect(style.dialect), outputs_of(model, style)
    _check_form(style)
    columns = list(dict.fromkeys([*(c.name for c in model.inputs), *style.keep]))
    _check_names(columns, dialect, style, outputs)
    table = _source_table(model, columns, style) if style.table else None

    if model.sum:  # The outputs share the scores, and so the steps.
        writers = [_case_writer(model, style, table)]
        values = SumWriter(writers[0]).outputs(outputs)
        scopes = [writers[0].scope for _ in outputs]
    else:
        writers = [_case_writer(model, style, table) for _ in outputs]
        values = [writer.output(output) for writer, output in zip(writers, outputs)]
        scopes = [writer.scope for writer in writers]
    shared_scope = scopes[0] if model.sum and table else None
    if shared_scope is None:
        values = list(map(as_subquery, values, scopes))

    context = basics(model) | _header(model, style, writers)
    context |= _select(table, shared_scope, style)
    context["outputs"] = [
        (
            _escaped(written(output.name, dialect), style),
            _escaped(indented(value, dialect) if table else value, style),
        )
        for output, value in zip(outputs, values)
    ]
    text = _TEMPLATES.render("sql/model.sql.j2", context)
    check_size(text, model, dialect, is_view=bool(style.view))
    return text


def _escaped(sql: str, style: Style) -> str:
    """Protect SQL from dbt. Only the table's `ref` is meant for its Jinja."""
    return dbt_escaped(sql) if style.dbt else sql


def _case_writer(model: Model, style: Style, table: SourceTable | None) -> CaseWriter:
    dialect = find_dialect(style.dialect)
    has_own_steps = bool(model.sum and table)
    labels = (label for result in model.results for label in result.objective.labels)
    scope = Scope(
        dialect,
        taken=[database_name(column.name, style) for column in model.inputs],
        can_name=has_own_steps or dialect.can_name_values,
        labels=" ".join(map(str, labels)),
        prefix="id3gen_" if has_own_steps else "",
    )
    cells = [
        Cell(
            column, _column(column.name, style, table), storage_of(column, style), scope
        )
        for column in model.inputs
    ]

    # Many named values would crowd the result, unless the engine can leave them out.
    names_readings = has_own_steps and bool(dialect.names.all_but) and is_large(model)
    conditions = ConditionWriter.for_model(model, scope, cells, names_readings)
    if table or style.trust_types:
        return CaseWriter(model, conditions)
    return CaseWriter(model, conditions, _absence_tests(cells, style))


def _absence_tests(cells: list[Cell[Column]], style: Style) -> dict[str, str]:
    """Return a test for each column that SQLite, if it is absent, reads as its own name."""
    tests = {}
    for cell in cells:
        name = database_name(cell.column.name, style)
        if not _could_be_text(name, cell.dialect):
            continue
        if any(name in texts for texts in cell.column.spellings.values()):
            raise Id3genError(
                f"The column {name!r} holds its own name, which is also how SQLite reads"
                " it when it is absent. Name your engine with --dialect, or add --table."
            )
        tests[cell.column.name] = f"{cell.text} = {cell.dialect.text.literal(name)}"
    return tests


def _could_be_text(name: str, dialect: Dialect) -> bool:
    return dialect.names.unknown_is_text and not is_bare(name, dialect)


def _column(column: str, style: Style, table: SourceTable | None) -> str:
    """Return a column as SQL. After its table's name, it cannot be taken for text."""
    name, dialect = database_name(column, style), find_dialect(style.dialect)
    if table and _could_be_text(name, dialect):
        return f"{table.name}.{written(name, dialect)}"
    return written(name, dialect)


def _select(table: SourceTable | None, scope: Scope | None, style: Style) -> Context:
    """Return what stands around the outputs. `scope` has the steps that they share."""
    if table is None:
        return {"create_view": None, "steps": "", "source": None}
    dialect = find_dialect(style.dialect)
    clause, rows = "", table.sql
    everything = dialect.names.all_columns.format(x=table.name)

    if scope and scope.steps:
        steps = [
            {name: _escaped(value, style) for name, value in step.items()}
            for step in scope.steps
        ]
        clause, rows = with_clause(steps, dialect, scope.has_scores, table)
        if dialect.names.all_but:
            names = bracketed(",\n".join(n for step in steps for n in step), dialect)
            everything = indented(dialect.names.all_but.format(x=names), dialect)

    kept = [_escaped(_column(name, style, table), style) for name in style.keep]
    view = style.view and ".".join(table_parts(style.view, dialect, style))
    return {
        "create_view": dialect.create_view.format(x=view) if view else None,
        "steps": clause,
        "kept": kept or [everything],
        "source": table.aliased(rows),
    }


def _source_table(model: Model, columns: list[str], style: Style) -> SourceTable:
    dialect, table = find_dialect(style.dialect), str(style.table)
    names = [database_name(column, style) for column in columns]
    parts = table_parts(table, dialect, style)

    is_mentioned = dialect.names.all_columns != "*" or any(
        _could_be_text(name, dialect) for name in names
    )
    # Neither dbt's relation nor a sum's step goes by the table's own name.
    needs_alias = is_mentioned and bool(style.dbt or model.sum)
    if dialect.names.table_hides_column:
        needs_alias |= table.rpartition(".")[2].lower() in map(str.lower, names)

    alias = unused("source", names) if needs_alias else ""
    sql = _dbt_relation(table) if style.dbt else ".".join(parts)
    return SourceTable(sql, alias, name=alias or parts[-1])


def _dbt_relation(table: str) -> str:
    """Return a `ref` or a `source`, by which dbt finds the table and builds it first."""
    match table.split("."):
        case [model]:
            call = f"ref({model!r})"
        case [source, name]:
            call = f"source({source!r}, {name!r})"
        case _:
            raise Id3genError(
                "With --dbt, --table takes a model's name, or SOURCE.TABLE."
            )
    return "{{ " + call + " }}"


def _header(model: Model, style: Style, writers: list[CaseWriter]) -> Context:
    """Return what the opening comment says. `verify` reads its flags and types back."""
    flags = [f"--dialect {dialect_name(style.dialect)}"] if style.dialect else []
    if style.untyped:
        flags.append("--untyped")
    if style.trust_types:
        flags.append("--trust-types")
    hidden = {
        name: value
        for name, value in style.given.items()
        if name in ("output", "rename", "column_case")
    }

    notes = [
        f"{comment(database_name(column.name, style))} is read {column.scale}."
        for column in model.inputs
        if isinstance(column, Number) and column.scale and not column.is_duration
    ]
    notes += dict.fromkeys(note for writer in writers for note in writer.scope.notes)
    return {
        "engine": find_dialect(style.dialect).title,
        "has_dialect": bool(style.dialect),
        "flags": flags,
        "more_flags": fill(map(comment, typed_flags(hidden)), _FLAGS_WIDTH),
        "types": _type_lines(model, style, writers),
        "notes": notes,
        "macro": style.dbt and _macro_name(style.name or "predict"),
    }


def _type_lines(model: Model, style: Style, writers: list[CaseWriter]) -> list[str]:
    """Return the lines that say which column types the tests rely on."""
    used = {name for writer in writers for name in writer.conditions.used}
    types = [
        f"{comment(column.name)}: {storage_of(column, style)}"
        for column in model.inputs
        if column.name in used and storage_of(column, style) not in UNDECLARED
    ]
    return wrapped(types, "").splitlines()


def _macro_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise Id3genError(
            f"--name {name!r} cannot name a macro. Use letters, digits and underscores."
        )
    return name


def _check_form(style: Style) -> None:
    """Refuse flags that contradict each other, or that need another."""
    if style.dbt and style.view:
        raise Id3genError(
            "dbt creates its own views, so --view cannot go with --dbt. Give the model"
            " that calls the macro materialized='view'."
        )
    if style.view and style.view == style.table:
        raise Id3genError("A view cannot read itself. Give --view a name of its own.")
    if style.untyped and style.trust_types:
        raise Id3genError("--untyped and --trust-types are opposites. Give only one.")
    if style.untyped and not style.dialect:
        raise Id3genError(
            "Each engine reads text its own way, so --untyped needs --dialect."
        )
    needing_table = {
        "--keep": style.keep,
        "--as": style.alias,
        "--view": style.view,
        "More than one --output": len(style.output) > 1,
    }
    for flag, is_given in needing_table.items():
        if is_given and not style.table:
            raise Id3genError(
                f"{flag} makes a whole SELECT, so it needs --table TABLE."
            )


def _check_names(
    columns: list[str], dialect: Dialect, style: Style, outputs: list[Output]
) -> None:
    """Refuse to rename an unknown column, or to write names that the engine confuses."""
    for old in style.rename:
        if old not in columns:
            raise unknown("column in this SQL to rename called", old, columns)
    names = [(database_name(name, style), "--rename OLD=NEW") for name in columns]
    if style.table or len(outputs) > 1:
        names += [(output.name, "--as NAME") for output in outputs]
    check_distinct(names, dialect)


TARGETS = (Target("sql", (".sql",), _write, _OPTIONS),)
