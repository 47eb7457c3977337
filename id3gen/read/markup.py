"""What the library calamine does not tell of a sheet, read from its workbook's XML.

That is formulas, errors, hidden and struck-through rows, and the merged cells of an ods
file. An xlsx or ods file is a zip of XML. An old xls file is not, and gives nothing.
A `Place` is a cell's row and column, both from 0, so B3 is (2, 1).
"""

import html
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

from id3gen.read.source import HIDDEN, STRUCK, Range

# Patterns are many times quicker than a parser on a large sheet with few such cells.
# A formula that gives empty text has the type "str", and rightly an empty value.
# In <c r="B3"><f>A1*2</f><v>8</v></c> the groups are B, 3, A1*2 and 8.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>'
    rb"<f[^>]*(?:/>|>([^<]*)</f>)(?:<v>([^<]*))?"
)
# In <c r="B3" t="e"><v>#N/A</v></c> the groups are B, 3 and #N/A.
_ERROR = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*t="e"[^>]*>(?:<f[^>]*(?:/>|>[^<]*</f>))?<v>([^<]*)'
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_VALUE_TYPE = (
    "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
)

Place = tuple[int, int]


class Formula(NamedTuple):
    text: str
    has_value: bool
    """Whether a spreadsheet has worked it out."""


def _member(path: Path, name: str) -> bytes:
    """Return a file inside a workbook, or nothing if there is no such file."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as book:
        return book.read(name) if name in book.namelist() else b""


def is_ods(path: Path) -> bool:
    return b"opendocument" in _member(path, "mimetype")


class XlsxSheet:
    """The XML of the sheet with this title. It is empty if the file is not xlsx."""

    def __init__(self, path: Path, title: str) -> None:
        self._path, self._book = path, _member(path, "xl/workbook.xml")
        self._xml = _member(path, self._member_name(title)) if self._book else b""

    def _member_name(self, title: str) -> str:
        """Return the path inside the zip of the sheet with this title."""
        # The workbook gives each sheet an id, and its `.rels` file gives each id a path.
        sheets = fromstring(self._book).iterfind("{*}sheets/{*}sheet")
        sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
        key = next(value for name, value in sheet.items() if name.endswith("}id"))
        links = fromstring(_member(self._path, "xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return target.removeprefix("/") if target.startswith("/") else f"xl/{target}"

    def formulas(self) -> dict[Place, Formula]:
        """Return each cell's formula, and whether the file stores its value."""
        found = _FORMULA.findall(self._xml) if b"</f>" in self._xml else []
        values_in_column = defaultdict(set)
        for letters, _, _, value in found:
            values_in_column[letters].add(value)

        # XlsxWriter stores 0 for every formula, and asks for them to be worked out. So
        # in such a file, a column of nothing but zeros has no real values.
        asks_to_calculate = b'fullCalcOnLoad="1"' in self._book
        formulas = {}
        for letters, row, text, value in found:
            is_placeholder = asks_to_calculate and values_in_column[letters] == {b"0"}
            text = "=" + html.unescape(text.decode())
            has_value = bool(value) and not is_placeholder
            formulas[_place(letters, row)] = Formula(text, has_value)
        return formulas

    def errors(self) -> dict[Place, str]:
        found = _ERROR.findall(self._xml) if b't="e"' in self._xml else []
        return {_place(letters, row): text.decode() for letters, row, text in found}

    def rows_set_aside(self) -> dict[int, str]:
        """Return HIDDEN or STRUCK for each row that is so, by its number from 1."""
        struck_styles, struck_strings = self._struck_styles(), self._struck_strings()
        # Searching the bytes is quick, and spares most sheets the parsing.
        has_own_marks = re.search(rb"<strike|<row [^>]*hidden=.[1t]", self._xml)
        if not (struck_styles or struck_strings or has_own_marks):
            return {}

        found = {}
        rows = fromstring(self._xml).iterfind(".//{*}row")
        for count, row in enumerate(rows, start=1):
            number = int(row.get("r", count))
            if row.get("hidden") in ("1", "true"):
                found[number] = HIDDEN
            for cell in row:
                style_index = cell.get("s")
                # A cell of the type "s" holds the index of a shared string.
                string_index = cell.findtext("{*}v") if cell.get("t") == "s" else None
                is_struck = (
                    style_index in struck_styles
                    or string_index in struck_strings
                    or _has_strike(cell)
                )
                if is_struck and any(cell.itertext()):
                    found[number] = STRUCK
        return found

    def _struck_styles(self) -> set[str]:
        """Return the indexes of the cell styles whose font is struck through.

        A cell names its style by an index, and each style names its font by another. Both
        are kept as text, which is how the XML gives them.
        """
        xml = _member(self._path, "xl/styles.xml")
        if b"strike" not in xml:
            return set()
        root = fromstring(xml)
        fonts = enumerate(root.iterfind("{*}fonts/{*}font"))
        struck_fonts = {str(index) for index, font in fonts if _has_strike(font)}
        styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        return {
            str(index) for index, style in styles if style.get("fontId") in struck_fonts
        }

    def _struck_strings(self) -> set[str]:
        """Return the indexes of the shared texts of which some part is struck through."""
        xml = _member(self._path, "xl/sharedStrings.xml")
        if b"<strike" not in xml:
            return set()
        return {str(n) for n, text in enumerate(fromstring(xml)) if _has_strike(text)}


