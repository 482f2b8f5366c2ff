from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.lab.droplets import plan_droplets, restore_planned_doses

STOCK = 1e4


def make_plan(doses, volume_ul=50.0, max_droplets=10**6):
    doses = np.array(doses, dtype=float)
    well_volume = 1000 * volume_ul / 2.5
    stock_volumes = doses / STOCK * well_volume
    droplets, dilution = plan_droplets(
        stock_volumes, stock_volumes.max(axis=0), well_volume, max_droplets
    )
    delivered = (droplets / dilution * STOCK / well_volume).round(15)
    return SimpleNamespace(droplets=droplets, dilution=dilution, delivered_doses=delivered)


@given(
    st.lists(st.floats(-6, 2), min_size=1, max_size=30),
    st.sampled_from([5.0, 12.5, 50.0, 100.0]),
)
def test_plan_droplets_delivers_every_dose_within_tolerance(exponents, volume_ul):
    doses = np.r_[0, 10 ** np.array(exponents)][:, None]
    plan = make_plan(doses, volume_ul)
    assert plan.delivered_doses == pytest.approx(doses, rel=0.0501, abs=0)
    assert plan.delivered_doses.max() <= doses.max() * (1 + 1e-6)
    assert (plan.dilution >= 1).all()


def test_plan_droplets_matches_worked_example():
    # One droplet of 10 mM in 50 µL gives 0.5 µM.
    plan = make_plan([[0.005], [0.05], [0.5], [5.1], [10]])
    assert plan.dilution.ravel().tolist() == [100, 100, 1, 1, 1]
    assert plan.droplets.ravel().tolist() == [1, 10, 1, 10, 20]
    assert plan.delivered_doses.ravel().tolist() == [0.005, 0.05, 0.5, 5, 10]


def test_restore_planned_doses_snaps_only_within_tolerance():
    delivered = np.array([[0, 4.75], [0.001, 5.25], [9.6, 5.3]])
    assert restore_planned_doses(delivered, [(0, 10), (0, 5, 20)]).tolist() == [
        [0, 5],
        [0.001, 5],
        [10, 5.3],
    ]


def test_plan_droplets_adds_dilutions_under_tight_solvent_limit():
    plan = make_plan([[0.005, 0.5], [0.05, 0.5]], max_droplets=3)
    assert plan.dilution[:, 0].tolist() == [100, 10]
    assert plan.droplets.sum(axis=1).tolist() == [2, 2]


def test_plan_droplets_trims_rounding_to_solvent_limit():
    plan = make_plan([[49.99, 0.001], [49.99, 0], [50, 0]], max_droplets=100)
    assert plan.droplets.tolist() == [[99, 1], [100, 0], [100, 0]]
    assert plan.delivered_doses[0].tolist() == [49.5, 0.001]
