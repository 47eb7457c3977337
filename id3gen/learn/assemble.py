"""From a draft's arrays to the model's nodes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from id3gen.learn.draft import Draft
from id3gen.learn.thresholds import threshold_between
from id3gen.model.intervals import Interval, Test
from id3gen.model.tree import Branch, Model, Node, Stats, numbered
from id3gen.schema.table import Feature, Table

_FALLBACK = -1
# Weights are held on a binary grid; this many digits give back the decimals they were.
_COUNT_DIGITS = 10

_Split = tuple[list[tuple[Test, int]], int]


def assemble(draft: Draft, table: Table, method: str) -> Model:
    members: defaultdict[int, list[int]] = defaultdict(list)
    for node, code in zip(draft.member_node.tolist(), draft.member_code.tolist()):
        members[node].append(code)
    children: defaultdict[int, list[int]] = defaultdict(list)
    for node, parent in enumerate(draft.parent.tolist()[1:], start=1):
        children[parent].append(node)
    sizes, features = draft.counts.sum(axis=1).tolist(), draft.feature.tolist()
    used = sorted(set(features) - {-1})
    names = {index: list(table.features[index].column.spellings) for index in used}

    splits: dict[int, _Split] = {}
    for node, below in children.items():
        feature = table.features[features[node]]
        codes = {child: members[child] for child in below}
        gap = next((c for c in below if feature.size in codes[c]), None)
        if feature.numbers is not None:
            tests = _number_tests(feature, codes)
        else:
            tests = _category_tests(names[features[node]], codes)
            if gap is None and method == "classic":
                gap = _FALLBACK
        largest = max((child for _, child in tests), key=sizes.__getitem__)
        splits[node] = tests, largest if gap is None else gap

    nodes = _in_reading_order(draft, table, splits)
    columns = tuple(table.features[index].column for index in used)
    return Model(
        table.label,
        table.objective,
        columns,
        numbered(nodes),
        "classic" if method == "classic" else "pruned",
    )


def _category_tests(
    names: Sequence[str], codes: dict[int, list[int]]
) -> list[tuple[Test, int]]:
    present = [
        (values, child)
        for child, members in codes.items()
        if (values := [code for code in members if code < len(names)])
    ]
    return [(frozenset(names[c] for c in values), to) for values, to in sorted(present)]


def _number_tests(
    feature: Feature, codes: dict[int, list[int]]
) -> list[tuple[Test, int]]:
    assert feature.numbers is not None
    (low, below), (high, above) = ((child, min(c)) for child, c in codes.items())
    if above == feature.size:
        return [(Interval(), low)]
    threshold = threshold_between(*feature.numbers[[below, above]].tolist())
    return [(Interval(high=threshold), low), (Interval(low=threshold), high)]


def _in_reading_order(
    draft: Draft, table: Table, splits: dict[int, _Split]
) -> tuple[Node, ...]:
    """Depth first, so that rule numbers run down the page."""
    order: list[tuple[int, int]] = []
    pending = [(0, 0)]
    while pending:
        order.append(entry := pending.pop())
        if (node := entry[0]) in splits:
            tests, otherwise = splits[node]
            below = dict.fromkeys([*(child for _, child in tests), otherwise])
            pending += [(child, node) for child in reversed(below)]
    position = {entry: index for index, entry in enumerate(order)}

    mass = draft.mass
    is_best = mass >= mass.max(axis=1, keepdims=True) * (1 - 1e-12)
    labels = (draft.counts * is_best).argmax(axis=1).tolist()
    counts, features = _counts(draft), draft.feature.tolist()
    stats = [Stats(round(sum(sums), 6), sums) for sums in counts]
    nodes = []
    for node, parent in order:
        if node == _FALLBACK:
            nodes.append(Node(table.classes[labels[parent]]))
        elif node not in splits:
            nodes.append(Node(table.classes[labels[node]], stats[node]))
        else:
            tests, otherwise = splits[node]
            branches = tuple(Branch(test, position[to, node]) for test, to in tests)
            column = table.features[features[node]].column
            fallback = position[otherwise, node]
            nodes.append(Node(None, stats[node], column, branches, fallback))
    return tuple(nodes)


def _counts(draft: Draft) -> list[tuple[float, ...]]:
    if not (draft.counts % 1).any():
        return list(map(tuple, draft.counts.astype(np.int64).tolist()))
    rows = draft.counts.tolist()
    return [tuple(float(f"{count:.{_COUNT_DIGITS}g}") for count in row) for row in rows]
