"""Runs SQL on two scratch tables: one typed, and one of text as a CSV import leaves it."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from id3gen.model.column import Column
from id3gen.model.tree import Rule
from id3gen.targets.sql import literals as sql_literals
from id3gen.targets.sql.conditions import database_name
from id3gen.targets.sql.statement import outputs_of
from id3gen.verify.engines import ROW_NUMBER, TABLE, Scratch, engine_for
from id3gen.verify.probes import Row
from id3gen.verify.sql_text import Statement, parse
from id3gen.verify.trial import ArtifactFailed, Subject, Trial

_TYPED = {"number": "double", "boolean": "boolean", "category": "text"}
_HOLDS = {"double": float, "boolean": bool, "text": str}
_ONLY_EXPRESSIONS = "Only its expressions ran; --db with --table runs its SELECT."


def trials(subject: Subject, engine_name: str) -> list[Trial]:
    engine, style = engine_for(engine_name, subject.database), subject.style
    columns, is_portable = subject.model.columns, style.dialect is None
    statement = parse(subject.text, style)
    select = f"SELECT {ROW_NUMBER}, {select_list(statement, subject)} FROM {TABLE}"
    note = _ONLY_EXPRESSIONS if subject.is_file and statement.select else ""

    def is_storable(number: float) -> bool:
        if engine_name == "mysql":
            return math.isfinite(number)
        if math.isnan(number):
            return not style.trust_types
        return math.isfinite(number) or not is_portable

    def holds(kind: str, cell: Any) -> bool:
        if type(cell) is float:
            return (
                is_storable(cell)
                if kind == "double"
                else kind not in _HOLDS and _can_be_spelled(cell)
            )
        return cell is None or kind not in _HOLDS or type(cell) is _HOLDS[kind]

    def trial(types: dict[str, str]) -> Trial:
        kinds = [types[column.kind] for column in columns]
        names = [database_name(column.name, style) for column in columns]

        def accepts(row: Row) -> bool:
            return all(holds(kind, cell) for kind, cell in zip(kinds, row.values()))

        def run(rows: Sequence[Row]) -> list[Any]:
            cells = [
                (
                    _spelled(column, rows)
                    if kind not in _HOLDS
                    else [r[column.name] for r in rows]
                )
                for column, kind in zip(columns, kinds)
            ]
            stored = ["text" if kind == "spelled" else kind for kind in kinds]
            table = Scratch(
                {ROW_NUMBER: "integer", **dict(zip(names, stored))},
                list(zip(range(len(rows)), *cells)),
            )
            return [
                answer_of(row[1:]) for row in sorted(map(tuple, engine(table, select)))
            ]

        return Trial(run, accepts, expectation(subject), note=note)

    if style.trust_types:
        return [trial(_TYPED)]
    text = dict.fromkeys(_TYPED, "spelled" if is_portable else "caseless")
    if is_portable and engine_name != "sqlite":
        text["number"] = "double"  # There the portable text fails, loudly, on text.
    return [trial(_TYPED), trial(text)]


def select_list(statement: Statement, subject: Subject) -> str:
    found = statement.expressions
    if len(found) != len(outputs_of(subject.model, subject.style)):
        raise ArtifactFailed(f"it has {len(found)} outputs: name each with --output")
    return "\n, ".join(found) + "\n"


def expectation(subject: Subject) -> Callable[[Rule, bool], Any]:
    outputs = outputs_of(subject.model, subject.style)
    return lambda rule, fell_back: answer_of(
        [output.report(rule) for output in outputs]
    )


def answer_of(cells: Sequence[Any]) -> Any:
    answers = tuple(
        float(cell) if isinstance(cell, Decimal) else cell for cell in cells
    )
    return answers[0] if len(answers) == 1 else answers


def _can_be_spelled(number: float) -> bool:
    # Before 3.47, SQLite misreads text with an extreme exponent whatever its digits.
    return math.isnan(number) or number == 0 or 1e-280 < abs(number) < math.inf


def _spelled(column: Column, rows: Sequence[Row]) -> list[str | None]:
    """The column as a CSV file would have it."""
    spell = cache(sql_literals.sqlite_number)

    def text(cell: Any) -> str | None:
        if cell is None or isinstance(cell, str):
            return cell
        if not isinstance(cell, float):
            return str(int(cell) if column.kind == "number" else cell)
        if column.kind != "number" or math.isnan(cell):
            return "" if math.isnan(cell) else repr(cell)
        return spell(cell)

    return [text(row[column.name]) for row in rows]
