"""Filling a tally by GROUP BY queries, so that the rows stay in their database."""

from dataclasses import replace

import numpy as np

from id3gen.errors import Id3genError
from id3gen.model.column import Column, Profile
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts
from id3gen.model.tree import Model, Node
from id3gen.options import Weighting
from id3gen.read.arrays import Array
from id3gen.read.engines.base import Rows
from id3gen.schema import apply
from id3gen.schema.truth import TestLabels
from id3gen.score.batches import Request
from id3gen.score.drift import fences
from id3gen.score.engine_rows import EngineRows, NotInSql, Writer
from id3gen.score.routing import amounts_of
from id3gen.score.tally import Tally, Values, training_mean

# More than the rows that a profile keeps clear of at each end.
_END_ROWS = 10


def _when(condition: str, value: str) -> str:
    return f"CASE WHEN {condition} THEN {value} ELSE 0 END"


class Aggregation:
    """The queries for one tally. The SQL of a row's label and weights is kept here."""

    def __init__(self, request: Request, rows: EngineRows) -> None:
        self.request, self.rows = request, rows
        self.columns: dict[str, apply.Tally] = {}
        self.tally = Tally(request.models, columns=self.columns)
        self.label, self.count, self.weight = "NULL", "1", "0"
        self.checks: dict[str, str] = {}
        """For the columns of weights, a condition that no row may meet."""
        self.classes: dict[str, int] = {}
        """The class of each text in the label."""

    def run(self) -> Tally:
        request, tally = self.request, self.tally
        has_labels = request.labels_in(self.rows.source) is not None
        notes = self._read_labels() if has_labels else []
        writers = [self._read_inputs(model) for model in request.models]
        self._count_leaves(writers)
        wants_values = request.keeps_values and len(tally.labelled().labels)
        for column in request.models[0].columns if wants_values else ():
            if column.name not in tally.values:
                tally.values[column.name].append(self._values(writers[0], column))
        tally.notes = [*dict.fromkeys(tally.notes), *notes]
        tally.warnings = list(dict.fromkeys(tally.warnings))
        return tally

    @property
    def _kept(self) -> str:
        """What a row counts for if it is labelled and weighs something."""
        return _when(f"{self.weight} > 0", self.count)

    def _read_labels(self) -> list[str]:
        model, reading = self.request.models[0], self.request.reading
        name, weighting = model.label, self.request.weighting or Weighting()
        reader = TestLabels(model, self.rows.source, reading, Weighting())
        writer = Writer(
            self.rows, replace(model, columns=(), nodes=(Node(),)), reading.missing
        )
        if isinstance(model.objective, Amounts):
            writer.add_ordered(Number(name, format=model.objective.format))
            self.label = writer.value(name)
            known = f"{self.label} IS NOT NULL"
            for batch, *_ in self.rows.distinct(name, ["1"], f"{self.label} IS NULL"):
                if reader.read(batch, [0]).known.any():
                    raise NotInSql(f"its SQL cannot read every cell of {name!r}")
        else:
            for batch, texts, _ in self.rows.distinct(name, ["1"]):
                self.classes |= zip(texts, reader.read(batch, [0]).labels.tolist())
            coded = [(text, int(place < 0)) for text, place in self.classes.items()]
            writer.add_category(name, ["known"], coded)
            self.label = self.rows.text(name)
            known = writer.passes(name, frozenset(["known"]))
        factors = {}
        for column in filter(None, (weighting.count, weighting.weight)):
            writer.add_ordered(Number(column))
            factors[column] = value = writer.value(column)
            self.checks[column] = (
                f"{known} AND {_when(f'{value} BETWEEN 0 AND 1e15', '1')} = 0"
            )
        if weighting.count:
            self.count = _when(known, factors[weighting.count])
        self.weight = _when(known, " * ".join(factors.values()) or "1")
        self.tally.classes = reader.classes
        return reader.notes()

    def _read_inputs(self, model: Model) -> Writer:
        reading, is_first = self.request.reading, model is self.request.models[0]
        writer = Writer(self.rows, model, reading.missing)
        for column in model.inputs:
            name = column.name
            splits = tuple(n for n in model.nodes if n.column and n.column.name == name)
            alone = replace(model, columns=(column,), nodes=splits)
            reader = apply.InputReader(alone, self.rows.source, reading)
            if column.is_ordered:
                writer.add_ordered(column)
                self._check_text(writer, reader, name)
            else:
                coded: list[tuple[str, int]] = []
                sums = [self.count, *[self._kept] * self.request.keeps_values]
                for batch, texts, counts in self.rows.distinct(name, sums):
                    codes = reader.read(batch, [0])[name]
                    coded += zip(texts, codes.tolist())
                    if self.request.keeps_values:
                        self.tally.values[name].append(Values(codes, counts[1]))
                writer.add_category(name, list(column.spellings), coded)
            if is_first:
                self.columns.setdefault(name, reader.tallies[name])
            self.tally.notes += reader.notes()
            self.tally.warnings += reader.warnings()
        return writer

    def _check_text(self, writer: Writer, reader: apply.InputReader, name: str) -> None:
        """Text that SQL takes for missing may be a mistake, or a number to Python."""
        if self.rows.holds_text(name):
            unread = f"{writer.value(name)} IS NULL"
            for batch, *_ in self.rows.distinct(name, [self.count], unread):
                if not np.isnan(reader.read(batch, [0])[name]).all():
                    raise NotInSql(f"its SQL cannot read every cell of {name!r}")

    def _count_leaves(self, writers: list[Writer]) -> None:
        model, first = self.request.models[0], writers[0]
        keys = [w.per_leaf(np.arange(len(w.model.nodes))) for w in writers]
        keys += [self.label if self.classes else "0", _when(f"{self.weight} > 0", "1")]
        terms = [self.count, self.weight, *self._amount_terms(writers)]
        ordered = [column.name for column in model.inputs if column.is_ordered]
        limits = fences(model)
        extras = [_when(f"{first.value(n)} IS NULL", self.count) for n in ordered]
        extras += (
            _when(
                f"{first.value(name)} NOT BETWEEN {low:.17e} AND {high:.17e}",
                self.count,
            )
            for name, (low, high) in limits.items()
        )
        extras += (_when(check, "1") for check in self.checks.values())
        fetched = self._grouped(keys, terms + extras)
        if not fetched:
            return
        *leaves, texts, is_kept = zip(*(row[: len(keys)] for row in fetched))
        if any(None in own for own in leaves):
            raise NotInSql("the tree's SQL cannot read every row")
        sums = np.array([row[len(keys) :] for row in fetched], np.float64).T
        totals = iter(sums[len(terms) :].sum(axis=1).tolist())
        for name in ordered:
            self.columns[name] = apply.Tally(sums[0].sum(), missing=next(totals))
        self.tally.outliers |= zip(limits, totals)
        for name, wrong in zip(self.checks, totals):
            if wrong:
                where = self.rows.source.place(0, name)
                raise Id3genError(f"{where}: a weight must be a number from 0 to 1e15.")
        labels = np.where(is_kept, [self.classes.get(text, 0) for text in texts], -1)
        self.tally.add(
            [np.array(own, np.intp) for own in leaves],
            labels,
            list(np.nan_to_num(sums[: len(terms)])),
        )

    def _amount_terms(self, writers: list[Writer]) -> list[str]:
        if self.label == "NULL" or self.request.models[0].classes:
            return []
        answers = [
            w.per_leaf(
                np.nan_to_num(amounts_of(w.model, np.arange(len(w.model.nodes))))
            )
            for w in writers
        ]
        mean = training_mean(self.request.models[0]) or 0
        errors = [f"({self.label} - ({a}))" for a in (*answers, f"{mean:.17e}")]
        terms = [errors[0], f"POWER({errors[0]}, 2)", *(f"ABS{e}" for e in errors)]
        return [f"{self.weight} * {term}" for term in terms]

    def _grouped(self, keys: list[str], terms: list[str]) -> Rows:
        named = [f"{item} AS k{n}" for n, item in enumerate(keys + terms)]
        groups = ", ".join(f"k{n}" for n in range(len(keys)))
        sums = ", ".join(f"SUM(k{n})" for n in range(len(keys), len(named)))
        scored = f"(SELECT {', '.join(named)} FROM {self.rows.sql}) AS scored"
        return self.rows.database.rows(
            f"SELECT {groups}, {sums} FROM {scored} GROUP BY {groups}"
        )

    def _values(self, writer: Writer, column: Column) -> Values:
        """The labelled rows of a column, in a few values that have the same profile."""
        if column.is_ordered:
            values, counts = self._landmarks(writer.value(column.name))
            gap = np.nan
        else:
            tests = (
                writer.passes(column.name, frozenset([v])) for v in column.spellings
            )
            [row] = self._grouped(["0"], [_when(test, self._kept) for test in tests])
            values, counts = np.arange(gap := len(row) - 1), np.array(
                row[1:], np.float64
            )
        missing = max(self.tally.labelled().rows.sum() - counts.sum(), 0)
        return Values(np.append(values, gap), np.append(counts, missing))

    def _landmarks(self, value: str) -> tuple[Array, Array]:
        """The values at the ends and at the quantiles, with the rows up to each from the last."""
        rows = f"(SELECT {value} AS x, {self._kept} AS n FROM {self.rows.sql}) AS kept"
        running = (
            "SELECT x, SUM(n) AS n, SUM(SUM(n)) OVER (ORDER BY x) AS upto,"
            f" SUM(SUM(n)) OVER () AS total FROM {rows} WHERE x IS NOT NULL AND n > 0 GROUP BY x"
        )
        near = [f"upto - n <= {_END_ROWS}", f"upto >= total - {_END_ROWS}"]
        near += (
            f"{q} * total BETWEEN upto - n - 1 AND upto + 1" for q in Profile.QUANTILES
        )
        select = f"SELECT x, upto FROM ({running}) AS running WHERE {' OR '.join(near)}"
        found = np.array(
            self.rows.database.rows(select + " ORDER BY x"), np.float64
        ).reshape(-1, 2)
        return found[:, 0], np.diff(found[:, 1], prepend=0)
