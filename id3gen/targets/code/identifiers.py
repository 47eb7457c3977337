"""Variable names made from column names, and checks on names that users give."""

import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from id3gen.errors import Id3genError
from id3gen.model.column import Column

# Letters that Python 3.8, JavaScript, Go and C99 all take in a name.
_LETTERS = "ß-öø-ÿā-žα-ωа-яёぁ-んァ-ヶー一-龥가-힣"
_LONGEST = 40


@dataclass(frozen=True)
class Naming:
    reserved: frozenset[str]
    """Keywords, and the names that the language's template uses."""
    camel_case: bool = False
    ascii_only: bool = False

    def variables(self, columns: Sequence[Column], avoid: str = "") -> dict[str, str]:
        taken = {
            *self.reserved,
            avoid,
            *(avoid[:1].lower() + avoid[1:] + s for s in ("Reader", "Number")),
        }
        variables = {}
        for column in columns:
            words = self._words(column.name) or ["column", str(column.position + 1)]
            if words[0][0].isdigit():
                words.insert(0, "column")
            name, attempt = self._joined(words), 1
            while name in taken or re.search(r"([pP]art_?\d+|_is|IsOneOf)$", name):
                name = self._joined([*words, "value" + str(attempt) * (attempt > 1)])
                attempt += 1
            taken.add(name)
            variables[column.name] = name
        return variables

    def checked(self, name: str, flag: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or name in self.reserved:
            raise Id3genError(
                f"{flag} {name!r} cannot be used: take letters, digits and underscores,"
                " starting with a letter, and not a word that the language reserves."
            )
        return name

    def _words(self, name: str) -> list[str]:
        parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
        text = unicodedata.normalize("NFKC", parted[:_LONGEST]).lower()
        if self.ascii_only:
            text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
        return re.findall(f"[a-z0-9{'' if self.ascii_only else _LETTERS}]+", text)

    def _joined(self, words: list[str]) -> str:
        if not self.camel_case:
            return "_".join(words)
        return words[0] + "".join(
            w.capitalize() if w.isascii() else w for w in words[1:]
        )


def _reserved(*words: str) -> frozenset[str]:
    return frozenset(" ".join(words).split())


PYTHON = Naming(
    _reserved(
        *keyword.kwlist,
        "row l str float int bool dict list set type id input min max sum range len all",
        "any object format filter map zip isinstance round explain predict_proba",
    )
)
JAVASCRIPT = Naming(
    _reserved(
        "arguments await break case catch class const continue debugger default delete do",
        "else enum eval export extends false finally for function if implements import in",
        "instanceof interface let new null package private protected public return static",
        "super switch this throw true try typeof undefined var void while with yield",
        "row cell readText readBoolean readNumber Object String Number Error NaN",
    ),
    camel_case=True,
)
JAVA = Naming(
    _reserved(
        "abstract assert boolean break byte case catch char class const continue default",
        "do double else enum extends false final finally float for goto if implements",
        "import instanceof int interface long native new null package permits private",
        "protected public record return sealed short static strictfp super switch",
        "synchronized this throw throws transient true try var void volatile while yield",
        "row Map Set String Object Double Boolean Number Long Pattern Locale Arrays",
    ),
    camel_case=True,
    ascii_only=True,
)
C = Naming(
    _reserved(
        "alignas alignof and asm auto bitand bitor bool break case catch char class compl",
        "complex concept const constexpr continue decltype default delete do double else",
        "enum errno explicit export extern false float for friend goto i386 if imaginary",
        "inline int isnan linux long main math_errhandling mutable namespace new noexcept",
        "noreturn not nullptr operator or private protected public register requires",
        "restrict return short signed sizeof static stderr stdin stdout strcmp struct",
        "switch template this throw true try typedef typeid typename typeof union unix",
        "unsigned using virtual void volatile while xor NAN NULL",
    )
)
GO = Naming(
    _reserved(
        "break case chan const continue default defer else fallthrough for func go goto",
        "if import interface map package range return select struct switch type var",
        "any bool cells error false float64 fmt init int64 main math nil reflect regexp row",
        "strconv string strings true",
    ),
    camel_case=True,
)
TEMPLATE = Naming(
    PYTHON.reserved | JAVASCRIPT.reserved | _reserved("begin end nil self then")
)
