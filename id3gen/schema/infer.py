"""From a source to the table that a tree is trained on.

`Roles` are the flags that name columns, such as --label and --ignore. A `Candidate` is
a column whose type is still to be inferred, and `Inferred` holds its feature and a
note, or else no feature and the reason. A *marker* is a text that stands for a missing
value, such as `NA`. The columns *aside* keep their cells, since they may group or order
the rows whether or not they are features. A row's *count* is how many real rows it
stands for, and its *importance* is what each of those weighs.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from id3gen.arrays import Array
from id3gen.errors import Id3genError
from id3gen.model.building import collector_paused
from id3gen.model.objectives import Classes, Objective
from id3gen.options import Reading, Roles, Weighting
from id3gen.read.cells import Cells
from id3gen.read.source import SAMPLE_ROWS, Sample, Source
from id3gen.schema.candidate import Candidate, Inferred, infer_columns
from id3gen.schema.clusters import clustered, keys_of
from id3gen.schema.features import EMPTY, infer_feature, with_boolean_words
from id3gen.schema.gathering import (
    Rows,
    drop_layout,
    drop_total,
    drop_unlabelled,
    find_column,
    gather,
    lone_label_notes,
    multiply_weights,
    read_weights,
    resolved,
    weighed,
)
from id3gen.schema.headers import names_identifier, names_kind, names_subject
from id3gen.schema.identifiers import FREE_TEXT, IDENTIFIER
from id3gen.schema.infer_dates import with_derived
from id3gen.schema.labels import (
    Labels,
    as_amounts,
    class_labels,
    label_numbers,
    refuse_identifier,
    unlabelled,
)
from id3gen.schema.numbers import holds_numbers_as_text
from id3gen.schema.reading import Origin
from id3gen.schema.spellings import markers_in, may_hold_markers
from id3gen.schema.subgroups import subgroups
from id3gen.schema.table import Feature, Table

# From this size, it is worth handing a finished column's memory back to the system.
_MANY_ROWS = 2_000_000


def read_table(
    source: Source,
    reading: Reading,
    roles: Roles,
    weighting: Weighting,
    most_rows: int = SAMPLE_ROWS,
    by: str | None = None,
) -> Table:
    """Read a table of examples, and infer the type of its label and of each column.

    A database with over `most_rows` sends a sample. `by` names a column whose groups an
    evaluation gives figures for.
    """
    roles, weighting = resolved(roles, weighting, source)
    weight_columns = [name for name in (weighting.count, weighting.weight) if name]
    by = by and find_column(by, source)
    if by in weight_columns:
        raise Id3genError(f"{by!r} weighs the rows, so it cannot be --by.")

    # Read the columns. The label is by default the last that has no other role.
    taken = {*roles.ignore, *weight_columns, roles.as_of, roles.group, roles.time}
    possible_labels = [name for name in source.names if name not in taken]
    if roles.label:
        possible_labels = [roles.label]
    sample = _sample_request(source, roles, possible_labels, most_rows)
    aside = _columns_aside(source, roles, by)
    # There must be a label and a feature, beside the weights.
    fewest_columns = 2 + len(weight_columns)
    rows = gather(source, _unused(roles), fewest_columns, sample, also=aside)
    label = roles.label or _last_column(rows, possible_labels)

    markers = _markers_of_numbers(rows)
    _drop_non_data(rows, label, reading, set() if label in roles.category else markers)
    given_counts = _take_weights(rows, weighting.count, reading)
    given_importance = _take_weights(rows, weighting.weight, reading)
    rows.counts = multiply_weights(rows.repeats, given_counts)
    rows.importance = multiply_weights(rows.importance, given_importance)

    inference = _Inference(rows, reading, replace(roles, label=label), markers, aside)
    groups = None
    if by:
        groups = subgroups(by, inference.aside[by], inference.counts, source, reading)
    time = inference.time(roles.time) if roles.time else None
    label_column = inference.candidate(label)
    inferred = inference.infer_all()

    # The label holds amounts if it can be read as such, and else classes.
    label_as_numbers = inferred.pop(label)
    if label not in (roles.label, *roles.category, *roles.number):
        refuse_identifier(label_column, label_as_numbers)
    labels = as_amounts(label_column, label_as_numbers)
    if labels is None:
        labels = class_labels(
            label, label_column.cells, inference.weights, roles.keep_case
        )
    if isinstance(labels.objective, Classes):
        rows.notes += lone_label_notes(rows, label_column.cells, labels.values)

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
    """Return a table of all the source's columns, with labels taken as they are."""
    roles, _ = resolved(replace(roles, label=None), Weighting(), source)
    aside = _columns_aside(source, roles)
    rows = gather(source, _unused(roles), fewest=1, also=aside)
    rows.counts, rows.importance = counts, importance
    if (weights := multiply_weights(counts, importance)) is not None:
        # `_Inference` drops the rows that weigh nothing, so their labels go too.
        labels = labels[weights > 0]
    inference = _Inference(rows, reading, roles, _markers_of_numbers(rows), aside)
    return inference.table(label, Labels(objective, labels), inference.infer_all())


