"""What must hold of a model for the interpreter and the targets to agree on it.

People edit saved models by hand, so each check has a message of its own.

    part       a tree or a list of rules. A *sum* adds many parts into *scores*, each of
               which starts at its *base*, and its *link* turns those into the answer
    result     a column that the model predicts, as classes or as amounts
    spellings  a column's categories, each with the texts that are read as it
    BLANK      the category of missing cells, in a column that has one
    typical    a column's median or commonest value in training
    profile    a column's distribution in training
    sums       a node's weight of each class, or (weight, total, squared error)
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise

from id3gen.model.categories import Boolean
from id3gen.model.cells import FALSE_WORDS, MISSING_TEXT, TRUE_WORDS, is_true
from id3gen.model.column import BLANK, Column, Interval, Profile, Test
from id3gen.model.conditions import Condition
from id3gen.model.date_formats import DateFormat, is_zone
from id3gen.model.dates import CALENDAR, OPERATORS, Date, Derived
from id3gen.model.model import Model
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Answer, Classes, Objective, results_in
from id3gen.model.parts import DecisionTree, Node, Part, RuleList, Stats
from id3gen.model.sums import Sum

# Every target, JavaScript and Excel included, holds such an integer exactly.
_LARGEST_INTEGER_LABEL = 10**15 - 1
# These would change what a format's pattern matches, or what is left of a number.
_NOT_IN_FORMATS = re.compile(r"[][\\^0-9\0]")


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


@contextmanager
def within(where: str) -> Iterator[None]:
    """Put `where`, unless it is empty, before the message of any check that fails."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in {where}, {error}" if where else error) from error


def part_name(index: int, n_parts: int) -> str:
    """Return what a message calls a part. A model's only one needs no name."""
    return f"part {index + 1}" if n_parts > 1 else ""


def validate(model: Model) -> None:
    """Raise a ValueError that says what is wrong, unless the model is sound."""
    _validate_results(model)
    _validate_columns(model.columns)

    if model.sum:
        _validate_sum(model, model.sum)
    else:
        require(len(model.parts) == 1, "it must have one part, since it has no sum")
        require(model.parts[0].score == 0, "its part has a score, but it has no sum")
    for index, part in enumerate(model.parts):
        with within(part_name(index, len(model.parts))):
            _validate_part(part, model)


def _require_distinct(items: Iterable[Hashable], what: str) -> None:
    for item, count in Counter(items).items():
        require(count == 1, f"the {what} {item!r} is there twice")


def _require_text(texts: Iterable[str]) -> None:
    for text in texts:
        require("\0" not in text, f"{text!r} holds a null character")


def _validate_results(model: Model) -> None:
    names = [result.name for result in model.results]
    require(names, "it has no result")
    _require_distinct(names, "result")
    _require_text(names)
    for name, objective in model.results:
        if isinstance(objective, Classes):
            with within(f"result {name!r}"):
                _validate_classes(objective)


def _validate_classes(classes: Classes) -> None:
    labels, costs = classes.labels, classes.costs
    require(labels, "there is no class")
    require(len(set(map(type, labels))) == 1, "the classes are not all of one type")
    _require_distinct(labels, "class")
    _require_text(map(str, labels))
    for label in labels:
        is_too_large = isinstance(label, int) and abs(label) > _LARGEST_INTEGER_LABEL
        require(not is_too_large, f"the class {label} has over 15 digits")

    require(len(costs) in (0, len(labels)), "there must be one cost for each class")
    require(all(cost > 0 for cost in costs), "each cost must be above 0")
    require(
        classes.positive in (None, *range(len(labels))),
        f"positive must be a class's place, from 0 to {len(labels) - 1}",
    )


def _validate_sum(model: Model, summing: Sum) -> None:
    """Check that the sum's scores and link suit the result, and its parts the scores."""
    require(len(model.results) == 1, "a sum must have just one result")
    require(model.parts, "its sum has no parts")
    require(summing.divisor, "its sum has the divisor 0")

    n_scores, n_classes = len(summing.base), len(model.classes)
    links = _possible_links(n_scores, n_classes)
    require(links, "its sum needs one base, or one for each class if it has over two")
    require(summing.link in links, f"its result cannot have the link {summing.link}")

    for number, part in enumerate(model.parts, start=1):
        require(
            0 <= part.score < n_scores, f"part {number} adds to no score of the sum"
        )


def _possible_links(n_scores: int, n_classes: int) -> list[str]:
    """Return the links that a sum may have. A sum for amounts has 0 classes."""
    if n_scores == 1 and n_classes == 0:
        return ["identity", "exponential", "logistic"]
    if n_scores == 1 and n_classes == 1:
        return ["identity"]
    if n_scores == 1 and n_classes == 2:
        return ["identity", "logistic"]
    if n_scores == n_classes and n_classes > 1:
        return ["identity", "softmax", "logistic"]
    return []


