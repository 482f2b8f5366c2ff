"""Ordinary files that are easy to misread, each with its right answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError

FILES = Path(__file__).parents[1] / "data" / "faulty_files"


def summary(data, **options):
    source = FILES / f"{data}.csv" if isinstance(data, str) else data
    return synkit.analyze(source, resamples=199, jobs=1, **options).summary


def block(name, **options):
    (found,) = synkit.read(FILES / f"{name}.csv", **options).blocks
    return found


@pytest.mark.parametrize(
    ("name", "bliss"), [("od_085", 4.2), ("od_matrix", 0), ("nci_growth", -3.9)]
)
def test_bliss_is_measured_on_the_right_span(name, bliss):
    assert summary(name).bliss[0] == pytest.approx(bliss, abs=0.2)


def test_one_experiment_at_three_densities_gives_one_answer():
    found = summary("od_three_lines")
    assert found.verdict.nunique() == 1
    np.testing.assert_allclose(found.bliss, 4.2, atol=0.1)


def test_weak_percentages_stay_percentages():
    assert block("weak_inhibition").scale.full_effect == 100
    assert abs(summary("weak_inhibition").synergy[0]) < 2


def test_a_token_dose_marks_the_control():
    assert summary("token_dose").css[0] == pytest.approx(69.9, abs=0.1)
    assert "Doses taken as 0: 1e-09" in str(synkit.read(FILES / "token_dose.csv"))


def test_counts_agree_with_their_percentages():
    counts, percent = block("dead_of_10"), block("dead_as_percent")
    np.testing.assert_allclose(*(b.scale.to_fraction(b.response) for b in (counts, percent)))
    assert set(counts.totals) == {10}


def test_unequal_totals_are_no_interaction():
    assert summary("unequal_totals").verdict[0] in ("additive", "inconclusive")


def test_two_conditions_are_two_blocks():
    blocks = synkit.read(FILES / "two_conditions.csv").blocks
    assert [(b.condition, len(b.response)) for b in blocks] == [("food 1", 33), ("food 100", 25)]


def test_a_condition_that_lacks_single_drugs_is_asked_about():
    table = pd.read_csv(FILES / "two_conditions.csv").query("food == 1 or insecticide > 0")
    with pytest.raises(InputError, match="some of the values of 'food'"):
        synkit.read(table)


def test_a_second_readout_is_no_drug():
    table = pd.read_csv(FILES / "dead_of_10.csv").eval("mortality = 10 * dead")
    for response in ("dead", "mortality"):
        assert synkit.read(table, response=response).blocks[0].drugs == ("copper", "zinc")


@pytest.mark.parametrize("name", ["enc_cp1252", "enc_utf-16"])
def test_windows_text(name):
    assert block(name).units == ("µM", "µM")


def test_windows_text_may_start_with_a_quote(tmp_path):
    content = (FILES / "enc_cp1252.csv").read_bytes().replace(b"drug1", b'"drug1"')
    (tmp_path / "quoted.csv").write_bytes(content)
    assert synkit.read(tmp_path / "quoted.csv").blocks[0].units == ("µM", "µM")


@pytest.mark.parametrize("drug", ["β-lapachone", "5-FU/β ≤", "顺铂"])
@pytest.mark.parametrize("suffix", [".csv", ".csv.gz"])
def test_short_utf8_is_not_taken_for_windows_text(tmp_path, drug, suffix):
    table = {drug: [0, 1, 0, 1], "B (μM)": [0, 0, 1, 1], "viability": [100, 70, 60, 30]}
    pd.DataFrame(table).to_csv(path := tmp_path / f"data{suffix}", index=False)
    assert synkit.read(path).blocks[0].drugs == (drug, "B")


def test_combenefit(tmp_path):
    found = block("combenefit")
    assert (found.name, found.drugs, found.units) == ("BT-20", ("AKT", "ADAM17"), ("µM", "µM"))
    assert found.response[(found.doses == [0.1, 3]).all(axis=1)].tolist() == [20]
    text = (FILES / "combenefit.csv").read_text()
    (tmp_path / "two.csv").write_text(text + text.replace("AKT", "MEK").replace("BT-20", "T47D"))
    blocks = synkit.read(tmp_path / "two.csv").blocks
    assert [(b.name, b.drugs[0]) for b in blocks] == [("BT-20", "AKT"), ("T47D", "MEK")]


def test_axis_titles_name_the_drugs(tmp_path):
    assert block("axis_titles").drugs == ("ampicillin", "gentamicin")
    table = pd.read_csv(FILES / "od_085.csv").rename(columns={"conc1": "X (nM)", "conc2": "Z"})
    pivot = table.pivot(index="X (nM)", columns="Z", values="response")
    (found,) = synkit.read(pivot).blocks
    assert (found.drugs, found.units) == (("X", "Z"), ("nM", ""))


@pytest.mark.parametrize(
    "name",
    [
        "type",
        "wells",
        "time",
        "day",
        "cell",
        "line",
        "batch",
        "total",
        "n",
        "id",
        "content",
        "mean",
        "unit",
        "T0",
        "blank",
        "viability",
        "rep1",
        "drug1",
        "dose",
        "ratio",
        "date",
        "exp",
        "block",
        "strain",
        "position",
    ],
)
def test_a_layouts_drug_may_have_any_name(name):
    table = pd.read_csv(FILES / "drug_type.csv").rename(columns={"type": name})
    (found,) = synkit.read(table).blocks
    assert found.drugs == (name, "B", "C")


def test_controls_with_no_cells_are_no_baseline():
    table = pd.read_csv(FILES / "control_row_empty.csv")
    good = pd.read_csv(FILES / "token_dose.csv").replace(1e-9, 0).assign(drug2="C")
    screen = pd.concat([good.assign(block=1), good.assign(block=2), table.assign(block=3)])
    for data in (
        table,
        screen,
        screen.assign(plate=screen.block),
        screen.eval("viability = 70 * viability"),
    ):
        (skipped,) = synkit.read(data).skipped
        assert "hold no cells" in skipped.reason
    with pytest.raises(InputError, match="hold no cells"):
        summary("control_row_empty")


def test_our_own_workbook_of_plates_is_one_table():
    from synkit.io.doses import read_doses

    folder = FILES.parent / "release" / "design"
    with pytest.warns(synkit.SynkitWarning, match="'Source wells'"):
        doses = read_doses(folder / "plates.xlsx", ["MEKi", "BCL2i"])
    np.testing.assert_array_equal(doses, read_doses(folder / "plates.csv", ["MEKi", "BCL2i"]))


def test_almanac_needs_no_option(public_data):
    file = public_data / "real" / "almanac.csv"
    experiment, table = synkit.read(file), pd.read_csv(file)
    assert (len(experiment.blocks), experiment.skipped) == (152, ())
    for found in experiment.blocks:
        assert (len(found.response), found.scale.full_effect) == (15, -100)
        assert table.PLATE[found.rows - 2].nunique() == 1


@pytest.mark.parametrize(
    ("name", "blocks"),
    [("daphnia.csv", 2), ("cacace_shams.csv", 69), ("musyc_8_lines.csv.gz", 128)],
)
def test_real_files_need_no_option(public_data, name, blocks):
    experiment = synkit.read(public_data / "real" / name)
    assert (len(experiment.blocks), experiment.skipped) == (blocks, ())
