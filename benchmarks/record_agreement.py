"""Record other tools' outputs on synthetic inputs, for tests/agreement. No synkit code is used.

Run ``python -m benchmarks.record_agreement [DIRECTORY]``, with uv, and Rscript with nlme, on PATH.
The default directory is tests/data/other_tools.
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import run_nlme, run_peer
from tests.support.paths import ROOT

DISTRIBUTIONS = {
    "synergy": "synergy",
    "salib": "SALib",
    "oapackage": "OApackage",
    "scikit_learn": "scikit-learn",
}


def save_table(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, index=False, float_format="%.10g")


def evaluate_hill(dose, ec50, slope):
    return dose**slope / (dose**slope + ec50**slope)


def record_synergy_scores(directory: Path) -> None:
    """Score three 8×8 plates with a noise SD of 1 point: independent, synergistic, antagonistic."""
    rng, plates = np.random.default_rng(1), []
    d1, d2 = np.array(list(itertools.product([0, *2.0 ** np.arange(7)], repeat=2))).T
    for name, fold_change in {"independent": 1, "synergy": 3, "antagonism": 0.5}.items():
        effect1 = 0.9 * evaluate_hill(d1 * fold_change ** evaluate_hill(d2, 4, 1), 8, 1.5)
        effect2 = 0.9 * evaluate_hill(d2 * fold_change ** evaluate_hill(d1, 4, 1), 10, 1.2)
        response = rng.normal((1 - effect1) * (1 - effect2), 0.01).round(4)
        response[0] = 1  # the control, by which a plate is normalised
        scores = run_peer("synergy", "compute_scores", block=np.column_stack([d1, d2, response]))
        wells = {"block": name, "conc1": d1, "conc2": d2, "viability": 100 * response}
        plates.append(pd.DataFrame(wells | scores))
    save_table(pd.concat(plates), directory / "synergy_scores.csv")


def record_synergy_surfaces(directory: Path) -> None:
    """Evaluate BRAID and MuSyC at random parameters, on doses from 0 to beyond the plateaus."""
    rng, braid_sets, musyc_sets = np.random.default_rng(3), [], []
    doses = np.array(list(itertools.product([0, 0.03, 1, 40], repeat=2)))
    common_names = ["E0", "E1", "E2", "E3", "h1", "h2", "C1", "C2"]
    lower, upper = [0.9, 0.2, 0.2, 0, 0.5, 0.5, 0.1, 0.1], [1.1, 0.7, 0.7, 0.2, 3, 3, 5, 5]
    fold_names = ["alpha12", "alpha21", "gamma12", "gamma21"]
    for _ in range(6):
        common = dict(zip(common_names, rng.uniform(lower, upper).round(3), strict=True))
        braid_sets.append(common | {"kappa": round(rng.uniform(-1.8, 4), 3)})
        fold_changes = np.exp(rng.normal(0, [1.5, 1.5, 0.5, 0.5])).round(3)
        musyc_sets.append(common | dict(zip(fold_names, fold_changes, strict=True)))
    for method, parameter_sets in (("braid", braid_sets), ("musyc:gamma=true", musyc_sets)):
        surfaces = run_peer(
            "synergy",
            "evaluate_surfaces",
            method=method,
            parameter_sets=parameter_sets,
            doses=doses,
        )
        tables = [
            pd.DataFrame(parameters | {"d1": doses[:, 0], "d2": doses[:, 1], "E": surface})
            for parameters, surface in zip(parameter_sets, surfaces, strict=True)
        ]
        save_table(pd.concat(tables), directory / f"synergy_{method.partition(':')[0]}.csv")


def record_nlme_surface(directory: Path) -> str:
    """Fit a 6×6 plate in triplicate, whose logits are linear in log dose for each single drug.

    Return the version of nlme.
    """
    rng, levels = np.random.default_rng(2), [0, 0.25, 0.5, 1, 2, 4]
    d1, d2 = np.repeat(list(itertools.product(levels, repeat=2))[1:], 3, axis=0).T
    logit = 0.2 - 0.6 * np.log(d1 + 0.7 * d2) - 0.6 * np.sin(np.sqrt(d1 * d2))
    viability = 1 / (1 + np.exp(-rng.normal(logit, 0.15)))
    plate_path = directory / "nlme_plate.csv"
    save_table(pd.DataFrame({"d1": d1, "d2": d2, "viability": viability.round(4)}), plate_path)
    return run_nlme("estimate_surface", plate_path, directory / "nlme_surface.csv")


def record_salib_indices(directory: Path) -> None:
    first_order, second_order, _ = run_peer(
        "salib",
        "estimate_indices",
        function_name="evaluate_interacting_pair",
        drug_count=4,
        sample_count=2**16,
        resample_count=2,
    )
    rows = [(f"A{i + 1}", first_order[i]) for i in range(4)]
    pairs = itertools.combinations(range(4), 2)
    rows += [(f"A{i + 1}*A{j + 1}", second_order[i, j]) for i, j in pairs]
    save_table(pd.DataFrame(rows, columns=["term", "index"]), directory / "salib_indices.csv")


def record_oapackage_design(directory: Path) -> None:
    """Save the best of ten starts for 28 runs of six two-level factors, with all their pairs."""
    [(design, _)] = run_peer("oapackage", "search_designs", run_count=28, factor_count=6, seeds=[1])
    save_table(pd.DataFrame(design, columns=list("ABCDEF")), directory / "oapackage_design.csv")


def record_scikit_learn_kernels(directory: Path) -> None:
    distances = np.linspace(0, 4, 17)
    correlations = run_peer("scikit_learn", "evaluate_kernels", distances=distances)
    table = pd.DataFrame({"distance": distances, **correlations})
    save_table(table, directory / "scikit_learn_kernels.csv")


def record_all(directory: Path = ROOT / "tests" / "data" / "other_tools") -> None:
    record_synergy_scores(directory)
    record_synergy_surfaces(directory)
    record_salib_indices(directory)
    record_oapackage_design(directory)
    record_scikit_learn_kernels(directory)
    versions = {
        name: run_peer(peer, "get_version", distribution=name)
        for peer, name in DISTRIBUTIONS.items()
    }
    versions["nlme"] = record_nlme_surface(directory)
    (directory / "versions.json").write_text(json.dumps(versions, indent=2) + "\n")


if __name__ == "__main__":
    record_all(*map(Path, sys.argv[1:]))
