"""Study → plates → filled-in sheet → synergy → the next design, as a user would type it."""

import numpy as np
import pandas as pd
import pytest

NAMES = ["MEKi", "5-FU/β", "=1+1"]
DOSES = [0, 4, 12, 37, 111, 333]
EC50 = np.array([150.0, 200.0, 120.0])


def compute_viability(doses, synergy):
    """Return Loewe additivity of three equal-slope curves, and a synergy of the first two drugs."""
    doses = np.asarray(doses, dtype=float)
    pair_occupancy = (doses[:, :2] / (doses[:, :2] + 20)).prod(axis=1)
    return (1 - synergy * pair_occupancy) / (1 + (doses / EC50).sum(axis=1))


def write_readings(path, synergy, seed=0):
    """Set `response` to raw counts, with a gain for each plate, a background and noise."""
    sheet, rng = pd.read_csv(path), np.random.default_rng(seed)
    cell_fraction = compute_viability(sheet.iloc[:, 3:6], synergy) + rng.normal(
        0, 0.025, len(sheet)
    )
    gain = 30_000 * (1 + 0.2 * sheet["plate"])
    sheet["response"] = np.round(2000 + gain * cell_fraction * (sheet["role"] != "blank"))
    sheet.to_csv(path, index=False)
    return sheet


@pytest.fixture
def run_synkit(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drugs = "".join(
        f'[[drug]]\nname = "{name}"\nunit = "nM"\ndoses = {DOSES}\nstock = "1 mM"\n'
        for name in NAMES
    )
    sections = "[model]\nreplicates = 2\n[plates]\nblanks = 2\n"
    (tmp_path / "study.toml").write_text(drugs + sections, encoding="utf-8")

    def run_command(line):
        outcome = run(*line.split(), "--no-report")
        assert (outcome.exit_code, outcome.stderr) == (0, "")
        return outcome.stdout

    run_command("design study.toml --runs 50 --plate-size 96 --out first")
    return run_command


def test_workflow_detects_simulated_synergy_and_augments_design(run_synkit):
    sheet = write_readings("first/plates.csv", synergy=0.7)

    run_synkit("analyze first/plates.csv --out analysis")
    (block,) = pd.read_csv("analysis/summary.csv").itertuples()
    assert block.verdict == "synergy"
    points = pd.read_csv("analysis/points.csv")
    doses = points[["dose1", "dose2", "dose3"]]
    true_departure = compute_viability(doses, 0.7) - compute_viability(doses, 0)
    assert (points["band_lower"] - 1e-9 <= true_departure).all()
    assert (true_departure <= points["band_upper"] + 1e-9).all()
    assert points["call"][true_departure.argmin()] == "synergy"
    assert true_departure[points["call"] == "synergy"].max() < 0

    run_synkit("predict study.toml first/plates.csv --out fit")
    predictions = pd.read_csv("fit/predictions.csv")
    truth = compute_viability(predictions.iloc[:, :3], 0.7)
    first_rmse = np.sqrt(np.mean((predictions["predicted"] - truth) ** 2))
    assert first_rmse < 0.025
    assert np.mean((predictions["lower"] < truth) & (truth < predictions["upper"])) > 0.9
    best_pair = pd.read_csv("fit/best.csv").query("max_drugs == 2").iloc[0, 2:5]
    assert (best_pair > 0).tolist() == [True, True, False]

    run_synkit(
        "design study.toml --runs 30 --augment first/plates.csv --plate-size 96 --out second"
    )
    first_runs, second_runs = (
        pd.read_csv(f"{directory}/design.csv").iloc[:, 1:] for directory in ("first", "second")
    )
    assert len(pd.concat([first_runs, second_runs]).drop_duplicates()) == 80

    all_wells = pd.concat([sheet, write_readings("second/plates.csv", synergy=0.7, seed=1)])
    all_wells.to_csv("both.csv", index=False)
    run_synkit("predict study.toml both.csv --out refit")
    second_rmse = np.sqrt(np.mean((pd.read_csv("refit/predictions.csv")["predicted"] - truth) ** 2))
    assert second_rmse < first_rmse


def test_workflow_reports_additive_without_synergy(run_synkit):
    write_readings("first/plates.csv", synergy=0)
    run_synkit("analyze first/plates.csv --out analysis")
    assert pd.read_csv("analysis/summary.csv")["verdict"].tolist() == ["additive"]


def test_reader_exports_match_filled_plate_sheet(run_synkit, tmp_path):
    (tmp_path / "layout.csv").write_bytes((tmp_path / "first" / "plates.csv").read_bytes())
    sheet = write_readings("first/plates.csv", synergy=0.7)
    for plate, wells in sheet.groupby("plate"):
        grid = pd.DataFrame(2000.0, index=list("ABCDEFGH"), columns=range(1, 13))
        for well, response in zip(wells["well"], wells["response"], strict=True):
            grid.loc[well[0], int(well[1:])] = response
        grid.to_csv(f"plate{plate}.csv")
    grids = " ".join(f"plate{plate}.csv" for plate in sheet["plate"].unique())
    run_synkit("predict study.toml first/plates.csv --out typed")
    run_synkit(f"predict study.toml layout.csv --readings {grids} --out joined")
    pd.testing.assert_frame_equal(
        *(pd.read_csv(f"{n}/predictions.csv") for n in ("typed", "joined"))
    )
