"""Finding the few true entries of a long array, eight at a time."""

import numpy as np

from consensac.numerics.kernel import kernel


@kernel(allocates=True)
def new_flags(count: int) -> np.ndarray:
    """At least `count` false flags, in whole words."""
    return np.zeros(count // 8 * 8 + 8, np.bool_)


@kernel(allocates=True)
def true_indices(flags: np.ndarray) -> np.ndarray:
    """`np.flatnonzero` for an array from `new_flags`, with no branch that depends on a flag."""
    words, octets = flags.view(np.uint64), flags.view(np.uint8)
    busy = np.empty(len(words) + 1, np.uint32)
    count = np.uint64(0)
    for word in range(len(words)):
        busy[count] = word
        count += np.uint64(words[word] != 0)
    indices = np.empty(8 * np.int64(count) + 1, np.int64)
    found = np.uint64(0)
    for word in busy[:count]:
        for offset in range(8):
            index = np.uint64(word) * np.uint64(8) + np.uint64(offset)
            indices[found] = index
            found += np.uint64(octets[index])
    return indices[:found]
