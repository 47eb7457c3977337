import codecs
import csv
import io
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from models import models, random_list, random_model, random_sum, shaped_models
from score.rows import rows_for
from support import (
    AWKWARD_VALUES,
    CHURN,
    TENNIS,
    module_of,
    need_module,
    noisy_frame,
    tree_of,
)

import id3gen
from id3gen.model.building import build
from id3gen.model.categories import Category
from id3gen.model.column import Interval
from id3gen.model.model import Model, Result
from id3gen.model.numbers import Number
from id3gen.model.objectives import Classes
from id3gen.model.parts import Branch, DecisionTree, Node, Stats
from id3gen.model.sums import Sum
from id3gen.read import delimited


def rows_of(result):
    return list(csv.reader(io.StringIO(result.stdout_bytes.decode(), newline="")))


@pytest.fixture
def model(cli, save):
    cli(
        "train",
        save("c,x,y / p,1,a / p,9,b / q,1,c / q,9,c / p,n/k,b"),
        "--missing",
        "n/k",
        "-o",
        "m.json",
    )
    return "m.json"


def test_keeps_every_row_and_cell(cli, save, model):
    rows = [
        ["note", "x", " c"],
        *([value, "01.50", "p"] for value in AWKWARD_VALUES),
        ["", "", ""],
    ]
    csv.writer(content := io.StringIO()).writerows(rows)
    printed = rows_of(cli("predict", model, save(content.getvalue().encode())))
    assert [row[:-1] for row in printed] == rows
    assert [row[-1] for row in printed] == [
        "prediction",
        *"a" * len(AWKWARD_VALUES),
        "b",
    ]


def test_reads_columns_as_the_model_does_and_counts_unseen_values(cli, save, model):
    result = cli("predict", model, save("c,x / p,n/k / z,1 / P,1 / ,1"))
    assert rows_of(result)[1] == ["p", "n/k", "b"]
    assert "'c' has 2 unseen values" in result.stderr


def test_a_file_with_spaces_after_commas_scores_as_the_clean_one(cli, save, model):
    assert rows_of(cli("predict", model, save("x, c / 1, q")))[1] == ["1", " q", "c"]


def test_a_blank_line_of_a_one_column_file_is_a_row(cli, save):
    cli("train", save("x,y / 1,a / ,b"), "-o", "m.json")
    assert rows_of(cli("predict", "m.json", save("x / 1 /  / 1")))[1:] == [
        ["1", "a"],
        ["", "b"],
        ["1", "a"],
    ]


def test_a_file_with_no_rows_gives_its_header(cli, save, model):
    assert (
        cli("predict", model, save("c,x,prediction")).stdout
        == "c,x,prediction,prediction_2\n"
    )


@pytest.mark.parametrize(
    "content, message",
    [
        ("c,x / p,1 / p,abc", "line 3, column 'x': 'abc' is not a number"),
        ("c,xx / p,1", "Did you mean 'xx'"),
    ],
)
def test_mistakes_print_nothing(cli, save, model, content, message):
    result = cli("predict", model, save(content), status=2)
    assert message in result.stderr and result.stdout == ""


