"""The invariants of analysis methods."""

import tempfile
from collections.abc import Callable

import attrs
import numpy as np
import pandas as pd

from synkit.analysis.fit import BlockFit, fit_block
from synkit.api.analysis.analyze import analyze
from synkit.api.analysis.load import load
from synkit.api.analysis.result import AnalysisResult
from synkit.api.analysis.settings import resolve_settings
from synkit.builtin.marginals.hill import Hill
from synkit.models.doses import is_combination
from synkit.plugin import Defines, Method
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.runtime.arrays import Floats
from synkit.simulation.scenarios import Simulated
from synkit.testing.invariant import (
    ConformanceError,
    NotApplicable,
    make_rng,
    require,
    require_close,
)

DOSE_LEVELS = np.append(0, 2.0 ** np.arange(-3, 5))
DOSES = np.repeat(DOSE_LEVELS[np.indices((len(DOSE_LEVELS),) * 2).reshape(2, -1).T], 3, axis=0)
"""A grid in triplicate."""
HILL_PARAMS = np.array([[[1.0, 1.0, 0.0, 0.2], [1.0, 1.0, 0.3, 0.2]]])
"""Two Hill drugs that reach full effect, which suits an index as well as a surface."""

SYNERGY_TOLERANCE = 0.02
"""The tolerance on the mean synergy, which allows for an optimiser's stopping rule."""

NULL_PLATE_COUNT, MAX_REJECTION_COUNT, MIN_COVERAGE = 10, 4, 0.5
"""So few plates detect only gross faults. A test of size 10% exceeds the count once in 600."""


def _sample_response(mean: Floats, rng: np.random.Generator) -> Floats:
    response = (mean + rng.normal(0, 0.01, len(DOSES))).clip(0.002, 0.998)
    return np.where(DOSES.any(axis=1), response, 1.0)


def _simulate_plate(potency: float = 1.0) -> pd.DataFrame:
    """Simulate a plate whose combinations act as `potency` times their dose."""
    dose_factor = np.where(is_combination(DOSES), potency, 1.0)[:, None]
    viability = _sample_response(Hill().loewe(DOSES * dose_factor, HILL_PARAMS)[0], make_rng())
    return pd.DataFrame(DOSES, columns=["dose1", "dose2"]).assign(viability=100 * viability)


def _require_under_any_null(method: Method, find_fault: Callable[[list[BlockFit]], str]) -> None:
    """Require that `find_fault` returns "" for fits to plates of one model of no interaction.

    A method need not declare its reference, so Loewe, Bliss and highest single agent are tried.
    """
    settings, faults = resolve_settings(method=method, resamples=100), []
    monotherapy = np.array([Hill().loewe(DOSES * axis, HILL_PARAMS)[0] for axis in np.eye(2)])
    for mean in (Hill().loewe(DOSES, HILL_PARAMS)[0], monotherapy.prod(0), monotherapy.min(0)):
        rng, fits = make_rng(), []
        for index in range(NULL_PLATE_COUNT):
            response = _sample_response(mean, rng)
            plate = Simulated(doses=DOSES, response=response, additive=mean, truth=mean)
            fits.append(fit_block(plate.block(f"plate {index}"), settings))
        if not (fault := find_fault(fits)):
            return
        faults.append(fault)
    raise ConformanceError(
        f"On Loewe-additive plates, {faults[0]}. It fails under Bliss and HSA too."
    )


def _run_analysis(method: Method, data: pd.DataFrame) -> AnalysisResult:
    return analyze(data, method=method, resamples=100, jobs=1)


def _flatten_estimates(result: AnalysisResult) -> Floats:
    """Concatenate the p-value, the synergy and the parameters, with 0 where one is undefined."""
    summary = result.summary[["p_value", "synergy", "synergy_lower", "synergy_upper"]]
    parameters = result.parameters[["estimate", "lower", "upper"]]
    return np.asarray(np.nan_to_num(np.append(summary, parameters)))


def check_declaration(method: Method) -> None:
    """It defines a surface, a test or parameters, and has a paragraph for a paper."""
    is_declared = isinstance(getattr(method, "defines", None), Defines)
    require(is_declared, "It needs a line such as defines = Defines(test=True).")
    defines = method.defines
    require(defines.surface or defines.test or defines.parameters, "It defines nothing.")
    paragraph = _run_analysis(method, _simulate_plate()).about_method.paragraph
    require(paragraph.strip(), "describe() returned an empty string.")


def check_intervals(method: Method) -> None:
    """Each interval holds its estimate, and a band holds the intervals."""
    result = _run_analysis(method, _simulate_plate(3.0))
    parameters, points = result.parameters, result.points
    names = parameters.query("lower > estimate or upper < estimate")["parameter"]
    require(names.empty, f"These parameters lie outside their intervals: {', '.join(names)}.")
    if method.defines.surface:
        is_finite = np.isfinite(points[["fitted", "std_error"]].to_numpy()).all()
        require(is_finite, "Its surface is not finite at the doses tested.")
    if method.defines.band:
        is_wider = (points["band_upper"] >= points["upper"]).all()
        require(is_wider, "The band is narrower than the pointwise intervals.")


