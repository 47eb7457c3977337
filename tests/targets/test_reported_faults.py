"""Faults that users have reported against similar tools, each as a small table."""

import math

import pytest
from support import assert_agrees, chain, module_of, tree_of

import id3gen

# The report, its table, and cells of the first column with the labels that they get.
CASES = {
    "m2cgen 168": ("x,y / 16777216,a / 16777217,b", {16777216: "a", 16777217: "b"}),
    "tidypredict 189": ("x,y / 1,a / 3,b", {2: "a", math.nextafter(2, 3): "b"}),
    "imodels 279": ("x,y / 1e-7,a / 3e-7,b", {2e-7: "a", 2.1e-7: "b"}),
    "emlearn 9": ("x,y / 0.2,a / 0.8,b", {0.5: "a", 0.6: "b"}),
    "treelite 8": ("x,y / 1,a / inf,b", {1: "a", math.inf: "b"}),
    "treelite 8, large": ("x,y / 1e308,a / 1.7e308,b", {1e308: "a", 1.7e308: "b"}),
    "tidypredict 288": ("x,y / 1,a / 2,a / 9,b", {None: "a", math.nan: "a"}),
    "tidypredict 288, mirror": ("x,y / 1,a / 8,b / 9,b", {None: "b", math.nan: "b"}),
    "tidypredict 415": ("c,y / p,a / q,b / q,b", {None: "b"}),
    "C5.0 39": ("c,y / p,a / ,b", {"": "b", "p": "a"}),
    "decision-tree-id3 4": ("c,y / p,a / q,b", {"z": "a"}),
    "growthbook 2186": ("c,y / O'Hare,a / end\\,b", {"O'Hare": "a", "end\\": "b"}),
    "C5.0 12": ('c,y / "p, q",a / p AND q,b / "p\nq",c', {"p AND q": "b", "p\nq": "c"}),
    "xgboost 9922": ('"size 6""",y / p,R&D <b> / q,b', {"p": "R&D <b>"}),
    "m2cgen 77": ("c,y / p,0 / q,2", {"q": 2}),
    "tidypredict 68": ("c,y / p,a / q,b / r,c", {"p": "a", "q": "b", "r": "c"}),
    "missingness alone": ("x,y / 1,a / 1,a / ,b", {None: "b", 5: "a"}),
}


@pytest.mark.parametrize("report", CASES)
def test_gives_the_right_label(report):
    table, labels = CASES[report]
    tree = tree_of(table, method="classic")
    name = tree.columns[0].name
    assert {cell: tree.predict_one({name: cell}) for cell in labels} == labels


@pytest.mark.parametrize("target", ["python", "sql", "rules", "javascript", "c"])
@pytest.mark.parametrize("report", CASES)
def test_artifacts_agree(report, target):
    assert_agrees(tree_of(CASES[report][0], method="classic"), target, all_leaves=True)


@pytest.mark.parametrize("target", ["python", "sql", "rules"])
@pytest.mark.parametrize("length", [12, 30, 101, 1100])
def test_chains(length, target):
    assert_agrees(chain(length), target, all_leaves=True)


def test_rule_text_keeps_a_threshold_exactly():
    assert "x > 2e-07" in id3gen.compile(tree_of(CASES["imodels 279"][0]), "rules")


def test_a_byte_order_mark_is_not_part_of_a_name(save):
    assert id3gen.train(save("\ufeffc,y / p,a / q,b")).columns[0].name == "c"


def test_xor_beside_a_constant_and_contradicting_rows_both_finish():
    assert (
        tree_of("k,a,b,y / z,0,0,n / z,0,1,p / z,1,0,p / z,1,1,n").training_score == 1
    )
    assert tree_of("c,y / p,a / p,b").predict_one({}) == "a"


def test_max_depth_of_one_is_one_split():
    assert tree_of("x,y / 1,a / 2,b / 3,a / 4,b", max_depth=1).n_leaves == 2


def test_labels_merge_where_probabilities_do_not():
    tree = tree_of("c,y / p,a / p,a / q,a / q,a / q,b", method="classic")
    assert "CASE" not in id3gen.compile(tree, "sql")
    assert "CASE" in id3gen.compile(tree, "sql", output="probability:b")
    assert module_of(tree, explain=True)["predict_proba"]({"c": "q"})["b"] == 1 / 3


def test_a_rule_has_one_interval_for_a_column():
    assert "2. IF 1.5 < x <= 2.5 THEN y = b" in id3gen.compile(chain(4), "rules")


def test_an_id_is_not_split_on_but_a_select_can_carry_it():
    tree = tree_of("id,c,y / 1,p,a / 2,q,b")
    assert [column.name for column in tree.columns] == ["c"]
    assert "SELECT\n  id,\n" in id3gen.compile(tree, "sql", table="t", keep="id")
