"""From a source to the table that a tree is trained on."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.building import collector_paused
from id3gen.model.objectives import Classes, Objective
from id3gen.options import Reading, Roles, Weighting
from id3gen.read.source import SAMPLE_ROWS, Sample, Source
from id3gen.schema.candidate import (
    Candidate,
    Inferred,
    settled,
)
from id3gen.schema.clusters import clustered, keys_of
from id3gen.schema.dates import with_derived
from id3gen.schema.features import (
    EMPTY,
    infer_feature,
    with_boolean_words,
)
from id3gen.schema.fitting import Origin
from id3gen.schema.gathering import (
    Rows,
    drop_layout,
    drop_total,
    drop_unlabelled,
    find_column,
    gather,
    lone_label_notes,
    product,
    read_weights,
    resolved,
    weighed,
)
from id3gen.schema.headers import names_identifier, names_kind, names_subject
from id3gen.schema.identifiers import FREE_TEXT, IDENTIFIER
from id3gen.schema.labels import (
    Labels,
    as_amounts,
    class_labels,
    label_numbers,
    refuse_identifier,
    unlabelled,
)
from id3gen.schema.numbers import is_numeric
from id3gen.schema.spellings import markers_in, may_hold_markers
from id3gen.schema.subgroups import subgroups
from id3gen.schema.table import Feature, Table

_MANY_ROWS = 2_000_000


def read_table(
    source: Source,
    reading: Reading,
    roles: Roles,
    weighting: Weighting,
    most_rows: int = SAMPLE_ROWS,
    by: str | None = None,
) -> Table:
    """Of a database's table, it reads a sample if there are more rows than the most."""
    roles, weighting = resolved(roles, weighting, source)
    weighing = [name for name in (weighting.count, weighting.weight) if name]
    others = {*roles.ignore, *weighing, roles.as_of, roles.group, roles.time}
    choices = (
        [roles.label] if roles.label else [n for n in source.names if n not in others]
    )
    sample = _sample(source, roles, choices, most_rows)
    by = by and find_column(by, source)
    aside = _aside(source, roles, by)
    rows = gather(source, _unused(roles), 2 + len(weighing), sample, aside)
    label = roles.label or _last_column(rows, choices)
    markers = _markers_of_numbers(rows)

    drop_layout(rows, label)
    shared = () if label in roles.category else markers
    drop_unlabelled(
        rows, label, unlabelled(rows.columns[label], reading.missing, shared)
    )
    drop_total(rows, label)

    def weights_in(name: str | None) -> Array | None:
        if name is None:
            return None
        origin = Origin(source, reading, rows.where(name))
        return read_weights(name, rows.columns.pop(name), origin)

    rows.counts = product(rows.repeats, weights_in(weighting.count))
    rows.importance = product(rows.importance, weights_in(weighting.weight))
    inference = _Inference(rows, reading, replace(roles, label=label), markers, aside)
    groups = None
    if by in weighing:
        raise Id3genError(f"{by!r} weighs the rows, so it cannot be --by.")
    if by:
        groups = subgroups(by, inference.aside[by], inference.counts, source, reading)
    time = inference.time(roles.time) if roles.time else None
    candidate = inference.candidate(label)
    inferred = inference.infer_all()
    numbers = inferred.pop(label)
    if label not in (roles.label, *roles.category, *roles.number):
        refuse_identifier(candidate, numbers)
    labels = as_amounts(candidate, numbers) or class_labels(
        label, candidate.cells, inference.weights, roles.keep_case
    )
    if isinstance(labels.objective, Classes):
        rows.notes += lone_label_notes(rows, candidate.cells, labels.values)
    table = inference.table(label, labels, inferred)
    return replace(table, sampled=rows.sampled, by=groups, time=time)


def labelled_table(
    source: Source,
    reading: Reading,
    roles: Roles,
    label: str,
    objective: Objective,
    labels: Array,
    counts: Array | None = None,
    importance: Array | None = None,
) -> Table:
    """A table of all the source's columns, with labels that are taken as they are."""
    roles, _ = resolved(replace(roles, label=None), Weighting(), source)
    aside = _aside(source, roles)
    rows = gather(source, _unused(roles), 1, also=aside)
    rows.counts, rows.importance = counts, importance
    if (weights := product(counts, importance)) is not None:
        labels = labels[weights > 0]
    inference = _Inference(rows, reading, roles, _markers_of_numbers(rows), aside)
    return inference.table(label, Labels(objective, labels), inference.infer_all())


def _unused(roles: Roles) -> set[str]:
    """The columns that are no features."""
    group = {roles.group} if roles.group else set()
    return {*roles.ignore, *group.difference(roles.category, roles.number)}


def _ignored_ids(roles: Roles) -> list[str]:
    return [n for n in roles.ignore if names_identifier(n) or names_subject(n)]


def _ignored_kinds(roles: Roles) -> list[str]:
    return [name for name in roles.ignore if names_kind(name)]


def _aside(source: Source, roles: Roles, by: str | None = None) -> list[str]:
    """The columns that may part the rows. A database sends no column unasked."""
    ids = () if source.sample_batches else _ignored_ids(roles) + _ignored_kinds(roles)
    return [name for name in (by, roles.group, roles.time, *ids) if name]


def _sample(source: Source, roles: Roles, labels: Sequence[str], size: int) -> Sample:
    """One that keeps the rare classes of the last of these columns."""
    if not labels or labels[-1] in roles.number:
        return Sample(size)
    return Sample(size, source.names.index(labels[-1]), labels[-1] in roles.category)


