"""A distilled tree imitates its model, and says truly how well."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from support import assert_agrees

import id3gen
from id3gen.fitted.distilling import distil
from id3gen.model import storage


class Policy:
    """A model is anything that predicts."""

    def __init__(self, predict):
        self.predict = predict


def orders(rows=400, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "size": random.integers(0, 100, rows),
            "risk": random.random(rows).round(2),
            "shop": pd.Categorical(random.choice(["web", "app", "phone"], rows)),
            "day": pd.Timestamp("2024")
            + pd.to_timedelta(random.integers(0, 700, rows), "D"),
        }
    )


def distilled(teacher, frame, **flags):
    model, notes = distil(teacher, frame, **flags)
    return id3gen.Tree.of(storage.loads(storage.dumps(model), "the tree"), notes)


def test_a_score_that_never_repeats_is_kept():
    frame = orders(300).assign(fico=range(500, 800))
    tree = distilled(Policy(lambda rows: rows.fico > 660), frame)
    assert [column.name for column in tree.columns] == ["fico"]


def test_finds_a_policy_on_every_type_of_column():
    policy = Policy(
        lambda r: (r["size"] > 60) & (r.shop != "web") | (r.day.dt.day_of_week > 4)
    )
    tree, new = distilled(policy, orders()), orders(seed=1)
    assert tree.predict(new).tolist() == policy.predict(new).tolist()
    assert "100.0% of 80 held-out rows" in tree.notes[0]
    assert (tree.label, tree.n_rows, tree.classes) == ("prediction", 400, (False, True))
    assert_agrees(tree, "python")


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_a_forest_with_the_training_flags(kind):
    frame = orders().assign(y=lambda f: (f["size"] * f.risk // 30).astype(int))
    forest = kind(20, random_state=0).fit(frame[["risk", "size"]], frame.y)
    tree, new = distilled(forest, frame, label="y", max_leaves=8), orders(seed=1)
    assert tree.label == "y" and len(tree.rules) <= 8
    assert {column.name for column in tree.inputs} == {"risk", "size"}
    assert tree.objective.answer_type is (
        int if kind is RandomForestClassifier else float
    )
    assert (
        np.abs(tree.predict(new) - forest.predict(new[["risk", "size"]])).mean() < 0.2
    )


def test_fidelity_is_of_rows_that_the_tree_never_saw():
    coin = Policy(
        lambda r: np.where(pd.util.hash_array(r.risk.to_numpy()) % 2, "a", "b")
    )
    frame = pd.DataFrame({"risk": np.random.default_rng(0).random(250)})
    tree = distilled(coin, frame, method="classic", max_leaves=500, min_leaf=1)
    assert tree.training_score > 0.8
    assert float(re.search(r"([\d.]+)%", tree.notes[0])[1]) < 70


def test_the_true_label_is_no_input():
    policy = Policy(lambda rows: rows.y)
    policy.feature_names_in_ = ["size", "y"]
    frame = orders().assign(y=lambda rows: rows["size"] > 50)
    assert [c.name for c in distilled(policy, frame, label="y").inputs] == ["size"]


def test_counts_and_ignored_columns():
    frame = orders().assign(n=[0, 3] * 200)
    policy = Policy(lambda rows: (rows["size"] > 50) & (rows.risk > 0.1))
    tree = distilled(policy, frame, count="n", ignore="risk")
    assert tree.n_rows == 600 and "risk" not in [c.name for c in tree.columns]


@pytest.mark.parametrize(
    "teacher, frame, message",
    [
        ("model.pkl", orders(), "predict method"),
        (Policy(len), "orders.csv", "DataFrame"),
        (Policy(len), orders(5), "at least 10 rows"),
        (Policy(lambda rows: np.ones((len(rows), 2))), orders(), "one class or amount"),
    ],
)
def test_refusals(teacher, frame, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        distil(teacher, frame)


def test_it_imitates_the_chances_and_says_what_of():
    frame = orders(1_000)[["risk", "size"]]
    is_bad = np.random.default_rng(0).random(1_000) < 0.3 * frame.risk
    teacher = LogisticRegression().fit(frame, np.where(is_bad, "bad", "good"))
    assert set(teacher.predict(frame)) == {"good"}
    tree = distilled(teacher, frame, label="loan")
    wanted = teacher.predict_proba(frame)[:, 0]
    assert abs(tree.predict_proba(frame).bad - wanted).mean() < 0.03 < wanted.std()
    assert tree.recipe.imitates == "LogisticRegression"
    for target in ("rules", "html"):
        assert "imitates a fitted LogisticRegression" in id3gen.compile(tree, target)
    assert "right answer" not in id3gen.compile(tree, "html")
    assert not tree.refit(frame.assign(loan=teacher.predict(frame))).recipe.imitates


def test_an_imitation_is_set_against_the_models_chances_and_not_its_answers():
    frame = orders()[["risk"]]
    is_bad = np.random.default_rng(0).random(400) < 0.05 + 0.55 * frame.risk
    frame = frame.assign(loan=np.where(is_bad, "bad", "ok"))
    teacher = LogisticRegression().fit(frame[["risk"]], frame.loan)
    tree = distilled(teacher, frame, label="loan")
    assert not tree.evaluate(frame).outcomes
    rules = id3gen.compile(tree, "rules", test=frame)
    stated = float(rules.split("The mean chance of loan = bad is ")[1].split("%")[0])
    assert stated == pytest.approx(100 * is_bad.mean(), abs=2)
    assert "% in training)" not in rules


def test_a_models_own_cutoff_is_kept():
    frame = orders()[["risk"]]
    is_bad = np.random.default_rng(0).random(400) < 0.4 * frame.risk
    teacher = FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    tree = distilled(teacher.fit(frame, is_bad), frame)
    assert (tree.predict(frame) == teacher.predict(frame)).mean() > 0.98


def test_among_many_classes_the_answers_count_beside_the_chances():
    """The chances vary far more with `risk`, but `size` decides the answer."""

    def chances(rows):
        shares = np.zeros((len(rows), 4))
        shares[:, 2], shares[:, 3] = 0.3 * (rows.risk > 0.5), 0.3 * (rows.risk <= 0.5)
        shares[:, 0] = np.where(rows["size"] > 50, 0.36, 0.34)
        shares[:, 1] = 0.7 - shares[:, 0]
        return shares

    teacher = Policy(lambda rows: chances(rows).argmax(axis=1))
    teacher.classes_, teacher.predict_proba = np.arange(4), chances
    tree = distilled(teacher, orders(), max_leaves=2)
    assert "100.0% of 80 held-out rows" in tree.notes[0]
