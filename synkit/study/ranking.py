"""The most effective combinations, and the probability that the first is near the true optimum."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from synkit.gp.candidates import find_top_candidates
from synkit.prediction.lattice_search import LatticeSearch
from synkit.prediction.predictor import CostSurface, Prediction, ResponsePredictor
from synkit.runtime.arrays import Bools
from synkit.runtime.seeds import spawn_rng
from synkit.study.definition import Study
from synkit.study.prediction_tables import make_unique_heading, tabulate_predictions
from synkit.study.region import build_feasible_region

_ROWS_PER_LIMIT = 5
_CANDIDATE_COUNT, _RANDOM_START_COUNT, _DRAW_COUNT = 150, 100, 1000


@attrs.frozen(eq=False)
class Ranking:
    table: pd.DataFrame
    """The columns max_drugs and rank, the doses, and the four columns of `Prediction`."""
    best_probability: float
    """The posterior probability that the overall first is within the margin of the optimum."""


def make_empty_ranking(study: Study) -> Ranking:
    columns = [*_make_rank_headings(study), *study.names, *Prediction._fields]
    return Ranking(pd.DataFrame(columns=columns, dtype=float), np.nan)


def find_untested_drugs(study: Study, fit: ResponsePredictor) -> Bools:
    return np.asarray(study.doses(fit.runs.x).max(axis=0) == 0)


def rank_combinations(
    study: Study,
    fit: ResponsePredictor,
    sizes: Sequence[int],
    level: float,
    margin: float,
    seed: int,
) -> Ranking:
    """Rank the best combinations overall, and with at most each of `sizes` drugs.

    The search predicts at the posterior mode, and the ranking in full. `margin` is in points.
    """
    region, sign, surface = build_feasible_region(study), np.sign(fit.scale.span), CostSurface(fit)
    is_always_dosed = np.array([drug.doses[0] > 0 for drug in study.drugs])
    is_untested = find_untested_drugs(study, fit)
    search = LatticeSearch(
        region, lambda x: sign * fit.predict_at_mode(x), fit.runs.x, is_always_dosed, is_untested
    )
    max_size = min(len(study.drugs), study.constraints.max_drugs_per_well or len(study.drugs))
    limits = [*sorted({size for size in sizes if size < max_size}), max_size]
    points = np.vstack([search.find_best_points(limit) for limit in limits])
    starts = region.draw(_RANDOM_START_COUNT, spawn_rng(0, "contenders"), points)
    candidates = find_top_candidates(region, surface, np.vstack([points, starts]), _CANDIDATE_COUNT)
    is_eligible = (search.count_drugs(candidates) > 0) & ~candidates[:, is_untested].any(axis=1)
    points = np.unique(np.vstack([points, candidates[is_eligible][: 4 * _ROWS_PER_LIMIT]]), axis=0)

    x = region.lattice.coordinates(points)
    table = tabulate_predictions(study, fit, study.doses(x), level, jobs=1)
    order = np.argsort(sign * table["predicted"].to_numpy(), kind="stable")
    drug_counts = search.count_drugs(points)[order]
    rows = [
        (limit, rank, row)
        for limit in limits
        for rank, row in enumerate(order[drug_counts <= limit][:_ROWS_PER_LIMIT], start=1)
    ]
    ranks = pd.DataFrame(rows, columns=[*_make_rank_headings(study), "row"])
    table = pd.concat([ranks, table.iloc[ranks.pop("row")].reset_index(drop=True)], axis=1)

    best_and_candidates = np.vstack([x[order[:1]], region.lattice.coordinates(candidates)])
    costs = surface.sample(best_and_candidates, _DRAW_COUNT, spawn_rng(seed, "chance"))
    return Ranking(table, float(np.mean(costs[:, 0] - costs.min(axis=1) <= margin / 100)))


def _make_rank_headings(study: Study) -> list[str]:
    return [make_unique_heading(study, heading) for heading in ("max_drugs", "rank")]
