"""The forms and flags of the SQL target, and the dialects that cannot be run here."""

import re
import sqlite3

import pytest
import sqlglot
from models import random_model, showcase_models
from sql_support import cut_at
from sqlglot import exp
from support import (
    AWKWARD_NAMES,
    CHURN,
    TENNIS,
    assert_agrees,
    awkward_tree,
    reports,
    staircase,
    tree_of,
)

import id3gen
from id3gen.model.numbers import Number, NumberFormat

NOT_RUN = {
    "sqlserver": "tsql",
    "oracle": "oracle",
    "snowflake": "snowflake",
}


def text_of(node):
    """The text that a parsed literal, or a concatenation of them, stands for."""
    if isinstance(node, exp.Paren):
        return text_of(node.this)
    if isinstance(node, exp.DPipe | exp.Add):
        return text_of(node.left) + text_of(node.right)
    if isinstance(node, exp.Literal | exp.National):
        return node.this
    return chr(int(node.find(exp.Literal).this))


@pytest.mark.parametrize("dialect", NOT_RUN)
def test_parses_and_keeps_names_and_labels(dialect):
    # sqlglot does not read \xhh in strings, and Oracle takes no " in a name.
    names = [name for name in AWKWARD_NAMES if not set(name) & set('"\\`\n.')]
    tree = awkward_tree(names)
    sql = id3gen.compile(
        tree, "sql", dialect=dialect, table="t", output=["label", "rule"]
    )
    label = sqlglot.parse_one(sql, read=NOT_RUN[dialect]).expressions[1]
    assert {column.name for column in label.find_all(exp.Column)} >= set(names)
    answers = [node.args["true"] for node in label.find_all(exp.If)]
    answers += [node.args.get("default") for node in label.find_all(exp.Case)]
    texts = {text_of(a) for a in answers if a and not a.find(exp.Column, exp.Null)}
    assert {label for label in tree.classes if label.isprintable()} <= texts


@pytest.mark.parametrize("dialect", NOT_RUN)
@pytest.mark.parametrize("untyped", [False, True])
def test_every_kind_of_column_parses(dialect, untyped):
    for model in showcase_models():
        sql = id3gen.compile(model, "sql", dialect=dialect, untyped=untyped, table="t")
        parsed = sqlglot.parse_one(sql, read=NOT_RUN[dialect])
        assert parsed.named_selects[-1] == "prediction"


def test_sql_server_nests_at_most_ten_cases():
    # The longest reading of a column has a CASE within a CASE.
    form = NumberFormat(",", ".")
    tree = staircase(40).with_columns([Number("x", format=form)])
    sql = id3gen.compile(tree, "sql", dialect="sqlserver", untyped=True)
    depths = []
    for case in sqlglot.parse_one(sql, read="tsql").find_all(exp.Case):
        depths.append(1)
        while case := case.find_ancestor(exp.Case):
            depths[-1] += 1
    assert 7 < max(depths) <= 10


@pytest.mark.parametrize("dialect", NOT_RUN)
def test_a_stored_float_does_not_go_through_text(dialect):
    # SQL Server would keep six of its digits, and Snowflake ten.
    tree = tree_of("X,y / 1249999,a / 1250003,b / NA,c", method="classic")
    sql = id3gen.compile(tree, "sql", dialect=dialect)
    casts = sqlglot.parse_one(f"SELECT {sql}", read=NOT_RUN[dialect]).find_all(exp.Cast)
    to_numbers = [
        cast.this for cast in casts if not cast.to.is_type(*exp.DataType.TEXT_TYPES)
    ]
    assert to_numbers and all(isinstance(x, exp.Column) for x in to_numbers)


def test_sql_server_takes_long_text_and_any_language():
    sql = body(
        random_model(1, names=["income", "signup"]), dialect="sqlserver", untyped=True
    )
    assert "income" in sql and "SQL_VARIANT" not in sql
    assert "signup" in sql and not re.search("[<=] '[0-9]{4}-", sql)


