"""The cells that `predict` adds to a row: its outputs, and the reason for its answer.

A row's *outcome* is its leaf, or its scores if the model is a *sum* of many trees
(*parts*). A row's *absence* in a column says whether its value there is missing or unseen,
and a *lack* is that in words. A *clause* is one condition of a rule. Inputs are floats, or
category codes of which the last is for missing and unseen values. An added column is
yielded as its distinct texts, with an index into them for each row.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from id3gen.arrays import Array
from id3gen.lower.paths import rule_clauses
from id3gen.lower.routing import Inputs, fell_back, has_answer, labels_of, leaves_in
from id3gen.model.cells import number_text
from id3gen.model.column import BLANK, Column
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.parts import moves
from id3gen.score.outputs import Choices, values_of
from id3gen.targets.outputs import Output, parse_outputs
from id3gen.targets.text import wording
from id3gen.targets.text.wording import Phrasing
from id3gen.targets.text.words import title

_MOST_REASONS = 3
# The effects of this many rows stay in a core's cache while a tree is added to them.
_CACHED_ROWS = 2048
# A list of values that takes more characters than this is only counted.
_LONGEST_CLAUSE = 300
# What a row may lack in a column. An array of absences has indices in this list.
_ABSENCES = ("", "missing", "unseen", "missing or unseen")


class AddedCells(NamedTuple):
    """The texts of an added column, and each row's index among them."""

    texts: list[str]
    index_of_row: Array


class Additions:
    """The columns that `predict` adds under one model."""

    def __init__(self, model: Model, asked: Sequence[str], explain: bool) -> None:
        self._model = model
        self.outputs = parse_outputs(model, asked)
        self.names = [output.name for output in self.outputs]
        self._reasons: _RuleReasons | _SumReasons | None = None
        if explain:
            self._reasons = _SumReasons(model) if model.sum else _RuleReasons(model)
            self.names += filter(self._is_new, self._reasons.names)

    def _is_new(self, name: str) -> bool:
        """Whether an explanation's column, such as `rule`, is not already among the outputs.

        The label's column does not count, since it can have such a name only by chance.
        """
        return all(o.name != name or o.kind == "label" for o in self.outputs)

    def columns(self, inputs: Inputs, outcomes: Array) -> Iterator[AddedCells]:
        """Yield the columns in the order of their names."""
        for output in self.outputs:
            yield _output_cells(output, self._model, outcomes)
        if self._reasons:
            columns = self._reasons.columns(inputs, outcomes)
            for name, cells in zip(self._reasons.names, columns):
                if self._is_new(name):
                    yield cells


def _output_cells(output: Output, model: Model, outcomes: Array) -> AddedCells:
    """Return one output as texts. An amount is padded to its fixed number of decimals."""
    found = values_of(output, model, outcomes)
    if not isinstance(found, Choices):
        return _numbers(found)
    texts = list(map(_text, found.values))
    if output.kind == "label":
        texts = list(map(model.results[output.place].objective.padded, texts))
    return AddedCells(texts, found.index_of_row)


