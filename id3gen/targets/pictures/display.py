"""Numbers as the page shows them: in the table's own units, and short enough to read.

Nothing parses the page, so unlike the rules it need not write them exactly.
"""

from dataclasses import fields

from id3gen.model.model import Model, Rule
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Amounts, Answer, Objective, results_in
from id3gen.targets.text.points import PointsTable
from id3gen.targets.text.words import NO_ANSWER, shown

# Nobody writes a number with more digits, so a longer one comes from a library's arithmetic.
_MOST_WRITTEN_DIGITS = 12
# Such a number was mostly a float32, which holds this many.
_SHORTENED_DIGITS = 7


def shortened(number: float) -> float:
    """Return 3.15 for 3.1500000000000004. No digit before the point is changed."""
    if float(f"{number:.{_MOST_WRITTEN_DIGITS}g}") == number:
        return number
    digits = max(_SHORTENED_DIGITS, len(f"{abs(number):.0f}"))
    return float(f"{number:.{digits}g}")


class _DisplayedNumber(Number):
    def show(self, value: str | float) -> str:
        """Write a shortened number in the column's format, unless it needs an exponent."""
        number = shortened(float(value))
        plain = super().show(number)
        return self.format.write(number) if self.format and "e" not in plain else plain


def with_displayed_numbers(model: Model) -> Model:
    """Return the model with each number column copied into a `_DisplayedNumber`."""
    return model.with_columns(
        _DisplayedNumber(**{f.name: getattr(column, f.name) for f in fields(column)})
        for column in model.columns
        if isinstance(column, Number)
    )


def amount_format(objective: Objective) -> tuple[NumberFormat, int]:
    """Return how the table writes its amounts, and with at least how many decimals."""
    assert isinstance(objective, Amounts)
    return objective.format or NumberFormat(thousands=","), objective.decimals


def amount_text(objective: Objective, amount: float) -> str:
    """Write an amount in the table's format, as in `$1,200.50`, or with its exponent."""
    amount = shortened(amount)
    has_exponent = "e" in shown(amount)
    if has_exponent:
        return shown(amount)
    form, decimals = amount_format(objective)
    return form.write(amount, decimals)


def result_texts(model: Model, answer: Answer | None) -> list[str]:
    """Return a text for each result. One that the sheet left blank stays blank."""
    if answer is None:
        return [NO_ANSWER] * len(model.results)
    texts = []
    for result, value in zip(model.results, results_in(answer)):
        if isinstance(value, float):
            texts.append(amount_text(result.objective, value))
        else:
            texts.append("" if value is None else shown(value))
    return texts


def points_text(model: Model, points: PointsTable, rule: Rule, class_index: int) -> str:
    """Return the points that one rule of a sum adds, such as `+$12.50` or `-3 for gold`.

    A sum has one total, or one for each class. `class_index` is the one that the rule adds to.
    """
    if not isinstance(rule.label, float):  # A rule's label is its points, or None.
        return NO_ANSWER
    added = rule.label / points.unit  # The model may count in tenths, say.
    if points.total_is_the_amount:  # Then points are in the amount's units, such as $.
        text = amount_text(model.objective, added)
    else:
        text = shown(shortened(added)).removesuffix(".0")
    if added > 0:
        text = f"+{text}"
    if points.has_several_totals:
        text += f" for {shown(model.classes[class_index])}"
    return text
