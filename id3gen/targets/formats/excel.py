"""The model as one formula of nested IFs, within Excel's limits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple, cast

from id3gen.errors import Id3genError
from id3gen.lower.blocks import lines
from id3gen.lower.merge import to_blocks
from id3gen.model.column import BLANK, Column, Interval, Test
from id3gen.model.conditions import Condition
from id3gen.model.dates import Date, date_of
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Answer
from id3gen.model.parts import Part
from id3gen.targets.formats.sheet import (
    ERRORS,
    FIRST_DAY,
    FIRST_ROW,
    address,
    converted,
    literal,
    locale_check,
    reader,
    scale,
)
from id3gen.targets.target import Context

_MOST_CHARACTERS = 8192
_MOST_LEVELS = 64
_MOST_ARGUMENTS = 255
_HINTS = {
    "tree": "Train a smaller tree with --max-leaves or --max-depth.",
    "list": "Each rule takes a level, so use another target for a list this long.",
    "sum": "Use a smaller sum, or id3gen.distil to make one tree that imitates it.",
}
_TEXT = r'"[^"]*"'
_OF_DATES = {
    "weekday": "WEEKDAY({},2)",
    "month": "MONTH({})",
    "days": "INT({1})-INT({0})",
    # A time in text starts just before its colon, and may end in an offset.
    # As a float, 13:00 may lie just below 13/24, which HOUR rounds down in some engines.
    "hour": 'INT(24*MOD(1E-8+IF(ISNUMBER({cell}),{cell},IFERROR(MID({cell},FIND(":",{cell})'
    '-2,99)+0,MID({cell},FIND(":",{cell})-2,5)+0)),1))',
}


class Step(NamedTuple):
    """A line of the formula: an IF with its test, or the answer if no test passed."""

    depth: int
    test: str
    answer: str
    """Empty where more IFs follow."""
    closes: int


def context(model: Model) -> Context:
    if model.sum and model.sum.base[1:]:
        raise Id3genError(
            "An Excel formula holds a sum with one total, and this one has a total for"
            " each class. id3gen.distil makes one tree that imitates it."
        )
    used: set[str] = set()
    parts: list[list[Step]] = []
    room = _MOST_CHARACTERS
    for part in model.parts:
        parts.append(steps := list(islice(_steps(model, part, used), room + 1)))
        if (room := room - len(steps)) < 0:
            hint = _HINTS[model.shape]
            raise Id3genError(f"The formula is far too long for Excel. {hint}")
    inputs = [column for column in model.inputs if column.name in used]
    for column in inputs:
        if column.is_merged:
            raise Id3genError(
                f"Column {column.name!r} has cells merged downward, and a formula finds"
                " the lower ones blank. Unmerge and fill them, and train again."
            )
    checks = [_is_readable(c) for c in inputs if isinstance(c, Number | Date)]
    checks += dict.fromkeys(filter(None, map(locale_check, inputs)))
    opening, closing = _around_total(model) if model.sum else ("", "")
    return {"parts": parts, "checks": checks, "opening": opening, "closing": closing}


def _steps(model: Model, part: Part, used: set[str]) -> Iterator[Step]:
    """Adds the columns that they read to `used`."""
    open_ifs = [0]
    for line in lines(to_blocks(part, lambda leaf: part.nodes[leaf].answer)):
        used.update(
            n for c in line.conditions for n in (c.column.name, *c.column.sources)
        )
        answer = "" if line.opens else _answer(cast(Answer | None, line.result))
        if line.conditions:
            open_ifs[-1] += 1
            open_ifs += [0] * line.opens
            yield Step(line.depth, _all(line.conditions, model), answer, 0)
        else:
            yield Step(line.depth, "", answer, open_ifs.pop())


def _answer(answer: Answer | None) -> str:
    """Of several results, the formula gives the next each time that it is filled right."""
    if not isinstance(answer, tuple):
        return literal(answer)
    values = (literal("" if value is None else value) for value in answer)
    return f"CHOOSE(COLUMNS($A$1:A$1),{','.join(values)})"


def _around_total(model: Model) -> tuple[str, str]:
    """What comes before a sum's parts, and after them."""
    total = model.sum
    assert total is not None
    opening, closing = f"({literal(total.base[0])}+", ")"
    closing += f"/{literal(total.divisor)}" * (total.divisor != 1)
    if model.classes:
        no, yes = map(literal, model.classes)
        test = total.sign + literal(total.cutoff)
        return f"IF({opening}", f"{closing}{test},{yes},{no})"
    if total.link == "exponential":
        return f"EXP({opening}", f"{closing})"
    if total.link == "logistic":
        # Past 709, EXP gives an error.
        return f"1/(1+EXP(MIN(700,-{opening}", f"{closing})))"
    return opening, closing


