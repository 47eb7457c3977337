import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from models import models, shaped_models
from support import CHURN, TENNIS, assert_agrees, chain, tree_of, trees

import id3gen
from id3gen.model import storage

SAVED = Path(__file__).parent / "saved"


@given(trees() | models() | shaped_models())
def test_a_model_comes_back_whole(tree):
    assert id3gen.Tree.of(storage.loads(storage.dumps(tree), "model")) == tree


def test_a_deep_model_needs_no_recursion(tmp_path):
    tree = chain(1100)
    tree.save(tmp_path / "m.json")
    assert id3gen.load(tmp_path / "m.json") == pickle.loads(pickle.dumps(tree)) == tree
    assert tree.n_leaves == 1100


def test_version_1_still_opens():
    """This file is never regenerated: it stands for the models that users have saved."""
    tree = id3gen.load(SAVED / "version-1.json")
    rows = [
        ({"plan": "BASIC", "fee": "n/k", "member": " yes"}, "gap"),
        ({"plan": "basic", "fee": 1200.5, "member": None}, "high"),
        ({"plan": "basic", "fee": 3, "member": None}, "low"),
        ({"plan": "pro", "fee": -999, "member": " yes"}, "in"),
        ({"plan": "pro", "fee": 3, "member": False}, "out"),
    ]
    assert [tree.predict_one(row) for row, _ in rows] == [label for _, label in rows]
    assert_agrees(tree, "python", all_leaves=True)


@pytest.mark.parametrize("name", ["1-booleans", "2-amounts", "2-classes"])
def test_a_released_version_keeps_every_answer_and_rule_number(name):
    """The answers were written down by the release that saved the model."""
    tree = id3gen.load(SAVED / f"version-{name}.json")
    lines = (SAVED / f"version-{name}.answers.jsonl").read_text("utf-8").splitlines()
    for row, *expected in map(json.loads, lines):
        rule = tree.rule_for(row)
        assert [rule.number, rule.label, rule.confidence, rule.rows] == expected
        assert type(rule.label) is type(expected[1])
    assert storage.loads(storage.dumps(tree), "m").rules == tree.rules


@pytest.mark.parametrize("shape", ["tree", "list", "sum"])
@pytest.mark.parametrize("version", [3, 4])
def test_later_versions_keep_the_answers_of_every_shape(version, shape):
    stem = f"version-{version}-{shape}"
    model = id3gen.load(SAVED / f"{stem}.json")
    lines = (SAVED / f"{stem}.answers.jsonl").read_text("utf-8").splitlines()
    assert model.shape == shape
    for row, answer in map(json.loads, lines):
        if answer is None:
            with pytest.raises(id3gen.Id3genError):
                model.predict_one(row)
        else:
            assert model.predict_one(row) == answer


def test_no_answer_depends_on_the_recipe_or_the_method():
    tree = tree_of("age,y" + " / <=30,a / 31-40,b / >40,b" * 30, method="pruned")
    record = json.loads(storage.dumps(tree))
    del record["recipe"]
    record["method"] = "imported"
    bare = storage.loads(json.dumps(record), "m")
    assert bare.guarded == tree.guarded != {}
    with pytest.raises(id3gen.Id3genError, match="takes a band"):
        bare.predict_one({"age": 35})


@pytest.mark.parametrize(
    "method, recipe, is_exact, refusing",
    [
        ("pruned", {"version": "0.3.0"}, False, {"age", "doors"}),
        ("pruned", {}, False, {"age"}),
        ("table", {"version": "0.3.0"}, False, {"age"}),
        ("imported", {}, True, set()),
    ],
)
def test_version_3_is_read_as_its_method_and_recipe_implied(
    method, recipe, is_exact, refusing
):
    rows = "age,doors,y / <=30,2,a / <=30,4,b / <=30,more,b / >30,2,c / >30,4,c"
    record = json.loads(storage.dumps(tree_of(rows, method="classic")))
    for column in record["columns"]:
        del column["refuses_numbers"]
    record |= {"version": 3, "method": method, "recipe": recipe}
    model = storage.loads(json.dumps(record), "m")
    assert [column.matches_exactly for column in model.inputs] == [is_exact] * 2
    assert set(model.banded) == refusing


def node(index, **changes):
    return lambda file: file["parts"][0]["nodes"][index].update(changes)


def branch(**changes):
    return lambda file: file["parts"][0]["nodes"][0]["branches"][0].update(changes)


def column(index, **changes):
    return lambda file: file["columns"][index].update(changes)


DAMAGE = {
    "unknown field `anwser`": node(1, anwser="no"),
    "in column 'outlook', the key 'typcal' is unknown": column(0, typcal="rain"),
    "the rule number 2 is there twice": node(1, rule=2),
    "at node 1, 1 is not a possible answer": node(1, answer=1),
    "at node 1, 'maybe' is not a possible answer": node(1, answer="maybe"),
    "at node 1, the id is out of order": node(1, id=7),
    "node 0 leads to 0, which is no later node": branch(to=0),
    "two branches lead to node 2": branch(to=2),
    "which is no later node": lambda file: file["parts"][0]["nodes"].pop(),
    "at node 0, 'nope' is none of the model's columns": node(0, column="nope"),
    "at node 0, 'outlook' has no value 'nope'": branch(**{"in": ["nope"]}),
    "at node 0, the value 'rain' is there twice": branch(**{"in": ["rain"]}),
    "takes a list of values, not a range": branch(**{"in": None, "above": 1}),
    "at node 1, each class needs its own sum": node(1, sums=[1]),
    "the probabilities must add up to 1": node(1, probabilities=[0.5, 0.6]),
    "got `str`": node(1, sums=["1", 2]),
    "missing required field `results`": lambda file: file.pop("results"),
    "got `array`": lambda file: file["parts"][0].update(nodes=[[]]),
    "a date cannot have spellings": column(0, kind="date"),
    "the kind must be one of": column(0, kind="text"),
    "the typical value 'fog' is none of its values": column(0, typical="fog"),
    "the profile has 2 quantiles": column(0, profile={"quantiles": [1, 2]}),
    "the spellings of 'true' must start with": lambda file: file["columns"][2][
        "spellings"
    ].update(true=["si"]),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_each_kind_of_damage_is_named(cli, save, message):
    record = json.loads(storage.dumps(id3gen.train(TENNIS)))
    DAMAGE[message](record)
    printed = cli("compile", save(json.dumps(record), "m.json"), status=2).stderr
    assert "m.json is a damaged model" in printed and message in printed


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"format": "id3gen-model", "version": 5}', "Upgrade id3gen"),
        ('{"format": "id3gen-model", "vers', "damaged"),
    ],
)
def test_other_json_is_reported(cli, save, text, message):
    assert message in cli("compile", save(text, "m.json"), status=2).stderr


def test_a_monotone_column_is_remembered():
    tree = id3gen.train(CHURN, monotone={"months": "down"})
    assert storage.loads(storage.dumps(tree), "m").monotone == (("months", "down"),)


def test_a_typical_date_outside_the_calendar_is_damage(cli, save):
    table = save("day,y / 2024-01-01,a / 2024-02-01,a / 2024-03-01,b / 2024-04-01,b")
    record = json.loads(storage.dumps(id3gen.train(table)))
    record["columns"][0]["typical"] = 1e30
    path = save(json.dumps(record), "m.json")
    assert "damaged model" in cli("compile", path, "-t", "html", status=2).stderr
