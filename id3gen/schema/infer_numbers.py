"""Deciding whether a column is numbers, and how it writes them."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from id3gen.model.cells import is_number
from id3gen.model.numbers import Number, NumberFormat
from id3gen.read.arrays import Array
from id3gen.schema.candidate import Ambiguous, Candidate, Inferred
from id3gen.schema.markers import gaps_of, own_markers
from id3gen.schema.number_text import ambiguous_mark, is_sign, unit_key, written
from id3gen.schema.numbers import NumberCells
from id3gen.schema.table import ordered_feature
from id3gen.schema.unusable import SMALL_TABLE

# More distinct numbers than a rating, a grade or a deck of cards has.
_MANY_NUMBERS = 10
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
    numbers = NumberCells(cells, reading.missing, trusts_points)
    shown = _shown_mark(candidate, numbers) or ("." if shows_point else None)
    mark = reading.decimal or shown or "."
    floats, unit = numbers.floats(mark), _unit(numbers)
    strays = numbers.words
    if any(numbers.forms):
        strays = strays | numbers.where(
            lambda f: mark not in f.plain or f.unit not in (unit, "")
        )
    if unit == "%":  # 50% and 0.5 are not on one scale.
        strays = strays | (~numbers.where(lambda f: f.unit) & (np.abs(floats) > 0))

    if not candidate.is_number:
        present = floats[~strays] if strays.any() else floats
        if _are_names(candidate, numbers, present, unit):
            return None
        if strays.any() and not _are_slips(candidate, floats, strays):
            return None
    if strays.any():
        problem = f"is not a number{f' in {unit}' if unit else ''}"
        raise candidate.wrong_cell(strays, problem, "--category")
    if not (reading.decimal or shown):
        _refuse_ambiguous(candidate, numbers, floats)

    gaps = gaps_of(cells, np.isnan(floats))
    column = Number(
        candidate.name,
        missing=own_markers(gaps if cells.is_text else (), reading.missing),
        gaps=gaps,
        format=_format(numbers, mark),
        is_whole=_are_whole(floats),
    )
    feature = ordered_feature(column, cells, floats)
    note = _note(candidate, column, numbers)
    return Inferred(feature, note, {"decimal": shown} if shown else {})


def _are_whole(floats: Array) -> bool:
    return not any((np.floor(part) < part).any() for part in (floats[:100], floats))


def _distinct(floats: Array) -> int:
    return len(np.unique(floats[~np.isnan(floats)]))


def _commonest(texts: Iterable[tuple[str, int]]) -> str:
    """The commonest of those that are not blank."""
    counts: Counter[str] = Counter()
    for text, count in texts:
        counts[text] += count
    return max(sorted(filter(None, counts)), key=counts.__getitem__, default="")


def _shown_mark(candidate: Candidate, numbers: NumberCells) -> str | None:
    """The decimal mark that the most rows need."""
    needed = {
        min(form.plain) for form in numbers.forms if form and len(form.plain) == 1
    }
    if len(needed) < 2:
        return min(needed, default=None)
    point, comma = (
        candidate.rows_with(numbers.where(lambda form: "," not in form.plain)),
        candidate.rows_with(numbers.where(lambda form: "." not in form.plain)),
    )
    return "." if point >= comma else ","


def _unit(numbers: NumberCells) -> str:
    """The commonest sign, or the one word that most values have."""
    units = [(form.unit, count) for form, count in numbers.counted_forms()]
    unit = _commonest(units)
    if not unit or is_sign(unit):
        return unit
    is_only = all(each in (unit, "") for each, _ in units)
    is_usual = sum(count if each else -count for each, count in units) > 0
    return unit if is_only and is_usual else ""


def _are_names(
    candidate: Candidate, numbers: NumberCells, floats: Array, unit: str
) -> bool:
    """Whether these are codes, versions, or a few names such as `36 months`."""
    cells = candidate.cells
    if pa.types.is_floating(cells.values.type):
        return False
    if not _are_whole(floats):
        pair = _same_numbers(candidate)
        return bool(pair) and all(
            _VERSION.fullmatch(text) for text in cells.distinct()[0] if is_number(text)
        )
    if unit and not is_sign(unit):
        return _distinct(floats) <= _MANY_NUMBERS
    if (np.abs(floats) >= 2**53).any():
        digits = {t.strip() for t in cells.distinct()[0] if t.strip("- ").isdigit()}
        if len(set(map(float, digits))) < len(digits):
            return True  # As floats, some would be merged.
    forms = list(filter(None, numbers.forms))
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
    )


def _same_numbers(candidate: Candidate) -> tuple[str, ...]:
    """Two texts such as 3.1 and 3.10, in a column that has few values."""
    cells = candidate.cells
    if (
        not cells.is_text
        or cells.typed is not None
        or len(cells.parts[0]) > _MOST_VERSIONS
    ):
        return ()
    texts = set(cells.distinct()[0])
    pairs = (
        (t, t + "0")
        for t in texts
        if t + "0" in texts and re.fullmatch(r"\d+\.[1-9]", t)
    )
    return min(pairs, default=())


def _are_slips(candidate: Candidate, floats: Array, strays: Array) -> bool:
    """Whether words are slips in a number column, not values like `5more`."""
    is_read = ~np.isnan(floats) & ~strays
    distinct, words = _distinct(floats[is_read]), candidate.cells.distinct(strays)[0]
    word_rows, number_rows = map(candidate.rows_with, (strays, is_read))
    if candidate.is_label and distinct <= FEW_CODES:
        return False
    if number_rows <= word_rows:
        return distinct > _MANY_NUMBERS * len(words)
    if distinct > _MANY_NUMBERS or not _are_whole(floats[is_read]):
        return len(words) <= _FEW_WORDS or word_rows <= number_rows / 10
    is_rare = word_rows <= max(1, number_rows / 100)
    extends_scale = all(re.match(r"[ <>=≤≥]*[0-9]", word) for word in words)
    is_enough = distinct > 2 or number_rows > SMALL_TABLE
    return is_rare and is_enough and not extends_scale


def _refuse_ambiguous(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> None:
    """Raise if numbers such as `1,250` are all that could show the decimal mark."""
    if not (doubtful := numbers.where(lambda form: form.is_ambiguous)).any():
        return
    has_comma = any("," in form.separators for form in numbers.forms if form)
    if has_comma:
        is_usual = candidate.delimiter in (",", None)
    else:
        # Nobody writes 950 beside 1.500 and means one and a half.
        has_zeros = (np.round(floats[doubtful] * 1000) % 10 == 0).any()
        has_whole = (
            numbers.where(lambda f: not f.separators) & (abs(floats) >= 10)
        ).any()
        is_usual = candidate.delimiter != ";" and not (has_zeros and has_whole)
    row, text = candidate.cells.first_row(doubtful)
    message = ambiguous_mark(candidate.where(row), text)
    raise Ambiguous(message, "decimal", "." if is_usual else None)


def _format(numbers: NumberCells, mark: str) -> NumberFormat | None:
    forms = numbers.counted_forms()
    marks = [
        (c, n) for form, n in forms for c in form.separators if unit_key(c) != mark
    ]
    # Where a point parts thousands, a format without it would take 4.000 for four.
    thousands = "." if "." in dict(marks) else _commonest(marks)
    has_comma = mark == "," and any(form.separators for form, _ in forms)
    format = NumberFormat(
        "," if has_comma else ".",
        thousands,
        _commonest((form.prefix, count) for form, count in forms),
        _commonest((form.suffix, count) for form, count in forms),
    )
    return None if format == NumberFormat() else format


def _note(candidate: Candidate, column: Number, numbers: NumberCells) -> str:
    plain = (column.format or NumberFormat()).plain
    irregular = numbers.where(lambda form: not is_number(plain(form.text)))
    if irregular.any() and not candidate.is_label:
        return candidate.irregular_note(irregular)
    if pair := _same_numbers(candidate):
        return (
            f"In {column.name!r}, {pair[0]} and {pair[1]} are read as one number;"
            " --category keeps them apart."
        )
    return ""
