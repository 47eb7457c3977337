"""From a source to the table that a tree is trained on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from id3gen.errors import Id3genError
from id3gen.model.cells import is_true
from id3gen.model.objectives import Classes
from id3gen.options import Reading, Roles, Weighting
from id3gen.read.cells import Cells
from id3gen.read.source import Source
from id3gen.schema.features import Coded, FeatureCoder, merged_note
from id3gen.schema.gathering import gather, resolved
from id3gen.schema.labels import as_classes, check_label, read_weights
from id3gen.schema.numbers import NumberReader
from id3gen.schema.rows import data_rows
from id3gen.schema.spellings import boolean_words, categorise
from id3gen.schema.table import Feature, Table

_MANY_ROWS = 2_000_000


def read_table(
    source: Source, reading: Reading, roles: Roles, weighting: Weighting
) -> Table:
    roles, weight = resolved(roles, weighting, source)
    columns, repeats = gather(source, roles, weight)
    label = roles.label or _last_column(source, columns, weight)
    check_label(
        label, columns[label], repeats, reading.missing, label in roles.category
    )
    labels = categorise(columns[label], None, reading.missing, roles.keep_case, True)
    kept, skipped = data_rows(source, columns, label, labels, repeats)

    reader, weights = NumberReader(reading.decimal, source.delimiter), repeats
    if weight is not None:
        cells = columns.pop(weight)
        weights = read_weights(cells, kept, reader, lambda r: source.place(r, weight))
        weights = weights if repeats is None else weights * repeats
        kept &= weights > 0
    if not kept.any():
        raise Id3genError(
            f"{source.name} has no data rows with a value in the label {label!r}."
            " --label chooses another column."
        )
    if not kept.all():
        columns = {name: cells.at(kept) for name, cells in columns.items()}
        weights = None if weights is None else weights[kept]
        repeats = None if repeats is None else repeats[kept]

    def place(row: int, name: str) -> str:
        return source.place(int(np.flatnonzero(kept)[row]), name)

    cells = columns.pop(label)
    if weights is not None or not kept.all():
        # The classes, and their commonest spellings, are those of the rows that count.
        labels = categorise(cells, weights, reading.missing, roles.keep_case, True)
    rows = len(labels.codes)
    mass = rows if weights is None else max(float(weights.sum()), rows)
    coder = FeatureCoder(roles, reading.missing, reader, weights, repeats, mass, place)
    features, decided = _features(source, columns, coder, rows)
    notes = filter(
        None, [*source.notes, *skipped, merged_note(label, labels), *decided]
    )
    classes = as_classes(list(labels.spellings))
    return Table(label, Classes(classes), labels.codes, features, weights, tuple(notes))


def _last_column(source: Source, columns: dict[str, Cells], weight: str | None) -> str:
    """The last column, not counting unnamed ones that hold only a remark or two."""
    for name, cells in reversed(columns.items()):
        is_margin = (
            name.startswith("Unnamed: ") and cells.spread(cells.blank()).mean() > 0.5
        )
        if name != weight and not is_margin:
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
        return replace(feature, column=replace(feature.column, spellings=spellings))

    return tuple(completed(f) if f.column.kind == "boolean" else f for f in features)
