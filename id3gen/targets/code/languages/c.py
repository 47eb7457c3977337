"""C99, as one header that allocates nothing."""

from id3gen.targets import literals
from id3gen.targets.code.identifiers import Naming
from id3gen.targets.code.language import Harness, Language, Syntax, Toolchain

_STRICT = "-std=c99 -Wall -Wextra -pedantic -Werror -Wno-overlength-strings"

LANGUAGE = Language(
    name="c",
    endings=(".h",),
    naming=Naming(
        "alignas alignof and asm auto bitand bitor bool break case catch char class compl"
        " complex concept const constexpr continue decltype default delete do double else"
        " enum errno explicit export extern false float for friend goto i386 if imaginary"
        " inline int isnan linux long main math_errhandling mutable namespace new"
        " noexcept noreturn not nullptr operator or private protected public register"
        " requires restrict return short signed sizeof static stderr stdin stdout strcmp"
        " struct switch template this throw true try typedef typeid typename typeof union"
        " unix unsigned using virtual void volatile while xor NAN NULL answer explanation"
        " {own}_is {own}_ymd {own}_day_number {own}_weekday {own}_month {own}_days"
        " {own}_explain {own}_explanation"
    ),
    is_typed=True,
    syntax=Syntax(
        literal=literals.c,
        date="{day.year}{day.month:02}{day.day:02}",
        reads={
            "weekday": "const char *{x} = {name}_weekday({sources});",
            "month": "const char *{x} = {name}_month({sources});",
            "days": "double {x} = {name}_days({sources});",
        },
        forgets={"number": "{x} = NAN;", "date": "{x} = NULL;"},
        equals="{name}_is({x}, {value})",
        item="{name}_is({x}, {value})",
        separator=" ||\n",
        true="{x} > 0",
        false="{x} == 0",
        known="{x} >= 0",
        has_number="!isnan({x})",
        has_date="{x}",
        guards_dates=True,
        before="{name}_ymd({x}) < {value}",
        since="{name}_ymd({x}) >= {value}",
        short_guard="if ({test}) {then}",
        no_answer="return false;",
        when_fallible={
            "gives": "*answer = {value};\nreturn true;",
            "call": "{part}({arguments}, answer)",
        },
        explanation="({name}_explanation){{{figures}}}",
        probabilities="{{{values}}}",
        part="{name}_part_{number}",
        parameter="{type}{x}",
    ),
    types={
        "text": "const char *",
        "boolean": "int ",
        "number": "double ",
        "date": "const struct tm *",
    },
    answer_types={str: "const char *", int: "long ", bool: "bool ", float: "double "},
    wide_integer="long long ",
    harness=Harness(
        templates=("harness.c",),
        toolchains=tuple(
            Toolchain((f"{compiler} {_STRICT} -o harness harness.c", "./harness"))
            for compiler in ("cc", "gcc", "clang")
        ),
        file="model_{number}.h",
        entry=r"^static inline .*?(\w+)(?<!_explain)\((?:void\))?\r?$",
        explainer=r"^static inline .*?(\w+_explain)\((?:void\))?\r?$",
    ),
)
