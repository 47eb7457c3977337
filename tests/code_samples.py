"""Trees that try the corners of generated code."""

import math
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import pairwise
from random import Random

from models import OBJECTIVES, random_list, random_model, random_sum, showcase_models
from support import AWKWARD_NUMBERS, CHURN, awkward_tree, staircase, tree_of

import id3gen
from id3gen.model.building import build, with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Interval
from id3gen.model.conditions import Condition
from id3gen.model.date_formats import DateFormat
from id3gen.model.dates import Date, Derived, day_number
from id3gen.model.model import Result
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import Branch, DecisionTree, Node, RuleList
from id3gen.model.sums import Sum

CHURN_TREE = id3gen.train(CHURN)
MARKED = "x,c,b,y / 1,2,no,3000000000 / -9,2,no,5 / 1,x,no,7 / 1,x,yes,8 / 4,x,yes,9"


def tree_with(columns, nodes):
    labels = tuple(sorted({node.answer for node in nodes} - {None}))
    return id3gen.Tree.of(build("y", Classes(labels), columns, nodes, "imported"))


def stump(column, test):
    """`yes` if the column passes the test, and `no` for all else."""
    branches = [Branch(test, 1)]
    if isinstance(test, Interval):
        branches.append(Branch(Interval(low=test.high), 2))
    root = Node(None, None, column, tuple(branches), 2)
    return tree_with([column], [root, Node("yes"), Node("no")])


def fan(column, tests, *sources):
    """Another answer for each test, and one more for the rest."""
    branches = tuple(Branch(test, n) for n, test in enumerate(tests, start=1))
    leaves = [Node(f"r{n}") for n in range(len(tests) + 1)]
    return tree_with(
        [*sources, column], [Node(None, None, column, branches, len(leaves)), *leaves]
    )


def bands(column, cuts, *sources):
    ends = [-math.inf, *cuts, math.inf]
    return fan(column, [Interval(*pair) for pair in pairwise(ends)], *sources)


def bushy(leaves, gaps=False):
    """A tree of just this many leaves on x0 to x3, which are between 0 and 1."""
    random, columns = Random(0), [Number(f"x{n}", n) for n in range(4)]
    nodes, boxes = [], [[(0, 1000)] * 4]
    for index, box in enumerate(boxes):
        if len(boxes) == 2 * leaves - 1:
            answer = "abcd"[index % 2 * 2 + random.randrange(2)]
            nodes.append(Node(None if gaps and answer == "d" else answer))
            continue
        n = max(range(4), key=lambda n, box=box: box[n][1] - box[n][0])
        (low, high), first = box[n], len(boxes)
        cut = round(low + (high - low) * random.uniform(0.4, 0.6))
        boxes += ([*box[:n], part, *box[n + 1 :]] for part in ((low, cut), (cut, high)))
        tests = Interval(high=cut / 1000), Interval(low=cut / 1000)
        branches = tuple(Branch(test, first + n) for n, test in enumerate(tests))
        nodes.append(
            Node(None, None, columns[n], branches, first + random.randrange(2))
        )
    return tree_with(columns, nodes)


@cache
def small_trees():
    member = with_blank(Boolean("member", 0, {"No": FALSE_WORDS, "Yes": TRUE_WORDS}))
    no_one = Boolean("b", 0, {"No": FALSE_WORDS, "Yes": TRUE_WORDS[:4]}, missing=("1",))
    return [
        tree_of(MARKED, method="classic", missing=["-9", "-"], category=["c", "y"]),
        tree_of("c,y / p,a / p,b"),
        *(tree_of(f"c,y / {c}") for c in ("p,0 / q,1", "no,a / yes,b", "1,a / ,b")),
        *(
            fan(member, [frozenset({v}) for v in vs])
            for vs in (["No", "", "Yes"], [""])
        ),
        stump(member, frozenset({"No", "", "Yes"})),
        stump(no_one, frozenset({"Yes"})),
        staircase(45),
    ]


@cache
def awkward_trees():
    cuts = sorted(filter(math.isfinite, AWKWARD_NUMBERS))
    taken = (
        "row cells cases answer data date math time day Row classes predict_is tree0"
    )
    names = [*taken.split(), "to string", "found", "err", "part 1", "explanation"]
    values = {"p": ("p",), "q": ("q",)}
    columns = [Category(name, n, values) for n, name in enumerate(names)]
    nodes = []
    for n, column in enumerate(columns):
        branch = Branch(frozenset({"p"}), 2 * n + 1)
        nodes += [Node(None, None, column, (branch,), 2 * n + 2), Node(f"r{n}")]
    clashing = tree_with(columns, [*nodes, Node("rest")])
    return [awkward_tree(), bands(Number("x"), cuts), clashing]


