"""BigQuery's language, run on its open-source engine, ZetaSQL. It only checks SQL."""

from datetime import date
from typing import Any

from id3gen.databases.database import ResultRows
from id3gen.databases.scratch import STANDARD_TYPES, Scratch, SqlRunner, with_table
from id3gen.errors import ArtifactFailed, import_extra
from id3gen.lower.blocks import in_batches
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.names import written

_DIALECT = DIALECTS["bigquery"]
_TYPES = STANDARD_TYPES | {
    "text": "STRING",
    "exact": "STRING",
    "caseless": "STRING",
    "integer": "INT64",
    "double": "FLOAT64",
    "timestamp": "DATETIME",
}
_CELLS_A_QUERY = 10_000
"""The rows go in the query as an array, of which ZetaSQL holds up to 1 MiB."""


def local_runner() -> SqlRunner:
    """Return a function that runs SQL in ZetaSQL, or raise if that is not installed."""
    import_extra("zetasql", "bigquery")
    return _run_locally


def _run_locally(table: Scratch, select: str) -> ResultRows:
    """Run a SELECT on the table's rows, which are written into the query in batches."""
    columns = table.declared(_TYPES, lambda name: written(name, _DIALECT))
    rows = [f"STRUCT({', '.join(map(_literal, row))})" for row in table.rows]
    results: ResultRows = []
    rows_a_query = _CELLS_A_QUERY // len(table.kinds) + 1
    for batch in in_batches(rows, rows_a_query):
        array = f"ARRAY<STRUCT<{columns}>>[{', '.join(batch)}]"
        results += _execute(with_table(f"SELECT * FROM UNNEST({array})", select))
    return results


def _literal(cell: Any) -> str:
    """Return a value as BigQuery SQL. A float is cast from text, which allows NaN."""
    if isinstance(cell, float):
        return f"CAST('{cell!r}' AS FLOAT64)"
    if isinstance(cell, str | date):
        return _DIALECT.text.literal(str(cell))
    return "NULL" if cell is None else str(cell)


def _execute(select: str) -> ResultRows:
    """Run a query in ZetaSQL with all its features on, and return the rows."""
    from zetasql import api, core, types

    language = types.LanguageOptions.maximum_features()
    # BigQuery has collations, which ZetaSQL still leaves out of its "maximum".
    language.enabled_language_features += (
        feature
        for feature in types.LanguageFeature
        if "COLLAT" in feature.name or "ANNOTATION_FRAMEWORK" in feature.name
    )
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = api.CatalogBuilder("scratch").with_builtin_functions(functions).build()
    query = api.PreparedQuery.builder().set_sql(select).set_catalog(catalog)
    query.set_analyzer_options(types.AnalyzerOptions(language_options=language))

    try:
        with query.prepare() as prepared:
            rows = prepared.execute().content.table_data.row
    except core.ZetaSQLError as error:
        raise ArtifactFailed(str(error)[:500]) from error
    return [[_value(cell) for cell in row.cell] for row in rows]


def _value(cell: Any) -> Any:
    """Return a result cell's Python value. Its protobuf sets no field for NULL."""
    for _, value in cell.to_proto().ListFields():
        return value
    return None
