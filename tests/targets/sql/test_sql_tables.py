"""SQL for the known types of a real table, and `verify` on that table."""

import re
from itertools import count

import pytest
from models import showcase_shapes
from score.rows import rows_for
from servers import writer
from support import CHURN, assert_agrees, reports, tree_of

import id3gen
from id3gen.databases.connections import connect
from id3gen.databases.urls import dialect_of
from id3gen.options import Query

NUMBERS = count()


@pytest.fixture
def table(request, tmp_path):
    """Makes a table of columns x and y, and gives its database's URL and its name."""

    def make(engine, kind, cells):
        name, is_file = f"typed_{next(NUMBERS)}", engine in ("sqlite", "duckdb")
        url = f"{engine}:///{tmp_path}/shop.db"
        url = url if is_file else request.getfixturevalue(engine)
        rows = ", ".join(f"({cell}, '{label}')" for cell, label in cells)
        with writer(url) as execute:
            if kind == "mood":
                execute(f"CREATE TYPE {name}_mood AS ENUM ('p', 'q')")
                kind = f"{name}_mood"
            execute(f"CREATE TABLE {name} (x {kind}, y VARCHAR(9))")
            execute(f"INSERT INTO {name} VALUES {rows}")
        return url, name

    return make


def above(low, high, *missing):
    """Cells whose tree asks for the high one, since the gaps go with the low one."""
    return [(low, "a"), (high, "b"), *((cell, "a") for cell in ("NULL", *missing))]


DAYS = above("'2021-12-30'", "'2022-01-02'")
LATE = above("'2021-12-31 23:59:59'", "'2022-01-01 00:00:00'")
CASED = above("'a'", "'A'")

