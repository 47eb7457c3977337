"""Deciding which texts are one category, and which spelling to show."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from id3gen.model.cells import FALSE_WORDS, MISSING_TEXT, TRUE_WORDS, is_true
from id3gen.read.arrays import Array, narrow
from id3gen.read.cells import Cells
from id3gen.schema.number_text import MARKERS

_BOOLEAN_FAMILIES = ({"true", "false", "t", "f"}, {"yes", "no", "y", "n"})
_MARKER = re.compile(MARKERS)
# Chinese keyboards type full-width letters and digits by accident.
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(?:\.0+)?")


class Categories(NamedTuple):
    spellings: dict[str, tuple[str, ...]]
    """Each category as shown, in sorted order, and the texts that it was written as."""
    codes: Array
    """Each row's category. A missing one is the code after the last."""
    is_boolean: bool
    markers: tuple[str, ...]
    """The texts taken as missing, beyond blank and `?`."""


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def categorise(
    cells: Cells,
    weights: Array | None,
    missing: Collection[str],
    keep_case: bool,
    is_label: bool = False,
) -> Categories:
    texts, places = cells.distinct()
    tidied = [tidy(text) for text in texts]
    present = set(tidied).difference(MISSING_TEXT, missing)
    words = {text for text in present if not _MARKER.fullmatch(text)}
    is_boolean = _is_boolean(words, present, missing) and not keep_case
    is_numeric = is_label and words and all(map(_WHOLE.fullmatch, words))
    if is_boolean or is_numeric:
        present = words  # Among such values NA and NULL name nothing.

    if is_boolean:
        keys = {text: str(is_true(text)) for text in present}
    else:
        folded = not keep_case and _case_is_noise(present)
        keys = {t: (t.casefold() if folded else t).translate(_NARROW) for t in present}
        if is_numeric or not is_label:
            keys |= {t: whole[1] for t in present if (whole := _WHOLE.fullmatch(t))}
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for place, text in enumerate(tidied):
        if text in keys:
            groups[keys[text]].append(place)

    rows: Array = np.ones(len(texts))
    if len(groups) < len(present):
        rows = np.bincount(cells.spread(places), weights, minlength=len(texts))
    shown = {_commonest(group, tidied, rows): group for group in groups.values()}
    if is_numeric:
        shown = dict(groups)
    order = sorted(shown, key=int) if is_numeric else sorted(shown)
    codes = np.full(len(texts), len(order))
    for code, category in enumerate(order):
        codes[shown[category]] = code
    return Categories(
        {name: tuple(sorted(texts[place] for place in shown[name])) for name in order},
        cells.spread(narrow(codes, len(order))[places]),
        is_boolean,
        tuple(sorted({*tidied, *missing}.difference(present, MISSING_TEXT))),
    )


def accepted(shown: str, seen: Sequence[str]) -> tuple[str, ...]:
    """Every text that matches a category."""
    # Engines print the whole number in a floating-point column as 2 or as 2.0.
    whole = _WHOLE.fullmatch(shown)
    digits = (whole[1], whole[1] + ".0") if whole else ()
    return tuple(dict.fromkeys((shown, *seen, *digits)))


def boolean_words(seen: Iterable[str]) -> dict[bool, tuple[str, ...]]:
    """The words for true and false, with any padded ones that a table holds."""
    words = {True: list(TRUE_WORDS), False: list(FALSE_WORDS)}
    for text in sorted({text.lower() for text in seen}.difference(*words.values())):
        words[is_true(text.strip())].append(text)
    return {truth: tuple(texts) for truth, texts in words.items()}


def _is_boolean(words: set[str], present: set[str], missing: Collection[str]) -> bool:
    if not words or len(words) > 100:
        return False
    folded = {word.lower() for word in words}
    # Beside N alone, NA may well be a value of the same kind.
    if words != present and len({is_true(word) for word in folded}) < 2:
        return False
    clashes = any(marker.lower() in TRUE_WORDS + FALSE_WORDS for marker in missing)
    return not clashes and any(folded <= family for family in _BOOLEAN_FAMILIES)


def _case_is_noise(texts: set[str]) -> bool:
    """Whether texts that differ only in case are the same word, not different codes."""
    if all(len(text) <= 2 for text in texts):
        return False
    forms = Counter(text.casefold() for text in texts)
    return all(
        text in (text.lower(), text.upper(), text.title(), text.capitalize())
        for text in texts
        if forms[text.casefold()] > 1
    )


def _commonest(group: list[int], tidied: list[str], rows: Array) -> str:
    if len(group) == 1:
        return tidied[group[0]]
    totals: defaultdict[str, float] = defaultdict(float)
    for place in group:
        totals[tidied[place]] += rows[place]
    return max(sorted(totals), key=totals.__getitem__)
