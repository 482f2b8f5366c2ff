"""Quality control of plates."""

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.io.cells.vocabulary import Role
from synkit.io.plate_quality import assess_plates

VIABILITY = np.linspace(1, 0.05, 60)


def assess(plates, control_count=8, groups=None):
    """Assess plates whose first `control_count` readings are controls."""
    indices = np.repeat(np.arange(len(plates)), list(map(len, plates)))
    is_control = np.concatenate([np.arange(len(plate)) < control_count for plate in plates])
    return assess_plates(
        [f"P{index + 1}" for index in range(len(plates))],
        indices,
        np.where(is_control, Role.CONTROL, Role.TREATED),
        np.concatenate(plates),
        np.array(groups or [0] * len(plates))[indices],
    )


def simulate_plate(seed, level, fractions=VIABILITY, control_count=8):
    fractions = np.concatenate([np.ones(control_count), fractions])
    return level * fractions * np.random.default_rng(seed).normal(1, 0.06, len(fractions))


def test_statistics_match_closed_form():
    roles = np.repeat([Role.CONTROL, Role.BLANK, Role.TREATED], [4, 3, 1])
    responses = np.array([90, 100, 110, np.nan, 8, 10, 12, 50])
    table = assess_plates(["P"], np.zeros(8, int), roles, responses, np.zeros(8, int))
    assert table.to_dict("records") == [
        {
            "plate": "P",
            "control_count": 3,
            "control_mean": 100,
            "control_cv": pytest.approx(0.1),
            "z_prime": pytest.approx(1 - 3 * (10 + 2) / 90),
            "status": "ok",
            "reason": "",
        }
    ]


@pytest.mark.parametrize("control_count", [1, 3, 8])
@pytest.mark.parametrize(("mean", "sd"), [(200, 15), (2000, 150), (0, 100)])
def test_plate_without_signal_fails(control_count, mean, sd):
    plates = [simulate_plate(seed, 40_000, control_count=control_count) for seed in (1, 2)]
    table = assess([*plates, np.random.default_rng(3).normal(mean, sd, 64)], control_count)
    assert list(table["status"]) == ["ok", "ok", "failed"]


def test_lower_gain_is_only_flagged():
    table = assess([simulate_plate(1, 40_000), simulate_plate(2, 200)])
    assert list(table["status"]) == ["ok", "flagged"]


def test_plates_of_different_groups_are_not_compared():
    plates = [simulate_plate(1, 40_000), simulate_plate(2, 200, np.ones(60))]
    assert list(assess(plates, groups=[0, 1])["status"]) == ["ok", "ok"]


def test_inactive_drugs_on_inhibition_scale_pass():
    plates = [100 - simulate_plate(1, 100), 100 - simulate_plate(2, 100, np.ones(60))]
    assert list(assess(plates)["status"]) == ["ok", "ok"]


def test_noisy_or_missing_controls_are_flagged():
    plates = [simulate_plate(seed, 100) for seed in range(3)]
    plates[1][:8], plates[2][:8] = [70, 130] * 4, np.nan
    table = assess(plates)
    assert list(table["status"]) == ["ok", "flagged", "flagged"]
    assert list(table["reason"][1:]) == [
        "the CV of its controls is 32%, above 20%",
        "no control has a reading",
    ]


def test_z_prime_of_real_plate_matches_hand_calculation(public_data):
    wells = pd.merge(
        synkit.read_layout(public_data / "instruments/fluostar_384_map.csv"),
        synkit.read_plates(public_data / "instruments/fluostar_384.txt"),
        on="well",
    )
    roles = wells["role"].map({"control": Role.CONTROL, "blank": Role.BLANK}).fillna(Role.TREATED)
    zeros = np.zeros(len(wells), int)
    table = assess_plates(["1"], zeros, roles.to_numpy(int), wells["value"].to_numpy(), zeros)
    assert table["z_prime"][0] == pytest.approx(0.81, abs=0.005)
