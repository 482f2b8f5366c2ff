"""Quality flags: signs that a block needs inspection before its verdict is trusted."""

import itertools
from collections.abc import Iterator

import numpy as np

from synkit.analysis.fit import BlockFit
from synkit.analysis.scores.classic import MeanEffects
from synkit.models.addresses import format_well_name
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.runtime import wording
from synkit.runtime.arrays import Ints

MIN_EFFECT_RANGE = 0.20
"""A drug is weak if its fitted effect rises by less than this over the doses tested."""

REVERSAL_THRESHOLD, REVERSAL_Z_THRESHOLD = 0.15, 3.5
"""A fall in effect from a lower dose to a higher is flagged above this size and this z-score."""

MAX_NOISE_SD = 0.10
"""A cap for that z-score's SD: a reversal inflates the estimated noise, which would mask it."""

OUTLIER_ALPHA = 0.05
"""The probability that a block with only normal errors is flagged for outliers."""

MAX_CONTROL_BIAS, MAX_CONTROL_SD = 0.20, 0.20

type Flag = tuple[str, str]
"""A short code and a sentence. The code is empty for a note that is not a flag."""


def flag_block(fit: BlockFit, groups: DoseGroups, effects: MeanEffects) -> list[Flag]:
    """Return a block's flags. `groups` holds its wells, with copied replicates counted once."""
    return [
        *_flag_convergence(fit),
        *_flag_single_drugs(fit, effects),
        *_flag_outliers(fit),
        *_flag_controls(fit, groups),
        *_flag_copies(fit, groups),
    ]


def _flag_convergence(fit: BlockFit) -> Iterator[Flag]:
    if not (fit.reported_margins.converged and fit.margins.converged):
        subject = "single-drug curves" if fit.reported_margins.converged else "model"
        sentence = f"The fit of the {subject} did not converge, so estimates may be inaccurate."
        yield "not-converged", sentence


def _flag_single_drugs(fit: BlockFit, effects: MeanEffects) -> Iterator[Flag]:
    rows, drugs = effects.layout.margins.padded_rows, fit.margins.drugs
    effect, variance = effects.mean[rows], np.minimum(effects.variance[rows], MAX_NOISE_SD**2)
    falls = np.triu(effect[:, :, None] - effect[:, None])
    is_significant = falls**2 > REVERSAL_Z_THRESHOLD**2 * (variance[:, :, None] + variance[:, None])
    if weak := ", ".join(itertools.compress(drugs, effects.monotherapy_range < MIN_EFFECT_RANGE)):
        yield "weak-drug", f"Under {100 * MIN_EFFECT_RANGE:.0f} points of effect alone: {weak}."
    for drug, fall in zip(drugs, (falls * is_significant).max(axis=(1, 2)), strict=True):
        if fall > REVERSAL_THRESHOLD:
            yield "non-monotone", f"{drug} alone loses {100 * fall:.0f} points as its dose rises."


def _flag_outliers(fit: BlockFit) -> Iterator[Flag]:
    """Note every outlier, but flag only one that passes a Bonferroni threshold for the block."""
    block, groups, outliers = fit.block, fit.groups, fit.method_fit.outliers
    if not len(outliers):
        return
    residuals = block.response[groups.well] - fit.estimated_means[groups.group]
    max_residual = np.abs(residuals[np.isin(groups.well, outliers)]).max()
    z_threshold = compute_normal_critical_value(1 - OUTLIER_ALPHA / len(block.response))
    subject = wording.format_count(len(outliers), "outlying well was", "outlying wells were")
    sentence = f"{subject} set aside ({_format_locations(block, outliers)})."
    yield "outliers" if max_residual > z_threshold * fit.details["sigma"] else "", sentence


def _format_locations(block: Block, indices: Ints) -> str:
    """Name wells by address, as `exclude` takes them, or else by their rows in the file."""
    noun, names = "row", list(map(str, np.unique(block.rows[indices])))
    if block.positions is not None:
        noun, names = "well", [format_well_name(*position) for position in block.positions[indices]]
        if block.plate_codes is not None and len(block.plate_names) > 1:
            plates = [block.plate_names[code] for code in block.plate_codes[indices]]
            names = [f"{plate}:{name}" for plate, name in zip(plates, names, strict=True)]
    suffix = " and others" if len(names) > 8 else ""
    return f"{wording.pluralize(len(names), noun)} {', '.join(names[:8])}{suffix}"


def _flag_controls(fit: BlockFit, groups: DoseGroups) -> Iterator[Flag]:
    if groups.drugs_given[0]:
        return
    effect = 1 - fit.scale.to_fraction(fit.block.response[groups.well[groups.group == 0]])
    if (bias := abs(effect.mean())) > MAX_CONTROL_BIAS:
        yield "poor-controls", f"The controls lie {100 * bias:.0f} points from no effect."
    if len(effect) > 1 and (sd := effect.std(ddof=1)) > MAX_CONTROL_SD:
        yield "poor-controls", f"The controls have an SD of {100 * sd:.0f} points."


def _flag_copies(fit: BlockFit, groups: DoseGroups) -> Iterator[Flag]:
    """Flag copies at over a third of single-drug or combined doses: rounding causes fewer ties."""
    if len(groups.well) == len(fit.block.response):
        return
    counts = DoseGroups.of(fit.block).counts
    is_copy, is_replicated = counts > groups.counts, counts > 1
    masks = groups.drugs_given == 1, groups.combined
    if any(3 * is_copy[mask].sum() > max(int(is_replicated[mask].sum()), 3) for mask in masks):
        yield "copied-replicates", f"The replicates of {is_copy.sum()} doses are exact copies."
