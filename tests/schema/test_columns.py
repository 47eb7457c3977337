"""What each column is taken for."""

import ast

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from schema.tables import column_of, table_of
from support import frame_of

import id3gen
from id3gen.intake import prepare
from id3gen.model.numbers import Number
from id3gen.schema.table import Feature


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
        (["36 months", "60 months"], "number"),
        (["2WD", "4WD"], "category"),
        (["$5", " $-  "], "number"),
        (["t", "f"], "boolean"),
        (["f", "n"], "category"),
        (["yes", "no", "maybe"], "category"),
        (["1.2.3", "1.10.0"], "category"),
        (["may", "june"], "category"),
        (["1847", "-", "1840", "—"], "number"),
        (["+", "-"], "category"),
        (["0", "1", "NA", "1.0"], "boolean"),
        ([0.0, 1.0, None], "boolean"),
        ([0, 1, 2], "number"),
        (["3.1", "3.9", "3.10", "3.11"], "category"),
        (["3.1", "3.10", "4.95"], "number"),
        ([2**53, 2**53 + 1, 2**53], "category"),
        ([str(2**64), str(2**64 + 1), "5", "5"], "category"),
        ([f"{n * 37 % 1000:05}" for n in range(200)], "number"),
        ([f"{n * 37 % 100:05}" for n in range(400)], "number"),
        (["0123", *map(str, range(5000, 95000, 900))], "number"),
        ([f"{1001 + n % 40 * 613:05}" for n in range(400)], "category"),
        (pd.to_timedelta([1, 2, 5], "h"), "number"),
        ([True, False, None], "boolean"),
        ([1, "2", None], "number"),
        (pd.Categorical([10115, 20095]), "category"),
    ],
    ids=lambda value: str(value)[:40],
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
        column_of(many[:40]) is None
        and column_of(many[:12])
        and column_of(many[:30] * 2)
        and column_of(many, category="c")
    )
    assert id3gen.train(frame_of("id,y / 1,a / 2,b")).n_leaves == 2


@pytest.mark.parametrize(
    "name", ["EmployeeNumber", "cust_no", "ref", "ticket", "Kunde"]
)
def test_a_counter_is_left_out_by_its_values(name):
    assert column_of(range(1000, 1600, 3), name) is None
    assert column_of([*range(300), 299], name) is None
    assert column_of([f"{n:05}" for n in range(300)], name) is None
    assert column_of([n % 40 for n in range(300)], name)
    assert column_of([n / 4 for n in range(300)], name)


def test_unique_scores_are_no_counter():
    scores = np.random.default_rng(0).permutation(range(300, 851))
    assert column_of(scores, "fico") and column_of(sorted(scores[:200]), "fico")


def test_what_was_left_out_is_known_by_name():
    assert table_of([1, 2, 3], "id").left_out == {"id": "an identifier"}


def test_unique_measurements_and_the_steps_of_a_lookup_table_stay():
    assert column_of([n * n for n in range(100)], "reading")
    for name in ("x", "age", "year", "Weight (kg)", "floor_area"):
        assert column_of(range(1, 101), name)
    lookup = pd.DataFrame({"ticket": range(100), "y": [*"a" * 40, *"b" * 60]})
    assert id3gen.train(lookup).predict_one({"ticket": 40}) == "b"


def test_the_key_of_a_small_lookup_table_stays():
    codes = [first + second for first in "ABCD" for second in "VWXYZ"]
    names = [f"{code} land" for code in codes]
    assert column_of(codes) and column_of(names, "country")
    assert not column_of(names) and not column_of(codes, "id")
    assert column_of(range(-20, 60), "celsius")


@pytest.mark.parametrize("write", [int, "P{}".format])
def test_an_id_with_a_few_rows_each_is_left_out(write):
    visits = [write(n // 3) for n in range(300)]
    assert not column_of(visits, "patient_id")
    assert column_of(visits * 4, "store_id") and column_of(visits, "visit_number")


def test_a_padded_quantity_is_a_number():
    cells = [f"{n:03}" for n in range(18, 90)] * 3
    assert (column_of(cells, "age").kind, column_of(cells).kind) == (
        "number",
        "category",
    )


def test_free_text_is_left_out():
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
    with pytest.raises(id3gen.Id3genError, match="--missing=x"):
        table_of([*map(str, range(30)), *"x" * 60])


def test_rows_without_a_label_are_counted():
    tree = id3gen.train(frame_of("c,y / p,1 / q,0 / r, / s,? / t,NA"))
    assert (tree.n_rows, tree.classes) == (2, (0, 1))
    assert "Skipped 3 rows with no label." in tree.notes


@given(st.lists(st.floats() | st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-52, 5e-324])))
def test_numbers_are_coded_by_their_exact_rank(floats):
    feature = Feature(Number("x"), np.array(floats))
    feature.rank()
    finite_below = np.maximum(floats, -np.finfo(float).max)
    assert np.array_equal(feature.inputs(), finite_below, equal_nan=True)
    assert (feature.numbers[:-1] < feature.numbers[1:]).all()


