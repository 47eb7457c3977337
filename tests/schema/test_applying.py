"""Scoring applies what training decided, one cell at a time."""

import json
import runpy
import warnings
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import models
from support import frame_of

import id3gen
from id3gen.errors import Id3genWarning
from id3gen.options import Reading
from id3gen.read.cells import cells_of_objects
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import InputReader

CELLS = [
    *[
        None,
        "",
        " ",
        "?",
        "NA",
        "-",
        "1.250",
        "1,250",
        "2,5",
        "2.5",
        "$3",
        "4.000,5 €",
        "7",
    ],
    *[
        1.125,
        3,
        True,
        Decimal("1.250"),
        "Yes ",
        "TRUE",
        "never",
        "2024-02-29",
        "03/04/2024",
    ],
    *["13/04/2024", date(2021, 5, 6), datetime.fromisoformat("1969-12-31T23:59")],
]


def read(model, rows, repeats=None):
    """The reader, and each row's values."""
    names = [column.name for column in model.inputs]
    reader = InputReader(model, Source("rows", names, names, None), Reading())
    cells = [cells_of_objects([row[name] for row in rows]) for name in names]
    arrays = reader.read(Batch(cells, len(rows), repeats), range(len(names)))

    def value(column, n):
        found = arrays[column.name][n]
        if column.is_numeric:
            return None if pd.isna(found) else found
        return [*column.spellings, None][found]

    return reader, [
        {c.name: value(c, n) for c in model.columns} for n in range(len(rows))
    ]


def own_cells(column):
    values = list(column.spellings) or [-3.0, 0.0, 1.0, 1250.0, 19000.0]
    return [cell for value in (*values, None) for cell in column.cells_for(value)]


def rows_of(model, cells):
    row = {column.name: st.sampled_from(cells(column)) for column in model.inputs}
    return st.lists(st.fixed_dictionaries(row), min_size=1, max_size=8)


@given(models(), st.data())
def test_bulk_reading_equals_reading_a_row(model, data):
    rows = data.draw(rows_of(model, own_cells))
    assert read(model, rows)[1] == list(map(model.read_row, rows))


@pytest.mark.slow
@settings(max_examples=25)
@given(models(), st.data())
def test_no_row_changes_how_another_is_read(model, data):
    def readable(column):
        plain = {c.name: None for c in model.inputs}
        for cell in CELLS:
            try:
                read(model, [plain | {column.name: cell}])
                yield cell
            except id3gen.Id3genError:
                continue

    rows = data.draw(rows_of(model, lambda column: list(readable(column))))
    try:
        together = read(model, rows)[1]
    except id3gen.Id3genError as error:
        assert "--decimal" in str(error)
    else:
        assert together == [read(model, [row])[1][0] for row in rows]


def test_a_mark_that_only_other_rows_contradict_is_asked_for(save):
    tree = id3gen.train(save("x,y / 1.25,lo / 2.5,lo / 10.5,hi / 20.5,hi"))
    rows = 'x,k / 1.250,p / "2,5",p / "12,5",p'
    with pytest.raises(id3gen.Id3genError, match="'1.250'.*--decimal"):
        tree.predict(save(rows))
    assert list(tree.predict(save(rows + " / 2.5,p"))) == ["lo", "lo", "hi", "lo"]


def test_a_cell_that_artifacts_read_as_another_number_is_refused(save):
    tree = id3gen.train(save("x;y / 1,5;lo / 900,5;hi"))
    assert tree.predict_one({"x": "1.250"}) == "lo"
    with pytest.raises(id3gen.Id3genError, match="'1.250'.*--decimal"):
        tree.predict(save("x;k / 1.250;p", "new.csv"))


