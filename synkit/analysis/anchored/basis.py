"""The design matrix of the departure at any doses. It is zero where at most one drug is dosed."""

import attrs
import numpy as np

from synkit.analysis.anchored.additive import AdditiveTerms
from synkit.analysis.anchored.layout import Layout, build_layout, compute_pairwise_distances
from synkit.numerics.memoize import memoize_by_array
from synkit.plugin import Kernel
from synkit.runtime.arrays import Bools, Floats, Ints


def _compute_coordinates(doses: Floats, min_doses: Floats, max_doses: Floats) -> Floats:
    """Return u = log(1 + dose / min_dose), scaled to end at 1 and rounded to be free of units."""
    scaled = (np.log1p(doses / min_doses) / np.log1p(max_doses / min_doses)).round(10)
    return np.where(doses > 0, scaled.clip(1e-10), 0.0)


@memoize_by_array
def _compute_range_and_coordinates(doses: Floats) -> tuple[Floats, Floats, Floats]:
    min_doses, max_doses = np.where(doses > 0, doses, np.inf).min(axis=0), doses.max(axis=0)
    return min_doses, max_doses, _compute_coordinates(doses, min_doses, max_doses)


@memoize_by_array
def _find_single_dose_pairs(doses: Floats) -> Bools:
    """Return masks, shaped (pairs, drugs), of the pairs in just one dose with no further drug."""
    drug_sets, counts = np.unique(doses > 0, axis=0, return_counts=True)
    return np.asarray(
        drug_sets[(counts == 1) & (drug_sets.sum(axis=1) == 2) & (doses.shape[1] > 2)]
    )


@attrs.frozen(eq=False)
class AnchoredBasis:
    """The departure's basis for a block with the tested `doses`, shaped (doses, drugs)."""

    doses: Floats
    min_doses: Floats
    """Each drug's lowest positive dose."""

    max_doses: Floats
    layout: Layout

    @classmethod
    def from_doses(cls, kernel: Kernel, doses: Floats) -> AnchoredBasis:
        min_doses, max_doses, points = _compute_range_and_coordinates(doses)
        return cls(doses, min_doses, max_doses, build_layout(kernel, points))

    def evaluate_pairs(self, doses: Floats) -> Floats:
        """Return the design of `Component.PAIRS`: indicators that just that pair is dosed.

        They are interpolated linearly below each drug's lowest tested dose.
        """
        presence = (doses / self.min_doses).clip(max=1)
        masks = _find_single_dose_pairs(self.doses)
        columns = [np.where(mask, presence, 1 - presence).prod(axis=1) for mask in masks]
        return np.reshape(columns, (len(masks), len(doses))).T

    def build_design(self, doses: Floats, terms: AdditiveTerms) -> tuple[Floats, Floats]:
        """Return the design matrix at `doses`, and the kernel's variance that it omits.

        The columns are the smooth functions, the products, the pairs, `terms.departures` and the
        local effects. `terms` must have been computed at `doses`.
        """
        layout, functions, shifts = self.layout, self.layout.functions, terms.departures.values()
        pairs = self.evaluate_pairs(doses)
        if doses is self.doses:
            design = np.hstack([layout.smooth, layout.products, pairs, *shifts, layout.local])
            return design, layout.remainder
        points = _compute_coordinates(doses, self.min_doses, self.max_doses)
        smooth = functions.evaluate_smooth(points)
        # Columns that are discontinuous at the axes are tapered below the lowest tested dose.
        taper = np.sort(doses / self.min_doses, axis=1)[:, -2:-1].clip(max=1)
        smooth[:, -1:] *= taper
        tapered = taper * np.hstack([*shifts, functions.evaluate_local(points)])
        design = np.hstack([smooth, functions.evaluate_products(points), pairs, tapered])
        return design, functions.compute_remainder(points, smooth)

    def find_nearest_knots(self, doses: Floats) -> Ints:
        """Return the index, among the tested doses, of the knot nearest to each of `doses`."""
        points = _compute_coordinates(doses, self.min_doses, self.max_doses)
        distances = compute_pairwise_distances(points, self.layout.functions.knots)
        return np.asarray(self.layout.knot_indices[distances.argmin(axis=1)])
