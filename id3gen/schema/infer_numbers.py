"""Deciding whether a column is numbers or only looks so, and how it writes them."""

import re
import shlex

import numpy as np
import pyarrow as pa

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.cells import is_number
from id3gen.model.numbers import Number, NumberFormat
from id3gen.read.arrays import holds_any
from id3gen.read.cells import Cells
from id3gen.schema.candidate import (
    Ambiguous,
    Candidate,
    Inferred,
    wrong_cell,
)
from id3gen.schema.headers import names_amount, names_quantity
from id3gen.schema.numbers import (
    NumberCells,
    ambiguous_mark,
    commonest,
    format_of,
    is_sign,
    not_a_number,
    written,
)
from id3gen.schema.spellings import gaps_of, own_markers
from id3gen.schema.table import SMALL_TABLE, ordered_feature

# The most distinct numbers that a rating, a grade or a deck of cards has.
LONGEST_SCALE = 10
_FEW_WORDS = 5
FEW_CODES = 20
_MOST_VERSIONS = 200
_PADDED = re.compile(r"0[0-9]+")
# A second part counts up from 0, and seldom gets far.
_VERSION = re.compile(r"[0-9]+(\.[1-3]?[0-9])?")


def infer_number(candidate: Candidate, sample: list[str]) -> Inferred | None:
    """The column as numbers, unless its values name things."""
    cells, reading = candidate.cells, candidate.reading
    forms = [form for form in map(written, sample) if form]
    is_words = cells.is_categorical or cells.is_dates or (sample and not forms)
    if is_words and not candidate.is_number:
        return None
    shows_point = cells.typed is None and any("," not in form.plain for form in forms)
    trusts_points = shows_point and reading.decimal != ","
    kelvins = "K" if re.search("(?i)temp|kelvin", candidate.name) else ""
    numbers = NumberCells(cells, reading.missing, trusts_points, kelvins)
    needed = max(".,", key=numbers.needing)
    shown = needed if numbers.needing(needed) else "." if shows_point else None
    mark = numbers.mark(reading.decimal) if reading.decimal else shown or "."
    floats, unit = numbers.floats(mark), _unit(numbers)
    strays = numbers.strays(mark, unit)
    if unit == "%":  # 50% and 0.5 are not on one scale.
        strays |= ~numbers.where(lambda f: f.unit) & (np.abs(floats) > 0)

    if not candidate.is_number:
        present = floats[~strays] if strays.any() else floats
        if _are_names(candidate, numbers, present):
            return None
        if strays.any() and not _are_slips(candidate, floats, strays):
            return None
    way = f"add --category {shlex.quote(candidate.name)}"
    _refuse_letters(candidate, numbers, way)
    if strays.any():
        row, text = cells.first_row(strays)
        raise wrong_cell(candidate.where(row), text, not_a_number(unit), way)
    if not (reading.decimal or shown):
        _refuse_ambiguous(candidate, numbers, floats)

    gaps = gaps_of(cells, np.isnan(floats))
    format = format_of(numbers.counted_forms(), mark)
    irregular = numbers.where(lambda form: not is_number(format.plain(form.text)))
    # Given even an empty format, SQL checks each text before it casts it.
    is_plain = format == NumberFormat() and not irregular.any()
    column = Number(
        candidate.name,
        missing=own_markers(gaps if cells.is_text else (), reading.missing),
        gaps=gaps,
        format=None if is_plain else format,
        is_whole=are_whole(floats),
        is_duration=cells.is_duration,
        is_padded=any(_PADDED.match(form.text.lstrip(" -")) for form in forms),
        delimiter=_odd_delimiter(candidate, format),
    )
    feature = ordered_feature(column, cells, floats)
    is_noted = irregular.any() and not candidate.is_label
    note = candidate.irregular_note(irregular) if is_noted else ""
    return Inferred(feature, note, {"decimal": shown} if shown else {})


def _unit(numbers: NumberCells) -> str:
    """The commonest sign, or the one word that most values have."""
    units = [(form.unit, count) for form, count in numbers.counted_forms()]
    unit = commonest(units)
    if not unit or is_sign(unit):
        return unit
    is_only = all(each in (unit, "") for each, _ in units)
    is_usual = sum(count if each else -count for each, count in units) > 0
    return unit if is_only and is_usual else ""


def _refuse_letters(candidate: Candidate, numbers: NumberCells, way: str) -> None:
    """Raise for `5M`, and for `1.5m` beside `900k` or under a header such as `salary`."""
    has_magnitudes = any(form.power for form in numbers.forms if form)
    letters = (
        ("m", "mm", "L") if has_magnitudes else ("m",) * names_amount(candidate.name)
    )
    doubtful = numbers.where(lambda form: form.may_be_magnitude or form.unit in letters)
    if doubtful.any():
        row, text = candidate.cells.first_row(doubtful)
        raise Id3genError(
            f"{candidate.where(row)}: the end of {text!r} could be a unit or could"
            f" multiply the number. Write the numbers in full and without it, or {way}."
        )


