"""One number as people write it: `1,5`, `1.200,50 €`, `($30)`, `45%`, `39.1 mm`."""

import re
from functools import lru_cache
from typing import NamedTuple

from id3gen.schema.spellings import NARROW

# One character for another, so that a place in the result is that place in the text.
_ORDINARY = NARROW | str.maketrans("−–’\u00a0\u202f\u2009\u3000￥￡￦", "--'    ¥£₩")
_CURRENCY = "[$¢-¥֏؋৲৳฿៛₠-⃀﷼]"
_SIGN = re.compile(rf"(?:US|R|[ACS]|HK|NZ)?{_CURRENCY}|[%元]")
_WORD = r"(?!(?:st|nd|rd|th)$)(?:[^\W\d_]|[°/]){1,8}"
_NUMBER = re.compile(
    rf"(?P<before>\(?[-+]?)(?P<prefix>(?:{_SIGN.pattern}|[A-Z]{{3}} ) *)?(?P<inside>[-+(]?)"
    r"(?P<digits>[0-9](?:[0-9., ']*[0-9])?[.,]?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?P<closing>\)?)(?P<suffix> ?(?:{_SIGN.pattern}|{_WORD}))?(?P<after>[-)]?)"
)
_SIGNS = {"": "", "+": "+", "-": "-", "()": "-"}
_GROUPED = r"[1-9]\d{{0,2}}(?:(?:[{0}]\d{{3}})+|(?: \d{{3}})+|(?:'\d{{3}})+)"
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_DIGITS = {
    ".": re.compile(rf"(?:{_GROUPED.format(',')}|{_LAKHS}|\d*)(?:\.\d*)?"),
    ",": re.compile(rf"(?:{_GROUPED.format('.')}|\d*)(?:,\d*)?"),
}
_INFINITY = re.compile(r"(?i)([-+]?)(?:inf|infinity|∞)")
# As Excel's accounting format shows zero.
_NIL = re.compile(rf"{_CURRENCY} *-|- *{_CURRENCY}")


class Written(NamedTuple):
    """A text that is a number."""

    text: str
    plain: dict[str, str]
    """It as a plain number, under each decimal mark that it allows."""
    separators: str = ""
    """The marks among its digits, as written."""
    prefix: str = ""
    suffix: str = ""

    @property
    def unit(self) -> str:
        return unit_key(self.prefix + self.suffix)

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of `1,250` does."""
        return len(set(self.plain.values())) > 1

    def mark(self, usual: str) -> str:
        """The usual decimal mark, unless it can be read only with the other."""
        return usual if usual in self.plain else next(iter(self.plain))


def unit_key(unit: str) -> str:
    """What two spellings of one unit have in common."""
    return unit.translate(_ORDINARY).strip()


def is_sign(unit: str) -> bool:
    """Whether a unit is a currency or percent sign, and not a word."""
    return _SIGN.fullmatch(unit) is not None


@lru_cache(maxsize=4096)
def written(text: str) -> Written | None:
    """The text as a number, if it is one."""
    bare = text.strip()
    ordinary = bare if bare.isascii() else bare.translate(_ORDINARY)
    if not (found := _NUMBER.fullmatch(ordinary)):
        if infinity := _INFINITY.fullmatch(ordinary):
            return Written(text, dict.fromkeys(".,", infinity[1] + "inf"))
        is_nil = _NIL.fullmatch(ordinary)
        return Written(text, dict.fromkeys(".,", "0")) if is_nil else None
    sign = _SIGNS.get("".join(found.group("before", "inside", "closing", "after")))
    digits, exponent = found["digits"], found["exponent"] or ""
    plain = {
        mark: re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }
    if exponent:  # Nobody parts thousands in front of one.
        plain = {mark: text for mark, text in plain.items() if len(text) == len(digits)}
    if sign is None or not plain:
        return None
    marks, prefix, suffix = (
        bare[slice(*found.span(part))] for part in ("digits", "prefix", "suffix")
    )
    plain = {mark: sign + text + exponent for mark, text in plain.items()}
    return Written(text, plain, re.sub(r"\d", "", marks), prefix, suffix)


def not_a_number(unit: str) -> str:
    return f"is not a number in {unit}" if unit else "is not a number"


def ambiguous_mark(where: str, text: str) -> str:
    return (
        f"{where}: the mark in {text!r} could start decimals or part thousands. Say"
        " which mark starts decimals: --decimal . or --decimal ,"
    )
