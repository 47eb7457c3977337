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
    """Cut the rows into slices that fit a core's cache. No rows give one empty slice."""
    starts = range(0, max(n_rows, 1), _BLOCK_ROWS)
    return [slice(start, min(start + _BLOCK_ROWS, n_rows)) for start in starts]


def in_blocks(work: Callable[[slice], R], n_rows: int) -> list[R]:
    """Return the results of `work` on each block of rows, in order."""
    # Threads are worth it only if enough rows lie beyond the first block.
    rows_after_first_block = n_rows - _BLOCK_ROWS
    return parallel_map(work, row_blocks(n_rows), rows_after_first_block)


def gathered(values: Array, indexes: Array | slice) -> Array:
    """Return `values[..., indexes]`, on threads if there are many indexes.

    `values` has one or two dimensions, and each index must be in range.
    """
    if isinstance(indexes, slice):
        return values[..., indexes]
    if len(indexes) < _WORTHWHILE_CELLS:
        return values.take(indexes, axis=-1)
    found = np.empty((*values.shape[:-1], len(indexes)), values.dtype)

    def fill(block: slice) -> None:
        for source, target in zip(np.atleast_2d(values), np.atleast_2d(found)):
            # Nothing wraps, but the default mode would write to a buffer and then copy it.
            source.take(indexes[block], out=target[block], mode="wrap")

    in_blocks(fill, len(indexes))
    return found


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return the pool of the process with this id, since a fork loses the threads."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS), _NAME)
