"""Rows from a user's own tables: the training data, or a file of cases.

A *file of cases* has rows of inputs, each with the answer that it should get. A `Case` is a
row with the answer that the model gives it. `TestLabels` reads the answers that a table
states: `known` says which rows have one, and `labels` has each amount or class's index.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from id3gen.errors import Id3genError
from id3gen.model.model import Model
from id3gen.options import Reading, Weighting
from id3gen.read.cells import Cells
from id3gen.read.source import Batch, Source
from id3gen.schema.apply import InputReader, TestLabels
from id3gen.sources import Data, open_source
from id3gen.targets.cases import FORMULA
from id3gen.verify.report import Report
from id3gen.verify.trial import Case, routed

_MOST_RAW_ROWS = 100_000
"""They are run one by one in some targets, and more would add few new spellings."""
_APOSTROPHE = f"^'({FORMULA})"
"""Finds the mark that keeps a spreadsheet from taking a case's text for a formula."""
_TOLERANCE = 1e-11
"""A file of cases has its amounts to 12 digits."""


def raw_cases(model: Model, source: Source, reading: Reading) -> list[Case]:
    """Return a table's first distinct rows as written, each with the model's answer."""
    reader = InputReader(model, source, reading)
    labels = TestLabels(model, source, reading, Weighting())
    found: dict[tuple[Any, ...], Case] = {}
    for batch in source.batches(range(len(source.names))):
        truth = labels.read(batch, labels.positions)
        # A repeated header or a row of totals has no label that the tree knows.
        is_data = truth.known
        if model.classes:
            is_data = is_data & (truth.labels < len(model.classes))
        rows = np.flatnonzero(is_data)[:_MOST_RAW_ROWS]
        batch = Batch([cells.at(rows) for cells in batch.columns], len(rows))
        for case in _cases_in(batch, reader):
            key = tuple(case.row[column.name] for column in model.inputs)
            found.setdefault(key, case._replace(is_raw=True))
        if len(found) >= _MOST_RAW_ROWS:
            break
    return list(found.values())[:_MOST_RAW_ROWS]


def check_cases(
    model: Model, data: Data, reading: Reading
) -> tuple[Report, list[Case]]:
    """Return a report of the model on a file of cases, and the cases that it passes."""
    report, passed = Report("the model", model), []
    with open_source(data, reading, [c.name for c in model.inputs]) as source:
        names = [re.sub(_APOSTROPHE, r"\1", name) for name in source.names]
        source = replace(source, names=names)
        reader = InputReader(model, source, reading)
        label_readers = [
            TestLabels(model_of_result, source, reading, Weighting())
            for model_of_result in model.each_result()
        ]
        numbers = source.row_numbers()
        for batch in source.batches(range(len(names))):
            batch = Batch(list(map(_without_apostrophes, batch.columns)), batch.rows)
            wanted_by_result = [_answers(labels, batch) for labels in label_readers]
            for case, wanted in zip(_cases_in(batch, reader), zip(*wanted_by_result)):
                case = case._replace(place=f"row {next(numbers)}")
                if _check_case(case, wanted, report):
                    passed.append(case)

    if not report.rows:
        raise Id3genError(f"{source.name} has no cases.")
    report.notes = reader.warnings()
    if passed and report.disagreements:
        report.notes.append("The artifacts are run on the other rows.")
    return report, passed


def _check_case(case: Case, wanted: tuple[Any, ...], report: Report) -> bool:
    """Report and return whether the model gives a case the value `wanted` for each result."""
    answer = case.rule.label
    # A lone answer is compared with each result, so that None stands for all being blank.
    given = answer if isinstance(answer, tuple) else [answer for _ in wanted]
    is_right = all(map(_is_same, wanted, given))
    stated = wanted[0] if len(wanted) == 1 else wanted
    # The report knows nothing of the file's rounding, so it is shown only real differences.
    report.compare(case, answer if is_right else stated, answer, "the model")
    return is_right


def _cases_in(batch: Batch, reader: InputReader) -> list[Case]:
    """Return each row as written, with the answer that `predict` gives it."""
    # The inputs' cells go under the model's names, which the table may spell otherwise.
    names = list(reader.source.names)
    for column, position in zip(reader.model.inputs, reader.positions):
        names[position] = column.name
    written = zip(*(cells.to_list() for cells in batch.columns))
    rows = [dict(zip(names, cells)) for cells in written]
    return routed(reader.model, rows, reader.read(batch, reader.positions))


def _without_apostrophes(cells: Cells) -> Cells:
    """Return the cells without the apostrophe that guards a text such as `'=1+1`."""
    if not cells.is_text:
        return cells
    texts = pc.replace_substring_regex(cells.values, _APOSTROPHE, r"\1")
    return replace(cells, parts=(texts,))


def _answers(labels: TestLabels, batch: Batch) -> Iterator[Any]:
    """Yield the class or the amount that each row states, or None for a blank."""
    truth = labels.read(batch, labels.positions)
    for label, is_known in zip(truth.labels.tolist(), truth.known):
        if not is_known:
            yield None
        else:
            yield labels.classes[label] if labels.classes else label


def _is_same(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, float) and isinstance(given, float):
        return math.isclose(wanted, given, rel_tol=_TOLERANCE)
    return bool(wanted == given)