def _drop_non_data(rows: Rows, label: str, reading: Reading, markers: set[str]) -> None:
    """Drop repeated headers, lines of dashes, rows with no label and a row of totals."""
    drop_layout(rows, label)
    has_no_label = unlabelled(rows.columns[label], reading.missing, markers)
    drop_unlabelled(rows, label, has_no_label)
    drop_total(rows, label)


def _take_weights(rows: Rows, name: str | None, reading: Reading) -> Array | None:
    """Remove a column of weights from the rows, and return its numbers."""
    if name is None:
        return None
    origin = Origin(rows.source, reading, rows.where(name))
    return read_weights(name, rows.columns.pop(name), origin)


def _unused(roles: Roles) -> set[str]:
    """Return the columns not to learn from: those of --ignore, and that of --group.

    The group's column is learned from after all if --category or --number names it.
    """
    unused = set(roles.ignore)
    if roles.group and roles.group not in (*roles.category, *roles.number):
        unused.add(roles.group)
    return unused


def _ignored_ids(roles: Roles) -> list[str]:
    """Return the ignored columns whose headers are like `customer_id` or `patient`."""
    return [n for n in roles.ignore if names_identifier(n) or names_subject(n)]


def _ignored_kinds(roles: Roles) -> list[str]:
    """Return the ignored columns whose headers are like `country` or `product_code`."""
    return [name for name in roles.ignore if names_kind(name)]


def _columns_aside(source: Source, roles: Roles, by: str | None = None) -> list[str]:
    """Return the columns that may group or order the rows, even if they are ignored."""
    names = [name for name in (by, roles.group, roles.time) if name]
    # An ignored column is never fetched from a database.
    is_database = source.sample_batches is not None
    if not is_database:
        names += _ignored_ids(roles) + _ignored_kinds(roles)
    return names


def _sample_request(
    source: Source, roles: Roles, possible_labels: Sequence[str], size: int
) -> Sample:
    """Return the request for a sample that keeps the rare classes of the likely label."""
    if not possible_labels or possible_labels[-1] in roles.number:
        return Sample(size)
    label = possible_labels[-1]
    is_category = label in roles.category
    return Sample(size, by=source.names.index(label), is_category=is_category)


def _last_column(rows: Rows, names: Sequence[str]) -> str:
    """Return the last of the names, passing over mostly blank columns with no header."""
    for name in reversed(names):
        cells = rows.columns[name]
        is_unnamed = name.startswith("Unnamed: ")
        if not (is_unnamed and cells.spread(cells.blank()).mean() > 0.5):
            return name
    raise Id3genError(f"{rows.source.name} has no data rows.")


