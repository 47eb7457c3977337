"""Numbers as people write them: `1,5`, `1.200,50 €`, `($30)`, `45%`, `39.1 mm`."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.model.cells import NUMBER_PATTERN
from id3gen.read.arrays import Array, byte_blocks, matches, select, to_numpy

MARKERS = r"(?i:\??|n/?a|null|[-+]?nan|(?-i:NaT)|<na>|\\N|#[a-z/0]+[!?]?)"
"""What other programs write for a missing number."""

_SIGN = r"(?:US|R|[ACS]|HK|NZ)?\p{Sc}|%|元"
_WITH_WORD = re.compile(
    r"([A-Z]{3}) [-\d., ]+|[-\d., ]*\d ?(?!(?:st|nd|rd|th)$)((?:[^\W\d_]|[°/]){1,8})"
)
_GROUPED = {
    ".": r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:'\d{3})+)|[1-9]\d?(?:,\d\d)+,\d{3}",
    ",": r"[1-9]\d{0,2}(?:(?:\.\d{3})+|(?: \d{3})+|(?:'\d{3})+)",
}
_TIDYING = (
    ("[−–]", "-"),
    ("’", "'"),
    ("∞", "inf"),
    (r"^\p{Sc} *-$|^- *\p{Sc}$", "0"),  # As Excel's accounting format shows zero.
    (rf" ?(?:{_SIGN}) ?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
)


def is_marker(texts: pa.Array, own: Sequence[str] = ()) -> Array:
    """Which texts stand for a missing value, by custom or by the user's word."""
    return matches(
        pc.utf8_trim_whitespace(texts), "|".join([MARKERS, *map(_escaped, own)])
    )


def fit(texts: pa.Array, mark: str) -> Array:
    """Which tidied texts are numbers if this is the decimal mark."""
    digits = rf"(?:{_GROUPED[mark]}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return matches(texts, rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))")


def without_separators(texts: pa.Array, mark: str) -> pa.Array:
    return replaced(texts, [("[, ']" if mark == "." else "[. ']", ""), (",", ".")])


def plain_floats(texts: pa.Array) -> Array:
    """The plain numbers among the texts, and NaN for the rest."""
    if not any(
        block.translate(None, b"0123456789+-.eE") for block in byte_blocks(texts)
    ):
        # Of these characters Arrow takes just the plain numbers, far sooner than a pattern.
        with suppress(pa.ArrowInvalid):
            return floats_of(texts, to_numpy(pc.binary_length(texts)) > 0)
    return floats_of(texts, matches(texts, NUMBER_PATTERN))


def floats_of(texts: pa.Array, chosen: Array) -> Array:
    """The chosen plain texts as numbers, and NaN for the rest."""
    numbers = to_numpy(select(texts, chosen).cast(pa.float64()))
    if len(numbers) == len(texts):
        return numbers
    floats = np.full(len(texts), np.nan)
    floats[chosen] = numbers
    return floats


def word_unit(text: str) -> str | None:
    """The unit of a text such as `39.1 mm` or `EUR 5`."""
    found = _WITH_WORD.fullmatch(text.strip())
    return found and (found[1] or found[2])


def tidied(texts: pa.Array, unit: str | None) -> tuple[pa.Array, str | None]:
    """The texts with ordinary digits and minus, less their one unit or sign; and that."""
    if unit and unit != "%":
        texts = replaced(texts, [(rf"^{_escaped(unit)} | ?{_escaped(unit)}$", "")])
    if not all(block.isascii() for block in byte_blocks(texts)):
        texts = pc.utf8_normalize(texts, "NFKC")
    texts = pc.utf8_trim_whitespace(texts)
    signed = select(texts, matches(texts, rf"[-−(]*(?:{_SIGN})[^\pL]+|[^\pL]+元?"))
    signs = set(pc.unique(replaced(signed, [(r"[^\p{Sc}%元A-Z]", "")])).to_pylist()) - {
        ""
    }
    # Dollars beside euros are not one scale, and nor is 50% beside 0.5.
    if len(signs) > 1 or (signs == {"%"} and matches(signed, r"[^%]*[1-9][^%]*").any()):
        return texts, None
    return replaced(texts, _TIDYING), min(signs, default=None if unit == "%" else unit)


def replaced(texts: pa.Array, rules: Sequence[tuple[str, str]]) -> pa.Array:
    for pattern, replacement in rules:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _escaped(text: str) -> str:
    """The text as an RE2 pattern, which takes a backslash before punctuation only."""
    return re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", text)
