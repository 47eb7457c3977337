"""The source has none of the compressed idioms that can be found mechanically."""

import ast
from collections import defaultdict

import pytest
from support import ROOT

SOURCES = {
    str(path.relative_to(ROOT)): ast.parse(path.read_bytes())
    for path in sorted(ROOT.glob("id3gen/**/*.py"))
}


def is_sequence(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or isinstance(node, ast.List | ast.Tuple | ast.JoinedStr)


def is_boolean(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in ("all", "any", "bool", "isinstance")
    if isinstance(node, ast.Name | ast.Attribute):
        return ast.unparse(node).split(".")[-1].startswith(("is_", "has_", "are_"))
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return is_negation or isinstance(node, ast.Compare | ast.BoolOp)


def multiplies_by_boolean(node):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    sides = node.left, node.right
    return any(map(is_sequence, sides)) and any(map(is_boolean, sides))


def conditions_of(node):
    """The expressions that a node takes as true or false."""
    if isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
        return [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    if isinstance(node, ast.BoolOp):
        return node.values[:-1]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return [node.operand]
    return []


def slices_to_test_length(node):
    return any(
        isinstance(test, ast.Subscript) and isinstance(test.slice, ast.Slice)
        for test in conditions_of(node)
    )


def steps_by_boolean(node):
    if not (isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub)):
        return False
    return isinstance(node.value, ast.BoolOp) and isinstance(node.value.op, ast.And)


def loops_in_place_of_if(node):
    if not (isinstance(node, ast.For) and isinstance(node.iter, ast.IfExp)):
        return False
    branches = node.iter.body, node.iter.orelse
    return any(ast.unparse(branch) in ("()", "[]") for branch in branches)


def packs_constants(node):
    if not (isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple)):
        return False
    names = node.targets[0]
    return isinstance(names, ast.Tuple) and ast.unparse(names).isupper()


# Each has an example of the idiom, and the plain way to write that.
IDIOMS = [
    (multiplies_by_boolean, "'s' * (n > 1)", "'s' if n > 1 else ''"),
    (multiplies_by_boolean, "[row] * is_kept", "[row] * n_copies"),
    (slices_to_test_length, "if labels[1:]: pass", "if len(labels) > 1: pass"),
    (steps_by_boolean, "start -= start > 0 and fits", "if fits: start -= 1"),
    (loops_in_place_of_if, "for x in xs if ok else (): pass", "for x in xs: pass"),
    (packs_constants, "_LOW, _HIGH = 1, 2", "low, high = high, low"),
]


def found_in(tree, is_idiom):
    return [node for node in ast.walk(tree) if is_idiom(node)]


@pytest.mark.parametrize("is_idiom, compressed, plain", IDIOMS)
def test_each_check_tells_an_idiom_from_its_plain_form(is_idiom, compressed, plain):
    assert found_in(ast.parse(compressed), is_idiom)
    assert not found_in(ast.parse(plain), is_idiom)


def test_the_source_has_none_of_the_idioms():
    checks = {is_idiom for is_idiom, _, _ in IDIOMS}
    found = [
        f"{path}: {is_idiom.__name__}: {ast.unparse(node)[:80]}"
        for path, tree in SOURCES.items()
        for is_idiom in checks
        for node in found_in(tree, is_idiom)
    ]
    assert found == []


def test_no_public_class_name_is_used_twice():
    homes = defaultdict(list)
    for path, tree in SOURCES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
