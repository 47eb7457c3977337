"""The versioned JSON file of a model, with one column, node or rule on each line.

The classes here mirror the file, so msgspec checks its keys and types. Columns, results
and the recipe are saved as the fields of their dataclasses that are not at their default.

A *record* is an object as the file holds it. A *part* is a tree or a list of rules, and a
*result* is a column that the model predicts. `require` raises a ValueError unless its
condition holds, and `within` adds to that message where in the file the fault lies.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

import msgspec

from id3gen.errors import Id3genError, listed
from id3gen.model.building import collector_paused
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
from id3gen.model.validation import part_name, require, validate, within

FORMAT = "id3gen-model"
VERSION = 4

_COLUMNS = {kind.kind: kind for kind in (Category, Boolean, Number, Date)}
_OBJECTIVES = {kind.kind: kind for kind in (Classes, Amounts)}
_LIMITS = {">": "above", ">=": "at_least", "<": "below", "<=": "at_most"}
# What reading a file that is not as it should be may raise, in a migration above all.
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


class _Header(msgspec.Struct):
    format: Any = None
    version: int | None = None


def dumps(model: Model) -> str:
    """Return the text of the model's file."""
    file = _File(
        format=FORMAT,
        version=VERSION,
        method=model.method,
        recipe=_changed_fields(model.recipe),
        results=[
            {"name": name, "kind": objective.kind} | _changed_fields(objective)
            for name, objective in model.results
        ],
        columns=list(map(_column_record, model.columns)),
        monotone=dict(model.monotone),
        sum=_changed_fields(model.sum) if model.sum else None,
        parts=list(map(_part_record, model.parts)),
    )
    return _laid_out(msgspec.to_builtins(file), margin="") + "\n"


def _laid_out(record: dict[str, Any], margin: str) -> str:
    """Return JSON with each key on a line, and each item of a key's list too.

    `margin` is the indentation of the object's own braces.
    """
    inner = margin + "    "
    lines = []
    for key, value in record.items():
        if not (isinstance(value, list) and value):
            lines.append(f'{margin}  "{key}": {_encode(value)}')
            continue
        if key == "parts":
            items = [inner + _laid_out(part, inner) for part in value]
        else:
            items = [inner + _encode(item) for item in value]
        body = ",\n".join(items)
        lines.append(f'{margin}  "{key}": [\n{body}\n{margin}  ]')
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"


