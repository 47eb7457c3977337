"""C# 7, which Mono, Unity and every .NET take."""

from id3gen.targets import literals
from id3gen.targets.code.language import (
    Harness,
    Language,
    RecordSyntax,
    SumSyntax,
    Syntax,
)
from id3gen.targets.code.naming import Naming, capitalised

_DOTNET = (
    "dotnet build --disable-build-servers -o out -v quiet && dotnet out/harness.dll"
)
_MONO = "mcs -warn:4 -warnaserror -codepage:utf8 harness.cs {files} && mono harness.exe"

LANGUAGE = Language(
    name="csharp",
    endings=(".cs",),
    naming=Naming(
        "abstract as base bool break byte case catch char checked class const continue"
        " decimal default delegate do double else enum event explicit extern false"
        " finally fixed float for foreach goto if implicit in int interface internal is"
        " lock long namespace new null object operator out override params private"
        " protected public readonly ref return sbyte sealed short sizeof stackalloc"
        " static string struct switch this throw true try typeof uint ulong unchecked"
        " unsafe ushort using var virtual void volatile while row equals finalize"
        " getHashCode getType memberwiseClone referenceEquals toString Row Predict"
        " Explain Explanation Classes Checked Known Outcome DateTime InZone Regex System"
        " Folded KnownByFold CheckedCode",
        camel_case=True,
    ),
    default_name="Model",
    own_options=("package",),
    names_file=True,
    is_typed=True,
    dates="timestamps",
    syntax=Syntax(
        literal=literals.csharp,
        date="new DateTime({day.year}, {day.month}, {day.day})",
        reads={
            "guarded category": 'string {x} = Checked({column}, row.{field} ?? "");',
            "coded category": 'string {x} = CheckedCode({column}, row.{field} ?? "");',
            "category": 'string {x} = row.{field} ?? "";',
            "boolean": "bool? {x} = row.{field};",
            "number": "double {x} = row.{field} ?? double.NaN;",
            "date": "DateTime? {x} = row.{field};",
            "zoned date": "DateTime? {x} = InZone(row.{field}, {zone});",
            "weekday": 'string {x} = {sources}?.ToString("ddd", CultureInfo.InvariantCulture);',
            "month": 'string {x} = {sources}?.ToString("MMM", CultureInfo.InvariantCulture);',
            "days": "double {x} = DaysBetween({sources});",
            "hour": "double {x} = {sources}?.Hour ?? double.NaN;",
        },
        field_name=capitalised,
        forgets={"number": "{x} = double.NaN;", "date": "{x} = null;"},
        item="{x} == {value}",
        separator="\n|| ",
        true="{x} == true",
        no_number="double.IsNaN({x})",
        disjunction="\n|| ",
        conjunction="\n&& ",
        opens="if ({test})\n{{",
        short_guard="if ({test}) {then}",
        no_answer='throw new ArgumentException("No rule covers this row.");',
        explanation="new Explanation({figures})",
        part="{Kind}{number}",
        margin=2,
        continuation="\t",
    ),
    types={
        "text": "string",
        "boolean": "bool?",
        "number": "double",
        "date": "DateTime?",
    },
    records=RecordSyntax(optional="{type}?", optional_types={str: "string"}),
    sums=SumSyntax(
        exponential="Math.Exp({x})",
        outcome="Outcome({x})",
        in_parts={"no_answer": "return double.NaN;"},
    ),
    answer_types={str: "string", int: "int", bool: "bool", float: "double"},
    wide_integer="long",
    harness=Harness(
        toolchains=(_DOTNET, _MONO),
        environment={
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
            "DOTNET_NOLOGO": "1",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        },
        entry=r"^ *public static class (\w+)",
        explainer=r"^ +public static Explanation (Explain)\(",
    ),
)
