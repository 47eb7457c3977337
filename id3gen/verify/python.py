"""Runs the Python artifact, in this process."""

import re
from collections.abc import Sequence
from typing import Any

from id3gen.model.tree import Rule
from id3gen.verify.probes import Row
from id3gen.verify.trial import ArtifactFailed, Raised, Subject, Trial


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
            details = {
                key: v for key, v in module["explain"](row).items() if key != "text"
            }
            return {
                name: predict(row),
                "shares": module["predict_proba"](row),
                **details,
            }
        except Exception as error:  # noqa: BLE001
            return Raised(repr(error))

    def run(rows: Sequence[Row]) -> list[Any]:
        return [answer(row) for row in rows]

    def explained(rule: Rule, fell_back: bool) -> Any:
        return {
            name: rule.label,
            "shares": dict(zip(subject.model.classes, rule.probabilities)),
            "prediction": rule.label,
            "rule": rule.number,
            "confidence": rule.confidence,
            "rows": rule.rows,
            "fallback": fell_back,
        }

    return [Trial(run, expected=explained) if explains else Trial(run)]


def _predictor(subject: Subject) -> str:
    if re.search(r"^def predict\(", subject.text, re.MULTILINE):
        return "predict"
    return subject.find(r"^def ([^\W_]\w*)\(row\b", "function of a row")
