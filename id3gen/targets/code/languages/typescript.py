"""TypeScript: JavaScript's syntax, on a typed record."""

from dataclasses import replace

from id3gen.model.column import BLANK
from id3gen.targets import literals
from id3gen.targets.code.inputs import Input
from id3gen.targets.code.languages.javascript import LANGUAGE as JAVASCRIPT

_FIELD_TYPES = {
    "boolean": ["boolean"],
    "number": ["number"],
    "date": ["Date", "string"],
}
_WIDTH = 100


def _declared(types: list[str], head: str) -> str:
    """Return a line such as `type Label = a | b;`, or a line for each type if it is long."""
    line = f"{head} {' | '.join(types)};"
    if len(line) <= _WIDTH:
        return line
    margin = head.removesuffix(head.lstrip())
    members = "".join(f"\n{margin}  | {member}" for member in types)
    return f"{head}{members};"


def _field(column: Input, open_columns: set[str]) -> str:
    """Return a column's line in the generated `Row`. One of `open_columns` takes any text."""
    if column.holds == "text":
        types = [
            literals.javascript(text)
            for value, texts in column.source.spellings.items()
            if value != BLANK
            for text in texts
        ]
        if column.name in open_columns:
            # Unlike `string`, this leaves the known values for an editor to offer.
            types.append("(string & {})")
    else:
        types = _FIELD_TYPES[column.holds]
    return _declared([*types, "null"], f"  {literals.javascript_key(column.name)}?:")


assert JAVASCRIPT.harness
LANGUAGE = replace(
    JAVASCRIPT,
    name="typescript",
    endings=(".ts", ".mts"),
    is_typed=True,
    when_trusting={},
    syntax=replace(
        JAVASCRIPT.syntax,
        reads={
            **JAVASCRIPT.syntax.reads,
            "guarded category": 'const {x} = checked({column}, row{member} ?? "");',
            "coded category": 'const {x} = checkedCode({column}, row{member} ?? "");',
            "category": 'const {x}: string = row{member} ?? "";',
            "boolean": "const {x} = row{member} ?? null;",
            "number": "{let} {x} = row{member} ?? NaN;",
            "date": "{let} {x} = readDate(row{member});",
            "zoned date": "{let} {x} = readDate(localText(row{member}, {zone}));",
            "hour": "const {x} = hourOf({sources}, row{member});",
            "zoned hour": "const {x} = hourOf({sources}, localText(row{member}, {zone}));",
        },
        parameter="{x}: {type}",
    ),
    label_type="Label",
    filters={"declared": _declared, "field": _field},
    harness=replace(
        JAVASCRIPT.harness,
        toolchains=(
            "tsc --strict --noUnusedLocals --target es2020 {files} && node harness.mjs",
        ),
        file="model_{number}.mts",
    ),
)
