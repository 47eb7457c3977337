"""Every language, on its real toolchain. Many trees share one build, to be quick."""

import re
import subprocess
from datetime import date
from itertools import product

import pytest
from code_samples import (
    CHURN_TREE,
    awkward_trees,
    bushy,
    corner_shapes,
    dated,
    forest,
    formatted,
    long_list,
    output_samples,
    small_trees,
    stump,
    tree_with,
    trusted,
)
from models import (
    FORMS,
    OBJECTIVES,
    random_list,
    random_model,
    random_sum,
    showcase_models,
    showcase_shapes,
)
from support import absent, chain, need_tool, reports, staircase, tree_of

import id3gen
from id3gen.errors import NotInstalled
from id3gen.model.categories import Category
from id3gen.model.column import Interval
from id3gen.model.date_formats import DateFormat
from id3gen.model.dates import Date, day_number
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Amounts
from id3gen.model.parts import Node
from id3gen.options import Style
from id3gen.targets.code import LANGUAGES
from id3gen.targets.registry import TARGETS
from id3gen.verify.compiled import RUNNERS, Artifact, installed, run_together
from id3gen.verify.probes import probe_rows
from id3gen.verify.report import Report
from id3gen.verify.trial import Raised, Subject, cases_of

BUILT = [name for name, language in LANGUAGES.items() if language.harness]
PARSING = [name for name, language in LANGUAGES.items() if not language.is_typed]


def answers_of(target, jobs, toolchain=None):
    """For each tree, its rows and its flags: the artifact's trial, and its answers."""
    language, subjects = LANGUAGES[target], []
    for number, (tree, _, flags) in enumerate(jobs):
        style = Style(name=f"tree{number}", **flags)
        subjects.append(Subject(tree, style, TARGETS[target].render(tree, style)))
    trials = [RUNNERS[target](subject)[0] for subject in subjects]
    held = [list(filter(t.accepts, rows)) for t, (_, rows, _) in zip(trials, jobs)]
    if not language.harness:
        return [(t, rows, t.run(rows)) for t, rows in zip(trials, held)]
    artifacts = [Artifact(language, language.harness, s) for s in subjects]
    try:
        toolchain = toolchain or installed(language.harness)
        return zip(trials, held, run_together([*zip(artifacts, held)], toolchain))
    except NotInstalled as error:
        return absent(str(error))


def assert_all_agree(target, jobs, toolchain=None):
    for (tree, _, _), found in zip(jobs, answers_of(target, jobs, toolchain)):
        trial, rows, answers = found
        assert len(answers) == len(rows) > 0
        report = Report(target, tree)
        for case, answer in zip(cases_of(tree, rows), answers):
            expected = trial.expected(case.rule, case.fell_back)
            if expected is None:
                assert isinstance(answer, Raised), (tree.columns, case.row)
            else:
                report.compare(case, expected, answer)
                assert isinstance(answer, bool) == isinstance(expected, bool)
        assert not report.disagreements, str(report)


def probed(trees, **flags):
    return [(tree, probe_rows(tree), flags) for tree in trees]


def with_outputs():
    """Jobs that ask each shape of model for one output and for several, and rename."""
    jobs = []
    for model, outputs in output_samples():
        first = model.inputs[0].name
        rename = {first: f'new "{first}" */'}
        jobs += probed([model], output=outputs[-1:])
        jobs += probed([model], output=outputs, rename=rename)
    return jobs


@pytest.fixture(scope="module")
def varied():
    kinds = enumerate(product(OBJECTIVES, FORMS))
    drawn = [random_model(100 + n, *kind, splits=n % 9 + 1) for n, kind in kinds]
    plain = [*showcase_models(), *drawn, *small_trees(), *awkward_trees()]
    explained = [*showcase_models(), *drawn[::3], *small_trees(), awkward_trees()[0]]
    shapes = [*showcase_shapes(), *corner_shapes()]
    markers = [{"day": date(9999, 12, 31)}, {"day": date(1900, 1, 1)}]
    return [
        *probed([*plain, *formatted(), *dated()]),
        *probed(explained, explain=True),
        (dated()[-1], markers, {}),
        *probed(shapes),
        *probed([model for model in shapes if not model.sum], explain=True),
        *with_outputs(),
        *probed(trusted(), trust_types=True),
        *probed(showcase_models()[:1], trust_types=True, explain=True),
    ]


