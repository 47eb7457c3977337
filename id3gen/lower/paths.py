"""The path to each node, as one condition for each column that is tested on the way.

A split sends missing and unseen values to its child `otherwise`, which may also have a
branch of its own. Children come after their parent in a tree's nodes, so one pass forward
carries conditions down. `BLANK` is the category of an empty cell. A *clause* is a condition.
"""

from id3gen.model.column import BLANK, Interval
from id3gen.model.conditions import NO_NUMBER, Condition, conjoin
from id3gen.model.model import Model, Rule
from id3gen.model.parts import DecisionTree, Node, Part, RuleList

Path = dict[str, Condition]


def branch_clauses(node: Node) -> dict[int, Condition]:
    """Return the condition that leads from a split to each of its children."""
    column = node.column
    assert column is not None
    clauses = {
        child: Condition(column, test, takes_missing=child == node.otherwise)
        for test, child in node.branches
    }
    if column.is_numeric:
        only_missing = Condition(column, NO_NUMBER, takes_missing=True)
        clauses.setdefault(node.otherwise, only_missing)
    else:
        # A test of categories that takes missing values lists those that do not fit.
        others = (test for test, child in node.branches if child != node.otherwise)
        excluded = frozenset(str(value) for test in others for value in test)
        clauses[node.otherwise] = Condition(column, excluded, takes_missing=True)
    return clauses


def paths(tree: Model | DecisionTree) -> list[Path]:
    """Return the conditions that lead to each node, by column, in the order first tested."""
    found: list[Path] = [{}] * len(tree.nodes)
    for index, node in enumerate(tree.nodes):
        if node.column is not None:
            above = found[index]
            earlier = above.get(node.column.name)
            for child, clause in branch_clauses(node).items():
                narrowed = earlier.narrowed(clause) if earlier else clause
                found[child] = above | {node.column.name: narrowed}
    return found


def rule_clauses(
    model: Model, part: Part | None = None
) -> list[tuple[Rule, list[Condition]]]:
    """Return each rule of the model, or of one tree or list in a sum, with its conditions."""
    rules = model.rules_of(part) if part else model.rules
    part = part or model.part
    if isinstance(part, RuleList):
        # The last leaf takes the rows that fit no rule, so it has no conditions.
        by_node = [list(conditions) for conditions in part.conditions] + [[]]
    else:
        by_node = [list(path.values()) for path in paths(part)]
    return [(rule, by_node[leaf]) for leaf, rule in rules.items()]


def asks_presence(node: Node) -> bool:
    """Return whether a split only parts the rows that lack a category from all others."""
    return len(node.branches) == 1 and node.branches[0].test == frozenset({BLANK})


def without_fallback(model: Model) -> list[tuple[Condition, ...] | None]:
    """Return, for each node, the conditions under which a row got there with no fallback.

    A row falls back where its value is missing, or has no branch of its own. If `age <= 30`
    also takes missing ages, the nodes under it need "age has a value". A node that no
    fallback leads to needs nothing, and one that only fallbacks lead to has None.
    """
    needed: list[tuple[Condition, ...] | None] = [None] * len(model.nodes)
    needed[0] = ()
    for index, node in enumerate(model.nodes):
        above = needed[index]
        if node.column is None or above is None:
            continue
        if asks_presence(node):
            needed[node.otherwise] = above
            continue
        for test, child in node.branches:
            present = Interval() if isinstance(test, Interval) else test - {BLANK}
            if not present:
                continue  # Only blanks take this branch.
            also_takes_fallbacks = child == node.otherwise or BLANK in test
            extra = (Condition(node.column, present),) if also_takes_fallbacks else ()
            needed[child] = conjoin(above, extra)
    return needed
