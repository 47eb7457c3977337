"""Every command, target and flag, on every shape of model with every kind of answer.

Each crossing works, or is refused by name because `REFUSALS` says that it has no sense.
"""

import io
import re
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from support import need_module

import id3gen
from id3gen.targets.code import LANGUAGES
from id3gen.targets.registry import TARGETS


class Case(NamedTuple):
    origin: str  # learned, written or imported
    shape: str  # tree, list or sum
    answer: str  # two, many, amounts or several


CASES = [
    *(Case("learned", "tree", answer) for answer in ("two", "many", "amounts")),
    *(Case("learned", "sum", answer) for answer in ("two", "amounts")),
    *(Case("written", "list", a) for a in ("two", "many", "amounts", "several")),
    Case("written", "sum", "amounts"),
    *(Case("imported", "sum", answer) for answer in ("two", "many", "amounts")),
    Case("imported", "tree", "two"),
]
ANSWERS = {
    "two": ["c0", "c1", "c0", "c1"],
    "many": ["c0", "c1", "c2", "c1"],
    "amounts": ["1.5", "2.5", "4.25", "9.5"],
    "several": ["c0,1.5", "c1,2.5", "c2,4.25", "c1,9.5"],
}
CONDITIONS = ["<=30,*,*", "*,gold,*", "*,*,>0.5", "*,*,*"]

PICTURES = "tree|dot|mermaid|dict"
# A pattern of jobs, the models that they have no sense for, and what the refusal says.
REFUSALS = [
    (
        r"--output (probability|confidence)",
        lambda c: c.answer == "several",
        "one result",
    ),
    (r"--output (probability|confidence)", lambda c: c.answer == "amounts", "amounts"),
    (r"--output (rule|row)", lambda c: c.shape == "sum", "a sum"),
    (r"--output row", lambda c: c.origin != "written", "written table"),
    (r"--fast", lambda c: c.shape != "sum", "needs a sum"),
    (r"--short", lambda c: c.shape == "sum", "a sum"),
    (r"-t excel", lambda c: c[1:] == ("sum", "many"), "a total for each class"),
    (r"--update-answers", lambda c: c.shape == "sum", "a sum"),
    (r"^refit|--test", lambda c: c.answer == "several", "one result"),
    (rf"-t ({PICTURES})\b", lambda c: c.shape == "sum", "a sum"),
    (r"^compile.*--explain", lambda c: c[1:] == ("sum", "amounts"), "a sum"),
]

CODE_FLAGS = [
    "--explain",
    "--trust-types",
    "--rename age=years",
    "--output probability:{class}",
    "--output label --output confidence",
    "--output rule --trust-types",
    "--output row",
]
JOBS = [
    *(f"compile {{model}} -t {target}" for target in TARGETS),
    *(f"compile {{model}} -t {t} {flags}" for t in LANGUAGES for flags in CODE_FLAGS),
    *(f"compile {{model}} -t sql --table t {flags}" for flags in CODE_FLAGS[1:]),
    "compile {model} -t sql --dialect postgres --table t --view v",
    "compile {model} -t c --fast",
    *(f"compile {{model}} -t {t} --short" for t in ("rules", "markdown")),
    *(
        f"compile {{model}} -t {t} --test rows.csv"
        for t in ("rules", "markdown", "html")
    ),
    "verify {model} -t python -t rules",
    "verify {model} -t sql --dialect sqlite",
    "verify {model} -t python --output confidence --output label --rename age=years",
    "predict {model} rows.csv",
    "predict {model} rows.csv --explain",
    "predict {model} renamed.csv --rename age=years",
    *(
        f"predict {{model}} rows.csv {f}"
        for f in CODE_FLAGS
        if re.fullmatch(r"(--output \S+ ?)+", f)
    ),
    "evaluate {model} rows.csv",
    "evaluate {model} rows.csv --by plan --json",
    "evaluate {model} renamed.csv --rename age=years",
    "refit {model} renamed.csv --rename age=years",
    "diff {model} {model} renamed.csv --rename age=years",
    "refit {model} rows.csv -o refitted.json",
    "refit {model} rows.csv --update-answers",
    "diff {model} {model}",
    "diff {model} {model} rows.csv --json",
]


def examples(answer):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.integers(18, 70, 400)})
    rows["plan"] = random.choice(["gold", "basic"], 400)
    rows["use"] = random.random(400).round(3)
    score = (
        rows.age / 25
        + (rows.plan == "gold")
        + 2 * rows.use
        + random.normal(0, 0.5, 400)
    )
    if answer == "amounts":
        return rows.assign(y=score.round(2))
    classes = "c" + pd.qcut(score, 2 if answer == "two" else 3, labels=False).astype(
        str
    )
    return (
        rows.assign(y=classes, fee=score)
        if answer == "several"
        else rows.assign(y=classes)
    )


