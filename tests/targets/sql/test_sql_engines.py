"""Each dialect on its real engine."""

import csv
import sqlite3
import subprocess
from contextlib import suppress
from functools import cache

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import models, showcase_models
from sql_support import PORTABLE_ENGINES, Engine, cut_at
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
from id3gen.databases.connections import connect
from id3gen.databases.scratch import TABLE, Scratch
from id3gen.databases.spark import local_session
from id3gen.errors import ArtifactFailed
from id3gen.model.numbers import Number, NumberFormat
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.names import written


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [{}, {"untyped": True}, {"trust_types": True}], ids=str
)
def test_every_kind_of_column_and_answer(engine, flags):
    for model in showcase_models()[: 2 if engine.is_slow else 4]:
        engine.check(model, **flags)


@pytest.mark.slow
def test_generated_tables(engine):
    @settings(max_examples=5 if engine.is_slow else 20)
    @given(trees(AWKWARD_NAMES), st.booleans())
    def check(tree, untyped):
        engine.check(tree, untyped=untyped)

    check()


@pytest.mark.slow
def test_awkward_names_and_values(engine):
    # ZetaSQL is given each row as text, and takes long over a wide table.
    is_narrow = engine.name == "bigquery"
    tree = awkward_tree(AWKWARD_NAMES[:6] if is_narrow else AWKWARD_NAMES)
    engine.check(tree, all_leaves=True)


def test_every_output_of_a_bushy_tree(engine):
    tree = id3gen.train(noisy_frame(150), method="classic")
    outputs = ["label", "rule", "confidence", "probability:mid"]
    engine.check(tree, all_leaves=True, output=outputs)


@pytest.mark.slow
def test_long_and_deep_trees(engine):
    is_quick = engine.name in PORTABLE_ENGINES
    engine.check(chain(1002 if is_quick else 200), all_leaves=True)
    engine.check(staircase(400 if is_quick else 60), all_leaves=True)


def test_a_closed_range_holds_its_ends(engine, save):
    tree = id3gen.train(save("x,y / <20,a / 26-64,b / >=70,c"), method="table")
    assert " BETWEEN " in engine.sql(tree)
    engine.check(tree)


OTHER_TYPES = [
    ("x,y / 0,a / 1,b / ,c", "boolean", [False, True, None], "abc"),
    ("x,y / 0,a / 1,b / ,c", "text", ["0", "1", ""], "abc"),
    ("x,y / 1,a / 9,b / ,c", "integer", [1, 9, None], "abc"),
    ("x,y / 1,a / 9,b / ,c", "text", ["1", "10", "", "NA"], "abcc"),
    ("x,y / -9,a / -1,b / ,c", "text", ["-10", "0", "", "NA"], "abcc"),
    ("x,y / 2,a / 2,a / 3,b", "text", ["1.4", "10"], "ab"),
    ("x,y / 2,a / 3,b / 5door,c / van,c / ,d", "integer", [2, 3, 5, None], "abdd"),
    ("x,y / 2,a / 3,b / 5door,c / van,c / ,d", "double", [2.0, 3.0, 2.4], "abd"),
    ("x,y / 01,a / 1,b / ,c", "integer", [1, 0], "bc"),
    ("x,y / no,a / yes,b / ,c", "integer", [0, 1, None], "abc"),
    ("x,y / no,a / yes,b / ,c", "double", [0.0, 1.0], "ab"),
    (f"x,y / {2**53},a / {2**53 + 2},b", "integer", [2**53 + 1, 2**53 + 2], "ab"),
]


@pytest.mark.parametrize("table, kind, cells, labels", OTHER_TYPES)
def test_a_column_of_another_type_is_right_or_loud(engine, table, kind, cells, labels):
    tree = tree_of(table, method="classic")
    assert [tree.predict_one({"x": cell}) for cell in cells] == list(labels)
    assert engine.select(engine.sql(tree, untyped=True), kind, cells) == list(labels)
    with suppress(ArtifactFailed):
        assert engine.select(engine.sql(tree), kind, cells) == list(labels)


@pytest.mark.parametrize("engine", ["bigquery"], indirect=True)
def test_a_boolean_column_for_zeros_and_ones(engine):
    tree = tree_of("x,y / 0,a / 1,b")
    assert engine.select(engine.sql(tree), "boolean", [False, True]) == ["a", "b"]


