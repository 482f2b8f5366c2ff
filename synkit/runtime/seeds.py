"""Random generators that depend on a seed and keys, never on the order of the work."""

import hashlib

import numpy as np

from synkit.runtime.errors import InputError

type Rng = int | np.random.Generator | None


def resolve_seed(rng: Rng) -> int:
    """Return an integer `rng` unchanged, or draw a seed from a Generator or, for None, entropy."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**53))
    if not isinstance(rng, int | np.integer) or rng < 0:
        raise InputError(f"`rng`, the seed, must be an integer >= 0, got {rng!r}.")
    return int(rng)


def spawn_rng(seed: int, *keys: str | int) -> np.random.Generator:
    """Return an independent generator for the task that `keys` name, such as a block or a start."""
    digest = hashlib.blake2b("\0".join(map(str, keys)).encode(), digest_size=16).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])
