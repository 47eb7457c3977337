"""The generated Python reads as if a careful person wrote it."""

import ast
import csv
import enum
import os
import pickle
import re
import subprocess
import sys
import typing
from contextlib import suppress
from decimal import Decimal

import black
import numpy as np
import pandas as pd
import pytest
from code_samples import (
    CHURN_TREE,
    awkward_trees,
    corner_shapes,
    dated,
    formatted,
    output_samples,
    small_trees,
    stump,
    trusted,
)
from hypothesis import given
from hypothesis import strategies as st
from models import models, random_model, shaped_models, showcase_models, showcase_shapes
from support import (
    CHURN,
    LOAN,
    TENNIS,
    absent,
    assert_agrees,
    chain,
    module_of,
    noisy_frame,
    staircase,
    tree_of,
)

import id3gen
from id3gen.model.categories import Category
from id3gen.model.column import Interval
from id3gen.model.dates import Date
from id3gen.verify.probes import probe_rows

APP = """
import csv

import pandas as pd

from churn import Label, Row, predict

row: Row = {row}
labels: list[Label] = [predict(row), predict({{"a": 1}})]
labels += map(predict, csv.DictReader(["a"]))
labels += (predict(cells) for _, cells in pd.DataFrame().iterrows())
"""


@pytest.fixture(scope="module")
def samples():
    trees = [id3gen.train(path) for path in (TENNIS, LOAN, CHURN)]
    trees += [*showcase_models(), *small_trees(), *awkward_trees()]
    return [*trees, *formatted()[:1], *dated(), *showcase_shapes(), *corner_shapes()]


def has_zone(tree):
    """Return whether its module needs Python 3.9, which the checks here rule out."""
    return any(getattr(column, "zone", None) for column in tree.inputs)


@pytest.fixture(scope="module")
def modules(tmp_path_factory, samples):
    folder = tmp_path_factory.mktemp("generated")
    for n, tree in enumerate(samples):
        for explain in (False, True):
            code = id3gen.compile(tree, "python", explain=explain and not tree.sum)
            (folder / f"tree_{n}_{int(explain)}.py").write_bytes(code.encode())
    flagged = [
        (tree, {"trust_types": True}) for tree in trusted() if not has_zone(tree)
    ]
    for tree, outputs in output_samples():
        flagged += [(tree, {"output": outputs}), (tree, {"output": outputs[-1:]})]
    for n, (tree, flags) in enumerate(flagged):
        code = id3gen.compile(tree, "python", **flags)
        (folder / f"flagged_{n}.py").write_bytes(code.encode())
    return folder


def checked(check, folder):
    command = [sys.executable, "-m", *check.split(), "."]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        "ruff check --isolated --target-version py38",
        "black --diff --check",
        "mypy --strict",
    ],
)
def test_is_clean_under(modules, check):
    status, printed = checked(check, modules)
    assert status == 0, printed


@given(models() | shaped_models(), st.booleans())
def test_black_changes_nothing(tree, explain):
    code = id3gen.compile(tree, "python", explain=explain and not tree.sum)
    assert black.format_str(code, mode=black.Mode({black.TargetVersion.PY38})) == code


@pytest.mark.slow
def test_a_typed_app_has_a_misspelled_key_caught(tmp_path):
    tree = tree_of("plan,age,y / pro,1,a / pro,5,b / free,1,c / free,5,c")
    (tmp_path / "churn.py").write_text(id3gen.compile(tree))
    (tmp_path / "right.py").write_text(APP.format(row={"plan": "pro", "age": None}))
    (tmp_path / "wrong.py").write_text(APP.format(row={"plann": "pro", "age": 3}))
    errors = [e for e in checked("mypy --strict", tmp_path)[1].split("\n") if ": " in e]
    assert errors and all(error.startswith("wrong.py:8:") for error in errors)
    assert '"plann"' in "".join(errors)


def test_needs_only_the_standard_library_and_has_no_unused_helper(modules):
    public = {"predict", "predict_proba", "explain", "Row", "__getitem__", "_"}
    for path in modules.glob("*.py"):
        assert b"type: ignore" not in path.read_bytes()
        module = ast.parse(path.read_bytes())
        nodes = list(ast.walk(module))
        imported = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
        imported |= {n.names[0].name for n in nodes if isinstance(n, ast.Import)}
        assert imported <= sys.stdlib_module_names
        defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
        defined |= {n.targets[0].id for n in module.body if isinstance(n, ast.Assign)}
        names = (n for n in nodes if isinstance(n, ast.Name))
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        assert defined - read <= public, path.name


