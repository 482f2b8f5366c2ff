"""Joining a layout to readings: pairing plates, selecting a readout, and missing wells."""

import itertools

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError, SynkitWarning

pytestmark = pytest.mark.filterwarnings("error::synkit.SynkitWarning")

DOSES = np.array(list(itertools.product([0, 1, 3, 9], repeat=2)), dtype=float)
VIABILITY = 1 / (1 + DOSES[:, 0] / 2) / (1 + DOSES[:, 1] / 5)
WELLS = [f"{row}{column:02}" for row in "ABCD" for column in range(1, 5)]
MAP = pd.DataFrame({"well": WELLS, "A": DOSES[:, 0], "B": DOSES[:, 1]})
NUMBERS = (1, 2, 10)
LAYOUT = pd.concat(MAP.assign(plate=number) for number in NUMBERS)


def compute_signal(number):
    """Each plate has a gain and a potency of its own."""
    return 1000 * number * VIABILITY ** (1 / number)


def make_frame(number):
    return pd.DataFrame(
        compute_signal(number).reshape(4, 4), index=list("ABCD"), columns=range(1, 5)
    )


def format_grid(number, title=""):
    return f"Plate type: 24 wells\n{title}\n\n{make_frame(number).to_csv()}\nDone\n"


def make_list(number):
    return pd.DataFrame({"plate": number, "well": WELLS, "value": compute_signal(number)})


@pytest.fixture
def write(tmp_path):
    def write(texts):
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        return [tmp_path / name for name in texts]

    return write


def assert_paired(experiment):
    (block,) = experiment.blocks
    expected = np.column_stack([VIABILITY ** (1 / number) for number in NUMBERS]).ravel()
    np.testing.assert_allclose(block.response, expected, rtol=1e-9)


@pytest.mark.parametrize(
    "texts",
    [
        {f"day3_plate{n}.csv": format_grid(n, "Plate 1") for n in (1, 10, 2)},
        {f"run7_{n}.csv": format_grid(n) for n in (1, 10, 2)},
        {"all.csv": "".join(format_grid(n, f"Plate: {n}") for n in (10, 1, 2))},
        {"list.csv": pd.concat(map(make_list, (10, 2, 1))).to_csv(index=False)},
        {
            f"{n}.txt": make_list(n).iloc[:, 1:].to_csv(index=False, header=False)
            for n in (2, 10, 1)
        },
    ],
    ids=lambda texts: next(iter(texts)),
)
def test_plates_are_paired_by_name(texts, write):
    experiment = synkit.read(LAYOUT, readings=write(texts))
    assert_paired(experiment)
    assert len(experiment.inputs) == len(texts)


def test_barcode_overrides_file_name_and_unused_plates_warn(write):
    layout = LAYOUT.assign(plate="X" + LAYOUT["plate"].astype(str))
    files = write({"X1.csv": "".join(format_grid(n, f"Barcode: X{n}") for n in (10, 7, 1, 2))})
    with pytest.warns(SynkitWarning, match="lacks 1 plate of the readings: X7"):
        assert_paired(synkit.read(layout, readings=files))


def test_stack_position_does_not_pair_barcoded_plates(write):
    text = "Plate information\nPlate,Barcode\n{0},X{0}a\n\n{1}\n"
    files = write({"all.csv": "".join(text.format(n, make_frame(n).to_csv()) for n in (2, 10, 1))})
    with pytest.raises(InputError, match=r"\(X2a, X10a and X1a\) that cannot be paired"):
        synkit.read(LAYOUT, readings=files)


def test_unnamed_files_need_plate_order(write):
    files = write({"a.csv": format_grid(2), "b.csv": format_grid(10), "c.csv": format_grid(1)})
    with pytest.raises(InputError, match=r"cannot be paired.*`plate_order`"):
        synkit.read(LAYOUT, readings=files)
    assert_paired(synkit.read(LAYOUT, readings=files, plate_order="2,10,1"))
    assert_paired(synkit.read(LAYOUT, readings=files[:1] + files, plate_order="none,2,10,1"))
    for plate_order, cause in (("2,2,1", "name each plate"), ("2,3,1", "has no plate '3'")):
        with pytest.raises(InputError, match=cause):
            synkit.read(LAYOUT, readings=files, plate_order=plate_order)


