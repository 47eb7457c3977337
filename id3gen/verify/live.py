"""Compares the SQL with the tree on the real rows of a user's table, read-only."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from id3gen.errors import Id3genError, counted
from id3gen.read.database import Database, connect
from id3gen.score.counting import drift_notes
from id3gen.targets.sql.names import database_name
from id3gen.verify.cases import cases_of
from id3gen.verify.report import Report
from id3gen.verify.rows import Row
from id3gen.verify.sql import answer_of, expectation, select_list
from id3gen.verify.sql_text import parse
from id3gen.verify.trial import ArtifactFailed, Subject


def compare_on_table(subject: Subject, table: str, report: Report) -> None:
    assert subject.database is not None
    model, expected, is_open = subject.model, expectation(subject), False
    unreadable: Counter[str] = Counter()
    readable: set[str] = set()

    def can_read(row: Row) -> bool:
        failures = unreadable.total()
        for column in model.inputs:
            try:
                if column.read(row[column.name]) is not None:
                    readable.add(column.name)
            except Id3genError:
                unreadable[column.name] += 1
        return unreadable.total() == failures

    try:
        with connect(subject.database) as database:
            source = database.table(table)
            header, is_open = database.column_names(source), True
            for batch in _answered_rows(subject, database, source, header):
                batch = [(row, got) for row, got in batch if can_read(row)]
                cases = cases_of(model, [row for row, _ in batch])
                for case, (row, got) in zip(cases, batch):
                    answer = expected(model.rules[case.leaf], case.fell_back)
                    report.compare(row, case.leaf, answer, got)
    except Id3genError as error:
        if not is_open:
            raise
        raise ArtifactFailed(
            f"{str(error).rstrip('.')}. If names differ, try --column-case lower, or"
            " --rename."
        ) from error
    notes = [
        f"{name!r} has {counted(rows, 'value')} that the tree cannot read, so it has no"
        " answer there."
        for name, rows in unreadable.items()
    ]
    if unreadable and not (report.rows and readable.issuperset(unreadable)):
        raise ArtifactFailed(" ".join(notes))
    if not report.rows:
        report.not_run = f"{table} has no rows"
    elif not unreadable:
        notes = drift_notes(model, subject.database, table, subject.style)
    report.notes += notes


def _answered_rows(
    subject: Subject, database: Database, source: str, header: list[str]
) -> Iterator[list[tuple[Row, Any]]]:
    """Batches of the table's rows, as training would read them, with the SQL's answers."""
    inputs, statement = subject.model.inputs, parse(subject.text, subject.style)
    if subject.is_file and statement.select:
        database.column_names(f"({statement.select}\n) AS artifact")
    places = [_place(database_name(c.name, subject.style), header) for c in inputs]
    kinds = database.column_types(source)
    values = [database.value(header[place], kinds[place]) for place in places]
    items = ", ".join([*values, select_list(statement, subject)])
    for fetched in database.fetch(f"SELECT {items} FROM {source} {statement.table}"):
        by_column = list(zip(*fetched))
        columns = {
            column.name: database.typed(cells, kinds[place])
            for column, place, cells in zip(inputs, places, by_column)
        }
        yield [
            (
                {name: cells[n] for name, cells in columns.items()},
                answer_of(row[len(inputs) :]),
            )
            for n, row in enumerate(fetched)
        ]


def _place(name: str, header: Sequence[str]) -> int:
    """Where the table has the column, in any case: a bare name may find it so."""
    if name in header:
        return header.index(name)
    for place, other in enumerate(header):
        if other.lower() == name.lower():
            return place
    raise Id3genError(f"The table has no such column as {name!r}")
