"""Training from tables too large to fetch.

python tests/benchmarks/databases.py [PART ...] [--scale 0.1]

Every row differs. `y` follows a noisy rule on three numbers and a category, and one row
in 10,000 has the class `rare`, by a rule with no noise.
"""

import argparse
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from measuring import in_new_process, memory

sys.path.append(str(Path(__file__).parents[1]))

import servers

import id3gen

MILLION = 1_000_000
# SQL for a fraction that depends on a row's `id` and a number, and for a range of ids.
ENGINES = {
    "duckdb": ("hash(id * 8 + {}) / 2e0 ** 64", "range({}, {}) AS ids(id)"),
    "postgresql": (
        "(0.5 + hashint8extended(id * 8 + {}, 0) / 2::float8 ^ 64)",
        "generate_series({}::bigint, {} - 1) AS id",
    ),
    "sc": ("(0.5 + xxhash64(id * 8 + {}) / pow(2, 64))", "range({}, {})"),
}
LABELLED = """SELECT a, b, c, region, CASE
  WHEN a < 0.01 AND b > 0.99 THEN 'rare'
  WHEN a + b * c + CASE WHEN region = 'north' THEN 0.2 ELSE 0 END > 0.6 + noise * 0.5
  THEN 'high' ELSE 'low' END AS y
FROM (
  SELECT {0} AS a, {1} AS b, {2} AS c, {3} AS noise,
    CASE WHEN {4} < 0.3 THEN 'north' WHEN {4} < 0.7 THEN 'east' ELSE 'south' END AS region
  FROM {ids}
) AS drawn"""


def create(url, name, rows, first=0):
    fraction, ids = ENGINES[url.partition(":")[0]]
    fractions = map(fraction.format, range(5))
    select = LABELLED.format(*fractions, ids=ids.format(first, first + rows))
    with servers.writer(url) as run:
        run(f"CREATE TABLE {name} AS {select}")


def train(url, flags):
    start, cpu = time.perf_counter(), time.process_time()
    tree = id3gen.train(id3gen.Query(url, "known"), **flags)
    spent = time.perf_counter() - start, time.process_time() - cpu, memory("VmHWM")
    query = id3gen.Query(url, sql="SELECT * FROM fresh WHERE y = 'rare'")
    scores = [tree.evaluate(q).accuracy for q in (id3gen.Query(url, "fresh"), query)]
    return *spent, tree.n_leaves, *scores


def measure(title, url, rows, *variants):
    in_new_process(create, url, "known", rows)
    in_new_process(create, url, "fresh", 2 * MILLION, rows)
    for flags in variants or [{}]:
        seconds, cpu, peak, leaves, accuracy, rare = in_new_process(train, url, flags)
        print(
            f"{title}, {rows:,} rows {flags or ''}: {seconds:.1f} s ({cpu:.1f} s of this"
            f" process's CPU), {peak:,.0f} MB, {leaves:,} leaves. On new rows"
            f" {accuracy:.3%} are right, and {rare:.1%} of the rare class.",
            flush=True,
        )


def large(folder, scale):
    measure("DuckDB", f"duckdb:///{folder}/large.db", int(100 * MILLION * scale))


def accuracy(folder, scale):
    rows = int(10 * MILLION * scale)
    measure("DuckDB", f"duckdb:///{folder}/medium.db", rows, {}, {"sample": rows})


def postgres(folder, scale):
    with contextmanager(servers.postgres)() as url:
        measure("PostgreSQL", url, int(10 * MILLION * scale))


def spark(folder, scale):
    with contextmanager(servers.spark)(cores=2, memory="4g") as url:
        measure("Spark", url, int(100 * MILLION * scale))


PARTS = {part.__name__: part for part in (large, accuracy, postgres, spark)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="of each table's rows")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="id3gen-") as scratch:
            PARTS[name](scratch, arguments.scale)
