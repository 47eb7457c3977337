"""A decision table that someone wrote, compiled exactly: the first row that fits wins."""

from id3gen.importers.written.sheet import SMALL_TABLE, STARS, batches_of
from id3gen.model.tree import Model
from id3gen.options import Reading, Roles, Weighting
from id3gen.read.source import Source
from id3gen.schema.gathering import resolved


def is_written(source: Source, reading: Reading, roles: Roles) -> bool:
    """Whether the table is small and has a `*` cell."""
    roles = resolved(roles, Weighting(), source)[0]
    names = [name for name in source.names if name not in roles.ignore]
    label = roles.label or next(reversed(names), None)
    stars = set(STARS).difference(reading.missing)
    return any(
        name != label
        and cells.is_text
        and stars & set(map(str.strip, cells.distinct()[0]))
        for batch in batches_of(source, names, SMALL_TABLE) or ()
        for name, cells in zip(names, batch.columns)
    )


def compile_table(
    source: Source, reading: Reading, roles: Roles
) -> tuple[Model, tuple[str, ...]]:
    """The table as a tree, and notes on its dead rows, overlaps and gaps."""
    # Every training run asks `is_written`, and few need the rest.
    from id3gen.importers.written.compiler import compiled

    return compiled(source, reading, roles)
