"""Reading a source's columns whole: which of its rows are data, and what each weighs.

A row's *count* is how many real rows it stands for, and its *importance* is what each
of those weighs. A source `is_layout` if people laid it out, as in a sheet or a text
file, so that some rows may not be data. `Cells` holds a repeated value only once, and
`cells.spread` turns an array with an item for each value into one for each row.
"""

import math
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.errors import Id3genError, counted, listed, unknown
from id3gen.model.numbers import Number
from id3gen.options import Roles, Weighting
from id3gen.read.arrays import holds_any, matches, raw_bytes, to_numpy
from id3gen.read.cells import Cells, join
from id3gen.read.source import LONGEST_CELL, Sample, Sampled, Source
from id3gen.schema.reading import Origin, read_as
from id3gen.schema.spellings import is_among, tidy

# A cell of the line under a Markdown table's header, such as `:---`, or a blank.
_RULE_LINE = re.compile(r"(:?-{3,}:?)?")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|summe|gesamt|合计|总计|合計")
# A class with fewer rows than this is rare, and a table with fewer is too short to judge.
_USUAL_CLASS = 4

# Sums of such weights still count single rows.
_HEAVIEST = 1e15
# Coarse enough that multiplying every weight by a constant changes none of them.
_IMPORTANCE_GRID = 2.0**-30
_BITS_OF_A_FLOAT = 52

# No column may be named by two options of one line.
_EXCLUSIVE_ROLES = (
    ("label", "count", "weight", "as_of", "ignore", "order"),
    ("category", "number"),
    ("order", "number"),
    ("group", "time", "label", "count", "weight"),
)


@dataclass
class Rows:
    """A source's rows, less those that have been found not to be data."""

    source: Source
    columns: dict[str, Cells]
    repeats: Array | None = None
    """How many equal rows a database collapsed into each."""
    importance: Array | None = None
    counts: Array | None = None
    """The repeats, times the user's own count."""
    notes: list[str] = field(default_factory=list)
    sampled: Sampled | None = None
    _source_indexes: Array | None = None
    """Each row's index in the source, once some rows have been dropped."""

    def source_index(self, row: int) -> int:
        """Return a row's index in the source, which counts the dropped rows too."""
        return row if self._source_indexes is None else int(self._source_indexes[row])

    def where(self, name: str) -> Callable[[int], str]:
        """Return a function that names a cell of this column, for a message."""
        return lambda row: self.source.place(self.source_index(row), name)

    def drop(self, mask: Array) -> None:
        """Remove the rows in a mask from every column. Raise if none would be left."""
        if not mask.any():
            return
        if mask.all():
            raise Id3genError(
                f"{self.source.name} has no data rows that weigh anything."
            )
        kept = ~mask
        self.columns = {name: cells.at(kept) for name, cells in self.columns.items()}
        if self._source_indexes is None:
            self._source_indexes = np.arange(len(kept))
        self._source_indexes = self._source_indexes[kept]
        self.repeats, self.importance, self.counts = (
            None if each is None else each[kept]
            for each in (self.repeats, self.importance, self.counts)
        )

    def note_skipped(self, mask: Array, noun: str, reason: str = "") -> None:
        """Add a note such as "Skipped 2 rows with no label.", if the mask has any."""
        if mask.any():
            count = mask.sum() if self.repeats is None else self.repeats[mask].sum()
            self.notes.append(f"Skipped {counted(float(count), noun)}{reason}.")

    def passing(self, suspects: Array, test: Callable[[str, str], object]) -> Array:
        """Narrow a mask of rows to those whose every cell passes `test(column, text)`."""
        mask = suspects.copy()
        for name, column in self.columns.items():
            if not mask.any():
                break
            cells = column.at(mask)
            texts, text_indexes = cells.distinct()
            passes = [bool(test(name, text.lstrip("\ufeff").strip())) for text in texts]
            value_passes = np.array(passes).take(text_indexes)
            mask[np.flatnonzero(mask)] = cells.spread(value_passes)
        return mask


def drop_layout(rows: Rows, label: str) -> None:
    """Drop headers that come again, and lines of dashes."""
    source, cells = rows.source, rows.columns[label]
    if not source.is_layout or not cells.is_text:
        return

    # The label's cell picks out the suspects, and only their other cells are looked at.
    written = dict(zip(source.names, map(str.strip, source.header)))
    like_header = cells.spread(is_among(cells.values, [written[label]]))
    headers = rows.passing(like_header, lambda name, text: text == written[name])
    like_line = cells.spread(to_numpy(pc.match_substring(cells.values, "---")))
    lines = rows.passing(like_line, lambda _, text: _RULE_LINE.fullmatch(text))

    rows.note_skipped(headers, "repeated header")
    rows.note_skipped(lines, "rule line")
    if (headers | lines).all():
        raise Id3genError(f"{source.name} has a header but no data rows.")
    rows.drop(headers | lines)


