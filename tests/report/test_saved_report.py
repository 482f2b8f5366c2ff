"""A report shows the saved numbers, and draws only fits that reproduce them."""

import html
import re
from collections import Counter
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet

import synkit
from synkit import plots
from synkit.builtin.marginals.hill import Hill
from synkit.plugin import Method
from synkit.plugin.registry import resolve_plugin
from synkit.report.formatting import format_signed
from tests.support.repeat_plates import DayVariation, simulate_repeats

pytestmark = pytest.mark.filterwarnings("error::synkit.SynkitWarning", "error::RuntimeWarning")

DATA = Path(__file__).parents[1] / "data"
NO_SMOOTH_FIGURES = "Smooth figures are omitted"


@pytest.fixture
def fit_counts(monkeypatch):
    """The number of calls of the default method's `fit`, by block name."""
    counts, method_class = Counter(), type(resolve_plugin(Method, "anchored"))
    original_fit = method_class.fit

    def count_and_fit(self, block, *arguments):
        counts[block.name] += 1
        return original_fit(self, block, *arguments)

    monkeypatch.setattr(method_class, "fit", count_and_fit)
    return counts


def save_and_load(result, directory):
    result.save(directory, report=False)
    return synkit.load(directory)


@pytest.mark.parametrize("experiment_count", [1, 2])
def test_analyze_and_save_fit_each_block_once(fit_counts, tmp_path, experiment_count):
    result = synkit.analyze(
        simulate_repeats([12], experiment_count, DayVariation(2)), resamples=20, jobs=1
    )
    result.save(tmp_path)
    result.predict([1, 1], result.summary["block"][0])
    assert list(fit_counts.values()) == [1] * experiment_count
    assert "isobologram" in (tmp_path / "report.html").read_text("utf-8")


def test_loaded_result_is_refitted_once_and_gives_the_same_page(pair, fit_counts, tmp_path):
    loaded = save_and_load(pair, tmp_path)
    assert str(loaded) == str(pair)
    assert not fit_counts
    assert loaded.report() == pair.report()
    plots.isobologram(loaded)
    assert list(fit_counts.values()) == [1]


@pytest.mark.parametrize("name", ["saved_analysis", "release/saved_screen"])
def test_report_of_version_0_1_shows_the_saved_numbers(name):
    result = synkit.load(DATA / name)
    row = result.summary.dropna(subset="synergy").iloc[0]
    page = html.unescape(result.report(row["block"]))
    assert NO_SMOOTH_FIGURES in page
    assert "does not reproduce the tables that synkit 0.1.0 saved" in page
    assert "isobologram" not in page
    for column in ("synergy", "synergy_lower", "synergy_upper", "peak_synergy"):
        assert format_signed(row[column]) in page
    assert not result.refitted


def test_report_of_version_0_1_has_smooth_figures_if_the_method_is_unchanged():
    page = synkit.load(DATA / "release" / "saved_kong_lee").report()
    assert NO_SMOOTH_FIGURES not in page
    assert "isobologram" in page


def test_calls_of_version_0_2_are_described_by_the_band(pair):
    assert "excursion set" in pair.report()
    old = synkit.load(DATA / "saved_format_2").report()
    assert "simultaneous 95% band excludes zero" in old
    assert "excursion set" not in old


def test_plots_of_an_unreproduced_fit_show_the_saved_points():
    result = synkit.load(DATA / "saved_analysis")
    ax = plots.departure_map(result)
    assert not any(isinstance(artist, ContourSet) for artist in ax.collections)
    assert len(ax.collections[0].get_paths()) == len(result.points.query("dose1 * dose2 > 0"))

    profile = plots.dose_slice(result, at={"4-HPR": 2}).lines[1].get_xydata()
    np.testing.assert_array_equal(profile, result.points.query("dose2 == 2")[["dose1", "synergy"]])
    curve = plots.single_drug_curve(result).lines[0].get_xydata()
    np.testing.assert_allclose(curve, result.points.query("dose2 == 0")[["dose1", "additive"]])

    wells = result.wells().merge(result.points, on=["dose1", "dose2"])
    residuals = plots.residuals(result).lines[1].get_ydata()
    np.testing.assert_allclose(np.sort(residuals), np.sort(wells["response"] - wells["fitted"]))


def test_fit_of_an_unreproduced_analysis_warns_and_stays_out_of_the_report():
    result = synkit.load(DATA / "saved_analysis")
    expected = result.report()
    with pytest.warns(synkit.SynkitWarning, match="Predictions follow the new fit"):
        result.predict([1, 1])
    assert result.refitted == set(result.summary["block"])
    assert result.report() == expected
    assert list(result.summary) == list(pd.read_csv(DATA / "saved_analysis" / "summary.csv"))


def test_method_charts_are_omitted_if_only_the_parameters_differ(make_plate, tmp_path):
    loaded = save_and_load(synkit.analyze(make_plate(), method="fici:inhibition=50"), tmp_path)
    assert plots.method_chart(loaded).has_data()
    changed = attrs.evolve(synkit.load(tmp_path), options={**loaded.options, "method": "fici"})
    assert NO_SMOOTH_FIGURES in changed.report()
    with pytest.raises(synkit.InputError, match="does not reproduce"):
        plots.method_chart(changed)


def test_report_without_the_plugin_uses_the_saved_tables(make_plate, names, tmp_path):
    class Uninstalled(Hill):
        name = "uninstalled"

    wells = make_plate(names[:3], levels=np.array([0, 3, 10, 30]))
    loaded = save_and_load(synkit.analyze(wells, marginal=Uninstalled(), resamples=20), tmp_path)
    assert re.search(f"{NO_SMOOTH_FIGURES}.*plugin that is not installed", loaded.report())
    expected = loaded.parts.groupby("part")["synergy"].mean().sort_values()
    drawn = plots.interaction_parts(loaded).collections[-1].get_offsets()[:, 0]
    np.testing.assert_allclose(np.sort(drawn), expected)
    assert NO_SMOOTH_FIGURES not in synkit.load(tmp_path, marginal=Uninstalled()).report()


def test_report_without_the_plugin_that_defines_the_analysis_scale(paper, tmp_path):
    loaded = save_and_load(paper, tmp_path)
    loaded = attrs.evolve(loaded, options={**loaded.options, "marginal": "uninstalled"})
    assert "plugin that is not installed" in loaded.report()
    with pytest.raises(synkit.InputError, match="needs the analysis scale"):
        plots.residuals(loaded)


def test_text_of_another_version_omits_the_recomputed_remarks(paper):
    assert "RMSE on the single-drug wells" in str(paper)
    assert "RMSE" not in str(synkit.load(DATA / "release" / "saved_kong_lee"))
