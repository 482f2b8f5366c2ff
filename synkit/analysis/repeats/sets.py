"""The grouping of blocks into sets of repeats."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import attrs

from synkit.models.block import Block


@attrs.frozen(eq=False)
class RepeatSet:
    """All the blocks of one set of drugs, in one sample and under one condition."""

    name: str
    drugs: tuple[str, ...]
    """In one order for every sample."""

    sample: str
    condition: str
    pair: int
    """A code for the drugs and the condition, which the sets of other samples share."""

    blocks: list[int]
    """The indices of its blocks in the file."""


def build_repeat_sets(blocks: Sequence[Block]) -> list[RepeatSet]:
    """Assign every block to one set, whatever the order of its drugs."""
    series = _resolve_series(blocks)
    pairs: dict[tuple[frozenset[str], str, str], tuple[int, tuple[str, ...], str]] = {}
    members: dict[tuple[int, str], list[int]] = defaultdict(list)
    for index, block in enumerate(blocks):
        key = frozenset(block.drugs), block.condition, series[index]
        pair = pairs.setdefault(key, (len(pairs), block.drugs, series[index]))[0]
        members[pair, block.sample].append(index)

    pair_entries, sets, name_counts = list(pairs.values()), [], Counter[str]()
    for (pair, sample), indices in members.items():
        (_, drugs, identifier), condition = pair_entries[pair], blocks[indices[0]].condition
        name = " + ".join(drugs)
        if context := ", ".join(filter(None, [identifier, sample, condition])):
            name += f" ({context})"
        name_counts[name] += 1
        if name_counts[name] > 1:
            name += f" #{name_counts[name]}"
        sets.append(RepeatSet(name, drugs, sample, condition, pair, indices))
    return sets


def _resolve_series(blocks: Sequence[Block]) -> list[str]:
    """Return the identifiers that substitute for drug names in a file that has none.

    They are empty if the sample, condition and experiment already distinguish all blocks.
    """
    series = [block.series for block in blocks]
    if any(series):
        keys = {(b.drugs, b.sample, b.condition, b.experiment) for b in blocks}
        if len(keys) == len(blocks):
            return [""] * len(blocks)
    return series


def group_by_experiment(blocks: Sequence[Block], indices: Sequence[int]) -> list[list[int]]:
    """Group `indices` by experiment label. An unlabelled block is its own experiment."""
    experiments: dict[str | int, list[int]] = defaultdict(list)
    for index in indices:
        experiments[blocks[index].experiment or index].append(index)
    return list(experiments.values())
