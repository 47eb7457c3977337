"""`--trees`: a sum of small trees, which reads as a table of points."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import need_module

import id3gen
from id3gen import Id3genError

SHELF = {"bad": -2.0, "fair": 0.0, "good": 3.0}


def shops(rows, seed=0, noise=0.5):
    """Five effects that add up, and a column of noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 20, (rows, 5)), columns=[*"abcde"])
    frame["shelf"] = random.choice([*SHELF], rows)
    effect = frame.shelf.map(SHELF) + 1.5 * (frame.a > 4) + 2.0 * (frame.a > 14)
    effect += 1.2 * (frame.b > 9) - 2.0 * (frame.c > 9) + 1.0 * (frame.d > 9)
    return frame.assign(sales=effect + random.normal(0, noise, rows))


def stockists(rows, seed=0):
    """The rarer class sorts first."""
    frame = shops(rows, seed, noise=1.5)
    return frame.assign(sales=np.where(frame.sales > 4, "high", "low"))


def splits(model):
    return [node for part in model.parts for node in part.nodes if node.column]


def test_effects_that_add_up_take_fewer_leaves_and_fit_better():
    rows, new = shops(1_000), shops(2_000, seed=1)
    tree, points = id3gen.train(rows), id3gen.train(rows, trees=10)
    assert points.n_leaves < tree.n_leaves / 2
    assert points.evaluate(new).rmse < min(0.55, tree.evaluate(new).rmse)
    assert points.importance.get("e", 0) < 0.02


def test_amounts_read_in_their_own_units_and_add_up_without_a_trace():
    points = id3gen.train(rows := shops(500, noise=0), number="sales", trees=10)
    assert points.predict(rows).tolist() == rows.sales.round(1).tolist()
    text = id3gen.compile(points, "rules")
    assert "Divide" not in text
    assert "IF b > 9 THEN +1.2 " in text or "IF b <= 9 THEN -1.2 " in text
    assert id3gen.verify(points, ["rules", "python"])


@pytest.mark.parametrize("positive", ["high", "low"])
def test_points_are_whole_and_count_toward_the_positive_class(positive):
    points = id3gen.train(stockists(1_500), trees=10, positive=positive)
    assert points.classes == ("high", "low")
    added = [n.answer for part in points.parts for n in part.nodes if not n.column]
    assert len(points.parts) > 2 and not any(own % 1 for own in added)
    assert f"The chance of {positive} is" in id3gen.compile(points, "rules")
    assert id3gen.verify(points, ["rules", "python", "sql"], dialect="sqlite")


def test_costs_move_the_cutoff_and_the_chances_still_hold():
    rows, new = stockists(2_000), stockists(4_000, seed=1)
    plain, dear = (id3gen.train(rows, trees=10, cost={"high": n}) for n in (1, 4))
    chances = dear.predict_proba(new)["high"]
    assert chances.equals(plain.predict_proba(new)["high"])
    assert chances.mean() == pytest.approx((new.sales == "high").mean(), abs=0.02)
    assert dear.predict(new).eq("high").equals(chances > 0.2)


@pytest.mark.parametrize("positive", ["high", "low"])
def test_a_policy_moves_the_cutoff(positive):
    rows, new = stockists(2_000), stockists(4_000, seed=1)
    within = id3gen.train(rows, trees=10, positive=positive, max_share="10%")
    assert within.sum and 0.05 < within.predict(rows).eq(positive).mean() <= 0.1
    sure = id3gen.train(rows, trees=10, positive=positive, min_precision="70%")
    is_flagged = sure.predict(new).eq(positive)
    least = max(0.7, rows.sales.eq(positive).mean())
    assert sure.predict_proba(new)[positive][is_flagged].min() > least
    assert new.sales[is_flagged].eq(positive).mean() > 0.7


def test_a_budget_that_reaches_no_riskier_rows_is_left_unspent_and_said():
    rows = stockists(2_000)
    points = id3gen.train(rows, trees=10, max_share="80%")
    chances = points.predict_proba(rows).high[points.predict(rows) == "high"]
    assert chances.min() > rows.sales.eq("high").mean()
    assert "budget is unspent" in points.notes[-1]


def test_cuts_and_an_order_hold():
    order = {"shelf": ["bad", "good", "fair"]}
    flags = {"cuts": {"a": [3, 12]}, "order": order, "monotone": {"shelf": "up"}}
    points = id3gen.train(rows := shops(800), trees=10, **flags)
    tests = [n.branches[0].test for n in splits(points) if n.column.name == "a"]
    assert points.sum and {test.high for test in tests} == {3, 12}
    good, fair = (points.predict(rows.assign(shelf=s)) for s in order["shelf"][1:])
    assert (good <= fair).all()


def test_a_column_of_many_values_must_earn_its_lists(random):
    rows = shops(1_500)
    rows.insert(0, "town", [f"town {n}" for n in random.integers(200, size=1_500)])
    points = id3gen.train(rows, category="town", trees=10)
    assert points.sum and "town" not in points.importance


