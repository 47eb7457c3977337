"""Every route gives an awkward cell the answer that `predict` gives it, or else fails."""

import math
from dataclasses import replace
from datetime import date
from functools import cache

import pandas as pd
import pytest
from hypothesis import settings
from sql_support import ENGINES, Engine
from support import absent

import id3gen
from id3gen.model import storage
from id3gen.model.building import build, with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Interval
from id3gen.model.date_formats import DateFormat
from id3gen.model.dates import Date, Derived, day_number
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Classes
from id3gen.model.parts import Branch, Node
from id3gen.options import Style
from id3gen.targets.code.languages import LANGUAGES
from id3gen.verify.awkward_rows import awkward_cases
from id3gen.verify.verifier import Verifier

DAYS = [day_number(date(2024, 3, day)) for day in (4, 14)]
HOURS = [2.0, 5.0, 12.0, 21.0]
YES_NO = {"no": FALSE_WORDS, "yes": TRUE_WORDS}


def named(name, *values, **fields):
    """A column, and its tests: here one for each value."""
    spellings = {v: (v, f"{v}.0") if v.isdecimal() else (v,) for v in values}
    return each_value(Category(name, spellings=spellings, **fields))


def each_value(column):
    return [column], [frozenset([value]) for value in column.spellings]


def cut(column, cuts):
    ends = [-math.inf, *cuts, math.inf]
    return [column], list(map(Interval, ends, ends[1:]))


def hours(name, **fields):
    columns, tests = cut(Derived.by("hour", name), HOURS)
    return [Date(name, has_times=True, **fields), *columns], tests


GROUPS = {
    "categories": [
        named("plan", "Gold", "one year", "12"),
        named("place", "Café", "其他（新）", "Straße"),
        named("band", "<=30", "31-40", ">40", refuses_numbers=True),
        named("doors", "2", "4", "5more", refuses_numbers=True),
        each_value(Boolean("member", spellings=YES_NO)),
        each_value(with_blank(Boolean("asked", spellings=YES_NO, gaps=("",)))),
        each_value(
            Boolean(
                "senior",
                spellings={"0": FALSE_WORDS, "1": TRUE_WORDS},
                refuses_numbers=True,
            )
        ),
    ],
    "numbers": [
        cut(Number("score", missing=("-999", "n/k"), gaps=("", "n/k")), [-5.0, 18.5]),
        cut(Number("income", format=NumberFormat(".", ",", "$")), [0.0, 5100.0]),
        cut(Number("Umsatz", format=NumberFormat(",", ".", "", " €")), [2.5, 4000.0]),
    ],
    "dates": [
        cut(Date("signup"), DAYS),
        cut(Date("ends", missing=("9999-12-31",), gaps=("9999-12-31",)), DAYS),
        cut(Date("seen", format=DateFormat("%d/%m/%Y"), missing=("01/01/1900",)), DAYS),
        hours("paid"),
    ],
    "utc": [hours("sent", zone="UTC")],
    "zone": [hours("opened", zone="Asia/Shanghai")],
    "imported": [
        named("grade", "Gold", "Tin", matches_exactly=True),
        named("code", "1", "2", matches_exactly=True, holds_codes=True),
        each_value(Boolean("flag", spellings=YES_NO, matches_exactly=True)),
    ],
}
# An engine that fails a whole query takes one for each kind of cell, so it gets these few.
GROUPS["few"] = [GROUPS["numbers"][0], GROUPS["dates"][3]]
TRAINED = ("categories", "numbers", "dates")


