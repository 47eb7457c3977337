"""A database must give what a file of the same rows gives, and keep the rows."""

import json
from datetime import date, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import servers
from models import random_model, showcase_models
from score.rows import rows_for
from support import frame_of, noisy_frame, tree_of

import id3gen
from id3gen.databases.urls import dialect_of
from id3gen.model import storage
from id3gen.options import Reading, Style, Weighting
from id3gen.score import counting
from id3gen.score.counting import drift_notes
from id3gen.score.refit import exact_counts
from id3gen.targets.sql.expressions import CaseWriter

pytestmark = pytest.mark.filterwarnings("ignore::id3gen.Id3genWarning")

TYPES = {
    str: "VARCHAR(20)",
    bool: "BOOLEAN",
    int: "INTEGER",
    float: "DOUBLE",
    date: "DATE",
    datetime: "TIMESTAMP",
}


def store(url, frame):
    """Puts a frame in a table, with the types of its cells."""
    cells, engine = frame.astype(object).where(frame.notna(), None), dialect_of(url)
    quote = "`" if engine in ("mysql", "spark") else '"'
    columns = ", ".join(
        f"{quote}{name}{quote} {TYPES[type(column.dropna().iloc[0])]}"
        for name, column in cells.items()
    )
    columns = columns.replace("DOUBLE", "FLOAT8") if engine == "postgres" else columns

    def literal(cell):
        if isinstance(cell, date):
            return f"{TYPES[type(cell)]} " * (engine != "sqlite") + f"'{cell}'"
        if isinstance(cell, str):
            return "'" + cell.replace("'", "\\'" if engine == "spark" else "''") + "'"
        return (
            "NULL"
            if cell is None
            else f"{cell:.17e}" if type(cell) is float else str(cell)
        )

    rows = ", ".join(f"({', '.join(map(literal, row))})" for row in cells.to_numpy())
    with servers.writer(url) as run:
        run("DROP TABLE IF EXISTS scored")
        run(f"CREATE TABLE scored ({columns})")
        run(f"INSERT INTO scored VALUES {rows}")
    return id3gen.Query(url, table="scored")


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mariadb"])
def stored(request, tmp_path):
    if request.param in ("sqlite", "duckdb"):
        return partial(store, f"{request.param}:///{tmp_path / 'rows.db'}")
    return partial(store, request.getfixturevalue(request.param))


@pytest.fixture
def no_scan(monkeypatch):
    """Fails any attempt to read a database's rows, but for SQLite's."""

    def guarded(request, data):
        is_fetched = isinstance(data, id3gen.Query)
        assert not is_fetched or dialect_of(data.url) == "sqlite"
        return scanning(request, data)

    scanning = counting.scanning
    monkeypatch.setattr(counting, "scanning", guarded)


def near(record):
    """A record whose numbers may differ in their last digits."""
    if isinstance(record, dict):
        return {key: near(value) for key, value in record.items()}
    if isinstance(record, list | tuple):
        return type(record)(map(near, record))
    return pytest.approx(record, rel=1e-9) if isinstance(record, float) else record


def assert_same(tree, other, frame, query, **flags):
    for job in (
        lambda data: tree.evaluate(data, **flags).as_json(),
        lambda data: json.loads(storage.dumps(tree.refit(data, **flags))),
        lambda data: id3gen.diff(other, tree, data, **flags).as_json(),
    ):
        assert job(query) == near(job(frame))


@pytest.mark.slow
@pytest.mark.parametrize("place", [0, 2, 3, 4])
def test_every_kind_of_model(stored, no_scan, place):
    tree = showcase_models()[place]
    other = random_model(9, "amounts" if not tree.classes else "text", splits=5)
    tree, frame = tree.refit(rows_for(tree, 100, seed=1)), rows_for(tree, 300)
    assert_same(tree, other, frame, stored(frame))


@pytest.mark.slow
@pytest.mark.parametrize("label", ["label", "size"])
def test_untidy_spellings_counts_and_weights(stored, no_scan, label):
    train, frame = noisy_frame(600), noisy_frame(1500, seed=1)
    tree, other = (id3gen.train(train, label, "classic", max_depth=n) for n in (4, 2))
    frame.loc[::7, "colour"] = frame.colour.str.upper()
    frame.loc[::11, "member"] = frame.member + " "
    frame.loc[::5, "label"] = frame.label.str.title()
    frame.loc[::13, ["label", "doors"]] = None, "n/k"
    frame.loc[::9, "count"] *= 1000
    frame = frame.assign(n=frame.index % 4, w=frame.index % 10 / 7)
    query = stored(frame)
    assert_same(tree, other, frame, query, missing="n/k")
    assert_same(tree, other, frame, query, count="n", weight="w")
    recounted = exact_counts(tree, query, Reading(), Weighting())
    assert recounted.n_rows == frame[label].notna().sum()


