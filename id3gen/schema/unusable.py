"""Columns that say nothing about new rows: identifiers and free text."""

import re
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from id3gen.read.arrays import matches, select
from id3gen.schema.candidate import Candidate
from id3gen.schema.markers import MARKERS
from id3gen.schema.table import Feature

SMALL_TABLE = 50

# A table of the months, or of fewer things, may give each a row of its own.
_SHORT_LIST = 12
_ID_WORDS = {"id", "uid", "uuid", "guid", "rowid", "rid", "tid", "idx", "index", "pk"}
_LAST_ID_WORDS = {
    "no",
    "nr",
    "nbr",
    "num",
    "number",
    "ref",
    "reference",
    "serial",
    "seq",
}
_ID_HEADER = re.compile(
    r"unnamed: \d+(\.\d+)?|\.\.\.\d+|#|(s|sl|sr|serial|row)?[ ._]*(no|nr|nº|num|number)\.?"
    r"|row([ ._]?names?)?|(full[ _]?)?name|姓名|名称"
    r"|.*(编号|序号|編號|序號|学号|工号|单号|番号)"
    r"|(customer|user|order|account|client|patient|student|case|record|sample)(id|no)"
)
# Textbooks head their row names so: D1, D2, ...
_ROW_HEADERS = {"day", "example", "instance", "case", "sample", "样本", "样例"}
# By its values, a quantity that a table steps through cannot be told from a counter.
_QUANTITY = re.compile(
    r"(.* )?([a-z]\d*|(age|year|month|week|day|hour|minute|second|step|score|point|mark"
    r"|level|size|count|amount|price|cost|value|weight|height|length|width|depth|dose"
    r"|distance|speed|unit|rank|time|degree)s?|temp\w*|quantity|qty|percent\w*|income"
    r"|salary|tenure|duration|kg|km|cm|mm)( .*)?|.*[年月日天龄分数量度额价].*"
)
_SENTENCE = r"(?s)\s*(?:\S+\s+){5,}\S.*|.*\p{Han}.{20,}"


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


@lru_cache(maxsize=256)
def has_id_header(name: str) -> bool:
    words = _words(name)
    ends = set(words[:1] + words[-1:])
    if len(words) > 1:
        ends.discard("index")  # A heat index is a measurement.
    is_number = not _LAST_ID_WORDS.isdisjoint(words[-1:])
    return bool(ends & _ID_WORDS or is_number or _ID_HEADER.fullmatch(name.lower()))


def is_numbering(candidate: Candidate, feature: Feature) -> bool:
    """Whether a column of whole numbers names the rows."""
    is_named = has_id_header(candidate.name)
    rows = candidate.n_listed if is_named else candidate.n_rows
    if len(candidate.cells.values) < 0.9 * rows or not (is_named or rows > SMALL_TABLE):
        return False
    floats = feature.inputs()
    floats = floats[~np.isnan(floats)]
    if len(floats) <= rows / 2:
        return False
    if is_named:
        return len(np.unique(floats)) >= 0.9 * len(floats)
    # So many measurements in so short a range would often be equal.
    is_dense = 0.9 * rows <= np.ptp(floats) + 1 <= 4 * rows
    return bool(
        is_dense
        and not _QUANTITY.fullmatch(" ".join(_words(candidate.name)) or candidate.name)
        and len(np.unique(floats)) >= 0.98 * len(floats)
    )


def text_problem(candidate: Candidate) -> str | None:
    """Why a column of names is of no use, if it is not."""
    cells, name = candidate.cells, candidate.name
    rows = candidate.n_listed if has_id_header(name) else candidate.n_rows
    if len(cells.values) <= rows / 2:
        return None
    texts = pc.unique(pc.utf8_trim_whitespace(cells.texts()))
    texts = select(texts, ~matches(texts, MARKERS))
    if len(texts) <= rows / 2:
        return None
    if len(texts) > 2 and matches(texts, _SENTENCE).mean() > 0.5:
        return "free text"
    is_named = has_id_header(name) or (
        name.lower() in _ROW_HEADERS and matches(texts, r"\pL{1,2}\d+").all()
    )
    is_unique = len(texts) >= 0.9 * rows and (is_named or rows > _SHORT_LIST)
    return "an identifier" if is_unique or rows > SMALL_TABLE else None