@cache
def model_of(*groups):
    """A tree in which `which` chooses a column, and each of its tests has its own answer."""
    subjects = [subject for group in groups for subject in GROUPS[group]]
    (which,), choices = cut(Number("which"), [n + 0.5 for n in range(len(subjects))])
    branches = tuple(Branch(test, n) for n, test in enumerate(choices, start=1))
    nodes = [Node(None, None, which, branches, len(choices))]
    nodes += [Node(0)] * len(choices)

    columns = [which]
    for index, (own, tests) in enumerate(subjects, start=1):
        columns += own
        first = len(nodes)
        branches = tuple(Branch(test, first + n) for n, test in enumerate(tests))
        nodes[index] = Node(None, None, own[-1], branches, first + len(tests))
        nodes += [Node(first + n) for n in range(len(tests) + 1)]

    classes = Classes(tuple(range(len(nodes))))
    model = build("y", classes, columns, nodes, "table")
    placed = [replace(c, position=n) for n, c in enumerate(model.columns)]
    saved = storage.dumps(model.with_columns(placed))
    return id3gen.Tree.of(storage.loads(saved, "a built model"))


@cache
def verifier_of(*groups):
    return Verifier(model_of(*groups))


def assert_reads_alike(groups, target, database=None, **flags):
    for report in verifier_of(*groups).check(target, Style.of(flags), None, database):
        if report.not_run:
            absent(report.not_run)
        assert report.passed, str(report)


def answer_or_none(predict, given):
    try:
        return predict(given)
    except id3gen.Id3genError:
        return None


@pytest.mark.filterwarnings("ignore::id3gen.Id3genWarning")
@pytest.mark.parametrize("group", [*TRAINED, "utc", "zone", "imported"])
def test_the_interpreter_and_the_column_router(group):
    model = model_of(group)
    cases = awkward_cases(model, verifier_of(group).probes)
    columns = {case.awkward.rpartition(" in ")[2] for case in cases}
    assert columns >= {repr(c.name) for c in model.inputs if c.name != "which"}

    for case in cases:
        assert answer_or_none(model.predict_one, case.row) in (case.rule.label, None)
    for case in {case.awkward: case for case in cases}.values():
        frame = pd.DataFrame([case.row], dtype=object)
        answers = answer_or_none(model.predict, frame)
        assert answers is None or list(answers) == [case.rule.label], case


@pytest.mark.parametrize(
    "target",
    [
        pytest.param(name, marks=() if name == "python" else pytest.mark.slow)
        for name in [*LANGUAGES, "pmml"]
    ],
)
@pytest.mark.parametrize(
    "groups", [(*TRAINED, "utc", "zone"), ("imported",)], ids=["trained", "imported"]
)
def test_code_and_pmml(target, groups):
    assert_reads_alike(groups, target)


@pytest.mark.slow
@pytest.mark.parametrize(
    "groups", [("categories", "numbers"), ("dates",), ("utc", "zone")], ids="-".join
)
def test_excel(groups):
    assert_reads_alike(groups, "excel")


@pytest.mark.parametrize("untyped", [False, True], ids=["typed", "untyped"])
def test_sqlite(untyped):
    assert_reads_alike((*TRAINED, "utc"), "sql", dialect="sqlite", untyped=untyped)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sqlite and duckdb", "postgres"])
def test_portable_sql(request, name):
    url = request.getfixturevalue(name) if name == "postgres" else None
    for group in groups_for_engines():
        assert_reads_alike([group], "sql", url)


@pytest.mark.slow
@pytest.mark.parametrize("untyped", [False, True], ids=["typed", "untyped"])
@pytest.mark.parametrize("name", [name for name in ENGINES if name != "sqlite"])
def test_dialects(request, name, untyped):
    engine = Engine(request, name)
    groups = groups_for_engines()
    if name in ("duckdb", "postgres", "spark", "bigquery") and not untyped:
        groups.append("zone")  # The others refuse such a model.
    for group in groups:
        flags = {"dialect": engine.dialect, "untyped": untyped}
        assert_reads_alike([group], "sql", engine.url, **flags)


def groups_for_engines():
    """`pytest --hypothesis-profile long` tries every column on every engine."""
    is_long = settings().max_examples > settings.get_profile("seeded").max_examples
    return list(TRAINED) if is_long else ["categories", "few"]