@pytest.mark.parametrize(
    "training, scored",
    [
        ("x;y / 1.000,5;a / 3.000;b", "x,k / 2.125,p"),
        ("x;y / 1.000,5;a / 3.000;b", 'x,k / "2,500",p'),
        ("x,y / 900,a / 3000,b", "x;k / 2.500;p"),
        ("x,y / 0.5,a / 30,b", "x;k / 2,500;p"),
    ],
)
def test_a_layout_that_contradicts_the_model_needs_the_decimal_mark(
    save, training, scored
):
    tree, path = id3gen.train(save(training)), save(scored, "new.csv")
    with pytest.raises(id3gen.Id3genError, match="line 2.*--decimal"):
        tree.predict(path)
    assert {tree.predict(path, decimal=mark)[0] for mark in ".,"} == {"a", "b"}


@pytest.mark.parametrize(
    "text",
    [
        "x;y / 0.998;a / 1.001;b",
        "x;y / 1.125;a / 4000.5;b",
        'x,y / "980,5",a / 7.804,b',
        'x,y / "1,5",a / "7,804",b',
        'x,other,y / 2.125,"0,5",a / 7.804,"0,5",b',
        'x,y / p,"1,5" / q,"7,804" / r,"9,25"',
    ],
)
def test_the_training_file_is_scored_whatever_its_delimiter_suggests(cli, save, text):
    path = save(text)
    model = path.with_name("model.json")
    cli("train", path, "--method", "classic", "-o", model)
    report = json.loads(cli("evaluate", model, path, "--json").stdout)
    assert (report["accuracy"] or report["r2"]) == 1


def test_durations_in_days_are_refused(tmp_path):
    waits = pd.DataFrame({"x": pd.to_timedelta([1, 9], "h"), "y": [*"ab"]})
    waits.to_excel(workbook := tmp_path / "waits.xlsx", index=False)
    tree = id3gen.train(waits)
    for data in (workbook, pd.DataFrame({"x": [0.375]})):
        with pytest.raises(id3gen.Id3genError, match="may be days"):
            tree.predict(data)
    assert list(tree.predict(pd.DataFrame({"x": [3600, 32400, 5]}))) == [*"aba"]


def test_a_last_row_of_totals_gets_a_note(save):
    tree = id3gen.train(save("x,y / 1,a / 9,b"))
    with pytest.warns(Id3genWarning, match="seems to hold totals"):
        tree.predict(save("shop,x / p,1 / q,9 / Total,10", "new.csv"))


def test_another_unit_is_not_scored_silently():
    dollars = id3gen.train(frame_of("x,y / $5,a / $2000,b"))
    with pytest.raises(id3gen.Id3genError, match=r"'¥900' is not a number in \$"):
        dollars.predict(pd.DataFrame({"x": ["$1", "¥900"]}))
    percent = id3gen.train(frame_of("x,y / 10%,a / 80%,b"))
    with pytest.raises(id3gen.Id3genError, match="'0.9' may be a fraction"):
        percent.predict(pd.DataFrame({"x": [0.9]}))
    assert list(percent.predict(pd.DataFrame({"x": [0.9, 90, 12]}))) == [*"aba"]
    with pytest.raises(id3gen.Id3genError, match="'45%' is not a number"):
        id3gen.train(frame_of("x,y / 0.2,a / 1.5,b")).predict(frame_of("x / 45%"))
    with pytest.warns(Id3genWarning, match="a sign that training lacked"):
        id3gen.train(frame_of("x,y / 5,a / 9,b")).predict(pd.DataFrame({"x": ["€6"]}))


def test_other_spellings_are_tidied_as_in_training_and_counted_with_repeats():
    tree = id3gen.train(frame_of("sex,y / Male,m / Female,f / Female,f"))
    rows = [{"sex": text} for text in ("MALE", "Male ", "Ｍale", "Male", "other", " ")]
    reader, values = read(tree, rows, pd.Series([1.0, 2, 1, 5, 900, 7]).to_numpy())
    assert [row["sex"] for row in values] == ["Male"] * 4 + [None] * 2
    tally = reader.tallies["sex"]
    assert (tally.rows, tally.unseen, tally.missing) == (916, 900, 7)
    tidied, unseen = reader.notes()
    assert "4 values" in tidied and "artifacts match text exactly" in tidied
    assert "900 unseen values" in unseen and reader.warnings() == [unseen]


