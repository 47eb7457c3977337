"""Rendering a user's own template, with the context that docs/languages.md describes."""

import keyword
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from id3gen.errors import Id3genError
from id3gen.lower.blocks import cut_into_functions, with_plain_tests
from id3gen.lower.merge import to_blocks
from id3gen.lower.paths import rule_clauses
from id3gen.model.cells import MISSING_NUMBER
from id3gen.model.dates import date_of
from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.options import Style
from id3gen.targets import literals
from id3gen.targets.code.languages import LANGUAGES
from id3gen.targets.code.naming import Naming
from id3gen.targets.code.program import Program, build_program
from id3gen.targets.formats import sheet
from id3gen.targets.target import Filters, Templates, basics
from id3gen.targets.text import wording

# Every common language can nest this deep.
_MAX_DEPTH = 20
# The template's language is unknown, so no function is cut for its size.
_MAX_SIZE = 1_000_000
# These are the words that Python, Ruby and JavaScript have taken.
_NAMING = Naming(
    " ".join(keyword.kwlist)
    + " begin case const default do end false function let module new next nil null"
    " self switch then this true unless until var void when row number text"
    " str float int bool dict list set type id input min max sum range len all any"
    " object format filter map zip isinstance round arguments catch debugger delete"
    " enum eval export extends implements instanceof interface package private"
    " protected public static super throw typeof undefined cell"
)


def render_template(model: Model, style: Style) -> str:
    assert style.template is not None
    if others := style.given.keys() - {"template", "name", "package"}:
        raise Id3genError(f"{Style.flag(min(others))} does not apply to --template.")
    name = style.name or "predict"
    _NAMING.check(name, "--name")
    if style.package:
        for word in style.package.split("."):
            _NAMING.check(word, "--package")
    model.require("--template", "tree", "list")
    model.require_one_result("--template")

    program = _program(model, name)
    context = basics(model) | {
        "name": name,
        "package": style.package or "",
        "columns": list(program.inputs.values()),
        "missing_words": MISSING_NUMBER,
        "functions": program.functions,
        "rules": rule_clauses(model),
        "refuse": _refuse,
    }
    return Templates(_filters(model)).render_file(style.template, context)


def _program(model: Model, name: str) -> Program:
    """Return the model as functions in which no check is negated, to keep templates short."""
    root = to_blocks(model.part, lambda leaf: model.part.nodes[leaf].answer)
    if model.shape == "list":
        blocks = with_plain_tests(root)
    else:
        blocks = cut_into_functions(root, _MAX_DEPTH, _MAX_SIZE)
    return build_program(model, [blocks], _NAMING, name)


def _filters(model: Model) -> Filters:
    writers = {name: language.syntax.literal for name, language in LANGUAGES.items()}
    writers |= {"ruby": literals.ruby, "excel": sheet.literal}
    literal_filters = {
        name: partial(_literal, write, model.has_gaps)
        for name, write in writers.items()
    }
    return {**literal_filters, "date": date_of, **wording.FILTERS}


def _literal(
    write: Callable[[Answer], str], can_fail: bool, value: Answer | None
) -> str:
    """Return a value's literal, or "" for the None of a statement that gives no result.

    If the model can fail, None may mean no answer, which the template has to test for.
    """
    if value is not None:
        return write(value)
    if can_fail:
        _refuse("Some rows have no answer. Test for statement.has_no_answer.")
    return ""


def _refuse(reason: str) -> NoReturn:
    raise Id3genError(reason)
