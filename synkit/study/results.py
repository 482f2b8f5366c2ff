"""Reading a study's results from one or more files, and fitting a predictor to them."""

import math
from collections import Counter
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.fitting.margins import build_link
from synkit.gp import Model
from synkit.io.cells.sheets import Source
from synkit.io.cells.text import fold
from synkit.io.instruments.layouts import open_table
from synkit.io.options import Options, ReadoutOptions
from synkit.io.results import read_results
from synkit.io.table.source import CachedSource, cache_source
from synkit.io.wells.exclusions import UnmatchedExclusionError
from synkit.io.wells.readout import UNSETTLED
from synkit.models.block import Block, Scale
from synkit.models.dose_matching import snap_to_listed_doses
from synkit.models.doses import count_dosed_drugs, merge_dose_levels
from synkit.plugin import Marginal, Reference
from synkit.plugin.registry import resolve_plugin
from synkit.prediction.curves import CurveMean
from synkit.prediction.predictor import MEANS, ResponsePredictor, fit_predictor
from synkit.prediction.runs import RunStatistics
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, format_suggestion
from synkit.runtime.parallel import Progress, limit_blas_threads
from synkit.study.definition import Study

DEFAULT_MARGINAL = "hill"
DEFAULT_REFERENCES = ("bliss", "loewe")
"""The references that are blended by default, with weights estimated from the data."""

DOSE_MATCH_TOLERANCE = 0.01
"""The relative distance within which a delivered dose is taken to be a listed dose."""


def read_wells(
    study: Study, sources: Sequence[Source | CachedSource], readout_options: ReadoutOptions
) -> Block:
    """Read the wells of all `sources` as one block, on the response scale of the first."""
    cached_sources = list(map(cache_source, sources))
    blocks = _read_blocks(study, cached_sources, readout_options)
    _check_one_sample(blocks)
    first_block = blocks[0]
    doses = _normalize_doses(study, np.vstack([block.doses for block in blocks]))
    if len(blocks) == 1:
        return attrs.evolve(first_block, doses=doses)
    options = Options(readout_options, study.names).apply_spec()
    tables = [open_table(source, options)[0] for source in cached_sources]
    headings = [{column.name for column in table.columns} for table in tables]
    responses = [
        _rescale_response(block, first_block, has_same_columns=names == headings[0])
        for block, names in zip(blocks, headings, strict=True)
    ]
    plate_indices, plate_offset = [], 0
    for block in blocks:
        if block.plates is not None:
            plate_indices.append(plate_offset + block.plates)
            plate_offset = int(plate_indices[-1].max()) + 1
    return Block(
        name=", ".join(dict.fromkeys(block.name for block in blocks)),
        drugs=first_block.drugs,
        units=first_block.units,
        doses=doses,
        response=np.concatenate(responses),
        scale=first_block.scale,
        rows=np.concatenate([block.rows for block in blocks]),
        plates=np.concatenate(plate_indices) if len(plate_indices) == len(blocks) else None,
        missing=sum(block.missing for block in blocks),
        notes=tuple(f"{block.name}, {note}" for block in blocks for note in block.notes),
    )


def _read_blocks(
    study: Study, sources: Sequence[CachedSource], readout_options: ReadoutOptions
) -> list[Block]:
    """Read each source with those items of `exclude` that it has. Each must be in some source."""
    all_items = Options(readout_options).given.get("exclude", ())
    blocks: list[Block] = []
    unmatched_counts: Counter[str] = Counter()
    for source in sources:
        items = list(dict.fromkeys(all_items))
        while True:
            options: ReadoutOptions = {**readout_options, "exclude": items}
            try:
                block = read_results(
                    source,
                    study.names,
                    units=[drug.unit for drug in study.drugs],
                    listed_doses=[drug.doses for drug in study.drugs],
                    need_direction=False,
                    **options,
                )
                break
            except UnmatchedExclusionError as error:
                unmatched_counts[error.item] += 1
                if unmatched_counts[error.item] == len(sources) or error.item not in items:
                    raise
                items.remove(error.item)
        blocks.append(block)
    return blocks


