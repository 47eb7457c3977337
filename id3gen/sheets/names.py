"""Reading a column of conditions on a category, such as `NY, CA` and `Mon-Fri`.

A *name* is one value of the category, such as `NY`. Its *spellings* are the texts that
an input may have for it, such as `Mon` and `Monday`.
"""

import calendar
import re
from collections.abc import Callable, Mapping

from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Column
from id3gen.model.date_formats import MONTHS, WEEKDAYS
from id3gen.options import Reading
from id3gen.questions import Alternative, Question
from id3gen.read.cells import cells_of_objects
from id3gen.schema.spellings import accepted, categorise
from id3gen.sheets.grammar import CellParts, ListItem, values_in, without_negation
from id3gen.sheets.sheet import SheetColumn
from id3gen.sheets.words import is_the_rest

# Such as `non-member`.
NON_PREFIX = re.compile(r"(?i)(?:non[- ]|非)(?P<rest>.+)")

_BOOLEANS = [("no", "yes"), ("false", "true"), ("n", "y"), ("0", "1")]
# Patterns, ditto marks, exceptions, times and ranges of words, none of which id3gen
# reads: `A*`, `starts with A`, `ditto`, `EU except FR`, `9:00` and `A-F`.
_UNREADABLE = re.compile(
    r"(?i).*\*.*|%.+|.*[^\d ]%|#[A-Z/0]+[!?]|#?N/A|〃|同上|ditto|either|both"
    r"|.*(?:开头|结尾|以外)|包含.+"
    r"|(?:(?:start|begin|end)s?(?:ing)? with|contains?|like|match(?:es)?|beginnt mit)\b.+"
    r"|(?:all|any|other|rest of|alle|übrige) .+|(?:其他|其它|其余|所有).+"
    r"|.* (?:except|but not) .*"
    r"|\d\d?:\d\d(?::00)?|\w ?[-–] ?\w|[a-z]{2} ?[-–] ?(?:fr|sa|so)"
    r"|.+ (?:to|through|bis) .+|[周星].+[至到-].+"
)
_CONJUNCTION = re.compile(r"(?i)(?:^| )(?:or|and|oder|und|&) | ?[或/] ?")
_REPEATED_NEGATION = re.compile(r"(?i)(?: and|,) (?:not |(?:!=|<>|≠) ?)")
# Such as `Paris, TX`, `Acme, Inc.` and `Korea, Republic of`.
_NAME_AND_SUFFIX = re.compile(
    r".*, (?:[A-Z]{2}|The|Inc\.?|Ltd\.?|.*\b(?:of|Rep\w*)\b.*)"
)
# In a column with a smaller share of lists than this, a comma may belong to a name.
_RARE = 0.15
_DAY_NAMES = list(calendar.day_name)
_MONTH_NAMES = list(calendar.month_name)[1:]
_CALENDARS = list(WEEKDAYS), list(MONTHS), _DAY_NAMES, _MONTH_NAMES

Spellings = dict[str, tuple[str, ...]]


class DoubtfulName(Question):
    """A question that is usually best answered by mending the cell, and not by its flag."""


def doubtful_cell(column: SheetColumn, cell: str, problem: str) -> DoubtfulName:
    """Return the question about a cell that may be a name, or may mean something more."""
    meaning = f"each such cell of {column.name!r} is one name"
    as_names = Alternative(meaning, {"category": [column.name]})
    doubt = f"{column.about(cell)} {problem} If it is one value, put it in quotes."
    return DoubtfulName(doubt, [as_names])


def names_of(
    column: SheetColumn, parts: Mapping[str, CellParts], are_names: bool
) -> dict[str, tuple[str, ...]]:
    """Return the categories that each cell names, such as `("NY", "CA")` for `NY or CA`.

    `parts` has each cell without its negation. `are_names` says that --category names the
    column, so that its cells are taken as written.
    """
    # A cell such as `?` has no text left, and names no category.
    lists = {cell: _items(column, cell, own) for cell, own in parts.items() if own.text}
    if are_names:
        return {cell: _as_written(parts[cell].text, lists[cell]) for cell in lists}

    n_lists = sum(len(items) > 1 for items in lists.values())
    every_item = {item.text for items in lists.values() for item in items}
    names = {}
    for cell, items in lists.items():
        if _may_be_one_name(cell, items, n_lists / len(lists)):
            problem = "may be one name, or a list. Write a list with semicolons."
            raise doubtful_cell(column, cell, problem)
        found: list[str] = []
        for text, is_quoted in items:
            if is_quoted:
                found.append(text)
            else:
                days_or_months = calendar_run(text)
                found += days_or_months or _bare_names(column, cell, text, every_item)
        names[cell] = tuple(found)
    return names


def _as_written(text: str, items: list[ListItem]) -> tuple[str, ...]:
    """Return a cell's items as they stand, for a column that --category names.

    A list with no quotes or digits may also be one name, so `Salem, OR` gives `Salem`,
    `OR` and `Salem, OR`.
    """
    names = tuple(item.text for item in items)
    is_unquoted_list = len(items) > 1 and not any(item.is_quoted for item in items)
    has_digits = any(map(str.isdigit, text))
    return (*names, text) if is_unquoted_list and not has_digits else names


def _may_be_one_name(cell: str, items: list[ListItem], share_of_lists: float) -> bool:
    """Whether a list of two looks like `Paris, TX`, or its column has few lists."""
    is_plain_pair = len(items) == 2 and cell == ", ".join(item.text for item in items)
    # In capitals, as `NY, CA` is, it is a list of abbreviations.
    if not is_plain_pair or cell.isupper():
        return False
    return bool(_NAME_AND_SUFFIX.fullmatch(cell)) or share_of_lists < _RARE


