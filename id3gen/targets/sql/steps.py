"""The WITH in which a scope's values get their names."""

from typing import NamedTuple

from id3gen.targets.sql.dialect import Dialect
from id3gen.targets.sql.layout import bracketed, indented
from id3gen.targets.sql.scope import Scope, Step

_FEW_STEPS = 7
"""DuckDB merges this many quickly. The time that it takes doubles with each further one."""


class SourceTable(NamedTuple):
    """The table of a SELECT."""

    sql: str
    """What follows FROM."""
    alias: str
    """Blank if it needs none."""
    name: str
    """What the rest of the SELECT calls it."""

    def aliased(self, rows: str) -> str:
        """Return what follows FROM, where `rows` stand in for this table."""
        return f"{rows} {self.alias}" if self.alias else rows


def with_clause(
    steps: list[Step], dialect: Dialect, is_fenced: bool, table: SourceTable | None
) -> tuple[str, str]:
    """Return a WITH that has these steps, and the name of the last one.

    The first step reads `table`, or else the columns of the query around it. A fenced
    step is computed once, however often its values are used.
    """
    rows, prefix, everything = "", "step", "*"
    if table:
        rows, prefix = table.sql, "id3gen_step"
        if table.alias:
            everything = dialect.names.all_columns.format(x=table.alias)
    unmerged = dialect.unmerged if len(steps) > _FEW_STEPS else ""

    definitions = []
    for number, step in enumerate(steps, start=1):
        items = ",\n".join(f"{value} AS {name}" for name, value in step.items())
        lines = [f"SELECT {everything}," if rows else "SELECT"]
        lines.append(f"  {indented(items, dialect)}")
        if rows:
            lines.append(f"FROM {table.aliased(rows) if table else rows}")
        if is_fenced and dialect.fence:
            lines.append(dialect.fence)
        rows = f"{prefix}_{number}"
        select = bracketed("\n".join(lines), dialect)
        definitions.append(f"{rows} AS {unmerged}{select}")
    return f"WITH {', '.join(definitions)}", rows


def as_subquery(value: str, scope: Scope) -> str:
    """Return the value with the steps that it needs, as one expression."""
    if not scope.steps:
        return value
    dialect = scope.dialect
    clause, last_step = with_clause(scope.steps, dialect, scope.has_scores, None)
    select = f"{clause}\nSELECT\n  {indented(value, dialect)}\nFROM {last_step}"
    return bracketed(select, dialect)
