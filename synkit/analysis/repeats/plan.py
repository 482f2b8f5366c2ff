"""The plan of what to pool and contrast, which is made before any block is fitted."""

from collections.abc import Sequence

import attrs

from synkit.analysis.repeats.sets import RepeatSet, build_repeat_sets, group_by_experiment
from synkit.analysis.repeats.shared_doses import DoseMatcher, SharedDoses, View
from synkit.models.block import Block
from synkit.plugin import Method
from synkit.runtime.errors import InputError, format_suggestion


@attrs.frozen(eq=False)
class Contrast:
    """A set, and the set of the same drugs in the sample that it is compared against."""

    repeat_set: RepeatSet
    against: RepeatSet | None
    shared: SharedDoses | None
    """Its views are those of the blocks of `against`, and then of `repeat_set`."""


@attrs.frozen(eq=False)
class Plan:
    blocks: Sequence[Block]
    sets: list[RepeatSet]
    has_repeats: bool
    """Whether any set has two experiments."""

    against: str | None
    shared: dict[RepeatSet, SharedDoses]
    """Empty where there is nothing to pool or contrast, or the method has no surface."""

    contrasts: list[Contrast]
    views: dict[str, list[View]]
    """The doses at which each block's fit is evaluated, by block name."""


def plan_repeats(blocks: Sequence[Block], method: Method, against: str | None) -> Plan:
    sets = build_repeat_sets(blocks)
    if against is not None and blocks:
        against = _resolve_sample(against, sets, method)
    has_repeats = any(
        len(repeat_set.blocks) > 1 and len(group_by_experiment(blocks, repeat_set.blocks)) > 1
        for repeat_set in sets
    )
    plan = Plan(blocks, sets, has_repeats, against, {}, [], {})
    if not (method.defines.surface and (has_repeats or against)):
        return plan

    matcher = DoseMatcher()

    def match_doses(indices: list[int], drugs: Sequence[str]) -> SharedDoses:
        shared = matcher.match([blocks[index] for index in indices], drugs)
        for index, view in zip(indices, shared.views, strict=True):
            views = plan.views.setdefault(blocks[index].name, [])
            if view and view not in views:
                views.append(view)
        return shared

    plan.shared.update(
        {repeat_set: match_doses(repeat_set.blocks, repeat_set.drugs) for repeat_set in sets}
    )
    if against is not None:
        bases = {repeat_set.pair: repeat_set for repeat_set in sets if repeat_set.sample == against}
        for repeat_set in sets:
            if repeat_set.sample != against:
                base = bases.get(repeat_set.pair)
                shared = (
                    match_doses(base.blocks + repeat_set.blocks, repeat_set.drugs) if base else None
                )
                plan.contrasts.append(Contrast(repeat_set, base, shared))
    return plan


def _resolve_sample(against: str, sets: Sequence[RepeatSet], method: Method) -> str:
    """Return `against` as the file spells it, or raise if nothing can be compared with it."""
    if not method.defines.surface:
        raise InputError(
            f"`against` compares response surfaces, and the method '{method}' fits none. "
            "Leave `against` out, or choose another `method`."
        )
    samples = sorted({repeat_set.sample for repeat_set in sets} - {""})
    if not samples:
        raise InputError(
            "`against` compares samples, and the file names none. Give their column with `sample`."
        )
    matches = [name for name in samples if name.casefold() == against.strip().casefold()]
    if against not in samples and len(matches) != 1:
        raise InputError(
            f"`against`: there is no sample '{against}'. {format_suggestion(against, samples)}"
        )
    against = against if against in samples else matches[0]
    pairs = {repeat_set.pair for repeat_set in sets if repeat_set.sample == against}
    if not any(repeat_set.pair in pairs for repeat_set in sets if repeat_set.sample != against):
        raise InputError(
            f"`against`: no other sample was given the same drugs as '{against}', so there is "
            "nothing to compare. Leave `against` out, or name another sample."
        )
    return against