def source_of(case, rows):
    """Write what `compile` takes, and return its arguments with the API's model of it."""
    if case.origin == "learned":
        trees = 3 if case.shape == "sum" else 1
        return f"rows.csv --trees {trees}", id3gen.train("rows.csv", trees=trees)
    if case.origin == "written":
        return written(case)
    inputs = rows[["age", "plan", "use"]].astype({"plan": "category"})
    if case.shape == "tree":
        numbers = inputs.drop(columns="plan")
        fitted = need_module("sklearn.tree").DecisionTreeClassifier(
            max_depth=3, random_state=0
        )
        return None, id3gen.from_sklearn(fitted.fit(numbers, rows.y), numbers, "y")
    lightgbm = need_module("lightgbm")
    kind = (
        lightgbm.LGBMRegressor if case.answer == "amounts" else lightgbm.LGBMClassifier
    )
    if case.answer != "amounts":  # Its file knows classes only by their numbers.
        rows["y"] = rows.y.str[1:].astype(int)
        rows.to_csv("rows.csv", index=False)
    fitted = kind(n_estimators=3, num_leaves=4, verbose=-1, n_jobs=1).fit(
        inputs, rows.y
    )
    fitted.booster_.save_model("booster.txt")
    return "booster.txt --label y", id3gen.load("booster.txt", "y")


def written(case):
    labels = ["y", "fee"] if case.answer == "several" else ["y"]
    lines = [",".join(["age", "plan", "use", *labels])]
    lines += map(",".join, zip(CONDITIONS, ANSWERS[case.answer]))
    if case.shape == "sum":
        firsts = ["C+", *map(str, range(1, len(lines)))]
        lines = list(map(",".join, zip(firsts, lines)))
    with open("sheet.csv", "w") as sheet:
        sheet.write("\n".join(lines))
    flags = "".join(f" --label {label}" for label in labels)
    return f"sheet.csv --method table{flags}", id3gen.train(
        "sheet.csv", labels, "table"
    )


def refusal_of(job, case):
    for pattern, has_no_sense, words in REFUSALS:
        if re.search(pattern, job) and has_no_sense(case):
            return words
    return None


@pytest.fixture
def prepared(cli, case):
    rows = examples(case.answer)
    rows.to_csv("rows.csv", index=False)
    source, model = source_of(case, rows)
    rows.rename(columns={"age": "years"}).to_csv("renamed.csv", index=False)
    assert model.shape == case.shape
    model.save("model.json")
    return source, model


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_each_job_works_or_is_refused_by_name(cli, case, prepared):
    _, model = prepared
    names = {"model": "model.json", "class": (*model.classes, "any")[0]}
    faults = []
    for job in (job.format(**names) for job in JOBS):
        result, words = cli(*shlex.split(job), status=None), refusal_of(job, case)
        if words is None:
            is_right = result.exit_code == 0 and result.stdout.strip()
        else:
            is_right = result.exit_code != 0 and words in result.output
        if not is_right:
            faults.append(
                f"{job}: expected {words or 'success'}, got {result.output[-200:]!r}"
            )
    assert not faults, "\n".join(faults)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_data_a_saved_model_and_the_api_give_the_same(cli, case, prepared):
    source, model = prepared
    saved = id3gen.load("model.json")
    for target in TARGETS:
        if refusal_of(f"compile -t {target}", case):
            continue
        text = id3gen.compile(model, target)
        if target != "html":  # Only with the rows at hand does it cross-validate.
            assert id3gen.compile(saved, target) == text, target
        if source and target in ("python", "sql", "rules", "html"):
            assert cli("compile", *source.split(), "-t", target).stdout == text, target

    printed = pd.read_csv(io.StringIO(cli("predict", "model.json", "rows.csv").stdout))
    answers = pd.DataFrame(model.predict("rows.csv"))
    for place in range(-answers.shape[1], 0):
        assert list(printed.iloc[:, place]) == pytest.approx(
            list(answers.iloc[:, place])
        )
    assert model._repr_html_().startswith("<iframe") and len(model.rules_frame())
    if source:
        file, *flags = source.split()
        assert "agree" in cli("diff", file, "model.json", *flags).stdout
    if case.origin == "learned":
        assert id3gen.diff(model, id3gen.train("rows.csv", like=model)).agree
        assert "cross-validation" in cli("evaluate", *source.split()).stdout
