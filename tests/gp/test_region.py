import itertools
import math

import numpy as np

from synkit.gp import Lattice, Limit, Region


def make_drug_limit(drug_count, level_count, max_drugs_per_well):
    costs = dict.fromkeys(range(drug_count), (np.arange(level_count) > 0) * 1.0)
    return Limit("drugs", costs, max_drugs_per_well)


def test_small_region_is_enumerated_exactly():
    solvent = Limit("solvent", {0: np.array([0.1, 0.2, 0.3, 0.9]), 2: np.arange(4) * 0.1}, 0.4)
    region = Region(Lattice([4] * 4), (make_drug_limit(4, 4, 2), solvent), lambda x: x[:, 3] < 1)
    expected = [
        p
        for p in itertools.product(range(4), repeat=4)
        if np.count_nonzero(p) <= 2 and [1, 2, 3, 9][p[0]] + p[2] <= 4 and p[3] < 3
    ]
    assert sorted(map(tuple, region.points.tolist())) == expected
    assert region.size == len(expected)


def test_sparse_region_of_large_lattice_is_sampled_uniformly():
    region = Region(Lattice([4] * 30), (make_drug_limit(30, 4, 4),))
    assert not region.listed
    counts = np.array([math.comb(30, k) * 3**k for k in range(5)])
    observed = np.bincount(np.count_nonzero(region.points, axis=1), minlength=5)
    np.testing.assert_allclose(observed / observed.sum(), counts / counts.sum(), atol=0.006)
    np.testing.assert_allclose(
        (region.points > 0).mean(axis=0), counts @ range(5) / counts.sum() / 30, atol=0.01
    )


def test_random_walk_covers_region_when_predicate_rejects_nearly_all_points():
    region = Region(Lattice([5] * 10), predicate=lambda x: (x > 0).sum(axis=1) <= 2)
    assert region.allows(region.points).all()
    assert len(region.points) == 1 + 10 * 4 + 45 * 16
