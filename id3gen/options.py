"""Every option, declared once for the command line, the API and the estimators.

An option is a field of a dataclass, and each such class is a *group*, whose docstring is
its heading in the help. `declared` is always such a field, as `option` made it. An
option's *flag* is its name on the command line, such as `--max-depth`, and `flags` are
the values that a user gave, by keyword, such as {"max_depth": 3}.
"""

import csv
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, Self, get_args, get_origin

from id3gen.errors import Id3genError, listed, unknown

Names = tuple[str, ...]

_OUTPUT_HELP = "What to give: label, rule, row, confidence or probability:CLASS."
_RENAME_HELP = "Another name for one of the model's columns."


def option(metavar: str, help: str, default: Any = None, **details: Any) -> Any:
    """Return a dataclass field for an option. `metavar` stands for its value in the help.

    `details` may give its `flag`, where that is not its name, the `least` number that it
    takes, and whether it `is_share` or `is_repeatable`.
    """
    metadata = {"metavar": metavar, "help": help, **details}
    if default == {}:  # A dataclass refuses a mutable default.
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def flag_of(declared: Field[Any]) -> str:
    """Return an option's name on the command line, such as `--max-depth`."""
    usual_flag = "--" + declared.name.replace("_", "-")
    return str(declared.metadata.get("flag", usual_flag))


def choices_of(annotation: Any) -> tuple[str, ...]:
    """Return the words in a type's Literals: `Literal["a", "b"] | None` -> (a, b)."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(word for part in get_args(annotation) for word in choices_of(part))


@dataclass(frozen=True)
class Options:
    """A group of options. A tuple is a repeatable flag, and a mapping takes KEY=VALUE."""

    @classmethod
    def take(cls, flags: dict[str, Any]) -> Self:
        """Build the group, and remove its options from `flags`."""
        values = {}
        for declared in fields(cls):
            # A field without metadata, such as `Roles.labels`, is no option.
            if not declared.metadata:
                continue
            value = flags.pop(declared.name, None)
            if value is not None:
                values[declared.name] = _checked(declared, value)
        return cls(**values)

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> Self:
        """Build the group from flags that must all be its own."""
        rest = dict(flags)
        group = cls.take(rest)
        refuse_leftovers(rest)
        return group

    @classmethod
    def flag(cls, name: str) -> str:
        return flag_of(cls.__dataclass_fields__[name])

    @property
    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = vars(type(self)())
        return {name: v for name, v in vars(self).items() if v != defaults[name]}


def refuse_leftovers(flags: dict[str, Any]) -> None:
    """Raise a TypeError if any keyword is left that no group took."""
    if flags:
        hint = "; label= names the column to predict" if "target" in flags else ""
        raise TypeError(f"unexpected keyword argument {listed(flags)}{hint}")


def _checked(declared: Field[Any], value: Any) -> Any:
    """Return what a user typed or passed, as the option's declared type."""
    container = get_origin(declared.type)
    if container is tuple:
        return _names(value)
    if container is Mapping:
        pairs = value.items() if isinstance(value, Mapping) else _pairs(declared, value)
        return {str(key): _one_value(declared, item) for key, item in pairs}
    return _one_value(declared, value)


def _names(value: Any) -> Names:
    """Return one value or several as a tuple of texts: "age" -> ("age",)."""
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    return tuple(map(str, [value] if is_one else value))


def _takes_lists(declared: Field[Any]) -> bool:
    """Whether each key has a list for its value, as in `--order size=S,M,L`."""
    return Names in get_args(declared.type)


def _malformed(declared: Field[Any]) -> Id3genError:
    return Id3genError(f"{flag_of(declared)} takes {declared.metadata['metavar']}.")


def _pairs(declared: Field[Any], texts: str | Iterable[str]) -> list[tuple[str, str]]:
    """Split each KEY=VALUE text into its key and its value."""
    pairs = []
    for text in _names(texts):
        if _takes_lists(declared):
            # The first `=` ends the key, since a list may hold more: `age=<65,>=65`.
            key, _, value = text.partition("=")
        else:
            # The last `=` ends the key, since a class may hold one: `>=50K=3`.
            key, _, value = text.rpartition("=")
        if not (key and value):
            raise _malformed(declared)
        pairs.append((key, value))
    return pairs


def _one_value(declared: Field[Any], value: Any) -> Any:
    """Check and convert an option's value, or the value of one of its KEY=VALUE pairs."""
    choices = choices_of(declared.type)
    if choices and value not in choices:
        raise unknown(flag_of(declared), str(value), choices)
    if _takes_lists(declared):
        return _list(declared, value)
    if declared.metadata.get("is_share"):
        return _share(flag_of(declared), value)
    if "least" in declared.metadata:
        return _number(declared, value)
    is_text = str in get_args(declared.type) and not isinstance(value, os.PathLike)
    return str(value) if is_text else value


