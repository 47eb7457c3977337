"""Python 3.8, laid out as black would."""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from textwrap import indent

from id3gen.model.objectives import Answer
from id3gen.targets import literals
from id3gen.targets.code.answers import Member
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.language import Language, RecordSyntax, SumSyntax, Syntax
from id3gen.targets.code.naming import Naming

_WIDTH = 88
_INDENT = "    "
_FIELD_TYPES = {"category": "str", "boolean": "bool", "number": "float", "date": "date"}
_ROW_TYPES = (*_FIELD_TYPES.values(), "int")
_OPPOSITES = {"==": "!=", "!=": "==", "in": "not in", "is": "is not", "is not": "is"}


def _field_type(column: Input) -> str:
    """Return a column's type in the generated `Row`. A boolean of 0 and 1 is an `int`."""
    if column.kind == "boolean" and column.is_loose:
        return "int"
    return _FIELD_TYPES[column.kind]


def _can_be_attributes(keys: Iterable[Input | Member]) -> bool:
    """Return whether every name can be declared as `name: type` in a generated class.

    Python would alter a name that is not in NFKC, and one such as `str` would hide a type.
    """
    return all(
        key.name.isidentifier()
        and unicodedata.is_normalized("NFKC", key.name)
        and not key.name.startswith("_")
        and not keyword.iskeyword(key.name)
        and key.name not in _ROW_TYPES
        for key in keys
    )


def _negation(terms: list[str]) -> str:
    """Return the plainest test that holds unless all the terms do."""
    if len(terms) > 1:
        return f"not ({' and '.join(terms)})"
    (term,) = terms
    if match := re.fullmatch(r"(\w+) (==|!=|in|is not|is) (.*)", term, re.DOTALL):
        variable, operator, operand = match.groups()
        return f"{variable} {_OPPOSITES[operator]} {operand}"
    return term.removeprefix("not ") if term.startswith("not ") else f"not {term}"


def _bracketed(values: Iterable[Answer], head: str, tail: str) -> str:
    """Return the values between `head` and `tail`, on one line or else one a line."""
    items = list(map(literals.python, values))
    line = head + ", ".join(items) + tail
    if _fits(line):
        return line
    margin = head.removesuffix(head.lstrip())
    lines = [f"{margin}{_INDENT}{item}," for item in items]
    return "\n".join([head, *lines, margin + tail])


def _with_long_lines_broken(code: str) -> str:
    """Return the code with its long lines broken, apart from comments and strings.

    Black is given just those lines, since it takes a second for each 1,000.
    """
    lines = []
    in_docstring = False
    for line in code.split("\n"):
        text = line.lstrip(" ")
        is_comment_or_string = text.startswith("#") or text.endswith(('",', "',"))
        if in_docstring:
            in_docstring = not text.endswith('"""')
        elif text.startswith('"""'):
            in_docstring = not text.removeprefix('"""').endswith('"""')
        elif not _fits(line) and not is_comment_or_string:
            margin = line.removesuffix(text)
            line = indent(_broken_line(text, _WIDTH - len(margin)), margin)
        lines.append(line)
    return "\n".join(lines)


def _fits(line: str) -> bool:
    return literals.width(line) <= _WIDTH


@lru_cache(maxsize=1024)
def _broken_line(line: str, width: int) -> str:
    """Return one line as black breaks it.

    Black takes only whole statements, so a fragment is completed, and then cut out again.
    """
    if line.endswith(":"):  # An `if` or a `def` is given a body.
        *lines, _ = _blackened(f"{line} pass", width)
    elif line.endswith(","):  # An argument is put in a call, and an item in braces.
        is_argument = re.match(r"\w+=", line)
        statement = f"_({line})" if is_argument else f"{{{line}}}"
        _, *inner, _ = _blackened(statement, width + len(_INDENT))
        lines = [text.removeprefix(_INDENT) for text in inner]
    else:
        lines = _blackened(line, width)
    return "\n".join(lines)


def _blackened(statement: str, width: int) -> list[str]:
    import black

    mode = black.Mode({black.mode.TargetVersion.PY38}, line_length=width)
    return black.format_str(statement, mode=mode).removesuffix("\n").split("\n")


