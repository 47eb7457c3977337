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
# Every rule is tried on every row.
_MOST_TRIALS = 300_000_000
_REMEMBERED_CELLS = 200


def check_sheet(model: Model, reference: Reference, probes: Sequence[Row]) -> Report:
    """On the model's own probes, and on rows at the edges of each row of the sheet."""
    names = [column.name for column, _ in reference.inputs]
    rows = [{name: row.get(name) for name in names} for row in probes]
    rows += _edge_rows(reference)
    rows = rows[:: 1 + len(rows) * len(reference.sheet.rows) // _MOST_TRIALS]
    report = Report("the sheet", model)
    for case, places in zip(cases_of(model, rows), _fitting(reference, rows)):
        number, answer = _decided(reference, places)
        report.compare(
            case._replace(rule=case.rule._replace(source_row=number)),
            answer,
            case.rule.label,
        )
    return report


def _edge_rows(reference: Reference) -> Iterator[Row]:
    for place in range(len(reference.sheet.rows)):
        choices = {
            column.name: _near(column, cells.get(own.cells[place]))
            for own, (column, cells) in reference.inputs
        }
        inside = {name: cells[0] for name, cells in choices.items()}
        yield inside
        for name, cells in choices.items():
            yield from (inside | {name: cell} for cell in cells[1:])


def _near(column: Column, accepts: Accepts | None) -> list[Any]:
    """Cells at and beside each value that is named. The first usually fits."""
    if accepts is None:
        return [None]
    numbers = []
    for sign, number in (limit for band in accepts.bands for limit in band):
        near = column.before(number), number, column.after(number)
        numbers += [near[{"<": 0, ">": 2}.get(sign, 1)], *near]
    cells = [column.cell_for(n) for n in dict.fromkeys(numbers) if column.can_hold(n)]
    others = [] if column.is_numeric else ["never named"]
    named = [*accepts.values, *cells]
    return [*others, *named, None] if accepts.is_negated else [*named, *others, None]


def _fitting(reference: Reference, rows: Sequence[Row]) -> list[list[int]]:
    """For each input, the places of the sheet's rows that it fits."""
    tests = [
        (own.cells, _test(column, [row[own.name] for row in rows]), cells)
        for own, (column, cells) in reference.inputs
    ]
    found: list[list[int]] = [[] for _ in rows]
    is_open = np.ones(len(rows), bool)
    for place in range(len(reference.sheet.rows)):
        passed = (
            test(cells[own[place]]) for own, test, cells in tests if own[place] in cells
        )
        fits = reduce(operator.and_, passed, is_open)
        for row in np.flatnonzero(fits).tolist():
            found[row].append(place)
        if reference.sheet.policy == "first":
            is_open = is_open & ~fits
    return found


def _test(column: Column, cells: list[Any]) -> Callable[[Accepts], Array]:
    """A function that says which of these cells a condition accepts."""
    values = [column.read(cell) for cell in cells]
    if column.is_numeric:
        numbers = np.array(values, np.float64)
        is_missing = np.isnan(numbers)
    else:
        blanks = (*MISSING_TEXT, *column.missing)
        is_missing = np.array([text_of(cell) in blanks for cell in cells], bool)
        codes = np.array([column.codes.get(str(value), -1) for value in values])

    def passes(accepts: Accepts) -> Array:
        named = np.zeros(len(cells), bool)
        for band in accepts.bands:
            named |= reduce(operator.and_, (_SIGNS[s](numbers, n) for s, n in band))
        for text in accepts.values:
            named |= codes == column.codes[str(column.read(text))]
        return np.where(is_missing, accepts.missing, named != accepts.is_negated)

    return lru_cache(_REMEMBERED_CELLS)(passes)


def _decided(reference: Reference, places: list[int]) -> tuple[int, Any]:
    """The row that decides, if one does, and the answer."""
    sheet = reference.sheet

    def answer(place: int | None) -> Any:
        record = tuple(
            output.values[own.default if place is None else own.cells[place]]
            for own, output in zip(sheet.results, reference.outputs)
        )
        return record if record[1:] and set(record) != {None} else record[0]

    def rank(place: int) -> list[int]:
        ranked = (own for own in sheet.results if own.allowed)
        return [rank_of(own, own.cells[place]) for own in ranked]

    if not places:
        return 0, answer(None)
    if sheet.policy == "sum":
        return 0, sum(map(answer, places))
    chosen = places[0]
    if sheet.policy == "priority":
        chosen = min(places, key=rank)
    elif sheet.policy in ("min", "max"):
        chosen = (min if sheet.policy == "min" else max)(places, key=answer)
    return sheet.rows[chosen], answer(chosen)
