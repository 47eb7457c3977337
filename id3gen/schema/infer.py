"""From a source to the table that a tree is trained on."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from id3gen.errors import Id3genError
from id3gen.model.cells import is_true
from id3gen.model.objectives import Classes, Objective
from id3gen.options import Reading, Roles, Weighting
from id3gen.read.arrays import Array
from id3gen.read.cells import Cells
from id3gen.read.source import Source
from id3gen.schema.features import Coded, FeatureCoder, merged_note
from id3gen.schema.gathering import gather, resolved
from id3gen.schema.labels import as_classes, check_classes, read_weights
from id3gen.schema.numbers import NumberReader
from id3gen.schema.rows import data_rows
from id3gen.schema.spellings import boolean_words, categorise
from id3gen.schema.table import Feature, Table
from id3gen.schema.weights import product, weighed

_MANY_ROWS = 2_000_000


def read_table(
    source: Source, reading: Reading, roles: Roles, weighting: Weighting
) -> Table:
    roles, weighting = resolved(roles, weighting, source)
    weighing = [name for name in (weighting.count, weighting.weight) if name]
    columns, repeats = gather(source, roles, 2 + len(weighing))
    label = roles.label or _last_column(source, columns, weighing)
    labels = categorise(columns[label], None, reading.missing, roles.keep_case, True)
    kept, skipped = data_rows(source, columns, label, labels, repeats)
    reader = NumberReader(reading.decimal, source.delimiter)

    def weights_in(name: str | None) -> Array | None:
        if name is None:
            return None
        where = partial(source.place, column=name)
        return read_weights(columns.pop(name), kept, reader, where)

    counts = product(repeats, weights_in(weighting.count))
    importance = weights_in(weighting.weight)
    coder = _coder(source, reading, roles, columns, kept, counts, importance)
    cells = columns.pop(label)
    objective: Objective
    is_classes = label in roles.category or cells.is_categorical
    amounts = None if is_classes else coder.amounts(label, cells)
    features, decided = _features(source, columns, coder, cells.n_rows)
    if amounts:
        objective, values = amounts
    else:
        labels = categorise(
            cells, coder.weights, reading.missing, roles.keep_case, True
        )
        check_classes(label, len(labels.spellings))
        objective, values = Classes(as_classes(list(labels.spellings))), labels.codes
        skipped.append(merged_note(label, labels))
    notes = tuple(filter(None, [*source.notes, *skipped, *decided]))
    return Table(
        label, objective, values, features, coder.weights, notes, coder.repeats
    )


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
    roles, _ = resolved(roles, Weighting(), source)
    columns, _ = gather(source, roles, 1)
    kept = np.ones(len(labels), bool)
    coder = _coder(source, reading, roles, columns, kept, counts, importance)
    features, decided = _features(source, columns, coder, int(kept.sum()))
    notes = tuple(filter(None, [*source.notes, *decided]))
    return Table(
        label, objective, labels[kept], features, coder.weights, notes, coder.repeats
    )


def _coder(
    source: Source,
    reading: Reading,
    roles: Roles,
    columns: dict[str, Cells],
    kept: Array,
    counts: Array | None,
    importance: Array | None,
) -> FeatureCoder:
    """Drop the rows that do not count from `kept` and `columns`."""
    if (weights := product(counts, importance)) is not None:
        kept &= weights > 0
    if not kept.any():
        raise Id3genError(
            f"{source.name} has no data rows with a value in the label."
            " --label chooses another column."
        )
    if not kept.all():
        columns |= {name: cells.at(kept) for name, cells in columns.items()}
    weights, counts = weighed(
        *(None if each is None else each[kept] for each in (counts, importance))
    )

    def place(row: int, name: str) -> str:
        return source.place(int(np.flatnonzero(kept)[row]), name)

    rows = max(int(kept.sum()), 0 if counts is None else counts.sum())
    reader = NumberReader(reading.decimal, source.delimiter)
    return FeatureCoder(roles, reading.missing, reader, weights, counts, rows, place)


def _last_column(source: Source, columns: dict[str, Cells], weighing: list[str]) -> str:
    """The last column, not counting unnamed ones that hold only a remark or two."""
    for name, cells in reversed(columns.items()):
        is_margin = (
            name.startswith("Unnamed: ") and cells.spread(cells.blank()).mean() > 0.5
        )
        if name not in weighing and not is_margin:
            return name
    raise Id3genError(f"{source.name} has no data rows.")


def _features(
    source: Source, columns: dict[str, Cells], coder: FeatureCoder, rows: int
) -> tuple[tuple[Feature, ...], list[str]]:
    """The usable columns, and notes on what was decided."""

    def code(position: int, keep: bool = False) -> Coded:
        name = source.names[position]
        coded = coder.code(name, source.first_column + position, columns[name], keep)
        if coded.feature:
            # Its text is most of the memory in use, and Arrow would sit on that.
            del columns[name]
            if rows >= _MANY_ROWS:
                pa.default_memory_pool().release_unused()
        return coded

    positions = [p for p, name in enumerate(source.names) if name in columns]
    results = dict(zip(positions, coder.numbers.each(code, positions, rows)))
    usable = [
        p for p, coded in results.items() if coded.feature or coded.note != "empty"
    ]
    if len(usable) == 1 and results[usable[0]].feature is None:
        results[usable[0]] = code(usable[0], keep=True)

    left_out = [
        f"{source.names[position]!r} ({coded.note})"
        for position, coded in results.items()
        if not coded.feature and (position in usable or source.header[position].strip())
    ]
    features = [coded.feature for coded in results.values() if coded.feature]
    hint = "--category or --number keeps a column."
    if len(usable) > 1 and not features:
        raise Id3genError(
            f"No column is left to learn from: {', '.join(left_out)}. {hint}"
        )
    notes = [f"Left out {', '.join(left_out)}; {hint}"] if left_out else []
    notes += [coded.note for coded in results.values() if coded.feature]
    return _with_boolean_words(features), notes


def _with_boolean_words(features: list[Feature]) -> tuple[Feature, ...]:
    """Give every boolean column the same words, so that targets need one list."""
    flags = [f.column for f in features if f.column.kind == "boolean"]
    words = boolean_words(
        t for c in flags for seen in c.spellings.values() for t in seen
    )

    def completed(feature: Feature) -> Feature:
        spellings = {shown: words[is_true(shown)] for shown in feature.column.spellings}
        return feature.with_column(replace(feature.column, spellings=spellings))

    return tuple(completed(f) if f.column.kind == "boolean" else f for f in features)
