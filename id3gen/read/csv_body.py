"""The rows of a CSV file, parsed by Arrow a block at a time."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from id3gen.errors import Id3genError, counted
from id3gen.parallel import parallel_map
from id3gen.read.arrays import holds_any
from id3gen.read.cells import cells_of
from id3gen.read.csv_file import CsvFile, Record
from id3gen.read.source import Batch

# A blank line, or what psql, sqlcmd, DOS or a Markdown fence leaves below a table.
_NO_ROW = re.compile(r"\s*(\(\d+ rows?( affected)?\)|\x1a|```)?\s*")
_BLOCK_BYTES = 4 << 20


@dataclass
class Body:
    """The rows below the header."""

    text: CsvFile
    lines_above: int
    width: int
    checked: bool = False

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        for batch in self._parsed():
            texts, rows = batch.columns, batch.num_rows
            # An unclosed quote swallows the lines below it, and Arrow lets it.
            if not self.checked and any(holds_any(t, b"\r\n") for t in texts):
                self.check()
            cells = parallel_map(cells_of, [texts[p] for p in positions], rows)
            yield Batch(cells, rows, written=texts)

    def least_rows(self) -> int:
        """How many rows the first block has both the lines and the delimiters for."""
        with self.text.path.open("rb") as file:
            block = file.read(_BLOCK_BYTES)
        filled = block.count(self.text.delimiter.encode()) // max(self.width - 1, 1)
        return max(min(block.count(b"\n"), filled) - self.lines_above, 0)

    def _parsed(self) -> Iterator[pa.RecordBatch]:
        above = "".join(itertools.islice(self.text.lines(), self.lines_above))
        offset = len(above.encode(errors="surrogateescape"))
        keys = [str(position) for position in range(self.width)]
        with pa.OSFile(str(self.text.path).encode(errors="surrogateescape")) as file:
            if offset == file.size():
                return
            file.seek(offset)
            try:
                yield from pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        column_names=keys,
                        block_size=max(_BLOCK_BYTES, min(self.width, 2000) << 14),
                        use_threads=False,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.text.delimiter,
                        quote_char=self.text.quote,
                        newlines_in_values=True,
                        ignore_empty_lines=self.width > 1,
                        invalid_row_handler=self._skip_if_blank,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(keys, pa.string())
                    ),
                )
            except pa.ArrowInvalid as error:
                self.check()
                if next(self._rows(), None):
                    raise Id3genError(
                        f"Cannot read {self.text.name}: {error}"
                    ) from error

    def _skip_if_blank(self, row: pyarrow.csv.InvalidRow) -> str:
        return (
            "skip"
            if _NO_ROW.fullmatch(row.text.replace(self.text.delimiter, ""))
            else "error"
        )

    def _rows(self, strict: bool = False) -> Iterator[Record]:
        """The records that Arrow takes for rows."""
        for record in self.text.records(strict):
            whole = max(len(record.cells), 1) == self.width
            if record.line > self.lines_above and (
                whole or not _NO_ROW.fullmatch("".join(record.cells))
            ):
                yield record

    def locate(self, row: int) -> str:
        return f"line {next(itertools.islice(self._rows(), row, None)).line}"

    def check(self) -> None:
        """Raise an error that names the first faulty line, if there is one."""
        for line, _, cells in self._rows(strict=True):
            where = f"{self.text.name}, line {line}"
            if max(len(cells), 1) != self.width:
                raise Id3genError(
                    f"{where} has {counted(len(cells), 'cell')} and the header has"
                    f" {self.width}, so column {min(len(cells), self.width) + 1} is"
                    f" {'extra' if len(cells) > self.width else 'missing'}. Mend the"
                    f" line, or set --delimiter if it is not {self.text.delimiter!r}."
                )
            try:
                "".join(cells).encode()
            except UnicodeEncodeError:
                raise Id3genError(f"{where} is not UTF-8. Set --encoding.") from None
        self.checked = True