def _list(declared: Field[Any], value: Any) -> Names:
    """Return a list's items. In text they are parted by commas, and may be quoted."""
    if isinstance(value, str):
        (value,) = csv.reader([" ".join(value.splitlines())], skipinitialspace=True)
    items = _names(value)
    if not items or not all(items):
        raise _malformed(declared)
    return items


def _number(declared: Field[Any], value: Any) -> float:
    """Return the value as the option's int or float, if it is not below `least`."""
    flag, least = flag_of(declared), declared.metadata["least"]
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise Id3genError(f"{flag} takes a number, not {value!r}.") from None
    if not least <= number < float("inf"):
        raise Id3genError(f"{flag} must be {least:g} or more, not {value}.")
    if declared.type not in (int, int | None):
        return number
    if not number.is_integer():
        raise Id3genError(f"{flag} takes a whole number, not {value}.")
    return int(number)


def _share(flag: str, value: Any) -> float:
    """Return a share between 0 and 1, which may be written as `10%` or as `0.1`."""
    text = str(value).strip()
    with suppress(ValueError):
        if text.endswith("%"):
            # An exponent moves the point exactly, which dividing by 100 would not.
            share = float(text.removesuffix("%").strip() + "e-2")
        else:
            share = float(text)
        if 0 < share < 1:
            return share
    raise Id3genError(
        f"{flag} takes a share under 100%, such as 10% or 0.1, not {text}."
    )


@dataclass(frozen=True)
class Query:
    """A table, or the result of a SELECT, in the database at a SQLAlchemy URL."""

    url: str = field(repr=False)
    table: str | None = None
    sql: str | None = None


@dataclass(frozen=True)
class Reading(Options):
    """Reading the table"""

    missing: Names = option("TOKEN", "Another way to write a missing value.", ())
    sheet: str | None = option(
        "NAME", "The sheet of a workbook, or the decision of a DMN file."
    )
    encoding: str | None = option("NAME", "The file's encoding, such as gbk.")
    delimiter: str | None = option(
        "CHAR", "What separates the cells, such as ';', tab or spaces."
    )
    decimal: Literal[".", ","] | None = option("MARK", "The decimal mark, '.' or ','.")
    date_order: Literal["dmy", "mdy"] | None = option(
        "dmy|mdy", "Whether 01/02/2024 starts with the day or the month."
    )
    header: bool | None = option(
        "", "Whether the first row is names.", flag="--header/--no-header"
    )


@dataclass(frozen=True)
class Weighting(Options):
    """Weighting the rows"""

    count: str | None = option("COL", "How many rows each row stands for.")
    weight: str | None = option("COL", "How much each row matters, on any scale.")


