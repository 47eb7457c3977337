"""Moving arrays between Arrow and NumPy.

`pyarrow.array` and `Array.to_numpy` import pandas, which takes longer than the whole
of a small job. These functions do not.

Arrow holds an array of texts in three buffers: a bitmap of nulls (None if there are
none), the offset at which each text starts, and the bytes of all texts end to end.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from id3gen.arrays import Array

_BLOCK_BYTES = 1 << 18
# NumPy sorts fewer keys than this at once, in any order.
_FEW_KEYS = 2_000


def to_numpy(array: pa.Array) -> Array:
    """Convert a numeric or boolean array that has no nulls."""
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def from_numpy(array: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(array))
    kind = pa.from_numpy_dtype(array.dtype)
    return pa.Array.from_buffers(kind, len(array), [None, buffer])


def from_texts(texts: Sequence[str]) -> pa.Array:
    in_utf8 = [text.encode() for text in texts]
    bounds = np.cumsum([0, *map(len, in_utf8)], dtype=np.int64)
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(b"".join(in_utf8))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def select(array: pa.Array, chosen: Array) -> pa.Array:
    """Return the items where a NumPy mask is true."""
    return array if chosen.all() else array.take(from_numpy(np.flatnonzero(chosen)))


def matches(texts: pa.Array, pattern: str) -> Array:
    """Return a mask of the texts that match an RE2 pattern from end to end."""
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def raw_bytes(texts: pa.Array) -> memoryview:
    """Return the bytes of all the texts, end to end."""
    _nulls, _offsets, content = texts.buffers()
    bounds = offsets(texts)
    return memoryview(content or b"")[bounds[0] : bounds[-1]]


def offsets(texts: pa.Array) -> Array:
    """Return where each text starts in its buffer, and where the last one ends."""
    width = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    _nulls, offset_buffer, _content = texts.buffers()
    every_offset = np.frombuffer(offset_buffer, width)
    # A slice of an array shares its buffers, and `texts.offset` is its first item.
    return every_offset[texts.offset : texts.offset + len(texts) + 1]


def byte_blocks(texts: pa.Array) -> Iterator[bytes]:
    """Give the texts' bytes in pieces that fit the cache, which are quick to search."""
    content = raw_bytes(texts)
    for start in range(0, len(content), _BLOCK_BYTES):
        yield bytes(content[start : start + _BLOCK_BYTES])


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    return any(byte in block for block in byte_blocks(texts) for byte in characters)


def changes(keys: Array) -> Array:
    """Return a mask of where each run of equal keys starts: [5, 5, 7] -> [T, F, T]."""
    differs = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=differs[1:])
    return differs


def run_numbers(starts_run: Array, kind: DTypeLike) -> Array:
    """Return each item's run, given where runs start: [T, F, T, F] -> [0, 0, 1, 1]."""
    # Summing booleans as they are is three times as slow.
    numbers = starts_run.astype(kind)
    numbers[:1] = 0
    return np.cumsum(numbers, out=numbers, dtype=kind)


def stable_order(keys: Array) -> Array:
    """Return a stable `argsort` of finite floats.

    NumPy's stable sort is quick only on keys that are nearly in order, but its plain sort
    of integers is always quick. So each key is rounded into the high bits of an integer
    whose low bits hold its index. Sorting those integers puts the keys nearly in order,
    and the stable sort finishes the job.
    """
    if len(keys) < _FEW_KEYS:
        return np.argsort(keys, kind="stable")

    index_bits = len(keys).bit_length()
    # A scaled key and its index take 61 bits together, so an int64 cannot overflow.
    scale = 2.0 ** (61 - index_bits) / (abs(keys).max() + 1)
    packed: Array = (keys * scale).astype(np.int64)
    packed <<= index_bits
    packed |= np.arange(len(keys))
    packed.sort()

    index_mask = (1 << index_bits) - 1
    rough_order: Array = packed & index_mask
    return rough_order.take(np.argsort(keys.take(rough_order), kind="stable"))


def narrow(codes: Array, limit: int) -> Array:
    """Return codes from 0 to `limit` in the smallest type that holds them."""
    return codes.astype(np.min_scalar_type(limit), copy=False)


def looked_up(table: Array, codes: Array) -> Array:
    """Return `table[codes]`, more quickly than NumPy does for single bytes."""
    if table.itemsize == codes.itemsize == 1 and len(table) <= 256:
        # `translate` maps bytes through a table of 256, where NumPy would first widen
        # every code to eight bytes.
        found = bytearray(codes).translate(table.tobytes().ljust(256))
        return np.frombuffer(found, table.dtype)
    return table.take(codes)


def encoded(texts: pa.Array) -> tuple[pa.Array, Array]:
    """Return the distinct texts, and each text's index among them."""
    coded = pc.dictionary_encode(texts)
    return coded.dictionary, narrow(to_numpy(coded.indices), len(coded.dictionary))


def shapes(texts: pa.Array) -> pa.Array:
    """Return the texts with each digit as 1, except a zero that starts a run of digits.

    A million numbers have only a few shapes, such as `$1,111.11` and `0.11`.
    """
    starts = offsets(texts)
    starts = starts - starts[0]
    content = np.frombuffer(raw_bytes(texts), np.uint8)
    is_digit = (content >= ord("0")) & (content <= ord("9"))

    # This is `is_digit` moved on by a byte. The first byte of a text follows nothing.
    follows_digit = np.append(False, is_digit)
    follows_digit[starts] = False
    becomes_one = is_digit & (follows_digit[:-1] | (content != ord("0")))

    # This is np.where(becomes_one, "1", content), which takes several times as long.
    masked = content + becomes_one.view(np.uint8) * (np.uint8(ord("1")) - content)
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(masked)]
    return pa.Array.from_buffers(texts.type, len(texts), buffers)
