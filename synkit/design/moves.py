"""Proposals of moves. Each maps level indices (runs, drugs) to (runs, choices, drugs)."""

from collections.abc import Callable

import numpy as np

from synkit.gp import Region
from synkit.runtime.arrays import Ints

type Proposer = Callable[[Ints, Region, np.random.Generator], Ints]

MAX_CHOICES = 64
SMALL_LATTICE_SIZE = 4096
"""On a lattice of up to this many points, runs may block each other's moves."""
_JUMP_COUNT = 8


def _set_levels(points: Ints, drugs: Ints, levels: Ints) -> Ints:
    """Return moves in which choice j sets drug ``drugs[j]`` to ``levels[:, j]``."""
    moves = np.repeat(points[:, None], len(drugs), axis=1)
    moves[:, np.arange(len(drugs)), drugs] = levels
    return moves


def propose_reflection(points: Ints, region: Region, rng: np.random.Generator) -> Ints:
    """Reflect one drug's level about the middle of its range, which keeps a two-level design."""
    return _set_levels(points, np.arange(points.shape[1]), region.lattice.levels - 1 - points)


def propose_one_step(points: Ints, region: Region, rng: np.random.Generator) -> Ints:
    """Move one drug up or down a level. A step off the lattice returns the point itself."""
    drugs = np.repeat(np.arange(points.shape[1]), 2)
    levels = points[:, drugs] + np.tile([-1, 1], points.shape[1])
    return _set_levels(points, drugs, levels.clip(0, region.lattice.levels[drugs] - 1))


def propose_two_steps(points: Ints, region: Region, rng: np.random.Generator) -> Ints:
    """Move two different drugs, each up or down a level."""
    steps = propose_one_step(points, region, rng) - points[:, None]
    i, j = np.triu_indices(steps.shape[1], 1)
    has_two_drugs = i // 2 != j // 2
    return np.asarray(points[:, None] + steps[:, i[has_two_drugs]] + steps[:, j[has_two_drugs]])


def propose_any_level(points: Ints, region: Region, rng: np.random.Generator) -> Ints:
    """Move one drug to any other level, as in Algorithm 1: at most `MAX_CHOICES`, drawn at random.

    Where constraints or other runs may block those moves, a run may also swap two drugs' levels
    or jump to a random candidate.
    """
    level_counts = region.lattice.levels
    drugs = np.repeat(np.arange(len(level_counts)), level_counts - 1)
    shifts = np.arange(len(drugs)) - (np.cumsum(level_counts - 1) - level_counts)[drugs]
    if len(drugs) > MAX_CHOICES:
        subset = rng.permutation(len(drugs))[:MAX_CHOICES]
        drugs, shifts = drugs[subset], shifts[subset]
    moves = _set_levels(points, drugs, (points[:, drugs] + shifts) % level_counts[drugs])
    if not region.constrained and region.lattice.size > SMALL_LATTICE_SIZE:
        return moves
    jumps = region.points[rng.integers(len(region.points), size=(len(points), _JUMP_COUNT))]
    return np.concatenate([moves, _propose_swaps(points, region, rng), jumps], axis=1)


def make_repeat_proposer(design: Ints) -> Proposer:
    """Extend `propose_any_level` with jumps to random rows of `design`, which may change later."""

    def propose_repeat(points: Ints, region: Region, rng: np.random.Generator) -> Ints:
        repeats = design[rng.integers(len(design), size=(len(points), _JUMP_COUNT))]
        return np.concatenate([propose_any_level(points, region, rng), repeats], axis=1)

    return propose_repeat


def _propose_swaps(points: Ints, region: Region, rng: np.random.Generator) -> Ints:
    """Swap each drug's level in turn with that of one random drug that is above level 0."""
    runs, drugs = np.arange(len(points)), np.arange(points.shape[1])
    source_drugs = (rng.random(points.shape) + (points > 0)).argmax(axis=1)
    moves = _set_levels(points, drugs, points[runs, source_drugs][:, None])
    moves[runs, :, source_drugs] = points
    return np.minimum(moves, region.lattice.levels - 1)
