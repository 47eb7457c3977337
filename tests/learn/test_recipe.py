"""A model says how it was made."""

import sqlite3

import pandas as pd
import pytest
from support import CHURN

import id3gen


@pytest.fixture
def rows():
    return pd.read_csv(CHURN).head(200)


def fingerprint(data, **flags):
    return id3gen.train(data, max_depth=0, **flags).recipe.fingerprint


def test_it_is_saved_and_shown(rows, tmp_path):
    rows.to_csv(path := tmp_path / "june.csv", index=False)
    tree = id3gen.train(path, cost={"leaves": 3}, ignore="autopay", missing="no idea")
    tree.save(tmp_path / "model.json")
    loaded = id3gen.load(tmp_path / "model.json")
    assert loaded.recipe == tree.recipe and tree.recipe.source == "june.csv"
    assert tree.recipe.left_out == {
        "customer_id": "an identifier",
        "autopay": "as asked",
    }
    for target in ("rules", "markdown", "html"):
        text = " ".join(id3gen.compile(loaded, target).replace("\\", "").split())
        flags = "--label churn --ignore autopay --cost leaves=3 --missing"
        assert f"id3gen {id3gen.__version__} with {flags}" in text
        assert "customer_id (an identifier), autopay (as asked)" in text
        assert tree.recipe.fingerprint in text
        assert tmp_path.name not in text


def test_neither_the_folder_nor_the_order_of_rows_shows(rows, tmp_path):
    rows.insert(0, "born", [f"3/{n % 28 + 1}/{40 + n % 20}" for n in range(len(rows))])
    saved = []
    for seed in (1, 2):
        (folder := tmp_path / str(seed)).mkdir()
        rows.sample(frac=1, random_state=seed).to_csv(folder / "a.csv", index=False)
        id3gen.train(folder / "a.csv").save(folder / "model.json")
        saved.append((folder / "model.json").read_text())
    assert saved[0] == saved[1]
    assert '"born": "unreadable dates"' in saved[0]


def test_the_fingerprint_is_of_the_rows_whatever_holds_them(rows, tmp_path):
    rows = rows.drop(columns="customer_id")
    twice = pd.concat([rows, rows])
    twice.to_parquet(tmp_path / "a.parquet", index=False)
    with sqlite3.connect(tmp_path / "private.db") as database:
        twice.to_sql("churn", database, index=False)
    query = id3gen.Query(f"sqlite:///{tmp_path}/private.db", "churn")
    counted = fingerprint(rows.assign(n=2), count="n")
    assert set(map(fingerprint, (twice, tmp_path / "a.parquet", query))) == {counted}
    assert id3gen.train(query, max_depth=0).recipe.source == "the table churn"


def test_any_change_to_the_rows_changes_the_fingerprint():
    rows = pd.DataFrame({"x": [1.5, 2, 3], "c": [*"pqq"], "y": [*"aab"]})
    changed = [
        rows.assign(x=[1.5, 2, 3.000001]),
        rows.assign(x=[2, 1.5, 3]),
        rows.assign(x=[1.5, 2, None]),
        rows.assign(c=[*"prr"]),
        rows.assign(y=[*"aba"]),
        rows.head(2),
        pd.concat([rows, rows]),
    ]
    assert len(set(map(fingerprint, [rows, *changed]))) == 1 + len(changed)


@pytest.mark.parametrize(
    "old_flags, new_flags, dropped",
    [
        ({"monotone": {"months": "down"}}, {"ignore": "months"}, "monotone"),
        ({"max_share": 0.2}, {"cost": {"leaves": 3}}, "max_share"),
        ({"weight": "w"}, {}, "weight"),
    ],
)
def test_a_flag_of_the_recipe_that_no_longer_fits_is_named_and_can_be_dropped(
    rows, old_flags, new_flags, dropped
):
    old = id3gen.train(rows.assign(w=1.5), "churn", **old_flags)
    flag = "--" + dropped.replace("_", "-")
    with pytest.raises(id3gen.Id3genError, match=f"recipe of the --like .*{flag} ''"):
        id3gen.train(rows, like=old, **new_flags)
    new = id3gen.train(rows, like=old, **new_flags, **{dropped: ""})
    assert dropped not in new.recipe.flags


def test_a_sums_flags_are_used_again_unless_they_are_given_their_defaults(rows):
    old = id3gen.train(rows, trees=3, ignore="region")
    again = id3gen.train(pd.read_csv(CHURN), like=old)
    assert again.shape == "sum" and again.recipe.flags == old.recipe.flags
    assert id3gen.train(rows, like=old, trees=1).shape == "tree"
