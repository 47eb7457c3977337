"""Tables that come typed: DataFrames and Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from id3gen.errors import Id3genError
from id3gen.parallel import parallel_map
from id3gen.read.cells import Cells, cells_of, cells_of_objects
from id3gen.read.header import column_names
from id3gen.read.source import Batch, Source

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: "pd.DataFrame") -> Source:
    name = "the DataFrame"
    header = [str(column) for column in frame.columns]

    def column(position: int) -> Cells:
        try:
            return _cells(frame.iloc[:, position])
        except UnicodeError as error:
            raise Id3genError(f"Column {header[position]!r}: {error}.") from error

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        if len(frame):
            yield Batch(parallel_map(column, positions, len(frame)), len(frame))

    def locate(row: int) -> str:
        return f"index {frame.index[row]}"

    return Source(name, header, column_names(header, name), batches, locate)


def _cells(series: "pd.Series") -> Cells:
    from pandas import CategoricalDtype, SparseDtype
    from pandas.api.types import infer_dtype

    if isinstance(series.dtype, CategoricalDtype):
        # A missing value's code is -1, which picks the last.
        known = cells_of_objects([*series.cat.categories, None])
        return known.at(series.cat.codes.to_numpy(), is_categorical=True)
    is_plain = series.dtype.kind in "biuf" and not isinstance(series.dtype, SparseDtype)
    if is_plain or infer_dtype(series) == "string":
        with suppress(pa.ArrowException):  # Arrow takes no NaT among texts.
            return cells_of(pa.array(series, from_pandas=True))
    # Anything else is read as its row will be: by what each object prints.
    return cells_of_objects(series.to_list())


def read_parquet(path: Path, name: str) -> Source:
    import pyarrow.parquet

    def damaged(error: Exception) -> Id3genError:
        return Id3genError(f"Cannot read {name} as Parquet: {error}")

    try:
        file = pyarrow.parquet.ParquetFile(path)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error
    # pandas saves its index last, where it would be taken for the label.
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    stored = sorted(file.schema_arrow.names, key=lambda column: column not in index)
    header = ["" if c.startswith("__index_level_") else c for c in stored]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted = [stored[position] for position in positions]
        try:
            for batch in file.iter_batches(columns=wanted):
                yield Batch([cells_of(batch[c]) for c in wanted], batch.num_rows)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    return Source(name, header, column_names(header, name), batches)
