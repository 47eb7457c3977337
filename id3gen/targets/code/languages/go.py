"""Go 1.18, as gofmt lays it out."""

import re
from dataclasses import replace
from functools import partial

from id3gen.targets import literals
from id3gen.targets.code.language import (
    Harness,
    Language,
    RecordSyntax,
    SumSyntax,
    Syntax,
)
from id3gen.targets.code.naming import Naming, capitalised


def _field_name(variable: str) -> str:
    """Return an exported field's name, which needs a capital and must not be a method's."""
    if not variable[0].isascii():
        return f"X{variable}"
    name = capitalised(variable)
    return f"{name}Value" if name in ("Predict", "Explain") else name


_SYNTAX = Syntax(
    literal=literals.go,
    date="{own}Date({day.year}, {day.month}, {day.day})",
    # Go has no boolean that can be missing, so each is read as text.
    reads={
        "guarded category": "{x} := cells.category({column})",
        "coded category": "{x} := cells.code({column})",
        "category": "{x} := cells.text({column})",
        "truth": "{x} := cells.truth({column})",
        "number": "{x} := cells.number({column}{markers})",
        "date": "{x} := cells.date({column}{markers})",
        "weekday": "{x} := {own}Weekday({sources})",
        "month": "{x} := {own}Month({sources})",
        "days": "{x} := {own}Days({sources})",
        "hour": "{x} := cells.hour({sources}, {column})",
    },
    field_name=_field_name,
    forgets={"number": "{x} = math.NaN()", "date": "{x} = nil"},
    one_of="{own}IsOneOf({x}, {values})",
    no_number="math.IsNaN({x})",
    no_date="{x} == nil",
    list_broken="\n\t{items},\n",
    has_date="{x} != nil",
    guards_dates=True,
    before="{x}.Before({value})",
    since="!{x}.Before({value})",
    opens="if {test} {{",
    gives="return {value}, nil",
    hands_over="return {call}",
    no_answer="return {zero}, Err{prefix}NoAnswer",
    explanation="{prefix}Explanation{{{figures}}}",
    probabilities="[]float64{{{values}}}",
    part="{own}{Kind}{number}",
    parameter="{x} {type}",
    indent="\t",
    continuation="\t",
)

# It takes the typed row, and returns an error only if some rows have no answer.
_TRUSTING_SYNTAX = replace(
    _SYNTAX,
    reads={
        **_SYNTAX.reads,
        "category": "{x} := row.{field}",
        "boolean": "{x} := row.{field}",
        "number": "{x} := {own}OrNaN(row.{field})",
        "date": "{x} := {own}Day(row.{field})",
        "zoned date": "{x} := {own}Day({own}InZone(row.{field}, {zone}))",
        "hour": "{x} := {own}Hour({sources}, row.{field})",
        "zoned hour": "{x} := {own}Hour({sources}, {own}InZone(row.{field}, {zone}))",
    },
    true="{x} != nil && *{x}",
    false="{x} != nil && !*{x}",
    known="{x} != nil",
    not_true="!({x} != nil && *{x})",
    not_false="!({x} != nil && !*{x})",
    unknown="{x} == nil",
    gives="return {value}",
    when_fallible={"gives": _SYNTAX.gives},
)

LANGUAGE = Language(
    name="go",
    endings=(".go",),
    naming=Naming(
        "break case chan const continue default defer else fallthrough for func go goto"
        " if import interface map package range return select struct switch type var"
        " any bool cells driver error errors false float64 fmt init int64 main math nil reflect"
        " regexp row strconv string strings time true {own}Reader {own}IsOneOf"
        " {own}Date {own}Weekday {own}Month {own}Days {own}Some {own}Outcome"
        " {own}OrNaN {own}Day {own}Hour {own}InZone",
        camel_case=True,
    ),
    default_name="Predict",
    own_options=("package",),
    syntax=_SYNTAX,
    when_trusting={"syntax": _TRUSTING_SYNTAX, "dates": "timestamps"},
    types={
        "text": "string",
        "boolean": "*bool",
        "number": "float64",
        "date": "*time.Time",
    },
    records=RecordSyntax(
        type="{prefix}Answer",
        explanation_type="{prefix}Explanation",
        probabilities="[]float64",
        literal="{type}{{{fields}}}",
        item="{x}: {value}",
        optional="*{type}",
        present="{own}Some[{type}]({value})",
        blank="nil",
    ),
    sums=SumSyntax(
        start="total := {value}",
        start_each="totals := []float64{{{values}}}",
        add="{x} += {call}",
        divide="{x} /= {value}",
        exponential="math.Exp({x})",
        outcome="{own}Outcome({x})",
        keeps_outcome="found := {value}",
        in_parts={"gives": "return {value}", "no_answer": "return math.NaN()"},
    ),
    answer_types={str: "string", int: "int64", bool: "bool", float: "float64"},
    harness=Harness(
        toolchains=("go run harness.go {files}",),
        entry=r"^func (\w+)\(row ",
        explainer=r"^func (\w+)\(row .* \(?\w*Explanation\b",
        prepare=partial(re.compile(r"(?m)^package \w+").sub, "package main", count=1),
    ),
)
