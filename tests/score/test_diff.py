import json
import math
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import DAYS, FORMS, random_list, random_model
from score.rows import rows_for
from support import CHURN, staircase, tree_of

import id3gen
from id3gen.model.building import build
from id3gen.model.categories import Category
from id3gen.model.column import Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date, Derived, date_of
from id3gen.model.model import Model, Result
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Classes
from id3gen.model.parts import Branch, Node, RuleList
from id3gen.score import diff as diffing

CELLS = {
    "plan": ["basic", "Basic", "BASIC", "it's", "pro", "高", "new", None],
    "doors": ["2", "2.0", "4", "5more", "9", None],
    "member": ["Yes", "yes", "t", "No", "0", "maybe", None],
    "age": [3, math.nextafter(18, 0), 18, 25, 26, 64, 65, None],
    "score": [-1000, -999, -1.5, -1, 0, 0.2, 0.35, 9, None],
    "signup": [None, *(date_of(day + n) for day in DAYS for n in range(-6, 8))],
}
GROUPS = [
    ("plan", "age"),
    ("doors", "member", "score"),
    ("signup", "weekday of signup"),
]
RESPELLED = [
    Category(
        "plan",
        0,
        {v: (v, v.upper())[: 1 + (v < "c")] for v in ("basic", "it's", "pro", "高")},
    ),
    Category("member", 2, {"No": ("No",), "Yes": ("Yes",)}),
    Number("score", 5, missing=("n/k",)),
]


def answer(model, row):
    return model.answer(model.read_row(row))


def holds(region, row):
    """Reads the row by the region's own columns, and by neither tree."""

    def value(column):
        if column.sources:
            day = Date("").read(row[column.of[0]])
            return None if day is None else column.read((day,))
        if column.is_numeric:
            return column.read(row[column.name])
        return row[column.name]

    return all(c.fits(value(c.column)) for c in region.conditions)


def split(column, tests, answers, otherwise=1):
    branches = tuple(Branch(test, n + 1) for n, test in enumerate(tests))
    nodes = [Node(None, None, column, branches, otherwise), *map(Node, answers)]
    columns = [*(Date(name) for name in column.sources), column]
    return build("y", Classes(("a", "b")), columns, nodes, "table")


def cut(column, at, otherwise=1):
    return split(column, [Interval(high=at), Interval(low=at)], "ab", otherwise)


def texts(result):
    return [(" AND ".join(r.tests), r.old, r.new) for r in result.regions]


@given(
    st.sampled_from(GROUPS),
    st.lists(
        st.tuples(st.integers(0, 999), st.sampled_from(FORMS), st.integers(0, 7)),
        min_size=2,
        max_size=2,
    ),
    st.booleans(),
)
def test_regions_hold_just_the_inputs_whose_answers_differ(names, shapes, respell):
    old, new = (random_model(seed, "text", form, n, names) for seed, form, n in shapes)
    if respell and shapes[1][1] == "trained":
        new = new.with_columns(
            [c for c in RESPELLED if c.name in {c.name for c in new.columns}]
        )
    result = id3gen.diff(old, new)
    by_pair = {pair: region for region in result.regions for pair in region.pairs}
    inputs, reached = [name for name in names if name in CELLS], set()
    for cells in product(*(CELLS[name] for name in inputs)):
        row = dict(zip(inputs, cells))
        pair = tuple(model.part.leaf_for(model.read_row(row)) for model in (old, new))
        answers = answer(old, row), answer(new, row)
        assert (pair in by_pair) == (answers[0] != answers[1]), row
        if pair in by_pair:
            assert (by_pair[pair].old, by_pair[pair].new) == answers
            reached.add(pair)
        if _is_plainest(row, old, new):
            row = {
                name: (
                    "" if cell is None and name in ("plan", "doors", "member") else cell
                )
                for name, cell in row.items()
            }
            inside = [region for region in result.regions if holds(region, row)]
            assert inside == ([by_pair[pair]] if pair in by_pair else []), row
    assert reached == by_pair.keys()
    assert result.agree == (not reached)


@given(
    st.sampled_from(GROUPS),
    st.sampled_from(["text", "record"]),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 6)), min_size=2, max_size=2),
    st.booleans(),
)
def test_lists_differ_in_just_the_pairs_of_rules_that_inputs_reach(
    names, goal, shapes, with_tree
):
    old, new = (random_list(seed, goal, rows, names) for seed, rows in shapes)
    if with_tree and goal == "text":
        old = random_model(shapes[0][0], goal, "written", shapes[0][1], names)
    result, reached = id3gen.diff(old, new), set()
    by_pair = {pair: region for region in result.regions for pair in region.pairs}
    inputs = [name for name in names if name in CELLS]
    for cells in product(*(CELLS[name] for name in inputs)):
        row = dict(zip(inputs, cells))
        pair = tuple(model.part.leaf_for(model.read_row(row)) for model in (old, new))
        if answer(old, row) != answer(new, row):
            reached.add(pair)
            row |= {n: row[n] or "" for n in {"plan", "doors", "member"} & set(row)}
            assert not _is_plainest(row, old, new) or holds(by_pair[pair], row)
    assert reached == by_pair.keys()
    assert id3gen.diff(new, new).agree


