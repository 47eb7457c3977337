"""Tables that come typed: DataFrames and Arrow tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from id3gen.errors import Id3genError
from id3gen.parallel import parallel_map
from id3gen.read.arrays import from_numpy
from id3gen.read.cells import Cells, cells_of, cells_of_objects
from id3gen.read.header import column_names
from id3gen.read.source import Batch, Source

if TYPE_CHECKING:
    import pandas as pd

_SHARED_WITH_ARROW = (np.dtype("int64"), np.dtype("float64"), np.dtype("float32"))


def read_frame(frame: "pd.DataFrame", name: str) -> Source:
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

    names = column_names(header, name)
    return Source(name, header, names, batches, locate, least_rows=len(frame))


def _cells(series: "pd.Series") -> Cells:
    from pandas import CategoricalDtype, SparseDtype, StringDtype
    from pandas.api.types import infer_dtype

    if isinstance(series.dtype, CategoricalDtype):
        # A missing value's code is -1, which picks the last.
        known = cells_of_objects([*series.cat.categories, None])
        return known.at(series.cat.codes.to_numpy(), is_categorical=True)
    if isinstance(series.dtype, np.dtype) and series.dtype in _SHARED_WITH_ARROW:
        return cells_of(from_numpy(series.to_numpy()))
    is_plain = series.dtype.kind in "biufmM" or isinstance(series.dtype, StringDtype)
    is_plain &= not isinstance(series.dtype, SparseDtype)
    if is_plain or infer_dtype(series) == "string":
        with suppress(pa.ArrowException):  # Arrow takes no NaT among texts.
            return cells_of(pa.array(series, from_pandas=True))
    # Anything else is read as its row will be: by what each object prints.
    return cells_of_objects(series.to_list())


def read_arrow(stream: Any, name: str) -> Source:
    """Anything that offers its rows as Arrow, such as a Polars frame."""
    table = stream
    if not isinstance(table, pa.Table):
        table = pa.RecordBatchReader.from_stream(stream).read_all()
    return arrow_source(
        table.schema, len(table), lambda c: table.select(c).to_batches(), name
    )


def arrow_source(
    schema: pa.Schema,
    size: int,
    read: Callable[[list[str]], Iterable[pa.RecordBatch]],
    name: str,
) -> Source:
    """`read` gives the rows of the columns with these names."""
    # pandas saves its index last, where it would be taken for the label.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    stored = sorted(schema.names, key=lambda column: column not in index)
    header = ["" if c.startswith("__index_level_") else c for c in stored]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted = [stored[position] for position in positions]
        for batch in read(list(dict.fromkeys(wanted))):
            if rows := batch.num_rows:
                columns = [batch[column] for column in wanted]
                yield Batch(parallel_map(cells_of, columns, rows), rows)

    return Source(name, header, column_names(header, name), batches, least_rows=size)
