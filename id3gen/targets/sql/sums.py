"""A sum as SQL: its scores, and the outputs that follow from them.

A sum is a model of many *parts*, each a tree or a list of rules. It has one *score*, or
one for each class. A score is a base plus a CASE for each of its parts, over a divisor.
The sum's *link*, such as `logistic`, turns scores into an amount or probabilities.

Engines limit the depth of an expression, so a long sum is added in *steps* of a WITH,
which the `scope` gathers. Each step starts from the subtotal before it:

    WITH step_1 AS (SELECT *, 0.5 + CASE ... END + CASE ... END AS subtotal_1 FROM t),
         step_2 AS (SELECT *, subtotal_1 + CASE ... END AS score FROM step_1)
    SELECT 1 / (1 + EXP(-score)) FROM step_2
"""

import heapq
from collections.abc import Sequence

from id3gen.errors import Id3genError
from id3gen.model.model import Model
from id3gen.model.parts import Part
from id3gen.targets.literals import comment
from id3gen.targets.outputs import Output
from id3gen.targets.sql.expressions import CaseWriter, LeafSql
from id3gen.targets.sql.layout import bracketed, case, indented, joined, when_all

_MOST_ADDENDS = 200
"""Each addition is a level of the engine's expression, and MySQL stops near 450."""
_MANY_NODES = 1_000
"""From this size on, a sum's speed matters more than its plainness."""
_MOST_STEPS = 50
"""With many more, DuckDB takes longer to plan the query than short steps save."""

_SAFE_POWER = 700
"""Not far beyond this, in either direction, EXP fails the query on some engines."""
_LARGEST_POWER = 709.782712893384
"""The logarithm of the largest float64."""

Addends = dict[int, list[str]]
"""For each score's index, the lines `+ CASE ... END` that are added to it."""


def is_large(model: Model) -> bool:
    return sum(len(part.nodes) for part in model.parts) > _MANY_NODES


def _score_bound(model: Model) -> float:
    """Return a bound on the size of the scores, and of the difference between two."""
    assert model.sum is not None
    bounds = list(map(abs, model.sum.base))
    for part in model.parts:
        answers = (node.answer for node in part.nodes)
        sizes = [abs(answer) for answer in answers if isinstance(answer, float | int)]
        bounds[part.score] += max(sizes, default=0)
    # A difference of two scores is at most the two largest bounds together.
    return sum(heapq.nlargest(2, bounds)) / abs(model.sum.divisor)


