"""Dates on each engine, in each form that a table may hold them."""

from contextlib import suppress
from datetime import date, datetime, timedelta

import duckdb
import pytest
from sql_support import PORTABLE_ENGINES, Engine, cut_at, split_by

import id3gen
from id3gen.databases.connections import connect
from id3gen.databases.scratch import TABLE, Scratch
from id3gen.errors import ArtifactFailed, Id3genError
from id3gen.model.column import Interval
from id3gen.model.date_formats import DateFormat
from id3gen.model.dates import Date, Derived, day_number

# Leap days, ends of centuries, and both sides of the pivot of two-digit years.
EDGES = [(1969, 1, 1), (2000, 2, 29), (2021, 12, 31), (2024, 2, 29), (2068, 11, 9)]
DAYS = [date(*edge) + timedelta(step) for edge in EDGES for step in (0, 1, 11)]
EVERY_MONTH = [date(year, month, 1) for year in (1900, 2100) for month in range(1, 13)]


def forms(engine, tree):
    yield engine.sql(tree)
    if engine.name in PORTABLE_ENGINES:
        yield id3gen.compile(tree, "sql")


def assert_reads(engine, tree, kind, cells, is_portable=True):
    expected = [tree.predict_one({"x": cell}) for cell in cells]
    for sql in forms(engine, tree) if is_portable else [engine.sql(tree)]:
        assert engine.select(sql, kind, cells) == expected, sql


@pytest.mark.slow
@pytest.mark.parametrize("part", ["weekday", "month"])
def test_every_weekday_and_month(engine, part):
    column = Derived.by(part, "x")
    tree = split_by(column, [frozenset([v]) for v in column.spellings], [Date("x")])
    days = [*DAYS, *EVERY_MONTH]
    assert_reads(engine, tree, "date", [*days, None])
    late = [datetime.fromisoformat(f"{day}T23:59:59") for day in days]
    assert_reads(engine, tree, "timestamp", late)


def test_days_between_dates(engine):
    pairs = [(a, b) for a in DAYS[::3] for b in (DAYS[7], *EVERY_MONTH[1::12])]
    gaps = sorted({(b - a).days + step for a, b in pairs for step in (-1, 0)})
    column = Derived.by("days", "a", "b")
    tree = cut_at(column, gaps, [Date("a"), Date("b")])
    rows = [(n, *pair) for n, pair in enumerate(pairs)]
    table = Scratch({"n": "integer", "a": "date", "b": "date"}, rows)
    for sql in forms(engine, tree):
        found = engine.run(table, f"SELECT {sql} FROM {TABLE} ORDER BY n")
        assert [row[0] for row in found] == [
            tree.predict_one({"a": a, "b": b}) for a, b in pairs
        ]


def each_day(codes, days=DAYS):
    """A tree that tells each of the days from the days beside it."""
    cuts = sorted({day_number(day) + step for day in days for step in (-1, 0)})
    return cut_at(Date("x", format=codes and DateFormat(codes)), cuts)


