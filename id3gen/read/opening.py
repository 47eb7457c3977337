"""Choosing the reader for a path, standard input, a DataFrame or a query."""

import codecs
import gzip
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO, Union

import chardet

from id3gen.errors import Id3genError
from id3gen.files import PathLike
from id3gen.options import Query, Reading
from id3gen.read.database import in_engine, open_rows
from id3gen.read.delimited import read_delimited
from id3gen.read.frames import read_frame, read_parquet
from id3gen.read.query import read_query
from id3gen.read.source import Source

if TYPE_CHECKING:
    import pandas as pd

Data = Union[PathLike, "pd.DataFrame", Query]

_BLOCK_BYTES = 1 << 18
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-32 cp1252 gb18030 big5 cp932 cp1251".split()
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNSUPPORTED = {
    "an ARFF file": rb"(?i)(\s*%.*\n)*\s*@relation\s",
    "a JSON file": rb'\s*(\[\s*[\[{]|\{\s*")',
    "an HTML or XML file": rb"(?i)\s*<(!doctype|html|table|\?xml)",
    "a PDF file": rb"%PDF-",
    "a SQLite database (use --db sqlite:///FILE --from TABLE)": rb"SQLite format 3\0",
    "a DuckDB database (use --db duckdb:///FILE --from TABLE)": rb"(?s).{8}DUCK.\0",
    "an Arrow file": rb"ARROW1\0",
    "compressed, but not with gzip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
}


@contextmanager
def open_source(
    data: Data, reading: Reading, expected: Sequence[str] = ()
) -> Iterator[Source]:
    """`expected` are column names that mark a row as the header, if they are known."""
    if isinstance(data, Query) or in_engine(data):
        with open_rows(data) as relation:
            yield read_query(relation)
    elif isinstance(data, str | os.PathLike):
        name = "standard input" if data == "-" else os.fspath(data)
        with TemporaryDirectory(prefix="id3gen-") as folder:
            scratch = Path(folder)
            try:
                source = _read(
                    _as_file(data, scratch), name, reading, expected, scratch
                )
            except (OSError, EOFError, zlib.error) as error:
                reason = getattr(error, "strerror", None) or error
                raise Id3genError(f"Cannot read {name}: {reason}.") from error
            yield source
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        yield read_frame(data)
    else:
        raise Id3genError(
            f"Expected a path, a pandas DataFrame or a Query, not {type(data).__name__}."
        )


def _as_file(data: PathLike, scratch: Path) -> Path:
    """A plain file that can be read more than once."""
    path = Path(data)
    if data == "-":
        path = _copied(sys.stdin.buffer, scratch / "piped")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copied(pipe, scratch / "piped")
    if _start(path).startswith(b"\x1f\x8b"):
        with gzip.open(path) as unzipped:
            path = _copied(unzipped, scratch / "unzipped")
    return path


def _copied(stream: BinaryIO | gzip.GzipFile, copy: Path) -> Path:
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_BLOCK_BYTES)


def _read(
    path: Path, name: str, reading: Reading, expected: Sequence[str], scratch: Path
) -> Source:
    start = _start(path).removeprefix(codecs.BOM_UTF8)
    if start.startswith(_WORKBOOK):
        from id3gen.read.workbook import read_workbook

        return read_workbook(path, name, reading, expected)
    if reading.sheet is not None:
        raise Id3genError(f"{name} is not a workbook, so --sheet does not apply.")
    if start.startswith(b"PAR1\x15"):
        return read_parquet(path, name)
    for description, pattern in _UNSUPPORTED.items():
        if re.match(pattern, start):
            raise Id3genError(
                f"{name} is {description}, which is not supported. id3gen reads CSV,"
                " TSV, xlsx and Parquet files."
            )
    encoding = reading.encoding or _encoding(path, name)
    text = _as_utf8(path, name, encoding, scratch / "decoded")
    source = read_delimited(text, name, reading, expected, scratch)
    has_mark = text == path and _start(path).startswith(codecs.BOM_UTF8)
    source.encoding = "utf-8-sig" if has_mark else codecs.lookup(encoding).name
    if text != path and reading.encoding is None:
        source.notes.insert(0, f"Read as {encoding}; --encoding chooses another.")
    return source


def _encoding(path: Path, name: str) -> str:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        block = next((block for block in blocks if not block.isascii()), b"")
    # Only words in other scripts tell encodings apart, and ASCII would drown them out.
    cells = dict.fromkeys(re.split(rb"[,;\t\r\n]", block))
    found = chardet.detect(
        b" ".join(cell for cell in cells if re.search(rb"[\x80-\xff]{2}", cell)),
        include_encodings=_ENCODINGS,
        empty_input_encoding="cp1252" if block else "utf-8",
        max_bytes=_BLOCK_BYTES,
    )
    encoding = found["encoding"]
    if encoding is None:
        raise Id3genError(
            f"{name} holds NUL or other bytes that are not text. If it is text in an"
            " unusual encoding, set --encoding."
        )
    return encoding


def _as_utf8(path: Path, name: str, encoding: str, copy: Path) -> Path:
    try:
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            return path
        with (
            path.open(encoding=encoding, newline="") as text,
            copy.open("w", encoding="utf-8", newline="") as file,
        ):
            shutil.copyfileobj(text, file)
    except LookupError as error:
        raise Id3genError(f"--encoding {encoding} is not a known encoding.") from error
    except UnicodeError as error:
        raise Id3genError(f"{name} is not {encoding} text. Set --encoding.") from error
    return copy
