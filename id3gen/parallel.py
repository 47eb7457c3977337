"""Column-by-column work on every core. NumPy and Arrow release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Below this many cells in each piece of work, threads only wait for each other.
_WORTHWHILE_CELLS = 30_000
# Each thread holds a few whole columns of scratch space.
_MOST_THREADS = 4
# A few arrays of this many rows fit in a core's cache.
_BLOCK_ROWS = 1 << 17


def parallel_map(work: Callable[[T], R], items: Iterable[T], cells: int) -> list[R]:
    """`work` on each item, in order. `cells` is the size of one piece of work."""
    if cells < _WORTHWHILE_CELLS:
        return [work(item) for item in items]
    return list(_pool(os.getpid()).map(work, items))


def in_blocks(work: Callable[[slice], R], n_rows: int) -> list[R]:
    """`work` on each block of rows, in order. Not for use within `parallel_map`."""
    starts = range(0, max(n_rows, 1), _BLOCK_ROWS)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in starts]
    return parallel_map(work, blocks, _BLOCK_ROWS * (len(blocks) > 2))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