@pytest.mark.parametrize(
    "codes",
    ["%d/%m/%Y", "%m-%d-%y", "%Y年%m月%d日", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y"],
)
def test_text_in_the_training_format(engine, codes):
    # With no subquery to name it, each test repeats the reading, which Spark compiles.
    tree = each_day(codes, DAYS[3:6] if engine.is_slow else DAYS)
    texts = [day.strftime(codes) for day in DAYS]
    if codes != "%Y%m%d":
        short = codes.replace("%d", "%-d").replace("%m", "%-m")
        texts += [day.strftime(short) for day in DAYS]
    texts += [f"{texts[3]} 23:15", texts[4].upper(), DAYS[5].isoformat(), None]
    assert_reads(engine, tree, "text", texts)
    assert_reads(engine, tree, "date", DAYS)


@pytest.mark.parametrize(
    "text", ["2021-12-31T23:30:00-09:00", "2022-01-01 00:10:00+09:00", "2022-1-1", ""]
)
def test_iso_text_is_right_or_loud(engine, text):
    tree = each_day(None)
    expected = tree.predict_one({"x": text})
    untyped = engine.select(engine.sql(tree, untyped=True), "text", [text])
    assert untyped == [expected] or (engine.name, text) == ("sqlite", "2022-1-1")
    for sql in forms(engine, tree):
        with suppress(ArtifactFailed):
            assert engine.select(sql, "text", [text])[0] in (expected, None)


def test_text_in_no_format_is_loud(engine):
    tree = each_day("%d-%b-%Y", DAYS[:1])
    for sql in forms(engine, tree):
        with suppress(ArtifactFailed):
            assert engine.select(sql, "text", ["01May21x"]) == [None]
    if engine.name == "sqlite":  # Its own DATE reads 01052021 as a Julian day.
        assert engine.select(engine.sql(tree), "text", ["01May2021"]) == [None]


def test_a_date_that_stands_for_missing(engine):
    tree = cut_at(Date("x", missing=("2199-12-31",)), [day_number(DAYS[4])])
    days = [DAYS[0], DAYS[-1], date(2199, 12, 31)]
    assert [tree.predict_one({"x": day}) for day in days] == [0, 1, -1]
    assert_reads(engine, tree, "date", days)
    late = [datetime.fromisoformat(f"{day}T23:00") for day in days]
    assert_reads(engine, tree, "timestamp", late)
    assert engine.select(engine.sql(tree, trust_types=True), "timestamp", late)[2] == -1


def test_postgres_reads_a_typed_date_whatever_its_style(postgres):
    tree = each_day("%d/%m/%Y")
    sql = id3gen.compile(tree, "sql", dialect="postgres")
    with connect(postgres) as database:
        database.cursor().execute("SET DateStyle = 'SQL, MDY'")
        rows = database.rows(f"SELECT {sql} FROM (SELECT DATE '2000-03-01' AS x) AS t")
    assert rows == [(tree.predict_one({"x": "2000-03-01"}),)]


def test_the_hour_of_a_timestamp(engine):
    dates = [Date("x", has_times=True)]
    tree = cut_at(Derived.by("hour", "x"), [0.0, 3.0, 12.0, 15.0], dates)
    times = [datetime.fromisoformat(f"2024-03-01T{h:02}:59:59") for h in range(24)]
    assert_reads(engine, tree, "timestamp", [*times, None])
    assert_reads(engine, tree, "date", DAYS[:1])


def test_an_afternoon_is_never_taken_for_the_morning():
    tree = cut_at(Derived.by("hour", "x"), [12.0], [Date("x", has_times=True)])
    row = {"x": "2024-03-14 3:05 PM"}
    for untyped, answer in ((False, None), (True, tree.predict_one(row))):
        sql = id3gen.compile(tree, "sql", dialect="duckdb", untyped=untyped)
        query = duckdb.execute(f"SELECT {sql} FROM (SELECT $x AS x)", row)
        assert query.fetchall() == [(answer,)]


def test_the_hour_in_text(engine):
    dates = [Date("x", format=DateFormat("%m/%d/%Y"), has_times=True)]
    tree = cut_at(Derived.by("hour", "x"), [0.0, 3.0, 12.0, 15.0], dates)
    clocks = ["", " 0:10", " 3:05", " 23:59:59", " 12:05 AM", " 12:05 PM", " 3:05 pm"]
    clocks += [" 15:05 PM", ", 3:05 PM"]
    texts = [f"3/14/2024{clock}" for clock in clocks]
    assert_reads(engine, tree, "text", [*texts, "2024-03-14T13:00:00-05:00", None])


@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai"])
def test_an_instant_is_moved_to_the_zone_of_training_or_is_loud(engine, zone):
    tree = cut_at(Date("x", zone=zone), [day_number(date(2024, 3, 1))])
    texts = ["2024-03-01T23:30:00-09:00", "2024-03-01 20:00:00Z", "2024-03-01 23:30:00"]
    expected = [tree.predict_one({"x": text}) for text in texts]
    if engine.name in ("duckdb", "postgres", "spark", "bigquery"):
        assert engine.select(engine.sql(tree), "text", texts) == expected
        dates = [Date("x", zone=zone, has_times=True)]
        hours = cut_at(Derived.by("hour", "x"), range(23), dates)
        assert_reads(engine, hours, "text", [*texts, "2024-03-01", "", None], False)
    elif (engine.name, zone) == ("sqlite", "UTC"):
        assert engine.select(engine.sql(tree), "text", texts) == [None, *expected[1:]]
    else:
        with pytest.raises(Id3genError, match="cannot move a timestamp"):
            engine.sql(tree)


@pytest.mark.parametrize("zone", ["CET", "EET", "WET"])
def test_postgres_keeps_summer_time_in_a_zone_that_is_also_an_abbreviation(
    request, postgres, zone
):
    dates = [Date("x", zone=zone, has_times=True)]
    tree = cut_at(Derived.by("hour", "x"), range(23), dates)
    texts = ["2024-07-01 12:30:00Z", "2024-01-01 12:30:00Z"]
    assert_reads(Engine(request, "postgres"), tree, "text", texts, is_portable=False)


def test_an_infinite_date_has_no_weekday():
    column = Derived.by("weekday", "x")
    tree = split_by(column, [frozenset(["Thu"])], [Date("x")])
    sql = id3gen.compile(tree, "sql", dialect="duckdb")
    rows = "(VALUES (DATE 'infinity'), (DATE '2024-01-04')) AS t(x)"
    assert duckdb.sql(f"SELECT {sql} FROM {rows}").fetchall() == [(None,), (0,)]


def test_a_date_that_is_tested_only_for_being_there(engine):
    assert_reads(engine, split_by(Date("x"), [Interval()]), "date", [DAYS[0], None])


def test_a_year_of_either_century_is_loud(engine):
    column = Date("x", format=DateFormat("%m/%d/%y", doubts_years=True))
    tree = cut_at(column, [day_number(DAYS[4])])
    assert_reads(engine, tree, "text", ["3/14/39", "3/14/69"])
    with suppress(ArtifactFailed):
        assert engine.select(engine.sql(tree), "text", ["3/14/45"]) == [None]
