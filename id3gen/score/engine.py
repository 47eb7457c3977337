"""Filling a tally by GROUP BY queries, so that the rows stay in their database.

Artifacts match categories exactly, and files are tidied. So each column's distinct
values are read in Python, and the tree's SQL is written for the spellings that are there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from id3gen.arrays import Array
from id3gen.databases.connections import Relation
from id3gen.databases.sampling import read_query
from id3gen.errors import Id3genError
from id3gen.model.categories import Category
from id3gen.model.cells import MISSING_NUMBER
from id3gen.model.column import Column, DatabaseType, Profile
from id3gen.model.conditions import Condition
from id3gen.model.model import Model
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Label
from id3gen.options import Weighting
from id3gen.read.arrays import to_numpy
from id3gen.read.source import Batch
from id3gen.schema.apply import ColumnCounts, InputReader, TestLabels, position_of
from id3gen.score.tally import Request, Tally, Values, marks, training_mean
from id3gen.targets.sql.cells import Scope
from id3gen.targets.sql.conditions import ConditionWriter
from id3gen.targets.sql.dialect import BREAK, Storage, stored_as
from id3gen.targets.sql.dialects import DIALECTS
from id3gen.targets.sql.expressions import Expressions, literal

_BUCKETS = 256
# Four are usual. A bucket still open after these is narrower than a profile can show.
_MOST_CUTS = 12
# More than the rows that a profile keeps clear of at each end.
_END_ROWS = 8
_HUGE = 1e300

ALWAYS = "1 = 1"


def when(condition: str, value: str) -> str:
    """The value where the condition holds, and else 0."""
    return (
        value
        if condition == ALWAYS
        else f"CASE WHEN {condition} THEN {value} ELSE 0 END"
    )


class NotInSql(Exception):
    """SQL cannot do what reading a file does. The text says why."""


class EngineRows:
    """A SELECT that gains a column, under a name of its own, for each that is added."""

    def __init__(self, relation: Relation, request: Request) -> None:
        self.database, self._table, _ = relation
        self.source = request.named(read_query(relation))
        self.dialect = DIALECTS[self.database.dialect]
        self._models, self.missing = request.models, request.reading.missing
        self.parses_text = False
        """Whether the SQL reads any number or date from text."""
        self._items: dict[str, str] = {}

    def alias(self, item: str) -> str:
        return self._items.setdefault(item, f"c{len(self._items)}")

    @property
    def sql(self) -> str:
        items = ", ".join(f"{item} AS {alias}" for item, alias in self._items.items())
        return f"(SELECT {items or '1 AS c'} FROM {self._table}) AS cells"

    def _position(self, name: str) -> int:
        users = (m for m in self._models if any(c.name == name for c in m.inputs))
        return position_of(name, self.source, next(users, self._models[0]))

    def kind(self, name: str) -> DatabaseType | None:
        return self.source.database_type(self._position(name))

    def holds_text(self, name: str) -> bool:
        storage = stored_as(self.kind(name))
        return storage in ("text", "collated", "enum", "other", "unknown")

    def _header(self, name: str) -> str:
        return self.source.header[self._position(name)]

    def raw(self, name: str) -> str:
        return self.alias(self.database.quote(self._header(name)))

    def _value(self, name: str) -> str:
        return self.database.value(self._header(name), self.kind(name))

    def exact(self, name: str) -> str:
        return self.alias(self._value(name))

    def text(self, name: str) -> str:
        return self.alias(self._as_text(self._value(name)))

    def _as_text(self, value: str) -> str:
        return self.dialect.text.cast.format(x=f"({value})")

    def fetch(self, select: str) -> list[Sequence[Any]]:
        return self.database.rows(select.replace(BREAK, "\n"))

    def distinct(
        self, name: str, sums: Sequence[str], where: str = ALWAYS
    ) -> Iterator[tuple[Batch, list[str], list[Array]]]:
        """A column's distinct cells, the engine's own text for each, and sums over each."""
        value = self.exact(name)
        items = [value, self._as_text(value), *(f"SUM({item}) * 1e0" for item in sums)]
        select = (
            f"SELECT {', '.join(items)} FROM {self.sql} WHERE {where} GROUP BY {value}"
        )
        kinds = [self.kind(name), *[None] * (1 + len(sums))]
        for cells, texts, *rest in self.database.fetch_cells(
            select.replace(BREAK, "\n"), kinds
        ):
            numbers = [c.spread(to_numpy(c.values.cast("float64"))) for c in rest]
            written = texts.texts().to_pylist()
            batch = Batch([cells], cells.n_rows, numbers[0])
            yield batch, [written[place] for place in texts.places()], numbers


class Writer(ConditionWriter):
    """Conditions and values over those rows."""

    def __init__(self, rows: EngineRows) -> None:
        super().__init__(Scope(rows.dialect))
        self.rows = rows

    def add_ordered(self, column: Column) -> None:
        rows, name = self.rows, column.name
        rows.parses_text |= rows.holds_text(name)
        missing = (*column.missing, *rows.missing)
        # The table may have any of the markers, whichever training had.
        column = replace(column, missing=missing, gaps=(*MISSING_NUMBER, *missing))
        storage = stored_as(rows.kind(name))
        is_time = storage in ("date", "timestamp", "instant")  # It may be infinite.
        self.add(column, rows.exact(name) if is_time else rows.raw(name), storage)

    def add_category(
        self, name: str, values: Sequence[str], coded: Sequence[tuple[str, int]]
    ) -> None:
        """A column of text, in which these texts have the values at these places."""
        codes, texts = dict(coded), defaultdict(list)
        if len(set(coded)) > len(codes):
            raise NotInSql(f"different values of {name!r} have the same text")
        for text, code in sorted(codes.items()):
            texts[code].append(text)
        spellings = {value: tuple(texts[n]) for n, value in enumerate(values)}
        storage: Storage = "collated" if self.dialect.text.exact_ascii else "text"
        self.add(Category(name, spellings=spellings), self.rows.text(name), storage)

    def has(self, column: Column, value: str) -> str:
        return " AND ".join(self.terms([Condition(column, frozenset([value]))]))

    def per_leaf(self, model: Model, item: Callable[[int], object]) -> str:
        """A CASE that gives the item of each row's leaf."""
        try:
            expressions = Expressions(model, self)
            return expressions.per_leaf(lambda leaf: literal(item(leaf), self.dialect))
        except Id3genError as error:
            raise NotInSql("the model is too large for its SQL") from error


