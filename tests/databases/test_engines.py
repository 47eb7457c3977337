"""What each engine must do alike: keep types, sample, and write nothing."""

import datetime as dt
import signal
import socket
import sqlite3
import threading
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import servers

import id3gen
from id3gen.databases.connections import column_types, connect
from id3gen.databases.urls import file_of
from id3gen.model.column import DatabaseType
from id3gen.options import Reading
from id3gen.read.cells import cells_of_objects, join
from id3gen.read.source import Sample
from id3gen.sources import open_source

ROWS = 40_000
ENGINES = ["sqlite", "duckdb", "postgres", "mariadb", "mysql", "spark"]


@pytest.fixture(scope="session")
def urls(request, tmp_path_factory):
    """The URL of an engine, whose table `numbers` counts up to ROWS in its column `n`."""
    folder, ready = tmp_path_factory.mktemp("engines"), {}
    digits = "(" + " UNION ALL ".join(f"SELECT {n} AS d" for n in range(200)) + ")"
    counted = f"SELECT a.d * 200 + b.d AS n FROM {digits} a CROSS JOIN {digits} b"

    def url(engine):
        if engine not in ready:
            is_file = engine in ("sqlite", "duckdb")
            found = f"{engine}:///{folder}/shop_{engine}.db"
            ready[engine] = found if is_file else request.getfixturevalue(engine)
            select = f"SELECT id AS n FROM range({ROWS})"
            with servers.writer(ready[engine]) as run:
                run(
                    f"CREATE TABLE numbers AS {select if engine == 'spark' else counted}"
                )
        return ready[engine]

    return url


def texts(cells):
    return [cells.text_at(row) for row in range(cells.n_rows)]


DAY, MOMENT = dt.date(2024, 2, 29), dt.datetime(2024, 2, 29, 23, 30)
TENTH, SPAN = float(np.float32(0.1)), dt.timedelta(days=1, hours=2)
# As declared, a value as SQL, the cell that it is, and the type's name if that differs.
COMMON = [
    ("DECIMAL(6,3)", "4.810", Decimal("4.810")),
    ("DATE", "DATE '2024-02-29'", DAY),
    ("BIGINT", "9007199254740993", 2**53 + 1),
]
MYSQL = [
    ("BIT(1)", "b'1'", True),
    ("BIT(8)", "b'101'", 5),
    ("FLOAT", "1234.5678", float(np.float32(1234.5678))),
    ("INT(5) UNSIGNED ZEROFILL", "42", 42),
    ("ENUM('1','Zero')", "'Zero'", "Zero", "enum('1','Zero')", False),
    ("VARCHAR(5) CHARACTER SET latin1", "'é'", "é", "varchar(5)", False),
    ("VARCHAR(5) COLLATE utf8mb4_bin", "'a '", "a ", "varchar(5)", False),
    ("DATETIME", "'2024-02-29 23:30:00'", MOMENT),
]
TYPES = {
    "sqlite": [
        ("TEXT", "5", "5"),
        ("TEXT COLLATE NOCASE", "'a'", "a", "text", False),
        ("BOOLEAN", "1", 1, "integer"),
        ("INTEGER", "2.5", 2.5, "real"),
    ],
    "duckdb": [
        *COMMON,
        ("BOOLEAN", "TRUE", True),
        ("FLOAT", "0.1", TENTH),
        ("HUGEINT", "9007199254740993", 2**53 + 1),
        ("INTERVAL", "'1 day 2 hours'", SPAN),
        ("TIMESTAMP", "'2024-02-29 23:30:00'", MOMENT),
        ("DATE", "'infinity'", dt.date(9999, 12, 30)),
        ("ENUM('1', 'Zero')", "'Zero'", "Zero", "enum('1', 'Zero')"),
        ("INTEGER[]", "[1]", "[1]"),
        ("VARCHAR COLLATE NOACCENT", "'é'", "é", "varchar", False),
    ],
    "postgres": [
        ("NUMERIC(6,3)", "4.810", Decimal("4.810")),
        *COMMON[1:],
        ("BOOLEAN", "TRUE", True),
        ("REAL", "0.1", TENTH),
        ("MONEY", "1200.50", Decimal("1200.50")),
        ("INTERVAL", "'1 day 2 hours'", SPAN),
        ("TIMESTAMP WITHOUT TIME ZONE", "'2024-02-29 23:30:00'", MOMENT),
        ("DATE", "'infinity'", dt.date(9999, 12, 30)),
        (
            "TIMESTAMP(0) WITHOUT TIME ZONE",
            "'-infinity'",
            dt.datetime.fromisoformat("0001-01-02"),
        ),
        ("mood", "'Zero'", "Zero", "enum('1','Zero')"),
        ("TEXT", "'a '", "a "),
        ("CHARACTER(5)", "'a'", "a", "character(5)", False),
        ("CITEXT", "'a'", "a", "citext", False),
        ("TEXT COLLATE caseless", "'a'", "a", "text", False),
    ],
    "mariadb": [
        *COMMON[:2],
        *MYSQL,
        ("DATE", "'0000-00-00'", None),
        ("TEXT COLLATE utf8mb4_nopad_bin", "'a'", "a", "text"),
    ],
    "mysql": [*COMMON, *MYSQL],
    "spark": [
        *COMMON,
        ("BOOLEAN", "TRUE", True),
        ("FLOAT", "0.1", TENTH),
        ("INTERVAL DAY TO SECOND", "INTERVAL '1 02:00:00' DAY TO SECOND", SPAN),
        ("TIMESTAMP_NTZ", "TIMESTAMP_NTZ '2024-02-29 23:30:00'", MOMENT),
        ("CHAR(5)", "'a'", "a", "char(5)", False),
        ("STRING COLLATE UTF8_LCASE", "'a'", "a", "string collate utf8_lcase", False),
    ],
}
POSTGRES_TYPES = """CREATE EXTENSION IF NOT EXISTS citext;
CREATE TYPE mood AS ENUM ('1', 'Zero');
CREATE COLLATION caseless (provider=icu, locale='und-u-ks-level2', deterministic=false)"""