def _validate_columns(columns: tuple[Column, ...]) -> None:
    _require_distinct((column.name for column in columns), "column")
    dates = {column.name: column for column in columns if isinstance(column, Date)}
    for column in columns:
        with within(f"column {column.name!r}"):
            _require_text([column.name, *column.missing])
            require(column.position >= 0, "the position is below 0")
            _validate_spellings(column)
            _validate_typical(column)
            if column.profile:
                _validate_profile(column.profile)
            if isinstance(column, Number) and column.format:
                _validate_number_format(column.format)
            elif isinstance(column, Date):
                _validate_date(column)
            elif isinstance(column, Derived):
                _validate_derived(column, dates)
    _validate_booleans([column for column in columns if isinstance(column, Boolean)])


def _validate_spellings(column: Column) -> None:
    """Check that each text spells one category, and that missing texts spell no other.

    The missing texts, "" and "?", must spell BLANK if the column has it.
    """
    if column.is_numeric:
        require(not column.spellings, f"a {column.kind} cannot have spellings")
        return
    require(column.spellings, "there are no spellings")
    for value, spellings in column.spellings.items():
        require(spellings, f"the value {value!r} has no spelling")
        _require_text([value, *spellings])
    texts = [text for spellings in column.spellings.values() for text in spellings]
    _require_distinct(texts, "spelling")

    blanks = column.spellings.get(BLANK, ())
    for text in MISSING_TEXT:
        # A library or a DMN file may name ? as a category like any other.
        if text != BLANK and text in column.spellings and column.kind == "category":
            continue
        if blanks:
            require(text in blanks, f"the blank value lacks the spelling {text!r}")
        else:
            require(text not in texts, f"{text!r} is missing, so it can spell no value")


def _validate_typical(column: Column) -> None:
    if column.typical is None:
        return
    if column.is_numeric:
        require(isinstance(column.typical, float), "the typical value is not a number")
    else:
        require(
            column.typical in column.spellings,
            f"the typical value {column.typical!r} is none of its values",
        )


def _validate_profile(profile: Profile) -> None:
    expected = len(Profile.QUANTILES)
    require(
        len(profile.quantiles) in (0, expected),
        f"the profile has {len(profile.quantiles)} quantiles, and needs {expected} or none",
    )
    for share in (profile.missing, *profile.shares.values()):
        require(0 <= share <= 1, "a share in the profile is not from 0 to 1")


def _validate_number_format(format: NumberFormat) -> None:
    require(
        not _NOT_IN_FORMATS.search(format.prefix + format.suffix + format.thousands),
        "the format holds a digit, a square bracket, a backslash or ^",
    )
    require(
        format.thousands != format.decimal,
        "the format has one mark for both thousands and decimals",
    )


def _validate_date(column: Date) -> None:
    if column.zone:
        require(is_zone(column.zone), f"the time zone {column.zone!r} is unknown")
    if column.format:
        _validate_date_format(column.format)
    if column.typical is not None:
        require(column.typical in CALENDAR, "the typical day is outside the calendar")
    if column.profile:
        for day in column.profile.quantiles:
            require(day in CALENDAR, "a quantile is outside the calendar")


def _validate_date_format(format: DateFormat) -> None:
    require(
        not _NOT_IN_FORMATS.search(format.codes),
        "the date format holds a digit, a square bracket, a backslash or ^",
    )
    # The fields are strftime's codes, in which %b and %B are the month by name.
    codes = (field.removeprefix("%").lower() for field in format.fields)
    letters = sorted("m" if code == "b" else code for code in codes)
    require(letters == ["d", "m", "y"], "the format needs one day, month and year")


def _validate_derived(column: Derived, dates: dict[str, Date]) -> None:
    """Check that a column such as a weekday is derived from the right dates."""
    # A title such as "days from {} to {}" has a field for each source.
    n_sources = OPERATORS[column.operator].title.count("{}")
    require(len(column.of) == n_sources, f"`of` must name just {n_sources}")
    for name in column.of:
        require(name in dates, f"{name!r} is not a column of dates")
        if column.kind == "hour":
            require(dates[name].has_times, f"{name!r} needs has_times to have an hour")


def _validate_booleans(columns: list[Boolean]) -> None:
    """Check that all boolean columns have the same words for true and for false.

    Generated code reads them all with one function.
    """
    words_by_truth: dict[bool, tuple[str, ...]] = {}
    for column in columns:
        with within(f"column {column.name!r}"):
            require(
                column.matches_exactly == columns[0].matches_exactly,
                f"matches_exactly must be as it is in {columns[0].name!r}",
            )
            for level in column.levels:
                words, truth = column.spellings[level], is_true(level)
                usual = TRUE_WORDS if truth else FALSE_WORDS
                require(
                    words[: len(usual)] == usual,
                    f"the spellings of {level!r} must start with {', '.join(usual)}",
                )
                require(
                    words_by_truth.setdefault(truth, words) == words,
                    f"{level!r} must have the spellings that other booleans have",
                )


