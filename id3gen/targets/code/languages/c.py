"""C99, as one header that allocates nothing."""

from id3gen.targets import literals
from id3gen.targets.code import near_misses
from id3gen.targets.code.language import (
    Harness,
    Language,
    RecordSyntax,
    SumSyntax,
    Syntax,
)
from id3gen.targets.code.naming import Naming

_STRICT = "-std=c99 -Wall -Wextra -pedantic -Werror -Wno-overlength-strings"


def _replacements(texts: list[str]) -> list[tuple[str, str]]:
    """Return the (written, folded) pairs with which C brings a cell to lower case.

    C can do that only for ASCII. So there are pairs for the other letters of these texts, as in
    `É` to `é`, for those letters with a separate accent, and for the no-break space.
    """
    pairs = {"\u00a0": " "}
    for written, folded in near_misses.replacements(texts):
        pairs[written] = pairs[written.upper()] = folded
    for letter in sorted(set("".join(texts))):
        for written in (letter.upper(), letter.lower()):
            pairs[written] = written.casefold()
    return [(a, b) for a, b in pairs.items() if a != b and not a.isascii()]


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
        " {own}_hour {own}_explain {own}_explanation {own}_answer {own}_check {own}_outcome"
        " {own}_check_code"
    ),
    own_options=("fast",),
    is_typed=True,
    dates="typed",
    syntax=Syntax(
        literal=literals.c,
        date="{day.year}{day.month:02}{day.day:02}",
        reads={
            "guarded category": "{name}_check({column}, {x}, {name}_known_{x});",
            "coded category": "{name}_check_code({column}, {x});",
            "weekday": "const char *{x} = {name}_weekday({sources});",
            "month": "const char *{x} = {name}_month({sources});",
            "days": "double {x} = {name}_days({sources});",
            "hour": "double {x} = {name}_hour({sources});",
        },
        forgets={"number": "{x} = NAN;", "date": "{x} = NULL;"},
        equals="{name}_is({x}, {value})",
        item="{name}_is({x}, {value})",
        separator=" ||\n",
        true="{x} > 0",
        false="{x} == 0",
        known="{x} >= 0",
        differs="!{name}_is({x}, {value})",
        not_true="{x} <= 0",
        not_false="{x} != 0",
        unknown="{x} < 0",
        no_number="isnan({x})",
        no_date="!{x}",
        comment="/* {text} */",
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
        part="{name}_{kind}_{number}",
        parameter="{type}{x}",
    ),
    types={
        "text": "const char *",
        "boolean": "int ",
        "number": "double ",
        "date": "const struct tm *",
    },
    records=RecordSyntax(
        type="{name}_answer ",
        explanation_type="{name}_explanation",
        count="int ",
        probabilities="double ",
        literal="({type}){{{fields}}}",
        optional_types={bool: "int ", int: "double "},
        blank="NAN",
        blanks={str: "NULL", bool: "-1"},
    ),
    sums=SumSyntax(
        start_each="double totals[] = {{{values}}};",
        exponential="exp({x})",
        outcome="{name}_outcome({x})",
        keeps_outcome="{name}_explanation found = {value};",
        in_parts={"no_answer": "return NAN;"},
    ),
    answer_types={str: "const char *", int: "long ", bool: "bool ", float: "double "},
    wide_integer="long long ",
    filters={"replacements": _replacements},
    harness=Harness(
        toolchains=tuple(
            f"{compiler} {_STRICT} -o harness.exe harness.c -lm && harness.exe"
            for compiler in ("cc", "gcc", "clang")
        ),
        entry=r"^static inline .*?(\w+)(?<!_explain)\((?:void\))?\r?$",
        explainer=r"^static inline .*?(\w+_explain)\((?:void\))?\r?$",
    ),
)
