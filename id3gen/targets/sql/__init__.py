"""The SQL target: a header, the outputs, and the statement around them.

The SQL is a bare expression, or with --table a whole SELECT. `Style` holds the user's
flags. An *engine* is a database program, and its `Dialect` says how its SQL is written.
A *sum* is a model that adds up many trees. A *step* is one query of a WITH, which names
values for later use, and a `Scope` gathers the steps of an expression. A column's
*storage* is the kind of type that the SQL may assume it has, such as `integer`.
"""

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
    in_column_case,
    is_bare,
    table_parts,
    unused_name,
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
    # All the types come from one database, so any of them names its dialect.
    db_dialect = next((declared.dialect for declared in types.values()), style.dialect)
    dialect = find_dialect(style.dialect or db_dialect)
    if dialect is not find_dialect(db_dialect):
        raise Id3genError(f"The SQL is for {dialect.title}, but --db is {db_dialect}.")

    columns = []
    for column in model.inputs:
        name = found_in(database_name(column.name, style), types, dialect)
        columns.append(replace(column, database_type=types[name]))
    return model.with_columns(columns)


def renamed_for(model: Model, header: Collection[str], style: Style) -> Style:
    """Return the style with a --rename for each input that a table spells another way.

    `header` has the table's column names. Its `net fee` is taken for the input `net_fee`
    if no other column could be meant.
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
    names = [in_column_case(output.name, style) for output in outputs]
    names[: len(style.alias)] = style.alias
    return [output._replace(name=name) for output, name in zip(outputs, names)]


def _write(model: Model, style: Style) -> str:
    """Return the text of the model's SQL file."""
    style = replace(style, dialect=style.dialect or model.dialect)
    dialect = find_dialect(style.dialect)
    outputs = outputs_of(model, style)
    input_names = [column.name for column in model.inputs]
    columns = list(dict.fromkeys([*input_names, *style.keep]))
    _check_flags(style)
    _check_names(columns, dialect, style, outputs)
    table = _source_table(model, columns, style) if style.table else None

    # A sum's outputs share its scores, and so its steps. In a whole SELECT the steps go
    # in one WITH at the top. In all other cases, each output has its own in a subquery.
    shared_scope = None
    if model.sum:
        writer = _case_writer(model, style, table)
        writers = [writer]
        expressions = SumWriter(writer).outputs(outputs)
        if table:
            shared_scope = writer.scope
        else:
            expressions = [as_subquery(sql, writer.scope) for sql in expressions]
    else:
        writers = [_case_writer(model, style, table) for _ in outputs]
        expressions = [
            as_subquery(writer.output(output), writer.scope)
            for writer, output in zip(writers, outputs)
        ]
    if table:
        expressions = [indented(sql, dialect) for sql in expressions]

    context = basics(model) | _header_context(model, style, writers)
    context |= _select_context(table, shared_scope, style)
    context["outputs"] = [
        (_escaped(written(output.name, dialect), style), _escaped(sql, style))
        for output, sql in zip(outputs, expressions)
    ]
    text = _TEMPLATES.render("sql/model.sql.j2", context)
    check_size(text, model, dialect, is_view=bool(style.view))
    return text


def _escaped(sql: str, style: Style) -> str:
    """Return the SQL as it is, or under --dbt with marks such as `{{` escaped."""
    return dbt_escaped(sql) if style.dbt else sql


def _case_writer(model: Model, style: Style, table: SourceTable | None) -> CaseWriter:
    """Return a writer of the model's CASE expressions, with a new scope of its own."""
    dialect = find_dialect(style.dialect)
    has_top_level_with = bool(model.sum and table)
    labels = (label for result in model.results for label in result.objective.labels)
    scope = Scope(
        dialect,
        taken=[database_name(column.name, style) for column in model.inputs],
        can_have_steps=has_top_level_with or dialect.has_correlated_steps,
        labels=" ".join(map(str, labels)),
        prefix="id3gen_" if has_top_level_with else "",
    )
    cells = []
    for column in model.inputs:
        sql_name = _column(column.name, style, table)
        cells.append(Cell(column, sql_name, storage_of(column, style), scope))

    # A large sum is quicker if it reads each column once, in a step. The steps' columns
    # would crowd the result, so the engine must be able to leave them out.
    reads_in_steps = (
        has_top_level_with
        and bool(dialect.names.all_columns_except)
        and is_large(model)
    )
    conditions = ConditionWriter.for_model(model, scope, cells, reads_in_steps)
    if table or style.trust_types:
        return CaseWriter(model, conditions)
    return CaseWriter(model, conditions, _absence_tests(cells, style))


