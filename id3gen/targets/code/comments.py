"""The words in which generated code describes itself, and how they are wrapped."""

from collections.abc import Iterable
from datetime import date

from id3gen.errors import counted
from id3gen.model.categories import Boolean
from id3gen.model.column import BLANK, Column
from id3gen.model.dates import Date
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.targets import literals
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.plan import CodePlan
from id3gen.targets.target import typed_flags

# A comment lists up to this many values of a category.
_MAX_LISTED_VALUES = 16
# Of a longer list, it shows only this many.
_SHOWN_VALUES = 8
_WIDTH = 88
_EXAMPLE_NUMBER = 1234.56
_EXAMPLE_DATE = date(2024, 12, 31)


def origin(plan: CodePlan) -> str:
    """Return words such as `500 rows with --explain`. `verify` reads the flags back."""
    model = plan.model
    if model.n_rows:
        source = counted(model.n_rows, "row")
    else:
        source = "a written table" if model.method == "table" else "a fitted model"
    flags = " ".join(typed_flags(plan.style.given))
    return f"{source} with {literals.comment(flags)}" if flags else source


def predicted(plan: CodePlan) -> str:
    """Return the words for what the generated function gives, such as `fee and days`."""
    *first, last = (output.describe(plan.model) for output in plan.answer.outputs)
    return f"{', '.join(first)} and {last}" if first else last


def shape(model: Model) -> str:
    if model.sum:
        kind = "rule" if model.method == "table" else "tree"
        return f"A sum of {counted(len(model.parts), kind)}"
    if model.shape == "list":
        return "A list of rules, where the first that fits wins"
    return "A decision tree"


def typed_values(column: Input) -> str:
    """Return the words for what a column takes, such as `a number` or `"red", "blue"`."""
    source = column.source
    if isinstance(source, Number):
        return f"a number {source.scale}".rstrip()
    if isinstance(source, Date):
        noun = "a timestamp" if source.has_times else "a date"
        return f"{noun} in the time zone {source.zone}" if source.zone else noun
    if isinstance(source, Boolean):
        return "true or false"
    values = [literals.javascript(v) for v in source.spellings if v != BLANK]
    if len(values) > _MAX_LISTED_VALUES:
        values[_SHOWN_VALUES:] = [f"or one of {len(values) - _SHOWN_VALUES:,} more"]
    return ", ".join(values)


def cell_values(column: Input) -> str:
    """Return the words for what a column takes, in code that also parses text.

    An example is `a number, or text such as "$1,234.56"`.
    """
    source, typed = column.source, typed_values(column)
    if isinstance(source, Boolean):
        words = sorted(source.levels, reverse=True)
        if any(word.lower() not in ("true", "false") for word in words):
            return f"{typed} (or {', '.join(words)})"
    if isinstance(source, Number) and source.format:
        example = source.format.write(_EXAMPLE_NUMBER)
        return f"{typed}, or text such as {literals.javascript(example)}"
    if isinstance(source, Date) and source.format:
        example = source.format.write(_EXAMPLE_DATE)
        return f"{typed}, or text such as {literals.javascript(example)}"
    return f"{typed}, or ISO text" if isinstance(source, Date) else typed


def stand_ins(model: Model, tested: list[Input]) -> str:
    """Return a sentence such as `If missing or unknown, age is read as 40, plan as "pro".`

    A column's *stand-in* is the typical value, whose way its missing values always take.
    The sentence is empty if no tested column has one.
    """
    # A missing date's weekday is missing too, and not that of the typical date.
    sources = {name for column in tested for name in column.source.sources}
    clauses: list[str] = []
    for column in tested:
        has_stand_in = column.name in model.stand_ins and column.name not in sources
        if has_stand_in and BLANK not in column.source.spellings:
            value = _shown(column.source, model.stand_ins[column.name])
            verb = "as" if clauses else "is read as"
            clauses.append(f"{column.name} {verb} {value}")
    return f"If missing or unknown, {', '.join(clauses)}." if clauses else ""


def _shown(column: Column, value: str | float) -> str:
    if isinstance(column, Boolean):
        return str(column.cell_for(value)).lower()
    return literals.javascript(value) if isinstance(value, str) else column.show(value)


def wrapped(text: str, first: str, rest: str | None = None) -> str:
    """Return the text as lines of a comment, which break only after a comma.

    `first` starts the first line, and `rest` the others if they start differently.
    """
    return filled(text.split(", "), first, rest)


def filled(items: Iterable[str], first: str, rest: str | None = None) -> str:
    """Return the items with commas between them, on as many lines as they need."""
    rest = first if rest is None else rest
    room = _WIDTH - len(rest.expandtabs(4))
    lines = literals.fill((f"{item}," for item in items), room)
    return first + f"\n{rest}".join(lines).removesuffix(",")
