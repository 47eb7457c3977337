"""SQL engines: each loads rows into a scratch table and runs a SELECT on it."""

import os
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen.databases.connections import connect
from id3gen.databases.engines import Database
from id3gen.errors import (
    ArtifactFailed,
    Id3genError,
    NotInstalled,
    find_program,
    import_extra,
)
from id3gen.lower.blocks import in_batches
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.names import written

if TYPE_CHECKING:
    import pyarrow as pa

TABLE = "id3gen_probes"
ROW_NUMBER = "id3gen_row"

Rows = Sequence[Sequence[Any]]

_ZETASQL_CELLS = 10_000
"""It holds an array of up to 1 MiB."""
_TYPES = {
    "integer": "BIGINT",
    "decimal": "DECIMAL(18, 6)",
    "double": "DOUBLE PRECISION",
    "float": "FLOAT(24)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMP WITH TIME ZONE",
    "interval": "INTERVAL",
    "text": "TEXT",
    "exact": "TEXT",
    "caseless": "TEXT COLLATE NOCASE",
}
_OWN_TYPES = {
    # It has no such collation built in, and verify creates nothing but temporary tables.
    "postgres": {"caseless": "TEXT"},
    "mysql": {
        **dict.fromkeys(("text", "caseless"), "MEDIUMTEXT CHARACTER SET utf8mb4"),
        "exact": "MEDIUMBLOB",
        "timestamp": "DATETIME",
    },
    "bigquery": {
        **dict.fromkeys(("text", "exact", "caseless"), "STRING"),
        "integer": "INT64",
        "double": "FLOAT64",
        "timestamp": "DATETIME",
    },
}


class Scratch(NamedTuple):
    """A table to load. Its first column is the row's number."""

    types: dict[str, str]
    """By column, a key of `_TYPES`. `text` has the engine's default collation."""
    rows: list[tuple[Any, ...]]

    def declared(self, dialect: str, quote: Callable[[str], str]) -> str:
        types = _TYPES | _OWN_TYPES.get(dialect, {})
        return ", ".join(f"{quote(n)} {types[kind]}" for n, kind in self.types.items())

    def as_arrow(self) -> "pa.Table":
        import pyarrow as pa

        kinds = {
            "integer": pa.int64(),
            "decimal": pa.decimal128(18, 6),
            "double": pa.float64(),
            "float": pa.float32(),
            "boolean": pa.bool_(),
            "date": pa.date32(),
            "timestamp": pa.timestamp("us"),
            "instant": pa.timestamp("us", "UTC"),
            "interval": pa.duration("us"),
        }
        columns = zip(zip(*self.rows), self.types.values())
        arrays = [
            pa.array(cells, kinds.get(kind, pa.string())) for cells, kind in columns
        ]
        return pa.table(arrays, names=list(self.types))


Engine = Callable[[Scratch, str], Rows]
"""Given a table and a SELECT from `TABLE`, gives the result's rows."""


def engine_for(dialect: str, url: str | None) -> Engine:
    if url is not None:
        return partial(_on_database, url)
    if dialect in ("sqlite", "duckdb"):
        import_extra({"sqlite": "sqlite3"}.get(dialect, dialect), "db")
        return partial(_on_database, f"{dialect}://")
    if dialect == "clickhouse":
        import_extra("chdb", "clickhouse")
        return _on_clickhouse
    if dialect == "bigquery":
        import_extra("zetasql", "bigquery")
        return _on_zetasql
    if dialect == "spark":
        import_extra("pyspark", "spark")
        find_program("java")
        return _on_spark
    title = DIALECTS[dialect].title
    if dialect in ("postgres", "mysql"):
        raise NotInstalled(f"{title} needs a server: give its URL with --db")
    raise NotInstalled(f"id3gen has no way to run {title}")


def _on_database(url: str, table: Scratch, select: str) -> Rows:
    is_loaded = False
    try:
        with connect(url, temporary_tables=True) as database:
            _load(table, database)
            is_loaded = True
            return database.rows(select)
    except Id3genError as error:
        if is_loaded:
            raise ArtifactFailed(str(error)) from error
        raise


