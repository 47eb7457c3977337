"""MySQL and MariaDB, through PyMySQL."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from typing import Any, Self

from id3gen.errors import import_extra
from id3gen.model.column import DatabaseType
from id3gen.read.engines.base import Database, decoded, family, type_name
from id3gen.read.engines.server import connection_to

pymysql = import_extra("pymysql", "db")

_DATES = ("date", "datetime", "timestamp")
_NUMBERS = "tinyint smallint mediumint int bigint decimal double year".split()
_READ_AS = dict.fromkeys([*_DATES, *_NUMBERS], "{}") | {
    "float": "({} + 0e0)",  # The server would send only six digits.
    "bit": "({} + 0)",
}
_AS_TEXT = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"
_EXACT_COLLATIONS = ("binary", "_0900_bin", "_nopad_bin")
# The types of a query's columns. An enum is sent as any other text is.
_SENT_TYPES = {
    getattr(pymysql.FIELD_TYPE, sent): name
    for sent, name in {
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
    }.items()
}


class MySQL(Database):
    dialect = "mysql"
    errors = (pymysql.Error,)
    name_quote = "`"

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        # With no client flags, the server takes one statement at a time.
        options = {"cursorclass": pymysql.cursors.SSCursor, "client_flag": 0}
        with closing(connection_to(url, "mysql+pymysql", **options)) as connection:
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
            sent = [(_SENT_TYPES.get(c[1]), c[3]) for c in described]
            return [
                DatabaseType(self.dialect, name.format(length=length)) if name else None
                for name, length in sent
            ]
        declared = {
            name: DatabaseType(
                self.dialect,
                type_name(kind),
                (collation or "binary").endswith(_EXACT_COLLATIONS),
            )
            for name, kind, collation, *_ in map(
                decoded, self.rows(f"SHOW FULL COLUMNS FROM {source}")
            )
        }
        return [declared[column[0]] for column in described]

    def value(self, name: str, kind: DatabaseType | None) -> str:
        return _READ_AS.get(family(kind), _AS_TEXT).format(self.quote(name))

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        if kind and kind.name == "bit(1)":
            return [None if cell is None else bool(cell) for cell in cells]
        if family(kind) in _DATES:  # 0000-00-00 stands for no date, and comes as text.
            return [cell if isinstance(cell, date) else None for cell in cells]
        return decoded(cells)

    def hash(self, values: Sequence[str]) -> str:
        text = ", ".join(f"QUOTE({value})" for value in values)
        return f"CAST(CONV(LEFT(SHA2(CONCAT({text}), 224), 8), 16, 10) AS UNSIGNED)"
