"""Sorting wells into blocks, and sharing controls and single-drug wells among them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

import attrs
import numpy as np

from synkit.io.table.codes import Labels, combine
from synkit.io.wells.read import Wells
from synkit.models.doses import is_combination, merge_dose_levels
from synkit.runtime.arrays import Bools, Ints

CONTROL, COMBINATION = 0, -1
"""What a run holds, if not the single drug whose code it gives."""

ANY = -1

WHOLE = 0.9
"""The share of its wells that a matrix needs to count as whole."""


@attrs.define(eq=False)
class WellGroup:
    """Wells with one block identifier, one context and one set of drugs."""

    identifier: int
    context: int
    """A code for the sample, condition and experiment. Wells are never shared beyond it."""

    drugs: tuple[int, ...]
    example: int
    """One of its wells."""

    own: range
    has_opposite: bool
    """Whether another matrix has the same drugs in the opposite order."""

    shared: tuple[list[int], ...] = ()
    """Further runs. Many groups refer to one list, so memory stays linear."""

    def runs(self) -> Iterator[int]:
        return itertools.chain(self.own, *self.shared)


@attrs.frozen(eq=False)
class Grouping:
    """A run is the wells of one group, on one plate, that hold the same kind of thing."""

    order: Ints
    edges: list[int]
    """Run i is the wells `order[edges[i]:edges[i + 1]]`."""

    holds: list[int]
    plates: list[int]
    blocks: list[WellGroup]
    unused: list[WellGroup]
    """Groups with no combination, which no block drew on."""

    def wells(self, group: WellGroup) -> Ints:
        edges = self.edges
        own = self.order[edges[group.own.start] : edges[group.own.stop]]
        if not group.shared:
            return own
        runs = set(itertools.chain(*group.shared)).difference(group.own)
        return np.concatenate([own, *(self.order[edges[i] : edges[i + 1]] for i in runs)])


def separate_shams(wells: Wells) -> Wells:
    """Where a row names one drug twice, make the second a drug of its own: "A (2)"."""
    codes, names = wells.drugs.codes, list(wells.drugs.names)
    for place in range(1, codes.shape[1] if wells.named else 0):
        again = (codes[:, :place] == codes[:, place, None]).any(axis=1) & (codes[:, place] > 0)
        if again.any():
            codes = codes.copy()
            twins, index = np.unique(codes[again, place], return_inverse=True)
            codes[again, place] = len(names) + index
            names += [f"{names[twin]} ({place + 1})" for twin in twins]
    return attrs.evolve(wells, drugs=Labels(codes, names))


def group_wells(wells: Wells) -> Grouping:
    context = combine(wells.contexts())[0]
    given = wells.doses > 0
    if wells.named:
        sets = np.sort(wells.drugs.codes, axis=1)
        group, example = combine([wells.block.codes, context, *sets.T])
        opposed = _opposed(wells, group)
        if opposed.any():
            is_turned = opposed & (wells.drugs.codes[:, 0] > wells.drugs.codes[:, 1])
            group, example = combine([group, is_turned.astype(np.int8)])
        sets = sets[example]
    else:
        group, example = combine([wells.block.codes, context])
        used = np.column_stack([np.bincount(group, column) > 0 for column in given.T])
        opposed = np.zeros(len(group), dtype=bool)
        sets = np.where(used, wells.drugs.codes[0], 0)
    holds = np.where(
        is_combination(wells.doses), COMBINATION, wells.drugs.codes.sum(1, where=given)
    )
    run, first = combine([group, holds + 1, wells.plate.codes])
    bounds = np.searchsorted(group[first], np.arange(len(example) + 1)).tolist()
    keys = (wells.block.codes[example], context[example], sets, example, opposed[example])
    groups = [
        WellGroup(identifier, own_context, tuple(filter(None, drugs)), well, range(*own), opposite)
        for identifier, own_context, drugs, well, opposite, own in zip(
            *(key.tolist() for key in keys), itertools.pairwise(bounds), strict=True
        )
    ]
    kinds, plates = holds[first].tolist(), wells.plate.codes[first].tolist()
    blocks = _absorb_subsets([g for g in groups if kinds[g.own.start] == COMBINATION])
    loose = [g for g in groups if kinds[g.own.start] != COMBINATION]
    supply = _Supply(kinds, plates)
    takers = blocks if loose else [block for block in blocks if not supply.is_whole(block)]
    if takers:
        supply.stock(blocks, loose)
    for block in takers if supply.offered or supply.lent else ():
        supply.complete(block)
    drawn = set(itertools.chain(*supply.drawn.values()))
    unused = [group for group in loose if drawn.isdisjoint(group.own)]
    edges = [0, *np.cumsum(np.bincount(run)).tolist()]
    return Grouping(np.argsort(run, kind="stable"), edges, kinds, plates, blocks, unused)


def _opposed(wells: Wells, group: Ints) -> Bools:
    """The wells of pairs that have a whole matrix in each order, and so were run twice.

    Rows that merely name their drugs in either order fill neither matrix evenly.
    """
    codes, size = wells.drugs.codes, int(group.max()) + 1
    if codes.shape[1] != 2:
        return np.zeros(len(group), dtype=bool)
    combined = np.flatnonzero(is_combination(wells.doses))
    side = 2 * group[combined] + (codes[combined, 0] > codes[combined, 1])
    count = np.bincount(side, minlength=2 * size)
    both: Bools = (count[::2] > 0) & (count[1::2] > 0)
    if not both.any():
        return both[group]
    levels = [
        np.unique(doses, return_inverse=True)[1]
        for doses in merge_dose_levels(wells.doses[combined]).T
    ]
    down, across = (
        np.bincount(side[combine([side, level])[1]], minlength=2 * size) for level in levels
    )
    point, example = combine([side, *levels])
    copies = np.zeros(2 * size, dtype=np.int64)
    np.maximum.at(copies, side[example], np.bincount(point))
    whole = (down > 1) & (across > 1) & (count >= WHOLE * down * across * copies)
    return np.asarray((whole[::2] & whole[1::2])[group])


def _absorb_subsets(groups: list[WellGroup]) -> list[WellGroup]:
    """The pairs within a triple belong to the triple's block."""
    if len({len(group.drugs) for group in groups}) < 2:
        return groups
    containing: dict[tuple[int, int, int], list[WellGroup]] = defaultdict(list)
    blocks = set()
    for group in sorted(groups, key=lambda group: -len(group.drugs)):
        keys = [(group.identifier, group.context, drug) for drug in group.drugs]
        rivals = min((containing[key] for key in keys), key=len)
        hosts = [host for host in rivals if set(group.drugs) < set(host.drugs)]
        for host in hosts:
            host.shared += (list(group.own),)
        if not hosts:
            blocks.add(group)
            for key in keys if len(keys) > 2 else ():
                containing[key].append(group)
    return [group for group in groups if group in blocks]


