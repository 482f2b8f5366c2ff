import itertools
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synkit
from synkit import PlateScenario
from synkit.analysis.anchored.layout import compute_anchored_gram
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from synkit.builtin.kernels import Matern52, ThinPlate
from synkit.builtin.marginals import Hill
from synkit.gp.gram import compute_gram
from synkit.models.block import Scale
from synkit.runtime.errors import BlockError

STRONG = ("strong", "strong")
seeds = st.integers(0, 10_000)
few_examples = settings(max_examples=10)


def mark_xfail(bound, reason):
    return pytest.param(bound, marks=pytest.mark.xfail(strict=True, reason=reason))


def make_block(seed=0, **options):
    return PlateScenario(**{"drugs": STRONG} | options)(np.random.default_rng(seed)).block("b")


def fit_plate(block, **options):
    return fit_block(block, resolve_settings(**options))


def select_wells(block, wells):
    return attrs.evolve(
        block, doses=block.doses[wells], response=block.response[wells], rows=block.rows[wells]
    )


def assert_fits_equal(first, second, gain=1):
    assert second.summary.verdict == first.summary.verdict
    assert second.summary.p_value == pytest.approx(first.summary.p_value, rel=1e-3)
    assert np.allclose(
        second.points["departure"], gain * first.points["departure"], atol=1e-6 * abs(gain)
    )
    assert np.allclose(second.points["std_error"], abs(gain) * first.points["std_error"], rtol=1e-4)


@few_examples
@given(seeds, st.sampled_from([1e-9, 1e-3, 7.0, 1e6]))
def test_fit_is_invariant_to_dose_units(seed, factor):
    plate = make_block(seed, shape="bump", drugs=2)
    assert_fits_equal(
        fit_plate(plate), fit_plate(attrs.evolve(plate, doses=plate.doses * [factor, 1]))
    )


@few_examples
@given(seeds, st.sampled_from([Scale(100, 0, ""), Scale(0, 1, ""), Scale(0, 100, "")]))
def test_fit_is_equivariant_to_response_scale(seed, scale):
    plate = make_block(seed, shape="mixed", noise="proportional")
    second = attrs.evolve(plate, response=scale.from_fraction(plate.response), scale=scale)
    assert_fits_equal(fit_plate(plate), fit_plate(second), scale.span)


@few_examples
@given(seeds)
def test_fit_is_invariant_to_row_order(seed):
    plate = make_block(seed, size=6, replicates=2)
    shuffled = select_wells(plate, np.random.default_rng(seed).permutation(len(plate.response)))
    assert repr(fit_plate(plate).summary) == repr(fit_plate(shuffled).summary)


@few_examples
@given(seeds)
def test_drug_order_affects_only_resampling(seed):
    plate = make_block(seed, shape="bump", drugs=2)
    first, second = fit_plate(plate), fit_plate(attrs.evolve(plate, doses=plate.doses[:, ::-1]))
    swapped = second.predict(first.doses[:, ::-1])
    assert np.allclose(swapped["departure"], first.points["departure"], atol=1e-5)
    assert np.allclose(swapped["band_upper"], first.points["band_upper"], rtol=0.1, atol=0.01)
    p = first.summary.p_value
    assert second.summary.p_value == pytest.approx(
        p, abs=4 * (2 * p * (1 - p) / 1000) ** 0.5 + 0.003
    )


@pytest.mark.parametrize("kernel", [ThinPlate(), Matern52(length=1)], ids=str)
def test_anchored_gram_matches_explicit_operator(kernel):
    points = np.random.default_rng(0).random((6, 3))
    stencil = np.vstack([np.vstack([u, np.diag(u), np.zeros(3)]) for u in points])
    operator = np.kron(np.eye(6), [1, -1, -1, -1, 2])
    gram = compute_anchored_gram(kernel, points, points)
    assert np.allclose(gram, operator @ compute_gram(kernel, stencil, stencil) @ operator.T)
    assert np.linalg.eigvalsh(gram).min() > 0


@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": name} for name in ["thin-plate", "gaussian", "power-exponential", "matern32"]),
        *({"weights": name} for name in ["mammen", "normal", "webb"]),
        *({"reference": name} for name in ["generalized-loewe", "bliss", "hsa"]),
        *({"marginal": name} for name in ["monotone-spline", "log-linear"]),
        {"kernel": "gaussian:length=0.3"},
    ],
    ids=str,
)
def test_every_plugin_finds_antagonism_and_is_zero_on_the_axes(options):
    fit = fit_plate(make_block(shape="broad", effect=-30, replicates=2), **options)
    assert fit.summary.verdict == "antagonism"
    axes = fit.predict(np.array([[0, 0], [2.5, 0], [0, 0.01], [0, 5000]]))
    assert not np.any([axes[name] for name in ("departure", "std_error", "band_lower")])