@pytest.mark.parametrize("engine", ["bigquery"], indirect=True)
def test_a_column_named_like_its_table(engine):
    tree = tree_of(f"{TABLE},y / p,a / q,b")
    sql = engine.sql(tree, table=TABLE, keep=TABLE)
    rows = engine.run(Scratch({TABLE: "text"}, [("q",)]), sql)
    assert rows == [["q", "b"]]


@pytest.mark.parametrize(
    "form, texts",
    [
        (NumberFormat(".", ",", "$"), ["$999", "$1,200", "1,000.5", "-$5", "1e3"]),
        (NumberFormat(), ["-5", "999.5", "1e4"]),
        (NumberFormat(".", "", "", "%"), ["45%", "1200%", " 1000 "]),
        (
            NumberFormat(",", "."),
            ["4.000", "999,5", "1.000.000", "-4.000", "23.35", "0.125", "999.5e0"],
        ),
        (NumberFormat(",", ".", "", " €"), ["1.200,00 €", "1.001", "999 €", "1.5e2"]),
    ],
)
def test_formatted_numbers_held_as_text(engine, form, texts):
    tree = cut_at(Number("x", format=form), [30.0, 1000.0])
    expected = [tree.predict_one({"x": text}) for text in texts]
    assert engine.select(engine.sql(tree), "text", texts) == expected
    with suppress(ArtifactFailed):
        assert engine.select(engine.sql(tree), "text", ["¥900"]) == [None]
    if engine.name in PORTABLE_ENGINES:
        assert engine.select(id3gen.compile(tree, "sql"), "text", texts) == expected


@pytest.mark.parametrize(
    "form, text",
    [
        (NumberFormat(".", ","), "1234,5"),
        (NumberFormat(".", ","), "0,125"),
        (NumberFormat(".", ","), "1,2.4"),
        (NumberFormat(",", "."), "1.2,345"),
        (NumberFormat(suffix="m"), "45mm"),
        *(
            (NumberFormat(prefix="$"), text)
            for text in ("-", "--5", "5e", "1.2.3", "5-")
        ),
        (None, "12x"),
    ],
)
@pytest.mark.parametrize("name", ["sqlite", "duckdb"])
def test_text_that_is_nearly_a_number_is_loud(request, name, form, text):
    engine, tree = Engine(request, name), cut_at(Number("x", format=form), [30.0])
    with pytest.raises(id3gen.Id3genError):
        tree.predict_one({"x": text})
    for sql in (engine.sql(tree), id3gen.compile(tree, "sql")):
        with suppress(ArtifactFailed):
            assert engine.select(sql, "text", [text]) == [None]


@pytest.mark.parametrize("table", ["c,y / p,a / q,b", "c d,y / 1,a / 2,b"])
def test_an_absent_column_is_an_error(engine, table):
    with pytest.raises(ArtifactFailed):
        engine.select(engine.sql(tree_of(table)), "text", ["p"])


@pytest.mark.parametrize("name", ["c", "Order", "c d", "x "])
@pytest.mark.parametrize("cells", [("p", "q"), ("1", "5"), ("no", "yes")])
def test_an_absent_column_is_never_silent_with_no_dialect(name, cells):
    frame = pd.DataFrame({"c": cells, "y": ["a", "b"]})
    tree, database = id3gen.train(frame), sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 'p' AS x")
    flags = {"rename": {"c": name}}
    with suppress(sqlite3.OperationalError):
        sql = id3gen.compile(tree, "sql", **flags)
        assert database.execute(f"SELECT {sql} FROM t").fetchall() == [(None,)]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(id3gen.compile(tree, "sql", table="t", **flags))


@pytest.mark.parametrize("present", ["a b", "c d"])
def test_any_absent_column_gives_null(present):
    sql = id3gen.compile(tree_of("a b,c d,y / p,p,a / p,q,b / q,p,c / q,q,d"), "sql")
    query = f"""SELECT {sql} FROM (SELECT 'p' AS "{present}")"""
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [(None,)]


@pytest.mark.parametrize("name", ["mysql", "mariadb", "spark"])
@pytest.mark.parametrize(
    "table",
    [
        "x,y / p,a / q,b",
        "x,y / p,a\\b / q,b",
        "x,y / p\\q,a / p,b / p,b",
        "x,y / 1,a / 2,b",
        "x,y / no,a / yes,b",
    ],
)
@pytest.mark.parametrize("column", ["x", "x z"])
def test_with_no_dialect_other_engines_are_right_or_loud(request, name, table, column):
    tree, cells = tree_of(table), [*frame_of(table)["x"], "P", ""]
    sql = id3gen.compile(tree, "sql", rename={"x": column})
    cells = [cell for cell in cells if cell != "P" or "1" not in cells]
    with suppress(ArtifactFailed):
        answers = Engine(request, name).select(sql, "text", cells, column)
        cells = ["unseen" if cell == "P" else cell for cell in cells]
        assert answers == [tree.predict_one({"x": cell}) for cell in cells]


