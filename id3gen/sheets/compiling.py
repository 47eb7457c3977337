"""From a sheet whose cells are read to a model, which has a rule for each row.

The *hit policy* says which of the rows that fit an input gives the answer. The model is
a list in which the first rule that fits wins, so the rows are sorted to suit the policy.
Only the policy `sum` gives a sum of several lists, which are the model's *parts*. A
*reading* is a sentence that tells the user how something in the sheet was understood.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from id3gen.errors import Id3genError
from id3gen.model.building import collector_paused, refusing_numbers
from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import CALENDAR, Date
from id3gen.model.model import Model, Recipe, Result
from id3gen.model.objectives import Amounts, Answer, Label
from id3gen.model.parts import Node, RuleList
from id3gen.model.sums import Sum
from id3gen.schema.numbers import written
from id3gen.sheets.cells import Accepts, SheetInput
from id3gen.sheets.findings import Findings, capped
from id3gen.sheets.grammar import values_in
from id3gen.sheets.ranges import Limits
from id3gen.sheets.sheet import Sheet, SheetColumn, repeated_rows
from id3gen.targets.text.wording import Phrasing

POLICIES = {
    "first": "the first row that fits wins",
    "unique": "no two rows overlap",
    "any": "rows that overlap agree",
    "priority": "of the rows that fit, the result with the highest priority wins",
    "sum": "the rows that fit are added up",
    "min": "the lowest result that fits wins",
    "max": "the highest result that fits wins",
}
# Nobody checks a longer list of how cells were read.
_MOST_READINGS = 100
# Cells that say just what they mean: a wildcard, a number, comparisons or quoted values.
_PLAIN_CELL = re.compile(
    r'[*-]|(?:[<>]=? ?)?-?[\d.]+|[<>]=?\S+|"[^"]*"(?:, ?"[^"]*")*|[<>]\S+ and [<>]\S+'
)


class SheetOutput(NamedTuple):
    """A column of results, once it is read."""

    result: Result
    values: dict[str, Label | float | None]
    """What each of its texts stands for."""


class Reference(NamedTuple):
    """A sheet with each cell read, which `verify` holds the model to."""

    sheet: Sheet
    inputs: list[tuple[SheetColumn, SheetInput]]
    """Each column of conditions as it is written, and as it was read."""
    outputs: list[SheetOutput]


class _Row(NamedTuple):
    conditions: tuple[Condition, ...]
    leaf: Node


ConditionsByCell = dict[SheetColumn, dict[str, Condition]]
"""For each column, the condition of each of its cells that is no wildcard."""


@collector_paused()
def compiled(reference: Reference) -> Model:
    """Return a sheet's model, whose recipe has its readings and its faults."""
    sheet, inputs, outputs = reference
    conditions: ConditionsByCell = {}
    for column, (typed, accepts_by_cell) in inputs:
        conditions[column] = {
            cell: _condition(column, typed, cell, accepts)
            for cell, accepts in accepts_by_cell.items()
        }

    # This first model keeps every row, so that those that never apply can be found.
    rows = _in_order_of_policy(_rows_of(reference, conditions), sheet)
    default = Node(_answer(outputs, [column.default for column in sheet.results]))
    model = Model(
        tuple(output.result for output in outputs),
        tuple(found.column for _, found in inputs),
        (_rule_list(rows, default),),
        "table",
    )

    findings = Findings(model)
    if sheet.policy in ("unique", "any"):
        findings.refuse_overlaps(sheet.name, sheet.policy)
    # Many dead rows suggest that the author did not expect the first fit to win.
    is_order_meant = sheet.is_literal or sheet.is_dmn or repeated_rows(sheet.conditions)
    if sheet.policy == "first" and not is_order_meant:
        findings.refuse_backwards(sheet.name)
    notes = findings.notes(sheet.policy)

    if sheet.policy == "sum":
        model = _as_sum(model, rows, default, findings)
    else:
        model = replace(model, parts=(_reachable(rows, default),))
    readings = (*sheet.readings, *_units(model), *_cell_readings(inputs, conditions))
    model = replace(model, recipe=Recipe(readings=readings, findings=tuple(notes)))
    # Where a category's values look like ranges, a number as its input is an error.
    return refusing_numbers(model.tidied(), on_scales=False)


