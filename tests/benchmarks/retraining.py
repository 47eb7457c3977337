"""What `--like` keeps when a tenth of the rows are replaced, and what it still finds.

python tests/benchmarks/retraining.py FOLDER

FOLDER is that of accuracy.py. A fifth of each table is held out, and all figures are of
those rows. A score is the accuracy, or R² for amounts, in percent.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import TEN, show

import id3gen
from id3gen.lower.paths import rule_clauses
from id3gen.options import Reading
from id3gen.score.predicting import outcomes_for
from id3gen.targets.text.wording import conditions

MOST_ROWS = 20_000


def rules_of(tree, rows):
    """Each row's rule, by its number and by its conditions."""
    texts = {
        r.number: sorted(conditions([c]) for c in own) for r, own in rule_clauses(tree)
    }
    leaves = outcomes_for(tree, rows, Reading())
    numbers = np.array([tree.rules[leaf].number for leaf in leaves])
    return numbers, np.array([str(texts[number]) for number in numbers])


def score(tree, rows, whole):
    truth, answers = rows.iloc[:, -1], tree.predict(rows)
    if tree.classes:
        return 100 * (answers.astype(str) == truth).mean()
    spread = whole.iloc[:, -1].astype(float).var()
    return 100 * (1 - ((answers - truth.astype(float)) ** 2).mean() / spread)


def planted(frame, is_amount, random):
    """The table with another outcome in a part of it, and which rows those are."""
    parts = []
    for cells in map(frame.get, frame.columns[:-1]):
        numbers = pd.to_numeric(cells, errors="coerce")
        if numbers.nunique() > 10 and cells.nunique() < 0.9 * len(cells):
            parts.append(numbers > numbers.quantile(0.85))
        elif cells.nunique() <= 20:
            parts += [cells == value for value in sorted(set(cells))]
    parts.sort(key=lambda part: abs(part.mean() - 0.15))
    part, frame = parts[random.integers(3)], frame.copy()
    labels = frame.iloc[:, -1]
    if is_amount:
        others = (labels.astype(float) + 2 * labels.astype(float).std()).astype(str)
    else:
        others = (
            labels[part]
            .value_counts()
            .reindex(sorted(set(labels)), fill_value=0)
            .idxmin()
        )
    frame.iloc[:, -1] = labels.mask(part, others)
    return frame, part


def measured(frame, is_amount, seed):
    random = np.random.default_rng(seed)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed)
    held, tenth = len(frame) // 5, len(frame) * 4 // 55
    test, flags = frame[:held], {
        "number" if is_amount else "category": frame.columns[-1]
    }
    old = id3gen.train(frame[held:-tenth], **flags)
    fresh = id3gen.train(frame[held + tenth :], **flags)
    like = id3gen.train(frame[held + tenth :], like=old)
    before = rules_of(old, test)
    figures = {
        "kept, fresh": 100 * (rules_of(fresh, test)[1] == before[1]).mean(),
        "kept, like": 100 * (rules_of(like, test)[0] == before[0]).mean(),
        "score, fresh": score(fresh, test, frame),
        "score, like": score(like, test, frame),
    }
    changed, part = planted(frame, is_amount, random)
    rows, inside = changed[held + tenth :], changed[:held][part[:held]]
    trees = old, id3gen.train(rows, **flags), id3gen.train(rows, like=old)
    for name, tree in zip(("old", "fresh", "like"), trees):
        figures[f"planted, {name}"] = score(tree, inside, frame)
    is_kept = rules_of(trees[2], test)[0] == before[0]
    figures["kept, elsewhere"] = 100 * is_kept[~part[:held].to_numpy()].mean()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    groups = {
        "clean": [given.folder / "clean" / f"{name}.csv" for name in TEN.split()],
        "small": sorted(given.folder.glob("small/*.csv")),
        "amounts": sorted(given.folder.glob("amounts/*.csv")),
    }
    for group, paths in groups.items():
        results = {}
        for path in paths:
            frame = pd.read_csv(path, dtype=str, keep_default_na=False)
            runs = (measured(frame, group == "amounts", s) for s in range(given.seeds))
            results[path.stem] = pd.DataFrame(runs).mean()
        show(group, results)


if __name__ == "__main__":
    main()
