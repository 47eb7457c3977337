"""Programming languages. Each is a record in `languages/` and a folder of templates.

`plan.py` lowers a model to a program, and `printer.py` writes its functions. The template
puts declarations, comments and the helpers that read cells around them.
"""

from collections.abc import Iterable
from functools import cache, partial
from html import escape

from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.options import Style
from id3gen.targets import literals
from id3gen.targets.code import comments
from id3gen.targets.code.context import template_context
from id3gen.targets.code.language import Language
from id3gen.targets.code.languages import LANGUAGES
from id3gen.targets.code.naming import capitalised
from id3gen.targets.code.near_misses import plain_fold
from id3gen.targets.code.plan import CodePlan
from id3gen.targets.target import Target, Templates

__all__ = ["LANGUAGES", "TARGETS", "templates_of"]

_OPTIONS = ("name", "explain", "output", "rename", "trust_types")


@cache
def templates_of(name: str) -> Templates:
    """Return the templates, with filters that write values as this language's literals."""
    language = LANGUAGES[name]
    literal = language.syntax.literal

    def filled(values: Iterable[Answer], indent: str) -> str:
        return comments.filled(map(literal, values), indent)

    def filled_pairs(
        pairs: Iterable[tuple[str, str]], pattern: str, indent: str
    ) -> str:
        """Write each pair by a pattern such as `(%s, %s)`."""
        items = (pattern % (literal(first), literal(second)) for first, second in pairs)
        return comments.filled(items, indent)

    return Templates(
        {
            "literal": literal,
            "literals": lambda values: ", ".join(map(literal, values)),
            "filled": filled,
            "wrapped": comments.wrapped,
            "field_name": language.syntax.field_name,
            "capitalised": capitalised,
            "filled_pairs": filled_pairs,
            "with_folds": lambda texts: [(text, plain_fold(text)) for text in texts],
            "key": literals.javascript_key,
            "markup": partial(escape, quote=False),
            "ascii_comment": literals.ascii_comment,
            "docstring": literals.docstring,
            **language.filters,
        }
    )


def _write(language: Language, model: Model, style: Style) -> str:
    plan = CodePlan(language, model, style)
    plan.check()
    template = f"{language.name}/model{language.endings[0]}.j2"
    code = templates_of(language.name).render(template, template_context(plan))
    if language.formatter and plan.is_formatted:
        return language.formatter(code)
    return code


def _target(language: Language) -> Target:
    options = _OPTIONS + language.own_options
    file_stem = language.default_name if language.names_file else None
    write = partial(_write, language)
    return Target(language.name, language.endings, write, options, file_stem)


TARGETS = tuple(map(_target, LANGUAGES.values()))
