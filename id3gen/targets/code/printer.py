"""Writes a program's functions in a language's syntax. Every language shares this code.

A statement has *checks*, which are its conditions, and then gives a result, calls a function
or opens a block. One with no checks is the last of its block. A test is written as *terms*
that must all hold. Each field of `syntax` is a format string, such as `return {value};`.

A function's kind is `tree` or `rule` if a sum adds its result, and `part` if it was cut from
a large tree. Depth 0 is a function's body, and depth -1 the line that declares it.
"""

import math
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from id3gen.model.parts import RuleList
from id3gen.targets.code.answers import has_sheet_rows
from id3gen.targets.code.conditions import ConditionPrinter
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.layout import Layout
from id3gen.targets.code.plan import CodePlan
from id3gen.targets.code.program import Explained, Function, Statement

# Tests are joined, and a record is kept on one line, only up to this width.
_READABLE_WIDTH = 88
# About what a call or a declaration holds besides its name and its parameters.
_DECLARATION_WIDTH = 24

Run = list[Statement]
"""Neighbouring statements that give one answer, and are written as one `if a or b`."""


class PrintedFunction(NamedTuple):
    """A function that holds some of a large tree, or one part of a sum."""

    name: str
    inputs: list[Input]
    parameters: str
    body: str
    is_addend: bool
    group: int
    """The class that holds it, or 0 for the main one."""


