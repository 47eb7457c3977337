"""Runs PMML on the JPMML evaluator, in a process of its own."""

import json
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from id3gen.errors import NotInstalled, find_program
from id3gen.model.cells import text_of
from id3gen.model.column import Column
from id3gen.model.dates import INSTANT_PATTERN, Date
from id3gen.model.model import Model, Rule
from id3gen.model.numbers import Number
from id3gen.targets.formats import TEMPLATES
from id3gen.targets.formats.pmml_nodes import NO_RULE
from id3gen.verify.trial import Raised, Row, Subject, Trial, execute


def trials(subject: Subject) -> list[Trial]:
    def run(rows: Sequence[Row]) -> list[Any]:
        return evaluate([(subject, rows)])[0]

    def accepts(row: Row) -> bool:
        return all(_fits(column, row[column.name]) for column in subject.model.inputs)

    return [Trial(run, accepts, expected)]


def expected(rule: Rule, fell_back: bool = False) -> Any:
    if rule.label is None:
        return None
    if isinstance(rule.label, tuple):
        return str(rule.number), *rule.label
    if not rule.number:  # A sum has no rules.
        return rule.label, *rule.probabilities
    return rule.label, str(rule.number), *_rounded(rule.probabilities)


def evaluate(jobs: Sequence[tuple[Subject, Sequence[Row]]]) -> list[list[Any]]:
    """Each artifact's results on its rows, from one start of Java."""
    find_program("java")
    if find_spec("jpmml_evaluator") is None:
        raise NotInstalled("JPMML is not installed: pip install 'id3gen[pmml]'")
    given = [(subject.text, *_table(subject.model, rows)) for subject, rows in jobs]
    script = TEMPLATES.render("pmml/harness.j2", {})
    with TemporaryDirectory(prefix="id3gen-") as folder:
        printed = execute(
            [sys.executable, "-c", script], Path(folder), json.dumps(given)
        )
    return [
        [_result(subject.model, result) for result in results]
        for (subject, _), results in zip(jobs, json.loads(printed))
    ]


def _table(model: Model, rows: Sequence[Row]) -> tuple[list[str], list[list[Any]]]:
    # The further column keeps the rows of a tree that tests nothing.
    names = [*(column.name for column in model.inputs), "\0"]
    return names, [[*(_cell(c, row[c.name]) for c in model.inputs), 0] for row in rows]


def _cell(column: Column, cell: Any) -> Any:
    """The cell in its field's type, where Java would not convert it alike."""
    if isinstance(cell, str):
        return cell
    if not (text := text_of(cell)):
        return None
    if isinstance(column, Number):
        return float(cell)
    return cell if column.kind == "boolean" and isinstance(cell, bool) else text


def _fits(column: Column, cell: Any) -> bool:
    """A PMML field names its missing values exactly, and has one type."""
    if (
        isinstance(column, Date)
        and column.zone not in (None, "UTC")
        and re.fullmatch(INSTANT_PATTERN, str(cell))
    ):
        return False  # PMML cannot move it to that zone, so it is invalid.
    if isinstance(column, Number | Date) and isinstance(cell, str):
        return cell == cell.strip(" ") or cell.strip(" ") not in column.missing_words
    if isinstance(column, Number) and column.format and text_of(cell):
        text = repr(float(cell))  # As text, 4.125 is in the thousands.
        return column.format.plain(text) == text
    return True


def _result(model: Model, result: Any) -> Any:
    if isinstance(result, str):
        return Raised(result)
    target, predicted, *rest = result
    if target != predicted:
        return Raised(
            f"its target is {target!r}, and its predicted value {predicted!r}"
        )
    if target is None or (target == NO_RULE and len(model.results) > 1):
        return None
    if model.classes and not model.sum:
        return target, rest[0], *_rounded(rest[1:])
    return target, *rest


def _rounded(chances: Sequence[float]) -> list[float]:
    """JPMML scales a leaf's chances to add up to 1, which moves their last digit."""
    return [round(chance, 12) for chance in chances]
