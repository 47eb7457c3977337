"""The versioned JSON file of a model, with one column or node on each line."""

import json
import math
from typing import Any, TypeVar, get_args

from id3gen.errors import Id3genError
from id3gen.model.contract import Column, Kind
from id3gen.model.tree import Branch, Interval, Label, Model, Node, Test
from id3gen.model.validation import require, validate

FORMAT = "id3gen-model"
VERSION = 1

T = TypeVar("T")


def dumps(model: Model) -> str:
    head = {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "label": model.label,
        "classes": model.classes,
    }
    lists = {
        "columns": [_column_record(column) for column in model.columns],
        "nodes": [_node_record(model, index) for index in range(len(model.nodes))],
    }
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    fields = [f'  "{key}": {encode(value)}' for key, value in head.items()]
    for key, records in lists.items():
        lines = ",".join(f"\n    {encode(record)}" for record in records)
        fields.append(f'  "{key}": [{lines}\n  ]')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def loads(text: str, source: str) -> Model:
    try:
        record = json.loads(text) if text.lstrip().startswith("{") else None
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise Id3genError(
                f"{source} is not an id3gen model. `id3gen train DATA -o FILE` makes one."
            )
        if _typed(record["version"], int) > VERSION:
            raise Id3genError(
                f"{source} is a model of format version {record['version']}, and this"
                f" id3gen reads up to version {VERSION}. Upgrade id3gen."
            )
        require(record["version"] == VERSION, "its version is unknown")
        model = _model(record)
        validate(model)
        return model
    except Id3genError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Id3genError(
            f"{source} is a damaged model: {reason}. Restore it, or train it again."
        ) from error


def _column_record(column: Column) -> dict[str, Any]:
    record = {"name": column.name, "kind": column.kind, "position": column.position}
    extras = {
        "spellings": dict(column.spellings),
        "missing": column.missing,
        "decimal": column.decimal,
        "unit": column.unit,
    }
    return record | {key: value for key, value in extras.items() if value}


def _node_record(model: Model, index: int) -> dict[str, Any]:
    node = model.nodes[index]
    record = {"id": index, "counts": node.counts, "label": model.classes[node.label]}
    if node.column is None:
        return record
    return record | {
        "column": node.column.name,
        "branches": [_test_record(test) | {"to": to} for test, to in node.branches],
        "otherwise": node.otherwise,
    }


def _test_record(test: Test) -> dict[str, Any]:
    if not isinstance(test, Interval):
        return {"in": sorted(test)}
    ends = {"above": test.low, "at_most": test.high}
    return {key: end for key, end in ends.items() if math.isfinite(end)}


def _model(record: dict[str, Any]) -> Model:
    classes = tuple(_typed(record["classes"], list))
    columns = tuple(_column(item) for item in _typed(record["columns"], list))
    by_name = {column.name: column for column in columns}
    positions = {label: position for position, label in enumerate(classes)}
    nodes = []
    for index, item in enumerate(_typed(record["nodes"], list)):
        require(item["id"] == index, f"node {index} is out of order")
        nodes.append(_node(item, by_name, positions))
    label, method = _typed(record["label"], str), _typed(record["method"], str)
    return Model(label, classes, columns, tuple(nodes), method)


def _column(record: dict[str, Any]) -> Column:
    require(record["kind"] in get_args(Kind), "a column's kind is unknown")
    require(record.get("decimal") in (None, ".", ","), "a decimal mark is unknown")
    spellings = _typed(record.get("spellings", {}), dict)
    return Column(
        _typed(record["name"], str),
        record["kind"],
        _typed(record["position"], int),
        {shown: _texts(texts) for shown, texts in spellings.items()},
        _texts(record.get("missing", [])),
        record.get("decimal"),
        _typed(record.get("unit", ""), str) or None,
    )


def _node(
    record: dict[str, Any], columns: dict[str, Column], classes: dict[Label, int]
) -> Node:
    counts = tuple(_finite(count) for count in _typed(record["counts"], list))
    label = classes[record["label"]]
    if not record.keys() & {"column", "branches", "otherwise"}:
        return Node(counts, label)
    branches = tuple(
        Branch(_test(item), _typed(item["to"], int))
        for item in _typed(record["branches"], list)
    )
    otherwise = _typed(record["otherwise"], int)
    return Node(counts, label, columns[record["column"]], branches, otherwise)


def _test(record: dict[str, Any]) -> Test:
    keys = _typed(record, dict).keys() - {"to"}
    if keys == {"in"}:
        return frozenset(_texts(record["in"]))
    require(keys <= {"above", "at_most"}, "a branch has an unknown test")
    return Interval(
        float(_finite(record["above"])) if "above" in keys else -math.inf,
        float(_finite(record["at_most"])) if "at_most" in keys else math.inf,
    )


def _typed(value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"{value!r:.40} is not of type {kind.__name__}")
    return value


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(_typed(text, str) for text in _typed(value, list))


def _finite(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise TypeError(f"{value!r:.40} is not a finite number")
    number: float = value
    return number
