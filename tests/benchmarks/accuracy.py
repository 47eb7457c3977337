"""Five-fold accuracy of the default tree on every CSV file in a folder.

python tests/benchmarks/accuracy.py FOLDER [--peers peer-accuracy.csv] [--seeds N]

The label is each file's last column. Each fold is trained from the file's raw cells.
"""

import argparse
import statistics
from pathlib import Path

import numpy as np
import pandas as pd

import id3gen
from id3gen.lower.paths import paths
from id3gen.lower.shorten import shorten

FOLDS = 5


def cross_validate(frame, seed):
    """Accuracy pooled over the folds, and the mean number of leaves."""
    fold = np.random.RandomState(seed).permutation(len(frame)) % FOLDS
    right, leaves = 0, []
    for held_out in range(FOLDS):
        tree, test = id3gen.train(frame[fold != held_out]), frame[fold == held_out]
        right += (tree.predict(test).astype(str) == test.iloc[:, -1]).sum()
        leaves.append(tree.n_leaves)
    return 100 * right / len(frame), statistics.mean(leaves)


def short_share(tree):
    """The conditions of `--short`, as a share of those of the plain rules."""
    clauses = paths(tree)
    plain = sum(len(clauses[leaf]) for leaf in tree.rules)
    return sum(len(rule.clauses) for rule in shorten(tree)) / plain if plain else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", help="CSV of set, learner, accuracy, leaves")
    parser.add_argument("--seeds", type=int, default=1, help="fold seeds to average")
    arguments = parser.parse_args()

    results = {}
    for path in sorted(arguments.folder.glob("*.csv")):
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        runs = [cross_validate(frame, seed) for seed in range(arguments.seeds)]
        results[path.stem] = [*np.mean(runs, axis=0), short_share(id3gen.train(path))]
    table = pd.DataFrame(results, ["accuracy", "leaves", "short rules"]).T
    if arguments.peers:
        peers = pd.read_csv(arguments.peers).query("learner == 'c5.0'").set_index("set")
        table = table.join(
            peers[["accuracy", "leaves"]].add_prefix("C5.0 "), how="inner"
        )
    table.loc["mean"] = [
        column.mean() if "accuracy" in name else statistics.geometric_mean(column)
        for name, column in table.items()
    ]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
