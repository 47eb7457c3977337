"""Holds a model to the sheet that it was compiled from.

Each cell's limits and values are compared as they stand, every row is tried, and the hit
policy then picks among those that fit. No interval, box or order of the model is used.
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
    """Compare them on the model's own probes, and at the edges of each row of the sheet."""
    names = [column.name for column, _ in reference.inputs]
    inputs = [{name: probe.get(name) for name in names} for probe in probes]
    inputs += _edge_inputs(reference)
    n_trials = len(inputs) * len(reference.sheet.rows)
    inputs = inputs[:: 1 + n_trials // _MOST_TRIALS]

    report = Report("the sheet", model)
    for case, places in zip(cases_of(model, inputs), _fitting_rows(reference, inputs)):
        row_number, answer = _decision(reference, places)
        as_in_sheet = case._replace(rule=case.rule._replace(source_row=row_number))
        report.compare(as_in_sheet, answer, case.rule.label)
    return report


def _edge_inputs(reference: Reference) -> Iterator[Row]:
    """Give an input inside each row, and that input with each column moved to its edges."""
    for place in range(len(reference.sheet.rows)):
        choices = {
            column.name: _cells_near(typed, accepted.get(column.cells[place]))
            for column, (typed, accepted) in reference.inputs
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
    """Return, for each input, the places of the rows that it fits, or of only the first."""
    tests = [
        (column, accepted, _test_of(typed, [row[column.name] for row in inputs]))
        for column, (typed, accepted) in reference.inputs
    ]
    found: list[list[int]] = [[] for _ in inputs]
    is_undecided = np.ones(len(inputs), bool)
    for place in range(len(reference.sheet.rows)):
        fits = is_undecided.copy()
        for column, accepted, passes in tests:
            if column.cells[place] in accepted:
                fits &= passes(accepted[column.cells[place]])
        for index in np.flatnonzero(fits).tolist():
            found[index].append(place)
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
        # A DMN file may name ? as a value.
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


def _decision(reference: Reference, places: list[int]) -> tuple[int, Any]:
    """Return the number of the row that decides, or 0 if no one row does, and the answer."""
    sheet = reference.sheet

    def answer(place: int | None) -> Any:
        record = tuple(
            output.values[column.default if place is None else column.cells[place]]
            for column, output in zip(sheet.results, reference.outputs)
        )
        return record if len(record) > 1 and set(record) != {None} else record[0]

    if not places:
        return 0, answer(None)
    match sheet.policy:
        case "sum":
            return 0, sum(map(answer, places))
        case "priority":
            chosen = min(places, key=lambda place: rank_of(sheet, place))
        case "min":
            chosen = min(places, key=answer)
        case "max":
            chosen = max(places, key=answer)
        case _:
            chosen = places[0]
    return sheet.rows[chosen], answer(chosen)
