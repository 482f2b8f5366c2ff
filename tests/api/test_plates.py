import html
import io
import re
import zipfile
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest

from synkit import read_layout
from synkit.api.plates.lay_out import lay_out_plates
from synkit.api.study import Drug, Study
from synkit.models.plates import PlateSettings
from synkit.runtime.errors import InputError, SynkitWarning

NAMES = ["=1+1", "<b>x</b>", "5-FU/β"]
DOSES = [0, 0.003, 0.07, 1.3, 9]


@pytest.fixture
def study():
    drugs = [Drug(name, DOSES, "uM", stock="10 mM") for name in NAMES]
    return Study(drugs).with_model(replicates=3).with_constraints(max_solvent_percent=0.3)


@pytest.fixture
def design():
    return pd.DataFrame(np.random.default_rng(1).choice(DOSES, (60, 3)), columns=NAMES)


def simulate_transfers(result):
    """Return each well's doses and solvent volume, and the volume left in each source well."""
    sources = result.source_plate.set_index(["plate", "well"])
    transfers = result.pick_list.join(sources, on=["Source Plate Name", "Source Well"])
    transfers["dose"] = (
        transfers["Transfer Volume"]
        * transfers["concentration"]
        / (1000 * result.plate.well_volume_ul)
    )
    wells = ["Destination Plate Name", "Destination Well"]
    doses = transfers.pivot_table("dose", wells, "content", "sum", fill_value=0)
    withdrawn_ul = (
        transfers.groupby(["Source Plate Name", "Source Well"])["Transfer Volume"].sum() / 1000
    )
    remaining_ul = sources["fill_ul"] - withdrawn_ul.rename_axis(["plate", "well"])
    return doses, transfers.groupby(wells)["Transfer Volume"].sum(), remaining_ul


@pytest.mark.parametrize(("size", "volume"), [(96, None), (384, 37.0), (1536, 8.0)])
def test_pick_list_delivers_recorded_doses(study, design, size, volume):
    study = attrs.evolve(study, plates=PlateSettings(well_volume_ul=volume, blanks=2))
    result = lay_out_plates(study, design, plate_size=size)
    assert list(result.pick_list) == [
        "Source Plate Name",
        "Source Well",
        "Destination Plate Name",
        "Destination Well",
        "Transfer Volume",
    ]
    assert (result.pick_list["Transfer Volume"] % 2.5 == 0).all()
    assert (result.pick_list["Transfer Volume"] > 0).all()
    doses, solvent, remaining_ul = simulate_transfers(result)
    recorded = result.wells.set_index(["plate", "well"])[NAMES]
    assert doses.loc[recorded.index, NAMES].to_numpy() == pytest.approx(recorded.to_numpy(), 1e-5)
    (solvent_nl,) = solvent.unique()
    assert solvent_nl / (10 * result.plate.well_volume_ul) == pytest.approx(result.solvent_percent)
    assert result.solvent_percent <= 0.3 + 1e-9
    assert (remaining_ul >= 20).all()
    for run, planned in enumerate(design.to_numpy(), start=1):
        well_doses = recorded.to_numpy()[result.maps["label"] == f"Run {run}"]
        assert well_doses == pytest.approx(np.tile(planned, (3, 1)), rel=0.05)


def test_large_volume_is_split_across_source_wells(study, design):
    result = lay_out_plates(study.with_model(replicates=20), design, plate_size=96)
    assert (result.source_plate["content"] == "solvent").sum() > 3
    assert result.source_plate["fill_ul"].max() <= 50
    assert (simulate_transfers(result)[2] >= 20).all()


@pytest.mark.parametrize(
    ("dispenser", "droplet", "min_volume", "max_volume"),
    [
        ("echo", 2.5, 20, 50),
        ("echo:droplet=25", 25, 20, 50),
        ("echo:source=384ldv", 2.5, 2.5, 12),
        ("echo:source=384PP-65,droplet=25", 25, 20, 65),
    ],
)
@pytest.mark.parametrize("stock", ["10 mM", "150 uM"])
def test_volumes_stay_within_labware_limits(
    design, dispenser, droplet, min_volume, max_volume, stock
):
    drugs = [Drug(name, DOSES, "uM", stock=stock) for name in NAMES]
    study = Study(drugs).with_constraints(max_solvent_percent=20)
    result = lay_out_plates(study, design, plate_size=96, dispenser=dispenser)
    volumes = result.pick_list["Transfer Volume"]
    assert (volumes % droplet == 0).all()
    assert 0 < volumes.min() <= volumes.max() <= 10_000
    doses, solvent, remaining_ul = simulate_transfers(result)
    recorded = result.wells.set_index(["plate", "well"])[NAMES]
    assert doses.loc[recorded.index, NAMES].to_numpy() == pytest.approx(recorded.to_numpy(), 1e-5)
    assert solvent.nunique() == 1
    assert remaining_ul.min() >= min_volume
    assert result.source_plate["fill_ul"].max() <= max_volume