def drop_unlabelled(rows: Rows, label: str, unlabelled: Array) -> None:
    """Drop the rows in the mask `unlabelled`, and note any that are not all blank."""
    if unlabelled.all():
        raise Id3genError(
            f"{rows.source.name} has no data rows with a value in the label {label!r}."
            " --label chooses another column."
        )
    empty = rows.passing(unlabelled, lambda _, text: not text)
    rows.note_skipped(unlabelled & ~empty, "row", " with no label")
    rows.drop(unlabelled)


def is_total(row: Iterable[str]) -> bool:
    """Whether a row starts with a word such as Total."""
    filled = filter(None, map(str.strip, row))
    return bool(_TOTAL.fullmatch(next(filled, "")))


def drop_total(rows: Rows, label: str) -> None:
    """Drop the last row if it starts with a word like Total, and its label is unique."""
    cells = rows.columns[label]
    last = cells.n_rows - 1
    if not rows.source.is_layout or cells.n_rows <= _USUAL_CLASS:
        return
    if is_total(column.text_at(last) for column in rows.columns.values()):
        _, codes = cells.distinct()
        labels = cells.spread(codes)
        is_like_last = labels == labels[last]
        if np.count_nonzero(is_like_last) == 1:
            rows.note_skipped(is_like_last, "row", " of totals")
            rows.drop(is_like_last)


def lone_label_notes(rows: Rows, cells: Cells, classes: Array) -> list[str]:
    """Return notes on a first or last row that is alone in its class.

    Such a row may be a stray line. `cells` are the label's, and `classes` has the index
    of each row's class.
    """
    if not rows.source.is_layout or len(classes) <= _USUAL_CLASS:
        return []
    sizes = np.bincount(classes)
    if np.count_nonzero(sizes < _USUAL_CLASS) > 1:
        return []  # Rare classes are usual here.
    return [
        f"Only {rows.source.locate(rows.source_index(row))} has the label"
        f" {cells.text_at(row)!r}. If that row is not data, delete it."
        for row in (0, len(classes) - 1)
        if sizes[classes[row]] == 1
    ]


def find_column(name: str, source: Source) -> str:
    """Return the source's name for a column, ignoring outer spaces and Unicode form."""
    if name in source.names:
        return name
    for known in source.names:
        if tidy(known) == tidy(name):
            return known
    raise unknown("column", name, source.names)


