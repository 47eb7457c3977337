"""Dates: their spellings, their order, and the columns derived from them."""

import subprocess
import sys
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from schema.tables import column_of, table_of
from support import EXAMPLES

import id3gen
from id3gen.intake import prepare
from id3gen.model.dates import day_number

DAYS = [date(2024, 1, 5), date(2023, 9, 13), date(1969, 12, 31), date(2024, 5, 5)]
NUMBERS = list(map(day_number, DAYS))


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y-%-m-%-d", "%Y/%-m/%-d", "%Y%m%d", "%Y年%-m月%-d日"],
        *["%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d-%m-%y", "%-d %b %Y", "%d-%b-%y"],
        *["%B %-d, %Y", "%Y-%m-%dT23:30:00-05:00", "%-m/%-d/%Y 3:05 PM"],
    ],
)
def test_a_column_reads_its_own_spelling(spelling):
    texts = [day.strftime(spelling) for day in DAYS] + ["-"]
    table = table_of(texts)
    feature = table.features[0]
    assert feature.inputs()[:-1].tolist() == NUMBERS and not table.notes
    assert list(map(feature.column.read, texts)) == [*NUMBERS, None]


@pytest.mark.parametrize(
    "text",
    ["Fri, 1 Mar 2024", "March 1st, 2024", "1. März 2024", "01MAR2024"],
)
def test_other_spellings_are_read_from_a_table_and_refused_in_a_row(text):
    table = table_of([text, text])
    assert table.features[0].inputs()[0] == day_number(date(2024, 3, 1))
    assert "artifacts cannot read" in table.notes[0]
    with pytest.raises(id3gen.Id3genError, match="takes a date"):
        table.features[0].column.read(text)


@pytest.mark.parametrize(
    "time",
    [
        *["3 PM", "3:05 p.m.", "下午 3:05", "15.05", "03.05.00.000000 PM", "150500"],
        *["15:05 PST", "15:05:00 America/Los_Angeles", "15:05:00 -0800 PST"],
        *["15:05:00 GMT-0800 (Pacific Standard Time)", "15:05+01:00[Europe/Paris]"],
    ],
)
def test_a_table_keeps_the_hour_of_every_time_that_it_reads(time):
    table = table_of([f"2024-03-01 {time}", "2024-03-02 04:00"], method="pruned")
    (hours,) = (f for f in table.features if f.column.kind == "hour")
    assert hours.inputs().tolist() == [15, 4]


@pytest.mark.parametrize("rest", [" junk", " 2024-02-01", " 10:00 TBD", " 25:00", "7"])
def test_what_follows_a_date_and_is_no_time_is_never_ignored(save, rest):
    cell = f"13/01/2024{rest}"
    assert f"Left out 'c' ({cell!r}" in table_of([*JANUARY, cell]).notes[0]
    tree = id3gen.train(daily(lambda days: days.year < 2022))
    with pytest.raises(id3gen.Id3genError, match="line 2.*is not a date"):
        tree.predict(save(f"day,k / {cell},p"))
    with pytest.raises(id3gen.Id3genError, match="takes a date"):
        tree.predict_one({"day": cell})


@pytest.mark.parametrize("marker", ["9999-12-31", "31/12/9999", "9999-12-31 00:00:00"])
def test_a_marker_date_is_missing_in_every_spelling(marker):
    column = column_of([*JANUARY, marker], missing=[marker])
    cells = ["9999-12-31", "31/12/9999 08:00", "9999-12-31T00:00:00", date.max]
    assert list(map(column.read, cells)) == [None] * 4


LATE = [datetime.fromisoformat(f"{day}T23:30") for day in DAYS]


@pytest.mark.parametrize(
    "cells",
    [
        DAYS,
        LATE,
        [time.replace(tzinfo=timezone(timedelta(hours=-5))) for time in LATE],
        pd.Series(LATE).dt.tz_localize("America/New_York"),
        [DAYS[0], LATE[1], "1969-12-31", LATE[3]],
        [int(day.strftime("%Y%m%d")) for day in DAYS],
    ],
    ids=["dates", "times", "offset", "zone", "mixed", "integers"],
)
def test_typed_cells_count_by_their_date_as_stored(cells):
    feature = table_of(cells).features[0]
    assert feature.inputs().tolist() == list(map(feature.column.read, cells)) == NUMBERS


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.10.12"],
        ["12-34-56", "20-45-11"],
        ["20241399", "20240101"],
        ["2008-09", "2009-10"],
    ],
)
def test_lookalikes_are_not_dates(cells):
    assert column_of(cells).kind != "date"


def test_an_order_that_no_cell_shows_is_asked_for(save):
    texts = ["01/02/2024", "03/04/2024"]
    with pytest.raises(id3gen.Id3genError, match="--date-order dmy.*--ignore c"):
        table_of(texts)
    assert column_of(texts, date_order="mdy").format.codes == "%m/%d/%Y"
    assert column_of([t.replace("/", ".") for t in texts]).format.codes == "%d.%m.%Y"
    shown = save("a,b,y / 01/02/2024,02/13/2024,p / 03/04/2024,02/14/2024,q")
    assert prepare(shown, {}).table.columns[0].format.codes == "%m/%d/%Y"