@pytest.mark.parametrize("size", [96, 384, 1536])
def test_d300e_protocol_round_trips_doses(study, design, size, tmp_path):
    study = attrs.evolve(study, plates=PlateSettings(dispenser="d300e", blanks=2))
    result = lay_out_plates(study, design, plate_size=size, first_plate=3)
    result.save(tmp_path, report=False)
    assert not (tmp_path / "echo_pick_list.csv").exists()
    parsed_layout = read_layout(tmp_path / "d300e_protocol.hpdd")
    sheet = result.wells.query("role != 'blank'").astype({"plate": str})
    assert (
        parsed_layout[["plate", "well", "role"]].to_numpy().tolist()
        == sheet.iloc[:, :3].to_numpy().tolist()
    )
    np.testing.assert_allclose(parsed_layout[NAMES], sheet[NAMES], rtol=1e-12)
    assert set(parsed_layout.attrs["units"].values()) == {"µM"}


def test_d300e_volumes_stay_within_instrument_range():
    drugs = [
        Drug("small", [0, 0.01, 4, 3000], "nM", stock="10 mM"),
        Drug("large", [0, 0.5, 20], "µM", stock="20 mM"),
        Drug("mAb", [0, 0.1, 10], "µg/mL", stock="5 mg/mL"),
    ]
    design = pd.DataFrame({"small": [3000], "large": [20], "mAb": [10]})
    result = lay_out_plates(Study(drugs), design, plate_size=384, dispenser="d300e")
    root = ElementTree.fromstring(result.files()["d300e_protocol.hpdd"])
    assert root.findtext("MolarityConcentrationUnit") == "µM"
    stocks = {f.get("ID"): float(f.findtext("Concentration")) for f in root.iterfind("Fluids/*")}
    stocks_by_name = {f.findtext("Name"): stocks[f.get("ID")] for f in root.iterfind("Fluids/*")}
    assert (
        stocks_by_name["small"],
        stocks_by_name["small - 1:10000"],
        stocks_by_name["large"],
    ) == (10_000, 1, 20_000)
    well_nl = float(root.findtext(".//AssayVolume"))
    volumes = [
        well_nl * float(f.text) / stocks[f.get("ID")] for f in root.iterfind(".//Well/Fluid")
    ]
    assert 0.013 <= min(volumes) < max(volumes) == pytest.approx(100)
    assert result.delivered["error_percent"].abs().max() <= 5


def test_invalid_dispenser_request_is_rejected(study, design):
    with pytest.raises(InputError, match="holds 32 plates, and this layout has"):
        lay_out_plates(study.with_model(replicates=30), design, plate_size=96, dispenser="d300e")
    with pytest.raises(InputError, match=r"a droplet is 2.5 nL, or 25"):
        lay_out_plates(study, design, plate_size=96, dispenser="echo:droplet=5")
    with pytest.raises(
        InputError, match=r"No dispenser plugin is named 'd30e'. Did you mean 'd300e'"
    ):
        lay_out_plates(study, design, plate_size=96, dispenser="d30e")


@pytest.mark.parametrize(("controls", "expected_controls"), [(2, 6), (11, 11), (40, 40)])
def test_replicates_column_sets_well_counts(controls, expected_controls):
    study = Study([Drug(name, [0, 1, 2, 4]) for name in "AB"]).with_model(replicates=2)
    rows = [[0, 0, controls], [1, 0, 3], [4, 0, 3], [0, 1, 4], [0, 2, 1], [2, 2, 12], [4, 4, 0]]
    design = pd.DataFrame(rows, columns=["A", "B", "replicates"])
    wells = lay_out_plates(study, design, plate_size=96).wells
    expected = {(a, b): n for a, b, n in rows if n} | {(0, 0): expected_controls}
    assert wells.value_counts(["A", "B"]).to_dict() == expected
    assert np.ptp(wells.query("role == 'control'")["plate"].value_counts()) <= 1
    # One dose of B alone gives no curve.
    completed = lay_out_plates(study, design.drop(4), plate_size=96).wells.query("A == 0 and B > 0")
    assert completed["B"].value_counts().to_dict() == {1: 4, 2: 2, 4: 2}
    with pytest.raises(
        InputError, match=r"run 2: '1\.5' in column 'replicates' is not a number of"
    ):
        lay_out_plates(study, design.assign(replicates=[1, 1.5, *[1] * 5]), plate_size=96)


def test_later_round_skips_plated_monotherapy(study, design):
    design = design[(design > 0).sum(axis=1) > 1]
    first = lay_out_plates(study, design[:20], plate_size=96).wells
    second = lay_out_plates(study, design[20:30], plate_size=96, augment=first)
    assert second.wells["role"].value_counts().to_dict() == {"combination": 30, "control": 6}
    assert set(second.wells["plate"]) == {first["plate"].max() + 1}
    assert "Not plated again: 12 single-drug doses" in str(second)


