"""The context of the templates that draw a tree. A list is drawn as one wide split."""

import re
from typing import NamedTuple

from id3gen.lower.paths import paths
from id3gen.model.column import BLANK, Interval, Test
from id3gen.model.model import Model, Rule
from id3gen.model.parts import Node
from id3gen.targets.pictures.colours import NEUTRAL, colours
from id3gen.targets.target import Context
from id3gen.targets.text import wording
from id3gen.targets.text.figures import Figures
from id3gen.targets.text.rules import tagged_groups
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import shown, title

# Textbooks print a dictionary of about this many nodes on one line.
_MOST_NODES_ON_ONE_LINE = 20
# More values than this on a branch would push a diagram's nodes far apart.
_MOST_VALUES_DRAWN = 8


class OutlineEntry(NamedTuple):
    id: int
    node: Node
    depth: int = 0
    parent: int | None = None
    test: Test | None = None
    """The test of the branch that leads here. The root and a default branch have none."""
    is_last: bool = True
    """Whether it is its parent's last child."""


def outline(model: Model) -> list[OutlineEntry]:
    """Return the nodes that are drawn, from the top of the page down."""
    entries = []
    pending = [OutlineEntry(0, model.nodes[0])]
    while pending:
        entry = pending.pop()
        entries.append(entry)
        tests = {child: test for test, child in entry.node.branches}
        children = [c for c in entry.node.children if _is_drawn(model, c, tests.get(c))]
        for child in reversed(children):
            node, depth, test = model.nodes[child], entry.depth + 1, tests.get(child)
            is_last = child == children[-1]
            pending.append(OutlineEntry(child, node, depth, entry.id, test, is_last))
    return entries


def _is_drawn(model: Model, index: int, test: Test | None) -> bool:
    """Return whether to draw a node, which `test` leads to from its parent.

    A trained tree shows the nodes that some row reached. Any other tree hides only a leaf
    that has no answer, and that only missing or unseen values lead to.
    """
    node = model.nodes[index]
    if model.n_rows:
        return node.stats is not None
    has_answers = node.column is not None or node.answer is not None
    is_for_missing_or_unseen = test in (None, frozenset({BLANK}))
    return has_answers or not is_for_missing_or_unseen


class PictureNode(NamedTuple):
    id: int
    parent: int | None
    rule: Rule | None
    caption: str
    """A leaf's answer, or the column that a split tests."""
    remarks: list[str]
    """A leaf's number and figures, or a classic split's entropy and gain."""
    colour: str = NEUTRAL
    asked: str = ""
    """The column that its parent tests."""
    branch: str = ""
    """The values that lead here from the parent."""
    brief_branch: str = ""
    """The same, with a long list cut short."""
    guides: str = ""
    """The lines that lead to it in indented text, such as `│  └─`."""


def context(model: Model) -> Context:
    return {"nodes": tree_nodes(model) if model.shape == "tree" else _list_nodes(model)}


def _list_nodes(model: Model) -> list[PictureNode]:
    """Return a list of rules as a root with one leaf for each rule, in their order."""
    (rules,) = tagged_groups(model)
    phrasing, palette = Phrasing.of(model), colours(model)
    root_remarks = ["the first branch that fits"]
    nodes = [PictureNode(0, None, None, shown(model.label), root_remarks)]
    for node_id, (tag, rule, clauses, _) in enumerate(rules, start=1):
        branch = phrasing.conditions(clauses) or "otherwise"
        remarks = [f"rule {tag}"]
        if rule.source_row:
            remarks.append(f"sheet row {rule.source_row}")
        nodes.append(
            PictureNode(
                id=node_id,
                parent=0,
                rule=rule,
                caption=", ".join(wording.results(model, rule.label)),
                remarks=remarks,
                colour=palette.get(rule.label, NEUTRAL),
                branch=branch,
                brief_branch=branch,
                guides="└─ " if node_id == len(rules) else "├─ ",
            )
        )
    return nodes


