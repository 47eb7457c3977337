"""Lists of rules, several results and sums, on each engine and in each form."""

import re
from dataclasses import replace

import pytest
import sqlglot
from hypothesis import given, settings
from models import random_list, random_sum, shaped_models, showcase_shapes
from sql_support import split_by
from support import assert_agrees, need_module, reports

import id3gen
from id3gen.model.categories import Category
from id3gen.model.objectives import Amounts

PLAIN = ("plan", "age", "senior")


def chances(model):
    return ["label", "confidence", *(f"probability:{c}" for c in model.classes)]


@pytest.mark.slow
def test_every_shape_as_an_expression(engine):
    for model in showcase_shapes()[:: 2 if engine.is_slow else 1]:
        engine.check(model)


@pytest.mark.parametrize("flags", [{"untyped": True}, {"trust_types": True}], ids=str)
def test_negations_hold_for_missing_values_of_any_type(engine, flags):
    engine.check(random_list(5, rows=12), **flags)


@pytest.mark.parametrize("kind", ["logistic", "share", "softmax", "forest"])
def test_every_output_of_a_sum(engine, kind):
    is_plain = engine.is_slow and kind != "logistic"
    model = random_sum(3, kind, names=PLAIN if is_plain else None)
    engine.check(model, table="t", output=chances(model))


@pytest.mark.parametrize("kind", ["rate", "one against the rest"])
def test_the_other_uses_of_the_logistic_link(engine, kind):
    model = random_sum(3, kind, names=("age",))
    engine.check(model, table="t", output=chances(model) if model.classes else "label")


@pytest.mark.parametrize("kind", ["logistic", "softmax", "rate", "exponential"])
def test_a_huge_score_does_not_fail_the_query(engine, kind):
    model = random_sum(3, kind, names=("age",))
    model = replace(model, sum=replace(model.sum, divisor=0.001))
    if kind == "exponential":
        if engine.dialect == "mysql":  # It has no infinity, so only tiny amounts fit.
            model = replace(model, sum=replace(model.sum, base=(-20.0,)))
        engine.check(model, table="t")
    else:
        output = chances(model) if model.classes else "label"
        engine.check(model, table="t", output=output)


def test_sql_server_is_refused_more_constants_than_it_takes():
    def sql_for(n_values):
        values = {f"v{n}": (f"v{n}",) for n in range(n_values)}
        tree = split_by(Category("x", spellings=values), [frozenset(values)])
        return id3gen.compile(tree, "sql", dialect="sqlserver")

    assert "'v64999'" in sql_for(65_000)
    with pytest.raises(id3gen.Id3genError, match="SQL Server takes about 65,535"):
        sql_for(65_536)


def test_a_long_sum_is_added_in_steps(engine):
    engine.check(random_sum(1, "amounts", 205, 1, ("age",)), table="t")


def test_duckdb_reads_a_large_sums_numbers_once_and_shows_only_its_outputs():
    duckdb = need_module("duckdb")
    model = random_sum(1, "amounts", 130, 4, ("age", "income"))
    assert_agrees(model, "sql", dialect="duckdb", table="t")
    sql = id3gen.compile(model, "sql", dialect="duckdb", table="t")
    assert sql.count("'NaN'") == 2 and sql.count("REPLACE(REPLACE(") == 1
    with duckdb.connect() as engine:
        engine.execute("CREATE TABLE t (age DOUBLE, income DOUBLE)")
        assert engine.sql(sql).columns == ["age", "income", "prediction"]


@pytest.mark.slow
def test_a_long_sum_needs_a_table_where_an_expression_cannot_have_steps():
    model = random_sum(1, "points", 1010, 1, ("doors",))
    assert_agrees(model, "sql")
    with pytest.raises(id3gen.Id3genError, match="Give --table"):
        id3gen.compile(model, "sql", dialect="mysql")


def test_generated_shapes_with_no_dialect(postgres):
    @settings(max_examples=20)
    @given(shaped_models())
    def check(model):
        assert_agrees(model, "sql")
        assert_agrees(model, "sql", database=postgres, table="t")

    check()


@pytest.mark.parametrize(
    "flags", [{"view": "v"}, {"dbt": True, "keep": "age"}], ids=str
)
def test_a_file_of_any_form_verifies_and_an_edit_fails(flags):
    for model in (
        random_list(2, "record", 4, PLAIN),
        random_sum(2, "softmax", 3, 2, PLAIN),
    ):
        sql = id3gen.compile(model, "sql", table="shop.t", **flags)
        assert_agrees(model, "sql", sql)
        edited = re.sub("'(high|low)'", "'other'", sql)
        assert all(report.disagreements for report in reports(model, "sql", edited))


@pytest.mark.parametrize("dialect", ["sqlserver", "oracle", "snowflake"])
def test_the_dialects_that_cannot_be_run_parse(dialect):
    for model in showcase_shapes():
        output = chances(model) if model.classes else "label"
        sql = id3gen.compile(model, "sql", dialect=dialect, table="t", output=output)
        assert sqlglot.parse_one(sql, read=dialect.replace("sqlserver", "tsql")).selects
        assert "IS NOT TRUE" not in sql


def test_a_list_has_a_branch_for_each_row_in_the_order_of_its_sheet():
    sql = id3gen.compile(random_list(1, rows=30, names=PLAIN), "sql", dialect="duckdb")
    assert sql.count("CASE") == 1 and sql.count("WHEN") == 30
    assert re.findall(r"-- row (\d+)", sql)[:30] == [str(n) for n in range(2, 32)]


def test_each_result_is_a_column_of_its_own_name():
    model = random_list(2, "record", names=PLAIN)
    for table in (None, "t"):
        sql = id3gen.compile(model, "sql", dialect="duckdb", table=table)
        assert re.findall(r"END AS (.*?),?\n", sql) == ["tier", "price", '"is free"']


def test_amounts_keep_their_decimals():
    model = random_list(1, "amounts", 30, PLAIN).with_objective(Amounts(decimals=2))
    amounts = re.findall(r"THEN (\S+)", id3gen.compile(model, "sql", dialect="duckdb"))
    assert {*amounts} == {"-3.00", "0.00", "0.10", "19.99", "250000.00"}


def test_each_tree_is_written_once_for_all_outputs():
    model = random_sum(1, "softmax", parts=6)
    sql = id3gen.compile(model, "sql", table="t", output=chances(model))
    assert sorted(re.findall(r"-- tree (\d)", sql)) == list("123456")


@pytest.mark.parametrize("kind", ["softmax", "forest", "logistic"])
def test_a_part_with_no_answer_leaves_every_output_null(kind):
    model = random_sum(1, kind, names=PLAIN)
    *parts, last = model.parts
    nodes = (*last.nodes[:-1], replace(last.nodes[-1], answer=None))
    model = replace(model, parts=(*parts, replace(last, nodes=nodes)))
    assert_agrees(model, "sql", output=chances(model))


def test_outputs_that_make_no_sense_are_refused():
    for model, output, message in [
        (random_sum(1), "rule", "--output rule needs one tree or a list"),
        (random_sum(1, "points"), "row", "--output row needs one tree or a list"),
        (random_sum(1, "amounts"), "confidence", "predicts amounts"),
        (random_list(1, "record"), "probability:low", "needs one result"),
    ]:
        with pytest.raises(id3gen.Id3genError, match=message):
            id3gen.compile(model, "sql", output=output)


def test_a_class_is_named_in_any_case():
    sql = id3gen.compile(random_sum(1), "sql", table="t", output="probability:STAYS")
    assert " AS probability_stays" in sql
