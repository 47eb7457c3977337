"""What a column's header says of it, for the cases that its values cannot settle."""

import re
from functools import lru_cache

_ID_WORDS = {"id", "uid", "uuid", "guid", "rowid", "rid", "tid", "idx", "index", "pk"}
_NUMBERING = re.compile(r"no|nr|nbr|num|number|ref|reference|serial|seq")
_IDENTIFIER = re.compile(
    r"unnamed: \d+(\.\d+)?|\.\.\.\d+|#|(s|sl|sr|serial|row)?[ ._]*(no|nr|nº|num|number)\.?"
    r"|row([ ._]?names?)?|(full[ _]?)?name|姓名|名称"
    r"|.*(编号|序号|編號|序號|学号|工号|单号|番号)"
    r"|(customer|user|order|account|client|patient|student|case|record|sample)(id|no)"
    r"|customer|member|patient|invoice|ticket|policy|phone"
)
_QUANTITY = re.compile(
    r"(.* )?((age|year|month|week|day|hour|minute|second|step|score|point|mark|level"
    r"|size|count|amount|price|cost|fee|rate|value|weight|height|length|width|depth|dose"
    r"|distance|speed|unit|rank|time|degree)s?|temp\w*|quantity|qty|percent\w*|income"
    r"|salary|balance|total|revenue|sales|area|tenure|duration|kg|km|cm|mm|sqft)( .*)?"
    r"|.*[年月日天龄分数量度额价].*"
)
_KIND = re.compile(
    r"(?!.*\b(per|by|for|in|at) )(.* )?"  # Sales per store are an amount.
    r"(id|(zip|post)?code|zip|category|type|group|cluster|segment|letter|sku|product"
    r"|dept|department|team|store|branch|country|state|region|district|zone|currency)"
    r"|.*(类|类别|类型|代码|编码|邮编|部门|地区|省份?)"
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _phrase(name: str) -> str:
    return " ".join(_words(name)) or name


@lru_cache(maxsize=256)
def names_identifier(name: str) -> bool:
    """As `customerID`, `cust_no` and `name` do."""
    words = _words(name)
    ends = set(words[:1] + words[-1:])
    if len(words) > 1:
        ends.discard("index")  # A heat index is a measurement.
    is_numbering = any(map(_NUMBERING.fullmatch, words[-1:]))
    return bool(ends & _ID_WORDS or is_numbering or _IDENTIFIER.fullmatch(name.lower()))


def ends_in_id(name: str) -> bool:
    """Unlike `number`, this word never heads a count."""
    return _words(name)[-1:] == ["id"]


def names_quantity(name: str) -> bool:
    """As `age` and `Weight (kg)` do."""
    return _QUANTITY.fullmatch(_phrase(name)) is not None and not names_kind(name)


def names_kind(name: str) -> bool:
    """As `department`, `zip` and `product_code` do."""
    return _KIND.fullmatch(_phrase(name)) is not None
