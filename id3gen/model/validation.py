"""What must hold of a model for the interpreter and the targets to agree on it."""

import math
import re
from itertools import pairwise

from id3gen.model.categories import Boolean
from id3gen.model.cells import FALSE_WORDS, MISSING_TEXT, TRUE_WORDS, is_true
from id3gen.model.column import BLANK, Column, Interval
from id3gen.model.conditions import Condition
from id3gen.model.dates import CALENDAR, OPERATORS, Date, Derived, is_zone
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Answer, Classes, results_in
from id3gen.model.parts import DecisionTree, Node, Part, Stats
from id3gen.model.sums import Sum

# Every target, JavaScript and Excel included, holds such an integer exactly.
LARGEST_INTEGER_LABEL = 10**15 - 1

# These would change what a format's pattern matches, or what is left of a number.
_NOT_IN_FORMATS = re.compile(r"[][\\^0-9\0]")
_WRONG_TESTS = {
    True: "has a gap or an overlap: each branch must start where the last one ends",
    False: "lists a value twice, or one that its column does not have",
}


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def validate(model: Model) -> None:
    """Raise ValueError, saying what is wrong, unless the model is whole."""
    names = [name for name, _ in model.results]
    require(names and len(set(names)) == len(names), "each result needs its own name")
    texts = list(names)
    for _, objective in model.results:
        if isinstance(objective, Classes):
            _validate_classes(objective)
            texts += map(str, objective.labels)
    _validate_columns(model.columns)
    for column in model.columns:
        texts += [column.name, *column.missing, *column.spellings]
        texts += (text for spelled in column.spellings.values() for text in spelled)
    require("\0" not in "".join(texts), "a name or value is not text")
    if model.sum:
        _validate_sum(model, model.sum)
    else:
        require([p.score for p in model.parts] == [0], "only a sum has several parts")
    for part in model.parts:
        _validate_tests(part)
        _validate_leaves(part, model)


def _validate_sum(model: Model, total: Sum) -> None:
    require(len(model.results) == 1 and model.parts, "a sum needs parts and one result")
    scores, classes = len(total.base), len(model.classes)
    fits = {
        "identity": scores == (classes or 1) or (scores, classes) == (1, 2),
        "logistic": scores == (classes or 1) or (scores, classes) == (1, 2),
        "softmax": scores == classes > 1,
        "exponential": (scores, classes) == (1, 0),
    }
    require(fits[total.link] and total.divisor, "its sum does not fit its result")
    require(all(0 <= p.score < scores for p in model.parts), "a part has no score")


def _validate_tests(part: Part) -> None:
    if not isinstance(part, DecisionTree):
        require(not any(node.column for node in part.nodes), "a list holds a split")
        for index, conditions in enumerate(part.conditions):
            is_whole = len({c.column for c in conditions}) == len(conditions)
            require(
                is_whole and all(map(_condition_fits, conditions)),
                f"node {index} has its conditions wrong",
            )
        return
    children = sorted(child for node in part.nodes for child in node.children)
    require(children == list(range(1, len(part.nodes))), "its nodes are not a tree")
    for index, node in enumerate(part.nodes):
        if node.column:
            require(min(node.children, default=0) > index, f"node {index} is not whole")
            require(
                _tests_fit(node, node.column),
                f"node {index} {_WRONG_TESTS[node.column.is_numeric]}",
            )


def _validate_leaves(part: Part, model: Model) -> None:
    is_counted = part.nodes[0].stats or not isinstance(part, DecisionTree)
    for index, node in enumerate(part.nodes):
        if node.stats:
            fit = is_counted and _stats_fit(node.stats, model)
            require(fit, f"node {index} has wrong sums")
        if node.column is None and node.answer is not None:
            fits = _answer_fits(node.answer, model)
            require(fits, f"node {index} has an answer that does not fit the label")
    numbers = [node.rule for node in part.nodes if node.column is None]
    is_numbered = min(numbers) > 0 and len(set(numbers)) == len(numbers)
    require(is_numbered, "each leaf needs a rule number of its own")


def _validate_classes(classes: Classes) -> None:
    labels, costs = classes.labels, classes.costs
    require(len(set(map(type, labels))) == 1, "its classes are not all of one type")
    require(len(set(labels)) == len(labels), "a class is repeated")
    sizes = [abs(label) for label in labels if isinstance(label, int)]
    require(max(sizes, default=0) <= LARGEST_INTEGER_LABEL, "a class is too large")
    is_priced = len(costs) in (0, len(labels)) and min(costs, default=1) > 0
    require(is_priced, "its costs do not fit its classes")
    require(classes.positive in (None, *range(len(labels))), "no class is its positive")


