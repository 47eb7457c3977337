"""Taking a table that may hold rules out of a file or a frame, as texts.

A `Grid` is the raw cells of a file or of one worksheet, and a `Sheet` is the table that
is found in them, in named columns. A *sample* is a table of examples to learn from.
`recognise` gives a verdict on a sheet, whose kind is one of these:

    rules      It surely holds rules.
    lookup     It lists each case once, so it is compiled unless learning is asked for.
    unclear    The user must be asked.
    examples   It is a sample.
"""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.options import Reading, Roles
from id3gen.read.arrays import matches
from id3gen.read.header import HEAD_ROWS, first_table
from id3gen.read.source import Batch, Grid, Opened, Source
from id3gen.sheets import dmn_layouts
from id3gen.sheets.dmn_file import read_model
from id3gen.sheets.headers import table_of
from id3gen.sheets.recognising import Verdict, recognise
from id3gen.sheets.sheet import MOST_ROWS, Sheet, too_long
from id3gen.sheets.words import STARS

# A wider table is a sample, unless the user says otherwise.
_MOST_COLUMNS = 200
# The first rows of a long table show its kind, and judging them all would slow training.
_JUDGED_CELLS = 4_000
_FEWEST_JUDGED_ROWS = 60


class FoundSheet(NamedTuple):
    sheet: Sheet
    verdict: Verdict


def find_sheet(
    table: Opened, reading: Reading, roles: Roles, is_asked: bool
) -> FoundSheet | None:
    """Return the table as a sheet with its verdict, or None if it is a sample.

    `is_asked` says that the user has declared it to hold rules, so it is not judged.
    """
    verdict = Verdict("rules")
    if table.dmn:
        return FoundSheet(read_model(table.dmn, table.name, reading, roles), verdict)

    grids = _grids_of(table, roles, is_whole=is_asked)
    if not is_asked:
        verdict = _verdict_on(grids, table.name, reading, roles)
        if verdict.kind == "examples":
            return None
        # Only some rows of a frame were read to judge it.
        if not table.grids:
            grids = _grids_of(table, roles, is_whole=True)
    if not grids:
        raise Id3genError(f"{table.name} is empty.")

    grid, sheet = _grid_with_table(grids, table.name, reading)
    if not grid.is_whole:
        if verdict.kind != "rules":
            return None
        raise too_long(table.name)
    # A line with too few or too many cells gets a clearer error if read as a sample.
    if verdict.kind == "unclear" and _is_ragged(grid, sheet):
        return None
    # The rows that were judged had each case once, but the rest may not.
    if verdict.kind == "lookup" and recognise(sheet, reading, roles) != verdict:
        return None

    set_aside = {row: how for row, how in grid.set_aside.items() if row in sheet.rows}
    sheet = replace(
        sheet,
        notes=(*table.notes, *sheet.notes),
        set_aside=set_aside,
        stored_numbers=grid.stored_numbers,
    )
    return FoundSheet(sheet, verdict)


def _verdict_on(
    grids: list[Grid], name: str, reading: Reading, roles: Roles
) -> Verdict:
    """Say whether the table holds rules, by some of its rows.

    If it looks like a sample, it is judged again without the hidden or struck-out rows,
    which are in `set_aside`.
    """
    if all(_width(grid) > _MOST_COLUMNS for grid in grids):
        return Verdict("examples")
    grid, sheet = _grid_with_table([_shortened(grid) for grid in grids], name, reading)
    verdict = recognise(sheet, reading, roles)
    if verdict.kind == "examples" and grid.set_aside:
        # An old rule that is struck out contradicts its successor, as a sample's rows do.
        rows = zip(grid.numbers, grid.rows)
        live = [[] if number in grid.set_aside else row for number, row in rows]
        if sum(any(row) for row in live) > 1:
            sheet = table_of(grid._replace(rows=live), name, reading.header)
            return recognise(sheet, reading, roles)
    return verdict


