"""Java 8. The source is ASCII, since older compilers guess its encoding."""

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

_JAVAC = "javac -Xlint:all -Werror -encoding UTF-8"

_SYNTAX = Syntax(
    literal=literals.java,
    date="LocalDate.of({day.year}, {day.month}, {day.day})",
    reads={
        "guarded category": "{x} = readCategory(row, {column});",
        "coded category": "{x} = readCode(row, {column});",
        "category": "{x} = readText(row, {column});",
        "boolean": "{x} = readBoolean(row, {column});",
        "truth": "{x} = readTruth(row, {column});",
        "number": "{x} = readNumber(row, {column}{markers});",
        "date": "{x} = readDate(row, {column}{markers});",
        "weekday": "{x} = weekdayOf({sources});",
        "month": "{x} = monthOf({sources});",
        "days": "{x} = daysBetween({sources});",
        "hour": "{x} = hourOf({sources}, row, {column});",
    },
    forgets={"number": "{x} = Double.NaN;", "date": "{x} = null;"},
    equals="{x}.equals({value})",
    one_of="isOneOf({x}, {values})",
    true="Boolean.TRUE.equals({x})",
    false="Boolean.FALSE.equals({x})",
    differs="!{x}.equals({value})",
    not_true="!Boolean.TRUE.equals({x})",
    not_false="!Boolean.FALSE.equals({x})",
    no_number="Double.isNaN({x})",
    disjunction="\n|| ",
    guards_dates=True,
    before="{x}.isBefore({value})",
    since="!{x}.isBefore({value})",
    conjunction="\n&& ",
    no_answer='throw new IllegalArgumentException("no rule covers this row");',
    explanation="new Explanation({figures})",
    part="{kind}{number}",
    grouped="new Group{group}().{part}",
    # The columns are fields, since a method takes at most 255 parameters.
    call="{part}()",
    margin=2,
)

_TRUSTING_SYNTAX = replace(
    _SYNTAX,
    reads={
        **_SYNTAX.reads,
        "category": '{x} = Objects.toString(row.get({column}), "");',
        "boolean": "{x} = (Boolean) row.get({column});",
        "number": "{x} = row.get({column}) == null ? Double.NaN"
        "\n\t\t: ((Number) row.get({column})).doubleValue();",
        "date": "{x} = row.get({column}) == null ? null"
        "\n\t\t: LocalDate.from((TemporalAccessor) row.get({column}));",
        "timed date": _SYNTAX.reads["date"],
    },
)

LANGUAGE = Language(
    name="java",
    endings=(".java",),
    naming=Naming(
        "abstract assert boolean break byte case catch char class const continue default"
        " do double else enum extends false final finally float for goto if implements"
        " import instanceof int interface long native new null package permits private"
        " protected public record return sealed short static strictfp super switch"
        " synchronized this throw throws transient true try var void volatile while yield"
        " row Map HashMap String Object Double Boolean Integer Number Long Pattern"
        " Matcher Locale Arrays LocalDate Explanation Set HashSet Objects Normalizer",
        camel_case=True,
        letters="",
    ),
    default_name="Model",
    own_options=("package",),
    names_file=True,
    syntax=_SYNTAX,
    when_trusting={"syntax": _TRUSTING_SYNTAX},
    types={
        "text": "String",
        "boolean": "Boolean",
        "number": "double",
        "date": "LocalDate",
    },
    records=RecordSyntax(
        optional_types={int: "Integer", bool: "Boolean", float: "Double"}
    ),
    sums=SumSyntax(
        exponential="Math.exp({x})", in_parts={"no_answer": "return Double.NaN;"}
    ),
    answer_types={str: "String", int: "int", bool: "boolean", float: "double"},
    wide_integer="long",
    # HotSpot compiles no method of over 8,000 bytes, and javac takes none of over 65,535.
    max_size=800,
    # A class has room for 65,535 constants, and a double or a string takes two.
    max_class_size=20_000,
    harness=Harness(
        toolchains=(
            f"{_JAVAC} -d . harness.java {{files}} && java -cp . Id3genHarness",
        ),
        file="{name}.java",
        entry=r"^public (?:final )?class (\w+)",
        explainer=r"^ +public static Explanation (explain)\(",
    ),
)
