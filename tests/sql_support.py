"""The SQL engines, and small trees to try on them."""

import math

from support import assert_agrees, need_module

import id3gen
from id3gen.databases.connections import runner_for
from id3gen.databases.scratch import TABLE, Scratch
from id3gen.model.building import build
from id3gen.model.column import Interval
from id3gen.model.objectives import Classes
from id3gen.model.parts import Branch, Node

PORTABLE_ENGINES = ["sqlite", "duckdb", "postgres"]
ENGINES = [*PORTABLE_ENGINES, "mysql", "mariadb", "clickhouse", "spark", "bigquery"]
SERVERS = {"postgres", "mysql", "mariadb"}
MODULES = {"clickhouse": "chdb", "spark": "pyspark", "bigquery": "zetasql"}


class Engine:
    def __init__(self, request, name):
        self.name, self.dialect = name, {"mariadb": "mysql"}.get(name, name)
        self.url = request.getfixturevalue(name) if name in SERVERS else None
        self.is_slow = name in MODULES
        if name in MODULES:
            need_module(MODULES[name])
        self.run = runner_for(self.dialect, self.url)

    def sql(self, tree, **flags):
        return id3gen.compile(tree, "sql", dialect=self.dialect, **flags)

    def check(self, tree, **flags):
        assert_agrees(tree, "sql", database=self.url, dialect=self.dialect, **flags)

    def select(self, expression, kind, cells, name="x"):
        """The expression on a table with one column."""
        table = Scratch({"n": "integer", name: kind}, list(enumerate(cells)))
        select = f"SELECT {expression}\nFROM {TABLE} ORDER BY n"
        return [row[0] for row in self.run(table, select)]


def split_by(column, tests, sources=()):
    """A tree that answers with the place of the test that a value passes, or else -1."""
    branches = tuple(Branch(test, n + 1) for n, test in enumerate(tests))
    labels = (*range(len(branches)), -1)
    nodes = [Node(None, None, column, branches, len(labels)), *map(Node, labels)]
    return build("y", Classes(labels), [*sources, column], nodes, "table")


def cut_at(column, cuts, sources=()):
    ends = [-math.inf, *map(float, cuts), math.inf]
    return split_by(column, map(Interval, ends, ends[1:]), sources)
