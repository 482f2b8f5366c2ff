"""Realistic plates with a known truth, which violate the assumptions of the default method.

Each simulator returns one block. `size` is the number of dose levels of each drug, and `sd` is the
noise SD in points. All are additive except `simulate_inactive_pair` and `simulate_greco_synergy`.
"""

import attrs
import numpy as np
import pandas as pd

from synkit import PlateScenario, Simulated
from synkit.models.block import Block
from synkit.runtime.arrays import Floats
from tests.support.paths import PUBLIC_DATA


def make_dose_grid(*levels: Floats) -> Floats:
    """Return every combination of the drugs' levels, shaped (combinations, drugs)."""
    return np.stack(np.meshgrid(*levels, indexing="ij"), axis=-1).reshape(-1, len(levels))


def make_block(doses: Floats, response: Floats, **fields) -> Block:
    wells = Simulated(doses=doses, response=response, additive=response, truth=response)
    return attrs.evolve(wells.block("plate"), **fields)


def solve_loewe(doses: Floats, curves: list[tuple[Floats, Floats]]) -> Floats:
    """Solve Σ dᵢ / Dᵢ(y) = 1 by bisection, for decreasing curves tabulated as (dose, response)."""
    lower, upper = np.full(len(doses), -0.5), np.ones(len(doses))
    for _ in range(30):
        midpoint = (lower + upper) / 2
        equivalent_doses = [np.interp(-midpoint, -y, x, right=np.inf) for x, y in curves]
        with np.errstate(over="ignore"):
            is_exceeded = (doses.T / np.clip(equivalent_doses, 1e-300, None)).sum(axis=0) > 1
        lower, upper = (
            np.where(is_exceeded, lower, midpoint),
            np.where(is_exceeded, midpoint, upper),
        )
    return (lower + upper) / 2


def simulate_checkerboard(rng, size=4, sd=5.0, **options) -> Block:
    """Simulate a checkerboard of `PlateScenario`, by default a small one."""
    return PlateScenario(size=size, sd=sd, **options)(rng).block("plate")


def simulate_censored_readings(rng, size=6, **options) -> Block:
    """Simulate readings that are censored at no effect and at full effect."""
    block = simulate_checkerboard(rng, size, **options)
    return attrs.evolve(block, response=block.response.clip(0, 1))


def simulate_outlier(rng, size=6, sd=3.0) -> Block:
    """Shift one random well, which may be the control, by 20 to 90 points."""
    block = simulate_checkerboard(rng, size, sd)
    block.response[rng.integers(size**2)] += rng.choice([-1, 1]) * rng.uniform(0.2, 0.9)
    return block


def simulate_non_hill_curves(rng, size=8, sd=3.0, replicates=1) -> Block:
    """Simulate evenly spaced doses of linear, shouldered or biphasic curves, with no plateau."""
    dose, curves = np.linspace(0, 6, 601), []  # the top dose is 1
    for shape_index in rng.integers(4, size=2):
        top_effect = rng.uniform(0.4, 0.9)
        response = [
            1 - top_effect * dose,
            (1 - top_effect) ** dose ** rng.uniform(1.5, 4),
            1 - top_effect * dose ** rng.uniform(1.5, 3),
            (1 - 0.2 * dose / (dose + 0.1)) / (1 + (dose / rng.uniform(0.85, 1.1)) ** 8),
        ][shape_index]
        curves.append((dose, response.clip(0) - 1e-9 * dose))
    doses = make_dose_grid(*[np.linspace(0, 1, size)] * 2).repeat(replicates, axis=0)
    return make_block(doses, rng.normal(solve_loewe(doses, curves).clip(0), sd / 100))


def simulate_inactive_pair(rng, size=6, sd=4.0) -> Block:
    """Simulate two drugs with no single-drug effect, whose highest doses are lethal together."""
    doses = make_dose_grid(*[np.append(0, 10 ** (np.arange(size - 1) / 2))] * 2)
    dose_product = (doses / doses.max()).prod(axis=1)
    effect = 0.95 * dose_product**2 / (dose_product**2 + rng.uniform(0.1, 0.25) ** 2)
    return make_block(doses, rng.normal(1 - effect, sd / 100))


def simulate_stimulant(rng, size=8, sd=4.0, replicates=3, stimulation=(0.1, 0.25)) -> Block:
    """Simulate an inhibitor with a drug that multiplies viability by up to 1 + `stimulation`."""
    doses = make_dose_grid(*[np.append(0, np.geomspace(1, 729, size - 1))] * 2)
    powers = (doses / 27 / 3 ** rng.uniform(-1.5, 1.5, 2)) ** rng.uniform(0.8, 2, 2)
    effects = [rng.uniform(*stimulation), -rng.uniform(0.7, 1)]
    viability = (1 + effects * powers / (1 + powers)).prod(axis=1).repeat(replicates)
    return make_block(doses.repeat(replicates, axis=0), rng.normal(viability, sd / 100))


