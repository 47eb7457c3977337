"""The versioned JSON file of a model, with one column, node or rule on each line."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

import msgspec

from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean, Category
from id3gen.model.column import Column, Interval, Test
from id3gen.model.conditions import NO_NUMBER, Condition
from id3gen.model.dates import OPERATORS, Date, Derived, day_number
from id3gen.model.migrations import MIGRATIONS
from id3gen.model.model import Direction, Method, Model, Recipe, Result
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Classes, Label
from id3gen.model.parts import Branch, DecisionTree, Node, Part, RuleList, Stats
from id3gen.model.sums import Sum
from id3gen.model.validation import require, validate

FORMAT = "id3gen-model"
VERSION = 4

_COLUMNS = {kind.kind: kind for kind in (Category, Boolean, Number, Date)}
_OBJECTIVES = {kind.kind: kind for kind in (Classes, Amounts)}
_LIMITS = {">": "above", ">=": "at_least", "<": "below", "<=": "at_most"}
_SIGNS_OF_DAMAGE = (
    AttributeError,
    KeyError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class _Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """People edit these by hand, so a misspelled key must not pass."""


class _Range(_Record, kw_only=True):
    above: float | date | None = None
    at_least: float | date | None = None
    below: float | date | None = None
    at_most: float | date | None = None


class _Branch(_Range, kw_only=True):
    values: list[str] | None = msgspec.field(default=None, name="in")
    to: int


class _Condition(_Record):
    column: str
    values: list[str] | None = msgspec.field(default=None, name="in")
    not_in: list[str] | None = None
    ranges: tuple[_Range, ...] = ()
    or_missing: bool = False


class _Node(_Record):
    id: int
    rule: int = 0
    source_row: int = 0
    when: tuple[_Condition, ...] = ()
    answer: Label | float | tuple[Label | float | None, ...] | None = None
    column: str | None = None
    branches: tuple[_Branch, ...] = ()
    otherwise: int = 0
    rows: int | float = 0
    sums: tuple[int | float, ...] = ()
    probabilities: tuple[float, ...] = ()


class _Part(_Record):
    """A tree has nodes, and a list has rules, the last of which has no `when`."""

    score: int = 0
    nodes: list[_Node] | None = None
    rules: list[_Node] | None = None


class _File(_Record, kw_only=True):
    format: str
    version: int
    method: Method
    recipe: dict[str, Any] = msgspec.field(default_factory=dict)
    results: list[dict[str, Any]]
    columns: list[dict[str, Any]]
    monotone: dict[str, Direction] = msgspec.field(default_factory=dict)
    sum: dict[str, Any] | None = None
    parts: list[_Part]


def dumps(model: Model) -> str:
    file = _File(
        format=FORMAT,
        version=VERSION,
        method=model.method,
        recipe=_changed(model.recipe),
        results=[
            {"name": name, "kind": objective.kind} | _changed(objective)
            for name, objective in model.results
        ],
        columns=list(map(_column_record, model.columns)),
        monotone=dict(model.monotone),
        sum=_changed(model.sum) if model.sum else None,
        parts=list(map(_part_record, model.parts)),
    )
    return _laid_out(msgspec.to_builtins(file), "") + "\n"


def _laid_out(record: dict[str, Any], margin: str) -> str:
    """Each key on a line, and each item of its list too."""
    lines, inner = [], margin + "    "
    for key, value in record.items():
        if isinstance(value, list) and value:
            items = (
                _laid_out(v, inner) if key == "parts" else _encode(v) for v in value
            )
            text = (
                "[" + ",".join(f"\n{inner}{item}" for item in items) + f"\n{margin}  ]"
            )
        else:
            text = _encode(value)
        lines.append(f'{margin}  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"


def loads(text: str, source: str) -> Model:
    try:
        record = msgspec.json.decode(text) if text.lstrip().startswith("{") else {}
        if record.get("format") != FORMAT:
            raise Id3genError(
                f"{source} is not an id3gen model. `id3gen train DATA -o FILE` makes one."
            )
        if record["version"] > VERSION:
            raise Id3genError(
                f"{source} is a model of format version {record['version']}, and this"
                f" id3gen reads up to version {VERSION}. Upgrade id3gen."
            )
        for version in range(record["version"], VERSION):
            record = MIGRATIONS[version](record)
        validate(model := _model(msgspec.convert(record, _File)))
        return model
    except Id3genError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Id3genError(
            f"{source} is a damaged model: {reason}. Mend it, or train it again."
        ) from error


def _changed(given: Any) -> dict[str, Any]:
    """A dataclass's fields, less those that have their default."""
    record = {}
    for field in fields(given):
        value = getattr(given, field.name)
        factory = field.default_factory
        if value != (factory() if callable(factory) else field.default):
            record[field.name] = _changed(value) if is_dataclass(value) else value
    return record


def _column_record(column: Column) -> dict[str, Any]:
    record = {"kind": column.kind} | _changed(column)
    implied = ("operator", "spellings") if column.sources else ()
    return {key: value for key, value in record.items() if key not in implied}


def _part_record(part: Part) -> _Part:
    nodes = [_node_record(index, node) for index, node in enumerate(part.nodes)]
    if isinstance(part, DecisionTree):
        return _Part(part.score, nodes=nodes)
    for record, conditions in zip(nodes, part.conditions):
        record.when = tuple(map(_condition_record, conditions))
    return _Part(part.score, rules=nodes)