def test_oracle_compares_national_text_in_the_databases_encoding():
    sql = body(tree_of("C,y / p,a / q,b"), dialect="oracle", untyped=True)
    assert "CAST_TO_RAW(TO_CHAR(RTRIM(C)))" in sql


def test_oracle_lists_hold_at_most_a_thousand():
    tree = tree_of(
        "c,y / " + " / ".join(f"k{n},{'ab'[n % 2]}" for n in range(2500)),
        method="classic",
    )
    parsed = sqlglot.parse_one(
        id3gen.compile(tree, "sql", dialect="oracle"), read="oracle"
    )
    assert sorted(len(test.expressions) for test in parsed.find_all(exp.In)) == [
        250,
        1000,
    ]


def test_a_deep_tree_still_fits_inside_a_users_own_query():
    sql = id3gen.compile(staircase(60), "sql", dialect="sqlite")
    query = f"WITH a AS (SELECT * FROM (SELECT {sql} FROM (SELECT 99 AS x, 99 AS z))) SELECT * FROM a"
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [("a",)]


def body(tree, **flags):
    lines = id3gen.compile(tree, "sql", **flags).splitlines()
    return " ".join(line.strip() for line in lines if line[:2] not in ("--", "/*"))


LOW_GAPS = "x,y / 1,a / ,a / 9,b"
HIGH_GAPS = "x,y / 1,a / ,b / 9,b"


@pytest.mark.parametrize(
    "table, flags, test",
    [
        (HIGH_GAPS, {}, "x <= CAST(5 AS FLOAT8)"),
        (LOW_GAPS, {}, "NULLIF(CAST(x AS FLOAT8), 'NaN') > 5"),
        (HIGH_GAPS, {"dialect": "postgres"}, "x <= 5"),
        (LOW_GAPS, {"dialect": "postgres"}, "NULLIF(x, 'NaN'::float8) > 5"),
        (LOW_GAPS, {"dialect": "bigquery"}, "x > 5"),
        (LOW_GAPS, {"dialect": "mysql", "trust_types": True}, "x > 5"),
        ("x,y / yes,a / no,b / ,b", {"dialect": "postgres"}, "LOWER(TRIM(x::text)) IN"),
        ("x,y / yes,a / no,b / ,b", {"trust_types": True}, "x"),
        ("x,y / 1,a / 0,b / ,b", {"dialect": "duckdb"}, "x = 1"),
        ("Plan,y / p,a / q,b / ,b", {}, "Plan = 'p'"),
        ("Plan,y / p,a / q,b / ,b", {"dialect": "postgres"}, "\"Plan\" = 'p'"),
        ("Plan,y / p,a / q,b / ,b", {"dialect": "sqlserver"}, "[Plan] COLLATE"),
        ("PLAN,y / p,a / q,b / ,b", {"dialect": "oracle"}, "PLAN = 'p'"),
    ],
)
def test_a_test_carries_only_what_it_needs(table, flags, test):
    sql = body(tree_of(table, method="classic"), **flags).removeprefix("CASE ")
    assert sql.rpartition("start here. ")[2].startswith(f"WHEN {test} ")


def test_a_guard_is_not_repeated_inside_a_test_that_implies_it():
    rows = [f"{x},{z},{'ab'[x > 1 and z != (x > 3)]}" for x in range(6) for z in (0, 1)]
    tree = tree_of(
        "x,z,y / " + " / ".join(rows + [",0,a", ",1,a"] * 9), method="classic"
    )
    sql = body(tree, dialect="duckdb")
    assert sql.count("NULLIF(x") == 1 <= sql.count("WHEN x ")


@pytest.mark.parametrize(
    "dialect, true", [("postgres", "TRUE"), ("sqlserver", "1"), ("oracle", "1")]
)
def test_a_boolean_label_is_the_engines_own(dialect, true):
    tree = tree_of("x,y / p,true / q,false / ,false", method="classic")
    assert f"THEN {true} ELSE" in body(tree, dialect=dialect)


