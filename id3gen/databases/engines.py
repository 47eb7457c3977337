"""What id3gen asks of a database, and how each engine answers.

How its SQL is written is in its dialect. Its driver is imported when it is opened.
"""

import itertools
import marshal
import os
import uuid
import warnings
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from id3gen.databases.urls import file_of, options_of
from id3gen.errors import Id3genError, import_extra, listed
from id3gen.lower.blocks import in_batches
from id3gen.model.column import DatabaseType
from id3gen.model.dates import is_zone
from id3gen.targets.sql.dialect import NUMERIC, Storage, standard_string, stored_as
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.names import quoted

if TYPE_CHECKING:
    from id3gen.read.cells import Cells

Rows = list[Sequence[Any]]
Types = Sequence[DatabaseType | None]

_FETCHED_ROWS = 50_000
# Python's calendar ends here, and PostgreSQL and DuckDB have even infinity.
_FINITE_TIMES: Mapping[Storage, str] = dict.fromkeys(
    ("date", "timestamp", "instant"),
    "CASE WHEN {x} > '9999-12-30' THEN '9999-12-30'"
    " WHEN {x} < '0001-01-02' THEN '0001-01-02' ELSE {x} END",
)


@dataclass
class Database(ABC):
    """In these methods, a `source` is SQL that can follow FROM."""

    dialect: ClassVar[str]
    driver: ClassVar[str]
    read_as: ClassVar[Mapping[Storage, str]] = {}
    """SQL for the types that would not arrive whole."""
    zone_setting: ClassVar = "current_setting('TimeZone')"
    like_a: ClassVar[Sequence[str]] = ("A", "a ", "á", "a\u0301", "a\u200b")
    """Texts that some collation takes for `a`."""
    HASHES: ClassVar = 2**32

    connection: Any

    @classmethod
    def module(cls) -> Any:
        return import_extra(cls.driver, "db")

    @classmethod
    def errors(cls) -> tuple[type[Exception], ...]:
        return (cls.module().Error,)

    @classmethod
    @abstractmethod
    def open(cls, url: str, temporary_tables: bool) -> AbstractContextManager[Self]:
        """A connection that never commits. It can write only temporary tables, if those."""

    @abstractmethod
    def column_types(self, source: str) -> list[DatabaseType | None]:
        """The type of each column, or None where the engine does not say."""

    @abstractmethod
    def hash(self, values: Sequence[str]) -> str:
        """SQL that spreads rows evenly from 0 up to `HASHES`, by these values alone."""

    def value(self, name: str, kind: DatabaseType | None) -> str:
        """SQL for a column's whole value, which groups exactly in any collation."""
        column, storage = self.quote(name), stored_as(kind)
        text, numbers = DIALECTS[self.dialect].text, DIALECTS[self.dialect].numbers
        if storage in ("interval", "money"):
            return numbers.conversions[storage].format(x=column)
        if storage in (*NUMERIC, "boolean", "date", "timestamp", "instant"):
            return self.read_as.get(storage, "{x}").format(x=column)
        return text.exact.format(x=text.cast.format(x=column))

    @cached_property
    def zone(self) -> str:
        """The session's time zone, in which instants are read."""
        [(name,)] = self.rows(f"SELECT {self.zone_setting}")
        return str(name) if is_zone(name) else "UTC"

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        """The cells meant by what the driver gave for a `value`."""
        return cells

    def quote(self, name: str) -> str:
        return quoted(name, DIALECTS[self.dialect])

    def table(self, name: str) -> str:
        """A table's name, which may start with its schema, as SQL."""
        return ".".join(map(self.quote, name.split(".")))

    def cursor(self) -> Any:
        return self.connection.cursor()

    def describe(self, source: str) -> Sequence[Any]:
        cursor = self.cursor()
        cursor.execute(f"SELECT * FROM {source} LIMIT 0")
        description = list(cursor.description)
        cursor.fetchall()
        return description

    def column_names(self, source: str) -> list[str]:
        return [column[0] for column in self.describe(source)]

    def rows(self, select: str) -> Rows:
        """A small result, whole."""
        return [row for rows in self.fetch(select) for row in rows]

    def fetch(self, select: str) -> Iterator[Rows]:
        """One statement's result in batches, so that memory does not grow with it."""
        self._awaited((cursor := self.cursor()).execute, select)
        while rows := self._awaited(cursor.fetchmany, _FETCHED_ROWS):
            yield rows

    def fetch_cells(self, select: str, kinds: Types) -> Iterator[list["Cells"]]:
        """The same by column, for a SELECT of the `value`s of columns of these types."""
        import pyarrow as pa

        from id3gen.read.cells import cells_of, cells_of_objects

        zone = self.zone if "instant" in map(stored_as, kinds) else None

        def cells(column: Any, kind: DatabaseType | None) -> "Cells":
            if stored_as(kind) == "instant":
                return cells_of(pa.array(column, pa.timestamp("us", zone)))
            if isinstance(column, tuple):
                found = cells_of_objects(self.typed(column, kind))
            else:
                found = cells_of(column)
            return replace(found, is_duration=stored_as(kind) == "interval")

        for columns in self._columns(select):
            yield list(map(cells, columns, kinds))

    def _columns(self, select: str) -> Iterator[Sequence[Any]]:
        """Batches of columns, each a tuple or an Arrow array."""
        return (list(zip(*rows)) for rows in self.fetch(select))

    def _awaited(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """An engine that runs in this process is deaf to Ctrl-C, so it gets a thread."""
        if not hasattr(self.connection, "interrupt"):
            return call(*arguments)
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(call, *arguments).result()
            except (KeyboardInterrupt, SystemExit):
                self.connection.interrupt()
                raise

    def compares_exactly(self, source: str, name: str) -> bool:
        """Whether a text column's collation keeps texts apart that others would join."""
        none = f"SELECT * FROM (SELECT {self.quote(name)} FROM {source} LIMIT 0) AS no"
        united = " UNION SELECT ".join([none, "'a'", *(f"'{t}'" for t in self.like_a)])
        return len(self.rows(united)) > len(self.like_a)


class SQLite(Database):
    """Any of its columns can hold a value of any type."""

    dialect = "sqlite"
    driver = "sqlite3"
    _MOST_ARGUMENTS = 100

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        address = ":memory:"
        if path := file_of(url):
            # With bare slashes, a network share's server would be read as an authority.
            address = f"file:{quote(os.fsencode(path), safe='')}"
            address += f"?{urlencode(options_of(url) | {'mode': 'ro'})}"
        connection = cls.module().connect(address, uri=True, check_same_thread=False)
        with closing(connection):
            connection.create_function("id3gen_hash", -1, _hash, deterministic=True)
            yield cls(connection)

    def column_types(self, source: str) -> list[DatabaseType | None]:
        """What each column holds, since a declared type binds nothing."""
        names = self.column_names(source)
        held = (f"group_concat(DISTINCT typeof({self.quote(n)}))" for n in names)
        [row] = self.rows(f"SELECT {', '.join(held)} FROM {source}")
        return [
            DatabaseType(self.dialect, _held(kinds), self.compares_exactly(source, n))
            for n, kinds in zip(names, row)
        ]

    def value(self, name: str, kind: DatabaseType | None) -> str:
        return f"{self.quote(name)} COLLATE BINARY"

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        return _decoded(cells)

    def hash(self, values: Sequence[str]) -> str:
        if len(values) > self._MOST_ARGUMENTS:
            values = list(
                map(self.hash, in_batches(list(values), self._MOST_ARGUMENTS))
            )
        return f"id3gen_hash({', '.join(values)})"


class DuckDB(Database):
    """It runs in this process, and hands its rows over as Arrow."""

    dialect = driver = "duckdb"
    read_as = _FINITE_TIMES
    _OWN_CATALOGS = ("", "main", "memory", "system", "temp")
    _MEGABYTES_A_THREAD = 128
    _BATCH_ROWS = 1 << 18

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        # Connections to one file share their settings, so the file is attached instead.
        with (
            TemporaryDirectory(prefix="id3gen-") as scratch,
            closing(cls.module().connect(":memory:")) as connection,
        ):
            database = cls(connection)
            # Left alone, it keeps all that it scans, and spills beside the user's file.
            megabytes = cls._MEGABYTES_A_THREAD * max(database._setting("threads"), 4)
            settings = {} if temporary_tables else {"memory_limit": f"{megabytes}MB"}
            settings |= {"temp_directory": scratch, "enable_progress_bar": "false"}
            settings |= options_of(url)
            settings.pop("access_mode", None)
            for name, setting in settings.items():
                database._set(name, setting)
            if path := file_of(url):
                name = Path(path).name.partition(".")[0]
                name += "_db" * (name.lower() in cls._OWN_CATALOGS)
                file, name = standard_string(path), database.quote(name)
                connection.execute(f"ATTACH {file} AS {name} (READ_ONLY); USE {name}")
            yield database

    def _setting(self, name: str) -> Any:
        return self.connection.sql(f"SELECT current_setting('{name}')").fetchall()[0][0]

    def _set(self, name: str, setting: str) -> None:
        self.connection.execute(f"SET {self.quote(name)} = {standard_string(setting)}")

    def cursor(self) -> Any:
        # A DuckDB cursor is a new connection, blind to this one's temporary tables.
        return self.connection

    def _relation(self, select: str) -> Any:
        if len(self.connection.extract_statements(select)) > 1:
            raise Id3genError("A query must be one SELECT statement.")
        return self._awaited(self.connection.sql, select)

    def describe(self, source: str) -> Sequence[Any]:
        """Each column's name and type."""
        relation = self._relation(f"SELECT * FROM {source}")
        return list(zip(relation.columns, map(str, relation.types)))

    def column_types(self, source: str) -> list[DatabaseType | None]:
        return [
            DatabaseType(
                self.dialect,
                _type_name(kind),
                kind != "VARCHAR" or self.compares_exactly(source, name),
            )
            for name, kind in self.describe(source)
        ]

    def value(self, name: str, kind: DatabaseType | None) -> str:
        is_exact = stored_as(kind) == "text"
        return self.quote(name) if is_exact else super().value(name, kind)

    def hash(self, values: Sequence[str]) -> str:
        return f"(hash(hash({', '.join(values)})) >> 32)"

    def fetch(self, select: str) -> Iterator[Rows]:
        for columns in self._columns(select):
            yield list(zip(*(column.to_pylist() for column in columns)))

    def _columns(self, select: str) -> Iterator[Sequence[Any]]:
        import pyarrow as pa

        try:
            result = self._relation(select)
            reader = self._awaited(result.to_arrow_reader, self._BATCH_ROWS)
            while (batch := self._awaited(next, reader, None)) is not None:
                yield batch.columns
        except (pa.ArrowException, OSError) as error:  # The engine's, passed on.
            raise self.module().Error(error) from error

    def fetch_cells(self, select: str, kinds: Types) -> Iterator[list["Cells"]]:
        yield from super().fetch_cells(select, kinds)
        # This gives back the memory of what was scanned, which the learner needs next.
        limit = self._setting("memory_limit")
        with suppress(self.module().OutOfMemoryException):
            self._set("memory_limit", "32MB")
        self._set("memory_limit", limit)


class Postgres(Database):
    """Statements go as cursors or streams, since a plain `execute` would run several.

    Results come in binary, which no `DateStyle` or other setting changes.
    """

    dialect = "postgres"
    driver = "psycopg"
    read_as = _FINITE_TIMES
    # Every encoding has these, and a collation that ignores accents ignores the last.
    like_a = ("A", "a ", "a\x01")
    _TYPE = """
    SELECT typcategory = 'S', COALESCE(
      (SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder)
       || ')' FROM pg_enum WHERE enumtypid = pg_type.oid),
      format_type(oid, {modifier}))
    FROM pg_type WHERE oid = {oid}"""

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        connection = _connection_to(url, "postgresql+psycopg", client_encoding="utf8")
        with closing(connection):
            connection.read_only = not temporary_tables
            # One snapshot, so that a table's counts and its rows agree.
            connection.isolation_level = cls.module().IsolationLevel.REPEATABLE_READ
            yield cls(connection)

    def rows(self, select: str) -> Rows:
        # Unlike a cursor's query, a stream's may run in parallel.
        return list(self.cursor().stream(select, binary=True))

    def fetch(self, select: str) -> Iterator[Rows]:
        with self.connection.cursor("id3gen", binary=True) as cursor:
            cursor.execute(select)
            while rows := cursor.fetchmany(_FETCHED_ROWS):
                yield rows

    def describe(self, source: str) -> Sequence[Any]:
        """Each column's name, the number of its type, and that type's modifier."""
        with self.connection.cursor("id3gen_columns") as cursor:
            cursor.execute(f"SELECT * FROM {source} LIMIT 0")
            return [
                (column.name, column.type_code, cursor.pgresult.fmod(position))
                for position, column in enumerate(cursor.description or ())
            ]

    def column_types(self, source: str) -> list[DatabaseType | None]:
        kinds: list[DatabaseType | None] = []
        for name, oid, modifier in self.describe(source):
            select = self._TYPE.format(oid=oid, modifier=modifier)
            [(is_text, kind)] = self.rows(select)
            is_exact = not is_text or self.compares_exactly(source, name)
            kinds.append(DatabaseType(self.dialect, kind, is_exact))
        return kinds

    def hash(self, values: Sequence[str]) -> str:
        text = f'CAST(ROW({", ".join(values)}) AS TEXT) COLLATE "C"'
        return f"(hashtextextended({text}, 0) & {self.HASHES - 1})"


class MySQL(Database):
    dialect = "mysql"
    driver = "pymysql"
    # The server would send only six digits of a float, and a BIT as bytes.
    read_as: ClassVar = {
        "float": "({x} + 0e0)",
        "integer": "({x} + 0)",
        "boolean": "({x} + 0)",
    }
    _EXACT_COLLATIONS = ("binary", "_0900_bin", "_nopad_bin")
    # The types of a query's columns. An enum is sent as any other text is.
    _SENT_TYPES: ClassVar = {
        "TINY": "tinyint",
        "SHORT": "smallint",
        "INT24": "mediumint",
        "LONG": "int",
        "LONGLONG": "bigint",
        "NEWDECIMAL": "decimal",
        "FLOAT": "float",
        "DOUBLE": "double",
        "BIT": "bit({length})",
        "YEAR": "year",
        "DATE": "date",
        "DATETIME": "datetime",
        "TIMESTAMP": "timestamp",
    }

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        # With no client flags, the server takes one statement at a time.
        options = {"cursorclass": cls.module().cursors.SSCursor, "client_flag": 0}
        with closing(_connection_to(url, "mysql+pymysql", **options)) as connection:
            # A server may be set to cut every result short.
            connection.cursor().execute(f"SET SESSION sql_select_limit = {2**64 - 1}")
            if not temporary_tables:
                connection.cursor().execute("SET SESSION TRANSACTION READ ONLY")
            try:
                yield cls(connection)
            finally:
                # Or PyMySQL would later try to read the rest, and print a traceback.
                if connection._result:
                    connection._result.unbuffered_active = False

    def column_types(self, source: str) -> list[DatabaseType | None]:
        described = self.describe(source)
        if source.startswith("("):
            codes = self.module().FIELD_TYPE
            names = {getattr(codes, sent): n for sent, n in self._SENT_TYPES.items()}
            sent = [(names.get(column[1]), column[3]) for column in described]
            return [
                DatabaseType(self.dialect, name.format(length=length)) if name else None
                for name, length in sent
            ]
        declared = {
            name: DatabaseType(
                self.dialect,
                _type_name(kind),
                (collation or "binary").endswith(self._EXACT_COLLATIONS),
            )
            for name, kind, collation, *_ in map(
                _decoded, self.rows(f"SHOW FULL COLUMNS FROM {source}")
            )
        }
        return [declared[column[0]] for column in described]

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        if kind and kind.name == "bit(1)":
            return [None if cell is None else bool(cell) for cell in cells]
        if stored_as(kind) in ("date", "timestamp"):  # 0000-00-00 comes as text.
            return [cell if isinstance(cell, date) else None for cell in cells]
        return _decoded(cells)

    def hash(self, values: Sequence[str]) -> str:
        text = ", ".join(f"QUOTE({value})" for value in values)
        return f"CAST(CONV(LEFT(SHA2(CONCAT({text}), 224), 8), 16, 10) AS UNSIGNED)"


class Spark(Database):
    """Its `connection` is a SparkSession."""

    dialect = "spark"
    zone_setting = "current_timezone()"
    _ASIDES = r"\[RETRIES_EXCEEDED|PySpark does not yet fully support pandas"

    @classmethod
    def errors(cls) -> tuple[type[Exception], ...]:
        own = import_extra("pyspark.errors", "spark").PySparkException
        return own, import_extra("py4j.protocol", "spark").Py4JError

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        import_extra("grpc", "spark")
        warnings.filterwarnings("ignore", cls._ASIDES)
        # It would log each error, with a stack trace, as well as raise it.
        import_extra("pyspark.logger", "spark").PySparkLogger.getLogger(
            "SQLQueryContextLogger"
        ).disabled = True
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
        is_padded = kind and kind.name.startswith("char(")
        return f"RTRIM({self.quote(name)})" if is_padded else super().value(name, kind)

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        if stored_as(kind) != "instant":
            return cells
        return [cell and cell.astimezone(ZoneInfo(self.zone)) for cell in cells]

    def hash(self, values: Sequence[str]) -> str:
        return f"shiftrightunsigned(xxhash64({', '.join(values)}), 32)"

    def rows(self, select: str) -> Rows:
        return [tuple(row) for row in self.connection.sql(select).collect()]

    def fetch(self, select: str) -> Iterator[Rows]:
        rows = map(tuple, self.connection.sql(select).toLocalIterator())
        while batch := list(itertools.islice(rows, _FETCHED_ROWS)):
            yield list(batch)

    def _columns(self, select: str) -> Iterator[Sequence[Any]]:
        if table := self.connection.sql(select).toArrow():
            yield [column.combine_chunks() for column in table.columns]


ENGINES = {kind.dialect: kind for kind in (SQLite, DuckDB, Postgres, MySQL, Spark)}


def _connection_to(url: str, driver: str, **arguments: Any) -> Any:
    """The driver's own connection, whichever driver the URL names."""
    sqlalchemy = import_extra("sqlalchemy", "db")
    try:
        address = sqlalchemy.make_url(url).set(drivername=driver)
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise Id3genError("The URL after --db is not a SQLAlchemy URL.") from None
    if "@" in (address.host or ""):
        raise Id3genError("In the URL after --db, write a password's @ as %40.")
    try:
        dialect = sqlalchemy.create_engine(address).dialect
        positional, named = dialect.create_connect_args(address)
        return dialect.connect(*positional, **named | arguments)
    except (TypeError, ValueError, OSError, sqlalchemy.exc.ArgumentError) as error:
        raise Id3genError(
            f"The driver {driver.partition('+')[2]} cannot use the URL's options"
            f" {listed(address.query)}: {error}. Write them as SQLAlchemy documents"
            " them for that driver."
        ) from None


def _type_name(written: str) -> str:
    """A type's name in lower case, but for an enum's labels."""
    head, quote, labels = written.partition("'")
    return head.lower() + quote + labels


def _decoded(cells: Sequence[Any]) -> Sequence[Any]:
    """The cells, with text for any bytes."""
    if bytes not in set(map(type, cells)):
        return cells
    return [
        cell.decode(errors="backslashreplace") if type(cell) is bytes else cell
        for cell in cells
    ]


def _held(listed: str | None) -> str:
    kinds = set((listed or "null").split(",")) - {"null"}
    if len(kinds) > 1:
        return "real" if kinds == {"integer", "real"} else "mixed"
    return min(kinds, default="null")


def _hash(*values: Any) -> int:
    # Version 2 writes equal values alike. A CRC is linear, so the product stirs it.
    return (
        zlib.crc32(marshal.dumps(values, 2)) * 0x9E3779B97F4A7C15 >> 32
    ) % Database.HASHES
