"""A model as functions, statement by statement, before any language's syntax.

A function is a flat list of statements, each with its depth:

    depth 0   if outlook == "sunny":         opens a block
    depth 1       if windy: return "no"      has checks and a result
    depth 1       return "yes"               has no checks, and so ends its block
    depth 0   return part_1(humidity)        has a call in place of a result

A model has one *part*, a tree or a list of rules, unless it is a sum of many. A *block* is
the nested ifs that become one function. BLANK is the category of a missing cell.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

from id3gen.lower.blocks import Block, Call, lines
from id3gen.model.categories import Boolean
from id3gen.model.column import BLANK, Column
from id3gen.model.conditions import Condition
from id3gen.model.model import Model, Rule
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.naming import Naming


class Check(NamedTuple):
    """A test on one column. Users' templates read its `values`, or its `low` and `high`."""

    column: Input
    condition: Condition

    @property
    def values(self) -> list[str]:
        return [] if self.column.source.is_numeric else self.condition.spellings

    @property
    def low(self) -> float | None:
        return self.condition.ends[0] if self.column.source.is_numeric else None

    @property
    def high(self) -> float | None:
        return self.condition.ends[1] if self.column.source.is_numeric else None


class Explained(NamedTuple):
    """What a leaf gives under --explain."""

    rule: Rule
    direct: tuple[Condition, ...] | None = ()
    """What a row must pass to have come by no fallback. None if no row can."""


class Statement(NamedTuple):
    depth: int
    checks: list[Check]
    opens: bool
    result: Any = None
    call: "Function | None" = None
    source_row: int = 0

    @property
    def has_no_answer(self) -> bool:
        return self.result is None and not self.opens and self.call is None


@dataclass(eq=False)
class Function:
    number: int
    """Its number among the functions of its kind."""
    kind: str = "part"
    """`tree` or `rule` if a sum adds its result, and `part` for any other function."""
    inputs: list[Input] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)

    @cached_property
    def size(self) -> int:
        """The number of its statements, plus that of the values which they test."""
        checks = (check for statement in self.statements for check in statement.checks)
        return len(self.statements) + sum(len(c.condition.test) for c in checks)


@dataclass(frozen=True)
class Program:
    entry: Function
    """The function that a caller calls. A sum's has no statements, since it only adds."""
    parts: list[list[Function]]
    """For each part of the model, its top function and then those that it calls.

    The top function of a single tree or list is the entry point itself.
    """
    inputs: Mapping[str, Input]
    """The columns that make a difference, and what those are derived from."""

    @property
    def columns(self) -> list[Input]:
        """The columns that a row must have."""
        return [column for column in self.inputs.values() if not column.sources]

    @property
    def functions(self) -> list[Function]:
        """The functions of all the parts, each after its caller."""
        return [function for functions in self.parts for function in functions]

    @cached_property
    def size(self) -> int:
        return sum(function.size for function in self.functions)

    @cached_property
    def can_fail(self) -> bool:
        """Whether some rows have no answer."""
        return any(s.has_no_answer for f in self.functions for s in f.statements)

    def checks(self, conditions: Iterable[Condition]) -> list[Check]:
        return [Check(self.inputs[c.column.name], c) for c in conditions]


def build_program(
    model: Model,
    parts: list[list[Block]],
    naming: Naming,
    name: str,
    is_read_as_text: Callable[[Boolean], bool] = lambda column: False,
) -> Program:
    """Return the program whose entry point is `name`.

    For each part of the model, `parts` has its top block and then those that it calls.
    """
    conditions = {block: _conditions_in(block) for blocks in parts for block in blocks}
    every_condition = list(chain(*conditions.values()))
    columns = _columns_to_read(model, every_condition)
    inputs = _inputs(columns, naming, name, is_read_as_text)

    # The entry point has the number 0, and the functions cut from parts count on from it.
    numbers = count(start=1)
    addend_kind = "rule" if model.method == "table" else "tree"
    functions_by_part = []
    for part_number, blocks in enumerate(parts, start=1):
        top = Function(part_number, addend_kind) if model.sum else Function(0)
        functions = [top, *(Function(next(numbers)) for _ in blocks[1:])]
        # Callees are filled in first, since a caller must also take what they need.
        for function, block in reversed(list(zip(functions, blocks))):
            function.statements = _statements(block, functions, inputs)
            callees = (s.call for s in function.statements if s.call)
            function.inputs = _needed(inputs, conditions[block], callees)
        functions_by_part.append(functions)

    if model.sum:
        entry = Function(0, inputs=_needed(inputs, every_condition, callees=[]))
    else:
        entry = functions_by_part[0][0]
    return Program(entry, functions_by_part, inputs)


def _inputs(
    columns: list[Column],
    naming: Naming,
    function: str,
    is_read_as_text: Callable[[Boolean], bool],
) -> dict[str, Input]:
    """Return an `Input` for each column by its name, each with a variable of its own."""
    variables = naming.variables({c.name: c.position for c in columns}, function)
    inputs = {}
    for column in columns:
        is_truth = isinstance(column, Boolean) and is_read_as_text(column)
        reader = "truth" if is_truth else column.kind
        sources = tuple(variables[source] for source in column.sources)
        inputs[column.name] = Input(column, variables[column.name], reader, sources)
    return inputs


def _statements(
    block: Block, callees: list[Function], inputs: Mapping[str, Input]
) -> list[Statement]:
    """Return a block's lines as statements. A `Call` holds an index into `callees`."""
    statements = []
    for depth, conditions, result, opens, source_row in lines(block):
        call = None
        if isinstance(result, Call):
            call = callees[result.function]
            result = None
        checks = [Check(inputs[c.column.name], c) for c in conditions]
        statements.append(Statement(depth, checks, opens, result, call, source_row))
    return statements


def _needed(
    inputs: Mapping[str, Input],
    conditions: list[Condition],
    callees: Iterable[Function],
) -> list[Input]:
    """Return the inputs that the conditions test or the callees take, in reading order."""
    names = {condition.column.name for condition in conditions}
    for callee in callees:
        names.update(column.name for column in callee.inputs)
    return [column for name, column in inputs.items() if name in names]


def _conditions_in(root: Block) -> list[Condition]:
    """Return every condition in a block and the blocks inside it.

    Under --explain, a leaf has conditions too, which tell if a value on its way was missing.
    """
    found: list[Condition] = []
    for block in root.walk():
        for arm in block.arms:
            found += arm.conditions
        if isinstance(block.default, Explained) and block.default.direct:
            found += block.default.direct
    return found


def _columns_to_read(model: Model, conditions: list[Condition]) -> list[Column]:
    """Return the tested columns and their sources, with the derived ones last.

    A column keeps its category for missing cells only if some condition tests for that.
    """
    names = {condition.column.name for condition in conditions}
    for column in model.columns:
        if column.name in names:
            names.update(column.sources)
    tests_blank = {c.column.name for c in conditions if BLANK in c.test}
    columns = [
        column if column.name in tests_blank else without_blank(column)
        for column in model.columns
        if column.name in names
    ]
    return sorted(columns, key=lambda column: bool(column.sources))


def without_blank(column: Column) -> Column:
    """Return the column without its category for missing cells."""
    spellings = dict(column.spellings)
    spellings.pop(BLANK, None)
    return replace(column, spellings=spellings)
