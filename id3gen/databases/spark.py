"""Spark: a Spark Connect server, a DataFrame's own session, or a local one."""

import os
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import Any, Self
from zoneinfo import ZoneInfo

from id3gen.databases.database import FETCHED_ROWS, Database, ResultRows
from id3gen.databases.scratch import TABLE, Scratch, SqlRunner
from id3gen.errors import ArtifactFailed, find_program, import_extra
from id3gen.model.column import DatabaseType
from id3gen.targets.sql.storage import stored_as

_NEEDLESS_WARNINGS = r"\[RETRIES_EXCEEDED|PySpark does not yet fully support pandas"
_DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"
"""The key under which a schema keeps `char(5)`, which it otherwise calls a string."""


class Spark(Database):
    """Its `connection` is a SparkSession."""

    dialect = "spark"
    zone_setting = "current_timezone()"

    @classmethod
    def errors(cls) -> tuple[type[Exception], ...]:
        own = import_extra("pyspark.errors", "spark").PySparkException
        return own, import_extra("py4j.protocol", "spark").Py4JError

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        """Open a session on a Spark Connect server, with its noisy logging turned off."""
        import_extra("grpc", "spark")
        warnings.filterwarnings("ignore", _NEEDLESS_WARNINGS)
        # It would log each error, with a stack trace, as well as raise it.
        loggers = import_extra("pyspark.logger", "spark").PySparkLogger
        loggers.getLogger("SQLQueryContextLogger").disabled = True

        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession(url)
        # The usual policy waits ten minutes for a server that is not there.
        session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        try:
            yield cls(session)
        finally:
            with suppress(*cls.errors()):
                session.client.release_session()
            session.client.close()

    @contextmanager
    def view_of(self, frame: Any) -> Iterator[str]:
        """Give a DataFrame a name in this session, until the block ends."""
        name = f"id3gen_{uuid.uuid4().hex}"
        frame.createTempView(name)
        try:
            yield name
        finally:
            # Dropping the view would also empty the frame's cache, so an empty frame
            # takes its name first.
            self.connection.range(0).createOrReplaceTempView(name)
            self.connection.catalog.dropTempView(name)

    def describe(self, source: str) -> Sequence[Any]:
        """Return each column's name and type."""
        columns = []
        for field in self.connection.sql(f"SELECT * FROM {source}").schema.fields:
            kind = field.metadata.get(_DECLARED_TYPE, field.dataType.simpleString())
            columns.append((field.name, kind.lower()))
        return columns

    def column_types(self, source: str) -> list[DatabaseType | None]:
        """Return each column's type. Padded or collated text does not compare exactly."""
        types: list[DatabaseType | None] = []
        for _, type_name in self.describe(source):
            is_exact = not (type_name.startswith("char(") or "collate" in type_name)
            types.append(DatabaseType(self.dialect, type_name, is_exact))
        return types

    def value(self, name: str, kind: DatabaseType | None) -> str:
        """Return SQL that selects a column without loss, but trims a CHAR(n)."""
        is_padded = kind and kind.name.startswith("char(")
        return f"RTRIM({self.quote(name)})" if is_padded else super().value(name, kind)

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        """Move timestamps to the session's time zone, and leave other cells alone."""
        if stored_as(kind) != "instant":
            return cells
        zone = ZoneInfo(self.zone)
        return [None if cell is None else cell.astimezone(zone) for cell in cells]

    def hash(self, values: Sequence[str]) -> str:
        """Return SQL for a hash of these SQL values: the top 32 bits of their xxHash."""
        return f"shiftrightunsigned(xxhash64({', '.join(values)}), 32)"

    def rows(self, select: str) -> ResultRows:
        return [tuple(row) for row in self.connection.sql(select).collect()]

    def fetch(self, select: str) -> Iterator[ResultRows]:
        rows = map(tuple, self.connection.sql(select).toLocalIterator())
        while batch := list(islice(rows, FETCHED_ROWS)):
            yield list(batch)

    def _fetch_columns(self, select: str) -> Iterator[Sequence[Any]]:
        if table := self.connection.sql(select).toArrow():
            yield [column.combine_chunks() for column in table.columns]

    def load(self, table: Scratch) -> None:
        self.connection.createDataFrame(table.as_arrow()).createOrReplaceTempView(TABLE)


def local_runner() -> SqlRunner:
    """Return a function that runs SQL in a local Spark, or raise if none can start."""
    import_extra("pyspark", "spark")
    find_program("java")
    return _run_locally


def _run_locally(table: Scratch, select: str) -> ResultRows:
    """Load the table into the local session, and return the rows of a SELECT on it."""
    spark = Spark(local_session())
    spark.load(table)
    try:
        return spark.rows(select)
    except Spark.errors() as error:
        raise ArtifactFailed(str(error)[:500]) from error


@cache
def local_session() -> Any:
    """Start one session, which listens on loopback alone and ends with the process."""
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
