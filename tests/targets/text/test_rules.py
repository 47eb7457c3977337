"""What rule lists say. That they decide every input is checked by running their text."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from models import (
    COLUMNS,
    models,
    random_list,
    random_model,
    random_sum,
    shaped_models,
)
from support import CHURN, TENNIS, assert_agrees, noisy_frame, reports, tree_of

import id3gen
from id3gen.lower.shorten import shorten
from id3gen.model.building import build, refusing_unseen, with_blank
from id3gen.model.categories import Category
from id3gen.model.column import Interval
from id3gen.model.conditions import NO_NUMBER, Condition
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import Branch, Node, Stats
from id3gen.targets.text import wording
from id3gen.targets.text.words import PAGE_WIDTH
from id3gen.tree import Tree

NAMED = {column.name: column for column in COLUMNS}
ABROAD = [f"C{n:03}" for n in range(200)]
COUNTRY = Category("country", 0, {v: (v,) for v in [*ABROAD, "HOME"]}, typical="HOME")
YES_OR_NO = Classes(("no", "yes"))


def one_split(column, test, objective=YES_OR_NO, passed=(30, 10), rest=(157, 3)):
    """Rows that pass the test get the second class, and all others the first."""
    whole = tuple(a + b for a, b in zip(passed, rest))
    nodes = [
        Node(None, Stats(sum(whole), whole), column, (Branch(frozenset(test), 1),), 2),
        Node(objective.labels[1], Stats(sum(passed), passed)),
        Node(objective.labels[0], Stats(sum(rest), rest)),
    ]
    return build("y", objective, [column], nodes, "pruned")


def rules_and_notes(model, **flags):
    assert_agrees(model, "rules", **flags)
    rules, _, notes = id3gen.compile(model, "rules", **flags).partition("How to read")
    return rules, notes


@settings(max_examples=30)
@given(models())
def test_the_text_alone_decides_every_input(model):
    assert_agrees(model, "rules")
    assert_agrees(model, "rules", short=True)
    assert_agrees(model, "markdown")


def test_a_short_list_is_for_markdown_too_but_not_for_a_sum():
    model = random_model(3, splits=9)
    assert "| otherwise |" in id3gen.compile(model, "markdown", short=True)
    assert_agrees(model, "markdown", short=True)
    with pytest.raises(id3gen.Id3genError, match="--short needs"):
        id3gen.compile(random_sum(0), "rules", short=True)


@pytest.mark.parametrize(
    "name, test, takes_missing, text",
    [
        ("plan", {"pro"}, False, "plan = pro"),
        ("plan", {"pro"}, True, "plan is not pro"),
        ("plan", {"pro", "basic"}, False, "plan is one of (basic, pro)"),
        ("plan", {"pro", "basic", "高"}, True, """plan is one of ("it's", missing)"""),
        ("doors", {"2", "4", "5more"}, False, "doors is present"),
        ("doors", {"2", "4", "5more"}, True, "doors is missing"),
        ("senior", {"1"}, False, "senior = 1"),
        ("age", Interval(high=17.999999999999996), False, "age < 18"),
        ("age", Interval(17.999999999999996, 25), True, "(18 <= age <= 25 or missing)"),
        ("age", Interval(17.999999999999996, 18), False, "age = 18"),
        ("age", Interval(), False, "age is present"),
        ("age", NO_NUMBER, True, "age is missing"),
        ("signup", Interval(high=18992.0), False, "signup < 2022-01-01"),
        (
            "month of last login",
            {"Dec", "Jan"},
            False,
            'month of "last login" is one of (Jan, Dec)',
        ),
    ],
)
def test_words_a_clause(name, test, takes_missing, text):
    test = test if isinstance(test, Interval) else frozenset(test)
    assert wording.conditions([Condition(NAMED[name], test, takes_missing)]) == text


def test_an_unseen_value_is_not_named_where_a_short_list_will_do():
    doors = with_blank(NAMED["doors"])
    clause = Condition(doors, frozenset({"2", "4", "5more"}), True)
    assert wording.conditions([clause]) == "doors is none of (2, 4, 5more)"


def test_a_long_list_is_named_by_its_other_side_and_listed_once():
    rules, notes = rules_and_notes(one_split(COUNTRY, ABROAD))
    assert "IF country is not HOME THEN" in rules and "IF country = HOME THEN" in rules
    assert "C0" not in rules and notes.count("C017") == 1
    assert notes.endswith("C199).\n")
    assert max(map(len, notes.splitlines())) <= PAGE_WIDTH


def test_a_long_list_is_named_once_and_then_referred_to():
    model = one_split(COUNTRY, ABROAD[:40])
    rules, _ = rules_and_notes(model)
    assert "IF country is in list A" in rules and "IF country is not in list A" in rules
    for target in ("rules", "markdown"):
        text = id3gen.compile(model, target)
        assert text.count("C017") == 1 and "- List A, for country: (C000, " in text
        assert_agrees(model, target)
        for wrong in (text.replace("C017, ", ""), text.replace("- List A", "- List B")):
            assert not reports(model, target, wrong)[0].passed
    assert "C017" in Tree.of(model).rules_frame().conditions[1]


def test_few_lines_come_before_the_first_rule():
    lines = id3gen.compile(id3gen.train(CHURN), "rules").splitlines()
    assert lines[3].startswith("1. IF ")


def test_known_values_are_not_listed_where_unseen_ones_go_with_them():
    rules, notes = rules_and_notes(one_split(COUNTRY, ["C001"]))
    assert "country is not C001" in rules and "C002" not in notes


def test_a_booleans_other_value_needs_no_note():
    for value in NAMED["member"].spellings:
        _, notes = rules_and_notes(one_split(NAMED["member"], [value]), short=True)
        assert "known values" not in notes


def test_a_column_that_matters_by_being_present():
    boat = replace(COUNTRY, name="boat", gaps=("",))
    rules, _ = rules_and_notes(one_split(boat, boat.spellings))
    assert "IF boat is present THEN" in rules and "IF boat is missing THEN" in rules


def test_stand_ins_are_given_once_and_no_rule_says_missing():
    model = random_model(2, splits=8, names=["plan", "age", "senior"])
    for tree in (model, refusing_unseen(model)):
        rules, notes = rules_and_notes(tree)
        assert "missing" not in rules
        assert "plan = pro" in notes and "age = 40" in notes


def test_a_long_rule_has_a_condition_on_each_line():
    rules, _ = rules_and_notes(random_model(3, splits=9))
    assert "\n   AND " in rules and not re.search(r"\S AND ", rules)
    assert " AND windy" in rules_and_notes(id3gen.train(TENNIS))[0].splitlines()[4]


def test_two_classes_give_the_positive_rate_and_lift_and_the_costs():
    objective = Classes(("no", "yes"), costs=(1, 9), positive=1)
    rules, _ = rules_and_notes(one_split(COUNTRY, ["C001"], objective))
    assert "Of all rows, 13 (6.5%) have y = yes." in rules and "passes 10%" in rules
    assert "[10 of 40 yes; expect 25% (14% to 40%); lift 3.8]" in rules
    assert "[3 of 160 yes; expect 1.9% (0.6% to 5.4%); lift 0.29]" in rules
    table = id3gen.compile(one_split(COUNTRY, ["C001"], objective), "markdown")
    assert (
        "| 1 | country = C001 | yes | 10 of 40 yes (25%) | 3.8 | 25% (14% to 40%) |"
        in table
    )


def test_a_rate_of_a_number_names_its_column():
    rules, _ = rules_and_notes(one_split(COUNTRY, ["C001"], Classes((0, 1))))
    assert "[10 of 40 with y = 1; expect 25% (14% to 40%); lift 3.8" in rules


def test_a_textbook_rule_speaks_of_its_own_class():
    rules, _ = rules_and_notes(id3gen.train(TENNIS))
    assert "play = yes  [4 rows; all yes]" in rules and "0% no" not in rules


def test_a_monotone_tree_says_so():
    model = replace(one_split(COUNTRY, ["C001"]), monotone=(("age", "down"),))
    sentence = (
        "As age rises and all else stays the same, the chance of yes never rises."
    )
    assert sentence in rules_and_notes(model)[0]


def test_amounts_give_rows_and_spread():
    leaf = Node(19.5, Stats(4, (4, 78, 36)))
    rules, _ = rules_and_notes(build("price", Amounts(), [], [leaf], "pruned"))
    assert "ALWAYS price = 19.5  [4 rows; standard deviation 3; thin]" in rules


def test_a_written_table_gives_its_rows_and_leaves_out_its_gaps():
    score, cuts = NAMED["score"], [
        Interval(high=1.0),
        Interval(1.0, 2.0),
        Interval(low=2.0),
    ]
    nodes = [
        Node(None, None, score, tuple(map(Branch, cuts, (1, 2, 3))), 4),
        *(
            Node(answer, source_row=row)
            for answer, row in [(True, 3), (False, 2), (True, 3)]
        ),
        Node(),
    ]
    rules, _ = rules_and_notes(
        build("ok", Classes((False, True)), [score], nodes, "table")
    )
    assert "IF 1 < score <= 2 THEN ok = false  [sheet row 2]" in rules
    assert "IF score > 2 THEN ok = true  [sheet row 3]" in rules
    assert rules.count("IF") == 3 and "fits none has no answer" in rules


@pytest.mark.parametrize("method", ["classic", "pruned"])
def test_short_rules_count_the_rows_that_they_decide(method):
    frame = noisy_frame(150 if method == "classic" else 2_000)
    tree = id3gen.train(frame, method=method)
    short, counts = shorten(tree), {}
    for values in map(tree.read_row, frame.to_dict("records")):
        fits = [all(c.fits(values[c.column.name]) for c in r.clauses) for r in short]
        counts[fits.index(True)] = counts.get(fits.index(True), 0) + 1
    text = id3gen.compile(tree, "rules", short=True)
    printed = re.findall(r"\[(?:(?:[\d,]+ of )?([\d,]+) |fallback)", text)
    assert [int(n.replace(",", "") or 0) for n in printed] == [
        counts.get(p, 0) for p in range(len(short))
    ]


def test_short_rules_pool_the_spread_of_their_leaves():
    frame = pd.DataFrame({"x": [1, 1, 2, 2, 3, 3], "y": [1.5, 2.5, 9.0, 9.0, 1.0, 3.0]})
    tree = id3gen.train(frame, method="classic", number="y")
    assert "y = 2  [4 rows; standard deviation 0.791]" in id3gen.compile(
        tree, "rules", short=True
    )


def translated(text):
    """The same rules and data, with every sentence around them in other words."""
    _, rules = text.split("\n\n", 1)
    rules, notes = rules.split("How to read a row:")
    prose = "If|value|values|is|missing(?=,| and| date)|not|named|here|take|known|other|blank|or|read|are|and|the"
    return "Regeln\n\n" + rules + "Hinweise" + re.sub(rf"\b({prose})\b", "bla", notes)


@pytest.mark.slow
@pytest.mark.parametrize("short", [False, True])
def test_verify_reads_the_data_of_the_notes_and_not_their_english(short):
    model = random_model(0, form="unseen error", splits=12)
    text = id3gen.compile(model, "rules", short=short)
    assert_agrees(model, "rules", translated(text), short=short)


@pytest.mark.parametrize(
    "model, right, wrong",
    [
        (one_split(COUNTRY, ABROAD), "C017, ", ""),
        (one_split(COUNTRY, ABROAD), "take country = HOME", "take country = C001"),
        (refusing_unseen(one_split(COUNTRY, ABROAD)), "as unseen", "as missing"),
        (one_split(NAMED["plan"], ["basic"]), "(Basic)", "(BASIC)"),
        (one_split(NAMED["member"], ["Yes"]), "true, t, ", "true, "),
        (random_model(1, splits=6, names=["age"]), "age = 40", "age = 4"),
        (random_model(1, splits=6, names=["score"]), ', "-999"', ""),
        (random_model(1, splits=6, names=["last login"]), "31/12/1999", "12/31/1999"),
    ],
)
def test_verify_fails_on_a_wrong_note(model, right, wrong):
    text = id3gen.compile(model, "rules")
    assert right in text
    (report,) = reports(model, "rules", text.replace(right, wrong))
    assert report.disagreements or report.failure


def test_a_written_table_is_already_a_short_list():
    sheet = "age,state,ok / <18,*,no / 18-25,NY,no / 18-25,CA,yes / 26-64,NY,yes / >=65,*,no"
    rules, _ = rules_and_notes(tree_of(sheet, method="table"), short=True)
    assert rules.count("[sheet row") == 5 and "fits none has no answer" in rules


def test_text_that_looks_like_a_rule_stays_a_value():
    tree = tree_of(
        'weekday of x,y / missing,a THEN b / present,no answer / "(a) = b",c]'
    )
    rules, _ = rules_and_notes(tree)
    assert '"weekday of x" = "missing"' in rules and 'y = "no answer"' in rules


def test_a_value_that_ends_in_point_zero_can_be_another_value():
    version = Category("version", 0, {v: (v,) for v in ("3", "3.0", "4", "5", "6")})
    _, notes = rules_and_notes(one_split(version, ["3"]))
    assert "(3.0)" in notes


@settings(max_examples=25)
@given(shaped_models())
def test_the_text_of_a_list_or_a_sum_decides_every_input(model):
    assert_agrees(model, "rules")
    assert_agrees(model, "markdown")


def test_words_several_intervals():
    young, old = Interval(high=17.999999999999996), Interval(low=65)
    clause = Condition(NAMED["age"], young, True, (old,))
    assert wording.conditions([clause]) == "(age < 18 or age > 65 or missing)"


def test_a_list_keeps_its_rows_in_order_and_its_decimals():
    model = random_list(2, "record", rows=12, names=["plan", "age"])
    results = [
        r._replace(objective=Amounts(decimals=2)) if r.name == "price" else r
        for r in model.results
    ]
    rules, _ = rules_and_notes(replace(model, results=tuple(results)))
    rows = [int(row) for row in re.findall(r"\[sheet row (\d+)\]", rules)]
    assert rows[:12] == list(range(2, 14)) and "first rule that fits" in rules
    assert all(
        re.fullmatch(r"-?\d+\.\d\d", p) for p in re.findall("price = (.*?),", rules)
    )


@pytest.mark.parametrize(
    "kind, old, new",
    [
        ("amounts", "from 7.5", "from 7.500001"),
        ("exponential", "exp(total)", "the total"),
        ("logistic", "1 / (1 + exp(-total))", "the total"),
        ("logistic", "total >= 0", "total < 0"),
        ("share", "total / 4", "total / 3"),
        ("rate", "1 / (1 + exp(-total))", "exp(total)"),
        ("one against the rest", "1 / (1 + exp(-total))", "the total"),
        ("softmax", " for low", " for high"),
        ("points", "the first line", "the one line"),
    ],
)
def test_verify_follows_what_a_points_table_says(kind, old, new):
    model = random_sum(3, kind, names=["plan", "age"])
    assert old in (text := id3gen.compile(model, "rules"))
    assert_agrees(model, "rules")
    assert not reports(model, "rules", text.replace(old, new, 1))[0].passed


def test_a_sum_too_large_to_read_points_to_distil():
    model = random_sum(0)
    with pytest.raises(
        id3gen.Id3genError, match="lines of points.*python.*sql.*distil"
    ):
        id3gen.compile(replace(model, parts=model.parts * 60), "markdown")
