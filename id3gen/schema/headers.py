"""What a column's header says about it. The cells decide, and this only breaks a tie.

A header is split into lower-case words, so `unitPrice`, `unit_price` and `Unit Price` are
alike. Its head is the word that says what the column holds: `sales` in `sales per store`,
and `tier` in `price_tier`.
"""

import re
from functools import lru_cache

# A word in capitals, or small letters after at most one capital: `ID`, `Price`, `unit`.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# All from the first bracket on, as in `Weight (kg)`.
_REMARK = re.compile(r"[(\[（].*")
_PREPOSITIONS = ("per", "by", "for", "in", "at")

_ID_WORDS = {"id", "uid", "uuid", "guid", "rowid", "rid", "tid", "idx", "index", "pk"}
_NUMBERING_WORDS = {"no", "nr", "nbr", "num", "number", "ref", "reference", "serial"}
# Whole headers, such as pandas' `Unnamed: 0`, R's `...1`, `full name` and `customerid`.
_WHOLE_IDENTIFIER = re.compile(
    r"unnamed: \d+(\.\d+)?|\.\.\.\d+|#|nº|seq|row([ ._]?names?)?"
    r"|(full[ _]?)?name|姓名|名称|.*(编号|序号|編號|序號|学号|工号|单号|番号)"
    r"|(customer|user|order|account|client|patient|student|case|record|sample)(id|no)"
    r"|(s|sl|sr|serial|row)no|customer|member|patient|invoice|ticket|policy|phone"
)
_PERSON = re.compile(
    r"(customer|client|user|account|subject|participant|student|employee|person|patient)"
    r"( (name|code|key))?|客户|用户|患者|会员"
)
_AMOUNT = re.compile(
    r"(count|amount|price|cost|fee)s?|(unit|order|visit|claim|item|purchase)s|quantity"
    r"|qty|income|salary|balance|total|revenue|sales|sold|profit|demand|num|n"
    r"|.*(数|销量|金额|价格?)"
)
_COUNT_OF = re.compile(r"(n|num|number of) .*")
# These may be the steps of a scale as well as amounts.
_MEASURE = re.compile(
    r"(age|year|month|week|day|hour|minute|second|step|score|point|mark|level|size|rate"
    r"|value|weight|height|length|width|depth|dose|distance|speed|rank|time|degree)s?"
    r"|temp\w*|percent\w*|area|tenure|duration|kg|km|cm|mm|sqft|.*[年月日天龄分量度额].*"
)
_KIND = re.compile(
    r"id|(zip|post)?code|zip|category|type|group|segment|sku|product|dept|department"
    r"|team|store|branch|country|state|region|district|zone"
    r"|.*(类|类别|类型|代码|编码|邮编|部门|地区|省份?)"
)
_FLAG = re.compile(
    r"(is|has|had|was|can|did)( .*)?|(.* )?(flag|flg|ind|yn)|(是否|有无).*"
)
# The end of `payments`, but not of `status`, `class` or `basis`.
_PLURAL = re.compile(r"[^isu]s\b|children")


def _words(header: str) -> list[str]:
    """Return the header's words. One without Latin letters is a single word."""
    return [word.lower() for word in _WORD.findall(header)] or [header]


def _phrase(header: str) -> str:
    return " ".join(_words(header))


def _head(header: str) -> str:
    """Return the last word before a preposition or bracket: `fee` in `Net fee (€)`."""
    head, *later_words = _words(_REMARK.sub("", header).strip())
    for word in later_words:
        if word in _PREPOSITIONS:
            break
        head = word
    return head


@lru_cache(maxsize=256)
def names_identifier(header: str) -> bool:
    """Whether it may head an identifier, as `customerID`, `cust_no` and `name` do."""
    words = _words(header)
    first_and_last = {words[0], words[-1]}
    if len(words) > 1:
        first_and_last.discard("index")  # A heat index is a measurement.
    if first_and_last & _ID_WORDS or words[-1] in _NUMBERING_WORDS:
        return True
    return _WHOLE_IDENTIFIER.fullmatch(header.lower()) is not None


def ends_in_id(header: str) -> bool:
    """Whether its last word is `id`, which unlike `number` never heads a count."""
    return _words(header)[-1] == "id"


def ends_in_number(header: str) -> bool:
    """Whether it may head a count as well as an identifier, as `follower_num` may."""
    words = _words(header)
    return len(words) > 1 and words[-1] in ("num", "number")


def names_subject(header: str) -> bool:
    """Whether it says whom a row is about, as `customer_id` does, unlike `store_id`."""
    if _PERSON.fullmatch(_phrase(header)):
        return True
    without_last_word = " ".join(_words(header)[:-1])
    if names_kind(without_last_word) or names_quantity(header):
        return False
    return names_identifier(header)


def numbers_people(header: str) -> bool:
    """Whether the header is a number for people: `id`, `customer_no`, not `store_id`."""
    numbered = re.sub(r" ?(id|no|nr)$| (num|number)$", "", _phrase(header))
    return not numbered or _PERSON.fullmatch(numbered) is not None


def names_amount(header: str) -> bool:
    """Whether it heads an amount, as `unit_price` and `n_visits` do."""
    return bool(_AMOUNT.fullmatch(_head(header)) or _COUNT_OF.match(_phrase(header)))


def names_quantity(header: str) -> bool:
    """Whether any of its words is an amount or a measure, as in `Weight (kg)`."""
    if names_kind(header):
        return False
    words = _words(header)
    has_quantity = any(_AMOUNT.fullmatch(w) or _MEASURE.fullmatch(w) for w in words)
    return has_quantity or names_amount(header)


def names_count(header: str) -> bool:
    """Whether it is a plural or names a quantity, as `late_payments` and `age` do."""
    return _PLURAL.search(_phrase(header)) is not None or names_quantity(header)


def names_flag(header: str) -> bool:
    """Whether it asks for a yes or a no, as `is_member` and `Retired?` do."""
    return header.endswith("?") or _FLAG.fullmatch(_phrase(header)) is not None


def names_kind(header: str) -> bool:
    """Whether it heads a kind of thing, as `department` and `product_code` do."""
    return _KIND.fullmatch(_head(header)) is not None
