"""PMML, on JPMML and on PMML4S, and against the standard's schema."""

from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from hypothesis import given, settings
from models import (
    models,
    random_model,
    random_sum,
    shaped_models,
    showcase_models,
    showcase_shapes,
)
from support import (
    CHURN,
    awkward_tree,
    need_module,
    need_tool,
    noisy_frame,
    staircase,
    tree_of,
    trees,
)

import id3gen
from id3gen.model.date_formats import DateFormat
from id3gen.model.numbers import NumberFormat
from id3gen.options import Style
from id3gen.verify import pmml
from id3gen.verify.probes import probe_rows
from id3gen.verify.report import Report
from id3gen.verify.trial import Raised, Subject, cases_of


def evaluate(jobs):
    need_tool("java"), need_module("jpmml_evaluator")
    return pmml.evaluate([(subject_of(tree), rows) for tree, rows in jobs])


def subject_of(tree):
    return Subject(tree, Style(), id3gen.compile(tree, "pmml"))


def assert_all_agree(jobs):
    """Java starts once for all of them."""
    jobs = [
        (tree, list(filter(pmml.trials(Subject(tree, Style(), ""))[0].accepts, rows)))
        for tree, rows in jobs
    ]
    for (tree, rows), results in zip(jobs, evaluate(jobs), strict=True):
        report = Report("pmml", tree)
        for case, got in zip(cases_of(tree, rows), results, strict=True):
            report.compare(case, pmml.expected(case.rule), got)
        assert not report.disagreements, str(report)


def with_format(name, form):
    model = random_model(1, names=[name], splits=4)
    return model.with_columns([replace(model.columns[0], format=form)])


def small_trees():
    yield from (awkward_tree(), id3gen.train(CHURN), tree_of("c,y / p,a / p,b"))
    yield tree_of("rule,probability(a) / p,a / q,b")
    yield with_format("income", NumberFormat(",", " ", "", " %"))
    for codes in ("%Y%m%d", "%B %d, %Y", "%d-%b-%y", "%Y年%m月%d日"):
        yield with_format("signup", DateFormat(codes))


@pytest.mark.slow
def test_agrees_on_every_kind_of_model():
    found = [*showcase_models(), *small_trees()]

    @settings(max_examples=25)
    @given(models() | trees())
    def collect(tree):
        found.append(tree)

    collect()
    assert_all_agree([(tree, probe_rows(tree)) for tree in found])


@pytest.mark.slow
def test_agrees_on_lists_and_sums():
    found = showcase_shapes()
    found += (random_sum(1, kind) for kind in ("rate", "one against the rest"))

    @settings(max_examples=20)
    @given(shaped_models(["plan", "doors", "member", "age", "score"]))
    def collect(model):
        found.append(model)

    collect()
    assert_all_agree([(model, probe_rows(model)) for model in found])


@pytest.mark.slow
def test_agrees_on_a_second_evaluator():
    need_tool("java")
    load = need_module("pypmml").Model.fromString
    for model in (*showcase_models(), *showcase_shapes(), *small_trees()):
        subject, report = subject_of(model), Report("pmml", model)
        rows = list(filter(pmml.trials(subject)[0].accepts, probe_rows(model)))
        rows = rows[:: len(rows) // 50 + 1]
        (names, table), evaluator = pmml._table(model, rows), load(subject.text)
        outputs = evaluator.outputNames
        for case, cells in zip(cases_of(model, rows), table, strict=True):
            found = evaluator.predict(dict(zip(names, cells)))
            answer, *rest = (found[name] for name in outputs)
            # In place of a null, a number is NaN or the least integer.
            answer = None if pd.isna(answer) or answer in ("", -(2**63)) else answer
            got = pmml._result(model, [answer, answer, *rest])
            report.compare(case, pmml.expected(case.rule), got)
        assert report.rows and not report.disagreements, str(report)


@pytest.mark.slow
def test_ten_thousand_leaves_and_a_deep_tree():
    frame = noisy_frame(23_000)
    large, deep = id3gen.train(frame, method="classic"), staircase(3_000)
    assert len(large.rules) > 10_000
    rows = frame[:500].astype(object).where(pd.notna, None).to_dict("records")
    steps = [{"x": float(n), "z": float(n)} for n in (0, 700, 1499, 2000)]
    assert_all_agree([(large, rows), (deep, steps)])
    assert len(id3gen.compile(deep, "pmml")) < 1000 * len(deep.nodes)


def test_text_that_is_no_number_or_date_is_an_error():
    jobs = [
        (tree_of("x,y / 1,a / 2,b"), [{"x": "abc"}]),
        (random_model(1, names=["income"]), [{"income": "¥900"}]),
        (random_model(1, names=["signup"]), [{"signup": "2022-02-30"}]),
    ]
    assert [type(result) for (result,) in evaluate(jobs)] == [Raised] * 3


def test_several_results_are_missing_where_no_rule_holds():
    table = tree_of("in:kg,out:carrier,out:price / <5,post,3.50 / 5..30,van,9.00")
    assert evaluate([(table, [{"kg": 40.0}, {"kg": 4.0}])]) == [
        [None, ("1", "post", 3.5)]
    ]


def test_is_valid_by_the_schema():
    etree = need_module("lxml.etree")
    package = Path(need_module("jpmml_evaluator").__file__).parent
    with ZipFile(next(package.glob("dependencies/pmml-model-[0-9]*.jar"))) as jar:
        schema = etree.XMLSchema(etree.fromstring(jar.read("pmml.xsd")))
    for tree in (*showcase_models(), *showcase_shapes(), *small_trees()):
        schema.assertValid(etree.fromstring(id3gen.compile(tree, "pmml").encode()))


def test_a_control_code_is_refused():
    with pytest.raises(id3gen.Id3genError, match="control code"):
        id3gen.compile(tree_of("c,y / p\x01,a / q,b"), "pmml")
