"""Training from a database, and verifying on one."""

import json
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest
import sqlalchemy
from servers import PASSWORD
from support import noisy_frame

import id3gen
from id3gen.intake import prepare

CASELESS = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE"}


@pytest.fixture(scope="module")
def frame():
    frame = noisy_frame(600).rename(columns={"count": "n"})
    frame.insert(0, "gene", ["AA", "Aa", "aa"] * 200)
    frame.loc[frame.gene == "aa", "label"] = "low"
    return frame


@pytest.fixture(
    scope="module", params=["sqlite", "duckdb", "postgres", "mysql", "mariadb"]
)
def url(request, frame, tmp_path_factory):
    """A database with the frame as its table `samples`."""
    name, file = request.param, tmp_path_factory.mktemp("db") / "shop.db"
    columns = f"gene {CASELESS.get(name, 'TEXT')}, colour TEXT, size DOUBLE PRECISION, n INTEGER"
    create = f"CREATE TABLE samples ({columns}, member TEXT, doors TEXT, senior INTEGER, label TEXT)"
    if name in CASELESS:
        url, mark = f"{name}:///{file}", "?"
        connection = (sqlite3 if name == "sqlite" else duckdb).connect(file)
    else:
        url, mark = request.getfixturevalue(name), "%s"
        address = url.replace("mysql:", "mysql+pymysql:").replace(
            "ql://t", "ql+psycopg://t"
        )
        connection = sqlalchemy.create_engine(
            address, poolclass=sqlalchemy.NullPool
        ).raw_connection()
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute(create)
        rows = frame.astype(object).where(frame.notna(), None).values.tolist()
        cursor.executemany(
            f"INSERT INTO samples VALUES ({', '.join([mark] * 8)})", rows
        )
        connection.commit()
    return url


@pytest.mark.parametrize("flags", [{}, {"method": "classic", "ignore": ["size", "n"]}])
def test_gives_the_tree_of_the_exported_file(url, frame, tmp_path, flags):
    frame.to_csv(tmp_path / "export.csv", index=False)
    tree = id3gen.train(id3gen.Query(url, table="samples"), **flags)
    assert tree == id3gen.train(tmp_path / "export.csv", **flags)
    assert list(tree.columns[0].spellings) == ["AA", "Aa", "aa"]


def test_the_engine_collapses_equal_rows(url):
    query = id3gen.Query(
        url, sql="SELECT gene, label FROM samples WHERE label LIKE '%';"
    )
    table = prepare(query, {}).table
    assert (len(table.labels), table.n_rows) == (7, 600)


def test_the_dialect_comes_from_the_url_and_the_sql_agrees_on_the_table(cli, url):
    sql = cli("compile", "--db", url, "--from", "samples", "-t", "sql").stdout
    assert (
        f"(--dialect {url.partition(':')[0].replace('postgresql', 'postgres')})" in sql
    )
    printed = cli(
        "verify", "--db", url, "--from", "samples", "--table", "samples"
    ).stdout
    assert "ok: 600 rows" in printed


def test_a_model_is_scored_on_a_table(cli, url, frame):
    tree = id3gen.train(frame)
    tree.save("m.json")
    printed = cli(
        "evaluate", "m.json", "--db", url, "--from", "samples", "--json"
    ).stdout
    assert json.loads(printed)["accuracy"] == tree.training_score


def test_verify_runs_a_files_own_select_on_the_table(cli, url):
    source = ["--db", url, "--from", "samples"]
    for keep, status in (("gene", 0), ("gen", 1)):
        cli(
            "compile",
            *source,
            "--table",
            "samples",
            "--keep",
            keep,
            "--view",
            "v",
            "-o",
            "v.sql",
        )
        cli(
            "verify",
            *source,
            "--table",
            "samples",
            "--artifact",
            "v.sql",
            status=status,
        )


def test_a_query_cannot_write(cli, postgres):
    locking = "SELECT relname, relkind FROM pg_class FOR UPDATE"
    assert (
        "read-only"
        in cli("train", "--db", postgres, "--query", locking, status=2).stderr
    )


def test_no_message_holds_the_password(cli, postgres, tmp_path):
    for url in (
        postgres,
        postgres.replace("/postgres?", f"/{PASSWORD}?"),
        f"postgresql://me:{PASSWORD}@/shop?host={tmp_path}",
        f"postgresql://me:{PASSWORD}@localhost:port/shop",
        f"postgres:/me:{PASSWORD}@/shop",
    ):
        result = cli("compile", "--db", url, "--from", "absent", status=2)
        assert result.stderr.startswith("Error: ") and PASSWORD not in result.output


def test_a_database_file_is_neither_made_nor_overwritten(cli, tmp_path):
    assert (
        "no database file"
        in cli("train", "--db", "sqlite:///a.db", "--from", "t", status=2).stderr
    )
    assert not (tmp_path / "a.db").exists()
    with closing(sqlite3.connect("a.db")) as database:
        pd.DataFrame({"c": ["p"], "y": ["a"]}).to_sql("t", database)
    flags = ["--db", "sqlite:///a.db", "--from", "t", "-o", "a.db"]
    assert "is an input" in cli("train", *flags, status=2).stderr
    flags[1] = "sqlite://a.db"
    assert "is an input" in cli("train", *flags, status=2).stderr
