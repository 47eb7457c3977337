"""Finding the columns that flags name, and reading a source's columns whole."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from id3gen.errors import Id3genError, listed, unknown
from id3gen.options import Roles, Weighting
from id3gen.read.arrays import holds_any, matches, raw_bytes, to_numpy
from id3gen.read.cells import Cells, join
from id3gen.read.source import LONGEST_CELL, Source
from id3gen.schema.rows import Rows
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
    """The options, with each name as the source has it."""

    def find(names: Sequence[str | None]) -> tuple[str, ...]:
        return tuple(find_column(name, source) for name in names if name is not None)

    uses = {
        "label": find([roles.label]),
        "count": find([weighting.count]),
        "weight": find([weighting.weight]),
        "as-of": find([roles.as_of]),
        "ignore": find(roles.ignore),
    }
    kinds = {"category": find(roles.category), "number": find(roles.number)}
    for flags in (uses, kinds):
        for first, second in combinations(flags, 2):
            if both := set(flags[first]) & set(flags[second]):
                raise Id3genError(
                    f"{min(both)!r} cannot be both --{first} and --{second}."
                )
    only = {flag: min(names, default=None) for flag, names in uses.items()}
    roles = replace(
        roles,
        label=only["label"],
        as_of=only["as-of"],
        ignore=uses["ignore"],
        category=kinds["category"],
        number=kinds["number"],
    )
    return roles, Weighting(only["count"], only["weight"])


def gather(source: Source, ignored: Collection[str], fewest: int) -> Rows:
    """All the rows of the columns that are not ignored. There must be `fewest` of those."""
    ignored = set(ignored)
    wanted = {n: p for p, n in enumerate(source.names) if n not in ignored}
    if len(wanted) < fewest:
        hint = " If the columns were not told apart, set --delimiter."
        raise Id3genError(
            f"{source.name} needs a label and at least one other column, but has only"
            f" {listed(wanted) or 'ignored ones'}.{hint if source.delimiter else ''}"
        )
    pieces: defaultdict[str, list[Cells]] = defaultdict(list)
    repeats, weights, rows = [], [], 0
    for batch in source.batches(list(wanted.values())):
        for name, cells in zip(wanted, batch.columns):
            _check_texts(source, name, cells, rows)
            pieces[name].append(cells)
        if batch.repeats is not None:
            repeats.append(batch.repeats)
        if batch.weights is not None:
            weights.append(batch.weights)
        rows += batch.rows
    if not rows:
        raise Id3genError(f"{source.name} has a header but no data rows.")
    return Rows(
        source,
        {name: join(pieces.pop(name)) for name in wanted},
        np.concatenate(repeats) if repeats else None,
        np.concatenate(weights) if weights else None,
    )


def _check_texts(source: Source, name: str, cells: Cells, rows_above: int) -> None:
    if not cells.is_text:
        return
    if holds_any(cells.values, b"\0"):
        faulty = matches(cells.values, r"(?s).*\x00.*")
        problem = "holds a NUL character"
    elif (
        len(raw_bytes(cells.values)) > LONGEST_CELL
        and to_numpy(pc.binary_length(cells.values)).max() > LONGEST_CELL
    ):
        faulty = to_numpy(pc.utf8_length(cells.values)) > LONGEST_CELL
        problem = f"is past the limit of {LONGEST_CELL:,} characters"
    else:
        return
    if faulty.any():
        where = source.place(rows_above + cells.first_row(faulty)[0], name)
        raise Id3genError(
            f"{where}: the cell {problem}. Mend it, or add --ignore {shlex.quote(name)}."
        )
