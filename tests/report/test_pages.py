import html
import itertools
import re
import warnings
from pathlib import Path

import attrs
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import plots
from synkit.api.study import Drug
from synkit.report import style
from synkit.report.analysis.phrases import describe_calls, describe_doses
from synkit.report.formatting import format_signed, truncate_text

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning:matplotlib")


def extract_text(page, pattern):
    return html.unescape(re.search(pattern + r"[^>]*>([^<]*)", page)[1])


def extract_answer(page):
    """Return the answer's sentences, without the headline that precedes them."""
    return extract_text(page, 'id="answer"(?:><strong>[^<]*</strong)?').strip()


def extract_methods(page):
    return extract_text(page, 'class="methods"')


def test_block_page_starts_with_the_answer_and_ends_with_methods_and_settings(pair):
    page, row = pair.report(), pair.summary.iloc[0]
    assert extract_answer(page).startswith("The combination is synergistic")
    assert f"{row['finding']:.1f} points more than Loewe" in extract_answer(page)
    assert f"+{row['synergy_lower']:.1f} to +{row['synergy_upper']:.1f}" in page
    assert re.findall("<h2>(.*?)</h2>", page)[-2:] == ["Methods", "Settings"]
    assert "200 resamples" in extract_methods(page)
    assert not re.search(r'(?:src|href)="(?!#|data:)', page)


def test_methods_paragraph_follows_the_settings(make_plate):
    options = {"reference": "bliss", "marginal": "monotone-spline", "level": 0.9, "min_effect": 8}
    result = synkit.analyze(make_plate(synergy=-1.5), resamples=20, **options)
    page = result.report()
    for expected in (
        "Bliss independence",
        "monotone splines",
        "90% interval",
        "p ≤ 0.1",
        "8 points",
    ):
        assert expected in extract_methods(page)
    assert "points less than Bliss" in extract_answer(page)


def test_screen_page_counts_hits_and_each_block_has_a_page(screen):
    page = screen.report()
    assert extract_text(page, "<h1").startswith("2 hits in 24 blocks")
    assert extract_text(page, "<strong") == "1 synergy, 1 antagonism."
    assert "Benjamini" in extract_methods(page)
    assert extract_answer(screen.report(block=2)).startswith("The combination is antagonistic")


def test_page_is_independent_of_matplotlib_settings(screen, tmp_path):
    screen.save(tmp_path / "first")
    with mpl.rc_context({"font.size": 20, "lines.linewidth": 5, "svg.hashsalt": "other"}):
        screen.save(tmp_path / "again")
        assert mpl.rcParams["font.size"] == 20
    first, second = (tmp_path / name / "report.html" for name in ("first", "again"))
    assert first.read_bytes() == second.read_bytes()


def test_page_is_independent_of_timings(comparison):
    slower = attrs.evolve(comparison, comparison=comparison.comparison.assign(seconds=99.0))
    assert slower.report() == comparison.report()


@pytest.mark.parametrize(
    "kind",
    [
        "pair",
        "triple",
        "screen",
        "design",
        "plates",
        "size",
        "comparison",
        "response",
        "sensitivity",
        "simulation",
    ],
)
def test_every_result_has_a_figure_and_a_notebook_cell(request, kind):
    result = request.getfixturevalue(kind)
    assert all(ax.has_data() for ax in result.plot().axes)
    cell = result._repr_html_()
    assert "<svg" in cell
    assert not re.search("<script|<b>|<body", cell)


def test_notebook_cell_has_the_intervals_and_tables_of_the_summary(pair, response):
    assert "Mean synergy: " in pair._repr_html_()
    assert "Most effective combinations" in response._repr_html_()


def test_figure_renders_as_png_in_a_notebook(plates):
    assert plots.plate_map(plates).figure._repr_png_().startswith(b"\x89PNG")


def test_inactive_drugs_have_no_isobole(make_plate):
    wells = make_plate()
    wells["viability"] = np.random.default_rng(0).normal(100, 2, len(wells))
    page = synkit.analyze(wells, resamples=20).report()
    assert "No isobole" in page
    assert extract_answer(page).startswith("The combination is additive")