_SYNTAX = Syntax(
    literal=literals.python,
    date="date({day.year}, {day.month}, {day.day})",
    reads={
        "guarded category": "{x} = _category(row, {column})",
        "coded category": "{x} = _code(row, {column})",
        "category": "{x} = _text(row[{column}])",
        "boolean": "{x} = _boolean(row, {column})",
        "truth": "{x} = _truth(row[{column}])",
        "number": "{x} = _number(row, {column}{markers})",
        "date": "{x} = _date(row, {column}{markers})",
        "weekday": "{x} = _weekday({sources})",
        "month": "{x} = _month({sources})",
        "days": "{x} = _days({sources})",
        "hour": "{x} = _hour(row, {column}) if {sources} else math.nan",
    },
    forgets={"number": "{x} = math.nan", "date": "{x} = None"},
    one_of="{x} in {{{values}}}",
    false="{x} is False",
    known="{x} is not None",
    none_of="{x} not in {{{values}}}",
    not_true="not {x}",
    not_false="{x} is not False",
    unknown="{x} is None",
    no_number="math.isnan({x})",
    negated="not {test}",
    no_date="{x} is None",
    disjunction="\nor ",
    comment="# {text}",
    opens_broken="if (\n\t{test}\n):",
    list_broken="\n\t{items},\n",
    between="{low} {x} {high}",
    has_date="{x}",
    guards_dates=True,
    conjunction="\nand ",
    opens="if {test}:",
    closes="",
    gives="return {value}",
    hands_over="return {call}",
    no_answer='raise ValueError("no rule covers this row")',
    gives_test="return {test}",
    negation=_negation,
    explanation="{rule}, {is_direct}",
    as_values={"true": "{x} is True", "has_date": "{x} is not None"},
    part="_{kind}_{number}",
    parameter="{x}: {type}",
    continuation="\t",
    width=_WIDTH,
)

_TRUSTING_SYNTAX = replace(
    _SYNTAX,
    reads={
        **_SYNTAX.reads,
        "category": "{x} = row[{column}]",
        "loose category": '{x} = "" if row[{column}] is None else str(row[{column}])',
        "boolean": "{x} = row[{column}]",
        "number": "{x} = math.nan if row[{column}] is None else float(row[{column}])",
        "date": "{x} = row[{column}] and date.fromordinal(row[{column}].toordinal())",
        "timed date": _SYNTAX.reads["date"],
    },
    # Unlike `is False`, these also hold for 0 and for NumPy's booleans.
    false="{x} == 0",
    not_false="{x} != 0",
    gives_test="return bool({test})",
    as_values={"has_date": "{x} is not None"},
)

LANGUAGE = Language(
    name="python",
    endings=(".py",),
    naming=Naming(
        " ".join([*keyword.kwlist, *_ROW_TYPES])
        + " row l dict list set type id input min max sum range len"
        " all any object format filter map zip isinstance round tuple math re explain"
        " predict_proba annotations Any Literal NamedTuple Protocol TypedDict Label Row"
        " RowLike Explanation ValueError TypeError OverflowError datetime ZoneInfo"
        " unicodedata Mapping"
    ),
    syntax=_SYNTAX,
    when_trusting={"syntax": _TRUSTING_SYNTAX, "label_type": ""},
    types={
        "text": "str",
        "boolean": "bool | None",
        "number": "float",
        "date": "date | None",
    },
    records=RecordSyntax(
        literal="{{{fields}}}",
        broken="{{\n\t{fields},\n}}",
        item="{name}: {value}",
        optional="{type} | None",
        blank="None",
    ),
    sums=SumSyntax(
        start="total = {value}",
        start_each="totals = [{values}]",
        add="{x} += {call}",
        divide="{x} /= {value}",
        exponential="math.exp({x})",
        logistic="_logistic({x})",
        outcome="_outcome({x})",
        keeps_outcome="found = {value}",
        in_parts={"no_answer": "return math.nan"},
    ),
    label_type="Label",
    answer_types={str: "str", int: "int", bool: "bool", float: "float"},
    largest_integer=math.inf,
    max_depth=10,
    max_size=1_000_000,
    filters={
        "can_be_attributes": _can_be_attributes,
        "field_type": _field_type,
        "bracketed": _bracketed,
    },
    formatter=_with_long_lines_broken,
    harness=None,
)
