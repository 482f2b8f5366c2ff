"""The invariants of design criteria and their trackers."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from synkit.api.design.build import build_design
from synkit.builtin.kernels import Gaussian, Matern52
from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.design.moves import propose_any_level
from synkit.gp import Lattice, Model, Problem, Region
from synkit.models.drug import Drug
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Floats
from synkit.study.definition import Study
from synkit.testing.invariant import NotApplicable, call_pure, make_rng, require, require_close

DESIGN_COUNT = 6
MIN_RANK_CORRELATION = 0.3
"""The bound for `rough_gains`: four standard errors above the correlation of random values."""


def _iter_examples(criterion: Criterion, large: bool = False) -> Iterator[tuple[Problem, Floats]]:
    """Yield random designs for an unconstrained problem, then a constrained one with past runs.

    With `large`, the region has too many candidates to enumerate.
    """
    rng, lattice = make_rng(), Lattice([9, 8, 10, 7] if large else [5, 4, 6, 3])
    model = Model(
        terms=[(), (0,), (1,), (2,), (3,), (0, 2)],
        prior=[4, 4, 2, 1, 3, 0.5],
        kernel=Gaussian(),
        phi=[1.5, 0.7, 3, 2],
        noise_ratio=0.2,
        replicates=2,
    )
    drugs = tuple(
        Drug(f"A{number}", (0, *np.geomspace(0.1, 10, level_count - 1)), "µM", ic50=0.5 * number)
        for number, level_count in enumerate(lattice.levels, start=1)
    )
    first_round = Problem(model, Region(lattice), drugs=drugs)
    second_round = Problem(
        attrs.evolve(model, kernel=Matern52(), wells=[1, 5, 3]),
        Region(lattice, predicate=lambda x: x.sum(axis=1) < 3.2),
        done=rng.random((3, lattice.drugs)),
        drugs=drugs,
    )
    for problem in (first_round, second_round):
        with wrap_plugin_errors(criterion, "min_runs"):
            run_count = max(int(criterion.min_runs(problem)) + 4, 10)
        draws = [problem.region.draw(run_count, rng, problem.taken) for _ in range(DESIGN_COUNT)]
        yield problem, np.array([problem.design(points) for points in draws])


def _score_designs(criterion: Criterion, designs: Floats, problem: Problem) -> Floats:
    return call_pure(criterion, "score", (len(designs),), designs, problem)


def _iter_trackers(
    criterion: Criterion, large: bool = False
) -> Iterator[tuple[Problem, Floats, Tracker]]:
    """Yield each example that has a tracker, with a copy of the design that the tracker follows."""
    for problem, designs in _iter_examples(criterion, large):
        design = designs[_score_designs(criterion, designs, problem).argmax()]
        argument = design.copy()
        with wrap_plugin_errors(criterion, "track"):
            tracker = criterion.track(argument, problem)
        if tracker is not None:
            yield problem, design.copy(), tracker
            require(np.array_equal(argument, design), "The tracker mutated `design`. Copy it.")


def check_scores_vary(criterion: Criterion) -> None:
    """score() gives each design a number, not the same for all, and never NaN."""
    has_variation = False
    for problem, designs in _iter_examples(criterion):
        scores = _score_designs(criterion, designs, problem)
        require(np.isfinite(scores).any(), "Every design scores −inf. Runs often share a dose.")
        has_variation |= len(np.unique(scores)) > 1
        designs[:, len(problem.done) :, 0] = 0.5  # singular: the first drug's dose is constant
        _score_designs(criterion, designs, problem)
    require(has_variation, "Every design has the same score.")


def check_batch_independence(criterion: Criterion) -> None:
    """A design scores the same alone as in a batch, every time."""
    for problem, designs in _iter_examples(criterion):
        neighbors = np.repeat(designs[:1], DESIGN_COUNT, axis=0)
        neighbors[:, -1] = designs[:, -1]
        for batch in (designs, neighbors):
            expected = [_score_designs(criterion, design[None], problem)[0] for design in batch]
            require_close(_score_designs(criterion, batch, problem), expected, "In a batch")


def check_run_order_invariance(criterion: Criterion) -> None:
    """The order of the new runs changes nothing."""
    for problem, designs in _iter_examples(criterion):
        done_count, expected = len(problem.done), _score_designs(criterion, designs, problem)
        new_indices = np.arange(done_count, designs.shape[1])
        for order in (np.roll(new_indices, 1), make_rng().permutation(new_indices)):
            actual = _score_designs(criterion, designs[:, np.r_[:done_count, order]], problem)
            require_close(actual, expected, "With the runs permuted")


def check_efficiency(criterion: Criterion) -> None:
    """efficiency() is 1 for the best design, falls with the score, and is never below 0 or NaN."""
    for problem, designs in _iter_examples(criterion):
        for run_count in (designs.shape[1] * factor for factor in (1, 2, 4)):
            scores = _score_designs(criterion, _make_diverse_designs(problem, run_count), problem)
            scores = np.unique(scores[np.isfinite(scores)]).tolist()
            with wrap_plugin_errors(criterion, "efficiency"):
                values = [criterion.efficiency(s, scores[-1], run_count, problem) for s in scores]
            require_close(values[-1:], 1, "For the best design")
            is_increasing = (np.diff(values, prepend=0) >= -1e-9).all()
            is_informative = len(scores) < 2 or np.isclose(scores[0], scores[-1]) or values[0] < 1
            require(
                is_increasing and is_informative,
                f"The scores {np.round(scores, 3)} give {np.round(values, 3)}. For a logarithm, "
                "use a difference of scores and not a ratio, or keep the default.",
            )


def _make_diverse_designs(problem: Problem, run_count: int) -> Floats:
    """Make designs that range from the region's corners to a cluster at its centre."""
    points, new_count = problem.region.points, run_count - len(problem.done)
    radii = np.linalg.norm(problem.region.lattice.coordinates(points) - 0.5, axis=1)
    noise = make_rng().random(len(points))
    orders = [np.argsort(weight * radii + noise) for weight in (-20, -5, 0, 2, 5, 20)]
    return np.array([problem.design(points[order[:new_count]]) for order in orders])


