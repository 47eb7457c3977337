"""Choosing the reader for a path, standard input or a frame.

A `Source` is a header above rows. An `Opened` is the step before: its `source()` finds
the header, and its `grids()` gives the raw rows, for a table that may hold written rules.

Throughout, `name` is what messages call the file, `expected` are the names of columns
that it should have, and `scratch` is a temporary folder.
"""

import codecs
import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NoReturn

from id3gen.errors import Id3genError
from id3gen.files import PathLike
from id3gen.options import Reading
from id3gen.read import formats
from id3gen.read.delimited import csv_file, read_delimited
from id3gen.read.source import Opened, Source

_ENCODINGS = """utf-16 utf-32 gb18030 big5 cp932 cp949 cp874 cp1250 cp1251 cp1252 cp1253
cp1254 iso8859-9 cp1255 cp1256 cp1257""".split()
_WESTERN_SIGNS = "£€°µ\xa0‘’“”–—".encode("cp1252")

# So much of a file shows its format.
_START_BYTES = 1 << 18
_GZIP = b"\x1f\x8b"
# These start a zip file, which xlsx and ods are, and an old xls file.
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Formats are known by how they start.
_BINARY_READERS = {
    rb"PAR1\x15": formats.read_parquet,
    rb"ARROW1\0": formats.read_feather,
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": formats.read_stata,
}
_TEXT_READERS = {
    rb"(?i)(\s*+%.*\n)*+\s*@relation\s": formats.read_arff,
    rb'\s*\{\s*".*\}[ \t\r]*(\n|$)': formats.read_json_lines,
    rb'\s*\[\s*\{\s*"': formats.read_json_array,
}
# DMN is an XML standard for decision tables.
_DMN = rb"(?s)\s*<(?:\?xml|!|[\w:]*definitions).*?omg\.org/spec/DMN/\d+/(?:MODEL|dmn)"
_REFUSED = {
    "JSON with no object for each row": rb'\s*(\[\s*[\[{]|\{\s*")',
    "an HTML or XML file": rb"(?i)\s*<(!doctype|html|table|\?xml)",
    "a PDF file": rb"%PDF-",
    "an SPSS file": rb"\$FL[23]",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a SQLite database (use --db sqlite:///FILE --from TABLE)": rb"SQLite format 3\0",
    "a DuckDB database (use --db duckdb:///FILE --from TABLE)": rb"(?s).{8}DUCK.\0",
    "compressed, but not with gzip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
}


@contextmanager
def open_file(
    file: PathLike, name: str, reading: Reading, expected: Sequence[str]
) -> Iterator[Opened]:
    """Open a file, or standard input for `-`. Messages call it `name`."""
    with TemporaryDirectory(prefix="id3gen-") as folder:
        scratch = Path(folder)
        try:
            path = _as_file(file, scratch)
            table = _read(path, name, reading, expected, scratch)
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise Id3genError(f"Cannot read {name}: {reason}.") from None
        yield table


def with_header(source: Source) -> Opened:
    """Wrap as `Opened` a source that has no header to find, such as a Parquet file."""
    return Opened(source.name, lambda: source, notes=source.notes)


def read_object(data: Any) -> Source:
    """Return a pandas DataFrame, or any table that offers Arrow data, as a source."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return formats.read_frame(data, "the DataFrame")
    # A lone column offers Arrow data too, but unlike a table it has a `dtype`.
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return formats.read_arrow(data, "the table")
    raise Id3genError(
        "Expected a path, a Query, an Arrow table, or a DataFrame of pandas, Polars or"
        f" PySpark, not {type(data).__name__}."
    )


def _as_file(data: PathLike, scratch: Path) -> Path:
    """Return a plain file that can be read twice. A pipe or a gzip file is copied."""
    path = Path(data)
    if data == "-":
        path = _copied(sys.stdin.buffer, scratch / "piped")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copied(pipe, scratch / "piped")
    if _first_bytes(path).startswith(_GZIP):
        with gzip.open(path) as unzipped:
            path = _copied(unzipped, scratch / "unzipped")
    return path


def _copied(stream: BinaryIO | gzip.GzipFile, copy: Path) -> Path:
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy


def _first_bytes(path: Path) -> bytes:
    """Return enough of a file's start to show its format, without a byte-order mark."""
    with path.open("rb") as file:
        return file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)


