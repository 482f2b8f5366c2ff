import io

import numpy as np
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import synkit
from synkit import plots
from synkit.report.figures.doses import DoseAxis
from synkit.report.figures.maps import ColorScale
from synkit.report.formatting import format_number

FIGURES = {
    "pair": "departure_map surface isobologram single_drug_curve dose_slice residuals "
    "residual_quantiles",
    "triple": "interaction_parts",
    "screen": "volcano ranking",
    "design": "projections fraction_of_space plate_map",
    "size": "precision_by_runs",
    "response": "best_combinations coefficients leave_one_out predicted_slice predicted_surface",
    "sensitivity": "indices total_indices",
    "simulation": "performance truth_map truth_slice",
}


def find_contours(ax, filled):
    return [
        artist
        for artist in ax.collections
        if isinstance(artist, ContourSet) and artist.filled == filled
    ]


def get_color_at(ax, doses):
    (shading,) = find_contours(ax, filled=True)
    contains_point = [path.contains_point(doses) for path in shading.get_paths()]
    return shading.get_facecolor()[
        max(np.flatnonzero(contains_point), key=lambda i: abs(i - len(contains_point) / 2))
    ]


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in FIGURES.items() for name in names.split()]
)
def test_plot_draws_on_the_supplied_axes(request, kind, name):
    figure = Figure()
    ax = figure.add_subplot()
    assert getattr(plots, name)(request.getfixturevalue(kind), ax) is ax
    assert ax.has_data()
    assert figure.axes == [ax]


