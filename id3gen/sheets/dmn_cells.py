"""Types the columns of a DMN file, and says what each of their FEEL cells stands for.

FEEL is the language of DMN's cells. A condition such as `"a", "b"` or `[1..5], >9` is a
list of *tests*, of which one must hold. A test is one comparison with a constant, or the
two of an interval. A constant's *kind* is its type, such as `string` or `number`.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import TypeVar

from id3gen.model.building import with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Column
from id3gen.model.dates import Date, day_number
from id3gen.model.model import Result
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Classes, Label
from id3gen.options import Reading, Roles
from id3gen.sheets import feel
from id3gen.sheets.cells import Accepts, SheetInput
from id3gen.sheets.compiling import Reference, SheetOutput
from id3gen.sheets.feel import Constant, UnaryTests
from id3gen.sheets.outputs import MOST_CLASSES, Values
from id3gen.sheets.sheet import Sheet, SheetColumn

_NULL = Constant("null", None)
_EMPTY = Constant("string", "")

Parsed = TypeVar("Parsed")


def read_cells(sheet: Sheet, reading: Reading, roles: Roles) -> Reference:
    """Return the sheet of a DMN file with every cell read."""
    inputs = []
    for column in sheet.conditions:
        parsed = _parse_each(column, column.cells, feel.parse_condition)
        conditions = {cell: own for cell, own in parsed.items() if own is not None}
        if conditions:
            inputs.append((column, _read_input(column, conditions, reading)))

    outputs = [
        _read_output(column, sheet.needs_amounts or column.name in roles.number, roles)
        for column in sheet.results
    ]
    return Reference(sheet, inputs, outputs)


def confuses_empty_with_null(column: SheetColumn) -> bool:
    """Whether a column of texts has a cell that names one of "" and null, but not both.

    FEEL then gives those two inputs different answers, and id3gen cannot.
    """
    parsed = _parse_each(column, column.cells, feel.parse_condition)
    constants = {cell: _constants_in(own) for cell, own in parsed.items() if own}
    names_one = any((_NULL in own) != (_EMPTY in own) for own in constants.values())
    return names_one and _kind_of(column, constants) == "string"


def _parse_each(
    column: SheetColumn, cells: Iterable[str], parse: Callable[[str], Parsed]
) -> dict[str, Parsed]:
    """Parse each distinct cell, and name the row and the column of one that fails."""
    parsed = {}
    for cell in dict.fromkeys(cells):
        try:
            parsed[cell] = parse(cell)
        except feel.FeelError as error:
            raise column.error(cell, str(error)) from None
    return parsed


def _kind_of(column: SheetColumn, constants: Mapping[str, list[Constant]]) -> str:
    """Return the one kind of constant in a column, and refuse a mixture.

    `constants` maps each cell to its constants. The kind is `string` if none shows it.
    """
    kind = column.kind
    for cell, found in constants.items():
        for constant in found:
            if constant == _NULL:
                continue
            if "\0" in str(constant.value):
                raise column.error(cell, "holds a NUL character.")
            kind = kind or constant.kind
            # Camunda declares the type date, and writes its constants with a time.
            is_timed_date = (kind, constant.kind) == ("date", "date and time")
            if constant.kind != kind and not is_timed_date:
                problem = f"has a {constant.kind}, but its column's type is {kind}."
                raise column.error(cell, problem)
    return kind or "string"


def _read_input(
    column: SheetColumn, conditions: Mapping[str, UnaryTests], reading: Reading
) -> SheetInput:
    """Return an input's typed column, and what each of its conditions accepts."""
    constants = {cell: _constants_in(own) for cell, own in conditions.items()}
    kind = _kind_of(column, constants)
    accepts = {cell: _accepts(column, cell, own) for cell, own in conditions.items()}

    name, position, missing = column.name, column.position, reading.missing
    if kind == "number":
        return SheetInput(Number(name, position, missing=missing), accepts)
    if kind in ("date", "date and time"):
        return SheetInput(Date(name, position, missing=missing), accepts)

    typed: Column
    if kind == "boolean":
        words: dict[str, tuple[str, ...]] = {"false": FALSE_WORDS, "true": TRUE_WORDS}
        typed = Boolean(name, position, words, missing=missing)
    else:
        _refuse_lost_distinctions(column, constants, missing)
        texts = {text for own in accepts.values() for text in own.values}
        # id3gen would read the input ? as missing. To FEEL it is a text, which must not
        # fit null, so it becomes a category unless --missing names it.
        tests_null = any(_NULL in own or _EMPTY in own for own in constants.values())
        if tests_null and "?" not in missing:
            texts.add("?")
        words = {text: (text,) for text in sorted(texts)}
        typed = Category(name, position, words, missing=missing, matches_exactly=True)
    # A negation or null tells a missing value from an unlisted one, so missing values
    # get a category of their own.
    if any(own.is_negated or own.missing for own in accepts.values()):
        typed = with_blank(typed)
    return SheetInput(typed, accepts)


