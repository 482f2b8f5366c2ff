"""The importer's invariants, on synthetic files whose true content is known."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import synkit
from synkit import InputError, SynkitWarning
from synkit.io.cells import workbook
from synkit.io.doses import read_doses
from synkit.study.definition import load_study
from synkit.study.results import read_wells
from synkit.study.runs import load_design

FILES = Path(__file__).parents[1] / "data" / "faulty_imports"
STUDY = FILES / "study.toml"
NO_DEPARTURE = {"additive", "inconclusive"}


def analyze_file(name, **options):
    return synkit.analyze(FILES / name, resamples=199, jobs=1, **options)


def get_verdicts(name, **options):
    summary = analyze_file(name, **options).summary
    return dict(zip(summary["block"], summary["verdict"], strict=True))


def load_frame(name):
    return pd.read_csv(FILES / name)


def assert_same_wells(experiment, expected):
    for block, expected_block in zip(experiment.blocks, expected.blocks, strict=True):
        np.testing.assert_array_equal(block.doses, expected_block.doses)
        np.testing.assert_allclose(block.response, expected_block.response)


def write_sheets(path, frames):
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        for name, frame in frames.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return path


@pytest.mark.parametrize("name", ["matrices_time.csv", "patient_columns.csv", "donor_code.csv"])
def test_labelled_parts_are_not_pooled(name):
    result = analyze_file(name)
    assert list(result.summary["verdict"]) == ["synergy", "antagonism"]
    assert result.pooled.empty


def test_unknown_label_separates_identified_blocks():
    table = load_frame("donor_code.csv").rename(columns={"donor_code": "origin"})
    assert synkit.read(table).blocks.names == ("1: A + B (K7)", "2: A + B (M2)")
    assert [block.condition for block in synkit.read(table, ignore="origin").blocks] == ["", ""]


@pytest.mark.parametrize("name", ["id", "notes", "readout"])
def test_text_that_labels_whole_blocks_outranks_its_heading(name):
    table = pd.concat(load_frame("results.csv").assign(**{name: label}) for label in ("K7", "M2"))
    assert [block.condition for block in synkit.read(table).blocks] == ["K7", "M2"]


def test_label_that_only_names_each_experiment_leaves_them_repeats():
    table = load_frame("donor_code.csv").set_axis(
        [*["drug1", "drug2", "conc1", "conc2", "viability", "exp", "operator"]], axis=1
    )
    assert [(b.condition, b.experiment) for b in synkit.read(table).blocks] == [
        ("", "1"),
        ("", "2"),
    ]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("sheets_cell_lines.xlsx", {}, ["A549", "HeLa", "MCF7"]),
        ("two_assays.xlsx", {"experiment": "none"}, ["Biofilm", "Planktonic"]),
    ],
)
def test_sheets_are_conditions(name, options, expected):
    blocks = synkit.read(FILES / name, **options).blocks
    assert [(b.condition, b.experiment) for b in blocks] == [(label, "") for label in expected]


def test_sheet_names_give_conditions_repeats_and_summaries(tmp_path):
    names = ["HeLa rep 1", "HeLa rep 2", "MCF7 rep 1", "Mean"]
    path = write_sheets(tmp_path / "book.xlsx", dict.fromkeys(names, load_frame("results.csv")))
    experiment = synkit.read(path)
    assert {(block.condition, block.experiment) for block in experiment.blocks} == {
        ("HeLa", "rep 1"),
        ("HeLa", "rep 2"),
        ("MCF7", "rep 1"),
    }
    assert len(experiment.excluded_wells) == 36


def test_sheets_can_be_named_as_samples_or_experiments():
    for role in ("sample", "experiment"):
        blocks = synkit.read(FILES / "sheets_cell_lines.xlsx", **{role: "sheet"}).blocks
        assert [getattr(block, role) for block in blocks] == ["A549", "HeLa", "MCF7"]


def test_covariate_does_not_split_blocks():
    verdicts = get_verdicts("well_covariate.csv")
    assert len(verdicts) == 4
    assert {name for name in verdicts if verdicts[name] == "synergy"} == {"A + B", "A + E"}


def test_pairs_in_drug_columns_are_separate_blocks():
    verdicts = get_verdicts("pairs_in_columns.csv")
    assert (verdicts.pop("A + B"), verdicts.pop("C + D")) == ("synergy", "antagonism")
    assert len(verdicts) == 4
    assert set(verdicts.values()) <= NO_DEPARTURE


def test_antiviral_screen_has_six_pairs_without_its_uninfected_controls(public_data):
    path = public_data / "real" / "antiviral_pairs.csv"
    experiment, table = synkit.read(path), pd.read_csv(path)
    assert [len(block.drugs) for block in experiment.blocks] == [2] * 6
    is_untreated = (table.filter(like="_conc") == 0).all(axis=1)
    is_uninfected = is_untreated & (table["viral_percent_inh"] > 50)
    assert list(experiment.excluded_wells["row"] - 2) == list(table.index[is_uninfected])


def test_biological_replicates_and_numbered_name_columns_are_recognised():
    blocks = synkit.read(FILES / "rep_bio.csv").blocks
    assert [(b.drugs, b.experiment) for b in blocks] == [(("PMB", "RIF"), f"bio{i}") for i in "123"]


@pytest.mark.parametrize("title", ["Mean of 3", "Combined", ""])
def test_mean_matrix_is_not_an_experiment(tmp_path, title):
    text = (FILES / "matrices_with_mean.csv").read_text().replace("Mean of 3", title)
    (tmp_path / "data.csv").write_text(text)
    experiment = synkit.read(tmp_path / "data.csv")
    assert_same_wells(experiment, synkit.read(FILES / "matrices_without_mean.csv"))
    assert len(experiment.excluded_wells) == 64
    assert {block.condition for block in experiment.blocks} == {""}


def test_rescaled_matrix_is_not_an_experiment(tmp_path):
    matrix = load_frame("results.csv").pivot(index="Erlo", columns="Tram", values="viability")
    texts = [(matrix * gain).round(2).to_csv(index_label="Erlo \\ Tram") for gain in (400, 1)]
    (tmp_path / "data.csv").write_text("\n".join(texts))
    experiment = synkit.read(tmp_path / "data.csv")
    assert (len(experiment.blocks), len(experiment.excluded_wells)) == (1, 36)


def test_summary_rows_are_excluded():
    table, experiment = load_frame("mean_sd_rows.csv"), synkit.read(FILES / "mean_sd_rows.csv")
    is_summary = table["replicate"].isin(["mean", "SD"])
    assert_same_wells(experiment, synkit.read(table[~is_summary]))
    assert list(experiment.excluded_wells["row"] - 2) == list(table.index[is_summary])
    assert len(synkit.read(table[is_summary]).blocks[0].response) == 64


def test_hidden_sheet_is_left_out_and_named():
    with pytest.warns(SynkitWarning, match="hidden sheets were left out: 'old'"):
        result = analyze_file("sheet_hidden.xlsx")
    assert list(result.summary["verdict"]) == ["synergy"]
    assert "Hidden sheets, left out: old" in str(result)


def test_exclude_column_rejects_wells():
    result = analyze_file("exclude_column.csv")
    assert (result.summary["verdict"][0], len(result.excluded_wells)) == ("additive", 4)


@pytest.mark.parametrize(
    ("name", "rejected", "kept"),
    [
        ("exclude", "bubble", ""),
        ("Omit", 1, 0),
        ("excluded", True, False),
        ("include", "no", "yes"),
        ("include", "no", ""),
        ("keep", "", "x"),
    ],
)
def test_exclusion_marks(name, rejected, kept):
    table = load_frame("results.csv")
    table[name] = [rejected if index == 9 else kept for index in table.index]
    assert list(synkit.read(table).excluded_wells["row"]) == [11]


@pytest.mark.parametrize(
    ("items", "expected"),
    [("C5", [("P1", "C5"), ("P2", "C5")]), ("p2:c05,P1:A2", [("P1", "A2"), ("P2", "C5")])],
)
def test_exclude_option_rejects_wells(items, expected):
    wells = [f"{row}{column}" for row in "ABCDEF" for column in range(1, 7)]
    table = pd.concat(load_frame("results.csv").assign(well=wells, plate=p) for p in ("P1", "P2"))
    excluded = synkit.read(table, exclude=items).excluded_wells
    assert list(zip(excluded["plate"], excluded["well"], strict=True)) == expected
    assert synkit.read(table, exclude="P2").blocks[0].plate_names == ("P1",)
    with pytest.raises(InputError, match="no plate or well 'P3:C5', which `exclude` names"):
        synkit.read(table, exclude="P3:C5")


def test_excluded_plate_needs_to_be_in_only_one_round():
    table, study = load_frame("results.csv"), load_study(STUDY)
    rounds = [table.assign(plate=1), pd.concat([table.assign(plate=2), table.assign(plate=3)])]
    assert len(read_wells(study, rounds, {"exclude": "3"}).response) == 72
    with pytest.raises(InputError, match="no plate or well '4'"):
        read_wells(study, rounds, {"exclude": "3,4"})


def test_failed_plate_is_left_out_named_and_saved(tmp_path):
    with pytest.warns(SynkitWarning, match="plate 3 failed"):
        result = analyze_file("dead_plate.csv")
    assert list(result.summary["verdict"]) == ["synergy"]
    assert list(result.plate_quality["status"] == "failed") == [False, False, True]
    assert list(result.excluded_wells["plate"]) == ["3"] * 64
    result.save(tmp_path, report=False)
    loaded = synkit.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.plate_quality, result.plate_quality)
    pd.testing.assert_frame_equal(loaded.excluded_wells, result.excluded_wells)
    assert loaded.import_spec.to_toml() == (tmp_path / "import.toml").read_text()


def test_wells_of_no_block_or_of_a_skipped_block_are_listed():
    table = load_frame("drug_BG.csv").query("drug2 == 'Olap'")
    extra = pd.DataFrame(
        [["Z", "", 1, 0, 50], ["P", "Q", 1, 1, 40], ["P", "Q", 1, 1, 41]], columns=table.columns
    )
    result = synkit.analyze(pd.concat([table, extra]), resamples=99, jobs=1)
    assert list(result.excluded_wells["row"] - 2) == [len(table) + i for i in range(3)]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("thousands_points.csv", {"decimal": ","}),
        ("log10_doses_zero.csv", {"dose_scale": "log10"}),
        ("neglog_named.csv", {"dose_scale": "neglog10"}),
    ],
)
def test_ambiguous_numbers_are_a_question_that_an_option_answers(name, answer):
    with pytest.raises(InputError, match=f"`{next(iter(answer))}="):
        synkit.read(FILES / name)
    assert list(get_verdicts(name, **answer).values()) == ["additive"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("unit_on_one_dose.csv", "row 58: '1 mM' has a unit, and other doses"),
        ("fraction_and_percent.csv", "may be fractions, unlike the rest"),
    ],
)
def test_column_with_two_units_or_scales_is_a_question(name, message):
    with pytest.raises(InputError, match=message):
        synkit.read(FILES / name)


def test_independent_questions_are_asked_at_once():
    table = load_frame("fraction_and_percent.csv").rename(columns={"conc1": "log10 conc1"})
    with pytest.raises(InputError, match=r"`dose_scale=.*\n.*`scale="):
        synkit.read(table)


def test_merged_doses_hold_for_each_column():
    readings = FILES / "map_readings.csv"
    expected = synkit.read(FILES / "map_unmerged.xlsx", readings=readings)
    assert_same_wells(synkit.read(FILES / "map_merged.xlsx", readings=readings), expected)
    (block,) = synkit.read(FILES / "prism_merged_doses.xlsx").blocks
    assert list(block.response[:4]) == [40341, 40651, 36990, 37632]


def test_plate_maps_serve_as_earlier_rounds():
    study, paths = load_study(STUDY), [FILES / "map_merged.xlsx", FILES / "map_unmerged.xlsx"]
    block = read_wells(study, paths, {"readings": FILES / "map_readings.csv"})
    assert len(block.response) == 2 * 6 * 12
    treated_doses = np.unique(block.doses, axis=0)[1:]
    np.testing.assert_array_equal(
        np.unique(load_design(study, paths[0]).doses, axis=0), treated_doses
    )


def test_absorbance_named_viability_is_measured_against_its_control():
    assert synkit.read(FILES / "absorbance_as_viability.csv").blocks[0].scale.no_effect == 0.838


@pytest.mark.parametrize("word", ["n.d.", "N.A.", "--", "—"])
def test_words_for_a_missing_reading(word):
    assert synkit.read(load_frame("nd.csv").replace("n.d.", word)).missing == 1


@pytest.mark.parametrize("drug", ["BG", "PC", "TZ", "NC", "CON"])
def test_drug_may_be_named_like_a_role(drug):
    blocks = synkit.read(load_frame("drug_BG.csv").replace("BG", drug)).blocks
    assert {(b.drugs[1], len(b.response)) for b in blocks} == {(drug, 48), ("Olap", 48)}


def test_media_beside_dosed_drugs_is_the_vehicle():
    table = load_frame("vehicle_media.csv")
    assert_same_wells(synkit.read(table), synkit.read(table.replace("Media", "DMSO")))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("type_control.csv", ("A + B (control)", "A + B (sample)")),
        ("matrix_from_1.csv", ("1",)),
        ("treatment_labels.csv", ("A + B",)),
    ],
)
def test_structure_outranks_names(name, expected):
    blocks = synkit.read(FILES / name).blocks
    assert blocks.names == expected
    assert {len(np.unique(block.doses, axis=0)) for block in blocks} == {36}


@pytest.mark.parametrize("name", ["gr_treatment_duration.csv", "time0_gradient.csv"])
def test_time_zero_is_found_for_growth_rates(name):
    (verdict,) = get_verdicts(name, scale="gr").values()
    assert verdict in NO_DEPARTURE


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["hela.csv", "mcf7.csv"], "holds 'HeLa' and .* holds 'MCF7'"),
        (["results_in_uM.csv"], "Erlo have no unit and run from 0.003 to 0.3"),
        (["bare_matrix.csv"], "does not name its drugs"),
    ],
)
def test_results_that_do_not_fit_the_study_are_a_question(names, message):
    with pytest.raises(InputError, match=message):
        synkit.fit_response(STUDY, [FILES / name for name in names])


def test_doses_follow_the_drugs_that_their_row_names():
    assert read_doses(FILES / "at_named.csv", ["Erlo", "Tram"]).tolist() == [[0, 3]]
    table = load_frame("at_named.csv").assign(unit="uM")
    assert read_doses(table, ["Erlo", "Tram"], ["nM", "nM"]).tolist() == [[0, 3000]]
    with pytest.raises(InputError, match="'Tram' is not one of the drugs"):
        read_doses(table, ["Erlo", "Olap"])


def test_stray_cell_is_removed_before_the_sheet_is_loaded():
    with pytest.warns(SynkitWarning, match="left out: Z1048576"):
        rows_by_sheet, _ = workbook.read_workbook(FILES / "stray_cell.xlsx")
    assert [np.shape(rows) for rows in rows_by_sheet.values()] == [(65, 5)]


def test_scattered_cells_are_rejected(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for index in range(100):
            sheet.write(150 * index, 150 * index, 1)
    with pytest.raises(InputError, match="scattered over 14,851 rows"):
        synkit.read(tmp_path / "book.xlsx")


def test_workbook_is_rejected_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2 * 10**6)
    with pytest.raises(InputError, match="unpacks to 2 MB"):
        synkit.read(tmp_path / "book.xlsx")