def test_streams_in_batches_and_counts_lines_across_them(cli, save, model, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    text = "c,x\n" + "p,1\nq,9\n" * 30_000
    assert [
        row[2] for row in rows_of(cli("predict", model, save(text.encode())))[1:]
    ] == [*"ac" * 30_000]
    failed = cli("predict", model, save(text + "p,abc"), status=2)
    assert "line 60002" in failed.stderr and failed.stdout.startswith(
        "c,x,prediction\np,1,a"
    )


def test_a_large_tree_scores_several_batches_at_once(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    tree = id3gen.train(noisy_frame(3_000), method="classic")
    (rows := noisy_frame(40_000)).to_csv("rows.csv", index=False)
    assert tree.predict("rows.csv").tolist() == tree.predict(rows).tolist()
    assert tree.evaluate("rows.csv").rules == tree.evaluate(rows).rules


def test_explain_adds_what_the_generated_python_says(cli, tmp_path):
    noisy_frame(100).to_csv("train.csv", index=False)
    noisy_frame(200, seed=1).to_csv("new.csv", index=False)
    cli("train", "train.csv", "--method", "classic", "-o", "m.json")
    explain = module_of(id3gen.load("m.json"), explain=True)["explain"]
    header, *rows = rows_of(cli("predict", "m.json", "new.csv", "--explain"))
    for row in (dict(zip(header, cells)) for cells in rows):
        expected = {key: str(value) for key, value in explain(row).items()}
        if row["fallback"] == "true":
            del expected["text"]  # It names the blank column instead.
        assert row | expected == row | {"fallback": row["fallback"].title()}


def test_other_sources(cli, tmp_path):
    cli("train", CHURN, "-o", "m.json")
    frame = pd.read_csv(CHURN)
    frame.to_parquet("new.parquet")
    frame.to_excel("new.xlsx", index=False)
    expected = [row[-1] for row in rows_of(cli("predict", "m.json", CHURN))]
    for name in ("new.parquet", "new.xlsx"):
        assert [row[-1] for row in rows_of(cli("predict", "m.json", name))] == expected


def test_a_series_keeps_the_frames_index():
    frame = pd.read_csv(TENNIS).set_index(pd.Index(range(14, 0, -1)))
    tree = id3gen.train(frame)
    assert tree.predict(frame).to_dict() == frame.play.to_dict()
    assert tree.predict(frame[:0]).empty


def test_typed_cells_keep_their_digits(cli, model):
    ids, sizes = pd.array([2**60 + 1, None]), pd.array([0.1, 9], "float32")
    pd.DataFrame({"id": ids, "x": sizes, "c": "p"}).to_parquet("new.parquet")
    assert rows_of(cli("predict", model, "new.parquet"))[1] == [
        str(2**60 + 1),
        "0.1",
        "p",
        "a",
    ]


@pytest.mark.filterwarnings("ignore::id3gen.Id3genWarning")
@given(models())
def test_a_batch_gets_each_rows_own_answer(tree):
    frame = rows_for(tree, 60)
    rules = [tree.rule_for(row) for row in frame.to_dict("records")]
    answers = [None if pd.isna(a) else a for a in tree.predict(frame).tolist()]
    assert list(map(repr, answers)) == [repr(rule.label) for rule in rules]
    if tree.classes:
        chances = tree.predict_proba(frame).dropna()
        assert tuple(chances) == tree.classes
        assert dict(zip(chances.index, map(tuple, chances.to_numpy()))) == {
            n: rule.probabilities for n, rule in enumerate(rules) if rule.probabilities
        }


@pytest.mark.filterwarnings("ignore::id3gen.Id3genWarning")
@given(shaped_models())
def test_lists_records_and_sums_get_the_interpreters_very_answers(model):
    frame = rows_for(model, 60)
    rows = [model.read_row(row) for row in frame.to_dict("records")]
    answers = pd.DataFrame(model.predict(frame)).astype(object)
    width = len(model.results)
    for values, got in zip(rows, answers.where(answers.notna(), None).to_numpy()):
        answer = model.answer(values)
        expected = answer if isinstance(answer, tuple) else (answer,) * width
        assert repr(tuple(got)) == repr(expected)
    if model.classes:
        for values, got in zip(rows, model.predict_proba(frame).to_numpy()):
            assert tuple(got[pd.notna(got)]) == model.probabilities(values)
    assert len(model.predict(frame[:0])) == 0


def predicted(cli, model, frame, *flags):
    model.save("m.json")
    frame.to_csv("new.csv", index=False)
    header, *rows = rows_of(cli("predict", "m.json", "new.csv", *flags))
    return [dict(zip(header, cells)) for cells in rows]


def test_several_results_are_a_column_each(cli):
    model = random_list(2, "record")
    frame = rows_for(model).drop(columns=["price", "is free"]).assign(tier="mine")
    printed = predicted(cli, model, frame, "--explain")
    for row, got in zip(frame.to_dict("records"), printed):
        rule = model.rules[model.part.leaf_for(model.read_row(row))]
        tier, price, is_free = rule.label or (None,) * 3
        assert (got["tier"], got["tier_2"]) == ("mine", tier or "")
        assert (float(got["price"]) if got["price"] else None) == price
        assert got["is free"] == ("" if is_free is None else str(is_free))
        assert got["rule"] == str(rule.number)


@pytest.mark.parametrize("kind", ["amounts", "points"])
def test_a_sums_effects_add_up_to_its_distance_from_the_mean(cli, kind):
    model = random_sum(3, kind, names=("plan", "age", "income"))
    rests = set()
    for row in predicted(cli, model, rows_for(model), "--explain"):
        effects = [float(row[f"effect_{n}"] or 0) for n in (1, 2, 3)]
        assert effects == sorted(effects, key=abs, reverse=True)
        rests.add(float(row["prediction"]) - sum(effects))
        reasons = [row[f"reason_{n}"] for n in (1, 2, 3)]
        assert ("age" if not row["age"] else "age is missing") not in reasons
    assert max(rests) - min(rests) < 1e-5


def test_reasons_are_what_told_for_the_class(cli):
    def stump(name, low, high, rows):
        tests = Branch(Interval(high=0.0), 1), Branch(Interval(low=0.0), 2)
        leaves = map(Node, (low, high), map(Stats, rows))
        split = Node(None, Stats(sum(rows)), Number(name), tests, 1)
        return DecisionTree((split, *leaves))

    parts = stump("debt", -1.0, 3.0, (30, 10)), stump("age", 0.5, -0.5, (20, 20))
    results, columns = (Result("y", Classes(("ok", "bad"))),), ("debt", "age")
    model = Model(
        results, tuple(map(Number, columns)), parts, "imported", Sum("logistic")
    )
    model = id3gen.Tree.of(model.tidied())
    frame = pd.DataFrame({"debt": [1, 1, -1], "age": [-1, 1, 1]})
    keys = "prediction", "reason_1", "effect_1", "reason_2", "effect_2"
    printed = predicted(cli, model, frame, "--explain")
    assert [[row[key] for key in keys] for row in printed] == [
        ["bad", "debt", "3", "age", "0.5"],
        ["bad", "debt", "3", "", ""],
        ["ok", "debt", "1", "age", "0.5"],
    ]
    assert model.importance == {"debt": 0.75, "age": 0.25}


@pytest.mark.parametrize("kind", ["softmax", "forest", "share", "exponential"])
def test_the_command_gives_a_sums_answer_and_chance(cli, kind):
    model = random_sum(5, kind)
    frame = rows_for(model, 50)
    printed = predicted(cli, model, frame, "--explain")
    for row, got in zip(frame.to_dict("records"), printed):
        answer = model.answer(values := model.read_row(row))
        assert got["prediction"] == str(answer)
        if model.classes:
            chance = model.probabilities(values)[model.classes.index(answer)]
            assert float(got["confidence"]) == chance


def test_explain_names_a_blank_column_and_states_no_value_for_it(cli):
    tree = id3gen.train(CHURN)
    cells = {"contract": [None, "monthly"], "months": [3, None], "monthly_fee": 20}
    frame = pd.DataFrame(cells | {"autopay": None})
    first, second = (row["text"] for row in predicted(cli, tree, frame, "--explain"))
    assert "months <= 9 AND contract is missing or unseen THEN" in first
    assert second == "IF monthly_fee <= 69 AND months is missing THEN churn = stays"


def test_no_answer_is_a_blank_and_a_note(cli, save):
    tree = tree_of("c,y / p,true / q,false", unseen="error")
    tree.save("m.json")
    result = cli("predict", "m.json", save("c / p / z / q"))
    assert [row[1] for row in rows_of(result)[1:]] == ["True", "", "False"]
    assert "no answer for 1 row" in result.stderr
    with pytest.warns(id3gen.Id3genWarning) as caught:
        assert tree.predict(save("c / p / z")).tolist() == [True, pd.NA]
    assert "unseen" in str(caught[0].message) and caught[0].filename == __file__


def test_a_written_table_explains_by_its_sheets_row(cli):
    tree = random_model(1, "two classes", "written")
    tree.save("m.json")
    frame = rows_for(tree)
    frame.to_csv("new.csv", index=False)
    header, *rows = rows_of(cli("predict", "m.json", "new.csv", "--explain"))
    expected = [tree.rule_for(row).source_row or "" for row in frame.to_dict("records")]
    assert [row[header.index("source_row")] for row in rows] == list(map(str, expected))
    assert not {"confidence", "rows"} & set(header)


def test_a_long_list_of_values_is_only_counted(cli):
    values = [f"value {n}" for n in range(30_000)]
    column = Category("c", 0, {value: (value,) for value in values})
    nodes = [Node(None, None, column, (Branch(frozenset(values[:9000]), 1),), 2)]
    tree = build(
        "y", Classes(("a", "b")), [column], [*nodes, *map(Node, "ab")], "table"
    )
    frame = pd.DataFrame({"c": [values[0], values[-1]]})
    printed = predicted(cli, id3gen.Tree.of(tree), frame, "--explain")
    assert [row["text"] for row in printed] == [
        "IF c is one of 9,000 values THEN y = a",
        "IF c is none of 9,000 values THEN y = b",
    ]


@pytest.mark.parametrize(
    "encoding, is_marked", [("utf-8", False), ("utf-8-sig", True), ("gbk", True)]
)
def test_a_file_that_excel_could_open_still_opens(cli, save, encoding, is_marked):
    text = "色泽,好瓜\n青绿,是\n乌黑,否\n"
    cli("train", save(text.encode()), "-o", "m.json")
    data = save(text.encode(encoding))
    flags = ["--encoding", "gbk"] * (encoding == "gbk")
    printed = cli("predict", "m.json", data, *flags).stdout_bytes
    assert printed.decode().startswith("色泽,好瓜,prediction\n青绿,是,是")
    cli("predict", "m.json", data, *flags, "-o", "out.csv")
    assert (
        data.with_name("out.csv").read_bytes() == codecs.BOM_UTF8 * is_marked + printed
    )


def test_typed_cells_are_written_as_they_are(cli, model):
    cells = {
        "x": [Decimal("1.250")],
        "c": ["p"],
        "day": [date(2024, 1, 5)],
        "at": [datetime.fromisoformat("2024-01-05 09:30:00.250")],
        "flag": [True],
        "small": [1e-7],
        "none": pa.nulls(1, pa.int64()),
    }
    pq.write_table(pa.table(cells), "new.parquet")
    x, _, day, at, *rest = rows_of(cli("predict", model, "new.parquet"))[1]
    assert Decimal(x) == cells["x"][0] and datetime.fromisoformat(at) == cells["at"][0]
    assert [day, *rest] == ["2024-01-05", "True", "1e-07", "", "a"]


def test_arrow_and_polars_tables():
    frame = pd.read_csv(CHURN)
    tree, table = id3gen.train(frame), pa.table(frame)
    for other in (table, need_module("polars").from_arrow(table)):
        assert tree.predict(other).equals(tree.predict(frame))


@pytest.mark.parametrize("trees", [1, 3])
def test_outputs_and_renamed_columns(cli, trees):
    frame = pd.read_csv(CHURN)
    tree = id3gen.train(frame, trees=trees)
    tree.save("m.json")
    frame.rename(columns={"months": "tenure"}).assign(months=0).to_csv(
        "new.csv", index=False
    )
    flags = ["--rename", "months=tenure", "-o", "out.csv", "--explain"]
    for output in ("probability:leaves", "confidence", "label"):
        flags += ["--output", output]
    cli("predict", "m.json", "new.csv", *flags)

    scored, chances = pd.read_csv("out.csv"), tree.predict_proba(frame)
    assert list(scored.prediction) == list(tree.predict(frame))
    assert list(scored.probability_leaves) == pytest.approx(list(chances["leaves"]))
    assert list(scored.confidence) == pytest.approx(list(chances.max(axis=1)))
    assert "confidence_2" not in scored and list(scored.tenure) == list(frame.months)
    wrong = cli("predict", "m.json", "new.csv", "--rename", "month=tenure", status=2)
    assert "Did you mean 'months'" in wrong.stderr

    for command in (["evaluate"], ["refit"], ["diff", "m.json"]):
        renamed = cli(*command, "m.json", "new.csv", "--rename", "months=tenure")
        assert renamed.stdout == cli(*command, "m.json", CHURN).stdout
    for command in (["evaluate", CHURN], ["diff", "m.json", "m.json"]):
        refused = cli(*command, "--rename", "months=tenure", status=2)
        assert "--rename" in refused.stderr