def _node_record(index: int, node: Node) -> _Node:
    column = node.column
    branches = [_branch_record(column, b) for b in node.branches] if column else []
    return _Node(
        index,
        node.rule,
        node.source_row,
        (),
        node.answer,
        column.name if column else None,
        tuple(branches),
        node.otherwise,
        *node.stats or (),
    )


def _branch_record(column: Column, branch: Branch) -> _Branch:
    test, child = branch
    if isinstance(test, Interval):
        return _Branch(**_limits(column, test), to=child)
    return _Branch(values=column.in_order(test), to=child)


def _condition_record(condition: Condition) -> _Condition:
    column, takes_missing = condition.column, condition.takes_missing
    if column.is_numeric:
        ranges = tuple(_Range(**_limits(column, span)) for span in condition.intervals)
        return _Condition(column.name, ranges=ranges, or_missing=takes_missing)
    values = column.in_order(condition.test)
    if takes_missing:
        return _Condition(column.name, not_in=values)
    return _Condition(column.name, values)


def _limits(column: Column, span: Interval) -> dict[str, Any]:
    return {_LIMITS[sign]: column.cell_for(v) for sign, v in column.comparisons(span)}


def _model(file: _File) -> Model:
    columns = tuple(map(_column, file.columns))
    results = tuple(
        Result(own.pop("name"), _filled(_OBJECTIVES[own.pop("kind")], own))
        for own in file.results
    )
    by_name = {column.name: column for column in columns}
    types = [result.objective.answer_type for result in results]
    is_sum = file.sum is not None
    return Model(
        results,
        columns,
        tuple(_part(own, by_name, [float] if is_sum else types) for own in file.parts),
        file.method,
        None if file.sum is None else _filled(Sum, file.sum),
        tuple(file.monotone.items()),
        _filled(Recipe, file.recipe),
    )


def _column(record: dict[str, Any]) -> Any:
    if (kind := record.pop("kind")) in OPERATORS:
        return _filled(Derived, record | {"operator": kind})
    return _filled(_COLUMNS[kind], record)


def _filled(kind: Any, record: dict[str, Any]) -> Any:
    unknown = record.keys() - {field.name for field in fields(kind)}
    require(not unknown, f"the key {min(unknown, default='')!r} is unknown")
    return msgspec.convert(record, kind)


def _part(record: _Part, columns: Mapping[str, Column], types: Sequence[type]) -> Part:
    records = record.nodes or record.rules or []
    require(records and None in (record.nodes, record.rules), "a part is not whole")
    for index, own in enumerate(records):
        require(own.id == index, f"node {index} is out of order")
        is_rule = bool(record.rules) and own is not records[-1]
        require(bool(own.when) == is_rule, f"node {index} has its conditions wrong")
    nodes = tuple(_node(own, columns, types) for own in records)
    if record.nodes:
        return DecisionTree(nodes, record.score)
    conditions = tuple(
        tuple(_condition(when, columns[when.column]) for when in own.when)
        for own in records[:-1]
    )
    return RuleList(conditions, nodes, record.score)


def _node(record: _Node, columns: Mapping[str, Column], types: Sequence[type]) -> Node:
    answer, column = record.answer, None
    if isinstance(answer, tuple):
        answer = tuple(_typed(*pair) for pair in zip(answer, types, strict=True))
    else:
        answer = _typed(answer, types[0])
    branches: tuple[Branch, ...] = ()
    if record.column is not None or record.branches:
        column = columns[str(record.column)]
        branches = tuple(Branch(_test(b, column), b.to) for b in record.branches)
    stats = Stats(record.rows, record.sums, record.probabilities)
    rest = record.otherwise, record.rule, record.source_row
    return Node(answer, stats if any(stats) else None, column, branches, *rest)


def _typed(value: Label | float | None, kind: type) -> Label | float | None:
    """Whoever edits a file may write an amount without its point."""
    return float(value) if kind is float and type(value) is int else value


def _test(record: _Branch, column: Column) -> Test:
    span = _interval(record, column)
    if record.values is None:
        return span
    require(span == Interval(), "a limit is out of place")
    return frozenset(record.values)


def _condition(record: _Condition, column: Column) -> Condition:
    lists = [own for own in (record.values, record.not_in) if own is not None]
    is_range = bool(record.ranges or record.or_missing)
    require(len(lists) + is_range == 1, f"a condition on {column.name!r} is not whole")
    if lists:
        return Condition(column, frozenset(lists[0]), record.values is None)
    first, *rest = [_interval(own, column) for own in record.ranges] or [NO_NUMBER]
    return Condition(column, first, record.or_missing, tuple(rest))


def _interval(record: _Range, column: Column) -> Interval:
    limits = {}
    for key in _LIMITS.values():
        if (limit := getattr(record, key)) is not None:
            fits = isinstance(limit, date) == isinstance(column, Date)
            require(fits, f"{limit} is out of place")
            limits[key] = day_number(limit) if isinstance(limit, date) else limit
    low, high = limits.get("above", -math.inf), limits.get("at_most", math.inf)
    if "at_least" in limits:
        low = max(low, column.before(limits["at_least"]))
    if "below" in limits:
        high = min(high, column.before(limits["below"]))
    return Interval(low, high)
