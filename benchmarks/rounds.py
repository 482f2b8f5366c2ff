"""Rounds of `expected-improvement`: the regret of the selected combination, against BayBE's.

Eight drugs at six levels, at most three in a well, 30 wells a round, and a noise SD of 5. Set
``SYNKIT_BAYBE=1`` to include BayBE, which installs PyTorch and takes over an hour.
"""

import os
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import Row, make_speedup_row, print_rows, run_peer
from benchmarks.prediction import NOISE_SD, make_study
from synkit.simulation.surfaces import sample_random_surface
from synkit.study.region import build_feasible_region

STUDY = make_study(8).with_constraints(max_drugs_per_well=3)
DRUG_NAMES = list(STUDY.names)
ROUND_COUNT, WELL_COUNT, SEED_COUNT, PEER_SEED_COUNT = 4, 30, 20, 3
SCENARIOS = {"monotone": (0, 0.8), "with a penalty": (12, 4.0)}
"""The penalty that each drug adds at its top dose, and the maximum mean regret, in points."""


def sample_true_surface(seed, penalty):
    surface = sample_random_surface(STUDY.drugs, np.random.default_rng([seed, 8]))
    return lambda doses: surface(doses) + penalty * (STUDY.coordinates(doses) ** 4).sum(axis=1)


def list_candidates():
    """Return the level indices and the doses of every feasible combination."""
    region = build_feasible_region(STUDY)
    return region.points, STUDY.doses(region.lattice.coordinates(region.points))


def run_campaign(seed, penalty):
    """Run all rounds, and evaluate the combination that is predicted to be best.

    Return its regret, whether its interval covers the truth, the stated `chance_best`, and the
    mean CPU seconds of a round after the first.
    """
    true_surface, rng = sample_true_surface(seed, penalty), np.random.default_rng(seed)
    tables, round_seconds = [], []
    for _ in range(ROUND_COUNT):
        start = time.process_time()
        design = synkit.build_design(
            STUDY, WELL_COUNT, criterion="expected-improvement", augment=tables, rng=seed, jobs=1
        ).design
        round_seconds.append(time.process_time() - start)
        noise = NOISE_SD * rng.standard_normal(WELL_COUNT)
        tables.append(design.assign(viability=true_surface(design[DRUG_NAMES].to_numpy()) + noise))
    fit = synkit.fit_response(STUDY, pd.concat(tables), jobs=1)
    _, best_doses, (_, lower, upper) = fit.leaders[-1]
    true_value = true_surface(best_doses[None])[0]
    regret = true_value - true_surface(list_candidates()[1]).min()
    return regret, lower <= true_value <= upper, fit.chance_best, np.mean(round_seconds[1:])


def run_baybe_campaign(seed, penalty):
    """Return the regret of BayBE's best posterior mean, and the CPU seconds of a round."""
    level_indices, doses = list_candidates()
    true_viability = sample_true_surface(seed, penalty)(doses)
    best_index, seconds = run_peer(
        "baybe",
        "run_campaign",
        drug_names=DRUG_NAMES,
        level_indices=level_indices,
        true_viability=true_viability,
        seed=seed,
        round_count=ROUND_COUNT,
        well_count=WELL_COUNT,
        noise_sd=NOISE_SD,
    )
    return true_viability[best_index] - true_viability.min(), seconds


def run_benchmark() -> Iterator[Row]:
    for name, (penalty, max_regret) in SCENARIOS.items():
        campaigns = [run_campaign(seed, penalty) for seed in range(SEED_COUNT)]
        regrets, is_covered, stated_probabilities, seconds = np.array(campaigns).T
        measured = f"{regrets.mean():.2f} ± {regrets.std(ddof=1) / SEED_COUNT**0.5:.2f}"
        yield Row(f"regret, {name}", measured, f"≤ {max_regret}", regrets.mean() <= max_regret)
        coverage = is_covered.mean()
        yield Row("  the winner's interval covers", f"{coverage:.0%}", "≥ 90%", coverage >= 0.9)
        measured = f"said {stated_probabilities.mean():.0%}, was {(regrets <= 5).mean():.0%}"
        yield Row("  within 5 points", measured)
        if os.environ.get("SYNKIT_BAYBE"):
            peer_campaigns = [run_baybe_campaign(seed, penalty) for seed in range(PEER_SEED_COUNT)]
            peer_regret, peer_seconds = np.mean(peer_campaigns, axis=0)
            regret, mean_seconds = (
                regrets[:PEER_SEED_COUNT].mean(),
                seconds[:PEER_SEED_COUNT].mean(),
            )
            label = f"  regret on the first {PEER_SEED_COUNT} truths"
            yield Row(
                label, f"{regret:.2f}; BayBE {peer_regret:.2f}", "no more", regret <= peer_regret
            )
            yield make_speedup_row(
                "  a round, in CPU time", mean_seconds, "BayBE", peer_seconds, 10
            )


if __name__ == "__main__":
    print_rows(run_benchmark())
