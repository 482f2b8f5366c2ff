"""Repeats and contrasts, from a file to the tables, the text and the report."""

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import synkit
from synkit import plots
from synkit.analysis.repeats.copies import find_copies
from synkit.analysis.repeats.tables import REPEAT_TABLE_NAMES
from synkit.api.analysis import screen
from synkit.plugin.fit import DEPARTURE_VERDICTS
from tests.support.repeat_plates import DOSES, DayVariation, simulate_repeats

SINGLE_POOL_PLOTS = ("contrast_map", "experiments", "pooled_map")
SWAPPED_COLUMNS = {"drug1": "drug2", "drug2": "drug1", "conc1": "conc2", "conc2": "conc1"}


def analyze_serially(table, **options):
    return synkit.analyze(table, jobs=1, **options)


@pytest.fixture(scope="module")
def day_table():
    """One pair with a mean synergy of 12, on three days."""
    return simulate_repeats([12], 3, DayVariation(2))


@pytest.fixture(scope="module")
def pooled(day_table):
    return analyze_serially(day_table)


@pytest.fixture(scope="module")
def cell_line_table():
    """Five pairs on two days in two lines. Only the first pair interacts, in the tumour alone."""
    tumour = simulate_repeats([18, 0, 0, 0, 0], 2, DayVariation(1), seed=2).assign(
        cell_line="tumour"
    )
    return pd.concat(
        [tumour, simulate_repeats([0] * 5, 2, DayVariation(1), seed=3).assign(cell_line="normal")]
    )


@pytest.fixture(scope="module")
def contrast_result(cell_line_table):
    return analyze_serially(cell_line_table, against="normal")


def assert_same_tables(actual, expected):
    for name in ("summary", *REPEAT_TABLE_NAMES):
        pd.testing.assert_frame_equal(
            getattr(actual, name), getattr(expected, name), check_exact=True
        )


def test_three_experiments_give_one_pooled_answer_first(pooled):
    (row,) = pooled.pooled.to_dict("records")
    assert (row["experiments"], row["verdict"], row["hit"]) == (3, "synergy", True)
    assert row["synergy_lower"] < 12 < row["synergy_upper"]
    assert row["synergy"] == pytest.approx(pooled.summary["synergy"].mean(), abs=0.05)
    points = pooled.pooled_points
    assert points["synergy"].mean() == pytest.approx(row["synergy"])
    assert points["synergy"][points["in_finding"]].mean() == pytest.approx(row["finding"])
    assert str(pooled).startswith("A00000 + B: synergy, pooled over 3 experiments")
    assert "The experiments side by side" in pooled.report()


def test_each_experiment_is_analysed_independently(day_table, pooled):
    single_result = analyze_serially(day_table[day_table["experiment"] == "day 02"])
    experiment_row = pooled.summary.set_index("experiment").loc["day 02"]
    assert experiment_row["synergy"] == pytest.approx(single_result.summary["synergy"][0])
    assert single_result.pooled.empty
    assert single_result.summary["repeat"].isna().all()
    assert "describe this experiment only" in str(single_result)
    assert "describe this experiment only" in single_result.report()


def test_disagreeing_experiments_are_inconclusive_and_reported():
    parts = [
        simulate_repeats([x], 1, DayVariation(0), seed=x + 20).assign(experiment=x)
        for x in (16, -12, 14)
    ]
    result = analyze_serially(pd.concat(parts))
    row, values = result.pooled.iloc[0], result.summary["synergy"]
    assert (row["verdict"], row["disagree"]) == ("inconclusive", True)
    assert row["between_sd"] == pytest.approx(values.std(), rel=0.1)
    assert row["synergy_upper"] - row["synergy"] > stats.norm.ppf(0.975) * values.sem()
    assert "experiments disagree" in str(result)


