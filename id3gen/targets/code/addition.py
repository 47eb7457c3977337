"""Writes the body of a sum, which does the arithmetic of `model.sums` in its order.

total = -1.2                  the start
total += _tree_1(age, plan)   a line for each part
total += _tree_2(age)
return math.exp(total)        the end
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


def addition(total: Sum, printer: Printer, tables: Sequence["Tables"]) -> Addition:
    """Return a sum's body: start the totals, add each part, and return the answer.

    Under --fast, one call for each of `tables` replaces the lines of a range of parts.
    """
    plan, layout = printer.plan, printer.layout
    sum_syntax, literal = plan.language.sums, printer.syntax.literal

    bases = ", ".join(map(literal, total.base))
    n_totals = len(total.base)
    if n_totals == 1:
        start = sum_syntax.start.format(value=bases)
        total_names = ["total"]
    else:
        start = sum_syntax.start_each.format(values=bases, count=n_totals)
        total_names = [
            sum_syntax.item.format(index=i, number=i + 1) for i in range(n_totals)
        ]

    lines = [
        sum_syntax.add.format(
            x=total_names[part.score], call=printer.call(functions[0])
        )
        for part, functions in zip(plan.model.parts, plan.program.parts)
    ]
    # The last goes first, so that earlier lines keep their indexes.
    for table in reversed(tables):
        call = table.call(plan.name, "&total" if n_totals == 1 else "totals")
        lines[table.places.start : table.places.stop] = [call]

    end: list[str] = []
    if total.divisor != 1:
        end += (
            sum_syntax.divide.format(x=x, value=literal(total.divisor))
            for x in total_names
        )
    if plan.program.can_fail:
        end.append(_refusal(total_names, printer))
    end += _answer(total, printer)
    return Addition(
        layout.indented(start),
        [layout.indented(line) for line in lines],
        layout.indented("\n".join(end)),
    )


def _refusal(scores: list[str], printer: Printer) -> str:
    """Return the statement that fails if a part had no answer, and so added NaN."""
    tests = [[printer.syntax.no_number.format(x=score)] for score in scores]
    terms = printer.conditions.either(tests)
    special_statement = printer.plan.language.sums.refusal
    if special_statement:
        return special_statement.format(test=printer.conditions.on_one_line(terms))
    failure = printer.format(
        printer.entry_syntax.no_answer, zero=printer.plan.zero_value
    )
    return printer.layout.guarded(terms, failure)


def _answer(total: Sum, printer: Printer) -> list[str]:
    """Return the statements that turn the totals into what the function returns.

    An amount is returned at once. For classes, a helper gives the *outcome*: the class and
    its probabilities. That is returned whole, or kept in a variable to take outputs from.
    """
    plan, sum_syntax = printer.plan, printer.plan.language.sums

    def returning(value: str) -> str:
        return printer.layout.final(printer.entry_syntax.gives.format(value=value))

    if not plan.has_outcome:
        return [returning(_amount(total, sum_syntax))]

    outcome = printer.format(
        sum_syntax.outcome, x="totals" if len(total.base) > 1 else "total"
    )
    if plan.explains:
        return [returning(outcome)]

    keep_outcome = printer.format(sum_syntax.keeps_outcome, value=outcome)
    values = [_taken_from_outcome(output, printer) for output in plan.answer.outputs]
    if not plan.answer.is_record:
        return [keep_outcome, returning(values[0])]
    is_long = printer.is_too_wide(returning(plan.answer.record_of(values)), depth=0)
    record = sum_syntax.record.format(value=plan.answer.record_of(values, is_long))
    return [keep_outcome, returning(record)]


def _amount(total: Sum, sums: SumSyntax) -> str:
    """Return the expression that applies the link to the one score."""
    if total.link == "exponential":
        return sums.exponential.format(x="total")
    if total.link == "logistic" and sums.logistic:
        return sums.logistic.format(x="total")
    if total.link == "logistic":
        return f"1.0 / (1.0 + {sums.exponential.format(x='-total')})"
    return "total"


def _taken_from_outcome(output: Output, printer: Printer) -> str:
    """Return the expression for one output, such as `found.probabilities[1]`."""
    sums, field_name = printer.plan.language.sums, printer.syntax.field_name
    if output.kind == "probability":
        field, class_index = field_name("probabilities"), output.place
        return sums.probability.format(
            field=field, index=class_index, number=class_index + 1
        )
    name = "prediction" if output.kind == "label" else "confidence"
    return sums.member.format(field=field_name(name))
