"""Each variance component of the default method prevents false positives on some additive plate.

Every test analyses such plates twice: with the full model, and with that one component removed.
"""

import attrs
import numpy as np
import pytest

from synkit.analysis.anchored import inference, priors, wells
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from synkit.plugin.fit import DEPARTURE_VERDICTS
from tests.support import misspecified_plates as plates

SETTINGS = resolve_settings(resamples=200)
STRONG, WEAK = ("strong", "strong"), ("weak", "weak")
LINEAR_DOSES = plates.make_dose_grid(*[np.arange(8.0)] * 2)


def remove_component(monkeypatch, name):
    prior = priors.VariancePrior(1e-9, priors.FIXED_DF)
    monkeypatch.setitem(priors.DEFAULT_PRIORS, priors.Component[name], prior)


def fit_blocks(make_block, count=12):
    return [fit_block(make_block(np.random.default_rng(seed)), SETTINGS) for seed in range(count)]


def count_false_positives(make_block, count=12):
    """Count the plates with a small p-value, or an interval that excludes zero."""
    rows = (fit.summary for fit in fit_blocks(make_block, count))
    return sum(row.p_value <= 0.05 or row.synergy_lower * row.synergy_upper > 0 for row in rows)


def make_sham(curve, rng, doses=LINEAR_DOSES, delivered=None, sd=0.01):
    total = (doses if delivered is None else delivered).sum(axis=1)
    return plates.make_block(doses, rng.normal(curve(total), sd))


def evaluate_steep_curve(dose):
    return 1 / (1 + (dose / 4) ** 4)


def make_biphasic_sham(rng):
    doses = plates.make_dose_grid(*[np.append(0, 3.0 ** np.arange(7))] * 2)
    return make_sham(
        lambda d: 1 - 0.5 * d**3 / (d**3 + 27) - 0.45 * d**3 / (d**3 + 200**3), rng, doses
    )


def make_sham_without_plateau(rng):
    return make_sham(lambda d: (1 - d / 10).clip(0), rng)


def make_subthreshold_sham(rng):
    """The first drug's highest dose is a tenth of the second's, and alone it does nothing."""
    delivered = LINEAR_DOSES * [0.1, 1]
    return make_sham(lambda d: 1 / (1 + (d / 5) ** 4), rng, delivered=delivered, sd=0.02)


def make_sham_with_series_error(rng):
    return make_sham(
        evaluate_steep_curve,
        rng,
        delivered=LINEAR_DOSES * np.where(LINEAR_DOSES.all(axis=1), 1.08, 1)[:, None],
    )


def make_sham_with_level_errors(rng):
    errors = rng.lognormal(0, 0.1, (2, 8))
    return make_sham(
        evaluate_steep_curve,
        rng,
        delivered=LINEAR_DOSES * errors[[0, 1], LINEAR_DOSES.astype(int)],
        sd=0.005,
    )


def make_row_effect_plate(rng):
    return plates.simulate_checkerboard(rng, 8, sd=1, noise="rows", drugs=WEAK)


def make_edge_effect_plate(rng):
    return plates.simulate_edge_effect(rng, sd=1, drugs=WEAK)


def make_edge_effect_plate_with_positions(rng):
    return plates.simulate_edge_effect(rng, sd=1, drugs=WEAK, has_positions=True)


def make_dome_plate(rng):
    return plates.simulate_dome(rng, drugs=WEAK)


def make_row_gain_plate(rng):
    """Two rows of the plate hold the drugs alone, and each row has a gain of its own."""
    block = plates.simulate_checkerboard(rng, 8, sd=1, drugs=WEAK)
    well_index = np.argsort(np.argsort(block.doses.all(axis=1), kind="stable"))
    positions = np.column_stack(divmod(well_index, 8)) + 3
    response = block.response * rng.normal(1, 0.06, 16)[positions[:, 0]]
    return attrs.evolve(block, response=response, positions=positions, plate_shape=(16, 24))


