"""Every layout, and every way of saving it, gives the wells that were put in."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from synkit.io.experiment import read_experiment
from synkit.io.table import read as files
from synkit.runtime.errors import InputError, SynkitWarning

DOWN, ACROSS = [0, 12.5, 250, 2500], [0, 0.5, 2, 8]
DOSES = np.array(list(itertools.product(DOWN, ACROSS)), dtype=float)
VIABILITY = np.round(100 / (1 + DOSES[:, 0] / 300) / (1 + DOSES[:, 1] / 3), 2)


def long_table(names="block_id,drug1,drug2,conc1,conc2,response,conc_unit"):
    columns = [1, "Nutlin", "Taxol", *DOSES.T, VIABILITY, "nM"]
    return pd.DataFrame(dict(zip(names.split(","), columns, strict=True)))


def matrix_text(corner=""):
    rows = [[corner, *ACROSS], *np.c_[DOWN, VIABILITY.reshape(4, 4)].tolist()]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def assert_wells(block, drugs=("Nutlin", "Taxol"), copies=1):
    assert block.drugs == drugs
    np.testing.assert_array_equal(block.doses, np.repeat(DOSES, copies, axis=0))
    np.testing.assert_array_equal(block.response, np.repeat(VIABILITY, copies))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_bytes(text.encode())
        return read_experiment(tmp_path / "data.csv", **options)

    return read


@pytest.fixture(params=["short", "long"])
def with_short_and_long_head(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(files, "HEAD", 12)


@pytest.mark.parametrize(
    "names",
    [
        "block_id,drug_row,drug_col,conc_r,conc_c,response,conc_unit",
        "PairIndex,Drug1,Drug2,Conc1,Conc2,Response,ConcUnit",
        "Block ID,Compound A,Compound B,Dose A,Dose B,Viability (%),Units",
        "experiment,cpd1,cpd2,d1,d2,effect,unit",
        "block,drug1,drug2,drug1.conc,drug2.conc,effect,units",
        "BLOCK,ANCHOR_NAME,LIBRARY_NAME,ANCHOR_CONC,LIBRARY_CONC,VIABILITY,UNIT",
    ],
)
def test_long_tables_under_the_fields_names(names):
    table = long_table(names)
    for ordered in (table, table.iloc[:, ::-1]):
        (block,) = read_experiment(ordered).blocks
        assert_wells(block)
        assert (block.name, block.units) == ("1", ("nM", "nM"))


def test_options_override_names():
    table = long_table("set,first,second,x,z,out,unit").assign(response=1.0, d1=2.0)
    options = {"doses": "X, z", "drugs": ["first", "second"], "response": "OUT", "block": "set"}
    assert_wells(read_experiment(table, **options).blocks[0])
    with pytest.raises(InputError, match=r"no column 'frist', which `drugs` names.*'first'"):
        read_experiment(table, **options | {"drugs": "frist,second"})


SAVED = {
    "semicolons and decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(index=False, decimal=","),
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "spaces": lambda t: t.to_csv(index=False, sep=" "),
    "padded": lambda t: t.to_csv(index=False).replace(",", ", "),
    "index": lambda t: t.to_csv(),
    "row names": lambda t: t.set_axis(range(1, 17)).to_csv(sep=" ", index_label=False),
    "title": lambda t: "\ufeffScreen 4\nRead on,2024\n\n" + t.to_csv(index=False),
    "empty rows": lambda t: t.to_csv(index=False).replace("\n", ",\r\n") + ",,,\n\n",
    "thousands": lambda t: t.to_csv(index=False).replace("2500.0", '"2,500"'),
    "thousands points": lambda t: t.to_csv(index=False, sep=";", decimal=",").replace(
        "2500,0", "2.500"
    ),
    "percent signs": lambda t: t.assign(response=[f"{v}%" for v in VIABILITY]).to_csv(index=False),
    "spelling": lambda t: t.to_csv(index=False).replace("Taxol", " TAXOL ", 1),
}


@pytest.mark.usefixtures("with_short_and_long_head")
@pytest.mark.parametrize("form", SAVED)
def test_ways_of_saving(read, form):
    assert_wells(read(SAVED[form](long_table())).blocks[0])


@pytest.mark.usefixtures("with_short_and_long_head")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,Nutlin,Taxol,1,1,OVER,nM", "row 20: 'OVER' in column 'response' is not a number"),
        ("1,Nutlin,Taxol,1,1,inf,nM", "row 20: 'inf' in column 'response' is not a number"),
        ("1,Nutlin,Taxol,1_0,1,5,nM", "row 20: '1_0' in column 'conc1' is not a number"),
        ("1,Nutlin,Taxol,-1,1,5,nM", "row 20: the dose -1 in column 'conc1' is negative"),
        ("1,Nutlin,Taxol,,1,5,nM", "row 20: column 'conc1' has no dose"),
        ("1,,Taxol,1,1,5,nM", "row 20: 'conc1' has a dose, but 'drug1' names no drug"),
        (",Nutlin,Taxol,1,1,5,nM", "row 20: column 'block_id' is empty"),
        ("1,Nutlin,Taxol,1,1,5,5,nM", "row 20: there are more cells than column names"),
        ("Total,,,1,1,5,", "row 20: 'Total' marks a summary row"),
    ],
)
def test_a_bad_row_is_named(read, line, message):
    with pytest.raises(InputError, match=f"data.csv, {message}"):
        read("Title\n" + long_table().to_csv(index=False) + "\n" + line + "\n")


def test_a_mark_that_could_be_either_is_refused(read):
    with pytest.raises(InputError, match=r"row 2: '9,500' .* decimal mark or a thousands mark"):
        read("d1;d2;effect\n0;0;9,500\n1;0;4,100\n0;1;3,000\n1;1;980\n")


def test_files_that_hold_no_table(tmp_path):
    for name, content, message in [
        ("a.csv", b"", "is empty"),
        ("b.csv", b"d1,d2,effect\n", "no rows of data"),
        ("c.csv", bytes(range(256)), "is not text"),
        ("d.xlsx", b"d1,d2,effect\n", "not a readable workbook"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}.* {message}"):
            read_experiment(tmp_path / name)
    with pytest.raises(InputError, match="cannot be read"):
        read_experiment(tmp_path / "absent.csv")


def test_missing_wells_are_counted_and_left_out(read):
    table = long_table().astype({"response": object})
    table.loc[[5, 6, 7], "response"] = ["", "NA", "n/a"]
    experiment = read(table.to_csv(index=False))
    (block,) = experiment.blocks
    assert experiment.missing == block.missing == 3
    assert sorted(block.rows) == [2, 3, 4, 5, 6, *range(10, 18)]


def test_matrices(read, tmp_path):
    assert_wells(read(matrix_text()).blocks[0], ("drug1", "drug2"))
    assert_wells(read(matrix_text(r"Nutlin (nM) \ Taxol (uM)")).blocks[0])
    stacked = "".join(
        f"Drug1:,Nutlin,,,\nDrug2:,{partner},,,\nConcUnit:,uM,,,\n{matrix_text()}"
        for partner in ("Taxol", "NA")
    )
    first, second = read(stacked).blocks
    assert_wells(first)
    assert_wells(second, ("Nutlin", "NA"))
    assert (second.name, second.units) == ("2", ("uM", "uM"))
    frame = pd.read_csv(tmp_path / "data.csv", keep_default_na=False)
    assert_wells(read_experiment(frame).blocks[0])
    pivot = long_table().pivot(index="conc1", columns="conc2", values="response")
    assert_wells(read_experiment(pivot).blocks[0], ("drug1", "drug2"))
    with pytest.raises(InputError, match="row 4: a row of a dose matrix must start with its dose"):
        read(matrix_text().replace("\n250.0", "\n"))


def test_a_matrix_as_it_is_typed(read):
    rows = [line.split(",") for line in matrix_text().splitlines()]
    rows[0][1:] = ["DMSO", *(f"{dose} uM" for dose in ACROSS[1:])]
    sides = ["", "Nutlin", "", "", ""]
    body = "".join(",".join([side, *row]) + "\n" for side, row in zip(sides, rows, strict=True))
    (block,) = read("Plate 7\n,,Drug B\n" + body).blocks
    assert_wells(block, ("Nutlin", "Drug B"))
    assert block.units == ("", "uM")


def test_a_matrixs_row_of_totals_is_no_dose(read):
    indented = "".join(f",{line}\n" for line in matrix_text().splitlines())
    with pytest.raises(InputError, match="row 6: 'Total' marks a summary row"):
        read(indented + "Total,2762.5,200,180,150,90\n")


def test_typeset_dashes_name_the_same_sample():
    table = long_table().assign(strain=["K–12", *["K-12"] * 15])
    assert [block.sample for block in read_experiment(table).blocks] == ["K-12"]


def test_drugs_known_by_number_are_no_matrix(read):
    table = pd.DataFrame({"viability": VIABILITY, "740": DOSES[:, 0], "752": DOSES[:, 1], "9": 0})
    assert_wells(read(table.to_csv(index=False)).blocks[0], ("740", "752"))


def wide_table(**more):
    return pd.DataFrame({"Nutlin": DOSES[:, 0], "Taxol": DOSES[:, 1], **more})


@pytest.mark.parametrize(
    "names", [("rep1", "rep2"), ("Viability 1", "Viability 2"), ("viability", "viability.1")]
)
def test_replicates_in_columns(names):
    table = wide_table(**dict.fromkeys(names, VIABILITY), mean=VIABILITY, SD=np.arange(16) / 7)
    assert_wells(read_experiment(table).blocks[0], copies=2)


def test_bookkeeping_is_not_taken_for_a_drug():
    table = pd.concat([wide_table(out=VIABILITY + i / 1e3, replicate=i) for i in (0, 1)])
    table = table.assign(line_number=range(32), seeded=5000, hours=72)
    (block,) = read_experiment(table).blocks
    assert (block.drugs, len(block.response)) == (("Nutlin", "Taxol"), 32)
    with pytest.raises(InputError, match=r"'copy' may or may not hold .* `doses`"):
        read_experiment(table.rename(columns={"replicate": "copy"}))


@pytest.mark.parametrize("name", ["CI-1040", "Survivin ASO", "PI3K inhibitor", "NA", "Drug C", "Y"])
def test_a_drug_is_not_taken_for_bookkeeping(name):
    table = pd.concat([wide_table(**{name: dose}, viability=VIABILITY) for dose in (0, 0.3, 5)])
    assert read_experiment(table).blocks[0].drugs == ("Nutlin", "Taxol", name)


@pytest.mark.parametrize("name", ["CI-1040", "Survivin ASO"])
def test_a_layouts_drugs_may_count_from_zero(name):
    table = pd.concat([wide_table(**{name: dose}, response=VIABILITY) for dose in (0, 1, 2)])
    with pytest.raises(InputError, match=f"'{name}' may or may not hold"):
        read_experiment(table)
    layout = table.assign(well="A1", role="combination")
    assert read_experiment(layout).blocks[0].drugs == ("Nutlin", "Taxol", name)


def test_empty_doses_mean_none_only_where_no_zero_is_written():
    table = wide_table(viability=VIABILITY).replace(0, np.nan)
    assert_wells(read_experiment(table.assign(role=["control", *["treated"] * 15])).blocks[0])
    with pytest.raises(InputError, match="row 2: column 'Nutlin' has no dose"):
        read_experiment(table)


def test_two_readouts_need_a_choice_unless_they_are_one():
    both = wide_table(inhibition=100 - VIABILITY, viability=VIABILITY)
    assert_wells(read_experiment(both).blocks[0])
    for names in (("inhibition", "viability"), ("viability 24", "viability 48")):
        table = wide_table(**dict(zip(names, [VIABILITY**2, VIABILITY], strict=True)))
        with pytest.raises(InputError, match="`response`"):
            read_experiment(table)


def test_units_are_converted_to_the_commonest():
    table = long_table("block,drug1,drug2,conc1,conc2,response,unit1").assign(unit2="µM")
    top = table.conc1 == 2500
    table.loc[top, ["conc1", "unit1"]] = [2.5, "uM"]
    (block,) = read_experiment(table).blocks
    assert_wells(block)
    assert block.units == ("nM", "µM")
    inline = [f"{dose} {unit}" for dose, unit in zip(table.conc1, table.unit1, strict=True)]
    assert_wells(read_experiment(wide_table(viability=VIABILITY).assign(Nutlin=inline)).blocks[0])
    beside = wide_table(viability=VIABILITY, Nutlin_unit=table.unit1).assign(Nutlin=table.conc1)
    assert_wells(read_experiment(beside).blocks[0])
    table.loc[top, "unit1"] = "ug/mL"
    (skipped,) = read_experiment(table).skipped
    assert "in nM and in ug/mL (row 14)" in skipped.reason


def test_sheets_stay_apart_and_merged_cells_hold(tmp_path):
    table = long_table().drop(columns="block_id")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read on Monday")
        for name in ("A375", "HT29"):
            sheet = book.add_worksheet(name)
            for place, (heading, column) in enumerate(table.iloc[:, 1:].items(), 1):
                sheet.write_column(0, place, [heading, *column])
            sheet.write(0, 0, "drug1")
            sheet.merge_range(1, 0, 16, 0, "Nutlin")
    with pytest.warns(SynkitWarning, match="no table of wells was found in sheet 'Notes'"):
        experiment = read_experiment(tmp_path / "book.xlsx")
    assert experiment.blocks.names == ("A375", "HT29")
    assert_wells(experiment.blocks[1])


def test_statement_and_slices_can_be_stored(read):
    experiment = read(long_table().assign(notes="x").to_csv(index=False))
    assert json.loads(json.dumps(experiment.statement)) == experiment.statement
    assert experiment.statement["columns"]["ignored"] == ["notes"]
    assert "Scale: percent of control" in experiment.describe()
    assert [path.name for path in experiment.inputs] == ["data.csv"]
    assert_wells(pickle.loads(pickle.dumps(experiment.blocks[:5]))[0])


@pytest.mark.parametrize(
    ("name", "blocks", "wells", "drugs", "scale"),
    [
        ("mathews_2blocks.csv", 2, 72, 2, "percent of control"),
        ("mathews_2blocks_matrix.csv", 2, 72, 2, "percent of control"),
        ("oneil_2blocks.csv", 2, 200, 2, "percent inhibition"),
        ("ncats_3drugs.csv", 2, 2400, 3, "percent of control"),
        ("decrease_192.csv", 192, 192 * 64, 2, "percent of control"),
        ("decrease_192.xlsx", 192, 192 * 64, 2, "percent of control"),
        ("bigl_antivirals.csv", 11, 3520, 2, "from the mean"),
        ("drugcombo_checkerboard.csv", 11, 10304, 2, "fraction of each plate's controls"),
        ("drugcombo_rays.csv", 1, 378, 2, "from the fitted baseline"),
        ("oneil_offgrid.csv", 2, 464, 2, "from the fitted baseline"),
        ("oneil_no_single_drugs.csv", 50, 799, 2, "fraction of control"),
        ("identifai_12drugs.csv", 1, 372, 12, "raw signal, over the fitted range"),
    ],
)
def test_published_files(public_data, name, blocks, wells, drugs, scale):
    found = list(read_experiment(public_data / "plates" / name).blocks)
    assert (len(found), sum(len(block.response) for block in found)) == (blocks, wells)
    assert all(len(b.drugs) == drugs and b.scale.basis.startswith(scale) for b in found)
