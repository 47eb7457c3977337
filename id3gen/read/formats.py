"""Tables that name and type their own columns, each read by its library.

Each reader returns a `Source`, whose `batches(positions)` yields the columns at those
positions as `Cells`, some rows at a time. `name` is what messages call the table.
"""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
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

# Batches bound the memory that a file takes while it is read. Python's objects take more.
_BATCH_ROWS = 1 << 18
_RECORD_BATCH_ROWS = 50_000


def read_frame(frame: "pd.DataFrame", name: str) -> Source:
    header = [str(column) for column in frame.columns]

    def column(position: int) -> Cells:
        try:
            return _series_cells(frame.iloc[:, position])
        except UnicodeError as error:
            raise Id3genError(f"Column {header[position]!r}: {error}.") from error

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        if len(frame):
            yield Batch(parallel_map(column, positions, len(frame)), len(frame))

    def locate(row: int) -> str:
        return f"index {frame.index[row]}"

    names = column_names(header, name)
    return Source(name, header, names, batches, locate=locate, least_rows=len(frame))


def _series_cells(series: "pd.Series") -> Cells:
    """Return a pandas column as cells, through Arrow where its type allows that."""
    from pandas import CategoricalDtype, SparseDtype, StringDtype
    from pandas.api.types import infer_dtype

    if isinstance(series.dtype, CategoricalDtype):
        # A missing value's code is -1, which picks the last.
        known = cells_of_objects([*series.cat.categories, None])
        return known.categorical(series.cat.codes.to_numpy(), bool(series.cat.ordered))
    if isinstance(series.dtype, np.dtype) and series.dtype in _SHARED_WITH_ARROW:
        return cells_of(from_numpy(series.to_numpy()))
    # These are NumPy's kinds for booleans, integers, floats, durations and dates.
    is_plain = series.dtype.kind in "biufmM" or isinstance(series.dtype, StringDtype)
    is_sparse = isinstance(series.dtype, SparseDtype)
    if (is_plain and not is_sparse) or infer_dtype(series) == "string":
        with suppress(pa.ArrowException):  # Arrow takes no NaT among texts.
            return cells_of(pa.array(series, from_pandas=True))
    # Anything else is read object by object, as `predict_one` would read it.
    return cells_of_objects(series.to_list())


def read_arrow(stream: Any, name: str) -> Source:
    """Read anything that offers its rows as Arrow, such as a Polars frame."""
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
    """Return Arrow data of `size` rows as a source.

    `read(names)` yields the record batches of the named columns.
    """
    # pandas saves its index last, where it would be taken for the label, so it is moved
    # to the front. An index with no name gets a blank header.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    stored = sorted(schema.names, key=lambda column: column not in index)
    header = ["" if c.startswith("__index_level_") else c for c in stored]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted = [stored[position] for position in positions]
        for batch in read(list(dict.fromkeys(wanted))):
            rows = batch.num_rows
            if rows:
                columns = [batch[column] for column in wanted]
                yield Batch(parallel_map(cells_of, columns, rows), rows)

    return Source(name, header, column_names(header, name), batches, least_rows=size)


@contextmanager
def reading_as(kind: str, name: str) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into one plain error."""
    try:
        yield
    except Id3genError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise Id3genError(
            f"Cannot read {name} as {kind}: {reason or 'it is damaged'}."
        ) from error


def arrow_file(path: Path) -> pa.NativeFile:
    """Open a file for Arrow, even if its name is not valid UTF-8."""
    return pa.OSFile(str(path).encode(errors="surrogateescape"))


def read_parquet(path: Path, name: str) -> Source:
    import pyarrow.parquet

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with reading_as("Parquet", name), arrow_file(path) as file:
            stored = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
            for batch in stored.iter_batches(_BATCH_ROWS, columns=columns):
                batch.validate(full=True)
                yield batch

    with reading_as("Parquet", name), arrow_file(path) as file:
        stored = pyarrow.parquet.ParquetFile(file)
        return arrow_source(
            stored.schema_arrow, stored.metadata.num_rows, batches, name
        )


def read_feather(path: Path, name: str) -> Source:
    with reading_as("an Arrow file", name), arrow_file(path) as file:
        table = pa.ipc.open_file(file).read_all()
        table.validate(full=True)
        return read_arrow(table, name)


def read_stata(path: Path, name: str) -> Source:
    import pandas as pd

    with reading_as("a Stata file", name):
        # Stata numbers the labels of every column, whether or not they have an order.
        frame = pd.read_stata(path, compression=None, order_categoricals=False)
    return read_frame(frame, name)


def read_arff(path: Path, name: str) -> Source:
    import arff

    with reading_as("ARFF", name), path.open(encoding="utf-8-sig") as file:
        content = arff.load(file)
    header = [column for column, _ in content["attributes"]]
    records = (dict(zip(header, row)) for row in content["data"])
    return _from_records(records, name, tuple(header))


def read_json_lines(path: Path, name: str) -> Source:
    # Arrow is quicker, but refuses the NaN that Python writes, and a "?" among numbers.

    def records(lines: Iterable[str]) -> Iterator[Any]:
        for number, line in enumerate(lines, 1):
            try:
                if not line.isspace():
                    yield json.loads(line)
            except json.JSONDecodeError as error:
                where = f"{name}, line {number}, character {error.pos + 1}"
                raise Id3genError(f"{where} is not JSON: {error.msg}.") from None

    with reading_as("JSON Lines", name), path.open(encoding="utf-8-sig") as file:
        return _from_records(records(file), name)


def read_json_array(path: Path, name: str) -> Source:
    with reading_as("JSON", name):
        return _from_records(iter(json.loads(path.read_text("utf-8-sig"))), name)


def _from_records(
    records: Iterator[Any], name: str, declared: Sequence[str] = ()
) -> Source:
    """Return dictionaries, one for each row, as a source with a column for each key.

    If there are no rows, the header is `declared`.
    """
    rows_by_key_order: Counter[tuple[str, ...]] = Counter()
    all_keys: dict[str, None] = {}
    # Each batch of rows is kept as its size, and its columns by key.
    pieces: list[tuple[int, dict[str, Cells]]] = []
    while rows := list(itertools.islice(records, _RECORD_BATCH_ROWS)):
        if set(map(type, rows)) != {dict}:
            raise Id3genError(f"Each row of {name} must be a JSON object.")
        rows_by_key_order.update(tuple(row) for row in rows)
        all_keys |= dict.fromkeys(key for keys in rows_by_key_order for key in keys)
        # This refuses a table with too many columns before they are built.
        column_names(list(all_keys), name)
        columns = {
            key: cells_of_objects([row.get(key) for row in rows]) for key in all_keys
        }
        pieces.append((len(rows), columns))

    # The label is by default the last column. So the keys of the commonest kind of row
    # go last, where an odd row's extra key cannot displace it.
    usual = max(rows_by_key_order, key=rows_by_key_order.__getitem__, default=declared)
    header = [*(key for key in all_keys if key not in usual), *usual]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        for size, columns in pieces:
            blank = cells_of_objects([None] * size)
            yield Batch([columns.get(header[p], blank) for p in positions], size)

    names = column_names(header, name)
    return Source(name, header, names, batches, least_rows=rows_by_key_order.total())
