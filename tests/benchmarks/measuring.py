"""Clocks, peak memory, and printed comparisons."""

import multiprocessing
import re
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def best_time(work, repeats=5, patience=6):
    """The least of several runs, or of as many as fit in `patience` seconds."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process_time(*command, repeats=7):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return best_time(
        lambda: subprocess.check_call(list(map(str, command)), **quiet), repeats, 10
    )


def memory(field):
    """VmRSS (now) or VmHWM (peak) of this process, in MB. Linux only."""
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / 1e6


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def in_new_process(work, *arguments):
    """So that one contender's memory and threads cannot touch another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def show(title, own, unit="s", **peers):
    """One line: id3gen's time, and each peer's with its ratio to that."""
    others = (f"{name} {time:.3g} ({time / own:.1f}x)" for name, time in peers.items())
    print(f"{title:<46} {own:.3g} {unit:<4}", *others, sep="  ", flush=True)
