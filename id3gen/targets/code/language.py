"""A programming language as a record of format strings, which one printer fills in.

In any of them, `{x}` is a column's variable and `{value}` a literal. `{name}` is --name,
`{own}` is the same with a small first letter, and `{prefix}` is the same, capitalised,
unless it is the default. A tab stands for one level of indentation. The defaults suit
C's descendants, so a language states only where it departs from them.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from id3gen.model.cells import number_text
from id3gen.model.objectives import Answer
from id3gen.targets.code.naming import Naming


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """How a language reads a row, tests its values and returns an answer."""

    literal: Callable[[Answer], str]
    threshold: Callable[[float], str] = number_text
    date: str
    """The literal for the date `{day}`."""

    reads: Mapping[str, str]
    """For each `Input.reader`, the statement that sets `{x}`, if it needs one.

    A statement may use the `{column}` name, that name as a `{member}` of an object, its
    `{field}` in a typed row, its time `{zone}`, and its own words for missing as `{markers}`, each
    after a comma. For a derived column those describe its first source, and `{sources}`
    are the variables that it is derived from. `reads.py` has the special entries, such as
    `zoned date`.
    """
    field_name: Callable[[str], str] = str
    """Makes the name of a public field from a variable's."""
    declarations: tuple[str, str] = ("", "")
    """What `{let}` is in a read: for a constant, and for a variable that may change."""
    forgets: Mapping[str, str]
    """How a number or a date is made missing, once it is found to be a marker.

    It is put under an `if`, unless it has a place for the `{test}` itself.
    """
    is_marker: str = "{x} == {value}"

    # Tests of categories.
    equals: str = "{x} == {value}"
    differs: str = "{x} != {value}"
    one_of: str = "{values}"
    none_of: str = ""
    """Blank if it is just `one_of`, negated."""
    item: str = "{value}"
    separator: str = ",\n"
    """What parts the items. Here and in `conjunction`, a newline is a space if it fits."""

    # Tests of booleans, which may be missing.
    true: str = "{x}"
    false: str = "{x} == false"
    known: str = "{x} != null"
    not_true: str = "{x} != true"
    not_false: str = "{x} != false"
    unknown: str = "{x} == null"

    # Tests of numbers and dates.
    no_number: str
    between: str = ""
    """Both ends of a range in one test, if the language has that."""
    has_date: str = "{x} != null"
    no_date: str = "{x} == null"
    guards_dates: bool = False
    """Whether `has_date` must hold before a date is compared."""
    before: str = "{x} < {value}"
    since: str = "{x} >= {value}"

    negated: str = "!{test}"
    conjunction: str = " &&\n"
    disjunction: str = " ||\n"
    in_lists: Mapping[str, str] = field(default_factory=dict)
    """The entries that differ for a list, whose rules may test what is already settled."""
    as_values: Mapping[str, str] = field(default_factory=dict)
    """The tests that differ where they are returned, and so must be true or false."""

    # Statements.
    comment: str = "// {text}"
    opens: str = "if ({test}) {{"
    opens_broken: str = ""
    """The same for a test of several lines, if it differs."""
    closes: str = "}"
    guard: str = ""
    """A test and its `{then}`, if that is not simply a block of one statement."""
    short_guard: str = ""
    """The same on one line, which is used wherever it fits."""
    otherwise: str = "{then}"
    gives: str = "return {value};"
    hands_over: str = "return {call};"
    no_answer: str
    """It may use `{zero}`, a value of the returned type that means nothing."""
    when_fallible: Mapping[str, str] = field(default_factory=dict)
    """The entries that differ for a model that has no answer for some rows."""
    gives_test: str = ""
    """With this, a block that ends by choosing true or false returns its `{test}`."""
    negation: Callable[[list[str]], str] | None = None
    """Gives the opposite of terms that must all hold, for `gives_test`."""
    ends_in_expression: bool = False
    """Whether a function's last statement leaves out `return`."""

    explanation: str
    """What a leaf gives under --explain: its `{rule}`, or all its `{figures}`.

    `{is_direct}` is a test of whether the row came there by no fallback.
    """
    probabilities: str = "{values}"

    # Functions.
    part: str
    """The name of a function, from its `{number}` and its `{kind}` or `{Kind}`."""
    grouped: str = ""
    """How to reach that `{part}` once it is in the class `{group}`."""
    call: str = "{part}({arguments})"
    list_broken: str = "\n\t{items}"
    """Arguments or parameters that take several lines."""
    parameter: str = "{type} {x}"

    # Layout.
    indent: str = "    "
    margin: int = 1
    """The levels of indentation of a function's body."""
    continuation: str = "\t\t"
    width: float = 100

    def but(self, changes: Mapping[str, Any]) -> "Syntax":
        return replace(self, **changes)


