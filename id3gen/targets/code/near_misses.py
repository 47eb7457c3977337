"""What code needs to refuse a near miss, such as `GOLD ` where the tree tests `Gold`.

`predict` reads such a cell as the known value, while code compares texts exactly. So that
the two never differ, code folds the text of a category as `model.cells.folded` does, and
looks that up among the known texts. Go, C#, R, Rust and C cannot normalise Unicode, so
they fold as `plain_fold` does, with the help of a few `replacements`.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain

from id3gen.model.cells import WIDE_SPACES, is_number
from id3gen.model.column import BLANK
from id3gen.targets.code.plan import CodePlan

_FULL_WIDTH_OFFSET = 0xFEE0
_TO_ASCII = {code + _FULL_WIDTH_OFFSET: code for code in range(ord("!"), ord("~") + 1)}
_TO_ASCII |= dict.fromkeys(map(ord, WIDE_SPACES), ord(" "))
# Case folding changes these letters, though they are in lower case already.
_FOLDED_FURTHER = "ßς"


def known_texts(plan: CodePlan) -> dict[str, list[str]]:
    """Return, by column, the texts that code compares a cell with to refuse a near miss.

    They are the spellings in `model.guarded`, of the values that go another way than an unseen
    one. A `banded` column, such as a scale of 1 to 5, refuses any number that it does not know.
    So it also lists the numbers among its values and among its texts for a missing cell.
    """
    if plan.style.trust_types:
        return {}
    known = {}
    for column in plan.program.columns:
        if column.reader != "category":
            continue
        texts = list(chain(*plan.model.guarded.get(column.name, {}).values()))
        banded = plan.model.banded.get(column.name)
        if banded:
            taken = chain(*banded.spellings.values(), banded.missing, banded.gaps)
            texts += filter(is_number, taken)
        if texts or banded:
            # Some languages have no empty array, and every column takes a blank.
            known[column.name] = list(dict.fromkeys(texts)) or [BLANK]
    return known


def plain_fold(text: str) -> str:
    """Return the text in lower case, without full-width forms, outer spaces or a last `.0`."""
    plain = unicodedata.normalize("NFC", text).translate(_TO_ASCII).strip().casefold()
    return re.sub(r"\.0+$", "", plain)


def replacements(texts: Iterable[str]) -> list[tuple[str, str]]:
    """Return (old, new) pairs that finish folding a cell which is already in lower case.

    One pair joins `e` and a separate accent into `é`, and another turns `ß` into `ss`. Only the
    pairs that could make a cell equal one of `texts` are returned.
    """
    all_folded = " ".join(map(plain_fold, texts))
    pairs = [(c, c.casefold()) for c in _FOLDED_FURTHER if c.casefold() in all_folded]
    for letter in sorted(set(all_folded)):
        decomposed = unicodedata.normalize("NFD", letter)
        if decomposed != letter:
            pairs.append((decomposed, letter))
    # The longest go first, or a letter with two accents would match by its first alone.
    return sorted(pairs, key=lambda pair: -len(pair[0]))
