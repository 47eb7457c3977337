"""The hour and the time zone of a timestamp, in every route."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from support import assert_agrees, module_of

import id3gen
from id3gen.targets.code.languages import LANGUAGES

ZONE = "Asia/Shanghai"
TIMES = pd.Series(pd.date_range("2024-01-01", periods=900, freq="431min"))
IS_NIGHT = (TIMES.dt.hour >= 22) | (TIMES.dt.hour <= 5)
TARGETS = [*LANGUAGES, "rules", "pmml", "excel"]


def night(times):
    return id3gen.train(pd.DataFrame({"at": times, "y": np.where(IS_NIGHT, "n", "d")}))


@pytest.mark.parametrize(
    "spelling", [None, "%Y-%m-%dT%H:%M:%S", "%-m/%-d/%Y %-H:%M", "%d %b %Y, %-I:%M %p"]
)
def test_a_night_is_two_ranges_of_hours(spelling):
    times = TIMES.dt.strftime(spelling) if spelling else TIMES
    tree = night(times)
    assert tree.n_leaves == 3 and "hour of at <= 5" in id3gen.compile(tree, "rules")
    expected = np.where(IS_NIGHT, "n", "d").tolist()
    assert list(tree.predict(pd.DataFrame({"at": times}))) == expected
    assert [tree.predict_one({"at": cell}) for cell in times] == expected


def test_a_bare_date_has_no_hour():
    tree = night(TIMES)
    cells = [date(2024, 1, 5), "2024-01-05", None]
    assert [tree.predict_one({"at": cell}) for cell in cells] == ["d"] * 3
    assert tree.predict_one({"at": "2024-01-05 00:00"}) == "n"
    for cell in cells[:2]:
        assert list(tree.predict(pd.DataFrame({"at": [cell]}))) == ["d"]


def test_midnights_offer_no_hour():
    days = pd.DataFrame({"at": TIMES.dt.normalize(), "y": TIMES.dt.month > 4})
    assert [column.kind for column in id3gen.train(days).columns] == ["date"]


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_every_target_reads_twelve_hours_and_a_format(target):
    assert_agrees(night(TIMES.dt.strftime("%-m/%-d/%Y %-I:%M %p")), target)


@pytest.fixture(scope="module")
def zoned():
    return night(TIMES.dt.tz_localize(ZONE))


# Each is 23:30 in Shanghai, and would be day if its zone were dropped.
ELSEWHERE = [
    "2024-03-01T15:30:00Z",
    "2024-03-01 10:30:00.5-05",
    "2024-03-01 21:00:00+05:30",
    "2024-03-01 15:30:00 UTC",
]


def test_an_instant_counts_in_the_zone_of_training(zoned, tmp_path):
    zoned.save(tmp_path / "model.json")
    tree = id3gen.load(tmp_path / "model.json")
    instant = datetime(2024, 3, 1, 15, 30, tzinfo=UTC)
    for cell in (*ELSEWHERE, instant, "2024-03-01 23:30"):
        assert tree.predict_one({"at": cell}) == "n"
        assert module_of(tree)["predict"]({"at": cell}) == "n"
        assert list(tree.predict(pd.DataFrame({"at": [cell]}))) == ["n"]


@pytest.mark.parametrize("zone", ["PST", "GMT-0800", "UTC-8", "America/Los_Angeles"])
def test_a_zone_that_cannot_be_moved_is_an_error(zoned, zone):
    cell = f"2024-03-01 07:30:00 {zone}"
    with pytest.raises(id3gen.Id3genError, match=f"cannot be moved to {ZONE}"):
        zoned.predict(pd.DataFrame({"at": [cell]}))
    with pytest.raises(id3gen.Id3genError, match=zone):
        zoned.predict_one({"at": cell})


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_every_target_moves_an_instant_to_that_zone_or_fails(zoned, target):
    assert_agrees(zoned, target)


def test_duckdb_does_so_whatever_its_session(zoned):
    duckdb = pytest.importorskip("duckdb")
    sql = id3gen.compile(zoned, "sql", dialect="duckdb")
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'America/Chicago'")
        cells = [f"{kind} '{ELSEWHERE[0]}'" for kind in ("TIMESTAMPTZ", "")]
        for cell in (*cells, "TIMESTAMP '2024-03-01 23:30'"):
            query = f'SELECT {sql} FROM (SELECT {cell} AS "at")'
            assert database.execute(query).fetchall() == [("n",)]


def test_sql_that_knows_no_zones_is_refused(zoned):
    with pytest.raises(id3gen.Id3genError, match=f"{ZONE}.*--dialect"):
        id3gen.compile(zoned, "sql")
