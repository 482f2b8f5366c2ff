from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, ndtr

import synkit
from synkit.analysis.kong_lee.spline import Spline
from synkit.builtin.kernels import ThinPlate

DATA = Path(__file__).parent.parent / "data"
DRUGS = ["SCH66336", "4-HPR"]


@pytest.fixture(scope="module")
def table(examples):
    return pd.read_csv(examples / "umscc22b.csv")


@pytest.fixture(scope="module")
def normalised(table):
    control = (table[DRUGS] == 0).all(axis=1)
    means = table[control].groupby("tray").survival.mean()
    return table.assign(survival=table.survival / table.tray.map(means))[~control][
        [*DRUGS, "survival"]
    ]


def analyze_kong_lee(table, **options):
    return synkit.analyze(table, method="kong-lee", **options)


def get_line_estimates(result, drug):
    rows = result.curves.set_index(["drug", "parameter"]).estimate[drug]
    return rows[["intercept", "slope", "sigma"]].tolist()


def test_the_table_as_printed_agrees_with_nlme(table):
    result = analyze_kong_lee(table)
    expected = pd.read_csv(DATA / "umscc22b_nlme.csv")
    assert np.array_equal(result.points[["dose1", "dose2"]], expected[DRUGS])
    for column in ("additive", "departure"):
        assert result.points[column].tolist() == pytest.approx(expected[column].tolist(), abs=1e-5)
    assert get_line_estimates(result, "4-HPR") == pytest.approx([0.2303, -0.4672, 0.5618], abs=5e-5)
    assert get_line_estimates(result, "SCH66336") == pytest.approx(
        [0.1125, -0.3402, 0.2710], abs=5e-5
    )
    assert result.fit().details["smoothing"] == pytest.approx(0.13698, abs=1e-5)
    assert result.fit().details["sigma"] == pytest.approx(0.21761, abs=1e-5)


def test_one_corrected_control_gives_the_papers_own_values(table):
    corrected = table.copy()
    corrected.loc[0, "survival"] += 0.020
    result = analyze_kong_lee(corrected)
    assert get_line_estimates(result, "SCH66336") == pytest.approx(
        [0.0973, -0.3373, 0.2684], abs=5e-5
    )
    assert result.fit().details["sigma"] == pytest.approx(0.217, abs=5e-4)


def test_the_papers_conclusion_low_doses_add_and_high_doses_synergise(table):
    calls = analyze_kong_lee(table).points.set_index(["dose1", "dose2"]).call
    assert calls[0.1, 0.1] == "additive"
    assert calls[2, 2] == calls[4, 2] == "synergy"
    assert "antagonism" not in set(calls)


def test_scaled_marginal_residuals_move_the_intervals_but_not_the_estimate(normalised):
    def analyze_scaled(factor):
        wells = normalised.copy()
        for drug, other in (DRUGS, DRUGS[::-1]):
            is_monotherapy = wells[other] == 0
            x, y = np.log(wells[drug][is_monotherapy]), logit(wells.survival[is_monotherapy])
            fitted = np.polyval(np.polyfit(x, y, 1), x)
            wells.loc[is_monotherapy, "survival"] = expit(fitted + factor * (y - fitted))
        return analyze_kong_lee(wells).points.query("dose1 > 0 and dose2 > 0")

    narrow, unscaled, wide = map(analyze_scaled, (0.4, 1, 2.5))
    assert np.allclose(narrow.departure, unscaled.departure)
    assert np.allclose(wide.departure, unscaled.departure)
    assert (narrow.std_error < unscaled.std_error).all()
    assert (unscaled.std_error < wide.std_error).all()


def test_table_2_within_monte_carlo_error():
    runs, paper = 300, pd.read_csv(DATA / "kong_lee_table2.csv")
    simulated = synkit.simulate(
        synkit.KongLeeScenario(), method="kong-lee", runs=runs, resamples=50
    )
    simulated, inverse_run_counts = simulated.points, 1 / runs + 1 / 150
    assert np.allclose(simulated.truth, paper.f, atol=6e-4)
    assert (
        abs(simulated.estimate - paper.f_ave)
        < 3.5 * np.sqrt(simulated.variance * inverse_run_counts)
    ).all()
    assert simulated.mse.mean() == pytest.approx(paper.f_mse.mean(), rel=0.2)
    assert simulated.coverage.mean() == pytest.approx(paper.coverage.mean(), abs=0.025)
    for call in ("antagonism", "additive", "synergy"):
        published = paper[f"pct_{call}"] / 100
        pooled = (runs * simulated[call] + 150 * published) / (runs + 150)
        assert (
            abs(simulated[call] - published)
            <= 3.5 * np.sqrt(pooled * (1 - pooled) * inverse_run_counts)
        ).all()