def fitted(formula: str, model: Model) -> str:
    """The formula, unindented if it must be, or an error if Excel would not take it."""
    hint = _HINTS[model.shape]
    if model.results[1:]:  # Filled right, it must go on reading the same cells.
        cells = rf"({_TEXT})|\b[A-Z]{{1,3}}{FIRST_ROW}\b"
        formula = re.sub(cells, lambda m: m[1] or f"${m[0]}", formula)
    if _length(formula) > _MOST_CHARACTERS:
        formula = re.sub(rf"({_TEXT})|\n +", lambda m: m[1] or "\n", formula)
    if (length := _length(formula)) > _MOST_CHARACTERS:
        raise Id3genError(
            f"The formula has {length:,} characters, and Excel takes"
            f" {_MOST_CHARACTERS:,}. {hint}"
        )
    brackets = re.findall("[()]", re.sub(_TEXT, "", formula))
    levels = accumulate(1 if bracket == "(" else -1 for bracket in brackets)
    if max(levels, default=0) > _MOST_LEVELS:
        raise Id3genError(f"The formula nests past Excel's 64 levels. {hint}")
    return formula


def _length(formula: str) -> int:
    return len(formula.strip().encode("utf-16-le")) // 2


def _is_readable(column: Number | Date) -> str:
    """Whether the cell holds a value of the column's type, or is missing."""
    cell, how = address(column), reader(column)
    is_value = f"ISNUMBER({how.number if how.reads_text else cell})"
    test = f"OR({is_value},{_among(f'TRIM({cell})', column.missing_words)})"
    return f"IFERROR({test},TRUE)" if _may_hold_errors(column) else test


def _may_hold_errors(column: Column) -> bool:
    """Whether training's sheet may have had #N/A here. It is read as a missing cell."""
    texts = (*column.missing, *column.spellings)
    return bool(column.gaps) or any(text in ERRORS for text in texts)


def _all(conditions: Iterable[Condition], model: Model) -> str:
    tests: list[str] = []
    may_fail = False
    for condition in conditions:
        column = condition.column
        if condition.takes_missing or condition.also:
            tests.append(_any(condition, model))
        elif column.is_numeric or column.sources:
            by_name = {own.name: own for own in model.columns}
            sources = [by_name[name] for name in column.sources] or [column]
            tests += _number_tests(condition, sources)
            may_fail |= not condition.is_checked
        else:
            tests.append(_text_test(condition, model.tidies))
            may_fail |= _may_hold_errors(column) and not condition.is_checked
    test = _joined("AND", tests)
    return f"IFERROR({test},FALSE)" if may_fail else test


def _any(condition: Condition, model: Model) -> str:
    """A negation, or several intervals, from tests that no missing value passes."""

    def plain(test: Test) -> str:
        return _all([Condition(condition.column, test)], model)

    if not condition.column.is_numeric:
        return f"NOT({plain(condition.test)})" if condition.test else "TRUE"
    tests = list(map(plain, condition.intervals))
    return _joined(
        "OR", tests + [f"NOT({plain(Interval())})"] * condition.takes_missing
    )