JANUARY = [f"{day}/01/2024" for day in range(13, 30)]


@pytest.mark.parametrize("slip", ["TBD", "31/02/2024", 45296])
def test_a_slip_among_dates_is_missing(slip):
    table = table_of([*JANUARY, slip])
    feature = table.features[0]
    assert np.isnan(feature.inputs()).tolist() == [False] * 17 + [True]
    assert feature.column.read(slip) is None
    assert f"read as missing: '{slip}', in 1 row" in table.notes[0]


def test_a_slip_does_not_settle_the_order():
    with pytest.raises(id3gen.Id3genError, match="could start with the day"):
        table_of([f"{day}/1/2024" for day in range(1, 13)] + ["TBD"])


@pytest.mark.parametrize(
    "strays, reason",
    [
        (["01/13/2024"], "'01/13/2024' is not a date in the order dmy"),
        ([f"week {n}" for n in range(6)], "'week 0' is not a date"),
    ],
)
def test_dates_that_cannot_be_read_stop_only_a_user_who_asks_for_them(strays, reason):
    assert f"Left out 'c' ({reason}" in table_of(JANUARY + strays).notes[0]
    with pytest.raises(id3gen.Id3genError, match=f"index 17.*{reason}.*--ignore c"):
        table_of(JANUARY + strays, date_order="dmy")


def test_a_year_of_birth_is_not_put_in_the_future():
    notes = table_of(["5/13/85", "5/14/55", "5/15/01"]).notes
    assert "Left out 'c' ('5/14/55' could be in either century)" in notes[0]


def test_derived_columns_follow_their_date_and_agree_with_a_row():
    frame = pd.DataFrame({"seen": [*DAYS, None], "today": LATE[0], "y": [*"ababa"]})
    table = prepare(frame, {"as_of": "today"}).table
    assert [column.name for column in table.columns] == [
        *["seen", "days from seen to today", "weekday of seen", "month of seen"],
        *["today", "weekday of today", "month of today"],
    ]
    days, weekday, month = table.features[:3]
    assert np.array_equal(days.inputs(), [0, 114, 19728, -121, np.nan], equal_nan=True)
    for part in (weekday, month):
        shown = [*part.column.spellings, None]
        read = [part.column.read((number,)) for number in NUMBERS]
        assert [shown[code] for code in part.codes] == [*read, None]
    with pytest.raises(id3gen.Id3genError, match="not a column of dates"):
        prepare(frame.assign(today="now"), {"as_of": "today"})


def daily(rule, rows=400):
    days = pd.date_range("2021-06-01", periods=rows)
    return pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "y": rule(days)})


def test_a_tree_finds_a_cut_off_date_and_a_weekend():
    tree = id3gen.train(daily(lambda days: days.year < 2022))
    assert "day < 2022-01-01" in id3gen.compile(tree, "rules")
    tree = id3gen.train(daily(lambda days: days.day_of_week > 4))
    assert tree.n_leaves == 2 and tree.predict_one({"day": date(2030, 1, 5)})


def test_unique_dates_are_not_memorised():
    for rows in (30, 400):
        noise = np.random.default_rng(0).random(rows) < 0.5
        assert (
            id3gen.train(daily(lambda _, y=noise: y, rows).assign(c="k"), "y").n_leaves
            < 3
        )


def test_a_file_in_the_other_order_is_refused_unless_it_is_named(save):
    tree = id3gen.train(daily(lambda days: days.year < 2022))
    other = save("day,k / 01/02/2021,p / 12/31/2022,p")
    with pytest.raises(id3gen.Id3genError, match="line 3.*--date-order"):
        tree.predict(other)
    assert list(tree.predict(other, date_order="mdy")) == [True, False]
    assert list(tree.predict(save("day,k / 2021-12-31,p / 1 Jan 2022,p"))) == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    "spelling, cell, problem",
    [
        ("%m/%d/%Y", "3/14/45", "either century"),
        ("%m/%d/%y", "3/14/45", "either century"),
        ("%m/%d/%Y", "03.09.2024", "start with the day or the month.*--date-order"),
        ("%Y-%m-%d", "5 Jan 45", "either century"),
    ],
)
def test_a_format_vouches_for_no_other_spelling(save, spelling, cell, problem):
    days = pd.date_range("2021-06-01", periods=400)
    tree = id3gen.train(pd.DataFrame({"d": days.strftime(spelling), "y": days.year}))
    with pytest.raises(id3gen.Id3genError, match=problem):
        tree.predict(save(f"d,k / {cell},p"))
    with pytest.raises(id3gen.Id3genError, match="takes a date"):
        tree.predict_one({"d": cell})


def test_dates_that_may_start_with_a_short_year_are_not_guessed_at():
    texts = ["24-01-15", "24-02-20", "24-03-30"]
    assert "may start with the year" in table_of(texts).notes[0]
    assert column_of(texts, date_order="dmy").kind == "date"


def test_the_example_runs():
    printed = subprocess.check_output(
        [sys.executable, EXAMPLES / "dates.py"], text=True
    )
    assert "days from last_login to as_of" in printed and printed.endswith("lost\n")