def _rows_of(reference: Reference, conditions: ConditionsByCell) -> list[_Row]:
    """Return each row's conditions, less its wildcards, and a leaf with its answer."""
    sheet, rows = reference.sheet, []
    result_columns = sheet.results
    for index, number in enumerate(sheet.rows):
        tested = tuple(
            by_cell[column.cells[index]]
            for column, by_cell in conditions.items()
            if column.cells[index] in by_cell
        )
        texts = [column.cells[index] for column in result_columns]
        leaf = Node(_answer(reference.outputs, texts), source_row=number)
        rows.append(_Row(tested, leaf))
    return rows


def _condition(
    column: SheetColumn, typed: Column, cell: str, accepts: Accepts
) -> Condition:
    """Turn what a cell accepts into a condition on the model's column, `typed`."""
    if not typed.is_numeric:
        # A negated condition lists the values that do not fit. So BLANK, the category of
        # missing values, is listed if a plain one takes it or a negated one does not.
        listed = {str(typed.read(text)) for text in accepts.values}
        if accepts.missing != accepts.is_negated:
            listed.add(BLANK)
        return Condition(typed, frozenset(listed), accepts.is_negated)

    spans = sorted(_interval(typed, band) for band in accepts.bands)
    if any(span.low >= span.high for span in spans):
        hint = f"If it is a name, add --category {column.name!r}."
        raise column.error(cell, f"ends before it starts. {hint}")

    # Infinities at both ends negate it: [0, 8] becomes (-inf, 0) and (8, inf).
    ends = _ends_of_union(spans)
    if accepts.is_negated:
        ends = [-math.inf, *ends, math.inf]
    intervals = map(Interval, ends[::2], ends[1::2])
    condition = Condition.within(typed, intervals, accepts.missing)
    if not condition.intervals and not accepts.missing:
        raise column.error(cell, "fits no value.")
    return condition


def _ends_of_union(spans: Sequence[Interval]) -> list[float]:
    """Join sorted intervals where they meet, and return all their ends in one list.

    (0, 5), (3, 8) and (10, 12) give [0, 8, 10, 12].
    """
    ends: list[float] = []
    for low, high in spans:
        if ends and low <= ends[-1]:
            ends[-1] = max(ends[-1], high)
        else:
            ends += [low, high]
    return ends


def _interval(column: Column, limits: Limits) -> Interval:
    """Return the interval `low < x <= high` in which all the limits hold.

    So `>=18` starts at the value just below 18, and `<18` ends there.
    """
    low, high = -math.inf, math.inf
    for sign, value in limits:
        just_below = column.before(value) if math.isfinite(value) else value
        if sign in (">", ">=", "="):
            low = max(low, value if sign == ">" else just_below)
        if sign in ("<", "<=", "="):
            high = min(high, just_below if sign == "<" else value)

    if isinstance(column, Date) and low < CALENDAR.high and high > CALENDAR.low:
        # People write 9999-12-31 for no end, and no date comes after it.
        low = -math.inf if low <= CALENDAR.low else low
        high = math.inf if high >= CALENDAR.high else high
    return Interval(low, high)


def _answer(outputs: Sequence[SheetOutput], texts: Sequence[str]) -> Answer | None:
    """Return a row's one result, a tuple of its several, or None if all are blank."""
    record = tuple(output.values[text] for output, text in zip(outputs, texts))
    if len(record) == 1 or set(record) == {None}:
        return record[0]
    return record


def _in_order_of_policy(rows: list[_Row], sheet: Sheet) -> list[_Row]:
    """Sort the rows so that the first one that fits is the one that the policy chooses.

    Refuse a sheet whose results do not suit its policy.
    """
    indexes = range(len(rows))
    if sheet.policy == "priority":
        if not any(column.allowed for column in sheet.results):
            raise Id3genError(
                f"{sheet.name} has the hit policy priority, but lists no results in"
                " order."
            )
        order = sorted(indexes, key=lambda index: rank_of(sheet, index))
        return [rows[index] for index in order]
    if not sheet.needs_amounts:
        return rows

    amounts = [row.leaf.answer for row in rows if isinstance(row.leaf.answer, float)]
    if len(amounts) < len(rows):
        raise Id3genError(
            f"{sheet.name} takes the {sheet.policy} of its results, so each row needs"
            " just one, which is a number."
        )
    if sheet.policy == "sum":
        return rows
    order = sorted(indexes, key=lambda i: amounts[i], reverse=sheet.policy == "max")
    return [rows[index] for index in order]


