"""Deciding whether a column is numbers or only looks so, and how it writes them.

A *shape* is a number's text with its digits masked, such as `$1,111.11`. A column has
few shapes, so they are judged in place of its cells. `written` parses a text or a shape
into a `WrittenNumber`, and `numbers.with_shape(test)` is a mask of the values whose shape
passes.

A *mark* is the decimal mark, `.` or `,`. A *word* is a text that is neither a number
nor missing. A *stray* is a value that does not fit the column: a word, or a number with
another unit or mark. `floats` and every mask have an item for each of `Cells.values`.
A shape's `plain` is a dict of its value under each mark that it can have.
"""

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
from id3gen.schema.candidate import Ambiguous, Candidate, Inferred, cell_error
from id3gen.schema.headers import names_amount, names_quantity
from id3gen.schema.numbers import (
    NumberCells,
    ambiguous_mark_message,
    format_of,
    is_sign,
    not_a_number_message,
    written,
)
from id3gen.schema.spellings import commonest, distinct_texts, own_markers
from id3gen.schema.table import SMALL_TABLE, ordered_feature

# The most distinct numbers that a rating, a grade or a deck of cards has.
LONGEST_SCALE = 10
# Up to this many whole numbers may well be codes, with nothing else to show it.
FEW_CODES = 20
# More different words than this among numbers are no slips of the pen.
_FEW_WORDS = 5
# A column with more values than this holds measurements, and not versions.
_MOST_VERSIONS = 200
# Past this, neighbouring whole numbers have the same float.
_LARGEST_EXACT = 2**53

# A whole number with a zero in front, such as 007.
_PADDED = re.compile(r"0[0-9]+")
# A version such as 3 or 3.10. Its second part counts up from 0, and seldom gets far.
_VERSION = re.compile(r"[0-9]+(\.[1-3]?[0-9])?")
# Whoever writes $760,000 means thousands.
_THOUSANDS_OF_MONEY = re.compile(r"[^\w]*[$£¥][0-9]+,")
# The start of a word such as `5more` or `>=10`.
_END_OF_A_SCALE = re.compile(r"[ <>=≤≥]*[0-9]")
_MEASURES = set(
    "mg g kg t oz lb mm cm m km ft mi ml cl l L 克 千克 公斤 吨 米 厘米".split()
)


def infer_number(candidate: Candidate, sample: list[str]) -> Inferred | None:
    """Return the column as numbers, or None if its values name things.

    `sample` is a few of its texts. This raises if it is numbers, but some cells cannot
    be read for certain.
    """
    cells, reading = candidate.cells, candidate.reading
    sample_numbers = list(filter(None, map(written, sample)))
    has_no_numbers = bool(sample) and not sample_numbers
    is_words = cells.is_categorical or cells.is_dates or has_no_numbers
    if is_words and not candidate.is_number:
        return None

    # Find the decimal mark and the unit. A text such as 1.5 can have only a point.
    needs_point = any("," not in number.plain for number in sample_numbers)
    shows_point = cells.typed is None and needs_point
    trusts_points = shows_point and reading.decimal != ","
    # Under such a header, 300K is a temperature and not 300,000.
    known_unit = "K" if re.search("(?i)temp|kelvin", candidate.name) else ""
    numbers = NumberCells(cells, reading.missing, trusts_points, known_unit)
    shown_mark = _shown_mark(numbers, shows_point)
    mark = numbers.mark(reading.decimal) if reading.decimal else (shown_mark or ".")
    floats, unit = numbers.floats(mark), _unit(numbers)
    strays = numbers.strays(mark, unit)
    if unit == "%":
        # 50% and 0.5 are not on one scale, though 0% and 0 are.
        has_unit = numbers.with_shape(lambda shape: shape.unit)
        strays |= ~has_unit & (np.abs(floats) > 0)

    # Unless --number insists, the column may still turn out to be categories.
    _refuse_mixed_units(candidate, numbers, floats)
    if not candidate.is_number:
        if _are_names(candidate, numbers, floats[~strays] if strays.any() else floats):
            return None
        if strays.any() and not _are_slips(candidate, floats, strays):
            return None

    # It is numbers, so each cell must now be one.
    _refuse_unclear_magnitudes(candidate, numbers)
    if strays.any():
        row, text = cells.first_row(strays)
        raise cell_error(
            candidate.where(row),
            text,
            not_a_number_message(unit),
            _category_advice(candidate),
        )
    if not (reading.decimal or shown_mark):
        _refuse_ambiguous(candidate, numbers, floats)

    is_padded = any(_PADDED.match(each.text.lstrip(" -")) for each in sample_numbers)
    inferred = _as_numbers(candidate, numbers, floats, mark, is_padded)
    return inferred._replace(shows={"decimal": shown_mark}) if shown_mark else inferred