@pytest.mark.parametrize("engine", ENGINES)
def test_each_column_is_read_by_its_type(urls, engine):
    url, columns = urls(engine), TYPES[engine]
    with servers.writer(url) as run:
        if engine == "postgres":
            run(POSTGRES_TYPES)
        declared = ", ".join(f"c{n} {column[0]}" for n, column in enumerate(columns))
        run(f"CREATE TABLE kinds ({declared})")
        run(f"INSERT INTO kinds VALUES ({', '.join(c[1] for c in columns)})")
        run(f"INSERT INTO kinds VALUES ({', '.join(['NULL'] * len(columns))})")
    dialect = engine.replace("mariadb", "mysql")
    assert list(column_types(url, "kinds").values()) == [
        DatabaseType(dialect, *(named or [declared.lower()]))
        for declared, _, _, *named in columns
    ]
    for query in (
        id3gen.Query(url, "kinds"),
        id3gen.Query(url, sql="SELECT * FROM kinds"),
    ):
        with open_source(query, Reading()) as source:
            pieces = zip(*(b.columns for b in source.batches(range(len(columns)))))
        for cells, (declared, _, cell, *_) in zip(
            map(join, pieces), columns, strict=True
        ):
            meant = cells_of_objects([None, cell])
            assert sorted(texts(cells)) == sorted(texts(meant)), declared
            assert sorted(map(str, cells.spread(cells.numbers()))) == sorted(
                map(str, meant.spread(meant.numbers()))
            ), declared


