"""From a source to the table that a tree is trained on."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from id3gen.data.arrays import Array, matches, raw_bytes, to_numpy
from id3gen.data.cells import Cells, join
from id3gen.data.features import Coded, FeatureCoder, merged_note
from id3gen.data.labels import as_classes, check_label, read_weights
from id3gen.data.numbers import NumberReader
from id3gen.data.source import LONGEST_CELL, Source
from id3gen.data.spellings import boolean_words, categorise, tidy
from id3gen.data.table import Feature, Table
from id3gen.errors import Id3genError, counted, listed, unknown
from id3gen.model.contract import is_true
from id3gen.options import Reading, Roles


def read_table(source: Source, reading: Reading, roles: Roles) -> Table:
    roles = _resolved(roles, source)
    columns, repeats = _gather(source, roles)
    label = roles.label or _last_column(source, columns, roles)
    notes = list(source.notes)
    reader = NumberReader(reading.decimal, source.delimiter)

    kept = _data_rows(source, columns, label, repeats, reading, roles, notes)
    weights = repeats
    if (weight := roles.weight) is not None:
        cells = columns.pop(weight)
        weights = read_weights(cells, kept, reader, lambda r: source.place(r, weight))
        weights = weights if repeats is None else weights * repeats
        kept &= weights > 0
    if not kept.any():
        raise Id3genError(f"{source.name} has no data rows with a value in {label!r}.")
    if not kept.all():
        columns = {name: cells.keep(kept) for name, cells in columns.items()}
        weights = None if weights is None else weights[kept]
        repeats = None if repeats is None else repeats[kept]

    def place(row: int, name: str) -> str:
        return source.place(int(np.flatnonzero(kept)[row]), name)

    rows = float(kept.sum() if weights is None else max(weights.sum(), kept.sum()))
    labels = categorise(
        columns.pop(label), weights, reading.missing, roles.keep_case, True
    )
    notes.append(merged_note(label, labels))
    coder = FeatureCoder(roles, reading.missing, reader, weights, repeats, rows, place)
    features = _features(source, columns, coder, len(labels.codes), notes)
    classes = as_classes(list(labels.spellings))
    return Table(
        label, classes, labels.codes, features, weights, (*filter(None, notes),)
    )


def find_column(name: str, source: Source) -> str:
    """The source's name for a column, allowing for outer spaces and composition."""
    if name in source.names:
        return name
    for known in source.names:
        if tidy(known) == tidy(name):
            return known
    raise unknown("column", name, source.names)


