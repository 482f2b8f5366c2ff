"""Resolution of the `truth` on which designs are run."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.gp import Region
from synkit.io.options import ReadoutOptions
from synkit.io.wells.readout import UNSETTLED
from synkit.models.block import Scale
from synkit.models.link import FRACTION_SCALE
from synkit.runtime.errors import InputError
from synkit.runtime.seeds import spawn_rng
from synkit.simulation.comparison.surface_truth import (
    ResponseSurface,
    SurfaceTruth,
    get_required_parameters,
    select_test_points,
    wrap_user_surface,
)
from synkit.simulation.comparison.table_truth import TableTruth, read_table_truth
from synkit.simulation.surfaces import sample_random_surface
from synkit.study.definition import Study
from synkit.study.network import load_pathway
from synkit.study.results import read_wells

DEFAULT_NOISE_SD = 5.0
"""The noise of one well, in points."""

type Truth = SurfaceTruth | TableTruth


def resolve_truth(
    study: Study,
    region: Region,
    truth: Any,
    sd: float | None,
    seeds: Sequence[int],
    readout_options: ReadoutOptions,
) -> Truth | None:
    """Build the truth from the arguments of `compare_designs`, or return None for ``"none"``."""
    keyword = truth.casefold() if isinstance(truth, str) else ""
    rngs = {seed: spawn_rng(seed, "truth") for seed in seeds}
    if keyword == "none":
        if sd is not None:
            raise InputError(
                "`sd` is the noise with which a `truth` is read. Give one, or omit it."
            )
        return None
    if keyword == "hill":
        name, scale = "random dose-response surfaces", Scale(100.0, 0.0, "percent of control")
        surfaces = {s: ResponseSurface(sample_random_surface(study.drugs, rngs[s])) for s in seeds}
    elif keyword == "network":
        name, scale = "the network", FRACTION_SCALE
        surfaces = dict.fromkeys(seeds, ResponseSurface(load_pathway(study).model))
    elif callable(truth):
        if get_required_parameters(truth) == ["rng"]:
            surfaces = {seed: wrap_user_surface(truth(rng=rngs[seed])) for seed in seeds}
        else:
            surfaces = dict.fromkeys(seeds, wrap_user_surface(truth))
        name = "the given function"
        scale = _infer_scale(study, region, surfaces[seeds[0]], readout_options)
    elif isinstance(truth, pd.DataFrame) or (
        isinstance(truth, str | PathLike) and Path(truth).is_file()
    ):
        if sd is not None:
            raise InputError("A table of readings as the `truth` has its own noise. Omit `sd`.")
        source = truth if isinstance(truth, pd.DataFrame) else Path(truth)
        return read_table_truth(study, region, source, readout_options)
    else:
        raise InputError(
            f"`truth` must be hill, network, none, a function or a file of readings, got {truth!r}."
        )
    points = DEFAULT_NOISE_SD if sd is None else sd
    noise_sd = points * abs(scale.span) / 100
    note = f"Each well was read with normal noise of SD {noise_sd:.3g}, which is {points:g} points."
    if surfaces[seeds[0]].sample_readings:
        if sd is not None:
            raise InputError("A `truth` that takes doses and an rng adds its own noise. Omit `sd`.")
        note = "The truth added its own noise."
    return SurfaceTruth(
        name=name,
        study=study,
        region=region,
        scale=scale,
        noise_sd=noise_sd,
        surfaces=surfaces,
        notes=(note,),
    )


def _infer_scale(
    study: Study, region: Region, surface: ResponseSurface, readout_options: ReadoutOptions
) -> Scale:
    """Return the scale that `fit_response` would infer from a table of the surface's values."""
    table = study.dose_table(np.vstack([np.zeros(len(study.drugs)), select_test_points(region)]))
    table["response"] = values = surface.compute_mean(table.to_numpy())
    if not np.ptp(values):
        raise InputError(f"`truth` is {values[0]:g} at every dose, so there is nothing to predict.")
    scale = read_wells(study, [table], readout_options).scale
    if not (scale.provisional or scale.basis == UNSETTLED):
        return scale
    ends = (values.max(), values.min()) if scale.span > 0 else (values.min(), values.max())
    return attrs.evolve(scale, no_effect=ends[0], full_effect=ends[1])
