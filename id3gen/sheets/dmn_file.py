"""Reads the decision table of a DMN file (Decision Model and Notation) as a sheet.

The file is XML, and `{*}` in a path matches any namespace. Its cells are in the language
FEEL. The *hit policy* says which of the rules that fit an input gives the answer.
Throughout, `name` is what messages call the file.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from id3gen.errors import Id3genError, listed, unknown
from id3gen.options import Reading, Roles
from id3gen.read.formats import reading_as
from id3gen.sheets.sheet import MOST_ROWS, Policy, Sheet, SheetColumn, too_long

# A drawn table has a letter for its hit policy, and a file has the words.
_POLICY_NAMES: dict[Policy, tuple[str, ...]] = {
    "unique": ("U", "UNIQUE"),
    "any": ("A", "ANY"),
    "first": ("F", "FIRST"),
    "priority": ("P", "PRIORITY"),
    "sum": ("C+", "COLLECT SUM"),
    "min": ("C<", "COLLECT MIN"),
    "max": ("C>", "COLLECT MAX"),
}
POLICY_OF = {name: policy for policy, names in _POLICY_NAMES.items() for name in names}
LIST_POLICIES = {"C", "COLLECT", "R", "RULE ORDER", "O", "OUTPUT ORDER"}
LIST_POLICIES |= {"C#", "COLLECT COUNT"}

# FEEL's own types, and those that Camunda writes, as kinds of constant.
KIND_OF_TYPE = {
    "string": "string",
    "number": "number",
    "integer": "number",
    "long": "number",
    "double": "number",
    "boolean": "boolean",
    "date": "date",
    "dateTime": "date and time",
    "date and time": "date and time",
}
# A name may have spaces and dots, and a hyphen between two letters.
_NAME = re.compile(r"(?!if )[^\W\d][\w.?' ]*(?:(?<=\w)-\w[\w.?' ]*)*")


def read_model(path: Path, name: str, reading: Reading, roles: Roles) -> Sheet:
    """Return the table of the file's one decision, or of the one that `--sheet` names."""
    # Every training run imports this module, and few need the compiler.
    from defusedxml.ElementTree import parse

    from id3gen.sheets.dmn_cells import confuses_empty_with_null

    with reading_as("DMN", name):
        root = parse(path, forbid_dtd=True).getroot()
    title, table = _chosen_table(root, name, reading.sheet)
    _refuse_other_languages(table, name)

    policy_words = table.get("hitPolicy", "UNIQUE"), table.get("aggregation", "")
    policy = policy_of(" ".join(policy_words).strip(), name)
    columns = _chosen_columns(_columns(root, table, title, name), roles, name)
    numbering = f"The rules of {title!r} count as rows, from 1."
    notes = tuple(
        f'In {column.name!r}, the inputs "" and null get the same answer, since id3gen'
        " reads an empty text as missing. FEEL tells them apart."
        for column in columns
        if column.role == "in" and confuses_empty_with_null(column)
    )
    return Sheet(name, columns, policy, "feel", notes=notes, readings=(numbering,))


def policy_of(text: str, name: str) -> Policy:
    """Return the hit policy that a letter or DMN's words stand for."""
    if text.upper() not in POLICY_OF:
        raise Id3genError(
            f"{name} has the hit policy {text}, which gives or counts a list of results."
            " id3gen compiles unique, any, first, priority, and collect with sum, min"
            " or max."
        )
    return POLICY_OF[text.upper()]


def input_name(expression: str, name: str, declared: Collection[str] = ()) -> str:
    """Return an input's expression if it is only a name, and refuse it otherwise.

    `A and B` is a name, unless `A` or `B` is among the file's `declared` inputs.
    """
    if expression in declared:
        return expression
    operands = re.split(" (?:and|or) ", expression)
    if not _NAME.fullmatch(expression) or any(own in declared for own in operands):
        raise Id3genError(
            f"{name}: the input {expression[:60]!r} is an expression, and id3gen takes"
            " only names. Work it out beforehand, and give it a name."
        )
    return expression


def _chosen_table(root: Element, name: str, wanted: str | None) -> tuple[str, Element]:
    """Return the name of the decision to compile, and its table."""
    decisions = {own.get("name", ""): own for own in root.iterfind("{*}decision")}
    if wanted is not None and wanted not in decisions:
        raise unknown("decision", wanted, decisions)
    if wanted is None and len(decisions) != 1:
        is_chained = root.find(".//{*}requiredDecision") is not None
        raise Id3genError(
            f"{name} has {'chained' if is_chained else len(decisions)} decisions"
            f" ({listed(decisions)}), and id3gen compiles one. Choose it with"
            " --sheet NAME."
        )

    title = next(iter(decisions)) if wanted is None else wanted
    table = decisions[title].find("{*}decisionTable")
    if table is None:
        raise Id3genError(f"{name}: {title!r} is an expression, and has no table.")
    if decisions[title].find(".//{*}requiredDecision") is not None:
        raise Id3genError(
            f"{name}: {title!r} is a chained decision, which needs another's result."
            " Make that result an input, and compile each by itself."
        )
    return title, table