def listing(*rules, last="b"):
    conditions = tuple(
        tuple(Condition(Number(n), Interval(high=at)) for n, at in limits.items())
        for limits, _ in rules
    )
    leaves = (*(Node(answer) for _, answer in rules), Node(last))
    columns = {c.column: None for own in conditions for c in own}
    results = (Result("y", Classes(("a", "b", "c"))),)
    part = RuleList(conditions, leaves)
    return Model(results, tuple(columns), (part,), "table").tidied()


def test_a_lists_region_leaves_out_what_earlier_rules_take():
    old, new = (listing(({"x": 5.0}, "a"), ({"x": 9.0}, own)) for own in "ac")
    assert texts(id3gen.diff(old, new)) == [("5 < x <= 9", "a", "c")]
    knock_outs = [({f"p{n}": 0.0, f"q{n}": 0.0}, "a") for n in range(30)]
    old, new = (listing(knock_outs[0], ({"x": 1.0}, own)) for own in "ac")
    (text, *_), *others = texts(id3gen.diff(old, new))
    assert text.startswith("x <= 1 AND ((") and ") OR (" in text and not others
    old, new = (listing(*knock_outs, ({"x": 1.0}, own)) for own in "ac")
    assert texts(id3gen.diff(old, new)) == [
        ("x <= 1 AND no rule fits before old rule 31 or new rule 31", "a", "c")
    ]