def rank_of(sheet: Sheet, row_index: int) -> list[int]:
    """Return the index of each of a row's results among its column's allowed values.

    Under the policy `priority`, the row with the lowest such list wins.
    """

    def value_of(text: str) -> float | str:
        """Read a number, so that `1.0` and `1` are the same. Other texts stay."""
        number = written(text)
        return number.value(".") if number else text

    ranks = []
    for column in sheet.results:
        if column.allowed:
            allowed = [value_of(item.text) for item in values_in(column.allowed) or ()]
            cell = column.cells[row_index]
            value = value_of(cell.strip('"'))
            if value not in allowed:
                problem = "is not among the allowed values, which rank it."
                raise column.error(cell, problem)
            ranks.append(allowed.index(value))
    return ranks


def _rule_list(rows: Sequence[_Row], default: Node) -> RuleList:
    conditions = tuple(row.conditions for row in rows)
    return RuleList(conditions, (*(row.leaf for row in rows), default)).tidied()


def _reachable(rows: Sequence[_Row], default: Node) -> RuleList:
    """Return the rows as a list of rules, up to the first row that has no conditions.

    That row fits every input, so it becomes the list's default in place of `default`.
    """
    for index, row in enumerate(rows):
        if not row.conditions:
            return _rule_list(rows[:index], row.leaf)
    return _rule_list(rows, default)


def _as_sum(
    model: Model, rows: Sequence[_Row], default: Node, findings: Findings
) -> Model:
    """Return the model as a sum with a part for each row, which gives its amount or 0."""
    parts = [_reachable([row], Node(0.0)) for row in rows]
    # Where no row fits, DMN gives the default or no answer, and not 0. So one more part
    # gives 0 where any row fits, and the default elsewhere.
    if findings.has_gaps():
        zeros = [
            _Row(row.conditions, replace(row.leaf, answer=0.0))
            for index, row in enumerate(rows)
            if not findings.is_dead(index)
        ]
        parts.append(_reachable(zeros, default))
    return replace(model, parts=tuple(parts), sum=Sum())


def _units(model: Model) -> list[str]:
    """Return a sentence for each result whose amounts have a unit."""
    return [
        f"The amounts of {name!r} are in {objective.format.unit}."
        for name, objective in model.results
        if isinstance(objective, Amounts) and objective.format and objective.format.unit
    ]


def _cell_readings(
    inputs: Sequence[tuple[SheetColumn, SheetInput]], conditions: ConditionsByCell
) -> list[str]:
    """Say how each unusual cell was read, in the order of the rows.

    Of a column's cells that differ only in digits, such as `under 5` and `under 9`, only
    the first is named, unless they got different signs, as `5以下` and `9以下` may.
    A wildcard such as `any` is named once for all the columns.
    """
    phrasing = Phrasing(stand_ins={}, is_written=True)
    seen_forms = set()
    by_row = []
    for column, found in inputs:
        unusual = {c for c in column.distinct if not _is_plain(c, found.cells.get(c))}
        for row, cell in zip(column.rows, column.cells):
            if cell not in unusual:
                continue
            condition = conditions[column].get(cell)
            pattern = re.sub(r"\d+", "0", cell)
            bands = found.cells[cell].bands if condition else ()
            signs = tuple(sign for band in bands for sign, _ in band)
            form = (pattern, signs, column.name if condition else "")
            if form not in seen_forms:
                seen_forms.add(form)
                words = phrasing.clause(condition) if condition else "any value"
                reading = f"Row {row}: {cell[:60]!r} is read as {words[:200]}."
                by_row.append((row, reading))
    readings = [text for _, text in sorted(by_row)]
    return list(capped(readings, len(readings), "such cell", _MOST_READINGS))


def _is_plain(cell: str, accepts: Accepts | None) -> bool:
    """Whether the cell needs no explaining, as `NY, CA` and `<18` do not.

    A name such as `5 kg` does, since its writer may have meant a range. `accepts` is
    None for a wildcard.
    """
    if accepts and not accepts.is_negated and ", ".join(accepts.values) == cell:
        return not any(re.search(r"\b\d+ \w", value) for value in accepts.values)
    return _PLAIN_CELL.fullmatch(cell) is not None
