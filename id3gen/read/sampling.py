"""Choosing the rows of a large table inside its engine.

A row is chosen by a hash of its content, so the table's order does not matter.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from id3gen.read.engines.base import HASHES, Database
from id3gen.read.source import Sampled

_BUCKETS = 256
# Up to this many copies of the average row, it is enough to take or leave them together.
_FEW_COPIES = 1.5
_PILOT_ROWS = 20_000
# A value is rare if an even sample would give it less than this share of the rows.
_RARE_SHARE = 0.05


class Selection(NamedTuple):
    """A SELECT of some values, then of any of these two numbers for each row."""

    select: str
    has_repeats: bool = False
    has_weights: bool = False
    sampled: Sampled | None = None


class Rows:
    """Some values of a table's rows, which are called `v0`, `v1` and so on."""

    def __init__(self, database: Database, source: str, values: Sequence[str]) -> None:
        self.database = database
        self.names = [f"v{n}" for n in range(len(values))]
        self.listed = ", ".join(self.names)
        self.hash = database.hash(self.names)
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


def whole(rows: Rows) -> Selection:
    """Every row. Grouping is the engine's slowest step, so it is kept for rows that repeat."""
    if rows.distinct_at_first(rows.listed) < 0.9 * _PILOT_ROWS:
        return Selection(rows.collapsed(), has_repeats=True)
    return Selection(f"SELECT {rows.listed} FROM {rows.source}")


def sample(rows: Rows, size: int, by: str = "", most: int = 1) -> Selection:
    """About `size` rows. They favour the rare values of `by`, if it has `most` or fewer."""
    if rows.count(f"SELECT 1 AS one FROM {rows.source} LIMIT {size + 1}") <= size:
        return whole(rows)
    if by and rows.distinct_at_first(by) > most:
        return sample(rows, size)
    # A value is known by its hash, so that no text of the user's goes into SQL.
    stratum = rows.database.hash([by]) if by else "0"
    strata, copies = _survey(rows, by, stratum, most)
    if len(strata) > most:
        return sample(rows, size)
    if copies > _FEW_COPIES and _distinct_rows(rows) <= size:
        return Selection(rows.collapsed(), has_repeats=True)

    usual, raised = _rates(strata, size)
    arms = "".join(f" WHEN {key} THEN {_limit(rate)}" for key, rate in raised.items())
    limit = f"CASE {stratum}{arms} ELSE {_limit(usual)} END" if arms else _limit(usual)
    weight = f"{HASHES}e0 / {limit} AS weight"
    kept_whole = sum(strata[key] for key, rate in raised.items() if rate == 1)
    sampled = Sampled(strata.total(), kept_whole=kept_whole)
    if copies <= _FEW_COPIES:
        select = f"SELECT {rows.listed}, {weight} FROM {rows.source}"
        return Selection(f"{select} WHERE {rows.hash} < {limit}", False, True, sampled)
    # Equal rows have one hash. Each group gives its share, less that as a fraction,
    # so that rounding up is right on average.
    share = f"copies * 1e0 * {limit} - {rows.hash}"
    taken = f"({share}) / {HASHES} AS taken"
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


def _limit(rate: float) -> str:
    """The hash below which that share of rows lies."""
    return str(max(round(rate * HASHES), 1))
