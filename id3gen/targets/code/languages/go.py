"""Go 1.18, as gofmt lays it out."""

import re
from functools import partial

from id3gen.targets import literals
from id3gen.targets.code.identifiers import Naming
from id3gen.targets.code.language import Harness, Language, Syntax, Toolchain

LANGUAGE = Language(
    name="go",
    endings=(".go",),
    naming=Naming(
        "break case chan const continue default defer else fallthrough for func go goto"
        " if import interface map package range return select struct switch type var"
        " any bool cells error errors false float64 fmt init int64 main math nil reflect"
        " regexp row strconv string strings time true {own}Reader {own}IsOneOf"
        " {own}Date {own}Weekday {own}Month {own}Days",
        camel_case=True,
    ),
    default_name="Predict",
    has_packages=True,
    syntax=Syntax(
        literal=literals.go,
        date="{own}Date({day.year}, {day.month}, {day.day})",
        # Go has no boolean that can be missing, so each is read as text.
        reads={
            "category": "{x} := cells.text({column})",
            "truth": "{x} := cells.truth({column})",
            "number": "{x} := cells.number({column}{markers})",
            "date": "{x} := cells.date({column}{markers})",
            "weekday": "{x} := {own}Weekday({sources})",
            "month": "{x} := {own}Month({sources})",
            "days": "{x} := {own}Days({sources})",
        },
        one_of="{own}IsOneOf({x}, {values})",
        has_number="!math.IsNaN({x})",
        has_date="{x} != nil",
        guards_dates=True,
        before="{x}.Before({value})",
        since="!{x}.Before({value})",
        opens="if {test} {{",
        gives="return {value}, nil",
        hands_over="return {call}",
        no_answer="return {failed}, Err{prefix}NoAnswer",
        explanation="{prefix}Explanation{{{figures}}}",
        probabilities="[]float64{{{values}}}",
        part="{own}Part{number}",
        parameter="{x} {type}",
        indent="\t",
        continuation="\t",
    ),
    types={"text": "string", "number": "float64", "date": "*time.Time"},
    answer_types={str: "string", int: "int64", bool: "bool", float: "float64"},
    harness=Harness(
        templates=("harness.go",),
        toolchains=(Toolchain(("go run harness.go {files}",)),),
        file="model_{number}.go",
        entry=r"^func (\w+)\(row ",
        explainer=r"^func (\w+)\(row .* \(\w*Explanation, error\)",
        prepare=partial(re.compile(r"(?m)^package \w+").sub, "package main", count=1),
    ),
)
