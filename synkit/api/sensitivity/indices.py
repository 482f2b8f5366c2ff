"""Which drugs and interactions matter: the functional ANOVA of a network or of any function."""

import itertools
from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from synkit.api.provenance import record_provenance
from synkit.api.sensitivity.result import SensitivityResult
from synkit.models import validators
from synkit.models.study import NetworkSection
from synkit.runtime import defaults
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import Progress
from synkit.runtime.seeds import Rng, resolve_seed
from synkit.sensitivity.anova import decompose_variance
from synkit.sensitivity.indices import Indices, count_dominating_terms
from synkit.sensitivity.integrand import Axis, DiscreteAxis, Integrand
from synkit.study.definition import StudySource, load_study
from synkit.study.function import ResponseFunction, build_function_axes, wrap_response_function
from synkit.study.network import load_pathway
from synkit.study.network_terms import compute_network_indices


@record_provenance("sensitivity")
def sensitivity_indices(
    study: StudySource | ResponseFunction,
    *,
    function: ResponseFunction | None = None,
    drugs: int | Sequence[str] | None = None,
    bounds: ArrayLike | None = None,
    levels: int | Sequence[int] | None = None,
    threshold: float | None = None,
    max_terms: int | None = None,
    method: str = "auto",
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SensitivityResult:
    """Compute sensitivity indices of every order: equations 2 to 6 of Huang, Fang & Tan (2018).

    :param study: A `Study` or its file, all combinations of whose doses are equally likely. Or a
        vectorised function, from a row per point and a column per drug to a number per point.
    :param function: With a study: a function of real doses, in place of the study's network.
    :param drugs: With a function in place of the study: the number or the names of its columns.
    :param bounds: For such a function: (low, high), or a pair for each drug. By default 0 to 1.
    :param levels: For such a function: how many equally spaced doses each drug has. By default,
        doses are uniform within the bounds.
    :param threshold: The largest terms are selected until their indices sum to this. By default
        the study's, or 0.8.
    :param max_terms: The limit on selected terms. By default the study's, or 40.
    :param method: ``auto``, ``exact``, ``train`` or ``sampling``.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    :param jobs: The cores to use, by default all for a network and one for a function.
    :param progress: Called with a label, the steps done and the steps in all.
    """
    seed = resolve_seed(rng)

    def analyze_function(function: ResponseFunction, axes: tuple[Axis, ...]) -> Indices:
        integrand = Integrand(wrap_response_function(function), axes, jobs or 1, progress)
        return decompose_variance(integrand, seed, method)

    if callable(study):
        names, axes = build_function_axes(drugs, bounds, levels)
        limits = _resolve_limits(None, threshold, max_terms)
        return _build_result(analyze_function(study, axes), names, *limits, seed)
    if any(argument is not None for argument in (drugs, bounds, levels)):
        raise InputError("A study lists its drugs and doses: omit `drugs`, `bounds` and `levels`.")
    study = load_study(study)
    limits = _resolve_limits(study.network, threshold, max_terms)
    if function is not None:
        axes = tuple(DiscreteAxis(np.array(drug.doses)) for drug in study.drugs)
        result = _build_result(analyze_function(function, axes), study.names, *limits, seed)
        return attrs.evolve(result, inputs=study.inputs)
    pathway = load_pathway(study)
    indices, dynamics = compute_network_indices(study, pathway, seed, method, jobs, progress)
    unsigned = [(e.source, e.relation, e.target) for e in pathway.wiring.network.unsigned_edges]
    return attrs.evolve(
        _build_result(indices, study.names, *limits, seed),
        inputs=study.inputs,
        notes=(*pathway.notes, str(dynamics)),
        nodes=pd.DataFrame({"node": pathway.nodes, "untreated": pathway.model.untreated_activity}),
        unsigned=pd.DataFrame(unsigned, columns=["source", "relation", "target"]),
        targets=pathway.wiring.names,
        dynamics=dynamics,
        fit=pathway.fit,
    )


def _resolve_limits(
    section: NetworkSection | None, threshold: float | None, max_terms: int | None
) -> tuple[float, int]:
    """Take each limit from its argument, or else from `section`, or else its default."""
    fields = attrs.fields(NetworkSection)
    if threshold is None:
        threshold = section.threshold if section else fields.threshold.default
    if max_terms is None:
        max_terms = section.max_terms if section else fields.max_terms.default
    threshold = validators.check_positive_fraction(threshold, "`threshold`")
    return threshold, validators.check_count(max_terms, "`max_terms`")


def _build_result(
    indices: Indices, names: Sequence[str], threshold: float, max_terms: int, seed: int
) -> SensitivityResult:
    count = count_dominating_terms(indices.index, threshold, max_terms)
    table = {
        "term": indices.format_terms(names),
        "order": indices.terms.sum(axis=1),
        "index": indices.index,
        "error": indices.error,
        "selected": np.arange(len(indices.index)) < count,
    }
    return SensitivityResult(
        indices=pd.DataFrame(table),
        totals=pd.DataFrame({"drug": names, "total": indices.total, "error": indices.total_error}),
        terms=tuple(tuple(itertools.compress(names, term)) for term in indices.terms[:count]),
        explained=float(indices.index[:count].sum()),
        threshold=threshold,
        method=indices.method,
        floor=indices.min_index,
        mean=indices.mean,
        variance=indices.variance,
        seed=seed,
    )