def _is_ragged(grid: Grid, sheet: Sheet) -> bool:
    """Whether the table's lines, with its header, have different numbers of cells."""
    header_number = sheet.rows[0] - 1
    numbers = {header_number, *sheet.rows}
    lines = [row for number, row in zip(grid.numbers, grid.rows) if number in numbers]
    return len({len(line) for line in lines if line}) > 1


def _width(grid: Grid) -> int:
    return max(map(len, grid.rows))


def _n_judged_rows(width: int) -> int:
    return max(_JUDGED_CELLS // width, _FEWEST_JUDGED_ROWS)


def _shortened(grid: Grid) -> Grid:
    """Keep the rows to judge by: the first ones, the next with a `*`, and the last."""
    n_rows = _n_judged_rows(_width(grid))
    head, rest = grid.rows[:n_rows], grid.rows[n_rows:]
    starred = (row for row in rest[:-1] if not STARS.isdisjoint(row))
    return grid._replace(rows=[*head, *islice(starred, 1), *rest[-1:]])


def _grid_with_table(
    grids: list[Grid], name: str, reading: Reading
) -> tuple[Grid, Sheet]:
    """Return the worksheet that has the table, and that table.

    A table in DMN's layout is preferred. Otherwise `first_table` chooses by size.
    """
    if found := dmn_layouts.table_in(grids, name):
        return found
    sizes = [(grid.title, len(grid.numbers), _width(grid)) for grid in grids]
    index, notes = first_table(sizes, name)
    sheet = table_of(grids[index], name, reading.header)
    return grids[index], replace(sheet, notes=(*notes, *sheet.notes))


def _grids_of(table: Opened, roles: Roles, is_whole: bool) -> list[Grid]:
    """Return the cells of each worksheet, file or frame that is not empty.

    A frame gives all its rows if `is_whole`, and otherwise enough to judge it by.
    """
    if table.grids:
        grids = table.grids(MOST_ROWS + HEAD_ROWS)
    else:
        grids = _grid_of_frame(table.source(), roles, is_whole)
    return [grid for grid in grids if any(map(any, grid.rows))]


def _grid_of_frame(source: Source, roles: Roles, is_whole: bool) -> list[Grid]:
    """Return a list of one grid with a frame's texts, or [] if it is surely a sample.

    Ignored columns are left blank. Without `is_whole`, only the rows to judge are read.
    """
    if source.least_rows > MOST_ROWS:
        if is_whole:
            raise too_long(source.name)
        return []
    width = len(source.names)
    kept = [n for n, name in enumerate(source.names) if name not in roles.ignore]
    if not kept or (width > _MOST_COLUMNS and not is_whole):
        return []

    rows = [source.header]
    stored_numbers: set[str] = set()
    for batch in source.batches(kept):
        if is_whole:
            indexes = np.arange(batch.rows)
        elif any(cells.is_duration for cells in batch.columns):
            # Durations are written as seconds, which would pass for the ends of ranges.
            return []
        else:
            indexes = _rows_to_judge(batch, _n_judged_rows(width))
        columns = [[""] * len(indexes)] * width
        for position, cells in zip(kept, batch.columns):
            columns[position] = cells.at(indexes).row_texts()
            if is_whole:
                pairs = zip(columns[position], cells.to_list())
                stored_numbers.update(text for text, cell in pairs if cell != text)
        rows += map(list, zip(*columns))

    # The header is row 1.
    numbers = [1, *islice(source.row_numbers(), len(rows) - 1)]
    return [Grid(rows, numbers, stored_numbers=frozenset(stored_numbers))]


def _rows_to_judge(batch: Batch, n_rows: int) -> Array:
    """Return the indexes of the first rows, the last, and each column's first `*`.

    These are what `_shortened` looks for, so the others need not be turned into text.
    """
    indexes = {*range(min(n_rows, batch.rows)), batch.rows - 1}
    for cells in batch.columns:
        if cells.is_text and batch.rows > n_rows:
            is_star = matches(cells.values, r"\s*[*＊]\s*")
            if is_star.any():
                first_starred, _ = cells.first_row(is_star)
                indexes.add(first_starred)
    return np.array(sorted(indexes))
