"""Two things that calamine does not tell: formulas with no value, and merges in ods."""

import re
import zipfile
from collections import defaultdict
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

Range = tuple[tuple[int, int], tuple[int, int]]
"""Its first and last cells, each as a row and a column from 0."""

# A formula that gives empty text has the type "str", and rightly an empty value.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>'
    rb"<f[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _part(path: Path, name: str) -> bytes:
    """A file inside a workbook, or nothing if there is no such file."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as book:
        return book.read(name) if name in book.namelist() else b""


def unworked_formulas(path: Path, title: str) -> dict[int, list[int]]:
    """By column, the rows whose formulas no spreadsheet has yet worked out."""
    if not (workbook := _part(path, "xl/workbook.xml")):
        return {}
    sheet = _part(path, _sheet_part(path, workbook, title))
    stored: defaultdict[bytes, dict[int, bytes]] = defaultdict(dict)
    for letters, row, value in _FORMULA.findall(sheet) if b"</f>" in sheet else ():
        stored[letters][int(row) - 1] = value
    found = {}
    for letters, values in stored.items():
        # XlsxWriter stores 0 for every formula, and asks for them to be worked out.
        is_zeros = b'fullCalcOnLoad="1"' in workbook and set(values.values()) == {b"0"}
        column = reduce(lambda n, letter: n * 26 + letter - ord("A") + 1, letters, 0)
        found[column - 1] = [row for row, v in values.items() if is_zeros or not v]
    return found


def _sheet_part(path: Path, workbook: bytes, title: str) -> str:
    sheets = ElementTree.fromstring(workbook).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = ElementTree.fromstring(_part(path, "xl/_rels/workbook.xml.rels"))
    part = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return part[1:] if part.startswith("/") else f"xl/{part}"


def is_ods(path: Path) -> bool:
    return b"opendocument" in _part(path, "mimetype")


def merges(path: Path, title: str) -> list[Range]:
    """The cells of an ods sheet that are merged downward."""
    content = _part(path, "content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', content):
        return []

    def number(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_TABLE}number-{name}", 1))

    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == title)
    found, top = [], 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            if (height := number(cell, "rows-spanned")) > 1:
                found.append(((top, left), (top + height - 1, left)))
            left += number(cell, "columns-repeated")
        top += number(row, "rows-repeated")
    return found