class Printer:
    def __init__(self, plan: CodePlan) -> None:
        """Choose the syntax. A sum's parts get their own, to give NaN and not to fail."""
        self.plan = plan
        # A list keeps one statement for each of its rules, to be checked against them.
        self._is_list = any(isinstance(part, RuleList) for part in plan.model.parts)
        self._has_sheet_rows = has_sheet_rows(plan.model)

        syntax = plan.language.syntax
        if plan.is_formatted:
            syntax = replace(syntax, width=math.inf)
        if self._is_list:
            syntax = syntax.but(syntax.in_lists)
        self.entry_syntax = syntax
        if plan.program.can_fail:
            self.entry_syntax = syntax.but(syntax.when_fallible)
        self.syntax = self.entry_syntax
        if plan.model.sum:
            self.syntax = syntax.but(plan.language.sums.in_parts)

        self.used: set[str] = set()
        """The kinds of test that were written, and may need a helper."""
        self.conditions = ConditionPrinter(self.syntax, plan.names, self.used)
        self.layout = Layout(self.conditions)
        value_syntax = syntax.but(syntax.as_values)
        self._as_values = ConditionPrinter(value_syntax, plan.names, self.used)
        """Writes a test that is returned, and so must be exactly true or false."""

    def format(self, form: str, **fields: object) -> str:
        """Fill in one of the language's format strings, with these fields and with --name."""
        return form.format(**fields, **self.plan.names)

    def function(self, function: Function) -> PrintedFunction:
        """Return the name, parameters and body of a function other than the entry point."""
        name = self._name(function)
        types = self.plan.language.types
        parameters = [
            self.syntax.parameter.format(type=types.get(c.holds), x=c.variable)
            for c in function.inputs
        ]
        room = self.layout.room(-1) - len(name) - _DECLARATION_WIDTH
        listed = self.layout.indented(self.layout.listed(parameters, room), -1)
        return PrintedFunction(
            name,
            function.inputs,
            parameters=listed.lstrip(" \t"),
            body=self.body(function),
            is_addend=function.kind != "part",
            group=self._groups[function],
        )

    def body(self, function: Function) -> str:
        """Return a function's statements as indented code.

        A last pair such as `if test: return True` and `return False` is written as one.
        """
        runs = self._runs(function.statements)
        lines = [self._statement(runs[0])]
        for before, run in pairwise(runs):
            returned_test = self._returned_test(before, run[0])
            if returned_test:
                lines[-1] = self.layout.indented(returned_test, run[0].depth)
            else:
                lines.append(self._statement(run))
        return "\n".join(lines)

    def call(self, callee: Function, depth: int = 0) -> str:
        """Return the expression that calls a function, through its class if it is in one."""
        name = self._name(callee)
        if self._groups[callee] > 0:
            name = self.syntax.grouped.format(group=self._groups[callee], part=name)
        room = self.layout.room(depth) - len(name) - _DECLARATION_WIDTH
        arguments = self.layout.listed([c.variable for c in callee.inputs], room)
        return self.syntax.call.format(part=name, arguments=arguments)

    def is_too_wide(self, line: str, depth: int) -> bool:
        """Return whether a line at this depth is wider than is pleasant to read."""
        width = self.layout.margin_width(depth) + len(line)
        return width > min(self.syntax.width, _READABLE_WIDTH)

    @cached_property
    def _groups(self) -> dict[Function, int]:
        """The number of the class that holds each function, from 0.

        Java limits a class's constants, so functions fill one class after another. A function
        needs one for each value that it tests, and for each figure that its leaves give.
        """
        groups = {}
        size_so_far = 0
        for function in self.plan.program.functions:
            figures = self.plan.figures_per_leaf * len(function.statements)
            size_so_far += function.size + figures
            groups[function] = int(size_so_far // self.plan.language.max_class_size)
        return groups

    def _name(self, function: Function) -> str:
        kind, form = function.kind, self.syntax.part
        return self.format(form, kind=kind, Kind=kind.title(), number=function.number)

    def _runs(self, statements: list[Statement]) -> list[Run]:
        """Group the statements into runs, each of which is written as one statement."""
        runs = [[statements[0]]]
        for statement in statements[1:]:
            if self._can_join(runs[-1], statement):
                runs[-1].append(statement)
            else:
                runs.append([statement])
        return runs

    def _can_join(self, run: Run, statement: Statement) -> bool:
        """Return whether the statement gives the run's answer, and fits on its line."""
        if self._is_list or not (run[0].checks and statement.checks):
            return False
        if statement.result is None or statement.result != run[0].result:
            return False
        test = self.conditions.on_one_line(_terms([*run, statement], self.conditions))
        opening = (self.syntax.guard or self.syntax.opens).format(test=test, then="")
        return not self.is_too_wide(opening.partition("\n")[0], statement.depth)

    def _statement(self, run: Run) -> str:
        """Return a run as indented code: a block's opening, a guarded action, or a last one."""
        syntax, layout, statement = self.syntax, self.layout, run[0]
        depth = statement.depth
        terms = _terms(run, self.conditions)
        if statement.opens:
            text = layout.opening(terms, depth)
        elif terms:
            text = layout.guarded(terms, self._action(statement), depth)
        else:
            action = self._action(statement)
            ends_function = depth == 0
            action = layout.final(action) if ends_function else action
            text = syntax.otherwise.format(then=action)

        if statement.source_row:
            comment = syntax.comment.format(text=f"Row {statement.source_row}")
            text = f"{comment}\n{text}"
        text = layout.indented(text, depth)
        ends_inner_block = depth > 0 and not terms
        if ends_inner_block and syntax.closes:
            text += "\n" + layout.indented(syntax.closes, depth - 1)
        return text

    def _returned_test(self, run: Run, last: Statement) -> str | None:
        """Return `return test` for a run `if test: return True` and a last `return False`.

        The test is negated if the results are the other way round. It returns None for
        any other statements, or if the language has no such form or the line is too long.
        """
        syntax, first = self.syntax, run[0]
        if self._is_list or syntax.negation is None:
            return None
        are_booleans = isinstance(first.result, bool) and isinstance(last.result, bool)
        is_choice = are_booleans and first.result != last.result
        if not is_choice or not first.checks or last.checks:
            return None

        terms = _terms(run, self._as_values)
        if first.result is False:
            # The one term of a run is an `or`, which needs brackets to be negated.
            terms = [syntax.negation([f"({terms[0]})"] if len(run) > 1 else terms)]
        line = syntax.gives_test.format(test=self._as_values.on_one_line(terms))
        return line if len(line) <= self.layout.room(last.depth) else None

    def _action(self, statement: Statement) -> str:
        """Return what a statement does once its checks hold: call a function, fail, or return."""
        syntax, result = self.syntax, statement.result
        depth = statement.depth + 1
        if statement.call:
            return syntax.hands_over.format(call=self.call(statement.call, depth))
        if result is None:
            return self.format(syntax.no_answer, zero=self.plan.zero_value)
        if isinstance(result, Explained):
            return syntax.gives.format(value=self._explanation(result))
        if self.plan.has_outcome:  # The result is what a part adds to a score.
            return syntax.gives.format(value=syntax.literal(result))

        literal = self.plan.answer.literal
        line = syntax.gives.format(value=literal(result))
        if isinstance(result, tuple) and self.is_too_wide(line, depth):
            return syntax.gives.format(value=literal(result, is_long=True))
        return line

    def _explanation(self, leaf: Explained) -> str:
        """Return the expression that a leaf gives under --explain.

        It has the rule's number, its answer, any sheet row and any probabilities. In
        Python it also has `is_direct`: whether no value on the way was missing or unseen.
        """
        syntax, rule = self.syntax, leaf.rule
        assert rule.label is not None
        figures = [str(rule.number), self.plan.prediction.literal(rule.label)]
        if self._has_sheet_rows:
            figures.append(str(rule.source_row))
        if rule.probabilities:
            values = ", ".join(repr(float(value)) for value in rule.probabilities)
            figures.append(syntax.probabilities.format(values=values))

        if leaf.direct:
            terms = self._as_values.terms(self.plan.program.checks(leaf.direct))
            is_direct = self._as_values.on_one_line(terms)
        else:  # With no conditions, () stands for always and None for never.
            is_always_direct = leaf.direct is not None
            is_direct = syntax.literal(is_always_direct)
        return self.format(
            syntax.explanation,
            rule=rule.number,
            figures=", ".join(figures),
            is_direct=is_direct,
        )


def _terms(run: Run, conditions: ConditionPrinter) -> list[str]:
    """Return terms that hold where any statement of the run applies."""
    return conditions.either([conditions.terms(statement.checks) for statement in run])