def _refuse_other_languages(table: Element, name: str) -> None:
    for element in table.iter():
        language = element.get("expressionLanguage", "feel")
        if "feel" not in language.lower():
            raise Id3genError(
                f"{name} has a cell in the language {language}, and id3gen reads FEEL."
            )


def _columns(root: Element, table: Element, title: str, name: str) -> list[SheetColumn]:
    """Return the columns of the decision called `title`: its inputs, then its results."""
    inputs, outputs = table.findall("{*}input"), table.findall("{*}output")
    rules = _rules(table, len(inputs), len(outputs), name)
    rows = range(1, len(rules) + 1)
    declared = {own.get("name", "") for own in root.iterfind("{*}inputData")}

    columns = []
    for position, element in enumerate([*inputs, *outputs]):
        label = element.get("label", "")
        if position < len(inputs):
            expression = _text(element, "{*}inputExpression")
            header = input_name(expression, name, declared) if expression else label
            role = "in"
        else:
            header = element.get("name") or label or title
            role = "out"
        cells = [rule[position] for rule in rules]
        column = replace(
            SheetColumn(header, position, cells, rows, name, role),
            kind=_declared_kind(root, element),
            allowed=_text(element, "{*}outputValues"),
            default=_text(element, "{*}defaultOutputEntry"),
        )
        columns.append(column)
    return columns


def _rules(table: Element, n_inputs: int, n_outputs: int, name: str) -> list[list[str]]:
    """Return each rule's cells. A blank condition is a dash, which fits any value."""
    rules = []
    for number, rule in enumerate(table.iterfind("{*}rule"), start=1):
        conditions = [_text(entry) or "-" for entry in rule.iterfind("{*}inputEntry")]
        results = [_text(entry) for entry in rule.iterfind("{*}outputEntry")]
        if (len(conditions), len(results)) != (n_inputs, n_outputs):
            raise Id3genError(f"{name}: rule {number} does not fit the columns.")
        rules.append(conditions + results)
    if not (rules and n_inputs and n_outputs):
        raise Id3genError(f"{name} needs rows with conditions and a result.")
    if len(rules) > MOST_ROWS:
        raise too_long(name)
    return rules


def _declared_kind(root: Element, column: Element) -> str:
    """Return a column's declared type, such as `number`, or "" if it has no known one."""
    # An input's type is on its expression, and an output's is on the column itself.
    typed = next(column.iterfind("{*}inputExpression"), column)
    type_name = _without_prefix(typed.get("typeRef", ""))
    # A file may define a type of its own, such as tAge, from one of FEEL's.
    for definition in root.iterfind("{*}itemDefinition"):
        if definition.get("name") == type_name:
            base = definition.findtext("{*}typeRef", "").strip()
            return KIND_OF_TYPE.get(_without_prefix(base), "")
    return KIND_OF_TYPE.get(type_name, "")


def _without_prefix(type_name: str) -> str:
    """Return `number` for `feel:number`."""
    return type_name.split(":")[-1]


def _chosen_columns(
    columns: list[SheetColumn], roles: Roles, name: str
) -> list[SheetColumn]:
    """Return the columns that `--ignore` and `--label` leave."""
    names = [column.name for column in columns]
    results = [column.name for column in columns if column.role == "out"]
    for given in roles.ignore:
        if given not in names:
            raise unknown("column", given, names)
    for given in (*roles.labels, *roles.number, *roles.category):
        if given not in results:
            raise unknown("result", given, results)

    unwanted = set(roles.ignore)
    if roles.labels:
        unwanted |= set(results) - set(roles.labels)
    kept = [column for column in columns if column.name not in unwanted]
    if not any(column.role == "out" for column in kept):
        raise Id3genError(f"{name} needs a result that is not left out.")
    for role in ("in", "out"):
        headers = [column.name for column in kept if column.role == role]
        for header in headers:
            if headers.count(header) > 1:
                raise Id3genError(f"{name} has two columns for {header!r}. Join them.")
    return kept


def _text(element: Element, path: str = ".") -> str:
    """Return what the `<text>` child of the element at this path holds, or else ""."""
    return (element.findtext(f"{path}/{{*}}text") or "").strip()
