"""From a sheet to a model: a rule for each row, with its results and its hit policy."""

import math
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from id3gen.errors import Id3genError
from id3gen.model.building import refusing_numbers
from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import CALENDAR, Date
from id3gen.model.model import Model, Recipe, Result
from id3gen.model.objectives import Amounts, Answer, Classes, Label
from id3gen.model.parts import Node, RuleList
from id3gen.model.sums import Sum
from id3gen.options import Reading, Roles
from id3gen.schema.numbers import is_sign, written
from id3gen.schema.spellings import whole_digits
from id3gen.sheets.cells import (
    Accepts,
    Input,
    Limits,
    read_input,
    read_numbers,
)
from id3gen.sheets.findings import Findings, capped
from id3gen.sheets.grammar import values_in
from id3gen.sheets.sheet import (
    IS_EXPRESSION,
    STARS,
    Sheet,
    Written,
    is_number,
    repeats,
)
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
_FEW_CLASSES = 20
_MOST_READINGS = 100
_PLAIN_CELL = re.compile(
    r'[*-]|(?:[<>]=? ?)?-?[\d.]+|[<>]=?\S+|"[^"]*"(?:, ?"[^"]*")*|[<>]\S+ and [<>]\S+'
)

Rule = tuple[tuple[Condition, ...], Node]


class Output(NamedTuple):
    result: Result
    values: dict[str, Label | float | None]
    """What each of its texts stands for."""


class Reference(NamedTuple):
    """A sheet with each cell read, which `verify` holds the model to."""

    sheet: Sheet
    inputs: list[tuple[Written, Input]]
    outputs: list[Output]


def read_cells(sheet: Sheet, reading: Reading, roles: Roles) -> Reference:
    for column in sheet.columns:
        if cell := next((cell for cell in column.cells if "\0" in cell), ""):
            raise column.error(cell, "holds a NUL character.")
    if sheet.delimiter == ";" and not reading.decimal:
        reading = _with_decimal_mark(sheet, reading)
    outputs = [_read_output(c, sheet, reading, roles) for c in sheet.results]
    inputs = [
        (column, found)
        for column in sheet.conditions
        if (found := read_input(column, sheet, reading, roles))
    ]
    return Reference(sheet, inputs, outputs)


def compiled(reference: Reference) -> Model:
    sheet, inputs, outputs = reference
    tests = [
        {cell: _condition(own, typed, cell, accepts) for cell, accepts in cells.items()}
        for own, (typed, cells) in inputs
    ]
    rules: list[Rule] = []
    for place, row in enumerate(sheet.rows):
        found = (own.get(c.cells[place]) for own, (c, _) in zip(tests, inputs))
        answer = _answer(outputs, [column.cells[place] for column in sheet.results])
        rules.append((tuple(filter(None, found)), Node(answer, source_row=row)))
    rules = _in_order(rules, sheet)
    default = Node(_answer(outputs, [column.default for column in sheet.results]))
    model = Model(
        tuple(output.result for output in outputs),
        tuple(found.column for _, found in inputs),
        (_list(rules, default),),
        "table",
    )
    findings = Findings(model)
    if sheet.policy in ("unique", "any"):
        findings.refuse_overlaps(sheet.name, sheet.policy)
    if sheet.policy == "first" and not (
        sheet.is_literal or sheet.is_dmn or repeats(sheet.conditions)
    ):
        findings.refuse_backwards(sheet.name)
    notes = findings.notes(sheet.policy)
    if sheet.policy == "sum":
        model = _added(model, rules, default, findings)
    else:
        model = replace(model, parts=(_reachable(rules, default),))
    units = (
        f"The amounts of {name!r} are in {own.format.unit}."
        for name, own in model.results
        if isinstance(own, Amounts) and own.format and own.format.unit
    )
    readings = (*sheet.readings, *units, *_readings(inputs, tests))
    recipe = Recipe(readings=readings, findings=tuple(notes))
    return refusing_numbers(replace(model, recipe=recipe).tidied(), on_scales=False)


def _with_decimal_mark(sheet: Sheet, reading: Reading) -> Reading:
    """Files with semicolons mostly come from where 1,5 is a number and 1.000 a thousand."""
    results = "\n".join(cell for column in sheet.results for cell in column.cells)
    cells = "\n".join(cell for column in sheet.columns for cell in column.cells)
    has_points = re.search(r"(?<![\d.])\d+\.\d\d?(?![\d.])", cells)
    if re.search(r"(?m)^\W*[\d.]+,\d\d?\W*$", results) and not has_points:
        return replace(reading, decimal=",")
    for column in sheet.columns:
        for cell in filter(re.compile(r"\d,\d|\d\.\d{3}(?!\d)").search, column.cells):
            raise column.error(cell, "needs its mark: add --decimal . or --decimal ,")
    return reading


