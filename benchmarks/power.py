"""`synkit power`: its wells and its time, and its stated power against an independent simulation.

The simulation here shares no code with the planner. It follows the manual's account of the truths,
solves Loewe's equation and each peak by bisection, puts the layout on plates with `lay_out_plates`,
and gives the raw signals to `analyze`.
"""

import itertools
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import Row, format_duration, print_rows, run_python
from benchmarks.peers.timing import measure_cpu_time

TRIAL_COUNT = 1000
SHAPES = ("interaction", "potentiation", "extra effect", "local")
CASES = {
    "Threefold steps": ({"dilution": 3}, {"effect": 10, "sd": 5}),
    "Steps of 1.4": ({"dilution": 2**0.5}, {"effect": 10, "sd": 5}),
    "96-well plates": ({}, {"effect": 10, "sd": 5, "plate_size": 96}),
    "A peak of 20, SD 8, for 90%": ({}, {"effect": 20, "sd": 8, "power": 0.9}),
    "An antagonism of 12": ({}, {"effect": -12, "sd": 5}),
    "Slopes 0.8 and 2.5, full effects 90 and 50, a peak of 15": (
        {"slopes": (0.8, 2.5), "max_effects": (0.9, 0.5)},
        {"effect": 15, "sd": 5},
    ),
    "Three drugs, a peak of 15": ({"slopes": (1.3, 1.3, 1.3)}, {"effect": 15, "sd": 5}),
}
"""The keywords of `create_study` and of `plan_power`."""


def create_study(directory, dilution=2.0, slopes=(1.3, 1.3), max_effects=(1, 1, 1)):
    """Write and load a study with a drug for each slope, and doses from IC50 / 16 to 16 × IC50."""
    step_count = round(np.log(16) / np.log(dilution))
    multiples = [dilution**step for step in range(-step_count, step_count + 1)]
    drugs = zip("ABC", (40, 900, 7), slopes, max_effects, strict=False)
    text = "".join(
        f'[[drug]]\nname = "{name}"\nunit = "nM"\nic50 = {ic50}\nslope = {slope}\n'
        f"max_effect = {max_effect}\n"
        f"doses = {[0, *(float(f'{ic50 * multiple:.4g}') for multiple in multiples)]}\n"
        for name, ic50, slope, max_effect in drugs
    )
    (directory / "study.toml").write_text(text)
    return synkit.Study.from_toml(directory / "study.toml")


def solve_loewe(x, slopes, max_effects):
    """Return the fraction unaffected, 1 − e, where Σ xᵢ / Xᵢ(e) = 1 for doses `x` in IC50s."""
    lower, upper = np.zeros(len(x)), np.full(len(x), max_effects.max())
    for _ in range(18):
        effect = (lower + upper) / 2
        inverse_odds = (max_effects - effect[:, None]).clip(0) / effect[:, None]
        is_exceeded = (x * inverse_odds ** (1 / slopes)).sum(axis=1) > 1
        lower, upper = np.where(is_exceeded, effect, lower), np.where(is_exceeded, upper, effect)
    return 1 - lower


def sample_true_surface(study, shape, effect, rng):
    """Return a function from doses to the fraction unaffected, with a peak of `effect` points."""
    drug_count, sign = len(study.drugs), np.sign(effect)
    ic50s = np.array([drug.ic50 * 2 ** rng.uniform(-1, 1) for drug in study.drugs])
    slopes = np.array([drug.slope * 1.25 ** rng.uniform(-1, 1) for drug in study.drugs])
    max_effects = np.array([drug.max_effect for drug in study.drugs])
    pairs = list(itertools.combinations(range(drug_count), 2))
    subsets = pairs if drug_count == 2 else [*pairs, (0, 1, 2)]
    interacting_drugs = rng.permutation(subsets[rng.integers(len(subsets))])
    center = 2 ** rng.uniform(-1, 1, len(interacting_drugs))
    center *= 2 ** rng.uniform(-1, 1) / center.sum()

    def compute_response(x, alpha):
        occupancy = (x**slopes / (1 + x**slopes))[:, interacting_drugs]
        if shape == "local":
            offsets = np.log(x[:, interacting_drugs].clip(1e-30) / center) / np.log(3)
            local_effect = sign * alpha * np.exp(-(offsets**2).sum(axis=1) / 2)
            return solve_loewe(x, slopes, max_effects) - local_effect
        if shape == "extra effect":
            return solve_loewe(x, slopes, max_effects) * (1 - sign * alpha * occupancy.prod(axis=1))
        potency_factors = np.ones(x.shape)
        if shape == "potentiation":
            potency_factors[:, interacting_drugs[1:]] += alpha * occupancy[:, :1]
        else:
            added_dose = sum(np.sqrt(x[:, i] * x[:, j]) for i, j in pairs)
            potency_factors += alpha * (added_dose / x.sum(axis=1).clip(1e-30))[:, None]
        return solve_loewe(x * potency_factors**sign, slopes, max_effects)

    alpha = abs(effect) / 100
    if shape != "local" and effect:
        levels = np.geomspace(0.05, 20, 14) if drug_count == 2 else [0, *np.geomspace(0.12, 5, 6)]
        grid = np.array(list(itertools.product(levels, repeat=drug_count)))
        additive, lower, upper = compute_response(grid, 0), 0.05, 50.0
        for _ in range(9):
            alpha = np.sqrt(lower * upper)
            peak = 100 * np.abs(additive - compute_response(grid, alpha)).max()
            lower, upper = (lower, alpha) if peak > abs(effect) else (alpha, upper)
    return lambda doses: compute_response(doses / ic50s, alpha).clip(0)