def _check_one_sample(blocks: Sequence[Block]) -> None:
    for labels in ({b.sample: b for b in blocks}, {b.condition: b for b in blocks}):
        distinct = {fold(label): (label, block.name) for label, block in labels.items() if label}
        if len(distinct) > 1:
            (label, name), (other_label, other_name), *_ = distinct.values()
            raise InputError(
                f"{name} holds {label!r} and {other_name} holds {other_label!r}, which one model "
                "cannot describe. Give the files of one, or name their column with `ignore`."
            )


def _rescale_response(block: Block, target: Block, has_same_columns: bool) -> Floats:
    """Return the response of `block` on the scale of `target`.

    A later round may hold only effective wells, from which its scale cannot be inferred. So a
    file with the same columns is assumed to have the same units, unless both files have controls.
    """
    if block.scale == target.scale:
        return block.response
    are_scales_known = not (block.scale.provisional or target.scale.provisional)
    have_controls = all((count_dosed_drugs(b.doses) == 0).any() for b in (block, target))
    has_same_format = has_same_columns and (block.plates is None) == (target.plates is None)
    if has_same_format and not (are_scales_known and have_controls):
        return block.response
    if not are_scales_known:
        raise InputError(
            f"The readings of {target.name} and {block.name} are not known to be on one scale. "
            "Give both as percent of control, or put them in one file."
        )
    return target.scale.from_fraction(block.scale.to_fraction(block.response))


def _normalize_doses(study: Study, delivered: Floats) -> Floats:
    """Snap doses to the listed ones, and merge the nearly equal doses that remain."""
    listed_doses = [drug.doses for drug in study.drugs]
    doses = snap_to_listed_doses(delivered, listed_doses, DOSE_MATCH_TOLERANCE)
    is_listed = np.column_stack(list(map(np.isin, doses.T, listed_doses, strict=True)))
    return np.where(is_listed, doses, merge_dose_levels(doses))


def pool_replicates(study: Study, block: Block) -> RunStatistics:
    return RunStatistics.from_wells(study.coordinates(block.doses), block.response)


def build_curve_mean(
    study: Study,
    scale: Scale,
    marginal: str | Marginal = DEFAULT_MARGINAL,
    reference: str | Reference | None = None,
) -> CurveMean:
    """Build the mean function that combines each drug's curve by `reference`, or by a blend."""
    family: Marginal = resolve_plugin(Marginal, marginal)
    specs = DEFAULT_REFERENCES if reference is None else [reference]
    references: list[Reference] = [resolve_plugin(Reference, spec) for spec in specs]
    references[0].require(family)
    compatible_references = [candidate for candidate in references if candidate.takes(family)]
    return CurveMean.from_drugs(
        study.drugs, family, build_link(family, scale), compatible_references
    )


def fit_wells(
    study: Study,
    block: Block,
    model: Model,
    curves: CurveMean,
    mean: str,
    seed: int,
    progress: Progress | None = None,
) -> ResponsePredictor:
    """Fit a predictor to `block`. Curves need a direction: without one, "auto" means "terms"."""
    if mean not in MEANS:
        raise InputError(f"`mean` cannot be {mean!r}. {format_suggestion(str(mean), MEANS)}")
    if block.scale.basis == UNSETTLED:
        if mean == "curves":
            raise make_direction_error(block, "curves cannot be fitted")
        mean = "terms"
    runs = pool_replicates(study, block)
    try:
        with limit_blas_threads():
            fit = fit_predictor(model, curves, runs, block.scale, mean, seed, progress)
    except InputError as error:
        raise type(error)(f"{block.name}: {error}") from None
    return attrs.evolve(fit, relative_error=_estimate_normalization_error(block, fit))


def make_direction_error(block: Block, consequence: str) -> InputError:
    return InputError(
        f"{block.name}: it is not clear which way the response moves when a drug works, so "
        f"{consequence}. Give `direction` as decreasing or increasing."
    )


def _estimate_normalization_error(block: Block, fit: ResponsePredictor) -> float:
    """Estimate the standard error of the control mean, which normalisation passes to every well."""
    if block.plates is None:
        return 0.0
    controls = block.response[count_dosed_drugs(block.doses) == 0]
    if (residual_df := len(controls) - len(np.unique(block.plates))) < 2:
        return math.sqrt(fit.error_variance / max(len(controls), 1))
    return math.sqrt(((controls - 1) ** 2).sum() / residual_df / len(controls))