def _load(table: Scratch, database: Database) -> None:
    dialect = database.dialect
    if dialect == "spark":
        return _load_into_spark(table, database.connection)
    cursor, rows = database.cursor(), table.rows
    columns = table.declared(dialect, database.quote)
    cursor.execute(f"CREATE TEMPORARY TABLE {TABLE} ({columns})")
    if dialect == "duckdb":  # Its executemany takes a millisecond a row.
        cursor.from_arrow(table.as_arrow()).insert_into(TABLE)
        return None
    if dialect == "sqlite":  # It has no type for dates.
        rows = [tuple(str(c) if isinstance(c, date) else c for c in r) for r in rows]
    marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * len(table.types))
    cursor.executemany(f"INSERT INTO {TABLE} VALUES ({marks})", rows)
    return None


def _after_with(select: str) -> str:
    return f", {select[4:]}" if select[:4].upper() == "WITH" else select


def _on_clickhouse(table: Scratch, select: str) -> Rows:
    import chdb
    import pyarrow as pa

    with TemporaryDirectory(prefix="id3gen-") as scratch:
        path, rows = Path(scratch, "rows.arrow"), table.as_arrow()
        with pa.ipc.new_file(path, rows.schema) as file:
            file.write_table(rows)
        name = DIALECTS["clickhouse"].text.literal(str(path))
        # Else timestamps, which Arrow gives with no zone, move to the machine's.
        query = (
            f"WITH {TABLE} AS (SELECT * FROM file({name}, Arrow)) {_after_with(select)}"
        )
        try:
            result = chdb.query(
                f"{query} SETTINGS session_timezone='UTC'", "ArrowTable"
            )
        except RuntimeError as error:
            raise ArtifactFailed(str(error)[:500]) from error
    return list(zip(*(column.to_pylist() for column in result.columns)))


def _on_zetasql(table: Scratch, select: str) -> Rows:
    """On the open-source engine of BigQuery's language."""
    dialect = DIALECTS["bigquery"]

    def literal(cell: Any) -> str:
        if isinstance(cell, float):
            return f"CAST('{cell!r}' AS FLOAT64)"
        if isinstance(cell, str | date):
            return dialect.text.literal(str(cell))
        return "NULL" if cell is None else str(cell)

    columns = table.declared("bigquery", lambda name: written(name, dialect))
    rows = [f"STRUCT({', '.join(map(literal, row))})" for row in table.rows]
    results: list[Sequence[Any]] = []
    for batch in in_batches(rows, _ZETASQL_CELLS // len(table.types) + 1):
        array = f"ARRAY<STRUCT<{columns}>>[{', '.join(batch)}]"
        loaded = f"WITH {TABLE} AS (SELECT * FROM UNNEST({array}))"
        results += _zetasql(f"{loaded} {_after_with(select)}")
    return results


def _zetasql(select: str) -> Rows:
    from zetasql import api, core, types

    language = types.LanguageOptions.maximum_features()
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
            result = prepared.execute().content.table_data.row
    except core.ZetaSQLError as error:
        raise ArtifactFailed(str(error)[:500]) from error
    protos = ((cell.to_proto().ListFields() for cell in row.cell) for row in result)
    return [[fields[0][1] if fields else None for fields in row] for row in protos]


def _on_spark(table: Scratch, select: str) -> Rows:
    from pyspark.errors import PySparkException

    _load_into_spark(table, spark := spark_session())
    try:
        return [tuple(row) for row in spark.sql(select).collect()]
    except PySparkException as error:
        raise ArtifactFailed(str(error)[:500]) from error


def _load_into_spark(table: Scratch, spark: Any) -> None:
    spark.createDataFrame(table.as_arrow()).createOrReplaceTempView(TABLE)


@cache
def spark_session() -> Any:
    """One local session, which listens on loopback alone and ends with the process."""
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()
