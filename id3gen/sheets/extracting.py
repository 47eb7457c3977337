"""Taking a table that may hold rules out of a file or a frame, as texts."""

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
    """Return the table as a sheet, unless it holds examples. With `is_asked`, it has rules."""
    verdict = Verdict("rules")
    if table.dmn:
        from id3gen.sheets.dmn_file import read_model

        return FoundSheet(read_model(table.dmn, table.name, reading, roles), verdict)

    grids = _grids_of(table, roles, is_asked)
    if not is_asked:
        verdict = _verdict_on(grids, table.name, reading, roles)
        if verdict.kind == "examples":
            return None
        if not table.grids:
            grids = _grids_of(table, roles, is_whole=True)
    if not grids:
        raise Id3genError(f"{table.name} is empty.")

    grid, sheet = _chosen(grids, table.name, reading)
    if not grid.is_whole:
        if verdict.kind != "rules":
            return None
        raise too_long(table.name)
    if verdict.kind == "unclear" and _is_ragged(grid, sheet):
        return None  # The reader of examples names the line of another length.
    if verdict.kind == "lookup" and recognise(sheet, reading, roles) != verdict:
        return None  # Only its first rows had each case once.
    set_aside = {row: how for row, how in grid.set_aside.items() if row in sheet.rows}
    sheet = replace(sheet, notes=(*table.notes, *sheet.notes), set_aside=set_aside)
    return FoundSheet(sheet, verdict)


def _verdict_on(
    grids: list[Grid], name: str, reading: Reading, roles: Roles
) -> Verdict:
    """Judge the first rows of the table, and then without any that are set aside."""
    if all(_width(grid) > _MOST_COLUMNS for grid in grids):
        return Verdict("examples")
    grid, sheet = _chosen([_shortened(grid) for grid in grids], name, reading)
    verdict = recognise(sheet, reading, roles)
    if verdict.kind == "examples" and grid.set_aside:
        # An old rule that is struck out contradicts its successor, as a sample's rows do.
        rows = zip(grid.numbers, grid.rows)
        live = [[] if number in grid.set_aside else row for number, row in rows]
        if sum(map(any, live)) > 1:
            sheet = table_of(grid._replace(rows=live), name, reading.header)
            return recognise(sheet, reading, roles)
    return verdict


def _is_ragged(grid: Grid, sheet: Sheet) -> bool:
    """Whether the table's lines, with its header, have different numbers of cells."""
    numbers = {sheet.rows[0] - 1, *sheet.rows}
    lines = [row for number, row in zip(grid.numbers, grid.rows) if number in numbers]
    return len({len(line) for line in lines if line}) > 1


def _width(grid: Grid) -> int:
    return max(map(len, grid.rows))


def _n_judged_rows(width: int) -> int:
    return max(_JUDGED_CELLS // width, _FEWEST_JUDGED_ROWS)


def _shortened(grid: Grid) -> Grid:
    """Return enough of a long table to tell its kind: its head, some star, and its end."""
    n_rows = _n_judged_rows(_width(grid))
    head, rest = grid.rows[:n_rows], grid.rows[n_rows:]
    starred = islice((row for row in rest[:-1] if not STARS.isdisjoint(row)), 1)
    return grid._replace(rows=[*head, *starred, *rest[-1:]])


def _chosen(grids: list[Grid], name: str, reading: Reading) -> tuple[Grid, Sheet]:
    """Return the workbook's sheet that has the table, and that table."""
    if found := dmn_layouts.table_in(grids, name):
        return found
    sizes = [(grid.title, len(grid.numbers), _width(grid)) for grid in grids]
    place, notes = first_table(sizes, name)
    sheet = table_of(grids[place], name, reading.header)
    return grids[place], replace(sheet, notes=(*notes, *sheet.notes))


def _grids_of(table: Opened, roles: Roles, is_whole: bool) -> list[Grid]:
    """Return the sheets that are not empty. A frame gives all its rows only if `is_whole`."""
    if table.grids:
        grids = table.grids(MOST_ROWS + HEAD_ROWS)
    else:
        grids = _grid_of_frame(table.source(), roles, is_whole)
    return [grid for grid in grids if any(map(any, grid.rows))]


def _grid_of_frame(source: Source, roles: Roles, is_whole: bool) -> list[Grid]:
    """Return a frame's cells as texts, or no grid if it is surely a sample."""
    if source.least_rows > MOST_ROWS:
        if is_whole:
            raise too_long(source.name)
        return []
    width = len(source.names)
    kept = [n for n, name in enumerate(source.names) if name not in roles.ignore]
    if not kept or (width > _MOST_COLUMNS and not is_whole):
        return []

    rows = [source.header]
    for batch in source.batches(kept):
        if not is_whole and any(cells.is_duration for cells in batch.columns):
            return []  # Their seconds would pass for limits.
        places = np.arange(batch.rows)
        if not is_whole:
            places = _telling_rows(batch, _n_judged_rows(width))
        columns = [[""] * len(places)] * width
        for position, cells in zip(kept, batch.columns):
            columns[position] = cells.at(places).row_texts()
        rows += map(list, zip(*columns))
    return [Grid(rows, [1, *islice(source.row_numbers(), len(rows) - 1)])]


def _telling_rows(batch: Batch, n_rows: int) -> Array:
    """Return the places of the rows that `_shortened` would keep, to spare writing all."""
    places = {*range(min(n_rows, batch.rows)), batch.rows - 1}
    for cells in batch.columns:
        if cells.is_text and batch.rows > n_rows:
            is_star = matches(cells.values, r"\s*[*＊]\s*")
            if is_star.any():
                places.add(cells.first_row(is_star)[0])
    return np.array(sorted(places))
