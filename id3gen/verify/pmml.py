"""Runs PMML on the JPMML evaluator, in a process of its own.

For each row, JPMML gives the PMML's *target* field and then its output fields: the predicted
value, and any rule number and probabilities. A `Rule` is the model's leaf for a row, and its
`label` is the answer. A *sum* is a model of many trees, and has no rule numbers.
"""

import json
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from id3gen.errors import NotInstalled, find_program
from id3gen.model.cells import is_number, text_of
from id3gen.model.column import Column
from id3gen.model.date_formats import INSTANT_PATTERN
from id3gen.model.dates import Date
from id3gen.model.model import Model, Rule
from id3gen.model.numbers import Number
from id3gen.targets.formats import TEMPLATES
from id3gen.targets.formats.pmml_nodes import NO_RULE
from id3gen.verify.trial import Raised, Row, Subject, Trial, execute

_JAVA_LITERAL = re.compile("[0-9]+[dDfF]")


def trials(subject: Subject) -> list[Trial]:
    """Return the one trial of the PMML, with the tests of which rows it can be given."""
    inputs = subject.model.inputs

    def run(rows: Sequence[Row]) -> list[Any]:
        return evaluate([(subject, rows)])[0]

    def accepts(row: Row) -> bool:
        return all(_must_be_read(column, row[column.name]) for column in inputs)

    def holds(row: Row) -> bool:
        return all(_reaches_the_model(column, row[column.name]) for column in inputs)

    return [Trial(run, accepts, expected, holds=holds)]


def expected(rule: Rule, fell_back: bool = False) -> Any:
    """Return what `evaluate` should give for the rows of a rule: PMML's fields, in order."""
    if rule.label is None:
        return None
    if isinstance(rule.label, tuple):  # With several results, the target is the rule.
        return str(rule.number), *rule.label
    if not rule.number:  # A sum has no rules.
        return rule.label, *rule.probabilities
    return rule.label, str(rule.number), *_rounded(rule.probabilities)


def evaluate(jobs: Sequence[tuple[Subject, Sequence[Row]]]) -> list[list[Any]]:
    """Return each artifact's results on its rows, from one start of Java."""
    find_program("java")
    if find_spec("jpmml_evaluator") is None:
        raise NotInstalled("JPMML is not installed: pip install 'id3gen[pmml]'")
    given = [(subject.text, *_table(subject.model, rows)) for subject, rows in jobs]
    command = [sys.executable, "-c", TEMPLATES.render("pmml/harness.j2", {})]
    with TemporaryDirectory(prefix="id3gen-") as folder:
        printed = execute(command, Path(folder), json.dumps(given))
    return [
        [_result(subject.model, fields) for fields in results]
        for (subject, _), results in zip(jobs, json.loads(printed))
    ]


def _table(model: Model, rows: Sequence[Row]) -> tuple[list[str], list[list[Any]]]:
    """Return the columns' names, and each row's cells.

    A dummy column is added, since a tree that tests nothing would have no cells at all.
    """
    names = [column.name for column in model.inputs]
    cells = [[_cell(c, row[c.name]) for c in model.inputs] for row in rows]
    return [*names, "\0"], [[*row, 0] for row in cells]


def _cell(column: Column, cell: Any) -> Any:
    """Return a cell as JSON is to carry it to Java: a text, a float, a bool or None."""
    if isinstance(cell, str):
        return cell
    if text_of(cell) == "":
        return None
    if isinstance(column, Number):
        return float(cell)
    if column.kind == "boolean" and isinstance(cell, bool):
        return cell
    return text_of(cell)


def _must_be_read(column: Column, cell: Any) -> bool:
    """Return whether a tidy cell is one that PMML is meant to read, and not to refuse."""
    if not isinstance(column, Number | Date):
        return True
    is_local = isinstance(column, Date) and column.zone not in (None, "UTC")
    if is_local and re.fullmatch(INSTANT_PATTERN, str(cell)):
        return False  # PMML cannot move it to that zone.
    if isinstance(cell, str):  # A field lists `NA` as missing, but not ` NA `.
        stripped = cell.strip(" ")
        is_padded_missing_word = cell != stripped and stripped in column.missing_words
        return not is_padded_missing_word
    if isinstance(column, Number) and column.format and text_of(cell):
        # A formatted column's field is text, so the number arrives as its text. That must
        # mean the same in the format, which might read 4.125 as 4125.
        text = repr(float(cell))
        return is_number(text) and column.format.plain(text) == text
    return True


def _reaches_the_model(column: Column, cell: Any) -> bool:
    """Return whether an untidy cell gets to the PMML's own tests unchanged.

    In a field of numbers, `12d` does not, since Java itself first reads it as 12.
    """
    if not isinstance(cell, str):
        return _must_be_read(column, cell)
    is_double = isinstance(column, Number) and not column.format
    return not (is_double and _JAVA_LITERAL.fullmatch(cell))


def _result(model: Model, fields: str | list[Any]) -> Any:
    """Return a row's result, from JPMML's error or else its target and output fields."""
    if isinstance(fields, str):
        # `Raised` counts as no answer, which is right only if a cell has caused it. A
        # missing field is the file's fault, so its bare text is given, as a wrong answer.
        return fields if "MissingFieldException" in fields else Raised(fields)
    target, predicted, *other_outputs = fields
    if target != predicted:
        return f"the target {target!r}, but the predicted value {predicted!r}"
    if target is None or (target == NO_RULE and len(model.results) > 1):
        return None
    if model.classes and not model.sum:
        rule, *probabilities = other_outputs
        return target, rule, *_rounded(probabilities)
    return target, *other_outputs


def _rounded(probabilities: Sequence[float]) -> list[float]:
    """Drop the last digits, which move as JPMML scales a leaf's probabilities to make 1."""
    return [round(probability, 12) for probability in probabilities]