def _absence_tests(cells: list[Cell[Column]], style: Style) -> dict[str, str]:
    """Return, by column name, SQL that is true if the table has no such column.

    Only quoted names in SQLite need one: it reads an absent `"net fee"` as a string, with
    no error. So the test is that the column's text equals its own name.
    """
    tests = {}
    for cell in cells:
        name = database_name(cell.column.name, style)
        if not _may_be_read_as_string(name, cell.dialect):
            continue
        if any(name in texts for texts in cell.column.spellings.values()):
            raise Id3genError(
                f"The column {name!r} holds its own name, which is also how SQLite reads"
                " it when it is absent. Name your engine with --dialect, or add --table."
            )
        tests[cell.column.name] = f"{cell.as_text} = {cell.dialect.text.literal(name)}"
    return tests


def _may_be_read_as_string(name: str, dialect: Dialect) -> bool:
    """Return whether the engine reads this name as a string if no column has it."""
    return dialect.names.reads_unknown_as_string and not is_bare(name, dialect)


def _column(column: str, style: Style, table: SourceTable | None) -> str:
    """Return a column's name as SQL: `t."net fee"` if it could be read as a string."""
    name, dialect = database_name(column, style), find_dialect(style.dialect)
    if table and _may_be_read_as_string(name, dialect):
        return f"{table.name}.{written(name, dialect)}"
    return written(name, dialect)


def _select_context(
    table: SourceTable | None, scope: Scope | None, style: Style
) -> Context:
    """Return the template's values for CREATE VIEW, WITH, the kept columns and FROM.

    `scope` has the steps that all the outputs share, if they share any.
    """
    if table is None:
        return {"create_view": None, "steps": "", "source": None}
    dialect = find_dialect(style.dialect)
    with_sql = ""
    source = table.sql
    all_columns = dialect.names.all_columns.format(x=table.name)

    if scope and scope.steps:
        steps = [
            {name: _escaped(value, style) for name, value in step.items()}
            for step in scope.steps
        ]
        with_sql, source = with_clause(steps, dialect, scope.has_scores, table)
        if dialect.names.all_columns_except:
            step_columns = [name for step in steps for name in step]
            left_out = bracketed(",\n".join(step_columns), dialect)
            table_columns = dialect.names.all_columns_except.format(x=left_out)
            all_columns = indented(table_columns, dialect)

    kept = [_escaped(_column(name, style, table), style) for name in style.keep]
    create_view = None
    if style.view:
        view = ".".join(table_parts(style.view, dialect, style))
        create_view = dialect.create_view.format(x=view)
    return {
        "create_view": create_view,
        "steps": with_sql,
        "kept": kept or [all_columns],
        "source": table.aliased(source),
    }


def _source_table(model: Model, columns: list[str], style: Style) -> SourceTable:
    """Return the table of --table, with an alias if the SELECT needs one."""
    dialect, table = find_dialect(style.dialect), str(style.table)
    names = [database_name(column, style) for column in columns]
    schema_and_name = table_parts(table, dialect, style)

    # Some SELECTs mention their table by name, as in `t.*` or `t."net fee"`.
    is_mentioned = dialect.names.all_columns != "*" or any(
        _may_be_read_as_string(name, dialect) for name in names
    )
    # Neither dbt's relation nor a sum's step goes by the table's own name.
    needs_alias = is_mentioned and bool(style.dbt or model.sum)
    if dialect.names.table_hides_column:
        _schema, _, table_name = table.rpartition(".")
        needs_alias |= table_name.lower() in map(str.lower, names)

    alias = unused_name("source", names) if needs_alias else ""
    sql = _dbt_relation(table) if style.dbt else ".".join(schema_and_name)
    return SourceTable(sql, alias, name=alias or schema_and_name[-1])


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


def _header_context(model: Model, style: Style, writers: list[CaseWriter]) -> Context:
    """Return the template's values for the opening comment: flags, types and notes.

    `verify` reads the flags and the types back from it.
    """
    flags = [f"--dialect {dialect_name(style.dialect)}"] if style.dialect else []
    if style.untyped:
        flags.append("--untyped")
    if style.trust_types:
        flags.append("--trust-types")
    also_shown = ("output", "rename", "column_case")
    options = {name: value for name, value in style.given.items() if name in also_shown}

    # A number's `scale` names its unit, as in "in seconds". Each note is given once.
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
        "more_flags": fill(map(comment, typed_flags(options)), _FLAGS_WIDTH),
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
    """Return the name, or raise an error if a dbt macro cannot have it."""
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise Id3genError(
            f"--name {name!r} cannot name a macro. Use letters, digits and underscores."
        )
    return name


def _check_flags(style: Style) -> None:
    """Raise an error for flags that contradict each other, or that need another."""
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
    """Raise if --rename names no column, or if the engine would confuse two names."""
    for old in style.rename:
        if old not in columns:
            raise unknown("column in this SQL to rename called", old, columns)
    names = [(database_name(name, style), "--rename OLD=NEW") for name in columns]
    if style.table or len(outputs) > 1:
        names += [(output.name, "--as NAME") for output in outputs]
    check_distinct(names, dialect)


TARGETS = (Target("sql", (".sql",), _write, _OPTIONS),)