def test_zero_and_one_are_shown_as_they_are_unless_a_number_is_asked_for():
    column = column_of([1, 0, 1])
    assert [column.read(c) for c in (True, "0", 1.0, "no")] == ["1", "0", "1", "0"]
    assert column_of([1, 0, 1], number="c").kind == "number"


@pytest.mark.parametrize("name, rows", [("late", 30), ("late_payments", 3)])
def test_a_count_that_was_only_zero_or_one_takes_five_as_one(name, rows):
    tree = id3gen.train(pd.DataFrame({name: [0, 0, 1] * rows, "y": [*"aab"] * rows}))
    assert [tree.predict_one({name: n}) for n in (0, 1, 5, True, False)] == [*"abbba"]


def test_zero_and_one_under_the_header_of_a_flag_are_a_boolean():
    assert column_of([0, 1] * 50, "has_children").kind == "boolean"


def test_a_textbook_table_of_codes_keeps_its_dict():
    table = frame_of(
        "F2-WORK,F3-HOME,y / 0,0,no / 0,0,no / 1,0,yes / 0,1,yes / 0,1,yes"
    )
    assert ast.literal_eval(id3gen.compile(id3gen.train(table), "dict")) == {
        "F3-HOME": {"0": {"F2-WORK": {"0": "no", "1": "yes"}}, "1": "yes"}
    }


def test_a_label_with_a_stray_full_stop_is_noted():
    tree = id3gen.train(frame_of("c,y / p,low / q,low. / r,high"))
    assert any("'low.' and 'low' are two values" in note for note in tree.notes)


def test_na_is_missing_among_words_where_it_is_among_numbers(save):
    def spelled(text, **flags):
        table = prepare(save(text), flags).table
        return list(table.features[1].column.spellings), table.classes

    from_r = "x,c,y / 1,EU,a / NA,NA,b / 2,US,NA / 5,US,b"
    assert spelled(from_r) == (["EU", "US"], ("a", "b"))
    assert spelled(from_r, category="c")[0] == ["EU", "NA", "US"]
    assert spelled(from_r.replace("NA,NA", ",NA")) == (
        ["EU", "NA", "US"],
        ("NA", "a", "b"),
    )


def test_gaps_are_recorded_as_they_were_written():
    assert column_of(["1", " ", "NA", "2", None]).gaps == ("", " ", "NA")
    assert column_of(["p", "?", "q"]).gaps == ("?",)
    assert column_of([1.5, -999, 2], missing="-999").gaps == ("-999",)
    assert column_of([1.5, 2]).gaps == column_of(["p", "q"]).gaps == ()
    assert column_of([1.0, 2, None]).is_whole and not column_of([1.5, 2]).is_whole


def test_under_a_count_only_a_named_identifier_is_left_out():
    towns = [f"t{n}" for n in range(60)]
    frame = pd.DataFrame({"id": range(60), "town": towns, "n": 9, "y": [*"ab"] * 30})
    assert [c.name for c in prepare(frame, {"count": "n"}).table.columns] == ["town"]


@pytest.mark.parametrize("name", ["follower_num", "FollowerNumber", "followers"])
@pytest.mark.parametrize("low, high", [(0, 50_000), (1_000, 10_000), (0, 150)])
def test_a_decisive_count_is_kept_under_any_header(name, low, high):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.integers(low, high, 600)})
    frame["noise"] = random.random(600)
    frame["y"] = frame[name] > high / 2
    assert list(id3gen.train(frame).importance) == [name]


def test_long_numbers_of_one_width_are_an_identifier():
    assert not column_of(range(10**7, 10**8, 300_000), "account_number")


@pytest.mark.parametrize(
    "cells",
    [
        ["500 g", "1 kg", "750 g", "2 kg"] * 20,
        ["330ml", "1.5L", "2L"],
        [f"{n} min" for n in range(30)] + ["2 hours"],
    ],
    ids=["mass", "volume", "time"],
)
def test_two_units_in_one_column_are_an_error_that_names_a_cell_of_each(cells):
    with pytest.raises(id3gen.Id3genError, match="column 'c'.* another unit than '"):
        table_of(cells)
    assert column_of(cells, category="c").kind == "category"


def test_names_that_end_in_other_letters_are_no_mixed_units():
    seats = [f"{row}{letter}" for row in range(1, 31) for letter in "ABCD"]
    assert column_of(seats * 3).kind == "category"
    assert column_of(["6 months", "1 year", "2 years"] * 5).kind == "category"
