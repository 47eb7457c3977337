"""What the SQL template is given: the outputs, and the form around them."""

from collections.abc import Callable
from typing import NamedTuple

from id3gen.errors import Id3genError, unknown
from id3gen.lower.blocks import Line, lines
from id3gen.lower.limits import flatten
from id3gen.lower.merge import to_blocks
from id3gen.model.numbers import Number
from id3gen.model.objectives import Answer
from id3gen.model.tree import Model, Rule
from id3gen.options import Style
from id3gen.targets.code import identifiers
from id3gen.targets.sql.conditions import (
    ConditionWriter,
    database_name,
    in_case,
    quoted,
)
from id3gen.targets.sql.dialects import Dialect, dialect_name, find_dialect
from id3gen.targets.target import Context

_LINE_WIDTH = 72
_SHRINK = "Train a smaller tree with --max-leaves or --max-depth."


class Output(NamedTuple):
    name: str
    report: Callable[[Rule], Answer | None]


class When(NamedTuple):
    depth: int
    terms: list[str]
    result: str | None

    @property
    def fits_one_line(self) -> bool:
        return sum(map(len, self.terms)) <= _LINE_WIDTH


def outputs_of(model: Model, style: Style) -> list[Output]:
    outputs = [_output(model, asked) for asked in style.output or ["label"]]
    outputs = [o._replace(name=in_case(o.name, style)) for o in outputs]
    if len(style.alias) > len(outputs):
        raise Id3genError("Give --as once for each --output, in the same order.")
    for place, alias in enumerate(style.alias):
        outputs[place] = outputs[place]._replace(name=alias)
    return outputs


def context(model: Model, style: Style) -> Context:
    dialect, outputs = find_dialect(style.dialect), outputs_of(model, style)
    _check_form(style, outputs)
    _check_names(model, dialect, style, outputs)
    writer = ConditionWriter(model, dialect, style)
    table = style.table and _qualified(style.table, dialect)
    kept = [quoted(database_name(name, style), dialect) for name in style.keep]
    return {
        "engine": dialect.title,
        "dialect": style.dialect and dialect_name(style.dialect),
        "trust_types": style.trust_types,
        "formatted": [
            column.name
            for column in model.columns
            if isinstance(column, Number) and column.format
        ],
        "outputs": [
            (quoted(output.name, dialect), case(model, output.report, writer))
            for output in outputs
        ],
        "has_upper_bounds": writer.has_guards and "<=" in str(dialect.not_above_all),
        "table": table,
        "kept": kept or [dialect.all_columns.format(x=table)],
        "view": style.view and _qualified(style.view, dialect),
        "macro": style.dbt
        and identifiers.PYTHON.checked(style.name or "predict", "--name"),
    }


def check_length(text: str, style: Style) -> str:
    dialect = find_dialect(style.dialect)
    if (size := len(text.encode())) > dialect.max_bytes:
        raise Id3genError(
            f"The SQL is {size:,} bytes, and {dialect.title} takes about"
            f" {dialect.max_bytes:,}. {_SHRINK}"
        )
    return text


def _output(model: Model, asked: str) -> Output:
    kind, _, name = asked.partition(":")
    if kind == "probability" and name:
        classes = [str(label) for label in model.classes]
        if name not in classes:
            raise unknown("class", name, classes)
        place = classes.index(name)
        return Output(f"probability_{name}", lambda rule: rule.probabilities[place])
    simple = {
        "label": Output("prediction", lambda rule: rule.label),
        "rule": Output("rule", lambda rule: rule.number),
        "confidence": Output("confidence", lambda rule: rule.confidence),
    }
    if asked not in simple:
        raise unknown("output", asked, [*simple, "probability:CLASS"])
    return simple[asked]


def _check_form(style: Style, outputs: list[Output]) -> None:
    needing_table = {
        "--keep": style.keep,
        "--as": style.alias,
        "--view": style.view,
        "More than one --output": len(outputs) > 1,
    }
    for flag, given in needing_table.items():
        if given and not style.table:
            raise Id3genError(
                f"{flag} makes a whole SELECT, so it needs --table TABLE."
            )


def _check_names(
    model: Model, dialect: Dialect, style: Style, outputs: list[Output]
) -> None:
    """Refuse names that the engine would take for one another."""
    columns = dict.fromkeys([*(column.name for column in model.columns), *style.keep])
    for old in style.rename:
        if old not in columns:
            raise unknown("column in this SQL to rename called", old, columns)
    names = [(database_name(name, style), "--rename OLD=NEW") for name in columns]
    names += [(output.name, "--as NAME") for output in outputs if style.table]
    seen: dict[bytes, str] = {}
    for name, flag in names:
        key = (name.lower() if dialect.names_ignore_case else name).encode()
        if (key := key[: dialect.name_bytes]) in seen:
            raise Id3genError(
                f"{dialect.title} cannot tell the columns {seen[key]!r} and {name!r}"
                f" apart. Change one with {flag}."
            )
        seen[key] = name


def _qualified(name: str, dialect: Dialect) -> str:
    return ".".join(quoted(part, dialect) for part in name.split("."))


def case(
    model: Model, report: Callable[[Rule], Answer | None], writer: ConditionWriter
) -> list[When]:
    dialect = writer.dialect
    root = to_blocks(model, lambda leaf: report(model.rules[leaf]))
    flatten(root, dialect.max_depth)
    if max(len(block.arms) for block in root.walk()) > dialect.max_arms:
        raise Id3genError(
            f"The CASE has more branches than {dialect.title} takes. {_SHRINK}"
        )
    printed = list(lines(root))
    whens = [
        When(
            depth,
            writer.terms(conditions, "    " * (depth + 2)),
            None if opens else _literal(result, dialect),
        )
        for depth, conditions, result, opens in printed
    ]
    if max(len(when.terms) for when in whens) > dialect.max_terms:
        raise Id3genError(
            f"A path has more tests than {dialect.title} takes. {_SHRINK}"
        )
    if dialect.other_engines_misread and _lacks_cast(printed, whens, writer):
        # MySQL and Spark read "name" as a string. They reject these casts, and so fail.
        kinds = {str: "TEXT", int: '"int8"', float: '"float8"'}
        cast = f"CAST({whens[-1].result} AS {kinds.get(type(printed[-1].result), 'BOOLEAN')})"
        whens[-1] = whens[-1]._replace(result=cast)
    return whens


def _lacks_cast(
    printed: list[Line], whens: list[When], writer: ConditionWriter
) -> bool:
    if len(printed) == 1:
        return any(char in str(whens[0].result) for char in "\\$")
    return not any(writer.is_cast(c) for line in printed for c in line.conditions)


def _literal(answer: object, dialect: Dialect) -> str:
    if isinstance(answer, bool):
        return str(answer).upper() if dialect.is_true == "{x}" else str(int(answer))
    if isinstance(answer, float):
        return repr(answer) if answer.is_integer() else dialect.number(answer)
    if isinstance(answer, str):
        return dialect.string(answer)
    return "NULL" if answer is None else str(answer)