def tree_nodes(model: Model) -> list[PictureNode]:
    """Return the drawn nodes of a tree from the top down, with their texts and colours."""
    phrasing, figures, palette = Phrasing.of(model), Figures(model), colours(model)
    clauses_by_node, nodes = paths(model), []
    # For each split, the lines that pass by its children in indented text.
    margins = {0: ""}
    for entry in outline(model):
        if entry.node.column:
            rule, caption, colour = None, shown(entry.node.column.name), NEUTRAL
            remarks = _gain(model, entry.id)
        else:
            rule = model.rules[entry.id]
            caption, colour = shown(rule.label), palette[rule.label]
            remarks = []
            if rule.label is not None:
                texts = (f"rule {rule.number}", figures.brief_phrase(rule))
                remarks = [text for text in texts if text]
        node = PictureNode(entry.id, entry.parent, rule, caption, remarks, colour)

        if entry.parent is not None:
            parent_column = model.nodes[entry.parent].column
            assert parent_column is not None
            clause = clauses_by_node[entry.id][parent_column.name]
            margin = margins[entry.parent]
            margins[entry.id] = margin + ("   " if entry.is_last else "│  ")
            node = node._replace(
                asked=title(parent_column),
                branch=phrasing.branch(clause, entry.test),
                brief_branch=phrasing.branch(clause, entry.test, _MOST_VALUES_DRAWN),
                guides=margin + ("└─ " if entry.is_last else "├─ "),
            )
        nodes.append(node)
    return nodes


def _gain(model: Model, index: int) -> list[str]:
    """Return a remark such as `entropy 0.940, gain 0.247`, if the split is in a classic tree."""
    stats = model.nodes[index].stats
    if model.method != "classic" or not stats:
        return []
    weight = model.objective.weight(stats.sums)
    impurity, gain = model.impurities[index] / weight, model.gain_at(index) / weight
    measure = "entropy" if model.classes else "variance"
    return [f"{measure} {impurity:.3f}, gain {gain:.3f}"]


class DictItem(NamedTuple):
    depth: int
    key: object
    column: str | None
    rule: Rule | None
    closes: int = 0
    """How many splits end with it."""


def dict_context(model: Model) -> Context:
    """Return a `DictItem` for each node, to be written as in `{"outlook": {"sunny": "no"}}`.

    They are in the order written. An item closes one split for each level by which the
    next item is shallower.
    """
    if model.shape == "list":
        _, *leaves = _list_nodes(model)
        items = [DictItem(0, None, "first that fits", None)]
        items += [DictItem(1, leaf.branch, None, leaf.rule) for leaf in leaves]
        items[-1] = items[-1]._replace(closes=1)
        return {"items": items, "one_line": False}

    entries, items = outline(model), []
    next_depths = [entry.depth for entry in entries[1:]] + [0]
    for entry, next_depth in zip(entries, next_depths):
        column = entry.node.column.name if entry.node.column else None
        rule, closes = model.rules.get(entry.id), max(entry.depth - next_depth, 0)
        items.append(DictItem(entry.depth, _key(model, entry), column, rule, closes))
    return {"items": items, "one_line": len(items) <= _MOST_NODES_ON_ONE_LINE}


def _key(model: Model, entry: OutlineEntry) -> object:
    """Return a branch's key: a value, several values, a range, or None for all else."""
    if entry.parent is None or entry.test is None:
        return None
    if isinstance(entry.test, Interval):
        asked = model.nodes[entry.parent].column
        assert asked is not None
        return asked.limits(entry.test)
    values = tuple(sorted(entry.test))
    return values[0] if len(values) == 1 else values


def mermaid(text: str) -> str:
    """Quote a label for Mermaid. Unsafe punctuation becomes a code, as `#` does `#35;`.

    A newline, which is `#10;`, becomes `<br>`.
    """
    escaped = re.sub(r"[^\w .,()=+/?!'%-]|_|%(?=%)", lambda m: f"#{ord(m[0])};", text)
    return '"' + escaped.replace("#10;", "<br>") + '"'


def dot(text: str) -> str:
    """Quote a label for Graphviz."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + escaped.replace("\n", "\\n") + '"'
