"""Deciding whether a column is numbers or only looks so, and how it writes them.

A *form* is the shape of a number's text, such as `$9,999.99`. A column has few of them, so
they are judged in place of its cells. A *stray* is a value that does not fit the column: a
word, another unit, or another decimal mark.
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
from id3gen.schema.candidate import Ambiguous, Candidate, Inferred, wrong_cell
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
# Up to this many whole numbers may well be codes, with nothing else to show it.
FEW_CODES = 20
# More different words than this among numbers are no slips of the pen.
_FEW_WORDS = 5
# A column with more values than this holds measurements, and not versions.
_MOST_VERSIONS = 200
# Past this, neighbouring whole numbers have the same float.
_LARGEST_EXACT = 2**53

_PADDED = re.compile(r"0[0-9]+")
# A second part counts up from 0, and seldom gets far.
_VERSION = re.compile(r"[0-9]+(\.[1-3]?[0-9])?")
# Whoever writes $760,000 means thousands.
_THOUSANDS_OF_MONEY = re.compile(r"[^\w]*[$£¥][0-9]+,")
_END_OF_A_SCALE = re.compile(r"[ <>=≤≥]*[0-9]")
_MEASURES = set(
    "mg g kg t oz lb mm cm m km ft mi ml cl l L 克 千克 公斤 吨 米 厘米".split()
)


def infer_number(candidate: Candidate, sample: list[str]) -> Inferred | None:
    """Return the column as numbers, or None if its values name things."""
    cells, reading = candidate.cells, candidate.reading
    sample_forms = [form for form in map(written, sample) if form]
    has_no_numbers = bool(sample) and not sample_forms
    is_words = cells.is_categorical or cells.is_dates or has_no_numbers
    if is_words and not candidate.is_number:
        return None

    shows_point = cells.typed is None and any("," not in f.plain for f in sample_forms)
    trusts_points = shows_point and reading.decimal != ","
    known_unit = "K" if re.search("(?i)temp|kelvin", candidate.name) else ""
    numbers = NumberCells(cells, reading.missing, trusts_points, known_unit)
    shown_mark = _shown_mark(numbers, shows_point)
    mark = numbers.mark(reading.decimal) if reading.decimal else shown_mark or "."
    floats, unit = numbers.floats(mark), _unit(numbers)
    strays = numbers.strays(mark, unit)
    if unit == "%":  # 50% and 0.5 are not on one scale.
        strays |= ~numbers.where(lambda form: form.unit) & (np.abs(floats) > 0)

    _refuse_mixed_units(candidate, numbers, floats)
    if not candidate.is_number:
        if _are_names(candidate, numbers, floats[~strays] if strays.any() else floats):
            return None
        if strays.any() and not _are_slips(candidate, floats, strays):
            return None

    _refuse_letters(candidate, numbers)
    if strays.any():
        row, text = cells.first_row(strays)
        raise wrong_cell(
            candidate.where(row), text, not_a_number(unit), _keep(candidate)
        )
    if not (reading.decimal or shown_mark):
        _refuse_ambiguous(candidate, numbers, floats)

    is_padded = any(_PADDED.match(form.text.lstrip(" -")) for form in sample_forms)
    inferred = _as_numbers(candidate, numbers, floats, mark, is_padded)
    return inferred._replace(shows={"decimal": shown_mark}) if shown_mark else inferred


def _as_numbers(
    candidate: Candidate,
    numbers: NumberCells,
    floats: Array,
    mark: str,
    is_padded: bool,
) -> Inferred:
    cells = candidate.cells
    gaps = gaps_of(cells, np.isnan(floats))
    format = format_of(numbers.counted_forms(), mark)
    irregular = numbers.where(lambda form: not is_number(format.plain(form.text)))
    # Given even an empty format, SQL checks each text before it casts it.
    is_plain = format == NumberFormat() and not irregular.any()
    column = Number(
        candidate.name,
        missing=own_markers(gaps if cells.is_text else (), candidate.reading.missing),
        gaps=gaps,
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
    most_needed = max(".,", key=numbers.needing)
    if numbers.needing(most_needed):
        return most_needed
    return "." if shows_point else None


def _unit(numbers: NumberCells) -> str:
    """Return the commonest sign, or the one word that most values have."""
    counts = [(form.unit, count) for form, count in numbers.counted_forms()]
    unit = commonest(counts)
    if not unit or is_sign(unit):
        return unit
    is_only_unit = all(each in (unit, "") for each, _ in counts)
    with_unit = sum(count for each, count in counts if each)
    without_unit = sum(count for each, count in counts if not each)
    return unit if is_only_unit and with_unit > without_unit else ""


def _keep(candidate: Candidate) -> str:
    return f"add --category {shlex.quote(candidate.name)}"


def _refuse_mixed_units(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> None:
    """Raise for `2 kg` beside `500 g`, which as categories would lose their order.

    Other words, such as those of `1 year` and `6 months`, may name a few plans.
    """

    forms = [form for form in numbers.forms if form and form.unit]
    units = sorted({_singular(form.unit) for form in forms})
    if len(units) < 2 or numbers.words.any():
        return
    # Seats and classes, such as 12A and 4b, have one letter with no space before it.
    are_words = all(len(form.suffix) > 1 for form in forms) and len(units) <= _FEW_WORDS
    are_measurements = are_words and _distinct(floats) > FEW_CODES
    if not (are_measurements or _MEASURES.issuperset(units)):
        return

    def first_cell_in(unit: str) -> tuple[int, str]:
        has_unit = numbers.where(lambda form: _singular(form.unit) == unit)
        return candidate.cells.first_row(has_unit)

    (row, text), (_, other_text) = first_cell_in(units[0]), first_cell_in(units[1])
    raise Id3genError(
        f"{candidate.where(row)}: {text!r} is in another unit than {other_text!r}. Write"
        f" the whole column in one unit, or {_keep(candidate)}."
    )


def _singular(unit: str) -> str:
    return unit.lower().removesuffix("s") if len(unit) > 1 else unit


def _refuse_letters(candidate: Candidate, numbers: NumberCells) -> None:
    """Raise for `5M`, and for `1.5m` beside `900k` or under a header such as `salary`."""
    letters: tuple[str, ...] = ()
    if any(form.power for form in numbers.forms if form):
        letters = ("m", "mm", "L")
    elif names_amount(candidate.name):
        letters = ("m",)
    doubtful = numbers.where(lambda form: form.may_be_magnitude or form.unit in letters)
    if doubtful.any():
        row, text = candidate.cells.first_row(doubtful)
        raise Id3genError(
            f"{candidate.where(row)}: the end of {text!r} could be a unit or could"
            " multiply the number. Write the numbers in full and without it, or"
            f" {_keep(candidate)}."
        )


def _refuse_ambiguous(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> None:
    """Raise if numbers such as `1,250` are all that could show the decimal mark."""
    doubtful = numbers.where(lambda form: form.is_ambiguous)
    if not doubtful.any():
        return
    row, text = candidate.cells.first_row(doubtful)
    if _THOUSANDS_OF_MONEY.match(text):
        return

    unlikely_marks = []
    if candidate.delimiter == ";":
        # Semicolons go with decimal commas, whatever some column of latitudes may have.
        unlikely_marks.append(".")
    # Nobody writes 950 beside 1.500 and means one and a half.
    mark = "," if "," in text else "."
    as_thousands = np.round(floats[doubtful] * (1000 if mark == "." else 1))
    is_bare = numbers.where(lambda form: not form.separators) & (np.abs(floats) >= 10)
    if (as_thousands % 10 == 0).any() and is_bare.any():
        unlikely_marks.append(mark)

    is_point_usual = mark == "." or candidate.delimiter in (",", None)
    message = ambiguous_mark(candidate.where(row), text)
    raise Ambiguous(message, "decimal", "." if is_point_usual else None, unlikely_marks)


def _odd_delimiter(candidate: Candidate, format: NumberFormat) -> str | None:
    """Return the file's delimiter, if the column has the decimal mark that is unusual with it."""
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
    if not are_whole(floats):
        return _are_versions(cells)
    if _have_letters(candidate, numbers) and _distinct(floats) <= LONGEST_SCALE:
        return True
    return _would_merge_as_floats(cells, floats) or _are_padded_codes(
        candidate, numbers, floats
    )


