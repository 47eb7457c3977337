"""The versioned JSON file of a model, with one column or node on each line."""

import json
import math
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

import msgspec

from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean, Category
from id3gen.model.column import Column
from id3gen.model.dates import Date, DaysBefore, Month, Weekday, day_number
from id3gen.model.intervals import Interval, Test
from id3gen.model.migrations import MIGRATIONS
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Answer, Classes
from id3gen.model.tree import Branch, Direction, Method, Model, Node, Stats
from id3gen.model.validation import require, validate

FORMAT = "id3gen-model"
VERSION = 2

_COLUMNS = {
    kind.kind: kind
    for kind in (Category, Boolean, Number, Date, Weekday, Month, DaysBefore)
}
_OBJECTIVES = {kind.kind: kind for kind in (Classes, Amounts)}
_LIMITS = {">": "above", ">=": "at_least", "<": "below", "<=": "at_most"}


class _Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """People edit these by hand, so a misspelled key must not pass."""


class _Branch(_Record, kw_only=True):
    values: list[str] | None = msgspec.field(default=None, name="in")
    above: float | date | None = None
    at_least: float | date | None = None
    below: float | date | None = None
    at_most: float | date | None = None
    to: int


class _Node(_Record):
    id: int
    rule: int = 0
    source_row: int = 0
    answer: Answer | None = None
    column: str | None = None
    branches: tuple[_Branch, ...] = ()
    otherwise: int = 0
    rows: int | float = 0
    sums: tuple[int | float, ...] = ()
    probabilities: tuple[float, ...] = ()


class _File(_Record):
    format: str
    version: int
    method: Method
    label: str
    objective: dict[str, Any]
    columns: list[dict[str, Any]]
    nodes: list[_Node]
    monotone: dict[str, Direction] = msgspec.field(default_factory=dict)


def dumps(model: Model) -> str:
    objective, *columns = (
        {"kind": part.kind} | _changed(part)
        for part in (model.objective, *model.columns)
    )
    nodes = [_node_record(index, node) for index, node in enumerate(model.nodes)]
    file = _File(FORMAT, VERSION, model.method, model.label, objective, columns, nodes)
    file.monotone = dict(model.monotone)
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    lines = []
    for key, value in msgspec.to_builtins(file).items():
        text = encode(value)
        if isinstance(value, list):
            text = "[" + ",".join(f"\n    {encode(item)}" for item in value) + "\n  ]"
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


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
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Id3genError(
            f"{source} is a damaged model: {reason}. Mend it, or train it again."
        ) from error


def _changed(part: Any) -> dict[str, Any]:
    """A dataclass's fields, less those that have their default."""
    record = {}
    for field in fields(part):
        value = getattr(part, field.name)
        factory = field.default_factory
        if value != (factory() if callable(factory) else field.default):
            record[field.name] = _changed(value) if is_dataclass(value) else value
    return record


def _node_record(index: int, node: Node) -> _Node:
    column = node.column
    branches = [_branch_record(column, b) for b in node.branches] if column else []
    return _Node(
        index,
        node.rule,
        node.source_row,
        node.answer,
        column.name if column else None,
        tuple(branches),
        node.otherwise,
        *node.stats or (),
    )


def _branch_record(column: Column, branch: Branch) -> _Branch:
    test, child = branch
    if not isinstance(test, Interval):
        return _Branch(values=column.in_order(test), to=child)
    limits = {_LIMITS[sign]: column.cell_for(v) for sign, v in column.comparisons(test)}
    return _Branch(**limits, to=child)


def _model(file: _File) -> Model:
    columns = tuple(_part(record, _COLUMNS) for record in file.columns)
    objective = _part(file.objective, _OBJECTIVES)
    by_name = {column.name: column for column in columns}
    nodes = []
    for index, record in enumerate(file.nodes):
        require(record.id == index, f"node {index} is out of order")
        nodes.append(_node(record, by_name, objective.answer_type))
    return Model(
        file.label,
        objective,
        columns,
        tuple(nodes),
        file.method,
        tuple(file.monotone.items()),
    )


def _part(record: dict[str, Any], kinds: dict[str, Any]) -> Any:
    kind = kinds[record["kind"]]
    unknown = record.keys() - {"kind", *(field.name for field in fields(kind))}
    require(not unknown, f"the key {min(unknown, default='')!r} is unknown")
    return msgspec.convert(record, kind)


def _node(record: _Node, columns: dict[str, Column], answer_type: type) -> Node:
    answer, column = record.answer, None
    if answer_type is float and type(answer) is int:
        answer = float(answer)
    branches: tuple[Branch, ...] = ()
    if record.column is not None or record.branches:
        column = columns[str(record.column)]
        branches = tuple(Branch(_test(b, column), b.to) for b in record.branches)
    stats = Stats(record.rows, record.sums, record.probabilities)
    rest = record.otherwise, record.rule, record.source_row
    return Node(answer, stats if record.sums else None, column, branches, *rest)


def _test(record: _Branch, column: Column) -> Test:
    limits = {}
    for key in _LIMITS.values():
        if (limit := getattr(record, key)) is not None:
            fits = isinstance(limit, date) == isinstance(column, Date)
            require(fits and record.values is None, f"{limit} is out of place")
            limits[key] = day_number(limit) if isinstance(limit, date) else limit
    if record.values is not None:
        return frozenset(record.values)
    low, high = limits.get("above", -math.inf), limits.get("at_most", math.inf)
    if "at_least" in limits:
        low = max(low, column.before(limits["at_least"]))
    if "below" in limits:
        high = min(high, column.before(limits["below"]))
    return Interval(low, high)