def simulate_verdicts(
    study, wells, effect, sd, trial_count=TRIAL_COUNT, experiment_count=1, between_sd=0.0
):
    """Return the verdict of each trial. The trials cycle through `SHAPES`."""
    rng, doses = np.random.default_rng(1), wells[list(study.names)].to_numpy()
    is_combination, verdicts, trial_tables = (doses > 0).sum(axis=1) > 1, [], []
    for trial in range(trial_count):
        true_response = sample_true_surface(study, SHAPES[trial % 4], effect, rng)(doses)
        tables = []
        for experiment in range(experiment_count):
            means = true_response - is_combination * rng.normal(0, between_sd / 100)
            plate_numbers = wells["plate"] + 100 * (trial * experiment_count + experiment)
            gains = rng.uniform(5000, 9000, wells["plate"].max() + 1)[wells["plate"]]
            signal = gains * rng.normal(means, sd / 100)
            tables.append(wells.assign(plate=plate_numbers, response=signal, experiment=experiment))
        if experiment_count > 1:
            verdicts += synkit.analyze(pd.concat(tables), jobs=1).pooled["verdict"].tolist()
        else:
            trial_tables.append(
                tables[0].drop(columns="experiment").assign(sample=f"trial {trial:05}")
            )
    if trial_tables:
        summary = synkit.analyze(pd.concat(trial_tables), direction="decreasing", jobs=1).summary
        verdicts = summary.sort_values("sample")["verdict"].tolist()
    assert len(verdicts) == trial_count
    return np.array(verdicts)


def assign_wells(study, design, plate_size=384):
    """Lay out the design, on 384-well plates with no more controls than it asks for."""
    if plate_size == 384:
        study = synkit.Study(study.drugs, plates=synkit.PlateSettings(controls=1))
    return synkit.lay_out_plates(study, design, plate_size=plate_size).wells


def make_power_row(label, stated_power, verdicts, expected_verdict="synergy") -> Row:
    is_detected = verdicts == expected_verdict
    power = is_detected.mean()
    by_shape = ", ".join(f"{is_detected[index::4].mean():.0%}" for index in range(4))
    measured = f"stated {stated_power:.1%}; simulated {power:.1%} (by shape: {by_shape})"
    return Row(label, measured, "within 5 points", abs(power - stated_power) <= 0.05)


def measure_main_case(directory: Path) -> Iterator[Row]:
    study, label = create_study(directory), "Two drugs, twofold steps, a peak of 10, SD 5"
    command = ("-m", "synkit", "power", study.path, "--effect", 10, "--sd", 5)
    seconds, _ = run_python(*command, "--jobs", 2, "--out", directory / "plan")
    yield Row(
        f"{label}: the command, on two cores", format_duration(seconds), "about 10 s", seconds < 13
    )
    seconds = measure_cpu_time(lambda: synkit.plan_power(study, 10, 5, jobs=1), 1, warm_up=False)
    yield Row(f"{label}: CPU time in Python", format_duration(seconds))

    table = pd.read_csv(directory / "plan" / "power.csv")
    chosen_row, design_path = table[table["chosen"]].iloc[0], directory / "plan" / "design.csv"
    yield Row(f"{label}: wells", f"{chosen_row['wells']}", "at most 96", chosen_row["wells"] <= 96)
    wells = assign_wells(study, design_path)
    yield make_power_row("That layout", chosen_row["power"], simulate_verdicts(study, wells, 10, 5))
    null_verdicts = simulate_verdicts(study, wells, 0, 5)
    false_rate = np.isin(null_verdicts, ["synergy", "antagonism", "mixed"]).mean()
    label = "That layout, with no synergy: verdicts"
    yield Row(label, f"{false_rate:.1%}", "at most 6%", false_rate <= 0.06)
    for row in table[~table["layout"].str.startswith("aimed")].itertuples():
        yield Row(f"{row.layout}, {row.wells} wells", f"{row.power:.0%} ± {row.power_error:.0%}")
    plan = synkit.plan_power(study, 10, 5, design=synkit.build_design(study, 36))
    yield Row(f"`design`, {plan.wells} wells", f"{plan.chosen['power']:.0%}")

    plan = synkit.plan_power(study, 10, 5, design=design_path, between_sd=3)
    verdicts = simulate_verdicts(study, wells, 10, 5, TRIAL_COUNT // 2, plan.experiments, 3)
    label = f"An SD of 3 between experiments: {plan.experiments} of them, pooled"
    yield make_power_row(label, plan.repeats["power"].iloc[-1], verdicts)


def measure_case(directory: Path, name: str) -> Row:
    study_options, plan_options = CASES[name]
    study = create_study(directory, **study_options)
    plan = synkit.plan_power(study, **plan_options)
    wells = assign_wells(study, plan, plan_options.get("plate_size", 384))
    verdicts = simulate_verdicts(study, wells, plan_options["effect"], plan_options["sd"])
    label = f"{name}: {plan.wells} wells, {plan.chosen['layout']}"
    expected_verdict = "synergy" if plan_options["effect"] > 0 else "antagonism"
    return make_power_row(label, plan.chosen["power"], verdicts, expected_verdict)


def run_benchmark() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        warnings.simplefilter("ignore", synkit.SynkitWarning)
        yield from measure_main_case(Path(directory))
        for name in CASES:
            yield measure_case(Path(directory), name)


if __name__ == "__main__":
    sys.exit(not print_rows(run_benchmark()))
