"""Which texts mean a missing value, and which are one category.

A *marker* is a text that stands for a missing value, such as `NA`, and `missing` has
those that --missing names. A column's *gaps* are its missing cells as they were
written. The *spellings* of a category are its texts, such as `Gold` and `GOLD`, and its
*code* is its index among the categories. `Cells.values` holds a repeated value only
once, and `cells.spread` turns an array with an item for each value into one for each
row.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.errors import listed
from id3gen.model.cells import (
    MISSING_NUMBER,
    MISSING_TEXT,
    WHITE_SPACE,
    is_boolean_word,
    is_true,
)
from id3gen.model.column import Column
from id3gen.read.arrays import (
    from_numpy,
    from_texts,
    holds_any,
    matches,
    narrow,
    to_numpy,
)
from id3gen.read.cells import Cells

MARKERS = r"(?i:\??|n/?a|null|[-+]?nan|(?-i:NaT)|<na>|\\N|#[a-z/0]+[!?]?)"
"""How programs write a missing value: a blank, ?, NA, NULL, NaN, \\N, #N/A and so on."""

NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
"""Translates the full-width characters, which Chinese keyboards type by accident."""

# So many texts are enough to see whether a column holds numbers or dates.
_SAMPLE_SIZE = 24
_MARKER = re.compile(MARKERS)
# Among numbers and dates, dashes, a point and MySQL's zero date are missing too. Among
# words a dash may be a value, as the opposite of a plus.
_NUMERIC_MARKER = re.compile(rf"{MARKERS}|[-–—]+|\.|0000-00-00(?:[T ][0:.]*)?")

_BOOLEAN_FAMILIES = ({"true", "false", "t", "f"}, {"yes", "no", "y", "n"})
# A column with more different texts than this is not searched for those words.
_MOST_BOOLEAN_TEXTS = 100
# A whole number, such as 2 or 2.0. Its group is the number without decimals.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(?:\.0+)?")
# A whole number, perhaps with zeros in front. Its group is the number without them.
_PADDED_WHOLE = re.compile(rf"(?:0+(?=[0-9]+$))?{_WHOLE.pattern}")


def is_marker(text: str) -> bool:
    """Return whether this is how some program writes a missing value."""
    return _MARKER.fullmatch(text.strip()) is not None


def is_numeric_marker(text: str) -> bool:
    """Return whether this is a missing value in a column of numbers or dates."""
    return _NUMERIC_MARKER.fullmatch(text.strip()) is not None


def is_among(texts: pa.Array, wanted: Collection[str]) -> Array:
    """Return a mask of the texts that are in `wanted`, ignoring outer white space."""
    if not wanted:
        return np.zeros(len(texts), bool)
    choices = from_texts(list(wanted)).cast(texts.type)
    return to_numpy(pc.is_in(pc.utf8_trim_whitespace(texts), choices))


def distinct_texts(cells: Cells, chosen: Array) -> tuple[str, ...]:
    """Return the sorted, distinct texts of the values in the mask `chosen`."""
    if not chosen.any():
        return ()
    texts, _ = cells.distinct(chosen)
    return tuple(sorted(set(texts)))


def own_markers(gaps: Iterable[str], missing: Iterable[str]) -> tuple[str, ...]:
    """Return a number or date column's markers, without those that every column has."""
    markers = {*(gap.strip(" ") for gap in gaps), *missing}
    return tuple(sorted(markers.difference(MISSING_NUMBER)))


def may_hold_markers(cells: Cells) -> bool:
    """Whether any text has an N or n, as NA and null do. This is a quick first test."""
    return cells.is_text and any(holds_any(part, b"Nn") for part in cells.parts)


def markers_in(cells: Cells) -> set[str]:
    """Return the words such as NA and NULL that a column holds."""
    if not may_hold_markers(cells):
        return set()
    markers = distinct_texts(cells, matches(cells.values, f" *{MARKERS} *"))
    return set(map(str.strip, markers)).difference(MISSING_TEXT)


def sample_texts(cells: Cells, missing: Sequence[str] = ()) -> list[str]:
    """Return a few texts from all over a column, without the missing ones."""
    values = cells.values
    if len(values) > _SAMPLE_SIZE:
        # These are evenly spaced, from the first value to the last.
        indexes = np.arange(_SAMPLE_SIZE) * (len(values) - 1) // (_SAMPLE_SIZE - 1)
        values = values.take(from_numpy(indexes))
    texts = map(str.strip, values.to_pylist())
    return [
        text for text in texts if not is_numeric_marker(text) and text not in missing
    ]