def test_exact_additive_data_recover_curve_parameters():
    """The noise cannot be estimated as zero, so the N(0, I) prior shrinks θ to (I − Cov θ) θ."""
    params = np.array([[1, 0.9, np.log(20), np.log(1.5)], [1, 0.6, np.log(5), 0]])
    plate = make_block()
    fit = fit_plate(attrs.evolve(plate, response=Hill().loewe(plate.doses, params[None])[0]))
    assert [row.estimate for row in fit.estimates] == pytest.approx(
        [1, 0.1, 20, 1.5, 1, 0.4, 5, 1], rel=3e-3
    )
    margins = fit.reported_margins
    truth = margins.family.vectors(params[None])[0]
    expected = margins.family.curves((truth - margins.root @ (margins.root.T @ truth))[None])
    assert np.allclose(margins.curves.params, expected.params, atol=1e-3)
    assert fit.summary.verdict == "additive"
    assert abs(fit.summary.peak_synergy) < 0.05


def test_copied_replicates_do_not_shrink_the_error():
    plate = make_block(size=6, replicates=2, shape="broad")
    assert_fits_equal(fit_plate(plate), fit_plate(select_wells(plate, np.tile(np.arange(72), 4))))


def test_replicates_that_share_an_error_do_not_shrink_it_much():
    plate = make_block(size=6)
    copies = select_wells(plate, np.tile(np.arange(36), 4))
    jitter = np.random.default_rng(1).normal(0, 0.002, 144)
    jittered_fit = fit_plate(attrs.evolve(copies, response=copies.response + jitter))
    assert (
        jittered_fit.points["std_error"].mean() > 0.6 * fit_plate(plate).points["std_error"].mean()
    )


def test_each_plates_control_error_widens_the_intervals():
    """The combinations have a plate of their own, with a single control."""
    plate = make_block(size=6, replicates=4, drugs=("weak", "weak"))
    plates = (plate.doses > 0).all(axis=1).astype(int)
    plates[0] = 1
    known, estimated = (
        fit_plate(plate).summary,
        fit_plate(attrs.evolve(plate, plates=plates)).summary,
    )
    assert estimated.mean_upper - estimated.mean_lower > 1.3 * (known.mean_upper - known.mean_lower)


def test_outlier_is_flagged_and_causes_no_departure():
    plate = make_block(3)
    plate.response[27] += 0.6
    fit = fit_plate(plate)
    assert 27 in fit.method_fit.outliers
    assert fit.summary.verdict in ("additive", "inconclusive")


@pytest.mark.parametrize(
    "wells",
    [
        lambda doses: doses.any(axis=1),
        lambda doses: np.random.default_rng(0).random(len(doses)) > 0.3,
        lambda doses: (doses > 0).all(axis=1) == np.isin(doses.max(axis=1), [3, 27, 243]),
    ],
    ids=["no control", "missing wells", "other doses alone"],
)
def test_ragged_layouts(wells):
    plate = make_block(shape="broad", effect=25, replicates=3, sd=2)
    assert fit_plate(select_wells(plate, wells(plate.doses))).summary.verdict == "synergy"


def test_three_drugs_decompose_into_pairwise_and_higher_order_parts():
    plate = make_block(size=5, drugs=("strong", "weak", "strong"), sd=1, replicates=3)
    ramp = np.log1p(plate.doses) / np.log1p(plate.doses.max())
    pair, triple = 0.2 * ramp[:, 0] * ramp[:, 1], -0.3 * ramp.prod(axis=1)
    fit = fit_plate(attrs.evolve(plate, response=plate.response + pair + triple))
    parts = fit.parts(fit.doses)
    truths = dict(zip(parts, [pair[::3], 0, 0, triple[::3]], strict=True))
    assert list(parts) == [*itertools.combinations(plate.drugs, 2), plate.drugs]
    for drugs, part in parts.items():
        assert np.sqrt(np.mean((part["departure"] - truths[drugs]) ** 2)) < 0.015
    assert np.allclose(sum(part["departure"] for part in parts.values()), fit.points["departure"])


def test_spline_marks_extrapolated_doses():
    plate = make_block(sd=1)
    fit = fit_plate(select_wells(plate, (plate.doses < 50).all(axis=1)), marginal="monotone-spline")
    is_extrapolated = fit.points["extrapolated"]
    assert is_extrapolated[-1]  # both drugs at their top doses
    assert not is_extrapolated[6]  # both at their lowest
    assert set(fit.points["call"][is_extrapolated]) == {"inconclusive"}
    assert "cannot extrapolate" in fit.notes[0]


@pytest.mark.parametrize(
    ("wells", "reason"),
    [
        (lambda doses: (doses > 0).all(axis=1), "no single-drug wells"),
        (lambda doses: (doses == 0).any(axis=1), "no well holds two drugs"),
        (lambda doses: (doses[:, 0] > 0) | (doses[:, 1] < 1), "drug2 was tested alone at no dose"),
    ],
)
def test_incomplete_block_raises_with_reason(wells, reason):
    plate = make_block()
    with pytest.raises(BlockError, match=reason):
        fit_plate(select_wells(plate, wells(plate.doses)))


