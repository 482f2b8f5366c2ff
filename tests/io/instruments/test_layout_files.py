"""Plate-shaped maps, manifests and a D300e's files."""

import itertools

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError, SynkitWarning

MEK = np.tile([0, 1, 10, 100], (3, 1))
PI3K = np.tile([[0], [3], [30]], 4)
WELLS = [f"{row}{column}" for row in "ABC" for column in range(1, 5)]
SIGNAL = 9000 / (1 + MEK / 10) / (1 + PI3K / 30)


def make_frame(cells):
    return pd.DataFrame(np.broadcast_to(cells, (3, 4)), index=list("ABC"), columns=range(1, 5))


def format_grid(title, cells, corner=True):
    text = make_frame(cells).to_csv(index_label=title if corner else "")
    return f"{text}\n" if corner else f"{title}\n{text}\n"


def format_treatment(mek, pi3k):
    parts = [f"MEKi {mek} nM" if mek else "", f"{pi3k / 1000} µM PI3Ki" if pi3k else ""]
    return " + ".join(filter(None, parts)) or "DMSO"


@pytest.fixture
def write(tmp_path):
    def write(text, name="layout.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def assert_doses(layout, pi3k=PI3K):
    assert layout["well"].tolist() == WELLS
    np.testing.assert_allclose(layout["MEKi"], MEK.ravel())
    np.testing.assert_allclose(layout["PI3Ki"], pi3k.ravel())
    assert layout["role"][[0, 1, 5]].tolist() == ["control", "single", "combination"]


MAPS = {
    "corners": format_grid("MEKi (nM)", MEK) + format_grid("PI3Ki (nM)", PI3K),
    "titles": format_grid("MEKi", MEK, corner=False) + format_grid("PI3Ki", PI3K, corner=False),
    "gaps for 0": format_grid("MEKi", MEK)
    + format_grid("PI3Ki", np.where(PI3K, PI3K.astype(str), "")),
    "names and doses": format_grid("drug1", "MEKi")
    + format_grid("conc1", MEK)
    + format_grid("drug2", np.where(PI3K, "PI3Ki", "DMSO"))
    + format_grid("conc2", PI3K)
    + format_grid("unit", "nM"),
    "with a sample": format_grid("MEKi", MEK)
    + format_grid("cell line", "HeLa")
    + format_grid("PI3Ki", PI3K),
    "a table": pd.DataFrame({"well": WELLS, "MEKi": MEK.ravel(), "PI3Ki": PI3K.ravel()}).to_csv(),
}


@pytest.mark.parametrize("form", MAPS)
def test_maps_give_each_wells_doses(form, write):
    assert_doses(synkit.read_layout(write(MAPS[form])))
    readings = write(make_frame(SIGNAL).to_csv(), "readings.csv")
    (block,) = synkit.read(write(MAPS[form]), readings=readings).blocks
    assert block.drugs == ("MEKi", "PI3Ki")
    np.testing.assert_allclose(block.response, 9000 / np.prod(1 + block.doses / [10, 30], axis=1))


@pytest.mark.parametrize("drug", ["Time", "Batch", "Inhibition", "MEKi (old)"])
def test_drug_name_from_a_dispenser_is_not_parsed_as_a_heading(drug, write):
    rows = [["Dispensed well", "Fluid name", "Dispensed concentration"]]
    for well, mek, pi3k in zip(WELLS, MEK.ravel(), PI3K.ravel(), strict=True):
        rows += [[well, drug, mek], [well, "PI3Ki", pi3k]]
    (block,) = synkit.read(write(as_csv(rows)), readings=make_frame(SIGNAL)).blocks
    assert block.drugs == (drug, "PI3Ki")


def test_map_of_treatment_texts(write):
    layout = synkit.read_layout(
        write(make_frame(np.vectorize(format_treatment)(MEK, PI3K)).to_csv())
    )
    assert_doses(layout, PI3K / 1000)
    assert layout.attrs["units"] == {"MEKi": "nM", "PI3Ki": "µM"}


def test_map_of_readings_among_dose_maps(write):
    (block,) = synkit.read(write(MAPS["corners"] + format_grid("Luminescence", SIGNAL))).blocks
    assert sorted(block.response) == pytest.approx(sorted(SIGNAL.ravel()))


def test_maps_of_several_plates_and_of_roles(write):
    roles = np.full((3, 4), "", dtype=object)
    roles[2, 3] = "empty"
    text = f"Plate 1\n{MAPS['corners']}Plate 2\n{MAPS['corners']}{format_grid('role', roles)}"
    layout = synkit.read_layout(write(text))
    assert layout["plate"].tolist() == ["Plate 1"] * 12 + ["Plate 2"] * 12
    assert layout["role"][[11, 23]].tolist() == ["combination", "empty"]


@pytest.mark.parametrize("lettered", [True, False])
def test_a_workbook_may_have_a_sheet_for_each_map(lettered, tmp_path):
    sheets = {"Drug": "MEKi", "Concentration": MEK, "Drug_2": "PI3Ki", "Concentration_2": PI3K}
    with pd.ExcelWriter(tmp_path / "maps.xlsx") as book:
        for name, cells in sheets.items():
            make_frame(cells).to_excel(book, sheet_name=name, index=lettered, header=lettered)
    assert_doses(synkit.read_layout(tmp_path / "maps.xlsx"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAPS["corners"].replace("B,3,3", "B,3,3x"), "row 8: well B2 has '3x' for a dose"),
        (MAPS["corners"].replace("B,3,3", "B,3,-3"), "row 8: '-3.0' is not a dose"),
        (MAPS["corners"].replace("PI3Ki (nM)", "PI3Ki log10(nM)"), "holds logarithms"),
        ("well,log10 conc1,log10 conc2\nA1,0.5,2\nA2,1,3\n", "holds logarithms"),
        (MAPS["corners"].replace("PI3Ki", "MEKi"), "two maps titled"),
        (MAPS["names and doses"].replace("B,3,3", "B,3,"), "well B2 has 'PI3Ki' but no dose"),
        (MAPS["names and doses"].replace("B,PI3Ki", "B,"), "well B1 has a dose but no drug"),
        (make_frame(SIGNAL).to_csv(), "no map of doses.*`readings`"),
        ("Test name: CTG\n" + make_frame(SIGNAL).to_csv(), r"is a plate reader's export \(bmg\)"),
        ("well,drug1,drug2,conc1,conc2\nA1,A,B,1,2\nA2,A,B,,2\n", "row 3: 'nan' is not a dose"),
        ("Dispensed well,Fluid name,Dispensed concentration\nB2,,1\n", "a dose has no drug"),
        ("Dispensed well,Fluid name,Dispensed concentration\n", "puts nothing in any well"),
        ("<Protocol><Plates>", "not readable XML"),
        (
            "<Protocol><Plates><Plate><Wells><Well/></Wells></Plate></Plates></Protocol>",
            "not a whole",
        ),
    ],
    ids=lambda value: value[-16:],
)
def test_layout_with_invalid_dose_is_rejected(text, cause, write):
    with pytest.raises(InputError, match=cause):
        synkit.read_layout(write(text))


