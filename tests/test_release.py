"""What users saved with release 0.1.0 still loads. tests/data/README.md lists the files."""

import hashlib
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synkit

DATA = Path(__file__).parent / "data"
RELEASE = DATA / "release"
THREE_DRUGS = RELEASE / "studies" / "three_drugs.toml"
CHECKSUMS = {
    "saved_analysis": "e856bfbaa3c970037da078b9f2d6d2ea7f79c0e0788705c07675cb992c6d860a",
    "release": "241b0c4013fde19dcc296e782ce0aabab92ceb26870cc6c407f7fea985bd0c45",
}


@pytest.mark.parametrize("directory", CHECKSUMS)
def test_release_files_are_unmodified(directory):
    files = {path.relative_to(DATA).as_posix(): path for path in (DATA / directory).rglob("*.*")}
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(name.encode() + files[name].read_bytes())
    assert digest.hexdigest() == CHECKSUMS[directory], (
        "Restore these files, and fix the code instead."
    )


@pytest.mark.parametrize(
    "directory", ["saved_analysis", "release/saved_kong_lee", "release/saved_screen"]
)
def test_saved_analysis_loads_with_every_number(directory):
    result = synkit.load(DATA / directory)
    for path in (DATA / directory).glob("*.csv"):
        expected = pd.read_csv(path, dtype={"block": str}).select_dtypes("number")
        expected = expected.dropna(axis=1, how="all")
        actual = getattr(result, path.stem)[expected.columns].astype(float)
        np.testing.assert_allclose(actual, expected)
    assert "<html" in result.report()


@pytest.mark.parametrize("file", sorted(RELEASE.glob("studies/*.toml")), ids=lambda file: file.name)
def test_study_file_loads_and_gives_a_design(file):
    drug_sections = tomllib.loads(file.read_text("utf-8"))["drug"]
    study = synkit.Study.from_toml(file)
    assert [(drug.name, list(drug.doses)) for drug in study.drugs] == [
        (drug["name"], drug["doses"]) for drug in drug_sections
    ]
    design = synkit.build_design(study, 4 * len(drug_sections), starts=1, sweeps=1, jobs=1).design
    assert all(design[drug["name"]].isin(drug["doses"]).all() for drug in drug_sections)


@pytest.fixture
def filled_sheet(tmp_path):
    """The release's plate sheet, filled with counts from three Loewe-additive drugs."""
    directory = shutil.copytree(RELEASE / "design", tmp_path / "design")
    sheet = pd.read_csv(directory / "plates.csv")
    viability = np.random.default_rng(0).normal(1 / (1 + sheet.iloc[:, 3:6].sum(axis=1)), 0.01)
    sheet["response"] = np.round(2000 + 30_000 * viability * (sheet["role"] != "blank"))
    sheet.to_csv(directory / "plates.csv", index=False)
    return directory / "plates.csv"


def test_plate_sheet_supports_analysis_and_prediction(filled_sheet):
    points = synkit.analyze(filled_sheet).points
    doses = points[["dose1", "dose2", "dose3"]]
    sheet_doses = pd.read_csv(filled_sheet).iloc[:, 3:6]
    assert set(map(tuple, doses.to_numpy())) == set(map(tuple, sheet_doses.to_numpy()))
    np.testing.assert_allclose(points["observed"], 1 / (1 + doses.sum(axis=1)), atol=0.04)
    predicted = synkit.fit_response(THREE_DRUGS, filled_sheet, jobs=1).predict([[1, 0, 0]])
    assert predicted["predicted"].item() == pytest.approx(0.5, abs=0.05)


def test_lay_out_plates_accepts_a_design_table_or_plate_sheet():
    runs = set(map(tuple, pd.read_csv(RELEASE / "design" / "design.csv").to_numpy()[:, 1:]))
    for name in ("design.csv", "plates.csv"):
        wells = synkit.lay_out_plates(THREE_DRUGS, RELEASE / "design" / name, plate_size=384).wells
        assert runs <= set(map(tuple, wells[["MEKi", "5-FU/β", "BCL2i"]].to_numpy()))
