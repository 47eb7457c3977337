"""Inferring what type of column each feature is.

A *marker* is a text that stands for a missing value, such as `NA`. A column's `gaps`
are its missing cells as they were written, and its `spellings` map each category to the
texts that match it. *Levels* are categories with an order, such as S, M, L. A row's
*code* is the index of its category, and `feature.inputs()` is each row's float or code.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from id3gen.arrays import Array
from id3gen.errors import Id3genError, listed
from id3gen.model.categories import Boolean, Category, boolean_words
from id3gen.model.cells import MISSING_TEXT, is_boolean_word, is_true
from id3gen.model.numbers import Number
from id3gen.options import Roles
from id3gen.schema import headers
from id3gen.schema.candidate import Candidate, Inferred, cell_error
from id3gen.schema.identifiers import IDENTIFIER, is_numbering, why_text_is_useless
from id3gen.schema.infer_dates import UnreadableDates, infer_date
from id3gen.schema.infer_numbers import infer_number
from id3gen.schema.numbers import holds_numbers_as_text
from id3gen.schema.spellings import (
    Matcher,
    accepted,
    categorise,
    markers_in,
    sample_texts,
    tidy,
)
from id3gen.schema.table import SMALL_TABLE, Feature

# Why a column with no values is left out.
EMPTY = "empty"


def infer_feature(
    candidate: Candidate,
    roles: Roles,
    weights: Array | None,
    markers: Collection[str],
    keep: bool = False,
) -> Inferred:
    """Return the column as a feature, or else the reason for leaving it out.

    `markers` are the texts that stand for a missing value among the table's numbers.
    `keep` takes the column even if it looks like an identifier.
    """
    is_asked_as_category = candidate.name in (*roles.category, *roles.order)
    has_levels = bool(_levels(candidate, roles))
    keep = keep or is_asked_as_category or candidate.is_number or has_levels

    if not is_asked_as_category:
        try:
            numeric = _date_or_number(candidate)
        except UnreadableDates as error:
            if keep or roles.as_of or candidate.reading.date_order:
                raise  # The user is counting on dates.
            return Inferred(None, error.reason)
        if numeric and numeric.feature:
            return _numeric_feature(candidate, numeric, numeric.feature, keep)

    if not keep and (reason := why_text_is_useless(candidate)):
        return Inferred(None, reason)
    return _categorical_feature(candidate, roles, weights, markers)


def _levels(candidate: Candidate, roles: Roles) -> Sequence[str]:
    """Return the column's categories in order, if --order or the source gives one."""
    if candidate.name in roles.order:
        return roles.order[candidate.name]
    return () if candidate.name in roles.category else candidate.cells.levels


def _date_or_number(candidate: Candidate) -> Inferred | None:
    """Return the column as dates, or else as numbers, or None if it is neither."""
    cells = candidate.cells
    sample = sample_texts(cells, candidate.reading.missing) if cells.is_text else []
    return infer_date(candidate, sample) or infer_number(candidate, sample)


def _numeric_feature(
    candidate: Candidate, inferred: Inferred, feature: Feature, keep: bool
) -> Inferred:
    """Return `inferred`, a column of dates or numbers, unless it only seems to be one.

    `feature` is `inferred.feature`. An empty column or an identifier is left out, and a
    flag of 0 and 1 becomes a boolean.
    """
    column = feature.column
    if column.gaps and np.isnan(feature.inputs()).all():
        return Inferred(None, EMPTY)
    if not (isinstance(column, Number) and column.is_whole) or candidate.is_number:
        return inferred
    if not keep and is_numbering(candidate, feature):
        return Inferred(None, IDENTIFIER)
    if _is_zero_one_flag(candidate, feature):
        return Inferred(_as_boolean(candidate, feature))
    return inferred


def _is_zero_one_flag(candidate: Candidate, feature: Feature) -> bool:
    """Whether a column holds only 0 and 1, and means no and yes by them.

    A count may hold only those too. So the header must be like `is_member`, or in a
    small table must at least not be like `late_payments`.
    """
    header = candidate.name
    is_small = candidate.n_rows <= SMALL_TABLE
    is_flag_by_default = is_small and not headers.names_count(header)
    if not (is_flag_by_default or headers.names_flag(header)):
        return False

    # `size` counts the distinct values, which is quick only once a feature is ranked.
    if candidate.cells.is_duration or (feature.is_ranked and feature.size != 2):
        return False
    numbers = feature.inputs()
    if (np.nanmin(numbers), np.nanmax(numbers)) != (0, 1):
        return False
    texts = _present_texts(candidate, feature)
    return all(is_boolean_word(text.strip()) for text in texts)


def _present_texts(candidate: Candidate, feature: Feature) -> set[str]:
    """Return the column's texts that are not missing. Typed numbers have no texts."""
    if not candidate.cells.is_text:
        return set()
    texts, _ = candidate.cells.distinct()
    return set(texts).difference(feature.column.gaps)


