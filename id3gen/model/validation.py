"""What must hold of a model for the interpreter and the targets to agree on it."""

import math
import re

from id3gen.model.contract import (
    FALSE_WORDS,
    MISSING_TEXT,
    TRUE_WORDS,
    Column,
    is_true,
)
from id3gen.model.tree import Interval, Model, Node

# Every target, JavaScript and Excel included, holds such an integer exactly.
LARGEST_INTEGER_LABEL = 10**15 - 1

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def validate(model: Model) -> None:
    """Raise ValueError, saying what is wrong, unless the model is whole."""
    require(model.method in ("classic", "pruned"), "its method is unknown")
    _validate_classes(model)
    _validate_columns(model.columns)
    texts = [model.label, *map(str, model.classes)]
    for column in model.columns:
        texts += [column.name, *column.missing, *column.spellings]
        texts += (text for spelled in column.spellings.values() for text in spelled)
    require(not _UNWRITABLE.search("".join(texts)), "a name or value is not text")

    require(bool(model.nodes) and any(model.nodes[0].counts), "it has no rows")
    children = sorted(child for node in model.nodes for child in node.children)
    require(children == list(range(1, len(model.nodes))), "its nodes are not a tree")
    for index, node in enumerate(model.nodes):
        counted = len(node.counts) == len(model.classes) and min(node.counts) >= 0
        require(counted, f"node {index} has wrong counts")
        if node.column is not None:
            whole = any(node.counts) and min(node.children, default=0) > index
            require(whole, f"node {index} is not a whole split")
            require(_tests_fit(node, node.column), f"node {index} has wrong tests")


def _validate_classes(model: Model) -> None:
    kinds = {type(label) for label in model.classes}
    require(kinds in ({str}, {int}), "its classes are not all text or all integers")
    require(len(set(model.classes)) == len(model.classes), "a class is repeated")
    sizes = [abs(label) for label in model.classes if isinstance(label, int)]
    require(max(sizes, default=0) <= LARGEST_INTEGER_LABEL, "a class is too large")


def _validate_columns(columns: tuple[Column, ...]) -> None:
    require(len({c.name for c in columns}) == len(columns), "a column is repeated")
    words: dict[bool, tuple[str, ...]] = {}
    for column in columns:
        texts = [text for texts in column.spellings.values() for text in texts]
        whole = (
            column.position >= 0
            and all(column.spellings.values())
            and len(set(texts)) == len(texts)
            and not set(texts) & set(MISSING_TEXT)
            and (column.kind == "number") != bool(texts)
        )
        require(whole, f"column {column.name!r} is not whole")
        if column.kind == "boolean":
            # Targets read all boolean columns through one list of words.
            for shown, spelled in column.spellings.items():
                usual = TRUE_WORDS if is_true(shown) else FALSE_WORDS
                shared = words.setdefault(is_true(shown), spelled) == spelled
                require(
                    shared and spelled[: len(usual)] == usual,
                    f"column {column.name!r} has wrong boolean words",
                )


def _tests_fit(node: Node, column: Column) -> bool:
    """Whether the tests suit the column and do not overlap."""
    tests = [branch.test for branch in node.branches]
    if len({branch.child for branch in node.branches}) < len(tests):
        return False
    if column.kind == "number":
        # The intervals run from end to end, so only a missing number passes none.
        ends = [(t.low, t.high) for t in tests if isinstance(t, Interval)]
        lows, highs = [low for low, _ in ends], [high for _, high in ends]
        return (
            len(ends) == len(tests)
            and [-math.inf, *highs] == [*lows, math.inf]
            and all(low < high for low, high in ends)
        )
    values = [value for test in tests for value in test]
    return (
        all(tests)
        and len(set(values)) == len(values)
        and all(value in column.spellings for value in values)
    )