TYPES = [
    ("postgres", "integer", above(1, 9), "x > 5"),
    ("postgres", "float8", above(1, 9, "'NaN'"), "NULLIF(x, 'NaN') > 5"),
    ("postgres", "numeric(6,3)", above(1.25, 8.75, "'NaN'"), "NULLIF(x, 'NaN') > 5"),
    ("postgres", "real", above(0.1, 0.15), "NULLIF(x, 'NaN') > 0.1"),
    ("postgres", "money", above(1, 9), "x::numeric > 5"),
    ("postgres", "interval", above("'1 s'", "'9 s'"), "EXTRACT(EPOCH FROM x) > 5"),
    ("postgres", "text", above("'1'", "'9'", "' '"), "NULLIF(NULLIF(TRIM(x), '')::f"),
    ("postgres", "text", above("'$1,200'", "'$9,000'"), "NULLIF(REPLACE("),
    ("postgres", "boolean", above("FALSE", "TRUE"), "x THEN"),
    ("postgres", "smallint", above(0, 1), "x = 1"),
    ("postgres", "text", above("'No'", "'Yes'"), "LOWER(TRIM(x)) IN ('yes', "),
    ("postgres", "text", above("'p'", "'q'"), "x = 'q'"),
    ("postgres", "char(5)", above("'p'", "'qq'"), "x::text COLLATE \"C\" = 'qq'"),
    ("postgres", "mood", above("'p'", "'q'"), "x::text = 'q'"),
    ("postgres", "date", DAYS, "x >= DATE '2022-01-01'"),
    ("postgres", "timestamp", LATE, "x >= DATE '2022-01-01'"),
    ("postgres", "timestamptz", LATE, "timezone('UTC', x::timestamptz)::date >= "),
    ("duckdb", "DECIMAL(6,3)", above(1.25, 8.75), "x > 5"),
    ("duckdb", "FLOAT", above(0.1, 0.15, "'NaN'"), "NULLIF(x::DOUBLE, 'NaN') > 0.1"),
    ("duckdb", "INTERVAL", above("'1 s'", "'9 s'"), "epoch(x) > 5"),
    ("duckdb", "TEXT COLLATE NOCASE", CASED, "x::TEXT COLLATE \"C\" = 'A'"),
    (
        "duckdb",
        "ENUM ('0', '1')",
        above("'0'", "'1'"),
        "LOWER(TRIM(x::TEXT)) IN ('1', ",
    ),
    ("duckdb", "TEXT", above("'30/12/2021'", "'02/01/2022'"), ""),
    ("sqlite", "INTEGER", above(1, 9), "x + 0 > 5"),
    ("sqlite", "REAL", above(-9, -1, "''"), "x = CAST(x AS NUMERIC) AND CAST(x AS R"),
    ("sqlite", "TEXT", above("'2'", "'10'", "''"), "CAST(x AS REAL) > "),
    ("sqlite", "BOOLEAN", above(0, 1), "x = 1"),
    ("sqlite", "TEXT COLLATE NOCASE", CASED, "x COLLATE BINARY = 'A'"),
    ("sqlite", "DATE", LATE, ""),
    *(
        (engine, *case)
        for engine in ("mysql", "mariadb")
        for case in [
            ("INT(5) ZEROFILL", above(1, 9), "x > 5"),
            ("FLOAT", above(1234567, 1234569), "x > 1234568"),
            ("BIT(1)", above(0, 1), "x THEN"),
            ("ENUM('0', '1')", above("'0'", "'1'"), "CAST(LOWER(TRIM(CONVERT(x "),
            ("ENUM('20', '10')", above("'10'", "'20'"), "NULLIF(REGEXP_SUBSTR(x, "),
            ("VARCHAR(5)", CASED, "CAST(x AS BINARY) = 'A'"),
            ("TEXT CHARSET latin1", above("'a'", "'á'"), "CAST(CONVERT(x USING "),
            ("DATETIME", LATE, "x >= DATE '2022-01-01'"),
        ]
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("engine, kind, cells, test", TYPES)
def test_a_known_type_gets_only_the_guard_that_it_needs(
    table, engine, kind, cells, test
):
    url, name = table(engine, kind, cells)
    tree = id3gen.train(Query(url, name), method="classic", keep_case=cells is CASED)
    sql = id3gen.compile(tree, "sql", dialect=dialect_of(url))
    assert f"WHEN {test}" in sql
    with connect(url) as database:
        assert all(y == got for y, got in database.rows(f"SELECT y, {sql} FROM {name}"))
    assert id3gen.verify(tree, db=url, table=name)
    assert_agrees(tree, "sql", database=url, dialect=dialect_of(url))


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
@pytest.mark.parametrize("untyped", [False, True])
@pytest.mark.parametrize(
    "kind, cells, flags",
    [
        ("ENUM('1', '0')", ["'0'", "'1'"], {}),
        ("ENUM('1', '0')", ["'0'", "'1'"], {"number": "x"}),
        ("ENUM('20', '10')", ["'10'", "'20'"], {}),
        ("BIT(1)", ["0", "1"], {}),
        ("BIT(1)", ["0", "1"], {"number": "x"}),
    ],
)
def test_mysql_types_that_it_was_not_told_of(
    table, engine, untyped, kind, cells, flags
):
    rows = list(zip([*cells, "NULL"], "abc"))
    url, name = table(engine, kind, rows)
    text = " / ".join(f"{cell},{y}" for cell, y in rows).replace("'", "")
    tree = tree_of("x,y / " + text.replace("NULL", ""), method="classic", **flags)
    sql = id3gen.compile(tree, "sql", dialect="mysql", untyped=untyped)
    with connect(url) as database:
        assert all(y == got for y, got in database.rows(f"SELECT y, {sql} FROM {name}"))


@pytest.mark.parametrize(
    "kind, cells, test",
    [
        ("BOOLEAN", above("FALSE", "TRUE"), "x THEN"),
        ("INTEGER", above(2, 3), "x = 3"),
        ("DOUBLE", above(2, 2.5), "x = 2.5"),
        ("DECIMAL(4, 2)", above(2, 2.5), "x = 2.5"),
    ],
)
def test_categories_in_a_column_that_is_not_text(table, kind, cells, test):
    url, name = table("duckdb", kind, cells)
    tree = id3gen.train(Query(url, name), method="classic", category="x")
    assert f"WHEN {test}" in id3gen.compile(tree, "sql", dialect="duckdb")
    assert id3gen.verify(tree, db=url, table=name)
    assert_agrees(tree, "sql", dialect="duckdb")


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mariadb"])
def test_a_view_takes_the_place_of_the_one_before(table, engine):
    url, name = table(engine, "INTEGER", above(1, 9))
    for answer in ("old", "new"):
        tree = tree_of(f"x,y / 1,low / 9,{answer}")
        flags = {"dialect": dialect_of(url), "table": name, "view": f"{name}_view"}
        with writer(url) as execute:
            for statement in id3gen.compile(tree, "sql", **flags).split(";\n")[:-1]:
                execute(statement)
    with connect(url) as database:
        rows = database.rows(f"SELECT prediction FROM {name}_view WHERE x = 9")
    assert rows == [("new",)]


def test_types_from_one_engine_say_nothing_of_another(table):
    url, name = table("sqlite", "INTEGER", above(1, 9))
    tree = id3gen.train(Query(url, name), method="classic")
    assert "'NaN'" in id3gen.compile(tree, "sql", dialect="postgres")


def test_a_model_from_a_database_is_written_for_that_engine(table):
    tree = id3gen.train(
        Query(*table("duckdb", "INTEGER", above(1, 9))), method="classic"
    )
    sql = id3gen.compile(tree, "sql")
    assert "(--dialect duckdb)" in sql and "WHEN x > 5 " in sql


def test_a_saved_model_is_compiled_for_a_table_and_that_file_verifies(cli, tmp_path):
    url = f"duckdb:///{tmp_path}/shop.db"
    with writer(url) as execute:
        execute(f"CREATE TABLE t AS FROM read_csv('{CHURN}')")
    cli("train", CHURN, "-o", "m.json")
    cli("compile", "m.json", "--db", url, "--table", "t", "-o", "m.sql")
    sql = (tmp_path / "m.sql").read_text()
    assert "months: integer" in sql and "::" not in sql
    cli("verify", "m.json", "--artifact", "m.sql")
    cli("verify", "m.json", "--artifact", "m.sql", "--db", url, "--table", "t")


def test_probes_take_the_types_that_a_file_lists(table):
    url, name = table("duckdb", "INTEGER", above(1, 9))
    typed = id3gen.train(Query(url, name), method="classic")
    sql = id3gen.compile(typed, "sql", dialect="duckdb")
    tree = tree_of("x,y / 1,a / 9,b / ,a", method="classic")

    def passes(text):
        return reports(tree, "sql", text)[0].passed

    assert passes(sql)
    assert not passes(sql.replace("x > 5", "x > 6"))
    assert not passes(sql.replace("x > 5", "x >= 5"))
    assert not passes(sql.replace("x: integer", "x: double"))  # NaN would pass.


def test_a_table_in_another_case_is_matched(cli, table, save):
    url, name = table("postgres", "integer", above(1, 9))
    cli("train", save("X,y / 1,a / 9,b"), "--method", "classic", "-o", "m.json")
    flags = ["compile", "m.json", "--db", url, "--table", name, "-t", "sql"]
    assert "WHEN x " in cli(*flags).stdout
    assert "WHEN x " in cli(*flags, "--column-case", "lower").stdout


@pytest.mark.parametrize(
    "trained, bad",
    [
        ("1,a / 9,b", "12x"),
        ("$1,a / $9,b", "1234,5x"),
        ("0,a / 1,b", "2"),
        ("2024-01-05,a / 2024-03-05,b", "01-04-24"),
    ],
)
def test_verify_on_a_cell_that_predict_refuses(table, tmp_path, trained, bad):
    tree = tree_of(f"x,y / {trained}", method="classic")
    good = trained.partition(",")[0]
    url, name = table(
        "sqlite", "TEXT", [(f"'{cell}'", "a") for cell in (good, bad, bad)]
    )
    found = id3gen.verify(tree, db=url, table=name)
    assert found and "no answer for 2 rows" in str(found) and repr(bad) in str(found)

    # SQL that has lost its first test answers those rows.
    sql = id3gen.compile(tree, "sql", dialect="sqlite")
    (tmp_path / "m.sql").write_text(re.sub(r"(?s)THEN NULL", "AND 0 THEN NULL", sql))
    found = id3gen.verify(tree, artifact=tmp_path / "m.sql", db=url, table=name)
    assert not found and f"cannot read: 'x' has {bad!r} in 2 rows" in str(found)

    url, name = table("sqlite", "TEXT", [(f"'{bad}'", "a")])
    assert not id3gen.verify(tree, db=url, table=name)


def test_verify_fails_on_fractions_where_training_had_percentages(table):
    url, name = table("duckdb", "DOUBLE", [(0.05, "a"), (0.9, "b")])
    found = id3gen.verify(tree_of("x,y / 5%,a / 90%,b"), db=url, table=name)
    assert not found and "may be a fraction" in str(found)


def test_verify_counts_the_rows_that_no_rule_covers(table):
    url, name = table("duckdb", "INTEGER", [(1, "a"), (40, "a"), (50, "a")])
    sheet = tree_of("in:x,out:y / <5,post / 5..30,van")
    found = id3gen.verify(sheet, db=url, table=name)
    assert found and "no answer for 2 rows" in str(found)


def test_verify_finds_a_column_that_the_table_spells_another_way(tmp_path):
    url = f"duckdb:///{tmp_path}/shop.db"
    with writer(url) as execute:
        execute('CREATE TABLE t AS SELECT 3 AS "Net Fee"')
    assert id3gen.verify(tree_of("net_fee,y / 1,a / 9,b"), db=url, table="t")


def test_verify_fails_on_values_that_only_predict_would_tidy(table):
    tree = tree_of("x,y / Gold,a / Silver,b / Silver,b")
    cells = [("'gold'", "a"), ("'gold'", "a"), ("'Gold '", "a"), ("'Tin'", "b")]
    url, name = table("sqlite", "TEXT", cells)
    found = id3gen.verify(tree, db=url, table=name)
    assert not found and "'Tin'" not in str(found)
    assert "'gold' for 'Gold' in 2 rows; 'x' has 'Gold ' for 'Gold' in 1" in str(found)


@pytest.mark.parametrize("model", showcase_shapes()[2::3], ids=lambda m: m.shape)
def test_verify_runs_every_shape_on_a_table(tmp_path, model):
    url = f"duckdb:///{tmp_path}/shop.db"
    rows_for(model, 50).to_parquet(tmp_path / "rows.parquet")
    with writer(url) as execute:
        execute(f"CREATE TABLE t AS FROM '{tmp_path}/rows.parquet'")
    found = id3gen.verify(model, db=url, table="t")
    assert found and found.reports[0].rows == 50, str(found)


def test_verify_reports_drift(tmp_path):
    url = f"duckdb:///{tmp_path}/shop.db"
    with writer(url) as execute:
        rows = f"SELECT * REPLACE (months * 100 AS months) FROM read_csv('{CHURN}')"
        execute(f"CREATE TABLE t AS {rows}")
    [report] = id3gen.verify(id3gen.train(CHURN), db=url, table="t").reports
    assert report.passed and any("months" in note for note in report.notes)


def test_verify_on_spark_connect(spark):
    with writer(spark) as execute:
        execute(
            "CREATE OR REPLACE GLOBAL TEMPORARY VIEW scored AS SELECT * FROM VALUES"
            " (1D, DATE '2021-01-13', INTERVAL '1' DAY, 'a'),"
            " (9D, DATE '2021-01-13', INTERVAL '1' DAY, 'b'),"
            " (1D, DATE '2023-01-13', INTERVAL '1' DAY, 'c'),"
            " (1D, DATE '2021-01-13', INTERVAL '9' DAY, 'd'),"
            " (double('NaN'), NULL, NULL, 'a') AS t(x, day, wait, y)"
        )
        tree = id3gen.train(Query(spark, "global_temp.scored"), method="classic")
        [report] = id3gen.verify(tree, db=spark, table="global_temp.scored").reports
        assert report.passed and report.rows == 5 and len(tree.inputs) == 3, report
        assert id3gen.verify(tree, db=spark)


def test_verify_runs_raw_cells_that_only_training_could_read(cli, save):
    days = [f"{n}-Jan-{2021 + n % 2},{'ab'[n % 2]}" for n in range(1, 31)]
    rows = " / ".join(["day,y", *days * 2, "01May2021,a"])
    printed = cli("verify", save(rows), "-t", "sql", "--dialect", "sqlite").stdout
    assert "fails loudly on 1 row" in printed