@dataclass(frozen=True)
class Roles(Options):
    """Choosing columns"""

    label: str | None = option(
        "COL", "The column to predict. Default: the last.", is_repeatable=True
    )
    ignore: Names = option("COL", "Leave a column out.", ())
    category: Names = option("COL", "Keep a column, as categories or classes.", ())
    number: Names = option("COL", "Keep a column, as numbers or amounts.", ())
    order: Mapping[str, Names] = option(
        "COL=A,B,C", "Keep a column, as categories in this order.", {}
    )
    as_of: str | None = option("COL", "Measure other dates in days before this one.")
    group: str | None = option("COL", "Rows with one value here belong together.")
    time: str | None = option("COL", "Test on later rows, by this date or number.")
    keep_case: bool = option("", "Keep values apart that differ only in case.", False)
    labels: Names = ()
    """Every label that was given, of which `label` is the last."""

    @classmethod
    def take(cls, flags: dict[str, Any]) -> Self:
        """Build the group from `flags`, in which `label` may be one name or several."""
        given = flags.pop("label", None)
        labels = () if given is None else tuple(dict.fromkeys(_names(given)))
        label = labels[-1] if labels else None
        return replace(super().take(flags), label=label, labels=labels)

    @property
    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, with several labels as a tuple."""
        given = super().given
        labels = given.pop("labels", ())
        return given | {"label": labels} if len(labels) > 1 else given


@dataclass(frozen=True)
class Writing(Options):
    """Reading a written table"""

    layout: Names = option(
        "NAME",
        "grid (one input down, one across), columns (a rule in each), or brackets that"
        " run from or up-to each number.",
        (),
    )
    blank: Literal["any", "above", "missing"] | None = option(
        "any|above|missing", "What a blank condition stands for."
    )
    percent: Literal["points", "fraction"] | None = option(
        "points|fraction", "Whether 60% is met by the input 60 or by 0.6."
    )


@dataclass(frozen=True)
class Settings(Options):
    """Growing the tree"""

    method: Literal["auto", "classic", "pruned", "table"] = option(
        "NAME",
        "classic (textbook ID3), pruned (for a sample) or table (written rules)."
        " Default: auto.",
        "auto",
    )
    criterion: Literal["gain", "ratio", "gini"] | None = option(
        "gain|ratio|gini", "A classic tree by ID3's, C4.5's or CART's measure."
    )
    trees: int = option("N", "Add up the points of at most N small trees.", 1, least=1)
    max_leaves: int | None = option("N", "The most rules.", least=1)
    max_depth: int | None = option("N", "The most tests on a path.", least=0)
    min_leaf: int | None = option("N", "The fewest rows in a branch.", least=1)
    min_gain: float = option("BITS", "The least gain for a split.", 0.0, least=0)
    first: str | None = option("COL", "Split on this column first.")
    cuts: Mapping[str, Names] = option(
        "COL=N,N", "Allow only these thresholds on a number or date.", {}
    )
    prune_on: str | os.PathLike[str] | None = option(
        "FILE", "Prune a classic tree by its errors on these other rows."
    )
    monotone: Mapping[str, Literal["up", "down"]] = option(
        "COL=up|down", "As the column rises, the answer may move only this way.", {}
    )
    cost: Mapping[str, float] = option(
        "CLASS=N", "Missing a row of this class costs N times as much.", {}, least=1e-9
    )
    balance: bool = option("", "Give each class the same weight, however rare.", False)
    max_share: float | None = option(
        "10%", "Give the positive class to at most this share of rows.", is_share=True
    )
    min_precision: float | None = option(
        "60%", "Give it only by rules that hold this rate on new rows.", is_share=True
    )
    positive: str | None = option(
        "CLASS", "The class whose rate is reported. Default: the rarer of two."
    )
    unseen: Literal["fallback", "error"] = option(
        "fallback|error", "What a category that training never saw gets.", "fallback"
    )
    sample: int | None = option(
        "ROWS", "Grow the tree on this many of a database's rows.", least=1
    )

    @property
    def has_policy(self) -> bool:
        """Whether --max-share or --min-precision decides which rules are positive."""
        return bool(self.max_share or self.min_precision)


@dataclass(frozen=True)
class Retraining(Options):
    """Training again"""

    like: object = option(
        "MODEL", "Use this model's flags, and keep its rules unless the rows object."
    )


TRAINING = (Roles, Settings, Retraining, Weighting, Reading, Writing)


def recorded_flags(*groups: Options) -> dict[str, Any]:
    """Return the given options as JSON values, with tuples as lists and paths as text."""
    flags = {name: value for group in groups for name, value in group.given.items()}
    return dict(json.loads(json.dumps(flags, default=str)))


@dataclass(frozen=True)
class Renaming(Options):
    """Finding a model's columns in the table"""

    rename: Mapping[str, str] = option("OLD=NEW", _RENAME_HELP, {})


@dataclass(frozen=True)
class Predicting(Renaming):
    """Predicting"""

    output: Names = option("WHAT", _OUTPUT_HELP, ())


class Scoring(NamedTuple):
    """How to read a table on which a model is evaluated, refitted or compared."""

    reading: Reading
    weighting: Weighting
    rename: Mapping[str, str]

    @classmethod
    def take(cls, flags: dict[str, Any]) -> Self:
        """Build the three groups, and remove their options from `flags`."""
        rename = Renaming.take(flags).rename
        return cls(Reading.take(flags), Weighting.take(flags), rename)

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> Self:
        """Build the three groups from flags that must all be theirs."""
        rest = dict(flags)
        scoring = cls.take(rest)
        refuse_leftovers(rest)
        return scoring


@dataclass(frozen=True)
class Style(Options):
    """Shaping the artifact"""

    name: str | None = option("NAME", "The function, class or dbt macro.")
    package: str | None = option("NAME", "The package or namespace.")
    explain: bool = option("", "Code: add the rule number and probabilities.", False)
    fast: bool = option("", "C: a sum as look-up tables, for the same answers.", False)
    short: bool = option(
        "", "Rules, Markdown: a short list, where the first match wins.", False
    )
    template: str | os.PathLike[str] | None = option(
        "FILE", "Render your own Jinja template."
    )
    dialect: str | None = option("NAME", "SQL: the engine, such as postgres.")
    untyped: bool = option("", "SQL: any column may be text, in any collation.", False)
    trust_types: bool = option("", "Take typed values, with no casts or guards.", False)
    output: Names = option("WHAT", _OUTPUT_HELP, ())
    rename: Mapping[str, str] = option("OLD=NEW", _RENAME_HELP, {})
    column_case: Literal["lower", "upper"] | None = option(
        "lower|upper", "SQL: the case of names."
    )
    table: str | None = option(
        "TABLE", "SQL: a whole SELECT from this table. With --db, for its types."
    )
    keep: Names = option("COL", "SQL: select this column, and not all.", ())
    alias: Names = option("NAME", "SQL: the name of each output.", (), flag="--as")
    view: str | None = option("NAME", "SQL: create a view of that SELECT.")
    dbt: bool = option("", "SQL: a dbt macro.", False)
