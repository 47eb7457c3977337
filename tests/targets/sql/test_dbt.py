"""The dbt macro, in a real dbt project."""

import os
import subprocess

import duckdb
import pandas as pd
from jinja2 import Environment
from support import CHURN, assert_agrees, awkward_tree, need_tool, tree_of

import id3gen

FILES = {
    "dbt_project.yml": """
name: shop
profile: shop
flags: {send_anonymous_usage_stats: false, version_check: false}
""",
    "profiles.yml": """
shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb, schema: dev}}}
""",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: notes}]}]",
    # In the order of their names, the scores would be built before their table.
    "models/a_scores.sql": "{{ churn() }}",
    "models/customers.sql": "SELECT * FROM {{ ref('seeded') }}",
    "models/tags.sql": "{{ tag() }}",
}


def test_a_fresh_build_finds_models_and_sources(tmp_path):
    dbt = os.environ.get("ID3GEN_TEST_DBT") or need_tool("dbt")
    churn, tag = id3gen.train(CHURN), tree_of("the note,y / {{ x }},{% a / {#,b")
    files = FILES | {
        "seeds/seeded.csv": CHURN.read_text(),
        "macros/churn.sql": id3gen.compile(
            churn, "sql", dialect="duckdb", dbt=True, name="churn", table="customers"
        ),
        "macros/tag.sql": id3gen.compile(
            tag, "sql", dbt=True, name="tag", table="raw.notes"
        ),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("CREATE SCHEMA raw")
        database.execute("""CREATE TABLE raw.notes AS FROM (VALUES ('{{ x }}'), ('{#'))
            AS t("the note")""")
    offline = os.environ | {"DO_NOT_TRACK": "1"}
    done = subprocess.run(
        [dbt, "build", "--profiles-dir", "."],
        cwd=tmp_path,
        env=offline,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        scores = database.sql("SELECT prediction FROM dev.a_scores").fetchall()
        tags = database.sql("SELECT prediction FROM dev.tags").fetchall()
    assert [label for label, in scores] == list(churn.predict(pd.read_csv(CHURN)))
    assert tags == [("{% a",), ("b",)]


def test_a_macro_keeps_values_as_text():
    tree = awkward_tree()
    macro = id3gen.compile(tree, "sql", dialect="duckdb", dbt=True, name="guess")
    plain = id3gen.compile(tree, "sql", dialect="duckdb")
    rendered = Environment().from_string(macro).module.guess()
    assert rendered.strip() == plain[plain.index("CASE") :].strip()


def test_verify_runs_a_macro():
    tree = tree_of("the note,y / {{ x }},{% a / {#,b")
    for flags in ({}, {"table": "raw.notes"}):
        assert_agrees(tree, "sql", id3gen.compile(tree, "sql", dbt=True, **flags))
