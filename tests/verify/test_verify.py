"""verify can fail: it catches every mutant that changes an answer."""

import itertools
import math
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import random_list, random_sum, showcase_shapes
from support import CHURN, TENNIS, absent, reports

import id3gen
from id3gen.errors import ArtifactFailed
from id3gen.options import Style
from id3gen.targets.registry import TARGETS
from id3gen.verify import python, rules, sql
from id3gen.verify.probes import probe_rows
from id3gen.verify.report import Report
from id3gen.verify.trial import Subject, cases_of
from id3gen.verify.verifier import RUNNABLE

GRID = {
    "c": [*"pqrs", "new", None],
    "d": ["u", "v", None],
    "x": [
        None,
        *(
            f(t)
            for t in np.arange(0.0, 4.5, 0.5).tolist()
            for f in (float, lambda t: math.nextafter(t, 9))
        ),
    ],
}
EVERY_ROW = [dict(zip(GRID, cells)) for cells in itertools.product(*GRID.values())]
RUNNERS = {
    "python": python.trials,
    "rules": rules.trials,
    "sql": lambda s: sql.trials(s, "sqlite"),
}

MUTATIONS = [
    (r"<=", lambda m: "<"),
    (r" > ", lambda m: " >= "),
    (r" > ", lambda m: " <= "),
    (r"(?<=[ (])\d(\.5)?\b(?=[ :)])", lambda m: repr(math.nextafter(float(m[0]), 9))),
    (r"(?<=[ (])\d(\.5)?\b(?=[ :)])", lambda m: repr(math.nextafter(float(m[0]), -9))),
    (r"""(["']?)\b[pqrsuv]\b\1, """, lambda m: ""),
    (r"\b[pqrsuv]\b", lambda m: "zz"),
    (r"\bk([012])\b", lambda m: f"k{(int(m[1]) + 1) % 3}"),
    # These move the fallback: missing values now pass a test.
    (r"x <= ([\d.]+)", lambda m: f"not x > {m[1]}"),
    (r"x > ([\d.]+)", lambda m: f"not x <= {m[1]}"),
    (r"WHEN (`\w`)", lambda m: f"WHEN {m[1]} IS NULL OR {m[1]}"),
    (r"\(([^()]*) or missing\)", lambda m: m[1]),
]


def random_tree(seed):
    random = np.random.default_rng(seed)
    cells = {"c": [*"pqrs"], "d": [*"uv", None], "x": [0, 1, 2, 3, 4, None]}
    frame = pd.DataFrame(
        {name: random.choice(values, 48) for name, values in cells.items()}
    )
    signal = frame.c.isin([*"pr"]) * 1 + (frame.x.astype(float) > 1)
    noisy = np.where(random.random(48) < 0.2, random.integers(0, 3, 48), signal)
    return id3gen.train(
        frame.assign(y=[f"k{n}" for n in noisy]), method=["classic", "pruned"][seed % 2]
    )


def answers(tree, target, style, text):
    rows = [{c.name: row[c.name] for c in tree.columns} for row in EVERY_ROW]
    try:
        return RUNNERS[target](Subject(tree, style, text))[0].run(rows)
    except ArtifactFailed:
        return None


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 3])
@pytest.mark.parametrize(
    "target, flags",
    [
        ("python", {}),
        ("sql", {"dialect": "sqlite"}),
        ("rules", {}),
        ("rules", {"short": True}),
    ],
    ids=str,
)
def test_catches_every_mutant_that_changes_an_answer(target, flags, seed):
    tree = random_tree(seed)
    text, style = id3gen.compile(tree, target, **flags), Style(**flags)
    right, caught = answers(tree, target, style, text), 0
    end = len(re.split("def _number|How to read", text)[0])
    for pattern, change in MUTATIONS:
        for match in re.finditer(pattern, text[:end]):
            mutant = text[: match.start()] + change(match) + text[match.end() :]
            if answers(tree, target, style, mutant) not in (right, None):
                (report,) = reports(tree, target, mutant, **flags)
                assert not report.passed, mutant
                caught += 1
    assert caught >= 3


PLANS = (
    "contract,months,fee,churn / monthly,9,20,leaves / monthly,10,20,stays"
    " / monthly,10,80,leaves / monthly,9,80,leaves / one year,9,80,stays"
    " / two years,9,80,stays / one year,9,20,stays / two years,10,80,stays"
)


@pytest.mark.slow
@pytest.mark.parametrize("target", RUNNABLE)
def test_an_edited_artifact_fails_in_every_language(cli, save, target):
    data, file = save(PLANS), Path("M" + TARGETS[target].endings[0])
    cli("compile", data, "-o", file)
    file.write_text(file.read_text().replace("9.5", "9.6"))
    result = cli("verify", data, "--artifact", file, status=None)
    if "not run" in result.stdout:
        absent(result.stdout)
    assert result.exit_code == 1
    assert "FAILED" in result.stdout and "'months': 9." in result.stdout


