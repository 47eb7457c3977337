"""A DMN file gives the answers of FEEL, as an independent engine has them."""

import json
import random
import subprocess
from datetime import date, datetime
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd
import pytest
from support import ROOT, absent, assert_agrees, need_tool

import id3gen

FIRST = 'hitPolicy="FIRST"'


def dmn(save, policy, *rules, output="", given="x", type="", model="", before=""):
    """A file of one decision `y`, whose rules each have a condition and a result."""

    def text(tag, words):
        return f"<{tag}><text>{escape(words)}</text></{tag}>"

    entries = (text("inputEntry", a) + text("outputEntry", b) for a, b in rules)
    expression = f'<inputExpression typeRef="{type}"><text>{given}</text>'
    return save(
        f'{before}<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/">'
        f'{model}<decision name="y"><decisionTable {policy}>'
        f"<input>{expression}</inputExpression></input><output>{output}</output>"
        f"<rule>{'</rule><rule>'.join(entries)}</rule>"
        "</decisionTable></decision></definitions>".encode(),
        "model.dmn",
    )


def one_test(save, cell, **details):
    """The table that says whether an input fits one cell."""
    return id3gen.train(dmn(save, FIRST, (cell, "true"), ("-", "false"), **details))


# For each type, the constants that cells are made of, and the inputs to try on them.
CONSTANTS = {
    "number": "0 1 5 100 200 -1 -0.5 .5 1.50 1e2 007 1000".split(),
    "string": [
        *['"Gold"', '"gold"', '" Gold"', '"a,b"', '"1"', '"1.0"', '"-"', '"null"'],
        *[r'"a\"b"', r'"a\\b"', r'"caf\u00e9"', r'"\ud83d\ude00"', r'"t\tab"'],
        '"it\\\'s"',
        '"?"',
        *['"Mon-Fri"', '"not a"', '"<a"', '"yes"', '"any"', '"*"', '"高"', '"a//b"'],
    ],
    "boolean": ["true", "false"],
    "date": ['date("2024-03-01")', '@"2024-03-05"', 'date( "2023-12-31" )'],
    "dateTime": ['date and time("2024-03-01T00:00:00")', '@"2024-03-05T00:00:00"'],
}
INPUTS = {
    "number": [-1, -0.75, -0.5, 0, 0.5, 1, 1.5, 3, 5, 7, 100, 150, 200, 1000, 100200],
    "string": [
        *["Gold", "gold", "GOLD", " Gold", "Gold ", "a,b", "a", "1", "1.0", "-", "高"],
        *[
            "null",
            'a"b',
            "a\\b",
            "café",
            "😀",
            "it's",
            "t\tab",
            "Mon-Fri",
            "Tue",
            "not a",
        ],
        *["<a", "yes", "true", "any", "*", "a//b", "?", "NA", "NaN", "None", " "],
    ],
    "boolean": [True, False],
    "date": [date(2023, 12, 31), *(date(2024, 3, day) for day in (1, 2, 5, 6))],
    "dateTime": [
        datetime.fromisoformat(f"2024-{day}T{clock}")
        for day in ("02-29", "03-01", "03-05")
        for clock in ("00:00:00", "10:30:00")
    ],
}
STRAY_TOKENS = [*"()[],-<>=?!+*\"'.", "..", " and ", " or ", "not", "null", " x "]


def random_cell(choose, type):
    def constant():
        return choose.choice(CONSTANTS[type])

    def test():
        forms = [constant(), constant(), "null", f"= {constant()}"]
        forms.append(f"[{constant()},{constant()}]")
        if type not in ("string", "boolean"):
            forms += [sign + constant() for sign in ("<", "<= ", "> ", ">=")]
            opening, closing = choose.choice("[(]"), choose.choice("])[")
            forms += 3 * [f"{opening}{constant()}..{constant()}{closing}"]
        if type == "dateTime":  # Most other tests on it are refused.
            forms += 9 * [f"<{constant()}", f"[{constant()}..{constant()})"]
        return choose.choice(forms)

    tests = choose.choice([",", ", "]).join(test() for _ in range(choose.randint(1, 3)))
    return choose.choice([tests, tests, f"not({tests})", f"!= {constant()}"])


