"""The Excel formula, on LibreOffice Calc and on IronCalc."""

from dataclasses import replace
from datetime import date, time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from models import models, random_list, random_model, random_sum, showcase_models
from support import (
    AWKWARD_VALUES,
    assert_agrees,
    awkward_tree,
    chain,
    need_module,
    noisy_frame,
    staircase,
    tree_of,
    trees,
)

import id3gen
from id3gen.model.building import build
from id3gen.model.categories import Category
from id3gen.model.date_formats import DateFormat
from id3gen.model.numbers import NumberFormat
from id3gen.model.objectives import Classes
from id3gen.model.parts import Branch, Node
from id3gen.options import Style
from id3gen.verify import excel
from id3gen.verify.probes import probe_rows
from id3gen.verify.report import Report
from id3gen.verify.trial import Raised, Subject, cases_of


def ironcalc(path, columns):
    book = need_module("ironcalc").load_from_xlsx(str(path))
    book.evaluate()
    rows = range(2, openpyxl.load_workbook(path, read_only=True).active.max_row + 1)
    values = [[book.get_cell_value(0, r, column) for column in columns] for r in rows]
    return [[Raised(v) if v in ("#N/A", "#VALUE!") else v for v in r] for r in values]


def on_ironcalc(tree):
    subject = Subject(tree, Style(), id3gen.compile(tree, "excel"))
    return excel.trials(subject, ironcalc)[0]


def assert_ironcalc_agrees(tree):
    trial = on_ironcalc(tree)
    rows = list(filter(trial.accepts, probe_rows(tree)))
    report = Report("excel", tree)
    answers = trial.run(rows) if rows else []
    for case, got in zip(cases_of(tree, rows), answers, strict=True):
        expected = trial.expected(case.rule, False)
        report.compare(case, Raised("#N/A") if expected is None else expected, got)
    assert not report.disagreements, str(report)


def answers_on_sheet(tree, cells, tmp_path):
    """The formula's answers beside cells that the test has typed itself."""
    book, formula = openpyxl.Workbook(), id3gen.compile(tree, "excel").strip()
    book.active.append(["x", "answer"])
    for number, cell in enumerate(cells, start=2):
        book.active.append([cell, formula.replace("A2", f"A{number}")])
    book.save(tmp_path / "sheet.xlsx")
    return [answer for (answer,) in ironcalc(tmp_path / "sheet.xlsx", [2])]


def with_format(name, form):
    model = random_model(1, names=[name], splits=4)
    return model.with_columns([replace(model.columns[0], format=form)])


@pytest.mark.slow
def test_libreoffice_agrees():
    values = [
        value
        for value in AWKWARD_VALUES
        if "\r" not in value and value not in ("1", "01")
    ]
    # Calc, unlike Excel, cannot tell TRUE from 1.
    values += ["09:30", "45%", "$5", "true", "007", "#N/A", "10-14", "1,200"]
    for tree in (awkward_tree(["c"], values), *showcase_models()[3:5]):
        assert_agrees(tree, "excel")


@settings(max_examples=25)
@given(models())
def test_built_models_agree(tree):
    assert_ironcalc_agrees(tree)


def test_libreoffice_finds_a_weekday_among_several():
    tree = random_model(0, splits=2, names=["weekday of signup"])
    assert "MATCH(" in id3gen.compile(tree, "excel")
    assert_agrees(tree, "excel")


def test_libreoffice_fills_several_results_to_the_right_and_adds_up_a_sum():
    names = ["plan", "member", "age"]
    for model in (random_list(2, "record", 6, names), random_sum(1, names=names)):
        assert_agrees(model, "excel")


@pytest.mark.parametrize(
    "seed, goal", list(enumerate(["text", "amounts", "record"] * 2))
)
def test_lists_agree(seed, goal):
    assert_ironcalc_agrees(random_list(seed, goal, rows=6))


@pytest.mark.parametrize(
    "kind", ["amounts", "points", "exponential", "logistic", "share", "rate"]
)
def test_small_sums_agree(kind):
    assert_ironcalc_agrees(random_sum(1, kind, parts=3, splits=3))


@pytest.mark.parametrize(
    "name, form, cell, is_misread",
    [
        ("income", NumberFormat(",", "."), 4, True),
        ("income", NumberFormat(","), 1500, True),
        ("income", NumberFormat(".", ",", "$"), 4000, False),
        ("signup", DateFormat("%d/%m/%Y"), date(2024, 5, 1), True),
        ("signup", DateFormat("%m/%d/%Y"), date(2024, 5, 1), False),
    ],
)
def test_a_sheet_that_misreads_the_files_text_gives_an_error(
    name, form, cell, is_misread, tmp_path
):
    tree = with_format(name, form)
    tree = tree.with_columns([replace(tree.columns[0], position=0)])
    assert (
        answers_on_sheet(tree, [cell], tmp_path) == [Raised("#VALUE!")]
    ) == is_misread


def test_no_function_has_more_arguments_than_excel_takes():
    codes = {f"0{n}": (f"0{n}",) for n in range(300)}
    column = Category("c", 0, codes | {"x": ("x",)})
    nodes = [Node(None, None, column, (Branch(frozenset(codes), 1),), 2)]
    tree = build(
        "y", Classes(("a", "b")), [column], [*nodes, Node("a"), Node("b")], "table"
    )
    assert "OR(OR(" in id3gen.compile(tree, "excel")
    assert on_ironcalc(tree).run([{"c": "0299"}, {"c": "x"}]) == ["a", "b"]


