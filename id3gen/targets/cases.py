"""A small table of inputs and answers, for a user's own tests.

A *probe* is a region of rows to try: one that reaches a rule, or with `values` one that tries
the numbers on both sides of a threshold. A sampler turns probes into rows. A *sum* is a model
of many *parts*, trees or lists, whose points add up to scores.
"""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from id3gen.lower.probing import prober_of
from id3gen.lower.sampling import Row, Sampler, distinct, rounded
from id3gen.model.cells import is_number, number_text
from id3gen.model.column import Column, Interval
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Answer
from id3gen.options import Style
from id3gen.targets.target import Target

FORMULA = r"'*[-+=@\t\r][\s\S]"
"""Matches the start of a text that a spreadsheet would run, which so gets an apostrophe."""

# A fractional number steps by cents at the coarsest.
_LEAST_PLACES = 2
# Where two thresholds lie close together, so many further places are tried.
_MORE_PLACES = 12


class _RoundSampler(Sampler):
    """Tries the values that a person would: 9 and 10 for months, 69 and 69.01 for a fee."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._beside: dict[tuple[str, int], tuple[float, float]] = {}

    def beside(self, name: str, edge: int) -> tuple[float, float]:
        """Return a round number on each side of a column's threshold, the lower first.

        `edge` is the threshold's index among the column's sorted thresholds.
        """
        if (name, edge) not in self._beside:
            column, edges = self.atoms[name].column, self.atoms[name].edges
            previous, threshold, following = edges[edge - 1 : edge + 2]
            self._beside[name, edge] = (
                _round_number(column, threshold, Interval(previous, threshold)),
                _round_number(column, threshold, Interval(threshold, following)),
            )
        return self._beside[name, edge]


def _round_number(column: Column, threshold: float, side: Interval) -> float:
    """Return the number with few decimals that is nearest a threshold, within `side`.

    `side` is the interval just below the threshold, which includes it, or just above.
    Decimals are added until a number fits. If none does, it is the very nearest value.
    """
    is_above = threshold == side.low
    fewest_places = _decimal_places(column, threshold)
    for places in range(fewest_places, fewest_places + _MORE_PLACES):
        # At 2 places, 69.005 is 6900 whole steps, so its neighbours are 69 and 69.01.
        steps = math.floor(Decimal(repr(threshold)).scaleb(places))
        number = float(Decimal(steps + 1 if is_above else steps).scaleb(-places))
        if number in side and column.can_hold(number):
            return number
    return column.after(threshold) if is_above else threshold


def _decimal_places(column: Column, threshold: float) -> int:
    """Return how many decimals a number beside this threshold should have.

    Whole numbers get none. Others get as many as the threshold has, and at least two.
    """
    if not isinstance(column, Number) or column.is_whole:
        return 0
    written = column.comparisons(Interval(high=threshold))[0].value
    # A written table has no rows to show its steps, so its thresholds do.
    has_training_rows = bool(column.profile)
    if written.is_integer() and not has_training_rows:
        return 0
    exponent = int(Decimal(f"{written:.6g}").as_tuple().exponent)
    return max(-exponent, _LEAST_PLACES)


def _write(model: Model, style: Style) -> str:
    """Return the CSV text, with a column for each input and then for each result."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    names = [column.name for column in model.inputs]
    names += [result.name for result in model.results]
    writer.writerow(map(_text, names))

    for row, answer in _cases_of_sum(model) if model.sum else _cases_of_rules(model):
        cells = [_cell_text(column, row[column.name]) for column in model.inputs]
        values = answer if isinstance(answer, tuple) else [answer] * len(model.results)
        for result, value in zip(model.results, values):
            cells.append(result.objective.padded(_text(value)))
        writer.writerow(cells)
    return file.getvalue()


def _cases_of_rules(model: Model) -> Iterator[tuple[Row, Answer | None]]:
    """Yield (row, answer) on both sides of each threshold, then for each rule not yet met."""
    sampler = _RoundSampler(model)
    at_thresholds: list[Row] = []
    in_rules: list[Row] = []
    for probe in prober_of(sampler, model.part).probes(only_thresholds=True):
        rows = at_thresholds if probe.values else in_rules
        rows += sampler.rows(probe)
    at_thresholds = distinct(at_thresholds)

    rows = at_thresholds + in_rules
    reached = set()
    for index, (row, leaf) in enumerate(zip(rows, _outcomes(model, rows))):
        if index < len(at_thresholds) or leaf not in reached:
            reached.add(leaf)
            yield row, model.part.nodes[leaf].answer


def _cases_of_sum(model: Model) -> Iterator[tuple[Row, Answer | None]]:
    """Yield (row, answer) pairs that between them reach each part's leaves and thresholds."""
    sampler = _RoundSampler(model)
    probes = (
        probe
        for part in model.parts
        for probe in prober_of(sampler, part).quick_probes(only_thresholds=True)
    )
    rows = distinct(sampler.packed(probes))
    for row, scores in zip(rows, _outcomes(model, rows)):
        answer = None if math.isnan(scores[0]) else model.answer_of_scores(scores)
        # The last digits of `exp` differ by language.
        yield row, rounded(answer) if isinstance(answer, float) else answer


def _outcomes(model: Model, rows: list[Row]) -> list[Any]:
    """Return each row's leaf, or in a sum its scores."""
    from id3gen.lower.routing import coded, outcomes_of  # Other targets need no NumPy.

    values = [model.read_row(row) for row in rows]
    inputs = {
        column.name: coded(column, (row[column.name] for row in values))
        for column in model.columns
    }
    return list(outcomes_of(model, inputs, len(rows)).tolist())


def _cell_text(column: Column, cell: Any) -> str:
    """Return a cell as the training table wrote it, but a date as ISO text."""
    if isinstance(cell, date):
        return str(cell)
    if isinstance(cell, bool):
        return _text(column.read(cell))
    if not isinstance(column, Number) or column.format is None or cell is None:
        return _text(cell)
    if column.format.decimal == ".":
        return column.format.write(cell)

    # The column has a decimal comma, and `1,500` could be read as 1500 or as 1.5. So no
    # thousands separator is written, and three decimals get a fourth.
    has_three_decimals = len(repr(cell).partition(".")[2]) == 3
    unmarked = replace(column.format, thousands="")
    return unmarked.write(cell, places=4 if has_three_decimals else 0)


def _text(value: Any) -> str:
    """Return a value as a CSV cell. A text that looks like a formula gets an apostrophe."""
    if isinstance(value, str):
        is_formula = re.match(FORMULA, value) and not is_number(value)
        return f"'{value}" if is_formula else value
    if isinstance(value, float):
        return number_text(value).removesuffix(".0")
    return "" if value is None else str(value).lower()


TARGETS = (Target("cases", (".cases.csv", "cases.csv"), _write),)