def landmarks(table: EngineRows, rows: str) -> tuple[Array, Array]:
    """A few values with counts, whose profile is that of the `n` rows at each `x`.

    Nothing is sorted: rows are counted in buckets, and the few that hold a quantile are
    cut again.
    """

    def counted(bucket: str) -> Array:
        """The lowest value, the highest and the rows of each bucket."""
        keyed = f"(SELECT x, n, {bucket} AS b FROM {rows} WHERE n > 0) AS keyed"
        select = f"SELECT MIN(x), MAX(x), SUM(n) FROM {keyed} WHERE b >= 0 GROUP BY b"
        return np.array(table.fetch(select), np.float64).reshape(-1, 3)

    buckets = counted(
        f"CASE WHEN x < {-_HUGE} THEN 0 WHEN x <= {_HUGE} THEN 1 WHEN x > 0 THEN 2 END"
    )
    for cuts in range(_MOST_CUTS + 1):
        buckets = buckets[buckets[:, 0].argsort()]
        is_open = _holds_landmark(buckets)
        if cuts == _MOST_CUTS or not is_open.any():
            break
        arms = (
            f"WHEN x BETWEEN {low:.17e} AND {high:.17e} THEN {2 * _BUCKETS * place}"
            f" + ROUND((x - ({low:.17e})) / {high - low:.17e} * {_BUCKETS})"
            for place, (low, high, _) in enumerate(buckets[is_open])
        )
        buckets = np.vstack([buckets[~is_open], counted(f"CASE {' '.join(arms)} END")])
    return buckets[:, 1], buckets[:, 2]


def _holds_landmark(buckets: Array) -> Array:
    """Which buckets have several values, and among them a quantile or one of the ends."""
    lows, highs, counts = buckets.T
    upto, total = counts.cumsum(), counts.sum()
    near = (upto - counts <= _END_ROWS) | (upto >= total - _END_ROWS)
    for level in Profile.QUANTILES:
        near |= (upto - counts - 1 <= level * total) & (level * total <= upto + 1)
    return np.asarray(near & (lows < highs) & (-_HUGE <= lows) & (highs <= _HUGE))


