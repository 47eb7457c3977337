"""The model, and the interpreter that specifies its answers.

    part       a tree, or a list of rules. A *sum* adds up the answers of many parts
    result     a column that the model predicts. A written table may have several
    objective  what a result is: `Classes`, or `Amounts` for regression
    sums       a node's totals: each class's weight, or the moments of its amounts
    values     a row once it is read, by column name. None is missing or unseen
    unseen     a category that training never saw
    spelling   a text that training saw for a category
    near miss  a text that differs from a spelling only in case, width or padding

A node is a leaf if it has no column. A derived column, such as a weekday, has `sources`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, cast

from id3gen.errors import Id3genError, NoAnswer, counted, listed
from id3gen.model.categories import Category
from id3gen.model.cells import folded, text_of
from id3gen.model.column import BLANK, Column, Test, Value
from id3gen.model.dates import Date
from id3gen.model.objectives import Answer, Classes, Label, Objective, Quality, Sums
from id3gen.model.parts import (
    DecisionTree,
    Node,
    Part,
    Stats,
    leaf_shares,
    moves,
)
from id3gen.model.sums import Sum

Method = Literal["classic", "pruned", "table", "imported"]
Direction = Literal["up", "down"]
Shape = Literal["tree", "list", "sum"]

_SHAPE_NAMES = {"tree": "one tree", "list": "a list of written rules", "sum": "a sum"}


class Result(NamedTuple):
    """A column that the model gives."""

    name: str
    objective: Objective


@dataclass(frozen=True)
class Recipe:
    """How a model was made, so that it can be checked and made again."""

    version: str = ""
    """The version of id3gen. It is blank in a file from before recipes were kept."""
    source: str = ""
    """The table's name, without any secret."""
    fingerprint: str = ""
    """A hash of the rows, whatever their order."""
    flags: Mapping[str, Any] = field(default_factory=dict)
    """The options that were given, as keywords."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Each column that training did not use, and why."""
    imitates: str = ""
    """The kind of model whose answers it learned from, in place of true ones."""
    follows: str = ""
    """The `fingerprint` of the earlier model that it was trained to be like."""
    readings: tuple[str, ...] = ()
    """How a written table's layout and its unusual cells were understood."""
    findings: tuple[str, ...] = ()
    """Its dead rows, overlaps and gaps."""
    overcount: float = 1.0
    """The design effect: how many rows, repeated or unequal in weight, count as one."""
    last_rule: int = 0
    """The highest number that a rule of an earlier tree had, so that none is used again."""


class Rule(NamedTuple):
    """What a leaf reports."""

    number: int
    label: Answer | None
    """The answer: a class, an amount, a record, what a part adds, or None for no answer."""
    rows: float
    sums: Sums
    """Empty if the part has no statistics, or the rule no answer."""
    probabilities: tuple[float, ...]
    """Each class's probability. Empty unless the answer is a class."""
    confidence: float | None
    """The probability of its own class."""
    is_fallback: bool
    """No row reached it, so its figures are those of the nearest split that had some."""
    source_row: int


class HeldOut(NamedTuple):
    """How a model did on a test table."""

    source: str
    rows: float
    quality: Quality
    flagged: float | None
    """The share of the rows that got the positive class."""
    rules: Mapping[int, Stats]
    """The rows that each rule took, by its number."""


