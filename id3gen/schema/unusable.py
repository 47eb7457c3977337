"""Columns that say nothing about new rows: identifiers, dates and free text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.read.arrays import Array, from_numpy, matches, select, to_numpy
from id3gen.read.cells import Cells
from id3gen.schema.number_text import MARKERS, is_marker

SMALL_TABLE = 50

_ID_WORDS = {"id", "uid", "uuid", "guid", "rowid", "rid", "tid", "idx", "index", "pk"}
_ID_HEADER = re.compile(
    r"unnamed: \d+(\.\d+)?|\.\.\.\d+|#|(s|sl|sr|serial|row)?[ ._]*(no|nr|nº|num|number)\.?"
    r"|row([ ._]?names?)?|serial|(full[ _]?)?name|姓名|名称"
    r"|.*(编号|序号|編號|序號|学号|工号|单号|番号)"
    r"|(customer|user|order|account|client|patient|student|case|record|sample)"
    r"[ ._-]*(id|no\.?|number)"
)
# Textbooks head their row names so: D1, D2, ...
_ROW_HEADERS = {"day", "example", "instance", "case", "sample", "样本", "样例"}

_MONTH = (
    r"(?:jan(?:uary?)?|feb(?:ruary?)?|m[aä]r(?:ch|z)?|apr(?:il)?|ma[iy]|jun[ei]?|jul[iy]?"
    r"|aug(?:ust)?|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?)\.?"
)
_YEAR, _DAY = r"(?:1[89]|2[01])\d\d", r"[0-3]?\d"
_TIME = (
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?"
)
_DAYS = (
    rf"{_YEAR}[-/.][01]?\d[-/.]{_DAY}",
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/{_YEAR}",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d|\d\d[-.][0-3]\d[-.]\d\d",
    rf"(?:{_DAY}(?:st|nd|rd|th|\.)?[- /]?)?{_MONTH},?[- /]?(?:{_YEAR}|\d\d)",
    rf"{_MONTH} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}|{_YEAR}[- ]{_MONTH}[- ]{_DAY}",
    rf"{_YEAR} ?[年년] ?[01]?\d ?[月월](?: ?{_DAY} ?[日号일])?",
    rf"{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:t?[0-2]\d[0-5]\d[0-5]\dz?)?",
)
_DATE = rf"(?i)\s*(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DAYS)})(?:(?:t|,? ){_TIME})?\s*"
_DATE_SAMPLE = 200
_SENTENCE = r"(?s)\s*(?:\S+\s+){5,}\S.*|.*\p{Han}.{20,}"


def has_id_header(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    ends = {word.lower() for word in words[:1] + words[-1:]}
    if len(words) > 1:
        ends.discard("index")  # A heat index is a measurement.
    return bool(ends & _ID_WORDS or _ID_HEADER.fullmatch(name.lower()))


def is_named_identifier(name: str, cells: Cells, repeats: Array | None) -> bool:
    """Whether no value repeats, under a header that says the values name rows."""
    if not has_id_header(name):
        named = name.lower() in _ROW_HEADERS and cells.is_text
        if not (named and matches(cells.values, r" *\pL{1,2}\d+ *").all()):
            return False
    places = to_numpy(pc.dictionary_encode(cells.values).indices)
    if cells.is_text:
        present = ~is_marker(cells.values)
    else:
        present = ~np.isnan(to_numpy(cells.values))
    rows = cells.spread(present)
    uses = np.bincount(
        cells.spread(places)[rows], None if repeats is None else repeats[rows]
    )
    return bool(rows.mean() > 0.5 and uses.max() <= 1)


def is_date(cells: Cells) -> bool:
    values = cells.values
    if not cells.is_text:
        numbers = to_numpy(values)
        if not ((numbers >= 18000101) & (numbers <= 21991231)).any():
            return False
        values = select(values, ~np.isnan(numbers)).cast(pa.large_string())
    elif not _may_be_dates(values):
        return False
    values = pc.unique(values)
    values = select(values, ~is_marker(values))
    # A few cells such as "unknown" do not make dates into categories.
    return len(values) > 0 and bool(matches(values, _DATE).mean() > 0.9)


def _may_be_dates(values: pa.Array) -> bool:
    spread = np.linspace(0, len(values) - 1, min(len(values), _DATE_SAMPLE), dtype=int)
    texts = values.take(from_numpy(spread)).to_pylist()
    present = [text for text in texts if not re.fullmatch(MARKERS, text.strip())]
    return not present or any(re.fullmatch(_DATE, text) for text in present)


def text_problem(cells: Cells, rows: float) -> str | None:
    """Why a column of text is of no use, if it is not."""
    if not cells.is_text or len(cells.values) <= rows / 2:
        return None
    texts = pc.unique(pc.utf8_trim_whitespace(cells.values))
    texts = select(texts, ~is_marker(texts))
    if len(texts) <= rows / 2:
        return None
    if len(texts) > 2 and matches(texts, _SENTENCE).mean() > 0.5:
        return "free text"
    return "an identifier" if rows > SMALL_TABLE else None
