"""A tree or a list of rules as a CASE expression.

A *part* is one tree or list of the model. It is first turned into nested *blocks*, each
of which is one CASE: its `arms` are the WHENs, and its `default` is the ELSE. A *refusal*
is some tests that together find a row which cannot be read, and so gets NULL. A *step*
is one query of a WITH, which gives long SQL a name.
"""

from collections.abc import Callable, Mapping, Sequence

from id3gen.lower.blocks import Block, flatten, lines
from id3gen.lower.merge import to_blocks
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.parts import DecisionTree, Part
from id3gen.targets.outputs import Output
from id3gen.targets.sql.conditions import ConditionWriter
from id3gen.targets.sql.layout import indented, when_all
from id3gen.targets.sql.limits import too_large

_SUBQUERY_DEPTH = 2
"""The levels of CASE that a subquery, or a sum, costs SQLite's parser."""
_ABSENCE_NOTE = "An absent column, which SQLite reads as its own name, gives NULL."

LeafSql = Callable[[int], str]
"""Gives the SQL for a leaf, from its index among the nodes."""


class CaseWriter:
    """Writes a model's CASEs. Its `scope` gathers their refusals, notes and steps."""

    def __init__(
        self,
        model: Model,
        conditions: ConditionWriter,
        absence_tests: Mapping[str, str] | None = None,
    ) -> None:
        """`absence_tests` has, by column name, SQL that holds if the column is absent."""
        self.model = model
        self.conditions = conditions
        self.scope = conditions.scope
        self.dialect = conditions.dialect
        self._absence_tests = absence_tests or {}

    def output(self, output: Output) -> str:
        """Return the CASE that gives one output of a tree or a list."""

        def leaf_sql(leaf: int) -> str:
            text = self.dialect.literal(output.value_for(self.model.rules[leaf]))
            if output.kind == "label":
                # An amount keeps the decimals that its table wrote, as in 4.50.
                result = self.model.results[output.place]
                return result.objective.padded(text)
            return text

        return self.cases([leaf_sql])[0]

    def cases(self, leaf_sql: Sequence[LeafSql]) -> list[str]:
        """Return a CASE for each part, given a `LeafSql` for each.

        Only the first CASE has the refusals, since one NULL makes a whole sum NULL.
        """
        roots = list(map(to_blocks, self.model.parts, leaf_sql))
        self._read_columns(roots)
        refusals = list(self.scope.refusals)

        # Blocks that nest deeper than the engine allows are flattened.
        depth = self.dialect.limits.depth
        if self.scope.steps:
            depth -= _SUBQUERY_DEPTH
        if self.model.sum:
            depth -= _SUBQUERY_DEPTH

        cases = []
        for part, root in zip(self.model.parts, roots):
            flatten(root, depth)
            cases.append(self._case(part, root, refusals))
            refusals = []

        some_leaf_has_no_answer = self.model.has_gaps
        if some_leaf_has_no_answer:
            self.scope.note("A row that no rule covers gets NULL.")
        return cases

    def _read_columns(self, roots: list[Block]) -> None:
        """Fill the scope with the steps and refusals that the tested columns need.

        Writing any test on a column adds them, so one is written and its SQL discarded.
        """
        tests = {
            condition.column.name: condition
            for root in roots
            for block in root.walk()
            for arm in block.arms
            for condition in arm.conditions
        }
        names = [column.name for column in self.model.columns]
        self.conditions.terms(tests[name] for name in names if name in tests)
        for name, test in self._absence_tests.items():
            if name in self.conditions.used:
                self.scope.refuse(_ABSENCE_NOTE, test)

    def _case(self, part: Part, root: Block, refusals: list[tuple[str, ...]]) -> str:
        """Return a part's nested CASE, which starts with a WHEN for each refusal."""
        if not root.arms and not refusals:
            return str(root.default)
        self._check_branches(root)

        text = ["CASE"]
        for terms in refusals:
            text.append(f"  {indented(when_all(terms), self.dialect)} NULL")
        if refusals:
            text.append("  -- The rules start here.")

        # A line with no conditions is a block's default. One that `opens` starts a block.
        for line in lines(root):
            margin = "    " * line.depth
            remark = f"  -- row {line.source_row}" if line.source_row else ""
            if not line.conditions:
                text += [f"{margin}  ELSE {line.result}{remark}", f"{margin}END"]
                continue
            branch = when_all(self._terms(part, line.conditions))
            branch += "\n  CASE" if line.opens else f" {line.result}{remark}"
            text.append(f"{margin}  {indented(branch, self.dialect, len(margin) + 2)}")
        return "\n".join(text)

    def _check_branches(self, root: Block) -> None:
        """Raise an error if any CASE would have more WHENs than the engine takes."""
        most, engine = self.dialect.limits.arms, self.dialect.title
        if any(len(block.arms) > most for block in root.walk()):
            problem = f"The CASE has more than the {most:,} branches for {engine}."
            raise too_large(problem, self.model)

    def _terms(self, part: Part, conditions: Sequence[Condition]) -> list[str]:
        """Return a branch's tests. In a tree, slow ones with many values come last."""
        if isinstance(part, DecisionTree):
            conditions = sorted(conditions, key=_has_many_values)
        terms = self.conditions.terms(conditions)
        if len(terms) > self.dialect.limits.terms:
            problem = f"A path has more tests than {self.dialect.title} takes."
            raise too_large(problem, self.model)
        return terms


def _has_many_values(condition: Condition) -> bool:
    return isinstance(condition.test, frozenset) and len(condition.test) > 2
