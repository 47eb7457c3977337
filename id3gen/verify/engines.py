"""SQL engines: each loads rows into a scratch table and runs a SELECT on it."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen.errors import Id3genError, NotInstalled, import_extra
from id3gen.read.database import connect, dialect_of
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.verify.trial import ArtifactFailed, tool

if TYPE_CHECKING:
    import pyarrow as pa

TABLE = "id3gen_probes"
ROW_NUMBER = "id3gen_row"


class Scratch(NamedTuple):
    """A table to load. Its first column is the row's number."""

    types: dict[str, str]
    """By column: integer, double, boolean, text, or caseless (text that ignores case)."""
    rows: list[tuple[Any, ...]]

    def as_arrow(self) -> "pa.Table":
        import pyarrow as pa

        kinds = {"integer": pa.int64(), "double": pa.float64(), "boolean": pa.bool_()}
        columns = zip(zip(*self.rows), self.types.values())
        arrays = [
            pa.array(cells, kinds.get(kind, pa.string())) for cells, kind in columns
        ]
        return pa.table(arrays, names=list(self.types))


Engine = Callable[[Scratch, str], Sequence[Sequence[Any]]]
"""Given a table and a SELECT from `TABLE`, gives the result's rows."""

_TYPES = {
    "integer": "BIGINT",
    "double": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "text": "TEXT",
}
_OWN_TYPES = {
    "sqlite": {"caseless": "TEXT COLLATE NOCASE"},
    "duckdb": {"caseless": "TEXT COLLATE NOCASE"},
    "postgres": {
        "caseless": "TEXT"
    },  # Making a collation is more than a guest should do.
    "mysql": dict.fromkeys(("text", "caseless"), "MEDIUMTEXT CHARACTER SET utf8mb4"),
}


def engine_for(dialect: str, url: str | None) -> Engine:
    if url is not None:
        return partial(_on_database, url)
    if dialect in ("sqlite", "duckdb"):
        import_extra({"sqlite": "sqlite3"}.get(dialect, dialect), "db")
        return partial(_on_database, f"{dialect}://")
    if dialect == "clickhouse":
        import_extra("chdb", "clickhouse")
        return _on_clickhouse
    if dialect == "spark":
        import_extra("pyspark", "spark")
        tool("java")
        return _on_spark
    title = DIALECTS[dialect].title
    if dialect in _OWN_TYPES:
        raise NotInstalled(f"{title} needs a server: give its URL with --db")
    raise NotInstalled(f"id3gen has no way to run {title}")


def _on_database(url: str, table: Scratch, select: str) -> Sequence[Sequence[Any]]:
    dialect = dialect_of(url)
    types, is_loaded = _TYPES | _OWN_TYPES[dialect], False
    try:
        with connect(url, temporary_tables=True) as database:
            cursor = database.cursor()
            columns = (
                f"{database.quote(n)} {types[kind]}" for n, kind in table.types.items()
            )
            cursor.execute(f"CREATE TEMPORARY TABLE {TABLE} ({', '.join(columns)})")
            if dialect == "duckdb":  # Its executemany takes a millisecond a row.
                cursor.from_arrow(table.as_arrow()).insert_into(TABLE)
            else:
                marks = ", ".join(
                    ["?" if dialect == "sqlite" else "%s"] * len(table.types)
                )
                cursor.executemany(f"INSERT INTO {TABLE} VALUES ({marks})", table.rows)
            is_loaded = True
            return [row for rows in database.fetch(select) for row in rows]
    except Id3genError as error:
        if is_loaded:
            raise ArtifactFailed(str(error)) from error
        raise


def _on_clickhouse(table: Scratch, select: str) -> Sequence[Sequence[Any]]:
    import chdb
    import pyarrow as pa

    with TemporaryDirectory(prefix="id3gen-") as scratch:
        path, rows = Path(scratch, "rows.arrow"), table.as_arrow()
        with pa.ipc.new_file(path, rows.schema) as file:
            file.write_table(rows)
        source = (
            f"SELECT * FROM file({DIALECTS['clickhouse'].string(str(path))}, Arrow)"
        )
        try:
            result = chdb.query(f"WITH {TABLE} AS ({source}) {select}", "ArrowTable")
        except RuntimeError as error:
            raise ArtifactFailed(str(error)[:500]) from error
    return list(zip(*(column.to_pylist() for column in result.columns)))


def _on_spark(table: Scratch, select: str) -> Sequence[Sequence[Any]]:
    from pyspark.errors import PySparkException

    spark = spark_session()
    spark.createDataFrame(table.as_arrow()).createOrReplaceTempView(TABLE)
    try:
        return [tuple(row) for row in spark.sql(select).collect()]
    except PySparkException as error:
        raise ArtifactFailed(str(error)[:500]) from error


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
