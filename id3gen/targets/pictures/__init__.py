"""Diagrams and the page."""

from collections.abc import Callable

from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets import code, sql
from id3gen.targets.environment import Templates
from id3gen.targets.pictures import diagrams, page
from id3gen.targets.target import Context, Target, basics
from id3gen.targets.text import wording

_TEMPLATES = Templates(
    {"mermaid": diagrams.mermaid, "dot": diagrams.dot, **wording.FILTERS}
)


def _target(
    name: str,
    endings: str,
    template: str,
    context: Callable[[Model, Style], Context],
    *options: str,
) -> Target:
    def write(model: Model, style: Style) -> str:
        return _TEMPLATES.render(
            f"{name}/{template}.j2", basics(model) | context(model, style)
        )

    return Target(name, tuple(endings.split()), write, options)


def _page(model: Model, style: Style) -> Context:
    targets = {target.name: target for target in (*code.TARGETS, *sql.TARGETS)}
    shown = {
        "Python": targets["python"].render(model, Style()),
        "SQL": targets["sql"].render(model, Style(dialect=style.dialect)),
        "JavaScript": targets["javascript"].render(model, Style()),
    }
    return page.context(model, shown, code.rule_finder(model))


TARGETS = (
    _target("dict", ".dict.txt", "tree.txt", diagrams.dict_context),
    _target("tree", ".tree.txt", "tree.txt", diagrams.context),
    _target("mermaid", ".mmd", "tree.mmd", diagrams.context),
    _target("dot", ".dot .gv", "tree.dot", diagrams.context),
    _target("html", ".html .htm", "page.html", _page, "dialect"),
)
