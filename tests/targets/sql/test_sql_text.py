"""The forms and flags of the SQL target, and the dialects that cannot be run here."""

import sqlite3

import pytest
import sqlglot
from jinja2 import Environment
from sqlglot import exp
from support import (
    AWKWARD_NAMES,
    CHURN,
    TENNIS,
    assert_agrees,
    awkward_tree,
    staircase,
    tree_of,
)

import id3gen

NOT_RUN = {
    "sqlserver": "tsql",
    "oracle": "oracle",
    "bigquery": "bigquery",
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
    # sqlglot does not read BigQuery's escapes in names, or \xhh in strings.
    names = [name for name in AWKWARD_NAMES if not set(name) & set('"\\`\n.')]
    tree = awkward_tree(names)
    sql = id3gen.compile(
        tree, "sql", dialect=dialect, table="t", output=["label", "rule"]
    )
    label = sqlglot.parse_one(sql, read=NOT_RUN[dialect]).expressions[1]
    assert {c.name for c in label.find_all(exp.Column) if c.this.quoted} == set(names)
    answers = [node.args["true"] for node in label.find_all(exp.If)]
    answers += [node.args.get("default") for node in label.find_all(exp.Case)]
    texts = {text_of(a) for a in answers if a and not a.find(exp.Column)}
    assert {label for label in tree.classes if label.isprintable()} <= texts


def test_sql_server_nests_at_most_ten_cases():
    sql = id3gen.compile(staircase(40), "sql", dialect="sqlserver")
    depths = []
    for case in sqlglot.parse_one(sql, read="tsql").find_all(exp.Case):
        depths.append(1)
        while case := case.find_ancestor(exp.Case):
            depths[-1] += 1
    assert max(depths) == 10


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


def test_trusted_types_give_the_barest_text():
    sql = id3gen.compile(
        id3gen.train(CHURN), "sql", dialect="postgres", trust_types=True
    )
    assert 'WHEN "months" <= 9.5 THEN' in sql and 'WHEN "autopay" THEN' in sql
    assert not any(word in sql for word in ("CAST", "::", "COLLATE"))


def test_a_guard_is_not_repeated_inside_a_test_that_implies_it():
    rows = [f"{x},{z},{'ab'[x > 1 and z != (x > 3)]}" for x in range(6) for z in (0, 1)]
    tree = tree_of(
        "x,z,y / " + " / ".join(rows + [",0,a", ",1,a"] * 9), method="classic"
    )
    sql = id3gen.compile(tree, "sql", dialect="duckdb")
    assert sql.count('isnan(TRY_CAST("x"') == 1 < sql.count('"x" AS DOUBLE) ')


def test_a_dbt_macro_keeps_values_as_text():
    tree = awkward_tree()
    macro = id3gen.compile(tree, "sql", dialect="duckdb", dbt=True, name="guess")
    rendered = Environment().from_string(macro).module.guess()
    assert (
        rendered.strip()
        == id3gen.compile(tree, "sql", dialect="duckdb").split("\n", 2)[2].strip()
    )
    assert_agrees(tree, "sql", macro)


def test_names_can_be_fitted_to_the_database():
    tree = tree_of("Sex,Age,y / m,1,a / m,9,b / f,1,c / f,9,c")
    flags = {"column_case": "lower", "rename": {"Age": "Years"}}
    sql = id3gen.compile(tree, "sql", **flags)
    assert '"sex"' in sql and '"Years"' in sql
    assert_agrees(tree, "sql", **flags)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--dialect", "postgress"], "Did you mean 'postgres'"),
        (["--output", "rule", "--output", "label"], "needs --table"),
        (["--view", "v"], "needs --table"),
        (["--output", "probability:yess"], "Did you mean 'yes'"),
        (["--rename", "outlok=x"], "Did you mean 'outlook'"),
        (["--rename", "outlook"], "OLD=NEW"),
        (["--rename", "outlook=WINDY"], "cannot tell the columns"),
        (["--table", "t", "--as", "windy", "--dialect", "clickhouse"], "--as"),
        (["--rename", "outlook=${x}", "--dialect", "spark"], "--rename"),
        (["--short"], "--target rules"),
    ],
)
def test_mistakes(cli, flags, message):
    assert message in cli("compile", TENNIS, "--target", "sql", *flags, status=2).stderr