class _RuleReasons:
    """A tree or a list explains an answer by its rule."""

    def __init__(self, model: Model) -> None:
        self._model, self._phrasing = model, Phrasing.of(model)
        clauses = (clauses for _, clauses in rule_clauses(model))
        sentences = (sentence for _, sentence in wording.sentences(model))
        self._clauses = dict(zip(model.rules, clauses))
        self._sentences = dict(zip(model.rules, sentences))
        self._cached_sentence = cache(self._sentence)

        is_shown = {
            "rule": True,
            "source_row": model.method == "table",
            "text": True,
            "confidence": bool(model.n_rows and model.classes),
            "rows": bool(model.n_rows),
        }
        self._rule_columns = [name for name in is_shown if is_shown[name]]
        self.names = [*self._rule_columns, "fallback"]

    def columns(self, inputs: Inputs, leaves: Array) -> Iterator[AddedCells]:
        """Yield the columns of `names`. Rows with the same leaf and absences share a text."""
        absences = {c.name: _absences(c, inputs[c.name]) for c in self._model.columns}
        examples, group_of_row = _alike_rows(leaves, absences.values())
        records = []
        for row in examples:
            leaf = int(leaves[row])
            names = (clause.column.name for clause in self._clauses[leaf])
            lacks = tuple(_ABSENCES[absences[name][row]] for name in names)
            records.append(self._record(leaf, lacks))

        for name in self._rule_columns:
            yield AddedCells([_text(record[name]) for record in records], group_of_row)
        took_fallback = fell_back(self._model, inputs, len(leaves))
        yield AddedCells(["false", "true"], took_fallback.astype(np.uint8))

    def _record(self, leaf: int, lacks: tuple[str, ...]) -> dict[str, object]:
        """Return a rule's explanation by column. `lacks` has an absence for each condition."""
        rule = self._model.rules[leaf]
        return {
            "rule": rule.number,
            "source_row": rule.source_row or None,
            "text": self._cached_sentence(leaf, lacks),
            "confidence": rule.confidence and str(rule.confidence),
            "rows": float(rule.rows),
        }

    def _sentence(self, leaf: int, lacks: tuple[str, ...]) -> str:
        """Return the rule's text, changed to claim nothing of a value that the row lacks.

        For a row with no age, `age <= 30` becomes `age is missing`. `lacks` has an
        absence, or "", for each condition. A condition that the usual text leaves out is
        left out here too.
        """
        clauses = self._clauses[leaf]
        premise = " AND ".join(
            f"{title(clause.column)} is {lack}" if lack else self._short(clause)
            for clause, lack in zip(clauses, lacks)
            if self._phrasing.clause(clause)
        )
        usual_premise = self._phrasing.conditions(clauses)
        return self._sentences[leaf].replace(usual_premise, premise, 1)

    def _short(self, clause: Condition) -> str:
        """Return a condition in words, with a long list cut to "city is one of 120 values"."""
        text = self._phrasing.clause(clause)
        if len(text) <= _LONGEST_CLAUSE or clause.column.is_numeric:
            return text
        side = self._phrasing.side(clause)
        if len(side.values) == 1:
            return text
        verb = "is one of" if side.is_positive else "is none of"
        return f"{title(clause.column)} {verb} {len(side.values):,} values"


def _alike_rows(leaves: Array, absences: Iterable[Array]) -> tuple[Array, Array]:
    """Group rows by leaf and absences. Return one row of each group, and each row's group.

    A row's absences are appended to its leaf as digits, to make one integer key. Keys
    that grow too large are renumbered from 0.
    """
    keys = leaves
    for column in filter(np.any, absences):
        if keys.max() > 2**60 // len(_ABSENCES):  # The next step would overflow.
            _, keys = np.unique(keys, return_inverse=True)
        keys = keys * len(_ABSENCES) + column
    _, examples, group_of_row = np.unique(keys, return_index=True, return_inverse=True)
    return examples, group_of_row


def _absences(column: Column, values: Array) -> Array:
    """Return what each row lacks in the column, as an index in `_ABSENCES`."""
    missing, unseen, either = range(1, len(_ABSENCES))
    if column.is_numeric:
        return np.where(np.isnan(values), np.uint8(missing), np.uint8(0))
    by_code = np.zeros(len(column.codes) + 1, np.uint8)
    if BLANK in column.codes:
        by_code[column.codes[BLANK]] = missing
        by_code[-1] = unseen
    else:
        # Blanks share the last code. A derived column, such as a weekday, has none unseen.
        by_code[-1] = missing if column.sources else either
    return by_code.take(values)


