"""Synthetic exports and layouts that are easily misread."""

import shutil

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError
from tests.support.paths import ROOT

DIRECTORY = ROOT / "tests" / "data" / "faulty_plates"

pytestmark = pytest.mark.filterwarnings("error::synkit.SynkitWarning")


@pytest.fixture(autouse=True)
def _change_directory(monkeypatch):
    monkeypatch.chdir(DIRECTORY)


def get_mean_viability(block, doses):
    return block.scale.to_fraction(block.response[(block.doses == doses).all(axis=1)]).mean()


@pytest.mark.parametrize(
    ("layout", "readings"),
    [
        ("barcode_layout.csv", ["barcode_readings.csv"]),
        ("kaleido_layout.csv", ["kaleido_first.csv", "kaleido_second.csv"]),
    ],
)
def test_plates_are_paired_by_barcode(layout, readings):
    blocks = {block.sample: block for block in synkit.read(layout, readings=readings).blocks}
    # The sensitive line has an IC50 of 30, and the other of 300.
    assert get_mean_viability(blocks["sens"], [30, 0]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("layout", "readings", "message"),
    [
        ("round2_plates.csv", "plate_1.csv", "plate '2', but .* is named 'plate_1'"),
        ("layout_96.csv", "readings_384.csv", "96 wells, but .* a plate of 384"),
        ("joined_rounds.csv", None, "row 26: well B2 appears twice on plate 1"),
        ("plate_layout.csv", "plate_turned.csv", 'turned by 180°.*`orientation="rotated"`'),
        ("d300e_no_backfill.tdd", "d300e_readings.csv", "no untreated wells.*`controls`"),
    ],
)
def test_mismatched_plate_is_a_question(layout, readings, message):
    with pytest.raises(InputError, match=message):
        synkit.read(layout, readings=readings)


def test_wrong_plate_is_detected_without_its_name(tmp_path):
    readings = shutil.copy("plate_1.csv", tmp_path / "export.csv")
    with pytest.raises(InputError, match=r"the controls .* read like empty wells"):
        synkit.read("round2_plates.csv", readings=readings, direction="decreasing")


def test_larger_layout_than_export_is_a_question():
    layout = pd.read_csv("layout_96.csv").replace({"well": {"H8": "P24"}})
    with pytest.raises(InputError, match=r"384 wells, but .* a plate of 96"):
        synkit.read(layout, readings="plate_upright.csv")


def test_corner_of_an_otherwise_empty_plate_is_read():
    readings = pd.read_csv("readings_384.csv", index_col=0)
    expected = readings.to_numpy()[:8, :8].ravel()
    readings.iloc[8:] = readings.iloc[:, 8:] = 310
    experiment = synkit.read("layout_96.csv", readings=readings)
    assert sorted(experiment.blocks[0].response) == sorted(expected)
    assert "no entry in the layout: 320 wells" in str(experiment)


def test_rounds_are_read_once_their_plates_differ():
    (expected,) = synkit.read("joined_rounds_ok.csv").blocks
    wells = pd.read_csv("joined_rounds.csv").assign(round=pd.read_csv("joined_rounds_ok.csv").plate)
    (block,) = synkit.read(wells, plate="round,plate").blocks
    np.testing.assert_allclose(block.response, expected.response)


def test_rotated_plate_reads_as_the_upright_one():
    (expected,) = synkit.read("plate_layout.csv", readings="plate_upright.csv").blocks
    (block,) = synkit.read(
        "plate_layout.csv", readings="plate_turned.csv", orientation="rotated"
    ).blocks
    assert block.response.tolist() == expected.response.tolist()


def test_named_controls_normalise_each_plate():
    options = {"readings": "d300e_readings.csv", "controls": "A12-H12"}
    (block,) = synkit.read("d300e_no_backfill.tdd", **options).blocks
    expected = pd.read_csv("d300e_readings.csv").query("well.str[1:] == '12'")
    expected = expected["RLU"] / expected.groupby("plate")["RLU"].transform("mean")
    assert sorted(block.response[~block.doses.any(axis=1)]) == pytest.approx(sorted(expected))
    (block,) = synkit.read("d300e_no_backfill.tdd", **options | {"controls": "none"}).blocks
    assert len(block.response) == 91


@pytest.mark.parametrize("name", ["gen5_small_counts.txt", "gen5_small_counts_refused.txt"])
def test_small_counts_are_not_column_numbers(name):
    lines = pd.read_csv(name, sep="\t", skiprows=6, header=None)
    table = synkit.read_plates(name)
    for readout, expected in lines.groupby(13):
        values = table.loc[table["readout"] == readout, "value"]
        assert values.tolist() == expected.loc[:, 1:12].to_numpy().ravel().tolist()
    assert len(table) == 192


@pytest.mark.parametrize(
    ("name", "plate", "first", "last"),
    [
        ("skanit.xlsx", "Plate 1", 1.0341, 0.0523),
        ("glomax.csv", "1", 1.04, 0.0547),
        ("magellan.xlsx", "PLATE008", 1.0356, 0.0475),
    ],
)
def test_export_is_one_plate_of_96_wells(name, plate, first, last):
    table = synkit.read_plates(name)
    assert table["plate"].tolist() == [plate] * 96
    assert table.set_index("well")["value"][["A1", "H12"]].tolist() == [first, last]


def test_misspelled_ubiquitination_does_not_activate():
    with pytest.warns(synkit.SynkitWarning, match="never read as activations|no signed path"):
        response = synkit.network_response("ubiquination.toml")([[100, 0]])
    assert response == pytest.approx([1])


def test_low_dead_volume_wells_keep_their_minimum_with_25_nl_droplets():
    design = pd.DataFrame({"MEKi": [300, 3000], "PI3Ki": [3000, 300], "BCL2i": 0})
    sources = synkit.lay_out_plates(
        "echo_study.toml", design, plate_size=384, dispenser="echo:droplet=25,source=384LDV"
    ).source_plate
    assert (sources["fill_ul"] - sources["drawn_ul"]).min() >= 3.75
    assert sources["fill_ul"].max() <= 12