def _as_numbers(
    candidate: Candidate,
    numbers: NumberCells,
    floats: Array,
    mark: str,
    is_padded: bool,
) -> Inferred:
    """Return the number column, with a note if its format does not cover every cell."""
    cells = candidate.cells
    missing_texts = distinct_texts(cells, np.isnan(floats))
    format = format_of(numbers.counted_shapes(), mark)
    irregular = numbers.with_shape(lambda each: not is_number(format.plain(each.text)))
    # Given even an empty format, SQL checks each text before it casts it.
    is_plain = format == NumberFormat() and not irregular.any()
    written_markers = missing_texts if cells.is_text else ()
    column = Number(
        candidate.name,
        missing=own_markers(written_markers, candidate.reading.missing),
        gaps=missing_texts,
        format=None if is_plain else format,
        is_whole=are_whole(floats),
        is_duration=cells.is_duration,
        is_padded=is_padded,
        delimiter=_odd_delimiter(candidate, format),
    )
    feature = ordered_feature(column, cells, floats)
    if irregular.any() and not candidate.is_label:
        return Inferred(feature, candidate.irregular_note(irregular))
    return Inferred(feature)


def _shown_mark(numbers: NumberCells, shows_point: bool) -> str | None:
    """Return the decimal mark that the cells leave no doubt about, if there is one."""
    most_needed = max(".,", key=numbers.count_needing)
    if numbers.count_needing(most_needed):
        return most_needed
    return "." if shows_point else None


def _unit(numbers: NumberCells) -> str:
    """Return the column's unit, or "" if it has none.

    That is the commonest one, if it is a sign such as `$`. A word such as `kg` must be
    the only unit, and most values must have it.
    """
    counts = [(shape.unit, count) for shape, count in numbers.counted_shapes()]
    unit = commonest(counts)
    if not unit or is_sign(unit):
        return unit
    is_only_unit = all(each in (unit, "") for each, _ in counts)
    with_unit = sum(count for each, count in counts if each)
    without_unit = sum(count for each, count in counts if not each)
    return unit if is_only_unit and with_unit > without_unit else ""


def _category_advice(candidate: Candidate) -> str:
    return f"add --category {shlex.quote(candidate.name)}"