def test_page_renders_scattered_doses_of_a_raw_rising_signal():
    rng = np.random.default_rng(0)
    doses = 10 ** rng.uniform(-9, -6, (60, 2)) * np.repeat([[1, 0], [0, 1], [1, 1]], 20, axis=0)
    signal = 2e5 + 3e6 * doses.sum(axis=1) / (doses.sum(axis=1) + 5e-8) + rng.normal(0, 5e4, 60)
    wells = pd.DataFrame({"A": doses[:, 0], "药物": doses[:, 1], "signal": signal})
    with warnings.catch_warnings(action="error"):
        page = synkit.analyze(wells, direction="increasing", resamples=20).report()
    assert ">药物</text>" in page
    assert ">1e−8</text>" in page


def test_kong_lee_screen_has_no_volcano(examples):
    wells = pd.read_csv(examples / "umscc22b.csv")
    two_blocks = pd.concat([wells.assign(block="a"), wells.assign(block="b")])
    page = synkit.analyze(two_blocks, method="kong-lee", resamples=20, jobs=1).report()
    assert extract_text(page, "<h1") == "2 blocks"
    assert "Evidence (" not in page
    assert re.findall(r"\(block (.)\)</h2>", page) in (["a", "b"], ["b", "a"])


def test_pages_render_one_drug_with_no_terms_and_no_zero_dose():
    study = synkit.Study([Drug("rank", (1, 3, 10, 30, 100))]).with_model(terms=[])
    assert "0 regression terms" in extract_methods(synkit.build_design(study, 5, starts=1).report())
    wells = pd.DataFrame({"rank": [1, 3, 10, 30, 100], "viability": [95, 88, 60, 31, 12]})
    assert "rank (100)" in extract_answer(synkit.fit_response(study, wells).report())


def test_augmented_design_page_shows_the_existing_runs(study, design):
    page = synkit.build_design(study, 4, starts=1, augment=design.design, plate_size=1536).report()
    assert "given the 20 already run" in extract_answer(page)
    assert ">already run</text>" in page


def test_unreachable_precision_is_reported(study):
    page = synkit.find_sample_size(study, 0.001, max_runs=5, starts=1).report()
    assert "out of reach" in extract_answer(page)


def test_calibrated_network_is_plotted_against_its_pilot(tmp_path):
    (tmp_path / "net.sif").write_text("R\t1\tK\nK\t1\tOUT\n")
    drugs = "".join(
        f'[[drug]]\nname = "{name}"\ndoses = [0, 1, 10, 100]\ntargets = ["{target}"]\n'
        for name, target in (("A", "R"), ("B", "K"))
    )
    sections = '[pilot]\nfile = "pilot.csv"\n[network]\nfile = "net.sif"\noutputs = { OUT = 1 }\n'
    (tmp_path / "study.toml").write_text(drugs + sections)
    doses = np.kron(np.eye(2), [[0], [1], [3], [10], [30], [100]])
    viability = 100 / (1 + doses.sum(axis=1) / 10)
    pilot = pd.DataFrame({"A": doses[:, 0], "B": doses[:, 1], "viability": viability})
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    result = synkit.sensitivity_indices(tmp_path / "study.toml")
    assert "calibrated to 12 pilot wells" in extract_methods(result.report())
    assert str(tmp_path) not in result.report()
    np.testing.assert_allclose(
        np.sort(plots.pilot_fit(result).lines[1].get_ydata()), np.sort(viability) / 100
    )


def extract_notes(page):
    return html.unescape(" ".join(re.findall(r"<li>([^<]*)</li>", page)))


def test_scores_opposite_to_the_verdict_are_explained(examples):
    page = synkit.analyze(examples / "umscc22b.csv").report()
    assert re.search(
        r"Bliss \(−\d.\d\) and ZIP \(−\d.\d\) point the other way", extract_notes(page)
    )
    assert page.index("<dt>Points</dt>") < page.index("<h2>")


def test_triple_page_names_the_dominant_pair(triple, names):
    page = triple.report()
    text = extract_text(page, 'class="lead"')
    assert f"{names[0]} + {names[1]} drives the interaction" in text
    assert "The triple adds" in text
    assert "fixed</text>" not in page