def test_a_table_under_an_instruments_heading_is_still_a_table(write):
    table = pd.DataFrame({"MEKi": MEK.ravel(), "PI3Ki": PI3K.ravel(), "signal": SIGNAL.ravel()})
    (block,) = synkit.read(write("Test name: CTG\n" + table.to_csv(index=False))).blocks
    assert len(block.response) == 12


def test_a_manifest_gives_each_plate_its_map_and_labels(write):
    maps = write(MAPS["corners"], "map.csv")
    manifest = write("barcode,cell line,map\nX1,HeLa,map.csv\nX2,MCF7,map.csv\n")
    readings = write(
        format_grid("Plate X2", SIGNAL * 2) + format_grid("Plate X1", SIGNAL), "readings.csv"
    )
    experiment = synkit.read(manifest, readings=readings)
    assert [block.sample for block in experiment.blocks] == ["HeLa", "MCF7"]
    assert maps in experiment.inputs
    assert_doses(synkit.read_layout(manifest)[:12])


PROTOCOL = """<?xml version="1.0" encoding="utf-8"?>
<Root><Protocol><Version>4</Version>
<MolarityConcentrationUnit>nM</MolarityConcentrationUnit>
<MassConcentrationUnit>ng_mL</MassConcentrationUnit>
<Fluids>
<Fluid ID="0"><Name>MEKi</Name><ConcentrationUnit>mM</ConcentrationUnit></Fluid>
<Fluid ID="1"><Name>weak</Name><RootFluidID>0</RootFluidID></Fluid>
<Fluid ID="2"><Name>mAb</Name><ConcentrationUnit>mg_mL</ConcentrationUnit></Fluid>
</Fluids>
<Plates><Plate><Name/><Wells>
<Well Row="0" Col="0"><Fluid ID="0">10</Fluid><Fluid ID="1">5E-01</Fluid></Well>
<Well Row="0" Col="1"><Fluid ID="2">7</Fluid></Well></Wells>
<Randomize><Well R="0" C="1" ToR="0" ToC="0"/><Well R="1" C="0" ToR="0" ToC="1"/>
<Well R="0" C="0" ToR="1" ToC="0"/></Randomize></Plate></Plates>
<Backfills><Backfill><Wells><Well P="0" R="1" C="0"/></Wells></Backfill></Backfills>
</Protocol></Root>"""


def test_a_protocol_gives_physical_wells_and_adds_up_dilutions(write):
    layout = synkit.read_layout(write(PROTOCOL, "run.tdd"))
    assert layout.to_numpy().tolist() == [
        ["1", "A1", "control", 0, 0],
        ["1", "A2", "single", 10.5, 0],
        ["1", "B1", "single", 0, 7],
    ]
    assert layout.attrs["units"] == {"MEKi": "nM", "mAb": "ng/mL"}


