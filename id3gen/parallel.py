"""Work on columns, or on blocks of rows, on every core. NumPy and Arrow release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

from id3gen.arrays import Array

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 4
"""Each thread holds a few whole columns of scratch space."""

# Below this many cells in each piece of work, threads only wait for each other.
_WORTHWHILE_CELLS = 30_000
# A few arrays of this many rows fit in a core's cache.
_BLOCK_ROWS = 1 << 17
_NAME = "id3gen-worker"


def parallel_map(work: Callable[[T], R], items: Iterable[T], cells: int) -> list[R]:
    """Return `work` of each item in order, on threads if that is worth it.

    `cells` is about how many array elements one item takes to work through.
    """
    # A worker that waited for other workers could wait for ever.
    is_worker = threading.current_thread().name.startswith(_NAME)
    if cells < _WORTHWHILE_CELLS or is_worker:
        return [work(item) for item in items]
    return list(_pool(os.getpid()).map(work, items))


def row_blocks(n_rows: int) -> list[slice]:
    """Return the rows in at least one block, each small enough for a core's cache."""
    starts = range(0, max(n_rows, 1), _BLOCK_ROWS)
    return [slice(start, min(start + _BLOCK_ROWS, n_rows)) for start in starts]


def in_blocks(work: Callable[[slice], R], n_rows: int) -> list[R]:
    """Return the results of `work` on each block of rows, in order."""
    # Only these could go to other threads.
    rows_after_first_block = n_rows - _BLOCK_ROWS
    return parallel_map(work, row_blocks(n_rows), rows_after_first_block)


def gathered(values: Array, places: Array | slice) -> Array:
    """Return `values[..., places]`, on threads if large. The indexes must be in range."""
    if isinstance(places, slice):
        return values[..., places]
    if len(places) < _WORTHWHILE_CELLS:
        return values.take(places, axis=-1)
    found = np.empty((*values.shape[:-1], len(places)), values.dtype)

    def fill(rows: slice) -> None:
        for source, target in zip(np.atleast_2d(values), np.atleast_2d(found)):
            # Nothing wraps, but the default mode would write to a buffer and then copy it.
            source.take(places[rows], out=target[rows], mode="wrap")

    in_blocks(fill, len(places))
    return found


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return a pool for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS), _NAME)
