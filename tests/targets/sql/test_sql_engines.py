"""Each dialect on its real engine."""

import csv
import subprocess

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from support import (
    AWKWARD_NAMES,
    assert_agrees,
    awkward_tree,
    chain,
    frame_of,
    need_module,
    need_tool,
    noisy_frame,
    reports,
    staircase,
    tree_of,
    trees,
)

import id3gen
from id3gen.read.database import connect
from id3gen.verify.engines import TABLE, Scratch, engine_for, spark_session
from id3gen.verify.trial import ArtifactFailed

ENGINES = ["sqlite", "duckdb", "postgres", "mysql", "mariadb", "clickhouse", "spark"]
SERVERS = {"postgres", "mysql", "mariadb"}
MODULES = {"clickhouse": "chdb", "spark": "pyspark"}


class Engine:
    def __init__(self, request, name):
        self.name, self.dialect = name, {"mariadb": "mysql"}.get(name, name)
        self.url = request.getfixturevalue(name) if name in SERVERS else None
        if name in MODULES:
            need_module(MODULES[name])

    def check(self, tree, **flags):
        assert_agrees(tree, "sql", database=self.url, dialect=self.dialect, **flags)

    def select(self, expression, kind, cells):
        """The expression on a table with one column, x."""
        table = Scratch({"n": "integer", "x": kind}, list(enumerate(cells)))
        select = f"SELECT {expression}\nFROM {TABLE} ORDER BY n"
        return [row[0] for row in engine_for(self.dialect, self.url)(table, select)]


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return Engine(request, request.param)


def test_generated_tables(engine):
    @settings(max_examples=12 if engine.name == "spark" else 50)
    @given(trees(AWKWARD_NAMES))
    def check(tree):
        engine.check(tree)

    check()


def test_awkward_names_and_values(engine):
    engine.check(awkward_tree(), all_leaves=True)


def test_every_output_of_a_bushy_tree(engine):
    tree = id3gen.train(noisy_frame(150), method="classic")
    outputs = ["label", "rule", "confidence", "probability:mid"]
    engine.check(tree, all_leaves=True, output=outputs)


def test_trusted_types(engine):
    engine.check(id3gen.train(noisy_frame(150), method="classic"), trust_types=True)


def test_long_and_deep_trees(engine):
    engine.check(chain(1002), all_leaves=True)
    engine.check(staircase(400), all_leaves=True)


@pytest.mark.parametrize(
    "table, kind, cells, labels",
    [
        ("x,y / 0,a / 1,b / ,c", "boolean", [False, True, None], "abc"),
        ("x,y / 1,a / 9,b / ,c", "integer", [5, 6, None], "abc"),
        ("x,y / 2,a / 3,b / 5more,c / ,d", "integer", [2, 3, 5, None], "abdd"),
        ("x,y / 2,a / 3,b / 5more,c / ,d", "double", [2.0, 3.0, 2.4], "abd"),
        ("x,y / 01,a / 1,b / ,c", "integer", [1, 0], "bc"),
        ("x,y / no,a / yes,b / ,c", "integer", [0, 1, 2], "abc"),
        ("x,y / no,a / yes,b / ,c", "double", [0.0, 1.0], "ab"),
        (f"x,y / {2**53},a / {2**53 + 2},b", "integer", [2**53 + 1, 2**53 + 2], "ab"),
    ],
)
def test_columns_of_another_type(engine, table, kind, cells, labels):
    tree = tree_of(table)
    assert [tree.predict_one({"x": cell}) for cell in cells] == list(labels)
    sql = id3gen.compile(tree, "sql", dialect=engine.dialect)
    assert engine.select(sql, kind, cells) == list(labels)


@pytest.mark.parametrize("table", ["c,y / p,a / q,b", "c,y / 1,a / 2,b"])
def test_an_absent_column_is_an_error(engine, table):
    sql = id3gen.compile(tree_of(table), "sql", dialect=engine.dialect)
    with pytest.raises(ArtifactFailed):
        engine.select(sql, "text", ["p"])


@pytest.mark.parametrize("name", ["mysql", "mariadb", "spark"])
@pytest.mark.parametrize(
    "table",
    ["x,y / p,a / q,b", "x,y / p,0 / q,1", "x,y / 1,a / 2,b", "x,y / no,a / yes,b"],
)
@pytest.mark.parametrize("flags", [{}, {"trust_types": True}])
def test_the_portable_text_fails_where_it_would_be_misread(request, name, table, flags):
    sql = id3gen.compile(tree_of(table), "sql", **flags)
    assert "needs --dialect" in sql
    with pytest.raises(ArtifactFailed):
        Engine(request, name).select(sql, "text", ["p"])