def make_single_control_plates(rng):
    """The combinations have a plate of their own, divided by its one control."""
    block = plates.simulate_checkerboard(rng, 6, sd=1, replicates=2, drugs=WEAK)
    on_plate2 = block.doses.all(axis=1)
    response = block.response * np.where(on_plate2, rng.choice([0.92, 1.08]), 1)
    on_plate2[0] = True
    return attrs.evolve(block, response=response, plates=on_plate2.astype(int))


def make_correlated_replicates(rng):
    """Four replicates share nearly all of their error."""
    block = plates.simulate_checkerboard(rng, 6, drugs=WEAK)
    return plates.make_block(block.doses.repeat(4, 0), rng.normal(block.response.repeat(4), 0.005))


@pytest.mark.parametrize(
    ("component", "make_block"),
    [
        ("LACK_OF_FIT", make_biphasic_sham),
        ("UNOBSERVED_EFFECT", make_subthreshold_sham),
        ("DILUTION_SERIES", make_sham_with_series_error),
        ("LEVEL_RESPONSE", make_row_effect_plate),
        ("EDGE", make_edge_effect_plate),
        ("EDGE", make_edge_effect_plate_with_positions),
        ("EDGE", make_dome_plate),
        ("ROW_COLUMN", make_row_gain_plate),
        ("PLATE_GAIN", plates.simulate_unknown_gain),
        ("PLATE_CONTROLS", make_single_control_plates),
        ("DOSE_NOISE", make_correlated_replicates),
    ],
)
def test_each_variance_component_prevents_false_positives(component, make_block, monkeypatch):
    with_component = count_false_positives(make_block)
    remove_component(monkeypatch, component)
    assert with_component <= 2
    assert count_false_positives(make_block) >= with_component + 3


def test_intervals_widen_where_curves_are_extrapolated(monkeypatch):
    """Summed doses of 8 to 10 lie past the highest tested alone, 7, and the curve still falls."""

    def compute_extrapolated_std_error():
        is_beyond = (LINEAR_DOSES.sum(axis=1) > 7) & (LINEAR_DOSES.sum(axis=1) < 11)
        return np.mean(
            [fit.points["std_error"][is_beyond] for fit in fit_blocks(make_sham_without_plateau, 4)]
        )

    with_component = compute_extrapolated_std_error()
    remove_component(monkeypatch, "EXTRAPOLATION")
    assert with_component > 1.1 * compute_extrapolated_std_error()


def test_dose_level_errors_are_not_estimated_as_departure(monkeypatch):
    def compute_rms_departure():
        return (
            np.mean([fit.points["synergy"] ** 2 for fit in fit_blocks(make_sham_with_level_errors)])
            ** 0.5
        )

    with_component = compute_rms_departure()
    remove_component(monkeypatch, "LEVEL_DOSE")
    assert with_component < 0.8 * compute_rms_departure()


def test_pipetting_errors_are_noise_where_surface_is_steep(monkeypatch):
    """At the EC50 the slope is 1, so an error of 10% in two equal doses has an SD of 7 points."""

    def make_sham_with_pipetting_errors(rng):
        return make_sham(
            evaluate_steep_curve,
            rng,
            delivered=LINEAR_DOSES * rng.lognormal(0, 0.1, LINEAR_DOSES.shape),
            sd=0.005,
        )

    def estimate_sd_at_ec50_and_control():
        models = [
            fit.method_fit.surface.departure.__self__
            for fit in fit_blocks(make_sham_with_pipetting_errors, 6)
        ]
        sd = np.median([model.null_precision.noise_variance for model in models], axis=0) ** 0.5
        return sd[(LINEAR_DOSES == 2).all(axis=1)][0], sd[0]

    at_ec50, at_control = estimate_sd_at_ec50_and_control()
    assert at_ec50 == pytest.approx(0.07, rel=0.4)
    assert at_ec50 > 2 * at_control
    remove_component(monkeypatch, "PIPETTING")
    at_ec50, at_control = estimate_sd_at_ec50_and_control()
    assert at_ec50 < at_control