@pytest.fixture(scope="module")
def large():
    tree = bushy(10_000)
    rows = [
        {
            f"x{n}": place * step % 1000 / 1000
            for n, step in enumerate((7, 31, 173, 389))
        }
        for place in range(1000)
    ]
    long = [f"k{n}" for n in range(20_000)]
    listed = stump(Category("c", 0, {v: (v,) for v in long}), frozenset(long[::2]))
    jobs = [(tree, rows, {}), (listed, [{"c": "k19998"}, {"c": "k9"}], {})]
    deep = probed([chain(1100), staircase(1100)])
    gaps = [(bushy(900, gaps=True), rows, {"explain": e}) for e in (False, True)]
    return jobs + [(tree, rows[::3], flags) for tree, rows, flags in deep] + gaps


@pytest.mark.slow
@pytest.mark.parametrize("target", LANGUAGES)
def test_every_kind_of_column_and_answer(target, varied):
    assert_all_agree(target, varied)


@pytest.mark.slow
def test_csharp_on_mono(varied):
    assert_all_agree("csharp", varied[::3], LANGUAGES["csharp"].harness.toolchains[1])


@pytest.mark.slow
@pytest.mark.parametrize("target", LANGUAGES)
def test_ten_thousand_leaves_deep_trees_and_long_lists(target, large):
    assert_all_agree(target, large)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["python", "c", "java"])
def test_a_long_list_and_a_large_sum(target, large):
    rows = large[0][1][::10]
    assert_all_agree(
        target, [(long_list(4_000), rows, {}), (forest(450, 40), rows, {})]
    )


@pytest.mark.slow
@pytest.mark.parametrize("target", LANGUAGES)
def test_a_near_miss_is_an_error_that_names_the_value(target):
    tree = tree_of(
        "x,y / Gold,a / Été,b / none,c / Tin,d / TIN,e",
        keep_case=True,
        method="classic",
    )
    meant = {"gold": "Gold", " Gold ": "Gold", "éTÉ": "Été"}
    others = [{"x": cell} for cell in ("Tin", "TIN", "Golden", "Gol", "Ét", None)]
    member = tree_of("x,y / yes,a / no,b / no,b")
    jobs = [(tree, [{"x": cell}], {}) for cell in meant]
    jobs += [(tree, others, {}), (member, [{"x": " Yes "}], {})]
    bands = tree_of("x,y" + " / <=30,a / 31-40,b / >40,b / 0,b" * 20, method="pruned")
    jobs += [(bands, [{"x": cell} for cell in ("35", " 2.5", "0", "9-12", "nan")], {})]
    *missed, plain, padded, banded = (list(f[-1]) for f in answers_of(target, jobs))
    assert all("one of its values" in answer.error for answer in banded[:2])
    assert banded[2:] == [bands.predict_one({"x": x}) for x in ("0", "9-12", "nan")]
    for (answer,), (cell, known) in zip(missed, meant.items(), strict=True):
        assert cell in answer.error and known in answer.error
    assert plain == [tree.predict_one(row) for row in others]
    assert padded == ["a"] or LANGUAGES[target].is_typed


def test_c_stops_at_a_near_miss_by_default(tmp_path):
    (tmp_path / "m.h").write_text(id3gen.compile(tree_of("x,y / Gold,a / Tin,b"), "c"))
    caller = '#include "m.h"\nint main(void) { return !predict("gold"); }'
    (tmp_path / "main.c").write_text(caller)
    assert run("cc -o main main.c", tmp_path) == (0, "")
    status, printed = run("env ./main", tmp_path)
    assert status and "x is 'gold', but should be 'Gold'" in printed


@pytest.mark.parametrize("target", LANGUAGES)
def test_a_list_has_a_branch_for_each_row_in_order(target):
    text = id3gen.compile(random_list(0, rows=16), target)
    assert re.findall(r"(?:#|//|/\*) Row (\d+)", text)[:16] == list(
        map(str, range(2, 18))
    )


@pytest.mark.parametrize("target", LANGUAGES)
def test_an_amount_keeps_its_decimal_places(target):
    model = random_list(1, "amounts", rows=16).with_objective(Amounts(decimals=2))
    assert "250000.00" in id3gen.compile(model, target)


def test_a_sum_of_amounts_has_nothing_to_explain():
    with pytest.raises(id3gen.Id3genError, match="--explain needs .* sum of 4 trees"):
        id3gen.compile(random_sum(0, "amounts"), explain=True)


def test_typescript_takes_an_unnamed_value_where_a_table_has_a_star(tmp_path):
    caller = 'import { predict } from "./model.js";\npredict({ plan: "other" });'
    (tmp_path / "caller.ts").write_text(caller)
    for last, is_refused in (("*", False), ("free", True)):
        tree = tree_of(f"plan,y / pro,a / {last},b", method="table")
        (tmp_path / "model.ts").write_text(id3gen.compile(tree, "typescript"))
        assert bool(run(CALLERS["typescript"][0], tmp_path)[0]) == is_refused


