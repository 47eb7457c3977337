"""What each column is taken for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import frame_of

import id3gen
from id3gen.model.numbers import Number
from id3gen.schema.table import number_feature
from id3gen.training import prepare


def table_of(cells, name="c", **flags):
    """A table of this column and one other."""
    frame = pd.DataFrame({name: cells, "other": "k"})
    return prepare(
        frame.assign(y=["ab"[n % 2] for n in range(len(cells))]), flags
    ).table


def column_of(cells, name="c", **flags):
    column = table_of(cells, name, **flags).features[0].column
    return None if column.name == "other" else column


@pytest.mark.parametrize(
    "cells, kind",
    [
        (["1", " 2.5", "", "?", "NA", "n/a", "NULL", "#N/A"], "number"),
        (["01234", "20500"], "category"),
        (["2", "3", "4", "5more"], "category"),
        (["0", "1", "2", "0", "1", "3+"], "category"),
        (["2", "4", "more"] * 30, "category"),
        (["$5", "€5"], "category"),
        (["Yes", "NO", "y", ""], "boolean"),
        (["TRUE", "FALSE", "NA"], "boolean"),
        (["true", "false", "NULL"], "boolean"),
        (["Market 12", "Junior 14"], "category"),
        (["36 months", "60 months"], "category"),
        (["$5", " $-  "], "number"),
        (["t", "f"], "boolean"),
        (["f", "n"], "category"),
        (["yes", "no", "maybe"], "category"),
        (["1.2.3", "1.10.0"], "category"),
        (["may", "june"], "category"),
        ([True, False, None], "boolean"),
        ([1, "2", None], "number"),
        (pd.Categorical([10115, 20095]), "category"),
    ],
    ids=str,
)
def test_kinds(cells, kind):
    assert column_of(cells).kind == kind


@pytest.mark.parametrize(
    "cells, shown",
    [
        (["NA", "EU", "None", "none", "none"], ["EU", "NA", "none"]),
        (["Red", "red ", " RED", "red", "blue"], ["blue", "red"]),
        (["café", "cafe\u0301", "cafe"], ["cafe", "café"]),
        (["a", "A", "Aa", "aa"], ["A", "Aa", "a", "aa"]),
        (["AaBb", "aabb", "AABB"], ["AABB", "AaBb", "aabb"]),
        (["male", "ｍａｌｅ", "male"], ["male"]),
        (["2", "2.0", "x"], ["2", "x"]),
    ],
    ids=str,
)
def test_spellings(cells, shown):
    column = column_of(cells)
    assert list(column.spellings) == shown
    assert all(column.read(cell) for cell in cells)


def test_merged_spellings_are_noted_and_can_be_kept_apart():
    assert (
        "'Red', 'red' are all read as 'red'" in table_of(["red", "Red", "red"]).notes[0]
    )
    assert list(column_of(["red", "Red"], keep_case=True).spellings) == ["Red", "red"]


def test_labels_are_shown_in_their_commonest_spelling():
    assert id3gen.train(frame_of("c,y / p,Yes / p,yes / p,Yes  / q,No")).classes == (
        "No",
        "Yes",
    )


@pytest.mark.parametrize(
    "name", ["id", "PassengerId", "customerID", "user_id", "编号", "", "No."]
)
def test_a_unique_column_under_an_id_header_is_left_out(name):
    assert column_of([1, 2, 3], name) is None
    assert "an identifier" in table_of([1, 2, 3], name).notes[0]
    assert column_of([1, 2, 2], name)


@pytest.mark.parametrize(
    "name", ["month", "x", "key", "paid", "humidity", "heat index", "day"]
)
def test_a_real_feature_that_is_unique_is_kept(name):
    assert column_of(list(range(1, 13)), name).kind == "number"
    assert column_of([*"pqrs"], name).kind == "category"


def test_other_identifiers():
    many = [f"k{n}" for n in range(60)]
    assert column_of(many) is None and column_of(["D1", "D2", "D3"], "Day") is None
    assert (
        column_of(many[:50])
        and column_of(many[:30] * 2)
        and column_of(many, category="c")
    )
    assert id3gen.train(frame_of("id,y / 1,a / 2,b")).n_leaves == 2


@pytest.mark.parametrize(
    "date",
    [
        *["2024-01-{}", "{}/01/2024", "1/{}/24", "{}.01.2024", "2024/1/{}", "202401{}"],
        *["{} Jan 2024", "January {}, 2024", "{}-Jan-24", "2024年1月{}日"],
        *["2024-01-{}T10:30:00+01:00", "1/{}/2024 3:05 PM"],
    ],
)
def test_dates_are_left_out(date):
    table = table_of([date.format(day) for day in (11, 12, 12, 13)])
    assert "'c' (dates)" in table.notes[0]


def test_typed_dates_and_free_text_are_left_out():
    assert column_of(pd.to_datetime(["2024-01-05", "2024-01-05", None])) is None
    notes = table_of([f"the parcel came {n} days late again" for n in range(4)]).notes
    assert "free text" in notes[0]


def test_a_stray_word_is_named_with_the_flags_that_settle_it(cli, save):
    path = save("x,y / 1.5,a / 2,a / unknown,b / 4,b")
    message = cli("compile", path, status=2).stderr
    for part in (
        "line 4",
        "column 'x'",
        "'unknown'",
        "--category x",
        "--missing=unknown",
    ):
        assert part in message
    assert id3gen.train(path, missing="unknown").predict_one({"x": "unknown"}) == "b"
    assert id3gen.train(path, category="x").columns[0].kind == "category"


def test_a_word_in_most_rows_of_a_number_column_is_named_too():
    with pytest.raises(id3gen.Id3genError, match="--missing=-"):
        table_of([*map(str, range(30)), *"-" * 60])


def test_rows_without_a_label_are_counted():
    tree = id3gen.train(frame_of("c,y / p,1 / q,0 / r, / s,? / t,NA"))
    assert (tree.n_rows, tree.classes) == (2, (0, 1))
    assert "Skipped 3 rows with no label." in tree.notes


@given(st.lists(st.floats() | st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-52, 5e-324])))
def test_numbers_are_coded_by_their_exact_rank(floats):
    feature = number_feature(Number("x"), np.array(floats))
    feature.rank()
    finite_below = np.maximum(floats, -np.finfo(float).max)
    assert np.array_equal(feature.inputs(), finite_below, equal_nan=True)
    assert (feature.numbers[:-1] < feature.numbers[1:]).all()