@pytest.mark.parametrize(("size", "is_keyed"), [(96, False), (384, False), (1536, True)])
def test_page_shows_doses_of_each_well(study, design, size, is_keyed):
    result = lay_out_plates(study, design[:3], plate_size=size)
    page = result.report()
    assert "<b>x</b>" not in page
    titles = [html.unescape(title) for title in re.findall(r'<td style=[^>]* title="(.*?)"', page)]
    assert len(titles) == len(result.wells)
    for title, (_, well) in zip(titles, result.wells.iterrows(), strict=True):
        well_doses = " + ".join(f"{name} {well[name]:.4g} uM" for name in NAMES if well[name])
        assert re.fullmatch(
            rf"{well['well']}(, Run \d)?: {re.escape(well_doses or 'control')}", title
        )
    assert page.count("</i>empty") == result.plate_count
    assert ('<ul class="key"' in page) == is_keyed


def test_map_labels_use_design_run_numbers(study, design):
    labels = lay_out_plates(study, design[:2].assign(run=[51, 52]), plate_size=96).maps["label"]
    assert {label for label in labels if label.startswith("Run")} == {"Run 51", "Run 52"}


def test_same_seed_gives_identical_workbook(study, design):
    first, repeated, other_seed = (
        lay_out_plates(study, design, plate_size=96, rng=s) for s in (1, 1, 2)
    )
    assert first.files()["plates.xlsx"] == repeated.files()["plates.xlsx"]
    assert not first.wells.equals(other_seed.wells)


def test_workbook_maps_each_well_without_formulas(study, design):
    result = lay_out_plates(study, design, plate_size=96, first_plate=7)
    workbook = io.BytesIO(result.files()["plates.xlsx"])
    with zipfile.ZipFile(workbook) as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())
    assert list(pd.read_excel(workbook, engine="calamine")) == list(result.wells)
    sheet = pd.read_excel(workbook, "Plate 8", header=None, engine="calamine")
    assert sheet.iloc[11, 0] == "=1+1 (uM)"
    for index, well in result.maps.query("plate == 8").iterrows():
        row, column = "ABCDEFGH".index(well.well[0]), int(well.well[1:])
        assert sheet.iloc[2 + row, column] == well.label
        assert np.nan_to_num(sheet.iloc[13 + row, column]) == result.wells.loc[index, "=1+1"]


def test_excess_solvent_error_names_run(study):
    design = pd.DataFrame([[1.3, 1.3, 0], [9, 9, 9]], columns=NAMES)
    with pytest.raises(InputError, match=r"'Run 2' needs 0.27% solvent.*max_solvent_percent"):
        lay_out_plates(study.with_constraints(max_solvent_percent=0.2), design, plate_size=96)


def test_well_too_small_for_droplets_is_rejected(study):
    design = pd.DataFrame([[0.003, 0.003, 0.003]], columns=NAMES)
    with pytest.raises(InputError, match="well_volume_ul"):
        lay_out_plates(study.with_constraints(max_solvent_percent=0.1), design, plate_size=1536)


def test_drug_without_stock_warns_and_keeps_doses(design):
    study = Study([Drug(NAMES[0], DOSES), *(Drug(n, DOSES, "uM", stock="1 mM") for n in NAMES[1:])])
    with pytest.warns(SynkitWarning) as warnings:
        result = lay_out_plates(study, design, plate_size=384)
    assert "1.8% solvent" in str(warnings[0].message)
    assert "=1+1" in str(warnings[1].message)
    assert set(result.wells[NAMES[0]]) == set(DOSES)


def test_command_writes_plate_sheet_and_never_overwrites_it(run, examples, tmp_path):
    names = [f"A{index}" for index in range(1, 11)]
    design = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (30, 10)) / 4, columns=names)
    design.to_csv(tmp_path / "design.csv", index_label="run")
    command = ["plates", examples / "ten_drugs.toml", tmp_path / "design.csv", "--plate-size", 96]
    outcome = run(*command, "--out", tmp_path, "--no-report")
    assert "158 wells on 3 plates of 96: 60 combination, 80 single, 18 control" in outcome.stdout
    assert not (tmp_path / "echo_pick_list.csv").exists()
    sheet = pd.read_csv(tmp_path / "plates.csv")
    assert list(sheet) == ["plate", "well", "role", *names, "response"]
    assert sheet["response"].isna().all()
    sheet.assign(response=1).to_csv(tmp_path / "plates.csv", index=False)
    assert run(*command, "--out", tmp_path).exit_code == 2
    assert (pd.read_csv(tmp_path / "plates.csv")["response"] == 1).all()


def test_plate_sheet_input_is_not_replicated_again(study, design):
    design = design[design.any(axis=1)].drop_duplicates()
    first = lay_out_plates(study, design, plate_size=96).wells
    repeated = lay_out_plates(study, first, plate_size=384).wells
    assert (repeated["role"] != "control").sum() == (first["role"] != "control").sum()