def test_pooling_is_invariant_to_drug_order_and_units(day_table, pooled):
    table = day_table.assign(unit1="uM", unit2="uM")
    is_last_day = table["experiment"] == "day 03"
    second_table = (
        table[is_last_day]
        .rename(columns=SWAPPED_COLUMNS)
        .eval("conc1 = conc1 * 1000")
        .assign(unit1="nM")
    )
    result = analyze_serially(pd.concat([table[~is_last_day], second_table]))
    assert result.pooled["notes"][0] == ""
    columns = ["dose1", "dose2", "synergy"]
    np.testing.assert_allclose(result.pooled_points[columns], pooled.pooled_points[columns], 0, 0.3)
    ax = plots.pooled_map(result, block=result.pooled_blocks["block"].iloc[-1])
    assert ax.get_xlabel() == "A00000 (uM)"


def test_transposed_matrices_are_two_experiments(day_table):
    first, second = (day_table[day_table["experiment"] == day] for day in ("day 01", "day 02"))
    table = pd.concat([first, second.rename(columns=SWAPPED_COLUMNS)]).drop(columns="experiment")
    assert analyze_serially(table).pooled["experiments"].tolist() == [2]


def test_different_doses_are_pooled_where_ranges_overlap(day_table):
    table = day_table.assign(
        conc1=day_table["conc1"] * np.where(day_table["experiment"] == "day 02", 2, 1)
    )
    result = analyze_serially(table)
    points = result.pooled_points
    assert sorted(set(points["dose1"])) == [2, 3, 6, 9, 18, 27, 54, 81]
    doses = points[["dose1", "dose2"]].to_numpy()
    predictions = [result.predict(doses, block)["synergy"] for block in result.summary["block"]]
    np.testing.assert_allclose(points["synergy"], np.mean(predictions, axis=0), atol=0.1)


def test_dispensing_error_adds_no_dose_levels(day_table):
    table = day_table.assign(
        conc1=day_table["conc1"] * np.where(day_table["experiment"] == "day 02", 1.008, 1)
    )
    assert len(analyze_serially(table).pooled_points) == (len(DOSES) - 1) ** 2


@pytest.mark.parametrize(
    ("modify_day", "reason"),
    [
        (lambda day, _: day.assign(conc1=day["conc1"] * 1000), "no doses in common"),
        (lambda day, first: day.assign(viability=first["viability"].to_numpy()), "a copy"),
        (lambda day, _: day.query("conc1 > 0 and conc2 > 0"), "skipped"),
        (lambda day, _: day.query("conc2 in (0, 9)"), "judged against bliss"),
    ],
)
def test_unusable_experiment_is_excluded_with_a_reason(day_table, modify_day, reason):
    first, second, third = (day for _, day in day_table.groupby("experiment"))
    result = analyze_serially(pd.concat([first, second, modify_day(third, first)]))
    assert result.pooled["experiments"].tolist() == [2]
    assert reason in result.pooled["notes"][0]
    assert reason in str(result)


def test_experiments_with_no_shared_doses_are_reported(day_table):
    table = day_table[day_table["experiment"] != "day 03"]
    result = analyze_serially(
        table.assign(conc1=table["conc1"] * np.where(table.index < 72, 1000, 1))
    )
    assert result.pooled["p_value"].isna().all()
    assert "no doses in common" in str(result)
    assert "no doses in common" in result.report()


def test_blocks_of_one_experiment_count_once(day_table):
    plates = day_table.assign(block_id=day_table["experiment"]).replace(
        {"experiment": {"day 02": "day 01"}}
    )
    assert analyze_serially(plates).pooled["experiments"].tolist() == [2]
    assert analyze_serially(plates.assign(experiment="day 01")).pooled.empty


def test_blocks_with_unknown_drugs_or_different_times_are_not_pooled(day_table):
    unnamed = day_table.drop(columns=["drug1", "drug2"])
    assert analyze_serially(unnamed.rename(columns={"experiment": "block_id"})).pooled.empty
    assert analyze_serially(day_table.rename(columns={"experiment": "time"})).pooled.empty
    assert analyze_serially(day_table, experiment="none").pooled.empty
    assert len(analyze_serially(unnamed.assign(block_id=day_table["experiment"])).pooled) == 1