def check_tracker_gains(criterion: Criterion) -> None:
    """The tracker's gains equal differences of plain scores, as the design changes."""
    has_tracker = False
    for problem, design, tracker in _iter_trackers(criterion):
        has_tracker = True
        _verify_tracker_updates(criterion, problem, design, tracker)
    if not has_tracker:
        raise NotApplicable("It has no tracker.")


def _verify_tracker_updates(
    criterion: Criterion, problem: Problem, design: Floats, tracker: Tracker
) -> None:
    """Compare gains with score differences, updating `design` by `replace`, then `exchange`."""
    rng, done_count, lattice = make_rng(), len(problem.done), problem.region.lattice

    def compute_gain(run: int, point: Floats) -> float:
        pair = np.array([design, design])
        pair[1, run] = point
        return float(np.diff(_score_designs(criterion, pair, problem))[0])

    for stage in ("At the start", "After replace()", "After exchange()"):
        runs = done_count + rng.permutation(len(design) - done_count)[:4]
        unused_points = problem.region.draw(12, rng, lattice.nearest(design))
        candidates = lattice.coordinates(unused_points).reshape(4, 3, -1)
        with wrap_plugin_errors(criterion, "its tracker's gains"):
            gains = tracker.gains(runs.copy(), candidates.copy())
            gains = validate_array(criterion, "gains", (4, 3), gains)
        expected = np.array([[compute_gain(runs[i], x) for x in candidates[i]] for i in range(4)])
        is_finite = np.isfinite(expected)
        require_close(gains[is_finite], expected[is_finite], f"{stage}, a gain", 1e-6)
        best_points = candidates[np.arange(4), expected.argmax(axis=1)]
        if stage == "At the start":
            with wrap_plugin_errors(criterion, "its tracker's replace"):
                tracker.replace(runs[0], best_points[0].copy())
            design[runs[0]] = best_points[0]
            continue
        floors = np.abs(expected[is_finite]).max() * np.array([-2, 2, -0.01, -2])
        with wrap_plugin_errors(criterion, "its tracker's exchange"):
            mask = tracker.exchange(runs.copy(), best_points.copy(), floors.copy())
        for run, point, floor, is_replaced in zip(runs, best_points, floors, mask, strict=True):
            gain = compute_gain(run, point)
            message = f"exchange() gave {is_replaced} for a gain of {gain:.4g}, floor {floor:.4g}."
            require(is_replaced == (gain > floor), message)
            if is_replaced:
                design[run] = point


