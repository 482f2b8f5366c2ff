"""Plates that are rotated or mirrored against their layouts, and upright ones that are not."""

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError
from synkit.io.instruments.join import join_readings
from synkit.io.instruments.layouts import open_table
from synkit.io.options import Options

WELLS = np.array([[f"{row}{column}" for column in range(1, 13)] for row in "ABCDEFGH"])
TRANSFORMS = {"rotated": np.flip, "mirrored-rows": np.flipud, "mirrored-columns": np.fliplr}


def make_doses(kind):
    """Return doses of shape (8, 12, 2), which are NaN in unused wells."""
    doses = np.full((8, 12, 2), np.nan)
    series = np.array([0, *3.0 ** np.arange(7)])
    checkerboard = np.stack(np.meshgrid(series, series, indexing="ij"), axis=-1)
    doses[:, :8] = checkerboard
    if kind == "symmetric":
        doses[:, 6:] = doses[:, 5::-1]
    if kind in ("control column", "randomised"):
        doses[:, 11] = 0
    if kind == "randomised":
        doses = np.random.default_rng(0).permutation(doses.reshape(-1, 2)).reshape(8, 12, 2)
    return doses


def simulate_signal(doses, seed, max_effects=(0.9, 0.9), synergy=0.0):
    rng = np.random.default_rng(seed)
    occupancy = doses / (doses + rng.uniform(10, 40, 2))
    fractions = np.prod(1 - occupancy * max_effects, axis=2) * (
        1 - synergy * occupancy.prod(axis=2)
    )
    drift = np.linspace(0.9, 1.1, 12)
    return 300 + 40_000 * np.nan_to_num(fractions) * drift * rng.normal(1, 0.05, (8, 12))


def join(doses, signals, **options):
    """Join `signals`, one for each plate, to the layout of `doses`, and return the readings."""
    wells = pd.DataFrame({"well": WELLS.ravel(), "A (nM)": doses[..., 0].ravel()})
    wells["B (nM)"] = doses[..., 1].ravel()
    plates = {f"P{number}": signal for number, signal in enumerate(signals, 1)}
    layout = pd.concat(wells.dropna().assign(plate=name) for name in plates)
    readings = pd.concat(
        pd.DataFrame({"plate": name, "well": WELLS.ravel(), "value": signal.ravel()})
        for name, signal in plates.items()
    )
    table, options, _ = open_table(layout, Options({"readings": readings, **options}))
    return join_readings(table, options).response


@pytest.mark.parametrize("kind", ["checkerboard", "control column", "randomised"])
@pytest.mark.parametrize("orientation", TRANSFORMS)
def test_misoriented_plate_is_named_and_can_be_corrected(kind, orientation):
    doses = make_doses(kind)
    first, second = (simulate_signal(doses, seed) for seed in (1, 2))
    signals = [first, TRANSFORMS[orientation](second)]
    with pytest.raises(InputError, match=f'`orientation="P2:{orientation}"`'):
        join(doses, signals)
    expected = np.concatenate([signal[~np.isnan(doses[..., 0])] for signal in (first, second)])
    np.testing.assert_allclose(join(doses, signals, orientation=f"P2:{orientation}"), expected)


@pytest.mark.parametrize("kind", ["checkerboard", "symmetric", "control column", "randomised"])
@pytest.mark.parametrize(
    ("max_effects", "synergy"),
    [
        ((0.9, 0.9), 0),
        ((0, 0), 0),
        ((0.1, 0.9), 0),
        ((0, 0), 0.95),
        ((-0.9, 0.9), 0),
        ((-4, -4), 0),
    ],
    ids=["active", "inactive", "one weak", "synergy only", "stimulant", "increasing"],
)
def test_upright_plates_are_accepted(kind, max_effects, synergy):
    doses = make_doses(kind)
    signals = [simulate_signal(doses, seed, max_effects, synergy) for seed in range(10)]
    signals[0][0, 0] = 300  # a failed well
    expected = np.concatenate([signal[~np.isnan(doses[..., 0])] for signal in signals])
    np.testing.assert_allclose(join(doses, signals), expected)


@pytest.mark.parametrize("name", ["musyc_duplicates.csv", "cacace_shams.csv"])
def test_real_upright_plates_are_accepted(name, public_data):
    wells = pd.read_csv(public_data / "real" / name).drop_duplicates(["plate", "well"])
    readings = wells[["plate", "well"]].assign(value=wells.pop("viability"))
    table, options, _ = open_table(wells, Options({"readings": readings}))
    assert join_readings(table, options).response.tolist() == readings["value"].tolist()


@pytest.mark.parametrize(("orientation", "cause"), [("turned", "cannot be"), ("P9:rotated", "P9")])
def test_invalid_orientation_is_rejected(orientation, cause):
    doses = make_doses("checkerboard")
    with pytest.raises(InputError, match=cause):
        join(doses, [simulate_signal(doses, 0)], orientation=orientation)


def test_stated_rotation_of_an_upright_plate_is_a_question():
    doses = make_doses("control column")
    with pytest.raises(InputError, match='`orientation="P1:upright"`'):
        join(doses, [simulate_signal(doses, 0)], orientation="rotated")


def test_excluded_plate_is_not_checked():
    doses = make_doses("control column")
    signal = simulate_signal(doses, 0)
    assert len(join(doses, [signal, np.flip(signal)], exclude="P2")) == 2 * 72


def test_negative_logarithms_are_not_taken_for_a_rotation():
    doses = make_doses("checkerboard")
    logarithms = np.where(doses == 0, 0, 9 - np.log10(np.maximum(doses, 1)))
    assert len(join(logarithms, [simulate_signal(doses, 0)], dose_scale="neglog10")) == 64


def test_orientation_needs_readings():
    with pytest.raises(InputError, match="`orientation` applies to a layout's `readings`"):
        synkit.read(pd.DataFrame({"A": [0, 1], "B": [0, 1], "y": [9, 5]}), orientation="rotated")
