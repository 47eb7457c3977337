"""Runs SQL in any of its forms on scratch tables of made-up rows.

A *scratch* table is a temporary one. A *trial* is one way to run the SQL, here on a table
of one set of column types. The *probes* are the rows that try each test of the model.
The *dialect* is what the SQL was written in, and the *engine* is the database that runs it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from id3gen.databases.connections import runner_for
from id3gen.databases.scratch import ROW_NUMBER, TABLE, Scratch, SqlRunner
from id3gen.lower.sampling import distinct
from id3gen.targets.sql.dialects import find_dialect, storage_of
from id3gen.targets.sql.names import database_name, is_bare
from id3gen.verify import sql_files
from id3gen.verify.probes import probe_rows
from id3gen.verify.sql_types import UNFIT, ScratchColumn, column_variants, is_unreadable
from id3gen.verify.trial import Raised, Row, Subject, Trial

_ONLY_EXPRESSIONS = "Only its expressions ran; --db with --table runs its SELECT."


def trials(subject: Subject, engine_name: str) -> list[Trial]:
    """Return a trial on typed columns, and one on imported text if the SQL reads any."""
    runner = runner_for(engine_name, subject.database)
    statement = sql_files.statement_of(subject)
    dialect = find_dialect(subject.style.dialect)

    typed, as_text = {}, {}
    for column in subject.model.inputs:
        name = database_name(column.name, subject.style)
        if engine_name == "postgres" and is_bare(name, dialect):
            name = name.encode().lower().decode()  # CREATE TABLE folds only ASCII.
        # The type that the file's header lists comes first, as the model may not know it.
        listed = sql_files.storage_in_header(subject.text, column)
        storage = listed or storage_of(column, subject.style)
        typed[name], as_text[name] = column_variants(
            column, storage, dialect, engine_name
        )
    tables = [typed] if typed == as_text else [typed, as_text]
    return [_trial(subject, statement, runner, table) for table in tables]


def _trial(
    subject: Subject,
    statement: sql_files.SqlStatement,
    runner: SqlRunner,
    columns: dict[str, ScratchColumn],
) -> Trial:
    """Return the trial on a scratch table of these columns, keyed by their names in SQL."""
    kinds = {ROW_NUMBER: "integer"} | {name: c.kind for name, c in columns.items()}
    # Each column has two functions of a cell, which are cached since probes repeat cells.
    cached = lru_cache(maxsize=None, typed=True)
    storers = {c.column.name: cached(c.stored) for c in columns.values()}
    cell_tests = {c.column.name: cached(c.must_be_read) for c in columns.values()}

    def holds(row: Row) -> bool:
        """Return whether the table's types can store each of the row's cells."""
        return all(store(row[name]) is not UNFIT for name, store in storers.items())

    def accepts(row: Row) -> bool:
        """Return whether the table can store each cell, and the SQL is meant to read it."""
        return all(test(row[name]) for name, test in cell_tests.items())

    def run(rows: Sequence[Row]) -> list[Any]:
        cells = [
            (number, *(store(row[name]) for name, store in storers.items()))
            for number, row in enumerate(rows)
        ]
        results = runner(Scratch(kinds, cells), statement.on(TABLE, ROW_NUMBER))
        # Each result is the row's number, and then the outputs.
        results = sorted(results, key=lambda result: result[0])
        return [answer(row, result[1:]) for row, result in zip(rows, results)]

    def answer(row: Row, outputs: Sequence[Any]) -> Any:
        """Return the row's answer. A NULL for an unreadable cell counts as an error."""
        inputs = subject.model.inputs
        if outputs[0] is None and any(is_unreadable(c, row[c.name]) for c in inputs):
            return Raised(f"NULL for {row}")
        return sql_files.answer_of(outputs)

    more_rows = list(filter(accepts, _rounded_probes(subject, list(columns.values()))))
    note = _ONLY_EXPRESSIONS if subject.is_file and statement.select else ""
    return Trial(run, accepts, sql_files.expectation(subject), more_rows, note, holds)


def _rounded_probes(subject: Subject, columns: list[ScratchColumn]) -> list[Row]:
    """Return each probe twice more, with its numbers rounded each way to fit their types.

    An integer column cannot hold the threshold 2.5, so it is tried with 2 and with 3.
    """
    coarse = {c.column.name: c for c in columns if c.is_coarse}
    if not coarse:
        return []
    rows = []
    for row in probe_rows(subject.model):
        first, second = dict(row), dict(row)
        for name, column in coarse.items():
            if isinstance(row[name], float):
                first[name], second[name] = column.neighbours(row[name])
        rows += [first, second]
    return distinct(rows)
