"""id3gen beside its peers. A ratio above 1 means that id3gen is faster.

pip install -e '.[bench]'
python tests/benchmarks/speed.py FOLDER [PART ...]

FOLDER holds adult.csv and play-tennis.csv, with the label last.
"""

import argparse
import sqlite3
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import peers
from measuring import best_time, in_new_process, memory, process_time, reset_peak, show
from tables import SHAPES, generate

import id3gen

ID3GEN = Path(sys.executable).with_name("id3gen")
MILLION = 1_000_000


def train_one(contender, table):
    frame = generate(**SHAPES[table]) if table in SHAPES else peers.read(table)
    if contender == "id3gen":
        id3gen.train(frame[:20], category=frame.columns[-1])
        work = partial(id3gen.train, frame)
    else:
        X, y, categories = peers.encoded(frame)
        peers.lightgbm_tree(X[:20], y[:20], categories)
        work = partial(peers.lightgbm_tree, X, y, categories)
        if contender == "sklearn":
            work = partial(peers.sklearn_tree().fit, X, y)
    reset_peak()
    before = memory("VmRSS")
    return best_time(work), memory("VmHWM") - before


def training(folder):
    for table in [*SHAPES, folder / "adult.csv", folder / "play-tennis.csv"]:
        runs = {
            n: in_new_process(train_one, n, table)
            for n in ("id3gen", "sklearn", "LightGBM")
        }
        times = {name: seconds for name, (seconds, _) in runs.items()}
        show(
            f"train(frame): {getattr(table, 'stem', table)}",
            times.pop("id3gen"),
            **times,
        )
        print(
            "    extra peak MB:",
            *(f"{name} {mb:.0f}" for name, (_, mb) in runs.items()),
        )


def whole_process(folder):
    script = Path(peers.__file__)
    for name in ("play-tennis", "adult"):
        path = folder / f"{name}.csv"
        for target, route in (("python", "m2cgen"), ("sql", "orbital")):
            own = process_time(ID3GEN, "compile", path, "--target", target)
            show(
                f"{name}.csv to {target}",
                own,
                **{route: process_time(sys.executable, script, route, path)},
            )
    with tempfile.TemporaryDirectory() as scratch:
        id3gen.train(folder / "adult.csv").save(model := Path(scratch, "model.json"))
        show("--help", process_time(ID3GEN, "--help"))
        show(
            "model.json to sql",
            process_time(ID3GEN, "compile", model, "--target", "sql"),
        )


def like_sized_trees(folder):
    frame = peers.read(folder / "adult.csv")
    tree = id3gen.train(frame)
    return frame, tree, peers.pipeline(frame, max_leaf_nodes=tree.n_leaves)


def generated_python(folder):
    frame, tree, fitted = like_sized_trees(folder)
    X, _, texts, numbers = peers.split(frame)
    own, theirs = {}, {}
    exec(id3gen.compile(tree), own)  # noqa: S102
    exec(peers.m2cgen_python(fitted), theirs)  # noqa: S102
    categories = zip(texts, fitted["encode"].named_transformers_["texts"].categories_)
    width, places = 0, {}
    for name, values in categories:
        places[name] = {value: width + n for n, value in enumerate(values)}
        width += len(values)

    def encode(row):
        cells = [0.0] * width + [row[name] for name in numbers]
        for name, place in places.items():
            cells[place[row[name]]] = 1.0
        return cells

    rows, predict, score = X.to_dict("records"), own["predict"], theirs["score"]
    encoded = list(map(encode, rows))

    def per_row(work):
        return best_time(work, repeats=15) / len(rows) * MILLION

    show(
        f"generated Python, {tree.n_leaves} leaves",
        per_row(lambda: [predict(row) for row in rows]),
        "µs",
        m2cgen=per_row(lambda: [score(encode(row)) for row in rows]),
        pre_encoded=per_row(lambda: [score(cells) for cells in encoded]),
    )


def generated_sql(folder):
    import duckdb

    frame, tree, fitted = like_sized_trees(folder)
    rows = frame.sample(MILLION, replace=True, random_state=0)
    engines = {"duckdb": duckdb.connect(), "sqlite": sqlite3.connect(":memory:")}
    engines["duckdb"].from_df(rows).create("t")
    rows.to_sql("t", engines["sqlite"], index=False)
    for name, engine in engines.items():

        def seconds(select, column, engine=engine):
            query = f"SELECT max({column}) FROM ({select}\n) AS scored"
            return best_time(lambda: engine.execute(query).fetchall())

        orbital = seconds(peers.orbital_sql(fitted, frame, name), "output_label")
        forms = {
            "no dialect": {},
            "--dialect": {"dialect": name},
            "--trust-types": {"dialect": name, "trust_types": True},
        }
        for form, flags in forms.items():
            own = seconds(id3gen.compile(tree, "sql", table="t", **flags), "prediction")
            show(f"1M rows on {name}, {form}", own, orbital=orbital)


def predicting(folder):
    frame, tree, fitted = like_sized_trees(folder)
    rows = frame.sample(MILLION, replace=True, random_state=0).iloc[:, :-1]
    theirs = best_time(lambda: fitted.predict(rows))
    show(
        "predict(frame), 1M rows", best_time(lambda: tree.predict(rows)), sklearn=theirs
    )


def large_trees(folder):
    from id3gen.targets.registry import TARGETS

    tree = id3gen.train(generate(17_500, 10, 10, noise=1.0), method="classic")
    print(f"A tree of {tree.n_leaves:,} leaves and {len(tree.rules):,} rules:")
    forms = [(target, {}) for target in TARGETS if target != "excel"]
    for target, flags in [
        *forms,
        ("rules", {"short": True}),
        ("python", {"explain": True}),
    ]:
        seconds = best_time(partial(id3gen.compile, tree, target, **flags), repeats=2)
        show(f"render {target} {' '.join(flags)}", seconds)
    with tempfile.TemporaryDirectory() as scratch:
        tree.save(model := Path(scratch, "model.json"))
        flags = ["-t", "python", "-t", "sql", "--dialect", "sqlite"]
        show("verify Python and SQLite", process_time(ID3GEN, "verify", model, *flags))


def write_csv(shape, rows, path):
    import pyarrow.csv

    table = pyarrow.Table.from_pandas(generate(**SHAPES[shape] | {"rows": rows}))
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def train_file(path):
    start = time.perf_counter()
    id3gen.train(path)
    return time.perf_counter() - start, memory("VmHWM")


def scaling(folder):
    for shape in ("categories", "mixed"):
        first = None
        for rows in (MILLION, 10 * MILLION):
            with tempfile.TemporaryDirectory() as scratch:
                in_new_process(
                    write_csv, shape, rows, path := Path(scratch, "table.csv")
                )
                seconds, peak = min(in_new_process(train_file, path) for _ in range(2))
                size, first = path.stat().st_size / 1e6, first or seconds
            print(
                f"train(csv): {shape}, {rows:,} rows: {seconds:.2f} s ({seconds / first:.1f}x),"
                f" peak {peak:.0f} MB ({peak / size:.2f}x the file's {size:.0f} MB)",
                flush=True,
            )


PARTS = {
    part.__name__: part
    for part in (
        training,
        whole_process,
        generated_python,
        generated_sql,
        predicting,
        large_trees,
        scaling,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.folder)
