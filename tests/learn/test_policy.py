"""--max-share and --min-precision, on loans whose true risk is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import CHURN, TENNIS, need_module

import id3gen
from id3gen.learn.monotone import conflicts
from id3gen.learn.policy import policy_notes, with_policy
from id3gen.options import Settings

pytestmark = pytest.mark.filterwarnings("ignore::id3gen.Id3genWarning")


def loans(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=[*"abc"])
    frame["kind"] = random.choice([*"pqrs"], rows)
    risk = 1 / (1 + np.exp(2 - 1.5 * frame.a + frame.b - (frame.kind == "p")))
    frame["b"] = frame.b.mask(random.random(rows) < 0.05)
    return frame.assign(bad=random.random(rows) < risk), risk


TRAIN, _ = loans(6_000, 0)
NEW, RISK = loans(20_000, 1)


@pytest.mark.parametrize(
    "flags",
    [{}, {"max_leaves": 6}, {"monotone": {"a": "up"}}, {"ignore": [*"abc"]}],
    ids=str,
)
def test_a_larger_budget_flags_all_that_a_smaller_one_does(flags):
    before = np.zeros(len(NEW), bool)
    for budget in (0.01, 0.03, 0.1, 0.105, 0.11, 0.3):
        tree = id3gen.train(TRAIN, max_share=budget, **flags)
        share, flagged = tree.predict(TRAIN).mean(), tree.predict(NEW).to_numpy(bool)
        assert share <= budget and not (before & ~flagged).any()
        assert share > 0.88 * budget or "ignore" in flags
        assert tree.n_leaves <= flags.get("max_leaves", 99)
        for by_answer in (False, True):
            assert not any(conflicts(tree, flags.get("monotone", {}), by_answer))
        before = flagged
    assert before.mean() > 0.2


def test_it_catches_nearly_what_the_true_risk_would(cli):
    tree = id3gen.train(TRAIN, max_share="10%")
    flagged = tree.predict(NEW).to_numpy(bool)
    assert flagged.mean() == pytest.approx(0.1, abs=0.01)
    assert RISK[flagged].sum() > 0.9 * RISK.nlargest(flagged.sum()).sum()
    tree.save("m.json")
    assert id3gen.load("m.json") == tree and id3gen.verify(tree, ["python", "rules"])
    assert "for a budget of 10%" in id3gen.compile(tree, "rules")


@pytest.mark.parametrize("least", [0.3, 0.6, 0.8])
def test_the_precision_holds_on_new_rows(least):
    tree = id3gen.train(TRAIN, min_precision=least)
    flagged = tree.predict(NEW).to_numpy(bool)
    assert RISK[flagged].mean() > least
    assert flagged.sum() > 0.4 * (RISK > least).sum()


def test_a_precision_that_rests_on_few_rows_gets_a_note():
    assert "rest on only" in id3gen.train(CHURN, min_precision=0.6).notes[-1]
    assert not id3gen.train(TRAIN, min_precision=0.6).notes


def test_noise_gets_no_rule_of_any_precision():
    noise = TRAIN[:600].assign(bad=np.random.default_rng(0).random(600) < 0.3)
    tree = id3gen.train(noise, min_precision="50%")
    assert not tree.predict(NEW).any() and "--min-precision" in tree.notes[-1]


def test_the_limits_on_a_tree_hold_for_the_rules_that_fill_the_budget():
    limits = {"min_leaf": 200, "max_depth": 3, "cuts": {"a": "0,1"}, "ignore": "c"}
    tree = id3gen.train(TRAIN, max_share=0.07, **limits)
    assert min(rule.rows for rule in tree.rules.values()) >= 200
    tests = [test for column, test in tree.part.tests() if column.name == "a"]
    assert {end for test in tests for end in test} <= {-np.inf, 0, 1, np.inf}
    assert 0.03 < tree.predict(TRAIN).mean() <= 0.07


def test_one_of_several_classes_and_weights():
    frame = TRAIN.assign(bad=np.where(TRAIN.bad, "x", np.where(TRAIN.c > 0, "y", "z")))
    frame["w"] = 1 + 3 * (frame.a > 0)
    tree = id3gen.train(frame, "bad", max_share=0.1, positive="x", weight="w")
    answers = tree.predict(frame)
    assert 0.09 < np.average(answers == "x", weights=frame.w) <= 0.1
    assert set(answers) == {*"xyz"}


def test_every_entry_takes_a_budget():
    linear = need_module("sklearn.linear_model")
    small, inputs = TRAIN[:1_500].dropna(), [*"abc"]
    assert 0.07 < id3gen.evaluate(small, max_share=0.1).flagged < 0.115
    fitted = id3gen.ID3Classifier(max_share=0.1).fit(small[inputs], small.bad)
    assert 0.09 < fitted.predict(small[inputs]).mean() <= 0.1
    teacher = linear.LogisticRegression().fit(small[inputs], small.bad)
    distilled = id3gen.distil(teacher, small[inputs], max_share=0.05)
    assert 0.035 < distilled.predict(small).mean() <= 0.05


def test_a_refit_reports_only_the_rules_that_break_the_policy():
    tree = id3gen.train(TRAIN, max_share=0.1)
    assert not any("would give" in note for note in tree.refit(TRAIN).notes)
    riskier = NEW.assign(a=NEW.a + 0.5)
    assert tree.predict(riskier).mean() > 0.15
    assert tree.refit(riskier, update_answers=True).predict(riskier).mean() <= 0.1


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--max-share 10", "such as 10% or 0.1"),
        ("--min-precision 100%", "under 100%"),
        ("--max-share 10% --balance", "cannot go with --balance"),
        ("--max-share 10% --label monthly_fee", "two classes or more"),
        ("--max-share 10% --label region", "needs --positive"),
    ],
)
def test_what_makes_no_policy_is_refused(cli, flags, message):
    assert message in cli("train", CHURN, *flags.split(), status=2).stderr


def assert_defensible(tree):
    """No flagged rule is as safe as the table, or safer than the unflagged rule beside it."""

    def rate(node):
        return node.stats.sums[tree.classes.index(True)] / sum(node.stats.sums)

    for node in tree.nodes:
        children = [tree.nodes[child] for child in node.children]
        for flagged in (child for child in children if child.answer is True):
            chance = flagged.stats.probabilities[tree.classes.index(True)]
            assert min(rate(flagged), chance) > rate(tree.nodes[0])
            others = (child for child in children if child.answer is False)
            assert all(rate(other) <= rate(flagged) + 1e-9 for other in others)


@pytest.mark.parametrize("seed", range(2))
def test_a_recount_finds_nothing_against_a_flagged_rule(seed):
    frame, _ = loans(400, seed)
    frame["w"] = np.random.default_rng(seed).integers(1, 4, len(frame))
    weighting = {"weight": "w"} if seed % 2 else {"ignore": "w"}
    for flags in (
        *({"max_share": share} for share in (0.03, 0.1, 0.2, 0.4, 0.9)),
        *({"min_precision": precision} for precision in (0.1, 0.4, 0.6)),
        {"max_share": 0.3, "monotone": {"a": "up"}},
    ):
        assert_defensible(id3gen.train(frame, "bad", **flags, **weighting))


def groups(**counts):
    """A table with so many bad and good rows for each value of one column."""
    rows = [
        (name, is_bad)
        for name, (bad, good) in counts.items()
        for is_bad in [True] * bad + [False] * good
    ]
    return pd.DataFrame(rows, columns=["kind", "bad"])


def test_a_budget_is_left_unspent_sooner_than_flag_safe_rows():
    tree = id3gen.train(groups(p=(60, 40), q=(40, 360), r=(5, 495)), max_share="60%")
    assert tree.predict(pd.DataFrame({"kind": [*"pqr"]})).tolist() == [
        True,
        False,
        False,
    ]
    reason = "unspent, since no unflagged rule is riskier than the whole table."
    assert reason in id3gen.compile(tree, "rules")
    assert reason in next(policy_notes(tree))


def test_the_rules_say_why_a_high_rate_is_not_flagged():
    frame = groups(p=(90, 10), q=(10, 400))
    for flags, reason in (
        ({"max_share": "5%"}, "too many rows for what is left of the budget"),
        ({"min_precision": "89%"}, "too few rows to be sure of 89%"),
        ({"min_precision": "95%"}, "its counted rate is under 95%"),
    ):
        tree = id3gen.train(frame, first="kind", **flags)
        text = id3gen.compile(tree, "rules")
        assert text.count("not flagged") == 1 and f"[not flagged: {reason}]" in text
        assert f"| {reason} |" in id3gen.compile(tree, "markdown")


def test_a_precision_takes_the_riskier_side_of_a_split_with_the_safer():
    rows = [("p", "u", n < 700) for n in range(1000)] + [("p", "v", True)] * 3
    rows += [("q", "u", n < 50) for n in range(3000)]
    frame = pd.DataFrame(rows, columns=["kind", "side", "bad"])
    grown = id3gen.train(frame, method="classic", first="kind")
    objective = replace(grown.objective, min_precision=0.65, positive=1)
    nodes = [  # As in a pruned tree, the three rows' chance stays near their parent's.
        (
            replace(n, stats=n.stats._replace(probabilities=(0.25, 0.75)))
            if n.stats and n.stats.rows == 3
            else n
        )
        for n in grown.nodes
    ]
    model = grown.with_objective(objective).with_nodes(nodes)
    tree = with_policy(model, None, Settings(), restate=lambda model: model)
    flagged = [r for r in tree.rules.values() if r.label is True and not r.is_fallback]
    assert sum(rule.rows for rule in flagged) == 1003


def test_a_refit_unflags_a_rule_that_is_no_longer_risky():
    tree = id3gen.train(groups(p=(60, 40), q=(40, 360)), max_share="30%")
    later = groups(p=(5, 95), q=(40, 360))
    assert tree.predict(later).any()
    assert not tree.refit(later, update_answers=True).predict(later).any()


def test_a_precision_out_of_reach_is_told_the_best_that_can_be_met():
    frame = groups(p=(90, 10), q=(10, 400))
    grown = id3gen.train(frame, min_precision="50%")
    (note,) = policy_notes(id3gen.train(frame, min_precision="99%"), grown)
    best = note.split()[-1].rstrip(".")
    assert id3gen.train(frame, min_precision=best).predict(frame).any()
    one_more = int(best.rstrip("%")) / 100 + 0.01
    assert not id3gen.train(frame, min_precision=one_more).predict(frame).any()


def test_a_lone_rule_has_the_rate_of_the_table():
    tree = id3gen.train(TRAIN[:1_000], min_precision="99%")
    (rule,) = tree.rules.values()
    assert rule.confidence == pytest.approx(1 - TRAIN[:1_000].bad.mean(), abs=1e-3)
    assert "Of all rows" not in id3gen.compile(tree, "rules")


def test_a_textbook_table_keeps_to_a_budget():
    tree = id3gen.train(TENNIS, max_share="30%")
    assert tree.evaluate(TENNIS).flagged <= 0.3
