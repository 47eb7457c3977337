"""Runs the Python artifact, in this process."""

import re
from collections.abc import Sequence
from typing import Any

from id3gen.model.tree import Rule
from id3gen.verify.probes import Row
from id3gen.verify.trial import ArtifactFailed, Raised, Subject, Trial

_DETAILS = ("prediction", "rule", "confidence", "rows", "fallback")


def trials(subject: Subject) -> list[Trial]:
    name = subject.style.name or _predictor(subject)
    explains = bool(re.search(r"^def explain\(", subject.text, re.MULTILINE))
    module: dict[str, Any] = {"__name__": "artifact"}
    try:
        exec(compile(subject.text, "<artifact>", "exec"), module)  # noqa: S102
        predict = module[name]
    except (Exception, SystemExit) as error:
        raise ArtifactFailed(repr(error)) from error

    def answer(row: Row) -> Any:
        try:
            if not explains:
                return predict(row)
            details = module["explain"](row)
            return (
                predict(row),
                *map(details.get, _DETAILS),
                module["predict_proba"](row),
            )
        except Exception as error:  # noqa: BLE001
            return Raised(repr(error))

    def run(rows: Sequence[Row]) -> list[Any]:
        return [answer(row) for row in rows]

    def explained(rule: Rule, fell_back: bool) -> Any:
        shares = dict(zip(subject.model.classes, rule.shares))
        details = rule.label, rule.number, rule.confidence, rule.rows, fell_back
        return rule.label, *details, shares

    return [Trial(run, expected=explained) if explains else Trial(run)]


def _predictor(subject: Subject) -> str:
    if re.search(r"^def predict\(", subject.text, re.MULTILINE):
        return "predict"
    return subject.find(r"^def ([^\W_]\w*)\(row\b", "function of a row")
