"""The context of the templates that list rules: the text, Markdown and the page.

A model is a tree, a list in which the first rule that fits wins, or a *sum* of such *parts*,
whose rules add points. The *short list* of --short says the same as a tree in fewer rules.
"""

from collections.abc import Mapping
from typing import NamedTuple

from id3gen.lower.paths import rule_clauses
from id3gen.lower.shorten import leaves_under, shorten
from id3gen.model.conditions import Condition
from id3gen.model.model import HeldOut, Model, Rule
from id3gen.model.parts import RuleList, Stats
from id3gen.options import Style
from id3gen.targets.literals import width
from id3gen.targets.target import Context, Templates, typed_flags
from id3gen.targets.text import wording
from id3gen.targets.text.figures import (
    Figures,
    count_text,
    deviation,
    pooled_rule,
    rounded,
)
from id3gen.targets.text.legend import Legend
from id3gen.targets.text.points import PointsTable, require_readable
from id3gen.targets.text.wording import Phrasing, ValueLists
from id3gen.targets.text.words import PAGE_WIDTH, letters, title, wrapped

TEMPLATES = Templates(
    {
        **wording.FILTERS,
        "wrapped": wrapped,
        "titled": title,
        "rounded": rounded,
        "deviation": deviation,
        "count_text": count_text,
    }
)

# A rule with more conditions is easier to read with one on each line.
_MOST_CONDITIONS_ON_A_LINE = 3


class TaggedRule(NamedTuple):
    tag: str
    """Its number, its letter in a short list, or in a sum both, as in `B2`."""
    rule: Rule
    clauses: list[Condition]
    score: int = 0
    """In a sum, which total it adds to."""


class WordedRule(NamedTuple):
    tag: str
    rule: Rule
    conditions: list[str]
    outcome: str
    """The answer, and its figures in brackets."""
    results: list[str]
    """The answer again, as the cells of a table."""
    is_first: bool
    """Whether it starts the list, or its group in a sum."""
    score: int

    @property
    def is_long(self) -> bool:
        line = f"{self.tag}. IF {' AND '.join(self.conditions)} THEN {self.outcome}"
        has_many = len(self.conditions) > _MOST_CONDITIONS_ON_A_LINE
        return has_many or width(line) > PAGE_WIDTH


def context(model: Model, style: Style, test: HeldOut | None = None) -> Context:
    """Return the templates' variables: the rules in words, and the sentences around them.

    `test` has the rows of a held-out table that each rule took, if there is such a table.
    """
    require_readable(model)
    if style.short:
        model.require("--short", "tree", "list")
    test_rows = test.rules if test else {}
    is_short = style.short and model.shape == "tree"
    if is_short:
        short_list, test_rows = _short_list(model, test_rows)
        groups = [short_list]
    else:
        groups = tagged_groups(model)

    lists = ValueLists()
    phrasing, figures = Phrasing.of(model, lists), Figures(model, test_rows)
    points = PointsTable(model) if model.sum else None
    items = [
        _worded(tagged, phrasing, figures, points, is_first=tagged is group[0])
        for group in groups
        for tagged in group
    ]
    clauses = {c for group in groups for tagged in group for c in tagged.clauses}

    facts = {
        "model": model,
        "items": items,
        "figures": figures,
        "points": points,
        "test": test,
        "lists": lists.named,
        "legend": Legend(model, phrasing, clauses),
        "flags": " ".join(typed_flags(model.recipe.flags)),
        "is_short": is_short,
        "is_long": any(item.is_long for item in items),
        "has_thin_rules": any(figures.is_thin(item.rule) for item in items),
        "is_ordered": is_short or any(isinstance(p, RuleList) for p in model.parts),
        "has_gaps": not (model.sum or is_short) and len(items) < len(model.rules),
    }
    # The text, the table and the page all have these sentences, each in its own markup.
    sections = ("method", "overview", "notes", "about", "recipe")
    return facts | {section: _sentences(section, facts) for section in sections}


def _sentences(section: str, facts: Context) -> list[str]:
    """Render one section's template, and return its lines, each of which is a sentence."""
    return TEMPLATES.render(f"rules/{section}.txt.j2", facts).split("\n")[:-1]


def _worded(
    tagged: TaggedRule,
    phrasing: Phrasing,
    figures: Figures,
    points: PointsTable | None,
    is_first: bool,
) -> WordedRule:
    """Put a rule's conditions, its answer or points, and its figures into words."""
    model, rule = figures.model, tagged.rule
    if points:
        outcome = points.line(rule, tagged.score)
        results = [outcome]
    else:
        outcome = wording.outcome(model, rule.label)
        results = wording.results(model, rule.label)
    if phrase := figures.phrase(rule):
        outcome += f"  [{phrase}]"
    conditions = phrasing.each(tagged.clauses)
    return WordedRule(
        tagged.tag, rule, conditions, outcome, results, is_first, tagged.score
    )


def tagged_groups(model: Model) -> list[list[TaggedRule]]:
    """Return the rules that are worth listing, in a group for each part of the model."""
    groups = []
    for part_index, part in enumerate(model.parts):
        letter = letters(part_index) if model.sum else ""
        groups.append(
            [
                TaggedRule(f"{letter}{rule.number}", rule, clauses, part.score)
                for rule, clauses in rule_clauses(model, part)
                if _is_listed(model, rule, clauses)
            ]
        )
    return groups


def _is_listed(model: Model, rule: Rule, clauses: list[Condition]) -> bool:
    """Return False for a rule that tells a reader nothing, such as most with no answer."""
    if model.sum:
        # A written group ends in a line that adds nothing, for the rows that fit no other.
        is_filler = model.method == "table" and not clauses and rule.label == 0
        return not is_filler
    # One sentence stands for the rules with no answer, unless they take rows from later ones.
    hides_later_rules = model.shape == "list" and bool(clauses)
    return rule.label is not None or hides_later_rules


def _short_list(
    model: Model, test_rows: Mapping[int, Stats]
) -> tuple[list[TaggedRule], dict[int, Stats]]:
    """Return a tree's short list of rules, and each one's rows in the test table.

    A short rule covers several leaves, whose figures are pooled. `test_rows` and the second
    result are both keyed by a rule's number.
    """
    short_rules = shorten(model, test_rows)
    tagged: list[TaggedRule] = []
    pooled_tests: dict[int, Stats] = {}
    for short, leaves in zip(short_rules, leaves_under(model, short_rules, test_rows)):
        rule = pooled_rule(model, short.label, leaves)
        tagged.append(TaggedRule(letters(len(tagged)), rule, short.clauses))
        tests = [test_rows[leaf.number] for leaf in leaves if leaf.number in test_rows]
        if tests:
            pooled_tests[rule.number] = Stats.pooled(model.objective, tests)
    return tagged, pooled_tests
