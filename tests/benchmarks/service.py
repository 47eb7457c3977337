"""predict, evaluate, refit and diff, through the API and the command line.

python tests/benchmarks/service.py FOLDER [PART ...]

FOLDER holds adult.csv, with the label last. A ratio above 1 means that id3gen is faster.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd
from measuring import best_time, show
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import id3gen

ID3GEN = Path(sys.executable).with_name("id3gen")
SIZES = {"100 rows": 100, "1M rows": 1_000_000}


def api(adult, old, new, scratch):
    label = adult.columns[-1]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    texts = make_column_selector(dtype_exclude="number")
    peer = make_pipeline(
        make_column_transformer((encoder, texts), remainder="passthrough"),
        DecisionTreeClassifier(max_leaf_nodes=new.n_leaves),
    ).fit(adult[[column.name for column in new.inputs]], adult[label])

    def peer_evaluate(frame):
        return confusion_matrix(frame[label], peer.predict(frame))

    for size, rows in SIZES.items():
        frame = adult.sample(rows, replace=True, random_state=0, ignore_index=True)
        for title, own, theirs in [
            ("predict", new.predict, peer.predict),
            ("predict_proba", new.predict_proba, peer.predict_proba),
            ("evaluate", new.evaluate, peer_evaluate),
            ("refit", new.refit, None),
            ("diff", partial(id3gen.diff, old, new), None),
        ]:
            peers = {"sklearn": best_time(partial(theirs, frame))} if theirs else {}
            show(f"{title}(frame): {size}", best_time(partial(own, frame)), **peers)


def commands(adult, old, new, scratch):
    models = scratch / "old.json", scratch / "new.json"
    old.save(models[0])
    new.save(models[1])
    for size, rows in SIZES.items():
        adult.sample(rows, replace=True, random_state=0).to_csv(
            table := scratch / "rows.csv", index=False
        )
        _time_command(f"predict: {size}", "predict", models[1], table)
        _time_command(
            f"predict --explain: {size}", "predict", models[1], table, "--explain"
        )
        _time_counting(size, models, table)
    with duckdb.connect(database := scratch / "rows.duckdb") as connection:
        connection.execute(f"CREATE TABLE t AS SELECT r.* FROM '{table}' r, range(10)")
    _time_counting(
        "10M rows in DuckDB", models, "--db", f"duckdb:///{database}", "--from", "t"
    )


def _time_counting(size, models, *data):
    _time_command(f"evaluate: {size}", "evaluate", models[1], *data)
    _time_command(f"refit: {size}", "refit", models[1], *data)
    _time_command(f"diff: {size}", "diff", *models, *data, status=1)


def _time_command(title, *arguments, status=0):
    def run():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        done = subprocess.run([ID3GEN, *arguments], check=False, **quiet)
        assert done.returncode == status, done.stderr

    show(f"id3gen {title}", best_time(run))


def large_trees(adult, old, new, scratch):
    old, new = (
        id3gen.train(rows, method="classic") for rows in (adult[:8000], adult[:10000])
    )
    size = f"{len(old.rules):,} and {len(new.rules):,} rules"
    show(f"diff: {size}", best_time(partial(id3gen.diff, old, new)))
    show(f"diff(frame): {size}", best_time(partial(id3gen.diff, old, new, adult)))
    show("diff: the second with itself", best_time(partial(id3gen.diff, new, new)))
    show("evaluate(frame): the second", best_time(partial(new.evaluate, adult)))
    show("refit(frame): the second", best_time(partial(new.refit, adult)))


PARTS = {part.__name__: part for part in (api, commands, large_trees)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    asked = parser.parse_args()
    warnings.simplefilter("ignore", id3gen.Id3genWarning)
    adult = pd.read_csv(asked.folder / "adult.csv")
    trees = id3gen.train(adult[: len(adult) * 4 // 5]), id3gen.train(adult)
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked.parts or PARTS:
            PARTS[name](adult, *trees, Path(scratch))
