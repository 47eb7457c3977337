"""The model as one formula of nested IFs, within Excel's limits.

A *part* is one tree or list of rules. A *sum* is a model that adds up many parts, and its
*link*, such as `logistic`, turns their total into the answer.
"""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple, cast

from id3gen.errors import Id3genError
from id3gen.lower.blocks import lines
from id3gen.lower.merge import to_blocks
from id3gen.model.model import Model
from id3gen.model.objectives import Answer
from id3gen.model.parts import Part
from id3gen.targets.formats.excel_conditions import all_of, readability_checks
from id3gen.targets.formats.sheet import FIRST_ROW, literal
from id3gen.targets.target import Context

_MOST_CHARACTERS = 8192
_MOST_LEVELS = 64
_ADVICE = {
    "tree": "Train a smaller tree with --max-leaves or --max-depth.",
    "list": "Each rule takes a level, so use another target for a list this long.",
    "sum": "Use a smaller sum, or id3gen.distil to make one tree that imitates it.",
}
_QUOTED = r'"[^"]*"'


class FormulaLine(NamedTuple):
    """An IF with its test, or else the answer for the rows that passed no test."""

    depth: int
    test: str
    answer: str
    """Empty where more IFs follow."""
    closes: int = 0
    """How many IFs end here."""


def context(model: Model) -> Context:
    """Return what the formula's template is given, or raise if no formula would do."""
    if model.sum and len(model.sum.base) > 1:
        raise Id3genError(
            "An Excel formula holds a sum with one total, and this one has a total for"
            " each class. id3gen.distil makes one tree that imitates it."
        )

    used: set[str] = set()
    parts: list[list[FormulaLine]] = []
    characters = 0
    for part in model.parts:
        part_lines = []
        for line in _lines(model, part, used):
            part_lines.append(line)
            characters += len(line.test) + len(line.answer)
            # A large model is refused at once, before all of it is written.
            if characters > 2 * _MOST_CHARACTERS:
                advice = _ADVICE[model.shape]
                raise Id3genError(f"The formula is far too long for Excel. {advice}")
        parts.append(part_lines)

    inputs = [column for column in model.inputs if column.name in used]
    for column in inputs:
        if column.is_merged:
            raise Id3genError(
                f"Column {column.name!r} has cells merged downward, and a formula finds"
                " the lower ones blank. Unmerge and fill them, and train again."
            )
    opening, closing = _around_total(model) if model.sum else ("", "")
    return {
        "parts": parts,
        "checks": readability_checks(inputs),
        "opening": opening,
        "closing": closing,
    }


def _lines(model: Model, part: Part, used: set[str]) -> Iterator[FormulaLine]:
    """Yield a part's lines, and add the names of the columns that they read to `used`."""
    # A block is a chain of tests, and then a default, whose line has no conditions. A
    # test that `opens` leads to an inner block, and not to an answer.
    root = to_blocks(part, lambda leaf: part.nodes[leaf].answer)
    # This stack has how many IFs each open block has had so far.
    open_ifs = [0]
    for line in lines(root):
        answer = "" if line.opens else _answer(cast(Answer | None, line.result))
        if not line.conditions:
            yield FormulaLine(line.depth, "", answer, closes=open_ifs.pop())
            continue
        for condition in line.conditions:
            used.update([condition.column.name, *condition.column.sources])
        open_ifs[-1] += 1
        if line.opens:
            open_ifs.append(0)
        yield FormulaLine(line.depth, all_of(line.conditions, model), answer)


def _answer(answer: Answer | None) -> str:
    """Return a leaf's answer as a formula.

    Several results become a CHOOSE, which gives the next one in each cell to the right.
    """
    if not isinstance(answer, tuple):
        return literal(answer)
    values = (literal("" if value is None else value) for value in answer)
    return f"CHOOSE(COLUMNS($A$1:A$1),{','.join(values)})"


def _around_total(model: Model) -> tuple[str, str]:
    """Return the text before and after a sum's parts, such as `EXP((0.5+` and `))`."""
    total = model.sum
    assert total is not None
    opening, closing = f"({literal(total.base[0])}+", ")"
    if total.divisor != 1:
        closing += f"/{literal(total.divisor)}"

    if model.classes:
        # The second class wins if the total is past the cutoff.
        first, second = map(literal, model.classes)
        past_cutoff = total.sign + literal(total.cutoff)
        return f"IF({opening}", f"{closing}{past_cutoff},{second},{first})"
    if total.link == "exponential":
        return f"EXP({opening}", f"{closing})"
    if total.link == "logistic":  # Past 709, EXP gives an error.
        return f"1/(1+EXP(MIN(700,-{opening}", f"{closing})))"
    return opening, closing


def finished(formula: str, model: Model) -> str:
    """Return the formula as it is to be pasted, or raise if Excel would not take it."""
    if len(model.results) > 1:
        # B2 becomes $B2, so that the formula reads the same cells when filled right.
        address = rf"\b[A-Z]{{1,3}}{FIRST_ROW}\b"
        formula = _replace_outside_quotes(formula, address, r"$\g<0>")
    if _length(formula) > _MOST_CHARACTERS:
        # It may fit without its indents.
        formula = _replace_outside_quotes(formula, "\n +", "\n")

    advice = _ADVICE[model.shape]
    if _length(formula) > _MOST_CHARACTERS:
        raise Id3genError(
            f"The formula has {_length(formula):,} characters, and Excel takes"
            f" {_MOST_CHARACTERS:,}. {advice}"
        )
    brackets = re.findall("[()]", re.sub(_QUOTED, "", formula))
    levels = accumulate(1 if bracket == "(" else -1 for bracket in brackets)
    if max(levels, default=0) > _MOST_LEVELS:
        raise Id3genError(
            f"The formula nests past Excel's {_MOST_LEVELS} levels. {advice}"
        )
    return formula


def _replace_outside_quotes(formula: str, pattern: str, replacement: str) -> str:
    """Replace a pattern as `re.sub` does, but leave the formula's quoted texts alone."""
    return re.sub(
        f"(?P<quoted>{_QUOTED})|{pattern}",
        lambda match: match["quoted"] or match.expand(replacement),
        formula,
    )


def _length(formula: str) -> int:
    """Count characters as Excel does, in units of UTF-16."""
    return len(formula.strip().encode("utf-16-le")) // 2