DETAIL = [
    [
        "Plate",
        "Dispensed\nwell",
        "Fluid name",
        "Dispensed\nconcentration",
        "Units",
        "Volume",
        "Units",
    ],
    [1, "B02", "MEKi", 0.3, "uM", 2, "nL"],
    [1, "B02", "PI3Ki - 1:30", 2, "uM", 4, "nL"],
    [1, "B02", "DMSO normalization", "", "", 1, "nL"],
    [1, "B03", "DMSO normalization", "", "", 7, "nL"],
]
TABULAR = [
    ["Plate", "Dispensed\nwell", "Conc. (µM)\nMEKi", "Conc. (µM)\nPI3Ki", "Volume (nL)\nDMSO"],
    [1, "B02", 0.3, 2, 1],
    [1, "B03", "", "", 7],
    [1, "B04", "", "", ""],
]


def as_xml(rows):
    cell = '<Cell ss:Index="{}"><Data>{}</Data></Cell>'
    cells = ("".join(cell.format(*c) for c in enumerate(row, 1) if c[1] != "") for row in rows)
    space = '"urn:schemas-microsoft-com:office:spreadsheet"'
    table = "".join(f"<Row>{row}</Row>" for row in cells).replace("\n", "&#10;")
    return f"<Workbook xmlns={space} xmlns:ss={space}>\n<Table>{table}</Table></Workbook>"


def as_csv(rows):
    return pd.DataFrame(rows).to_csv(index=False, header=False)


@pytest.mark.parametrize(
    ("rows", "form"), list(itertools.product([DETAIL, TABULAR], [as_csv, as_xml]))
)
def test_both_tables_of_a_report_in_both_forms(rows, form, write):
    layout = synkit.read_layout(write(form(rows)))
    assert list(layout) == ["plate", "well", "role", "MEKi", "PI3Ki"]
    assert layout.to_numpy().tolist() == [
        ["1", "B2", "combination", 0.3, 2],
        ["1", "B3", "control", 0, 0],
    ]


@pytest.mark.parametrize(
    ("name", "plates", "treated", "expected_dose"),
    [
        ("d300e_protocol.tdd", 22, 1188, ("1", "B2", "Drug_00001", 0.3)),
        ("d300e_protocol.hpdd", 14, 1248, ("041018_1", "C7", "agent_1", 0.0316)),
    ],
)
def test_real_protocols(name, plates, treated, expected_dose, public_data):
    layout = synkit.read_layout(public_data / "instruments" / name)
    assert (layout["plate"].nunique(), (layout["role"] == "single").sum()) == (plates, treated)
    assert (
        layout.set_index(["plate", "well"]).loc[expected_dose[:2], expected_dose[2]]
        == expected_dose[3]
    )


def test_a_real_report_agrees_with_its_authors_table(public_data):
    directory = public_data / "instruments"
    with pytest.warns(SynkitWarning, match="no reading: 180 wells"):
        experiment = synkit.read(
            directory / "d300e_report.csv", readings=directory / "d300e_report_readings.csv"
        )
    (block,) = experiment.blocks
    viability = 100 * block.scale.to_fraction(block.response)
    # The authors give the doses as planned, and leave out the lowest dose of Drug2.
    table = pd.read_csv(directory / "d300e_report_expected.csv")
    for doses, wells in table.groupby(["Conc1", "Conc2"])["Viability_pct"]:
        same = np.isclose(block.doses, doses, rtol=0.11, atol=0).all(axis=1)
        assert sorted(viability[same]) == pytest.approx(sorted(wells), abs=1e-6)


def test_gdr_runs_from_its_raw_files(public_data):
    directory = public_data / "instruments" / "gdr"
    exports = [directory / f"RawData_day{day}.xlsx" for day in (0, 7)]
    layout = synkit.read_layout(directory / "manifest.xlsx")
    wells = layout.merge(pd.concat(map(synkit.read_plates, exports))).set_index(["plate", "well"])
    reference = pd.read_csv(directory / "merged.csv")
    reference["well"] = reference["WellRow"] + reference["WellColumn"].astype(str)
    actual = wells.loc[list(zip(reference["Barcode"], reference["well"], strict=True))]
    assert actual["value"].tolist() == reference["ReadoutValue"].tolist()
    assert actual["clid"].tolist() == reference["clid"].tolist()
    for drug in layout.attrs["units"]:
        first = reference["Concentration"].where(reference["Gnumber"] == drug, 0)
        second = reference["Concentration_2"].where(reference["Gnumber_2"] == drug, 0)
        np.testing.assert_allclose(actual[drug], first + second)
    raw = synkit.read(directory / "manifest.xlsx", readings=exports).blocks
    parsed = synkit.read(directory / "merged.csv").blocks
    assert [(b.drugs, b.sample) for b in raw] == [(b.drugs, b.sample) for b in parsed]
    assert len(raw) == 12
