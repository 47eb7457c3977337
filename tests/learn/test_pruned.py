"""The default method: small trees for samples, exact ones for decision tables."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import CHURN, TENNIS, noisy_frame, tree_of

import id3gen
from id3gen.model import storage


@pytest.fixture
def random():
    return np.random.default_rng(7)


def used(tree):
    return [column.name for column in tree.columns]


def test_auto_reproduces_a_full_product_of_values(random):
    frame = pd.DataFrame(itertools.product(*["pqrs"] * 4), columns=[*"abcd"])
    frame["y"] = random.choice(["u", "v"], len(frame))
    tree = id3gen.train(frame)
    assert (tree.method, tree.training_score) == ("classic", 1)
    assert id3gen.train(frame[1:]).method == "pruned"


def test_auto_prunes_contradictions_and_samples():
    assert tree_of("c,y / p,a / p,b / q,b").method == "pruned"
    assert id3gen.train(CHURN).method == "pruned"


def test_a_noise_free_rule_comes_back_exactly(random):
    rows = 200_000
    frame = pd.DataFrame(
        {
            "income": random.uniform(0, 100_000, rows).round(2),
            "age": random.uniform(18, 90, rows),
            "region": random.choice([*"NSEW"], rows),
        }
    )
    tree = id3gen.train(
        frame.assign(y=(frame.income > 50_000) & frame.region.isin([*"NW"]))
    )
    assert (tree.n_leaves, tree.training_score, used(tree)) == (
        3,
        1,
        ["income", "region"],
    )
    (split,) = (
        node for node in tree.nodes if node.column and node.column.name == "income"
    )
    assert split.branches[0].test.high == pytest.approx(50_000, abs=5)


@pytest.mark.parametrize("rows", [300, 3_000, 30_000])
def test_pure_noise_gives_one_leaf(random, rows):
    frame = noisy_frame(rows).assign(label=random.choice([*"abc"], rows))
    assert id3gen.train(frame).n_leaves == 1


def test_many_rare_values_do_not_win_by_accident(random):
    rows = 20_000
    x, codes = random.random(rows), random.integers(0, 5_000, rows)
    label = (x > 0.5) ^ (random.random(rows) < 0.3)
    tree = id3gen.train(
        pd.DataFrame({"code": [f"k{n}" for n in codes], "x": x, "y": label})
    )
    assert used(tree) == ["x"]


def test_categories_are_grouped_for_many_classes(random):
    codes = random.integers(0, 52, 5_000)
    tree = id3gen.train(pd.DataFrame({"c": [f"k{n}" for n in codes], "y": codes % 26}))
    assert (tree.n_leaves, tree.training_score) == (26, 1)


def test_a_small_sample_of_xor_is_found(random):
    frame = pd.DataFrame(random.integers(0, 2, (400, 10))).add_prefix("b")
    tree = id3gen.train(frame.assign(y=frame.b3 ^ frame.b7))
    assert (tree.method, tree.training_score) == ("pruned", 1)


@pytest.mark.parametrize("method", ["auto", "classic", "pruned"])
@pytest.mark.parametrize("budget", [1, 2, 3, 5, 9])
def test_max_leaves_is_a_budget_of_rules(method, budget):
    for data in (TENNIS, noisy_frame(600)):
        assert len(id3gen.train(data, method=method, max_leaves=budget).rules) <= budget


def test_max_leaves_keeps_the_best_splits():
    sizes = {(0, 0): 40, (0, 1): 3, (1, 0): 40, (1, 1): 20}
    rows = [
        (a + 2, b + 2, f"k{a}{b}")
        for (a, b), size in sizes.items()
        for _ in range(size)
    ]
    tree = id3gen.train(
        pd.DataFrame(rows, columns=[*"aby"]), method="classic", max_leaves=3
    )
    assert tree.training_score == 100 / 103


@pytest.mark.parametrize("method", ["auto", "classic"])
def test_a_count_of_three_is_three_rows(random, method):
    frame = noisy_frame(300)
    weights = random.integers(0, 4, len(frame))
    weighted = frame.assign(w=weights)
    repeated = frame.loc[frame.index.repeat(weights)]
    flags = {"method": method, "min_leaf": 2}
    assert id3gen.train(weighted, count="w", **flags) == id3gen.train(repeated, **flags)


@pytest.mark.parametrize(
    "flags", [{}, {"method": "classic"}, {"weight": "w", "balance": True}]
)
def test_row_order_changes_nothing(random, flags):
    frame = noisy_frame(800)
    frame.insert(0, "w", random.random(len(frame)) * 3)
    shuffled = frame.sample(frac=1, random_state=1)
    one, other = (storage.dumps(id3gen.train(f, **flags)) for f in (frame, shuffled))
    assert one == other


def test_a_bad_weight_is_named():
    with pytest.raises(id3gen.Id3genError, match="index 1, column 'w'"):
        tree_of("c,w,y / p,1,a / q,-2,b", weight="w")


def test_balance_finds_a_rare_class(random):
    x = random.random(20_000)
    fraud = random.random(len(x)) < np.where(x > 0.9, 0.08, 0.002)
    frame = pd.DataFrame({"x": x, "z": random.random(len(x)), "fraud": fraud})
    assert "never predicts True; --balance" in id3gen.train(frame).notes[-1]
    tree = id3gen.train(frame, balance=True)
    assert [tree.predict_one({"x": x, "z": 0.5}) for x in (0.5, 0.95)] == [
        False,
        True,
    ]
    assert tree.n_rows == len(frame)


def test_balance_keeps_a_clean_split_of_very_few_rows(random):
    frame = pd.DataFrame(
        {"x": [*random.random(2_000), 5, 6, 7], "z": random.random(2_003)}
    )
    assert id3gen.train(frame.assign(y=frame.x > 3), balance=True).training_score == 1


def skewed_frame(random, rows=6_000):
    """Most amounts are 0 or 1, and the label turns on that, on gaps, and on a fine cut."""
    amount = np.where(
        random.random(rows) < 0.8,
        random.integers(0, 2, rows),
        random.lognormal(3, 1, rows),
    )
    frame = pd.DataFrame(
        {"amount": amount, "x": random.random(rows), "z": random.random(rows)}
    )
    frame["x"] = frame.x.mask(random.random(rows) < 0.2)
    label = np.where(frame.x.isna(), "gap", np.where(frame.x > 0.5017, "high", "low"))
    return frame.assign(y=np.where(frame.amount == 0, "zero", label))


def test_bins_hide_no_threshold(random):
    trees = [id3gen.train(skewed_frame(random)) for _ in range(4)]
    assert {(tree.n_leaves, tree.training_score) for tree in trees} == {(4, 1)}


def test_a_pruned_budget_keeps_the_best_splits(random):
    frame = skewed_frame(random)
    tree = id3gen.train(frame, max_leaves=3)
    assert tree.n_leaves == 3
    assert tree.training_score == pytest.approx((frame.y != "gap").mean())


def test_a_tight_budget_on_a_decision_table_groups_values():
    frame = pd.DataFrame(itertools.product("pqrstuvw", "abcdefgh"), columns=[*"cd"])
    tree = id3gen.train(frame.assign(y=frame.c < "t"), max_leaves=2)
    assert (tree.method, tree.training_score) == ("pruned", 1)


@pytest.mark.parametrize("flags", [{"balance": True}, {"weight": "w"}])
def test_ties_go_to_the_leftmost_column_under_any_weights(random, flags):
    frame = noisy_frame(3_000)[["size", "count", "label"]].assign(
        w=random.random(3_000)
    )
    twins = frame.assign(size2=frame["size"], count2=frame["count"])
    ignore = [] if "weight" in flags else ["w"]
    tree = id3gen.train(twins, "label", "classic", ignore=ignore, **flags)
    assert used(tree) == ["size", "count"]


def test_fractional_weights_add_up_to_min_leaf():
    frame = pd.DataFrame({"c": [*"pq"] * 10, "w": 0.1, "y": [*"ab"] * 10})
    assert id3gen.train(frame, weight="w", min_leaf=1).n_leaves == 2
