"""Models that are built, not trained, so that they cover every column type and answer."""

import math
from dataclasses import replace
from datetime import date
from random import Random

from hypothesis import strategies as st

import id3gen
from id3gen.model import storage
from id3gen.model.building import build, refusing_unseen, with_blank
from id3gen.model.categories import Boolean, Category
from id3gen.model.cells import FALSE_WORDS, TRUE_WORDS
from id3gen.model.column import Interval
from id3gen.model.conditions import NO_NUMBER, Condition
from id3gen.model.date_formats import DateFormat
from id3gen.model.dates import Date, Derived, day_number
from id3gen.model.model import Model, Result
from id3gen.model.numbers import Number, NumberFormat
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import Branch, Node, RuleList, Stats
from id3gen.model.sums import Sum

PLANS = {"basic": ("basic", "Basic"), "it's": ("it's",), "pro": ("pro",), "高": ("高",)}
DOORS = {"2": ("2", "2.0"), "4": ("4", "4.0"), "5more": ("5more",)}
NEW_YEAR = day_number(date(2022, 1, 1))
DAYS = [NEW_YEAR + days - 1 for days in (-400, 0, 59, 790)]

# Each column, with the thresholds that an ordered one may have.
COLUMNS = {
    Category("plan", 0, PLANS, typical="pro"): (),
    Category("doors", 1, DOORS, gaps=("",)): (),
    Boolean("member", 2, {"No": FALSE_WORDS, "Yes": TRUE_WORDS}, typical="No"): (),
    Boolean("senior", 3, {"0": FALSE_WORDS, "1": TRUE_WORDS}, typical="0"): (),
    Number("age", 4, typical=40.0, is_whole=True): (math.nextafter(18, 0), 25.0, 64.0),
    Number("score", 5, missing=("-999", "n/k"), gaps=("", "n/k")): (-1.5, 0.0, 0.35),
    Number("income", 6, format=NumberFormat(".", ",", "$")): (900.0, 5100.0),
    Number("Umsatz", 7, format=NumberFormat(",", ".", "", " €")): (2.5, 4000.0),
    Date("signup", 8, typical=NEW_YEAR): DAYS,
    Derived.by("weekday", "signup", position=8): (),
    Date("last login", 9, format=DateFormat("%d/%m/%Y"), gaps=("",)): DAYS,
    Derived.by("month", "last login", position=9): (),
    Derived.by("days", "last login", "today", position=9): (-1.0, 7.0, 30.0),
    Date("today", 10): (),
    Date("paid", 11, has_times=True): (),
    Derived.by("hour", "paid", position=11): (5.0, 12.0, 21.0),
}
OBJECTIVES = {
    "text": Classes(("high", "low", "O'Hare")),
    "two classes": Classes(("leaves", "stays"), positive=0),
    "integers": Classes((-7, 0, 2)),
    "booleans": Classes((False, True), positive=1),
    "amounts": Amounts(),
}
AMOUNTS = (-3.0, 0.0, 0.1, 19.99, 250000.0)
RECORD = {
    "tier": OBJECTIVES["text"],
    "price": Amounts(),
    "is free": OBJECTIVES["booleans"],
}
SUMS = {
    "amounts": ("amounts", Sum(base=(7.5,))),
    "points": ("amounts", Sum()),
    "exponential": ("amounts", Sum("exponential", (0.25,))),
    "logistic": ("two classes", Sum("logistic", (-0.5,), is_inclusive=True)),
    "share": ("booleans", Sum(divisor=4.0, cutoff=0.5)),
    "softmax": ("text", Sum("softmax", (0.1, 0.0, -0.3))),
    "forest": ("integers", Sum(base=(0.0, 0.0, 0.0), divisor=2.0)),
    "rate": ("amounts", Sum("logistic", (0.25,))),
    "one against the rest": ("text", Sum("logistic", (0.1, 0.0, -0.3))),
}
FORMS = ("trained", "unseen error", "written")


