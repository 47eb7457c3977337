"""Training like an earlier model keeps its rules, unless the rows object."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from support import TENNIS

import id3gen
from id3gen import Id3genError
from id3gen.targets.text.wording import sentences


def customers(seed, size=6_000):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "months": random.integers(72, size=size),
            "fee": random.uniform(20, 120, size).round(),
            "plan": random.choice(["basic", "plus", "pro", None], size),
            "region": random.choice([*"nsew"], size),
        }
    )
    odds = (rows.fee - 70) / 30 - rows.months / 25 + 1.5 * (rows.plan == "basic")
    return rows.assign(leaves=random.logistic(odds) > 0)


def conditions(tree):
    return {rule.number: text.split(" THEN")[0] for rule, text in sentences(tree)}


@pytest.fixture(scope="module")
def old():
    return id3gen.train(customers(0))


@pytest.mark.parametrize("replaced", [0, 600, 6_000])
def test_other_rows_of_the_same_kind_change_no_rule(old, replaced):
    rows = pd.concat([customers(0)[replaced:], customers(1)[:replaced]])
    new, fresh = id3gen.train(rows, like=old), id3gen.train(rows)
    assert list(conditions(new).values()) == list(conditions(old).values())
    assert (conditions(fresh) != conditions(old)) == bool(replaced)
    assert new.training.sums == fresh.training.sums
    assert "with 100% of the rows" in new.notes[-1]


def test_a_change_is_found_and_no_number_is_used_twice(old, tmp_path):
    rows = customers(0)
    is_changed = (rows.region == "e") & (rows.months > 60) & (rows.plan != "basic")
    changed = id3gen.train(rows.assign(leaves=rows.leaves | is_changed), like=old)
    assert changed.predict(rows[is_changed]).mean() > 0.9
    before, after = conditions(old), conditions(changed)
    kept, added = before.keys() & after.keys(), after.keys() - before.keys()
    assert len(kept) > len(before) / 2 and min(added) == max(before) + 1
    assert all(before[number] == after[number] for number in kept)
    assert id3gen.verify(changed, ["rules", "python"])
    assert id3gen.verify(changed, "sql", dialect="sqlite", output="rule")

    changed.save(tmp_path / "m.json")
    back = id3gen.train(rows, like=tmp_path / "m.json")
    assert "region" not in back.importance
    assert min(conditions(back).keys() - after.keys()) > max(after)
    assert changed.recipe.fingerprint in id3gen.compile(back, "rules")


def test_the_number_of_a_last_rule_stays_retired():
    def rows(labels):
        return pd.DataFrame({"x": [1, 2, 3], "y": [*labels]})

    tree = None
    numbers = []
    for labels in ("abb", "aba", "aaa", "abb"):
        tree = id3gen.train(rows(labels), like=tree)
        assert "".join(tree.predict(rows(labels))) == labels
        numbers.append([*conditions(tree)])
    assert numbers[:2] == [[1, 2], [1, 3, 4]]
    assert not {2} & {*numbers[2], *numbers[3]}


def test_the_recipe_gives_the_flags(cli):
    rows = customers(0, 1_000).assign(leak=lambda own: own.leaves)
    rows.to_csv("may.csv", index=False)
    rows.drop(columns="region").to_parquet("june.parquet")
    flags = "--label leaves --ignore leak --ignore region --cost true=3 --delimiter ,"
    cli("train", "may.csv", "-o", "m.json", *flags.split())
    cli("train", "june.parquet", "--like", "m.json", "--ignore", "fee", "-o", "m.json")
    assert id3gen.load("m.json").recipe.flags == {
        "label": "leaves",
        "ignore": ["leak", "fee"],
        "cost": {"true": 3},
    }
    assert "fee" not in id3gen.load("m.json").importance


@pytest.mark.parametrize(
    "flags, holds",
    [
        ({"max_leaves": 4}, lambda tree: len(tree.rules) == 4),
        ({"max_depth": 2}, lambda tree: len(tree.rules) <= 4),
        (
            {"min_leaf": 900},
            lambda tree: min(r.rows for r in tree.rules.values()) >= 900,
        ),
        ({"first": "region"}, lambda tree: tree.nodes[0].column.name == "region"),
        (
            {"cuts": {"fee": [77]}},
            lambda tree: all(
                77 in t for c, t in map(ends, tree.tree.tests()) if c == "fee"
            ),
        ),
    ],
)
def test_a_new_flag_binds_the_old_splits_too(old, flags, holds):
    assert holds(id3gen.train(customers(0), like=old, **flags))


def test_an_estimator_keeps_the_rules_and_flags_of_another():
    (X, y), later = ((r, r.pop("leaves")) for r in map(customers, (0, 1)))
    first = id3gen.ID3Classifier(max_leaves=7).fit(X, y)
    second = clone(id3gen.ID3Classifier(like=first)).fit(*later)
    assert conditions(second.tree_) == conditions(first.tree_)
    assert second.tree_.recipe.flags["max_leaves"] == 7
    assert conditions(clone(first).fit(*later).tree_) != conditions(first.tree_)


def test_an_imitation_keeps_the_rules_and_flags_of_another():
    def imitation(seed, **flags):
        rows = customers(seed, 1_500)
        model = LogisticRegression().fit(X := rows[["months", "fee"]], rows.leaves)
        return id3gen.distil(model, X, **flags)

    first = imitation(0, max_leaves=6, label="leaves")
    assert conditions(imitation(1, like=first)) == conditions(first)
    assert conditions(imitation(1, max_leaves=6)) != conditions(first)


def test_fewer_leaves_are_cut_from_the_old_tree(old):
    new = id3gen.train(customers(0), like=old, max_leaves=old.n_leaves - 2)
    assert len(conditions(new).keys() & conditions(old).keys()) >= old.n_leaves - 4


def ends(test):
    return test[0].name, tuple(test[1])


@pytest.mark.parametrize("flags", [{}, {"unseen": "error"}, {"method": "classic"}])
def test_values_may_come_go_and_change_their_case(flags):
    def rows(codes):
        plans = [*codes] * 30 + [*codes[:1]]
        y = [code in ("Gold", "GOLD", "Rare") for code in plans]
        return pd.DataFrame({"plan": plans, "y": y})

    old = id3gen.train(rows(["Gold", "Rare", "Iron", "Tin", None]), **flags)
    new = id3gen.train(rows(["GOLD", "Iron", "Tin", "Lead", None]), like=old)
    assert (
        new.rule_for({"plan": "GOLD"}).number == old.rule_for({"plan": "Gold"}).number
    )
    assert new.predict_one({"plan": "Rare"}) and not new.predict_one({"plan": "Lead"})
    assert id3gen.verify(new, ["rules", "python"])


def test_a_list_of_cases_is_still_reproduced():
    old, rows = id3gen.train(TENNIS), pd.read_csv(TENNIS)
    assert id3gen.train(TENNIS, like=old).parts == old.parts
    rows.loc[2, "play"] = "no"
    new = id3gen.train(rows, like=old)
    assert new.training_score == 1
    assert len(conditions(old).keys() - conditions(new).keys()) == 1


def test_what_cannot_be_kept_is_refused(old):
    rows = customers(0, 500)
    with pytest.raises(Id3genError, match="has amounts here, and had classes"):
        id3gen.train(rows.assign(leaves=rows.fee / 7), like=old)
    with pytest.raises(Id3genError, match="not an id3gen model"):
        id3gen.train(rows, like=TENNIS)


def test_gains_follow_the_rows_when_an_old_category_is_gone(cli, save):
    rows = "b,p,yes / b,q,no / c,p,no / c,q,no / d,p,yes / d,q,yes"
    cli("train", save(f"k,m,y / a,p,yes / a,q,yes / {rows}"), "-o", "old.json")
    printed = cli("gains", save(f"k,m,y / {rows}"), "--like", "old.json").stdout
    assert "k = b: 2 rows (no: 1, yes: 1), entropy 1.000000000" in printed


def test_a_kept_split_is_not_doubted_for_being_weaker_in_the_new_rows():
    def rows(bad_of_p, bad_of_q):
        kinds = ["p"] * 200 + ["q"] * 200
        is_bad = [n < bad for bad in (bad_of_p, bad_of_q) for n in range(200)]
        return pd.DataFrame({"kind": kinds, "bad": is_bad})

    new = id3gen.train(rows(52, 32), like=id3gen.train(rows(60, 20)))
    p, q = (new.rule_for({"kind": kind}).probabilities[1] for kind in "pq")
    assert 0.26 > p > 0.24 and 0.18 > q > 0.16


def test_yes_and_true_are_the_same_answer(old):
    rows = customers(0)
    rows["leaves"] = np.where(rows.leaves, "Yes", "No")
    assert "Changed" not in id3gen.train(rows, like=old).notes[-1]


def test_a_tested_column_that_is_gone_is_named(old):
    new = id3gen.train(customers(0).drop(columns="fee"), like=old)
    assert "tests 'fee', which this table lacks" in new.notes[-2]


def test_a_classic_tree_of_other_noise_still_fits_every_row():
    def noise(seed):
        rows = pd.DataFrame(np.random.default_rng(seed).random((1_500, 4)))
        return rows.add_prefix("x").assign(x3=lambda own: own.x3 > 0.5)

    old = id3gen.train(noise(0), method="classic")
    mixed = pd.concat([noise(0)[:1_400], noise(1)[:100]])
    new = id3gen.train(mixed, like=old)
    assert new.training_score == 1
    assert len(conditions(new).keys() & conditions(old).keys()) > old.n_leaves / 10