def formatted():
    marks = [(",", ""), (",", "\u00a0"), (".", "'", "Fr. "), (".", "", "", "%")]
    return [
        bands(Number("x", format=NumberFormat(*form)), [-1200.5, 4.0, 4000.0])
        for form in marks
    ]


def dated():
    days = date(1969, 12, 31), date(2000, 2, 29), date(2024, 11, 30)
    codes = ["%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%Y%m%d", "%Y年%m月%d日", "%d.%m.%Y"]
    columns = [Date("day", format=DateFormat(form)) for form in codes]
    columns.append(Date("day", missing=("9999-12-31", "1900-01-01", "never")))
    return [bands(column, map(day_number, days)) for column in columns]


@cache
def output_samples():
    """A model of each shape, with every output that it can give."""

    def of_classes(model, *outputs):
        probability = f"probability:{model.classes[-1]}"
        return model, ("label", *outputs, "confidence", probability)

    return [
        of_classes(random_model(4, splits=5, names=["signup", "plan"]), "rule"),
        (random_list(2, "record", rows=5), ("label", "rule", "row")),
        of_classes(random_sum(2, "logistic")),
        of_classes(random_sum(2, "softmax")),
    ]


@cache
def trusted():
    """Models for --trust-types, with every type of column and each shape."""
    moment = Date("at", has_times=True, zone="Asia/Shanghai")
    hour = bands(Derived.by("hour", "at"), [5.0, 21.0], moment)
    shapes = corner_shapes()
    return [
        *showcase_models()[:3],
        *small_trees()[:7],
        dated()[-1],
        hour,
        random_sum(2, "logistic"),
        *(shapes[place] for place in (0, 5, 6)),
    ]


def long_list(rows):
    """A list on the columns of `bushy`, in which no two rows share a threshold."""
    random, columns = Random(0), tuple(Number(f"x{n}", n) for n in range(4))

    def condition(column):
        low = round(random.random(), 6)
        return Condition(column, Interval(low, round(low + 0.1, 6)))

    conditions = (tuple(map(condition, random.sample(columns, 3))) for _ in range(rows))
    nodes = (
        Node(row + 0.25, rule=row - 1, source_row=row) for row in range(2, rows + 3)
    )
    part = RuleList(tuple(conditions), tuple(nodes))
    return id3gen.Tree((Result("y", Amounts()),), columns, (part,), "table")


def forest(trees, leaves):
    """A sum on the columns of `bushy`, in which no two leaves add the same."""
    random, first = Random(0), bushy(leaves)
    parts = (
        DecisionTree(
            tuple(
                n if n.column else replace(n, answer=random.gauss())
                for n in first.nodes
            )
        )
        for _ in range(trees)
    )
    results = (Result("y", Classes(("a", "b"))),)
    return id3gen.Tree(
        results, first.columns, tuple(parts), "imported", Sum("logistic")
    )


@cache
def corner_shapes():
    """Sums with gaps or no tests, and records with blanks and awkward names."""

    def with_gap(model):
        *parts, last = model.parts
        nodes = (*last.nodes[:-1], replace(last.nodes[-1], answer=None))
        return replace(model, parts=(*parts, replace(last, nodes=nodes)))

    kinds = {
        "answer": "integers",
        "价格 */": "amounts",
        "class": "text",
        "__proto__": "booleans",
    }
    results = tuple(Result(name, OBJECTIVES[kind]) for name, kind in kinds.items())
    records = [(-7, 0.1, "low", True), (None,) * 4, (2, 3.0, "O'Hare", False)]

    def with_records(model):
        nodes = tuple(
            n if n.answer is None else replace(n, answer=records[place % 3])
            for place, n in enumerate(model.part.nodes)
        )
        return replace(
            model, results=results, parts=(replace(model.part, nodes=nodes),)
        )

    return [
        *(with_gap(random_sum(7, kind)) for kind in ("points", "softmax", "logistic")),
        random_sum(1, "exponential", splits=0),
        random_list(3, rows=0),
        random_list(4, "booleans", rows=12, names=["member", "senior", "plan"]),
        with_records(random_list(5, rows=6)),
        with_records(random_model(2, form="written")),
    ]
