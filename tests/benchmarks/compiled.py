"""Boosted trees as C and through `tree.predict`, beside tl2cgen, lleaves and LightGBM.

pip install -e '.[bench]'
python tests/benchmarks/compiled.py FOLDER [TREESxLEAVES ...]

FOLDER holds the tables below, with the label last. The C runs on one thread, a row at a
time, built with gcc -O2; tl2cgen builds with its own -O3. id3gen's C is given categories as
text, and the peers are given their codes. A ratio above 1 means that id3gen is faster.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import lightgbm
import lleaves
import numpy as np
import peers
import tl2cgen
import treelite
from measuring import best_time, show

import id3gen

TABLES = ["amounts/cal-housing.csv", "amounts/diamonds.csv", "clean/adult.csv"]
ROWS_IN_C, ROWS_IN_PYTHON = 50_000, 1_000_000


def fitted(path, trees, leaves):
    """A booster of the label as an amount, and its rows."""
    rows, labels, texts, _ = peers.split(peers.read(path))
    rows = rows.astype(dict.fromkeys(texts, "category"))
    labels = labels if labels.dtype.kind in "if" else labels.factorize()[0]
    settings = {"n_estimators": trees, "num_leaves": leaves, "verbose": -1}
    return lightgbm.LGBMRegressor(**settings).fit(rows, labels), rows


def as_numbers(rows):
    codes = {
        n: c.cat.codes.where(c.notna())
        for n, c in rows.items()
        if c.dtype == "category"
    }
    return np.ascontiguousarray(rows.assign(**codes), np.float64)


def own_c(model, rows, folder, **flags):
    """A function that scores all the rows through the header, and the time to build it."""
    (folder / "model.h").write_text(id3gen.compile(model, "c", **flags))
    arguments, cells = [], []
    for place, column in enumerate(model.inputs):
        values = rows[column.name]
        if column.is_numeric:
            arguments.append(f"((double *)cells[{place}])[row]")
            cells.append((ctypes.c_double * len(rows))(*values))
        else:
            arguments.append(f"((const char **)cells[{place}])[row]")
            texts = {text: text.encode() for text in values.cat.categories}
            cells.append((ctypes.c_char_p * len(rows))(*map(texts.get, values)))
    (folder / "score.c").write_text(
        '#include "model.h"\n'
        "void score(void **cells, int rows, double *answers) {\n"
        "    for (int row = 0; row < rows; row++)\n"
        f"        answers[row] = predict({', '.join(arguments)});\n"
        "}\n"
    )
    library = folder / f"score{len(flags)}.so"
    start = time.perf_counter()
    subprocess.check_call(
        ["gcc", "-O2", "-shared", "-fPIC", "-o", library, folder / "score.c"]
    )
    seconds = time.perf_counter() - start
    score = ctypes.CDLL(library).score

    def run():
        answers = np.empty(len(rows))
        pointers = (ctypes.c_void_p * len(cells))(*map(ctypes.addressof, cells))
        score(pointers, len(rows), ctypes.c_void_p(answers.ctypes.data))
        return answers

    return run, seconds


def peers_in_c(booster, numbers, folder):
    booster.save_model(saved := folder / "model.txt")
    library = folder / "tl2cgen.so"
    parts = {"parallel_comp": 8}
    tl2cgen.export_lib(
        treelite.frontend.load_lightgbm_model(saved), "gcc", library, parts
    )
    predictor, matrix = tl2cgen.Predictor(library, nthread=1), tl2cgen.DMatrix(numbers)
    compiled = lleaves.Model(str(saved))
    compiled.compile()
    return {
        "tl2cgen": lambda: predictor.predict(matrix).ravel(),
        "lleaves": lambda: compiled.predict(numbers, n_jobs=1),
    }


def compare(path, trees, leaves, parts):
    estimator, rows = fitted(path, trees, leaves)
    model, title = (
        id3gen.from_sklearn(estimator, rows),
        f"{path.stem}, {trees} x {leaves}",
    )
    if "c" in parts:
        some = rows.sample(ROWS_IN_C, replace=True, random_state=0)
        with tempfile.TemporaryDirectory() as scratch:
            run, build_seconds = own_c(model, some, Path(scratch), fast=True)
            assert np.array_equal(run(), model.predict(some))
            others = peers_in_c(estimator.booster_, as_numbers(some), Path(scratch))
            assert all(np.allclose(other(), run()) for other in others.values())
            each = {
                name: best_time(other) * 1e6 / len(some)
                for name, other in others.items()
            }
            own = best_time(run) * 1e6 / len(some)
            show(f"{title}, C (built in {build_seconds:.1f} s)", own, "µs", **each)
    if "predict" in parts:
        many = rows.sample(ROWS_IN_PYTHON, replace=True, random_state=0)
        own = best_time(lambda: model.predict(many), 2)
        show(
            f"{title}, predict",
            own,
            LightGBM=best_time(lambda: estimator.predict(many), 2),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sizes", nargs="*", default=["100x31", "300x63", "1000x31"])
    parser.add_argument("--parts", nargs="+", default=["c", "predict"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", id3gen.Id3genWarning)
    for size in arguments.sizes:
        for table in TABLES:
            compare(
                arguments.folder / table, *map(int, size.split("x")), arguments.parts
            )
