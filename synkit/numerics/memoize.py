"""A cache for functions of arrays, such as the dose layout that the blocks of a screen share."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

CACHE_SIZE = 32
MAX_CACHED_ROWS = 4096
"""A call with a longer array bypasses the cache, which bounds the cache's memory."""


class _ArrayKey(tuple[bytes, np.dtype[Any], tuple[int, ...]]):
    """The buffer, dtype and shape of an array, as a hashable value."""


def memoize_by_array[*Args, R](function: Callable[[*Args], R]) -> Callable[[*Args], R]:
    """Cache `function` by the values of its arguments, which are arrays or hashable.

    Callers share the returned object, and must not modify it.
    """

    @functools.lru_cache(maxsize=CACHE_SIZE)
    def call_cached(*keys: Any) -> R:
        arguments: Any = (
            np.frombuffer(*key[:2]).reshape(key[2]) if isinstance(key, _ArrayKey) else key
            for key in keys
        )
        return function(*arguments)

    @functools.wraps(function)
    def call(*arguments: *Args) -> R:
        keys: list[object] = []
        for value in arguments:
            if not isinstance(value, np.ndarray):
                keys.append(value)
            elif len(value) <= MAX_CACHED_ROWS:
                keys.append(_ArrayKey((value.tobytes(), value.dtype, value.shape)))
            else:
                return function(*arguments)
        return call_cached(*keys)

    return call