def _as_boolean(candidate: Candidate, feature: Feature) -> Feature:
    """Return a number column of 0 and 1 as a boolean, with the same missing values."""
    number, texts = feature.column, _present_texts(candidate, feature)
    spellings = {
        "0": tuple(text for text in texts if not is_true(text.strip())),
        "1": tuple(text for text in texts if is_true(text.strip())),
    }
    markers = {*map(str.strip, number.gaps), *number.missing}.difference(MISSING_TEXT)
    column = Boolean(
        number.name, 0, spellings, missing=tuple(sorted(markers)), gaps=number.gaps
    )
    # The numbers 0 and 1 are their own codes, and a missing value has the next.
    codes = np.nan_to_num(feature.inputs(), nan=len(spellings))
    return Feature(column, codes.astype(np.uint8))


def _categorical_feature(
    candidate: Candidate, roles: Roles, weights: Array | None, markers: Collection[str]
) -> Inferred:
    """Return the column as categories or as a boolean, with notes on how it was read.

    `markers` are those of the table's number columns, and are missing here too.
    """
    name, cells, levels = candidate.name, candidate.cells, _levels(candidate, roles)
    is_asked = name in (*roles.category, *roles.order)

    # R writes NA in every column, but --category keeps it as a value among words.
    shared_markers: list[str] = []
    if markers and (not is_asked or holds_numbers_as_text(cells)):
        shared_markers = sorted((markers_in(cells) & set(markers)) - set(levels))
    missing = (*candidate.reading.missing, *shared_markers)

    found = categorise(cells, weights, missing, roles.keep_case)
    if not found.spellings:
        return Inferred(None, EMPTY)
    kind = Boolean if found.is_boolean and not levels else Category
    spellings = accepted(found.spellings)
    column = kind(name, 0, spellings, missing=found.markers, gaps=found.gaps)
    feature = Feature(column, found.codes)
    if levels:
        feature = _in_order(candidate, feature, levels)

    notes = [found.note(name)]
    if shared_markers and not found.is_boolean and not is_asked:
        notes.append(
            f"In {name!r}, {shared_markers[0]!r} is read as missing, as it is among the"
            " numbers; --category keeps it as a value."
        )
    return Inferred(feature, " ".join(filter(None, notes)))


def _in_order(candidate: Candidate, feature: Feature, levels: Sequence[str]) -> Feature:
    """Return the feature with these levels as its categories, even those with no rows."""
    column = cast(Category, feature.column)
    markers = (*MISSING_TEXT, *column.missing)
    levels = [level for level in map(tidy, levels) if level not in markers]
    spellings = _spellings_by_level(column, levels)

    for code, value in enumerate(column.spellings):
        if value not in spellings:
            first_row = int((feature.codes == code).argmax())
            problem = f"is none of the levels {listed(levels)}"
            where = candidate.where(first_row)
            raise cell_error(where, value, problem, "list it in --order")

    ordered = replace(column, spellings=spellings, is_ordered=True)
    new_codes = [ordered.codes[value] for value in column.spellings]
    return feature.recoded(ordered, new_codes)


def _spellings_by_level(
    column: Category, levels: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """Map each level, in order, to the texts that match it.

    A level is named as the table spells it, so the level `small` of a column that has
    `Small` gives {"Small": ("Small", "small")}. One that no row has keeps its own name.
    """
    seen = list(column.spellings.values())
    codes = {text: code for code, texts in enumerate(seen) for text in texts}
    matcher = Matcher(codes)
    spellings: dict[str, tuple[str, ...]] = {}
    for level in levels:
        code = codes.get(level, matcher.code(level))
        texts = (level,) if code is None else seen[code]
        shown = texts[0]
        if shown in spellings:
            raise Id3genError(
                f"The order of {column.name!r} has {shown!r} twice. List each level once"
                " in --order, or add --keep-case if two differ only in case."
            )
        spellings |= accepted({shown: tuple(dict.fromkeys((*texts, level)))})
    return spellings


def with_boolean_words(features: list[Feature]) -> list[Feature]:
    """Give every boolean column the same words, so that targets need one list.

    Those are the standard words for true and false, and any that a column has with
    spaces around it, such as "yes ".
    """
    booleans = [f.column for f in features if isinstance(f.column, Boolean)]
    seen = {
        text.lower()
        for column in booleans
        for texts in column.spellings.values()
        for text in texts
    }
    words = boolean_words([])
    for padded in sorted(seen.difference(*words.values())):
        words[is_true(padded.strip())] += (padded,)

    def completed(feature: Feature) -> Feature:
        spellings = {shown: words[is_true(shown)] for shown in feature.column.spellings}
        return feature.with_column(replace(feature.column, spellings=spellings))

    return [completed(f) if isinstance(f.column, Boolean) else f for f in features]
