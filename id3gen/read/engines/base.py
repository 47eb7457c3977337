"""What id3gen asks of a database, with the usual answers of a DB-API connection."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from id3gen.model.column import DatabaseType

if TYPE_CHECKING:
    from id3gen.read.cells import Cells

Rows = list[Sequence[Any]]
Types = Sequence[DatabaseType | None]

HASHES = 2**32
FETCHED_ROWS = 50_000


@dataclass
class Database(ABC):
    """In these methods, a `source` is SQL that can follow FROM."""

    dialect: ClassVar[str]
    errors: ClassVar[tuple[type[Exception], ...]]
    """What its driver raises."""
    name_quote: ClassVar[str] = '"'

    connection: Any

    @classmethod
    @abstractmethod
    def open(cls, url: str, temporary_tables: bool) -> AbstractContextManager[Self]:
        """A connection that never commits. It can write only temporary tables, if those."""

    @abstractmethod
    def column_types(self, source: str) -> list[DatabaseType | None]:
        """The type of each column, or None where the engine does not say."""

    @abstractmethod
    def value(self, name: str, kind: DatabaseType | None) -> str:
        """SQL for a column's whole value, which groups exactly in any collation."""

    @abstractmethod
    def hash(self, values: Sequence[str]) -> str:
        """SQL that spreads rows evenly from 0 up to `HASHES`, by these values alone."""

    def typed(self, cells: Sequence[Any], kind: DatabaseType | None) -> Sequence[Any]:
        """The cells meant by what the driver gave for a `value`."""
        return cells

    def quote(self, name: str) -> str:
        mark = self.name_quote
        return mark + name.replace(mark, mark * 2) + mark

    def table(self, name: str) -> str:
        """A table's name, which may start with its schema, as SQL."""
        return ".".join(map(self.quote, name.split(".")))

    def cursor(self) -> Any:
        return self.connection.cursor()

    def execute(self, select: str) -> Any:
        """A cursor on the result of one statement. Several are refused."""
        cursor = self.cursor()
        cursor.execute(select)
        return cursor

    def describe(self, source: str) -> Sequence[Any]:
        cursor = self.execute(f"SELECT * FROM {source} LIMIT 0")
        description = list(cursor.description)
        cursor.fetchall()
        return description

    def column_names(self, source: str) -> list[str]:
        return [column[0] for column in self.describe(source)]

    def rows(self, select: str) -> Rows:
        """A small result, whole."""
        return [row for rows in self.fetch(select) for row in rows]

    def fetch(self, select: str) -> Iterator[Rows]:
        """A result in batches, so that memory does not grow with it."""
        cursor = self.execute(select)
        while rows := cursor.fetchmany(FETCHED_ROWS):
            yield rows

    def fetch_cells(self, select: str, kinds: Types) -> Iterator[list["Cells"]]:
        """The same by column, for a SELECT of the `value`s of columns of these types."""
        from id3gen.read.cells import cells_of_objects

        for rows in self.fetch(select):
            columns = zip(zip(*rows), kinds)
            yield [cells_of_objects(self.typed(*column)) for column in columns]

    def compares_exactly(self, source: str, name: str) -> bool:
        """Whether a text column's collation keeps texts apart that others would join."""
        none = f"SELECT * FROM (SELECT {self.quote(name)} FROM {source} LIMIT 0) AS no"
        texts = ["a", "A", "a ", "á", "a\u0301", "a\u200b"]
        united = " UNION SELECT ".join([none, *(f"'{text}'" for text in texts)])
        return len(self.rows(united)) == len(texts)


def family(kind: DatabaseType | None) -> str:
    """The first word of a type's name."""
    return re.split(r"[ (]", kind.name)[0] if kind else ""


def type_name(written: str) -> str:
    """A type's name in lower case, but for an enum's labels."""
    head, quote, labels = written.partition("'")
    return head.lower() + quote + labels


def decoded(cells: Sequence[Any]) -> Sequence[Any]:
    """The cells, with text for any bytes."""
    if bytes not in set(map(type, cells)):
        return cells
    return [
        cell.decode(errors="backslashreplace") if type(cell) is bytes else cell
        for cell in cells
    ]