@pytest.mark.parametrize("target", PARSING)
def test_a_cell_that_cannot_be_read_is_an_error(target):
    german = Number("x", format=NumberFormat(",", ".", "", " €"))
    day = Date("x", format=DateFormat("%d %b %y"))
    numbers = ["abc", "0x10", "1_0", "1f", "1,2,3", "$5", "1.2.3"]
    days = ["soon", "2023-02-29", "2022-13-01", "2022-01-00", "1 Foo 22", "22-01-05", 7]
    jobs = [
        (stump(column, Interval(high=19_000.0)), [{"x": cell} for cell in cells], {})
        for column, cells in ((Number("x"), numbers), (german, numbers), (day, days))
    ]
    for _, rows, answers in answers_of(target, jobs):
        for row, answer in zip(rows, answers, strict=True):
            assert isinstance(answer, Raised), row


@pytest.mark.parametrize("target", PARSING)
def test_text_is_read_by_its_columns_format(target):
    german = Number("x", format=NumberFormat(",", ".", "", " €"))
    day = Date("x", format=DateFormat("%d/%m/%y"))
    cases = [
        (
            german,
            100.0,
            {"4.000": "no", "4,000": "yes", "4.5": "yes", "1.200,5 €": "no"},
        ),
        (day, day_number(date(2022, 2, 1)), {"01/03/22": "no", "3/1/22 9:30": "yes"}),
        (day, day_number(date(2000, 1, 1)), {"1/1/69": "yes", "1/1/68": "no"}),
    ]
    jobs = [
        (stump(column, Interval(high=end)), [{"x": cell} for cell in cells], {})
        for column, end, cells in cases
    ]
    for (*_, cells), (*_, answers) in zip(cases, answers_of(target, jobs), strict=True):
        assert answers == list(cells.values())


@pytest.mark.parametrize("target", PARSING)
def test_an_absent_column_is_an_error(target):
    text = id3gen.compile(tree_of("constructor,y / p,a / q,b"), target)
    subject = Subject(tree_of("c,y / p,a / q,b"), Style(), text)
    try:
        (answer,) = RUNNERS[target](subject)[0].run([{"c": "p"}])
    except NotInstalled as error:
        absent(str(error))
    assert "constructor" in answer.error


@pytest.mark.slow
@pytest.mark.parametrize("target", BUILT)
def test_verify_finds_a_named_artifacts_changed_answer(target):
    flags = (
        {"package": "com.shop"} if "package" in LANGUAGES[target].own_options else {}
    )
    tree = tree_of("x,y / 1,a / 2,b / 3,c", method="classic")
    text = id3gen.compile(tree, target, name="Churn", explain=True, **flags)
    assert "Churn" in text and all("shop" in text for _ in flags)
    head, _, tail = text.rpartition("1.5")
    (report,) = reports(tree, target, f"{head}2.25{tail}")
    if report.not_run:
        absent(report.not_run)
    assert not report.failure and 0 < report.disagreements < report.rows


@pytest.mark.parametrize("target", LANGUAGES)
def test_a_name_must_be_one_that_the_language_takes(target):
    for name in ("a()", "if"):
        with pytest.raises(id3gen.Id3genError, match="--name"):
            id3gen.compile(CHURN_TREE, target, name=name)


@pytest.mark.parametrize("target", ["javascript", "r"])
def test_a_label_that_would_be_rounded_is_refused(target):
    tree = tree_with([], [Node(2**53 + 1)])
    with pytest.raises(id3gen.Id3genError, match="too large"):
        id3gen.compile(tree, target)