class _Supply:
    """The runs of controls and single drugs that blocks may share.

    A block always gets the loose wells on its plates that bear its identifier or none. If it
    still lacks a drug or a plate's controls, it borrows from its plates, and then a drug from
    other plates. Two blocks that the file tells apart lend each other wells only within a plate.
    """

    def __init__(self, holds: list[int], plates: list[int]) -> None:
        self.holds, self.plates = holds, plates
        # Keyed by context, what is held and plate; what is offered, by identifier too.
        self.offered: dict[tuple[int, int, int, int], list[int]] = defaultdict(list)
        self.lent: dict[tuple[int, int, int], list[int]] = defaultdict(list)
        self.drawn: dict[int, list[int]] = {}

    def is_whole(self, block: WellGroup) -> bool:
        """Whether one plate holds its combinations, each of its drugs alone, and controls."""
        plates = self.plates[block.own.start : block.own.stop]
        return len(plates) == len(block.drugs) + 2 and len(set(plates)) == 1 and not block.shared

    def stock(self, blocks: list[WellGroup], loose: list[WellGroup]) -> None:
        reserved = {block.identifier for block in blocks} - {0}
        for group in loose + blocks:
            is_loose = self.holds[group.own.start] != COMBINATION
            is_free = group.identifier not in reserved
            for run in group.own:
                held, plate = self.holds[run], self.plates[run]
                if is_loose:
                    self.offered[group.context, held, plate, group.identifier].append(run)
                if held != COMBINATION and (is_free or plate):
                    self.lent[group.context, held, plate].append(run)
                if held > 0 and plate and is_free:
                    self.lent[group.context, held, ANY].append(run)
                elif held > 0 and plate and is_loose:
                    self.offered[group.context, held, ANY, group.identifier].append(run)

    def complete(self, block: WellGroup) -> None:
        """A drug may come from any one of the block's plates; controls must come from each."""
        has = {(self.holds[run], self.plates[run]) for run in block.runs()}
        plates = {plate for _, plate in has}
        for drug in block.drugs:
            if not self._draw(block, drug, plates, has):
                far = self.offered.get((block.context, drug, ANY, block.identifier))
                if far := far or self.lent.get((block.context, drug, ANY)):
                    self._give(block, [far])
                    plates |= {self.plates[run] for run in far}
        for plate in plates:
            self._draw(block, CONTROL, {plate}, has)

    def _draw(self, block: WellGroup, held: int, on: set[int], has: set[tuple[int, int]]) -> bool:
        """Give a block what these plates have for it. Returns whether it then has such wells."""
        keys = itertools.product([block.context], [held], on, {0, block.identifier})
        found = [self.offered[key] for key in keys if key in self.offered]
        has_own = any((held, plate) in has for plate in on)
        if not found and not has_own:
            near = [(block.context, held, plate) for plate in on]
            found = [self.lent[key] for key in near if key in self.lent]
        self._give(block, found)
        return has_own or bool(found)

    def _give(self, block: WellGroup, found: list[list[int]]) -> None:
        block.shared += tuple(found)
        self.drawn |= {id(runs): runs for runs in found}


def name_blocks(
    wells: Wells,
    groups: list[WellGroup],
    drugs: list[list[str]],
    *,
    by_experiment: bool,
    shows_condition: bool,
) -> list[str]:
    """The file's own identifier, with the drugs and context where it has none or reuses one."""
    names = [wells.block.at(group.example) for group in groups]
    if by_experiment and not any(names):
        experiments = [
            wells.experiment.at(g.example) or wells.condition.at(g.example) for g in groups
        ]
        names = experiments if len(set(experiments)) == len(groups) else names
    uses = Counter(names)
    for place, (name, group) in enumerate(zip(names, groups, strict=True)):
        if name and uses[name] == 1 and not shows_condition:
            continue
        own = drugs[place]
        label = " + ".join(own) if len(own) < 5 else f"{len(own)} drugs"
        parts = (wells.sample, wells.condition, wells.experiment)
        context = [text for part in parts if (text := part.at(group.example)) not in ("", name)]
        label = (label or "controls") + (f" ({', '.join(context)})" if context else "")
        names[place] = f"{name}: {label}" if name else label
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        seen[name] += 1
        names[place] = name if seen[name] == 1 else f"{name} #{seen[name]}"
    return names