def _condition(own: Written, column: Column, cell: str, accepts: Accepts) -> Condition:
    values, bands, is_negated, missing = accepts
    if not column.is_numeric:
        listed = {str(column.read(text)) for text in values}
        listed |= {BLANK} if missing != is_negated else set()
        return Condition(column, frozenset(listed), is_negated)
    spans = sorted(_interval(column, band) for band in bands)
    if any(span.low >= span.high for span in spans):
        hint = f"If it is a name, add --category {shlex.quote(own.name)}."
        raise own.error(cell, f"ends before it starts. {hint}")
    ends: list[float] = []
    for low, high in spans:
        if ends and low <= ends[-1]:
            ends[-1] = max(ends[-1], high)
        else:
            ends += low, high
    ends = [-math.inf, *ends, math.inf] if is_negated else ends
    condition = Condition.within(column, map(Interval, ends[::2], ends[1::2]), missing)
    if not (condition.intervals or missing):
        raise own.error(cell, "fits no value.")
    return condition


def _interval(column: Column, limits: Limits) -> Interval:
    low, high = Interval()
    for sign, value in limits:
        before = column.before(value) if math.isfinite(value) else value
        if sign[0] != "<":
            low = max(low, value if sign == ">" else before)
        if sign[0] != ">":
            high = min(high, before if sign == "<" else value)
    if isinstance(column, Date) and low < CALENDAR.high and high > CALENDAR.low:
        # People write 9999-12-31 for no end, and no date comes after it.
        low = -math.inf if low <= CALENDAR.low else low
        high = math.inf if high >= CALENDAR.high else high
    return Interval(low, high)


def _read_output(
    column: Written, sheet: Sheet, reading: Reading, roles: Roles
) -> Output:
    """Texts stay as they are written. Only amounts, integers and truths are typed."""
    values: dict[str, Label | float | None] = {"": None}
    texts = {}
    for cell in dict.fromkeys([*column.cells, *filter(None, [column.default])]):
        if cell in reading.missing or (sheet.is_dmn and cell in ("null", "-", "")):
            values[cell] = None
        elif cell in (*STARS, "?") or (not cell and len(sheet.results) == 1):
            raise column.error(
                cell,
                "gives no result. If the results are elsewhere, add --label COLUMN.",
            )
        elif cell:
            texts[cell] = _literal(column, cell, sheet) if sheet.is_dmn else cell
    is_text = column.name in roles.category or any(c != t for c, t in texts.items())
    is_asked = column.name in roles.number or sheet.policy in ("sum", "min", "max")
    if not texts:
        raise column.error("", "gives no result in any row.")
    if is_asked or (not is_text and _are_amounts(texts)):
        return _amounts(column, list(texts), reading, values)
    labels = list(dict.fromkeys(texts.values()))
    classes = Classes(tuple(labels)) if is_text else Classes.parsed(labels)
    typed = dict(zip(labels, classes.labels))
    values |= {cell: typed[text] for cell, text in texts.items()}
    return Output(Result(column.name, Classes(tuple(sorted(classes.labels)))), values)


def _literal(column: Written, cell: str, sheet: Sheet) -> str:
    if found := re.fullmatch(r'"((?:[^"\\]|\\.)*)"', cell):
        return re.sub(r'\\(["\\])', r"\1", found[1])
    if found := re.fullmatch(r'date\("([\d-]+)"\)', cell):
        return found[1]
    is_word = cell not in ("true", "false") and not is_number(cell)
    if (sheet.format == "feel" and is_word) or cell.startswith('"'):
        raise column.error(cell, IS_EXPRESSION)
    return cell


def _are_amounts(cells: Collection[str]) -> bool:
    numbers = list(filter(None, map(written, cells)))
    has_words = any(n.unit and not is_sign(n.unit) for n in numbers)
    # A code such as 007 would lose its zeros, and section 1.10 is not section 1.1.
    has_codes = any(
        re.fullmatch(r"0\d.*|.*[.)]", cell)
        or (re.fullmatch(r"\d+\.\d*[1-9]0", cell) and cell[:-1] in cells)
        for cell in cells
    )
    if len(numbers) < len(cells) or has_words or has_codes:
        return False
    is_many = len(cells) > _FEW_CLASSES and all(map(whole_digits, cells))
    return is_many or any(n.unit or n.separators or n.power for n in numbers)


