"""What a cell means, in the interpreter, the generated Python and `Tree.predict` alike."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import module_of, tree_of, trees

from id3gen.verify.probes import probe_rows

GAPS = [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, "", "?"]
NUMBERS = "x,y / 0,low / 0.2,low / 0.6,high / 3,high / ,gap"
CASES = [
    (
        "x,y / p,p / 2,two / None,word / ,gap",
        {},
        "two",
        ["2", 2, 2.0, np.int8(2), Decimal("2.00")],
    ),
    ("x,y / p,p / 2,two / None,word / ,gap", {}, "gap", [*GAPS, "other", 2.5]),
    ("x,y / p,p / 2,two / None,word / ,gap", {}, "word", ["None"]),
    (
        "x,y / Yes,on / no,off / ,gap",
        {},
        "on",
        [True, np.True_, 1, 1.0, "1", "TRUE", "t", "Y"],
    ),
    ("x,y / Yes,on / no,off / ,gap", {}, "off", [False, 0, "0", "No", "F", "false"]),
    ("x,y / Yes,on / no,off / ,gap", {}, "gap", [*GAPS, "maybe", 2]),
    (
        NUMBERS,
        {},
        "low",
        [0.4, "0.4", " .4 ", "4e-1", "-1.", False, -math.inf, Decimal("0.4")],
    ),
    (
        NUMBERS,
        {},
        "high",
        [math.nextafter(0.4, 1), np.float32(0.4), "+1", True, math.inf],
    ),
    (NUMBERS, {}, "gap", [*GAPS, " ", "NA", "N/A", "null", "NaN"]),
    (NUMBERS, {"missing": ["-999", "n/k"]}, "gap", [-999, "-999.0", "n/k"]),
]


@pytest.mark.parametrize("table, flags, label, cells", CASES)
def test_cells(table, flags, label, cells):
    tree = tree_of(table, **flags)
    predict = module_of(tree)["predict"]
    for cell in cells:
        row = {"x": cell}
        by_column = tree.predict(pd.DataFrame([row])).item()
        assert [tree.predict_one(row), predict(row), by_column] == [label] * 3, repr(
            cell
        )


@pytest.mark.parametrize(
    "text", ["abc", "1_0", "inf", "nan", "1,5", "٣", "1e", "0x10", "1\n"]
)
def test_other_text_in_a_number_column_is_an_error(text):
    tree = tree_of(NUMBERS)
    for predict in (tree.predict_one, module_of(tree)["predict"]):
        with pytest.raises(ValueError):
            predict({"x": text})


def test_an_absent_column_is_an_error_on_every_path():
    tree = tree_of("c,d,y / p,u,a / p,v,a / q,u,b / q,v,c")
    with pytest.raises(ValueError, match="no column 'd'"):
        tree.predict_one({"c": "p"})
    with pytest.raises(KeyError, match="d"):
        module_of(tree)["predict"]({"c": "p"})


@pytest.mark.parametrize(
    "labels, expected",
    [("0 2", (0, 2)), ("10 -9", (-9, 10)), ("01 1", ("01", "1")), ("1 x", ("1", "x"))],
)
def test_labels_come_back_as_written(labels, expected):
    first, second = labels.split()
    assert tree_of(f"c,y / p,{first} / q,{second}").classes == expected


def test_a_single_row_is_refused_where_a_table_is_tidied():
    tree = tree_of("x,y / Male,m / Female,f / ,gap")
    for cell in ("MALE", "Male "):
        assert tree.predict(pd.DataFrame({"x": [cell]})).item() == "m"
        for predict in (tree.predict_one, tree.rule_for):
            with pytest.raises(ValueError, match=f"'{cell}'.* 'Male'"):
                predict({"x": cell})
    assert tree.predict_one({"x": "Malee"}) == "gap"


def test_spellings_that_training_saw_or_kept_apart_are_not_refused():
    table = "x,y / Gold,a / gold,b / Gold,a / Tin,c"
    assert tree_of(table).predict_one({"x": "gold"}) == "a"
    assert tree_of(table, keep_case=True).predict_one({"x": "gold"}) == "b"


def test_a_near_miss_is_refused_only_where_it_would_change_the_way():
    tree = tree_of("x,y" + " / Gold,a / Tin,b / Tin,b / Lead,b" * 30)
    assert tree.guarded == {"x": {"gold": ["Gold"]}}
    assert tree.predict_one({"x": "TIN "}) == "b"
    with pytest.raises(ValueError, match="'Ｇｏｌｄ'.* 'Gold'"):
        tree.predict_one({"x": "Ｇｏｌｄ"})


def test_a_boolean_may_have_outer_spaces():
    tree = tree_of("x,y / yes,a / no,b / no,b")
    assert [tree.predict_one({"x": x}) for x in (" Yes ", "yes\t", "ＹＥＳ")] == [
        "a"
    ] * 3


@given(trees())
def test_whole_columns_are_read_as_single_rows_are(tree):
    rows = probe_rows(tree)
    frame = pd.DataFrame([row | {"spare": 0} for row in rows], dtype=object)
    assert list(tree.predict(frame)) == [tree.predict_one(row) for row in rows]
