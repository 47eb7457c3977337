"""Runs the JavaScript, Java, C and Go artifacts on their own toolchains.

Each harness reads one row a line. A cell is a letter for its type and then its value:
`n` for null, `b1`, `i12`, `f` and a float's bits, or `s` and a text's UTF-8, both in
hexadecimal. It answers with `i` and an integer, `s` and a text, or `e` and an error.
"""

import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from id3gen.model.cells import is_true, text_of
from id3gen.model.column import Column
from id3gen.model.numbers import Number
from id3gen.options import Style
from id3gen.targets.code import TEMPLATES, identifiers
from id3gen.targets.code.language import Language
from id3gen.verify import python
from id3gen.verify.rows import Row
from id3gen.verify.trial import Raised, Subject, Trial, execute, tool


def javascript(subject: Subject) -> list[Trial]:
    name = subject.find(r"^export function (\w+)", "exported function")
    files = {
        "model.mjs": subject.text,
        "main.mjs": _harness("javascript", subject, name=name),
    }
    return _trial(subject, files, [[tool("node"), "main.mjs"]])


def java(subject: Subject) -> list[Trial]:
    name = subject.find(r"^public (?:final )?class (\w+)", "public class")
    package = "".join(re.findall(r"^package ([\w.]+);", subject.text, re.MULTILINE))
    harness = _harness("java", subject, name=f"{package}.{name}".lstrip("."))
    files = {f"{name}.java": subject.text, "Id3genHarness.java": harness}
    build = [
        tool("javac"),
        "-Xlint:all",
        "-Werror",
        "-encoding",
        "UTF-8",
        "-d",
        ".",
        *files,
    ]
    return _trial(subject, files, [build, [tool("java"), "-cp", ".", "Id3genHarness"]])


def go(subject: Subject) -> list[Trial]:
    name = subject.find(r"^func (\w+)\(row ", "function of a row")
    source = re.sub(r"(?m)^package \w+", "package main", subject.text, count=1)
    files = {"model.go": source, "main.go": _harness("go", subject, name=name)}
    return _trial(subject, files, [[tool("go"), "run", *files]])


def c(subject: Subject) -> list[Trial]:
    name = subject.find(r"^static inline .*?(\w+)\((?:void\))?\r?$", "function")
    layout = Language(identifiers.C).context(subject.model, Style())
    harness = _harness(
        "c", subject, name=name, inputs=layout["columns"], is_text=layout["is_text"]
    )
    strict = [
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-Wno-overlength-strings",
    ]
    build = [tool("cc", "gcc", "clang"), *strict, "-o", "main", "main.c"]
    files = {"model.h": subject.text, "main.c": harness}
    return _trial(subject, files, [build, ["./main"]], _as_c_takes_it)


def _as_c_takes_it(column: Column, cell: Any) -> Any:
    """C's parameters are typed, so its caller reads the text."""
    if column.kind == "category":
        return text_of(cell) or None
    if column.kind == "boolean":
        word = column.read(cell)
        return -1 if word is None else int(is_true(str(word)))
    # Markers such as -999 go in as numbers, for the header to deal with.
    assert isinstance(column, Number)
    number = replace(column, missing=column.missing_words).read(cell)
    return math.nan if number is None else number


def _harness(language: str, subject: Subject, **context: Any) -> str:
    names = [column.name for column in subject.model.columns]
    return TEMPLATES.render(f"{language}/harness.j2", {"names": names, **context})


def _trial(
    subject: Subject,
    files: dict[str, str],
    commands: list[list[str]],
    convert: Callable[[Column, Any], Any] = lambda column, cell: cell,
) -> list[Trial]:
    def run(rows: Sequence[Row]) -> list[Any]:
        columns = subject.model.columns
        lines = (
            " ".join(_encoded(convert(c, row[c.name])) for c in columns) for row in rows
        )
        with TemporaryDirectory(prefix="id3gen-") as scratch:
            folder = Path(scratch)
            for name, text in files.items():
                (folder / name).write_bytes(text.encode())
            for build in commands[:-1]:
                execute(build, folder)
            printed = execute(
                commands[-1], folder, "".join(f"{line}\n" for line in lines)
            )
        return [_decoded(line) for line in printed.splitlines()]

    return [Trial(run)]


def _encoded(cell: Any) -> str:
    if isinstance(cell, str):
        return "s" + cell.encode().hex()
    if isinstance(cell, float):
        return "f" + struct.pack(">d", cell).hex()
    return (
        "n" if cell is None else f"{'b' if isinstance(cell, bool) else 'i'}{int(cell)}"
    )


def _decoded(line: str) -> Any:
    if re.fullmatch(r"i-?\d+", line):
        return int(line[1:])
    if not re.fullmatch(r"[se]([0-9a-f]{2})*", line):
        return Raised(f"it printed {line[:80]!r}")
    text = bytes.fromhex(line[1:]).decode(errors="replace")
    return text if line[0] == "s" else Raised(text)


RUNNERS: dict[str, Callable[[Subject], list[Trial]]] = {
    "python": python.trials,
    "javascript": javascript,
    "java": java,
    "c": c,
    "go": go,
}
