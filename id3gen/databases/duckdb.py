"""DuckDB, which runs in this process and hands its rows over as Arrow."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from id3gen.databases.database import (
    FINITE_TIMES,
    ColumnTypes,
    Database,
    ResultRows,
    lower_type_name,
)
from id3gen.databases.scratch import TABLE, Scratch
from id3gen.databases.urls import file_of, options_of
from id3gen.errors import Id3genError
from id3gen.model.column import DatabaseType
from id3gen.targets.sql.literals import standard_string
from id3gen.targets.sql.storage import stored_as

if TYPE_CHECKING:
    from id3gen.read.cells import Cells

_RESERVED_CATALOGS = ("", "main", "memory", "system", "temp")
_MEGABYTES_A_THREAD = 128
"""About the least in which DuckDB can group rows."""
_LEAST_MEGABYTES = 512
_BATCH_ROWS = 1 << 18


class DuckDB(Database):
    dialect = "duckdb"
    driver = "duckdb"
    memory_url = "duckdb://"
    read_as = FINITE_TIMES

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        """Open a database in memory with the URL's settings, and attach any file."""
        # Connections to one file share their settings, so the file is attached instead.
        with (
            TemporaryDirectory(prefix="id3gen-") as folder,
            closing(cls.module().connect(":memory:")) as connection,
        ):
            database = cls(connection)
            # Left alone, it keeps all that it scans, and spills beside the user's file.
            settings = {"temp_directory": folder, "enable_progress_bar": "false"}
            if not temporary_tables:
                megabytes = _MEGABYTES_A_THREAD * database._setting("threads")
                settings["memory_limit"] = f"{max(megabytes, _LEAST_MEGABYTES)}MB"
            settings |= options_of(url)
            settings.pop("access_mode", None)
            for name, setting in settings.items():
                database._set(name, setting)

            if path := file_of(url):
                database._attach(path)
            yield database

    def _attach(self, path: str) -> None:
        """Open a file read-only, under the name that DuckDB itself would give it."""
        name = Path(path).name.partition(".")[0]
        if name.lower() in _RESERVED_CATALOGS:
            name += "_db"
        file, catalog = standard_string(path), self.quote(name)
        self.connection.execute(f"ATTACH {file} AS {catalog} (READ_ONLY)")
        self.connection.execute(f"USE {catalog}")

    def _setting(self, name: str) -> Any:
        [(value,)] = self.connection.sql(f"SELECT current_setting('{name}')").fetchall()
        return value

    def _set(self, name: str, setting: str) -> None:
        self.connection.execute(f"SET {self.quote(name)} = {standard_string(setting)}")

    def cursor(self) -> Any:
        # A DuckDB cursor is a new connection, blind to this one's temporary tables.
        return self.connection

    def _relation(self, select: str) -> Any:
        """Return DuckDB's lazy result for a SELECT, or raise for several statements."""
        if len(self.connection.extract_statements(select)) > 1:
            raise Id3genError("A query must be one SELECT statement.")
        return self._interruptibly(self.connection.sql, select)

    def describe(self, source: str) -> Sequence[Any]:
        """Return each column's name and type."""
        relation = self._relation(f"SELECT * FROM {source}")
        return list(zip(relation.columns, map(str, relation.types)))

    def column_types(self, source: str) -> list[DatabaseType | None]:
        """Return each column's type, and whether its text is compared exactly."""
        types: list[DatabaseType | None] = []
        for name, kind in self.describe(source):
            is_exact = kind != "VARCHAR" or self.compares_exactly(source, name)
            types.append(DatabaseType(self.dialect, lower_type_name(kind), is_exact))
        return types

    def value(self, name: str, kind: DatabaseType | None) -> str:
        """Return SQL that selects a column without loss. Plain text needs no cast."""
        is_exact = stored_as(kind) == "text"
        return self.quote(name) if is_exact else super().value(name, kind)

    def hash(self, values: Sequence[str]) -> str:
        """Return SQL for a hash of these SQL values: the top 32 of DuckDB's 64 bits."""
        return f"(hash(hash({', '.join(values)})) >> 32)"

    def fetch(self, select: str) -> Iterator[ResultRows]:
        for columns in self._fetch_columns(select):
            yield list(zip(*(column.to_pylist() for column in columns)))

    def _fetch_columns(self, select: str) -> Iterator[Sequence[Any]]:
        """Yield batches of a result's columns, as Arrow arrays."""
        import pyarrow as pa

        try:
            result = self._relation(select)
            reader = self._interruptibly(result.to_arrow_reader, _BATCH_ROWS)
            while True:
                batch = self._interruptibly(next, reader, None)
                if batch is None:
                    return
                yield batch.columns
        except (pa.ArrowException, OSError) as error:
            # Arrow passes the engine's errors on as its own.
            raise self.module().Error(error) from error

    def fetch_cells(self, select: str, kinds: ColumnTypes) -> Iterator[list["Cells"]]:
        """Yield batches of columns, and then free DuckDB's memory for the learner."""
        yield from super().fetch_cells(select, kinds)
        # Lowering the limit for a moment evicts the cached pages.
        limit = self._setting("memory_limit")
        with suppress(self.module().OutOfMemoryException):
            self._set("memory_limit", "32MB")
        self._set("memory_limit", limit)

    def _insert(self, table: Scratch) -> None:
        # Arrow is used because DuckDB's executemany takes a millisecond a row.
        self.connection.from_arrow(table.as_arrow()).insert_into(TABLE)
