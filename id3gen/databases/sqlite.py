"""SQLite, in which any column can hold a value of any type."""

import marshal
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from typing import Any, Self
from urllib.parse import quote, urlencode

from id3gen.databases.database import HASH_RANGE, Database, decoded
from id3gen.databases.scratch import Scratch
from id3gen.databases.urls import file_of, options_of
from id3gen.lower.blocks import in_batches
from id3gen.model.column import DatabaseType

_MOST_ARGUMENTS = 100
"""Older versions let a function take no more."""
_FIBONACCI_MULTIPLIER = 0x9E3779B97F4A7C15
"""2**64 over the golden ratio. A product with it mixes low bits into the high ones."""


class SQLite(Database):
    dialect = "sqlite"
    driver = "sqlite3"
    memory_url = "sqlite://"
    # It sorts all rows for each GROUP BY, which takes longer than fetching them once.
    counts_in_place = False
    placeholder = "?"

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        """Open the URL's file read-only, or else a database in memory, and add a hash."""
        address = ":memory:"
        if path := file_of(url):
            # With bare slashes, a network share's server would be read as an authority.
            address = f"file:{quote(os.fsencode(path), safe='')}"
            address += f"?{urlencode(options_of(url) | {'mode': 'ro'})}"
        connection = cls.module().connect(address, uri=True, check_same_thread=False)
        with closing(connection):
            # The -1 lets the function take any number of arguments.
            connection.create_function("id3gen_hash", -1, _hash, deterministic=True)
            yield cls(connection)

    def column_types(self, source: str) -> list[DatabaseType | None]:
        """Return the type of what each column holds, since a declared type binds nothing."""
        names = self.column_names(source)
        items = (f"group_concat(DISTINCT typeof({self.quote(name)}))" for name in names)
        [held] = self.rows(f"SELECT {', '.join(items)} FROM {source}")
        types: list[DatabaseType | None] = []
        for name, cell_types in zip(names, held):
            is_exact = self.compares_exactly(source, name)
            types.append(DatabaseType(self.dialect, _common_type(cell_types), is_exact))
        return types

    def value(self, name: str, kind: DatabaseType | None) -> str:
        """Return SQL that selects a column so that GROUP BY keeps `a` and `A` apart."""
        return f"{self.quote(name)} COLLATE BINARY"

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        return decoded(cells)

    def hash(self, values: Sequence[str]) -> str:
        """Return SQL that hashes the values. Very many are hashed in batches first."""
        if len(values) > _MOST_ARGUMENTS:
            batches = in_batches(list(values), _MOST_ARGUMENTS)
            values = [self.hash(batch) for batch in batches]
        return f"id3gen_hash({', '.join(values)})"

    def _insert(self, table: Scratch) -> None:
        """Insert the rows with their dates as text, since SQLite has no date type."""
        rows = [
            tuple(str(cell) if isinstance(cell, date) else cell for cell in row)
            for row in table.rows
        ]
        super()._insert(table._replace(rows=rows))


def _common_type(listed: str | None) -> str:
    """Return one type for a column whose cells have these: `real` for `integer,real`."""
    types = set((listed or "null").split(",")) - {"null"}
    if len(types) > 1:
        return "real" if types == {"integer", "real"} else "mixed"
    return types.pop() if types else "null"


def _hash(*values: Any) -> int:
    """Return a hash of a row's values below `HASH_RANGE`. SQLite has none of its own."""
    # Version 2 of marshal writes equal values alike, whether or not they are one object.
    checksum = zlib.crc32(marshal.dumps(values, 2))
    # A CRC is linear, so similar rows would have similar hashes without this.
    return checksum * _FIBONACCI_MULTIPLIER // HASH_RANGE % HASH_RANGE
