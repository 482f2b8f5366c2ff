"""Every function that takes doses accepts the same formats."""

import itertools

import numpy as np
import pandas as pd
import pytest

import synkit

STUDY = """
[[drug]]
name = "Ai"
doses = [0, 1, 10, 100]
unit = "nM"
targets = ["A"]
ic50 = 10

[[drug]]
name = "Bi"
doses = [0, 1, 10, 100]
unit = "nM"
targets = ["B"]
ic50 = 10
"""
NETWORK = '[network]\nfile = "net.sif"\noutputs = { GROWTH = 1 }\n'
DOSE_ROWS = [[10, 1], [100, 1]]


@pytest.fixture(scope="module", params=["analysis", "response", "network"])
def predict(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    study = directory / "study.toml"
    if request.param == "network":
        (directory / "net.sif").write_text("A -> GROWTH\nB -> GROWTH\n")
        study.write_text(STUDY + NETWORK)
        return synkit.network_response(study)
    study.write_text(STUDY)
    doses = np.array(list(itertools.product([0, 1, 10, 100], repeat=2)) * 2)
    viability = 100 / (1 + doses @ [0.1, 0.03]) + np.random.default_rng(0).normal(0, 2, len(doses))
    wells = pd.DataFrame(doses, columns=["Ai (nM)", "Bi (nM)"]).assign(viability=viability)
    if request.param == "analysis":
        result = synkit.analyze(wells, resamples=99, jobs=1)
        return lambda doses: result.predict(doses)["fitted"].to_numpy()
    result = synkit.fit_response(study, wells, jobs=1)
    return lambda doses: result.predict(doses)["predicted"].to_numpy()


def test_all_dose_formats_give_the_same_prediction(predict, tmp_path):
    millimolar = pd.DataFrame({"Bi (mM)": [1e-6, 1e-6], "Ai (mM)": [1e-5, 1e-4]})
    millimolar.to_csv(tmp_path / "doses.csv", index=False)
    dose_inputs = [
        pd.DataFrame(DOSE_ROWS),
        {"Bi": 1, "Ai": [10, 100]},
        {"dose2": 1, "dose1": [10, 100]},
        {"ai": ["0.01 uM", "100 nM"], "bi": 1},
        millimolar,
        tmp_path / "doses.csv",
        str(tmp_path / "doses.csv"),
    ]
    expected = predict(DOSE_ROWS)
    assert expected[0] > expected[1]
    for dose_input in dose_inputs:
        np.testing.assert_array_equal(predict(dose_input), expected)
    np.testing.assert_allclose(predict(pd.Series({"Bi": 1, "Ai": 10})), expected[:1])


@pytest.mark.parametrize(
    ("doses", "message"),
    [
        ([1, 2, 3], "one column for each of Ai, Bi"),
        ([1, -2], "A dose of Bi is negative"),
        ([1, "high"], "rows of numbers"),
        ({"Ai": [1, 2], "Bi": [1, 2, 3]}, "of one length"),
        ({"Ai": 1}, "needs a column of doses named 'Bi'"),
        ({"Ai (ug/mL)": 1, "Bi": 1}, "cannot be converted to nM"),
    ],
)
def test_invalid_doses_raise_the_same_error(predict, doses, message):
    with pytest.raises(synkit.InputError, match=message):
        predict(doses)
