"""Sufficient statistics of wells that are pooled into runs."""

from typing import Self

import attrs
import numpy as np

from synkit.runtime.arrays import Floats, Ints

_PROPORTIONAL_FRACTIONS = np.linspace(0, 0.95, 20)
_CHI_SQUARE_95_1_DF = 3.84


@attrs.frozen(eq=False, kw_only=True)
class RunStatistics:
    """The distinct coordinates `x` of an experiment, with the statistics of each one's wells."""

    x: Floats
    mean: Floats
    well_counts: Ints
    first_well_indices: Ints
    sums_of_squares: Floats
    """Each run's sum of squares about its mean."""

    relative_variances: Floats
    """The error variance of each run's wells, as a multiple of σ_ε²."""

    proportional_fraction: float = 0.0
    """The fraction of σ_ε² that is proportional to the square of the signal."""

    @classmethod
    def from_wells(cls, x: Floats, response: Floats) -> Self:
        """Pool the wells that have equal rows in `x`, of shape (wells, drugs)."""
        # A fixed order of summation makes every digit independent of the order of the file's rows.
        order = np.argsort(response, kind="stable")
        points, first_indices, run_indices, well_counts = np.unique(
            x[order], axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        y = response[order]
        mean = np.bincount(run_indices, y) / well_counts
        sums_of_squares = np.bincount(run_indices, (y - mean[run_indices]) ** 2).astype(float)
        if sums_of_squares.sum() <= 1e-20 * (y**2).sum():  # duplicates, up to rounding error
            sums_of_squares[:] = 0
        return cls(
            x=points,
            mean=mean,
            well_counts=well_counts,
            first_well_indices=order[first_indices],
            sums_of_squares=sums_of_squares,
            relative_variances=np.ones(len(mean)),
        )

    def __len__(self) -> int:
        return len(self.mean)

    @property
    def independent_counts(self) -> Ints:
        """The independent wells in each run. Replicates that never differ count once."""
        return self.well_counts if self.sums_of_squares.any() else np.ones_like(self.well_counts)

    @property
    def weights(self) -> Floats:
        """The diagonal of W: the variance of a run's mean is σ_ε² / weight."""
        return self.independent_counts / self.relative_variances

    @property
    def within_sum_of_squares(self) -> float:
        return float((self.sums_of_squares / self.relative_variances).sum())

    @property
    def within_df(self) -> int:
        return int(self.independent_counts.sum()) - len(self)

    @property
    def pooled_variance(self) -> float | None:
        """The estimate of σ_ε² from replicates alone, or None if there are none."""
        return self.within_sum_of_squares / self.within_df if self.within_df else None

    def with_proportional_noise(self) -> Self:
        """Let the noise grow with the signal, if a likelihood-ratio test at 5% supports that."""
        if not self.within_df or not self.mean.any():
            return self
        fractions = _PROPORTIONAL_FRACTIONS
        variances = 1 + fractions[:, None] * (self.mean**2 / np.mean(self.mean**2) - 1)
        deviances = self.within_df * np.log((self.sums_of_squares / variances).sum(axis=1))
        deviances += np.log(variances) @ (self.independent_counts - 1)
        index = deviances.argmin()
        if deviances[0] - deviances[index] < _CHI_SQUARE_95_1_DF:
            return self
        return attrs.evolve(
            self, relative_variances=variances[index], proportional_fraction=float(fractions[index])
        )

    def select_runs(self, indices: Ints) -> Self:
        arrays = attrs.asdict(self, recurse=False, filter=lambda _, value: np.ndim(value) > 0)
        return attrs.evolve(self, **{name: values[indices] for name, values in arrays.items()})

    def standardize_response(self, center: float, scale: float) -> Self:
        mean, sums_of_squares = (self.mean - center) / scale, self.sums_of_squares / scale**2
        return attrs.evolve(self, mean=mean, sums_of_squares=sums_of_squares)