@pytest.mark.parametrize("template", ["Barcode: 000{}", "Barcode: {}", "Plate ID,0{}"])
def test_barcodes_match_without_leading_zeros(template, write):
    layout = LAYOUT.assign(plate=LAYOUT["plate"] + 36314700)
    text = "".join(format_grid(n, template.format(n + 36314700)) for n in (10, 1, 2))
    assert_paired(synkit.read(layout, readings=write({"all.csv": text})))


@pytest.mark.parametrize(
    ("plate", "file_name", "title", "is_conflict"),
    [
        ("2", "plate_1.csv", "", True),
        ("P2", "day3 plate 1.csv", "", True),
        ("2", "export.csv", "Plate 3", True),
        ("BC002", "BC001.csv", "", True),
        ("BC002", "export.csv", "Barcode: XY9", True),
        ("2", "plate_2.csv", "Plate 1", False),
        ("2", "20260105.csv", "Plate 1", False),
        ("BC002", "BC001.csv", "Barcode: BC002", False),
    ],
)
def test_single_export_must_not_name_another_plate(plate, file_name, title, is_conflict, write):
    layout, options = (
        MAP.assign(plate=plate),
        {"readings": write({file_name: format_grid(1, title)})},
    )
    if is_conflict:
        with pytest.raises(InputError, match=f'`plate_order="{plate}"`'):
            synkit.read(layout, **options)
        options["plate_order"] = plate
    np.testing.assert_allclose(synkit.read(layout, **options).blocks[0].response, VIABILITY)


@pytest.mark.parametrize("names", [("HeLa", "MCF7", "A549"), ("H2122-2", "H358-10", "H358-1")])
def test_sheets_with_unrelated_names_are_not_taken_in_order(names, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, number in zip(names, NUMBERS, strict=True):
            make_frame(number).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match=rf"\({names[0]}, .* cannot be paired"):
        synkit.read(LAYOUT, readings=path)
    named = LAYOUT.assign(plate=LAYOUT["plate"].map(dict(zip(NUMBERS, names, strict=True))))
    assert len(synkit.read(named, readings=path).blocks[0].response) == 48


@pytest.mark.parametrize(
    "texts",
    [
        {"a.csv": format_grid(1), "b.csv": format_grid(2)},
        {"a.csv": format_grid(1) + format_grid(2) + format_grid(10) + format_grid(10)},
        {
            "plate1.csv": format_grid(1, "Plate 2"),
            "plate2.csv": format_grid(2, "Plate 1"),
            "c": format_grid(10),
        },
        {"plate1.csv": format_grid(1), "plate10.csv": format_grid(10), "other.csv": format_grid(2)},
        {"a.csv": format_grid(1, "HeLa") + format_grid(2, "MCF7") + format_grid(10, "A549")},
    ],
    ids=lambda texts: "+".join(texts),
)
def test_unpairable_exports_are_rejected(texts, write):
    with pytest.raises(InputError, match=r"has 3 plates .* cannot be paired"):
        synkit.read(LAYOUT, readings=write(texts))


def test_one_map_serves_many_plates(write):
    files = write({f"run{n}.csv": format_grid(n) for n in NUMBERS})
    assert_paired(experiment := synkit.read(MAP, readings=files))
    assert "Replicate plates of one layout: run1, run2 and run10" in experiment.describe()
    blocks = synkit.read(MAP, readings=files, sample="plate").blocks
    assert [block.sample for block in blocks] == ["run1", "run2", "run10"]
    np.testing.assert_allclose(blocks[1].scale.to_fraction(blocks[1].response), VIABILITY**0.5)


@pytest.mark.parametrize("names", [("HeLa", "MCF7", "A549"), ("H358-1", "H1299-1", "H2122-1")])
def test_differently_named_plates_of_one_map_are_not_pooled(names, write):
    files = write({f"{name}.csv": format_grid(n) for name, n in zip(names, NUMBERS, strict=True)})
    with pytest.raises(InputError, match='`sample="plate"` for different samples'):
        synkit.read(MAP, readings=files)
    assert len(synkit.read(MAP, readings=files, plate="plate").blocks[0].response) == 48


