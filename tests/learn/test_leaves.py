"""What a leaf answers, and where thresholds and missing values lie."""

import math
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noisy_frame, tree_of

import id3gen
from id3gen.learn.statistics import with_stats
from id3gen.learn.thresholds import roundest, roundest_day
from id3gen.model import storage
from id3gen.model.dates import day_number
from id3gen.model.parts import Stats


@pytest.mark.parametrize("flags", [{}, {"balance": True}, {"method": "classic"}])
def test_answers_follow_from_the_figures_and_a_refit_changes_nothing(flags):
    frame = noisy_frame(500)
    tree = id3gen.train(frame, **flags)
    for rule in tree.rules.values():
        assert rule.label == tree.objective.answer(rule.sums)
        assert rule.label == tree.objective.answer(rule.probabilities)
    assert storage.dumps(tree.refit(frame, update_answers=True)) == storage.dumps(tree)


@given(
    st.lists(st.tuples(*[st.integers(0, 4)] * 3).filter(any), min_size=3, max_size=3)
)
def test_probabilities_are_never_certain_and_never_change_the_answer(sums):
    tree = tree_of("x,y" + " / 2,a / 3,b / 4,c" * 20, method="pruned")
    figures = {leaf: Stats(sum(own), own) for leaf, own in zip(tree.rules, sums)}
    for rule in with_stats(tree, figures).rules.values():
        assert 0 < min(rule.probabilities) <= max(rule.probabilities) < 1
        assert sum(rule.probabilities) == pytest.approx(1)
        assert tree.objective.answer(rule.probabilities) == rule.label


def test_a_table_of_prices_comes_back_exactly():
    prices = {"s": 0.07, "m": 19.99, "l": 20.01, "xl": 1_250_000.5}
    rows = [(size, kind, price) for size, price in prices.items() for kind in "pqr"]
    for copies in (1, 30):
        frame = pd.DataFrame(rows * copies, columns=["size", "kind", "price"])
        tree = id3gen.train(frame[1:], number="price")
        assert {
            size: tree.predict_one({"size": size, "kind": "q"}) for size in prices
        } == prices


def test_leaves_of_amounts_are_rounded_means(random):
    x = random.random(6_000)
    y = np.where(x > 0.5, 250_000, 120_000) + random.normal(0, 20_000, len(x))
    tree = id3gen.train(pd.DataFrame({"x": x, "y": y}))
    means = [round(y[side].mean(), -3) for side in (x <= 0.5, x > 0.5)]
    assert [rule.label for rule in tree.rules.values()] == means


def test_a_smooth_amount_gets_leaves_until_its_own_error_is_small(random):
    x = random.random(6_000)
    assert id3gen.train(pd.DataFrame({"x": x, "y": 10 * x})).training_score > 0.999


@pytest.mark.parametrize("rows", [300, 8_000])
def test_an_amount_of_pure_noise_gives_one_leaf(random, rows):
    frame = pd.DataFrame(random.lognormal(0, 2, (rows, 6))).add_prefix("x")
    assert id3gen.train(frame).n_leaves == 1


@pytest.mark.parametrize(
    "low, high, expected",
    [
        (5090, 5101, 5100),
        (5, 6, 5),
        (13, 17, 15),
        (-3, 40, 0),
        (0.31, 0.38, 0.35),
        (69.01, 69.96, 69.5),
        (-20.5, -20, -20.5),
        (1, math.inf, 1),
    ],
)
def test_a_threshold_is_the_roundest_number_in_the_gap(low, high, expected):
    assert roundest(low, high) == expected


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 3) | st.floats(0)
)
def test_the_roundest_number_parts_its_neighbours(low, step):
    high = max(low + step * math.ulp(low), math.nextafter(low, math.inf))
    assert low <= roundest(low, high) < high


