"""Opening a user's table, wherever it lies: in a file, in a frame or in a database."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, Union

from id3gen.databases.connections import in_engine, open_rows
from id3gen.databases.sampling import read_query
from id3gen.databases.urls import without_passwords
from id3gen.errors import Id3genError
from id3gen.files import PathLike
from id3gen.options import Query, Reading
from id3gen.read.opening import open_file, read_object, with_header
from id3gen.read.source import Opened, Source

if TYPE_CHECKING:
    import pandas as pd


class ArrowStream(Protocol):
    """An Arrow table, a Polars frame or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data = Union[PathLike, "pd.DataFrame", ArrowStream, Query]


@contextmanager
def open_source(
    data: Data, reading: Reading, expected: Sequence[str] = ()
) -> Iterator[Source]:
    """Open a table as a header above rows.

    `expected` are column names that mark a row as the header, if they are known.
    """
    with open_table(data, reading, expected) as table:
        yield table.source()


@contextmanager
def open_table(
    data: Data, reading: Reading, expected: Sequence[str] = ()
) -> Iterator[Opened]:
    """Open a table without yet deciding which of its rows is the header.

    The result's `source()` finds the header, helped by any `expected` column names.
    """
    # The rows lie in a database or in Spark.
    if in_engine(data):
        with open_rows(data) as relation:
            yield with_header(read_query(relation))
    elif isinstance(data, str | os.PathLike):
        with open_file(data, _file_name(data), reading, expected) as table:
            yield table
    else:
        yield with_header(read_object(data))


def _file_name(path: PathLike) -> str:
    """Return what messages call a file. A URL in its place may hold a password."""
    name = "standard input" if path == "-" else os.fspath(path)
    name = without_passwords(name, name)
    if "://" in name and not os.path.exists(path):
        raise Id3genError(
            f"{name} is a URL, not a file. Give a database as --db URL, or in Python"
            " as id3gen.Query(URL, TABLE)."
        )
    return name
