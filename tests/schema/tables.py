"""Small tables around one column."""

import pandas as pd

from id3gen.intake import prepare


def table_of(cells, name="c", **flags):
    """A table of this column and one other."""
    frame = pd.DataFrame({name: cells, "other": "k"})
    return prepare(
        frame.assign(y=["ab"[n % 2] for n in range(len(cells))]), flags
    ).table


def column_of(cells, name="c", **flags):
    column = table_of(cells, name, **flags).features[0].column
    return None if column.name == "other" else column
