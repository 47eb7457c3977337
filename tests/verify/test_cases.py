"""`--target cases` writes tests to take away, and `verify --cases` runs any such table."""

import csv
import io
import math
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from models import random_list, random_model, showcase_models, showcase_shapes
from support import CHURN, awkward_tree, tree_of

import id3gen
from id3gen.model.column import Interval
from id3gen.model.conditions import NO_NUMBER
from id3gen.verify.probes import probe_rows

PLAIN = ["plan", "doors", "member", "age", "score", "income", "Umsatz"]


def rows_of(model):
    return list(csv.DictReader(io.StringIO(id3gen.compile(model, "cases"))))


def test_a_pair_of_rows_differs_only_across_one_threshold():
    assert id3gen.compile(id3gen.train(CHURN), "cases").splitlines()[:5] == [
        "contract,months,monthly_fee,autopay,churn",
        "monthly,6,69,yes,leaves",
        "monthly,6,69.01,yes,stays",
        "monthly,9,58.95,yes,leaves",
        "monthly,10,58.95,yes,stays",
    ]


@pytest.mark.parametrize("model", [*showcase_models(), *showcase_shapes()], ids=repr)
def test_a_model_passes_its_own_cases(model, save):
    file = save(id3gen.compile(model, "cases").encode())
    assert (result := id3gen.verify(model, "python", cases=file)), str(result)


@pytest.mark.parametrize("seed", range(6))
def test_cases_reach_every_rule_and_are_few(seed):
    tree = random_model(seed, names=PLAIN)
    rows = rows_of(tree)
    possible = {tree.rule_for(row).number for row in probe_rows(tree)}
    assert {tree.rule_for(row).number for row in rows} >= possible
    assert len(rows) <= 2 * len(tree.rules)


@pytest.mark.parametrize("seed", range(6))
def test_moving_any_threshold_of_a_list_fails_a_case(seed):
    model = random_list(seed, "amounts", rows=6, names=["plan", "age", "income"])
    rows, probes, moves = rows_of(model), probe_rows(model), 0

    def answers(own, rows):
        return [own.answer(own.read_row(row)) for row in rows]

    for place, conditions in enumerate(model.part.conditions):
        for own in conditions:
            if not isinstance(own.test, Interval) or own.test == NO_NUMBER:
                continue
            for step in (-1.5, 1.5) if math.isfinite(own.test.high) else ():
                moved = own._replace(test=own.test._replace(high=own.test.high + step))
                changed = list(model.part.conditions)
                changed[place] = tuple(moved if c is own else c for c in conditions)
                part = replace(model.part, conditions=tuple(changed))
                other = replace(model, parts=(part,))
                if answers(other, probes) != answers(model, probes):
                    assert answers(other, rows) != answers(model, rows)
                    moves += 1
    assert moves or seed


def test_no_text_is_a_formula_and_all_are_read_back(save):
    tree = tree_of("=x,@y / =1+1,-A1 / +cmd,+ / '=2,-3 / ok,@z")
    text = id3gen.compile(tree, "cases")
    cells = {cell for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {cell for cell in cells if cell[:1] in [*"=+-@"]} == {"+", "-3"}
    for model in (tree, awkward_tree()):
        file = save(id3gen.compile(model, "cases").encode())
        result = id3gen.verify(model, "python", cases=file)
        assert result and result.reports[0].leaves >= model.n_leaves, str(result)


@pytest.mark.parametrize("cut", ["1500", "1500.125"])
def test_numbers_with_a_decimal_comma_are_read_back(cli, save, cut):
    rows = " / ".join(f"{n // 10}.{n % 10}00,5;{n > 14}" for n in range(10, 80))
    data = save(f"preis;y / 1,1;False / {rows}")
    cli("train", data, "--first", "preis", "--cuts", f"preis={cut}", "-o", "m.json")
    cli("compile", "m.json", "-o", "cases.csv")
    cli("verify", "m.json", "--cases", "cases.csv", "-t", "python")


def test_each_failing_row_of_a_persons_file_is_named(cli, save):
    cli("train", CHURN, "-o", "m.json")
    right = (
        "Why;Contract;months;monthly_fee;autopay;churn / new;monthly;3;20,5;no;leaves"
    )
    cli("verify", "m.json", "-t", "rules", "--cases", save(right.replace(",5", "")))
    file = save(right + " / old;monthly;40;20,5;no;leaves" * 5)
    printed = cli("verify", "m.json", "-t", "python", "--cases", file, status=1).stdout
    assert all(f"  row {number}: " in printed for number in range(3, 8))
    assert "the file gives 'leaves', and the model 'stays'" in printed


def test_an_edited_artifact_fails_the_cases_that_its_model_passes(cli):
    cli("compile", CHURN, "-o", "cases.csv")
    cli("compile", CHURN, "-o", "m.py")
    flags = ["verify", CHURN, "--artifact", "m.py", "--cases", "cases.csv"]
    cli(*flags)
    Path("m.py").write_text(Path("m.py").read_text().replace("<= 9", "< 9"))
    model, artifact, row, why = cli(*flags, status=1).stdout.splitlines()
    assert " ok: " in model and "FAILED" in artifact and row.startswith("  row 4: ")
    assert why == "    the file gives 'leaves', and the artifact 'stays'"


def test_cases_may_be_a_frame_and_must_have_rows_and_answers():
    tree, frame = tree_of("x,y / a,1.5 / b,2.5"), pd.DataFrame({"x": ["a"], "y": [1.5]})
    assert id3gen.verify(tree, "python", cases=frame)
    assert not id3gen.verify(tree, "python", cases=frame.assign(y=1.5001))
    assert not id3gen.verify(tree, "python", cases=frame.assign(x="A"))
    for bad, message in ((frame[:0], "no (cases|rows)"), (frame[["x"]], "'y'")):
        with pytest.raises(id3gen.Id3genError, match=message):
            id3gen.verify(tree, "python", cases=bad)
