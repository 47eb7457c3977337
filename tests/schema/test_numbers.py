"""Numbers are read as they were meant, and their format is recorded as it was written."""

import sqlite3
from contextlib import closing, suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from schema.tables import column_of, table_of

import id3gen
from id3gen.intake import prepare
from id3gen.model.numbers import NumberFormat
from id3gen.read.cells import cells_of_objects
from id3gen.schema.numbers import NumberCells, written


@pytest.mark.parametrize(
    "texts, values, format",
    [
        (["1.5", "-2e3", "+.5"], [1.5, -2000, 0.5], None),
        (["$7,670", "$464", "-$1.50"], [7670, 464, -1.5], (".", ",", "$")),
        (["7.804", "464", "+1.200", "2,5"], [7804, 464, 1200, 2.5], (",", ".")),
        (["1,5", "2"], [1.5, 2], (",",)),
        (["1\u00a0200,50 €", "3 €"], [1200.5, 3], (",", "\u00a0", "", " €")),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3], (".", "'", "CHF ")),
        (["45%", "0", "2.5%"], [45, 0, 2.5], (".", "", "", "%")),
        (["39.1 mm", "40 mm"], [39.1, 40], (".", "", "", " mm")),
        (["￥900", "￥1,000.5"], [900, 1000.5], (".", ",", "￥")),
    ],
    ids=str,
)
def test_the_column_reads_its_own_training_text(texts, values, format):
    table = table_of(texts)
    feature = table.features[0]
    assert feature.column.format == (format and NumberFormat(*format))
    assert feature.inputs().tolist() == [*map(feature.column.read, texts)] == values
    assert not table.notes


@pytest.mark.parametrize(
    "text, value",
    [
        ("($1,200.5)", -1200.5),
        ("30-", -30),
        ("−4", -4),
        ("１２", 12),
        ("1,23,456", 123456),
    ],
)
def test_what_no_format_expresses_is_read_from_a_table_and_refused_in_a_row(
    text, value
):
    table = table_of([text, "2.5"])
    assert table.features[0].inputs()[0] == value
    assert "artifacts cannot read" in table.notes[0]
    with pytest.raises(id3gen.Id3genError, match="takes a number"):
        table.features[0].column.read(text)


PIECES = [
    *"00123456789",
    *"..,,",
    *"-+ e$€%()'−１",
    "000",
    "250",
    "inf",
    " kg",
    "k",
    " Mio.",
    "NA",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
NUMBERS = st.from_regex(
    r"[-+]?\$?[0-9]{1,3}([., ][0-9]{3}){0,2}([.,][0-9]{1,3})?", fullmatch=True
)


@given(st.lists(TEXTS | NUMBERS, min_size=1, max_size=30), st.sampled_from(".,"))
def test_reading_by_shapes_equals_reading_each_text(texts, mark):
    forms = map(written, texts)
    expected = [
        float(form.plain[form.mark(mark)]) if form else np.nan for form in forms
    ]
    cells = cells_of_objects(texts)
    floats = NumberCells(cells, (), trusts_points=mark == ".").floats(mark)
    assert np.array_equal(cells.spread(floats), expected, equal_nan=True)


@given(st.lists(NUMBERS, min_size=2, max_size=5), st.sampled_from([".", ",", None]))
def test_a_column_never_reads_its_training_text_as_another_number(texts, mark):
    try:
        feature = table_of(texts, number="c", decimal=mark).features[0]
    except id3gen.Id3genError:
        return
    for text, value in zip(texts, feature.inputs()):
        with suppress(id3gen.Id3genError):
            assert feature.column.read(text) == value


def test_decimals_keep_their_values_beside_decimal_commas(tmp_path):
    exact = [Decimal("1.250"), Decimal("8.750"), None]
    columns = {"w": exact, "t": ["1,5", "2,5", "3,5"], "y": [*"aba"]}
    pq.write_table(pa.table(columns), path := tmp_path / "rows.parquet")
    for data in (path, pd.DataFrame(columns)):
        feature = prepare(data, {}).table.features[0]
        assert feature.inputs()[:2].tolist() == [1.25, 8.75]
        assert feature.column.format is None


def test_a_typed_number_among_texts_is_not_parsed():
    feature = table_of([1.125, "1.125", "2,5", True]).features[0]
    assert feature.inputs().tolist() == [1.125, 1125, 2.5, 1]


def test_pieces_of_different_types_keep_their_values(tmp_path):
    big = [2**53, 2**53 + 1] * 2 + [None, 7]
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"c": big, "y": [*"ababaa"]}), path, row_group_size=4)
    assert id3gen.train(path).predict_one({"c": 2**53 + 1}) == "b"


