"""Designs for a budget of wells, and designs that allow for the wells that plates add."""

import attrs
import numpy as np
import pytest

from synkit import Drug, InputError, Study, SynkitWarning, build_design, lay_out_plates
from synkit.models.plates import PlateSettings

STUDY = Study([Drug(name, [0, 1, 3, 10]) for name in "ABC"])
WITH_BLANKS = attrs.evolve(STUDY, plates=PlateSettings(blanks=2, positives=1))
QUICK = {"starts": 1, "sweeps": 0, "jobs": 1}


@pytest.mark.parametrize(
    ("study", "wells", "plate_size"),
    [
        (STUDY, 60, 96),
        (STUDY, 61, 96),
        (WITH_BLANKS, 64, 96),
        (WITH_BLANKS, 131, 384),
        (Study([Drug("A", [0, 1]), Drug("B", [0, 2])]), 31, 96),
        (Study([Drug("A", [1, 2, 4]), Drug("B", [0, 1, 2])]), 40, 96),
    ],
)
def test_plates_hold_exactly_the_budget(study, wells, plate_size):
    result = build_design(study, wells=wells, plate_size=plate_size, **QUICK)
    names, sheet = list(study.names), result.plates.wells
    assert len(sheet) == wells
    plated = sheet[~sheet["role"].isin(["blank", "positive"])].groupby(names).size()
    assert plated.to_dict() == result.design.set_index(names)["replicates"].to_dict()
    assert str(result).startswith(f"{wells} wells for")


@pytest.mark.parametrize("plate_size", [96, 384])
def test_budget_without_plate_size_suits_either_format(plate_size):
    result = build_design(STUDY, wells=190, **QUICK)
    assert len(lay_out_plates(STUDY, result, plate_size=plate_size).wells) == 190


def test_later_round_spends_nothing_on_monotherapy_already_run():
    first = build_design(STUDY, wells=40, plate_size=96, **QUICK)
    second = build_design(STUDY, wells=16, augment=first.plates.wells, plate_size=96, **QUICK)
    assert len(second.plates.wells) == 16
    assert len(second.coordinates) - len(second.done) == 16 - 6


def test_d_optimal_budget_balances_the_corners_with_the_added_wells():
    """The saturated 2 × 2 model is best with equal totals. Half doses add little, at any count."""
    study = Study([Drug(name, [0, 1]) for name in "AB"]).with_model(phi=1.5)
    design = build_design(study, wells=60, criterion="d-optimal", starts=1).design
    corner_counts = design[design[["A", "B"]].isin([0, 1]).all(axis=1)]["replicates"]
    assert corner_counts.sum() == 56
    assert np.ptp(corner_counts) <= 1


def test_design_with_plates_predicts_better_than_one_that_ignores_them():
    aware = build_design(STUDY, 8, plate_size=96, starts=1)
    problem, x = aware.problem, aware.problem.sample
    assert problem.model.wells.sum() + 16 == len(aware.plates.wells)
    aware_mse, unaware_mse = (
        problem.model.condition(np.vstack([problem.done, result.coordinates])).variance(x).mean()
        for result in (aware, build_design(STUDY, 8, starts=1))
    )
    assert aware_mse < 0.95 * unaware_mse
    assert aware.done.empty
    assert aware.design["run"].tolist() == list(range(1, 9))


def test_wells_too_few_for_another_plate_are_reported():
    with pytest.warns(SynkitWarning, match="2 of `wells` = 62 stay unused"):
        result = build_design(WITH_BLANKS, wells=62, plate_size=96, **QUICK)
    assert len(result.plates.wells) == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `runs`"),
        ({"runs": 5, "wells": 50}, "either `runs`"),
        ({"wells": 24}, "the single drugs take 18, and the controls 6"),
        ({"wells": 2.5}, "`wells` must be an integer"),
        ({"wells": 10**6}, "the limit is 3,000"),
    ],
)
def test_invalid_budget_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        build_design(STUDY, **options)