def _number_tests(condition: Condition, sources: list[Column]) -> Iterator[str]:
    """Tests that are false or an error where the value is missing."""
    column, test = condition.column, condition.test
    readers = [reader(source) for source in sources]
    value = _OF_DATES.get(column.kind, "{}").format(
        *(r.number for r in readers), cell=address(sources[0])
    )
    passes_zero = column.kind != "number" or 0.0 in test
    if passes_zero and not condition.is_checked:
        blanks = (c for c, how in zip(sources, readers) if how.blank_is_zero)
        yield from (f'{address(source)}<>""' for source in blanks)
    if not isinstance(test, Interval):
        # Inside SUMPRODUCT, LibreOffice would not read a date from text.
        codes = ",".join(str(column.codes[name] + 1) for name in column.in_order(test))
        is_one = len(test) == 1
        yield (
            f"{value}={codes}" if is_one else f"ISNUMBER(MATCH({value},{{{codes}}},0))"
        )
        return
    if not condition.comparisons:
        yield f"ISNUMBER({value})"
    for sign, limit in condition.comparisons:
        yield f"{value}{sign}{_limit(column, limit)}"
    if isinstance(column, Number) and not condition.is_checked:
        markers = (marker for marker in column.missing_numbers if marker in test)
        yield from (f"{value}<>{_limit(column, marker)}" for marker in markers)


def _limit(column: Column, value: float) -> str:
    if not isinstance(column, Date):
        return literal(value) + {1: "", 100: "%"}.get(
            scale(column), f"/{scale(column)}"
        )
    if (day := date_of(value)) < FIRST_DAY:
        raise Id3genError(
            f"The tree compares {column.name!r} with {day}, and Excel's dates start in"
            " 1900. Leave the column out with --ignore."
        )
    return f"DATE({day.year},{day.month},{day.day})"


def _text_test(condition: Condition, tidies: bool) -> str:
    column, texts = condition.column, condition.spellings
    cell = address(column)
    if errors := [t for t in texts if t in ERRORS[1:] and column.read(t) != BLANK]:
        raise Id3genError(
            f"Column {column.name!r} has the error {errors[0]} as a value. Mend those"
            f" cells, or train with --missing '{errors[0]}'."
        )
    shown = cell
    if (column.read("#N/A") or BLANK) in condition.test:
        shown = f'IFERROR({cell}&"",{literal("#N/A" if "#N/A" in texts else "")})'
    if column.kind == "boolean":
        shown = f"TRIM({shown})" if tidies else shown
        return _among(f"LOWER({shown})", texts)
    tests = [_among(shown, texts)]
    tests += (f"EXACT({shown},{form})" for form in _other_forms(column, texts))
    return _joined("OR", tests)


def _other_forms(column: Column, texts: list[str]) -> list[str]:
    """What a sheet holds in place of these texts, such as 1234 for 01234."""
    forms = {form: text for text in texts if (form := converted(text))}
    others = {t for spelled in column.spellings.values() for t in spelled} - {*texts}
    for other in sorted(others) if forms else ():
        if twin := forms.get(converted(other) or ""):
            raise Id3genError(
                f"The tree tells {twin!r} from {other!r} in {column.name!r}, and a"
                " spreadsheet holds them as one value. Rename one, and train again."
            )
    # As text, the number 1.5 is 1,5 in a German sheet.
    return [form for form in forms if form not in texts or "." in form]


def _among(value: str, values: Sequence[str]) -> str:
    listed = ",".join(map(literal, values))
    if len(values) == 1:
        return f"EXACT({value},{listed})"
    # In an OR, Google Sheets would try only the first of an array's values.
    return f"SUMPRODUCT(--EXACT({value},{{{listed}}}))>0"


def _joined(function: str, tests: list[str]) -> str:
    tests = list(dict.fromkeys(tests))
    while len(tests) > _MOST_ARGUMENTS:
        tests[:_MOST_ARGUMENTS] = [_joined(function, tests[:_MOST_ARGUMENTS])]
    return tests[0] if len(tests) == 1 else f"{function}({','.join(tests)})"
