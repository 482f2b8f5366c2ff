"""The public function that fits a study's response."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from synkit.api.prediction.result import ResponseResult
from synkit.api.provenance import record_provenance
from synkit.io.cells.sheets import Source
from synkit.io.doses import Doses, read_doses
from synkit.io.options import ReadoutOptions, as_sources, expand_reading_options
from synkit.io.wells.readout import UNSETTLED
from synkit.models import validators
from synkit.plugin import Marginal, Reference
from synkit.report.prediction.summary import NOT_CONVERGED_NOTE
from synkit.runtime import defaults
from synkit.runtime.errors import InputError, warn
from synkit.runtime.levels import check_level
from synkit.runtime.parallel import Progress, limit_blas_threads
from synkit.runtime.seeds import Rng, resolve_seed
from synkit.study import prediction_tables as tables
from synkit.study.definition import StudySource, load_study
from synkit.study.model import resolve_terms_model
from synkit.study.ranking import find_untested_drugs
from synkit.study.region import build_feasible_region
from synkit.study.results import (
    DEFAULT_MARGINAL,
    build_curve_mean,
    fit_wells,
    make_direction_error,
    read_wells,
)


@expand_reading_options
@record_provenance("predict")
def fit_response(
    study: StudySource,
    results: Source | Sequence[Source],
    *,
    at: Doses | None = None,
    mean: str = "auto",
    marginal: str | Marginal | None = None,
    reference: str | Reference | None = None,
    max_drugs: int | Sequence[int] | None = None,
    margin: float = defaults.MARGIN,
    level: float = defaults.LEVEL,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadoutOptions],
) -> ResponseResult:
    """Predict a study's response at any doses from its results, and find the best combinations.

    :param study: The study, or the path of its file.
    :param results: A file or table with a column of doses for each drug, and the response; or a
        list of them, such as one for each round.
    :param at: Doses to predict at: a file, a table, or an array with the drugs in the study's
        order. By default, the feasible lattice if that is small, or else the doses tested and
        the best found.
    :param mean: ``"curves"`` builds on each drug's dose-response curve. ``"terms"`` is equation 20
        of Huang, Fang & Tan (2018), with the study's terms. ``"auto"`` lets the data weigh the two.
    :param marginal: The family of the curves, by name or as a `Marginal`. By default, ``"hill"``.
    :param reference: How the curves combine, by name or as a `Reference`. By default, a blend of
        Bliss and Loewe that the data choose.
    :param max_drugs: The best combinations are found overall, and with at most each of these
        numbers of drugs. By default, 1 to 4.
    :param margin: In points. The result gives the probability that its best combination is within
        this of the true best.
    :param level: The intervals' level, from 0.5 to 0.999.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    :param jobs: The cores to use. By default, all.
    :param progress: Called with a label, the steps done and the steps in all.
    """
    study, seed = load_study(study), resolve_seed(rng)
    margin = validators.check_non_negative(margin, "`margin`")
    check_level(level)
    sizes = np.atleast_1d((1, 2, 3, 4) if max_drugs is None else max_drugs)
    if ((sizes < 1) | (sizes % 1 != 0)).any():
        raise InputError(f"`max_drugs` must be integers >= 1, got {sizes.tolist()}.")
    if mean == "terms" and (marginal or reference):
        raise InputError('`mean="terms"` fits no curves, so it takes no `marginal` or `reference`.')
    if not (sources := as_sources(results)):
        raise InputError("`results` is empty. Give a file or a table.")
    reading["readings"] = exports = as_sources(reading.get("readings"))
    block = read_wells(study, sources, reading)
    doses = None if at is None else read_doses(at, study.names, [d.unit for d in study.drugs])
    build_feasible_region(study)  # reject infeasible constraints before the fit
    curves = build_curve_mean(study, block.scale, marginal or DEFAULT_MARGINAL, reference)
    resolved = resolve_terms_model(study, seed, jobs, progress)
    fit = fit_wells(study, block, resolved.model, curves, mean, seed, progress)

    if not fit.converged:
        warn(f"{block.name}: {NOT_CONVERGED_NOTE}")
    if block.scale.basis == UNSETTLED:
        warn(str(make_direction_error(block, "no best combinations are listed")))
    elif (is_untested := find_untested_drugs(study, fit)).any():
        warn(
            f"{block.name} has no well with {', '.join(np.array(study.names)[is_untested])}, so "
            "predictions that involve them rest on the prior, and the ranking excludes them."
        )
    files = [Path(source) for source in (*sources, at, *exports) if isinstance(source, str | Path)]
    with limit_blas_threads():
        requested = None
        if doses is not None:
            requested = tables.tabulate_predictions(study, fit, doses, level, jobs)
        return ResponseResult(
            inputs=(*study.inputs, *files),
            study=study,
            fit=fit,
            scale=block.scale,
            level=level,
            margin=margin,
            max_drugs=tuple(sizes.astype(int).tolist()),
            seed=seed,
            jobs=jobs,
            kernel=str(resolved.model.kernel),
            notes=block.notes,
            requested=requested,
            curves=tables.tabulate_curves(study, fit, level),
            coefficients=tables.tabulate_coefficients(study, fit, level),
            parameters=tables.tabulate_parameters(study, fit, resolved.values["prior_ratio"]),
            leave_one_out=tables.tabulate_leave_one_out(study, fit, block, level),
        )
