"""Writing a table as CSV with its predictions added, a batch of rows at a time."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.model.model import Model
from id3gen.read.arrays import from_numpy, from_texts, holds_any, raw_bytes, to_numpy
from id3gen.read.source import Batch, Source
from id3gen.score.explaining import Additions
from id3gen.score.predicting import doubts_about
from id3gen.score.scan import Request, scanning
from id3gen.sources import Data

# A rule's text may be far longer than its row, so a batch is written in chunks this large.
_CHUNK_BYTES = 1 << 22


class _CsvColumn(NamedTuple):
    """Quoted cells: one for each row, or distinct ones with each row's index among them."""

    cells: pa.Array
    index_of_row: Array | None = None

    def of_rows(self, rows: slice) -> pa.Array:
        if self.index_of_row is None:
            return self.cells[rows]
        return self.cells.take(from_numpy(self.index_of_row[rows]))


def write_predictions(
    request: Request, additions: Additions, data: Data, out: BinaryIO, is_file: bool
) -> list[str]:
    """Write each row with its additions, and return the notes on them."""
    with scanning(request, data, copies_rows=True) as scan:
        source = scan.source
        names = _free_names(additions.names, [*source.header, *source.names])
        header_cells = [_quoted(from_texts([name])) for name in source.header + names]
        header = bytes(_lines(header_cells))
        if is_file and _needs_byte_order_mark(source, request.models[0]):
            header = codecs.BOM_UTF8 + header

        for scored in scan.batches():
            columns = _copied(scored.batch)
            added = additions.columns(scored.inputs[0], scored.outcomes[0])
            for texts, index_of_row in added:
                columns.append(_CsvColumn(_quoted(from_texts(texts)), index_of_row))
            # The header waits for the first batch, so that a bad file prints nothing.
            out.write(header)
            header = b""
            out.writelines(_chunks(columns, scored.batch.rows))
        out.write(header)

    tally = scan.finished()
    renamed = [
        f"The input has its own {output.name!r}, so the new one is {name!r}."
        for output, name in zip(additions.outputs, names)
        if name != output.name
    ]
    return tally.notes + doubts_about(tally) + renamed


def _copied(batch: Batch) -> list[_CsvColumn]:
    """Return the input's own columns as CSV cells, just as written if that text was kept."""
    if batch.written is not None:
        return [_CsvColumn(_quoted(c.cast(pa.large_string()))) for c in batch.written]
    return [_CsvColumn(_quoted(c.texts()), c.places()) for c in batch.columns]


def _needs_byte_order_mark(source: Source, model: Model) -> bool:
    """Whether the output file should start with a UTF-8 byte order mark.

    Excel needs one to show text beyond ASCII, but other programs trip on it. So it is
    only for a workbook with such headers or labels, or for input that was not plain
    UTF-8.
    """
    is_workbook = source.is_layout and not source.delimiter
    if is_workbook:
        labels = [label for r in model.results for label in r.objective.labels]
        return not all(str(text).isascii() for text in (*source.header, *labels))
    return source.encoding not in (None, "utf-8", "ascii")


def _free_names(wanted: list[str], taken: list[str]) -> list[str]:
    """Return the wanted names, each numbered if the input or an earlier one has it."""
    names: list[str] = []
    for stem in wanted:
        name, number = stem, 1
        while name in taken or name in names:
            number += 1
            name = f"{stem}_{number}"
        names.append(name)
    return names


def _chunks(columns: list[_CsvColumn], n_rows: int) -> Iterator[memoryview]:
    """Yield the rows as CSV bytes, in chunks of about `_CHUNK_BYTES` at most."""
    longest_line = 0
    for column in columns:
        longest_line += int(to_numpy(pc.binary_length(column.cells)).max(initial=0)) + 1
    step = max(1, _CHUNK_BYTES // longest_line)
    for start in range(0, n_rows, step):
        yield _lines([c.of_rows(slice(start, start + step)) for c in columns])


def _quoted(texts: pa.Array) -> pa.Array:
    """Quote each text that has a comma, quote or line break, and double its quotes."""
    if not holds_any(texts, b'",\r\n'):
        return texts
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.replace_substring_regex(doubled, r'(?s)^.*[",\r\n].*$', r'"\0"')


def _lines(columns: list[pa.Array]) -> memoryview:
    """Return the rows as CSV bytes. Arrow's join takes its separator last."""
    comma, newline, nothing = from_texts([",", "\n", ""])
    *others, last = columns
    last_with_newline = pc.binary_join_element_wise(last, nothing, newline)
    return raw_bytes(pc.binary_join_element_wise(*others, last_with_newline, comma))
