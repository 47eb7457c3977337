"""A training table's own rows, as probes."""

import numpy as np

from id3gen.model.cells import is_true
from id3gen.model.tree import Model
from id3gen.schema.table import Feature, Table
from id3gen.verify.rows import Row

MOST_ROWS = 100_000


def data_rows(model: Model, table: Table) -> list[Row]:
    """The rows that differ in the tree's columns, thinned evenly if they are very many."""
    names = [column.name for column in model.columns]
    features = tuple(f for f in table.features if f.column.name in names)
    groups = Table(table.label, table.objective, table.labels, features).row_groups()
    rows = np.unique(groups, return_index=True)[1]
    rows = rows[:: -(-len(rows) // MOST_ROWS)]
    columns = [np.array(_cells(f), object)[f.codes[rows]].tolist() for f in features]
    return [dict(zip(names, cells)) for cells in zip(*columns)]


def _cells(feature: Feature) -> list[object]:
    if feature.numbers is not None:
        return [*feature.numbers.tolist(), None]
    shown = feature.column.spellings
    return [*(map(is_true, shown) if feature.column.kind == "boolean" else shown), None]
