"""Random numbers by counting (SplitMix64), so that any draw can be made without those before it."""

import numpy as np

from consensac.numerics.kernel import inline

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@inline
def scramble(key: int, counter: int) -> int:
    """The `counter`-th number of the stream named `key`: 63 random bits, fit to be a key in turn."""
    z = np.uint64(key) + np.uint64(counter + 1) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def uniform(key: int, counter: int) -> float:
    """A number from zero to just under one."""
    return (scramble(key, counter) >> 10) * 2.0**-53


@inline
def below(key: int, counter: int, limit: int) -> int:
    """An integer from zero to `limit - 1`; the limit is under 2**31."""
    return ((scramble(key, counter) >> 31) * limit) >> 32