def _last_column(rows: Rows, names: Sequence[str]) -> str:
    """The last column, not counting unnamed ones that hold only a remark or two."""
    for name in reversed(names):
        cells = rows.columns[name]
        is_margin = (
            name.startswith("Unnamed: ") and cells.spread(cells.blank()).mean() > 0.5
        )
        if not is_margin:
            return name
    raise Id3genError(f"{rows.source.name} has no data rows.")


def _markers_of_numbers(rows: Rows) -> set[str]:
    """How the table's numbers are marked as missing. R writes NA in all its columns."""
    # Each is a copy, so that the values that it joins are not kept.
    marked = map(replace, filter(may_hold_markers, rows.columns.values()))
    return set().union(*map(markers_in, filter(is_numeric, marked)))


class _Inference:
    """Infers the columns of rows whose counts and importance are known."""

    def __init__(
        self,
        rows: Rows,
        reading: Reading,
        roles: Roles,
        markers: set[str],
        aside: list[str],
    ):
        if (weights := product(rows.counts, rows.importance)) is not None:
            rows.drop(weights == 0)
        self.rows, self.reading, self.roles = rows, reading, roles
        self.markers = markers
        self.weights, self.counts = weighed(rows.counts, rows.importance)
        self._left_out: dict[str, Candidate] = {}
        self.aside = {name: rows.columns[name] for name in aside}
        for name in _unused(roles):
            rows.columns.pop(name, None)

    def time(self, name: str) -> Feature:
        (found,) = settled(lambda c: self._infer(c, keep=True), [self.candidate(name)])
        if not (found.feature and found.feature.column.is_numeric):
            raise Id3genError(f"--time needs dates or numbers, and {name!r} has none.")
        return found.feature

    def candidate(self, name: str) -> Candidate:
        return Candidate(
            name,
            self.aside.get(name) or self.rows.columns[name],
            self.reading,
            self.rows.where(name),
            self.rows.source.delimiter,
            self.counts,
            self.rows.repeats,
            is_number=name in self.roles.number,
            is_label=name == self.roles.label,
        )

    @collector_paused()
    def infer_all(self) -> dict[str, Inferred]:
        names = list(self.rows.columns)
        candidates = list(map(self.candidate, names))
        self.rows.columns.clear()
        return dict(zip(names, settled(self._infer, candidates)))

    def _infer(self, candidate: Candidate, keep: bool = False) -> Inferred:
        if candidate.is_label:
            is_classes = candidate.name in self.roles.category
            return Inferred(None) if is_classes else label_numbers(candidate)
        if candidate.cells.n_rows >= _MANY_ROWS:
            # Arrow would sit on the text of the columns that are done.
            pa.default_memory_pool().release_unused()
        inferred = infer_feature(
            candidate, self.roles, self.weights, self.markers, keep
        )
        if not inferred.feature and inferred.note != EMPTY:
            self._left_out[candidate.name] = candidate
        return inferred

    def table(self, label: str, labels: Labels, inferred: dict[str, Inferred]) -> Table:
        source, roles = self.rows.source, self.roles
        if len(self._left_out) == 1 and not any(i.feature for i in inferred.values()):
            ((name, only),) = self._left_out.items()
            (inferred[name],) = settled(lambda c: self._infer(c, keep=True), [only])

        features, left_out, notes = [], {}, []
        for position, name in enumerate(source.names):
            if name in inferred:
                feature, note, _ = inferred[name]
                if feature:
                    features.append(_placed(feature, source, position))
                    notes.append(note)
                elif note != EMPTY or source.header[position].strip():
                    left_out[name] = note
        can_keep = any(i.note in (IDENTIFIER, FREE_TEXT) for i in inferred.values())
        advice = "; --category or --number keeps a column" * can_keep
        reasons = (f"{name!r} ({reason})" for name, reason in left_out.items())
        listing = f"{', '.join(reasons)}{advice}."
        if self._left_out and not features:
            raise Id3genError(f"No column is left to learn from: {listing}")
        features, dates = with_derived(with_boolean_words(features), self.roles.as_of)
        notes = [labels.note, f"Left out {listing}" if left_out else "", *notes]
        # A model keeps these, so they name no cell, as a note on dates does.
        plain = EMPTY, IDENTIFIER, FREE_TEXT
        left_out = {
            n: r if r in plain else "unreadable dates" for n, r in left_out.items()
        }
        table = Table(
            label,
            labels.objective,
            labels.values,
            tuple(features),
            self.weights,
            tuple(filter(None, [*source.notes, *self.rows.notes, *notes])),
            self.counts,
            tuple(dates),
            left_out=left_out | dict.fromkeys(sorted(_unused(roles)), "as asked"),
            ignored_keys={
                name: keys_of(cells)
                for name, cells in self.aside.items()
                if name in _ignored_kinds(roles)
            },
        )
        ids = {
            n: c.cells
            for n, c in self._left_out.items()
            if left_out.get(n) == IDENTIFIER
        }
        for name, cells in self.aside.items():
            if name == roles.group or name in _ignored_ids(roles):
                ids[name] = cells
        return clustered(table, ids, roles)


def _placed(feature: Feature, source: Source, position: int) -> Feature:
    column = replace(
        feature.column,
        position=source.first_column + position,
        database_type=source.database_type(position),
        is_merged=feature.column.name in source.merged,
    )
    return feature.with_column(column)