def shares_of(credits: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Return each name's share of all the credit, largest first."""
    totals: defaultdict[str, float] = defaultdict(float)
    for name, credit in credits:
        totals[name] += credit
    whole = sum(totals.values()) or 1.0
    largest_first = sorted(totals, key=lambda name: -totals[name])
    return {name: totals[name] / whole for name in largest_first}


@dataclass(frozen=True, repr=False)
class Model:
    """One tree, one list of rules, or a sum of such parts."""

    results: tuple[Result, ...]
    """With several, a leaf's answer is a record that has a value for each."""
    columns: tuple[Column, ...]
    """What the parts test, and what that is derived from, in the table's order."""
    parts: tuple[Part, ...]
    method: Method
    sum: Sum | None = None
    """How the parts are combined. Without it there is just one."""
    monotone: tuple[tuple[str, Direction], ...] = ()
    """The columns along which the answer was made to move only one way."""
    recipe: Recipe = field(default_factory=Recipe, compare=False)

    @property
    def shape(self) -> Shape:
        if self.sum:
            return "sum"
        return "tree" if isinstance(self.parts[0], DecisionTree) else "list"

    def require(self, job: str, *shapes: Shape) -> None:
        """Refuse a job, such as `--like`, unless the model has one of these shapes."""
        if self.shape in shapes:
            return
        needed = " or ".join(_SHAPE_NAMES[shape] for shape in shapes)
        raise Id3genError(
            f"{job} needs {needed}, but this model is {self._shape_in_words()}."
        )

    def _shape_in_words(self) -> str:
        """Return the shape for an error message, with advice if it is a sum of trees."""
        if not self.sum:
            return _SHAPE_NAMES[self.shape]
        if self.method == "table":
            return f"a sum of {counted(len(self.parts), 'rule')}"
        if self.method == "imported":
            advice = "id3gen.distil makes one tree that imitates it"
        else:
            advice = "Without --trees, training gives one tree"
        return (
            f"a sum of {counted(len(self.parts), 'tree')}. It compiles to every programming"
            f" language, sql, pmml and cases. {advice}"
        )

    def require_one_result(self, job: str) -> None:
        if len(self.results) > 1:
            names = listed(result.name for result in self.results)
            raise Id3genError(f"{job} needs one result, but the model gives {names}.")

    @cached_property
    def part(self) -> Part:
        """The tree or the list, of a model that is no sum."""
        self.require("This", "tree", "list")
        return self.parts[0]

    @cached_property
    def tree(self) -> DecisionTree:
        self.require("This", "tree")
        return cast(DecisionTree, self.part)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.tree.nodes

    def every_node(self) -> Iterator[Node]:
        return (node for part in self.parts for node in part.nodes)

    @cached_property
    def tested(self) -> dict[str, list[Test]]:
        """The tests on each column that has any, in the order first tested."""
        tests: dict[str, list[Test]] = {}
        for part in self.parts:
            for column, test in part.tests():
                tests.setdefault(column.name, []).append(test)
        return tests

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some leaf has no answer."""
        return any(n.column is None and n.answer is None for n in self.every_node())

    @property
    def label(self) -> str:
        """The name of the result, or of several as in `fee, tier and days`."""
        *first, last = (result.name for result in self.results)
        return f"{', '.join(first)} and {last}" if first else last

    @cached_property
    def objective(self) -> Objective:
        self.require_one_result("This")
        return self.results[0].objective

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """The labels of its classes. There are none for amounts, or for several results."""
        return self.objective.labels if len(self.results) == 1 else ()

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a row must have."""
        return tuple(column for column in self.columns if not column.sources)

    @property
    def dialect(self) -> str | None:
        """The SQL dialect of the database that it was trained from, if there was one."""
        types = (column.database_type for column in self.inputs)
        return next((kind.dialect for kind in types if kind), None)

    def with_nodes(self, nodes: Iterable[Node]) -> Self:
        """Return the model with these nodes in its tree or list, without tidying them."""
        return replace(self, parts=(replace(self.part, nodes=tuple(nodes)),))

    def with_objective(self, objective: Objective) -> Self:
        return replace(self, results=(Result(self.label, objective),))

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """Return the model with these in place of the columns of the same names."""
        new = {column.name: column for column in (*self.columns, *columns)}
        parts = tuple(part.with_columns(new) for part in self.parts)
        return replace(self, columns=tuple(new.values()), parts=parts)

    def tidied(self) -> Self:
        """Return the model in depth-first order, renumbered, with no unused column."""
        parts = tuple(part.tidied() for part in self.parts)
        tested = {c.name: c for part in parts for c, _ in part.tests()}.values()
        needed = {name for column in tested for name in (column.name, *column.sources)}
        columns = tuple(column for column in self.columns if column.name in needed)
        monotone = tuple((name, way) for name, way in self.monotone if name in needed)
        model = replace(self, columns=columns, parts=parts, monotone=monotone)

        # A date whose hour is not tested need not keep its times.
        with_hours = {column.input for column in columns if column.kind == "hour"}
        dates = (column for column in columns if isinstance(column, Date))
        changed = [
            replace(column, has_times=False)
            for column in dates
            if column.has_times and column.name not in with_hours
        ]
        return model.with_columns(changed) if changed else model

    def for_result(self, index: int) -> Self:
        """Return the model that gives only the result of this index."""
        if len(self.results) == 1:
            return self
        # With several results, a leaf's answer is a tuple with a value for each.
        nodes = (
            replace(n, answer=n.answer[index]) if isinstance(n.answer, tuple) else n
            for n in self.part.nodes
        )
        return replace(self.with_nodes(nodes), results=(self.results[index],))

    def each_result(self) -> Iterator[Self]:
        return map(self.for_result, range(len(self.results)))

    def named(self, answer: Answer | None) -> Any:
        """Return an answer as callers get it, which for several results is a dict."""
        names = (result.name for result in self.results)
        return dict(zip(names, answer)) if isinstance(answer, tuple) else answer

    @cached_property
    def rules(self) -> dict[int, Rule]:
        """Each leaf's rule, by node and in the order of their numbers."""
        return self.rules_of(self.part)

    def rules_of(self, part: Part) -> dict[int, Rule]:
        """Return the rule of each of a part's leaves, in the order of their numbers."""
        leaves = [i for i, node in enumerate(part.nodes) if node.column is None]
        leaves.sort(key=lambda leaf: part.nodes[leaf].rule)
        return {leaf: self._rule(part, leaf) for leaf in leaves}

    def _rule(self, part: Part, leaf: int) -> Rule:
        """Return the rule of the leaf that has this index in the part."""
        node = part.nodes[leaf]
        if node.answer is None:
            return Rule(
                number=node.rule,
                label=None,
                rows=0,
                sums=(),
                probabilities=(),
                confidence=None,
                is_fallback=False,
                source_row=node.source_row,
            )

        # A leaf that no row reached reports the nearest split that had some.
        reported = leaf
        if isinstance(part, DecisionTree) and part.nodes[0].stats:
            while not part.nodes[reported].stats:
                reported = part.parents[reported]
        rows, sums, probabilities = part.nodes[reported].stats or Stats(rows=0)

        confidence = None
        if self.classes and not self.sum:
            probabilities = probabilities or self._class_shares(sums, node.answer)
            class_index = cast(Classes, self.objective).places[node.answer]
            confidence = probabilities[class_index]
        return Rule(
            number=node.rule,
            label=node.answer,
            rows=rows,
            sums=sums,
            probabilities=probabilities,
            confidence=confidence,
            is_fallback=reported != leaf,
            source_row=node.source_row,
        )

    def _class_shares(self, sums: Sums, answer: Answer) -> tuple[float, ...]:
        """Return each class's share of a leaf's weight."""
        # A written rule has no counts, and is sure of its answer.
        weights = sums or [float(label == answer) for label in self.classes]
        total = sum(weights)
        return tuple(weight / total for weight in weights)

    @cached_property
    def stand_ins(self) -> dict[str, str | float]:
        """A value to put in place of a missing one, by column, that changes no answer.

        It is the column's median or commonest value. A column is left out if any test
        treats that value differently from a missing one.
        """
        # A column with the value BLANK tests for missing cells, so it has no stand-in.
        typical = {
            column.name: column.typical
            for column in self.columns
            if column.typical is not None and BLANK not in column.spellings
        }
        told_apart: set[str] = set()
        for part in self.parts:
            told_apart |= part.tells_from_missing(typical)
        return {name: typical[name] for name in typical if name not in told_apart}

    @property
    def n_leaves(self) -> int:
        """The number of leaves in all parts that have an answer and are no fallback."""
        rules = (rule for part in self.parts for rule in self.rules_of(part).values())
        return sum(not rule.is_fallback and rule.label is not None for rule in rules)

    @property
    def n_rows(self) -> float:
        """The number of training rows, or 0 for a model that had none."""
        return self.training.rows

    @cached_property
    def training(self) -> Stats:
        """The statistics of all the training rows, with 0 rows if they are not known.

        A written list or an imported sum has them only once it is refitted on a table.
        """
        first = self.parts[0]
        # Only id3gen's own pass over a table gives a column a profile.
        is_refitted = any(column.profile for column in self.columns)
        if self.sum and self.method == "imported" and not is_refitted:
            # A library counts resampled rows, or in their place a measure of curvature.
            return Stats(0)
        if isinstance(first, DecisionTree):
            return first.nodes[0].stats or Stats(0)
        by_rule = [node.stats for node in first.nodes if node.stats]
        return Stats.pooled(self.results[0].objective, by_rule)

    @cached_property
    def expected(self) -> Stats:
        """The training statistics, with each class's weight as expected of new rows.

        They differ only if the model imitates another. Its training labels were then
        that model's answers, so the weights come from its rules' probabilities.
        """
        if not (self.recipe.imitates and self.classes and self._counted_rules):
            return self.training
        sums = [0.0] * len(self.classes)
        for rule in self._counted_rules:
            for index, probability in enumerate(rule.probabilities):
                sums[index] += probability * sum(rule.sums)
        return self.training._replace(sums=tuple(sums))

    @cached_property
    def _counted_rules(self) -> list[Rule]:
        """The rules that training rows reached."""
        return [r for r in self.rules.values() if r.sums and not r.is_fallback]

    @cached_property
    def training_quality(self) -> Quality | None:
        """How a tree or a list does on its training rows, if it had any."""
        if self.sum or not self.training.sums:
            return None
        leaves = [(r.label, r.sums) for r in self._counted_rules if r.label is not None]
        return Quality.of_leaves(self.objective, self.training.sums, leaves)

    @property
    def training_score(self) -> float | None:
        """The accuracy on the training rows, or for amounts R², if it had any."""
        return self.training_quality.score if self.training_quality else None

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each input's share of the impurity that a tree's splits remove, largest first.

        In a sum, it is the share of how far the inputs move the average row's scores.
        """
        return shares_of(self._mean_moves() if self.sum else self._gains())

    @cached_property
    def impurities(self) -> list[float]:
        """Each node's impurity, times its weight."""
        return [
            self.objective.impurity(node.stats.sums) if node.stats else 0.0
            for node in self.part.nodes
        ]

    def gain_at(self, index: int) -> float:
        """Return the impurity that a split removes."""
        remaining = sum(self.impurities[child] for child in self.nodes[index].children)
        return max(self.impurities[index] - remaining, 0.0)

    def _gains(self) -> Iterator[tuple[str, float]]:
        """Yield each split's input column, and the impurity that the split removes."""
        for index, node in enumerate(self.part.nodes):
            if node.column and node.stats:
                yield node.column.input, self.gain_at(index)

    def _mean_moves(self) -> Iterator[tuple[str, float]]:
        """Yield (input, effect) for each leaf of a sum, and each input tested above it.

        The effect is how far that input moves the leaf's answer from its part's mean,
        times the leaf's share of the rows.
        """
        for part in self.parts:
            shares = leaf_shares(part)
            for leaf, by_input in moves(part).items():
                for name, move in by_input.items():
                    yield name, shares[leaf] * abs(move)

    @cached_property
    def categories(self) -> dict[str, Category]:
        """The inputs whose values are named: categories and booleans."""
        return {c.name: c for c in self.inputs if isinstance(c, Category)}

    @cached_property
    def guarded(self) -> dict[str, dict[str, list[str]]]:
        """The spellings whose near misses generated code refuses, by column.

        An example is {"tier": {"gold": ["Gold"]}}, whose inner key is the text in lower
        case. `predict` reads `GOLD` as `Gold`, while code would take it for an unseen
        value. That matters only if `Gold` goes another way than an unseen value does,
        so only such values are listed.
        """
        values: defaultdict[str, set[str]] = defaultdict(set)
        for part in self.parts:
            for column, test in part.tests_unlike_unseen():
                if isinstance(test, frozenset):
                    values[column.name] |= test
        return {
            name: column.spellings_by_fold(values[name])
            for name, column in self.categories.items()
            if values[name] and column.kind == "category" and not column.matches_exactly
        }

    @cached_property
    def banded(self) -> dict[str, Category]:
        """The columns of categories such as `<=30`, which refuse a raw number."""
        return {n: c for n, c in self.categories.items() if c.refuses_numbers}

    def _intended_spelling(self, name: str, cell: Any) -> str | None:
        """Return `Gold` for the cell `GOLD` if `Gold` is `guarded`, and else None."""
        text = text_of(cell)
        known = self.guarded.get(name, {}).get(folded(text))
        return known[0] if known and text not in known else None

    def refusal(self, name: str, cell: Any) -> str | None:
        """Return an error message if a cell must not pass as unseen, or else None.

        That is a near miss of a `guarded` spelling, or a cell that its column refuses.
        """
        meant = self._intended_spelling(name, cell)
        if meant is not None:
            return (
                f"{name} is {text_of(cell)!r}, but should be {meant!r}. Write it as the"
                " model knows it."
            )
        return self.categories[name].refusal(cell) if name in self.categories else None

    def read_row(self, row: Mapping[str, Any]) -> dict[str, Value]:
        """Return the value of each of the model's columns, given a row's cells by name.

        All are read at once, so that a bad cell fails whichever path the row takes.
        """
        values = {}
        for column in self.inputs:
            try:
                cell = row[column.name]
            except KeyError:
                raise Id3genError(f"The row has no column {column.name!r}.") from None
            values[column.name] = column.read(cell)

        for column in self.columns:
            if column.sources:
                dates = tuple(values[name] for name in column.sources)
                values[column.name] = None if None in dates else column.read(dates)
        return values

    def _read_strictly(self, row: Mapping[str, Any]) -> dict[str, Value]:
        """Read a row as generated code does, raising the `refusal` of any cell."""
        values = self.read_row(row)
        for name in self.categories:
            if values[name] is None:
                refusal = self.refusal(name, row[name])
                if refusal:
                    raise Id3genError(refusal)
        return values

    def scores(self, values: Mapping[str, Value]) -> list[float] | None:
        """Return a sum's scores for a row's values, or None if a part has no answer."""
        assert self.sum is not None
        added = [part.nodes[part.leaf_for(values)].answer for part in self.parts]
        if None in added:
            return None
        score_indexes = (part.score for part in self.parts)
        return self.sum.scores(zip(score_indexes, cast(list[float], added)))

    def answer(self, values: Mapping[str, Value]) -> Answer | None:
        """Return the answer for a row's values, as `read_row` gives them."""
        if self.sum is None:
            return self.part.nodes[self.part.leaf_for(values)].answer
        scores = self.scores(values)
        return None if scores is None else self.answer_of_scores(scores)

    def answer_of_scores(self, scores: list[float]) -> Answer:
        """Return the class or the amount that a sum's scores give."""
        assert self.sum is not None
        if self.classes:
            return self.classes[self.sum.winner(scores)]
        return self.sum.amount(scores)

    def probabilities(self, values: Mapping[str, Value]) -> tuple[float, ...]:
        """Return each class's probability for a row's values, if the answer is a class."""
        if self.sum is None:
            return self.rules[self.part.leaf_for(values)].probabilities
        scores = self.scores(values)
        return self.sum.probabilities(scores) if scores and self.classes else ()

    def rule_for(self, row: Mapping[str, Any]) -> Rule:
        """Return the rule that decides one row, with its number, label and confidence."""
        self.require("rule_for", "tree", "list")
        return self.rules[self.part.leaf_for(self._read_strictly(row))]

    def predict_one(self, row: Mapping[str, Any]) -> Answer | dict[str, Any]:
        """Return the answer for one row of cells by name. Several results are a dict."""
        answer = self.answer(self._read_strictly(row))
        if answer is None:
            cells = {column.name: row[column.name] for column in self.inputs}
            raise NoAnswer(f"The model has no answer for {cells}.")
        return cast(Answer | dict[str, Any], self.named(answer))
