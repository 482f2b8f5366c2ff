"""`plan_power` and ``synkit power``, through the real analysis."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import synkit
from synkit import InputError, plots
from synkit.models.study import PilotSection
from synkit.plugin import Defines, Fit, Method

STUDY_TOML = "".join(
    f'[[drug]]\nname = "{name}"\nunit = "nM"\nic50 = 40\ndoses = [0, 5, 10, 20, 40, 80, 160]\n'
    for name in "AB"
)


def make_checkerboard(levels=(0, 0.25, 0.5, 1, 2), **columns):
    doses = pd.DataFrame(itertools.product(levels, np.array(levels) * 40), columns=["A", "B"])
    return doses.assign(**columns)


def count_wells_by_dose(table):
    return table.groupby(["A", "B"]).size().to_dict()


def get_replicates(result):
    return result.design.set_index(["A", "B"])["replicates"].to_dict()


@pytest.fixture(scope="module")
def plan(make_study):
    return synkit.plan_power(make_study(), 15, 5, jobs=1)


def test_chosen_layout_is_smallest_that_reaches_target_power(plan):
    table = plan.power
    assert list(table)[:6] == ["layout", "replicates", "wells", "power", "power_error", "chosen"]
    assert table["chosen"].sum() == 1
    assert plan.reached
    assert plan.wells == table.query("power >= 0.8")["wells"].min()
    assert plan.wells == plan.design["replicates"].sum()
    assert {"checkerboard 6×6", "checkerboard 8×8", "3 rays"} <= set(table["layout"])
    sizes = plan.layouts.groupby(["layout", "wells"])["replicates"].sum()
    assert sizes.index.tolist() == list(zip(table["layout"], sizes, strict=True))


def test_chosen_layout_has_listed_doses_monotherapy_and_control(plan):
    for drug, other in itertools.permutations(plan.study.drugs):
        assert set(plan.layouts[drug.name]) <= set(drug.doses)
        monotherapy = plan.design[plan.design[other.name] == 0][drug.name]
        assert monotherapy.min() == 0
        assert monotherapy.nunique() >= 5


def test_plates_match_layout_and_analyze_detects_synergy_on_them(plan):
    sheet = synkit.lay_out_plates(plan.study, plan, plate_size=384).wells
    treated = {doses: count for doses, count in get_replicates(plan).items() if any(doses)}
    assert count_wells_by_dose(sheet[sheet["role"] != "control"]) == treated
    a, b = sheet["A"], sheet["B"] / 40
    signal = 9000 / (1 + a + b + 4 * np.sqrt(a * b))
    sheet["response"] = np.random.default_rng(0).normal(signal, 300)
    assert synkit.analyze(sheet).summary["verdict"].tolist() == ["synergy"]


def test_chosen_layout_as_design_has_same_power_with_two_jobs(plan):
    repeated = synkit.plan_power(plan.study, 15, 5, design=plan.design[::-1], jobs=2)
    assert repeated.power["power"].tolist() == [plan.chosen["power"]]
    pd.testing.assert_frame_equal(repeated.design, plan.design)


def test_power_falls_with_noise_and_covers_antagonism(make_study):
    def compute_power(effect, sd):
        return synkit.plan_power(
            make_study(), effect, sd, design=make_checkerboard(), jobs=1
        ).chosen["power"]

    assert compute_power(-25, 3) > 0.9
    assert compute_power(25, 3) > 0.9
    assert compute_power(10, 25) < 0.2


def test_summary_reports_unreachable_target_power(make_study):
    result = synkit.plan_power(make_study(), 4, 5, max_wells=40, jobs=1)
    assert not result.reached
    assert result.wells <= 40
    assert str(result).startswith("No layout of up to 40 wells reaches a power of 80%")
    assert "Lower `min_effect`" in str(result)


def test_summary_reports_dose_range_that_excludes_ic50(make_study):
    a, b = make_study().drugs
    study = synkit.Study([attrs.evolve(a, ic50=900), b])
    result = synkit.plan_power(study, 10, 5, max_wells=24, jobs=1)
    assert not result.reached
    assert "The doses of A run from 0.0625 to 16 uM, and its IC50 is 900 uM" in str(result)


def test_summary_reports_coarse_dilution_steps(plan):
    assert "far apart" not in str(plan)
    a, b = plan.study.drugs
    coarse = synkit.Study([a, attrs.evolve(b, doses=[0, 1, 10, 100, 1000])])
    assert "The doses of B are far apart" in str(attrs.evolve(plan, study=coarse))


def test_three_drug_layouts_satisfy_constraints(make_study):
    constraints = synkit.Constraints(never_combine=[["A", "C"]])
    result = synkit.plan_power(make_study((1, 40, 3), constraints=constraints), 30, 3, jobs=1)
    assert result.reached
    assert result.layouts.query("A > 0 and C > 0").empty
    assert len(result.design.query("A > 0 and B > 0"))
    assert len(result.design.query("B > 0 and C > 0"))
    assert result.report().count("<svg") >= 5


@pytest.mark.parametrize(
    ("design", "well_count"),
    [
        (make_checkerboard(), 25 * 2),
        (make_checkerboard(replicates=3), 25 * 3),
        (pd.concat([make_checkerboard()] * 3), 25 * 3),
        (make_checkerboard().query("A > 0 and B > 0"), (16 + 9 + 9 + 1) * 2),
    ],
    ids=["full grid", "replicates column", "row per well", "combinations only"],
)
def test_user_layout_well_count_depends_on_table_format(make_study, design, well_count):
    result = synkit.plan_power(make_study(), 10, 5, design=design, jobs=1)
    assert result.power["wells"].tolist() == [well_count]


def test_plate_size_adds_controls_for_each_plate(make_study):
    result = synkit.plan_power(
        make_study(), 20, 5, design=make_checkerboard(replicates=3), plate_size=96, jobs=1
    )
    assert result.plates.plate_count == 2
    assert result.wells == 24 * 3 + 2 * 6
    assert count_wells_by_dose(result.plates.wells) == get_replicates(result)
    sheet = synkit.plan_power(make_study(), 20, 5, design=result.plates.wells, jobs=1)
    assert get_replicates(sheet) == get_replicates(result)


def test_experiment_count_grows_with_between_sd(make_study):
    def plan_repeats(between_sd):
        return synkit.plan_power(
            make_study(), 25, 3, design=make_checkerboard(), between_sd=between_sd, jobs=1
        )

    constant, variable = plan_repeats(0), plan_repeats(9)
    assert 2 <= constant.experiments <= 3 < variable.experiments
    assert variable.repeats["experiments"].tolist() == list(range(2, variable.experiments + 1))
    assert variable.repeats["wells"].iloc[0] == 100
    assert f"in {variable.experiments} independent experiments" in str(variable)
    assert "Repeats" in variable.report()


def with_pilot(study, directory, max_effect):
    doses = np.geomspace(0.02, 50, 8)
    pilot = pd.DataFrame({"A": [0, *doses, *0 * doses], "B": [0, *0 * doses, *40 * doses]})
    affected = 0.8 / (1 + (3 / pilot["A"].clip(1e-9)) ** 2) + max_effect * pilot["B"] / (
        pilot["B"] + 9
    )
    pilot = pd.concat([pilot.assign(viability=100 * (1 - affected))] * 3)
    pilot["viability"] += np.random.default_rng(0).normal(0, 1, len(pilot))
    pilot.to_csv(directory / "pilot.csv", index=False)
    return attrs.evolve(study, pilot=PilotSection(file=directory / "pilot.csv"))


def test_pilot_supplies_curves_of_drugs_without_ic50(make_study, tmp_path):
    a, b = make_study().drugs
    study = with_pilot(synkit.Study([attrs.evolve(a, ic50=None), b]), tmp_path, 1.0)
    curves = synkit.plan_power(study, 10, 5, design=make_checkerboard(), jobs=1).curves
    estimates = curves[["ic50", "slope", "max_effect"]].to_numpy()
    assert estimates == pytest.approx(np.array([[3, 2, 0.8], [40, 1, 1]]), rel=0.08)
    assert curves["source"].tolist() == ["the pilot", "the study"]


def test_plan_power_rejects_pilot_without_effect(make_study, tmp_path):
    a, b = make_study().drugs
    study = with_pilot(synkit.Study([a, attrs.evolve(b, ic50=None)]), tmp_path, 0.05)
    with pytest.raises(InputError, match=r"B has an effect of only \d points.*Give B an ic50"):
        synkit.plan_power(study, 10, 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"effect": 0.1}, "give 10"),
        ({"effect": float("nan")}, "`effect`"),
        ({"sd": 0.05}, "`sd` must be from 0.5 to 50 points"),
        ({"power": 80}, "as a fraction, such as 0.8"),
        ({"between_sd": -1}, "`between_sd`"),
        ({"max_wells": 5}, "Raise `max_wells`"),
        ({"max_wells": 10**6}, "`max_wells` must be from"),
        ({"plate_size": 48}, "96, 384 or 1536"),
        ({"design": make_checkerboard().query("A == 0 or B == 0")}, "no row with two drugs"),
        ({"design": make_checkerboard(replicates=1000)}, "at most 3,072"),
    ],
)
def test_plan_power_rejects_invalid_argument_with_hint(make_study, arguments, message):
    with pytest.raises(InputError, match=message):
        synkit.plan_power(make_study(), **{"effect": 10, "sd": 5} | arguments)


def test_plan_power_rejects_unsuitable_study(make_study):
    a, b = make_study().drugs
    for study, message in [
        (make_study((1, 2, 3, 4)), "two or three drugs, and it has 4"),
        (synkit.Study([a, attrs.evolve(b, ic50=None)]), "there is none for B"),
        (synkit.Study([a, attrs.evolve(b, doses=[0, 40])]), "B needs at least two doses"),
        (make_study().with_constraints(max_drugs_per_well=1), "no well with two drugs"),
    ]:
        with pytest.raises(InputError, match=message):
            synkit.plan_power(study, 10, 5)


def test_plots_show_table_values(plan):
    ax = Figure().add_subplot()
    assert plots.power_by_wells(plan, ax) is ax
    plotted = {tuple(point) for line in ax.lines for point in line.get_xydata()}
    assert set(zip(plan.power["wells"], 100 * plan.power["power"], strict=True)) <= plotted
    labels = plots.power_layout(plan, drugs=["B", "A"]).texts
    assert {text.get_position()[::-1]: int(text.get_text()) for text in labels} == get_replicates(
        plan
    )


def test_power_command_output_is_reproducible(run, tmp_path):
    (study := tmp_path / "study.toml").write_text(STUDY_TOML)
    output_directory = tmp_path / "out"
    options = ("--effect", 25, "--sd", 4, "--plate-size", 96, "--jobs", 1)
    args = ("power", study, *options, "--out", output_directory)
    first = run(*args)
    assert first.exit_code == 0
    assert "find a synergy that peaks at 25 points" in first.output
    assert pd.read_csv(output_directory / "design.csv")["replicates"].sum() == len(
        pd.read_csv(output_directory / "plates.csv")
    )
    saved = {
        file.name: file.read_bytes() for file in output_directory.glob("*.*") if file.name[0] != "."
    }
    assert {"power.csv", "layouts.csv", "report.html"} <= set(saved)
    assert run(*args).output == first.output
    assert saved == {name: (output_directory / name).read_bytes() for name in saved}
    rejected = run("power", study, "--effect", 10, "--sd", 0, "--out", tmp_path / "other")
    assert rejected.exit_code == 2
    assert "--sd must be" in rejected.output


def test_power_is_that_of_the_chosen_method(make_study):
    @attrs.frozen
    class AlwaysAntagonism(Method):
        name = "always-antagonism"
        defines = Defines(test=True)

        def fit(self, block, groups, settings, rng):
            return Fit(groups=groups, p_value=0.0, verdict="antagonism")

        def describe(self, options):
            return "A constant verdict."

    options = {"method": AlwaysAntagonism(), "design": make_checkerboard(), "jobs": 1}
    for effect, expected in ((20, 0), (-20, 1)):
        result = synkit.plan_power(make_study(), effect, 5, **options)
        assert result.power["power"].tolist() == [expected]
    assert "the power of 'always-antagonism'" in str(result)
    with ThreadPoolExecutor(1) as executor:
        remote = synkit.plan_power(make_study(), -20, 5, scheduler=executor, **options)
    assert remote.power.equals(result.power)
    with pytest.raises(RuntimeError, match="after shutdown"):  # so the trials do go to it
        synkit.plan_power(make_study(), -20, 5, scheduler=executor, **options)
    with pytest.raises(InputError, match="no pooled verdict"):
        synkit.plan_power(make_study(), 20, 5, between_sd=2, **options)
