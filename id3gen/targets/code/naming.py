"""Turns the names of columns and results into identifiers that a language allows."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from id3gen.errors import Id3genError

CHINESE = "一-龥"
# Python 3.8, JavaScript, Go, C99, C# and R all take these letters in a name.
_COMMON_LETTERS = f"ß-öø-ÿā-žα-ωа-яёぁ-んァ-ヶー{CHINESE}가-힣"
# A header can be a whole survey question, and only its start goes into a variable.
_MAX_HEADER_LENGTH = 40
# The places where words meet in `monthlyFee` and `HTTPCode`.
_CAMEL_CASE_GAP = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
# How the generated functions end their names, as in `_part_1` and `predictTree2`.
_NUMBERED_FUNCTION = r"(?i)(part|tree|rule)_?\d+$"


@dataclass(frozen=True)
class Naming:
    """One language's rules for identifiers."""

    words: str
    """Keywords, and the names that the template uses, which may start with `{own}`."""
    camel_case: bool = False
    letters: str = _COMMON_LETTERS
    """The letters beyond ASCII that a name may have."""

    @cached_property
    def reserved(self) -> frozenset[str]:
        return frozenset(self.words.split())

    def reserving(self, words: str) -> "Naming":
        return replace(self, words=f"{self.words} {words}")

    def variables(self, positions: Mapping[str, int], function: str) -> dict[str, str]:
        """Return a distinct variable for each column, given its name and position.

        `Monthly fee` gives `monthly_fee`, and the keyword `class` gives `class_value`.
        A header with no usable letters gives a name such as `column_3`.
        """
        taken = {word.format(own=uncapitalised(function)) for word in self.reserved}
        taken.add(function)
        variables = {}
        for column, position in positions.items():
            words = self._words_in(column) or [str(position + 1)]
            if words[0][0].isdigit():
                words.insert(0, "column")
            variables[column] = self._unused_name(words, taken)
            taken.add(variables[column])
        return variables

    def check(self, name: str, flag: str) -> None:
        """Raise an error unless the name that the user gave can be an identifier.

        It must not be reserved, nor look like a generated function's, such as `tree_2`.
        """
        is_valid = re.fullmatch(r"(?!(part|tree|rule)_\d+$)[A-Za-z][A-Za-z0-9_]*", name)
        if not is_valid or name in self.reserved:
            raise Id3genError(
                f"{flag} {name!r} cannot be used: take letters, digits and underscores,"
                " starting with a letter, and not a word that the language or the"
                " generated code has taken."
            )

    def _words_in(self, header: str) -> list[str]:
        """Return a header's words in lower case: `monthly` and `fee` for `monthlyFee ($)`."""
        spaced = re.sub(_CAMEL_CASE_GAP, " ", header)[:_MAX_HEADER_LENGTH]
        text = unicodedata.normalize("NFKC", spaced).lower()
        if text.isascii():  # The pattern of all the letters is slow to compile.
            return re.findall("[a-z0-9]+", text)
        if self.letters != _COMMON_LETTERS:
            # A language that takes no accented letters gets them without the accents.
            text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        return re.findall(f"[a-z0-9{self.letters}]+", text)

    def _unused_name(self, words: list[str], taken: set[str]) -> str:
        """Join the words, adding `value`, `value2` and so on until the name is free."""
        name = self._joined(words)
        attempt = 1
        while name in taken or re.search(_NUMBERED_FUNCTION, name):
            suffix = "value" if attempt == 1 else f"value{attempt}"
            name = self._joined([*words, suffix])
            attempt += 1
        return name

    def _joined(self, words: list[str]) -> str:
        if self.camel_case:
            return words[0] + "".join(map(capitalised, words[1:]))
        return "_".join(words)


def capitalised(name: str) -> str:
    return name[0].upper() + name[1:] if name[0].isascii() else name


def uncapitalised(name: str) -> str:
    return name[0].lower() + name[1:]
