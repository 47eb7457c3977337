"""Coding a long column of a few short texts, in about half the time that Arrow takes.

A text of up to seven bytes fits in one 64-bit *key*: its bytes at the top, and its length
in the lowest byte. A key's hash picks a *slot* of a small table, which holds the key and
the code of a common text. So NumPy can look up a whole block of texts at once, and only
those that it does not find are left to Arrow.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from id3gen.arrays import Array
from id3gen.read.arrays import encoded, from_numpy, narrow, offsets, to_numpy

_LONGEST = 7
# With no more texts than this in 4,096 slots, few of them share one.
_MOST_TEXTS = 64
_SLOT_BITS = 12
# So many keys fit in the processor's cache.
_BLOCK = 1 << 15
# 2 ** 64 over the golden ratio, which spreads similar keys over the slots.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def encoded_with(texts: pa.Array, common: pa.Array) -> tuple[pa.Array, Array]:
    """Do as `encoded` does, given the distinct texts that most of the column is made of."""
    if len(texts) < _BLOCK or len(common) > _MOST_TEXTS:
        return encoded(texts)
    known = [text.encode() for text in common.to_pylist()]
    if max(map(len, known)) > _LONGEST:
        return encoded(texts)
    codes, others = _look_up(texts, known)
    rest = texts.take(from_numpy(others))
    # The common texts come first, and so keep their codes.
    whole = pc.dictionary_encode(pa.concat_arrays([common, rest]))
    codes = narrow(codes, len(whole.dictionary))
    codes[others] = to_numpy(whole.indices)[len(common) :]
    return whole.dictionary, codes


def _look_up(texts: pa.Array, known: list[bytes]) -> tuple[Array, Array]:
    """Return each text's place among the known ones, and the rows that were not found."""
    keys = np.array(
        [int.from_bytes(t.rjust(8, b"\0"), "little") | len(t) for t in known], np.uint64
    )
    key_in = np.full(1 << _SLOT_BITS, np.iinfo(np.uint64).max, np.uint64)
    code_in = np.zeros(1 << _SLOT_BITS, np.uint8)
    for code, slot in enumerate(_slots(keys)):
        key_in[slot], code_in[slot] = keys[code], code

    ends, content = offsets(texts), texts.buffers()[2]
    size = max(content.size - 7, 0) if content else 0
    # [byte]: the eight bytes that start there, as one integer. They overlap in memory.
    words = np.ndarray(size, "<u8", content or b"", strides=(1,))
    # The last few texts have fewer than eight bytes after their start.
    safe = int(np.searchsorted(ends[:-1], ends.dtype.type(size)))
    codes, others = np.empty(len(texts), np.uint8), [np.arange(safe, len(texts))]
    for start in range(0, safe, _BLOCK):
        stop = min(start + _BLOCK, safe)
        keys = _keys(words, ends[start : stop + 1])
        slots = _slots(keys)
        code_in.take(slots, out=codes[start:stop], mode="clip")
        others.append(np.flatnonzero(key_in.take(slots, mode="clip") != keys) + start)
    return codes, np.concatenate(others)


def _keys(words: Array, ends: Array) -> Array:
    """Return the keys of the texts between these offsets. A long text's is its length."""
    lengths = np.diff(ends)
    width = int(lengths.max())
    are_of_one_length = width * len(lengths) == ends[-1] - ends[0]
    # A slice then serves, with no copy.
    if are_of_one_length and 0 < width <= _LONGEST:
        keys = words[ends[0] : ends[-1] : width] << np.uint64(64 - 8 * width)
        keys |= np.uint64(width)
        return np.asarray(keys)
    lengths = lengths.astype(np.int64, copy=False).view(np.uint64)
    keys = words[ends[:-1]]
    keys <<= 64 - 8 * lengths  # This shifts out the bytes of the following texts.
    if width > _LONGEST:
        keys[lengths > _LONGEST] = 0
    keys |= lengths
    return np.asarray(keys)


def _slots(keys: Array) -> Array:
    slots = keys * _MULTIPLIER
    slots >>= np.uint64(64 - _SLOT_BITS)
    return slots.view(np.int64)
