"""Finding the columns that flags name, and reading a source's columns whole."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from id3gen.errors import Id3genError, listed, unknown
from id3gen.options import Roles, Weighting
from id3gen.read.arrays import Array, holds_any, matches, to_numpy
from id3gen.read.cells import Cells, join
from id3gen.read.source import LONGEST_CELL, Source
from id3gen.schema.spellings import tidy


def find_column(name: str, source: Source) -> str:
    """The source's name for a column, allowing for outer spaces and composition."""
    if name in source.names:
        return name
    for known in source.names:
        if tidy(known) == tidy(name):
            return known
    raise unknown("column", name, source.names)


def resolved(
    roles: Roles, weighting: Weighting, source: Source
) -> tuple[Roles, Weighting]:
    """The roles, with each name as the source has it."""

    def find(names: Sequence[str | None]) -> tuple[str, ...]:
        return tuple(find_column(name, source) for name in names if name is not None)

    uses = {
        "label": find([roles.label]),
        "count": find([weighting.count]),
        "weight": find([weighting.weight]),
        "ignore": find(roles.ignore),
    }
    kinds = {"category": find(roles.category), "number": find(roles.number)}
    for flags in (uses, kinds):
        for first, second in combinations(flags, 2):
            if both := set(flags[first]) & set(flags[second]):
                raise Id3genError(
                    f"{min(both)!r} cannot be both --{first} and --{second}."
                )
    label, count, weight = (
        min(uses[role], default=None) for role in ("label", "count", "weight")
    )
    return (
        Roles(
            label,
            uses["ignore"],
            kinds["category"],
            kinds["number"],
            roles.as_of,
            roles.keep_case,
        ),
        Weighting(count, weight),
    )


def gather(
    source: Source, roles: Roles, fewest: int
) -> tuple[dict[str, Cells], Array | None]:
    """Every column that is not ignored, and each row's repeats if it has any."""
    ignored = set(roles.ignore)
    wanted = {n: p for p, n in enumerate(source.names) if n not in ignored}
    if len(wanted) < fewest:
        hint = " If the columns were not told apart, set --delimiter."
        raise Id3genError(
            f"{source.name} needs a label and at least one other column, but has only"
            f" {listed(wanted) or 'ignored ones'}.{hint if source.delimiter else ''}"
        )
    pieces: defaultdict[str, list[Cells]] = defaultdict(list)
    repeats, rows = [], 0
    for batch in source.batches(list(wanted.values())):
        for name, cells in zip(wanted, batch.columns):
            _check_texts(source, name, cells, rows)
            pieces[name].append(cells)
        if batch.repeats is not None:
            repeats.append(batch.repeats)
        rows += batch.rows
    if not rows:
        raise Id3genError(f"{source.name} has a header but no data rows.")
    columns = {name: join(pieces.pop(name)) for name in wanted}
    return columns, np.concatenate(repeats) if repeats else None


def _check_texts(source: Source, name: str, cells: Cells, rows_above: int) -> None:
    if not cells.is_text:
        return
    if holds_any(cells.values, b"\0"):
        faulty = matches(cells.values, r"(?s).*\x00.*")
        problem = "holds a NUL character"
    elif to_numpy(pc.binary_length(cells.values)).max(initial=0) > LONGEST_CELL:
        faulty = to_numpy(pc.utf8_length(cells.values)) > LONGEST_CELL
        problem = f"is past the limit of {LONGEST_CELL:,} characters"
    else:
        return
    if faulty.any():
        where = source.place(rows_above + cells.first_row(faulty)[0], name)
        raise Id3genError(
            f"{where}: the cell {problem}. Mend it, or add --ignore {shlex.quote(name)}."
        )
