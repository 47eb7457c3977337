"""What is said of a tree holds on new rows. The tables are made up, so the truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

import id3gen


def risky(random, rows):
    """A table of eight numbers, of which three matter, and each row's true chance."""
    frame = pd.DataFrame(random.normal(size=(rows, 8)).round(2)).add_prefix("x")
    chance = 1 / (1 + np.exp(1 - frame.x0 - 0.6 * frame.x1 + 0.4 * frame.x2))
    return frame.assign(y=np.where(random.random(rows) < chance, "bad", "ok")), chance


def test_rules_that_flag_state_the_chance_of_new_rows(random):
    new, chance = risky(random, 5_000)
    stated, counted = [], []
    for _ in range(10):
        tree = id3gen.train(frame := risky(random, 400)[0])
        is_flagged = tree.predict(new) == "bad"
        truth = chance[is_flagged].mean()
        stated.append(tree.predict_proba(new).bad[is_flagged].mean() - truth)
        counted.append((frame.y[tree.predict(frame) == "bad"] == "bad").mean() - truth)
    assert np.mean(counted) > 0.06
    assert np.mean(stated) == pytest.approx(0, abs=0.03)


def customers(random, size):
    """Each has three fine amounts, two coarse columns, and a label that is only noise."""
    frame = pd.DataFrame(random.lognormal(8, 1, (size, 3)).round(2)).add_prefix("x")
    frame["plan"], frame["area"] = random.choice(list("abc"), (2, size))
    return frame.assign(y=random.choice(["stays", "leaves"], size))


def panel(random, name="customer_id", size=60):
    frame = customers(random, size)[["x0", "y"]].loc[np.arange(size).repeat(10)]
    frame.insert(0, name, [f"C{n}" for n in frame.index])
    frame.insert(1, "usage", random.random(len(frame)))
    return frame.reset_index(drop=True)


@pytest.mark.parametrize(
    "name, flags",
    [
        ("customer_id", {}),
        ("User", {}),
        ("customer_id", {"ignore": "customer_id"}),
        ("family", {"group": "family"}),
    ],
)
def test_a_customers_rows_are_one_piece_of_evidence(random, name, flags):
    tree = id3gen.train(frame := panel(random, name), **flags)
    assert tree.n_leaves <= 2 and tree.n_rows == 600
    found = id3gen.evaluate(frame, **flags)
    assert found.accuracy < 0.7
    assert found.design == f"Rows with the same {name!r} stayed in one fold."
    assert id3gen.evaluate(frame.sample(frac=1, random_state=0), **flags) == found
    assert "stayed in one fold" in id3gen.compile(tree, "html")


def test_an_identifier_that_is_asked_for_is_looked_up(random):
    assert id3gen.train(panel(random), category="customer_id").training_score == 1


def test_what_varies_within_a_customer_keeps_all_its_evidence(random):
    frame = panel(random, size=200)
    leaning = random.normal(0, 2, 200).repeat(10)
    frame["y"] = random.logistic(size=2_000) < leaning + 2 * (frame.usage > 0.5) - 1
    tree = id3gen.train(frame, ignore="customer_id")
    assert [column.name for column in tree.columns] == ["usage"]
    products = frame.rename(columns={"customer_id": "product_id"})
    assert "x0" in id3gen.train(products, ignore="product_id").importance


