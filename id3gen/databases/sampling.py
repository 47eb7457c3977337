"""A table or query as a source, which its engine may sample.

A row is taken if a hash of its content lies below a limit, so the table's order does not
matter. The sample is stratified by the label: a rare class gets a higher limit, and each
row carries the weight that makes up for its chance of being taken.

A *stratum* is the rows of one class, and its *rate* is the share of them that is taken.
Equal rows may be fetched as one, whose *repeats* say how many it stands for.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.databases.connections import Relation
from id3gen.databases.database import HASH_RANGE
from id3gen.read.cells import Cells
from id3gen.read.header import column_names
from id3gen.read.source import MOST_CLASSES, Batch, Sample, Sampled, Source
from id3gen.targets.sql.storage import NUMERIC, stored_as

_FEW_NUMBERS = 20
"""More different numbers than these are amounts, of which none is rarer than another."""
_PILOT_ROWS = 20_000
"""The first rows, which show cheaply whether values repeat."""
_MOSTLY_DISTINCT = 0.9
"""If this share of the pilot's rows differ, grouping them costs more than it saves."""
_BUCKETS = 256
"""The spread of this many buckets' sizes gives the copies of a row to within a tenth."""
_FEW_COPIES = 1.5
"""Up to this many copies of the average row, they may be taken or left together."""
_RARE_SHARE = 0.05
"""A class is rare if an even sample would give it less than this share of the rows."""
_ONE_ROW_IN = 16
"""The distinct rows are estimated from those whose hash is a multiple of this."""


class Selection(NamedTuple):
    """A SELECT of the wanted columns, and then of any repeats and any weights."""

    select: str
    has_repeats: bool = False
    has_weights: bool = False
    sampled: Sampled | None = None


def read_query(relation: Relation) -> Source:
    """Return a source that fetches the relation's rows, or a sample, in batches."""
    database, table, name = relation
    header = database.column_names(table)
    types = database.column_types(table)

    def selection(positions: Sequence[int], sample: Sample | None) -> Selection:
        """Return the SELECT for the columns at these positions, sampled if asked."""
        values = [database.value(header[p], types[p]) for p in positions]
        rows = _Values(relation, values)
        if sample is None:
            return _whole(rows)
        size, label_position, is_category = sample
        if label_position is None:
            return _sample(rows, size)

        label = rows.names[positions.index(label_position)]
        is_number = stored_as(types[label_position]) in (*NUMERIC, "money", "interval")
        most_classes = _FEW_NUMBERS if is_number and not is_category else MOST_CLASSES
        return _sample(rows, size, label, most_classes)

    def batches(
        positions: Sequence[int], sample: Sample | None = None
    ) -> Iterator[Batch]:
        """Fetch the columns at these positions, and keep count of the sampled rows."""
        select, has_repeats, has_weights, sampled = selection(positions, sample)
        # The repeats and then the weights come as further columns, of no declared type.
        kinds = [types[position] for position in positions]
        kinds += [None for is_there in (has_repeats, has_weights) if is_there]
        for columns in database.fetch_cells(select, kinds):
            weights = _floats(columns.pop()) if has_weights else None
            repeats = np.ceil(_floats(columns.pop())) if has_repeats else None
            n_rows = columns[0].n_rows
            if sampled:
                taken = n_rows if repeats is None else int(repeats.sum())
                sampled = replace(sampled, rows=sampled.rows + taken)
            yield Batch(columns, n_rows, repeats, weights, sampled=sampled)

    return Source(
        name,
        header,
        column_names(header, name),
        batches,
        locate=lambda _: "one of its rows",
        database_types=types,
        sample_batches=batches,
    )


def _floats(cells: Cells) -> Array:
    return cells.spread(cells.numbers())


class _Values:
    """Some values of a table's rows, which its queries call `v0`, `v1` and so on."""

    def __init__(self, relation: Relation, values: Sequence[str]) -> None:
        self.database = relation.database
        self.names = [f"v{place}" for place in range(len(values))]
        self.listed = ", ".join(self.names)
        self.hash = self.database.hash(self.names)
        items = ", ".join(f"{v} AS {name}" for v, name in zip(values, self.names))
        self.source = f"(SELECT {items} FROM {relation.rows}) AS typed"
        self.grouped = (
            f"SELECT {self.listed}, COUNT(*) AS copies FROM {self.source}"
            f" GROUP BY {self.listed}"
        )
        """A SELECT of each distinct row, with its number of copies."""

    def count(self, select: str) -> int:
        [(count,)] = self.database.rows(f"SELECT COUNT(*) FROM ({select}) AS counted")
        return int(count)

    def distinct_in_pilot(self, columns: str) -> int:
        """Count the distinct values of some columns, as `v0, v1`, in the first rows."""
        pilot = f"SELECT {columns} FROM {self.source} LIMIT {_PILOT_ROWS}"
        return self.count(f"SELECT DISTINCT {columns} FROM ({pilot}) AS pilot")

    def estimate_distinct(self) -> int:
        """Estimate the number of distinct rows, by counting a fixed share of them."""
        some = f"{self.source} WHERE {self.hash} % {_ONE_ROW_IN} = 0"
        return _ONE_ROW_IN * self.count(f"SELECT DISTINCT {self.listed} FROM {some}")


