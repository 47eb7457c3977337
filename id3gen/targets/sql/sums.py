"""A sum as SQL: its scores, and the outputs that follow from them.

A score is a base plus a CASE for each part. Engines limit the depth of an expression, so
a long sum is added in steps of a WITH, each of which starts from the subtotal before it:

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
"""For each score's place, the lines `+ CASE ... END` that are added to it."""


def is_large(model: Model) -> bool:
    return sum(len(part.nodes) for part in model.parts) > _MANY_NODES


def _reach(model: Model) -> float:
    """Return a bound on the size of the scores, and of the difference between two."""
    assert model.sum is not None
    sizes = list(map(abs, model.sum.base))
    for part in model.parts:
        amounts = (node.answer for node in part.nodes)
        sizes[part.score] += max(
            (abs(amount) for amount in amounts if isinstance(amount, float | int)),
            default=0,
        )
    return sum(heapq.nlargest(2, sizes)) / abs(model.sum.divisor)


class SumWriter:
    def __init__(self, cases: CaseWriter) -> None:
        assert cases.model.sum is not None
        self.cases = cases
        self.model = cases.model
        self.sum = cases.model.sum
        self.scope = cases.scope
        self.dialect = cases.dialect
        self.part_word = "part" if self.model.method == "table" else "tree"
        self.may_overflow = _reach(self.model) > _SAFE_POWER

    def outputs(self, outputs: Sequence[Output]) -> list[str]:
        """Return the SQL of each output. They share the scores."""
        addends = self._addends()
        longest = max(map(len, addends.values()))
        step_size = self._step_size(longest)
        needs_steps, repeats_scores = longest > step_size, self._repeats_scores(outputs)

        if not self.scope.can_name:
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
            scores = self._vote_scores(addends, step_size, longest)
        elif needs_steps or repeats_scores:
            scores = self._named_scores(addends, step_size)
        else:
            scores = self._inline_scores(addends)
        return [self._output(output, scores) for output in outputs]

    def _addends(self) -> Addends:
        parts = self.model.parts
        cases = self.cases.cases([self._leaf_amounts(part) for part in parts])
        addends: Addends = {place: [] for place in range(len(self.sum.base))}
        for number, (part, text) in enumerate(zip(parts, cases), start=1):
            heading = f"-- {self.part_word} {number}"
            addends[part.score].append(f"\n{heading}\n+ {indented(text, self.dialect)}")
        return addends

    def _leaf_amounts(self, part: Part) -> LeafSql:
        return lambda leaf: self._float(part.nodes[leaf].answer)

    def _float(self, number: object) -> str:
        """Return a number as a float64 literal, or NULL for None."""
        text = self.dialect.literal(number)
        if text[-1].isdigit() and "e" not in text:
            return text + self.dialect.numbers.exponent
        return text

    def _step_size(self, longest: int) -> int:
        """Return how many parts a step adds to a score, where the longest has this many."""
        if not is_large(self.model):
            return _MOST_ADDENDS
        quickest = max(self.dialect.limits.addends, longest // _MOST_STEPS)
        return min(quickest, _MOST_ADDENDS)

    def _repeats_scores(self, outputs: Sequence[Output]) -> bool:
        """Return whether the outputs mention the scores more than once each."""
        names = [f"id3gen_score_{place}" for place in range(len(self.sum.base))]
        texts = (self._output(output, names) for output in outputs)
        return sum(text.count("id3gen_score_") for text in texts) > len(names)

    def _is_large_vote(self, outputs: Sequence[Output]) -> bool:
        """Return whether only the class of a large forest of two classes is wanted."""
        return (
            self.cases.conditions.names_readings
            and self.model.method == "imported"
            and self.sum.link == "identity"
            and len(self.sum.base) == 2
            and all(output.kind == "label" for output in outputs)
        )

    def _inline_scores(self, addends: Addends) -> list[str]:
        scores = []
        for place, parts in addends.items():
            score = self._added(place, self._base(place), parts, is_last=True)
            if "\n" in score and not score.startswith("("):
                score = bracketed(score, self.dialect)
            scores.append(score)
        return scores

    def _vote_scores(self, addends: Addends, step_size: int, longest: int) -> list[str]:
        """Name two shares of votes. They make 1 but for rounding, which decides only a tie."""
        self.scope.note(
            "The second score is added up only where the vote is a near tie."
        )
        [first] = self._named_scores({0: addends[0]}, step_size)
        if longest <= _MOST_ADDENDS:  # Few rows need it, so one plain step will do.
            step_size = _MOST_ADDENDS
        [second] = self._named_scores({1: addends[1]}, step_size, other_share=first)
        return [first, second]

    def _named_scores(
        self, addends: Addends, step_size: int, other_share: str = ""
    ) -> list[str]:
        """Add the scores up in steps of the scope, and return their names.

        Given `other_share`, a score is added up only where that one is nearly a half.
        """
        totals = {place: self._base(place) for place in addends}
        longest = max(map(len, addends.values()))
        starts = range(0, max(longest, 1), step_size)
        for number, start in enumerate(starts, start=1):
            is_last = number == len(starts)
            step = {}
            for place, parts in addends.items():
                batch = parts[start : start + step_size]
                total = self._added(place, totals[place], batch, is_last)
                if other_share:
                    total = self._only_near_a_tie(total, other_share, is_last)
                name = self._name(place, "score" if is_last else f"subtotal_{number}")
                step[name] = total
                totals[place] = name
            self.scope.add_scores(step)
        return list(totals.values())

    def _base(self, place: int) -> str:
        return self.dialect.numbers.cast.format(x=self._float(self.sum.base[place]))

    def _added(self, place: int, start: str, parts: list[str], is_last: bool) -> str:
        """Return `start` plus these parts. After a score's last parts comes its divisor."""
        total = start + "".join(parts)
        if len(self.sum.base) > 1:
            total = f"-- The score of {comment(self.model.classes[place])}.\n{total}"
        if is_last and self.sum.divisor != 1:
            divisor = self._float(self.sum.divisor)
            total = f"{bracketed(total, self.dialect)} / {divisor}"
        return total

    def _only_near_a_tie(self, total: str, other_share: str, is_last: bool) -> str:
        total = bracketed(total, self.dialect)
        branches = [f"WHEN ABS({other_share} - 0.5) < 1e-9 THEN {total}"]
        if is_last:
            branches.append(f"ELSE 1 - {other_share}")
        return self._case(*branches)

    def _name(self, place: int, stem: str) -> str:
        """Return a new name for a score, which ends in its class if there are several."""
        if len(self.sum.base) == 1:
            return self.scope.new_name(stem)
        label = str(self.model.classes[place])
        return self.scope.new_name(f"{stem}_{label if label.isascii() else place + 1}")

    def _output(self, output: Output, scores: list[str]) -> str:
        if not self.model.classes:
            return self._amount(scores[0])

        branches = []
        if output.kind == "probability":
            otherwise = self._probability(output.place, scores)
        else:
            wins, last_place = self._wins(scores)
            for place, terms in wins.items():
                branches.append(f"{when_all(terms)} {self._of(place, output, scores)}")
            otherwise = self._of(last_place, output, scores)

        # A NULL score passes no test, and only softmax hands it on to every class.
        ignores_others = len(scores) > 1 and self.sum.link != "softmax"
        if (branches or ignores_others) and (
            self.model.has_gaps or self.scope.refusals
        ):
            branches.insert(0, f"WHEN {' + '.join(scores)} IS NULL THEN NULL")
        if not branches:
            return otherwise
        return self._case(*branches, f"ELSE {otherwise}")

    def _wins(self, scores: list[str]) -> tuple[dict[int, list[str]], int]:
        """Return the tests that make each class the answer, and the class that is left.

        The tests are tried in order, so a class need only beat those after it.
        """
        if len(scores) == 1:
            cutoff = self._float(self.sum.cutoff)
            return {1: [f"{scores[0]} {self.sum.sign} {cutoff}"]}, 0
        last = len(scores) - 1
        wins = {
            place: [f"{scores[place]} >= {other}" for other in scores[place + 1 :]]
            for place in range(last)
        }
        return wins, last

    def _of(self, winner: int, output: Output, scores: list[str]) -> str:
        """Return the label or the confidence, for the rows that this class wins."""
        if output.kind == "label":
            return self.dialect.literal(self.model.classes[winner])
        return self._probability(winner, scores)

    def _probability(self, place: int, scores: list[str]) -> str:
        if len(scores) == 1:  # The score speaks for the second of two classes.
            [score] = scores
            if self.sum.link == "identity":
                return score if place == 1 else f"1 - {score}"
            return self._one_in([f"-{score}" if place == 1 else score])

        own = scores[place]
        if self.sum.link == "identity":
            return own
        if self.sum.link == "logistic":
            return self._one_in([f"-{own}"])
        others = scores[:place] + scores[place + 1 :]
        return self._one_in([f"{other} - {own}" for other in others])

    def _one_in(self, log_odds: list[str]) -> str:
        """Return the probability of something, from the log odds of each rival against it."""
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
        if self.sum.link == "identity":
            return score
        if self.sum.link == "logistic":
            return self._one_in([f"-{score}"])
        if not self.may_overflow:
            return f"EXP({score})"
        branches = [f"WHEN {score} < -{_SAFE_POWER} THEN 0"]
        if infinity := self.dialect.numbers.infinity:
            branches.append(f"WHEN {score} > {_LARGEST_POWER} THEN {infinity}")
        return self._case(*branches, f"ELSE EXP({score})")

    def _case(self, *branches: str) -> str:
        return case(*(indented(branch, self.dialect) for branch in branches))
