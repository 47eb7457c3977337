import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CHURN, TENNIS, tree_of

import id3gen
from id3gen.errors import percent

pytestmark = pytest.mark.filterwarnings("ignore::id3gen.Id3genWarning")

FIGURES = r"of ([\d,]+) \w+; expect ([\d.]+)% \(([\d.]+)% to ([\d.]+)%\); lift [\d.]+(; thin)?"


def test_a_rule_states_its_chance_with_wilsons_range_and_is_marked_if_thin():
    tree = id3gen.train(CHURN)
    found = re.findall(FIGURES, id3gen.compile(tree, "rules"))
    for rule, (rows, *figures, thin) in zip(tree.rules.values(), found, strict=True):
        chance, low, high = (float(figure) / 100 for figure in figures)
        assert chance == pytest.approx(rule.probabilities[0], abs=0.0051)
        assert bool(thin) == (int(rows) < 30)
        ends = np.linspace(0, 1, 2001)
        distance = np.minimum(abs(ends - chance), abs(ends - rule.sums[0] / rule.rows))
        ends = ends[distance**2 <= 1.96**2 * ends * (1 - ends) / rule.rows]
        assert (low, high) == pytest.approx((ends[0], ends[-1]), abs=0.007)
    assert not re.search(r"thin|range", id3gen.compile(id3gen.train(TENNIS), "rules"))


def churn_with_weights_and_counts():
    frame = pd.read_csv(CHURN).drop(columns="customer_id")
    random = np.random.default_rng(0)
    return frame.assign(n=random.integers(1, 4, len(frame)))


@pytest.mark.parametrize(
    "flags",
    [
        {"ignore": "n"},
        {"count": "n"},
        {"weight": "n"},
        {"count": "n", "max_share": 0.1},
    ],
    ids=str,
)
def test_what_a_rule_counts_is_what_a_group_by_finds(flags):
    frame = churn_with_weights_and_counts()
    tree = id3gen.train(frame, "churn", **flags)
    frame["rule"] = [tree.rule_for(row).number for row in frame.to_dict("records")]
    frame["weight"] = 1 if "ignore" in flags else frame.n
    frame["leaves"] = frame.weight * (frame.churn == "leaves")
    texts = [id3gen.compile(tree, t) for t in ("rules", "markdown", "tree", "dot")]
    listed = tree.rules_frame()
    for number, group in frame.groupby("rule"):
        leaves, weight = group.leaves.sum(), group.weight.sum()
        if "weight" in flags:
            count = f"{len(group)} rows, {percent(leaves / weight)} leaves by weight"
            weights = listed.filter(like="weight:").loc[number]
            assert weights["weight:leaves"] / weights.sum() == pytest.approx(
                leaves / weight
            )
        else:
            count = f"{leaves} of {weight} leaves"
            assert listed["count:leaves"][number] == leaves
        assert all(count in text for text in texts)
        lift = re.search(rf"\[{count}; expect [^;]*; lift ([\d.]+)", texts[0])[1]
        overall = frame.leaves.sum() / frame.weight.sum()
        assert float(lift) == pytest.approx(leaves / weight / overall, abs=0.051)


def test_a_mean_is_given_where_a_refit_has_moved_it_from_the_answer():
    frame = pd.read_csv(CHURN)
    tree = id3gen.train(frame, "monthly_fee", max_leaves=2)
    assert "; mean " not in id3gen.compile(tree, "rules")
    refitted = tree.refit(frame.assign(monthly_fee=7.5))
    assert "rows; mean 7.5" in id3gen.compile(refitted, "rules")
    assert "| Rows | Mean |" in id3gen.compile(refitted, "markdown")


def test_copies_of_rows_do_not_narrow_a_range():
    frame = pd.read_csv(CHURN)

    def width(frame, **flags):
        text = id3gen.compile(id3gen.train(frame, max_leaves=2, **flags), "rules")
        _, _, low, high, _ = re.search(FIGURES, text).groups()
        return float(high) - float(low)

    copied = width(pd.concat([frame] * 5), group="customer_id")
    assert copied == pytest.approx(width(frame), rel=0.3)


@pytest.mark.parametrize("label", ["churn", "monthly_fee"])
def test_a_test_table_gives_each_rule_the_figures_of_evaluate(cli, label):
    frame = pd.read_csv(CHURN)
    tree, test = id3gen.train(frame[:160], label), frame[160:]
    scores = tree.evaluate(test)
    text = id3gen.compile(tree, "rules", test=test)
    found = re.findall(r"test: (?:(\d+) of )?(\d+)(?: rows?, mean ([\d.]+))?", text)
    for (positives, rows, mean), rule in zip(found, scores.rules, strict=True):
        rate = int(positives) / int(rows) if positives else float(mean or 0)
        assert (int(rows), rate) == pytest.approx((rule.rows, rule.rate or 0), 0.01)
    assert f"{100 * scores.accuracy:.1f}" in text if tree.classes else "R² is" in text
    tree.save("m.json")
    test.to_csv("t.csv", index=False, sep=";")
    targets = "-t rules -t markdown -t html -t python".split()
    cli(
        "compile",
        "m.json",
        "--test",
        "t.csv",
        "--delimiter",
        ";",
        *targets,
        "-o",
        "out",
    )
    assert "| Test |" in Path("out/model.md").read_text("utf-8")
    assert 'data-heading="Test"' in Path("out/model.html").read_text("utf-8")
    cli("verify", "m.json", "--artifact", "out/model.txt")
    assert "--test goes" in cli("compile", "m.json", "--test", "t.csv", status=2).stderr


def test_a_short_list_counts_every_test_row(save):
    tree = tree_of("c,y / p,a / q,b / r,b")
    text = id3gen.compile(tree, "rules", short=True, test=save("c,y / p,a / z,b / q,a"))
    assert re.findall(r"test: \d+ of (\d+)", text) == ["1", "2"]


def test_a_rule_does_not_list_a_value_that_none_of_its_rows_could_have(save):
    rows = (
        "fibre,No,goes,90 / fibre,No,stays,5 / fibre,Yes,stays,60 / none,No line,new,9"
    )
    rows += " / none,No,new,70 / none,Yes,new,70"
    tree = id3gen.train(save(f"line,guard,y,n / {rows}"), "y", "pruned", count="n")
    assert "guard is not Yes" in id3gen.compile(tree, "rules")