@settings(max_examples=25)
@given(trees())
def test_trained_trees_agree_or_are_refused(tree):
    try:
        assert_ironcalc_agrees(tree)
    except id3gen.Id3genError as error:
        assert "cannot hold" in str(error) or "as one value" in str(error)


@pytest.mark.parametrize(
    "name, form",
    [
        ("income", NumberFormat(suffix="%")),
        ("income", NumberFormat(",", "", "", " %")),
        ("income", NumberFormat(".", "'", "CHF ")),
        ("income", NumberFormat(suffix=" mm")),
        ("signup", DateFormat("%Y%m%d")),
        ("signup", DateFormat("%Y/%m/%d")),
        ("signup", DateFormat("%B %d, %Y")),
        ("signup", DateFormat("%d.%m.%y")),
    ],
)
def test_formats(name, form):
    assert_ironcalc_agrees(with_format(name, form))


@pytest.mark.parametrize(
    "table, cells, expected",
    [
        ("5%,a / 20%,a / 70%,b / 90%,b", [0.05, 0.9, "20%", "70%"], "abab"),
        ("5.5 mm,a / 7 mm,a / 30 mm,b / 41 mm,b", ["5 mm", "41 mm", 41], "abb"),
        ("09:30,a / 14:00,b / 17:45,c", [time(9, 30), time(14), time(17, 45)], "abc"),
        ("true,a / false,b / maybe,c", [True, False, "maybe"], "abc"),
        ("1,a / 2,a / 9,b / 8,b / #N/A,c", [1, 9, "#N/A"], "abc"),
        ("red,a / blue,b / #N/A,c", ["red", "blue", "#N/A"], "abc"),
        ("01234,a / 02000,b / A1,c", [1234, 2000, "A1", "01234"], "abca"),
    ],
)
def test_cells_as_a_spreadsheet_holds_them(table, cells, expected, tmp_path):
    tree = tree_of(f"x,y / {table}", method="classic")
    texts = [row.split(",")[0] for row in table.split(" / ")]
    if "#N/A" in texts:  # The tree may have no branch of its own for missing cells.
        expected = expected[:-1] + tree.predict_one({"x": "#N/A"})
    assert "".join(answers_on_sheet(tree, cells, tmp_path)) == expected


def test_text_that_cannot_be_read_is_an_error(tmp_path):
    german = with_format("income", NumberFormat(",", "."))
    day_first = with_format("signup", DateFormat("%d/%m/%Y"))
    for tree, cell in [
        (tree_of("x,y / 1,a / 2,b"), "abc"),
        (german, "4.000"),
        (day_first, "05/01/2022"),
    ]:
        tree = tree.with_columns([replace(tree.columns[0], position=0)])
        assert answers_on_sheet(tree, [cell], tmp_path) == [Raised("#VALUE!")]
    assert on_ironcalc(day_first).run([{"signup": date(2022, 1, 5)}]) == [
        day_first.predict_one({"signup": "05/01/2022"})
    ]


def test_verify_catches_a_formula_that_ignores_how_cells_are_held():
    tree = tree_of("x,y / 5%,a / 20%,a / 70%,b / 90%,b")
    text = id3gen.compile(tree, "excel").replace("%", "")
    (trial,) = excel.trials(Subject(tree, Style(), text), ironcalc)
    assert trial.run([{"x": "5%"}, {"x": "90%"}]) == ["a", "a"]


def test_a_small_tree_is_a_plain_formula():
    tree = tree_of("id,k,c,y / 1,z,p,a / 2,z,q,b")
    assert id3gen.compile(tree, "excel") == '=IF(EXACT(C2,"q"),"b",\n"a")\n'


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *rows]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_cells_that_are_merged_downward_are_refused(tmp_path):
    rows = [("p", "a"), (None, "a"), ("q", "b")]
    tree = id3gen.train(workbook(tmp_path / "merged.xlsx", rows, ["A2:A3"]))
    with pytest.raises(id3gen.Id3genError, match="merged downward"):
        id3gen.compile(tree, "excel")


def test_a_sheet_holds_durations_in_days(tmp_path):
    rows = [(timedelta(hours=hours), "ab"[hours > 9]) for hours in (1, 5, 20, 30)]
    tree = id3gen.train(workbook(tmp_path / "times.xlsx", rows), method="classic")
    assert answers_on_sheet(tree, [cell for cell, _ in rows], tmp_path) == [*"aabb"]
    assert_ironcalc_agrees(tree)


def test_long_formulas():
    for tree in (chain(100), id3gen.train(noisy_frame(900), max_leaves=25)):
        assert_ironcalc_agrees(tree)


@pytest.mark.parametrize(
    "tree, message",
    [
        (lambda: chain(400), "--max-leaves"),
        (lambda: staircase(70), "64 levels"),
        (lambda: random_list(0, rows=70, names=["doors"]), "a list this long"),
        (lambda: random_sum(0, parts=80), "smaller sum"),
        (lambda: random_sum(0, "softmax"), "total for each class"),
        (lambda: tree_of(f"c,y / a,a / {'p' * 256},b"), "255 characters"),
        (lambda: tree_of("c,y / 01,a / 1,b / x,c"), "as one value"),
    ],
)
def test_what_excel_cannot_hold_is_refused(tree, message):
    with pytest.raises(id3gen.Id3genError, match=message):
        id3gen.compile(tree(), "excel")
