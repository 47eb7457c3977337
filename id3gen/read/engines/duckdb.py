"""DuckDB, which runs in this process and hands its rows over as Arrow."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from id3gen.errors import Id3genError, import_extra
from id3gen.model.column import DatabaseType
from id3gen.read.engines.base import Database, Types, family, type_name
from id3gen.read.urls import file_of, options_of

if TYPE_CHECKING:
    from id3gen.read.cells import Cells

duckdb = import_extra("duckdb", "db")

_TYPED = """boolean tinyint smallint integer bigint hugeint utinyint usmallint uinteger
ubigint float double decimal date timestamp timestamp_s timestamp_ms timestamp_ns""".split()
_OWN_CATALOGS = ("", "main", "memory", "system", "temp")
_MEGABYTES_A_THREAD = 128
_BATCH_ROWS = 1 << 18


class DuckDB(Database):
    dialect = "duckdb"
    errors = (duckdb.Error,)

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        # Connections to one file share their settings, so the file is attached instead.
        with (
            TemporaryDirectory(prefix="id3gen-") as scratch,
            closing(duckdb.connect(":memory:")) as connection,
        ):
            database = cls(connection)
            # Left alone, it keeps all that it scans, and spills beside the user's file.
            megabytes = _MEGABYTES_A_THREAD * max(database._setting("threads"), 4)
            settings = {"memory_limit": f"{megabytes}MB", "temp_directory": scratch}
            settings |= {"enable_progress_bar": "false"} | options_of(url)
            settings.pop("access_mode", None)
            for name, setting in settings.items():
                database._set(name, setting)
            if path := file_of(url):
                name = Path(path).name.partition(".")[0]
                name = database.quote(name + "_db" * (name.lower() in _OWN_CATALOGS))
                database.execute(f"ATTACH {_text(path)} AS {name} (READ_ONLY)")
                database.execute(f"USE {name}")
            yield database

    def _setting(self, name: str) -> Any:
        return self.rows(f"SELECT current_setting({_text(name)})")[0][0]

    def _set(self, name: str, setting: str) -> None:
        self.execute(f"SET {self.quote(name)} = {_text(setting)}")

    def _empty_cache(self) -> None:
        """Give back the memory of what was scanned, since the learner needs it next."""
        limit = self._setting("memory_limit")
        with suppress(duckdb.OutOfMemoryException):
            self._set("memory_limit", "32MB")
        self._set("memory_limit", limit)

    def cursor(self) -> Any:
        # A DuckDB cursor is a new connection, blind to this one's temporary tables.
        return self.connection

    def execute(self, select: str) -> Any:
        return self.connection.execute(self._one(select))

    def _one(self, select: str) -> str:
        if len(self.connection.extract_statements(select)) > 1:
            raise Id3genError("A query must be one SELECT statement.")
        return select

    def column_types(self, source: str) -> list[DatabaseType | None]:
        return [
            DatabaseType(
                self.dialect,
                type_name(kind),
                kind != "VARCHAR" or self.compares_exactly(source, name),
            )
            for name, kind, *_ in self.rows(f"DESCRIBE SELECT * FROM {source}")
        ]

    def value(self, name: str, kind: DatabaseType | None) -> str:
        column = self.quote(name)
        if kind and kind.name == "interval":
            return f"CAST(epoch({column}) * 1e6 AS BIGINT)"
        if kind and kind.name == "timestamp with time zone":
            return f"CAST({column} AS TIMESTAMP)"
        if kind and kind.name == "varchar" and kind.is_exact:
            return column
        if kind and family(kind) in _TYPED and not kind.name.endswith("]"):
            return column
        return f'CAST({column} AS VARCHAR) COLLATE "C"'

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        if family(kind) != "interval":
            return cells
        return [None if c is None else timedelta(microseconds=c) for c in cells]

    def hash(self, values: Sequence[str]) -> str:
        return f"(hash(hash({', '.join(values)})) >> 32)"

    def fetch_cells(self, select: str, kinds: Types) -> Iterator[list["Cells"]]:
        import pyarrow as pa

        from id3gen.read.cells import cells_of

        def cells(array: pa.Array, kind: DatabaseType | None) -> "Cells":
            is_interval = family(kind) == "interval"
            return cells_of(array.cast(pa.duration("us")) if is_interval else array)

        try:
            result = self.connection.sql(self._one(select))
            for batch in result.to_arrow_reader(_BATCH_ROWS):
                yield list(map(cells, batch.columns, kinds))
        except (pa.ArrowException, OSError) as error:  # The engine's, passed on.
            raise duckdb.Error(error) from error
        self._empty_cache()


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
