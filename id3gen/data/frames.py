"""Tables that come typed: DataFrames and Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from id3gen.data.cells import Cells, cells_of, cells_of_objects
from id3gen.data.header import column_names
from id3gen.data.source import Batch, Source
from id3gen.errors import Id3genError
from id3gen.parallel import parallel_map

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: "pd.DataFrame") -> Source:
    name = "the DataFrame"
    header = [str(column) for column in frame.columns]

    def column(position: int) -> Cells:
        series = frame.iloc[:, position]
        # Arrow reads True as 1.0 among floats, and loses digits of decimals.
        if series.dtype != object or _is_all_text(series):
            try:
                return cells_of(pa.array(series, from_pandas=True))
            except (pa.ArrowException, TypeError, UnicodeError):
                pass
        try:
            return cells_of_objects(series.to_list())
        except UnicodeError as error:
            raise Id3genError(f"Column {header[position]!r}: {error}.") from error

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        if len(frame):
            yield Batch(parallel_map(column, positions, len(frame)), len(frame))

    def locate(row: int) -> str:
        return f"index {frame.index[row]}"

    return Source(name, header, column_names(header, name), batches, locate)


def _is_all_text(series: "pd.Series") -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(series) == "string"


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