def test_null_experiments_with_day_effects_give_no_hits(public_data):
    result = analyze_serially(public_data / "faults" / "analysis" / "days_x40.csv", block="none")
    assert result.pooled["experiments"].tolist() == [3] * 40
    assert not result.pooled["hit"].any()
    assert result.pooled["verdict"].isin(DEPARTURE_VERDICTS).sum() <= 4


def test_copies_are_flagged_in_a_real_screen(public_data):
    table = pd.read_csv(public_data / "plates" / "decrease_192.csv")
    summary = analyze_serially(table[table["PairIndex"].isin([21, 22, 23, 123, 124])]).summary
    assert set(summary["block"][summary["flags"].str.contains("copied-block")]) == {"22", "124"}


def test_coarse_readings_that_coincide_are_not_copies(day_table):
    blocks = list(synkit.read(day_table).blocks)
    counts = attrs.evolve(blocks[0], response=(blocks[0].response / 50).round() * 50)

    assert find_copies([counts, counts]) == []
    assert find_copies([blocks[0], blocks[1], blocks[0]]) == [[0, 2]]


def test_method_without_a_test_gives_an_estimate_and_no_verdict(day_table):
    table = day_table.assign(
        viability=day_table["viability"].clip(2, 98).where(day_table.eval("conc1 + conc2 > 0"), 100)
    )
    result = analyze_serially(table, method="kong-lee", resamples=50)
    row = result.pooled.iloc[0]
    assert row["synergy_lower"] < row["synergy"] < row["synergy_upper"]
    assert row[["verdict", "p_value", "hit", "finding"]].isna().all()
    assert "pooled over 3 experiments" in str(result)
    assert "Pooled over 3 experiments" in result.report()


def test_index_is_pooled_as_a_ratio(day_table):
    result = analyze_serially(day_table, method="fici")
    row = result.pooled.iloc[0]
    assert row["fici"] == pytest.approx(stats.gmean(result.summary["fici"]))
    assert np.isnan(row["synergy"])
    assert "pooled over 3 experiments" in str(result)
    assert "Pooled parameters" in result.report()


def test_contrast_finds_the_selective_pair(contrast_result):
    top, *other_rows = contrast_result.contrasts.to_dict("records")
    assert (top["drug1"], top["sample"], top["against"]) == ("A00000", "tumour", "normal")
    assert top["lower"] < 18 < top["upper"]
    assert (top["hit"], top["basis"]) == (True, "repeats")
    assert not any(row["hit"] for row in other_rows)
    pooled = contrast_result.pooled.set_index(["drug1", "sample"]).loc["A00000"]
    for name, column in {"difference": "synergy", "effect_difference": "effect"}.items():
        assert top[name] == pytest.approx(pooled.at["tumour", column] - pooled.at["normal", column])
    points = contrast_result.contrast_points
    assert points["hit"][points["pool"] == top["pool"]].sum() > 5
    assert "They rest on repeats" in str(contrast_result)


def test_contrast_of_single_experiments_uses_shared_doses_and_is_labelled(cell_line_table):
    table = cell_line_table.query(
        "experiment == 'day 01' and (cell_line == 'normal' or conc1 < 81)"
    )
    result = analyze_serially(
        table.query("drug1 != 'A00004' or cell_line == 'tumour'"), against="NORMAL"
    )
    contrasts = result.contrasts.dropna(subset="difference")
    assert (
        contrasts[["basis", "combinations"]].to_numpy().tolist() == [["single experiments", 20]] * 4
    )
    assert result.pooled.empty
    assert "rest on single experiments" in str(result)
    assert "not analysed in normal" in str(result)
    assert "Contrasts against normal" in result.report()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "nromal"}, "Did you mean 'normal'"),
        ({"against": "normal", "method": "fici"}, "fits none"),
        ({"against": "normal", "sample": "none"}, "names none"),
    ],
)
def test_invalid_contrast_is_rejected(cell_line_table, options, message):
    with pytest.raises(synkit.InputError, match=message):
        analyze_serially(cell_line_table, **options)


