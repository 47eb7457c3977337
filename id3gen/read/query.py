"""A table or query as a source. The engine collapses equal rows into counted ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from id3gen.errors import Id3genError
from id3gen.options import Query
from id3gen.read.cells import cells_of_objects
from id3gen.read.database import Database
from id3gen.read.header import column_names
from id3gen.read.source import Batch, Source

# A value in a form that groups exactly, whatever its column's collation.
_EXACT = {
    "sqlite": "{} COLLATE BINARY",
    "duckdb": 'CAST({} AS VARCHAR) COLLATE "C"',
    "postgres": 'CAST({} AS TEXT) COLLATE "C"',
    "mysql": "CAST(CONVERT({} USING utf8mb4) AS BINARY)",
}


def read_query(database: Database, query: Query) -> Source:
    if query.table is not None and query.sql is None:
        name, rows = f"the table {query.table}", database.table(query.table)
    elif query.sql is not None and query.table is None:
        name, rows = "the query", f"({query.sql.strip().rstrip(';')}\n) AS source"
    else:
        raise Id3genError("With --db, give either --from TABLE or --query SQL.")
    header = database.column_names(rows)

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        exact = _EXACT[database.dialect]
        values = ", ".join(exact.format(database.quote(header[p])) for p in positions)
        ordinals = ", ".join(str(n + 1) for n in range(len(positions)))
        select = f"SELECT {values}, COUNT(*) FROM {rows} GROUP BY {ordinals}"
        for fetched in database.fetch(select):
            *columns, repeats = zip(*fetched)
            cells = [cells_of_objects(list(map(_decoded, c))) for c in columns]
            yield Batch(cells, len(fetched), np.array(repeats, dtype=np.float64))

    names = column_names(header, name)
    return Source(name, header, names, batches, lambda row: "one of its rows")


def _decoded(cell: Any) -> Any:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
