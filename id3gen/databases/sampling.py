"""A table or query as a source, which its engine may sample."""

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

# More different numbers than these are amounts, of which none is rarer than another.
_FEW_NUMBERS = 20

_BUCKETS = 256
# Up to this many copies of the average row, it is enough to take or leave them together.
_FEW_COPIES = 1.5
_PILOT_ROWS = 20_000
# A value is rare if an even sample would give it less than this share of the rows.
_RARE_SHARE = 0.05


def read_query(relation: Relation) -> Source:
    database, table, name = relation
    header = database.column_names(table)
    names = column_names(header, name)
    kinds = database.column_types(table)

    def selection(positions: Sequence[int], sample: Sample | None) -> Selection:
        values = [database.value(header[p], kinds[p]) for p in positions]
        rows = Rows(relation, values)
        if sample is None:
            return _whole(rows)
        size, by, is_category = sample
        if by is None:
            return _sample(rows, size)
        is_numbers = stored_as(kinds[by]) in (*NUMERIC, "money", "interval")
        most = _FEW_NUMBERS if is_numbers and not is_category else MOST_CLASSES
        return _sample(rows, size, rows.names[positions.index(by)], most)

    def batches(
        positions: Sequence[int], sample: Sample | None = None
    ) -> Iterator[Batch]:
        select, has_repeats, has_weights, sampled = selection(positions, sample)
        wanted = [kinds[p] for p in positions] + [None] * (has_repeats + has_weights)
        for columns in database.fetch_cells(select, wanted):
            weights = _floats(columns.pop()) if has_weights else None
            repeats = np.ceil(_floats(columns.pop())) if has_repeats else None
            rows = columns[0].n_rows
            if sampled:
                taken = rows if repeats is None else int(repeats.sum())
                sampled = replace(sampled, rows=sampled.rows + taken)
            yield Batch(columns, rows, repeats, weights, sampled=sampled)

    return Source(
        name,
        header,
        names,
        batches,
        locate=lambda _: "one of its rows",
        database_types=kinds,
        sample_batches=batches,
    )


def _floats(cells: Cells) -> Array:
    return cells.spread(cells.numbers())


class Selection(NamedTuple):
    """A SELECT of some values, then of any of these two numbers for each row."""

    select: str
    has_repeats: bool = False
    has_weights: bool = False
    sampled: Sampled | None = None


class Rows:
    """Some values of a table's rows, which are called `v0`, `v1` and so on."""

    def __init__(self, relation: Relation, values: Sequence[str]) -> None:
        self.database, source, _ = relation
        self.names = [f"v{n}" for n in range(len(values))]
        self.listed = ", ".join(self.names)
        self.hash = self.database.hash(self.names)
        named = ", ".join(f"{value} AS {n}" for value, n in zip(values, self.names))
        self.source = f"(SELECT {named} FROM {source}) AS typed"

    def count(self, select: str) -> int:
        [(count,)] = self.database.rows(f"SELECT COUNT(*) FROM ({select}) AS counted")
        return int(count)

    def distinct_at_first(self, listed: str) -> int:
        """How many of the first few rows differ in these values."""
        first = f"SELECT {listed} FROM {self.source} LIMIT {_PILOT_ROWS}"
        return self.count(f"SELECT DISTINCT {listed} FROM ({first}) AS pilot")

    def collapsed(self) -> str:
        select = f"SELECT {self.listed}, COUNT(*) AS copies FROM {self.source}"
        return f"{select} GROUP BY {self.listed}"


def _whole(rows: Rows) -> Selection:
    """Every row. Grouping is the engine's slowest step, so it is kept for rows that repeat."""
    if rows.distinct_at_first(rows.listed) < 0.9 * _PILOT_ROWS:
        return Selection(rows.collapsed(), has_repeats=True)
    return Selection(f"SELECT {rows.listed} FROM {rows.source}")


