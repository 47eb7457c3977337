"""Runs the Python artifact, in this process."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from id3gen.errors import ArtifactFailed
from id3gen.model.model import Model, Rule
from id3gen.targets.code import LANGUAGES
from id3gen.targets.code.program import Program, program_for
from id3gen.targets.code.signature import Answers
from id3gen.verify.trial import Raised, Row, Subject, Trial


def trials(subject: Subject) -> list[Trial]:
    name = subject.style.name or _predictor(subject)
    explains = bool(re.search(r"^def explain\(", subject.text, re.MULTILINE))
    module: dict[str, Any] = {"__name__": "artifact"}
    try:
        exec(compile(subject.text, "<artifact>", "exec"), module)  # noqa: S102
        predict = module[name]
    except (Exception, SystemExit) as error:
        raise ArtifactFailed(repr(error)) from error

    model, language = subject.model, LANGUAGES["python"]
    has_shares = bool(model.classes and (explains or model.sum))
    has_sheet_rows = Answers(language, model, {}).has_sheet_rows

    def answer(row: Row) -> Any:
        try:
            found = {"answer": predict(row)}
            if explains:
                found |= module["explain"](row)
                found.pop("text", None)
            if has_shares:
                found["shares"] = module["predict_proba"](row)
            return found if explains or has_shares else found["answer"]
        except Exception as error:  # noqa: BLE001
            return Raised(repr(error))

    def run(rows: Sequence[Row]) -> list[Any]:
        return [answer(row) for row in rows]

    def expected(rule: Rule, fell_back: bool) -> Any:
        label = model.named(rule.label)
        if label is None or not (explains or has_shares):
            return label
        found = {"answer": label}
        if has_shares:
            found["shares"] = dict(zip(model.classes, rule.probabilities))
        if explains:
            found |= {"prediction": label, "rule": rule.number, "rows": rule.rows}
            found |= {"fallback": fell_back}
            found |= {"confidence": rule.confidence} if has_shares else {}
            found |= {"sheet_row": rule.source_row} if has_sheet_rows else {}
        return found

    refuses = near_miss_test(model, program_for(language, model, name, explains))
    return [Trial(run, expected=expected, refuses=refuses)]


def near_miss_test(
    model: Model, program: Program, is_typed: bool = False
) -> Callable[[Row], bool]:
    """Whether code must refuse a row. It reads only the columns that make a difference."""
    # A typed boolean cannot be given a number.
    checked = model.guarded if is_typed else model.guarded | model.banded
    names = [name for name in checked if name in program.inputs]
    return lambda row: any(model.refusal(name, row[name]) for name in names)


def _predictor(subject: Subject) -> str:
    if re.search(r"^def predict\(", subject.text, re.MULTILINE):
        return "predict"
    return subject.find(r"^def ([^\W_]\w*)\(\s*row\b", "function of a row")
