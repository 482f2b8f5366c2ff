"""The sensitivity indices of a study's network, and the regression terms that they select."""

import attrs
import numpy as np

from synkit.runtime.arrays import Floats
from synkit.runtime.errors import warn
from synkit.runtime.parallel import Progress
from synkit.runtime.seeds import spawn_rng
from synkit.sensitivity.anova import decompose_variance
from synkit.sensitivity.cell import Dynamics
from synkit.sensitivity.indices import (
    ConstantResponseError,
    Indices,
    compute_prior_weights,
    compute_relevance,
    count_dominating_terms,
)
from synkit.sensitivity.integrand import DiscreteAxis, Integrand
from synkit.study.definition import Study
from synkit.study.network import Pathway, load_pathway

_MAX_EXACT_UPDATES = 6e10
"""The node and edge updates that "auto" may spend on exact indices: about one core-minute."""
_MIN_VARIANCE = 1e-11
"""A smaller variance of viability could be due to the steady-state solver's tolerance."""
_RANDOM_CONDITION_COUNT = 200


@attrs.frozen(eq=False)
class TermSelection:
    """The regression terms that a network selects for a design."""

    terms: tuple[tuple[int, ...], ...]
    """The drug indices of each term, excluding the intercept."""
    weights: Floats
    """Each coefficient's prior variance, as a multiple of ``prior_ratio``."""
    relevance: Floats
    """For each drug, a factor of at most 1 on the default φ."""
    notes: tuple[str, ...]


def select_terms(
    study: Study, seed: int, jobs: int | None, progress: Progress | None
) -> TermSelection:
    """Select terms as `sensitivity_indices` does, with prior variances from their indices."""
    pathway = load_pathway(study)
    try:
        indices, dynamics = compute_network_indices(study, pathway, seed, "auto", jobs, progress)
    except ConstantResponseError as error:
        warn(f"{error} The design goes on with no terms.")
        return TermSelection((), np.empty(0), np.ones(len(study.drugs)), tuple(pathway.notes))
    section = pathway.section
    count = count_dominating_terms(indices.index, section.threshold, section.max_terms)
    terms, index = indices.terms[:count], indices.index[:count]
    note = f"Terms selected: {count}, with {index.sum():.1%} of the network's variance."
    return TermSelection(
        terms=tuple(tuple(np.flatnonzero(term).tolist()) for term in terms),
        weights=compute_prior_weights(terms, index, np.array(study.levels)),
        relevance=compute_relevance(indices.total),
        notes=(*pathway.notes, str(dynamics), note),
    )


def compute_network_indices(
    study: Study,
    pathway: Pathway,
    seed: int,
    method: str,
    jobs: int | None,
    progress: Progress | None,
) -> tuple[Indices, Dynamics]:
    """Compute the indices of viability over the study's doses, and check the dynamics."""
    model, axes = pathway.model, []
    for index, drug in enumerate(study.drugs):
        # The axes hold effects and not doses, so that each Hill curve is evaluated only once.
        doses = np.array(drug.doses if pathway.is_connected[index] else [0.0])
        axes.append(DiscreteAxis(model.compute_effects(doses[:, None])[:, index]))
    integrand = Integrand(model.compute_response, tuple(axes), jobs, progress)
    try:
        max_evaluations = _MAX_EXACT_UPDATES / model.updates_per_condition
        indices = decompose_variance(integrand, seed, method, max_evaluations)
        if indices.variance < _MIN_VARIANCE:
            raise ConstantResponseError
    except ConstantResponseError:
        raise ConstantResponseError(
            f"{study.label}: no drug changes viability in {pathway.section.file.name}. Check the "
            "targets and outputs. A node that is fully on hides other paths into its targets: "
            "under [network], set inputs between 0 and 1, or cut a loop with remove_edges."
        ) from None
    is_inactive = pathway.is_connected & (indices.total * indices.variance < _MIN_VARIANCE)
    if inactive := ", ".join(np.array(study.names)[is_inactive]):
        warn(
            f"No effect on viability in the network: {inactive}. "
            "A path leads to an output, but a node on it stays fully off or on. "
            "Under [network], set inputs between 0 and 1, or cut a loop with remove_edges. "
            "For an agonist, set the drug's 'action'."
        )
    quantiles = spawn_rng(seed, "dynamics").random((len(axes), _RANDOM_CONDITION_COUNT))
    random = np.column_stack([axis.to_values(u) for axis, u in zip(axes, quantiles, strict=True)])
    monotherapy = np.diag([axis.values[-1] for axis in axes])
    return indices, model.classify_dynamics(np.vstack([np.zeros(len(axes)), monotherapy, random]))