def mistyped(choose, cell):
    """The cell with a stray token put in, or in the place of a character."""
    place = choose.randrange(len(cell) + 1)
    rest = cell[place + choose.randint(0, 1) :]
    return cell[:place] + choose.choice(STRAY_TOKENS) + rest


def feelin_answers(cells, inputs):
    if not (ROOT / "tests/node_modules/feelin").exists():
        absent("feelin is not installed; run npm install --prefix tests")
    oracle = Path(__file__).with_name("feel_oracle.mjs")
    pairs = [[cell, inputs] for cell in cells]
    given = json.dumps(pairs, default=lambda day: {"iso": day.isoformat()}).encode()
    return json.loads(subprocess.check_output([need_tool("node"), oracle], input=given))


@pytest.mark.parametrize("type", CONSTANTS)
def test_a_cell_gives_feelins_answers_or_is_refused(save, type):
    choose, inputs = random.Random(0), [*INPUTS[type], None]
    cells = [random_cell(choose, type) for _ in range(40)]
    cells += [mistyped(choose, cell) for cell in cells]
    trees = {}
    for cell in cells:
        try:
            trees[cell] = one_test(save, cell, type=type)
        except id3gen.Id3genError as refusal:
            assert "row 1, column 'x'" in str(refusal)
    assert len(trees) >= 5
    for cell, expected in zip(trees, feelin_answers(trees, inputs)):
        assert [trees[cell].predict_one({"x": x}) for x in inputs] == expected, cell


@pytest.mark.parametrize(
    "cell, fitting, others",
    [
        ("not(1, 5)", [3, None], [1, 5]),
        (">=1, <=5", [0, 3, 6], [None]),
        (">5,100", [6, 100], [5]),
        ("100,200", [100, 200], [100200, 100.2]),
        ("[1,5]", [1, 5], [3]),
        ("not(5) // All but five.", [4, None], [5]),
        (r'"a\"b"', ['a"b'], ["a"]),
        ('"a",null,"b"', ["a", None, "b"], ["null", "A"]),
        ('""', [""], ["a"]),
        ('not(@"2024-03-01")', ["2024-03-02"], ["2024-03-01"]),
        (
            '>= date and time("2023-03-10T00:00:00")',
            ["2023-03-10T09:00:00"],
            ["2023-03-09T23:59:00"],
        ),
    ],
)
def test_cells_that_a_spreadsheet_would_read_otherwise(save, cell, fitting, others):
    tree = one_test(save, cell)
    assert all(tree.predict_one({"x": x}) for x in fitting)
    assert not any(tree.predict_one({"x": x}) for x in others)


def test_a_tables_strings_match_exactly(save):
    rules = ('"Gold"', "1"), ('"gold"', "2"), ('"yes"', "3"), ("-", "0")
    tree = id3gen.train(dmn(save, FIRST, *rules))
    table = pd.DataFrame({"x": ["Gold", "gold", "GOLD", "yes", "true"]})
    assert tree.predict(table).tolist() == [1, 2, 0, 3, 0]
    assert_agrees(tree, "python")


@pytest.mark.parametrize("type", ["date", "boolean", "number", "tDay"])
def test_a_column_that_is_tested_only_for_null_has_its_declared_type(save, type):
    own = '<itemDefinition name="tDay"><typeRef>date</typeRef></itemDefinition>'
    tree = one_test(save, "null", type=type, model=own)
    assert tree.columns[0].kind == type.replace("tDay", "date")
    assert_agrees(tree, "sql", dialect="duckdb")


@pytest.mark.parametrize(
    "results, expected",
    [
        (['"10"', r'"a\"b"', "null"], ["10", 'a"b', None]),
        (['"yes"', '""', ""], ["yes", "", None]),
        (["1", "-2", "007"], [1, -2, 7]),
        (["1.10", "1.1", "1000"], [1.1, 1.1, 1000.0]),
        (["true", "false", "-"], [True, False, None]),
        (['date("2024-03-01")', '@"2024-03-02"'], ["2024-03-01", "2024-03-02"]),
    ],
)
def test_results(save, results, expected):
    rules = [(str(place), result) for place, result in enumerate(results)]
    tree = id3gen.train(dmn(save, "", *rules))
    found = [tree.rule_for({"x": place}).label for place in range(len(results))]
    assert list(map(repr, found)) == list(map(repr, expected))
    assert id3gen.verify(tree, "python")


