"""Imports run one way through the stages, as docs/architecture.md says."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter

from support import ROOT

SHARED = {"arrays", "errors", "files", "options", "parallel", "questions", "version"}
JOINING = {"api", "intake", "recipes", "training", "tree"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(
        ".__init__"
    ): path
    for path in ROOT.glob("id3gen/**/*.py")
}


def imports_of(module):
    """Every module that it imports, inside functions too."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{name.name}" for name in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def imported_by(package):
    modules = (m for m in MODULES if m.split(".")[1:2] == [package])
    return {name for module in modules for name in imports_of(module)}


def test_each_stage_imports_only_what_the_docs_allow():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \|.*\|(.*)\|$", text))
    assert rows.keys() == {p.parent.name for p in ROOT.glob("id3gen/*/__init__.py")}
    for package, listed in rows.items():
        allowed = {package, *SHARED, *re.findall(r"\w+", listed)}
        allowed |= JOINING if package == "cli" else set()
        used = {
            n.split(".")[1] for n in imported_by(package) if n.startswith("id3gen.")
        }
        assert used <= allowed, package


def test_the_front_end_does_not_stand_on_the_back_end():
    for package in ("read", "schema", "learn"):
        used = {n.split(".")[1] for n in imported_by(package) if "id3gen." in n}
        assert not used & {"databases", "sources", "targets", "score"}, package


def test_the_trunk_stays_short():
    assert len(MODULES["id3gen.training"].read_bytes().splitlines()) < 100


def test_no_module_imports_itself_through_others():
    graph = {module: set(imports_of(module)) & MODULES.keys() for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_a_saved_model_compiles_without_array_libraries():
    """Only --fast and the cases need them, and import those modules when they run."""
    for module in MODULES:
        if re.match(r"id3gen\.(model|lower|targets)\b(?!.*\.(lookup|routing))", module):
            libraries = {name.partition(".")[0] for name in imports_of(module)}
            assert not libraries & {"numpy", "pandas", "pyarrow"}, module


def test_every_package_is_shipped():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    packages = {name for name, path in MODULES.items() if path.stem == "__init__"}
    assert set(project["tool"]["setuptools"]["packages"]) == packages | {
        "id3gen.templates"
    }
