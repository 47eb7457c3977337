"""The WITH in which a scope's values get their names.

A *step* is one query of the WITH. It is given as a mapping from names to SQL, and it
passes on all the columns of the step before it.
"""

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

    def aliased(self, source: str) -> str:
        """Return the name of a table or a step, followed by this table's alias if any."""
        return f"{source} {self.alias}" if self.alias else source


def with_clause(
    steps: list[Step], dialect: Dialect, is_fenced: bool, table: SourceTable | None
) -> tuple[str, str]:
    """Return a WITH that has these steps, and the name of the last one.

    The first step reads `table`, or else the columns of the query around it. A fenced
    step ends in a clause such as `OFFSET 0`, so that the engine computes it only once.
    """
    source = table.sql if table else ""
    prefix = "id3gen_step" if table else "step"
    all_columns = "*"
    if table and table.alias:
        all_columns = dialect.names.all_columns.format(x=table.alias)
    # A keyword such as MATERIALIZED keeps the planner from merging many steps.
    keyword = dialect.unmerged if len(steps) > _FEW_STEPS else ""

    definitions = []
    for number, step in enumerate(steps, start=1):
        items = ",\n".join(f"{value} AS {name}" for name, value in step.items())
        lines = [f"SELECT {all_columns}," if source else "SELECT"]
        lines.append(f"  {indented(items, dialect)}")
        if source:
            lines.append(f"FROM {table.aliased(source) if table else source}")
        if is_fenced and dialect.fence:
            lines.append(dialect.fence)

        step_name = f"{prefix}_{number}"
        select = bracketed("\n".join(lines), dialect)
        definitions.append(f"{step_name} AS {keyword}{select}")
        source = step_name
    return f"WITH {', '.join(definitions)}", source


def as_subquery(value: str, scope: Scope) -> str:
    """Return the SQL `value` as `(WITH ... SELECT value)` if the scope has any steps."""
    if not scope.steps:
        return value
    dialect = scope.dialect
    clause, last_step = with_clause(scope.steps, dialect, scope.has_scores, None)
    select = f"{clause}\nSELECT\n  {indented(value, dialect)}\nFROM {last_step}"
    return bracketed(select, dialect)
