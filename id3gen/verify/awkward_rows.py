"""Rows that each have one awkward cell, in a column where misreading it would show.

An *awkward* cell is an untidy spelling of a value, such as `" GOLD"`, or a text that is no
value at all. A *case* is a row with the model's answer for it. The *probes* are the cases
of tidy rows that `verify` has already made, and the awkward cells are put into their rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from id3gen.errors import Id3genError
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import text_of
from id3gen.model.column import Column
from id3gen.model.model import Model
from id3gen.verify.awkward import awkward_cells, meaning
from id3gen.verify.trial import NO_RULE, Case, Row, cases_of

# A misread number or date may by chance get the right answer in one row, but not in four.
_ROWS_FOR_A_COLUMN = 4
# The probes that are searched for those rows.
_SEARCHED_PROBES = 400


class _Change(NamedTuple):
    """An awkward cell, put into a probe's row."""

    kind: str
    row: Row
    meant: Row | None
    """The same row with a plain cell of that value. None if it has no value."""
    as_unseen: Row | None
    """The same row with an unseen value, if a plain `=` would take the cell for one."""


def awkward_cases(model: Model, probes: Sequence[Case]) -> list[Case]:
    """Return a case for each kind of awkward cell in each column that is tried.

    Its expected answer is that of the tidy row that is meant, or none if none is meant.
    """
    changes = [
        change
        for column, rows in _rows_that_depend_on_each(model, probes)
        for change in _changes(column, rows)
    ]

    # The tidy rows are answered in one batch, and taken out below in the same order.
    plain_rows = [row for c in changes for row in (c.meant, c.as_unseen) if row]
    plain_cases = iter(cases_of(model, plain_rows))
    cases = []
    for change in changes:
        # The leaves of an awkward case are not used, so any will do.
        unanswered = Case(change.row, NO_RULE, probes[0].leaves)
        case = next(plain_cases) if change.meant else unanswered
        if_unseen = next(plain_cases) if change.as_unseen else None
        case = case._replace(row=change.row, awkward=change.kind, if_unseen=if_unseen)
        cases.append(case)
    return cases


def _rows_that_depend_on_each(
    model: Model, probes: Sequence[Case]
) -> Iterator[tuple[Column, list[Row]]]:
    """Yield columns, each with a few rows whose answer changes if its cell goes missing.

    A column's rows have different values in it, and are spread evenly over the probes.
    """
    columns = _columns_to_try(model)
    stride = len(probes) // _SEARCHED_PROBES + 1
    searched = probes[::stride]
    rows = [
        case.row | {column.name: column.cell_for(None)}
        for column in columns
        for case in searched
    ]
    # These are answered in one batch, and taken out below in the same order.
    without_cell = iter(cases_of(model, rows))

    for column in columns:
        row_by_value = {}
        for case in searched:
            if _outcome(case) != _outcome(next(without_cell)):
                row_by_value[column.read(case.row[column.name])] = case.row
        values = [value for value in row_by_value if awkward_cells(column, value)]
        step = max(len(values) // _ROWS_FOR_A_COLUMN, 1)
        chosen = values[::step][:_ROWS_FOR_A_COLUMN]
        yield column, [_plainest(model, row_by_value[value]) for value in chosen]


def _plainest(model: Model, row: Row) -> Row:
    """Return the row with each cell rewritten in the plainest way, such as 5.0 for " 5 "."""
    return {c.name: c.cell_for(c.read(row[c.name])) for c in model.inputs}


def _outcome(case: Case) -> tuple[Any, ...]:
    """Return what tells two answers apart: the label, and in a sum the probabilities too.

    The rule's number does not, since an artifact may merge leaves that have one label.
    """
    is_sum = case.rule.number == 0
    return case.rule.label, (case.rule.probabilities if is_sum else ())


def _columns_to_try(model: Model) -> list[Column]:
    """Return one tested input column from each group whose cells are read alike.

    One is enough, since they share their code, and each may cost an engine many queries.
    A derived column, such as a weekday, counts as its `sources`.
    """
    columns = {column.name: column for column in model.columns}
    by_way: dict[tuple[Any, ...], Column] = {}
    for name in model.tested:
        for source in columns[name].sources or [name]:
            by_way.setdefault(_way_of_reading(columns[source]), columns[source])
    return list(by_way.values())


def _way_of_reading(column: Column) -> tuple[Any, ...]:
    """Return a key that is equal for columns whose cells an artifact reads alike."""
    way: list[Any] = [column.kind, column.missing, column.gaps, column.database_type]
    for setting in ("format", "zone", "has_times", "refuses_numbers", "holds_codes"):
        way.append(getattr(column, setting, None))
    # Accents and digits each have near misses of their own.
    values = column.spellings
    way += [all(map(str.isascii, values)), any(map(str.isdecimal, values))]
    return tuple(way)


def _changes(column: Column, rows: list[Row]) -> Iterator[_Change]:
    """Yield each row with each awkward spelling of a missing cell and of its own value."""
    for row in rows:
        value = column.read(row[column.name])
        cells = awkward_cells(column, None) | awkward_cells(column, value)
        for kind, cell in cells.items():
            yield _changed(row, column, kind, cell)


def _changed(row: Row, column: Column, kind: str, cell: Any) -> _Change:
    """Return the row with an awkward cell in a column, and the tidy rows it may stand for."""
    try:
        meant = row | {column.name: column.cell_for(meaning(column, cell))}
    except Id3genError:
        meant = None

    as_unseen = None
    if isinstance(column, Category):
        is_refused_number = meant is None and column.refuses_numbers
        if _is_unseen_to_equals(column, cell) and not is_refused_number:
            as_unseen = row | {column.name: column.cell_for(None)}

    changed = row | {column.name: cell}
    return _Change(f"{kind} in {column.name!r}", changed, meant, as_unseen)


def _is_unseen_to_equals(column: Category, cell: Any) -> bool:
    """Return whether a plain `=` finds the cell among none of the column's spellings."""
    # A boolean is compared in lower case, and without the spaces that SQL's TRIM drops.
    if isinstance(column, Boolean) and not column.matches_exactly:
        exact = replace(column, matches_exactly=True)
        return exact.read(text_of(cell).strip(" ")) is None
    return column.read(cell) is None