def _resolved(roles: Roles, source: Source) -> Roles:
    def find(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(find_column(name, source) for name in names)

    label, weight = (
        None if name is None else find_column(name, source)
        for name in (roles.label, roles.weight)
    )
    roles = Roles(
        label,
        find(roles.ignore),
        find(roles.category),
        find(roles.number),
        weight,
        roles.keep_case,
    )
    for first, second in [
        ("label", "ignore"),
        ("label", "weight"),
        ("weight", "ignore"),
        ("category", "number"),
    ]:
        one, other = (getattr(roles, role) for role in (first, second))
        for name in one if isinstance(one, tuple) else [one]:
            if name is not None and name in (
                other if isinstance(other, tuple) else [other]
            ):
                raise Id3genError(f"{name!r} cannot be both --{first} and --{second}.")
    return roles


def _gather(source: Source, roles: Roles) -> tuple[dict[str, Cells], Array | None]:
    """Every column that is not ignored, and each row's repeats if it has any."""
    ignored = set(roles.ignore)
    wanted = {n: p for p, n in enumerate(source.names) if n not in ignored}
    if len(wanted) < 2 + (roles.weight is not None):
        hint = " If the columns were not told apart, set --delimiter."
        raise Id3genError(
            f"{source.name} needs a label and at least one other column, but has only"
            f" {listed(wanted) or 'ignored ones'}.{hint if source.delimiter else ''}"
        )
    pieces: defaultdict[str, list[Cells]] = defaultdict(list)
    repeats, rows = [], 0
    for batch in source.batches(list(wanted.values())):
        for name, cells in zip(wanted, batch.columns):
            _check_texts(source, name, cells, rows)
            pieces[name].append(cells)
        if batch.repeats is not None:
            repeats.append(batch.repeats)
        rows += batch.rows
    if not rows:
        raise Id3genError(f"{source.name} has a header but no data rows.")
    columns = {name: join(pieces.pop(name)) for name in wanted}
    return columns, np.concatenate(repeats) if repeats else None


def _check_texts(source: Source, name: str, cells: Cells, rows_above: int) -> None:
    content = raw_bytes(cells.values) if cells.is_text else b""
    if b"\0" in content:
        faulty, problem = (
            matches(cells.values, r"(?s).*\x00.*"),
            "holds a NUL character",
        )
    elif len(content) > LONGEST_CELL:
        faulty = to_numpy(pc.utf8_length(cells.values)) > LONGEST_CELL
        problem = f"is past the limit of {LONGEST_CELL:,} characters"
    else:
        return
    if faulty.any():
        where = source.place(rows_above + cells.first_row(faulty)[0], name)
        raise Id3genError(
            f"{where}: the cell {problem}. Mend it, or add --ignore {shlex.quote(name)}."
        )


def _blank(cells: Cells) -> Array:
    """Which values are blank."""
    if cells.is_text:
        return matches(cells.values, r"[\s\pZ]*")
    return np.asarray(np.isnan(to_numpy(cells.values)))


def _last_column(source: Source, columns: dict[str, Cells], roles: Roles) -> str:
    for name in reversed(columns):
        is_padding = name.startswith("Unnamed: ") and _blank(columns[name]).all()
        if name != roles.weight and not is_padding:
            return name
    raise Id3genError(f"{source.name} has no data rows.")


def _data_rows(
    source: Source,
    columns: dict[str, Cells],
    label: str,
    repeats: Array | None,
    reading: Reading,
    roles: Roles,
    notes: list[str],
) -> Array:
    """Which rows have a label, and are not the header over again."""
    cells = columns[label]
    rows = len(cells.spread(np.zeros(len(cells.values), bool)))
    total = rows if repeats is None else float(repeats.sum())
    check_label(
        label, cells, total, label in roles.category or roles.weight is not None
    )
    labels = categorise(cells, None, reading.missing, roles.keep_case, is_label=True)
    kept = labels.codes < len(labels.spellings)
    if not kept.all():
        empty = np.all([c.spread(_blank(c)) for c in columns.values()], axis=0)
        skipped = ~kept & ~empty
        if count := float(skipped.sum() if repeats is None else repeats[skipped].sum()):
            notes.append(f"Skipped {counted(count, 'row')} with no label.")
    if label in labels.spellings and source.delimiter:
        headers = kept.copy()
        for name, cells in columns.items():
            texts, places = cells.distinct()
            written = source.header[source.names.index(name)].strip()
            headers &= cells.spread(
                np.array([t.strip() == written for t in texts])[places]
            )
        if headers.any():
            notes.append(f"Skipped {counted(int(headers.sum()), 'repeated header')}.")
            kept &= ~headers
    return np.asarray(kept)


def _features(
    source: Source,
    columns: dict[str, Cells],
    coder: FeatureCoder,
    rows: int,
    notes: list[str],
) -> tuple[Feature, ...]:
    def code(position: int, keep: bool = False) -> Coded:
        name = source.names[position]
        coded = coder.code(name, source.first_column + position, columns[name], keep)
        if coded.feature:
            del columns[name]  # Its text is most of the memory in use.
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
    if left_out:
        notes.append(f"Left out {', '.join(left_out)}; {hint}")
    notes += [coded.note for coded in results.values() if coded.feature]
    return _with_boolean_words(features)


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
