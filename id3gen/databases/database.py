"""What id3gen asks of a database. Each engine answers in a module of its own.

How an engine's SQL is written is in its dialect, as templates with `{x}` for the operand.
Its driver is imported when it is opened. A column's *storage* is the broad kind of its
type, such as `integer`. An `instant` is a timestamp with a zone.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from id3gen.databases.scratch import STANDARD_TYPES, TABLE, Scratch
from id3gen.errors import Id3genError, import_extra, listed
from id3gen.model.column import DatabaseType
from id3gen.model.date_formats import is_zone
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.names import quoted
from id3gen.targets.sql.storage import NUMERIC, TIMES, Storage, stored_as

if TYPE_CHECKING:
    from id3gen.read.cells import Cells

ResultRows = list[Sequence[Any]]
ColumnTypes = Sequence[DatabaseType | None]

HASH_RANGE = 2**32
FETCHED_ROWS = 50_000
"""The rows of a batch: enough to hide a round trip, and a few megabytes at most."""
FINITE_TIMES: Mapping[Storage, str] = dict.fromkeys(
    TIMES,
    "CASE WHEN {x} > '9999-12-30' THEN '9999-12-30'"
    " WHEN {x} < '0001-01-02' THEN '0001-01-02' ELSE {x} END",
)
"""Keeps a time within Python's calendar, in an engine that has even `infinity`."""