def check_false_positive_rate(method: Method) -> None:
    """Its test seldom rejects where the drugs do not interact."""
    if not method.defines.test:
        raise NotApplicable("It has no test.")

    def find_fault(fits: list[BlockFit]) -> str:
        count = sum(fit.summary.p_value <= 0.05 for fit in fits)
        return f"p <= 0.05 in {count} of {len(fits)}" if count > MAX_REJECTION_COUNT else ""

    _require_under_any_null(method, find_fault)


def check_coverage(method: Method) -> None:
    """Its 95% intervals cover the truth at least half of the time."""

    def find_fault(fits: list[BlockFit]) -> str:
        rows = [attrs.asdict(row) for fit in fits for row in fit.method_fit.parameters]
        table = pd.DataFrame(rows, columns=["parameter", "estimate", "lower", "upper", "labels"])
        # A parameter's true value is unknown, so the median of its estimates stands in for it.
        groups = table.groupby(["parameter", table["labels"].map(str)])
        table["truth"] = groups["estimate"].transform("median")
        table = table[np.isfinite(table[["truth", "lower", "upper"]].to_numpy(float)).all(axis=1)]
        is_covered = table["truth"].between(table["lower"] - 1e-9, table["upper"] + 1e-9)
        coverages = is_covered.astype(float).groupby(table["parameter"]).mean().to_dict()
        if method.defines.surface:
            points = pd.concat(pd.DataFrame(fit.points)[fit.groups.combined] for fit in fits)
            coverages["departure"] = ((points["lower"] <= 0) & (points["upper"] >= 0)).mean()
        return ", ".join(
            f"the intervals of {name} cover {coverage:.0%}"
            for name, coverage in coverages.items()
            if coverage < MIN_COVERAGE
        )

    _require_under_any_null(method, find_fault)


def check_reproducibility(method: Method) -> None:
    """The same wells give the same numbers, in any order."""
    data = _simulate_plate(2.0)
    expected = _flatten_estimates(_run_analysis(method, data))
    actual = _flatten_estimates(_run_analysis(method, data.sample(frac=1, random_state=0)))
    require_close(actual, expected, "With the rows shuffled")


def check_unit_invariance(method: Method) -> None:
    """Doses in another unit give the same verdict and synergy."""
    data = _simulate_plate(3.0)
    scaled = data.assign(dose1=1000 * data["dose1"], dose2=1000 * data["dose2"])
    expected, actual = (_run_analysis(method, table).summary.fillna(0) for table in (data, scaled))
    require(actual["verdict"].equals(expected["verdict"]), "The verdict changed.")
    require_close(actual["synergy"], expected["synergy"], "The mean synergy", SYNERGY_TOLERANCE)


def check_interaction_sign(method: Method) -> None:
    """Combinations that act like six times their dose are synergy, and a sixth is antagonism."""
    if not (method.defines.surface or method.defines.verdict):
        raise NotApplicable("It has neither a surface nor a verdict.")
    for potency, expected, sign in ((6.0, "synergy", 1), (1 / 6, "antagonism", -1)):
        row = _run_analysis(method, _simulate_plate(potency)).summary.iloc[0]
        verdict_message = f"Expected the verdict '{expected}', got '{row['verdict']}'."
        if method.defines.test:
            require(row["verdict"] == expected, verdict_message)
        if index := method.defines.index:
            # An index's thresholds may be wider than sixfold, so only its direction is checked.
            deviation = sign * index.sign * (row[index.name] - index.neutral)
            require(deviation > 0, f"It gave {expected} an index of {row[index.name]:.3g}.")
            is_opposite = row["verdict"] in DEPARTURE_VERDICTS and row["verdict"] != expected
            require(not is_opposite, verdict_message)
        if method.defines.surface:
            require(sign * row["synergy"] > 0, f"It gave {expected} {row['synergy']:+.1f} points.")


def check_save_round_trip(method: Method) -> None:
    """Its result is saved with a report, and opens again with the same numbers and text."""
    result = _run_analysis(method, _simulate_plate(3.0))
    with tempfile.TemporaryDirectory() as directory:
        result.save(directory)
        loaded = load(directory, method=method)
    require_close(_flatten_estimates(loaded), _flatten_estimates(result), "After loading")
    require(str(loaded) == str(result), "str(result) changed after loading.")


INVARIANTS = {
    "declares_itself": check_declaration,
    "holds_its_estimates": check_intervals,
    "controls_false_positives": check_false_positive_rate,
    "intervals_cover_truth": check_coverage,
    "repeats_itself": check_reproducibility,
    "ignores_dose_units": check_unit_invariance,
    "tells_synergy_from_antagonism": check_interaction_sign,
    "survives_a_save": check_save_round_trip,
}