def _read(
    path: Path, name: str, reading: Reading, expected: Sequence[str], scratch: Path
) -> Opened:
    """Open a file by the reader of the format that its first bytes show."""
    start = _first_bytes(path)
    if start.startswith(_WORKBOOK):
        from id3gen.read.workbook import open_workbook

        return open_workbook(path, name, reading, expected)
    if re.match(_DMN, start):
        return Opened(name, partial(_refuse_dmn, name), dmn=path)
    if reading.sheet is not None:
        raise Id3genError(f"{name} is not a workbook, so --sheet does not apply.")
    for pattern, read in _BINARY_READERS.items():
        if re.match(pattern, start):
            return with_header(read(path, name))
    # Other JSON is refused, so JSON with an object for each row must be let through.
    if not any(re.match(pattern, start) for pattern in _TEXT_READERS):
        _refuse_other_formats(start, name)
    return _read_text(path, name, reading, expected, scratch)


def _read_text(
    path: Path, name: str, reading: Reading, expected: Sequence[str], scratch: Path
) -> Opened:
    """Decode a text file, and open it as ARFF, JSON, or else as delimited text."""
    encoding = reading.encoding or _guessed_encoding(path, name)
    utf8_path = _as_utf8(path, name, encoding, scratch / "decoded")
    start = _first_bytes(utf8_path)
    # Only a file that is not UTF-8 is copied, and only that needs a note.
    is_guessed = utf8_path != path and reading.encoding is None
    notes = [f"Read as {encoding}; --encoding chooses another."] if is_guessed else []

    def with_encoding(source: Source) -> Source:
        """Record the encoding in the source, with the note if it was guessed."""
        source.encoding = codecs.lookup(encoding).name
        source.notes = notes + source.notes
        return source

    for pattern, read in _TEXT_READERS.items():
        if re.match(pattern, start):
            return with_header(with_encoding(read(utf8_path, name)))
    copy = scratch / "rewritten.csv"
    file = csv_file(utf8_path, name, reading.delimiter, expected, copy)
    return Opened(
        name,
        lambda: with_encoding(read_delimited(file, reading, expected)),
        file.grids,
        notes=notes,
    )


def _refuse_dmn(name: str) -> NoReturn:
    raise Id3genError(f"{name} is a DMN model, which holds rules and no rows of data.")


def _refuse_other_formats(start: bytes, name: str) -> None:
    """Raise an error if the first bytes show a format that id3gen cannot read."""
    for description, pattern in _REFUSED.items():
        if re.match(pattern, start):
            raise Id3genError(
                f"{name} is {description}, which is not supported. id3gen reads CSV,"
                " Markdown, workbooks, Parquet, Arrow, JSON records, ARFF and Stata files."
            )


def _guessed_encoding(path: Path, name: str) -> str:
    """Guess a file's encoding, from the block where it first departs from ASCII."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_START_BYTES), b"")
        block = next((block for block in blocks if not block.isascii()), b"")
        # Ending on a line break keeps the last character whole.
        block += file.readline()
    with suppress(UnicodeError):
        return "utf-8-sig" if block.decode().startswith("\ufeff") else "utf-8"
    import chardet

    # Only words tell encodings apart. Digits, signs and repetition mislead chardet.
    cells = dict.fromkeys(re.split(rb'[,;"\t\r\n]', block))
    # A cell is kept if it is still not ASCII once signs such as £ are deleted.
    words = (c for c in cells if not c.translate(None, _WESTERN_SIGNS).isascii())
    found = chardet.detect(
        b"\n".join(words),
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        empty_input_encoding="cp1252",
    )
    if found["encoding"] is None:
        raise Id3genError(
            f"{name} holds NUL or other bytes that are not text. If it is text in an"
            " unusual encoding, set --encoding."
        )
    return found["encoding"]


def _as_utf8(path: Path, name: str, encoding: str, copy: Path) -> Path:
    """Return the path of the file in UTF-8: its own, or `copy` once that is written."""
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
