"""The targets. A new language is one entry here, one template and one runner."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

from id3gen.errors import Id3genError, listed, unknown
from id3gen.lower.paths import rule_clauses
from id3gen.model.tree import Model
from id3gen.targets.code import identifiers
from id3gen.targets.code.language import Context, Language
from id3gen.targets.environment import render, render_file
from id3gen.targets.formats import excel
from id3gen.targets.pictures import diagrams as pictures
from id3gen.targets.pictures import page
from id3gen.targets.sql import statement as sql
from id3gen.targets.style import Style, flag_of, style_of
from id3gen.targets.text import rules

# black takes about a second for each 1,000 lines. Above that, the template's layout stands.
_MOST_LINES_FOR_BLACK = 1_000


@dataclass(frozen=True)
class Target:
    template: str
    extension: str
    context: Callable[[Model, Style], Context]
    options: tuple[str, ...] = ()
    finish: Callable[[str, Style], str] = lambda text, style: text
    """Formats or checks the rendered text."""

    def render(self, model: Model, style: Style) -> str:
        with _collector_paused():
            context = _basics(model) | self.context(model, style)
            return self.finish(render(self.template, context), style)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Lowering makes no cycles, and looking for them takes a third of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _basics(model: Model) -> Context:
    return {"label": model.label, "classes": model.classes, "rows": model.n_rows}


def _blacken(code: str, style: Style) -> str:
    if code.count("\n") > _MOST_LINES_FOR_BLACK:
        return code
    import black
    from black.mode import Mode, TargetVersion

    return black.format_str(code, mode=Mode({TargetVersion.PY38}))


def _page(model: Model, style: Style) -> Context:
    shown = {
        "Python": TARGETS["python"].render(model, Style()),
        "SQL": TARGETS["sql"].render(model, Style(dialect=style.dialect)),
        "JavaScript": TARGETS["javascript"].render(model, Style()),
    }
    numbering = _JAVASCRIPT.context(
        model, Style(), lambda leaf: model.rules[leaf].number
    )
    rule_finder = render(TARGETS["javascript"].template, _basics(model) | numbering)
    return page.context(model, shown, rule_finder)


_PYTHON = Language(identifiers.PYTHON, max_depth=12)
_JAVASCRIPT = Language(identifiers.JAVASCRIPT, max_size=4_000)
# HotSpot compiles no method of over 8,000 bytes, and javac takes none of over 65,535.
_JAVA = Language(identifiers.JAVA, default_name="Model", max_size=800)
_C = Language(identifiers.C, max_size=800)
_GO = Language(identifiers.GO, default_name="Predict", max_size=4_000)
_TEMPLATE = Language(identifiers.TEMPLATE)
_SQL_OPTIONS = (
    *("dialect", "trust_types", "table", "keep", "alias", "view", "dbt", "name"),
    *("output", "rename", "column_case"),
)

TARGETS = {
    "python": Target(
        "python/model.py.j2", ".py", _PYTHON.context, ("name", "explain"), _blacken
    ),
    "sql": Target(
        "sql/model.sql.j2", ".sql", sql.context, _SQL_OPTIONS, sql.check_length
    ),
    "rules": Target("rules/rules.txt.j2", ".txt", rules.context, ("short",)),
    "markdown": Target("markdown/rules.md.j2", ".md", rules.context),
    "javascript": Target(
        "javascript/model.mjs.j2", ".mjs", _JAVASCRIPT.context, ("name",)
    ),
    "java": Target("java/model.java.j2", ".java", _JAVA.context, ("name", "package")),
    "c": Target("c/model.h.j2", ".h", _C.context, ("name",)),
    "go": Target("go/model.go.j2", ".go", _GO.context, ("name", "package")),
    "excel": Target(
        "excel/formula.txt.j2", ".excel.txt", excel.context, (), excel.check_length
    ),
    "dict": Target("dict/tree.txt.j2", ".dict.txt", pictures.dict_context),
    "tree": Target("tree/tree.txt.j2", ".tree.txt", pictures.context),
    "mermaid": Target("mermaid/tree.mmd.j2", ".mmd", pictures.context),
    "dot": Target("dot/tree.dot.j2", ".dot", pictures.context),
    "html": Target("html/page.html.j2", ".html", _page, ("dialect",)),
}
_OTHER_EXTENSIONS = {".js": "javascript", ".gv": "dot", ".htm": "html"}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        if usual := target_of_file(f".{name}"):
            raise Id3genError(f"There is no target {name!r}. Did you mean {usual!r}?")
        raise Id3genError(
            f"{unknown('target', name, TARGETS)} --target names the output; to predict"
            f" the column {name!r}, use --label."
        )
    return TARGETS[name]


def target_of_file(path: str) -> str | None:
    """The target that a file's name implies."""
    names = {
        target.extension: name for name, target in TARGETS.items()
    } | _OTHER_EXTENSIONS
    endings = [ending for ending in names if path.lower().endswith(ending)]
    return names[max(endings, key=len)] if endings else None


def file_name(name: str, style: Style) -> str:
    """What to call a target's file in a folder. Java's must be called as its class is."""
    stem = (style.name or _JAVA.default_name) if name == "java" else "model"
    return stem + TARGETS[name].extension


def style_for_file(name: str, style: Style, path: str) -> Style:
    """The style, with a Java class named after its file."""
    if name != "java" or style.name or not path.endswith(".java"):
        return style
    stem = identifiers.JAVA.checked(PurePath(path).stem, "The class name")
    return style_of(style.given | {"name": stem})


def styles_for(names: Iterable[str], style: Style) -> dict[str, Style]:
    """Each target's share of the flags. A flag that none of them takes is an error."""
    targets = {name: find_target(name) for name in names}
    given = style.given
    for option in given:
        if not any(option in target.options for target in targets.values()):
            takers = [
                name for name, target in TARGETS.items() if option in target.options
            ]
            raise Id3genError(
                f"{flag_of(option)} does not apply to {listed(targets)}."
                + (f" It goes with --target {' or '.join(takers)}." if takers else "")
            )
    return {
        name: style_of({key: given[key] for key in target.options if key in given})
        for name, target in targets.items()
    }


def render_template(model: Model, style: Style) -> str:
    """Render a user's own template."""
    assert style.template is not None
    if extra := style.given.keys() - {"template", "name", "package"}:
        raise Id3genError(f"{flag_of(min(extra))} does not apply to --template.")
    plain = rule_clauses(model)
    context = _basics(model) | _TEMPLATE.context(model, style) | {"rules": plain}
    return render_file(style.template, context)
