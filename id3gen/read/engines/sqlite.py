"""SQLite, where any column can hold a value of any type."""

import marshal
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from id3gen.model.column import DatabaseType
from id3gen.read.engines.base import HASHES, Database, decoded
from id3gen.read.urls import file_of, options_of

_MOST_ARGUMENTS = 100


class SQLite(Database):
    dialect = "sqlite"
    errors = (sqlite3.Error,)
    name_quote = "`"  # In double quotes, the name of an absent column is a string.

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        address = ":memory:"
        if path := file_of(url):
            options = urlencode(options_of(url) | {"mode": "ro"})
            address = f"{Path(path).resolve().as_uri()}?{options}"
        with closing(sqlite3.connect(address, uri=True)) as connection:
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
        return decoded(cells)

    def hash(self, values: Sequence[str]) -> str:
        if len(values) > _MOST_ARGUMENTS:
            starts = range(0, len(values), _MOST_ARGUMENTS)
            values = [self.hash(values[n : n + _MOST_ARGUMENTS]) for n in starts]
        return f"id3gen_hash({', '.join(values)})"


def _held(listed: str | None) -> str:
    kinds = set((listed or "null").split(",")) - {"null"}
    if len(kinds) > 1:
        return "real" if kinds == {"integer", "real"} else "mixed"
    return min(kinds, default="null")


def _hash(*values: Any) -> int:
    # Version 2 writes equal values alike. A CRC is linear, so the product stirs it.
    return (zlib.crc32(marshal.dumps(values, 2)) * 0x9E3779B97F4A7C15 >> 32) % HASHES