@pytest.mark.parametrize(
    ("kind", "signature"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_figure_with_special_characters_saves_in_each_format(make_plate, kind, signature):
    result = synkit.analyze(make_plate([r"$\bad{$", "5-FU/β"]), resamples=20)
    file = io.BytesIO()
    plots.departure_map(result).figure.savefig(file, format=kind)
    assert file.getvalue().startswith(signature)


def test_colors_are_independent_of_the_response_direction(make_plate):
    falling = make_plate(["A", "B"])
    rising = falling.assign(inhibition=100 - falling["viability"]).drop(columns="viability")
    for wells in (falling, rising):
        result = synkit.analyze(wells, resamples=20)
        red, _, blue, _ = get_color_at(plots.departure_map(result), (10, 10))
        assert red > blue + 0.3
        ax = plots.surface(result)
        assert sum(get_color_at(ax, (90, 90))) < sum(get_color_at(ax, (0.1, 0.1))) - 1


def test_additive_isobole_is_loewes_straight_line(pair):
    """Both IC50s are 20, so d₁ + d₂ = 20; synergy puts the fitted isobole inside it."""
    additive, fitted = (
        lines.get_paths()[0].vertices for lines in find_contours(plots.isobologram(pair), False)
    )
    np.testing.assert_allclose(additive.sum(axis=1), 20, rtol=0.1)
    assert fitted[fitted.min(axis=1) > 2].sum(axis=1).max() < 16


@pytest.mark.parametrize("kind", ["pair", "paper"])
def test_outline_follows_the_boundary_of_the_calls(request, kind):
    result = request.getfixturevalue(kind)
    (outline,) = find_contours(plots.departure_map(result), filled=False)
    vertices = outline.get_paths()[0].vertices
    vertices = vertices[(vertices > result.points["dose1"].max() / 50).all(axis=1)]
    predicted = result.predict(vertices)
    assert len(vertices) > 10
    if kind == "paper":
        assert (predicted["upper"].abs() < 0.15 * predicted["departure"].abs()).all()
    else:
        np.testing.assert_allclose(predicted["synergy"], predicted["call_limit"], rtol=0.1)


def test_dose_slice_equals_the_predictions(pair, names):
    ax = plots.dose_slice(pair, drug=names[3], at={names[2]: 10})
    dose, synergy = ax.lines[1].get_data()
    expected = pair.predict(np.column_stack([np.full(len(dose), 10), dose]))["synergy"]
    np.testing.assert_allclose(synergy, expected)


def test_residuals_include_every_fitted_well(paper):
    """Kong & Lee fit 174 treated wells, on the logit scale."""
    observed, residuals = plots.residuals(paper, model="additive").lines[1].get_data()
    wells = paper.wells().merge(paper.points, on=["dose1", "dose2"])
    logit = np.log(wells["response"] / (1 - wells["response"]))
    assert len(observed) == 174
    np.testing.assert_allclose(np.sort(residuals), np.sort(logit - wells["additive"]))


def test_parts_rank_the_interacting_pair_first(triple):
    ax = plots.interaction_parts(triple)
    assert ax.get_yticklabels()[0].get_text() == "<b>x</b> + =1+1"
    assert ax.get_yticklabels()[-1].get_text() == "higher-order"
    assert ax.collections[0].get_segments()[0][0, 0] > 5


def test_index_bars_equal_the_closed_form_values(sensitivity):
    widths = [bar.get_width() for bar in plots.indices(sensitivity).patches]
    np.testing.assert_allclose(widths[:3], 100 * np.array([9, 4, 1]) / 14)


def test_projection_marker_areas_count_the_runs(design, names):
    lines = plots.projections(design, drugs=names[:2]).lines
    counts = design.design.groupby(names[:2]).size()
    areas = np.concatenate([np.full(len(line.get_xdata()), line.get_ms() ** 2) for line in lines])
    np.testing.assert_allclose(np.sort(areas) / areas.max(), np.sort(counts) / counts.max(), 0.05)


def test_projection_marker_areas_follow_unequal_replicates():
    study = synkit.Study([synkit.Drug(name, [0, 1]) for name in "AB"])
    result = synkit.build_design(study, 5, criterion="d-optimal", starts=1, jobs=1)
    sizes = [line.get_ms() for line in plots.projections(result).lines]
    assert (max(sizes) / min(sizes)) ** 2 == pytest.approx(2, rel=0.05)


def test_plate_map_labels_each_runs_well(design):
    drawn = {(*text.get_position(), text.get_text()) for text in plots.plate_map(design).texts}
    wells = design.plates.maps.query("plate == 1 and role == 'combination'")
    assert drawn == {
        (int(well[1:]) - 1, "ABCDEFGH".index(well[0]), label[4:])
        for well, label in zip(wells["well"], wells["label"], strict=True)
    }


@pytest.mark.parametrize(
    ("doses", "scale"),
    [
        ([0, 1, 2, 3, 4], "linear"),
        ([0, 5], "linear"),
        ([0, 1e-9, 1e-8, 1e-7], "symlog"),
        (np.geomspace(0.01, 100, 50), "symlog"),
    ],
)
def test_dose_axis_shows_zero_and_real_doses(doses, scale):
    ax = Figure().add_subplot()
    DoseAxis("A", np.array(doses, dtype=float)).apply(ax, "x")
    assert ax.get_xscale() == scale
    assert ax.get_xticklabels()[0].get_text() == "0"
    assert ax.get_xticks()[-1] == pytest.approx(max(doses))
    assert ax.get_xlim()[0] < 0 < max(doses) < ax.get_xlim()[1]


@pytest.mark.parametrize("limit", [0.2, 20, 21.5, 47, 260])
def test_diverging_scale_covers_its_limit_symmetrically(limit):
    edges = ColorScale.make_diverging(limit, "").edges
    assert -edges[0] == edges[-1] >= limit


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.0, "0"),
        (-0.12345, "−0.123"),
        (2500.0, "2500"),
        (999.9, "1000"),
        (1.25e-7, "1.25e−7"),
        (3e6, "3e6"),
        (np.nan, "–"),
    ],
)
def test_format_number_uses_three_significant_digits(value, expected):
    assert format_number(value) == expected


@pytest.mark.parametrize(
    ("kind", "name", "options", "message"),
    [
        ("pair", "single_drug_curve", {"drug": "5-FU"}, "no drug '5-FU'"),
        ("pair", "surface", {"kind": "raw"}, "`kind` must be"),
        ("pair", "departure_map", {"drugs": ["$a$"]}, "two different drugs"),
        ("pair", "interaction_parts", {}, "three or more"),
        ("screen", "departure_map", {}, "Set `block`"),
        ("screen", "departure_map", {"block": 25}, "was skipped"),
        ("paper", "volcano", {}, "needs p-values"),
        ("design", "plate_map", {"plate": 9}, "`plate` must be"),
        ("sensitivity", "pilot_fit", {}, "not calibrated"),
    ],
)
def test_plot_rejects_invalid_arguments(request, kind, name, options, message):
    with pytest.raises(synkit.InputError, match=message):
        getattr(plots, name)(request.getfixturevalue(kind), **options)
