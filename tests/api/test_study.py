import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit import InputError, Study, SynkitWarning
from synkit.api.study import Drug
from synkit.models.link import FRACTION_SCALE
from synkit.study.results import build_curve_mean

TWO_DRUGS_TOML = (
    '[[drug]]\nname = "A"\nunit = "nM"\ndoses = [0, 1, 10]\n[[drug]]\nname = "B"\ndoses = [0, 5]\n'
)


@pytest.mark.parametrize(
    ("extra_toml", "message"),
    [
        ("[modle]", "'modle' is not a known key. Did you mean 'model'"),
        ("[model]\nreplicates = 2.7", r"\[model\]: 'replicates' must be an integer"),
        ("[model]\nreplicates = true", "'replicates' must be an integer"),
        ('[model]\nphi = "1"', "'phi' must be a number"),
        ("[model]\nprior_ratio = 1e20", "at most 1e6"),
        ("[model]\nphi = nan", "'phi' must be a number"),
        ("[model]\nphi = { A = 1 }", "needs a value for B"),
        ('[model]\nterms = ["A"]', r"'terms\[1\]' must be a list"),
        ('[model]\nterms = [["a"]]', "no drug is named 'a'. Did you mean 'A'"),
        ('[model]\nterms = [["A", "B"], ["B", "A"]]', "twice"),
        ('[pilot]\nfile = "gone.csv"', "there is no file .*gone.csv"),
        ("[constraints]\nmax_solvent_percent = 1", "needs every drug's stock"),
        ('[constraints]\npredicate = "A > B"', "must be a Python function"),
        ('[[drug]]\nname = "C"', r"\[\[drug\]\] 3 \(C\): the key 'doses' is missing"),
        ('[[drug]]\nname = "C"\ndoses = [0, 2, 1]', "must rise"),
        ('[[drug]]\nname = "b"\ndoses = [0, 1]', "Two drugs are named"),
        ('[[drug]]\nname = "Run"\ndoses = [0, 1]', "kept for a column"),
        ('stock = "1 mM"', "cannot be converted"),
        ("ic50 = 0,5", "not valid TOML.*line 8"),
    ],
)
def test_from_toml_error_names_file_and_key(tmp_path, extra_toml, message):
    (tmp_path / "s.toml").write_text(TWO_DRUGS_TOML + extra_toml)
    with pytest.raises(InputError, match=rf"s\.toml: .*{message}"):
        Study.from_toml(tmp_path / "s.toml")


def test_from_toml_resolves_paths_relative_to_study(tmp_path):
    (tmp_path / "pilot.csv").touch()
    (tmp_path / "s.toml").write_text(
        TWO_DRUGS_TOML + '[pilot]\nfile = "pilot.csv"', encoding="utf-8-sig"
    )
    assert Study.from_toml(tmp_path / "s.toml").inputs == (
        tmp_path / "s.toml",
        tmp_path / "pilot.csv",
    )


@pytest.mark.parametrize(
    ("unit", "stock", "expected"),
    [("nM", "10 mM", 1e7), ("µM", "2.5mM", 2500), ("ng/mL", "1 mg/ml", 1e6), ("IU", "50 IU", 50)],
)
def test_stock_converts_to_dose_unit(unit, stock, expected):
    assert Drug("A", [0, 1], unit, stock=stock).stock_dose == expected


def test_coordinates_follow_dose_spacing():
    geometric, linear = Drug("A", [0, 1, 10, 100, 1000]), Drug("B", [0, 2, 4])
    np.testing.assert_allclose(
        geometric.coordinate([0, 0.5, 10, 1000**0.5]), [0, 1 / 8, 1 / 2, 5 / 8]
    )
    np.testing.assert_allclose(linear.coordinate([1, 3]), [0.25, 0.75])
    with pytest.warns(SynkitWarning, match="beyond"):
        assert [geometric.coordinate(1e4), linear.coordinate(6)] == [1.25, 1.5]


@given(st.sets(st.integers(0, 10**4), min_size=2, max_size=8))
def test_doses_and_coordinates_round_trip(listed_doses):
    drug, x = Drug("A", np.sort(list(listed_doses)) / 7), np.linspace(0, 1, 23)
    assert (np.diff(drug.dose(x)) > 0).all()
    np.testing.assert_allclose(drug.coordinate(drug.dose(x)), x, atol=1e-9)
    assert tuple(drug.dose(np.linspace(0, 1, len(listed_doses)))) == drug.doses


@pytest.mark.parametrize(("key", "column"), [("slope", "log_slope"), ("max_effect", "effect")])
def test_stated_one_centers_the_curve_prior(tmp_path, key, column):
    (tmp_path / "study.toml").write_text(f"{TWO_DRUGS_TOML}{key} = 1\n")
    study = Study.from_toml(tmp_path / "study.toml")
    family = build_curve_mean(study, FRACTION_SCALE).family
    unstated, stated = family.curves(np.zeros((1, len(family.loading)))).params[0]
    index = family.marginal.parameters.index(column)
    assert stated[index] == (0 if key == "slope" else 1)
    assert unstated[index] != stated[index]


def test_unstated_slope_reads_as_one_and_stays_unstated_in_copies():
    drug = Drug("A", [0, 1])
    for copy in (attrs.evolve(drug, ic50=2), pickle.loads(pickle.dumps(drug))):
        assert (copy.slope, copy.has_slope, copy.has_max_effect) == (1, False, False)
    assert attrs.evolve(drug, slope=1).has_slope