def test_the_batched_spline_equals_the_mixed_model_written_out():
    """Equations 10 to 13, well by well, with REML by a general optimiser."""
    rng = np.random.default_rng(0)
    knots, counts = rng.uniform(0, 3, (15, 2)), rng.integers(1, 4, 15)
    cell = np.repeat(np.arange(15), counts)
    y = np.sin(2 * knots[cell]).prod(axis=1) + rng.normal(0, 0.1, len(cell))
    square = ((knots[:, None] - knots) ** 2).sum(axis=2)
    omega = square * np.log(square + (square == 0)) / (16 * np.pi)
    trend = np.column_stack([np.ones(15), knots])
    f2 = np.linalg.qr(trend, mode="complete")[0][:, 3:]
    values, vectors = np.linalg.eigh(f2.T @ omega @ f2)
    x, z = trend[cell], omega[cell] @ f2 @ vectors / np.sqrt(values)

    def compute_deviance(log_smoothing):
        inverse = np.linalg.inv(np.eye(len(y)) + z @ z.T / np.exp(log_smoothing))
        information = x.T @ inverse @ x
        residual = y - x @ np.linalg.solve(information, x.T @ inverse @ y)
        log_dets = np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1]
        return (len(y) - 3) * np.log(residual @ inverse @ residual) + log_dets

    smoothing = np.exp(
        minimize_scalar(compute_deviance, bounds=(-15, 5), options={"xatol": 1e-9}).x
    )
    c = np.hstack([x, z])
    blup = c @ np.linalg.solve(c.T @ c + smoothing * np.diag([0] * 3 + [1] * 12), c.T @ y)

    spline = Spline.from_knots(ThinPlate(), knots, counts.astype(float))
    means = np.bincount(cell, y) / counts
    estimated, _ = spline.estimate_reml(means[None], np.array([((y - means[cell]) ** 2).sum()]))
    assert estimated[0] == pytest.approx(smoothing, rel=1e-5)
    assert np.allclose(
        spline.build_features(knots[cell]) @ spline.predict_coefficients(means[None], estimated)[0],
        blup,
    )


@pytest.mark.parametrize("rising", [False, True])
@pytest.mark.parametrize(
    ("transform", "inverse", "origin"),
    [("logit", expit, 0), ("probit", ndtr, 0), ("log", np.exp, -1), ("identity", np.asarray, 0.5)],
)
def test_a_planted_synergy_on_scattered_doses(transform, inverse, origin, rising):
    rng = np.random.default_rng(1)
    doses = np.vstack(
        [np.kron(np.eye(2), rng.uniform(0.1, 1, (12, 1))), rng.uniform(0.1, 1, (40, 2))]
    )
    sign = 1 if rising else -1
    value = origin + sign * (doses @ [0.1, 0.15] + 0.15 * doses.prod(axis=1))
    wells = pd.DataFrame(doses, columns=["d1", "d2"])
    wells["inhibition" if rising else "viability"] = inverse(value + rng.normal(0, 0.002, 64))
    result = analyze_kong_lee(wells, marginal=f"linear:transform={transform}")
    assert get_line_estimates(result, result.summary.drug2[0])[:2] == pytest.approx(
        [origin, sign * 0.15], abs=0.01
    )
    prediction = result.predict([[0.8, 0.8]]).iloc[0]
    assert prediction.departure == pytest.approx(sign * 0.15 * 0.64, abs=0.01)
    assert prediction.call == "synergy"


def test_a_rising_readout_mirrors_a_falling_one(normalised):
    falling = analyze_kong_lee(normalised).points
    rising = analyze_kong_lee(normalised[DRUGS].assign(inhibition=1 - normalised.survival)).points
    assert np.allclose(rising.departure, -falling.departure)
    assert rising.call.tolist() == falling.call.tolist()


def test_a_well_without_a_logit_is_named(table):
    invalid = table.copy()
    invalid.loc[7, "survival"] = 0.9
    with pytest.raises(synkit.InputError, match=r"row 9 \(SCH66336 0.1, 4-HPR 0\).*no logit"):
        analyze_kong_lee(invalid)


@pytest.mark.parametrize(
    "choice",
    [
        {"weights": "rademacher"},
        {"weights": "normal"},
        {"weights": "webb"},
        {"kernel": "gaussian"},
        {"kernel": "power-exponential:p=1.5"},
        {"kernel": "matern32:length=0.5"},
        {"kernel": "matern52"},
        {"marginal": "hill", "resamples": 100},
    ],
    ids=str,
)
def test_other_plugins_give_the_papers_conclusion(table, choice):
    assert analyze_kong_lee(table, **choice).points.call.iloc[-1] == "synergy"


def test_the_line_in_log_dose_fits_the_case_study_better_as_the_paper_found(table, normalised):
    fits = synkit.compare_marginals(table).set_index("marginal")
    assert fits.aic["log-linear"] < fits.aic["linear"]
    monotherapy = normalised[(normalised[DRUGS] == 0).any(axis=1)]
    design = np.column_stack([np.ones(len(monotherapy)), monotherapy[DRUGS]])
    fitted = expit(design @ np.linalg.lstsq(design, logit(monotherapy.survival))[0])
    assert fits.rmse["linear"] == pytest.approx(
        100 * np.sqrt(np.mean((fitted - monotherapy.survival) ** 2))
    )
