"""PostgreSQL, through psycopg."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Self

from id3gen.errors import import_extra
from id3gen.model.column import DatabaseType
from id3gen.read.engines.base import FETCHED_ROWS, HASHES, Database, Rows, family
from id3gen.read.engines.server import connection_to

psycopg = import_extra("psycopg", "db")

_TYPED = "boolean smallint integer bigint double numeric date timestamp".split()
_READ_AS = {
    "real": "CAST({} AS FLOAT8)",
    "money": "CAST({} AS NUMERIC)",
    # The driver's year is shorter than the server's.
    "interval": "EXTRACT(EPOCH FROM {}) * INTERVAL '1 second'",
}
_TYPE = """
SELECT typcategory = 'S', COALESCE(
  (SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder)
   || ')' FROM pg_enum WHERE enumtypid = pg_type.oid),
  format_type(oid, {modifier}))
FROM pg_type WHERE oid = {oid}"""


class Postgres(Database):
    """Statements go as cursors or streams, since a plain `execute` would run several."""

    dialect = "postgres"
    errors = (psycopg.Error,)

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        with closing(connection_to(url, "postgresql+psycopg")) as connection:
            connection.read_only = not temporary_tables
            # One snapshot, so that a table's counts and its rows agree.
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            yield cls(connection)

    def rows(self, select: str) -> Rows:
        return list(self.cursor().stream(select))  # Unlike a cursor, in parallel.

    def fetch(self, select: str) -> Iterator[Rows]:
        with self.connection.cursor("id3gen") as cursor:
            cursor.execute(select)
            while rows := cursor.fetchmany(FETCHED_ROWS):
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
            [(is_text, kind)] = self.rows(_TYPE.format(oid=oid, modifier=modifier))
            is_exact = not is_text or self.compares_exactly(source, name)
            kinds.append(DatabaseType(self.dialect, kind, is_exact))
        return kinds

    def value(self, name: str, kind: DatabaseType | None) -> str:
        column = self.quote(name)
        word = "" if kind and kind.name.endswith("]") else family(kind)
        as_text = 'CAST({} AS TEXT) COLLATE "C"'
        return column if word in _TYPED else _READ_AS.get(word, as_text).format(column)

    def hash(self, values: Sequence[str]) -> str:
        text = f'CAST(ROW({", ".join(values)}) AS TEXT) COLLATE "C"'
        return f"(hashtextextended({text}, 0) & {HASHES - 1})"
