"""Connections to a user's database, which keep its password out of every message."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from id3gen.errors import Id3genError, import_extra

_DIALECTS = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_DRIVERS = {"postgres": ("postgresql", "psycopg"), "mysql": ("mysql", "pymysql")}
_READ_ONLY = {
    "postgres": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
}
_FETCHED_ROWS = 50_000

Rows = list[Sequence[Any]]


@dataclass
class Database:
    dialect: str
    connection: Any
    """A DB-API connection."""

    def quote(self, name: str) -> str:
        mark = "`" if self.dialect in ("mysql", "sqlite") else '"'
        return mark + name.replace(mark, mark * 2) + mark

    def table(self, name: str) -> str:
        """A table's name, which may start with its schema, as SQL."""
        return ".".join(map(self.quote, name.split(".")))

    def cursor(self) -> Any:
        # A DuckDB cursor is a new connection, blind to this one's temporary tables.
        return self.connection if self.dialect == "duckdb" else self.connection.cursor()

    def column_names(self, source: str) -> list[str]:
        cursor = self.cursor()
        cursor.execute(f"SELECT * FROM {source} LIMIT 0")
        names = [column[0] for column in cursor.description]
        cursor.fetchall()
        return names

    def fetch(self, select: str) -> Iterator[Rows]:
        """A result in batches, so that memory does not grow with it."""
        streamed = self.dialect == "postgres"
        cursor = self.connection.cursor("id3gen") if streamed else self.cursor()
        cursor.execute(select)
        while rows := cursor.fetchmany(_FETCHED_ROWS):
            yield rows
        if streamed:
            cursor.close()


def dialect_of(url: str) -> str:
    scheme, found, _ = url.partition("://")
    if dialect := found and _DIALECTS.get(scheme.partition("+")[0]):
        return dialect
    raise Id3genError(
        "--db takes a SQLAlchemy URL for SQLite, DuckDB, PostgreSQL or MySQL, such as"
        " sqlite:///shop.db or postgresql://user@host/shop."
    )


def file_of(url: str) -> str:
    """The file behind a SQLite or DuckDB URL, or nothing."""
    path = url.partition("://")[2].removeprefix("/").partition("?")[0]
    return "" if dialect_of(url) in _DRIVERS or path == ":memory:" else path


@contextmanager
def connect(url: str, temporary_tables: bool = False) -> Iterator[Database]:
    """A connection that never commits. It can write only temporary tables, if those."""
    dialect = dialect_of(url)
    secrets: list[str] = []
    try:
        with closing(_open(url, dialect, secrets)) as connection:
            database = Database(dialect, connection)
            if dialect in _READ_ONLY and not temporary_tables:
                database.cursor().execute(_READ_ONLY[dialect])
            yield database
    except Exception as error:
        # DB-API drivers share no base class, but each names its own one `Error`.
        bases = {base.__name__ for base in type(error).__mro__}
        if not bases & {"Error", "SQLAlchemyError"}:
            raise
        message = str(getattr(error, "orig", error)).strip().split("\n")[0][:300]
        for secret in secrets:
            message = message.replace(secret, "***")
        raise Id3genError(f"The database reported: {message}") from None


def _open(url: str, dialect: str, secrets: list[str]) -> Any:
    if dialect not in _DRIVERS:
        return _open_file(dialect, file_of(url))
    sqlalchemy = import_extra("sqlalchemy", "db")
    try:
        address = sqlalchemy.make_url(url)
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise Id3genError("The URL after --db is not a SQLAlchemy URL.") from None
    if "@" in (address.host or ""):
        raise Id3genError("In the URL after --db, write a password's @ as %40.")
    queried = (value for key, value in address.query.items() if "passw" in key)
    secrets += filter(None, [address.password, *map(str, queried)])
    backend, usual = _DRIVERS[dialect]
    driver = address.drivername.partition("+")[2] or usual
    module = import_extra(driver, "db") if driver == usual else None
    streaming = {}
    if module and dialect == "mysql":
        streaming["cursorclass"] = module.cursors.SSCursor
    try:
        engine = sqlalchemy.create_engine(
            address.set(drivername=f"{backend}+{driver}"),
            poolclass=sqlalchemy.NullPool,
            connect_args=streaming,
        )
    except ImportError as error:
        raise Id3genError(f"The URL's driver is not installed: {error}.") from None
    return engine.raw_connection()


def _open_file(dialect: str, path: str) -> Any:
    if path and not Path(path).is_file():
        raise Id3genError(f"There is no database file {path}.")
    if dialect == "duckdb":
        duckdb = import_extra("duckdb", "db")
        return duckdb.connect(path or ":memory:", read_only=bool(path))
    address = Path(path).resolve().as_uri() + "?mode=ro" if path else ":memory:"
    return sqlite3.connect(address, uri=True)
