"""Each format gives the tree of the same table as CSV, or one message if it is damaged."""

import random

import pandas as pd
import pyarrow as pa
import pytest
from support import CHURN, need_module

import id3gen
from id3gen.options import Reading
from id3gen.sources import open_source

FRAME = pd.read_csv(CHURN)


def arff(frame, path):
    def kind(column):
        is_number = pd.api.types.is_numeric_dtype(column)
        return "NUMERIC" if is_number else sorted(set(column.dropna()))

    content = {
        "relation": "churn",
        "attributes": [(name, kind(column)) for name, column in frame.items()],
        "data": frame.astype(object).where(frame.notna(), None).values.tolist(),
    }
    path.write_text(need_module("arff").dumps(content))


def ods(frame, path):
    need_module("odf")
    frame.to_excel(path, engine="odf", index=False)


WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "stata 114": lambda frame, path: frame.to_stata(path, write_index=False),
    "stata 118": lambda f, path: f.to_stata(path, write_index=False, version=118),
    "xlsx": lambda frame, path: frame.to_excel(path, engine="openpyxl", index=False),
    "ods": ods,
    "arff": arff,
}


def drawn(data):
    return id3gen.compile(id3gen.train(data), "tree")


@pytest.mark.parametrize("kind", WRITERS)
def test_files(tmp_path, kind):
    WRITERS[kind](FRAME, path := tmp_path / "table")
    assert drawn(path) == drawn(CHURN)
    for data in (path, CHURN, FRAME):
        with open_source(data, Reading()) as source:
            assert source.least_rows == len(FRAME)
    tree = id3gen.train(CHURN)
    assert list(tree.predict(path)) == list(tree.predict(CHURN))


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        pa.record_batch,
        lambda frame: pa.table(frame.set_index("customer_id")),
        lambda frame: need_module("polars").from_pandas(frame),
        lambda f: need_module("polars").from_pandas(f.astype({"contract": "category"})),
    ],
    ids=["table", "batch", "with an index", "polars", "polars categorical"],
)
def test_tables_in_memory(convert):
    assert drawn(convert(FRAME)) == drawn(CHURN)
    tree = id3gen.train(CHURN)
    assert list(tree.predict(convert(FRAME))) == list(tree.predict(CHURN))


def test_json_lines_with_gaps_and_odd_keys(save):
    rows = [
        '{"y": "gap", "remark": "late"}',
        '{"x": NaN, "y": "gap"}',
        '{"x": "?", "y": "gap"}',
        '{"x": 1, "y": "low"}',
        '{"x": 9.5, "y": "high"}',
    ]
    tree = id3gen.train(path := save(" / ".join(rows)), ignore="remark")
    same = save("x,y / ,gap / ,gap / ,gap / 1,low / 9.5,high", "same.csv")
    assert id3gen.compile(tree, "tree") == drawn(same)
    assert list(tree.predict(path)) == list(tree.predict(same))


def test_a_cell_merged_down_an_ods_column_belongs_to_each_row(tmp_path):
    need_module("odf")
    frame = pd.DataFrame({"c": list("ppqq"), "k": list("uvuv"), "y": list("aabb")})
    frame.set_index(["c", "k"]).to_excel(path := tmp_path / "merged.ods")
    assert drawn(path) == drawn(frame)


@pytest.mark.filterwarnings("ignore::UnicodeWarning")
@pytest.mark.parametrize("kind", ["parquet", "feather", "stata 118", "xlsx", "ods"])
def test_a_damaged_file_is_never_a_traceback(tmp_path, kind):
    WRITERS[kind](FRAME[:40], path := tmp_path / "table")
    content, chance = path.read_bytes(), random.Random(0)
    for share in (0.1, 0.5, 0.9):
        path.write_bytes(content[: int(len(content) * share)])
        with pytest.raises(id3gen.Id3genError, match="^Cannot read .*table as [^\n]*$"):
            id3gen.train(path)
    refused = 0
    for _ in range(30):
        at = chance.randrange(12, len(content))
        path.write_bytes(content[:at] + chance.randbytes(8) + content[at + 8 :])
        try:
            id3gen.train(path)
        except id3gen.Id3genError:
            refused += 1
    assert refused
