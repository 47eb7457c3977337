"""Tables, and the check of agreement, that many tests share."""

import csv
import importlib
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import id3gen
from id3gen.model.column import Interval
from id3gen.model.model import Result
from id3gen.model.numbers import Number
from id3gen.model.objectives import Classes
from id3gen.model.parts import Branch, DecisionTree, Node, Stats, numbered
from id3gen.options import Style
from id3gen.verify.verifier import Verifier

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
TENNIS, LOAN, CHURN = (EXAMPLES / f"{n}.csv" for n in ("play-tennis", "loan", "churn"))

AWKWARD_VALUES = [
    *[
        "O'Hare",
        "end\\",
        'say "hi"',
        "a,b",
        "x AND y",
        "two\nlines",
        "cr\r\nlf",
        "t\tab",
    ],
    *[
        "R&D <b>",
        "</script>",
        "{{ x }}",
        "{% raw %}",
        "${x}",
        "#{x}",
        "%s",
        ":name",
        "--",
    ],
    *["/* c */", "??/", "\\u0022", '"""', "`t`", "[b]", "a|b", "=1+1", "_x_", "*", ";"],
    *[
        "是",
        "café",
        "cafe",
        "😀",
        "😁",
        "ß",
        "ss",
        "a\u00a0b",
        "\u202eevil",
        "x\u2028y",
    ],
    *[
        "None",
        "nan",
        "NA",
        "null",
        "missing",
        "IF",
        "01",
        "1",
        "2.5",
        "-3",
        "1e3",
        "a b",
    ],
]
AWKWARD_NAMES = [
    *[
        'size 6"',
        "it's",
        "back\\slash",
        "a`b",
        "a]b",
        "*/ x",
        "{{ n }}",
        "two words",
        "%d",
    ],
    *[
        "class",
        "select",
        "row",
        "str",
        "number",
        "2020",
        "年龄",
        "é",
        "µ",
        "x²",
        "a.b",
        "a_b",
    ],
    *[
        "__proto__",
        "constructor",
        "l",
        "-",
        "coding: latin-1",
        "new\nline",
        "and",
        "<i>",
    ],
]
AWKWARD_NUMBERS = [
    *[
        0.0,
        1.0,
        -1.0,
        0.1,
        0.3,
        0.30000000000000004,
        2.5,
        1e-7,
        3e-7,
        61.857957,
        61.857959,
    ],
    *[
        16777216.0,
        16777217.0,
        2.0**53,
        2.0**53 + 2,
        1e22,
        1e308,
        1.7e308,
        -1e308,
        5e-324,
    ],
    *[float("inf"), float("-inf")],
]