class Categories(NamedTuple):
    spellings: dict[str, tuple[str, ...]]
    """Each category as shown, in sorted order, and the texts that it was written as."""
    codes: Array
    """Each row's category. A missing one is the code after the last."""
    is_boolean: bool
    markers: tuple[str, ...]
    """The texts taken as missing, beyond blank and `?`."""
    gaps: tuple[str, ...]
    """The missing values, as they were written."""

    def note(self, name: str) -> str:
        """Return a note if a category was, or may be, written in several ways."""
        notes = []
        merged = [value for value, texts in self.spellings.items() if len(texts) > 1]
        if merged:
            texts = listed(self.spellings[merged[0]])
            n_others = len(merged) - 1
            more = f", and likewise for {n_others} more" if n_others else ""
            notes.append(f"In {name!r}, {texts} are all read as {merged[0]!r}{more}.")

        # `yes.` beside `yes` may be a slip, but is not merged.
        for value in self.spellings:
            unpunctuated = value[:-1].strip()
            if value[-1] in ".,;:。，" and unpunctuated in self.spellings:
                notes.append(
                    f"In {name!r}, {value!r} and {unpunctuated!r} are two values."
                    " If they mean the same, mend the cells."
                )
                break
        return " ".join(notes)


def tidy(text: str) -> str:
    """Return the text without outer white space, and with its accents composed."""
    return unicodedata.normalize("NFC", text.strip(WHITE_SPACE))


def _key(tidied: str, folds_case: bool) -> str:
    """Return what all the spellings of one category have in common.

    Full-width characters become ordinary ones, `2.0` becomes `2`, and with
    `folds_case`, `Gold` becomes `gold`.
    """
    key = tidied.casefold() if folds_case else tidied
    if not key.isascii():
        key = key.translate(NARROW)
    if "." in key:
        return whole_digits(key) or key
    return key


def categorise(
    cells: Cells, weights: Array | None, missing: Collection[str], keep_case: bool
) -> Categories:
    """Merge a column's texts into categories, each named by its commonest spelling.

    `Gold`, `GOLD` and ` gold` become one, as do `yes` and `Y` in a column of booleans.
    With `keep_case`, texts that differ in case stay apart, and no column is boolean.
    """
    texts, text_indexes = cells.distinct()
    tidied = list(map(tidy, texts))
    present = set(tidied).difference(MISSING_TEXT, missing)

    # Give each text a key, which the spellings of one category share.
    boolean_words = set() if keep_case else boolean_texts(present, missing)
    if boolean_words:
        keys = {text: str(is_true(text)) for text in boolean_words}
    else:
        folds_case = not keep_case and _case_is_noise(present)
        keys = {text: _key(text, folds_case) for text in present}

    # Each group holds indexes of `texts`. Those with no key are missing.
    groups: defaultdict[str | None, list[int]] = defaultdict(list)
    for index, text in enumerate(tidied):
        groups[keys.get(text)].append(index)
    absent = groups.pop(None, [])

    # Name each group. Only a choice among spellings needs their rows counted.
    rows: Array = np.ones(len(texts))
    if len(groups) < len(keys):
        rows = np.bincount(cells.spread(text_indexes), weights, minlength=len(texts))
    by_name = {}
    for group in groups.values():
        name = tidied[group[0]]
        if len(group) > 1:
            name = commonest((tidied[index], rows[index]) for index in group)
        by_name[name] = group
    names = sorted(by_name, key=str.lower if boolean_words else None)

    # A text that is in no group keeps the code after the last, for missing.
    codes = [len(names)] * len(texts)
    spellings = {}
    for code, name in enumerate(names):
        spellings[name] = tuple(sorted({texts[index] for index in by_name[name]}))
        for index in by_name[name]:
            codes[index] = code

    markers = {*(tidied[index] for index in absent), *missing}.difference(MISSING_TEXT)
    code_of_text = narrow(np.array(codes), len(names))
    return Categories(
        spellings=spellings,
        codes=cells.spread(code_of_text.take(text_indexes)),
        is_boolean=bool(boolean_words),
        markers=tuple(sorted(markers)),
        gaps=tuple(sorted({texts[index] for index in absent})),
    )


