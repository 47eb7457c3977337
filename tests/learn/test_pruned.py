"""The default method: small trees for samples, exact ones for lists of cases."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import CHURN, TENNIS, need_module, noisy_frame, tree_of

import id3gen
from id3gen.intake import prepare
from id3gen.learn.planning import plan
from id3gen.options import Settings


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


@pytest.mark.parametrize("rows", [24, 40, 50])
def test_a_few_noisy_rows_are_a_sample_and_claim_no_certainty(rows):
    for frame in (noisy_frame(rows), pd.read_csv(CHURN)[:rows]):
        tree = id3gen.train(frame)
        assert tree.method == "pruned"
        assert max(rule.confidence for rule in tree.rules.values()) < 1


@pytest.mark.parametrize("rows", [21, 25])
def test_noise_that_happens_not_to_contradict_itself_is_a_sample(rows):
    for seed in range(20):
        random = np.random.default_rng(seed)
        numbers = uniform(random, rows, 8).round(2)
        letters = pd.DataFrame(random.choice([*"pqr"], (rows, 4))).add_prefix("c")
        labels = random.choice([*"ab"], rows)
        for frame in (numbers, letters):
            job = prepare(frame.assign(y=labels), {"method": "pruned"})
            assert plan(job.table, Settings()).settings.method == "pruned"


def test_a_textbook_table_stays_classic_when_its_rows_are_repeated():
    assert id3gen.train(pd.concat([pd.read_csv(TENNIS)] * 2)).method == "classic"


def test_the_method_is_mentioned_only_where_the_other_may_be_wanted(cli):
    pd.read_csv(CHURN)[:40].to_csv("few.csv", index=False)
    assert "add --method pruned" in cli("compile", TENNIS).stderr
    assert "add --method classic" in cli("compile", "few.csv").stderr
    assert "--method" not in cli("compile", CHURN).stderr


def look_up_tables(random):
    letters = ["".join(pair) for pair in itertools.product("ABCDEF", repeat=2)]
    yield {"state": letters, "tax": random.random(36).round(3)}
    yield {"hour": range(24), "tariff": random.choice(["low", "mid", "peak"], 24)}
    kinds = np.repeat(letters[:12], 3)
    yield {
        "group": [kind[0] for kind in kinds],
        "kind": kinds,
        "size": [*"SML"] * 12,
        "desk": random.choice([*"pqr"], 36),
    }
    grid = pd.DataFrame(itertools.product("ABCDE", [0.5, 1, 2, 5, 10, 30], "xy"))
    grid = grid.set_axis(["zone", "kg", "service"], axis=1).sample(35, random_state=0)
    yield grid.assign(price=random.random(35).round(2))


def test_look_up_tables_stay_classic(random):
    trees = [
        id3gen.train(pd.DataFrame(table), max_depth=99)
        for table in look_up_tables(random)
    ]
    assert [(tree.method, tree.training_score) for tree in trees] == [
        ("classic", 1)
    ] * 4


def test_an_exercise_of_thirty_rows_without_noise_stays_classic(random):
    frame = uniform(random, 30, 3).round(2)
    assert id3gen.train(frame.assign(y=frame.x1 > 0.4)).method == "classic"


@pytest.mark.parametrize("budget", [None, 5])
def test_no_split_parts_rows_that_agree(budget):
    iris = need_module("sklearn.datasets").load_iris(as_frame=True).frame
    for seed in range(6):
        tree = id3gen.train(
            iris.sample(150 - seed, random_state=seed), max_leaves=budget
        )
        splits = [node for node in tree.nodes if node.column]
        assert all(np.count_nonzero(node.stats.sums) > 1 for node in splits)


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


def uniform(random, rows, columns):
    return pd.DataFrame(random.random((rows, columns))).add_prefix("x")


@pytest.mark.parametrize("rows", [1_000, 20_000])
def test_xor_of_numbers_among_noise_gives_four_leaves(random, rows):
    frame = uniform(random, rows, 8).round(2)
    tree = id3gen.train(frame.assign(y=(frame.x2 > 0.4) ^ (frame.x5 > 0.5)))
    assert (tree.n_leaves, tree.training_score) == (4, 1)


def test_looking_ahead_finds_the_root_of_a_large_rule(random):
    codes = random.integers(0, 5, (10, 12_000))
    node = np.zeros(codes.shape[1], int)
    for columns in ([0], range(1, 10), range(1, 10)):
        column = random.choice(columns, node.max() + 1)[node]
        node = 5 * node + codes[column, np.arange(len(node))]
    frame = pd.DataFrame(np.take([*"pqrst"], codes.T)).add_prefix("c")
    frame["y"] = random.choice([*"abc"], 125)[node]
    tree = id3gen.train(frame)
    assert tree.nodes[0].column.name == "c0"
    assert tree.n_leaves < 0.7 * id3gen.train(frame, criterion="gini").n_leaves


@pytest.mark.parametrize("rows", [400, 6_000])
def test_many_noisy_classes_give_no_rules_of_noise(random, rows):
    frame = pd.DataFrame(random.integers(2, 7, (rows, 20))).add_prefix("noise")
    frame["mark"] = random.integers(3, 20, rows)
    frame["y"] = (frame.mark + random.normal(0, 1, rows)).round().clip(3, 19)
    tree = id3gen.train(frame, category="y")
    on_noise = [n for n in tree.nodes if n.column and n.column.name != "mark"]
    assert 8 <= tree.n_leaves <= 20
    assert not on_noise


def test_rare_values_do_not_join_a_common_one_by_chance(random):
    rare = [f"k{n}" for n in random.integers(0, 150, 1_500)]
    country = np.where(random.random(1_500) < 0.5, "home", rare)
    y = random.random(1_500) < np.where(country == "home", 0.8, 0.15)
    tree = id3gen.train(pd.DataFrame({"country": country, "y": y}))
    assert tree.n_leaves == 2
    assert frozenset(["home"]) in [test for test, _ in tree.nodes[0].branches]


def test_a_rare_class_is_ranked_though_it_is_never_the_answer(random):
    frame = uniform(random, 60_000, 2)
    frame["y"] = random.random(len(frame)) < np.where(frame.x0 > 0.9, 0.012, 0.001)
    tree = id3gen.train(frame)
    low, high = (tree.rule_for({"x0": x, "x1": 0.5}) for x in (0.5, 0.97))
    assert (low.label, high.label) == (False, False)
    assert high.probabilities[1] > 5 * low.probabilities[1]


def test_a_small_clean_rule_is_kept_beside_much_noise(random):
    frame = uniform(random, 200_000, 2)
    common = np.where(random.random(len(frame)) < frame.x0, "a", "b")
    is_rare = frame.x1 < 0.0001
    tree = id3gen.train(frame.assign(y=np.where(is_rare, "rare", common)))
    assert (tree.predict(frame[is_rare]) == "rare").mean() > 0.9


def tuned_cart(kind, rows):
    """scikit-learn's tree, with the size of leaf that cross-validates best."""
    search = need_module("sklearn.model_selection").GridSearchCV(
        getattr(need_module("sklearn.tree"), f"DecisionTree{kind}")(random_state=0),
        {"min_samples_leaf": [5, 10, 20, 40]},
    )
    return search.fit(rows.drop(columns="y"), rows.y).best_estimator_