def _sample(rows: Rows, size: int, by: str = "", most: int = 1) -> Selection:
    """About `size` rows. They favour the rare values of `by`, if it has `most` or fewer.

    A row is chosen by a hash of its content, so the table's order does not matter.
    """
    if rows.count(f"SELECT 1 AS one FROM {rows.source} LIMIT {size + 1}") <= size:
        return _whole(rows)
    if by and rows.distinct_at_first(by) > most:
        return _sample(rows, size)
    # A value is known by its hash, so that no text of the user's goes into SQL.
    stratum = rows.database.hash([by]) if by else "0"
    strata, copies = _survey(rows, by, stratum, most)
    if len(strata) > most:
        return _sample(rows, size)
    if copies > _FEW_COPIES and _distinct_rows(rows) <= size:
        return Selection(rows.collapsed(), has_repeats=True)

    usual, raised = _rates(strata, size)
    hashes = HASH_RANGE

    def below(rate: float) -> str:
        """The hash below which that share of rows lies."""
        return str(max(round(rate * hashes), 1))

    arms = "".join(f" WHEN {key} THEN {below(rate)}" for key, rate in raised.items())
    limit = f"CASE {stratum}{arms} ELSE {below(usual)} END" if arms else below(usual)
    weight = f"{hashes}e0 / {limit} AS weight"
    kept_whole = sum(strata[key] for key, rate in raised.items() if rate == 1)
    sampled = Sampled(strata.total(), kept_whole=kept_whole)
    if copies <= _FEW_COPIES:
        select = f"SELECT {rows.listed}, {weight} FROM {rows.source}"
        return Selection(f"{select} WHERE {rows.hash} < {limit}", False, True, sampled)
    # Equal rows have one hash. Each group gives its share, less that as a fraction,
    # so that rounding up is right on average.
    share = f"copies * 1e0 * {limit} - {rows.hash}"
    taken = f"({share}) / {hashes} AS taken"
    groups = f"({rows.collapsed()}) AS collapsed"
    select = f"SELECT {rows.listed}, {taken}, {weight} FROM {groups} WHERE {share} > 0"
    return Selection(select, True, True, sampled)


def _survey(rows: Rows, by: str, stratum: str, most: int) -> tuple[Counter[int], float]:
    """The rows of each stratum, and about how many copies of itself the average row has."""
    also = f", {by}" if by else ""
    hashed = f"SELECT {rows.hash} % {_BUCKETS} AS bucket{also} FROM {rows.source}"
    strata: Counter[int] = Counter()
    buckets = [0] * _BUCKETS
    for key, bucket, count in rows.database.rows(
        f"SELECT {stratum}, bucket, COUNT(*) FROM ({hashed}) AS hashed"
        f" GROUP BY bucket{also} LIMIT {most * _BUCKETS + 1}"
    ):
        strata[int(key)] += count
        buckets[int(bucket)] += count
    # Equal rows share a bucket, so they widen the spread of the buckets' sizes.
    mean = strata.total() / _BUCKETS
    return strata, sum((n - mean) ** 2 for n in buckets) / max(strata.total(), 1)


def _distinct_rows(rows: Rows) -> int:
    """An estimate, from a sixteenth of them."""
    some = (
        f"SELECT DISTINCT {rows.listed} FROM {rows.source} WHERE {rows.hash} % 16 = 0"
    )
    return 16 * rows.count(some)


def _rates(strata: Counter[int], size: int) -> tuple[float, dict[int, float]]:
    """The share to take of most strata, and the higher shares of the rare ones."""
    least = size * min(_RARE_SHARE, 0.5 / len(strata))
    rest, raised = strata.total(), {}
    left = float(size)
    for key, count in sorted(strata.items(), key=lambda item: item[::-1]):
        if count * left / rest >= least:
            break
        raised[key] = min(least / count, 1)
        left, rest = left - min(least, count), rest - count
    return left / rest, raised