def absent(reason):
    """Skip for a user, who may not have every engine. CI must have them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_tool(name):
    places = [os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(places)) or absent(
        f"{name} is not installed"
    )


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return absent(f"the package {name} is not installed")


def frame_of(text):
    """A table of text cells, from CSV whose rows are parted by ` / `."""
    header, *rows = csv.reader(io.StringIO(text.replace(" / ", "\n")))
    return pd.DataFrame(rows, columns=header)


def tree_of(text, **flags):
    return id3gen.train(frame_of(text), **flags)


def chain(n):
    """x = 1..n with alternating labels, whose classic tree is n - 1 deep."""
    frame = pd.DataFrame(
        {"x": range(1, n + 1), "y": ["a", "b"] * (n // 2) + ["a"] * (n % 2)}
    )
    return id3gen.train(frame, method="classic")


def staircase(depth):
    """A tree that nests this deep in every target, since the gaps go the short way."""
    nodes, stats = [], Stats(3, (1, 1, 1))
    columns = Number("x", 0), Number("z", 1)
    for step in range(depth):
        cut, leaf, rest = step // 2 + 0.5, len(nodes) + 1, len(nodes) + 2
        branches = Branch(Interval(high=cut), leaf), Branch(Interval(low=cut), rest)
        nodes += [
            Node(None, stats, columns[step % 2], branches, leaf),
            Node("abc"[step % 3], stats),
        ]
    nodes.append(Node("abc"[depth % 3], stats))
    results = (Result("y", Classes(("a", "b", "c"))),)
    return id3gen.Tree(results, columns, (DecisionTree(numbered(nodes)),), "classic")


def noisy_frame(rows, seed=0):
    """Every kind of column, with gaps, and a label that no tree fits."""
    random = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).mask(random.random(rows) < 0.1)

    frame = pd.DataFrame(
        {
            "colour": with_gaps(random.choice(["red", "green", "blue", "grey"], rows)),
            "size": with_gaps(random.normal(size=rows).round(3)),
            "count": random.integers(0, 40, rows),
            "member": with_gaps(random.choice(["Yes", "No"], rows)),
            "doors": random.choice(["2", "3", "4", "5more"], rows),
            "senior": random.integers(0, 2, rows),
        }
    )
    signal = (frame["size"] > 0).astype(int) + frame.colour.isin(["red", "blue"])
    label = np.where(random.random(rows) < 0.5, signal, random.integers(0, 3, rows))
    return frame.assign(label=np.array(["low", "mid", "high"])[label])


def awkward_tree(names=AWKWARD_NAMES, values=AWKWARD_VALUES):
    """One tree that tests every awkward name, and has every awkward value as a label."""
    rows = [{names[0]: value, "out <&> */": value} for value in values]
    for place, name in enumerate(names[1:]):
        cells = [("p", "q"), ("1.5", "7"), ("yes", "no")][place % 3]
        rows += [
            {name: cell, "out <&> */": values[place + n]}
            for n, cell in enumerate(cells)
        ]
    frame = pd.DataFrame(rows)[[*names, "out <&> */"]]
    return id3gen.train(frame, "out <&> */", method="classic", category=names[0])


@st.composite
def trees(draw, names=AWKWARD_NAMES):
    """Trees trained on small tables of awkward names, values, numbers and gaps."""
    size = draw(st.integers(2, 30))
    header = draw(st.lists(st.sampled_from(names), min_size=2, max_size=5, unique=True))
    pools = {
        "category": st.sampled_from(AWKWARD_VALUES),
        "number": st.sampled_from(AWKWARD_NUMBERS) | st.floats(allow_nan=False),
        "boolean": st.sampled_from(["yes", "No", "YES", " no", "y"]),
    }
    columns, flags = {}, {"category": [header[-1]], "number": []}
    for name in header[:-1]:
        kind = draw(st.sampled_from(list(pools)))
        pool = draw(st.lists(pools[kind] | st.none(), min_size=2, max_size=6))
        columns[name] = draw(
            st.lists(st.sampled_from(pool), min_size=size, max_size=size)
        )
        flags.get(kind, []).append(name)
    labels = draw(
        st.sampled_from([["a", "b"], [0, 2, -7], ["O'Hare", "end\\", "是", "01"]])
    )
    columns[header[-1]] = draw(
        st.lists(st.sampled_from(labels), min_size=size, max_size=size)
    )
    method = draw(st.sampled_from(["classic", "classic", "pruned"]))
    missing = draw(st.sampled_from([[], [], ["1", "n/k"]]))
    return id3gen.train(
        pd.DataFrame(columns), header[-1], method=method, missing=missing, **flags
    )


def reports(tree, target, text=None, database=None, **flags):
    # test_awkward_cells.py tries awkward cells on every target, at a query for each kind.
    verifier = Verifier(tree, adds_awkward_cells=False)
    return verifier.check(target, Style.of(flags), text, database)


def assert_agrees(tree, target, text=None, database=None, all_leaves=False, **flags):
    """Run the real artifact on rows derived from the tree."""
    for report in reports(tree, target, text, database, **flags):
        if report.not_run:
            absent(report.not_run)
        assert report.passed, (report.title, report.failure, report.examples)
        assert not all_leaves or report.leaves == report.all_leaves


def module_of(tree, **flags):
    namespace = {}
    exec(id3gen.compile(tree, "python", **flags), namespace)  # noqa: S102
    return namespace
