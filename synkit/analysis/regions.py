"""The regions of the scan statistic: sets of combinations that depend only on the doses."""

import itertools

import numpy as np

from synkit.models.doses import is_grid, rank_doses
from synkit.numerics.memoize import memoize_by_array
from synkit.plugin.fit import Regions
from synkit.runtime.arrays import Bools, Floats, Ints

MAX_NEIGHBOURHOODS = 100
"""With more combinations than this, the neighbourhoods' centres are a space-filling subset."""

NEIGHBOURHOOD_WEIGHT = 1.5
"""The factor on a neighbourhood's size in its alpha weight: a local effect extends beyond it."""

MIN_NEIGHBOURHOOD_SIZE = 3
"""With ties, a neighbourhood on a grid is then a dose and the four adjacent to it."""

MIN_RAY_SIZE, MAX_RAYS = 3, 30


def build_regions(doses: Floats, well_counts: Floats) -> Regions:
    """Build the regions: all doses; halves, quadrants and rays; neighbourhoods; replicated doses.

    Each gets a fraction of alpha in proportion to its size. A region has at least two wells, so
    that one well cannot be a finding. `doses` is combinations × drugs.
    """
    return _build_regions(np.asarray(doses, dtype=float), well_counts > 1)


@memoize_by_array
def _build_regions(doses: Floats, is_replicated: Bools) -> Regions:
    ranks = rank_doses(doses)
    coordinates = ranks / ranks.max(axis=0).clip(1)
    centres = select_farthest_points(coordinates, MAX_NEIGHBOURHOODS)
    wide_masks = [np.ones(len(doses), dtype=bool), *_build_halves(doses, coordinates)]
    if not is_grid(doses):
        wide_masks += _build_rays(doses)
    candidates = [
        *((mask, -1) for mask in wide_masks),
        *zip(_build_neighbourhoods(coordinates, centres), centres.tolist(), strict=True),
        *((np.arange(len(doses)) == centre, -1) for centre in centres[is_replicated[centres]]),
    ]
    distinct: dict[bytes, tuple[Bools, int]] = {}
    for mask, centre in candidates:
        if mask.sum() > 1 or is_replicated[mask].any():
            distinct.setdefault(np.packbits(mask).tobytes(), (mask, centre))
    members = np.array([mask for mask, _ in distinct.values()], bool).reshape(-1, len(doses))
    region_centres = np.array([centre for _, centre in distinct.values()], dtype=np.int64)
    weights = members.sum(axis=1) * np.where(region_centres < 0, 1, NEIGHBOURHOOD_WEIGHT)
    return Regions(members, weights / weights.sum(), region_centres)


def select_farthest_points(points: Floats, count: int) -> Ints:
    """Return the rows of up to `count` points, each the farthest from those selected before it."""
    if len(points) <= count:
        return np.arange(len(points))
    rows, min_squares = [], np.full(len(points), np.inf)
    for _ in range(count):
        rows.append(len(points) - 1 - int(min_squares[::-1].argmax()))
        min_squares = np.minimum(min_squares, ((points - points[rows[-1]]) ** 2).sum(axis=1))
    return np.array(rows)


def _build_halves(doses: Floats, coordinates: Floats) -> list[Bools]:
    """Return each drug's higher and lower doses, and for each pair the doses that have both."""
    is_dosed = doses.T > 0
    is_high, is_low = is_dosed & (coordinates.T >= 0.5), is_dosed & (coordinates.T <= 0.5)
    masks = [*is_high, *is_low]
    for a, b in itertools.combinations(range(len(is_dosed)), 2):
        masks += [is_dosed[a] & is_dosed[b], is_high[a] & is_high[b]]
    if len(is_dosed) == 2:
        masks += [is_low[0] & is_low[1], is_low[0] & is_high[1], is_high[0] & is_low[1]]
    return masks


def _build_rays(doses: Floats) -> list[Bools]:
    """Return the sets of doses in one ratio, to within the rounding of a file."""
    logs = np.log(doses / doses.max(axis=0) + 1e-300)
    log_ratios = np.where(doses > 0, logs - logs.max(axis=1, keepdims=True), 1.0).round(1) + 0.0
    _, ray_indices, sizes = np.unique(log_ratios, axis=0, return_inverse=True, return_counts=True)
    longest_rays = np.argsort(-sizes, kind="stable")[:MAX_RAYS]
    return [ray_indices == ray for ray in longest_rays if sizes[ray] >= MIN_RAY_SIZE]


def _build_neighbourhoods(points: Floats, centres: Ints) -> list[Bools]:
    """Return the points nearest each centre: more of them, in proportion, if centres are sparse."""
    size = min(MIN_NEIGHBOURHOOD_SIZE * len(points) // len(centres), len(points))
    distances = (((points - centre) ** 2).sum(axis=1).round(9) for centre in points[centres])
    return [distance <= np.sort(distance)[size - 1] for distance in distances]