@pytest.mark.parametrize("cells", ["4.000;7.800;2,5", "$4,000;$7,800;2.5", "45%;70%;1"])
def test_a_table_is_fed_as_it_was_written(cli, save, cells):
    low, high, other = cells.split(";")
    data = save(f"x;z;y / {low};{other};a / {high};{other};b")
    cli("verify", data, "-t", "python", "-t", "sql", "-t", "rules")
    # Right on every probe, and wrong only on one of the table's own cells.
    text = id3gen.compile(id3gen.train(data)) + (
        f"\nright = predict\npredict = lambda r: 'a' if r['x'] == {high!r} else right(r)"
    )
    artifact = save(text.encode(), "m.py")
    printed = cli("verify", data, "--artifact", artifact, status=1).stdout
    assert f"row {{'x': {high!r}" in printed


@pytest.mark.parametrize(
    "flags",
    [["--table", "t", "--view", "v"], ["--dbt", "--table", "t"], ["--trust-types"]],
)
def test_reads_the_form_and_dialect_from_a_sql_file(cli, flags):
    cli("compile", TENNIS, "-o", "m.sql", "--dialect", "duckdb", *flags)
    assert cli("verify", TENNIS, "--artifact", "m.sql").stdout.startswith(
        "sql on DuckDB  "
    )


@pytest.mark.parametrize("form", [[], ["--dialect", "duckdb", "--dbt"]])
def test_a_sql_file_needs_no_flag_repeated(cli, form):
    flags = ["--table", "t", "--output", "rule", "--output", "probability:yes"]
    flags += ["--rename", 'windy=wind (--x) {#} "\\*/', "--column-case", "upper"]
    cli("compile", TENNIS, "-o", "m.sql", *flags, *form)
    assert " 0 disagreements" in cli("verify", TENNIS, "--artifact", "m.sql").stdout


@pytest.mark.parametrize("cell", ["企业(国有)", "7"])
def test_a_table_fails_if_sql_alone_falls_back_on_it(cli, save, cell):
    data = save("kind,y" + " / 企业（国有）,a / 2,b / 3,b" * 30)
    with closing(sqlite3.connect("t.db")) as database:
        database.execute(f"CREATE TABLE t AS SELECT '{cell}' AS kind")
    flags = "--db", "sqlite:///t.db", "--table", "t"
    assert f"'kind' has '{cell}'" in cli("verify", data, *flags, status=1).stdout


def test_a_forgotten_training_flag_is_suggested(cli):
    cli("compile", TENNIS, "--max-depth", 1, "-o", "m.py")
    failed = cli("verify", TENNIS, "--artifact", "m.py", status=1)
    assert "made with training flags" in failed.stderr


def test_an_artifact_that_does_not_run_fails(cli, save):
    printed = cli(
        "verify", TENNIS, "--artifact", save("def predict(row:", "m.py"), status=1
    ).stdout
    assert "FAILED to run" in printed