def test_the_outputs_of_amounts_and_written_tables():
    amounts, table = random_model(1, "amounts"), random_model(2, form="written")
    assert_agrees(amounts, "sql", output=["label", "rule"])
    assert_agrees(table, "sql", output=["label", "row"])
    for tree, output in ((amounts, "confidence"), (amounts, "row")):
        with pytest.raises(id3gen.Id3genError, match="--output"):
            id3gen.compile(tree, "sql", output=output)


def test_names_can_be_fitted_to_the_database():
    tree = tree_of("Sex,Age,y / m,1,a / m,9,b / f,1,c / f,9,c")
    flags = {"column_case": "lower", "rename": {"Age": "Years"}}
    sql = body(tree, dialect="postgres", **flags)
    assert " sex " in sql and '"Years"' in sql
    assert_agrees(tree, "sql", **flags)


@pytest.mark.parametrize(
    "dialect, ending",
    [("snowflake", "FROM SHOP.CUSTOMERS"), ("mysql", "FROM shop.customers")],
)
def test_a_table_takes_the_case_that_the_engine_folds_to(dialect, ending):
    flags = {"dialect": dialect, "column_case": "upper", "table": "shop.customers"}
    assert body(id3gen.train(TENNIS), **flags).endswith(ending)


def test_a_bigquery_view_has_a_lower_limit_than_a_query():
    tree = cut_at(Number("x" * 250), range(1_100))
    flags = {"dialect": "bigquery", "table": "t"}
    assert len(id3gen.compile(tree, "sql", **flags)) > 256_000
    with pytest.raises(id3gen.Id3genError, match="in a view"):
        id3gen.compile(tree, "sql", view="v", **flags)


def test_a_value_that_is_its_columns_name_needs_a_dialect_or_a_table():
    tree = tree_of("paid plan,y / paid plan,a / free,b")
    with pytest.raises(id3gen.Id3genError, match="--dialect"):
        id3gen.compile(tree, "sql")
    assert_agrees(tree, "sql", table="t", all_leaves=True)


def test_verify_reads_the_flags_and_none_of_the_prose():
    tree = id3gen.train(CHURN)
    sql = id3gen.compile(tree, "sql", dialect="sqlite", trust_types=True)
    header = "-- 预测\n-- 适用于 (--trust-types --dialect sqlite)\n"
    [report] = reports(tree, "sql", header + sql[sql.index("CASE") :])
    assert report.passed and report.title == "sql on SQLite"


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--dialect", "postgress"], "Did you mean 'postgres'"),
        (["--dialect", "Databricks"], "The nearest is --dialect spark"),
        (["--dialect", "redshift"], "The nearest is --dialect postgres"),
        (["--dialect", "trino"], "None of the others is near"),
        (["--output", "rule", "--output", "label"], "needs --table"),
        (["--view", "v"], "needs --table"),
        (["--view", "t", "--table", "t"], "cannot read itself"),
        (["--output", "probability:yess"], "Did you mean 'yes'"),
        (["--rename", "outlok=x"], "Did you mean 'outlook'"),
        (["--rename", "outlook"], "OLD=NEW"),
        (["--rename", "outlook=WINDY"], "cannot tell the columns"),
        (["--table", "t", "--as", "windy", "--dialect", "clickhouse"], "--as"),
        (["--rename", "outlook=${x}", "--dialect", "spark"], "--rename"),
        (["--table", "t", "--dbt", "--view", "v"], "dbt creates its own views"),
        (["--table", "a.b.c", "--dbt"], "SOURCE.TABLE"),
        (["--dbt", "--name", "my macro"], "cannot name a macro"),
        (["--untyped"], "needs --dialect"),
        (["--untyped", "--trust-types", "--dialect", "duckdb"], "only one"),
        (["--short"], "--target rules"),
    ],
)
def test_mistakes(cli, flags, message):
    assert message in cli("compile", TENNIS, "--target", "sql", *flags, status=2).stderr
