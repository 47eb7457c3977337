"""What the templates of rule lists are given."""

import re
from collections.abc import Iterable
from string import ascii_uppercase

from id3gen.lower.paths import Clause, rule_clauses
from id3gen.lower.shorten import shorten
from id3gen.model.categories import boolean_words
from id3gen.model.cells import MISSING_NUMBER
from id3gen.model.column import Column
from id3gen.model.numbers import Number
from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets.environment import Templates
from id3gen.targets.target import Context
from id3gen.targets.text import wording

TEMPLATES = Templates(wording.FILTERS)


def context(model: Model, style: Style) -> Context:
    if style.short:
        short = shorten(model)
        rules = [(letters(n), rule) for n, rule in enumerate(short)]
        used = (clause for rule in short for clause in rule.clauses)
        return {"short_rules": rules} | _legend(model, used, has_fallbacks=False)
    plain = rule_clauses(model)
    used = (clause for _, clauses in plain for clause in clauses)
    return {"short_rules": None, "rules": plain} | _legend(
        model, used, model.n_leaves < len(plain)
    )


def letters(index: int) -> str:
    """A, B, ... Z, AA, AB, as a spreadsheet names its columns."""
    text = ""
    while index >= 0:
        index, last = divmod(index, 26)
        text, index = ascii_uppercase[last] + text, index - 1
    return text


def _legend(model: Model, clauses: Iterable[Clause], has_fallbacks: bool) -> Context:
    """What a reader needs besides the rules to decide any input."""
    named: dict[str, set[object]] = {}
    for clause in clauses:
        named.setdefault(clause.column.name, set()).update(clause.test)
    columns = [column for column in model.columns if column.name in named]
    numbers = [column for column in columns if isinstance(column, Number)]
    categories = [
        (column, shown)
        for column in columns
        if column.kind == "category"
        for shown in column.spellings
        if shown in named[column.name]
    ]
    words = boolean_words(model.columns)
    facts = {
        "has_fallbacks": has_fallbacks,
        "has_categories": len(numbers) < len(columns),
        "has_whole_numbers": any(f"{s}.0" in c.spellings[s] for c, s in categories),
        "missing_words": MISSING_NUMBER[1:] if numbers else (),
        "markers": [
            (column.name, column.missing) for column in numbers if column.missing
        ],
        "formatted": [column.name for column in numbers if column.format],
        "booleans": [column.name for column in columns if column.kind == "boolean"],
        "true_words": words[True],
        "false_words": words[False],
        "spellings": [
            (column.name, shown, others)
            for column, shown in categories
            if (others := _other_spellings(column, shown))
        ],
    }
    return {"notes": TEMPLATES.render("rules/legend.txt.j2", facts).splitlines()}


def _other_spellings(column: Column, shown: str) -> list[str]:
    implied = shown + ".0" if re.fullmatch("-?[0-9]+", shown) else shown
    return [text for text in column.spellings[shown] if text not in (shown, implied)]