class Matcher:
    """Finds the known value that training would have merged a new text with."""

    def __init__(self, known: Mapping[str, int]):
        """Index the `known` spellings, each of which maps to its category's code."""
        tidied = {tidy(text): code for text, code in known.items()}
        # Case is not ignored if it tells two categories apart, as with `Aa` and `AA`.
        caseless = {(text.casefold(), code) for text, code in tidied.items()}
        case_tells_apart = len(_unambiguous(caseless)) < len(caseless)
        self._folds_case = not case_tells_apart and _case_is_noise(set(tidied))

        keys = {(_key(text, self._folds_case), code) for text, code in tidied.items()}
        self._codes = _unambiguous(keys)
        # pandas and Excel turn the code 01234 into the number 1234.
        self._codes_without_zeros = _unambiguous(
            {(key.lstrip("0") or "0", code) for key, code in keys if key.isdigit()}
        )

    @classmethod
    def of(cls, column: Column) -> "Matcher":
        spellings = enumerate(column.spellings.values())
        return cls({text: code for code, texts in spellings for text in texts})

    def code(self, text: str) -> int | None:
        """Return the code of the one category that the text spells, or else None."""
        key = _key(tidy(text), self._folds_case)
        return self._codes.get(key, self._codes_without_zeros.get(key))


def _unambiguous(pairs: set[tuple[str, int]]) -> dict[str, int]:
    """Turn (key, code) pairs into a dict, leaving out any key that has several codes."""
    n_codes = Counter(key for key, _ in pairs)
    return {key: code for key, code in pairs if n_codes[key] == 1}


def whole_digits(text: str) -> str | None:
    """Return the digits of a whole number such as `2` or `2.0`, or else None."""
    match = _WHOLE.fullmatch(text)
    return match[1] if match else None


def accepted(seen: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Return every text that matches each category, given those that training saw.

    R, pandas and Excel read the postcode 01234 as a number, which engines print as 1234
    or as 1234.0. So those match too, unless another category is the same number.
    """
    whole_numbers = filter(None, map(_PADDED_WHOLE.fullmatch, seen))
    number_of = {match.string: match.group(1) for match in whole_numbers}
    n_categories = Counter(number_of.values())

    spellings = {}
    for name, texts in seen.items():
        number = number_of.get(name)
        # Of 01234 and 1234, the one without zeros in front gets the number.
        if number and (n_categories[number] == 1 or whole_digits(name)):
            texts = (*texts, number, f"{number}.0")
        # The name comes first, and no text comes twice.
        if texts != (name,):
            texts = tuple(dict.fromkeys((name, *texts)))
        spellings[name] = texts
    return spellings


def boolean_texts(present: set[str], missing: Collection[str]) -> set[str]:
    """Return a boolean column's words, or an empty set if the column is not boolean.

    Apart from markers, its texts must all be true/false or all be yes/no. So {"Yes",
    "n", "NA"} gives {"Yes", "n"}.
    """
    if len(present) > _MOST_BOOLEAN_TEXTS:
        return set()
    if any(map(is_boolean_word, missing)):
        return set()

    words = {text for text in present if not is_marker(text)}
    lower_case = {word.lower() for word in words}
    if not any(lower_case <= family for family in _BOOLEAN_FAMILIES):
        return set()
    # Beside N alone, NA may well be a value of the same kind.
    has_both_truths = len(set(map(is_true, lower_case))) == 2
    return words if words == present or has_both_truths else set()


def _case_is_noise(texts: set[str]) -> bool:
    """Return whether texts that differ only in case are one word, not different codes."""
    # Short texts are likely to be codes, such as `Aa` and `AA`.
    if all(len(text) <= 2 for text in texts):
        return False
    n_spellings = Counter(map(str.casefold, texts))
    if len(n_spellings) == len(texts):
        return True
    # A word comes as gold, Gold or GOLD, while a code such as AaBb is in none of those.
    return all(
        text in (text.lower(), text.upper(), text.title(), text.capitalize())
        for text in texts
        if n_spellings[text.casefold()] > 1
    )


def commonest(counted_texts: Iterable[tuple[str, float]]) -> str:
    """Return the non-blank text with the highest total count, or "" if there is none.

    Of texts that tie, it is the first in sorted order.
    """
    totals: defaultdict[str, float] = defaultdict(float)
    for text, count in counted_texts:
        if text:
            totals[text] += count
    return max(sorted(totals), key=totals.__getitem__, default="")