RANKS = "<outputValues><text>2, 7, 5</text></outputValues>"
DEFAULT = "<defaultOutputEntry><text>1</text></defaultOutputEntry>"


@pytest.mark.parametrize(
    "policy, output, expected",
    [
        (FIRST, "", [5, 7, None]),
        (FIRST, DEFAULT, [5, 7, 1]),
        ('hitPolicy="PRIORITY"', RANKS, [2, 7, None]),
        ('hitPolicy="COLLECT" aggregation="MIN"', "", [2, 7, None]),
        ('hitPolicy="COLLECT" aggregation="MAX"', "", [7, 7, None]),
        ('hitPolicy="COLLECT" aggregation="SUM"', "", [14, 7, None]),
        ('hitPolicy="COLLECT" aggregation="SUM"', DEFAULT, [14, 7, 1]),
    ],
)
def test_hit_policies(save, policy, output, expected):
    rules = ("<5", "5"), ("[0..10)", "7"), ("not(>1)", "2")
    tree = id3gen.train(dmn(save, policy, *rules, output=output))
    assert [tree.answer({"x": x}) for x in (1.0, 6.0, 10.0)] == expected
    assert id3gen.verify(tree, "python")


def test_a_name_may_have_and_in_it(save):
    assert one_test(save, "<5", given="A and B").predict_one({"A and B": 1})


@pytest.mark.parametrize(
    "rule, details, message",
    [
        (("GOLD", "1"), {}, "row 1.*'GOLD' is an expression.*in quotes"),
        (("? > 5", "1"), {}, "is an expression.*at '\\?'"),
        (('starts with(?, "a")', "1"), {}, "at 'starts'"),
        (("[5..1]", "1"), {}, "holds no value"),
        ((">1 and <5", "1"), {}, "at 'and'"),
        (('< "m"', "1"), {}, "order of a string"),
        (('> time("10:00:00")', "1"), {}, "uses time"),
        (('> @"P1D"', "1"), {}, "not a date"),
        (('< date and time("2023-03-10T09:00:00")', "1"), {}, "has a time"),
        (('> date and time("2023-03-10T00:00:00")', "1"), {}, "tells midnight"),
        (("9007199254740993", "1"), {}, "float64"),
        (('1, "a"', "1"), {}, "has a string, but its column's type is number"),
        (("1", "1"), {"type": "string"}, "has a number"),
        (("<5", "2 * x"), {}, "is an expression"),
        (("<5", "1"), {"given": "x + 1"}, "is an expression"),
        (("<5", "1"), {"given": "A or B", "model": '<inputData name="A"/>'}, "'A or B"),
        (("<5", "1"), {"output": '<x expressionLanguage="juel"/>'}, "language juel"),
        (("<5", "1"), {"before": '<!DOCTYPE d [<!ENTITY e "1">]>'}, "Cannot read"),
    ],
)
def test_what_is_outside_the_grammar_is_refused_by_name(save, rule, details, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        id3gen.train(dmn(save, "", rule, **details))


def test_null_and_an_empty_string_cannot_be_told_apart(save):
    def has_note(cell):
        return '"" and null get the same answer' in str(one_test(save, cell).notes)

    assert all(map(has_note, ['""', "null", 'not("a", null)', '!= ""']))
    assert not any(map(has_note, ['"", null', 'not("a")', "1, null", '"null"']))
    with pytest.raises(id3gen.Id3genError, match='tells null from ""'):
        id3gen.train(dmn(save, "", ('""', "1"), ("null", "2")))


@pytest.mark.parametrize("cell", ["null", "not(null)", '"?"', 'not("?")', '"?", null'])
def test_a_marker_is_an_ordinary_string(save, cell):
    inputs = ["?", " ?", "NA", "N/A", "null", "NaN", "-", "#N/A", "a", None]
    (expected,) = feelin_answers([cell], inputs)
    tree = one_test(save, cell)
    assert [tree.predict_one({"x": x}) for x in inputs] == expected
    table = pd.DataFrame({"x": inputs, "row": 1})
    path = save(table.to_csv(index=False).encode(), "rows.csv")
    assert tree.predict(table).tolist() == list(tree.predict(path)) == expected
    assert id3gen.verify(tree, "sql") and id3gen.verify(tree, "rules")
