"""Spark: a Spark Connect server, or the session that a DataFrame belongs to."""

import itertools
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self

from id3gen.errors import import_extra
from id3gen.model.column import DatabaseType
from id3gen.read.engines.base import FETCHED_ROWS, Database, Rows, Types, family

if TYPE_CHECKING:
    from id3gen.read.cells import Cells

pyspark_errors = import_extra("pyspark.errors", "spark")
py4j_protocol = import_extra("py4j.protocol", "spark")

_TYPED = """boolean tinyint smallint int bigint float double decimal date
timestamp_ntz""".split()
_RETRIES = 3
_ASIDES = r"\[RETRIES_EXCEEDED|PySpark does not yet fully support pandas"


class Spark(Database):
    """Its `connection` is a SparkSession."""

    dialect = "spark"
    errors = (pyspark_errors.PySparkException, py4j_protocol.Py4JError)
    name_quote = "`"

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        import_extra("grpc", "spark")
        warnings.filterwarnings("ignore", _ASIDES)
        # It would log each error, with a stack trace, as well as raise it.
        import_extra("pyspark.logger", "spark").PySparkLogger.getLogger(
            "SQLQueryContextLogger"
        ).disabled = True
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession(url)
        # The usual policy waits ten minutes for a server that is not there.
        session.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
        try:
            yield cls(session)
        finally:
            with suppress(*cls.errors):
                session.client.release_session()
            session.client.close()

    @contextmanager
    def view_of(self, frame: Any) -> Iterator[str]:
        """A name for a DataFrame, in this session alone and for the time being."""
        name = f"id3gen_{uuid.uuid4().hex}"
        frame.createTempView(name)
        try:
            yield name
        finally:
            # The catalog's dropTempView would also empty the frame's cache.
            self.connection.range(0).createOrReplaceTempView(name)
            self.connection.catalog.dropTempView(name)

    def describe(self, source: str) -> Sequence[Any]:
        """Each column's name and type."""
        fields = self.connection.sql(f"SELECT * FROM {source}").schema.fields
        written = "__CHAR_VARCHAR_TYPE_STRING"
        return [
            (f.name, f.metadata.get(written, f.dataType.simpleString()).lower())
            for f in fields
        ]

    def column_types(self, source: str) -> list[DatabaseType | None]:
        return [
            DatabaseType(
                self.dialect, kind, not (kind.startswith("char(") or "collate" in kind)
            )
            for _, kind in self.describe(source)
        ]

    def value(self, name: str, kind: DatabaseType | None) -> str:
        column, word = self.quote(name), family(kind)
        if word == "timestamp":  # In the session's zone, as its SQL would see it.
            return f"CAST({column} AS TIMESTAMP_NTZ)"
        if kind and word == "interval":
            is_duration = not kind.name.endswith(("year", "month"))
            return column if is_duration else f"CAST({column} AS STRING)"
        if word == "char":
            return f"RTRIM({column})"
        return column if word in _TYPED else f"CAST({column} AS STRING)"

    def hash(self, values: Sequence[str]) -> str:
        return f"shiftrightunsigned(xxhash64({', '.join(values)}), 32)"

    def rows(self, select: str) -> Rows:
        return [tuple(row) for row in self.connection.sql(select).collect()]

    def fetch(self, select: str) -> Iterator[Rows]:
        rows = map(tuple, self.connection.sql(select).toLocalIterator())
        while batch := list(itertools.islice(rows, FETCHED_ROWS)):
            yield list(batch)

    def fetch_cells(self, select: str, kinds: Types) -> Iterator[list["Cells"]]:
        from id3gen.read.cells import cells_of

        table = self.connection.sql(select).toArrow()
        if table.num_rows:
            yield [cells_of(column.combine_chunks()) for column in table.columns]
