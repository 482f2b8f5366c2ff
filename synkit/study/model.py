"""Resolving a study's design model: each value is user-specified, estimated or a default."""

import itertools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.gp import Model
from synkit.gp.model import require_prior_variance
from synkit.models import provenance
from synkit.models.link import FRACTION_SCALE
from synkit.plugin import Kernel
from synkit.plugin.registry import resolve_plugin
from synkit.prediction.curve_fit import CurveFit
from synkit.prediction.prior import CurvePrior
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import Progress, limit_blas_threads
from synkit.runtime.seeds import Rng, resolve_seed, spawn_rng
from synkit.study.definition import Study
from synkit.study.network_terms import select_terms
from synkit.study.pilot import estimate_pilot_parameters, fit_pilot_curves
from synkit.study.region import build_feasible_region
from synkit.study.results import DEFAULT_MARGINAL, build_curve_mean

DEFAULT_MODEL_VALUES = {"kernel": "gaussian", "phi": 1.5, "prior_ratio": 4.0, "noise_ratio": 0.2}
MAX_DRUGS_FOR_PAIRS = 12
MAX_TERMS = 2000

_PRIOR_DRAW_COUNT = 500
_MATCHING_POINT_COUNT = 300
"""The number of candidates at which a curve prior's variances are matched to a fit."""


@attrs.frozen(eq=False, kw_only=True)
class ResolvedModel:
    """A study's design model, with the value and the source of each key of ``[model]``."""

    model: Model
    values: Mapping[str, Any]
    sources: Mapping[str, str]
    notes: tuple[str, ...] = ()

    @property
    def f_variance(self) -> float | None:
        """σ_f² in squared units of the response, if it is known."""
        return self.values.get("f_variance")

    def with_prior_ratio(self, prior_ratio: float) -> Model:
        """Return `model` with its coefficients' prior variances rescaled to `prior_ratio`."""
        prior = self.model.prior * prior_ratio / self.values["prior_ratio"]
        return attrs.evolve(self.model, prior=prior)

    def to_table(self) -> pd.DataFrame:
        """Return ``model.csv``, with the columns `key`, `value` (as text) and `source`."""
        rows = [(key, _format_value(self.values[key]), self.sources[key]) for key in self.values]
        return pd.DataFrame(rows, columns=["key", "value", "source"])

    def __str__(self) -> str:
        texts = {key: _format_value(value) for key, value in self.values.items()}
        if len(terms := self.values.get("terms", ())) > 6:
            texts["terms"] = f"{', '.join(terms[:5])} and {len(terms) - 5} more"
        lines = [f"  {key:<12} {text}  ({self.sources[key]})" for key, text in texts.items()]
        return "\n".join(["Model", *lines, *(f"  {note}" for note in self.notes)])


