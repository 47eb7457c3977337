"""Python 3.8, laid out as black would."""

import keyword
import math
import re
import unicodedata

from id3gen.targets import literals
from id3gen.targets.code.identifiers import Naming
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.language import Language, Syntax
from id3gen.targets.code.python_layout import laid_out

_FIELD_TYPES = {"category": "str", "boolean": "bool", "number": "float", "date": "date"}
_ROW_TYPES = " ".join([*_FIELD_TYPES.values(), "int"])
_OPPOSITES = {"==": "!=", "in": "not in", "is": "is not", "is not": "is"}


def _field_type(column: Input) -> str:
    """A column of 0 and 1 is an int, which lets a bool pass as well."""
    is_flag = column.kind == "boolean" and "1" in column.source.spellings
    return "int" if is_flag else _FIELD_TYPES[column.kind]


def _can_be_attributes(columns: list[Input]) -> bool:
    """Whether a class can declare these keys, with none of them changed or shadowing."""
    return all(
        name.isidentifier()
        and unicodedata.is_normalized("NFKC", name)
        and not (name.startswith("_") or keyword.iskeyword(name))
        and name not in _ROW_TYPES.split()
        for name in (column.name for column in columns)
    )


def _negation(terms: list[str]) -> str:
    if len(terms) > 1:
        return f"not ({' and '.join(terms)})"
    if found := re.fullmatch(r"(\w+) (==|in|is not|is) (.*)", terms[0], re.DOTALL):
        return f"{found[1]} {_OPPOSITES[found[2]]} {found[3]}"
    return f"not {terms[0]}".removeprefix("not not ")


LANGUAGE = Language(
    name="python",
    endings=(".py",),
    naming=Naming(
        " ".join(keyword.kwlist)
        + f" {_ROW_TYPES} row l dict list set type id input min max sum range len"
        " all any object format filter map zip isinstance round tuple math re explain"
        " predict_proba annotations Any Literal NamedTuple Protocol TypedDict Label Row"
        " RowLike Explanation ValueError TypeError OverflowError"
    ),
    syntax=Syntax(
        literal=literals.python,
        date="date({day.year}, {day.month}, {day.day})",
        reads={
            "category": "{x} = _text(row[{column}])",
            "boolean": "{x} = _boolean(row[{column}])",
            "truth": "{x} = _truth(row[{column}])",
            "number": "{x} = _number(row, {column}{markers})",
            "date": "{x} = _date(row, {column}{markers})",
            "weekday": "{x} = _weekday({sources})",
            "month": "{x} = _month({sources})",
            "days": "{x} = _days({sources})",
        },
        one_of="{x} in {{{values}}}",
        false="{x} is False",
        known="{x} is not None",
        has_number="not math.isnan({x})",
        between="{low} {x} {high}",
        has_date="{x}",
        guards_dates=True,
        conjunction="\nand ",
        opens="if {test}:",
        closes="",
        gives="return {value}",
        hands_over="return {call}",
        no_answer='raise ValueError("no rule covers this row")',
        negation=_negation,
        explanation="{rule}, {is_direct}",
        as_values={"true": "{x} is True", "has_date": "{x} is not None"},
        part="_part_{number}",
        parameter="{x}: {type}",
        width=math.inf,
    ),
    types={
        "text": "str",
        "boolean": "bool | None",
        "number": "float",
        "date": "date | None",
    },
    answer_types={str: "Label", int: "Label", bool: "bool", float: "float"},
    largest_integer=math.inf,
    max_depth=10,
    max_size=1_000_000,
    filters={"can_be_attributes": _can_be_attributes, "field_type": _field_type},
    finish=laid_out,
    harness=None,
)