def _place(letters: bytes, row: bytes) -> Place:
    """Return the row and column of a cell's address: (b"AB", b"3") -> (2, 27)."""
    column = 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return int(row) - 1, column - 1


def _has_strike(element: Element) -> bool:
    """Return whether any part of a font, a text or a cell is struck through."""
    strikes = element.iterfind(".//{*}strike")
    return any(strike.get("val") not in ("0", "false") for strike in strikes)


class OdsSheet:
    def __init__(self, path: Path, title: str) -> None:
        self._xml, self._title = _member(path, "content.xml"), title

    def formulas(self) -> dict[Place, Formula]:
        """Return no formulas, since an ods file stores the value of each one."""
        return {}

    def merges(self) -> list[Range]:
        """Return the first and last cells of each merged range."""
        # Most sheets have no cell that spans more than one, and need no parsing.
        if not re.search(rb'-spanned="(?!1")', self._xml):
            return []
        found = []
        for (top, left), _, cell in self._cells():
            height = _count(cell, "rows-spanned")
            width = _count(cell, "columns-spanned")
            if height * width > 1:
                found.append(((top, left), (top + height - 1, left + width - 1)))
        return found

    def errors(self) -> dict[Place, str]:
        """Return the text of each cell that holds an error, such as #DIV/0!."""
        if b'value-type="error"' not in self._xml:
            return {}
        return {
            place: "".join(cell.itertext())
            for place, _, cell in self._cells()
            if cell.get(_VALUE_TYPE) == "error"
        }

    def rows_set_aside(self) -> dict[int, str]:
        """Return HIDDEN or STRUCK for each row that is so, by its number from 1."""
        # Searching the bytes is quick, and spares most sheets the parsing.
        if not re.search(rb'table:visibility=|line-through-style="(?!none)', self._xml):
            return {}
        struck_styles = set()
        for style in fromstring(self._xml).iter(f"{_STYLE}style"):
            lines = (part.get(f"{_STYLE}text-line-through-style") for part in style)
            if any(line not in (None, "none") for line in lines):
                struck_styles.add(style.get(f"{_STYLE}name"))

        found = {}
        for (top, _), row, cell in self._cells():
            spans = (
                span.get(f"{_TEXT}style-name") for span in cell.iter(f"{_TEXT}span")
            )
            styles = {cell.get(f"{_TABLE}style-name"), *spans}
            if row.get(f"{_TABLE}visibility", "visible") != "visible":
                found[top + 1] = HIDDEN
            elif styles & struck_styles and any(cell.itertext()):
                found[top + 1] = STRUCK
        return found

    def _cells(self) -> Iterator[tuple[Place, Element, Element]]:
        """Yield each cell's place, its row's element and its own element.

        The file writes equal neighbours once, with a count, and they are yielded once.
        """
        tables = fromstring(self._xml).iter(f"{_TABLE}table")
        table = next(own for own in tables if own.get(f"{_TABLE}name") == self._title)
        top = 0
        for row in table.iter(f"{_TABLE}table-row"):
            left = 0
            for cell in row:
                yield (top, left), row, cell
                left += _count(cell, "columns-repeated")
            top += _count(row, "rows-repeated")


def _count(element: Element, name: str) -> int:
    """Return an attribute such as `number-rows-spanned`, which is 1 if it is absent."""
    return int(element.get(f"{_TABLE}number-{name}", 1))