def _refuse_ambiguous(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> None:
    """Raise if numbers such as `1,250` are all that could show the decimal mark."""
    if not (doubtful := numbers.where(lambda form: form.is_ambiguous)).any():
        return
    row, text = candidate.cells.first_row(doubtful)
    if re.match(
        r"[^\w]*[$£¥][0-9]+,", text
    ):  # Whoever writes $760,000 means thousands.
        return
    # Semicolons go with decimal commas, whatever some column of latitudes may have.
    unlikely = "." if candidate.delimiter == ";" else ""
    # Nobody writes 950 beside 1.500 and means one and a half.
    mark = "," if "," in text else "."
    digits = np.round(floats[doubtful] * (1000 if mark == "." else 1))
    whole = numbers.where(lambda form: not form.separators) & (np.abs(floats) >= 10)
    if (digits % 10 == 0).any() and whole.any():
        unlikely += mark
    is_usual = mark == "." or candidate.delimiter in (",", None)
    message = ambiguous_mark(candidate.where(row), text)
    raise Ambiguous(message, "decimal", "." if is_usual else None, [*unlikely])


def _odd_delimiter(candidate: Candidate, format: NumberFormat) -> str | None:
    """The file's delimiter, if the column has the decimal mark that is unusual with it."""
    delimiter, cells = candidate.delimiter, candidate.cells
    if format.decimal == ",":
        return delimiter if delimiter == "," else None
    is_odd = delimiter == ";" and cells.is_text and holds_any(cells.values, b".")
    return delimiter if is_odd else None


def _are_names(candidate: Candidate, numbers: NumberCells, floats: Array) -> bool:
    """Whether these are codes, versions, or a few names such as `4WD`."""
    cells = candidate.cells
    if pa.types.is_floating(cells.values.type):
        return False
    forms = list(filter(None, numbers.forms))
    if candidate.is_label:
        are_worded = any(f.power or (f.unit and not is_sign(f.unit)) for f in forms)
    else:
        are_worded = any(
            f.suffix[:1].isupper() and not f.may_be_magnitude for f in forms
        )
    if are_worded and are_whole(floats) and _distinct(floats) <= LONGEST_SCALE:
        return True
    if not are_whole(floats):
        return _are_versions(cells)
    if (np.abs(floats) >= 2**53).any():
        digits = {t.strip() for t in cells.distinct()[0] if t.strip("- ").isdigit()}
        if len(set(map(float, digits))) < len(digits):
            return True  # As floats, some would be merged.
    if not any(_PADDED.fullmatch(form.text) for form in forms):
        return False
    if (distinct := _distinct(floats)) <= FEW_CODES:
        return True
    # Postcodes have one width and recur. An amount in a fixed width has sizes of all sorts.
    width, *other_widths = {len(form.text) for form in forms}
    small = (floats < 10.0 ** min(width - 2, 300)).mean()
    return (
        not other_widths
        and width > 2
        and distinct <= candidate.n_rows / 2
        and small < 0.05
        and not names_quantity(candidate.name)
    )


def _are_versions(cells: Cells) -> bool:
    """Whether two texts such as 3.1 and 3.10 would be merged as numbers."""
    is_all_text = cells.is_text and cells.typed is None
    if not is_all_text or len(cells.parts[0]) > _MOST_VERSIONS:
        return False
    texts = set(filter(is_number, cells.distinct()[0]))
    collide = any(t + "0" in texts and re.fullmatch(r"\d+\.[1-9]", t) for t in texts)
    return collide and all(map(_VERSION.fullmatch, texts))


def _are_slips(candidate: Candidate, floats: Array, strays: Array) -> bool:
    """Whether words are slips in a number column, not values like `5more`."""
    is_read = ~np.isnan(floats) & ~strays
    distinct, words = _distinct(floats[is_read]), candidate.cells.distinct(strays)[0]
    word_rows, number_rows = map(candidate.rows_with, (strays, is_read))
    if candidate.is_label and distinct <= FEW_CODES:
        return False
    if number_rows <= word_rows:
        return distinct > LONGEST_SCALE * len(words)
    if distinct > LONGEST_SCALE or not are_whole(floats[is_read]):
        return len(words) <= _FEW_WORDS or word_rows <= number_rows / 10
    is_rare = word_rows <= max(1, number_rows / 100)
    extends_scale = all(re.match(r"[ <>=≤≥]*[0-9]", word) for word in words)
    is_enough = distinct > 2 or number_rows > SMALL_TABLE
    return is_rare and is_enough and not extends_scale


def are_whole(floats: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (floats[:100], floats))


def _distinct(floats: Array) -> int:
    return len(np.unique(floats[~np.isnan(floats)]))