def _amounts(
    column: Written,
    cells: list[str],
    reading: Reading,
    gaps: dict[str, Label | float | None],
) -> Output:
    mark = reading.decimal or "."
    for cell in cells:
        if not is_number(cell, mark):
            raise column.error(
                cell, "is not an amount. If its comma starts decimals, add --decimal ,"
            )
    typed, amounts = read_numbers(column, dict(zip(cells, cells)), reading)
    padded = (re.search(rf"[{mark}](\d*0)(?!\d)", cell) for cell in cells)
    decimals = max((len(found[1]) for found in padded if found), default=0)
    objective = Amounts(typed.format, decimals=decimals)
    return Output(Result(column.name, objective), gaps | amounts)


def _answer(outputs: Sequence[Output], texts: Sequence[str]) -> Answer | None:
    record = tuple(output.values[text] for output, text in zip(outputs, texts))
    if len(record) == 1 or set(record) == {None}:
        return record[0]
    return record


def _in_order(rules: list[Rule], sheet: Sheet) -> list[Rule]:
    """So that the first rule that fits is the one that the hit policy chooses."""
    keys: Sequence[tuple[float, ...]] = [()] * len(rules)
    if sheet.policy == "priority":
        if not (ranked := [column for column in sheet.results if column.allowed]):
            raise Id3genError(
                f"{sheet.name} has the hit policy priority, but lists no results in order."
            )
        keys = list(zip(*([rank_of(c, cell) for cell in c.cells] for c in ranked)))
    elif (way := {"sum": 0, "min": 1, "max": -1}.get(sheet.policy)) is not None:
        keys = [(way * n.answer,) for _, n in rules if isinstance(n.answer, float)]
        if len(keys) < len(rules):
            raise Id3genError(
                f"{sheet.name} takes the {sheet.policy} of its results, so each row needs"
                " just one, which is a number."
            )
    return [rules[place] for place in sorted(range(len(rules)), key=keys.__getitem__)]


def rank_of(column: Written, cell: str) -> int:
    """A result's place among the allowed values, which start at the highest priority."""

    def key(text: str) -> object:
        return number.value(".") if (number := written(text)) else text

    order = [key(value.text) for value in values_in(column.allowed) or ()]
    if key(cell.strip('"')) not in order:
        raise column.error(cell, "is not among the allowed values, which rank it.")
    return order.index(key(cell.strip('"')))


def _list(rules: Sequence[Rule], default: Node) -> RuleList:
    conditions = tuple(own for own, _ in rules)
    return RuleList(conditions, (*(node for _, node in rules), default)).tidied()


def _reachable(rules: Sequence[Rule], default: Node) -> RuleList:
    """A rule with no conditions takes all that is left, and so ends the list."""
    end = next((n for n, (own, _) in enumerate(rules) if not own), len(rules))
    return _list(rules[:end], rules[end][1] if rules[end:] else default)


def _added(
    model: Model, rules: Sequence[Rule], default: Node, findings: Findings
) -> Model:
    parts = [_reachable([rule], Node(0.0)) for rule in rules]
    # Where no rule fits, DMN gives the default or no answer, and not 0.
    if findings.leaves_some():
        live = (rule for n, rule in enumerate(rules) if not findings.dead >> n & 1)
        zeros = [(own, replace(node, answer=0.0)) for own, node in live]
        parts.append(_reachable(zeros, default))
    return replace(model, parts=tuple(parts), sum=Sum())


def _readings(
    inputs: Sequence[tuple[Written, Input]], tests: Sequence[dict[str, Condition]]
) -> list[str]:
    """How cells were understood. Of those that differ only in digits, the first will do."""
    phrasing, found = Phrasing({}, is_written=True), {}
    for (column, (_, cells)), conditions in zip(inputs, tests):
        for row, cell in zip(column.rows, column.cells):
            if _is_plain(cell, cells.get(cell)):
                continue
            key = re.sub(r"\d+", "0", cell), column.name if cell in cells else ""
            if key not in found:
                said = phrasing.clause(conditions[cell]) if key[1] else "any value"
                found[key] = row, f"Row {row}: {cell[:60]!r} is read as {said[:200]}."
    readings = [text for _, text in sorted(found.values())]
    return list(capped(readings, len(readings), "such cell", _MOST_READINGS))


def _is_plain(cell: str, accepts: Accepts | None) -> bool:
    """A phrase with a number is worth showing even as a value, since it may be a band."""
    if accepts and not accepts.is_negated and ", ".join(accepts.values) == cell:
        return not any(re.search(r"\b\d+ \w", value) for value in accepts.values)
    return _PLAIN_CELL.fullmatch(cell) is not None
