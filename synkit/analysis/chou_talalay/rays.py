"""Finding the series of combinations that keep a constant ratio."""

import attrs
import numpy as np

from synkit.builtin.marginals.hill import compute_log_doses
from synkit.plugin import Bools, Floats, Ints

LOG_RATIO_TOLERANCE = 0.05
"""Doses typed to two digits, such as 0.037, 0.11 and 0.33, change a ratio by up to 4%."""

MIN_RAY_DOSES = 3
"""Any two points lie on a line, and every corner of a grid holds such a pair."""


@attrs.frozen(eq=False)
class Ray:
    dose_indices: Ints
    log_offsets: Floats
    """Each drug's log dose minus the mean log dose, and −∞ for an absent drug."""

    @property
    def ratio(self) -> str:
        """The dose ratio, such as "1:100", in each drug's own unit."""
        min_offset = self.log_offsets[np.isfinite(self.log_offsets)].min()
        return ":".join(f"{float(f'{x:.3g}'):g}" for x in np.exp(self.log_offsets - min_offset))


def compute_mean_log_dose(doses: Floats) -> Floats:
    """Return each row's mean log dose over its dosed drugs. A change of unit only shifts it."""
    return np.asarray(np.mean(compute_log_doses(doses), axis=1, where=doses > 0))


def find_rays(doses: Floats, combined: Bools) -> list[Ray]:
    """Return the rays of the `combined` doses: pairs first, by falling first-drug fraction."""
    rows = np.flatnonzero(combined)
    is_dosed, log_doses, mean_log_doses = (
        doses[rows] > 0,
        compute_log_doses(doses[rows]),
        compute_mean_log_dose(doses[rows]),
    )
    relative = log_doses - log_doses[np.arange(len(rows)), is_dosed.argmax(axis=1), None]
    keys = [is_dosed.sum(axis=1), *~is_dosed.T, *map(_label_clusters, relative.T)]
    _, labels, sizes = np.unique(
        np.transpose(keys), axis=0, return_inverse=True, return_counts=True
    )
    rays = []
    for label in np.flatnonzero(sizes >= MIN_RAY_DOSES):
        is_member = labels.ravel() == label
        ratio_range = np.ptp(relative[is_member][:, is_dosed[is_member][0]], axis=0).max()
        if ratio_range <= 2 * LOG_RATIO_TOLERANCE < np.ptp(mean_log_doses[is_member]):
            rays.append(
                Ray(
                    rows[is_member],
                    (log_doses[is_member] - mean_log_doses[is_member, None]).mean(axis=0),
                )
            )
    return rays


def _label_clusters(values: Floats) -> Ints:
    """Label `values` so that sorted neighbours within `LOG_RATIO_TOLERANCE` share a label."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.append(0, np.cumsum(np.diff(distinct) > LOG_RATIO_TOLERANCE))[inverse]
