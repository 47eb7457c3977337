"""Connections to a user's database, which keep its password out of every message.

An *engine* is the class that talks to one kind of database, and a *dialect* is its name,
such as `postgres`. Engines are imported only when needed, since most commands use none.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from id3gen.databases.scratch import Scratch, SqlRunner
from id3gen.databases.urls import dialect_of, file_of, without_passwords
from id3gen.errors import ArtifactFailed, Id3genError, NotInstalled
from id3gen.model.column import DatabaseType
from id3gen.options import Query

if TYPE_CHECKING:
    from id3gen.databases.database import Database, ResultRows

_LONGEST_MESSAGE = 300
"""An engine's error may quote the whole query."""


class Relation(NamedTuple):
    """Rows that stay in their engine."""

    database: "Database"
    rows: str
    """The SQL for them that follows FROM."""
    name: str
    """What messages call them."""


def in_engine(data: Any) -> bool:
    """Return whether this is a `Query` or a PySpark DataFrame."""
    return isinstance(data, Query) or hasattr(type(data), "createTempView")


@contextmanager
def open_rows(data: Any) -> Iterator[Relation]:
    """Open the rows of a `Query` or a PySpark DataFrame."""
    if not isinstance(data, Query):
        from id3gen.databases.spark import Spark

        spark = Spark(data.sparkSession)
        with _reporting_errors(Spark), spark.view_of(data) as view:
            yield Relation(spark, view, "the DataFrame")
        return

    if (data.table is None) == (data.sql is None):
        raise Id3genError("With --db, give either --from TABLE or --query SQL.")
    with connect(data.url) as database:
        if data.table is not None:
            rows, name = database.table(data.table), f"the table {data.table}"
        else:
            select = str(data.sql).strip().rstrip(";")
            # The line break ends any comment on the query's last line.
            rows, name = f"({select}\n) AS source", "the query"
        yield Relation(database, rows, name)


@contextmanager
def connect(url: str, temporary_tables: bool = False) -> Iterator["Database"]:
    """Open a connection that never commits, and at most writes temporary tables."""
    from id3gen.databases.engines import ENGINES

    engine, path = ENGINES[dialect_of(url)], file_of(url)
    if path and not Path(path).is_file():
        raise Id3genError(f"There is no database file {without_passwords(path, url)}.")
    with _reporting_errors(engine, url), engine.open(url, temporary_tables) as database:
        yield database


def column_types(url: str, table: str) -> dict[str, DatabaseType]:
    """Return a table's column types by name, for those that the engine tells."""
    with connect(url) as database:
        rows = database.table(table)
        pairs = zip(database.column_names(rows), database.column_types(rows))
        return {name: column_type for name, column_type in pairs if column_type}


def runner_for(dialect: str, url: str | None) -> SqlRunner:
    """Return a function that loads a table of made-up rows and runs a SELECT on it.

    It runs at the URL, or else locally. If it cannot, this raises NotInstalled.
    """
    from id3gen.databases.engines import ENGINES, LOCAL_RUNNERS
    from id3gen.targets.sql.dialects import DIALECTS

    if url is not None:
        return partial(_run_at, url)
    if dialect in LOCAL_RUNNERS:
        return LOCAL_RUNNERS[dialect]()

    engine, title = ENGINES.get(dialect), DIALECTS[dialect].title
    if engine is None:
        raise NotInstalled(f"id3gen has no way to run {title}")
    if engine.memory_url is None:
        raise NotInstalled(f"{title} needs a server: give its URL with --db")
    engine.module()  # Raises NotInstalled now, before any rows are made.
    return partial(_run_at, engine.memory_url)


def _run_at(url: str, table: Scratch, select: str) -> "ResultRows":
    """Load a temporary table at the URL, and return the rows of a SELECT on it.

    An error in the SELECT is raised as ArtifactFailed, since the generated SQL is at
    fault. One in connecting or loading is not.
    """
    is_loaded = False
    try:
        with connect(url, temporary_tables=True) as database:
            database.load(table)
            is_loaded = True
            return database.rows(select)
    except Id3genError as error:
        if is_loaded:
            raise ArtifactFailed(str(error)) from error
        raise


@contextmanager
def _reporting_errors(engine: type["Database"], url: str = "") -> Iterator[None]:
    """Turn a driver's error into a message of one line, with no password in it."""
    errors = engine.errors()
    try:
        yield
    except errors as error:
        # A driver that Ctrl-C stopped in mid-query may fail to tidy up.
        if isinstance(error.__context__, KeyboardInterrupt | SystemExit):
            raise error.__context__ from None
        message = without_passwords(str(error), url).strip()
        first_line, _, _ = message.partition("\n")
        shortened = first_line[:_LONGEST_MESSAGE]
        raise Id3genError(f"The database reported: {shortened}") from None