def test_a_teacher_gives_small_trees_better_chances_than_tuning_does(random):
    inputs = uniform(random, 6_000, 8)
    chance = 1 / (1 + np.exp(-4 * (inputs.iloc[:, :5].sum(axis=1) - 2.5)))
    frame = inputs.assign(y=random.random(len(inputs)) < chance)
    samples = [frame[n : n + 200] for n in range(0, 1_600, 200)]
    own = [id3gen.train(rows).predict_proba(inputs)[True] for rows in samples]
    peer = [
        tuned_cart("Classifier", rows).predict_proba(inputs)[:, 1] for rows in samples
    ]
    own, peer = (np.mean([(p - chance) ** 2 for p in each]) for each in (own, peer))
    assert own < 0.97 * peer


def test_a_column_that_gives_the_label_away_is_named(random):
    frame = uniform(random, 200, 1).assign(status=random.choice([*"pqr"], 200))
    leaky = id3gen.train(frame.assign(y=frame.status == "p"))
    assert "'status' alone all but gives 'y' away" in leaky.notes[-1]
    honest = id3gen.train(frame.assign(y=(frame.status == "p") & (frame.x0 > 0.3)))
    assert not honest.notes


def test_noisy_amounts_get_a_tree_as_near_the_truth_as_tuning_gives(random):
    inputs = uniform(random, 3_000, 5)
    truth = inputs.x0 + inputs.x1
    frame = inputs.assign(y=truth + random.normal(0, 0.6, len(inputs)))
    samples = [frame[n : n + 300] for n in range(0, 1_800, 300)]
    own = [id3gen.train(rows).predict(inputs) for rows in samples]
    peer = [tuned_cart("Regressor", rows).predict(inputs) for rows in samples]
    own, peer = (np.mean([(p - truth) ** 2 for p in each]) for each in (own, peer))
    assert own < 1.05 * peer


def test_no_leaf_of_noisy_amounts_rests_on_one_row():
    for seed in range(3):
        frame = uniform(random := np.random.default_rng(seed), 150, 3)
        tree = id3gen.train(frame.assign(y=3 * frame.x0 + random.lognormal(size=150)))
        assert min(rule.rows for rule in tree.rules.values()) >= 2


def test_a_fine_column_of_noise_does_not_beat_a_coarse_one_that_counts():
    roots = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        frame = uniform(random, 6_000, 1).assign(flag=random.random(6_000) < 0.5)
        frame["y"] = random.random(6_000) < 0.475 + 0.05 * frame.flag
        roots += used(id3gen.train(frame, max_depth=1))
    assert len(roots) >= 15 and set(roots) == {"flag"}


def test_a_split_that_only_ranks_the_risk_stays():
    rows = [(kind, n % 10 < k) for kind, k in (("p", 1), ("q", 3)) for n in range(150)]
    tree = id3gen.train(pd.DataFrame(rows, columns=["kind", "y"]))
    assert [rule.label for rule in tree.rules.values()] == [False, False]


def test_a_sure_exception_costs_less_than_a_leaf_of_a_noisy_table():
    rows = {("p", "a"): 180_000, ("p", "b"): 20_000, ("q", "b"): 12}
    frame = pd.DataFrame([(*key, n) for key, n in rows.items()], columns=[*"cyn"])
    tree = id3gen.train(frame, "y", count="n")
    assert tree.predict_one({"c": "q"}) == "b"


def test_errors_between_other_classes_do_not_make_a_leaf_dear():
    """Each of ten pairs of classes gets the two leaves that it would get alone."""
    rows = [
        (f"pair{pair}", side, f"{label}{pair}", 180 if side == label else 120)
        for pair, side, label in itertools.product(range(10), "pq", "pq")
    ]
    frame = pd.DataFrame(rows, columns=["pair", "side", "y", "n"])
    assert id3gen.train(frame[:4], "y", count="n").n_leaves == 2
    assert id3gen.train(frame, "y", count="n").n_leaves == 20