class _SumReasons:
    """A sum explains an answer by the inputs that moved it most."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._n_reasons = min(_MOST_REASONS, len(model.inputs))
        self.names = ["confidence"] if model.classes else []
        for number in range(1, self._n_reasons + 1):
            self.names += [f"reason_{number}", f"effect_{number}"]

        # Each part has an array [node, input] of how far the input moved its leaf.
        indices = {column.name: index for index, column in enumerate(model.inputs)}
        self._moves = [np.zeros((len(p.nodes), len(indices))) for p in model.parts]
        for part, table in zip(model.parts, self._moves):
            for leaf, moved in moves(part).items():
                table[leaf, [indices[name] for name in moved]] = list(moved.values())

    def columns(self, inputs: Inputs, scores: Array) -> Iterator[AddedCells]:
        """Yield any confidence, then the name and effect of each row's strongest inputs."""
        model, rows = self._model, np.arange(len(scores))
        if model.classes:
            yield _output_cells(Output("confidence", "confidence"), model, scores)

        effects = self._effects(inputs, scores)
        # What told against a class is no reason for it.
        sizes = effects if model.classes else abs(effects)
        largest_first = np.argsort(-sizes, kind="stable")
        absences = np.array([_absences(c, inputs[c.name]) for c in model.inputs])
        # Each input has a text for each absence in turn: "age", "age is missing", ...
        reasons = [
            f"{column.name} is {lack}" if lack else column.name
            for column in model.inputs
            for lack in _ABSENCES
        ]
        for rank in range(self._n_reasons):
            chosen = largest_first[:, rank]  # The index of an input, for each row.
            is_reason = (sizes[rows, chosen] > 0) & has_answer(model, scores)
            reason = chosen * len(_ABSENCES) + absences[chosen, rows]
            blank = len(reasons)
            yield AddedCells([*reasons, ""], np.where(is_reason, reason, blank))
            yield _numbers(np.where(is_reason, effects[rows, chosen], np.nan))

    def _effects(self, inputs: Inputs, scores: Array) -> Array:
        """Return an array [row, input] of how far each input moved a row toward its answer."""
        assert self._model.sum is not None
        directions = self._toward_answer(scores)
        effects = np.zeros((len(scores), len(self._model.inputs)))
        for score in range(scores.shape[1]):
            moved = self._moves_of_score(score, inputs, len(scores))
            effects += moved * directions[:, score, None]
        return np.asarray(effects / self._model.sum.divisor).round(6)

    def _toward_answer(self, scores: Array) -> Array:
        """Return an array [row, score] of how much a rise in each score favours the answer.

        A lone score favours the second class. With a score for each class, the answer's own
        counts as 1, and the others share -1. For amounts, any rise counts as 1.
        """
        if not self._model.classes:
            return np.ones_like(scores)
        answers, n_scores = labels_of(self._model, scores)[:, None], scores.shape[1]
        if n_scores == 1:
            return np.where(answers == 0, -1.0, 1.0)
        return np.where(answers == np.arange(n_scores), 1, -1 / (n_scores - 1))

    def _moves_of_score(self, score: int, inputs: Inputs, n_rows: int) -> Array:
        """Return an array [row, input] of how far each input moved one score, over all parts."""
        moved = np.zeros((n_rows, len(self._model.inputs)))
        for part, table in zip(self._model.parts, self._moves):
            if part.score != score:
                continue
            leaves = leaves_in(part, inputs, n_rows)
            for start in range(0, n_rows, _CACHED_ROWS):
                rows = slice(start, start + _CACHED_ROWS)
                moved[rows] += table.take(leaves[rows], axis=0)
        return moved


def _text(value: object) -> str:
    if value is None:
        return ""
    return number_text(value) if isinstance(value, float) else str(value)


def _numbers(numbers: Array) -> AddedCells:
    """Return the numbers as cells, with NaN left blank."""
    distinct, indices = np.unique(numbers, return_inverse=True)
    present = distinct[~np.isnan(distinct)].tolist()
    return AddedCells([*map(number_text, present), ""], indices)  # NaN is sorted last.
