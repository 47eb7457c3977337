"""Dictionary-encoding a long column of a few short texts, in half of Arrow's time.

A text's *code* is its index in the dictionary of distinct texts.

A text of up to seven bytes fits in one 64-bit *key*: its bytes at the top, and its length
in the lowest byte. A key's hash picks a *slot* of a small table, which holds the key and
the code of a common text. So NumPy can look up a whole block of texts at once, and only
those that it does not find are left to Arrow. The texts' bytes lie end to end, and a
*word* is the eight bytes from some offset there, read as one integer.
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
    """Return the distinct texts, and each text's code.

    `common` are distinct texts that most of the column is made of. Where they are too
    many or too long to help, Arrow's `encoded` does all the work.
    """
    if len(texts) < _BLOCK or len(common) > _MOST_TEXTS:
        return encoded(texts)
    known = [text.encode() for text in common.to_pylist()]
    if max(map(len, known)) > _LONGEST:
        return encoded(texts)
    codes, unfound_rows = _look_up(texts, known)
    rest = texts.take(from_numpy(unfound_rows))
    # The common texts come first, and so keep their codes.
    whole = pc.dictionary_encode(pa.concat_arrays([common, rest]))
    codes = narrow(codes, len(whole.dictionary))
    codes[unfound_rows] = to_numpy(whole.indices)[len(common) :]
    return whole.dictionary, codes


def _look_up(texts: pa.Array, known: list[bytes]) -> tuple[Array, Array]:
    """Return each text's index in `known`, and the rows for which that was not found."""
    key_by_slot, code_by_slot = _hash_table(known)
    bounds, words = offsets(texts), _words(texts)

    # The last few texts have fewer than eight bytes after their start, and so no word.
    n_with_word = int(np.searchsorted(bounds[:-1], bounds.dtype.type(len(words))))
    unfound_rows = [np.arange(n_with_word, len(texts))]

    codes = np.empty(len(texts), np.uint8)
    for start in range(0, n_with_word, _BLOCK):
        stop = min(start + _BLOCK, n_with_word)
        keys = _keys(words, bounds[start : stop + 1])
        slots = _slots(keys)
        # No slot is out of range, and "clip" spares NumPy the check.
        code_by_slot.take(slots, out=codes[start:stop], mode="clip")
        is_unfound = key_by_slot.take(slots, mode="clip") != keys
        unfound_rows.append(np.flatnonzero(is_unfound) + start)
    return codes, np.concatenate(unfound_rows)


def _hash_table(known: list[bytes]) -> tuple[Array, Array]:
    """Return the key and the code in each slot. Of two texts in a slot, the last wins."""
    # In little-endian order, zeros before a text put its bytes at the top of the key.
    tops = [int.from_bytes(text.rjust(8, b"\0"), "little") for text in known]
    keys = np.array([top | len(text) for top, text in zip(tops, known)], np.uint64)

    no_key = np.iinfo(np.uint64).max
    key_by_slot = np.full(1 << _SLOT_BITS, no_key, np.uint64)
    code_by_slot = np.zeros(1 << _SLOT_BITS, np.uint8)
    for code, slot in enumerate(_slots(keys)):
        key_by_slot[slot], code_by_slot[slot] = keys[code], code
    return key_by_slot, code_by_slot


def _words(texts: pa.Array) -> Array:
    """Return a view whose item `i` is the texts' bytes `i` to `i + 7`, as one integer."""
    _nulls, _offsets, content = texts.buffers()
    n_words = max(content.size - 7, 0) if content else 0
    # A stride of one byte makes the items overlap in memory.
    return np.ndarray(n_words, "<u8", content or b"", strides=(1,))


def _keys(words: Array, bounds: Array) -> Array:
    """Return the key of each text, where text `i` lies from `bounds[i]` to the next.

    `words[n]` has the eight bytes from offset `n`. A text that is too long for a key
    gets only its length, which matches no known text.
    """
    lengths = np.diff(bounds)
    width = int(lengths.max())
    are_of_one_length = width * len(lengths) == bounds[-1] - bounds[0]
    if are_of_one_length and 0 < width <= _LONGEST:
        # Evenly spaced words can be sliced, which is quicker than indexing them.
        keys = words[bounds[0] : bounds[-1] : width] << np.uint64(64 - 8 * width)
        keys |= np.uint64(width)
        return np.asarray(keys)

    lengths = lengths.astype(np.int64, copy=False).view(np.uint64)
    keys = words[bounds[:-1]]
    # This moves a text's bytes to the top, and shifts out those of the following texts.
    keys <<= 64 - 8 * lengths
    if width > _LONGEST:
        keys[lengths > _LONGEST] = 0
    keys |= lengths
    return np.asarray(keys)


def _slots(keys: Array) -> Array:
    """Hash each key to a slot: the top bits of its product with a large odd number."""
    slots = keys * _MULTIPLIER
    slots >>= np.uint64(64 - _SLOT_BITS)
    return slots.view(np.int64)