def _have_letters(candidate: Candidate, numbers: NumberCells) -> bool:
    """Whether they end as names do. In a label, any word but a currency may be a name's."""
    forms = [form for form in numbers.forms if form]
    if candidate.is_label:
        return any(
            form.power or (form.unit and not is_sign(form.unit)) for form in forms
        )
    return any(
        form.suffix[:1].isupper() and not form.may_be_magnitude for form in forms
    )


def _would_merge_as_floats(cells: Cells, floats: Array) -> bool:
    if not (np.abs(floats) >= _LARGEST_EXACT).any():
        return False
    texts, _ = cells.distinct()
    whole_numbers = {text.strip() for text in texts if text.strip("- ").isdigit()}
    return len(set(map(float, whole_numbers))) < len(whole_numbers)


def _are_padded_codes(
    candidate: Candidate, numbers: NumberCells, floats: Array
) -> bool:
    """Whether zeros in front mark codes, such as postcodes, and not amounts of one width."""
    texts = [form.text for form in numbers.forms if form]
    if not any(map(_PADDED.fullmatch, texts)):
        return False
    n_distinct = _distinct(floats)
    if n_distinct <= FEW_CODES:
        return True

    widths = set(map(len, texts))
    width = min(widths)
    if len(widths) > 1 or width <= 2 or names_quantity(candidate.name):
        return False
    # Postcodes recur, and few start with two zeros. Amounts have sizes of all sorts.
    share_with_two_zeros = (floats < 10.0 ** min(width - 2, 300)).mean()
    return bool(n_distinct <= candidate.n_rows / 2 and share_with_two_zeros < 0.05)


