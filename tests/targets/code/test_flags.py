"""--output, --rename and --trust-types. test_languages.py runs them in every language."""

import ast
from dataclasses import replace

import pytest
from code_samples import CHURN_TREE, stump
from models import random_list, random_sum
from support import TENNIS, assert_agrees, module_of, reports, tree_of

import id3gen
from id3gen.model.categories import Category
from id3gen.model.parts import Branch

ROW = {"contract": "monthly", "months": 3, "monthly_fee": 80, "autopay": False}


def test_one_output_is_bare_and_several_are_a_record():
    rule = CHURN_TREE.rule_for(ROW)
    bare = module_of(CHURN_TREE, output="probability:LEAVES")
    assert bare["predict"](ROW) == rule.probabilities[0] and "explain" not in bare
    record = module_of(CHURN_TREE, output=["label", "rule", "confidence"])
    assert record["predict"](ROW) == {
        "prediction": "leaves",
        "rule": rule.number,
        "confidence": rule.confidence,
    }


def test_a_renamed_column_is_read_by_its_new_name():
    predict = module_of(CHURN_TREE, rename={"months": "tenure"})["predict"]
    row = {name.replace("months", "tenure"): cell for name, cell in ROW.items()}
    assert predict(row) == CHURN_TREE.predict_one(ROW)
    with pytest.raises(KeyError, match="tenure"):
        predict(ROW)


def test_trusting_python_is_only_the_tree():
    code = id3gen.compile(id3gen.train(TENNIS), trust_types=True)
    nodes = ast.walk(ast.parse(code))
    assert [n.name for n in nodes if isinstance(n, ast.FunctionDef)] == ["predict"]
    assert len(code.splitlines()) < 25


def test_trusting_python_takes_codes_and_flags_as_numbers():
    tree = tree_of("c,b,y / 1,0,p / 1,1,q / 2,0,r / 2,1,r / 3,1,r", category="c")
    predict = module_of(tree, trust_types=True)["predict"]
    assert [predict({"c": 1, "b": b}) for b in (0, 1, False)] == ["p", "q", "p"]


def test_verify_takes_an_output_that_needs_no_column():
    tree = tree_of("x,y / 1,a / 2,b")
    assert "row[" not in id3gen.compile(tree, output="confidence")
    assert id3gen.verify(tree, "python", output="confidence")


def test_verify_reads_the_flags_from_the_file():
    flags = {"output": ["rule", "probability:stays"], "trust_types": True}
    flags["rename"] = {"months": 'a "b" \\ {c}', "contract": "合同"}
    text = id3gen.compile(CHURN_TREE, **flags)
    assert_agrees(CHURN_TREE, "python", text, all_leaves=True)
    (report,) = reports(CHURN_TREE, "python", text.replace('"rule": 1,', '"rule": 2,'))
    assert report.disagreements


@pytest.mark.parametrize(
    "model, flags, words",
    [
        (CHURN_TREE, {"output": "rule", "explain": True}, "--explain .* --output"),
        (CHURN_TREE, {"output": ["rule", "rule"]}, "--output .* 'rule'"),
        (CHURN_TREE, {"rename": {"month": "m"}}, "Did you mean 'months'"),
        (CHURN_TREE, {"rename": {"months": "autopay"}}, "--rename .* 'autopay'"),
        (random_sum(0, "logistic"), {"output": "rule"}, "--output rule needs"),
        (random_list(0, "amounts"), {"output": "confidence"}, "predicts amounts"),
    ],
)
def test_flags_that_make_no_sense_are_refused_by_name(model, flags, words):
    with pytest.raises(id3gen.Id3genError, match=words):
        id3gen.compile(model, "rust", **flags)


def test_only_values_that_go_their_own_way_are_guarded():
    ids = [f"Id{n}" for n in range(500)]
    tree = stump(Category("c", 0, {v: (v,) for v in ids}), frozenset(ids[:1]))
    root, *leaves = tree.nodes
    rest = Branch(frozenset(ids[1:]), root.otherwise)
    tree = tree.with_nodes([replace(root, branches=(*root.branches, rest)), *leaves])
    assert "Id499" not in id3gen.compile(tree)
    predict = module_of(tree)["predict"]
    assert predict({"c": "ID499"}) == "no"
    with pytest.raises(ValueError, match="should be 'Id0'"):
        predict({"c": "ＩＤ０"})
