import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from models import models, shaped_models
from support import CHURN, TENNIS, assert_agrees, chain, trees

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
def test_version_3_keeps_the_answers_of_every_shape(shape):
    model = id3gen.load(SAVED / f"version-3-{shape}.json")
    lines = (SAVED / f"version-3-{shape}.answers.jsonl").read_text("utf-8").splitlines()
    rows, answers = zip(*map(json.loads, lines))
    assert model.shape == shape and tuple(map(model.predict_one, rows)) == answers


DAMAGE = {
    "a misspelled key": lambda m: m["parts"][0]["nodes"][1].update(anwser="no"),
    "a misspelled column key": lambda m: m["columns"][0].update(typcal="rain"),
    "a rule number twice": lambda m: m["parts"][0]["nodes"][1].update(rule=2),
    "a number for a class": lambda m: m["parts"][0]["nodes"][1].update(answer=1),
    "a cycle": lambda m: m["parts"][0]["nodes"][0]["branches"][0].update(to=0),
    "a lost node": lambda m: m["parts"][0]["nodes"].pop(),
    "an unknown column": lambda m: m["parts"][0]["nodes"][0].update(column="nope"),
    "an unknown value": lambda m: m["parts"][0]["nodes"][0]["branches"][0].update(
        {"in": ["nope"]}
    ),
    "overlapping tests": lambda m: m["parts"][0]["nodes"][0]["branches"][0].update(
        {"in": ["rain"]}
    ),
    "a threshold on text": lambda m: m["parts"][0]["nodes"][0].update(
        branches=[{"above": 1, "to": 1}]
    ),
    "an unknown label": lambda m: m["parts"][0]["nodes"][1].update(answer="maybe"),
    "short counts": lambda m: m["parts"][0]["nodes"][1].update(sums=[1]),
    "text for a count": lambda m: m["parts"][0]["nodes"][1].update(sums=["1", 2]),
    "no classes": lambda m: m.pop("results"),
    "a list for nodes": lambda m: m["parts"][0].update(nodes=[[]]),
    "an unknown kind": lambda m: m["columns"][0].update(kind="date"),
    "other boolean words": lambda m: m["columns"][2]["spellings"].update(true=["si"]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_reported(cli, save, damage):
    record = json.loads(storage.dumps(id3gen.train(TENNIS)))
    DAMAGE[damage](record)
    path = save(json.dumps(record), "m.json")
    assert "m.json is a damaged model" in cli("compile", path, status=2).stderr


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
