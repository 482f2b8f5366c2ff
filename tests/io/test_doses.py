"""Tables read against a study's drugs."""

import numpy as np
import pandas as pd
import pytest

from synkit.io.doses import read_doses
from synkit.io.results import read_results
from synkit.io.storage.csv_file import write_csv
from synkit.io.wells.readout import UNSETTLED
from synkit.runtime.errors import InputError, SynkitWarning

PILOT = pd.DataFrame(
    {
        "drug": ["DMSO", "meki", "meki", "PI3Ki", "PI3Ki"],
        "dose": [0, 0.1, 1, 10, 100],
        "unit": ["", "uM", "uM", "nM", "nM"],
        "viability": [100.0, 70, 30, 80, 40],
    }
)


def test_doses_come_in_the_order_asked(tmp_path):
    design = pd.DataFrame({"run": [1, 2], "=B": [3, 4], "meki": [0.5, 0], "time": [7, 8]})
    write_csv(design, tmp_path / "design.csv")
    doses = read_doses(tmp_path / "design.csv", ["Time", "MEKi", "=B"])
    np.testing.assert_array_equal(doses, [[7, 0.5, 3], [8, 0, 4]])


def test_doses_of_a_layout_are_its_treated_wells_in_the_studys_units():
    layout = pd.DataFrame({"role": ["blank", "single", "control"], "A (uM)": [None, 0.3, 0]})
    np.testing.assert_array_equal(read_doses(layout, ["A"], ["nM"]), [[300]])


def test_bad_doses_are_named():
    with pytest.raises(InputError, match=r"named 'MEKi'. Did you mean 'MEK'"):
        read_doses(pd.DataFrame({"MEK": [1]}), ["MEKi"])
    for dose, cause in ((-1, "is negative"), (None, "is missing"), ("high", "is not a number")):
        with pytest.raises(InputError, match=f"row 3: .* {cause}"):
            read_doses(pd.DataFrame({"run": [1, 2], "A": [1, dose]}), ["A"])


def test_single_drugs_in_a_long_table():
    block = read_results(PILOT, ["PI3Ki", "Other", "MEKi"], units=["", "nM", "nM"])
    expected = [[0, 0, 0], [0, 0, 100], [0, 0, 1000], [10, 0, 0], [100, 0, 0]]
    np.testing.assert_array_equal(block.doses, expected)
    np.testing.assert_array_equal(block.response, PILOT.viability)
    assert (block.drugs, block.units) == (("PI3Ki", "Other", "MEKi"), ("nM", "nM", "nM"))
    with pytest.raises(InputError, match="cannot be converted to ug/mL"):
        read_results(PILOT, ["PI3Ki", "MEKi"], units=["ug/mL", "nM"])


def test_a_drug_outside_the_study():
    with pytest.raises(InputError, match=r"row 5: 'PI3Ki' is not a drug .* 'PI3K'"):
        read_results(PILOT, ["MEKi", "PI3K"])
    wide = pd.DataFrame({"A": [0, 5, 0, 5], "Bee": [0, 0, 1, 2], "viability": [9, 7, 5, 2]})
    with pytest.raises(InputError, match="'Bee' is not a drug"):
        read_results(wide, ["A", "B"])
    with pytest.warns(SynkitWarning, match="2 wells were left out, as the study lacks PI3Ki"):
        assert len(read_results(PILOT, ["MEKi"]).response) == 3


def test_a_studys_drugs_are_doses_whatever_their_names():
    table = pd.DataFrame({"run": [1, 2, 3], "time": [0, 1, 2], "Y": [0, 2, 1]})
    block = read_results(table.assign(viability=[1, 0.5, 0.4]), ["Y", "Time"])
    np.testing.assert_array_equal(block.doses, [[0, 0], [1, 2], [2, 1]])


def test_samples_are_not_pooled_and_experiments_keep_their_controls():
    with pytest.raises(InputError, match="column 'cell' has both 'H1' and 'H2'"):
        read_results(pd.concat([PILOT.assign(cell=c) for c in ("H1", "H2")]), ["MEKi", "PI3Ki"])
    raw = [PILOT.assign(experiment=gain, viability=PILOT.viability * gain) for gain in (20, 70)]
    block = read_results(pd.concat(raw), ["PI3Ki", "MEKi"])
    np.testing.assert_allclose(block.response, np.repeat(PILOT.viability / 100, 2))


@pytest.mark.parametrize("direction", [None, "decreasing"])
def test_readings_with_no_floor_are_left_as_they_are(direction):
    values = [0.02, -0.5, -1.2, -0.3, -0.9]
    logs = PILOT.drop(columns="viability").assign(response=values, plate=1)
    block = read_results(logs, ["PI3Ki", "MEKi"], direction=direction, need_direction=False)
    np.testing.assert_array_equal(block.response, values)
    assert block.scale.provisional
    assert "Plates: 1, not normalised" in block.notes


def test_an_unclear_direction_may_be_left_open():
    flat = PILOT.drop(columns="viability").assign(response=[500, 503, 498, 499, 502], plate=1)
    with pytest.raises(InputError, match="`direction="):
        read_results(flat, ["PI3Ki", "MEKi"])
    block = read_results(flat, ["PI3Ki", "MEKi"], need_direction=False)
    assert block.scale.basis == UNSETTLED
    np.testing.assert_allclose(block.response, flat.response / 500)