def _validate_columns(columns: tuple[Column, ...]) -> None:
    require(len({c.name for c in columns}) == len(columns), "a column is repeated")
    dates = {column.name for column in columns if isinstance(column, Date)}
    timed = {c.name for c in columns if isinstance(c, Date) and c.has_times}
    words: dict[bool, tuple[str, ...]] = {}
    for column in columns:
        texts = [text for texts in column.spellings.values() for text in texts]
        gaps = set(MISSING_TEXT).intersection(texts)
        typical = float if column.is_numeric else str
        whole = (
            column.position >= 0
            and all(column.spellings.values())
            and len(set(texts)) == len(texts)
            and gaps == set(MISSING_TEXT if BLANK in column.spellings else ())
            and gaps <= set(column.spellings.get(BLANK, ()))
            and column.is_numeric != bool(texts)
            and isinstance(column.typical, typical | None)
            and (column.is_numeric or column.typical in (None, *column.spellings))
            and (timed if column.kind == "hour" else dates).issuperset(column.sources)
            and _format_fits(column)
            and (
                column.kind != "date" or all(day in CALENDAR for day in _usual(column))
            )
        )
        require(whole, f"column {column.name!r} is not whole")
        if isinstance(column, Boolean):
            # Targets read all boolean columns through one list of words.
            for shown in column.spellings.keys() - {BLANK}:
                spelled = column.spellings[shown]
                usual = TRUE_WORDS if is_true(shown) else FALSE_WORDS
                shared = words.setdefault(is_true(shown), spelled) == spelled
                require(
                    shared and spelled[: len(usual)] == usual,
                    f"column {column.name!r} has wrong boolean words",
                )


def _usual(column: Column) -> list[float]:
    typical = [column.typical] if isinstance(column.typical, float) else []
    return [*typical, *(column.profile.quantiles if column.profile else ())]


def _format_fits(column: Column) -> bool:
    if isinstance(column, Number) and (marks := column.format):
        others = marks.prefix + marks.suffix + marks.thousands
        return not _NOT_IN_FORMATS.search(others) and marks.thousands != marks.decimal
    if isinstance(column, Date) and column.zone and not is_zone(column.zone):
        return False
    if isinstance(column, Date) and column.format:
        parts = "".join(column.format.fields).lower().replace("b", "m")
        is_safe = not _NOT_IN_FORMATS.search(column.format.codes)
        return is_safe and sorted(parts) == [*"%%%dmy"]
    if isinstance(column, Derived):
        return len(column.of) == OPERATORS[column.operator].title.count("{}")
    return True


def _stats_fit(stats: Stats, model: Model) -> bool:
    rows, sums, chances = stats
    if not sums:
        return rows > 0 and model.shape != "tree"
    if len(model.results) > 1:
        return False
    objective = model.objective
    size = len(objective.labels)
    if isinstance(objective, Classes):
        fit = len(sums) == size and min(sums) >= 0 <= min(chances, default=0)
    else:
        fit = len(sums) == 3 and sums[2] >= 0
    is_whole = not chances or (len(chances) == size and math.isclose(sum(chances), 1))
    return fit and is_whole and rows > 0 and objective.weight(sums) > 0


def _answer_fits(answer: Answer, model: Model) -> bool:
    if model.sum:
        return type(answer) is float
    if isinstance(answer, tuple) != (len(model.results) > 1):
        return False
    return all(
        type(value) is objective.answer_type
        and (not isinstance(objective, Classes) or value in objective.places)
        for value, (_, objective) in zip(results_in(answer), model.results)
        if value is not None
    )


def _condition_fits(condition: Condition) -> bool:
    column, test = condition.column, condition.test
    if isinstance(test, Interval):
        ends = [end for span in condition.intervals for end in span]
        return column.is_numeric and all(a < b for a, b in pairwise(ends))
    return bool(test) and test <= column.spellings.keys()


def _tests_fit(node: Node, column: Column) -> bool:
    """Whether the tests suit the column and do not overlap."""
    tests = [branch.test for branch in node.branches]
    if len({branch.child for branch in node.branches}) < len(tests):
        return False
    if column.is_numeric:
        # The intervals run from end to end, so only a missing value passes none.
        ends = [(t.low, t.high) for t in tests if isinstance(t, Interval)]
        lows, highs = [low for low, _ in ends], [high for _, high in ends]
        return (
            len(ends) == len(tests)
            and [-math.inf, *highs] == [*lows, math.inf]
            and all(low < high for low, high in ends)
        )
    values = [value for test in tests for value in test]
    return (
        all(tests)
        and len(set(values)) == len(values)
        and all(value in column.spellings for value in values)
    )