def _are_versions(cells: Cells) -> bool:
    """Whether two texts such as 3.1 and 3.10 would be merged as numbers."""
    is_all_text = cells.is_text and cells.typed is None
    if not is_all_text or len(cells.parts[0]) > _MOST_VERSIONS:
        return False
    texts = set(filter(is_number, cells.distinct()[0]))
    collide = any(t + "0" in texts and re.fullmatch(r"\d+\.[1-9]", t) for t in texts)
    return collide and all(map(_VERSION.fullmatch, texts))


def _are_slips(candidate: Candidate, floats: Array, strays: Array) -> bool:
    """Whether the strays are mistakes in a number column, and not values like `5more`."""
    is_read = ~np.isnan(floats) & ~strays
    n_numbers = _distinct(floats[is_read])
    words, _ = candidate.cells.distinct(strays)
    word_rows, number_rows = candidate.rows_with(strays), candidate.rows_with(is_read)
    if candidate.is_label and n_numbers <= FEW_CODES:
        return False
    if number_rows <= word_rows:
        return n_numbers > LONGEST_SCALE * len(words)
    if n_numbers > LONGEST_SCALE or not are_whole(floats[is_read]):
        return len(words) <= _FEW_WORDS or word_rows <= number_rows / 10

    # The numbers are a short scale, which may well have a word among its steps.
    are_rare = word_rows <= max(1, number_rows / 100)
    has_enough_numbers = n_numbers > 2 or number_rows > SMALL_TABLE
    return (
        are_rare and has_enough_numbers and not all(map(_END_OF_A_SCALE.match, words))
    )


def are_whole(floats: Array) -> bool:
    """Whether none has a fraction. A look at the first few settles most columns."""
    return not any((np.floor(part) < part).any() for part in (floats[:100], floats))


def _distinct(floats: Array) -> int:
    return len(np.unique(floats[~np.isnan(floats)]))