def test_error_rate_power_and_coverage_on_small_simulation():
    """The full study is benchmarks/calibration.py."""
    scenarios = {"null": PlateScenario(), "bump": PlateScenario(shape="bump")}
    null, bump = synkit.compare_analyses(scenarios, runs=100, resamples=200).summary.itertuples()
    assert null.false_calls <= 0.1
    assert bump.power >= 0.4
    assert bump.band_coverage >= 0.88


def test_bigl_verdicts_are_stable_across_seeds(public_data):
    wells = pd.read_csv(public_data / "plates" / "bigl_antivirals.csv")
    verdicts = pd.concat(synkit.analyze(wells, rng=seed, jobs=1).summary for seed in range(20))
    assert (verdicts.groupby("block").verdict.nunique() == 1).sum() >= 10


def test_one_interacting_triple_is_found_among_ten_drugs():
    rng = np.random.default_rng(0)
    singles = np.vstack([np.zeros(10), *(dose * np.eye(10) for dose in (1, 3, 30))])
    doses = np.repeat(np.vstack([singles, rng.choice([0.0, 1, 3], (100, 10))]), 2, axis=0)
    additive = Hill().loewe(doses, np.tile([1, 0.3, 1, 0], (1, 10, 1)))[0]
    response = additive - 0.4 * (doses[:, :3] / 3).prod(axis=1) + rng.normal(0, 0.03, len(doses))
    experiment = synkit.Simulated(doses=doses, response=response, additive=additive, truth=response)
    fit = fit_plate(experiment.block("b"))
    assert fit.summary.verdict == "synergy"
    prediction = fit.predict(3.0 * np.kron(np.eye(3, 4), np.ones(3))[:2, :10])
    assert (prediction["lower"] < [-0.4, 0]).all()
    assert (prediction["upper"] > [-0.4, 0]).all()
    assert prediction["upper"][0] < 0


@pytest.mark.parametrize("limit", [8.5, mark_xfail(8, "8.1: the combinations bias the curves")])
def test_many_combinations_do_not_outweigh_monotherapy(public_data, limit):
    """The classic Loewe score rests on those wells alone, which scatter by 7 or 8 points."""
    result = synkit.analyze(public_data / "plates" / "ncats_3drugs.csv")
    monotherapy = result.points[(result.points.filter(like="dose") > 0).sum(axis=1) < 2]
    assert np.sqrt(np.mean((monotherapy.observed - monotherapy.additive) ** 2)) < limit
    assert np.allclose(result.summary.synergy, result.summary.loewe, atol=4)


@pytest.mark.parametrize("reading", [-50, 2, 30, 1e6])
@pytest.mark.parametrize(("replicates", "well"), [(1, 3), (1, 36), (2, 0), (2, 75)])
def test_gross_outlier_does_not_change_verdict(replicates, well, reading):
    plate = make_block(shape="broad", effect=25, sd=3, replicates=replicates)
    clean = fit_plate(plate).summary
    plate.response[well] = reading
    fit = fit_plate(plate)
    assert well in fit.method_fit.outliers
    assert fit.summary.verdict == clean.verdict == "synergy"
    assert fit.summary.synergy == pytest.approx(clean.synergy, abs=2)


def test_departure_is_continuous_at_axes():
    fit = fit_plate(make_block(shape="potency"))
    trace = fit.predict(np.array([[20, 1e-6], [1e-6, 20]]))
    assert np.abs(trace["departure"]).max() < 1e-4 < abs(fit.summary.mean_departure)


def test_fit_is_stable_under_rounding_errors(public_data):
    """Among 1,200 doses, many lie near a kink of the additive surface."""
    for plate in synkit.read(public_data / "plates" / "ncats_3drugs.csv").blocks:
        factors = np.random.default_rng(0).normal(1, 1e-13, len(plate.response))
        first = fit_plate(plate).points
        second = fit_plate(attrs.evolve(plate, response=plate.response * factors)).points
        assert np.abs(first["synergy"] - second["synergy"]).max() < 1e-3
        assert np.array_equal(first["call"], second["call"])


def test_synergy_is_not_reported_as_edge_effect():
    result = synkit.analyze(Path(__file__).parents[1] / "data/faulty_analyses/false_edge_note.csv")
    assert result.summary.verdict[0] == "synergy"
    assert "outer wells" not in result.summary.notes[0]


def test_strong_antagonism_is_not_absorbed_by_additive_surface():
    """In Kong & Lee's simulation, the departure rises to 45 points at the highest doses."""
    row = synkit.simulate(synkit.KongLeeScenario(), runs=40, resamples=20, rng=1, jobs=1).summary
    assert row.band_coverage[0] >= 0.92