def test_runs_on_python_3_8(modules, samples):
    python = os.environ.get("ID3GEN_TEST_PYTHON38") or absent("there is no Python 3.8")
    jobs, expected = [], []
    for n, tree in enumerate(samples):
        for row in probe_rows(tree)[::5]:
            with suppress(id3gen.Id3genError):
                expected += [tree.predict_one(row)] * 2
                jobs += [(f"tree_{n}_{e}", row) for e in (0, 1)]
    script = (
        "import pickle, sys; assert sys.version_info[:2] == (3, 8);"
        "print(ascii([__import__(m).predict(r) for m, r in pickle.load(sys.stdin.buffer)]))"
    )
    printed = subprocess.check_output(
        [python, "-B", "-c", script], input=pickle.dumps(jobs, 4), cwd=modules
    )
    assert printed.decode().strip() == ascii(expected)


def test_takes_dict_reader_and_pandas_rows():
    predict, expected = module_of(CHURN_TREE)["predict"], list(
        CHURN_TREE.predict(CHURN)
    )
    with CHURN.open(newline="") as file:
        assert [predict(row) for row in csv.DictReader(file)] == expected
    assert list(pd.read_csv(CHURN).apply(predict, axis=1)) == expected


@pytest.mark.parametrize("form", ["trained", "unseen error"])
@pytest.mark.parametrize("name", ["plan", "doors", "member", "score", "signup"])
def test_takes_the_cells_of_enums_decimals_numpy_and_pandas(name, form):
    members = {"A": "pro", "B": "4", "C": "yes", "D": "0.2", "E": "2020-01-01"}
    cells = [*enum.Enum("Cell", members, type=str), pd.NA, pd.NaT, np.float32("nan")]
    cells += [Decimal("1.00"), Decimal("4.0"), np.True_, np.int64(2), np.float32(0.35)]
    cells += [pd.Timestamp("2021-12-31 23:00-08:00"), np.datetime64("2022-01-01T00:00")]
    tree = random_model(1, "amounts", form, splits=6, names=[name])
    explain = module_of(tree, explain=True)["explain"]

    def outcome(find):
        try:
            return find()
        except (ValueError, TypeError):
            return None

    for row in ({name: cell} for cell in cells):
        rule = outcome(lambda row=row: tree.rule_for(row))
        expected = rule.number if rule and rule.label is not None else None
        assert outcome(lambda row=row: explain(row)["rule"]) == expected, row


def test_the_return_type_names_the_labels():
    module = module_of(id3gen.train(TENNIS))
    hints = typing.get_type_hints(module["predict"], module)
    assert hints["return"] == typing.Literal["no", "yes"]


def test_the_docstring_lists_known_values_and_says_stand_ins_once():
    tree = random_model(0, splits=6, names=["plan", "age"])
    doc = module_of(tree)["predict"].__doc__
    assert 'plan: "basic", "it\'s", "pro", "高"' in doc
    assert doc.count('plan is read as "pro", age as 40.') == 1
    many = Category("c", 0, {f"k{n}": (f"k{n}",) for n in range(500)})
    doc = module_of(stump(many, frozenset({"k9"})))["predict"].__doc__
    assert '"k7", or one of 492 more' in doc


def test_tests_read_naturally():
    code = id3gen.compile(tree_of("member,y / yes,a / no,b / no,b"))
    assert "    if member:\n" in code
    written = tree_of("member,age,y / yes,*,a / no,<18,b / *,*,c", method="table")
    assert "    if member:\n" in id3gen.compile(written)
    code = id3gen.compile(stump(Date("signup"), Interval(high=18992.0)))
    assert "    if signup and signup < date(2022, 1, 1):\n" in code


def test_values_that_lead_to_one_place_share_a_test():
    code = id3gen.compile(tree_of("c,y / 甲,a / 乙,a / 丙,b / 丁,b / 戊,b"))
    assert 'if c in {"乙", "甲"}:' in code
    assert code.partition("def _text")[0].count("    if ") == 1


def test_two_tests_with_one_answer_are_joined():
    table = "age,fare,y / 1,1,a / 1,9,a / 9,9,a / 9,1,b / 9,1,b / 9,2,b / 8,1,b"
    assert re.search(r"if \w+ \S+ \S+ or \w+ \S+ \S+:", id3gen.compile(tree_of(table)))


def test_black_is_not_imported_for_short_lines():
    script = f"import id3gen, sys; id3gen.compile(id3gen.train({str(CHURN)!r}))"
    script += "; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "jinja2" in printed.split() and "black" not in printed.split()


def test_a_chain_on_one_column_does_not_nest():
    assert "\n        if " not in id3gen.compile(chain(30)).partition("def _number")[0]


def test_a_large_module_is_laid_out_as_a_small_one():
    code = id3gen.compile(id3gen.train(noisy_frame(2_000), method="classic"))
    assert code.count("\n") > 1_000
    assert max(map(len, code.split("\n"))) <= 88


@pytest.mark.parametrize("name", ["trace", "text", "number", "rule", "RULES"])
def test_no_name_clashes_with_a_generated_one(name):
    assert_agrees(staircase(40), "python", name=name, explain=True)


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
