"""The components of a `Fit`: parameters, a response surface, and tests of regions."""

from collections.abc import Callable, Mapping

import attrs
import numpy as np

from synkit.runtime.arrays import Bools, Floats, Ints

DEPARTURE_VERDICTS = ("synergy", "antagonism", "mixed")
VERDICTS = (*DEPARTURE_VERDICTS, "additive", "inconclusive")

CHUNK_SIZE = 4096
"""The number of doses processed at once, which bounds memory."""


@attrs.frozen
class Parameter:
    """A method's parameter, with its confidence interval: a row of ``parameters.csv``."""

    parameter: str
    estimate: float
    lower: float = np.nan
    upper: float = np.nan
    labels: Mapping[str, str] = attrs.field(factory=dict)
    """Further columns, which distinguish the rows of one parameter."""


@attrs.frozen(eq=False)
class Departure:
    """The response minus the reference at some doses, shaped (doses,). Negative is synergy."""

    value: Floats
    root: Floats
    """A covariance factor, shaped (doses, any): the covariance of `value` is ``root @ root.T``.

    For a nonlinear surface, use its Jacobian times a factor of its parameters' covariance, or its
    resamples' deviations divided by the square root of their number.
    """

    remainder: Floats | float = 0.0
    """Any further variance of each value, which a mean over doses may neglect."""

    @property
    def std_error(self) -> Floats:
        return np.asarray(np.sqrt(np.vecdot(self.root, self.root) + self.remainder))


@attrs.frozen(eq=False, kw_only=True)
class Surface:
    """A response surface, as two functions of an array (doses, drugs): `additive` + `departure`.

    Both are in the fraction unaffected, or in its transform if `Defines.transformed` is set.
    """

    additive: Callable[[Floats], Floats]
    departure: Callable[[Floats], Departure]
    pointwise: float
    """The critical value of a pointwise interval: its half-width in standard errors."""

    simultaneous: float | None = None
    """The critical value of the simultaneous band. Invariant: it is at least `pointwise`."""

    posterior_df: float | None = None
    """The degrees of freedom of `departure`, if it is a joint t posterior under a prior centred on
    no departure. Doses are then called by an excursion set, and otherwise by the band."""


@attrs.frozen(eq=False)
class Regions:
    """The sets of combinations that the scan statistic tests. The first contains all of them."""

    members: Bools
    """The membership mask, shaped (regions, combinations)."""

    alpha_fractions: Floats
    """The fraction of the family-wise error rate that is allocated to each region."""

    center_indices: Ints = attrs.field()
    """The index of the combination at each neighbourhood's centre, and −1 for other regions."""

    @center_indices.default
    def _make_default_centers(self) -> Ints:
        return np.full(len(self.members), -1)

    def compute_means(self, values: Floats) -> Floats:
        """Average `values`, shaped (combinations, ...), over each region: (regions, ...)."""
        total = np.zeros((len(self.members), *values.shape[1:]))
        for start in range(0, len(values), CHUNK_SIZE):
            chunk = slice(start, start + CHUNK_SIZE)
            total += self.members[:, chunk] @ values[chunk]
        return np.asarray((total.T / self.members.sum(axis=1)).T)


@attrs.frozen(eq=False)
class ScanStatisticResult:
    """A simultaneous test of the mean departure in every region."""

    regions: Regions
    critical_values: Floats
    """Each region's multiplicity-adjusted critical value: a half-width in standard errors."""

    p_value: float
    """The p-value for the null hypothesis of no departure in any region."""


@attrs.frozen(eq=False)
class Finding:
    """The region that supports a verdict, and its mean synergy in percentage points."""

    members: Bools
    """The membership mask, shaped (combinations,)."""

    synergy: float
    lower: float
    upper: float
    """With `lower`, a confidence interval that is adjusted for the search among regions."""
