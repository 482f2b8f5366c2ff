"""A simulated screen, for tests and benchmarks."""

import numpy as np
import pandas as pd

DOSES = np.array([0, *3.0 ** np.arange(7)])


def simulate_screen(block_count: int, seed: int = 1, noise_sd: float = 5) -> pd.DataFrame:
    """Simulate 8×8 blocks of strong and weak drugs that act independently. The SD is in points."""
    rng = np.random.default_rng(seed)
    max_effect = rng.uniform(0.2, 1, (2, block_count, 1))
    ec50 = 3 ** rng.uniform(2, 5, (2, block_count, 1))
    slope = rng.lognormal(np.log(1.3), 0.4, (2, block_count, 1))
    doses = np.array([np.repeat(DOSES, 8), np.tile(DOSES, 8)])
    odds = (doses[:, None] / ec50) ** slope
    viability = 100 * (1 - max_effect * odds / (1 + odds)).prod(axis=0)
    block_ids = np.repeat(np.arange(1, block_count + 1), 64)
    return pd.DataFrame(
        {
            "block_id": block_ids,
            "drug1": [f"A{block_id % 100}" for block_id in block_ids],
            "drug2": [f"B{block_id // 100}" for block_id in block_ids],
            "conc1": np.tile(doses[0], block_count),
            "conc2": np.tile(doses[1], block_count),
            "viability": rng.normal(viability, noise_sd).ravel().round(2),
        }
    )