def _format_value(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {_format_value(item)}" for name, item in value.items())
    if isinstance(value, tuple):
        return ", ".join(value) or "the intercept alone"
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def resolve_model(
    study: Study,
    *,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    progress: Progress | None = None,
    force_terms: bool = False,
    curve_fit: CurveFit | None = None,
) -> ResolvedModel:
    """Resolve the model under which `study` is designed.

    It is the terms model of Huang, Fang & Tan (2018) if `force_terms` is set, or if the study has
    a ``[network]`` or any key of ``[model]`` but `replicates`. Otherwise it is a prior of curves:
    those of `curve_fit`, or else the pilot's, or else those that the doses and IC50s suggest.
    """
    if force_terms or _has_terms_settings(study):
        return _build_terms_model(study, rng, jobs, progress)
    if curve_fit:
        return _build_curve_model(study, curve_fit, provenance.FROM_READINGS)
    if not study.pilot:
        return _build_curve_model(study, None, provenance.FROM_DRUGS)
    curve_fit, notes = fit_pilot_curves(study, study.pilot, resolve_terms_model(study, rng).model)
    if not curve_fit:
        return _build_terms_model(study, rng, jobs, progress)
    resolved = _build_curve_model(study, curve_fit, provenance.FROM_PILOT)
    return attrs.evolve(resolved, notes=tuple(notes))


def resolve_terms_model(
    study: Study, rng: Rng, jobs: int | None = None, progress: Progress | None = None
) -> ResolvedModel:
    """Resolve the terms model that initialises a fit.

    The pilot is used only if the study itself selects the terms model.
    """
    if not _has_terms_settings(study):
        study = attrs.evolve(study, pilot=None)
    return _build_terms_model(study, rng, jobs, progress)


def _get_specified_values(study: Study) -> dict[str, Any]:
    return attrs.asdict(study.model, recurse=False, filter=lambda _, value: value is not None)


def _has_terms_settings(study: Study) -> bool:
    return bool(study.network or _get_specified_values(study).keys() - {"replicates"})


def _build_curve_model(study: Study, curve_fit: CurveFit | None, source: str) -> ResolvedModel:
    max_drugs = int(min(study.constraints.max_drugs_per_well or np.inf, len(study.drugs)))
    if curve_fit:
        region = build_feasible_region(study)
        x = region.lattice.coordinates(region.points[:_MATCHING_POINT_COUNT])
        with limit_blas_threads():
            prior = CurvePrior.from_draws(curve_fit.mean, curve_fit.parameter_draws, max_drugs)
            model, f_variance = prior.match_fit(curve_fit, x)
    else:
        mean = build_curve_mean(study, FRACTION_SCALE)
        draws = spawn_rng(0, "prior").standard_normal((_PRIOR_DRAW_COUNT, mean.parameter_count))
        model = CurvePrior.from_draws(mean, draws, max_drugs)
    replicates_source = provenance.USER_SPECIFIED if study.model.replicates else provenance.DEFAULT
    entries = {
        "curves": (DEFAULT_MARGINAL, source),
        "kernel": (model.kernel, provenance.DEFAULT),
        "phi": (float(model.phi[0]), provenance.DEFAULT),
        "prior_ratio": (float(model.prior[1:].mean()), source),
        "noise_ratio": (model.noise_ratio, source if curve_fit else provenance.DEFAULT),
        "replicates": (study.replicates, replicates_source),
    }
    if curve_fit:
        entries["f_variance"] = (f_variance, source)
    return ResolvedModel(
        model=attrs.evolve(model, replicates=study.replicates),
        values={key: entry[0] for key, entry in entries.items()},
        sources={key: entry[1] for key, entry in entries.items()},
    )


def _build_terms_model(
    study: Study, rng: Rng, jobs: int | None, progress: Progress | None
) -> ResolvedModel:
    """Take each value from ``[model]``, or else ``[network]`` or ``[pilot]``, or else a default."""
    specified = _get_specified_values(study)
    values: dict[str, Any] = {
        "terms": (),
        **DEFAULT_MODEL_VALUES,
        "replicates": study.replicates,
    } | specified
    values["kernel"] = _resolve_kernel(study, values["kernel"])
    sources = dict.fromkeys(values, provenance.DEFAULT)
    sources |= dict.fromkeys(specified, provenance.USER_SPECIFIED)
    notes: list[str] = []

    relevance: Floats | None = None
    term_weights: Floats | None = None
    if study.model.terms is not None:
        terms = tuple(map(study.indices, study.model.terms))
    elif study.network:
        selection = select_terms(study, resolve_seed(rng), jobs, progress)
        terms, term_weights, relevance = selection.terms, selection.weights, selection.relevance
        sources["terms"] = provenance.FROM_NETWORK
        notes += selection.notes
    else:
        terms = _list_default_terms(len(study.drugs))
    if len(terms) > MAX_TERMS:
        raise InputError(
            f"{study.label}: [model] may have at most {MAX_TERMS:,} terms, got {len(terms):,}."
        )
    values["terms"] = tuple(map(study.term_name, terms))
    prior_weights = np.r_[1.0, np.ones(len(terms)) if term_weights is None else term_weights]

    def build_model() -> Model:
        phi = values["phi"]
        return Model(
            terms=((), *terms),
            prior=values["prior_ratio"] * prior_weights,
            kernel=values["kernel"],
            phi=[phi[name] if isinstance(phi, Mapping) else phi for name in study.names],
            noise_ratio=values["noise_ratio"],
            replicates=study.replicates,
        )

    if study.pilot and not {"phi", "noise_ratio", "f_variance"} <= specified.keys():
        pilot_fit, pilot_notes = estimate_pilot_parameters(study, study.pilot, build_model())
        estimates = {"phi": pilot_fit.phi, "f_variance": pilot_fit.f_variance}
        if pilot_fit.error_variance is not None:
            f_variance = specified.get("f_variance", pilot_fit.f_variance)
            estimates["noise_ratio"] = pilot_fit.error_variance / f_variance
        for key, estimate in estimates.items():
            if estimate is not None and key not in specified:
                values[key], sources[key] = float(estimate), provenance.FROM_PILOT
        notes += pilot_notes

    if relevance is not None and "phi" not in specified:
        values["phi"] = dict(zip(study.names, (values["phi"] * relevance).tolist(), strict=True))
        sources["phi"] += ", scaled by [network]"

    return ResolvedModel(model=build_model(), values=values, sources=sources, notes=tuple(notes))


def _list_default_terms(drug_count: int) -> tuple[tuple[int, ...], ...]:
    """List every main effect and, for up to `MAX_DRUGS_FOR_PAIRS` drugs, every pair."""
    pairs = itertools.combinations(range(drug_count), 2)
    main_effects = itertools.combinations(range(drug_count), 1)
    return (*main_effects, *(pairs if drug_count <= MAX_DRUGS_FOR_PAIRS else ()))


def _resolve_kernel(study: Study, spec: str | Kernel) -> Kernel:
    try:
        kernel: Kernel = resolve_plugin(Kernel, spec)
        require_prior_variance(kernel)
        if kernel.length is not None:
            raise InputError("a design takes its length scale from 'phi'. Remove 'length'.")
    except InputError as error:
        raise type(error)(f"{study.label}: [model] kernel: {error}") from None
    return kernel
