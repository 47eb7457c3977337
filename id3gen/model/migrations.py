"""From the JSON of each released format version to that of the next.

Each function may change the object that it is given. In a file, a node with no "column"
is a leaf, and "sums" are the weight of each class among a node's training rows.
"""

import unicodedata
from collections.abc import Callable
from typing import Any

from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import MISSING_NUMBER
from id3gen.model.column import BLANK

JsonObject = dict[str, Any]


def _from_version_1(file: JsonObject) -> JsonObject:
    """Number the rules, name the objective, and give numbers a format."""
    nodes = [_node_from_version_1(dict(node)) for node in file["nodes"]]
    leaves = [node for node in nodes if "column" not in node]
    # Leaves that no row reached come last.
    leaves.sort(key=lambda leaf: "sums" not in leaf)
    for rule, leaf in enumerate(leaves, start=1):
        leaf["rule"] = rule

    objective = {"kind": "classes", "labels": file.pop("classes")}
    root_counts = file["nodes"][0]["counts"] if nodes else []
    if len(root_counts) == 2:  # The rarer of two classes is the positive one.
        objective["positive"] = 1 if root_counts[1] <= root_counts[0] else 0

    columns = [_column_from_version_1(dict(column)) for column in file["columns"]]
    return file | {"objective": objective, "columns": columns, "nodes": nodes}


def _node_from_version_1(node: JsonObject) -> JsonObject:
    """Turn "counts" into "rows" and "sums", and a leaf's "label" into "answer"."""
    counts, label = node.pop("counts"), node.pop("label")
    if any(counts):
        node |= {"rows": round(sum(counts), 6), "sums": counts}
    return node if "column" in node else node | {"answer": label}


def _column_from_version_1(column: JsonObject) -> JsonObject:
    """Turn a column's "decimal" and "unit" into a "format"."""
    decimal, unit = column.pop("decimal", None), column.pop("unit", "")
    if decimal or unit:
        is_currency = any(unicodedata.category(char) == "Sc" for char in unit)
        # A currency sign goes first, as in $5, but last with a decimal comma, as in
        # 5,00€.
        side = "prefix" if is_currency and decimal != "," else "suffix"
        # There is no thousands mark, since version 1 read the text 4.000 as four.
        column["format"] = {"decimal": decimal or ".", side: unit}
    return column


def _from_version_2(file: JsonObject) -> JsonObject:
    """Put the only label into a list of "results", and the tree into one of "parts"."""
    result = {"name": file.pop("label"), **file.pop("objective")}
    part = {"nodes": file.pop("nodes")}
    # A tree from version 1 matched categories exactly, case and all. It is known by
    # having no "typical" values, even if it was saved again since.
    if file["method"] in ("classic", "pruned") and file["columns"]:
        file["matches_exactly"] = all("typical" not in c for c in file["columns"])
    columns = [_column_from_version_2(dict(column)) for column in file["columns"]]
    return file | {"results": [result], "columns": columns, "parts": [part]}


def _column_from_version_2(column: JsonObject) -> JsonObject:
    """Join the dates that a column is derived from, "of" and "as_of", in one list."""
    sources = [column.pop(key) for key in ("of", "as_of") if key in column]
    return column | {"of": sources} if sources else column


def _from_version_3(file: JsonObject) -> JsonObject:
    """Give each category and boolean column "matches_exactly" and "refuses_numbers".

    Version 3 worked both out from how the model was made. A column refuses raw numbers
    if its values are bands such as `<=30`, or if it was learned and is a scale such as
    `2, 4, more`.
    """
    method = file["method"]
    is_exact = file.pop("matches_exactly", False) or method == "imported"
    has_recipe = bool(file.get("recipe", {}).get("version"))
    is_learned = has_recipe and method in ("classic", "pruned")

    for record in file["columns"]:
        if record["kind"] not in (Category.kind, Boolean.kind):
            continue
        column = _named_column(record)
        record["matches_exactly"] = is_exact
        if is_learned:
            record["refuses_numbers"] = bool(column.band) or column.is_scale
        else:
            record["refuses_numbers"] = bool(column.band) and not is_exact

        # `predict` took NA, null and the like for missing, though a boolean did not list
        # them among the spellings of BLANK, its value for missing cells.
        spellings = record["spellings"]
        if isinstance(column, Boolean) and BLANK in spellings and not is_exact:
            words = [*spellings[BLANK], *map(str.lower, MISSING_NUMBER)]
            spellings[BLANK] = list(dict.fromkeys(words))
    return file


def _named_column(record: JsonObject) -> Category:
    """Return a category or boolean column with just the fields that migrating needs."""
    kind = Boolean if record["kind"] == Boolean.kind else Category
    return kind(
        record["name"],
        spellings=dict(record["spellings"]),
        missing=tuple(record.get("missing", ())),
        is_ordered=record.get("is_ordered", False),
    )


MIGRATIONS: dict[int, Callable[[JsonObject], JsonObject]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}