@dataclass
class Database(ABC):
    """An open connection. In these methods, a `source` is SQL that can follow FROM."""

    dialect: ClassVar[str]
    driver: ClassVar[str]
    memory_url: ClassVar[str | None] = None
    """The URL of an empty database, if the engine needs no server."""
    counts_in_place: ClassVar[bool] = True
    """Whether it should count rows itself: it is quicker at that, or far away."""
    read_as: ClassVar[Mapping[Storage, str]] = {}
    """SQL for the types whose values the driver would otherwise cut or refuse."""
    zone_setting: ClassVar = "current_setting('TimeZone')"
    lookalikes_of_a: ClassVar[Sequence[str]] = ("A", "a ", "á", "a\u0301", "a\u200b")
    """Texts that some collation takes for `a`."""
    scratch_types: ClassVar[Mapping[str, str]] = STANDARD_TYPES
    placeholder: ClassVar = "%s"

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
        """Open a connection that never commits, and at most writes temporary tables."""

    @abstractmethod
    def column_types(self, source: str) -> list[DatabaseType | None]:
        """Return the type of each column, or None where the engine does not say."""

    @abstractmethod
    def hash(self, values: Sequence[str]) -> str:
        """Return SQL for a hash of these SQL values, spread evenly below `HASH_RANGE`."""

    def value(self, name: str, kind: DatabaseType | None) -> str:
        """Return SQL that selects a column without loss, in a form that the driver takes.

        Text comes in an exact collation, so that GROUP BY keeps `a` and `A` apart.
        """
        column, storage = self.quote(name), stored_as(kind)
        dialect = DIALECTS[self.dialect]
        if storage == "instant":
            # Cache the zone now, since a query for it during a fetch would end the fetch.
            _ = self.zone
        if storage in ("interval", "money"):
            return dialect.numbers.conversions[storage].format(x=column)
        if storage in (*NUMERIC, *TIMES, "boolean"):
            return self.read_as.get(storage, "{x}").format(x=column)
        return dialect.text.exact.format(x=dialect.text.cast.format(x=column))

    @cached_property
    def zone(self) -> str:
        """The session's time zone, in which instants are read."""
        [(name,)] = self.rows(f"SELECT {self.zone_setting}")
        return str(name) if is_zone(name) else "UTC"

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        """Return a column's cells, converted if the driver gives the wrong type."""
        return cells

    def quote(self, name: str) -> str:
        return quoted(name, DIALECTS[self.dialect])

    def table(self, name: str) -> str:
        """Return a table's name, which may start with its schema, as SQL."""
        return ".".join(map(self.quote, name.split(".")))

    def cursor(self) -> Any:
        return self.connection.cursor()

    def describe(self, source: str) -> Sequence[Any]:
        """Return the driver's record for each column, whose first item is its name."""
        cursor = self.cursor()
        cursor.execute(f"SELECT * FROM {source} LIMIT 0")
        description = list(cursor.description)
        cursor.fetchall()
        return description

    def column_names(self, source: str) -> list[str]:
        return [column[0] for column in self.describe(source)]

    def rows(self, select: str) -> ResultRows:
        """Return the whole of a small result."""
        return [row for rows in self.fetch(select) for row in rows]

    def fetch(self, select: str) -> Iterator[ResultRows]:
        """Yield a result's rows in batches, so that memory does not grow with it."""
        cursor = self.cursor()
        self._interruptibly(cursor.execute, select)
        while rows := self._interruptibly(cursor.fetchmany, FETCHED_ROWS):
            yield rows

    def fetch_cells(self, select: str, kinds: ColumnTypes) -> Iterator[list["Cells"]]:
        """Run a SELECT whose columns have these types, and yield batches of columns."""
        for columns in self._fetch_columns(select):
            yield list(map(self.cells, columns, kinds))

    def cells(self, column: Any, kind: DatabaseType | None) -> "Cells":
        """Turn a fetched tuple or Arrow array into `Cells`, as a file's reader gives."""
        import pyarrow as pa

        from id3gen.read.cells import cells_of, cells_of_objects

        if stored_as(kind) == "instant":
            return cells_of(pa.array(column, pa.timestamp("us", self.zone)))
        if isinstance(column, tuple):
            cells = cells_of_objects(self.typed(column, kind))
        else:
            cells = cells_of(column)
        return replace(cells, is_duration=stored_as(kind) == "interval")

    def _fetch_columns(self, select: str) -> Iterator[Sequence[Any]]:
        """Yield batches of columns, each of which is a tuple or an Arrow array."""
        return (list(zip(*rows)) for rows in self.fetch(select))

    def _interruptibly(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """Make a call to the driver so that Ctrl-C can stop it.

        An engine that runs in this process does not hear signals, so it gets a thread.
        """
        if not hasattr(self.connection, "interrupt"):
            return call(*arguments)
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(call, *arguments).result()
            except (KeyboardInterrupt, SystemExit):
                self.connection.interrupt()
                raise

    def compares_exactly(self, source: str, name: str) -> bool:
        """Return whether a text column's collation tells `a` from all its lookalikes.

        A UNION takes the column's collation, and drops the texts that it finds equal.
        """
        texts = ["a", *self.lookalikes_of_a]
        column = self.quote(name)
        no_rows = f"SELECT * FROM (SELECT {column} FROM {source} LIMIT 0) AS no"
        union = " UNION ".join([no_rows, *(f"SELECT '{text}'" for text in texts)])
        return len(self.rows(union)) == len(texts)

    def load(self, table: Scratch) -> None:
        """Put the rows in a temporary table that is called `TABLE`."""
        columns = table.declared(self.scratch_types, self.quote)
        self.cursor().execute(f"CREATE TEMPORARY TABLE {TABLE} ({columns})")
        self._insert(table)

    def _insert(self, table: Scratch) -> None:
        placeholders = ", ".join(self.placeholder for _ in table.kinds)
        insert = f"INSERT INTO {TABLE} VALUES ({placeholders})"
        self.cursor().executemany(insert, table.rows)


def connect_driver(url: str, driver: str, **arguments: Any) -> Any:
    """Connect to a SQLAlchemy URL with a driver such as `mysql+pymysql`.

    Any driver that the URL names is ignored. The result is the driver's own connection.
    """
    sqlalchemy = import_extra("sqlalchemy", "db")
    try:
        address = sqlalchemy.make_url(url).set(drivername=driver)
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise Id3genError("The URL after --db is not a SQLAlchemy URL.") from None
    if "@" in (address.host or ""):
        raise Id3genError("In the URL after --db, write a password's @ as %40.")

    try:
        # SQLAlchemy only turns the URL into the driver's arguments.
        dialect = sqlalchemy.create_engine(address).dialect
        positional, named = dialect.create_connect_args(address)
        return dialect.connect(*positional, **named | arguments)
    except (TypeError, ValueError, OSError, sqlalchemy.exc.ArgumentError) as error:
        _engine, _, package = driver.partition("+")
        raise Id3genError(
            f"The driver {package} cannot use the URL's options"
            f" {listed(address.query)}: {error}. Write them as SQLAlchemy documents"
            " them for that driver."
        ) from None


def lower_type_name(name: str) -> str:
    """Return a type's name in lower case, but leave an enum's labels as they are."""
    head, quote, labels = name.partition("'")
    return head.lower() + quote + labels


def decoded(cells: Sequence[Any]) -> Sequence[Any]:
    """Return the cells with text in place of any bytes."""
    if bytes not in set(map(type, cells)):
        return cells
    return [
        cell.decode(errors="backslashreplace") if type(cell) is bytes else cell
        for cell in cells
    ]
