"""Writes the body of a sum: a model whose *parts*, trees or lists, each add to a total.

    total = -1.2                  the start
    total += _tree_1(age, plan)   a line for each part
    total += _tree_2(age)
    return math.exp(total)        the end, which applies the *link*, here exp

A part's `score` is the index of its total. The order of adding is the interpreter's.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from id3gen.model.sums import Sum
from id3gen.targets.code.language import SumSyntax
from id3gen.targets.code.printer import Printer
from id3gen.targets.outputs import Output

if TYPE_CHECKING:
    from id3gen.targets.code.lookup import Tables


class Addition(NamedTuple):
    start: str
    lines: list[str]
    end: str

    @property
    def text(self) -> str:
        return "\n".join([self.start, *self.lines, self.end])


def addition(model_sum: Sum, printer: Printer, tables: Sequence["Tables"]) -> Addition:
    """Return a sum's body: start the totals, add each part, and return the answer.

    Under --fast, one call for each of `tables` replaces the lines of a range of parts.
    """
    plan, layout = printer.plan, printer.layout
    sum_syntax, literal = plan.language.sums, printer.syntax.literal

    bases = ", ".join(map(literal, model_sum.base))
    n_totals = len(model_sum.base)
    if n_totals == 1:
        start = sum_syntax.start.format(value=bases)
        total_names = ["total"]
    else:
        start = sum_syntax.start_each.format(values=bases, count=n_totals)
        total_names = [
            sum_syntax.item.format(index=i, number=i + 1) for i in range(n_totals)
        ]

    lines = []
    for part, functions in zip(plan.model.parts, plan.program.parts):
        call = printer.call(functions[0])  # The part's top function calls any others.
        lines.append(sum_syntax.add.format(x=total_names[part.score], call=call))
    # The last goes first, so that earlier lines keep their indexes.
    for table in reversed(tables):
        call = table.call(plan.name, "&total" if n_totals == 1 else "totals")
        lines[table.places.start : table.places.stop] = [call]

    end = []
    if model_sum.divisor != 1:
        divisor = literal(model_sum.divisor)
        end = [sum_syntax.divide.format(x=x, value=divisor) for x in total_names]
    if plan.program.can_fail:
        end.append(_refusal(total_names, printer))
    end += _answer(model_sum, printer)
    return Addition(
        layout.indented(start),
        [layout.indented(line) for line in lines],
        layout.indented("\n".join(end)),
    )


def _refusal(total_names: list[str], printer: Printer) -> str:
    """Return the statement that fails if a part had no answer, and so added NaN."""
    plan = printer.plan
    tests = [[printer.syntax.no_number.format(x=name)] for name in total_names]
    any_is_nan = printer.conditions.either(tests)
    if own_statement := plan.language.sums.refusal:
        return own_statement.format(test=printer.conditions.on_one_line(any_is_nan))
    failure = printer.format(printer.entry_syntax.no_answer, zero=plan.zero_value)
    return printer.layout.guarded(any_is_nan, failure)


def _answer(model_sum: Sum, printer: Printer) -> list[str]:
    """Return the statements that turn the totals into what the function returns.

    An amount is returned at once. For classes, a helper gives the *outcome*: the class and
    its probabilities. That is returned whole, or kept in a variable to take outputs from.
    """
    plan, sum_syntax = printer.plan, printer.plan.language.sums

    def returning(value: str) -> str:
        return printer.layout.final(printer.entry_syntax.gives.format(value=value))

    if not plan.has_outcome:
        return [returning(_amount(model_sum.link, sum_syntax))]

    variable = "totals" if len(model_sum.base) > 1 else "total"
    outcome = printer.format(sum_syntax.outcome, x=variable)
    if plan.explains:
        return [returning(outcome)]

    keep_outcome = printer.format(sum_syntax.keeps_outcome, value=outcome)
    values = [_taken_from_outcome(output, printer) for output in plan.answer.outputs]
    if not plan.answer.is_record:
        return [keep_outcome, returning(values[0])]
    is_long = printer.is_too_wide(returning(plan.answer.record_of(values)), depth=0)
    record = sum_syntax.record.format(value=plan.answer.record_of(values, is_long))
    return [keep_outcome, returning(record)]


def _amount(link: str, sum_syntax: SumSyntax) -> str:
    """Return the expression that applies the link to the total, such as `exp(total)`."""
    if link == "exponential":
        return sum_syntax.exponential.format(x="total")
    if link == "logistic" and sum_syntax.logistic:
        return sum_syntax.logistic.format(x="total")
    if link == "logistic":
        return f"1.0 / (1.0 + {sum_syntax.exponential.format(x='-total')})"
    return "total"


def _taken_from_outcome(output: Output, printer: Printer) -> str:
    """Return the expression for one output, such as `found.probabilities[1]`."""
    sum_syntax, field_name = printer.plan.language.sums, printer.syntax.field_name
    if output.kind == "probability":
        field, index = field_name("probabilities"), output.place
        return sum_syntax.probability.format(field=field, index=index, number=index + 1)
    name = "prediction" if output.kind == "label" else "confidence"
    return sum_syntax.member.format(field=field_name(name))
