"""What the templates that show the tree itself are given."""

import re
from typing import NamedTuple

from id3gen.lower.outline import Entry, outline
from id3gen.model.intervals import Interval
from id3gen.model.tree import Model, Rule
from id3gen.options import Style
from id3gen.targets.target import Context
from id3gen.targets.text import wording

# Light enough to carry dark text, and apart in lightness as well as hue.
_PALETTE = (
    "#8ecae6 #ffb86b #a7d7a0 #f4a6c6 #c9b8f0 #f2e27a #8fd9cf #e3a18c #c3ccd6 #d4e08a"
).split()
_ONE_LINE_NODES = 20


class Shown(NamedTuple):
    id: int
    parent: int | None
    column: str | None
    """What a split tests."""
    rule: Rule | None
    counts: tuple[float, ...]
    colour: str
    asked: str
    """The parent's column."""
    branch: str
    brief_branch: str
    guides: str
    """The lines that lead to it in indented text."""


def colour_of(place: int) -> str:
    """The colour of the class at this place."""
    return _PALETTE[place % len(_PALETTE)]


def context(model: Model, style: Style) -> Context:
    nodes, stems = [], [""]
    for entry in outline(model):
        node = entry.node
        asked = None if entry.parent is None else model.nodes[entry.parent].column
        is_number = asked is not None and asked.kind == "number"
        guides = ""
        if entry.depth:
            stem = stems[entry.depth - 1]
            guides = stem + ("└─ " if entry.is_last else "├─ ")
            stems[entry.depth :] = [stem + ("   " if entry.is_last else "│  ")]
        nodes.append(
            Shown(
                entry.id,
                entry.parent,
                node.column.name if node.column else None,
                entry.rule,
                node.stats.sums if node.stats else (0,) * len(model.classes),
                colour_of(model.classes.index(node.answer) if entry.rule else 0),
                asked.name if asked else "",
                wording.branch(entry.test, entry.is_otherwise, is_number, brief=False),
                wording.branch(entry.test, entry.is_otherwise, is_number, brief=True),
                guides,
            )
        )
    return {"nodes": nodes}


class DictItem(NamedTuple):
    depth: int
    key: object
    column: str | None
    rule: Rule | None
    closes: int
    """How many splits end with it."""


def dict_context(model: Model, style: Style) -> Context:
    """The textbook's nested dictionary, which has only the branches that rows took."""
    entries = [e for e in outline(model) if not (e.rule and e.rule.is_fallback)]
    next_depths = [entry.depth for entry in entries[1:]] + [0]
    items = [
        DictItem(
            entry.depth,
            _key(entry),
            entry.node.column.name if entry.node.column else None,
            entry.rule,
            max(entry.depth - next_depth, 0),
        )
        for entry, next_depth in zip(entries, next_depths)
    ]
    return {"items": items, "one_line": len(items) <= _ONE_LINE_NODES}


def _key(entry: Entry) -> object:
    test = entry.test
    if isinstance(test, Interval):
        return wording.branch(test, False, is_number=True, brief=False)
    return test and (min(test) if len(test) == 1 else tuple(sorted(test)))


def mermaid(text: str) -> str:
    """A quoted label, with Mermaid's own entity codes for all punctuation but a few."""
    escaped = re.sub(r"[^\w .,()=+/?!'%-]|_|%(?=%)", lambda m: f"#{ord(m[0])};", text)
    return '"' + escaped.replace("#10;", "<br>") + '"'


def dot(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + escaped.replace("\n", "\\n") + '"'
