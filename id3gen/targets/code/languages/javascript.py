"""JavaScript, as an ES module with JSDoc types."""

from dataclasses import replace

from id3gen.targets import literals
from id3gen.targets.code.language import (
    Harness,
    Language,
    RecordSyntax,
    SumSyntax,
    Syntax,
)
from id3gen.targets.code.naming import Naming

_SYNTAX = Syntax(
    literal=literals.javascript,
    date='Date.parse("{day}")',
    reads={
        "guarded category": "const {x} = checked({column}, readText(row, {column}));",
        "coded category": "const {x} = checkedCode({column}, readText(row, {column}));",
        "category": "const {x} = readText(row, {column});",
        "boolean": "const {x} = readBoolean(row, {column});",
        "truth": "const {x} = readTruth(row, {column});",
        "number": "{let} {x} = readNumber(row, {column}{markers});",
        "date": "{let} {x} = readDate(row, {column}{markers});",
        "weekday": "const {x} = weekdayOf({sources});",
        "month": "const {x} = monthOf({sources});",
        "days": "const {x} = daysBetween({sources});",
        "hour": "const {x} = hourOf({sources}, cell(row, {column}));",
        "zoned hour": "const {x} = hourOf({sources}, localText(cell(row, {column}), {zone}));",
    },
    declarations=("const", "let"),
    forgets={"number": "{x} = NaN;", "date": "{x} = NaN;"},
    is_marker="{x} === {value}",
    equals="{x} === {value}",
    one_of="[{values}].includes({x})",
    false="{x} === false",
    known="{x} !== null",
    differs="{x} !== {value}",
    not_true="!{x}",
    not_false="{x} !== false",
    unknown="{x} === null",
    no_number="Number.isNaN({x})",
    no_date="Number.isNaN({x})",
    # TypeScript would narrow a type by these tests, and then reject a needless one.
    in_lists={
        "differs": "![{value}].includes({x})",
        "false": "Object.is({x}, false)",
        "not_false": "!Object.is({x}, false)",
    },
    list_broken="\n\t{items},\n",
    has_date="!Number.isNaN({x})",
    opens_broken="if (\n\t{test}\n) {{",
    short_guard="if ({test}) {then}",
    no_answer='throw new Error("no rule covers this row");',
    explanation="explanation({figures})",
    probabilities="[{values}]",
    part="{name}{Kind}{number}",
    parameter="{x}",
    indent="  ",
    continuation="\t",
)

_TRUSTING_SYNTAX = replace(
    _SYNTAX,
    reads={
        **_SYNTAX.reads,
        "category": "const {x} = row{member};",
        "loose category": 'const {x} = String(row{member} ?? "");',
        "boolean": "const {x} = row{member} ?? null;",
        "loose boolean": "const {x} = row{member} == null ? null : Boolean(row{member});",
        "number": "{let} {x} = row{member} ?? NaN;",
        "date": "{let} {x} = new Date(row{member} ?? NaN).setUTCHours(0, 0, 0, 0);",
        "timed date": _SYNTAX.reads["date"],
    },
)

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
        " hourOf localText ZONES explain explanation Explanation Row Label CLASSES MONTHS WEEKDAYS KNOWN Set"
        " checked folded KNOWN_BY_FOLD checkedCode checkTypes TYPES",
        camel_case=True,
    ),
    syntax=_SYNTAX,
    when_trusting={"syntax": _TRUSTING_SYNTAX},
    types={
        "text": "string",
        "boolean": "boolean | null",
        "number": "number",
        "date": "number",
    },
    records=RecordSyntax(
        literal="{{ {fields} }}",
        broken="{{\n\t{fields},\n}}",
        item="{key}: {value}",
        optional="{type} | null",
        count="number",
        probabilities="number[]",
    ),
    sums=SumSyntax(
        start="let total = {value};",
        start_each="const totals = [{values}];",
        keeps_outcome="const found = {value};",
        exponential="Math.exp({x})",
        in_parts={"no_answer": "return NaN;"},
    ),
    answer_types={str: "string", int: "number", bool: "boolean", float: "number"},
    largest_integer=2**53,
    harness=Harness(
        toolchains=("node harness.mjs",),
        environment={"TZ": "UTC"},
        entry=r"^export function (\w+)",
        explainer=r"^export function (explain)\(",
    ),
)