def random_model(seed, objective="text", form="trained", splits=12, names=None):
    """`written` has no statistics and some leaves with no answer. `names` limits the columns."""
    random, goal, is_written = Random(seed), OBJECTIVES[objective], form == "written"
    columns = [
        with_blank(c) if is_written and isinstance(c, Category) else c for c in COLUMNS
    ]
    # What each leaf may still be asked: thresholds, or values.
    choices = {
        c: list(cuts or c.spellings)
        for c, cuts in zip(columns, COLUMNS.values())
        if (cuts or c.spellings) and (names is None or c.name in names)
    }
    nodes, leaves = [Node()], {0: choices}
    unused = random.sample(list(choices), len(choices))
    for _ in range(splits):
        index = random.choice(sorted(leaves))
        left = leaves[index]
        usable = [c for c in left if len(left[c]) > (not c.is_numeric)]
        if not usable:
            continue
        column = next((c for c in unused if c in usable), random.choice(usable))
        unused = [c for c in unused if c != column]
        tests, parts = _split(random, column, left[column])
        first = len(nodes)
        branches = tuple(Branch(test, first + n) for n, test in enumerate(tests))
        otherwise = first + random.randrange(len(tests) + 1)
        if column.typical is not None and not is_written:
            otherwise = Node(branches=branches).follow(column.typical) or first
        parts += [[]] * (otherwise == first + len(tests))
        nodes[index] = Node(None, None, column, branches, otherwise)
        del leaves[index]
        for part in parts:
            leaves[len(nodes)] = left | {column: part}
            nodes.append(Node())
    for row, index in enumerate(leaves, start=2):
        nodes[index] = _leaf(random, goal, row if is_written else 0, len(leaves))
    if not is_written:
        _add_up(nodes, goal)
    model = build("y", goal, columns, nodes, "table" if is_written else "pruned")
    model = refusing_unseen(model) if form == "unseen error" else model
    return id3gen.Tree.of(storage.loads(storage.dumps(model), "a built model"))


def _split(random, column, choices):
    if not column.is_numeric:
        values, cut = random.sample(choices, len(choices)), random.randrange(
            1, len(choices)
        )
        parts = [values[:cut], values[cut:]]
        return [frozenset(part) for part in parts], parts
    place = random.randrange(len(choices))
    tests = [Interval(high=choices[place]), Interval(low=choices[place])]
    return tests, [choices[:place], choices[place + 1 :]]


def _leaf(random, goal, source_row, leaves):
    answer, rows = random.choice(goal.labels or AMOUNTS), random.randint(5, 90)
    if source_row:
        is_gap = leaves > 2 and source_row % 4 == 0
        return Node() if is_gap else Node(answer, source_row=source_row)
    if not goal.labels:
        return Node(answer, Stats(rows, (rows, rows * answer, rows * 2.5)))
    sums = tuple(rows if c == answer else random.randint(0, 4) for c in goal.labels)
    return Node(answer, Stats(sum(sums), sums))


def _add_up(nodes, goal):
    for index in reversed(range(len(nodes))):
        if children := [nodes[child].stats for child in nodes[index].children]:
            sums = [sum(parts) for parts in zip(*(stats.sums for stats in children))]
            if not goal.labels:
                sums[2] = sum(goal.loss(s.sums, goal.mean(sums)) for s in children)
            node, stats = nodes[index], Stats(
                sum(s.rows for s in children), tuple(sums)
            )
            nodes[index] = Node(None, stats, node.column, node.branches, node.otherwise)


def random_list(seed, objective="text", rows=10, names=None):
    """A written list, with negations, several ranges and tests for missing values.

    `objective` may be "record", for several results.
    """
    random = Random(seed)
    goals = RECORD if objective == "record" else {"y": OBJECTIVES[objective]}

    def answer():
        values = [random.choice(goal.labels or AMOUNTS) for goal in goals.values()]
        if len(values) == 1:
            return values[0]
        return (*values[:-1], values[-1] if random.random() < 0.8 else None)

    columns = [with_blank(c) if isinstance(c, Category) else c for c in COLUMNS]
    part = _rule_list(random, columns, names, rows, answer)
    results = tuple(Result(*pair) for pair in goals.items())
    return _saved(Model(results, tuple(columns), (part,), "table"))