def test_wells_without_readings_are_reported(write):
    with pytest.warns(SynkitWarning, match=r"no reading: 5 wells \(B4 and D1–D4\)"):
        experiment = synkit.read(MAP, readings=make_list(1).drop([7, 12, 13, 14, 15]))
    assert experiment.missing == 5
    assert "B4 and D1–D4" in str(experiment)
    unused = MAP.assign(role=["control", *[""] * 14, "empty"])
    assert synkit.read(unused, readings=make_list(1)[:15]).missing == 0
    with pytest.raises(InputError, match=r"no reading of any well.*It holds H1–H4"):
        synkit.read(MAP, readings=make_list(1)[:4].assign(well=["H1", "H2", "H3", "H4"]))


def test_readings_without_a_layout_entry_are_tabulated():
    excluded_wells = synkit.read(MAP[:-1], readings=make_list(1)).excluded_wells
    assert excluded_wells[["well", "row"]].values.tolist() == [["D4", 17]]


def test_a_filled_sheet_serves_as_readings():
    (block,) = synkit.read(MAP, readings=MAP.assign(response=compute_signal(1))).blocks
    np.testing.assert_allclose(block.response, compute_signal(1))


def test_a_saturated_well_is_named_and_left_out(write):
    files = write({"a.csv": format_grid(1).replace("\nB,666.6666666666666", "\nB,OVRFLW")})
    with pytest.warns(SynkitWarning, match=r"saturated reading \(OVRFLW\): 1 well \(B1\)"):
        (block,) = synkit.read(MAP, readings=files).blocks
    np.testing.assert_allclose(block.response, np.delete(compute_signal(1), 4))


def test_one_of_two_readouts_must_be_chosen(write):
    files = write({"a.csv": f"570 nm\n{make_frame(1).to_csv()}\n690 nm\n{make_frame(2).to_csv()}"})
    with pytest.raises(
        InputError, match=r"2 readouts: '570 nm' and '690 nm'. Choose with `readout`"
    ):
        synkit.read(MAP, readings=files)
    with pytest.raises(InputError, match="no one readout called 'nm'"):
        synkit.read(MAP, readings=files, readout="nm")
    for readout in ("690 NM", "690", "2"):
        experiment = synkit.read(MAP, readings=files, readout=readout)
        np.testing.assert_allclose(experiment.blocks[0].response, compute_signal(2))
        assert "Readout: 690 nm" in experiment.describe()


def test_measured_readout_is_preferred_to_calculated(write):
    text = f"Test name: T\nBlank corrected (570)\n{make_frame(2).to_csv()}\nRaw Data (570)\n"
    experiment = synkit.read(MAP, readings=write({"a.csv": text + make_frame(1).to_csv()}))
    np.testing.assert_allclose(experiment.blocks[0].response, compute_signal(1))
    assert "Readout: Raw Data (570)" in experiment.describe()


@pytest.mark.parametrize(
    ("layout", "export", "options"),
    [
        ("layout_Aa.csv", "rows_Aa.csv", {}),
        ("layout.csv", "rows_Aa.csv", {}),
        ("layout.csv", "midnote.csv", {}),
        ("layout.csv", "grid_thousands_points.csv", {}),
        ("layout.csv", "gen5_tworead.txt", {"readout": "570"}),
    ],
)
def test_irregular_grids_match_plain_grid(layout, export, options, public_data):
    directory = public_data / "faults" / "files"
    plain = pd.read_csv(directory / "grid.csv", skiprows=1, index_col=0).to_numpy().ravel()
    (block,) = synkit.read(directory / layout, readings=directory / export, **options).blocks
    assert block.response.tolist() == plain[block.positions @ [12, 1]].tolist()
    assert len(block.response) == 96


def test_a_plate_that_is_mostly_saturated_is_refused():
    readings = make_list(1).assign(value=[x if x < 300 else "OVRFLW" for x in compute_signal(1)])
    with pytest.raises(InputError, match=r"9 of the 16 wells in use.* are saturated"):
        synkit.read(MAP, readings=readings)