@pytest.mark.parametrize("size", [300, 8_000])
def test_near_copies_under_new_ids_are_one(random, size):
    frame = customers(random, size).assign(y=random.random(size) < 0.1)
    copies = frame[frame.y][: size // 20].sample(frac=5, replace=True, random_state=0)
    copies["area"] = random.choice(list("abc"), len(copies))
    frame = pd.concat([frame, copies], ignore_index=True).reset_index(names="row_id")
    tree = id3gen.train(frame)
    assert tree.n_leaves == 1
    assert any(f"that of {size:,} rows" in note for note in tree.notes)


def test_a_table_pasted_three_times_says_no_more_than_once(random):
    frame = pd.DataFrame(random.integers(0, 3, (200, 7))).add_prefix("x")
    frame["y"] = random.random(200) < 0.5
    found = id3gen.evaluate(pd.concat([frame] * 3))
    assert found.accuracy < 0.6 and found.design.startswith("Copies")


def test_natural_repeats_and_large_counts_stay_evidence(random):
    coarse = pd.DataFrame(random.integers(0, 5, (3_000, 3))).add_prefix("x")
    coarse["y"] = coarse.sum(axis=1) > 6
    counted = customers(random, 100).assign(n=500)
    for frame, flags in ((coarse, {"method": "pruned"}), (counted, {"count": "n"})):
        assert id3gen.evaluate(frame, **flags).design.endswith("at random.")


@pytest.mark.parametrize("flag", ["count", "weight"])
def test_a_test_table_is_counted_and_weighed_as_in_training(flag):
    frame = pd.DataFrame({"plan": list("aabb"), "n": [900, 100, 200, 800]})
    frame = pd.concat([frame.assign(y=["bad", "ok"] * 2)] * 40)
    found = id3gen.train(frame, **{flag: "n"}).evaluate(frame)
    assert found.accuracy == pytest.approx(0.85) and not found.outcomes


def test_a_persons_number_groups_the_rows_and_gets_no_threshold(random):
    person = np.arange(60).repeat(20)
    frame = pd.DataFrame({"id": person, "x": random.random(1_200)})
    frame["y"] = 5 * frame.x + random.normal(size=60)[person]
    frame["y"] += random.normal(0, 0.4, 1_200)
    assert [column.name for column in id3gen.train(frame).columns] == ["x"]
    assert "same 'id'" in id3gen.evaluate(frame).design
    assert "id" in id3gen.train(frame, category="id").importance


def walk(random):
    days = pd.date_range("2020-01-01", periods=200)
    return pd.DataFrame({"day": days, "y": random.normal(size=200).cumsum()})


def test_a_tree_that_leans_on_a_date_is_tested_on_later_rows(random):
    found = id3gen.evaluate(walk(random))
    assert (found.time, found.rows) == ("day", 100)
    assert found.r2 < 0


def test_time_may_be_a_number_that_the_tree_does_not_see(random):
    frame = pd.DataFrame({"step": np.arange(400) // 200, "x": random.random(400)})
    frame["y"] = (frame.x > 0.5) ^ (frame.step == 1)
    found = id3gen.evaluate(frame, time="step", ignore="step")
    assert found.accuracy < 0.05
    assert found.design == "Each model was tested on later rows, by 'step'."


def test_later_rows_are_those_of_other_customers(random):
    frame = panel(random).assign(month=np.arange(600) % 10)
    found = id3gen.evaluate(frame, "y", time="month", method="classic")
    assert found.accuracy < 0.8 and "never on both sides" in found.design


def test_every_later_customer_is_tested_if_none_has_earlier_rows(random):
    frame = panel(random).assign(month=np.arange(600) // 60)
    assert id3gen.evaluate(frame, "y", time="month").rows == 300


@pytest.mark.parametrize(
    "flags, message",
    [
        ({"time": "plan"}, "--time needs dates or numbers"),
        ({"time": "year"}, "--time 'year' leaves no other rows"),
        ({"group": "year"}, "--group 'year' leaves no other rows"),
        ({"group": "y"}, "cannot be both --group and --label"),
        ({"group": "who"}, "no column 'who'"),
    ],
)
def test_a_column_that_cannot_part_the_rows_is_refused(random, flags, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        id3gen.evaluate(customers(random, 60).assign(year=2020), "y", **flags)


def sales(random, effects, rows=6_000):
    product = random.integers(0, len(effects), rows)
    size = random.lognormal(0, 1, rows)
    amount = size * random.normal(1, 0.5, rows) + effects[product]
    names = [f"p{n}" for n in product]
    return pd.DataFrame({"product": names, "size": size, "y": amount})


def test_only_the_values_that_earn_it_are_named(random):
    effects = np.zeros(1_000)
    effects[[7, 8]] = 15
    tree = id3gen.train(sales(random, effects))
    named = set(re.findall(r"\bp\d+", id3gen.compile(tree, "rules")))
    assert {"p7", "p8"} <= named and len(named) < 10
    usual, unseen = ({"product": name, "size": 1} for name in ("p500", "new"))
    assert tree.predict_one(usual) == tree.predict_one(unseen) < 2


def test_a_new_value_among_many_is_not_taken_for_the_commonest(random):
    effects = np.append(np.full(5, 50), np.zeros(25))
    frame = sales(random, effects, 1_500)
    tree = id3gen.train(
        pd.concat([frame, frame[frame["product"] == "p0"].assign(size=1)])
    )
    assert tree.predict_one({"product": "new", "size": 1}) < 5


def test_many_values_that_all_matter_are_all_used(random):
    effects = random.choice([0, 2], 300)
    tree, new = id3gen.train(sales(random, effects)), sales(random, effects)
    assert tree.evaluate(new).r2 > tree.evaluate(new.assign(product="p0")).r2 + 0.2


@pytest.mark.parametrize("rows", [800, 6_000])
def test_outliers_get_no_rules_of_their_own(random, rows):
    frame = pd.DataFrame(random.random((rows, 5))).add_prefix("x")
    tree = id3gen.train(frame.assign(y=10 * frame.x0 + random.standard_t(2, rows)))
    assert min(rule.rows for rule in tree.rules.values()) >= 5


def test_a_weak_column_of_many_values_gives_no_long_lists(random):
    product = random.integers(0, 600, 9_000)
    spread = random.lognormal(0, 1.2, 600)[product]
    frame = pd.DataFrame({"product": [f"p{n}" for n in product]})
    frame["x"] = random.random(9_000)
    tree = id3gen.train(
        frame.assign(y=20 * frame.x + spread * random.standard_t(2, 9_000))
    )
    assert len(set(re.findall(r"\bp\d+", id3gen.compile(tree, "rules")))) < 10