def test_profiles_of_skewed_numbers(stored, no_scan):
    random = np.random.default_rng(0)
    x = random.lognormal(0, 6, 3000) * random.choice([-1, 0, 1, 1], 3000)
    frame = pd.DataFrame({"x": x, "y": np.where(x > 1, "a", "b")})
    for rows in (frame, frame[:120]):
        tree = id3gen.train(rows)
        assert tree.columns[0].profile.quantiles
        assert (
            id3gen.train(frame[:30]).refit(stored(rows)).columns[0].profile
            == tree.columns[0].profile
        )


def test_classes_and_values_that_differ_only_in_case(stored, no_scan):
    frame = frame_of("c,y / p,a / P,A / p,A / P,A / q,a")
    tree = id3gen.train(frame, keep_case=True, method="classic")
    assert len(tree.classes) == 2
    assert_same(tree, tree, frame, stored(frame))


def test_equal_unseen_values_are_each_counted(stored):
    query = stored(pd.DataFrame({"c": ["p"] + ["z"] * 900, "y": "a"}))
    assert "900 unseen values" in tree_of("c,y / p,a / q,b").evaluate(query).notes[0]


def test_numbers_held_as_text(stored):
    tree = tree_of('x,y / "$1,200",a / $90,b / $80,b / "$4,000",a')
    frame = pd.DataFrame({"x": ["$2,000", "$70", "", "NA", "5000"], "y": [*"abbab"]})
    assert_same(tree, tree, frame, stored(frame))
    frame.loc[1, "x"] = "oops"
    with pytest.raises(id3gen.Id3genError, match="'oops' is not a number"):
        tree.evaluate(stored(frame))


def test_a_tree_too_large_for_sql_fetches_its_columns(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise id3gen.Id3genError("The CASE has more branches than DuckDB takes.")

    monkeypatch.setattr(CaseWriter, "cases", refuse)
    frame = noisy_frame(200)
    tree = id3gen.train(frame)
    result = tree.evaluate(store(f"duckdb:///{tmp_path / 'rows.db'}", frame))
    assert result.rules == tree.evaluate(frame).rules
    assert "too large" in result.notes[-1]


def test_sqlite_has_its_rows_fetched_without_a_note(tmp_path, monkeypatch):
    monkeypatch.delattr(CaseWriter, "cases")
    frame = noisy_frame(200)
    tree, query = id3gen.train(frame), store(f"sqlite:///{tmp_path}/rows.db", frame)
    assert tree.evaluate(query).as_json() == near(tree.evaluate(frame).as_json())


def test_mistakes(stored):
    tree = tree_of("c,y / p,a / q,b")
    query = stored(pd.DataFrame({"c": "p", "y": "a", "w": [1, -1]}))
    with pytest.raises(id3gen.Id3genError, match="column 'w': .*weight"):
        tree.evaluate(query, weight="w")
    with pytest.raises(id3gen.Id3genError, match="no data rows"):
        tree.refit(id3gen.Query(query.url, sql="SELECT * FROM scored WHERE w > 5"))


def test_drift_in_a_table_with_other_names(stored, no_scan):
    frame = noisy_frame(1000)[["size", "label"]]
    tree = id3gen.train(frame)
    style = Style(rename={"size": "cm"})
    for factor, found in ((1, 0), (100, 1)):
        query = stored(pd.DataFrame({"cm": frame["size"] * factor}))
        notes = drift_notes(tree, query.url, query.table, style)
        assert sum("far out of range" in note for note in notes) == found


def test_renamed_columns_give_the_same_figures(stored, no_scan):
    frame = noisy_frame(1000)[["size", "label"]]
    old, new = id3gen.train(frame[:100], method="pruned"), id3gen.train(frame)
    rename = {"size": "cm", "label": "outcome"}

    def figures(table, **flags):
        query = stored(table)
        return (
            new.evaluate(query, **flags).as_json(),
            new.refit(query, **flags),
            id3gen.diff(old, new, query, **flags).as_json(),
        )

    assert figures(frame.rename(columns=rename), rename=rename) == figures(frame)


def test_a_dropped_connection_leaves_the_model_whole(cli, postgres):
    tree_of("c,y / p,a / q,b").save("m.json")
    before = Path("m.json").read_bytes()
    query = "SELECT 'p' AS c, CAST(pg_terminate_backend(pg_backend_pid()) AS TEXT) AS y"
    flags = ["--db", postgres, "--query", query, "-o", "m.json"]
    result = cli("refit", "m.json", *flags, status=2)
    assert len(result.output.splitlines()) == 1 and "database reported" in result.stderr
    assert Path("m.json").read_bytes() == before


def test_spark(spark, no_scan):
    tree = random_model(1, "amounts", splits=3, names=("plan", "weekday of signup"))
    frame = rows_for(tree, 60)[["plan", "signup", "y"]]
    # Each query is slow on Spark, and a refit has one of every kind.
    found, expected = (tree.refit(data) for data in (store(spark, frame), frame))
    assert json.loads(storage.dumps(found)) == near(json.loads(storage.dumps(expected)))
