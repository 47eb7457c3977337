"""The generated Python reads as if a careful person wrote it."""

import ast
import csv
import subprocess
import sys

import pandas as pd
import pytest
from support import (
    CHURN,
    LOAN,
    TENNIS,
    awkward_tree,
    chain,
    module_of,
    noisy_frame,
    staircase,
    tree_of,
)

import id3gen


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    trees = [id3gen.train(path) for path in (TENNIS, LOAN, CHURN)]
    trees += [awkward_tree(), staircase(40), tree_of("c,y / p,a / p,b")]
    trees += [
        tree_of("x,c,y / 1,2,a / -9,2,b / 1,x,c", missing=["-9", "-"], category="c")
    ]
    folder = tmp_path_factory.mktemp("generated")
    for n, tree in enumerate(trees):
        for explain in (False, True):
            code = id3gen.compile(tree, "python", explain=explain)
            (folder / f"tree_{n}_{int(explain)}.py").write_bytes(code.encode())
    return folder


@pytest.mark.parametrize(
    "check",
    ["ruff check --isolated --target-version py38", "black --check", "mypy --strict"],
)
def test_is_clean_under(modules, check):
    command = [sys.executable, "-m", *check.split(), "."]
    done = subprocess.run(
        command, cwd=modules, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_is_python_3_8_with_no_import_and_no_unused_helper(modules):
    for path in modules.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 8))))
        assert not any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
        names = [node for node in nodes if isinstance(node, ast.Name)]
        defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        defined |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        assert defined - read <= {"predict", "predict_proba", "explain", "_"}, path.name


def test_takes_dict_reader_and_pandas_rows():
    tree = id3gen.train(CHURN)
    predict, expected = module_of(tree)["predict"], list(tree.predict(CHURN))
    with CHURN.open(newline="") as file:
        assert [predict(row) for row in csv.DictReader(file)] == expected
    assert list(pd.read_csv(CHURN).apply(predict, axis=1)) == expected
    assert "monthly_fee: number" in predict.__doc__


def test_values_that_lead_to_one_place_share_a_test():
    code = id3gen.compile(tree_of("c,y / 甲,a / 乙,a / 丙,b / 丁,b / 戊,b"))
    assert 'if c in {"乙", "甲"}:' in code
    assert code.count("if ") == 1


def test_a_chain_on_one_column_does_not_nest():
    assert "\n        if " not in id3gen.compile(chain(30)).partition("def _number")[0]


def test_a_large_module_keeps_the_templates_layout():
    code = id3gen.compile(id3gen.train(noisy_frame(2_000), method="classic"))
    assert code.count("\n") > 1_000
    assert " \n" not in code and "\n\n\n\n" not in code


def test_explain():
    module = module_of(id3gen.train(TENNIS), explain=True, name="play")
    row = {"outlook": "sunny", "humidity": "high", "windy": None}
    assert module["explain"](row) == {
        "prediction": "no",
        "rule": 4,
        "text": "IF outlook = sunny AND humidity = high THEN play = no",
        "confidence": 1,
        "rows": 3,
        "fallback": False,
    }
    unseen = row | {"outlook": "fog"}
    assert module["explain"](unseen)["fallback"] is True
    assert module["predict_proba"](unseen) == {"no": 5 / 14, "yes": 9 / 14}
    assert module["play"](unseen) == "yes"


@pytest.mark.parametrize(
    "target", ["python", "sql", "rules", "javascript", "java", "go"]
)
def test_says_when_training_numbers_were_formatted(target):
    text = id3gen.compile(tree_of('x,y / "$1,200",a / $15,b'), target)
    assert "plain" in text