def test_not_run_is_never_shown_as_passed(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    lines = cli("verify", TENNIS).stdout.splitlines()
    assert re.match(r"python +ok", lines[0])
    assert any(
        re.fullmatch(r"go +not run: go is not installed", line) for line in lines
    )
    for flags in (
        ["-t", "go"],
        ["-t", "dot"],
        ["--dialect", "oracle"],
        ["--dialect", "mysql"],
    ):
        assert "not run" in cli("verify", TENNIS, *flags, status=1).stdout


def test_on_a_database_it_leaves_nothing_behind(cli, tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as database:
        database.execute("CREATE TABLE t (outlook, humidity, windy)")
        database.execute(
            "INSERT INTO t VALUES ('sunny', 'high', 1), ('fog', NULL, 'no')"
        )
    before = (tmp_path / "shop.db").read_bytes()
    assert "8 of 8 leaves" in cli("verify", TENNIS, "--db", "sqlite:///shop.db").stdout
    printed = cli("verify", TENNIS, "--db", "sqlite:///shop.db", "--table", "t").stdout
    assert "ok: 2 rows" in printed and "'outlook' has 1 unseen value" in printed
    flags = ["--db", "sqlite:///shop.db", "--table", "t", "--rename", "windy=wind"]
    assert "no such column" in cli("verify", TENNIS, *flags, status=1).stdout
    assert (tmp_path / "shop.db").read_bytes() == before


def test_real_rows_show_a_table_that_is_not_as_trusted(cli, tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as database:
        pd.read_csv(CHURN, dtype=str).to_sql("t", database)
    flags = ["verify", CHURN, "--db", "sqlite:///shop.db", "--table", "t"]
    assert "ok: 240 rows" in cli(*flags).stdout
    assert "FAILED: 240 rows" in cli(*flags, "--trust-types", status=1).stdout


def added(condition):
    return (
        "m.py",
        "    if contract ",
        f"    if {condition}:\n        return 'leaves'\n    if contract ",
    )


@pytest.mark.parametrize(
    "file, old, new",
    [
        added("40 < months <= 41"),
        added("row.get('region') == 'north'"),
        added("months > 24 and fee > 100 and contract == 'one year'"),
        added("contract == 'for life' and months > 12"),
        ("m.sql", "FROM t", "FROM (SELECT months * 12 AS months FROM t)"),
    ],
)
def test_catches_what_was_added_by_hand(cli, save, file, old, new):
    cli("train", save(PLANS), "-o", "m.json")
    cli("compile", "m.json", "-o", file, *["--table", "t"] * (file == "m.sql"))
    cli("verify", "m.json", "--artifact", file)
    Path(file).write_text(Path(file).read_text().replace(old, new, 1))
    assert "FAILED" in cli("verify", "m.json", "--artifact", file, status=1).stdout


def test_the_function_does_what_the_command_does(cli, save):
    tree = id3gen.train(TENNIS)
    tree.save("m.json")
    result = id3gen.verify(tree, target="python")
    assert result and f"{result}\n" == cli("verify", "m.json", "-t", "python").stdout
    wrong = save("def predict(row): return 'yes'", "m.py")
    assert not id3gen.verify(tree, artifact=wrong)


def reached(model, rows):
    values = [model.read_row(row) for row in rows]
    return {(n, p.leaf_for(v)) for n, p in enumerate(model.parts) for v in values}


@pytest.mark.parametrize("model", showcase_shapes(), ids=lambda model: model.shape)
def test_probes_of_lists_and_sums_expect_what_the_model_says(model):
    for case in cases_of(model, probe_rows(model)):
        values = model.read_row(case.row)
        assert case.rule.label == model.answer(values)
        assert case.rule.probabilities == model.probabilities(values)


@pytest.mark.parametrize("seed", range(8))
def test_probes_reach_every_rule_that_any_row_does(seed):
    model = random_list(seed, rows=14, names=["plan", "age", "score"])
    grid = {
        "plan": ["basic", "it's", "pro", "高", "new", None],
        "age": [None, 1, 20, 30, 70],
        "score": [None, -2, -1, 0.1, 1],
    }
    rows = [dict(zip(grid, cells)) for cells in itertools.product(*grid.values())]
    assert reached(model, probe_rows(model)) == reached(model, rows)


def test_a_large_sum_shares_rows_and_is_tried_at_both_sides_of_every_threshold():
    names = ["plan", "doors", "age", "score", "income", "Umsatz"]
    model = random_sum(1, parts=300, splits=8, names=names)
    rows = probe_rows(model)
    values = [model.read_row(row) for row in rows]
    assert len(rows) < 10_000
    for tree in model.parts[-20:]:
        seen = set()
        for row in values:
            index = 0
            while (node := tree.nodes[index]).column:
                seen.add((index, value := row[node.column.name]))
                index = node.follow(value) or node.otherwise
            seen.add(index)
        for index, node in enumerate(tree.nodes):
            if node.column and node.column.is_numeric and (index, None) not in seen:
                continue  # A split above takes the missing values.
            if node.column and node.column.is_numeric:
                edge = node.branches[0].test.high
                assert {(index, edge), (index, node.column.after(edge))} <= seen
                assert all(c in seen for c in node.children if not tree.nodes[c].column)


def test_a_report_allows_only_a_sums_last_digits_and_names_what_differs():
    def report(model, change):
        case = next(c for c in cases_of(model, probe_rows(model)) if c.rule.label)
        found = Report("it", model)
        found.compare(case, case.rule.label, change(case.rule.label))
        return found

    total = random_sum(0, "exponential")
    assert report(total, lambda amount: math.nextafter(amount, 0)).passed
    assert not report(total, lambda amount: amount * (1 + 1e-10)).passed
    assert not report(random_list(0, "amounts"), lambda a: math.nextafter(a, 0)).passed
    text = str(report(random_list(0, "record"), lambda r: (r[0], 1.5, r[2])))
    assert "of the sheet gives" in text and "they differ in 'price'" in text


def test_an_artifact_that_misreads_only_an_awkward_cell_fails(save):
    tree = id3gen.train(
        pd.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), method="classic"
    )
    careless = """
import re
def predict(row):
    digits = re.match(r" *[-+]?(inf|[0-9.]+(e[-+]?[0-9]+)?)", str(row["x"]))
    return "b" if digits and float(digits[0]) > 5 else "a"
"""
    path = save(careless.encode(), "m.py")
    assert reports(tree, "python", careless)[0].passed
    (report,) = id3gen.verify(tree, artifact=path).reports
    assert {"more text in 'x'", "word in 'x'"} <= report.misread
    assert "These awkward cells get a wrong answer" in str(report)
