"""The tree node by node, for pictures: no merging, and nothing left out."""

from typing import NamedTuple

from id3gen.model.intervals import Test
from id3gen.model.tree import Model, Node, Rule


class Entry(NamedTuple):
    id: int
    node: Node
    rule: Rule | None
    depth: int
    parent: int | None
    test: Test | None
    """What leads here from the parent, if any value does by passing a test."""
    is_otherwise: bool
    is_last: bool
    """Whether it is its parent's last child."""


def outline(model: Model) -> list[Entry]:
    """Every node, from the top of the page down."""
    entries = []
    pending = [Entry(0, model.nodes[0], model.rules.get(0), 0, None, None, False, True)]
    while pending:
        entries.append(entry := pending.pop())
        node = entry.node
        tests = {child: test for test, child in node.branches}
        for place, child in enumerate(reversed(node.children)):
            pending.append(
                Entry(
                    child,
                    model.nodes[child],
                    model.rules.get(child),
                    entry.depth + 1,
                    entry.id,
                    tests.get(child),
                    child == node.otherwise,
                    place == 0,
                )
            )
    return entries
