# /// script
# requires-python = ">=3.15"
# dependencies = ["baybe>=0.15", "numpy", "pandas", "torch"]
# ///
"""A Bayesian optimisation campaign by BayBE, with its default recommender."""

import time

import numpy as np
import pandas as pd
import torch
from baybe import Campaign, active_settings
from baybe.parameters import NumericalDiscreteParameter
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget
from protocol import serve_task


def run_campaign(
    drug_names, level_indices, true_viability, seed, round_count, well_count, noise_sd
):
    """Return the candidate with the lowest posterior mean, and the mean CPU seconds of a round.

    The candidates are the rows of `level_indices`, and the result indexes them. The first round is
    left out of the time.
    """
    torch.set_num_threads(1)
    active_settings.random_seed = seed
    rng = np.random.default_rng(seed)
    candidates = pd.DataFrame(level_indices, columns=drug_names).astype(float)
    parameters = [
        NumericalDiscreteParameter(name, np.unique(levels)) for name, levels in candidates.items()
    ]
    campaign = Campaign(
        SearchSpace.from_dataframe(candidates, parameters),
        NumericalTarget("viability", minimize=True).to_objective(),
    )
    round_seconds = []
    for _ in range(round_count):
        start = time.process_time()
        batch = campaign.recommend(well_count)
        round_seconds.append(time.process_time() - start)
        readings = batch.merge(candidates.assign(viability=true_viability), how="left")
        readings["viability"] += noise_sd * rng.standard_normal(well_count)
        campaign.add_measurements(readings)
    means = campaign.posterior_stats(candidates, ["mean"])["viability_mean"]
    return means.to_numpy().argmin(), np.mean(round_seconds[1:])


if __name__ == "__main__":
    serve_task(run_campaign)
