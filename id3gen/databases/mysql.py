"""MySQL and MariaDB, through PyMySQL."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from typing import Any, ClassVar, Self

from id3gen.databases.database import Database, connect_driver, decoded, lower_type_name
from id3gen.databases.scratch import STANDARD_TYPES
from id3gen.model.column import DatabaseType
from id3gen.targets.sql.storage import stored_as

_EXACT_COLLATIONS = ("binary", "_0900_bin", "_nopad_bin")
"""Their endings. The plain `_bin` collations still ignore trailing spaces."""
_SENT_TYPES = {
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
"""The types that the protocol names. An enum is sent as any other text is."""


class MySQL(Database):
    dialect = "mysql"
    driver = "pymysql"
    # The server would send only six digits of a float, and a BIT as bytes.
    read_as: ClassVar = {
        "float": "({x} + 0e0)",
        "integer": "({x} + 0)",
        "boolean": "({x} + 0)",
    }
    scratch_types = STANDARD_TYPES | {
        "text": "MEDIUMTEXT CHARACTER SET utf8mb4",
        "caseless": "MEDIUMTEXT CHARACTER SET utf8mb4",
        "exact": "MEDIUMBLOB",
        "timestamp": "DATETIME",
    }

    @classmethod
    @contextmanager
    def open(cls, url: str, temporary_tables: bool) -> Iterator[Self]:
        """Connect with streamed results, and read-only unless `temporary_tables`."""
        # With no client flags, the server takes one statement at a time.
        options = {"cursorclass": cls.module().cursors.SSCursor, "client_flag": 0}
        with closing(connect_driver(url, "mysql+pymysql", **options)) as connection:
            # A server may be set to cut every result short.
            connection.cursor().execute(f"SET SESSION sql_select_limit = {2**64 - 1}")
            if not temporary_tables:
                connection.cursor().execute("SET SESSION TRANSACTION READ ONLY")
            try:
                yield cls(connection)
            finally:
                # Mark any half-read result as finished. PyMySQL would otherwise try to
                # read the rest later, and print a traceback.
                if connection._result:
                    connection._result.unbuffered_active = False

    def column_types(self, source: str) -> list[DatabaseType | None]:
        is_query = source.startswith("(")
        return self._sent_types(source) if is_query else self._declared_types(source)

    def _sent_types(self, query: str) -> list[DatabaseType | None]:
        """Return a query's column types from the protocol, with None for any unlisted."""
        codes = self.module().FIELD_TYPE
        name_by_code = {getattr(codes, key): name for key, name in _SENT_TYPES.items()}
        types: list[DatabaseType | None] = []
        for _name, code, _display_size, length, *_ in self.describe(query):
            if code in name_by_code:
                type_name = name_by_code[code].format(length=length)
                types.append(DatabaseType(self.dialect, type_name))
            else:
                types.append(None)
        return types

    def _declared_types(self, table: str) -> list[DatabaseType | None]:
        """Return the declared type of each column that `SELECT *` gives of a table."""
        selected = self.column_names(table)  # It lacks any invisible columns.
        types = {}
        for row in self.rows(f"SHOW FULL COLUMNS FROM {table}"):
            name, kind, collation, *_ = decoded(row)
            is_exact = (collation or "binary").endswith(_EXACT_COLLATIONS)
            types[name] = DatabaseType(self.dialect, lower_type_name(kind), is_exact)
        return [types[name] for name in selected]

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        """Turn a BIT(1) into booleans, zero dates into None, and bytes into text."""
        if kind and kind.name == "bit(1)":
            return [None if cell is None else bool(cell) for cell in cells]
        if stored_as(kind) in ("date", "timestamp"):  # 0000-00-00 comes as text.
            return [cell if isinstance(cell, date) else None for cell in cells]
        return decoded(cells)

    def hash(self, values: Sequence[str]) -> str:
        """Return SQL for a hash of these SQL values: the first 32 bits of their SHA-2."""
        text = ", ".join(f"QUOTE({value})" for value in values)
        return f"CAST(CONV(LEFT(SHA2(CONCAT({text}), 224), 8), 16, 10) AS UNSIGNED)"