def test_few_blocks_get_full_chapters_and_no_volcano(make_plate):
    wells = pd.concat([make_plate(seed=seed).assign(block=seed) for seed in (1, 2)])
    page = synkit.analyze(wells, resamples=20, jobs=1).report()
    assert page.count("<h3>Single drugs</h3>") == 2
    assert "Evidence (" not in page
    assert "screen" not in extract_text(page, "<h1")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("dose1 == 0", "0 of 9 combinations"),
        ("dose1 >= 0", "all 9 combinations"),
        ("dose1 > 1 and dose2 == 4", "2 of 9 combinations: A 2 to 4 nM with B 4"),
        ("dose1 == dose2 and dose1 > 1", "2 of 9 combinations: A 2 nM with B 2; A 4 nM with B 4"),
        (
            "dose1 + dose2 > 4",
            "5 of 9 combinations: at or above A 1 nM with B 4; or A 4 nM with B 1",
        ),
        (
            "4 < dose1 + dose2 < 8 or dose1 == 1",
            "6 of 9 combinations, within A 1 to 4 nM with B 1 to 4",
        ),
    ],
)
def test_describe_doses_formats_each_kind_of_selection(condition, expected):
    levels = (0, 1, 2, 4)
    points = pd.DataFrame([(a, b) for a in levels for b in levels], columns=["dose1", "dose2"])
    row = {"drug1": "A", "drug2": "B", "unit1": "nM", "unit2": ""}
    assert describe_doses(row, points, points.eval(condition)) == expected


def test_answer_gives_the_called_doses_before_the_finding(examples):
    result = synkit.analyze(examples / "umscc22b.csv")
    count = (result.points["call"] == "synergy").sum()
    assert re.search(f"Synergy is called at {count} of 20 combinations.*on average", str(result))
    legend = plots.departure_map(result).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["synergy", "tested"]


def test_verdict_without_calls_says_that_no_dose_is_called():
    points = pd.DataFrame({"dose1": [1.0], "dose2": [1.0], "call": ["inconclusive"]})
    assert "No single dose is called" in describe_calls({"verdict": "synergy"}, points)[0]
    assert describe_calls({"verdict": "inconclusive"}, points) == []


def test_truncated_mixture_keeps_its_separators():
    for max_length in range(14, 50):
        truncated = truncate_text("Piperaquine tetraphosphate + Darunavir + Lopinavir", max_length)
        assert len(truncated) <= max_length
        assert truncated.count(" + ") == 2 or truncated.endswith("+ 2 more")


def test_format_signed_keeps_the_sign_of_a_small_value():
    assert [format_signed(x) for x in (-0.04, -0.0, 0.26)] == ["−0.04", "+0.0", "+0.3"]


def test_ranking_colors_hits_as_the_volcano_does(screen):
    colors = plots.ranking(screen, most=24).collections[-1].get_facecolors()
    expected = ["synergy", *["additive"] * 22, "antagonism"]
    assert [mpl.colors.to_hex(c).upper() for c in colors] == [style.CALLS[x] for x in expected]


def test_block_page_does_not_replace_the_screen_page(screen, tmp_path):
    screen.save(tmp_path)
    before = (tmp_path / "report.html").read_bytes()
    path = synkit.write_report(tmp_path, block=2, out=tmp_path)
    assert extract_answer(path.read_text("utf-8")).startswith("The combination is antagonistic")
    assert (tmp_path / "report.html").read_bytes() == before


def test_calls_at_single_drug_doses_are_not_reported_as_combinations():
    file = Path(__file__).parents[1] / "data" / "faulty_analyses" / "crash_kong_lee_report.csv"
    result = synkit.analyze(file, method="kong-lee")
    called = result.points[result.points["call"].isin(["synergy", "antagonism"])]
    assert len(called) > 0
    assert (called["dose1"] * called["dose2"] == 0).all()
    assert re.search(r"Calls at (\d+) combinations: \1 additive\n", str(result))
    assert "Calls at" in result.report()


def test_describe_doses_separates_the_drugs_that_do_not_matter():
    columns = ["dose1", "dose2", "dose3", "dose4"]
    points = pd.DataFrame(itertools.product([0.0, 1.0], repeat=4), columns=columns)
    row = {f"drug{number}": name for number, name in enumerate("ABCD", 1)}
    row |= {f"unit{number}": "" for number in range(1, 5)}
    text = describe_doses(row, points, points.eval("dose1 == dose3 == 1"))
    assert text == "4 of 11 combinations: A 1 with C 1, with or without B and D"