def test_case_that_training_kept_apart_is_not_tidied():
    for text, cell in (
        ("c,y / A,p / b,q", "a"),
        ("c,y / Red,p / red,q / blue,q", "BLUE"),
    ):
        tree = id3gen.train(frame_of(text), keep_case="Red" in text)
        assert read(tree, [{"c": cell}])[1] == [{"c": None}]


def test_a_code_that_lost_its_zeros_is_matched(save):
    path = save("zip,y / 01234,a / 20500,b / 20500,b / ,b")
    with warnings.catch_warnings(action="error"):
        assert list(id3gen.train(path).predict(pd.read_csv(path))) == [*"abbb"]
    tree, module = id3gen.train(path), path.with_name("zips.py")
    module.write_text(id3gen.compile(tree, "python"))
    code = runpy.run_path(str(module))
    for predict in (tree.predict_one, code["predict"]):
        assert [predict({"zip": cell}) for cell in (1234, 1234.0, "1234")] == [*"aaa"]


def test_codes_that_differ_only_by_zeros_stay_apart(save):
    tree = id3gen.train(save("c,y / 01,a / 1,b / 002,c / 02,d"), method="classic")
    assert [tree.predict_one({"c": c}) for c in ("01", 1, "002", "02")] == [*"abcd"]
    assert tree.columns[0].read(2) is None


def test_durations_get_the_same_answers_from_every_source(tmp_path):
    frame = pd.DataFrame({"wait": pd.to_timedelta([1, 2, 30, 50], "h"), "y": [*"aabb"]})
    frame.to_parquet(path := tmp_path / "rows.parquet")
    tree = id3gen.train(path)
    for data in (path, frame, frame.astype(object)):
        assert id3gen.train(data).columns[0].is_duration
        assert list(tree.predict(data)) == [*"aabb"]
    assert (
        tree.predict_one({"wait": 50 * 3600}) == tree.predict_one(frame.iloc[3]) == "b"
    )


def test_true_labels_are_matched_as_in_training(save):
    tree = id3gen.train(save("c,y / p,true / q,false"))
    found = tree.evaluate(save("c,y / p,TRUE / p,1 / q,no / q,NA", "test.csv"))
    assert (found.rows, found.accuracy) == (3, 1)


def test_a_header_in_another_case_and_a_closing_full_stop_are_matched(save):
    tree = id3gen.train(save("plan,y / p,stays / q,leaves"))
    assert (
        tree.evaluate(save("PLAN,Y / p,stays. / q,leaves.", "test.csv")).accuracy == 1
    )
    both = id3gen.train(save("a,A,y / p,p,u / p,q,v / q,p,v / q,q,u"))
    with pytest.raises(id3gen.Id3genError, match="no column 'A'"):
        both.predict(pd.DataFrame({"a": ["p"]}))


def test_a_header_may_have_spaces_for_underscores_if_only_one_could_be_meant():
    rows = {"net_fee": [1, 2, 8, 9], "y": [*"aabb"]}
    tree = id3gen.train(pd.DataFrame(rows), method="classic")
    assert list(tree.predict(pd.DataFrame({"Net Fee": [1, 9]}))) == ["a", "b"]
    with pytest.raises(id3gen.Id3genError, match="no column 'net_fee'"):
        tree.predict(pd.DataFrame({"net fee": [1], "Net Fee": [9]}))


def test_one_header_does_not_serve_two_of_a_models_columns():
    rows = {"a_b": [*"ppqq"], "a b": [*"uvuv"], "y": [*"klmn"]}
    tree = id3gen.train(pd.DataFrame(rows), method="classic")
    for header in ("a b", "A B"):
        with pytest.raises(id3gen.Id3genError, match="does not fit the model"):
            tree.predict(pd.DataFrame({header: ["u"]}))
