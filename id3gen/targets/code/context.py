"""The variables that a language's template is given, which are called its *context*.

A model is a tree, a list of rules, or a *sum* of many such parts. To a template, `body` is the
code of the predicting function, and `parts` are the other functions, which it calls.
"""

from id3gen.lower.paths import rule_clauses
from id3gen.model.model import Model
from id3gen.model.sums import Sum
from id3gen.targets.code import comments
from id3gen.targets.code.addition import addition
from id3gen.targets.code.answers import has_sheet_rows
from id3gen.targets.code.plan import CodePlan
from id3gen.targets.code.printer import Printer
from id3gen.targets.code.reads import reading_context
from id3gen.targets.target import Context
from id3gen.targets.text import wording


def template_context(plan: CodePlan) -> Context:
    model, program = plan.model, plan.program
    printer = Printer(plan)
    body_context = (
        _sum_context(model.sum, printer) if model.sum else _tree_context(printer)
    )
    describe = comments.typed_values if plan.language.is_typed else comments.cell_values
    return {
        **plan.names,
        **_type_context(plan),
        **reading_context(plan, printer),
        **body_context,
        "uses": printer.used,
        "package": plan.style.package or "",
        "trusts": plan.style.trust_types,
        "explain": plan.explains,
        "has_outcome": plan.has_outcome,
        "has_sheet_rows": has_sheet_rows(model),
        "can_fail": program.can_fail,
        "total": model.sum,
        "classes": model.classes,
        "columns": program.columns,
        "inputs": list(program.inputs.values()),
        "open_columns": lambda: _open_columns(model),
        # These are for comments.
        "label": comments.predicted(plan),
        "origin": comments.origin(plan),
        "shape": comments.shape(model),
        "stand_ins": comments.stand_ins(model, program.entry.inputs),
        "about": describe,
        "described": lambda column: f"{column.name}: {describe(column)}",
    }


def _type_context(plan: CodePlan) -> Context:
    """Return the types that the code declares and returns."""
    answer = plan.answer
    structs = [answer.record] if answer.is_record else []
    if plan.explains or plan.has_outcome:
        structs.append(plan.explanation)
    return {
        "types": plan.language.types,
        "answer_type": answer.type,
        "class_type": plan.prediction.type if plan.model.classes else "",
        "fields": answer.fields if answer.is_record else [],
        "structs": structs,
        "explanation": plan.explanation,
        "zero_value": plan.zero_value,
    }


def _tree_context(printer: Printer) -> Context:
    """Return the code of a single tree or list, and its rules."""
    plan, model = printer.plan, printer.plan.model
    entry, *others = plan.program.functions
    return {
        "body": printer.body(entry),
        "parts": list(map(printer.function, others)),
        "tables": [],
        # Few templates list the rules, so these are worked out only if they are called.
        "answered": lambda: [r for r in model.rules.values() if r.label is not None],
        "sentences": lambda: [
            (rule, text)
            for rule, text in wording.sentences(model)
            if rule.label is not None
        ],
        "written": plan.answer.literal,
        "needs_math": False,
    }


def _sum_context(model_sum: Sum, printer: Printer) -> Context:
    """Return the code that adds up a sum, and the function of each of its parts.

    Under --fast, some parts are written as look-up `tables`, and so need no function.
    """
    plan = printer.plan
    tables = []
    if plan.style.fast:
        from id3gen.targets.code.lookup import tables_for  # It imports NumPy.

        tables = tables_for(plan.model, plan.program.inputs)
    in_tables = {part_index for table in tables for part_index in table.places}
    added = addition(model_sum, printer, tables)
    return {
        "addition": added,
        "body": added.text,
        "parts": [
            printer.function(function)
            for part_index, functions in enumerate(plan.program.parts)
            if part_index not in in_tables
            for function in functions
        ],
        "tables": tables,
        "scores": [part.score for part in plan.model.parts],
        "is_single": len(model_sum.base) == 1,
        "is_past": f"total {model_sum.sign} {printer.syntax.threshold(model_sum.cutoff)}",
        "link": model_sum.link,
        "needs_math": model_sum.link != "identity",
    }


def _open_columns(model: Model) -> set[str]:
    """Return the columns of a written table in which an unlisted value gets an answer.

    A column is open if some rule with an answer does not limit it to listed values. A
    condition that takes missing values takes unlisted ones too, and so is no such limit.
    """
    if model.method != "table":
        return set()
    names = {column.name for column in model.inputs}
    if model.sum:
        return names
    open_columns = set()
    for rule, clauses in rule_clauses(model):
        if rule.label is not None:
            limited = {c.column.name for c in clauses if not c.takes_missing}
            open_columns |= names - limited
    return open_columns
