"""Runs the Excel formula in LibreOffice Calc, filled down a sheet of rows."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from id3gen.targets.formats import TEMPLATES
from id3gen.targets.formats.excel import FIRST_ROW
from id3gen.targets.text.rules import letters
from id3gen.verify.probes import Row
from id3gen.verify.trial import ArtifactFailed, Subject, Trial, execute, tool

_SCHEMAS = "http://schemas.openxmlformats.org"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_RELATION = (
    f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="r"'
    f' Type="{_SCHEMAS}/officeDocument/2006/relationships/{{}}" Target="{{}}"/>'
    "</Relationships>"
)
# The least that makes a workbook around one sheet.
_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels"'
        ' ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/sheet.xml" ContentType="{_TYPE}.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _RELATION.format("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _RELATION.format("worksheet", "sheet.xml"),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_SCHEMAS}/spreadsheetml/2006/main"><sheets><sheet name="s"'
        f' sheetId="1" xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships" r:id="r"/>'
        "</sheets></workbook>"
    ),
}
# Comma, double quote, UTF-8, and values as they are, not as they are shown.
_CSV_FILTER = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,false"
# Calc takes numbers as equal when they differ only in their last two or three digits.
_DIGITS = 13


def trials(subject: Subject) -> list[Trial]:
    office, columns = tool("soffice", "libreoffice"), subject.model.columns
    places = [letters(column.position) for column in columns]

    def run(rows: Sequence[Row]) -> list[str]:
        sheet = {
            "rows": [zip(places, row.values()) for row in rows],
            "first_row": FIRST_ROW,
            "last": letters(
                max((column.position for column in columns), default=0) + 1
            ),
            "formula": subject.text.strip().removeprefix("="),
        }
        with TemporaryDirectory(prefix="id3gen-") as scratch:
            folder = Path(scratch)
            with ZipFile(folder / "rows.xlsx", "w") as book:
                for name, content in _PARTS.items():
                    book.writestr(name, content)
                book.writestr(
                    "xl/sheet.xml", TEMPLATES.render("excel/sheet.xml.j2", sheet)
                )
            profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
            execute(
                [
                    office,
                    profile,
                    "--headless",
                    "--convert-to",
                    _CSV_FILTER,
                    "rows.xlsx",
                ],
                folder,
            )
            if not (folder / "rows.csv").exists():
                raise ArtifactFailed("LibreOffice could not open the sheet")
            with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
                return [cells[-1] for cells in csv.reader(file)][FIRST_ROW - 1 :]

    def accepts(row: Row) -> bool:
        return all(map(_fits_a_cell, row.values()))

    return [Trial(run, accepts, lambda rule, fell_back: str(rule.label))]


def _fits_a_cell(cell: Any) -> bool:
    if isinstance(cell, float):
        is_ordinary = cell == 0 or 1e-300 < abs(cell) < 1e300
        return is_ordinary and float(f"{cell:.{_DIGITS}g}") == cell
    return not (
        isinstance(cell, str) and re.search(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", cell)
    )