def _refuse_mixed_units(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> None:
    """Raise for `2 kg` beside `500 g`, which as categories would lose their order.

    Other words, such as those of `1 year` and `6 months`, may name a few plans.
    """
    shapes = [shape for shape in numbers.shapes if shape and shape.unit]
    units = sorted({_singular(shape.unit) for shape in shapes})
    if len(units) < 2 or numbers.is_word.any():
        return
    # Seats and classes, such as 12A and 4b, have one letter with no space before it.
    are_words = all(len(shape.suffix) > 1 for shape in shapes)
    are_few_words = are_words and len(units) <= _FEW_WORDS
    are_measurements = are_few_words and _count_distinct(floats) > FEW_CODES
    if not (are_measurements or _MEASURES.issuperset(units)):
        return

    def first_cell_in(unit: str) -> tuple[int, str]:
        has_unit = numbers.with_shape(lambda shape: _singular(shape.unit) == unit)
        return candidate.cells.first_row(has_unit)

    (row, text), (_, other_text) = first_cell_in(units[0]), first_cell_in(units[1])
    raise Id3genError(
        f"{candidate.where(row)}: {text!r} is in another unit than {other_text!r}. Write"
        f" the whole column in one unit, or {_category_advice(candidate)}."
    )


def _singular(unit: str) -> str:
    return unit.lower().removesuffix("s") if len(unit) > 1 else unit


def _refuse_unclear_magnitudes(candidate: Candidate, numbers: NumberCells) -> None:
    """Raise if the letter after a number could be a unit or a multiplier.

    That is so of `5M`, and of `1.5m` beside `900k` or under a header such as `salary`.
    """
    doubtful_units: tuple[str, ...] = ()
    if any(shape.power for shape in numbers.shapes if shape):
        doubtful_units = ("m", "mm", "L")
    elif names_amount(candidate.name):
        doubtful_units = ("m",)
    doubtful = numbers.with_shape(
        lambda shape: shape.may_be_magnitude or shape.unit in doubtful_units
    )
    if doubtful.any():
        row, text = candidate.cells.first_row(doubtful)
        raise Id3genError(
            f"{candidate.where(row)}: the end of {text!r} could be a unit or could"
            " multiply the number. Write the numbers in full and without it, or"
            f" {_category_advice(candidate)}."
        )


def _refuse_ambiguous(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> None:
    """Raise if numbers such as `1,250` are all that could show the decimal mark."""
    doubtful = numbers.with_shape(lambda shape: shape.is_ambiguous)
    if not doubtful.any():
        return
    row, text = candidate.cells.first_row(doubtful)
    if _THOUSANDS_OF_MONEY.match(text):
        return

    unlikely_marks = []
    if candidate.delimiter == ";":
        # Semicolons go with decimal commas, whatever some column of latitudes may have.
        unlikely_marks.append(".")
    mark = "," if "," in text else "."
    # `floats` took points for decimals, and commas for thousands.
    as_thousands = np.round(floats[doubtful] * (1000 if mark == "." else 1))
    ends_in_zero = as_thousands % 10 == 0
    has_no_mark = numbers.with_shape(lambda shape: not shape.separators)
    # Nobody writes 950 beside 1.500 and means one and a half.
    if ends_in_zero.any() and (np.abs(floats[has_no_mark]) >= 10).any():
        unlikely_marks.append(mark)

    is_point_usual = mark == "." or candidate.delimiter in (",", None)
    message = ambiguous_mark_message(candidate.where(row), text)
    usual = "." if is_point_usual else None
    raise Ambiguous(message, option="decimal", usual=usual, unlikely=unlikely_marks)


def _odd_delimiter(candidate: Candidate, format: NumberFormat) -> str | None:
    """Return the file's delimiter if it is at odds with the decimal mark, or else None.

    That is a comma beside decimal commas, or a semicolon beside decimal points.
    """
    delimiter, cells = candidate.delimiter, candidate.cells
    if format.decimal == ",":
        return delimiter if delimiter == "," else None
    is_odd = delimiter == ";" and cells.is_text and holds_any(cells.values, b".")
    return delimiter if is_odd else None


def _are_names(candidate: Candidate, numbers: NumberCells, floats: Array) -> bool:
    """Whether the numbers only name things: codes, versions, or a few such as `4WD`."""
    cells = candidate.cells
    if pa.types.is_floating(cells.values.type):
        return False
    if not are_whole(floats):
        return _are_versions(cells)
    if _have_letters(candidate, numbers) and _count_distinct(floats) <= LONGEST_SCALE:
        return True
    if _would_merge_as_floats(cells, floats):
        return True
    return _are_padded_codes(candidate, numbers, floats)


def _have_letters(candidate: Candidate, numbers: NumberCells) -> bool:
    """Whether some numbers end as names do, with a capital as in `4WD`.

    In a label any word counts, as in `2 years` or `5k`, but no sign such as `$`.
    """
    shapes = [shape for shape in numbers.shapes if shape]
    if candidate.is_label:
        return any(s.power or (s.unit and not is_sign(s.unit)) for s in shapes)
    return any(s.suffix[:1].isupper() and not s.may_be_magnitude for s in shapes)


def _would_merge_as_floats(cells: Cells, floats: Array) -> bool:
    """Whether two whole numbers are so long that they have the same float."""
    if not (np.abs(floats) >= _LARGEST_EXACT).any():
        return False
    texts, _ = cells.distinct()
    whole_numbers = {text.strip() for text in texts if text.strip("- ").isdigit()}
    return len(set(map(float, whole_numbers))) < len(whole_numbers)


def _are_padded_codes(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> bool:
    """Whether zeros in front show codes such as postcodes, and not padded amounts."""
    texts = [shape.text for shape in numbers.shapes if shape]
    if not any(map(_PADDED.fullmatch, texts)):
        return False
    n_distinct = _count_distinct(floats)
    if n_distinct <= FEW_CODES:
        return True

    # Many codes have one width, of three digits or more.
    widths = set(map(len, texts))
    width = min(widths)
    if len(widths) > 1 or width <= 2 or names_quantity(candidate.name):
        return False
    # Postcodes recur, and few start with two zeros. Amounts have sizes of all sorts.
    starts_with_two_zeros = floats < 10.0 ** min(width - 2, 300)
    do_recur = n_distinct <= candidate.n_rows / 2
    return bool(do_recur and starts_with_two_zeros.mean() < 0.05)


def _are_versions(cells: Cells) -> bool:
    """Whether the texts are versions that would merge as numbers, as 3.1 and 3.10 do."""
    is_all_text = cells.is_text and cells.typed is None
    if not is_all_text or len(cells.parts[0]) > _MOST_VERSIONS:
        return False
    all_texts, _ = cells.distinct()
    texts = set(filter(is_number, all_texts))
    with_one_decimal = (text for text in texts if re.fullmatch(r"\d+\.[1-9]", text))
    collide = any(text + "0" in texts for text in with_one_decimal)
    return collide and all(map(_VERSION.fullmatch, texts))


def _are_slips(candidate: Candidate, floats: Array, strays: Array) -> bool:
    """Whether the strays are mistakes in a number column, and not values like `5more`."""
    is_read = ~np.isnan(floats) & ~strays
    n_numbers = _count_distinct(floats[is_read])
    words, _ = candidate.cells.distinct(strays)
    word_rows, number_rows = candidate.rows_with(strays), candidate.rows_with(is_read)

    # A label with few numbers is classes, and its words are more of them.
    if candidate.is_label and n_numbers <= FEW_CODES:
        return False
    # Where words fill half of the rows, the numbers must be far more varied.
    if number_rows <= word_rows:
        return n_numbers > LONGEST_SCALE * len(words)
    # Among measurements, words are mistakes if they are few or in few rows.
    if n_numbers > LONGEST_SCALE or not are_whole(floats[is_read]):
        return len(words) <= _FEW_WORDS or word_rows <= number_rows / 10

    # The numbers are a short scale, which may well have a word among its steps.
    are_rare = word_rows <= max(1, number_rows / 100)
    has_enough_numbers = n_numbers > 2 or number_rows > SMALL_TABLE
    are_ends_of_scale = all(map(_END_OF_A_SCALE.match, words))
    return are_rare and has_enough_numbers and not are_ends_of_scale


def are_whole(floats: Array) -> bool:
    """Whether none has a fraction. A look at the first few settles most columns."""
    return not any((np.floor(part) < part).any() for part in (floats[:100], floats))


def _count_distinct(floats: Array) -> int:
    return len(np.unique(floats[~np.isnan(floats)]))