@pytest.mark.parametrize("encoding", ["WIN1252", "LATIN1", "SQL_ASCII"])
def test_postgres_in_any_encoding_and_style(postgres, encoding):
    name = encoding.lower()
    url = postgres.replace("/postgres?", f"/{name}?")
    styles = {
        "DateStyle": "German",
        "IntervalStyle": "iso_8601",
        "extra_float_digits": -9,
    }
    with servers.need_module("psycopg").connect(postgres, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding}")
        for setting, value in styles.items():
            server.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
    with servers.writer(f"{url}&client_encoding=utf8") as run:
        run("CREATE TABLE t (c text, at timestamptz, wait interval, x float8, y text)")
        run(
            """INSERT INTO t VALUES ('é', '2024-01-02', '1 day', 1250001, 'a'),
            ('e', '2024-01-02', '1 day', 1250001, 'b'), ('e', 'infinity', '1 day', 1250001, 'c'),
            ('e', '2024-01-02', '9 days', 1250001, 'd'), ('e', '2024-01-02', '1 day', 1250003, 'e')"""
        )
    tree = id3gen.train(query := id3gen.Query(url, "t"), method="classic")
    assert len(tree.inputs) == 4 and tree.evaluate(query).accuracy == 1
    assert tree.predict_one({"c": "é", "at": "2024-01-02", "wait": 1, "x": 1}) == "a"
    assert id3gen.verify(tree, db=url, table="t")


@pytest.mark.slow
def test_a_server_that_cuts_results_short(urls):
    url = urls("mariadb")
    with servers.writer(url) as run:
        run("SET GLOBAL sql_select_limit = 10")
        try:
            query = id3gen.Query(url, sql=f"SELECT n / 7 AS x, {CLASSES} FROM numbers")
            assert id3gen.train(query, max_depth=1).n_rows == ROWS
        finally:
            run("SET GLOBAL sql_select_limit = DEFAULT")


IN_ZONE = {
    "duckdb": ("?TimeZone={}", "to_timestamp(n * 25860)"),
    "postgres": ("&options=-cTimeZone%3D{}", "to_timestamp(n * 25860)"),
}


@pytest.mark.parametrize("engine", IN_ZONE)
def test_a_model_keeps_the_zone_of_its_session(urls, engine):
    setting, instant = IN_ZONE[engine]
    with servers.writer(url := urls(engine)) as run:
        night = "CASE WHEN (n * 431 / 60.0 + 8) % 24 < 6 THEN 'night' ELSE 'day' END"
        run(
            f"CREATE TABLE visits AS SELECT {instant} AS seen, {night} AS y FROM numbers WHERE n < 900"
        )
    home, away = (url + setting.format(z) for z in ("Asia/Shanghai", "America/Lima"))
    tree = id3gen.train(id3gen.Query(home, "visits"))
    assert (
        tree.n_leaves == 2
        and tree.predict_one({"seen": "2024-03-01T20:00Z"}) == "night"
    )
    sql = id3gen.compile(tree, "sql")
    assert "timezone('Asia/Shanghai', seen::" in sql and "WITH" not in sql
    with connect(away) as database:
        assert all(y == got for y, got in database.rows(f"SELECT y, {sql} FROM visits"))
    assert tree.evaluate(id3gen.Query(away, "visits")).accuracy == 1
    assert id3gen.verify(tree, db=away, table="visits")
    assert id3gen.verify(tree, target="sql", db=away)


@pytest.mark.slow
def test_spark_keeps_the_zone_too(urls, spark):
    session = servers.need_module("pyspark.sql.connect.session").SparkSession(
        urls("spark")
    )
    session.conf.set("spark.sql.session.timeZone", "Asia/Shanghai")
    visits = session.sql("SELECT timestamp_seconds(id * 25860) AS seen FROM range(900)")
    visits = visits.selectExpr("*", "IF(hour(seen) < 6, 'night', 'day') AS y")
    tree = id3gen.train(visits)
    assert tree.predict_one({"seen": "2024-03-01T20:00Z"}) == "night"
    session.conf.set("spark.sql.session.timeZone", "America/Lima")
    sql = id3gen.compile(tree, "sql")
    assert visits.selectExpr(f"{sql}").collect() == [
        (label,) for label in tree.predict(visits.toArrow())
    ]
    session.client.close()


def test_sqlite_reports_what_a_column_holds(urls):
    with servers.writer(urls("sqlite")) as run:
        run("CREATE TABLE held (a REAL, b, c INTEGER)")
        run("INSERT INTO held VALUES (1.5, 1, NULL), ('', 2.5, NULL)")
    kinds = column_types(urls("sqlite"), "held").values()
    assert [kind.name for kind in kinds] == ["mixed", "real", "null"]


