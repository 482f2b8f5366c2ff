"""The combination index, against Chou's own table and plain regressions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synkit

DATA = Path(__file__).parent.parent / "data"
INDEX_NAMES = ["ci50", "ci75", "ci90", "ci95"]
PUBLISHED = [0.887, 0.781, 0.690, 0.636]


def analyze_chou_talalay(data, **options):
    return synkit.analyze(data, method="chou-talalay", jobs=1, **options)


def select_parameters(result, names):
    return result.parameters.query("parameter in @names")


@pytest.fixture
def chou():
    return pd.read_csv(DATA / "chou_2drugs.csv")


def simulate_rays(rng, blocks=1, index=0.5, noise=0.2):
    """Slopes of 1 and median doses of 1, so the index is the same at every effect."""
    doses = np.tile(
        np.kron([[1, 0], [0, 1], [1, 1]], 2.0 ** np.arange(-2, 3)[:, None]), (blocks, 1)
    )
    potency = np.where(doses.all(axis=1), 1 / index, 1)
    fraction_unaffected = 1 / (1 + np.exp(rng.normal(np.log(doses.sum(axis=1) * potency), noise)))
    wells = pd.DataFrame(doses, columns=["dose1", "dose2"])
    return wells.assign(viability=100 * fraction_unaffected, block=np.repeat(np.arange(blocks), 15))


def test_two_drugs_match_the_published_table(chou):
    result = analyze_chou_talalay(chou)
    np.testing.assert_allclose(
        select_parameters(result, INDEX_NAMES).estimate, PUBLISHED, atol=0.002
    )
    combined = result.points.query("dose1 > 0 and dose2 > 0")
    np.testing.assert_allclose(combined.interaction_index, [0.9, 0.815, 0.681, 0.602], atol=0.002)
    np.testing.assert_allclose(1 / combined.dri1 + 1 / combined.dri2, combined.interaction_index)


def test_the_lines_are_plain_regressions(chou):
    monotherapy = chou[chou.Paclitaxel == 0]
    line = stats.linregress(
        np.log(monotherapy.Cisplatin), np.log(monotherapy.Fa / (1 - monotherapy.Fa))
    )
    estimates = (
        analyze_chou_talalay(chou).curves.set_index(["drug", "parameter"]).estimate["Cisplatin"]
    )
    expected = [line.slope, np.exp(-line.intercept / line.slope), line.rvalue]
    np.testing.assert_allclose(estimates[["m", "dm", "r"]], expected)


def test_three_drugs_have_a_ray_for_each_ratio():
    wells = pd.read_csv(DATA / "chou_3drugs.csv")
    estimates = select_parameters(analyze_chou_talalay(wells), INDEX_NAMES)
    assert estimates.ratio.unique().tolist() == ["1:100:0", "1:0:10", "0:10:1", "1:100:10"]
    np.testing.assert_allclose(estimates.estimate[:4], PUBLISHED, atol=0.002)

    def fit_median_dose(rows, drug):
        slope, intercept = np.polyfit(np.log(rows[drug]), np.log(rows.Fa / (1 - rows.Fa)), 1)
        return np.exp(-intercept / slope)

    drugs = wells.columns[:3]
    drug_counts = (wells[drugs] > 0).sum(axis=1)
    expected = sum(
        fit_median_dose(wells[drug_counts == 3], d)
        / fit_median_dose(wells[(drug_counts == 1) & (wells[d] > 0)], d)
        for d in drugs
    )
    assert estimates.estimate.iloc[12] == pytest.approx(expected)


def test_one_drugs_unit_changes_no_index(chou):
    first, rescaled = (
        analyze_chou_talalay(chou),
        analyze_chou_talalay(chou.assign(Paclitaxel=1000 * chou.Paclitaxel)),
    )
    names, columns = ["ci", *INDEX_NAMES, "dri50"], ["estimate", "lower", "upper"]
    np.testing.assert_allclose(
        select_parameters(rescaled, names)[columns], select_parameters(first, names)[columns]
    )


def test_wells_with_no_logit_are_named_and_change_nothing(chou):
    extra = pd.DataFrame([[0.05, 5, 1.0], [0, 0.001, 0.0]], columns=chou.columns)
    result = analyze_chou_talalay(pd.concat([chou, extra], ignore_index=True))
    assert "2 wells have no logit" in result.summary.notes[0]
    assert "rows 17 and 18" in result.summary.notes[0]
    assert result.points.query("no_logit > 0").interaction_index.isna().tolist() == [True, True]
    np.testing.assert_allclose(
        select_parameters(result, INDEX_NAMES).estimate, PUBLISHED, atol=0.002
    )


def test_doses_in_no_ratio_still_get_their_indices(chou):
    chou.loc[11:, "Cisplatin"] = 0.1
    result = analyze_chou_talalay(chou)
    assert select_parameters(result, INDEX_NAMES).empty
    assert "no ci50" in result.summary.notes[0]
    assert result.points.interaction_index.count() == 4
    assert "normalised isobologram" in result.report()


def test_drug_whose_effect_falls_is_rejected(chou):
    chou.loc[:4, "Fa"] = chou.Fa[:5].to_numpy()[::-1]
    with pytest.raises(synkit.InputError, match="Paclitaxel alone does not rise"):
        analyze_chou_talalay(chou)


def test_intervals_cover_the_true_index():
    result = analyze_chou_talalay(simulate_rays(np.random.default_rng(1), blocks=300))
    estimates = select_parameters(result, ["ci", *INDEX_NAMES])
    covered = (
        ((estimates.lower < 0.5) & (estimates.upper > 0.5)).groupby(estimates.parameter).mean()
    )
    assert covered[["ci", "ci50", "ci75"]].between(0.92, 0.98).all(), covered
    # Fifteen wells cannot rule out that the logits are noisier near full effect.
    assert covered[["ci90", "ci95"]].min() > 0.92
    points = result.points.dropna(subset="interaction_index")
    at_doses = (points.interaction_index_lower < 0.5) & (points.interaction_index_upper > 0.5)
    assert 0.92 < at_doses.mean() < 0.98


def test_a_screen_is_ranked_and_printed_by_the_index(tmp_path):
    rng = np.random.default_rng(2)
    truths = {"against": 3, "plain": 1, "with": 0.3}
    wells = pd.concat(
        simulate_rays(rng, 1, x, 0.02).assign(block=name) for name, x in truths.items()
    )
    result = analyze_chou_talalay(wells)
    assert result.summary.block.tolist() == ["with", "plain", "against"]
    assert result.summary.verdict.tolist() == ["synergy", "additive", "antagonism"]
    np.testing.assert_allclose(result.summary.ci, [0.3, 1, 3], rtol=0.05)
    assert result.summary[["p_value", "synergy"]].isna().all(axis=None)
    assert "mean CI" in str(result)
    result.save(tmp_path)
    loaded = synkit.load(tmp_path)
    assert str(loaded) == str(result)
    assert "Fa–CI" in loaded.report(block="with")
