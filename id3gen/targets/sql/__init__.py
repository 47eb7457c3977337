"""SQL, in each dialect."""

from collections.abc import Callable

from id3gen.lower.blocks import Condition
from id3gen.model.column import Column
from id3gen.model.intervals import Interval, Test
from id3gen.model.objectives import Answer
from id3gen.model.tree import Model, Rule
from id3gen.options import Style
from id3gen.targets.environment import Templates
from id3gen.targets.sql import literals, statement
from id3gen.targets.sql.conditions import ConditionWriter, database_name, quoted
from id3gen.targets.sql.dialects import find_dialect
from id3gen.targets.target import Target, basics

_TEMPLATES = Templates({"dbt": literals.dbt})
_OPTIONS = (
    *("dialect", "trust_types", "table", "keep", "alias", "view", "dbt", "name"),
    *("output", "rename", "column_case"),
)


def expression(
    model: Model, style: Style, report: Callable[[Rule], Answer | None]
) -> str:
    """A bare CASE that gives what `report` says of each row's rule."""
    writer = ConditionWriter(model, find_dialect(style.dialect), style)
    outputs = [("", statement.case(model, report, writer))]
    context = basics(model) | statement.context(model, style) | {"outputs": outputs}
    lines = _TEMPLATES.render("sql/model.sql.j2", context).splitlines()
    return "\n".join(line for line in lines if not line.startswith("--"))


def passes(model: Model, style: Style, column: Column, test: Test) -> str:
    """A condition that holds where the column's value is in the test."""
    writer = ConditionWriter(model, find_dialect(style.dialect), style)
    return " AND ".join(writer.terms([Condition(column, test)], ""))


def is_missing(model: Model, style: Style, column: Column) -> str:
    """A condition that holds where the column has no value. An unseen one is a value."""
    if column.is_ordered:
        return (
            f"CASE WHEN {passes(model, style, column, Interval())} THEN 1 END IS NULL"
        )
    dialect = find_dialect(style.dialect)
    name = quoted(database_name(column.name, style), dialect)
    markers = ", ".join(map(dialect.string, ("", "?", *column.missing)))
    return f"({name} IS NULL OR {dialect.as_text.format(x=name)} IN ({markers}))"


def _write(model: Model, style: Style) -> str:
    context = basics(model) | statement.context(model, style)
    return statement.check_length(_TEMPLATES.render("sql/model.sql.j2", context), style)


TARGETS = (Target("sql", (".sql",), _write, _OPTIONS),)