def _items(column: SheetColumn, cell: str, parts: CellParts) -> list[ListItem]:
    """Split a cell into its list of values, and refuse one such as `NY, not CA`."""
    text = parts.text
    if parts.is_negated:  # `not NY and not CA` is `not NY, CA`.
        text = _REPEATED_NEGATION.sub(", ", text)
    items = values_in(text)
    if not items:
        raise column.error(cell, "is not a value or a list of values.")
    for item in items:
        is_negation = without_negation(item.text) != item.text
        if is_negation and not item.is_quoted and item.text != cell:
            raise column.error(
                cell,
                "negates part of a list. Give that part its own row, or if it is a value,"
                " put it in quotes.",
            )
    return items


def _bare_names(
    column: SheetColumn, cell: str, text: str, known: set[str]
) -> list[str]:
    """Return a text with no quotes as one name, or as a list such as `NY or CA`.

    If it may mean something else, ask the user. `known` has all the column's list items.
    """
    pieces = _CONJUNCTION.split(text)
    negation = NON_PREFIX.fullmatch(text)
    # A word of two characters, such as 非洲 for Africa, is no negation.
    if negation and len(text) > 2:
        problem = (
            f"may be a negation. Write != {negation['rest']} for all other values."
        )
    elif is_the_rest(text):
        problem = "may stand for all other values. Write * for those."
    elif _UNREADABLE.fullmatch(text):
        hint = "List the values, or write * for any."
        problem = f"is no condition that id3gen reads. {hint}"
    elif len(pieces) > 1 and not _is_list(text, pieces, known):
        problem = "may be a list. Put commas between a list's values."
    else:
        return [piece for piece in pieces if piece]
    raise doubtful_cell(column, cell, problem)


def _is_list(text: str, pieces: list[str], known: set[str]) -> bool:
    """Whether a text such as `A or B` is surely a list, unlike `Trinidad and Tobago`."""
    ends_a_list = pieces[0] == ""  # As the `or C` of `A, B, or C` does.
    are_booleans = tuple(sorted(piece.lower() for piece in pieces)) in _BOOLEANS
    # `NY or CA` is a list, but `A/C` may be one name.
    are_abbreviations = " " in text and all(piece.isupper() for piece in pieces)
    is_piece_named_elsewhere = not known.isdisjoint(pieces)
    return ends_a_list or are_booleans or are_abbreviations or is_piece_named_elsewhere


def calendar_run(text: str) -> list[str]:
    """Return the days of `Mon-Fri` or the months of `January to March`, or else []."""
    ends = re.split(r"(?i) ?[-–] ?|\.\.| to | through ", text.title())
    for names in _CALENDARS:
        if len(ends) == 2 and set(ends) <= set(names):
            first, last = map(names.index, ends)
            if first <= last:
                run = names[first : last + 1]
            else:
                # It wraps round, as `Fri-Mon` does.
                run = names[first:] + names[: last + 1]
            # They are written in the case of the cell's first three letters.
            return list(map(_case_of(text[:3]), run))
    return []


def _case_of(text: str) -> Callable[[str], str]:
    """Return `str.upper` for `MON`, `str.title` for `Mon`, and so on, or else `str`."""
    cases = (str.upper, str.title, str.lower)
    return next((case for case in cases if case(text) == text), str)


def named_column(
    column: SheetColumn,
    names: list[str],
    reading: Reading,
    as_text: bool,
    keep_case: bool,
) -> Column:
    """Return the type of a column whose cells have these names: a boolean or a category.

    It is a boolean if the names are only such as `yes` and `no`, unless the column is
    declared to hold text or --keep-case is given.
    """
    as_written = {name.lower(): name for name in names}
    fitting_pairs = (pair for pair in _BOOLEANS if as_written.keys() <= set(pair))
    boolean_pair = next(fitting_pairs, None)
    if names and boolean_pair and not as_text and not keep_case:
        # If the sheet has only `Yes`, its opposite is written in the same case, as `No`.
        in_same_case = _case_of(names[0])
        no, yes = (as_written.get(word) or in_same_case(word) for word in boolean_pair)
        words: Spellings = {no: FALSE_WORDS, yes: TRUE_WORDS}
        return Boolean(column.name, column.position, words, missing=reading.missing)

    spellings: Spellings = {name: (name,) for name in names}
    if not boolean_pair and column.kind != "string":
        # Names such as `gold` and `Gold` are merged, as they are in a table of examples.
        cells = cells_of_objects(names)
        merged = categorise(cells, weights=None, missing=(), keep_case=keep_case)
        spellings = merged.spellings
    if not as_text:
        spellings = _with_calendar_names(spellings)
    # An id such as 01234 also takes 1234, as which a spreadsheet may print it.
    spellings = accepted(spellings)
    return Category(column.name, column.position, spellings, missing=reading.missing)


def _with_calendar_names(spellings: Spellings) -> Spellings:
    """Let `Mon` also be written `Monday`, and the reverse, among days or months."""
    for short, full in ((WEEKDAYS, _DAY_NAMES), (MONTHS, _MONTH_NAMES)):
        other_name = dict(zip([*short, *full], [*full, *short]))
        # A column that has both `Mon` and `Monday` keeps them apart.
        has_each_once = len({name[:3] for name in spellings}) == len(spellings)
        if spellings.keys() <= other_name.keys() and has_each_once:
            return {
                name: tuple(dict.fromkeys([*texts, other_name[name]]))
                for name, texts in spellings.items()
            }
    return spellings