def read_sample(url, sql, size, by=None):
    """The rows that were read, in order, and what the source says of them."""
    with open_source(id3gen.Query(url, sql=sql), Reading()) as source:
        batches = list(source.sample_batches([0, 1], Sample(size, by)))

    def column(numbers):
        return np.concatenate(
            [np.ones(b.rows) if numbers(b) is None else numbers(b) for b in batches]
        )

    x, y = (texts(join([batch.columns[n] for batch in batches])) for n in (0, 1))
    frame = pd.DataFrame({"x": map(int, x), "y": y})
    frame["repeats"] = column(lambda batch: batch.repeats)
    frame["mass"] = frame.repeats * column(lambda batch: batch.weights)
    return frame.sort_values(["x", "y"], ignore_index=True), batches[-1].sampled


CLASSES = "CASE WHEN n < 30 THEN 'rare' WHEN n < 10000 THEN 'low' ELSE 'high' END AS y"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_sample_keeps_rare_classes_whole_in_any_order(urls, engine):
    sql = f"SELECT n AS x, {CLASSES} FROM numbers"
    rows, sampled = read_sample(urls(engine), sql, 2000, by=1)
    assert (sampled.total, sampled.rows, sampled.kept_whole) == (ROWS, len(rows), 30)
    assert len(rows) == pytest.approx(2000, rel=0.1) and set(rows.repeats) == {1}
    assert list(rows.mass[rows.y == "rare"]) == [1] * 30
    assert rows.groupby("y").mass.sum().to_dict() == pytest.approx(
        {"rare": 30, "low": 9970, "high": 30_000}, rel=0.15
    )
    if engine == "spark":
        return  # Its queries are slow to start, and the rest is shared.
    backward = f"{sql} ORDER BY n DESC LIMIT {ROWS}"
    assert rows.equals(read_sample(urls(engine), backward, 2000, by=1)[0])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_row_with_many_copies_gets_its_share_of_a_sample(urls, engine):
    sql = f"SELECT CASE WHEN n > 19999 THEN -1 ELSE n END AS x, {CLASSES} FROM numbers"
    rows, sampled = read_sample(urls(engine), sql, 2000, by=1)
    assert rows.mass[0] == pytest.approx(20_000, rel=0.002)
    assert sampled.rows == rows.repeats.sum() == pytest.approx(2000, rel=0.1)
    assert rows.mass.sum() == pytest.approx(ROWS, rel=0.05)


def test_no_sample_is_needed_where_few_rows_differ(urls):
    sql = f"SELECT n % 100 AS x, {CLASSES} FROM numbers"
    rows, sampled = read_sample(urls("duckdb"), sql, 2000, by=1)
    assert sampled is None and rows.repeats.sum() == ROWS and len(rows) == 230


@pytest.mark.parametrize("amount", ["floor(sqrt(n))", "greatest(n, 30000)"])
def test_amounts_are_sampled_evenly(urls, amount):
    sql = f"SELECT n AS x, {amount} AS y FROM numbers ORDER BY n"
    rows, sampled = read_sample(urls("duckdb"), sql, 2000, by=1)
    assert set(rows.mass.round()) == {20} and not sampled.kept_whole


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
def test_a_tree_from_a_sample_finds_a_rare_class_and_counts_every_row(urls, engine):
    sql = f"SELECT n / 7e0 AS size, {CLASSES} FROM numbers"
    tree = id3gen.train(query := id3gen.Query(urls(engine), sql=sql), sample=8000)
    assert {rule.label for rule in tree.rules.values()} == {"rare", "low", "high"}
    assert tree.n_rows == ROWS and tree.evaluate(query).accuracy > 0.999
    assert any("sample" in note for note in tree.notes)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_query_is_one_statement_and_changes_nothing(cli, urls, engine):
    url = urls(engine)
    for sql in (
        "SELECT 1 AS a, 2 AS b; COMMIT; DELETE FROM numbers",
        "SELECT 1) AS a; COMMIT; DELETE FROM numbers; COMMIT; SELECT * FROM (SELECT 1",
    ):
        result = cli("train", "--db", url, "--query", sql, status=2)
        assert result.stderr.count("\n") == 1
    with connect(url) as database:
        assert database.rows("SELECT COUNT(*) FROM numbers") == [(ROWS,)]
    if engine != "spark":
        with (
            pytest.raises(id3gen.Id3genError, match="(?i)read.?only"),
            connect(url) as db,
        ):
            db.cursor().execute("DELETE FROM numbers")