def _markers_of_numbers(rows: Rows) -> set[str]:
    """Return the markers, such as NA, that the table's columns of numbers hold."""
    markers: set[str] = set()
    for cells in filter(may_hold_markers, rows.columns.values()):
        # `Cells` caches its joined values. A copy lets that memory go again.
        copy = replace(cells)
        if holds_numbers_as_text(copy):
            markers |= markers_in(copy)
    return markers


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
        """Take over `rows`, and drop the unused columns and rows that weigh nothing."""
        if (weights := multiply_weights(rows.counts, rows.importance)) is not None:
            rows.drop(weights == 0)
        self.rows, self.reading, self.roles = rows, reading, roles
        self.markers = markers
        self.weights, self.counts = weighed(rows.counts, rows.importance)
        self._useless: dict[str, Candidate] = {}
        """The columns that were left out, though they are not empty."""
        self.aside = {name: rows.columns[name] for name in aside}
        for name in _unused(roles):
            rows.columns.pop(name, None)

    def time(self, name: str) -> Feature:
        """Return the column of --time, which must hold dates or numbers."""
        feature = self._infer_anyway(self.candidate(name)).feature
        if not (feature and feature.column.is_numeric):
            raise Id3genError(f"--time needs dates or numbers, and {name!r} has none.")
        return feature

    def candidate(self, name: str) -> Candidate:
        """Return a column's cells with all that inferring its type needs."""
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
        """Infer every column, by name, and empty `rows.columns` to free the texts."""
        names = list(self.rows.columns)
        candidates = list(map(self.candidate, names))
        self.rows.columns.clear()
        return dict(zip(names, infer_columns(self._infer, candidates)))

    def _infer_anyway(self, candidate: Candidate) -> Inferred:
        """Infer a column, and keep it even if it looks like an identifier."""
        (inferred,) = infer_columns(partial(self._infer, keep=True), [candidate])
        return inferred

    def _infer(self, candidate: Candidate, keep: bool = False) -> Inferred:
        """Infer one column, and note it in `_useless` if it has values but is left out.

        The label is only tried as numbers here.
        """
        if candidate.is_label:
            is_classes = candidate.name in self.roles.category
            return Inferred(None) if is_classes else label_numbers(candidate)
        if candidate.cells.n_rows >= _MANY_ROWS:
            pa.default_memory_pool().release_unused()
        inferred = infer_feature(
            candidate, self.roles, self.weights, self.markers, keep
        )
        if not inferred.feature and inferred.note != EMPTY:
            self._useless[candidate.name] = candidate
        return inferred

    def table(self, label: str, labels: Labels, inferred: dict[str, Inferred]) -> Table:
        """Return the table of the inferred features, with its notes and its clusters."""
        has_features = any(each.feature for each in inferred.values())
        # A table's only column is kept, even if it looks like an identifier.
        if not has_features and len(self._useless) == 1:
            (only,) = self._useless.values()
            inferred[only.name] = self._infer_anyway(only)

        features, reasons, column_notes = self._in_source_order(inferred)
        if self._useless and not features:
            raise Id3genError(f"No column is left to learn from: {_listing(reasons)}")
        features, dates = with_derived(with_boolean_words(features), self.roles.as_of)

        notes = [*self.rows.source.notes, *self.rows.notes, labels.note]
        if reasons:
            notes.append(f"Left out {_listing(reasons)}")

        left_out = {name: _reason_to_save(reason) for name, reason in reasons.items()}
        table = Table(
            label,
            labels.objective,
            labels.values,
            tuple(features),
            weights=self.weights,
            notes=tuple(filter(None, notes + column_notes)),
            counts=self.counts,
            sources=tuple(dates),
            left_out=left_out | dict.fromkeys(sorted(_unused(self.roles)), "as asked"),
            ignored_keys={
                name: keys_of(cells)
                for name, cells in self.aside.items()
                if name in _ignored_kinds(self.roles)
            },
        )
        return clustered(table, self._identifiers(reasons), self.roles)

    def _in_source_order(
        self, inferred: dict[str, Inferred]
    ) -> tuple[list[Feature], dict[str, str], list[str]]:
        """Return the features, why the others were left out, and the features' notes."""
        source = self.rows.source
        features, reasons, notes = [], {}, []
        for position, name in enumerate(source.names):
            if name not in inferred:
                continue
            feature, note, _ = inferred[name]
            # An empty column with no header is left out without a word.
            is_margin = note == EMPTY and not source.header[position].strip()
            if feature:
                features.append(_with_source_details(feature, source, position))
                notes.append(note)
            elif not is_margin:
                reasons[name] = note
        return features, reasons, notes

    def _identifiers(self, reasons: dict[str, str]) -> dict[str, Cells]:
        """Return the columns that are no features, and that may group the rows."""
        identifiers = {
            name: candidate.cells
            for name, candidate in self._useless.items()
            if reasons.get(name) == IDENTIFIER
        }
        for name, cells in self.aside.items():
            if name == self.roles.group or name in _ignored_ids(self.roles):
                identifiers[name] = cells
        return identifiers


def _reason_to_save(reason: str) -> str:
    """Return why a column was left out, in words that are safe for the model's file.

    The file must quote no cell, and the reason for leaving out dates does quote one.
    """
    return reason if reason in (EMPTY, IDENTIFIER, FREE_TEXT) else "unreadable dates"


def _listing(reasons: dict[str, str]) -> str:
    """Return the left-out columns with their reasons, as in `'notes' (empty).`"""
    listing = ", ".join(f"{name!r} ({reason})" for name, reason in reasons.items())
    if {IDENTIFIER, FREE_TEXT} & set(reasons.values()):
        listing += "; --category or --number keeps a column"
    return f"{listing}."


def _with_source_details(feature: Feature, source: Source, position: int) -> Feature:
    """Return the feature with its position, and what else the source knows of it."""
    column = replace(
        feature.column,
        position=source.first_column + position,
        database_type=source.database_type(position),
        is_merged=feature.column.name in source.merged,
    )
    return feature.with_column(column)