def test_pair_summary_aggregates_across_samples(contrast_result):
    top = contrast_result.pair_summary.iloc[0]
    values = contrast_result.pooled.query("drug1 == 'A00000'")["synergy"]
    assert (top["synergy"], top["sample_sd"]) == pytest.approx((values.mean(), values.std()))
    assert top["synergy_lower"] < 0  # one line of two says little of all lines
    null = contrast_result.pair_summary.iloc[1:]
    assert ((null["synergy_lower"] < 0) & (null["synergy_upper"] > 0)).all()
    assert (top["samples"], top["synergy_hits"], top["highest_sample"]) == (2, 1, "tumour")


def test_save_and_load_preserve_all_tables(contrast_result, tmp_path):
    contrast_result.save(tmp_path, report=False)
    loaded = synkit.load(tmp_path)
    assert_same_tables(loaded, contrast_result)
    assert str(loaded) == str(contrast_result)
    assert loaded.summary["repeat"].notna().all()
    block = loaded.summary["block"][0]
    pd.testing.assert_frame_equal(
        loaded.predict([1, 1], block), contrast_result.predict([1, 1], block)
    )


def test_load_rejects_an_edit_that_breaks_the_report(pooled, tmp_path):
    pooled.save(tmp_path, report=False)
    file = tmp_path / "pooled_points.csv"
    pd.read_csv(file).assign(dose1=np.nan).to_csv(file, index=False)
    with pytest.raises(synkit.InputError, match=r"pooled_points\.csv\) has changed"):
        synkit.load(tmp_path)


def test_command_writes_the_contrast_tables(run, cell_line_table, contrast_result, tmp_path):
    cell_line_table.to_csv(tmp_path / "lines.csv", index=False)
    process = run(
        "analyze", tmp_path / "lines.csv", "--against", "normal", "--out", tmp_path, "--no-report"
    )
    assert process.stdout.startswith("Pooled over 2 experiments: 1 hit in 10 combinations")
    written = pd.read_csv(tmp_path / "contrasts.csv")
    np.testing.assert_allclose(written["difference"], contrast_result.contrasts["difference"])


@pytest.mark.parametrize("first_against", ["normal", None])
def test_resumed_run_gives_the_same_tables(
    cell_line_table, contrast_result, tmp_path, monkeypatch, first_against
):
    """This holds even if the interrupted run shared other doses between its blocks."""
    monkeypatch.setattr(screen, "BATCH_BLOCKS", 3)
    table = cell_line_table if first_against else cell_line_table.query("experiment == 'day 01'")

    def interrupt_at_nine_blocks(_, done_count, __):
        if done_count >= 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analyze_serially(
            table, against=first_against, checkpoint=tmp_path, progress=interrupt_at_nine_blocks
        )
    counts = []
    result = analyze_serially(
        cell_line_table,
        against="normal",
        checkpoint=tmp_path,
        progress=lambda *arguments: counts.append(arguments[1]),
    )
    assert counts[0] == (9 if first_against else 0)
    assert_same_tables(result, contrast_result)


@pytest.mark.parametrize(
    "name",
    ["agreement", "contrast_ranking", "pooled_ranking", "sample_heat_map", *SINGLE_POOL_PLOTS],
)
def test_plot_draws_on_the_supplied_axes(contrast_result, name):
    ax, needs_pool = Figure().add_subplot(), name in SINGLE_POOL_PLOTS
    options = {"pool": "A00000 + B (tumour)"} if needs_pool else {}
    assert getattr(plots, name)(contrast_result, ax, **options) is ax
    assert ax.has_data()
    if needs_pool:
        with pytest.raises(synkit.InputError, match="Set `pool`"):
            getattr(plots, name)(contrast_result)


def test_heat_map_is_orange_at_the_hit(contrast_result):
    ax = plots.sample_heat_map(contrast_result)
    ((column, row),) = ax.lines[-1].get_xydata().astype(int)
    assert ax.get_xticklabels()[column].get_text() == "tumour"
    assert ax.get_yticklabels()[row].get_text() == "A00000 + B"
    red, _, blue, _ = ax.collections[0].get_facecolor()[2 * row + column]
    assert red > blue + 0.3