@pytest.mark.parametrize(
    "engine, own_number, end",
    [
        (
            "postgres",
            "SELECT pg_backend_pid()",
            "SELECT pg_terminate_backend({}, 5000)",
        ),
        ("mariadb", "SELECT CONNECTION_ID()", "KILL {}"),
    ],
)
def test_a_dropped_connection_is_one_message(urls, engine, own_number, end):
    with (
        pytest.raises(id3gen.Id3genError, match="^The database reported: [^\n]+$"),
        connect(urls(engine)) as database,
    ):
        [(number,)] = database.rows(own_number)
        for _ in database.fetch("SELECT a.n FROM numbers a, numbers b"):
            if number:
                with servers.writer(urls(engine)) as run:
                    run(end.format(number))
                number = None


def test_a_users_own_duckdb_connection_keeps_its_settings(urls):
    url, asked = urls("duckdb"), "SELECT current_setting('temp_directory')"
    duckdb = servers.need_module("duckdb")
    with closing(duckdb.connect(file_of(url), read_only=True)) as own:
        before = own.execute(asked).fetchall()
        assert list(column_types(url, "shop_duckdb.main.numbers")) == ["n"]
        assert own.execute(asked).fetchall() == before


@pytest.mark.slow
def test_a_spark_server_that_is_not_there(cli):
    servers.need_module("pyspark.sql.connect.session")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"sc://127.0.0.1:{deaf.getsockname()[1]}"
        result = cli("train", "--db", url, "--from", "t", status=2)
    assert result.stderr.count("\n") == 1


@pytest.mark.slow
def test_a_pyspark_dataframe(urls, spark):
    session = servers.need_module("pyspark.sql.connect.session").SparkSession(
        urls("spark")
    )
    frame = session.sql(f"SELECT n % 7 AS k, {CLASSES} FROM numbers").cache()
    tree = id3gen.train(frame)
    assert tree == id3gen.train(frame.toPandas())
    assert frame.is_cached
    assert not [t for t in session.catalog.listTables() if t.isTemporary]
    session.client.close()


def test_an_option_that_the_driver_lacks_is_one_message(cli, mariadb):
    result = cli(
        "train", "--db", f"{mariadb}&ssl-mode=REQUIRED", "--from", "t", status=2
    )
    assert "'ssl-mode'" in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "url, file",
    [
        ("sqlite:///a%20b.db", "a b.db"),
        ("sqlite:///file:w.db?mode=ro&uri=true", "w.db"),
        ("sqlite+pysqlite:///w.db?timeout=5", "w.db"),
    ],
)
def test_sqlite_urls_as_sqlalchemy_reads_them(cli, url, file):
    with closing(sqlite3.connect(file)) as database:
        pd.DataFrame({"c": ["p"], "y": ["a"]}).to_sql("t", database, index=False)
    assert file_of(url) == file
    assert id3gen.train(id3gen.Query(url, "t")).classes == ("a",)


def test_a_sqlite_path_that_starts_as_a_network_share_does(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a#?.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS x")
    assert list(column_types(f"sqlite:////{tmp_path}/a%23%3F.db", "t")) == ["x"]


@pytest.mark.slow
@pytest.mark.skipif(
    not hasattr(signal, "pthread_kill"), reason="it needs POSIX signals"
)
@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize("command", [["train"], ["evaluate", "m.json"]], ids=str)
def test_ctrl_c_during_a_query_gives_one_message(cli, urls, save, engine, command):
    cli("train", save("x,y / 1,a / 9,b"), "-o", "m.json")
    query = "SELECT a.n AS x, 'a' AS y FROM numbers a, numbers b WHERE CAST(a.n * b.n AS TEXT) = 'x'"
    url, main = urls(engine), threading.main_thread().ident
    timer = threading.Timer(1, signal.pthread_kill, (main, signal.SIGINT))
    # A job that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        result = cli(*command, "--db", url, "--query", query, status=1)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert result.output.split() == ["Aborted!"]
