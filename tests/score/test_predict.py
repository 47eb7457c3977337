import csv
import io

import pandas as pd
import pytest
from support import AWKWARD_VALUES, CHURN, TENNIS, module_of, noisy_frame

import id3gen
from id3gen.read import csv_body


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
        ("c,X / p,1", "Did you mean 'X'"),
    ],
)
def test_mistakes_print_nothing(cli, save, model, content, message):
    result = cli("predict", model, save(content), status=2)
    assert message in result.stderr and result.stdout == ""


def test_streams_in_batches_and_counts_lines_across_them(cli, save, model, monkeypatch):
    monkeypatch.setattr(csv_body, "_BLOCK_BYTES", 1)
    text = "c,x\n" + "p,1\nq,9\n" * 30_000
    assert [
        row[2] for row in rows_of(cli("predict", model, save(text.encode())))[1:]
    ] == [*"ac" * 30_000]
    failed = cli("predict", model, save(text + "p,abc"), status=2)
    assert "line 60002" in failed.stderr and failed.stdout.startswith(
        "c,x,prediction\np,1,a"
    )


def test_explain_adds_what_the_generated_python_says(cli, tmp_path):
    noisy_frame(100).to_csv("train.csv", index=False)
    noisy_frame(200, seed=1).to_csv("new.csv", index=False)
    cli("train", "train.csv", "--method", "classic", "-o", "m.json")
    explain = module_of(id3gen.load("m.json"), explain=True)["explain"]
    header, *rows = rows_of(cli("predict", "m.json", "new.csv", "--explain"))
    for row in (dict(zip(header, cells)) for cells in rows):
        expected = {key: str(value) for key, value in explain(row).items()}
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
