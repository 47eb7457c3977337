"""Rules that someone wrote in a table, compiled as they stand.

Every training run looks for rules and few find any, so most modules load on demand.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

from id3gen.errors import Id3genError
from id3gen.options import Reading, Roles, Writing
from id3gen.read.header import HEAD_ROWS, first_table
from id3gen.read.source import Grid, Opened, Source
from id3gen.sheets.sheet import (
    ANY_WORDS,
    MAY_BE_ANYTHING,
    MOST_ROWS,
    STARS,
    Sheet,
    headed,
    too_long,
)

__all__ = ["Sheet", "sheet_in"]

_FEW_ROWS, _JUDGED_ROWS = 60, 400
_MOST_COLUMNS = 200
# A table of more rows has one of these, in its header or its cells, if it holds rules.
_SIGN = re.compile(
    r"(?m)^(?:[*＊<>≤≥＜＞]|in ?:|RuleTable |\d+(?:\.\d+)? ?(?:[-–~]|to|\.\.) ?[\d.]+$)"
)
_LIMIT = re.compile(r"(?i)(?<![a-z])(?:from|min|max|above|up.?to|von|bis)|[上下]限")


def sheet_in(
    table: Opened, reading: Reading, roles: Roles, writing: Writing, is_asked: bool
) -> Sheet | None:
    """The written rules that a table holds, if it holds any."""
    if table.dmn:
        from id3gen.sheets import dmn_file

        return dmn_file.read_model(table.dmn, table.name, reading, roles)
    if table.grids:
        grids = table.grids(MOST_ROWS + HEAD_ROWS)
    else:
        grids = _grids_of(table.source(), roles, is_asked)
    grids = [grid for grid in grids if any(map(any, grid.rows))]
    if is_asked and not grids:
        raise Id3genError(f"{table.name} is empty.")
    if not is_asked and not any(map(_may_hold_rules, grids)):
        return None
    from id3gen.sheets import layouts, recognising

    if not is_asked:
        _, brief = _chosen(list(map(_shortened, grids)), table.name, reading)
        if not recognising.is_written(brief, reading, roles):
            return None
    grid, sheet = _chosen(grids, table.name, reading)
    if not grid.is_whole:
        raise too_long(table.name)
    notes, is_literal = (*table.notes, *sheet.notes), is_asked and not writing.given
    sheet = replace(sheet, notes=notes, is_literal=is_literal)
    return layouts.laid_out(sheet, reading, roles, writing)


def _chosen(grids: list[Grid], name: str, reading: Reading) -> tuple[Grid, Sheet]:
    from id3gen.sheets import dmn_layouts

    if found := dmn_layouts.table_in(grids, name):
        return found
    sizes = [(g.title, len(g.numbers), max(map(len, g.rows))) for g in grids]
    place, notes = first_table(sizes, name)
    sheet = headed(grids[place], name, reading.header)
    return grids[place], replace(sheet, notes=(*notes, *sheet.notes))


def _shortened(grid: Grid) -> Grid:
    """Enough of a long table to tell its kind: its head, its end, and some star."""
    head, rest = grid.rows[:_JUDGED_ROWS], grid.rows[_JUDGED_ROWS:]
    signs = {*STARS, *ANY_WORDS, *map(str.title, ANY_WORDS)}
    starred = islice((row for row in rest[:-1] if not signs.isdisjoint(row)), 1)
    return grid._replace(rows=[*head, *starred, *rest[-1:]])


def _may_hold_rules(grid: Grid) -> bool:
    if max(map(len, grid.rows)) > _MOST_COLUMNS:
        return False
    is_small = len(grid.rows) <= _FEW_ROWS
    return is_small or _has_signs(chain(*grid.rows[:5]), set(chain(*grid.rows)))


def _has_signs(header: Iterable[str], cells: Iterable[str]) -> bool:
    texts = set(map(str.strip, cells))
    if not (ANY_WORDS | MAY_BE_ANYTHING).isdisjoint(map(str.lower, texts)):
        return True
    return bool(_SIGN.search("\n".join(texts)) or _LIMIT.search(" ".join(header)))


def _grids_of(source: Source, roles: Roles, is_asked: bool) -> list[Grid]:
    """A frame's cells as texts. Of a long one, only those asked for are worth reading."""
    if is_asked and source.least_rows > MOST_ROWS:
        raise too_long(source.name)
    if source.least_rows > MOST_ROWS or (source.names[_MOST_COLUMNS:] and not is_asked):
        return []
    header = source.header
    kept = [n for n, name in enumerate(source.names) if name not in roles.ignore]
    batches = list(source.batches(kept)) if kept else []
    texts = (c.distinct()[0] for batch in batches for c in batch.columns if c.is_text)
    if not is_asked and any(c.is_duration for batch in batches for c in batch.columns):
        return []  # Their seconds would pass for round thresholds.
    is_small = sum(batch.rows for batch in batches) < _FEW_ROWS
    if not (is_asked or is_small or _has_signs(header, chain(header, *texts))):
        return []
    rows = [header]
    for batch in batches:
        columns = [[""] * batch.rows] * len(source.names)
        for position, cells in zip(kept, batch.columns):
            known = cells.texts().to_pylist()
            columns[position] = [known[place] for place in cells.places().tolist()]
        rows += map(list, zip(*columns))
    return [Grid(rows, [1, *islice(source.row_numbers(), len(rows) - 1)])]