@pytest.mark.parametrize(
    "low, high, first_above",
    [
        ("2021-10-20", "2022-03-05", "2022-01-01"),
        ("2021-12-31", "2022-01-01", "2022-01-01"),
        ("2022-01-01", "2022-02-20", "2022-02-01"),
        ("2022-05-10", "2022-05-13", "2022-05-12"),
    ],
)
def test_a_date_threshold_is_the_roundest_day(low, high, first_above):
    low, high, expected = (
        day_number(date.fromisoformat(day)) for day in (low, high, first_above)
    )
    assert roundest_day(low, high) + 1 == expected


def test_a_column_without_gaps_has_one_stand_in():
    tree = id3gen.train(noisy_frame(2_000).dropna())
    assert len(tree.columns) > 1
    assert tree.stand_ins.keys() == {column.name for column in tree.columns}


def test_extreme_numbers_fall_in_the_right_bins(random):
    odd = [np.nan, np.inf, -np.inf, 1e308, -1e308]
    x = np.append(random.lognormal(size=20_000).round(2), odd * 20)
    y = np.select([np.isnan(x), x > 30, x > 1.23], ["gap", "huge", "high"], "low")
    tree = id3gen.train(pd.DataFrame({"x": x, "y": y}))
    assert (tree.n_leaves, tree.training_score) == (4, 1)


def test_values_that_never_reach_a_split_join_the_many(random):
    old = random.random(6_000) < 0.5
    codes = random.integers(0, 30, 6_000) + 30 * old
    cabin = pd.Series([f"k{n}" for n in codes]).mask(random.random(6_000) < 0.5)
    y = np.where(old, "old", np.where(cabin.isna(), "a", "b"))
    tree = id3gen.train(pd.DataFrame({"old": old, "cabin": cabin, "y": y}), first="old")
    assert tree.predict_one({"old": False, "cabin": "k45"}) == "b"


def test_one_odd_row_in_thousands_gets_no_leaf(random):
    kind = np.append(random.choice([*"pq"], 8_000), "odd")
    y = np.append(random.normal(0, 200, 8_000), 1_100) + 1_000 * (kind != "p")
    tree = id3gen.train(pd.DataFrame({"kind": kind, "y": y}))
    assert tree.n_leaves == 2


@pytest.mark.parametrize("scale", [1, -1e-4, 1e6])
def test_rounding_moves_no_mean_by_over_a_hundredth(random, scale):
    prices = {"pen": 1.96, "book": 24.4, "car": 30_000}
    items = np.repeat(list(prices), 20)
    paid = [scale * prices[item] * random.uniform(0.6, 1.4) for item in items]
    frame = pd.DataFrame({"item": items, "paid": paid})
    for method in ("classic", "pruned"):
        for rule in id3gen.train(frame, method=method).rules.values():
            assert rule.label == pytest.approx(rule.sums[1] / rule.sums[0], rel=0.01)
            assert rule.label == float(f"{rule.label:.3g}")


def test_amounts_that_cancel_give_zero():
    assert tree_of("c,y / p,0.1 / p,0.2 / p,-0.3").predict_one({}) == 0


@pytest.mark.parametrize("flags", [{}, {"weight": "w"}])
def test_a_fixed_fee_stays_exact_among_noisy_amounts(random, flags):
    kinds = np.repeat(["fee", "car"], [30, 90])
    paid = np.where(kinds == "fee", 19.99, random.normal(30_000, 5_000, 120))
    frame = pd.DataFrame({"kind": kinds, "w": random.random(120) if flags else 1})
    tree = id3gen.train(frame.assign(paid=paid), **flags)
    assert tree.predict_one({"kind": "fee"}) == 19.99


@pytest.mark.parametrize("size", [300, 8_000])
def test_small_amounts_are_told_apart_beside_large_ones(size):
    random, usual = np.random.default_rng(0), {"pen": 2, "book": 25, "car": 30_000}
    rows = pd.DataFrame({"item": random.choice([*usual], size)})
    rows["price"] = rows["item"].map(usual) * random.uniform(0.7, 1.3, size)
    tree = id3gen.train(rows)
    found = {item: tree.predict_one({"item": item}) for item in usual}
    assert found == pytest.approx(usual, rel=0.05)