@dataclass(frozen=True, kw_only=True)
class RecordSyntax:
    """How several outputs are written as one value, and the types in an explanation."""

    type: str = "Answer"
    explanation_type: str = "Explanation"
    count: str = "int"
    """The type of a rule's number."""
    probabilities: str = "double[]"
    literal: str = "new {type}({fields})"
    broken: str = ""
    """The same with a field on each line, if long ones are written so."""
    item: str = "{value}"
    """It may use the output's `{name}`, that as the `{key}` of an object, or its field `{x}`."""
    optional: str = "{type}"
    """The type of a result that some rules leave blank."""
    optional_types: Mapping[Any, str] = field(default_factory=dict)
    """The exceptions to that, by the type in Python."""
    present: str = "{value}"
    blank: str = "null"
    blanks: Mapping[Any, str] = field(default_factory=dict)
    """The exceptions to `blank`, by the type in Python."""


@dataclass(frozen=True, kw_only=True)
class SumSyntax:
    """How parts are added up, in `total` or, with a score for each class, in `totals`."""

    start: str = "double total = {value};"
    start_each: str = "double[] totals = {{{values}}};"
    item: str = "totals[{index}]"
    """Here and in `probability`, `{index}` counts from 0, and `{number}` from 1."""
    add: str = "{x} += {call};"
    divide: str = "{x} /= {value};"
    exponential: str
    logistic: str = ""
    """Blank if it is written out, with `exponential`."""
    in_parts: Mapping[str, str]
    """The entries of `Syntax` that differ in a part, which gives NaN for no answer."""
    refusal: str = ""
    """The statement that fails if `{test}` holds, if it is no ordinary guard."""

    outcome: str = "outcome({x})"
    """Calls the template's function that turns scores into a class and probabilities."""
    keeps_outcome: str = "Explanation found = {value};"
    member: str = "found.{field}"
    probability: str = "found.{field}[{index}]"
    record: str = "{value}"
    """Several outputs that are taken from the outcome, given as a record's literal."""


@dataclass(frozen=True, kw_only=True)
class Harness:
    """How `verify` runs an artifact, with the `harness` files of its template folder."""

    toolchains: tuple[str, ...]
    """Commands parted by `&&`, on the artifacts' `{files}`. The first installed is used."""
    environment: Mapping[str, str] = field(default_factory=dict)
    file: str = "model_{number}{ending}"
    """What to save the artifact as, given its `{name}` or its `{number}` in a batch."""
    entry: str
    """A pattern that finds the --name in an artifact."""
    explainer: str
    """A pattern that finds the name of the function that --explain adds."""
    prepare: Callable[[str], str] = str
    """A change that the artifact's text needs to live beside the harness."""


@dataclass(frozen=True, kw_only=True)
class Language:
    name: str
    """The target's name, and its template folder's."""
    endings: tuple[str, ...]
    """The usual one is first. The template is `model<ending>.j2`."""
    naming: Naming
    default_name: str = "predict"
    own_options: tuple[str, ...] = ()
    """The fields of `Style` that it takes, beyond those that every language does."""
    names_file: bool = False
    """Whether a file is named after its class."""
    is_typed: bool = False
    """Whether the caller gives typed values, and so no cell needs parsing."""
    dates: Literal["text", "typed", "timestamps"] = "text"
    """Whether a date may be text, must be typed, or is a type that always has a time."""
    when_trusting: Mapping[str, Any] = field(default_factory=dict)
    """The fields that differ under --trust-types, which makes any language typed."""
    syntax: Syntax
    records: RecordSyntax
    sums: SumSyntax
    types: Mapping[str, str] = field(default_factory=dict)
    """The type of a variable, for each `Input.holds`."""
    answer_types: Mapping[type, str]
    label_type: str = ""
    """The type that names the classes, if the language can have one."""
    wide_integer: str = ""
    """The type of labels that do not fit 32 bits, if it is another."""
    largest_integer: float = 2**63 - 1
    has_calls: bool = True
    """Whether a large tree is cut into functions. If not, a deep one is flattened."""
    max_depth: int = 20
    max_size: int = 800
    """The most values that one function tests."""
    max_class_size: float = math.inf
    """The most values that one class holds."""
    filters: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    """The Jinja filters that only its own templates need."""
    formatter: Callable[[str], str] | None = None
    """Breaks the long lines of a program that is not large, in place of the printer."""
    harness: Harness | None
    """None for Python, which `verify` runs in its own process."""