def test_curve_drift_in_combinations_does_not_bias_additive_surface(monkeypatch):
    """A second drug that does nothing alone makes the first one's curve much steeper."""
    doses = plates.make_dose_grid(*[np.append(0, 2.0 ** np.arange(9))] * 2)
    dose1, combined = doses[:, 0], doses.all(axis=1)
    monotherapy, combination = (1 / (1 + (dose1 / 16) ** slope) for slope in (0.8, 4))

    def compute_additive_rmse():
        block_fits = fit_blocks(
            lambda rng: plates.make_block(
                doses, rng.normal(np.where(combined, combination, monotherapy), 0.03)
            ),
            4,
        )
        return np.mean([(fit.points["additive"] - monotherapy) ** 2 for fit in block_fits]) ** 0.5

    with_component = compute_additive_rmse()
    remove_component(monkeypatch, "CURVE_DRIFT")
    assert with_component < 0.8 * compute_additive_rmse()


def test_outlier_is_excluded(monkeypatch):
    def make_outlier_plate(rng):
        block = plates.simulate_checkerboard(rng, 6, sd=2, drugs=WEAK)
        block.response[-1] -= 0.6
        return block

    assert max(abs(fit.summary.peak_synergy) for fit in fit_blocks(make_outlier_plate)) < 10
    monkeypatch.setattr(wells, "OUTLIER_Z_THRESHOLD", 30)
    assert np.median([abs(fit.summary.peak_synergy) for fit in fit_blocks(make_outlier_plate)]) > 20


def test_one_well_cannot_make_score_significant(monkeypatch):
    def make_outlier_plate(rng):
        block = plates.simulate_checkerboard(rng, 6, drugs=WEAK)
        block.response[-1] -= 0.4
        return block

    monkeypatch.setattr(wells, "OUTLIER_Z_THRESHOLD", 30)
    with_component = count_false_positives(make_outlier_plate, 20)
    monkeypatch.setattr(
        inference.AnchoredPosterior,
        "_compute_robust_scores",
        lambda self, filters, level: self.model.residual @ filters,
    )
    assert with_component <= 4 < 8 <= count_false_positives(make_outlier_plate, 20)


def test_censored_readings_do_not_shrink_noise_estimate():
    """Half of the readings of two flat drugs are censored, and the true SD is 5."""
    block_fits = fit_blocks(
        lambda rng: plates.simulate_censored_readings(rng, 8, drugs=("flat", "flat"))
    )
    assert np.median([fit.details["sigma"] for fit in block_fits]) == pytest.approx(0.05, rel=0.25)
    assert "taken as cut off" in block_fits[0].notes[0]


def test_counts_have_binomial_noise():
    def make_count_plate(rng, total):
        block = plates.simulate_checkerboard(rng, 5, sd=0, drugs=STRONG)
        totals = np.full(25, total)
        alive = rng.binomial(totals, block.response.clip(0, 1)) / totals
        return attrs.evolve(block, response=alive, totals=totals.astype(float))

    small_fits, large_fits = (
        fit_blocks(lambda rng: make_count_plate(rng, 10), 20),
        fit_blocks(lambda rng: make_count_plate(rng, 1000), 20),
    )
    assert sum(fit.summary.verdict in DEPARTURE_VERDICTS for fit in small_fits + large_fits) <= 2
    noise = small_fits[0].method_fit.surface.departure.__self__.null_precision.well_variance
    assert noise.max() == pytest.approx(0.25 / 10, rel=0.4)
    assert noise.min() < noise.max() / 3


def test_additive_surface_is_bounded_by_full_effect():
    for fit in fit_blocks(make_sham_without_plateau, 4):
        floor = min(fit.points["observed"].min(), 0)
        assert fit.predict(2 * fit.doses)["additive"].min() >= floor - 1e-12


def test_stimulant_with_inhibitor_shows_no_departure():
    assert count_false_positives(plates.simulate_stimulant) <= 1
