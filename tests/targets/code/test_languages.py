"""JavaScript, Java, C, Go, Excel and a user's own template, on their real toolchains."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from support import (
    AWKWARD_VALUES,
    CHURN,
    EXAMPLES,
    assert_agrees,
    awkward_tree,
    chain,
    need_tool,
    noisy_frame,
    staircase,
    tree_of,
    trees,
)

import id3gen
from id3gen.options import Style
from id3gen.verify.probes import probe_rows
from id3gen.verify.trial import Raised, Subject
from id3gen.verify.verifier import RUNNERS

LANGUAGES = ["javascript", "java", "c", "go"]
MARKED = "x,c,b,y / 1,2,no,3000000000 / -9,2,no,5 / 1,x,no,7 / 1,x,yes,8 / 4,x,yes,9"


@pytest.fixture(scope="module")
def large():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((22_000, 4)).round(3)).add_prefix("x")
    tree = id3gen.train(
        frame.assign(y=random.choice([*"abcd"], len(frame))), method="classic"
    )
    assert tree.n_leaves > 10_000
    return tree


def small_trees():
    yield tree_of(MARKED, missing=["-9", "-"], category="c")
    yield tree_of("c,y / p,a / p,b")
    yield from (
        tree_of(f"c,y / {cells}") for cells in ("p,0 / q,1", "no,a / yes,b", "1,a / ,b")
    )


@pytest.mark.parametrize("target", [*LANGUAGES, "excel"])
def test_generated_tables(target):
    @settings(max_examples=6 if target in ("java", "excel") else 20)
    @given(trees())
    def check(tree):
        values = (v for column in tree.columns for v in column.spellings)
        if target != "excel" or not any("\r" in value for value in values):
            assert_agrees(tree, target)

    check()


@pytest.mark.parametrize("target", LANGUAGES)
def test_awkward_deep_and_small_trees(target):
    for tree in (awkward_tree(), chain(1100), staircase(1100), *small_trees()):
        assert_agrees(tree, target, all_leaves=True)


@pytest.mark.parametrize("target", LANGUAGES)
def test_ten_thousand_leaves(target, large):
    text, rows = id3gen.compile(large, target), probe_rows(large)[::10]
    need_tool({"javascript": "node", "java": "javac", "c": "cc"}.get(target, target))
    (trial,) = RUNNERS[target](Subject(large, Style(), text))
    assert trial.run(rows) == [large.predict_one(row) for row in rows]


def test_java_takes_a_list_of_twenty_thousand_values():
    frame = pd.DataFrame(
        {"c": [f"k{n}" for n in range(20_000)], "y": ["a", "b"] * 10_000}
    )
    tree, rows = id3gen.train(frame, method="classic"), [{"c": "k19999"}, {"c": "k8"}]
    need_tool("javac")
    (trial,) = RUNNERS["java"](Subject(tree, Style(), id3gen.compile(tree, "java")))
    assert trial.run(rows) == ["b", "a"]


@pytest.mark.parametrize("target", ["javascript", "java", "go", "excel"])
def test_other_text_in_a_number_column_is_an_error(target):
    need_tool(
        {"javascript": "node", "java": "javac", "excel": "soffice"}.get(target, target)
    )
    tree = tree_of("x,y / 1,a / 2,b")
    (trial,) = RUNNERS[target](Subject(tree, Style(), id3gen.compile(tree, target)))
    for answer in trial.run([{"x": text} for text in ("abc", "0x10", "1_0", "1f")]):
        assert isinstance(answer, Raised) or answer == "#VALUE!"


@pytest.mark.parametrize("target", ["javascript", "java", "go"])
def test_an_absent_column_is_an_error(target):
    need_tool({"javascript": "node", "java": "javac"}.get(target, target))
    text = id3gen.compile(tree_of("constructor,y / p,a / q,b"), target)
    (trial,) = RUNNERS[target](Subject(tree_of("c,y / p,a / q,b"), Style(), text))
    assert "no column" in trial.run([{"c": "p"}])[0].error


@pytest.mark.parametrize("target", LANGUAGES)
def test_name_and_package(target):
    flags = {"java": {"package": "com.shop"}, "go": {"package": "shop"}}.get(target, {})
    text = id3gen.compile(id3gen.train(CHURN), target, name="Churn", **flags)
    assert "Churn" in text and all(f"package {name}" in text for name in flags.values())
    assert_agrees(id3gen.train(CHURN), target, text)
    with pytest.raises(id3gen.Id3genError, match="--name"):
        id3gen.compile(id3gen.train(CHURN), target, name="a()")


@pytest.mark.parametrize(
    "target, ending, command",
    [
        (
            "javascript",
            "mjs",
            "tsc --checkJs --noEmit --strict --noUnusedLocals --target es2020",
        ),
        ("go", "go", "gofmt -d"),
    ],
)
def test_passes_the_languages_own_checker(tmp_path, target, ending, command):
    program, *flags = command.split()
    bushy = id3gen.train(noisy_frame(300), method="classic")
    for n, tree in enumerate((awkward_tree(), staircase(50), bushy, *small_trees())):
        (tmp_path / f"m{n}.{ending}").write_bytes(id3gen.compile(tree, target).encode())
    files = [path.name for path in tmp_path.iterdir()]
    done = subprocess.run(
        [need_tool(program), *flags, *files],
        cwd=tmp_path,
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stdout.decode()) == (0, "")


def test_excel():
    values = [value for value in AWKWARD_VALUES if "\r" not in value]
    trees = [awkward_tree(["c"], values), id3gen.train(noisy_frame(900), max_leaves=25)]
    for tree in (*trees, chain(100), *small_trees()):
        assert_agrees(tree, "excel", all_leaves=True)


def test_excel_refers_to_the_training_files_own_columns():
    assert 'EXACT(C2,"q")' in id3gen.compile(
        tree_of("id,k,c,y / 1,z,p,a / 2,z,q,b"), "excel"
    )


def test_excel_refuses_what_it_cannot_hold():
    for tree in (chain(200), id3gen.train(noisy_frame(2_000), method="classic")):
        with pytest.raises(id3gen.Id3genError, match="--max-leaves"):
            id3gen.compile(tree, "excel")
    with pytest.raises(id3gen.Id3genError, match="255 characters"):
        id3gen.compile(tree_of(f"c,y / a,a / {'p' * 256},b"), "excel")


def test_the_example_ruby_template():
    template = EXAMPLES / "ruby.rb.j2"
    assert len(template.read_text().splitlines()) < 40
    driver = "require 'json'; puts JSON.dump(JSON.parse($stdin.read, allow_nan: true).map { predict(_1) })"
    for tree in (id3gen.train(CHURN), awkward_tree(), staircase(50), *small_trees()):
        rows = probe_rows(tree)
        command = [
            need_tool("ruby"),
            "-Eutf-8",
            "-Ku",
            "-e",
            id3gen.compile(tree, template=template),
        ]
        printed = subprocess.check_output(
            [*command, "-e", driver], input=json.dumps(rows).encode()
        )
        assert json.loads(printed) == [tree.predict_one(row) for row in rows]


@pytest.mark.parametrize(
    "text", ["ok / {{ nope }}", "ok / {% if %}", "ok / {{ label.__class__.__mro__ }}"]
)
def test_a_mistake_in_a_template_names_its_line(cli, save, text):
    result = cli("compile", CHURN, "--template", save(text, "my.j2"), status=2)
    assert "my.j2, line 2" in result.stderr