def resolved(
    roles: Roles, weighting: Weighting, source: Source
) -> tuple[Roles, Weighting]:
    """Return the options with each column's name as the source has it."""

    def find(name: str | None) -> str | None:
        return None if name is None else find_column(name, source)

    def find_all(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(find_column(name, source) for name in names)

    roles = replace(
        roles,
        label=find(roles.label),
        as_of=find(roles.as_of),
        group=find(roles.group),
        time=find(roles.time),
        ignore=find_all(roles.ignore),
        category=find_all(roles.category),
        number=find_all(roles.number),
        order=dict(zip(find_all(roles.order), roles.order.values())),
    )
    weighting = Weighting(find(weighting.count), find(weighting.weight))
    _refuse_two_roles(vars(roles) | vars(weighting))
    return roles, weighting


def _refuse_two_roles(options: dict[str, Any]) -> None:
    """Raise if a column is named by options that clash, as --label and --ignore do."""

    def columns_of(option: str) -> set[str]:
        value = options[option]
        return {value} if isinstance(value, str) else set(value or ())

    for exclusive in _EXCLUSIVE_ROLES:
        for first, second in combinations(exclusive, 2):
            if both := columns_of(first) & columns_of(second):
                flags = f"--{first} and --{second}".replace("_", "-")
                raise Id3genError(f"{min(both)!r} cannot be both {flags}.")


def gather(
    source: Source,
    ignored: Collection[str],
    fewest: int,
    sample: Sample | None = None,
    also: Collection[str] = (),
) -> Rows:
    """Read every column that is not ignored, of which there must be at least `fewest`.

    The columns in `also` are read even if they are ignored. A database that has too
    many rows sends only the `sample`.
    """
    ignored = set(ignored)
    wanted = {
        name: position
        for position, name in enumerate(source.names)
        if name not in ignored or name in also
    }
    used = [name for name in wanted if name not in ignored]
    if len(used) < fewest:
        hint = " If the columns were not told apart, set --delimiter."
        raise Id3genError(
            f"{source.name} needs a label and at least one other column, but has only"
            f" {listed(used) or 'ignored ones'}.{hint if source.delimiter else ''}"
        )

    pieces: defaultdict[str, list[Cells]] = defaultdict(list)
    repeats, weights, n_rows = [], [], 0
    if sample and source.sample_batches:
        batches = source.sample_batches(list(wanted.values()), sample)
    else:
        batches = source.batches(list(wanted.values()))
    for batch in batches:
        for name, cells in zip(wanted, batch.columns):
            if name not in ignored:
                _check_texts(source, name, cells, n_rows)
            pieces[name].append(cells)
        if batch.repeats is not None:
            repeats.append(batch.repeats)
        if batch.weights is not None:
            weights.append(batch.weights)
        n_rows += batch.rows

    if not n_rows:
        raise Id3genError(f"{source.name} has a header but no data rows.")
    return Rows(
        source,
        {name: join(pieces.pop(name)) for name in wanted},
        np.concatenate(repeats) if repeats else None,
        np.concatenate(weights) if weights else None,
        sampled=batch.sampled,
    )


def _check_texts(source: Source, name: str, cells: Cells, rows_above: int) -> None:
    """Raise if a text holds a NUL character or is too long.

    `rows_above` is how many rows the earlier batches had.
    """
    if not cells.is_text:
        return

    # Each condition looks at the bytes, which is quicker than finding the faulty texts.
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
        row, _ = cells.first_row(faulty)
        where = source.place(rows_above + row, name)
        raise Id3genError(
            f"{where}: the cell {problem}. Mend it, or add --ignore {shlex.quote(name)}."
        )


def read_weights(
    name: str, cells: Cells, origin: Origin, needed: Array | None = None
) -> Array:
    """Return each row's weight, and raise unless it is a number of 0 or more.

    Rows outside the mask `needed` are not checked, and weigh 0.
    """
    # A value of --missing, such as 0 or -1, is meant for other columns.
    origin = origin._replace(reading=replace(origin.reading, missing=()))
    weights = cells.spread(read_as(Number(name, is_whole=True), cells, origin).values)
    weights = weights if needed is None else np.where(needed, weights, 0.0)
    wrong = ~((weights >= 0) & (weights <= _HEAVIEST))
    if wrong.any():
        where = origin.where(int(wrong.argmax()))
        raise Id3genError(f"{where}: a weight must be a number from 0 to 1e15.")
    return weights


def multiply_weights(first: Array | None, second: Array | None) -> Array | None:
    """Multiply two arrays of weights, where None stands for all ones."""
    if first is None or second is None:
        return second if first is None else first
    return np.asarray(first * second)


def weighed(
    counts: Array | None, importance: Array | None
) -> tuple[Array | None, Array | None]:
    """Return a table's `weights` and `counts`, from positive counts and importance.

    A weight is a count times an importance, and None stands for all ones. Both results
    are rounded to a *grid*, which is the multiples of a power of two. Every sum is then
    exact, in any order of the rows.
    """
    if counts is not None:
        counts = None if (counts == 1).all() else _on_grid(counts, _finest_grid(counts))
    if importance is None or importance.min() == importance.max():
        return counts, counts

    # Scale the importance to average 1. Sorting keeps the rows' order out of the sum.
    rows = np.ones(len(importance)) if counts is None else counts
    importance = importance / importance.max()
    importance *= rows.sum() / np.sort(importance * rows).sum()

    grid = _finest_grid(importance * rows)
    importance = _on_grid(importance, max(grid, _IMPORTANCE_GRID))
    return _on_grid(importance * rows, grid), counts


def _finest_grid(weights: Array) -> float:
    """Return the smallest power of two that a float can still add to the weights' sum."""
    _, bits_of_largest_sum = math.frexp(float(weights.max()) * len(weights))
    return min(2.0 ** (bits_of_largest_sum - _BITS_OF_A_FLOAT), 1.0)


def _on_grid(weights: Array, grid: float) -> Array:
    """Round each weight to a multiple of `grid`, but never to 0."""
    return np.asarray(np.maximum(np.round(weights / grid), 1) * grid)
