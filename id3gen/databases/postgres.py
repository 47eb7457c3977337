"""PostgreSQL, through psycopg.

Statements go as cursors or streams, since a plain `execute` would run several. Results
come in binary, which neither `DateStyle` nor any other setting changes.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Self

from id3gen.databases.database import (
    FETCHED_ROWS,
    FINITE_TIMES,
    HASH_RANGE,
    Database,
    ResultRows,
    connect_driver,
)
from id3gen.databases.scratch import STANDARD_TYPES
from id3gen.model.column import DatabaseType

_DESCRIBE_TYPE = """
SELECT typcategory = 'S', COALESCE(
  (SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder)
   || ')' FROM pg_enum WHERE enumtypid = pg_type.oid),
  format_type(oid, {modifier}))
FROM pg_type WHERE oid = {oid}"""
"""Selects whether a type is text, and its name. An enum is named by its labels."""


class Postgres(Database):
    dialect = "postgres"
    driver = "psycopg"
    read_as = FINITE_TIMES
    # Every encoding has these, and a collation that ignores accents ignores the last.
    lookalikes_of_a = ("A", "a ", "a\x01")
    # No caseless collation is built in, and id3gen creates only temporary tables.
    scratch_types = STANDARD_TYPES | {"caseless": "TEXT"}

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        """Connect in one transaction, which is read-only unless `temporary_tables`."""
        connection = connect_driver(url, "postgresql+psycopg", client_encoding="utf8")
        with closing(connection):
            connection.read_only = not temporary_tables
            # All queries see one snapshot, so that a table's counts and its rows agree.
            connection.isolation_level = cls.module().IsolationLevel.REPEATABLE_READ
            yield cls(connection)

    def rows(self, select: str) -> ResultRows:
        # Unlike a cursor's query, a stream's may run in parallel.
        return list(self.cursor().stream(select, binary=True))

    def fetch(self, select: str) -> Iterator[ResultRows]:
        """Yield a result's rows in batches, from a cursor that stays on the server."""
        with self.connection.cursor("id3gen", binary=True) as cursor:
            cursor.execute(select)
            while rows := cursor.fetchmany(FETCHED_ROWS):
                yield rows

    def describe(self, source: str) -> Sequence[Any]:
        """Return each column's name, the number of its type, and that type's modifier."""
        with self.connection.cursor("id3gen_columns") as cursor:
            cursor.execute(f"SELECT * FROM {source} LIMIT 0")
            return [
                (column.name, column.type_code, cursor.pgresult.fmod(position))
                for position, column in enumerate(cursor.description or ())
            ]

    def column_types(self, source: str) -> list[DatabaseType | None]:
        """Look up each column's type, and whether its text is compared exactly."""
        types: list[DatabaseType | None] = []
        for name, oid, modifier in self.describe(source):
            select = _DESCRIBE_TYPE.format(oid=oid, modifier=modifier)
            [(is_text, type_name)] = self.rows(select)
            is_exact = not is_text or self.compares_exactly(source, name)
            types.append(DatabaseType(self.dialect, type_name, is_exact))
        return types

    def hash(self, values: Sequence[str]) -> str:
        """Return SQL for a hash of these SQL values, masked to lie below `HASH_RANGE`."""
        text = f'CAST(ROW({", ".join(values)}) AS TEXT) COLLATE "C"'
        return f"(hashtextextended({text}, 0) & {HASH_RANGE - 1})"
