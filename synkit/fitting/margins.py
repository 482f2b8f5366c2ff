"""The single-drug curves of a block, and the additive surface that they imply."""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from synkit.contracts.guard import call_checked, validate_array, wrap_plugin_errors
from synkit.contracts.marginal import Estimate, Marginal
from synkit.contracts.reference import Curves, Reference
from synkit.fitting import whitening
from synkit.fitting.least_squares import Model, Tangent
from synkit.models.block import Scale
from synkit.models.doses import count_dosed_drugs
from synkit.models.link import Link
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.runtime.arrays import Floats


def build_link(marginal: Marginal, scale: Scale) -> Link:
    with wrap_plugin_errors(marginal, "link"):
        return Link(marginal.link(), scale)


@attrs.frozen(eq=False)
class Family:
    """All drugs' curves as a function of one whitened vector: standard normal under the prior."""

    marginal: Marginal
    link: Link
    mean: Floats
    """The prior mean, of shape drugs × parameters."""

    loading: Floats
    """The derivative of the flattened parameters by each element of the vector."""

    start: Floats
    """The marginal's starting values, whitened."""

    @classmethod
    def of(
        cls,
        marginal: Marginal,
        link: Link,
        doses: Floats,
        fraction: Floats,
        is_baseline_fixed: bool = False,
    ) -> Self:
        """Derive the curves' priors and starting values from a block's single-drug doses.

        :param marginal: The family of curves.
        :param link: Maps the fraction unaffected to the curves' scale.
        :param doses: The sorted, distinct doses, of shape doses × drugs.
        :param fraction: The mean fraction unaffected at each dose.
        :param is_baseline_fixed: Whether to fix a parameter named ``baseline`` at its prior mean.
        """
        if link.transform != "identity":
            is_in_domain = np.isfinite(link.to_curve(fraction))
            fraction = np.where(is_in_domain, fraction, np.clip(fraction, 0.02, 0.98))
        response, size = link.to_curve(fraction), len(marginal.parameters)
        monotherapy_masks = (count_dosed_drugs(doses) == 1) & (doses.T > 0)
        data = [(doses[mask, drug], response[mask]) for drug, mask in enumerate(monotherapy_masks)]
        start = np.array([call_checked(marginal, "start", (size,), *series) for series in data])
        priors = np.array([call_checked(marginal, "prior", (2, size), *series) for series in data])
        mean, sd = priors[:, 0], priors[:, 1]
        if is_baseline_fixed and "baseline" in marginal.parameters:
            sd[:, marginal.parameters.index("baseline")] = 0
        element_ids = np.arange(mean.size).reshape(mean.shape)  # equal where drugs share an element
        for column in map(marginal.parameters.index, marginal.shared):
            element_ids[:, column] = column
            mean[:, column], sd[:, column] = priors[:, :, column].mean(axis=0)
        loading = (np.unique(element_ids[sd > 0])[:, None] == element_ids.ravel()) * sd.ravel()
        start_vector = whitening.whiten_parameters(start[None], mean, loading)[0]
        return cls(marginal, link, mean, loading, start_vector)

    def vectors(self, params: Floats) -> Floats:
        """Whiten parameters. This is the inverse of `curves`.

        :param params: Shape fits × drugs × parameters.
        """
        return whitening.whiten_parameters(params, self.mean, self.loading)

    def curves(self, vectors: Floats) -> Curves:
        """Convert whitened vectors to curves.

        :param vectors: A row for each fit.
        """
        params = whitening.restore_parameters(vectors, self.mean, self.loading)
        return Curves(self.marginal, params, self.link)

    def surface(self, reference: Reference, doses: Floats) -> Model:
        """Return the map from vectors to the additive fraction unaffected, as fits × doses.

        :param reference: The model of additivity.
        :param doses: Shape doses × drugs.
        """
        return lambda vectors: call_checked(
            reference, "surface", (len(vectors), len(doses)), self.curves(vectors), doses
        )

    def fitted(self, reference: Reference, vector: Floats) -> Callable[[Floats], Floats]:
        """Return the map from doses to the additive fraction unaffected, for one fit.

        :param reference: The model of additivity.
        :param vector: The fit's whitened parameters.
        """
        return lambda doses: self.surface(reference, doses)(vector[None])[0]


@attrs.frozen(eq=False)
class Margins:
    """Fitted single-drug curves, as a whitened `vector` with the covariance ``root @ root.T``."""

    drugs: tuple[str, ...]
    family: Family
    vector: Floats
    root: Floats
    converged: bool = True
    """False if the fit behind the curves did not converge. The block is then flagged."""

    @classmethod
    def at(cls, drugs: tuple[str, ...], family: Family, fit: Tangent, weight: Floats) -> Self:
        """Build the curves from a least-squares solution.

        :param drugs: The drugs' names.
        :param family: The curves that were fitted.
        :param fit: The solution, with the model's derivatives there.
        :param weight: 1 / the SD of each datum's error.
        """
        return cls(drugs, family, fit.at, fit.root(weight), fit.converged)

    @property
    def curves(self) -> Curves:
        """The fitted curves, as a batch of one."""
        return self.family.curves(self.vector[None])

    def linearise(self, function: Callable[[Curves], Floats]) -> tuple[Floats, Floats]:
        """Return quantities, and a factor F of their covariance F Fᵀ, by the delta method.

        :param function: Maps a batch of curves to fits × quantities.
        """
        return whitening.propagate_covariance(
            lambda vectors: function(self.family.curves(vectors)), self.vector, self.root
        )

    def estimates(self, level: float) -> list[Estimate]:
        """Return the quantities that the marginal reports for each drug, with intervals.

        :param level: The intervals' confidence level.
        """
        marginal, labels = self.family.marginal, list[tuple[str, str]]()

        def report_quantities(curves: Curves) -> Floats:
            columns: list[Floats] = []
            with wrap_plugin_errors(marginal, "report"):
                for index, drug in enumerate(self.drugs):
                    table = marginal.report(curves.params[:, index], curves.link)
                    labels.extend((drug, name) for name in table)
                    columns.extend(table.values())
                return validate_array(marginal, "report", (len(labels), len(curves)), columns).T

        values, factor = self.linearise(report_quantities)
        rows = whitening.compute_intervals(values, factor, compute_normal_critical_value(level))
        is_log_scale = [name.startswith("log_") for _, name in labels]
        with np.errstate(over="ignore"):
            rows[is_log_scale] = np.exp(rows[is_log_scale])
        return [
            Estimate(drug, name.removeprefix("log_"), *row)
            for (drug, name), row in zip(labels, rows.tolist(), strict=True)
        ]
