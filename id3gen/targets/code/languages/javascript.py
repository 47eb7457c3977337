"""JavaScript, as an ES module with JSDoc types."""

from id3gen.targets import literals
from id3gen.targets.code.identifiers import Naming
from id3gen.targets.code.language import Harness, Language, Syntax, Toolchain

LANGUAGE = Language(
    name="javascript",
    endings=(".mjs", ".js"),
    naming=Naming(
        "arguments await break case catch class const continue debugger default delete do"
        " else enum eval export extends false finally for function if implements import"
        " in instanceof interface let new null package private protected public return"
        " static super switch this throw true try typeof undefined var void while with"
        " yield Object String Number Error NaN Date Map RegExp row cell readText"
        " readBoolean readTruth readNumber readDate weekdayOf monthOf daysBetween"
        " explain explanation Explanation Row Label CLASSES MONTHS WEEKDAYS",
        camel_case=True,
    ),
    syntax=Syntax(
        literal=literals.javascript,
        date='Date.parse("{day}")',
        reads={
            "category": "const {x} = readText(row, {column});",
            "boolean": "const {x} = readBoolean(row, {column});",
            "truth": "const {x} = readTruth(row, {column});",
            "number": "const {x} = readNumber(row, {column}{markers});",
            "date": "const {x} = readDate(row, {column}{markers});",
            "weekday": "const {x} = weekdayOf({sources});",
            "month": "const {x} = monthOf({sources});",
            "days": "const {x} = daysBetween({sources});",
        },
        equals="{x} === {value}",
        one_of="[{values}].includes({x})",
        false="{x} === false",
        known="{x} !== null",
        has_number="!Number.isNaN({x})",
        has_date="!Number.isNaN({x})",
        opens_broken="if (\n\t{test}\n) {{",
        short_guard="if ({test}) {then}",
        no_answer='throw new Error("no rule covers this row");',
        explanation="explanation({figures})",
        probabilities="[{values}]",
        part="{name}Part{number}",
        parameter="{x}",
        indent="  ",
        continuation="\t",
    ),
    types={
        "text": "string",
        "boolean": "boolean | null",
        "number": "number",
        "date": "number",
    },
    answer_types={str: "string", int: "number", bool: "boolean", float: "number"},
    largest_integer=2**53,
    harness=Harness(
        templates=("harness.mjs",),
        toolchains=(Toolchain(("node harness.mjs",)),),
        file="model_{number}.mjs",
        entry=r"^export function (\w+)",
        explainer=r"^export function (explain)\(",
    ),
)
