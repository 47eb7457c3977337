"""`--target c --fast` gives the model's answers through the same function."""

import re

import numpy as np
import pandas as pd
import pytest
from models import SUMS, random_sum
from support import CHURN, assert_agrees, need_module

import id3gen
from id3gen.lower import lookup

WITHOUT_DATES = ["plan", "doors", "member", "senior", "age", "score", "income"]


def tables_and_trees(model):
    code = id3gen.compile(model, "c", fast=True)
    return [
        len(re.findall(rf"(?m)^static \w+ predict_{kind}_\d+\(", code))
        for kind in ("trees", "tree")
    ]


@pytest.mark.parametrize("kind", sorted(SUMS.keys() - {"points"}))
def test_every_link_and_type_of_column(kind):
    model = random_sum(3, kind, parts=9, splits=7, names=WITHOUT_DATES)
    assert tables_and_trees(model) == [1, 0]
    assert_agrees(model, "c", fast=True)


def test_parts_that_do_not_fit_keep_their_branches_and_their_turn(monkeypatch):
    monkeypatch.setattr(lookup, "_MOST_TREES", 3)
    model = random_sum(1, "softmax", parts=24, splits=2)
    assert min(tables_and_trees(model)) > 1
    assert_agrees(model, "c", fast=True)


def test_a_learned_sum_keeps_its_function_and_its_guards():
    model = id3gen.train(CHURN, trees=3)
    plain, fast = (id3gen.compile(model, "c", fast=flag) for flag in (False, True))
    function = r"(?s)\nstatic inline [^\n]*predict(?:_explain)?\(\n.*?\)\n"
    assert re.findall(function, plain) == re.findall(function, fast) != []
    assert_agrees(model, "c", fast=True)


def test_trees_of_64_leaves_with_missing_values_and_many_categories():
    lightgbm, random = need_module("lightgbm"), np.random.default_rng(0)
    rows = pd.DataFrame(random.random((2_000, 3)), columns=[*"abc"]).mask(
        lambda x: x < 0.1
    )
    rows["town"] = pd.Categorical([f"città {n}" for n in random.integers(0, 40, 2_000)])
    settings = {"num_leaves": 64, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
    fitted = lightgbm.LGBMRegressor(n_estimators=40, **settings)
    model = id3gen.from_sklearn(fitted.fit(rows, random.random(2_000)), rows)
    assert "uint64_t predict_trees_1_masks" in id3gen.compile(model, "c", fast=True)
    assert_agrees(model, "c", fast=True)


def test_the_tables_grow_in_step_with_the_nodes():
    ensemble, random = need_module("sklearn.ensemble"), np.random.default_rng(0)
    rows = pd.DataFrame(random.random((300, 2)), columns=[*"ab"])

    def size(trees):
        fitted = ensemble.ExtraTreesRegressor(trees, max_depth=2, random_state=0)
        model = id3gen.from_sklearn(fitted.fit(rows, rows.a * rows.b), rows)
        return len(id3gen.compile(model, "c", fast=True))

    assert size(1_000) < 4.4 * size(250)
