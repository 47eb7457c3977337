"""Imports run one way through the stages, as docs/architecture.md says."""

import ast
import re

from support import ROOT

SHARED = {"errors", "files", "options", "parallel", "version"}


def imported_by(package):
    for path in (ROOT / "id3gen" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{name.name}" for name in node.names)
            elif isinstance(node, ast.Import):
                yield from (name.name for name in node.names)


def test_each_stage_imports_only_what_the_docs_allow():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \|.*\|(.*)\|$", text))
    assert rows.keys() == {p.parent.name for p in ROOT.glob("id3gen/*/__init__.py")}
    for package, listed in rows.items():
        allowed = {package, *SHARED, *re.findall(r"\w+", listed)}
        allowed |= {"api", "training"} if package == "cli" else set()
        used = {
            n.split(".")[1] for n in imported_by(package) if n.startswith("id3gen.")
        }
        assert used <= allowed, package


def test_a_saved_model_compiles_without_array_libraries():
    for package in ("model", "lower", "targets"):
        libraries = {name.partition(".")[0] for name in imported_by(package)}
        assert not libraries & {"numpy", "pandas", "pyarrow"}, package