class EngineLabels:
    """A row's label and weights as SQL.

    If the request leaves the label unread, every row counts once and weighs nothing.
    """

    def __init__(self, request: Request, rows: EngineRows) -> None:
        self.count, self.weight = "1", "0"
        self.amount: str | None = None
        self.keys = ["''"]
        """What groups rows by their class. The first gives a key of `places`."""
        self.places: dict[str, int] = {}
        self.mistakes: dict[str, str] = {}
        """For each column of weights, a condition that no row may meet."""
        self.classes: Sequence[Label] = ()
        self.notes: list[str] = []
        if request.weighting and request.labels_in(rows.source):
            model, writer = request.models[0], Writer(rows)
            reader = TestLabels(model, rows.source, request.reading, Weighting())
            read = self._read_classes if model.classes else self._read_amounts
            self._weigh(writer, request.weighting, read(model, writer, reader))
            self.classes, self.notes = reader.classes, reader.notes()

    @property
    def kept(self) -> str:
        """What a row counts for if it has a label and weighs something."""
        return when(f"{self.weight} > 0", self.count)

    def _read_classes(self, model: Model, writer: Writer, reader: TestLabels) -> str:
        """Returns the condition that a row has a label, as the next method does."""
        name, rows = model.label, writer.rows
        for batch, texts, _ in rows.distinct(name, ["1"]):
            self.places |= zip(texts, reader.read(batch, [0]).labels.tolist())
        # The text alone would group by MySQL's collation.
        self.keys = [rows.text(name), rows.exact(name)]
        if -1 not in self.places.values():
            return ALWAYS
        coded = [(text, int(place < 0)) for text, place in self.places.items()]
        writer.add_category(name, ["known"], coded)
        return writer.has(writer.cells[name].column, "known")

    def _read_amounts(self, model: Model, writer: Writer, reader: TestLabels) -> str:
        name, objective = model.label, model.objective
        assert isinstance(objective, Amounts)
        writer.add_ordered(column := Number(name, format=objective.format))
        self.amount = writer.value(column)
        known = f"ABS({self.amount}) < 1e308"
        others = list(writer.rows.distinct(name, ["1"], f"{when(known, '1')} = 0"))
        if any(reader.read(batch, [0]).known.any() for batch, *_ in others):
            raise NotInSql(f"its SQL cannot read every cell of {name!r}")
        return known if others else ALWAYS

    def _weigh(self, writer: Writer, weighting: Weighting, known: str) -> None:
        factors = []
        for name in filter(None, (weighting.count, weighting.weight)):
            writer.add_ordered(column := Number(name))
            factors.append(value := writer.value(column))
            is_fit = when(f"{value} BETWEEN 0 AND 1e15", "1")
            self.mistakes[name] = f"{known} AND {is_fit} = 0"
        if weighting.count:
            self.count = when(known, factors[0])
        self.weight = when(known, " * ".join(factors) or "1")


