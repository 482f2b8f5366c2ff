import numpy as np
import pandas as pd
import pytest

from synkit.api.study import Study
from synkit.runtime.errors import InputError, SynkitWarning
from synkit.study.model import resolve_model

DOSES = [0, 1, 3, 10, 30, 100, 300]


def simulate_monotherapy(replicates=3, max_effect=80):
    rng = np.random.default_rng(0)
    rows = [
        (drug, dose, 100 - max_effect * dose**2 / (dose**2 + ic50**2) + rng.normal(0, 3))
        for drug, ic50 in zip("ABCD", (3, 10, 30, 100), strict=True)
        for dose in DOSES[1:] * replicates
    ]
    return pd.DataFrame(rows, columns=["drug", "dose", "viability"])


def write_study(directory, table, model='kernel = "gaussian"'):
    table.to_csv(directory / "pilot.csv", index=False)
    drugs = "".join(f'[[drug]]\nname = "{name}"\ndoses = {DOSES}\n' for name in "ABCD")
    (directory / "study.toml").write_text(f'{drugs}[pilot]\nfile = "pilot.csv"\n[model]\n{model}')
    return Study.from_toml(directory / "study.toml")


def test_pilot_estimates_unspecified_parameters(tmp_path):
    table = simulate_monotherapy()
    resolved = resolve_model(write_study(tmp_path, table))
    pooled_variance = table.groupby(["drug", "dose"])["viability"].var().mean()
    assert resolved.model.noise_ratio * resolved.f_variance == pytest.approx(pooled_variance)
    assert all("pilot" in resolved.sources[key] for key in ("phi", "noise_ratio", "f_variance"))


def test_pilot_estimates_are_invariant_to_layout_and_units(tmp_path):
    long_table = simulate_monotherapy()
    wide_table = pd.get_dummies(long_table["drug"]).mul(long_table["dose"], axis=0)
    wide_table["viability"] = long_table["viability"] / 100
    first, second = (
        resolve_model(write_study(tmp_path, table)) for table in (long_table, wide_table[::-1])
    )
    assert second.model.phi == pytest.approx(first.model.phi, rel=1e-3)
    assert second.f_variance == pytest.approx(first.f_variance / 1e4, rel=1e-3)


def test_pilot_needs_no_known_scale_or_direction(tmp_path):
    percent = simulate_monotherapy()
    shifted = percent.assign(response=percent["viability"] - 200).drop(columns="viability")
    first, second = (resolve_model(write_study(tmp_path, table)) for table in (percent, shifted))
    assert second.f_variance == pytest.approx(first.f_variance, rel=1e-3)


def test_pilot_without_replicates_keeps_specified_phi_and_default_noise(tmp_path):
    resolved = resolve_model(write_study(tmp_path, simulate_monotherapy(replicates=1), "phi = 7"))
    assert resolved.model.phi.tolist() == [7] * 4
    assert (resolved.sources["phi"], resolved.sources["noise_ratio"]) == ("given", "default")
    assert "no replicates" in str(resolved)


def test_pilot_with_flat_curves_warns(tmp_path):
    with pytest.warns(SynkitWarning, match="terms and noise explain"):
        resolve_model(write_study(tmp_path, simulate_monotherapy(max_effect=0)))


def test_pilot_with_too_few_doses_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"pilot\.csv.*add doses"):
        resolve_model(write_study(tmp_path, simulate_monotherapy().query("dose == 100")))
