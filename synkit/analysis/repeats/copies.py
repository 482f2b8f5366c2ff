"""The detection of blocks whose readings were copied from another block."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from synkit.models.block import Block
from synkit.models.doses import is_combination
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.wording import format_list, pluralize

FLAG = "copied-block"

MIN_NOISE_SD = 0.05
"""The smallest SD of a real reading, as a fraction of the span. With the readings' resolution, it
gives the probability that two wells read the same."""

MAX_MATCH_PROBABILITY = 0.001
"""A match is a copy if the probability of one anywhere in the file is below this."""

MAX_NAMED_BLOCKS = 3


def find_copies(blocks: Sequence[Block]) -> list[list[int]]:
    """Return the groups of blocks with identical readings at their combinations.

    Controls and single drugs are ignored, since blocks may share them. The order of the
    readings is ignored, so a copy is found under other doses, or transposed.
    """
    indices_by_readings: dict[bytes, list[int]] = defaultdict(list)
    for index, block in enumerate(blocks):
        indices_by_readings[np.sort(block.response[is_combination(block.doses)]).tobytes()].append(
            index
        )
    pair_count = len(blocks) * (len(blocks) - 1) / 2
    return [
        group
        for key, group in indices_by_readings.items()
        if len(group) > 1
        and pair_count * _compute_match_probability(np.frombuffer(key), blocks[group[0]])
        < MAX_MATCH_PROBABILITY
    ]


def _compute_match_probability(readings: Floats, block: Block) -> float:
    """Return the probability that another block has the same `readings`."""
    distinct = np.unique(readings)
    if len(distinct) < 2:
        return 1.0
    step = _infer_resolution(np.unique(block.response)) / abs(block.scale.span)
    return float(min(step / (2 * math.sqrt(math.pi) * MIN_NOISE_SD), 0.5) ** len(distinct))


def _infer_resolution(distinct: Floats) -> float:
    """Return the largest step that divides all the differences between `distinct` readings."""
    gaps = np.diff(distinct)
    steps = gaps.min() / np.arange(1, 101)
    multiples = gaps[:50] / steps[:, None]
    is_divisor = np.isclose(multiples, multiples.round(), 0, 0.05).all(axis=1)
    return float(steps[is_divisor.argmax()] if is_divisor.any() else steps[-1])


def flag_copies(summary: Columns, blocks: Sequence[Block], copies: Sequence[list[int]]) -> None:
    """Flag the `copies` in `summary`, whose rows are in the order of `blocks`."""
    for group in copies:
        for index in group:
            if summary["status"][index] != "ok":
                continue
            others = [
                f"'{blocks[other].name}'"
                for other in group[: MAX_NAMED_BLOCKS + 1]
                if other != index
            ]
            if unnamed_count := len(group) - 1 - len(others):
                others.append(f"{unnamed_count:,} more")
            note = (
                f"Its combinations have the same readings as {pluralize(len(group) - 1, 'block')} "
                f"{format_list(others)}. Check the file for a slip in copying."
            )
            summary["flags"][index] = f"{summary['flags'][index]} {FLAG}".strip()
            summary["notes"][index] = f"{summary['notes'][index]} {note}".strip()