class Aggregation:
    """The queries for one tally."""

    def __init__(self, request: Request, rows: EngineRows) -> None:
        self.request, self.rows = request, rows
        self.labels = EngineLabels(request, rows)
        self.columns: dict[str, ColumnCounts] = {}
        self._readers: list[InputReader] = []
        self.tally = Tally(request.models, self.labels.classes, self.columns)

    def run(self) -> Tally:
        request, tally = self.request, self.tally
        writers = [self._read_inputs(model) for model in request.models]
        self._count_leaves(writers)
        if request.keeps_values and len(tally.labelled().labels):
            for column in request.models[0].columns:
                if column.name not in tally.values:
                    tally.values[column.name] = [self._values(writers[0], column)]
        tally.take_notes(self._readers)
        tally.notes += self.labels.notes
        return tally

    def _read_inputs(self, model: Model) -> Writer:
        writer = Writer(self.rows)
        reader = InputReader(model, self.rows.source, self.request.reading)
        self._readers.append(reader)
        for column in model.inputs:
            read = self._read_ordered if column.is_numeric else self._read_category
            read(column, reader, writer)
            self.columns.setdefault(column.name, reader.tallies[column.name])
        return writer

    def _read_category(
        self, column: Column, reader: InputReader, writer: Writer
    ) -> None:
        name, keeps_values = column.name, self.request.keeps_values
        sums = [self.labels.count, *[self.labels.kept] * keeps_values]
        coded: list[tuple[str, int]] = []
        for batch, texts, counts in self.rows.distinct(name, sums):
            codes = reader.read_column(column, batch.columns[0], batch.repeats)
            coded += zip(texts, codes.tolist())
            if keeps_values:
                self.tally.values[name].append(Values(codes, counts[1]))
        writer.add_category(name, list(column.spellings), coded)

    def _read_ordered(
        self, column: Column, reader: InputReader, writer: Writer
    ) -> None:
        """Text that the SQL takes for missing may be a mistake, or a value to Python."""
        writer.add_ordered(column)
        if self.rows.holds_text(name := column.name):
            unread = f"{writer.value(column)} IS NULL"
            for batch, *_ in self.rows.distinct(name, [self.labels.count], unread):
                if not np.isnan(
                    reader.read_column(column, batch.columns[0], batch.repeats)
                ).all():
                    raise NotInSql(f"its SQL cannot read every cell of {name!r}")

    def _count_leaves(self, writers: list[Writer]) -> None:
        """The one query that runs the trees. It counts for the ordered columns too."""
        model, labels = self.request.models[0], self.labels
        values = {c.name: writers[0].value(c) for c in model.columns if c.is_numeric}
        ordered = [column.name for column in model.inputs if column.is_numeric]
        marked = marks(model)
        watched = [f"{values[name]} IS NULL" for name in ordered]
        for name, own in marked.items():
            watched += (f"{values[name]} <= {mark:.17e}" for mark in own)
            watched.append(f"{values[name]} IS NOT NULL")
        extras = [when(condition, labels.count) for condition in watched]
        extras += (when(mistake, "1") for mistake in labels.mistakes.values())
        terms = [labels.count, labels.weight, *self._amount_terms(writers)]
        leaves = [w.per_leaf(m, int) for w, m in zip(writers, self.request.models)]
        is_kept = when(f"{labels.weight} > 0", "1")

        keys, sums = self._grouped([*leaves, is_kept, *labels.keys], terms + extras)
        totals = iter(sums[len(terms) :].sum(axis=1).tolist())
        for name in ordered:
            self.columns[name] = ColumnCounts(sums[0].sum(), missing=next(totals))
        for name, own in marked.items():
            self.tally.below[name] = np.fromiter(totals, float, len(own) + 1)
        for name, wrong in zip(labels.mistakes, totals):
            if wrong:
                where = self.rows.source.place(0, name)
                raise Id3genError(f"{where}: a weight must be a number from 0 to 1e15.")
        reached, (kept, texts, *_) = keys[: len(leaves)], keys[len(leaves) :]
        if None in reached:
            raise NotInSql("the model's SQL cannot read every row")
        places = np.where(kept, [labels.places.get(text, 0) for text in texts], -1)
        self.tally.add(list(reached.astype(np.intp)), places, list(sums[: len(terms)]))

    def _amount_terms(self, writers: list[Writer]) -> list[str]:
        """In the order of `Groups`."""
        if (amount := self.labels.amount) is None:
            return []
        answers = map(_amounts, writers, self.request.models)
        mean = training_mean(self.request.models[0]) or 0
        errors = [f"({amount} - ({answer}))" for answer in (*answers, f"{mean:.17e}")]
        terms = [errors[0], f"POWER({errors[0]}, 2)", *(f"ABS{e}" for e in errors)]
        return [f"{self.labels.weight} * {term}" for term in terms]

    def _grouped(self, keys: list[str], terms: list[str]) -> tuple[Array, Array]:
        """Each key's value in every group, and each term's sum."""
        named = [f"{item} AS k{n}" for n, item in enumerate(keys + terms)]
        groups = ", ".join(f"k{n}" for n in range(len(keys)))
        sums = ", ".join(f"SUM(k{n})" for n in range(len(keys), len(named)))
        scored = f"(SELECT {', '.join(named)} FROM {self.rows.sql}) AS scored"
        select = f"SELECT {groups}, {sums} FROM {scored} GROUP BY {groups}"
        found = np.array(self.rows.fetch(select), object).reshape(-1, len(named))
        return found.T[: len(keys)], np.nan_to_num(found.T[len(keys) :].astype(float))

    def _values(self, writer: Writer, column: Column) -> Values:
        """The labelled rows of a column, in a few values that have the same profile."""
        kept = self.labels.kept
        if column.is_numeric:
            items = f"{writer.value(column)} AS x, {kept} AS n"
            rows = f"(SELECT {items} FROM {self.rows.sql}) AS kept"
            values, counts = landmarks(self.rows, rows)
            values = np.append(values, np.nan)
        else:
            tests = (writer.has(column, value) for value in column.spellings)
            counts = self._grouped(["0"], [when(test, kept) for test in tests])[1][:, 0]
            values = np.arange(len(counts) + 1)
        missing = max(self.tally.labelled().rows.sum() - counts.sum(), 0)
        return Values(values, np.append(counts, missing))


def _amounts(writer: Writer, model: Model) -> str:
    return writer.per_leaf(model, lambda leaf: model.part.nodes[leaf].answer or 0.0)