def test_another_currency_among_many_amounts_is_named():
    with pytest.raises(id3gen.Id3genError, match=r"'€5' is not a number in \$"):
        column_of([f"${n}" for n in range(30)] + ["€5"])


@pytest.mark.parametrize(
    "text, value",
    [
        ("45k", 45e3),
        ("$1.1 million", 1.1e6),
        ("5 Mio. €", 5e6),
        ("5 lakh", 5e5),
        ("$1MM", 1e6),
        ("£2m", 2e6),
        ("1.5M EUR", 1.5e6),
        ("3万", 3e4),
        ("3万元", 3e4),
        ("3千元", 3e3),
        ("2 Billion", 2e9),
    ],
)
def test_a_magnitude_counts_and_no_row_takes_it_for_a_unit(text, value):
    feature = table_of([text, text]).features[0]
    assert feature.inputs()[0] == feature.column.read(value) == value
    with pytest.raises(id3gen.Id3genError, match="takes a number"):
        feature.column.read(text)


def test_a_tree_of_abbreviated_numbers_takes_them_in_full(save):
    tree = id3gen.train(save("pay,y / 20k,lo / 50k,lo / 90k,hi / 1.2 million,hi"))
    assert tree.predict_one({"pay": 45000}) == "lo"
    new = save("pay / 45000 / 45k / 0.1 Mio", "new.csv")
    assert list(tree.predict(new)) == ["lo", "lo", "hi"]


@pytest.mark.parametrize(
    "texts",
    [
        ["1MM", "2MM"],
        ["45K", "9K"],
        ["$5 juta", "$7 juta"],
        ["5 milioni", "7 milioni"],
        ["1.5m", "2m", "900k"],
    ],
)
def test_a_letter_that_may_multiply_is_refused(texts):
    with pytest.raises(id3gen.Id3genError, match="multiply.*--category c"):
        table_of(texts)


def test_a_salary_is_not_in_metres():
    with pytest.raises(id3gen.Id3genError, match="'1.5m' could be a unit"):
        table_of(["1.5m", "2m"], "salary")


@pytest.mark.parametrize(
    "unit",
    [" kg", "km", "m", " m/s", " mm", " L", "千克", " MB", " K", " months", " miles"],
)
def test_a_real_unit_is_no_magnitude(unit):
    feature = table_of([f"36{unit}", f"60{unit}"], "temperature").features[0]
    assert (
        feature.inputs().tolist() == [36, 60] and feature.column.read(f"7{unit}") == 7
    )


@pytest.mark.parametrize(
    "delimiter, cheap", [(";", "810"), (";", "1.001"), (",", "810")]
)
def test_points_in_latitudes_do_not_make_prices_fractions(save, delimiter, cheap):
    text = f"preis;lat;y / 2.550;48.47999;hi / {cheap};48.125;lo / 1.911;48.8018;hi"
    path = save(text.replace(";", delimiter))
    with pytest.raises(id3gen.Id3genError, match="'2.550'.*--decimal"):
        id3gen.train(path, method="classic")
    prices, latitudes = prepare(
        path, {"decimal": ",", "method": "classic"}
    ).table.features
    assert (prices.inputs()[0], latitudes.inputs()[1]) == (2550, 48.125)
    tree = id3gen.train(path, decimal=",", ignore="preis", method="classic")
    assert list(tree.predict(path, decimal=",")) == ["hi", "lo", "hi"]


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_comma_after_a_dollar_sign_parts_thousands(save, delimiter):
    path = save("price;y / $760,000;a / $95,500;b".replace(";", delimiter))
    assert prepare(path, {}).table.features[0].inputs().tolist() == [760_000, 95_500]


def test_sql_gives_no_answer_for_a_minus_sign_that_it_cannot_read():
    tree = id3gen.train(pd.DataFrame({"x": ["−9", "−1", "5"], "y": [*"abb"]}))
    query = id3gen.compile(tree, "sql", dialect="sqlite", table="t")
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t AS SELECT '−9' AS x UNION ALL SELECT '-9'")
        assert [row[-1] for row in db.execute(query)] == [None, "a"]