def _changed_fields(instance: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that do not have their default."""
    record = {}
    for field in fields(instance):
        value = getattr(instance, field.name)
        factory = field.default_factory
        default = factory() if callable(factory) else field.default
        if value != default:
            is_nested = is_dataclass(value)
            record[field.name] = _changed_fields(value) if is_nested else value
    return record


def _column_record(column: Column) -> dict[str, Any]:
    record = {"kind": column.kind} | _changed_fields(column)
    if isinstance(column, Derived):
        # Its kind, such as "weekday", implies both its operator and its values.
        del record["operator"]
        record.pop("spellings", None)
    return record


def _part_record(part: Part) -> _Part:
    """Return a tree as its nodes, or a list as its leaves with their conditions."""
    nodes = [_node_record(index, node) for index, node in enumerate(part.nodes)]
    if isinstance(part, DecisionTree):
        return _Part(part.score, nodes=nodes)
    for record, conditions in zip(nodes, part.conditions):
        record.when = tuple(map(_condition_record, conditions))
    return _Part(part.score, rules=nodes)


def _node_record(index: int, node: Node) -> _Node:
    record = _Node(index, node.rule, node.source_row, answer=node.answer)
    if node.column:
        record.column = node.column.name
        record.branches = tuple(_branch_record(node.column, b) for b in node.branches)
        record.otherwise = node.otherwise
    if node.stats:
        record.rows, record.sums, record.probabilities = node.stats
    return record


def _branch_record(column: Column, branch: Branch) -> _Branch:
    test, child = branch
    if isinstance(test, Interval):
        return _Branch(**_limits(column, test), to=child)
    return _Branch(values=column.in_order(test), to=child)


def _condition_record(condition: Condition) -> _Condition:
    """Return a rule's condition as ranges, or as categories `in` or `not_in`."""
    column, takes_missing = condition.column, condition.takes_missing
    if column.is_numeric:
        ranges = tuple(_Range(**_limits(column, span)) for span in condition.intervals)
        return _Condition(column.name, ranges=ranges, or_missing=takes_missing)
    values = column.in_order(condition.test)
    # A condition that missing values meet lists the categories that fail it.
    if takes_missing:
        return _Condition(column.name, not_in=values)
    return _Condition(column.name, values)


def _limits(column: Column, span: Interval) -> dict[str, Any]:
    """Return an interval as the keys of a `_Range`, such as {"below": 18}."""
    comparisons = column.comparisons(span)
    return {_LIMITS[sign]: column.cell_for(limit) for sign, limit in comparisons}


def loads(text: str, source: str) -> Model:
    """Return the model in a file of any released version. Messages call it `source`."""
    try:
        with collector_paused():
            model = _read_model(_current_file(text, source))
            validate(model)
        return model
    except Id3genError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Id3genError(
            f"{source} is a damaged model: {reason}. Mend it, or train it again."
        ) from error


def _current_file(text: str, source: str) -> _File:
    """Decode the text, and migrate it to the current version."""
    is_object = text.lstrip().startswith("{")
    header = msgspec.json.decode(text, type=_Header) if is_object else _Header()
    if header.format != FORMAT:
        raise Id3genError(
            f"{source} is not an id3gen model. `id3gen train DATA -o FILE` makes one."
        )
    if header.version is None or header.version < 1:
        raise ValueError("it needs a version of 1 or more")
    if header.version > VERSION:
        raise Id3genError(
            f"{source} is a model of format version {header.version}, and this"
            f" id3gen reads up to version {VERSION}. Upgrade id3gen."
        )
    if header.version == VERSION:
        return msgspec.json.decode(text, type=_File)

    record = msgspec.json.decode(text)
    for version in range(header.version, VERSION):
        record = MIGRATIONS[version](record)
    return msgspec.convert(record, _File)


def _read_model(file: _File) -> Model:
    """Return the model that a decoded file holds, before it is validated."""
    columns = tuple(map(_read_column, file.columns))
    results = tuple(map(_read_result, file.results))
    require(results, "it has no result")
    with within("the sum"):
        summing = None if file.sum is None else _read_dataclass(Sum, file.sum)
    with within("the recipe"):
        recipe = _read_dataclass(Recipe, file.recipe)

    by_name = {column.name: column for column in columns}
    # The leaves of a sum hold amounts to add, even if its result is a class.
    answer_types = [float] if summing else [r.objective.answer_type for r in results]
    parts = []
    for index, record in enumerate(file.parts):
        with within(part_name(index, len(file.parts))):
            parts.append(_read_part(record, by_name, answer_types))

    monotone = tuple(file.monotone.items())
    return Model(results, columns, tuple(parts), file.method, summing, monotone, recipe)


def _read_result(record: dict[str, Any]) -> Result:
    """Return a result: its name, and its classes or amounts. This changes `record`."""
    name = record.pop("name", None)
    require(isinstance(name, str), "a result has no name")
    with within(f"result {name!r}"):
        kind = record.pop("kind", None)
        require(kind in _OBJECTIVES, f"the kind must be one of {listed(_OBJECTIVES)}")
        return Result(name, _read_dataclass(_OBJECTIVES[kind], record))


def _read_column(record: dict[str, Any]) -> Any:
    """Return a column of the class that its "kind" names. This changes `record`."""
    require("name" in record, "a column has no name")
    with within(f"column {record['name']!r}"):
        kind, kinds = record.pop("kind", None), [*_COLUMNS, *OPERATORS]
        require(kind in kinds, f"the kind must be one of {listed(kinds, len(kinds))}")
        # An operator, such as "weekday", derives a column from dates.
        if kind in OPERATORS:
            return _read_dataclass(Derived, record | {"operator": kind})
        return _read_dataclass(_COLUMNS[kind], record)


def _read_dataclass(kind: Any, record: dict[str, Any]) -> Any:
    """Return an instance of the dataclass `kind`, and refuse any unknown key.

    msgspec alone would ignore such a key.
    """
    known = {field.name for field in fields(kind)}
    for key in record:
        require(key in known, f"the key {key!r} is unknown")
    return msgspec.convert(record, kind)


def _read_part(
    record: _Part, columns: Mapping[str, Column], types: Sequence[type]
) -> Part:
    """Return a tree or a list of rules. `types` has the type of each result's answers."""
    require(None in (record.nodes, record.rules), "a part has both nodes and rules")
    records = record.nodes or record.rules or []
    require(records, "a part has neither nodes nor rules")

    nodes, conditions = [], []
    # A list's last rule takes all other rows, so it has no conditions.
    n_with_conditions = len(records) - 1 if record.rules else 0
    for index, node in enumerate(records):
        try:
            require(node.id == index, "the id is out of order")
            nodes.append(_read_node(node, columns, types))
            if index < n_with_conditions:
                require(node.when, "a rule that is not the last needs a `when`")
                conditions.append(tuple(_read_condition(w, columns) for w in node.when))
            else:
                require(not node.when, "only a list's earlier rules can have a `when`")
        except ValueError as error:
            raise ValueError(f"at node {index}, {error}") from error

    if record.nodes:
        return DecisionTree(tuple(nodes), record.score)
    return RuleList(tuple(conditions), tuple(nodes), record.score)


def _read_node(
    record: _Node, columns: Mapping[str, Column], types: Sequence[type]
) -> Node:
    """Return a split if the record names a column, and else a leaf."""
    stats = None
    if record.rows or record.sums or record.probabilities:
        stats = Stats(record.rows, record.sums, record.probabilities)

    if record.column is not None:
        column = _column_named(record.column, columns)
        branches = tuple(Branch(_read_test(b, column), b.to) for b in record.branches)
        return Node(None, stats, column, branches, record.otherwise)

    require(not record.branches, "there are branches, but no column")
    answer = record.answer
    if isinstance(answer, tuple):
        require(len(answer) == len(types), "the answer needs one value for each result")
        answer = tuple(map(_typed, answer, types))
    else:
        answer = _typed(answer, types[0])
    return Node(answer, stats, rule=record.rule, source_row=record.source_row)


def _column_named(name: str, columns: Mapping[str, Column]) -> Column:
    if name not in columns:
        raise ValueError(f"{name!r} is none of the model's columns")
    return columns[name]


def _typed(value: Label | float | None, kind: type) -> Label | float | None:
    """Return 3 as 3.0 if `kind` is float, since people leave the decimals off."""
    return float(value) if kind is float and type(value) is int else value


def _read_test(record: _Branch, column: Column) -> Test:
    """Return a branch's test: its set of categories, or else its interval."""
    interval = _read_interval(record, column)
    if record.values is None:
        return interval
    require(interval == Interval(), "a branch has both a list of values and a limit")
    return frozenset(record.values)


def _read_condition(record: _Condition, columns: Mapping[str, Column]) -> Condition:
    """Return a rule's condition, which has one of `in`, `not_in` and `ranges`."""
    column = _column_named(record.column, columns)
    has_ranges = bool(record.ranges) or record.or_missing
    forms = [record.values is not None, record.not_in is not None, has_ranges]
    require(
        forms.count(True) == 1,
        f"the condition on {column.name!r} needs just one of in, not_in and ranges",
    )
    if record.values is not None:
        return Condition(column, frozenset(record.values))
    if record.not_in is not None:
        return Condition(column, frozenset(record.not_in), takes_missing=True)
    intervals = [_read_interval(span, column) for span in record.ranges]
    # With no range, only a missing value fits. NO_NUMBER is the empty interval.
    first, *others = intervals or [NO_NUMBER]
    return Condition(column, first, record.or_missing, tuple(others))


def _read_interval(record: _Range, column: Column) -> Interval:
    """Return a range as an interval, which always means `low < x <= high`.

    So `at_least: 18` becomes "above the value just before 18", and `below` likewise.
    """
    low, high = -math.inf, math.inf
    if record.above is not None:
        low = _read_limit(record.above, column)
    if record.at_least is not None:
        low = max(low, column.before(_read_limit(record.at_least, column)))
    if record.at_most is not None:
        high = _read_limit(record.at_most, column)
    if record.below is not None:
        high = min(high, column.before(_read_limit(record.below, column)))
    return Interval(low, high)


def _read_limit(limit: float | date, column: Column) -> float:
    """Return a range's limit as a number, which for a date is its days since 1970."""
    if isinstance(limit, date):
        if column.kind != Date.kind:
            raise ValueError(f"{column.name!r} cannot have the date {limit} as a limit")
        return day_number(limit)
    if column.kind == Date.kind:
        raise ValueError(f"{column.name!r} needs a date as its limit, not {limit}")
    return limit