def test_the_portable_text_on_postgres(postgres):
    @given(trees())
    def check(tree):
        assert_agrees(tree, "sql", database=postgres)

    check()
    assert_agrees(awkward_tree(), "sql", database=postgres, all_leaves=True)


def test_the_portable_text_fails_loudly_on_text_numbers(request):
    sql = id3gen.compile(tree_of("x,y / 1,a / 20,b"), "sql")
    for name in ("duckdb", "postgres"):
        with pytest.raises(ArtifactFailed):
            Engine(request, name).select(sql, "text", ["9"])


@pytest.mark.parametrize("name", ["mysql", "mariadb"])
@pytest.mark.parametrize("table", ["x,y / no,a / yes,b / ,c", "x,y / 0,a / 1,b / ,c"])
def test_a_column_of_single_bits(request, name, table):
    sql = id3gen.compile(tree_of(table), "sql", dialect="mysql")
    with connect(request.getfixturevalue(name), temporary_tables=True) as database:
        database.cursor().execute("CREATE TEMPORARY TABLE bits (x BIT(1))")
        database.cursor().execute("INSERT INTO bits VALUES (0), (1), (NULL)")
        (rows,) = database.fetch(f"SELECT {sql} FROM bits")
    assert [row[0] for row in rows] == [*"abc"]


def test_a_case_insensitive_column_on_postgres(postgres):
    sql = id3gen.compile(tree_of("x,y / a,low / A,high"), "sql", dialect="postgres")
    with connect(postgres, temporary_tables=True) as database:
        cursor = database.cursor()
        cursor.execute(
            "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
        cursor.execute(f"SELECT x = 'A', {sql} FROM (VALUES ('a' COLLATE ci)) AS t(x)")
        assert cursor.fetchall() == [(True, "low")]


def test_too_much_sql_is_refused_with_the_flag_that_shrinks_it():
    (report,) = reports(staircase(4_000), "sql", dialect="clickhouse")
    assert "--max-leaves" in report.not_run


def _import_sqlite(path, sql, request):
    script = f".import --csv '{path}' t\nSELECT {sql} FROM t;"
    command = [need_tool("sqlite3"), ":memory:"]
    return subprocess.check_output(command, input=script.encode()).decode().split()


def _import_duckdb(path, sql, request):
    return [
        row[0] for row in duckdb.sql(f"SELECT {sql} FROM read_csv('{path}')").fetchall()
    ]


def _import_postgres(path, sql, request):
    with connect(
        request.getfixturevalue("postgres"), temporary_tables=True
    ) as database:
        cursor = database.cursor()
        columns = ", ".join(f'"{name}" text' for name in pd.read_csv(path))
        cursor.execute(f"CREATE TEMPORARY TABLE t ({columns})")
        with cursor.copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(path.read_bytes())
        return [row[0] for row in cursor.execute(f"SELECT {sql} FROM t")]


def _import_clickhouse(path, sql, request):
    select = f"SELECT {sql} FROM file('{path}', CSVWithNames)"
    return [
        row[0]
        for row in csv.reader(str(need_module("chdb").query(select)).splitlines())
    ]


def _import_spark(path, sql, request):
    need_module("pyspark")
    table = spark_session().read.csv(str(path), header=True, inferSchema=True)
    table.createOrReplaceTempView("t")
    return [row[0] for row in spark_session().sql(f"SELECT {sql} FROM t").collect()]


@pytest.mark.parametrize(
    "dialect, load",
    [
        (None, _import_sqlite),
        ("sqlite", _import_sqlite),
        ("duckdb", _import_duckdb),
        ("postgres", _import_postgres),
        ("clickhouse", _import_clickhouse),
        ("spark", _import_spark),
    ],
)
def test_the_engines_own_csv_import(request, tmp_path, dialect, load):
    frame, path = noisy_frame(200), tmp_path / "rows.csv"
    frame["count"] = frame["count"].astype(str).replace({"7": "?", "8": "NA"})
    frame.to_csv(path, index=False)
    tree = id3gen.train(path, method="classic")
    sql = id3gen.compile(tree, "sql", dialect=dialect)
    assert load(path, sql, request) == list(tree.predict(path))


def test_a_view():
    tree = id3gen.train(frame := frame_of("id,c,y / 1,p,a / 2,q,b"))
    flags = {
        "table": "main.t",
        "keep": "id",
        "output": ["label", "rule"],
        "alias": "guess",
    }
    with duckdb.connect() as database:
        database.from_df(frame).create("t")
        database.execute(
            id3gen.compile(tree, "sql", dialect="duckdb", view="v", **flags)
        )
        result = database.sql("FROM v")
        assert result.columns == ["id", "guess", "rule"]
        assert result.fetchall() == [("1", "a", 1), ("2", "b", 2)]
