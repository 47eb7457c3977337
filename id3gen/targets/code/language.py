"""What the templates of programming languages are given: functions, line by line."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from id3gen.lower.blocks import Block, Condition, lines
from id3gen.lower.limits import Call, cut_into_functions
from id3gen.lower.merge import to_blocks
from id3gen.lower.paths import without_fallback
from id3gen.model.categories import boolean_words
from id3gen.model.cells import (
    MISSING_NUMBER,
    NULL_TEXTS,
    NUMBER_PATTERN,
    is_number,
    is_true,
)
from id3gen.model.column import Column
from id3gen.model.numbers import Number
from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets.code.identifiers import Naming
from id3gen.targets.target import Context
from id3gen.targets.text import wording


class Input(NamedTuple):
    name: str
    kind: str
    variable: str
    position: int
    missing_words: tuple[str, ...]
    """The column's own markers, beyond those of the contract."""
    missing_numbers: tuple[float, ...]
    is_plain_text: bool
    """No category is written like a number or a null, so any cell can just be printed."""


class Check(NamedTuple):
    kind: str
    """equals, one_of, true, false, known, at_most, above, between or present."""
    column: Input
    values: list[str]
    low: float | None
    high: float | None


class Trace(NamedTuple):
    """Whether a row came to its rule by no fallback: if these checks hold, where any."""

    checks: list[Check]
    is_direct: bool


class Statement(NamedTuple):
    """`if checks: return result`, `if checks:` and a block, or a block's last `return`."""

    depth: int
    checks: list[Check]
    result: Any = None
    call: "Function | None" = None
    """Stands in for the result."""
    trace: Trace | None = None

    @property
    def opens(self) -> bool:
        return self.result is None and self.call is None


@dataclass
class Function:
    number: int
    inputs: list[Input]
    statements: list[Statement]


class Traced(NamedTuple):
    """A rule's number, and what a row must pass to have reached it by no fallback."""

    number: int
    conditions: tuple[Condition, ...] | None


@dataclass(frozen=True)
class Language:
    naming: Naming
    default_name: str = "predict"
    max_depth: int = 20
    max_size: int = 1_000_000
    """Values tested in one function."""

    def context(
        self,
        model: Model,
        style: Style,
        report: Callable[[int], Hashable] | None = None,
    ) -> Context:
        name = self.naming.checked(style.name or self.default_name, "--name")
        for part in style.package.split(".") if style.package else ():
            if part != "main":
                self.naming.checked(part, "--package")
        variables = self.naming.variables(model.columns, avoid=name)
        inputs = {c.name: _input(c, variables[c.name]) for c in model.columns}
        answer = report or (lambda leaf: model.rules[leaf].label)
        functions = self._functions(to_blocks(model, answer), inputs)
        context: Context = {
            "name": name,
            "package": style.package or "",
            "functions": functions,
        }
        columns = functions[0].inputs
        if style.explain:
            columns = list(inputs.values())
            context |= self._explanation(model, inputs)
        statements = [
            s for f in functions + context.get("tracers", []) for s in f.statements
        ]
        checks = [
            c
            for s in statements
            for c in s.checks + (s.trace.checks if s.trace else [])
        ]
        return (
            context
            | _vocabulary(model, columns)
            | {
                "explain": style.explain,
                "checks": {check.kind for check in checks},
                "has_wide_labels": any(
                    isinstance(label, int) and abs(label) >= 2**31
                    for label in model.classes
                ),
                "is_text": isinstance(answer(next(iter(model.rules))), str),
            }
        )

    def _functions(self, root: Block, inputs: dict[str, Input]) -> list[Function]:
        blocks = cut_into_functions(root, self.max_depth, self.max_size)
        functions = [Function(number, [], []) for number in range(len(blocks))]
        # Callees come first, since a caller must also hold what they need.
        for function, block in reversed(list(zip(functions, blocks))):
            used: set[str] = set()
            for depth, conditions, result, _ in lines(block):
                statement = Statement(depth, _checks(conditions, inputs, used), result)
                if isinstance(result, Call):
                    call = functions[result.function]
                    used.update(column.name for column in call.inputs)
                    statement = statement._replace(result=None, call=call)
                elif isinstance(result, Traced):
                    needed = _checks(result.conditions or (), inputs, used)
                    trace = Trace(needed, result.conditions is not None)
                    statement = statement._replace(result=result.number, trace=trace)
                function.statements.append(statement)
            function.inputs = [column for n, column in inputs.items() if n in used]
        return functions

    def _explanation(self, model: Model, inputs: dict[str, Input]) -> Context:
        usual = without_fallback(model)

        def traced(leaf: int) -> Traced:
            needed = usual[leaf]
            is_possible = needed is not None and all(c.test for c in needed)
            return Traced(model.rules[leaf].number, needed if is_possible else None)

        return {
            "tracers": self._functions(to_blocks(model, traced), inputs),
            "rules": wording.sentences(model),
        }


def _input(column: Column, variable: str) -> Input:
    texts = (text for spelled in column.spellings.values() for text in spelled)
    return Input(
        column.name,
        column.kind,
        variable,
        column.position,
        (
            column.missing_words[len(MISSING_NUMBER) :]
            if isinstance(column, Number)
            else ()
        ),
        column.missing_numbers if isinstance(column, Number) else (),
        not any(is_number(text) or text in NULL_TEXTS for text in texts),
    )


def _checks(
    conditions: Iterable[Condition], inputs: dict[str, Input], used: set[str]
) -> list[Check]:
    checks = []
    for condition in conditions:
        column = inputs[condition.column.name]
        used.add(column.name)
        if column.kind == "number":
            low, high = condition.ends
            kinds = ("present", "at_most") if low is None else ("above", "between")
            checks.append(Check(kinds[high is not None], column, [], low, high))
            continue
        values = condition.spellings
        kind = "equals" if len(values) == 1 else "one_of"
        if column.kind == "boolean" and values:
            truth = "true" if is_true(values[0]) else "false"
            kind = truth if len(condition.test) == 1 else "known"
        checks.append(Check(kind, column, values, None, None))
    return checks


def _vocabulary(model: Model, columns: list[Input]) -> Context:
    """What the helpers that read cells need to know."""
    names = {column.name for column in columns}
    words = boolean_words(model.columns)
    return {
        "columns": columns,
        "kinds": {column.kind for column in columns},
        "true_words": words[True],
        "false_words": words[False],
        "missing_words": MISSING_NUMBER,
        "null_texts": NULL_TEXTS,
        "number_pattern": NUMBER_PATTERN,
        "has_markers": any(c.missing_words or c.missing_numbers for c in columns),
        "formatted": [
            c.name
            for c in model.columns
            if isinstance(c, Number) and c.format and c.name in names
        ],
    }