def test_with_no_dialect_the_mysql_client_says_what_to_do(mariadb):
    # This client drops ordinary comments before the server sees them.
    sql = id3gen.compile(tree_of("x,y / p,a / q,b"), "sql", table="cased")
    script = f"CREATE TEMPORARY TABLE cased AS SELECT 'Q' AS x;\n{sql};"
    socket = f"--socket={mariadb.partition('unix_socket=')[2]}"
    command = [need_tool("mariadb"), "--no-defaults", socket, "--user=root", "test"]
    ran = subprocess.run(
        command, input=script.encode(), capture_output=True, check=False
    )
    assert ran.returncode and b"engines need --dialect" in ran.stderr


def test_with_no_dialect_on_postgres(postgres):
    @settings(max_examples=30)
    @given(trees() | models())
    def check(tree):
        assert_agrees(tree, "sql", database=postgres)

    check()
    assert_agrees(awkward_tree(), "sql", database=postgres, all_leaves=True)


def test_with_no_dialect_numbers_as_text_are_right_or_loud(request):
    sql = id3gen.compile(tree_of("x,y / 1,a / 20,b"), "sql")
    for name in ("duckdb", "postgres"):
        with suppress(ArtifactFailed):
            assert Engine(request, name).select(sql, "text", ["9", "100"]) == [*"ab"]


KEYWORDS = {
    "duckdb": "SELECT keyword_name FROM duckdb_keywords()",
    "postgres": "SELECT word FROM pg_get_keywords()",
    "mysql": "SELECT LOWER(word) FROM information_schema.keywords",
    "mariadb": "SELECT LOWER(word) FROM information_schema.keywords",
}


@cache
def keywords(url, select):
    with connect(url) as database:
        return {word for word, in database.rows(select) if word.isidentifier()}


def test_every_keyword_can_name_a_column(request, engine):
    """Its own keywords where the engine lists them, and else DuckDB's."""
    own = KEYWORDS.get(engine.name) if engine.url else None
    words = keywords(engine.url, own) if own else set()
    words = sorted(words | keywords("duckdb://", KEYWORDS["duckdb"]))
    dialect = DIALECTS[engine.dialect]
    for start in range(0, len(words), 500):
        some = words[start : start + 500]
        names = (written(word, dialect) for word in some)
        items = ", ".join(f"CASE WHEN {n} <= 7 THEN {n} END" for n in names)
        table = Scratch(dict.fromkeys(some, "integer"), [(7,) * len(some)])
        [row] = engine.run(table, f"SELECT {items} FROM {TABLE}")
        assert [word for word, cell in zip(some, row) if cell != 7] == []


def test_untyped_reads_a_case_blind_column_on_postgres(postgres):
    tree = tree_of("x,y / a,low / A,high", keep_case=True)
    sql = id3gen.compile(tree, "sql", dialect="postgres", untyped=True)
    with connect(postgres, temporary_tables=True) as database:
        cursor = database.cursor()
        cursor.execute(
            "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
        cursor.execute(f"SELECT x = 'A', {sql} FROM (VALUES ('a' COLLATE ci)) AS t(x)")
        assert cursor.fetchall() == [(True, "low")]


def test_too_much_sql_is_refused_with_the_flag_that_shrinks_it():
    (report,) = reports(staircase(8_000), "sql", dialect="clickhouse")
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
    table = local_session().read.csv(str(path), header=True, inferSchema=True)
    table.createOrReplaceTempView("t")
    return [row[0] for row in local_session().sql(f"SELECT {sql} FROM t").collect()]


@pytest.mark.parametrize(
    "dialect, load",
    [
        (None, _import_sqlite),
        (None, _import_duckdb),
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
    frame["size"] = frame["size"].map("{:08.2f}".format, na_action="ignore")
    frame.to_csv(path, index=False)
    tree = id3gen.train(path, method="classic")
    assert {c.name for c in tree.inputs if c.kind == "number"} >= {"count", "size"}
    # PostgreSQL's import takes the types that it is given, and here those are all text.
    sql = id3gen.compile(tree, "sql", dialect=dialect, untyped=dialect == "postgres")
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