def _rule_list(random, columns, names, rows, answer):
    cuts = dict(zip(columns, COLUMNS.values()))
    usable = [
        c for c in cuts if (cuts[c] or c.spellings) and (not names or c.name in names)
    ]
    conditions = []
    for _ in range(rows):
        chosen = random.sample(usable, min(random.randint(1, 3), len(usable)))
        chosen.sort(key=usable.index)
        conditions.append(tuple(_condition(random, c, cuts[c]) for c in chosen))
    nodes = [Node(answer(), source_row=row + 2) for row in range(rows + 1)]
    nodes[-1] = nodes[-1] if random.random() < 0.6 or not rows else Node()
    return RuleList(tuple(conditions), tuple(nodes))


def _condition(random, column, cuts):
    takes_missing = random.random() < 0.3
    if not column.is_numeric:
        values = list(column.spellings)
        chosen = random.sample(values, random.randrange(1, len(values)))
        return Condition(column, frozenset(chosen), takes_missing)
    edges = [-math.inf, *cuts, math.inf]
    ends = sorted(random.sample(edges, random.choice([2, 2, 2, 4])))
    first, *also = map(Interval, ends[::2], ends[1::2])
    if takes_missing and (first == Interval() or random.random() < 0.3):
        first, also = NO_NUMBER, []
    return Condition(column, first, takes_missing, tuple(also))


def random_sum(seed, kind="logistic", parts=4, splits=4, names=None):
    """A sum of trees, or for the kind "points" of written lists."""
    random, (objective, total) = Random(seed), SUMS[kind]
    is_share = total.link == "identity" and objective != "amounts"

    def addend():
        return round(random.random() if is_share else random.uniform(-2, 2), 3) + 0.0

    columns, found = list(COLUMNS), []
    if kind == "points":
        columns = [with_blank(c) if isinstance(c, Category) else c for c in COLUMNS]
    for place in range(parts):
        if kind == "points":
            part = _rule_list(random, columns, names, max(splits, 1), addend)
            nodes = [*part.nodes[:-1], Node(0.0)]
        else:
            part = random_model(
                seed + place, "amounts", splits=splits, names=names
            ).tree
            nodes = [
                replace(
                    n, stats=Stats(n.stats.rows), answer=None if n.column else addend()
                )
                for n in part.nodes
            ]
        found.append(replace(part, nodes=tuple(nodes), score=place % len(total.base)))
    results = (Result("y", OBJECTIVES[objective]),)
    method = "table" if kind == "points" else "imported"
    return _saved(Model(results, tuple(columns), tuple(found), method, total))


def _saved(model):
    return id3gen.Tree.of(storage.loads(storage.dumps(model.tidied()), "a built model"))


def shaped_models(names=None):
    """Lists and sums, as `models` gives trees."""
    seeds, names = st.integers(0, 10**6), st.just(names)
    goals = st.sampled_from([*OBJECTIVES, "record"])
    kinds, few = st.sampled_from(list(SUMS)), st.integers(1, 5)
    lists = st.builds(random_list, seeds, goals, st.integers(0, 10), names)
    return lists | st.builds(random_sum, seeds, kinds, few, st.integers(0, 5), names)


def showcase_shapes():
    """Lists and sums that between them have every kind of condition, result and link."""
    lists = enumerate(["text", "amounts", "record"])
    return [
        *(random_list(seed, objective, rows=16) for seed, objective in lists),
        *(random_sum(seed, kind) for seed, kind in enumerate(SUMS)),
    ]


def models(names=None):
    return st.builds(
        random_model,
        st.integers(0, 10**6),
        st.sampled_from(list(OBJECTIVES)),
        st.sampled_from(FORMS),
        st.integers(0, 14),
        st.just(names),
    )


def showcase_models():
    """A few large models that between them have every kind of column, answer and form."""
    return [
        random_model(seed, objective, FORMS[seed % len(FORMS)], splits=18)
        for seed, objective in enumerate([*OBJECTIVES, "amounts"])
    ]
