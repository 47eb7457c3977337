"""What the Excel template is given, and Excel's limits."""

import re

from id3gen.errors import Id3genError
from id3gen.model.objectives import Label
from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets.target import Context
from id3gen.targets.text.rules import letters

FIRST_ROW = 2
_LONGEST_EXCEL_TEXT = 255
_MOST_CHARACTERS = 8192
# Excel nests 64 functions, and a test itself takes up to five.
_MOST_NESTED_IFS = 59
_HINT = "Train a smaller tree with --max-leaves or --max-depth."


def context(model: Model, style: Style) -> Context:
    from id3gen.targets.code import identifiers
    from id3gen.targets.code.language import Language

    base = Language(identifiers.TEMPLATE, max_depth=1 << 30, max_size=1 << 30).context(
        model, style
    )
    # Each test nests the later ones in its else-part, to be closed after the default.
    steps, open_ifs = [], [0]
    for statement in base["functions"][0].statements:
        closes = 0
        if statement.checks:
            open_ifs[-1] += 1
            if sum(open_ifs) > _MOST_NESTED_IFS:
                raise Id3genError(f"The formula nests past Excel's 64 levels. {_HINT}")
            if statement.opens:
                open_ifs.append(0)
        else:
            closes = open_ifs.pop()
        steps.append((statement, closes))
    cells = {c.name: f"{letters(c.position)}{FIRST_ROW}" for c in model.columns}
    numbers = [column for column in base["columns"] if column.kind == "number"]
    return base | {"steps": steps, "cells": cells, "numbers": numbers}


def check_length(formula: str, style: Style) -> str:
    length = len(formula.strip().encode("utf-16-le")) // 2
    if length > _MOST_CHARACTERS:
        raise Id3genError(
            f"The formula has {length:,} characters, and Excel takes"
            f" {_MOST_CHARACTERS:,}. {_HINT}"
        )
    return formula


def literal(value: Label) -> str:
    if not isinstance(value, str):
        return str(value)
    too_long = len(value.encode("utf-16-le")) > 2 * _LONGEST_EXCEL_TEXT
    if too_long or re.search(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", value):
        raise Id3genError(
            f"An Excel formula cannot hold the text {value[:40]!r}: it takes up to"
            f" {_LONGEST_EXCEL_TEXT} characters and no control codes. Mend the value, or"
            " leave its column out with --ignore."
        )
    return '"' + value.replace('"', '""') + '"'