def test_the_defaults_of_two_lists_differ_where_no_other_rule_fits(save):
    rows = [[">0" if n // 2 == row else "*" for n in range(20)] for row in range(10)]
    header = ",".join(f"c{n}" for n in range(20))
    table = f"{header},y / " + "".join(f"{','.join(row)},a / " for row in rows)
    old, new = (id3gen.train(save(table + "*," * 20 + own)) for own in "bc")
    assert texts(id3gen.diff(old, new)) == [("no other rule fits", "b", "c")]


def test_of_several_results_those_that_change_are_named(cli):
    old = random_list(1, "record", 3)
    tier, _, is_free = old.part.nodes[0].answer
    first = replace(old.part.nodes[0], answer=(tier, 1234.0, is_free))
    new = replace(old, parts=(replace(old.part, nodes=(first, *old.part.nodes[1:])),))
    old.save("old.json")
    new.save("new.json")
    rows_for(old).to_csv("rows.csv", index=False)
    printed = cli("diff", "old.json", "new.json", "rows.csv", status=1).stdout
    assert "THEN price goes from" in printed and "tier goes" not in printed
    assert id3gen.diff(old, new).as_json()["regions"][0]["new"]["price"] == 1234


def test_sums_are_compared_on_a_table(cli):
    frame = pd.read_csv(CHURN)
    old, new = id3gen.train(frame[:120], trees=2), id3gen.train(frame, trees=3)
    before, after = old.predict(frame), new.predict(frame)
    moves = (old.predict_proba(frame) - new.predict_proba(frame))["leaves"].abs()
    differs = before != after

    found = id3gen.diff(old, new, CHURN)
    assert not found.agree and found.changed.rows == differs.sum() > 0
    assert found.changed.new_right == (after == frame.churn)[differs].sum()
    assert sum(switch.outcome.rows for switch in found.switches) == differs.sum()
    assert found.moves[0].mean_distance == pytest.approx(moves.mean())
    lines = [row["row"] for row in found.as_json()["changed_rows"]]
    assert sorted(lines) == list(frame.index[differs] + 2)
    assert moves[lines[0] - 2] == moves[differs].max()

    old.save("old.json"), new.save("new.json")
    printed = cli("diff", "old.json", "new.json", CHURN, status=1).stdout
    assert "The chance of leaves moves by" in printed
    assert "Add DATA" in cli("diff", "old.json", "new.json", status=2).stderr


def test_a_sum_of_amounts_is_compared_with_a_tree():
    frame = pd.DataFrame(product(range(12), range(12), range(3)), columns=[*"abc"])
    frame["y"] = 3.5 * frame.a + 2 * frame.b
    old, new = (id3gen.train(frame, method="pruned", trees=n) for n in (1, 4))
    assert new.shape == "sum"
    found = id3gen.diff(old, new, frame)
    before, after = old.predict(frame), new.predict(frame)
    assert found.changed.rows == (before != after).sum()
    assert found.moves[0].largest_distance == pytest.approx(
        (before - after).abs().max()
    )


def test_a_recounted_sum_agrees_with_itself():
    model = id3gen.train(CHURN, trees=3)
    assert id3gen.diff(model, model.refit(pd.read_csv(CHURN)[:100])).agree


def test_two_sheets_are_compared_as_they_are_and_no_price_is_hidden(cli, save):
    def sheet(name, rise):
        rows = " / ".join(f"z{n},*,{10 + 2 * n + rise}.5" for n in range(30))
        return save(f"zone,kg,price / {rows}", name)

    printed = cli("diff", sheet("old.csv", 0), sheet("new.csv", 1), status=1).stdout
    assert printed.count("THEN price goes from") == 30 and "more" not in printed
    assert "from 12.5 to 13.5    [old row 3; new row 3]" in printed
    assert id3gen.diff("old.csv", "old.csv", method="table").agree


def test_a_change_in_how_categories_are_read_is_a_difference():
    old = id3gen.train(CHURN)
    contract = next(column for column in old.columns if column.name == "contract")
    new = old.with_columns([replace(contract, matches_exactly=True)])
    assert "only the old tree ignores case" in id3gen.diff(old, new).readings[0]


def _is_plainest(row, *models):
    """Whether each cell is a value's own name, and no other spelling or shared marker."""
    marked = [c for m in models for c in m.columns if c.name == "score"]
    is_marker = row.get("score") == -999 and all("-999" in c.missing for c in marked)
    return not (
        is_marker
        or {"Basic", "BASIC", "2.0", "yes", "t", "0"} & set(map(str, row.values()))
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_tree_agrees_with_itself(form):
    tree = random_model(3, "amounts", form, 40)
    assert id3gen.diff(tree, tree).agree


def test_unlike_shapes_of_one_function_agree(cli):
    halves = Interval(high=0.0), Interval(low=0.0)
    for first, second in ("xz", "zx"):
        nodes = [
            Node(None, None, Number(name), tuple(map(Branch, halves, (n, n + 1))), n)
            for name, n in ((first, 1), (second, 3), (second, 5))
        ]
        nodes += map(Node, "abba")
        tree = build("y", Classes(("a", "b")), map(Number, "xz"), nodes, "table")
        id3gen.Tree.of(tree).save(f"{first}.json")
    assert "agree on every input" in cli("diff", "x.json", "z.json").stdout


def test_a_moved_threshold_is_one_region():
    x = Number("x")
    assert texts(id3gen.diff(cut(x, 5.0), cut(x, 7.0))) == [("5 < x <= 7", "b", "a")]
    assert texts(id3gen.diff(cut(x, 5.0), cut(x, 5.0, 2))) == [
        ("x is missing", "a", "b")
    ]


def test_pieces_are_joined_across_other_splits():
    tree = staircase(40)
    nodes = [replace(n, answer=n.answer and "a") for n in tree.nodes]
    old = tree.with_nodes(nodes)
    new = cut(Number("x"), 3.0)
    assert texts(id3gen.diff(old, new)) == [("x > 3", "a", "b")]


def test_a_marker_of_one_tree_is_a_region():
    old, new = cut(Number("x", missing=("-1",)), 5.0, 2), cut(Number("x"), 5.0, 2)
    assert texts(id3gen.diff(old, new)) == [("x = -1", "b", "a")]


@pytest.mark.parametrize(
    "column, message",
    [
        (Number("x", missing=("n/k",)), "old tree refuses 'n/k' and the new one reads"),
        (Number("x", format=NumberFormat(",", ".")), "reads '19.724' as 19.724"),
        (Number("x", format=NumberFormat(prefix="$")), "refuses '$19724'"),
        (Date("x"), "was a number column, and is now a date column"),
    ],
)
def test_reading_cells_otherwise_is_a_difference(column, message):
    result = id3gen.diff(cut(Number("x"), 5.0), cut(column, 5.0))
    assert not result.agree and message in result.readings[0]


def test_a_column_that_changed_type_is_compared_by_its_values():
    doors = Category("x", 0, {"2": ("2",), "4": ("4",)})
    old = split(doors, [frozenset("2"), frozenset("4")], "ab", otherwise=2)
    result = id3gen.diff(old, cut(Number("x"), 3.0, 2))
    assert texts(result) == [("(x < 2 or 2 < x <= 3)", "b", "a")]


def test_dates_that_no_calendar_has_are_no_difference():
    day, weekday = Date("d"), Derived.by("weekday", "d")
    saturday = day.read("2022-01-01")

    def tree(name):
        days = [
            Interval(high=saturday - 1),
            Interval(saturday - 1, saturday),
            Interval(low=saturday),
        ]
        nodes = [
            Node(None, None, day, tuple(map(Branch, days, (1, 2, 3))), 1),
            Node("a"),
            Node(None, None, weekday, (Branch(frozenset([name]), 4),), 5),
            *map(Node, "aba"),
        ]
        return build("y", Classes(("a", "b")), [day, weekday], nodes, "table")

    assert id3gen.diff(tree("Mon"), tree("Tue")).agree
    assert not id3gen.diff(tree("Mon"), tree("Sat")).agree


def test_with_rows_the_largest_region_comes_first(cli, save):
    tree_of("x,c,y / 1,p,a / 9,p,b / 1,q,a / 9,q,b").save("old.json")
    tree_of("x,c,y / 1,p,a / 9,p,a / 1,q,b / 9,q,b").save("new.json")
    data = save("x,c,y / 1,q,b / 2,Q ,b / 2,q,a / 9,p,b / 9,p, / 1,q,b / 1,p,a / 9,q,a")
    record = json.loads(
        cli("diff", "old.json", "new.json", data, "--json", status=1).stdout
    )
    first = record["regions"][0]
    assert (record["rows"], record["agree"]) == (8, False)
    assert (first["old"], first["new"], first["better"]) == ("a", "b", "new")
    assert sum(r["rows"] for r in record["regions"]) == record["changed"]["rows"]
    assert [r["rows"] for r in record["regions"]] == sorted(
        (r["rows"] for r in record["regions"]), reverse=True
    )
    printed = cli("diff", "old.json", "new.json", data, status=1).stdout
    assert "1. IF c = q AND x <= 5\n   THEN y goes from a to b" in printed
    unlabelled = cli("diff", "old.json", "new.json", save("x,c / 1,q"), status=1).stdout
    assert "1 of 1 row" in unlabelled and "right" not in unlabelled


@pytest.mark.parametrize("label", ["churn", "monthly_fee"])
def test_changed_rows_are_those_that_predict_gives(label):
    frame = pd.read_csv(CHURN)
    old, new = (
        id3gen.train(part, label, "classic", max_depth=3)
        for part in (frame[:150], frame)
    )
    before, after, truth = old.predict(frame), new.predict(frame), frame[label]
    changed = id3gen.diff(old, new, frame).changed
    differs = before != after
    assert changed.rows == differs.sum() > 0
    if label == "churn":
        assert changed[1:3] == (
            (before == truth)[differs].sum(),
            (after == truth)[differs].sum(),
        )
    else:
        assert changed.new_error == pytest.approx((after - truth)[differs].abs().mean())
        assert changed.old_error == pytest.approx(
            (before - truth)[differs].abs().mean()
        )


def test_past_the_limit_the_rows_choose_the_regions(monkeypatch):
    frame = pd.read_csv(CHURN)
    old, new = (id3gen.train(part, method="classic") for part in (frame[:150], frame))
    whole = id3gen.diff(old, new, frame)
    monkeypatch.setattr(diffing, "MOST_PAIRS", 3)
    partial = id3gen.diff(old, new, frame)
    assert whole.is_complete and not partial.is_complete and not partial.agree
    assert sum(r.outcome.rows for r in partial.regions) == whole.changed.rows


def test_deep_trees():
    old = staircase(5000)
    new = old.with_nodes([*old.nodes[:-1], replace(old.nodes[-1], answer="a")])
    assert texts(id3gen.diff(old, new)) == [("x > 2499.5 AND z > 2499.5", "c", "a")]


def test_a_chance_that_moves_is_reported_though_the_answers_agree(cli, save):
    rows = "plan,y,n / basic,goes,400 / basic,stays,100 / pro,goes,{} / pro,stays,{}"
    old = id3gen.train(save(rows.format(10, 490)), "y", count="n")
    slight = id3gen.diff(old, old.refit(save(rows.format(12, 488))))
    assert not slight.chances and "chances differ" in slight.notes[0]
    assert not id3gen.diff(old, old).notes
    new = old.refit(save(rows.format(200, 300)))
    found = id3gen.diff(old, new, save(rows.format(200, 300)), count="n")
    [region] = found.as_json()["chances"]
    assert found.agree and (region["text"], region["rows"]) == ("plan = pro", 500)
    assert region["chance"] == {
        "label": "goes",
        "old": pytest.approx(0.02, abs=0.02),
        "new": pytest.approx(0.4, abs=0.01),
    }
    old.save("old.json"), new.save("new.json")
    printed = cli("diff", "old.json", "new.json").stdout
    assert "not the same chances" in printed and "to 40" in printed


def test_yes_is_the_same_answer_as_true():
    frame = pd.read_csv(CHURN).assign(churn=lambda rows: rows.churn == "leaves")
    words = frame.assign(churn=frame.churn.map({True: "Yes", False: "No"}))
    found = id3gen.diff(
        *(id3gen.train(rows, method="classic") for rows in (words, frame)), frame
    )
    assert "with text, and the new one with booleans" in found.readings[0]
    assert found.changed.rows == 0
