"""The combination index, CI = Σ dᵢ / Dᵢ, and the dose-reduction indices, DRIᵢ = Dᵢ / dᵢ.

Dᵢ is the dose of drug i that gives the combination's effect alone. Errors are those of the
logarithms, by the delta method (Lee & Kong, 2009).
"""

import attrs
import numpy as np
from scipy.special import stdtrit

from synkit.analysis.chou_talalay.median_effect import MedianLine, fit_median_effect_lines
from synkit.analysis.chou_talalay.rays import Ray, compute_mean_log_dose, find_rays
from synkit.builtin.marginals.hill import compute_log_doses
from synkit.plugin import Block, BlockError, DoseGroups, Floats


@attrs.frozen(eq=False)
class CombinationIndices:
    """The indices of several mixtures, each at its own effect, on the log scale."""

    log_reduction: Floats
    """log DRI, of shape (mixtures, drugs). It is infinite for an absent drug."""

    line_factors: Floats
    """Shape (drugs, mixtures, 2): covariance factors of log DRI due to each drug's line."""

    potency_error: Floats
    """Shape (mixtures, drugs): the SE of log DRI due to the mixture's own potency."""

    @property
    def log_index(self) -> Floats:
        return np.asarray(np.logaddexp.reduce(-self.log_reduction, axis=1))

    @property
    def reduction_error(self) -> Floats:
        return np.asarray(np.sqrt((self.line_factors**2).sum(axis=2).T + self.potency_error**2))

    @property
    def index_error(self) -> Floats:
        line_errors, potency_errors = self._propagate_errors()
        return np.asarray(np.sqrt((line_errors**2).sum(axis=(0, 2)) + potency_errors**2))

    def average_log_index(self, weights: Floats) -> tuple[float, float]:
        """Return the weighted mean log CI and its SE, for mixtures that have no well in common."""
        (line_errors, potency_errors), weights = self._propagate_errors(), weights / weights.sum()
        variance = ((weights @ line_errors) ** 2).sum() + ((weights * potency_errors) ** 2).sum()
        return float(weights @ self.log_index), float(np.sqrt(variance))

    def _propagate_errors(self) -> tuple[Floats, Floats]:
        """Return the errors of log CI from the drugs' lines and from the mixtures' potencies.

        The derivative of log CI by a term's logarithm is that term's fraction of the sum.
        """
        term_fractions = np.exp(-self.log_reduction - self.log_index[:, None])
        return term_fractions.T[:, :, None] * self.line_factors, np.vecdot(
            term_fractions, self.potency_error
        )


@attrs.frozen(eq=False)
class MedianEffect:
    """A block's median-effect lines, and its doses that have a finite logit."""

    drugs: list[MedianLine]
    rays: list[tuple[Ray, MedianLine]]
    groups: DoseGroups
    logit: Floats
    """The mean logit at each dose of `groups`. `error` is its standard error."""

    error: Floats
    critical_value: float
    """The half-width of an interval, in standard errors."""

    @classmethod
    def from_logits(
        cls, block: Block, groups: DoseGroups, logits: Floats, level: float
    ) -> MedianEffect:
        """Fit the lines to `logits`, one for each well of `groups`, which holds no controls."""
        doses, drug_count = groups.doses, len(block.drugs)
        if not groups.combined.any():
            raise BlockError("no combination has an effect between 0 and 100%, and so a logit")
        rays = find_rays(doses, groups.combined)
        series = np.where(groups.combined, -1, doses.argmax(axis=1))
        for drug, name in enumerate(block.drugs):
            if (series == drug).sum() < 2:
                raise BlockError(
                    f"{name} alone has an effect between 0 and 100% at fewer than two doses, so "
                    'it has no median-effect line. Use `method="anchored"`'
                )
        for series_index, ray in enumerate(rays, drug_count):
            series[ray.dose_indices] = series_index
        line_count, is_unassigned = drug_count + len(rays), series < 0
        series[is_unassigned] = line_count + np.arange(is_unassigned.sum())
        regression = fit_median_effect_lines(
            series[groups.group], compute_mean_log_dose(doses)[groups.group], logits, line_count
        )
        for name, line in zip(block.drugs, regression.lines, strict=False):
            if not line.is_increasing:
                raise BlockError(
                    f"the effect of {name} alone does not rise with its dose, so no dose of it "
                    'matches a combination. Use `method="anchored"`'
                )
        return cls(
            drugs=regression.lines[:drug_count],
            rays=list(zip(rays, regression.lines[drug_count:], strict=True)),
            groups=groups,
            logit=groups.mean(logits),
            error=np.sqrt(groups.mean(regression.variance) / groups.counts),
            critical_value=float(stdtrit(regression.residual_df, (1 + level) / 2)),
        )

    @property
    def increasing_rays(self) -> list[tuple[Ray, MedianLine]]:
        """The rays whose effect increases with dose, so that some dose gives each effect."""
        return [(ray, line) for ray, line in self.rays if line.is_increasing]

    def evaluate_at_doses(self) -> CombinationIndices:
        """Return the indices of each tested combination, at its observed effect."""
        combined = self.groups.combined
        log_equivalent_doses, line_factors = self.invert_drug_lines(self.logit[combined])
        potency_error = self.error[combined, None] / [line.slope for line in self.drugs]
        return CombinationIndices(
            log_equivalent_doses - compute_log_doses(self.groups.doses[combined]),
            line_factors,
            potency_error,
        )

    def evaluate_on_ray(self, ray: Ray, line: MedianLine, logit: Floats) -> CombinationIndices:
        """Return the indices of the mixture on `ray` that gives each `logit`."""
        (log_equivalent_doses, line_factors), (log_dose, covariance_factor) = (
            self.invert_drug_lines(logit),
            line.invert_logit(logit),
        )
        potency_error = np.outer(
            np.linalg.norm(covariance_factor, axis=1), np.ones(len(self.drugs))
        )
        return CombinationIndices(
            log_equivalent_doses - log_dose[:, None] - ray.log_offsets, line_factors, potency_error
        )

    def invert_drug_lines(self, logit: Floats) -> tuple[Floats, Floats]:
        """Return the log dose of each drug that gives each `logit` alone, and its error.

        The shapes are (effects, drugs) and, for the covariance factors, (drugs, effects, 2).
        """
        doses, line_factors = zip(*(line.invert_logit(logit) for line in self.drugs), strict=True)
        return np.transpose(doses), np.array(line_factors)

    def compute_interval(self, log_value: Floats | float, error: Floats | float) -> Floats:
        """Return the estimate and its lower and upper bounds, stacked on a new first axis."""
        half_width = self.critical_value * error
        with np.errstate(over="ignore"):
            return np.asarray(
                np.exp(np.array([log_value, log_value - half_width, log_value + half_width]))
            )
