"""Which rows are data: not unlabelled, a header over again, a rule line or a total."""

import re
from collections.abc import Callable

import numpy as np

from id3gen.errors import counted
from id3gen.read.arrays import Array
from id3gen.read.cells import Cells
from id3gen.read.source import Source
from id3gen.schema.spellings import Categories

_RULE_LINE = re.compile(r"(:?-{3,}:?)?")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|summe|gesamt|合计|总计|合計")
_USUAL_CLASS = 4


def data_rows(
    source: Source,
    columns: dict[str, Cells],
    label: str,
    labels: Categories,
    repeats: Array | None,
) -> tuple[Array, list[str]]:
    """A mask of the rows to learn from, and notes on the others."""
    kept: Array = labels.codes < len(labels.spellings)
    notes = []

    def skip(rows: Array, noun: str, reason: str = "") -> None:
        if rows.any():
            count = rows.sum() if repeats is None else repeats[rows].sum()
            notes.append(f"Skipped {counted(float(count), noun)}{reason}.")
            kept[rows] = False

    if not kept.all():
        empty = np.all(
            [cells.spread(cells.blank()) for cells in columns.values()], axis=0
        )
        skip(~kept & ~empty, "row", " with no label")
    if not source.is_layout:
        return kept, notes

    written = dict(zip(source.names, map(str.strip, source.header)))
    if any(shown.casefold() == label.casefold() for shown in labels.spellings):
        skip(
            kept & _all(columns, lambda n, text: text == written[n]), "repeated header"
        )
    if any(map(_RULE_LINE.fullmatch, labels.spellings)):
        skip(
            kept & _all(columns, lambda _, t: bool(_RULE_LINE.fullmatch(t))),
            "rule line",
        )

    sizes, rows = np.bincount(labels.codes[kept]), np.flatnonzero(kept)
    if len(rows) > _USUAL_CLASS:
        first, last = (int(row) for row in rows[[0, -1]])
        if sizes[labels.codes[last]] == 1 and _is_total(columns, last):
            skip(np.arange(len(kept)) == last, "row", " of totals")
        elif (sizes[sizes > 0] < _USUAL_CLASS).sum() == 1:
            notes += [
                f"Only {source.locate(row)} has the label {columns[label].text_at(row)!r}."
                " If that row is not data, delete it."
                for row in (first, last)
                if sizes[labels.codes[row]] == 1
            ]
    return kept, notes


def _all(columns: dict[str, Cells], test: Callable[[str, str], bool]) -> Array:
    """The rows in which every cell passes a test on its column's name and its text."""
    passing = []
    for name, cells in columns.items():
        texts, places = cells.distinct()
        passes = np.array([test(name, text.lstrip("\ufeff").strip()) for text in texts])
        passing.append(cells.spread(passes[places]))
    return np.asarray(np.all(passing, axis=0))


def _is_total(columns: dict[str, Cells], row: int) -> bool:
    texts = (cells.text_at(row).strip() for cells in columns.values())
    return bool(_TOTAL.fullmatch(next(filter(None, texts), "")))
