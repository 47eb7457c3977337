"""JSON with an object for each row: one on each line, or all in an array.

Arrow's parser is quicker, but refuses the NaN that Python writes, and a "?" among numbers.
"""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from id3gen.errors import Id3genError
from id3gen.read.cells import Cells, cells_of_objects
from id3gen.read.formats import reading_as
from id3gen.read.header import column_names
from id3gen.read.source import Batch, Source

_BATCH_ROWS = 50_000


def read_json_lines(path: Path, name: str) -> Source:
    def records(lines: Iterable[str]) -> Iterator[Any]:
        for number, line in enumerate(lines, 1):
            try:
                if not line.isspace():
                    yield json.loads(line)
            except json.JSONDecodeError as error:
                where = f"{name}, line {number}, character {error.pos + 1}"
                raise Id3genError(f"{where} is not JSON: {error.msg}.") from None

    with reading_as("JSON Lines", name), path.open(encoding="utf-8-sig") as file:
        return _source(records(file), name)


def read_json_array(path: Path, name: str) -> Source:
    with reading_as("JSON", name):
        return _source(iter(json.loads(path.read_text("utf-8-sig"))), name)


def _source(records: Iterator[Any], name: str) -> Source:
    layouts: Counter[tuple[str, ...]] = Counter()
    keys: dict[str, None] = {}
    pieces: list[tuple[int, dict[str, Cells]]] = []
    while rows := list(itertools.islice(records, _BATCH_ROWS)):
        if set(map(type, rows)) != {dict}:
            raise Id3genError(f"Each row of {name} must be a JSON object.")
        layouts.update(found := Counter(map(tuple, rows)))
        keys |= dict.fromkeys(itertools.chain(*found))
        column_names(
            list(keys), name
        )  # Too many keys are refused before they are read.
        columns = {k: cells_of_objects([row.get(k) for row in rows]) for k in keys}
        pieces.append((len(rows), columns))
    # The usual keys come last, so that an odd row cannot change which is the label.
    [(usual, _)] = layouts.most_common(1)
    header = [*(key for key in keys if key not in usual), *usual]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        for size, columns in pieces:
            blank = cells_of_objects([None] * size)
            yield Batch([columns.get(header[p], blank) for p in positions], size)

    names = column_names(header, name)
    return Source(name, header, names, batches, least_rows=layouts.total())
