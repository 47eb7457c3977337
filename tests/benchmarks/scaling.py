"""Every command and target on a tree, a sheet and a sum, at a usual size and at ten times that.

python tests/benchmarks/scaling.py [tree|sheet|sum ...]

Each line has the seconds of the command at both sizes, then the processor seconds of the same
work without starting Python, and how many times as long the larger took there. An R marks a refusal.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time

import lightgbm
import numpy as np
import pandas as pd
from click.testing import CliRunner

import id3gen
from id3gen.cli import main
from id3gen.targets.registry import TARGETS

JOBS = [
    "train {source} -o out.json",
    *(f"compile model.json -t {target}" for target in TARGETS),
    "compile model.json -t rules --short",
    "compile model.json -t c --fast",
    "verify model.json -t python",
    "verify model.json -t sql --dialect sqlite",
    "predict model.json rows.csv",
    "predict model.json rows.csv --explain",
    "evaluate model.json rows.csv",
    "refit model.json rows.csv",
    "diff model.json other.json rows.csv",
]


def examples(size, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.integers(0, 1_000, (size, 6))).add_prefix("x")
    rows["kind"] = random.choice([f"kind {n}" for n in range(12)], size)
    wave = (
        np.sin(rows.x0 / 40)
        + np.cos(rows.x1 / 70)
        + (rows.kind < "kind 5") * rows.x2 / 500
    )
    return rows.assign(
        y=np.where(wave + random.normal(0, 0.3, size) > 0.5, "yes", "no")
    )


def tree(times, seed):
    """10,000 rows and 100 leaves, or ten times both."""
    examples(10_000 * times, seed).to_csv("rows.csv", index=False)
    return f"rows.csv --method classic --max-leaves {100 * times}"


def sheet(times, seed):
    """100 overlapping rules and 10,000 rows, or ten times both."""
    examples(10_000 * times, 0).to_csv("rows.csv", index=False)
    random = np.random.default_rng(0)
    lines = ["x0,x1,x2,kind,y"]
    for number in range(100 * times):
        low, high, top = random.integers(0, 900, 3)
        answer = ["yes", "no"][(number + (seed and number % 10 == 0)) % 2]
        lines.append(
            f"{low}..{low + 60},>={high},<{top + 100},kind {number % 12},{answer}"
        )
    with open("sheet.csv", "w") as file:
        file.write("\n".join([*lines, "*,*,*,*,no"]))
    return "sheet.csv"


def sum_of_trees(times, seed):
    """LightGBM's 100 trees of 31 leaves or ten times as many, and 10,000 rows."""
    rows = examples(10_000, seed).astype({"kind": "category"})
    rows["y"] = (rows.y == "yes").astype(int)
    rows.to_csv("rows.csv", index=False)
    fitted = lightgbm.LGBMClassifier(n_estimators=100 * times, verbose=-1)
    fitted.fit(rows.drop(columns="y"), rows.y).booster_.save_model("booster.txt")
    return "booster.txt --label y"


def save(source, path):
    if source.startswith("booster"):
        id3gen.load("booster.txt", "y").save(path)
    else:
        CliRunner().invoke(
            main, ["train", *source.split(), "-o", path], catch_exceptions=False
        )


def timed(make, times):
    """Each job's seconds as a command and in this process, and whether it was refused."""
    save(make(times, seed=1), "other.json")
    source = make(times, seed=0)
    save(source, "model.json")
    found = []
    for job in JOBS:
        words = shlex.split(job.format(source=source))
        if source.startswith("booster") and words[0] == "train":
            words = ["compile", *source.split(), "-t", "sql"]
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "id3gen", *words], capture_output=True, check=False
        )
        seconds, start = time.perf_counter() - start, time.process_time()
        CliRunner().invoke(main, words, catch_exceptions=False)
        found.append((seconds, time.process_time() - start, done.returncode == 2))
    return found


KINDS = {"tree": tree, "sheet": sheet, "sum": sum_of_trees}

if __name__ == "__main__":
    for kind in sys.argv[1:] or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            small, large = timed(KINDS[kind], 1), timed(KINDS[kind], 10)
        for job, (command, inside, _), (command_10, inside_10, refused) in zip(
            JOBS, small, large
        ):
            print(
                f"{kind:<6}{job.replace('model.json ', ''):<42}{command:6.2f}{command_10:7.2f}"
                f"{inside:8.3f}{inside_10:7.2f}{inside_10 / inside:6.1f}x {'R' if refused else ''}",
                flush=True,
            )