def _validate_part(part: Part, model: Model) -> None:
    if isinstance(part, DecisionTree):
        _validate_parents(part)
    else:
        _validate_rules(part)

    is_tree = isinstance(part, DecisionTree)
    # `within` would be slow here, since a model may have a million nodes.
    for index, node in enumerate(part.nodes):
        try:
            if node.column:
                _validate_split(node, node.column)
            elif node.answer is not None:
                _validate_answer(node.answer, model)
            if node.stats:
                require(part.nodes[0].stats or not is_tree, "node 0 must have rows too")
                _validate_stats(node.stats, model)
        except ValueError as error:
            raise ValueError(f"at node {index}, {error}") from error

    numbers = [node.rule for node in part.nodes if node.column is None]
    require(min(numbers) > 0, "each leaf needs a rule number of 1 or more")
    if len(set(numbers)) < len(numbers):
        _require_distinct(numbers, "rule number")


def _validate_parents(tree: DecisionTree) -> None:
    """Check that every node but the root has one parent, which comes before it."""
    has_parent = [False] * len(tree.nodes)
    for index, node in enumerate(tree.nodes):
        for child in node.children:
            if not index < child < len(tree.nodes):
                raise ValueError(
                    f"node {index} leads to {child}, which is no later node"
                )
            if has_parent[child]:
                raise ValueError(f"two branches lead to node {child}")
            has_parent[child] = True
    if not all(has_parent[1:]):
        raise ValueError(f"no branch leads to node {has_parent.index(False, 1)}")


def _validate_rules(rules: RuleList) -> None:
    for index, node in enumerate(rules.nodes):
        require(node.column is None, f"node {index} is a split, which no list can hold")
    for index, conditions in enumerate(rules.conditions):
        with within(f"the conditions of node {index}"):
            _require_distinct((each.column.name for each in conditions), "column")
            for condition in conditions:
                _validate_condition(condition)


def _validate_condition(condition: Condition) -> None:
    """Check a rule's test, and that its intervals rise without touching."""
    _validate_test(condition.test, condition.column)
    if isinstance(condition.test, Interval):
        ends = [end for interval in condition.intervals for end in interval]
        require(
            all(low < high for low, high in pairwise(ends)),
            f"the ranges of {condition.column.name!r} must rise, and not touch",
        )


def _validate_test(test: Test, column: Column) -> None:
    """Check that a number has an interval, and a category a set of its own values."""
    if isinstance(test, Interval):
        if not column.is_numeric:
            raise ValueError(f"{column.name!r} takes a list of values, not a range")
    elif column.is_numeric:
        raise ValueError(f"{column.name!r} takes a range, not a list of values")
    elif not test:
        raise ValueError(f"a list of values of {column.name!r} is empty")
    elif unknown := test.difference(column.spellings):
        raise ValueError(f"{column.name!r} has no value {min(unknown)!r}")


def _validate_split(node: Node, column: Column) -> None:
    """Check that no branches overlap, and that intervals cover every number."""
    require(node.branches, "a split has no branches")
    tests = [branch.test for branch in node.branches]
    for test in tests:
        _validate_test(test, column)
    if not column.is_numeric:
        _require_distinct((value for test in tests for value in test), "value")
        return

    # The intervals run from end to end, so only a missing value passes none.
    end = -math.inf
    for test in tests:
        assert isinstance(test, Interval)
        require(test.low == end, "each branch must start where the last one ends")
        require(test.low < test.high, "a branch has an empty range")
        end = test.high
    require(end == math.inf, "the last branch must have no upper limit")


def _validate_answer(answer: Answer, model: Model) -> None:
    """Check that a leaf's answer is one that the model's results can have."""
    if model.sum:
        require(type(answer) is float, "the answer must be an amount to add")
        return
    is_list = isinstance(answer, tuple)
    if len(model.results) > 1:
        require(is_list, "the answer must list a value for each result")
    else:
        require(not is_list, "the answer must be one value, not a list")

    for value, (name, objective) in zip(results_in(answer), model.results):
        if value is not None and not _can_give(objective, value):
            raise ValueError(f"{value!r} is not a possible answer for {name!r}")


def _can_give(objective: Objective, value: Answer) -> bool:
    """Return whether the value is one of the classes, or a float for amounts."""
    if type(value) is not objective.answer_type:  # Python takes True for equal to 1.
        return False
    return not isinstance(objective, Classes) or value in objective.places


def _validate_stats(stats: Stats, model: Model) -> None:
    rows, sums, probabilities = stats
    require(rows > 0, "rows must be above 0")
    if not sums:
        require(model.shape != "tree", "there are rows, but no sums")
        return
    require(len(model.results) == 1, "a model with several results can have no sums")

    objective = model.objective
    if isinstance(objective, Classes):
        require(len(sums) == len(objective.labels), "each class needs its own sum")
        require(min(sums) >= 0, "a sum is below 0")
    else:
        require(
            len(sums) == 3, "the sums must be a weight, a total and a squared error"
        )
        _weight, _total, squared_error = sums
        require(squared_error >= 0, "the squared error is below 0")
    require(objective.weight(sums) > 0, "the sums have no weight")

    if probabilities:
        require(
            len(probabilities) == len(objective.labels),
            "each class needs its own probability",
        )
        require(min(probabilities) >= 0, "a probability is below 0")
        require(
            math.isclose(sum(probabilities), 1), "the probabilities must add up to 1"
        )
