"""Reading a column of results, as amounts to calculate with or as classes.

Classes are texts as they are written, or else all integers or all true and false.
`written` parses a text such as `$1,200` or `5 kg` into a number with its unit, and gives
None for any other text.
"""

import re
from collections.abc import Collection

from id3gen.model.model import Result
from id3gen.model.objectives import Amounts, Classes, Label
from id3gen.options import Reading, Roles
from id3gen.questions import Alternative
from id3gen.schema.numbers import is_sign, written
from id3gen.schema.spellings import whole_digits
from id3gen.sheets.compiling import SheetOutput
from id3gen.sheets.ranges import DECIMAL_COMMA, read_numbers
from id3gen.sheets.sheet import IS_EXPRESSION, Sheet, SheetColumn
from id3gen.sheets.words import STARS, is_number

# More different whole numbers than this are amounts.
MOST_CLASSES = 20
# Such as `#DIV/0!`, `#N/A` and `Err:502`.
_SPREADSHEET_ERROR = re.compile(r"#[A-ZÄÖÜ¡¿/0_]+[!?]|#N/?[AVD]|Err:\d+")

Values = dict[str, Label | float | None]


def read_output(
    column: SheetColumn, sheet: Sheet, reading: Reading, roles: Roles
) -> SheetOutput:
    """Return the type of a column of results, and the value of each of its cells."""
    # Cells that give no answer stand for None. The others' texts are typed below.
    values: Values = {"": None}
    texts = {}
    is_only_result = len(sheet.results) == 1
    for cell in column.distinct:
        if cell in reading.missing or (sheet.is_dmn and cell in ("null", "-", "")):
            values[cell] = None
        elif _SPREADSHEET_ERROR.fullmatch(cell):
            raise column.error(cell, "is a spreadsheet's error. Mend its formula.")
        elif cell in STARS or cell == "?" or (not cell and is_only_result):
            hint = "If the results are elsewhere, add --label COLUMN."
            raise column.error(cell, f"gives no result. {hint}")
        elif cell:
            texts[cell] = _unquoted(column, cell) if sheet.is_dmn else cell
    if not texts:
        raise column.error("", "gives no result in any row.")

    is_quoted = any(cell != text for cell, text in texts.items())
    as_text = column.name in roles.category or is_quoted
    as_amounts = column.name in roles.number or sheet.needs_amounts
    if as_amounts or (not as_text and _are_amounts(texts)):
        result, amounts = _amounts(column, list(texts), reading)
        return SheetOutput(result, values | amounts)
    if not as_text:
        _ask_about_words_among_amounts(column, list(texts))

    distinct = list(dict.fromkeys(texts.values()))
    labels = tuple(distinct) if as_text else Classes.parsed(distinct).labels
    label_of = dict(zip(distinct, labels))
    values |= {cell: label_of[text] for cell, text in texts.items()}
    return SheetOutput(Result(column.name, Classes(tuple(sorted(labels)))), values)


def _unquoted(column: SheetColumn, cell: str) -> str:
    """Return the text of a result that is written as in DMN, such as `"gold"`."""
    if found := re.fullmatch(r'"((?:[^"\\]|\\.)*)"', cell):
        # A backslash escapes a quote or another backslash.
        return re.sub(r'\\(["\\])', r"\1", found[1])
    if found := re.fullmatch(r'date\("([\d-]+)"\)', cell):
        return found[1]
    if cell.startswith('"'):
        raise column.error(cell, IS_EXPRESSION)
    return cell


def _are_amounts(cells: Collection[str]) -> bool:
    """Whether the cells are amounts, such as `4.99`, `$5` and `5%`.

    Ids such as `007`, texts such as `5 days` and a few whole numbers are classes.
    """
    numbers = list(filter(None, map(written, cells)))
    if len(numbers) < len(cells) or any(_is_id(cell, cells) for cell in cells):
        return False
    if any(number.unit and not is_sign(number.unit) for number in numbers):
        return False
    are_many_integers = len(cells) > MOST_CLASSES and all(map(whole_digits, cells))
    has_more_than_digits = any(n.unit or n.separators or n.power for n in numbers)
    return are_many_integers or has_more_than_digits


def _is_id(cell: str, cells: Collection[str]) -> bool:
    """Whether reading it as a number would spoil `007`, `1.`, or `1.10` beside `1.1`."""
    if re.fullmatch(r"0\d.*|.*[.)]", cell):
        return True
    has_trailing_zero = re.fullmatch(r"\d+\.\d*[1-9]0", cell)
    return bool(has_trailing_zero) and cell.removesuffix("0") in cells


def _ask_about_words_among_amounts(column: SheetColumn, cells: list[str]) -> None:
    """Ask before one cell such as `about 3.50` turns every price into a text."""
    numbers = [cell for cell in cells if is_number(cell)]
    words = [cell for cell in cells if not is_number(cell) and cell != "n/a"]
    if not words or len(numbers) < len(words):
        return
    if _are_amounts(numbers) or len(numbers) > 2 * len(words):
        raise column.question(
            words[0],
            "is not an amount, as the other results are. Mend it if it should be one.",
            Alternative("such a row gives no answer", {"missing": words}),
            Alternative("every result is a text", {"category": [column.name]}),
        )


def _amounts(
    column: SheetColumn, cells: list[str], reading: Reading
) -> tuple[Result, Values]:
    """Return the result that these cells are amounts of, and the number of each cell."""
    mark = reading.decimal or "."
    for cell in cells:
        if is_number(cell) and not is_number(cell, mark) and not reading.decimal:
            raise column.question(cell, "may have a decimal comma.", DECIMAL_COMMA)
        if not is_number(cell, mark):
            raise column.error(cell, "is not an amount.")
    typed, amounts = read_numbers(column, {cell: cell for cell in cells}, reading)

    # An amount such as 3.50 is shown with its last zero.
    padded = (re.search(rf"[{mark}](?P<decimals>\d*0)(?!\d)", cell) for cell in cells)
    decimals = max((len(found["decimals"]) for found in padded if found), default=0)
    return Result(column.name, Amounts(typed.format, decimals=decimals)), dict(amounts)
