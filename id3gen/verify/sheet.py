"""Checks a model against the sheet of rules that it was compiled from.

An *input* is a made-up record to decide, and a *row* is one rule of the sheet. Every row is
tried on each input, and the sheet's *policy*, such as `first`, picks among those that fit.
None of the model's own logic is used for that.

`reference.inputs` has `(written, (typed, accepts_by_text))` for each column of conditions.
`written.cells` has its text in each row, and `typed` is the model's column. The mapping gives
what a text `Accepts`, and lacks any text that accepts everything. A *band* is a range of
numbers, as limits such as `((">=", 18), ("<", 65))`.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.model.cells import MISSING_TEXT, text_of
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.sheets.cells import Accepts
from id3gen.sheets.compiling import Reference, rank_of
from id3gen.verify.report import Report
from id3gen.verify.trial import Row, cases_of

_SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
# Every rule is tried on every input, so a long sheet gets only a share of the inputs.
_MOST_TRIALS = 300_000_000
# Each takes a byte for every input.
_REMEMBERED_CONDITIONS = 200


def check_sheet(model: Model, reference: Reference, probes: Sequence[Row]) -> Report:
    """Compare the model with the sheet, on the model's test rows and at each row's limits."""
    names = [written.name for written, _ in reference.inputs]
    inputs = [{name: probe.get(name) for name in names} for probe in probes]
    inputs += _edge_inputs(reference)
    n_trials = len(inputs) * len(reference.sheet.rows)
    stride = 1 + n_trials // _MOST_TRIALS
    inputs = inputs[::stride]

    report = Report("the sheet", model)
    for case, fitting in zip(cases_of(model, inputs), _fitting_rows(reference, inputs)):
        row_number, answer = _decision(reference, fitting)
        as_in_sheet = case._replace(rule=case.rule._replace(source_row=row_number))
        report.compare(as_in_sheet, answer, case.rule.label)
    return report


def _edge_inputs(reference: Reference) -> Iterator[Row]:
    """Yield an input that fits each row, and copies of it with one cell near a limit."""
    for index in range(len(reference.sheet.rows)):
        choices = {
            written.name: _cells_near(typed, accepts_by_text.get(written.cells[index]))
            for written, (typed, accepts_by_text) in reference.inputs
        }
        inside = {name: cells[0] for name, cells in choices.items()}
        yield inside
        for name, cells in choices.items():
            for cell in cells[1:]:
                yield inside | {name: cell}


def _cells_near(column: Column, accepts: Accepts | None) -> list[Any]:
    """Return cells at and beside each value of a condition. The first usually fits it."""
    if accepts is None:
        return [None]
    numbers = []
    for band in accepts.bands:
        for sign, number in band:
            below, above = column.before(number), column.after(number)
            fitting = {"<": below, ">": above}.get(sign, number)
            numbers += [fitting, below, number, above]
    cells = [column.cell_for(n) for n in dict.fromkeys(numbers) if column.can_hold(n)]
    named = [*accepts.values, *cells]
    others = [] if column.is_numeric else ["never named"]
    return [*others, *named, None] if accepts.is_negated else [*named, *others, None]


def _fitting_rows(reference: Reference, inputs: Sequence[Row]) -> list[list[int]]:
    """Return the indexes of the rows that each input fits, or under `first` just one."""
    tests = {
        written: _test_of(typed, [each[written.name] for each in inputs])
        for written, (typed, _) in reference.inputs
    }
    found: list[list[int]] = [[] for _ in inputs]
    is_undecided = np.ones(len(inputs), bool)
    for row_index in range(len(reference.sheet.rows)):
        fits = is_undecided.copy()
        for written, (_, accepts_by_text) in reference.inputs:
            text = written.cells[row_index]
            if text in accepts_by_text:
                fits &= tests[written](accepts_by_text[text])
        for input_index in np.flatnonzero(fits).tolist():
            found[input_index].append(row_index)
        if reference.sheet.policy == "first":
            is_undecided &= ~fits
    return found


def _test_of(column: Column, cells: list[Any]) -> Callable[[Accepts], Array]:
    """Return a function that says which of these cells a condition accepts."""
    values = [column.read(cell) for cell in cells]
    if column.is_numeric:
        numbers = np.array(values, np.float64)
        is_missing = np.isnan(numbers)
    else:
        # A text such as ? is no blank where the sheet names it as a value.
        blanks = [t for t in (*MISSING_TEXT, *column.missing) if not column.read(t)]
        is_missing = np.array([text_of(cell) in blanks for cell in cells], bool)
        codes = np.array([column.codes.get(str(value), -1) for value in values])

    @lru_cache(_REMEMBERED_CONDITIONS)
    def passes(accepts: Accepts) -> Array:
        is_named = np.zeros(len(cells), bool)
        for band in accepts.bands:
            holds = [_SIGNS[sign](numbers, limit) for sign, limit in band]
            is_named |= reduce(operator.and_, holds)
        for text in accepts.values:
            is_named |= codes == column.codes[str(column.read(text))]
        fits = ~is_named if accepts.is_negated else is_named
        fits[is_missing] = accepts.missing
        return fits

    return passes


def _decision(reference: Reference, fitting: list[int]) -> tuple[int, Any]:
    """Return the deciding row's number in the sheet and its answer, by the sheet's policy.

    `fitting` has the indexes of the rows that fit. The number is 0 if no one row decides.
    """
    sheet = reference.sheet

    def answer(index: int | None) -> Any:
        """Return a row's result, or a tuple of its several. None asks for the default."""
        record = tuple(
            output.values[column.default if index is None else column.cells[index]]
            for column, output in zip(sheet.results, reference.outputs)
        )
        is_blank = set(record) == {None}
        return record[0] if len(record) == 1 or is_blank else record

    if not fitting:
        return 0, answer(None)
    match sheet.policy:
        case "sum":
            return 0, sum(map(answer, fitting))
        case "priority":
            chosen = min(fitting, key=lambda index: rank_of(sheet, index))
        case "min":
            chosen = min(fitting, key=answer)
        case "max":
            chosen = max(fitting, key=answer)
        case _:
            chosen = fitting[0]
    return sheet.rows[chosen], answer(chosen)