def check_approximate_gains(criterion: Criterion) -> None:
    """Any rough_gains() rank a run's moves much as its gains do, and change nothing."""
    has_approximation = False
    for problem, design, tracker in _iter_trackers(criterion, large=True):
        lattice, runs = problem.region.lattice, np.arange(len(problem.done), len(design))
        neighbors = propose_any_level(lattice.nearest(design[runs]), Region(lattice), make_rng())
        candidates = lattice.coordinates(neighbors)
        with wrap_plugin_errors(criterion, "its tracker's rough_gains"):
            gains = np.array(tracker.gains(runs.copy(), candidates.copy()))
            if (approximate := tracker.rough_gains(runs.copy(), candidates.copy())) is None:
                continue
            gains_after = tracker.gains(runs.copy(), candidates.copy())
        has_approximation = True
        approximate = validate_array(criterion, "rough_gains", candidates.shape[:2], approximate)
        require_close(gains_after, gains, "After rough_gains(), a gain", 1e-6)
        ranks = [values.argsort(axis=1).argsort(axis=1).ravel() for values in (approximate, gains)]
        correlation = np.asarray(np.corrcoef(ranks))[0, 1]
        message = f"The rank correlation must be >= {MIN_RANK_CORRELATION}, got {correlation:.2f}."
        require(correlation >= MIN_RANK_CORRELATION, message)
    if not has_approximation:
        raise NotApplicable("It has no rough gains.")


def check_information_gradient(criterion: Criterion) -> None:
    """Any linearize_information() gives the derivative of its information in the well counts."""
    problem, designs = next(_iter_examples(criterion))
    design = designs[_score_designs(criterion, designs, problem).argmax()]

    def linearize(well_counts: Floats) -> Any:
        with wrap_plugin_errors(criterion, "linearize_information"):
            return criterion.linearize_information(design, well_counts, design[:3], problem)

    well_counts, step = make_rng().uniform(1, 3, len(design)), 1e-3
    if (result := linearize(well_counts)) is None:
        raise NotApplicable("It gives no efficiency bound.")
    shifts = step * np.eye(3, len(design))
    changes = [linearize(well_counts + h)[0] - linearize(well_counts - h)[0] for h in shifts]
    gradient = np.array(changes) / (2 * step)
    scale = np.abs(gradient).max() or 1.0
    require_close(result[1] / scale, gradient / scale, "A relative derivative", 1e-3)


def check_search_runs(criterion: Criterion) -> None:
    """A search with it ends in a design."""
    drugs: Any = [Drug(name=name, doses=(0, 1, 2, 3)) for name in "ABC"]
    run_count = build_design(Study(drugs), runs=12, criterion=criterion, starts=1, jobs=1).runs
    require(run_count == 12, f"The design has {run_count} runs, expected 12.")


INVARIANTS = {
    "tells_designs_apart": check_scores_vary,
    "treats_each_alone": check_batch_independence,
    "ignores_row_order": check_run_order_invariance,
    "ranks_by_efficiency": check_efficiency,
    "tracker_equals_the_score": check_tracker_gains,
    "rough_gains_point_the_way": check_approximate_gains,
    "information_gradient_matches": check_information_gradient,
    "runs_in_a_search": check_search_runs,
}
