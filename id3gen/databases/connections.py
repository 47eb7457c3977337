"""Connections to a user's database, which keep its password out of every message."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen.databases.urls import dialect_of, file_of, without_passwords
from id3gen.errors import Id3genError
from id3gen.model.column import DatabaseType
from id3gen.options import Query

if TYPE_CHECKING:
    from id3gen.databases.engines import Database

_LONGEST_MESSAGE = 300


class Relation(NamedTuple):
    """Rows that stay in their engine."""

    database: "Database"
    rows: str
    """The SQL for them that follows FROM."""
    name: str
    """What messages call them."""


def in_engine(data: Any) -> bool:
    """Whether this is a `Query` or a PySpark DataFrame."""
    return isinstance(data, Query) or hasattr(type(data), "createTempView")


@contextmanager
def open_rows(data: Any) -> Iterator[Relation]:
    """The rows of a `Query` or a PySpark DataFrame."""
    if not isinstance(data, Query):
        from id3gen.databases.engines import Spark

        spark = Spark(data.sparkSession)
        with _reported(Spark), spark.view_of(data) as view:
            yield Relation(spark, view, "the DataFrame")
        return
    if (data.table is None) == (data.sql is None):
        raise Id3genError("With --db, give either --from TABLE or --query SQL.")
    with connect(data.url) as database:
        if data.table is not None:
            rows, name = database.table(data.table), f"the table {data.table}"
        else:
            select = str(data.sql).strip().rstrip(";")
            rows, name = f"({select}\n) AS source", "the query"
        yield Relation(database, rows, name)


@contextmanager
def connect(url: str, temporary_tables: bool = False) -> Iterator["Database"]:
    """A connection that never commits. It can write only temporary tables, if those."""
    from id3gen.databases.engines import ENGINES

    engine, path = ENGINES[dialect_of(url)], file_of(url)
    if path and not Path(path).is_file():
        raise Id3genError(f"There is no database file {without_passwords(path, url)}.")
    with _reported(engine, url), engine.open(url, temporary_tables) as database:
        yield database


def column_types(url: str, table: str) -> dict[str, DatabaseType]:
    with connect(url) as database:
        rows = database.table(table)
        kinds = zip(database.column_names(rows), database.column_types(rows))
        return {name: kind for name, kind in kinds if kind}


@contextmanager
def _reported(engine: type["Database"], url: str = "") -> Iterator[None]:
    errors = engine.errors()
    try:
        yield
    except errors as error:
        # A driver that Ctrl-C stopped in mid-query may fail to tidy up.
        if isinstance(error.__context__, KeyboardInterrupt | SystemExit):
            raise error.__context__ from None
        message = without_passwords(str(error), url).strip().partition("\n")[0]
        raise Id3genError(
            f"The database reported: {message[:_LONGEST_MESSAGE]}"
        ) from None