@pytest.mark.parametrize("table", [shops, stockists])
@pytest.mark.parametrize("seed", range(3))
def test_monotone_holds_for_every_row_though_the_data_turn_back(table, seed):
    rows = table(800, seed)
    rows["a"] = rows.a.replace({9: 18, 18: 9, 19: 2}).mask(rows.index % 20 == 0)
    points = id3gen.train(rows, trees=10, monotone={"a": "up", "c": "down"})
    assert points.sum and dict(points.monotone) == {"a": "up", "c": "down"}
    for name, sign in (("a", 1), ("c", -1)):
        grid = pd.concat(rows[:200].assign(**{name: n}) for n in range(20))
        is_class = points.classes
        answers = points.predict_proba(grid).high if is_class else points.predict(grid)
        assert (sign * np.diff(answers.to_numpy().reshape(20, -1), axis=0) >= 0).all()


def test_limits_hold():
    rows = shops(1_000)
    assert len(id3gen.train(rows, trees=3).parts) == 3
    assert id3gen.train(rows, trees=10, max_leaves=7).n_leaves in (6, 7)
    stumps = id3gen.train(rows, trees=10, max_depth=1)
    assert len(splits(stumps)) == len(stumps.parts) > 1
    wide = id3gen.train(rows, trees=10, min_leaf=300)
    assert min(n.stats.rows for part in wide.parts for n in part.nodes) >= 300
    choosy, usual = (id3gen.train(rows, trees=10, min_gain=n) for n in (0.15, 0))
    assert choosy.sum and len(splits(choosy)) < len(splits(usual))
    assert splits(id3gen.train(rows, trees=10, first="d"))[0].column.name == "d"


def test_counts_are_rows_in_any_order():
    rows = stockists(600)
    counted = rows.assign(n=1 + rows.index % 3)
    repeated = rows.loc[rows.index.repeat(counted.n)].sample(frac=1, random_state=0)
    one = id3gen.train(counted, "sales", count="n", trees=10)
    assert one.sum and one == id3gen.train(repeated, trees=10)


def test_weights_choose_between_rows_that_disagree():
    rows = shops(600)
    both = pd.concat([rows.assign(w=9), rows.assign(sales=rows.sales + 10, w=1)])
    points = id3gen.train(both, "sales", weight="w", trees=10)
    assert (points.predict(rows) - rows.sales).mean() == pytest.approx(1, abs=0.2)


def test_an_unseen_category_can_be_refused(tmp_path):
    id3gen.train(shops(600), trees=10, unseen="error").save(tmp_path / "m.json")
    points, row = id3gen.load(tmp_path / "m.json"), dict.fromkeys("abcde", 1)
    assert points.sum and points.predict_one(row | {"shelf": None}) is not None
    with pytest.raises(Id3genError, match="no answer"):
        points.predict_one(row | {"shelf": "top"})


def test_one_deep_interaction_stays_one_tree(random):
    rows = pd.DataFrame(random.choice([*"xy"], (600, 6)), columns=[*"abcdef"])
    is_hit = (rows.a == rows.b) & (rows.c == "x") & (rows.d == "x")
    rows["y"] = is_hit ^ (random.random(600) < 0.01)
    assert id3gen.train(rows, trees=10) == id3gen.train(rows)


def test_noise_and_a_list_of_cases_stay_one_tree(random):
    noise = pd.DataFrame(random.normal(size=(300, 40))).add_prefix("x")
    assert id3gen.train(noise, trees=10).n_leaves == 1
    cases = pd.DataFrame(itertools.product("abc", "xyz"), columns=["p", "q"])
    cases["y"] = np.where((cases.p == "a") ^ (cases.q == "x"), "yes", "no")
    assert id3gen.evaluate(cases, trees=10).methods == ("classic",) * 5


def test_the_commands_take_it(cli):
    shops(500).to_csv("shops.csv", index=False)
    assert " trees." in cli("train", "shops.csv", "--trees", 9, "-o", "m.json").stderr
    assert "--trees 9" in cli("compile", "m.json", "-t", "rules").stdout
    page = cli("compile", "shops.csv", "--trees", 9, "-t", "html").stdout
    assert "The points" in page and "cross-validation" in page
    scores = [id3gen.evaluate("shops.csv", trees=n).r2 for n in (1, 9)]
    assert scores[0] < scores[1]


def test_the_estimators_take_it():
    need_module("sklearn")
    rows = stockists(800)
    X, y = rows.drop(columns="sales"), rows.sales
    model = id3gen.ID3Classifier(trees=10).fit(X, y)
    assert model.tree_.sum and model.score(X, y) > 0.8
    assert model.predict_proba(X)[y == "high", 0].mean() > 0.5
    amounts = shops(800).sales
    assert id3gen.ID3Regressor(trees=10).fit(X, amounts).score(X, amounts) > 0.95


@pytest.mark.parametrize(
    "flags, named",
    [
        ({"criterion": "gini"}, "--criterion"),
        ({"method": "classic"}, "--method classic"),
        ({"label": "shelf"}, "3 classes"),
    ],
)
def test_what_cannot_apply_is_refused_by_name(flags, named):
    with pytest.raises(Id3genError, match=named):
        id3gen.train(stockists(100), trees=5, **flags)


def test_a_large_table_is_fitted_on_a_sample_that_keeps_the_rare_class():
    rows = shops(70_000, noise=1.5)
    rows["e"], rows["sales"] = np.random.default_rng(1).random(70_000), rows.sales > 8
    points = id3gen.train(rows, trees=10)
    assert "on a sample of" in points.notes[-1] and points.n_rows < 30_000
    chance = points.predict_proba(rows)[True].mean()
    assert chance == pytest.approx(rows.sales.mean(), rel=0.15)
