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
    """Return a sum's body. Each of the look-up tables of --fast adds a range of parts."""
    plan, layout = printer.plan, printer.layout
    sums, literal = plan.language.sums, printer.syntax.literal

    bases = ", ".join(map(literal, total.base))
    count = len(total.base)
    if count == 1:
        start = sums.start.format(value=bases)
        scores = ["total"]
    else:
        start = sums.start_each.format(values=bases, count=count)
        scores = [sums.item.format(index=i, number=i + 1) for i in range(count)]

    lines = [
        sums.add.format(x=scores[part.score], call=printer.call(functions[0]))
        for part, functions in zip(plan.model.parts, plan.program.parts)
    ]
    for table in reversed(
        tables
    ):  # From the last, so that earlier lines keep their places.
        call = table.call(plan.name, "&total" if count == 1 else "totals")
        lines[table.places.start : table.places.stop] = [call]

    end: list[str] = []
    if total.divisor != 1:
        end += (sums.divide.format(x=x, value=literal(total.divisor)) for x in scores)
    if plan.program.can_fail:
        end.append(_refusal(scores, printer))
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
    if own_form := printer.plan.language.sums.refusal:
        return own_form.format(test=printer.conditions.on_one_line(terms))
    failure = printer.format(
        printer.entry_syntax.no_answer, zero=printer.plan.zero_value
    )
    return printer.layout.guarded(terms, failure)


def _answer(total: Sum, printer: Printer) -> list[str]:
    """Return the statements that turn the scores into what the function returns."""
    plan, sums = printer.plan, printer.plan.language.sums

    def returning(value: str) -> str:
        return printer.layout.final(printer.entry_syntax.gives.format(value=value))

    if not plan.has_outcome:
        return [returning(_amount(total, sums))]

    outcome = printer.format(
        sums.outcome, x="totals" if len(total.base) > 1 else "total"
    )
    if plan.explains:
        return [returning(outcome)]

    keeping = printer.format(sums.keeps_outcome, value=outcome)
    values = [_taken_from_outcome(output, printer) for output in plan.answer.outputs]
    if not plan.answer.is_record:
        return [keeping, returning(values[0])]
    is_long = printer.is_too_wide(returning(plan.answer.record_of(values)), depth=0)
    record = sums.record.format(value=plan.answer.record_of(values, is_long))
    return [keeping, returning(record)]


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
        field, place = field_name("probabilities"), output.place
        return sums.probability.format(field=field, index=place, number=place + 1)
    name = "prediction" if output.kind == "label" else "confidence"
    return sums.member.format(field=field_name(name))
