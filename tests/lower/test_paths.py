"""Which rows count as having fallen back."""

import io

import pandas as pd
from support import CHURN, assert_agrees

import id3gen


def fallbacks(cli, tree, frame):
    tree.save("m.json")
    frame.to_csv("rows.csv", index=False)
    printed = cli("predict", "m.json", "rows.csv", "--explain").stdout
    return pd.read_csv(io.StringIO(printed)).fallback.tolist()


def test_a_blank_is_a_fallback_also_where_unseen_values_are_refused(cli):
    rows = pd.read_csv(CHURN)[:2].assign(monthly_fee=90, autopay="no")
    rows["contract"] = ["monthly", None]
    for unseen in ({}, {"unseen": "error"}):
        tree = id3gen.train(CHURN, **unseen)
        assert fallbacks(cli, tree, rows) == [False, True]
        assert_agrees(tree, "python", explain=True)


def test_a_value_is_no_fallback_where_only_its_presence_is_tested(cli):
    cabins = [f"C{n % 40}" if n < 120 else None for n in range(400)]
    frame = pd.DataFrame({"cabin": cabins, "y": ["in" if c else "out" for c in cabins]})
    tree = id3gen.train(frame)
    assert fallbacks(cli, tree, frame.iloc[[0, -1]]) == [False, True]
    assert_agrees(tree, "python", explain=True)
