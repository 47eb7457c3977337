"""Runs generated Python in this process, so that `verify` can compare its answers.

A `Rule` is the model's leaf for a row. A *sum* is a model of many trees, and has no rules.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from id3gen.errors import ArtifactFailed
from id3gen.model.model import Rule
from id3gen.targets.code import LANGUAGES
from id3gen.targets.code.answers import has_sheet_rows
from id3gen.targets.code.plan import CodePlan
from id3gen.verify.calling import Caller
from id3gen.verify.trial import Raised, Row, Subject, Trial


def trials(subject: Subject) -> list[Trial]:
    """Load the artifact as a module, and return the one trial that calls its function."""
    name = subject.style.name or _function_name(subject)
    module: dict[str, Any] = {"__name__": "artifact"}
    try:
        exec(compile(subject.text, "<artifact>", "exec"), module)  # noqa: S102
        module[name]  # This raises if the function is not there.
    except (Exception, SystemExit) as error:
        raise ArtifactFailed(repr(error)) from error
    caller = Caller(LANGUAGES["python"], subject, name, explains="explain" in module)

    def answer(row: Row) -> Any:
        try:
            return _call(caller.plan, module, caller.cells(row))
        except Exception as error:  # noqa: BLE001
            return Raised(repr(error))

    def run(rows: Sequence[Row]) -> list[Any]:
        return [answer(row) for row in rows]

    expected = partial(_expected, caller.plan, has_sheet_rows(subject.model))
    return [Trial(run, caller.accepts, expected, holds=caller.holds)]


def _function_name(subject: Subject) -> str:
    """Return `predict` if it is defined, or else the first public function of a `row`."""
    if re.search(r"^def predict\(", subject.text, re.MULTILINE):
        return "predict"
    return subject.find(r"^def ([^\W_]\w*)\(\s*row\b", "function of a row")


def _call(plan: CodePlan, module: dict[str, Any], row: Row) -> Any:
    """Return the module's answer for a row, or with `explain` a dict of all that it says."""
    answer = module[plan.name](row)
    if not plan.explains:
        return answer
    given = {"answer": answer}
    if plan.model.classes:
        given["probabilities"] = module["predict_proba"](row)
    if not plan.model.sum:
        given |= module["explain"](row)
        given.pop("text", None)
    return given


def _expected(plan: CodePlan, has_sheet_row: bool, rule: Rule, fell_back: bool) -> Any:
    """Return what `_call` should return for a row that the model gives this rule."""
    answer: Any = plan.answer.value_for(rule)
    if isinstance(answer, tuple):  # The module returns several values as a dict.
        answer = {field.name: value for field, value in zip(plan.answer.fields, answer)}
    if answer is None or not plan.explains:
        return answer

    model = plan.model
    expected = {"answer": answer}
    if model.classes:
        expected["probabilities"] = dict(zip(model.classes, rule.probabilities))
    if model.sum:
        return expected
    expected |= {"prediction": answer, "rule": rule.number, "rows": rule.rows}
    expected["fallback"] = fell_back
    if model.classes:
        expected["confidence"] = rule.confidence
    if has_sheet_row:
        expected["sheet_row"] = rule.source_row
    return expected