class SumWriter:
    """Writes a sum's outputs. Its methods take and return SQL as text."""

    def __init__(self, writer: CaseWriter) -> None:
        assert writer.model.sum is not None
        self.writer = writer
        self.model = writer.model
        self.sum = writer.model.sum
        self.scope = writer.scope
        self.dialect = writer.dialect
        self.part_word = "part" if self.model.method == "table" else "tree"
        self.may_overflow = _score_bound(self.model) > _SAFE_POWER

    def outputs(self, outputs: Sequence[Output]) -> list[str]:
        """Return the SQL of each output. They share the scores."""
        addends = self._addends()
        most_parts = max(map(len, addends.values()))
        step_size = self._step_size(most_parts)
        needs_steps = most_parts > step_size
        repeats_scores = self._repeats_scores(outputs)

        if not self.scope.can_have_steps:
            if needs_steps:
                raise Id3genError(
                    f"{self.dialect.title} must add more than {_MOST_ADDENDS}"
                    f" {self.part_word}s in steps, which needs a whole SELECT."
                    " Give --table TABLE."
                )
            if repeats_scores:
                self.scope.note("With --table, each score would be written only once.")
            scores = self._inline_scores(addends)
        elif self._is_large_vote(outputs):
            scores = self._vote_scores(addends, step_size, most_parts)
        elif needs_steps or repeats_scores:
            scores = self._named_scores(addends, step_size)
        else:
            scores = self._inline_scores(addends)
        return [self._output(output, scores) for output in outputs]

    def _addends(self) -> Addends:
        """Return each part's `+ CASE ... END`, grouped by the score that it adds to."""
        parts = self.model.parts
        cases = self.writer.cases([self._leaf_amounts(part) for part in parts])
        addends: Addends = {index: [] for index in range(len(self.sum.base))}
        for number, (part, text) in enumerate(zip(parts, cases), start=1):
            heading = f"-- {self.part_word} {number}"
            addends[part.score].append(f"\n{heading}\n+ {indented(text, self.dialect)}")
        return addends

    def _leaf_amounts(self, part: Part) -> LeafSql:
        """Return a function from a leaf's index to the literal for what it adds."""
        return lambda leaf: self._float(part.nodes[leaf].answer)

    def _float(self, number: object) -> str:
        """Return a number as a float64 literal, or NULL for None."""
        text = self.dialect.literal(number)
        if text[-1].isdigit() and "e" not in text:
            return text + self.dialect.numbers.float_suffix
        return text

    def _step_size(self, most_parts: int) -> int:
        """Return how many parts a step adds, given the most that any score has."""
        if not is_large(self.model):
            return _MOST_ADDENDS
        # Some engines are quicker with short steps, so long as there are not too many.
        quickest = max(self.dialect.limits.parts_per_step, most_parts // _MOST_STEPS)
        return min(quickest, _MOST_ADDENDS)

    def _repeats_scores(self, outputs: Sequence[Output]) -> bool:
        """Return whether the outputs mention the scores more than once each."""
        # Write the outputs with dummy names for the scores, and count those.
        names = [f"id3gen_score_{index}" for index in range(len(self.sum.base))]
        texts = (self._output(output, names) for output in outputs)
        return sum(text.count("id3gen_score_") for text in texts) > len(names)

    def _is_large_vote(self, outputs: Sequence[Output]) -> bool:
        """Return whether only the class of a large forest of two classes is wanted.

        Its two scores are shares of the trees' votes. Only a large sum reads its columns
        in steps.
        """
        return (
            self.writer.conditions.reads_in_steps
            and self.model.method == "imported"
            and self.sum.link == "identity"
            and len(self.sum.base) == 2
            and all(output.kind == "label" for output in outputs)
        )

    def _inline_scores(self, addends: Addends) -> list[str]:
        """Return each score as one whole expression, which needs no step."""
        scores = []
        for index, cases in addends.items():
            score = self._added(index, self._base(index), cases, is_last=True)
            if "\n" in score and not score.startswith("("):
                score = bracketed(score, self.dialect)
            scores.append(score)
        return scores

    def _vote_scores(
        self, addends: Addends, step_size: int, most_parts: int
    ) -> list[str]:
        """Add up a forest's two shares of votes in steps, and return their names.

        The shares add up to 1, except for rounding errors, which matter only in a tie. So
        the second is added up only near a tie, and is otherwise 1 minus the first.
        """
        self.scope.note(
            "The second score is added up only where the vote is a near tie."
        )
        [first] = self._named_scores({0: addends[0]}, step_size)
        if most_parts <= _MOST_ADDENDS:  # Few rows need it, so one plain step will do.
            step_size = _MOST_ADDENDS
        [second] = self._named_scores({1: addends[1]}, step_size, other_share=first)
        return [first, second]

    def _named_scores(
        self, addends: Addends, step_size: int, other_share: str = ""
    ) -> list[str]:
        """Add the scores up in steps of the scope, and return their names.

        `other_share` may name the other class's share of a forest's votes. A score is
        then added up only for the rows in which that share is nearly a half.
        """
        totals = {index: self._base(index) for index in addends}
        most_parts = max(map(len, addends.values()))
        starts = range(0, max(most_parts, 1), step_size)
        for number, start in enumerate(starts, start=1):
            is_last = number == len(starts)
            step = {}
            for index, cases in addends.items():
                batch = cases[start : start + step_size]
                total = self._added(index, totals[index], batch, is_last)
                if other_share:
                    total = self._only_near_a_tie(total, other_share, is_last)
                stem = "score" if is_last else f"subtotal_{number}"
                name = self._new_score_name(index, stem)
                step[name] = total
                totals[index] = name
            self.scope.add_scores(step)
        return list(totals.values())

    def _base(self, index: int) -> str:
        return self.dialect.numbers.cast.format(x=self._float(self.sum.base[index]))

    def _added(self, index: int, start: str, cases: list[str], is_last: bool) -> str:
        """Return `start` plus some CASEs of one score, over the divisor if `is_last`."""
        total = start + "".join(cases)
        if len(self.sum.base) > 1:
            total = f"-- The score of {comment(self.model.classes[index])}.\n{total}"
        if is_last and self.sum.divisor != 1:
            divisor = self._float(self.sum.divisor)
            total = f"{bracketed(total, self.dialect)} / {divisor}"
        return total

    def _only_near_a_tie(self, total: str, other_share: str, is_last: bool) -> str:
        """Return a CASE that works out `total` only where the other share is about 0.5.

        Elsewhere a subtotal is NULL, and the last step gives 1 minus the other share.
        """
        total = bracketed(total, self.dialect)
        branches = [f"WHEN ABS({other_share} - 0.5) < 1e-9 THEN {total}"]
        if is_last:
            branches.append(f"ELSE 1 - {other_share}")
        return self._case(*branches)

    def _new_score_name(self, index: int, stem: str) -> str:
        """Return a new name such as `score`, or `score_yes` if each class has a score."""
        if len(self.sum.base) == 1:
            return self.scope.new_name(stem)
        label = str(self.model.classes[index])
        suffix = label if label.isascii() else str(index + 1)
        return self.scope.new_name(f"{stem}_{suffix}")

    def _output(self, output: Output, scores: list[str]) -> str:
        """Return one output in terms of the scores: an amount, class or probability."""
        if not self.model.classes:
            return self._amount(scores[0])

        branches = []
        if output.kind == "probability":
            class_index = output.place
            otherwise = self._probability(class_index, scores)
        else:
            tests_by_class, remaining_class = self._winning_tests(scores)
            for winner, terms in tests_by_class.items():
                value = self._value_for_winner(winner, output, scores)
                branches.append(f"{when_all(terms)} {value}")
            otherwise = self._value_for_winner(remaining_class, output, scores)

        # If any score is NULL, the output must be NULL. That needs a test of its own if
        # a NULL would fall through to the ELSE, or is not in the probability's formula.
        some_leaf_has_no_answer = self.model.has_gaps
        may_be_null = some_leaf_has_no_answer or self.scope.refusals
        ignores_other_scores = len(scores) > 1 and self.sum.link != "softmax"
        if may_be_null and (branches or ignores_other_scores):
            branches.insert(0, f"WHEN {' + '.join(scores)} IS NULL THEN NULL")
        if not branches:
            return otherwise
        return self._case(*branches, f"ELSE {otherwise}")

    def _winning_tests(self, scores: list[str]) -> tuple[dict[int, list[str]], int]:
        """Return, by class index, the tests that make it win, and the ELSE's class index.

        The tests are tried in order, so a class need only beat those after it.
        """
        if len(scores) == 1:
            # Class 1 wins if the only score is past the cutoff, and else class 0.
            cutoff = self._float(self.sum.cutoff)
            return {1: [f"{scores[0]} {self.sum.sign} {cutoff}"]}, 0
        last = len(scores) - 1
        wins = {
            index: [f"{scores[index]} >= {other}" for other in scores[index + 1 :]]
            for index in range(last)
        }
        return wins, last

    def _value_for_winner(self, winner: int, output: Output, scores: list[str]) -> str:
        """Return the label or the confidence, for the rows that this class wins."""
        if output.kind == "label":
            return self.dialect.literal(self.model.classes[winner])
        return self._probability(winner, scores)

    def _probability(self, index: int, scores: list[str]) -> str:
        """Return the probability of the class at this index, by the sum's link."""
        if len(scores) == 1:  # The score speaks for the second of two classes.
            [score] = scores
            if self.sum.link == "identity":
                return score if index == 1 else f"1 - {score}"
            against = f"-{score}" if index == 1 else score
            return self._probability_from_log_odds([against])

        own = scores[index]
        if self.sum.link == "identity":
            return own
        if self.sum.link == "logistic":
            return self._probability_from_log_odds([f"-{own}"])
        others = scores[:index] + scores[index + 1 :]
        return self._probability_from_log_odds([f"{other} - {own}" for other in others])

    def _probability_from_log_odds(self, log_odds: list[str]) -> str:
        """Return `1 / (1 + EXP(a) + EXP(b) ...)`, given each rival's log odds."""
        if self.may_overflow:
            log_odds = list(map(self._clamped, log_odds))
        odds = [f"EXP({power})" for power in log_odds]
        if len(odds) == 1:
            return f"1 / (1 + {odds[0]})"
        return f"1 / ({joined(['1', *odds], '+')})"

    def _clamped(self, power: str) -> str:
        """Keep a power within what EXP takes. LEAST and GREATEST would drop a NULL."""
        self.scope.note(
            f"EXP is kept within {_SAFE_POWER} of 0, so that it cannot fail."
        )
        return self._case(
            f"WHEN {power} > {_SAFE_POWER} THEN {_SAFE_POWER}",
            f"WHEN {power} < -{_SAFE_POWER} THEN -{_SAFE_POWER}",
            f"ELSE {power}",
        )

    def _amount(self, score: str) -> str:
        """Return the predicted amount: the score itself, its logistic, or its EXP."""
        if self.sum.link == "identity":
            return score
        if self.sum.link == "logistic":
            return self._probability_from_log_odds([f"-{score}"])

        if not self.may_overflow:
            return f"EXP({score})"
        branches = [f"WHEN {score} < -{_SAFE_POWER} THEN 0"]
        if infinity := self.dialect.numbers.infinity:
            branches.append(f"WHEN {score} > {_LARGEST_POWER} THEN {infinity}")
        return self._case(*branches, f"ELSE EXP({score})")

    def _case(self, *branches: str) -> str:
        return case(*(indented(branch, self.dialect) for branch in branches))
