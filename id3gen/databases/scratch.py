"""A temporary table of made-up rows, on which `verify` runs SQL."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

TABLE = "id3gen_probes"
ROW_NUMBER = "id3gen_row"

STANDARD_TYPES = {
    "integer": "BIGINT",
    "decimal": "DECIMAL(18, 6)",
    "double": "DOUBLE PRECISION",
    "float": "FLOAT(24)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMP WITH TIME ZONE",
    "interval": "INTERVAL",
    "text": "TEXT",
    "exact": "TEXT",
    "caseless": "TEXT COLLATE NOCASE",
}
"""The SQL type for each kind of column. `text` has the engine's default collation."""


class Scratch(NamedTuple):
    """A table to load. Its first column is the row's number."""

    kinds: dict[str, str]
    """The kind of each column, which is a key of `STANDARD_TYPES`."""
    rows: list[tuple[Any, ...]]

    def declared(self, types: Mapping[str, str], quote: Callable[[str], str]) -> str:
        """Return the columns for CREATE TABLE, given the engine's type for each kind."""
        columns = (f"{quote(name)} {types[kind]}" for name, kind in self.kinds.items())
        return ", ".join(columns)

    def as_arrow(self) -> "pa.Table":
        """Return the rows as an Arrow table. Every kind of text becomes a string."""
        import pyarrow as pa

        types = {
            "integer": pa.int64(),
            "decimal": pa.decimal128(18, 6),
            "double": pa.float64(),
            "float": pa.float32(),
            "boolean": pa.bool_(),
            "date": pa.date32(),
            "timestamp": pa.timestamp("us"),
            "instant": pa.timestamp("us", "UTC"),
            "interval": pa.duration("us"),
        }
        arrays = [
            pa.array(cells, types.get(kind, pa.string()))
            for cells, kind in zip(zip(*self.rows), self.kinds.values())
        ]
        return pa.table(arrays, names=list(self.kinds))


SqlRunner = Callable[[Scratch, str], Sequence[Sequence[Any]]]
"""Loads a table, runs a SELECT from `TABLE`, and returns the result's rows."""


def with_table(rows: str, select: str) -> str:
    """Return `select` after a WITH in which `TABLE` stands for the query `rows`."""
    definition = f"WITH {TABLE} AS ({rows})"
    if select.upper().startswith("WITH"):
        return f"{definition}, {select[len('WITH'):]}"
    return f"{definition} {select}"
