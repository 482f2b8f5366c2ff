"""Estimating the design model from a study's ``[pilot]`` data."""

import attrs
import numpy as np

from synkit.gp import Model
from synkit.io.options import ReadoutOptions
from synkit.io.results import read_results
from synkit.models.block import Block
from synkit.models.study import PilotSection
from synkit.prediction.curve_fit import CurveFit
from synkit.prediction.pilot import NOT_CONVERGED_NOTE, PHI_RANGE, PilotEstimates, fit_pilot
from synkit.prediction.runs import RunStatistics
from synkit.runtime import defaults
from synkit.runtime.errors import InputError, warn
from synkit.runtime.parallel import limit_blas_threads
from synkit.study.definition import Study
from synkit.study.results import build_curve_mean, fit_wells, pool_replicates


def read_pilot(study: Study, pilot: PilotSection, require_direction: bool = True) -> Block:
    """Return the wells of `pilot`, which is ``study.pilot``. The file is parsed once per study."""
    source, units = study._pilot_source or pilot.file, [drug.unit for drug in study.drugs]
    options: ReadoutOptions = {"response": pilot.response, "direction": pilot.direction}
    return read_results(
        source, study.names, units=units, need_direction=require_direction, **options
    )


def _describe_pilot(pilot: PilotSection, block: Block, runs: RunStatistics) -> list[str]:
    size = f"{len(block.response):,} wells at {len(runs):,} distinct doses"
    notes = [f"Pilot: {size} in {pilot.file.name}."]
    if block.missing:
        notes.append(f"{block.missing:,} pilot wells have no reading and were left out.")
    return notes


def fit_pilot_curves(
    study: Study, pilot: PilotSection, model: Model
) -> tuple[CurveFit | None, list[str]]:
    """Return the pilot's dose-response curves (None if curves do not fit its scale), and notes."""
    block = read_pilot(study, pilot, require_direction=False)
    block = attrs.evolve(block, name=f"{pilot.file} ([pilot])")
    curve_mean = build_curve_mean(study, block.scale)
    fit = fit_wells(study, block, model, curve_mean, "auto", defaults.SEED)
    return fit.curves if fit.curve_weight else None, _describe_pilot(pilot, block, fit.runs)


def estimate_pilot_parameters(
    study: Study, pilot: PilotSection, model: Model
) -> tuple[PilotEstimates, list[str]]:
    """Estimate φ, σ_f² and σ_ε² by equations 16 to 19, and return them with notes on the data.

    `model` supplies the terms, the kernel, and φ if the study fixes it.
    """
    block = read_pilot(study, pilot, require_direction=False)
    runs = pool_replicates(study, block)
    initial = attrs.evolve(model, prior=np.ones(len(model.terms)), noise_ratio=0.0, replicates=1)
    try:
        with limit_blas_threads():
            estimates = fit_pilot(initial, runs, fix_phi=study.model.phi is not None)
    except InputError as error:
        raise InputError(f"{pilot.file} ([pilot]): {error}") from None

    notes = _describe_pilot(pilot, block, runs)
    if not estimates.converged:
        notes.append(NOT_CONVERGED_NOTE)
    if estimates.error_variance is None:
        notes.append("The pilot has no replicates, so it gives no pooled error variance.")
    if not estimates.f_detected:
        warn(
            f"{pilot.file}: the model's terms and noise explain the pilot data, so the estimates "
            "of phi and of the variance of f are poor. Add doses or replicates, or set phi and "
            "noise_ratio in [model]."
        )
    elif estimates.phi is not None and np.isclose(estimates.phi, PHI_RANGE, rtol=1e-3).any():
        warn(
            f"{pilot.file}: phi = {estimates.phi:.3g} is at a bound of the range searched. "
            "Try another kernel, or set phi in [model]."
        )
    return estimates, notes