def run(command, folder):
    program, *arguments = command.split()
    done = subprocess.run(
        [need_tool(program), *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "target, command",
    [
        (
            "javascript",
            "tsc --checkJs --noEmit --strict --noUnusedLocals --target es2020",
        ),
        ("go", "gofmt -d"),
        ("c", "cc -fsyntax-only -std=c99 -Wall -Werror"),
    ],
)
def test_passes_the_languages_own_checker(tmp_path, varied, target, command):
    for number, (tree, _, flags) in enumerate(varied):
        path = tmp_path / f"m{number}{LANGUAGES[target].endings[0]}"
        path.write_bytes(id3gen.compile(tree, target, **flags).encode())
    files = " ".join(path.name for path in tmp_path.iterdir())
    assert run(f"{command} {files}", tmp_path) == (0, "")


def test_headers_with_different_names_go_into_one_cpp_file(tmp_path, varied):
    headers = (
        id3gen.compile(tree, "c", name=f"tree{number}", **flags)
        for number, (tree, _, flags) in enumerate(varied)
    )
    (tmp_path / "all.cpp").write_bytes("".join(headers).encode())
    assert run("g++ -fsyntax-only -Wall -Werror all.cpp", tmp_path) == (0, "")


CALLERS = {
    "typescript": (
        "tsc --strict --noEmit --target es2020 caller.ts",
        (
            'import { predict } from "./model.js";\n'
            'const label: "a" | "b" | "c" = predict({ plan: "pro", age: 3 });'
        ),
    ),
    "csharp": (
        "mcs -target:library caller.cs model.cs",
        'class C { string M() => Model.Predict(new Model.Row { Plan = "pro", Age = 3 }); }',
    ),
    "rust": (
        "rustc --edition 2021 --crate-type lib --emit metadata caller.rs",
        (
            "pub mod model;\npub fn f() -> &'static str { model::predict(&model::Row {"
            ' plan: Some("pro"), age: Some(3.0), ..Default::default() }) }'
        ),
    ),
}


@pytest.mark.parametrize("target", CALLERS)
def test_a_misspelled_field_fails_to_compile(tmp_path, target):
    tree = tree_of("plan,age,y / pro,1,a / pro,5,b / free,1,c / free,5,c")
    ending, (command, caller) = LANGUAGES[target].endings[0], CALLERS[target]
    (tmp_path / f"model{ending}").write_text(id3gen.compile(tree, target))
    (tmp_path / f"caller{ending}").write_text(caller)
    assert run(command, tmp_path) == (0, "")
    mistakes = [("lan", "lann"), *[('"pro"', '"proo"')] * (target == "typescript")]
    for right, wrong in mistakes:
        (tmp_path / f"caller{ending}").write_text(caller.replace(right, wrong))
        status, printed = run(command, tmp_path)
        assert status and wrong in printed


def test_typescript_refuses_untyped_data_of_another_type(tmp_path):
    (tmp_path / "model.mts").write_text(id3gen.compile(CHURN_TREE, "typescript"))
    (tmp_path / "caller.mjs").write_text(
        'import { predict } from "./model.mjs";\n'
        'for (const row of [{ months: "" }, { autopay: "no" }, { contract: 1 }, {}]) {\n'
        "  try { console.log(predict(row)); } catch (error) { console.log(error.message); }\n"
        "}"
    )
    assert run("tsc --strict --target es2020 model.mts", tmp_path) == (0, "")
    assert run("node caller.mjs", tmp_path)[1].splitlines() == [
        'months must be a number, not the string ""',
        'autopay must be a boolean, not the string "no"',
        'contract must be a string, not the number "1"',
        CHURN_TREE.predict_one({column.name: None for column in CHURN_TREE.inputs}),
    ]


GO_CALLER = """package main
import ("database/sql"; "fmt")
func main() {
    one, five := 1.0, 5.0
    fmt.Println(Row{Plan: "pro", PredictValue: &five}.Predict())
    found, _ := Row{Plan: "pro", PredictValue: &one}.Explain()
    fmt.Println(found.Prediction)
    none, null := (*float64)(nil), sql.NullFloat64{Float64: 5}
    for _, x := range []any{&five, sql.NullFloat64{Float64: 5, Valid: true}, none, null} {
        fmt.Println(Predict(map[string]any{"plan": sql.NullString{String: "pro", Valid: true}, "predict": x}))
    }
    _, err := Predict(map[string]any{"plan": "pro", "predict": []int{5}})
    fmt.Println(err != nil)
}"""


def test_go_takes_a_typed_row_pointers_and_nullable_types(tmp_path):
    tree = tree_of("plan,predict,y / pro,1,a / pro,5,b / free,1,c / free,5,c")
    assert tree.predict_one({"plan": "pro", "predict": None}) == "a"
    text = id3gen.compile(tree, "go", package="main", explain=True)
    assert "with --package main --explain." in text.splitlines()[0]
    (tmp_path / "model.go").write_text(text)
    (tmp_path / "caller.go").write_text(GO_CALLER)
    status, printed = run("go run caller.go model.go", tmp_path)
    assert (status, printed.replace("<nil>", "").split()) == (0, [*"babbaa", "true"])


def test_r_takes_factors_and_an_empty_frame_and_adds_one_name(tmp_path):
    (tmp_path / "model.R").write_text(id3gen.compile(tree_of("c,y / p,a / q,b"), "r"))
    (tmp_path / "caller.R").write_text(
        'source("model.R")\ncat(ls(), "")\nd <- data.frame(c = factor(c("q", "p")))\n'
        "cat(predict_tree(d), class(predict_tree(d[0, , drop = FALSE])))"
    )
    assert run("Rscript caller.R", tmp_path) == (0, "predict_tree b a character")