def _whole(rows: _Values) -> Selection:
    """Select every row, with equal rows grouped only if many of the first ones repeat."""
    if rows.distinct_in_pilot(rows.listed) < _MOSTLY_DISTINCT * _PILOT_ROWS:
        return Selection(rows.grouped, has_repeats=True)
    return Selection(f"SELECT {rows.listed} FROM {rows.source}")


def _sample(
    rows: _Values, size: int, label: str | None = None, most_classes: int = 1
) -> Selection:
    """Select about `size` rows, stratified by `label` unless it has too many values."""
    if rows.count(f"SELECT 1 AS one FROM {rows.source} LIMIT {size + 1}") <= size:
        return _whole(rows)
    if label and rows.distinct_in_pilot(label) > most_classes:
        return _sample(rows, size)

    # A class is known by its hash, so that no text of the user's goes into SQL.
    stratum = rows.database.hash([label]) if label else "0"
    strata, copies = _survey(rows, label, stratum, most_classes)
    if len(strata) > most_classes:
        return _sample(rows, size)

    # If the distinct rows are few enough, they can all be read, each with its count.
    rows_repeat = copies > _FEW_COPIES
    if rows_repeat and rows.estimate_distinct() <= size:
        return Selection(rows.grouped, has_repeats=True)
    return _sample_by_hash(rows, size, stratum, strata, rows_repeat)


def _sample_by_hash(
    rows: _Values, size: int, stratum: str, strata: Counter[int], rows_repeat: bool
) -> Selection:
    """Select about `size` rows by their hashes, each with its weight.

    `stratum` is SQL for a row's key in `strata`, which counts the rows of each.
    """
    usual_rate, raised_rates = _rates(strata, size)
    limit = _hash_limit(stratum, usual_rate, raised_rates)
    weight = f"{HASH_RANGE}e0 / {limit} AS weight"
    kept_whole = sum(strata[key] for key, rate in raised_rates.items() if rate == 1)
    sampled = Sampled(strata.total(), kept_whole=kept_whole)
    if not rows_repeat:
        taken = f"{rows.source} WHERE {rows.hash} < {limit}"
        select = f"SELECT {rows.listed}, {weight} FROM {taken}"
        return Selection(select, has_weights=True, sampled=sampled)

    # Equal rows have one hash, so each group gives `copies * rate` rows instead, less a
    # random fraction from its hash. The reader rounds that up, which is right on average.
    share = f"copies * 1e0 * {limit} - {rows.hash}"
    select = (
        f"SELECT {rows.listed}, ({share}) / {HASH_RANGE} AS taken, {weight}"
        f" FROM ({rows.grouped}) AS collapsed WHERE {share} > 0"
    )
    return Selection(select, has_repeats=True, has_weights=True, sampled=sampled)


def _survey(
    rows: _Values, label: str | None, stratum: str, most_classes: int
) -> tuple[Counter[int], float]:
    """Count each stratum's rows, and estimate how many copies the average row has.

    One query gives both. It counts the rows by class, and by a bucket of their hash.
    """
    and_label = f", {label}" if label else ""
    hashed = f"SELECT {rows.hash} % {_BUCKETS} AS bucket{and_label} FROM {rows.source}"
    strata: Counter[int] = Counter()
    buckets = np.zeros(_BUCKETS)
    for key, bucket, count in rows.database.rows(
        f"SELECT {stratum}, bucket, COUNT(*) FROM ({hashed}) AS hashed"
        f" GROUP BY bucket{and_label} LIMIT {most_classes * _BUCKETS + 1}"
    ):
        strata[int(key)] += count
        buckets[int(bucket)] += count
    # For distinct rows, the variance of the buckets' sizes equals their mean. Copies share
    # a bucket, and so multiply the variance.
    return strata, float(buckets.var() / buckets.mean())


def _rates(strata: Counter[int], size: int) -> tuple[float, dict[int, float]]:
    """Return the rate of most strata, and the higher rate of each rare one by its key.

    `strata` counts each stratum's rows, and `size` is the rows wanted in all.
    """
    # The rare strata together take at most half of the sample.
    least_rows = size * min(_RARE_SHARE, 0.5 / len(strata))
    rows_left, room_left = strata.total(), float(size)

    # From the smallest stratum up, raise each that an even share would leave too small.
    raised = {}
    for key in sorted(strata, key=lambda key: (strata[key], key)):
        count = strata[key]
        even_share = count * room_left / rows_left
        if even_share >= least_rows:
            break
        raised[key] = min(least_rows / count, 1)
        room_left -= min(least_rows, count)
        rows_left -= count
    return room_left / rows_left, raised


def _hash_limit(stratum: str, usual_rate: float, raised_rates: dict[int, float]) -> str:
    """Return SQL for the hash below which a row is taken, given its stratum's rate."""

    def limit(rate: float) -> int:
        return max(round(rate * HASH_RANGE), 1)

    if not raised_rates:
        return str(limit(usual_rate))
    branches = (f"WHEN {key} THEN {limit(rate)}" for key, rate in raised_rates.items())
    return f"CASE {stratum} {' '.join(branches)} ELSE {limit(usual_rate)} END"