def simulate_dome(rng, size=8, sd=3.0, depth=0.2, **options) -> Block:
    """Simulate a gain that falls with the squared distance from the centre, by `depth` at most."""
    block = simulate_checkerboard(rng, size, sd, **options)
    positions = make_dose_grid(*[np.arange(size)] * 2).repeat(len(block.doses) // size**2, axis=0)
    gain = 1 - depth * ((2 * positions / (size - 1) - 1) ** 2).mean(axis=1)
    return make_block(block.doses, gain * block.response, positions=positions, plate_shape=(8, 12))


def simulate_unknown_gain(rng, size=6, sd=3.0, **options) -> Block:
    """Put the combinations on a second plate, with no controls and a gain of 70 to 130%."""
    block = simulate_checkerboard(rng, size, sd, **options)
    is_combination = (block.doses > 0).all(axis=1)
    response = np.where(is_combination, rng.uniform(0.7, 1.3), 1) * block.response
    plate_codes = is_combination.astype(int)
    return make_block(block.doses, response, plate_names=("1", "2"), plate_codes=plate_codes)


def simulate_edge_effect(
    rng, size=8, sd=3.0, has_positions=False, is_shuffled=False, **options
) -> Block:
    """Simulate an edge effect, in which the outer ring of wells reads 10% low."""
    block = simulate_checkerboard(rng, size, sd, **options)
    well_positions = make_dose_grid(*[np.arange(size)] * 2)
    if is_shuffled:
        well_positions = rng.permutation(well_positions)
    well_positions = well_positions.repeat(len(block.doses) // len(well_positions), axis=0)
    is_edge = ((well_positions == 0) | (well_positions == size - 1)).any(axis=1)
    fields = {"positions": well_positions, "plate_shape": (8, 12)} if has_positions else {}
    return make_block(block.doses, np.where(is_edge, 0.9, 1) * block.response, **fields)


def build_real_noise_blocks(from_other_pairs=False) -> list[Block]:
    """Add real noise to Loewe's surface through real single-drug readings.

    The noise is the difference of duplicate plates over √2, with either sign. It is that of the
    same drug pair or, if `from_other_pairs`, that of four other pairs.
    """
    wells = pd.read_csv(PUBLIC_DATA / "real" / "musyc_duplicates.csv")
    surfaces, errors = [], []
    for _, pair in wells.groupby(["drug1", "drug2", "cell_line"]):
        # One well for each dose, so that the controls are no more precise than other wells.
        plates = pair.groupby(["conc1", "conc2", "block_id"]).viability.first().unstack() / 100
        plates = plates.dropna()
        doses, means = np.array(plates.index.tolist()), plates.mean(axis=1).to_numpy()
        curves = []
        for dose, partner_dose in (doses.T, doses.T[::-1]):
            is_monotherapy = (partner_dose == 0) & (dose > 0)
            dose_grid = np.geomspace(dose[is_monotherapy].min(), dose.max(), 200)
            decreasing_means = np.sort(means[is_monotherapy].clip(0, 0.999))[::-1]
            response = np.interp(np.log(dose_grid), np.log(dose[is_monotherapy]), decreasing_means)
            curves.append((np.append(0, dose_grid), np.append(1, response - 1e-9 * np.arange(200))))
        surfaces.append((doses, solve_loewe(doses, curves)))
        errors.append(np.diff(plates.to_numpy(), axis=1)[:, 0] / 2**0.5)
    offsets = (5, 10, 15, 20) if from_other_pairs else (0,)
    return [
        make_block(doses, surface + sign * error)
        for index, (doses, surface) in enumerate(surfaces)
        for error in (errors[(index + offset) % len(errors)] for offset in offsets)
        for sign in (1, -1)
        if len(error) == len(surface)
    ]


def simulate_greco_synergy(rng, replicates=2, sd=5.0) -> Block:
    """Add α√(d₁d₂) to the summed dose, for a peak of 10 points, on twofold steps to 2 × IC50."""
    doses = make_dose_grid(*[np.append(0, 2.0 ** np.arange(-3, 2))] * 2).repeat(replicates, axis=0)
    d1, d2 = (doses / 2 ** rng.uniform(-1, 1, 2)).T
    effective_dose = d1 + d2 + 0.724 * np.sqrt(d1 * d2)
    return make_block(doses, rng.normal(1 / (1 + effective_dose**1.3), sd / 100))
