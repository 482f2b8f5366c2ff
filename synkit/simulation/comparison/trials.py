"""One trial: a strategy's design at one size and seed, built in rounds and evaluated."""

import math
import time

import attrs
import numpy as np

from synkit.design.efficiency_bound import compute_efficiency_bound
from synkit.design.precision import Precision, evaluate_precision
from synkit.design.search import TooFewRunsError, search_design
from synkit.gp import Problem
from synkit.prediction.predictor import CostSurface, ResponsePredictor
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, PluginError
from synkit.runtime.seeds import spawn_rng
from synkit.simulation.comparison.baselines import sample_baseline
from synkit.simulation.comparison.detection import PowerEvaluator
from synkit.simulation.comparison.refit import RefitEvaluator
from synkit.simulation.comparison.strategies import DesignStrategy
from synkit.study.model import resolve_model


@attrs.define(eq=False)
class TrialResult:
    design: Floats
    """The coordinates of the runs of all rounds, (runs, drugs)."""
    measures: dict[str, float]
    precision: Precision = attrs.field(factory=Precision)
    regrets: list[float] = attrs.field(factory=list)
    """The regret after each round, up to any whose fit failed."""
    notes: list[str] = attrs.field(factory=list)


def _compute_overall_armse(problem: Problem, result: TrialResult) -> float:
    """Return the mean of MSE(x) / v(x) over all candidates, where ARMSE omits the design's own."""
    region, armse = problem.region, result.precision.armse
    if not region.listed:  # the design is then a negligible fraction of the candidates
        return armse
    points = region.lattice.distinct(region.lattice.points_among(result.design))
    if not len(x := region.lattice.coordinates(points[region.allows(points)])):
        return armse
    mse = problem.model.condition(result.design).variance(x)
    return armse + float(np.sum(mse / problem.model.prior_variance(x) - armse)) / len(region.points)


@attrs.frozen(eq=False, kw_only=True)
class DesignTrials:
    """Everything that trials depend on, so that a worker process can run any of them."""

    strategies: list[DesignStrategy]
    round_count: int
    refit: RefitEvaluator | None
    power: PowerEvaluator | None
    has_curve_prior: bool
    """Whether later rounds take their prior from the fitted curves, as `build_design` does."""
    starts: int | None
    jobs: int | None
    is_approximate: bool = False
    """Whether to search from one start without annealing, and compute only the ranking error."""

    def run_trial(self, task: tuple[int, int, int]) -> TrialResult | TooFewRunsError:
        """Run the trial that `task` specifies: a strategy's index, runs per round, and a seed."""
        strategy_index, run_count, seed = task
        strategy = self.strategies[strategy_index]
        result = TrialResult(strategy.problem.done, {"seconds": 0.0, "efficiency_bound": math.nan})
        try:
            if self.refit:
                self._run_rounds(self.refit, strategy, run_count, seed, result)
            else:
                self._extend_design(strategy, strategy.assumed_problem, run_count, seed, result)
        except TooFewRunsError as error:
            return error
        if not (self.is_approximate and self.refit):
            result.precision = evaluate_precision(strategy.problem, result.design)
            result.measures["overall_armse"] = _compute_overall_armse(strategy.problem, result)
        if self.power:
            well_doses = strategy.problem.doses(strategy.expand_to_wells(result.design))
            result.measures["power"], errors = self.power.estimate_power(well_doses, seed)
            if errors:
                result.notes.append(f"had failed analyses, which count as misses: {errors[0]}.")
        return result

    def _extend_design(
        self,
        strategy: DesignStrategy,
        problem: Problem,
        run_count: int,
        seed: int,
        result: TrialResult,
    ) -> None:
        """Add one round's runs to `result`."""
        if strategy.user_design is not None:
            result.design, result.measures["seconds"] = strategy.user_design, math.nan
            return
        start_time = time.perf_counter()
        if strategy.criterion:
            starts, sweeps = (1, 0) if self.is_approximate else (self.starts, None)
            points = search_design(
                strategy.criterion,
                problem,
                run_count,
                seed=seed,
                starts=starts,
                sweeps=sweeps,
                jobs=self.jobs,
            ).points
        else:
            rng = spawn_rng(seed, strategy.name, run_count)
            points = sample_baseline(strategy.name, problem, run_count, rng)
        result.design = problem.design(points)
        result.measures["seconds"] += time.perf_counter() - start_time
        if strategy.criterion and self.round_count == 1 and not self.is_approximate:
            bound = compute_efficiency_bound(strategy.criterion, problem, result.design)
            result.measures["efficiency_bound"] = bound

    def _run_rounds(
        self,
        refit: RefitEvaluator,
        strategy: DesignStrategy,
        run_count: int,
        seed: int,
        result: TrialResult,
    ) -> None:
        """Alternate between choosing runs, reading them from the truth and fitting all readings."""
        problem, read_wells = strategy.assumed_problem, refit.truth.make_reader(seed)
        if (region := refit.truth.get_design_region(seed)) is not refit.truth.region:
            problem = attrs.evolve(problem, region=region)
        result.measures |= dict.fromkeys(("true_rmse", "coverage", "regret"), math.nan)
        response, round_seed, fit = np.empty(0), seed, None
        for round_index in range(self.round_count if strategy.user_design is None else 1):
            if fit:
                problem = self._condition_problem(refit, problem, result.design, fit)
            if fit and strategy.criterion:  # a baseline keeps its seed, and continues its sequence
                round_seed = int(spawn_rng(seed, "round", round_index).integers(2**31))
            self._extend_design(strategy, problem, run_count, round_seed, result)
            x = strategy.expand_to_wells(result.design)
            response = np.append(response, read_wells(x[len(response) :]))
            try:
                fit = refit.fit_readings(x, response, seed)
            except PluginError:
                raise
            except InputError as error:
                result.notes.append(f"has no true error: {error}")
                return
            measures = refit.evaluate_fit(fit, seed, has_regret=not self.is_approximate)
            result.regrets.append(measures["regret"])
        result.measures |= measures
        if np.isnan(response).any():
            result.notes.append("repeats a run more often than the table does, and lost wells.")

    def _condition_problem(
        self, refit: RefitEvaluator, problem: Problem, done: Floats, fit: ResponsePredictor
    ) -> Problem:
        """Return the problem of the round after the runs `done`, whose readings gave `fit`."""
        model = problem.model
        if self.has_curve_prior and fit.curves and fit.curve_weight:
            model = resolve_model(refit.study, curve_fit=fit.curves).model
        model = attrs.evolve(model, wells=model.W(len(done)))
        return attrs.evolve(problem, model=model, done=done, fitted=CostSurface(fit))
