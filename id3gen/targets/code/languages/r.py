"""R, with no package. The tree is a list of cases, each tested on many rows at once."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from id3gen.model.cells import number_text
from id3gen.model.objectives import Answer
from id3gen.targets import literals
from id3gen.targets.code.language import (
    Harness,
    Language,
    RecordSyntax,
    SumSyntax,
    Syntax,
)
from id3gen.targets.code.naming import Naming

# A float64 holds each power of ten up to this one exactly.
_LARGEST_EXACT_POWER = 22
# It also holds each whole number of up to this many digits.
_MAX_EXACT_DIGITS = 15
_LONG_DOUBLE_BITS = 64


def _number(value: float) -> str:
    """Return a literal that R reads back exactly, in hexadecimal where it has to be."""
    if _is_read_exactly(value):
        return number_text(value)
    return re.sub(r"\.?0*p", "p", value.hex())


def _is_read_exactly(value: float) -> bool:
    """Return whether R reads the value's shortest decimal as this very float.

    R scales the digits by a power of ten in a long double, and then rounds that to a
    double. Rounding twice can end one bit away from rounding once.
    """
    _, digits, power = Decimal(repr(value)).normalize().as_tuple()
    if len(digits) > _MAX_EXACT_DIGITS or abs(int(power)) > _LARGEST_EXACT_POWER:
        return False
    _, binary_exponent = math.frexp(value)
    last_bit = Fraction(2) ** (binary_exponent - _LONG_DOUBLE_BITS)
    as_long_double = round(Fraction(repr(value)) / last_bit) * last_bit
    return float(as_long_double) == value


def _literal(value: Answer) -> str:
    return _number(value) if isinstance(value, float) else literals.r(value)


_SYNTAX = Syntax(
    literal=_literal,
    threshold=_number,
    date='as.Date("{day}")',
    reads={
        "guarded category": "{x} <- read_category(data, {column})",
        "coded category": "{x} <- read_code(data, {column})",
        "category": "{x} <- read_text(data, {column})",
        "boolean": "{x} <- read_boolean(data, {column})",
        "truth": "{x} <- read_truth(data, {column})",
        "number": "{x} <- read_number(data, {column}{markers})",
        "date": "{x} <- read_date(data, {column}{markers})",
        "weekday": "{x} <- weekday_of({sources})",
        "month": "{x} <- month_of({sources})",
        "days": "{x} <- days_between({sources})",
        "hour": "{x} <- hour_of({sources}, data, {column})",
    },
    forgets=dict.fromkeys(("number", "date"), "{x}[which({test})] <- NA"),
    one_of="{x} %in% c({values})",
    false="!{x}",
    known="!is.na({x})",
    differs="!{x} %in% {value}",
    not_true="!{x} %in% TRUE",
    not_false="!{x} %in% FALSE",
    unknown="is.na({x})",
    no_number="is.na({x})",
    no_date="is.na({x})",
    disjunction=" |\n",
    comment="# {text}",
    part="{kind}_{number}",
    has_date="!is.na({x})",
    conjunction=" &\n",
    opens="{test} ~ list(",
    closes="),",
    guard="{test} ~ {then},",
    otherwise="TRUE ~ {then}",
    gives="{value}",
    no_answer="NA",
    explanation="{rule}",
    indent="  ",
    margin=2,
    continuation="\t",
    width=86,
)

_TRUSTING_SYNTAX = replace(
    _SYNTAX,
    reads={
        **_SYNTAX.reads,
        "category": "{x} <- data[[{column}]]",
        "loose category": '{x} <- ifelse(is.na(data[[{column}]]), "", paste(data[[{column}]]))',
        "boolean": "{x} <- data[[{column}]]",
        "number": "{x} <- data[[{column}]]",
        "date": "{x} <- as.Date(as.POSIXlt(data[[{column}]]))",
        "timed date": _SYNTAX.reads["date"],
    },
)

LANGUAGE = Language(
    name="r",
    endings=(".R",),
    naming=Naming(
        "break else for function if in next repeat while TRUE FALSE NULL NA NaN Inf"
        " c list local return stop data cases answers found rules first_match refuse"
        " read_text read_boolean read_truth read_number read_date weekday_of month_of"
        " days_between hour_of read_timestamp zones read_category spellings as_frame"
        " folded read_code columns rows"
    ),
    # `predict` would hide R's own generic function.
    default_name="predict_tree",
    syntax=_SYNTAX,
    when_trusting={"syntax": _TRUSTING_SYNTAX},
    records=RecordSyntax(
        type="data frame", literal="list({fields})", item="{name} = {value}", blank="NA"
    ),
    sums=SumSyntax(
        start="total <- rep({value}, nrow(data))",
        start_each="totals <- rep(1, nrow(data)) %o% c({values})",
        item="totals[, {number}]",
        divide="{x} <- {x} / {value}",
        exponential="exp({x})",
        keeps_outcome="found <- {value}",
        member="found${field}",
        probability="unname(found${field}[, {number}])",
        record="list2DF({value})",
        in_parts={},
        refusal='refuse({test}, "no rule covers the values")',
    ),
    has_calls=False,
    answer_types={str: "character", int: "numeric", bool: "logical", float: "numeric"},
    largest_integer=2**53,
    # R's parser takes 50 open brackets.
    max_depth=20,
    harness=Harness(
        toolchains=("Rscript --vanilla harness.R",),
        environment={"LC_ALL": "C.UTF-8"},
        entry=r"^(\w+) <- ",
        explainer=r"^(explain_\w+) <- local",
    ),
)
