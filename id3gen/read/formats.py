"""Files that name and type their own columns, each read by its library."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from id3gen.errors import Id3genError
from id3gen.read.cells import cells_of_objects
from id3gen.read.frames import arrow_source, read_arrow, read_frame
from id3gen.read.header import column_names
from id3gen.read.source import Batch, Source

_BATCH_ROWS = 1 << 18


@contextmanager
def reading_as(kind: str, name: str) -> Iterator[None]:
    """Goes round a library's call, which may raise anything for a damaged file."""
    try:
        yield
    except Id3genError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise Id3genError(
            f"Cannot read {name} as {kind}: {reason or 'it is damaged'}."
        ) from error


def _opened(path: Path) -> pa.NativeFile:
    return pa.OSFile(str(path).encode(errors="surrogateescape"))


def read_parquet(path: Path, name: str) -> Source:
    import pyarrow.parquet

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with reading_as("Parquet", name), _opened(path) as file:
            stored = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
            for batch in stored.iter_batches(_BATCH_ROWS, columns=columns):
                batch.validate(full=True)
                yield batch

    with reading_as("Parquet", name), _opened(path) as file:
        stored = pyarrow.parquet.ParquetFile(file)
        return arrow_source(
            stored.schema_arrow, stored.metadata.num_rows, batches, name
        )


def read_feather(path: Path, name: str) -> Source:
    with reading_as("an Arrow file", name), _opened(path) as file:
        table = pa.ipc.open_file(file).read_all()
        table.validate(full=True)
        return read_arrow(table, name)


def read_stata(path: Path, name: str) -> Source:
    import pandas as pd

    with reading_as("a Stata file", name):
        frame = pd.read_stata(path, compression=None)
    return read_frame(frame, name)


def read_arff(path: Path, name: str) -> Source:
    import arff

    with reading_as("ARFF", name), path.open(encoding="utf-8-sig") as file:
        content = arff.load(file)
    header, rows = [column for column, _ in content["attributes"]], content["data"]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        if rows:
            columns = [cells_of_objects([row[p] for row in rows]) for p in positions]
            yield Batch(columns, len(rows))

    names = column_names(header, name)
    return Source(name, header, names, batches, least_rows=len(rows))