def _constants_in(condition: UnaryTests) -> list[Constant]:
    return [constant for test in condition.tests for _, constant in test]


def _accepts(column: SheetColumn, cell: str, condition: UnaryTests) -> Accepts:
    """Sort a condition's tests into named values, ranges and the missing value."""
    values, bands, names_missing = [], [], False
    for test in condition.tests:
        # Only an interval has a second constant, and that is of the same kind.
        constant = test[0].constant
        if constant in (_NULL, _EMPTY):
            names_missing = True
        elif constant.kind == "string":
            values.append(str(constant.value))
        elif constant.kind == "boolean":
            values.append("true" if constant.value else "false")
        else:
            _refuse_parts_of_days(column, cell, test)
            band = tuple((sign, _as_float(limit)) for sign, limit in test)
            if _is_empty(band):
                raise column.error(cell, "has an interval that holds no value.")
            bands.append(band)

    # A missing value passes no test but null, so it fits a negation that leaves null out.
    fits_missing = names_missing != condition.is_negated
    return Accepts(tuple(values), tuple(bands), condition.is_negated, fits_missing)


def _is_empty(band: tuple[tuple[str, float], ...]) -> bool:
    """Whether these limits are an interval such as `[5..1]` or `[3..3)`."""
    if len(band) == 1:
        return False
    (lower_sign, start), (upper_sign, end) = band
    is_closed = (lower_sign, upper_sign) == (">=", "<=")
    return start > end or (start == end and not is_closed)


def _as_float(constant: Constant) -> float:
    """Return a number, or a date's number of days. Adding 0.0 turns -0.0 into 0.0."""
    if isinstance(constant.value, date):
        return day_number(constant.value)
    assert isinstance(constant.value, Decimal)
    return float(constant.value) + 0.0


def _refuse_parts_of_days(column: SheetColumn, cell: str, test: feel.UnaryTest) -> None:
    """Refuse a test such as `> midnight`, which holds for only a part of one day."""
    for sign, constant in test:
        if constant.kind == "date and time" and sign not in (">=", "<"):
            raise column.error(
                cell,
                "tells midnight from the rest of its day, and id3gen compares whole days."
                " Use >= or < with a date and time.",
            )


def _refuse_lost_distinctions(
    column: SheetColumn, constants: Mapping[str, list[Constant]], missing: Iterable[str]
) -> None:
    """Refuse a column that tells apart texts which id3gen reads as one missing value.

    Those are null, "" and the texts of --missing, which are in `missing`.
    """
    read_as_missing = [Constant("string", text) for text in missing if text]
    has_empty = any(_EMPTY in found for found in constants.values())
    for cell, found in constants.items():
        if any(constant in read_as_missing for constant in found):
            raise column.error(cell, "has a text that id3gen reads as a missing value.")
        if has_empty and _NULL in found and _EMPTY not in found:
            raise column.error(
                cell, 'tells null from "", and id3gen reads both as a missing value.'
            )


def _read_output(
    column: SheetColumn, must_be_amounts: bool, roles: Roles
) -> SheetOutput:
    """Return a result's type, and the value of each of its cells. Null gives None."""
    parsed = _parse_each(column, [*column.cells, column.default], feel.parse_result)
    kind = _kind_of(column, {cell: [constant] for cell, constant in parsed.items()})
    given = {cell: own.value for cell, own in parsed.items() if own != _NULL}
    if not given:
        raise column.error("", "gives no result in any row.")
    if must_be_amounts and kind != "number":
        raise column.error(next(iter(given)), "is not an amount.")
    nulls: Values = dict.fromkeys(parsed.keys() - given.keys())

    labels: dict[str, Label]
    if kind == "number" and column.name not in roles.category:
        numbers = {cell: Decimal(str(value)) for cell, value in given.items()}
        if must_be_amounts or not _are_classes(set(numbers.values())):
            amounts = {cell: _as_float(parsed[cell]) for cell in given}
            objective = Amounts(decimals=_padded_decimals(numbers.values()))
            return SheetOutput(Result(column.name, objective), nulls | amounts)
        labels = {cell: int(number) for cell, number in numbers.items()}
    elif kind == "boolean":
        labels = {cell: bool(value) for cell, value in given.items()}
    else:
        labels = {cell: str(value) for cell, value in given.items()}
    classes = Classes(tuple(sorted(set(labels.values()))))
    return SheetOutput(Result(column.name, classes), nulls | labels)


def _are_classes(numbers: set[Decimal]) -> bool:
    """Whether these are a few whole numbers, small enough for every target to hold."""
    are_whole = all(str(abs(n)).isdecimal() and abs(n) < 10**15 for n in numbers)
    return are_whole and len(numbers) <= MOST_CLASSES


def _padded_decimals(numbers: Iterable[Decimal]) -> int:
    """Return the most decimals of any amount that ends in a zero, such as 2 for 3.50."""
    most = 0
    for number in numbers:
        _, _, decimals = f"{number:f}".partition(".")
        if decimals.endswith("0"):
            most = max(most, len(decimals))
    return most
