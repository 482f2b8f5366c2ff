"""Study files for published networks, and the model's ranking of their observed synergies."""

import itertools
import json
from pathlib import Path

import numpy as np

from synkit import Study, network_response
from synkit.io.network import read_network

DOSES = [0, 0.3, 1, 3, 10]
"""Multiples of the IC50: these panels give no potencies."""
KEGG_TARGETS = ["NFKB1", "CHUK", "AKT3", "BCL2", "BIRC2", "CFLAR", "CASP8", "CASP9", "TNF", "FAS"]


def write_study(path: Path, network_path: Path, drug_targets: dict, output_weights: dict) -> Path:
    drug_sections = [
        f'[[drug]]\nname = "{name}"\ndoses = {DOSES}\nic50 = 1\ntargets = {json.dumps(targets)}\n'
        for name, targets in drug_targets.items()
    ]
    weights = ", ".join(f"{name} = {weight}" for name, weight in output_weights.items())
    section = f"[network]\nfile = {json.dumps(str(network_path))}\noutputs = {{ {weights} }}\n"
    path.write_text("\n".join([*drug_sections, section]))
    return path


def _read_rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines() if line and line[0] != "#"]


def write_panel_study(panel_directory: Path, output_directory: Path) -> Path:
    """Write the study of a DrugLogics directory, without the targets that its network lacks."""
    network_path = (panel_directory / "network.sif").resolve()
    nodes = read_network(network_path).nodes
    drug_targets = {
        row[0]: [target for target in row[2:] if target in nodes]
        for row in _read_rows(panel_directory / "drugpanel")
    }
    output_weights = dict(_read_rows(panel_directory / "modeloutputs"))
    study_path = output_directory / f"{panel_directory.name}.toml"
    return write_study(study_path, network_path, drug_targets, output_weights)


def write_kegg_study(network_path: Path, output_directory: Path) -> Path:
    """Write a study of KEGG's apoptosis pathway, with an inhibitor of each of `KEGG_TARGETS`."""
    drug_targets = {f"{gene}i": [gene] for gene in KEGG_TARGETS}
    output_weights = {"CASP3": -1, "CASP7": -1, "BAD": -1, "BCL2L1": 1}
    study_path = output_directory / "hsa04210.toml"
    return write_study(study_path, network_path.resolve(), drug_targets, output_weights)


def compute_synergy_auc(panel_directory: Path, output_directory: Path) -> float:
    """Return the ROC AUC for the observed synergies, with pairs ranked by mean HSA excess."""
    study = Study.from_toml(write_panel_study(panel_directory, output_directory))
    viability, unit_doses = network_response(study), np.eye(len(study.drugs))
    levels1, levels2 = np.array(list(itertools.product(DOSES[1:], repeat=2))).T[..., None]
    synergy_rows = _read_rows(panel_directory / "observed_synergies")
    synergistic_pairs = [set(row[0].split("~")) for row in synergy_rows]
    positive_scores, negative_scores = [], []
    for i, j in itertools.combinations(range(len(study.drugs)), 2):
        doses1, doses2 = levels1 * unit_doses[i], levels2 * unit_doses[j]
        excess = np.minimum(viability(doses1), viability(doses2)) - viability(doses1 + doses2)
        is_synergistic = {study.names[i], study.names[j]} in synergistic_pairs
        (positive_scores if is_synergistic else negative_scores).append(excess.mean())
    return float(np.mean(np.sign(np.subtract.outer(positive_scores, negative_scores)) + 1) / 2)
