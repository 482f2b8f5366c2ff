"""Incremental updates for three forms of criterion: log det C, tr(C⁻¹M), and log det ZᵀWZ.

Replacing run i multiplies det C by C⁻¹ᵢᵢ times the candidate's variance given the other runs. So
a candidate costs O(n²), all candidates go through one matrix product, and a move is a rank-two
update of C⁻¹.
"""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from synkit.compiled.updates import exchange_log_dets, exchange_rows, exchange_trace
from synkit.contracts.tracker import Tracker
from synkit.gp.determinants import log_det
from synkit.gp.model import Model
from synkit.gp.moments import Moments
from synkit.gp.problem import Problem
from synkit.numerics.linalg import invert_positive_definite
from synkit.runtime.arrays import Bools, Floats, Ints


def _compute_clipped_log(ratio: Floats) -> Floats:
    return np.log(np.maximum(ratio, 1e-300))


def _split_columns(matrices: Sequence[Floats], n: int) -> tuple[Floats, Floats]:
    """Stack `matrices`, split into the n columns of the design and those of the proposals."""
    return np.array([c[:, :n] for c in matrices]), np.array([c[:, n:] for c in matrices])


class _BatchTracker(Tracker):
    """A tracker whose `replace` is a special case of its compiled `exchange`."""

    @abstractmethod
    def exchange(self, runs: Ints, points: Floats, floors: Floats) -> Bools: ...

    def replace(self, run: int, point: Floats) -> None:
        self.exchange(np.array([run]), point[None], np.array([-np.inf]))


class _DesignCovariance:
    """The entries of one model's C between new points and a design of n runs."""

    def __init__(self, model: Model, run_count: int) -> None:
        self.model, self.nugget = model, model.nugget(run_count)

    def condition_moves(
        self, inverse: Floats, design: Floats, runs: Ints, candidates: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return u = C⁻¹c, the downdate uᵢ / C⁻¹ᵢᵢ, and the variance given every run but i.

        Here i is the run to be replaced. u is (runs, choices, n), and the others (runs, choices).
        """
        c = self.model.covariance(candidates.reshape(-1, design.shape[1]), design)
        u = (c @ inverse).reshape(*candidates.shape[:2], len(design))
        u_i = u[np.arange(len(runs)), :, runs]
        downdate = u_i / inverse[runs, runs][:, None]
        mse = self.model.prior_variance(candidates) - np.vecdot(u, c.reshape(u.shape))
        return u, downdate, np.maximum(mse + u_i * downdate, 0) + self.nugget[runs, None]

    def compute_rows(self, design: Floats, runs: Ints, points: Floats) -> Floats:
        """Return C between `points` and the design, then among `points`: (points, n + points)."""
        c = self.model.covariance(points, np.concatenate([design, points]))
        c[np.arange(len(runs)), len(design) + np.arange(len(runs))] += self.nugget[runs]
        return c


class LogDetTracker(_BatchTracker):
    """The tracker of Σ sign × log det C over one or more models: equations 14, 21 and 22.

    :param design: The coordinates of every run, (runs, drugs).
    :param models: The model of each C.
    :param signs: 1 or −1 for each model.
    """

    def __init__(self, design: Floats, models: Sequence[Model], signs: Sequence[float]) -> None:
        self._design = design.copy()
        self._signs = np.array(signs, dtype=float)
        self._covariances = [_DesignCovariance(model, len(design)) for model in models]
        self._inverses = np.array([invert_positive_definite(model.C(design)) for model in models])

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        gains = np.zeros(candidates.shape[:2])
        for sign, c, inverse in zip(self._signs, self._covariances, self._inverses, strict=True):
            variance = c.condition_moves(inverse, self._design, runs, candidates)[2]
            gains += sign * _compute_clipped_log(variance * inverse[runs, runs][:, None])
        return gains

    def exchange(self, runs: Ints, points: Floats, floors: Floats) -> Bools:
        rows = [c.compute_rows(self._design, runs, points) for c in self._covariances]
        cross, mutual = _split_columns(rows, len(self._design))
        is_accepted = exchange_log_dets(self._inverses, self._signs, runs, cross, mutual, floors)
        self._design[runs[is_accepted]] = points[is_accepted]
        return is_accepted


class TraceTracker(_BatchTracker):
    """The tracker of tr(C⁻¹M), the mean reduction in the MSE of equation 20 over the candidates.

    :param design: The coordinates of every run, (runs, drugs).
    :param problem: The model, the candidates and any runs already done.
    """

    def __init__(self, design: Floats, problem: Problem) -> None:
        self._design = design.copy()
        self._covariance = _DesignCovariance(problem.averaged_model, len(design))
        self._inverse = invert_positive_definite(problem.averaged_model.C(design))
        self._moments = moments = problem.moments
        self._features = moments.compute_features(design)
        self._moment_matrix = moments.compute_cross(design, self._features, design, self._features)
        self._subsample_cycle = itertools.cycle(moments.subsamples)
        self.width, self.cost = self._features.shape[1], moments.relative_cost
        if moments.subsamples:
            self.width = 2 * self.width // len(moments.subsamples)

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        features, moment_matrix = self._features, self._moment_matrix
        return self._compute_gains(self._moments, features, moment_matrix, runs, candidates)

    def rough_gains(self, runs: Ints, candidates: Floats) -> Floats | None:
        """Return the gains over one subsample. Subsamples rotate, so that no bias persists.

        :param runs: The row indices of the runs that might be replaced.
        :param candidates: The coordinates that might replace each, (runs, choices, drugs).
        """
        if not self._moments.subsamples:
            return None
        columns, moments = next(self._subsample_cycle)
        features = self._features[:, columns]
        moment_matrix = moments.compute_cross(self._design, features, self._design, features)
        return self._compute_gains(moments, features, moment_matrix, runs, candidates)

    def _compute_gains(
        self, moments: Moments, features: Floats, M: Floats, runs: Ints, candidates: Floats
    ) -> Floats:
        """Return the gains under `moments`, given the design's `features` and its (n, n) M."""
        inverse, design = self._inverse, self._design
        u, downdate, variance = self._covariance.condition_moves(inverse, design, runs, candidates)
        m, diagonal = moments.compute_near(design[runs], candidates, design, features)
        # The kriging weights without the run are u − downdate × p, where p is its row of C⁻¹.
        p = inverse[runs]
        pmp = np.vecdot(p @ M, p)[:, None]
        residual = (u.reshape(-1, len(M)) @ M).reshape(u.shape)
        residual -= m
        increase = diagonal + np.vecdot(u, residual)
        correction = downdate * (downdate * pmp - 2 * np.vecdot(residual, p[:, None]))
        increase += correction - np.vecdot(u, m)
        return np.asarray(increase / variance - pmp / inverse[runs, runs][:, None])

    def exchange(self, runs: Ints, points: Floats, floors: Floats) -> Bools:
        features = self._moments.compute_features(points)
        c = self._covariance.compute_rows(self._design, runs, points)
        y, y_features = np.vstack([self._design, points]), np.vstack([self._features, features])
        m = self._moments.compute_cross(points, features, y, y_features)
        cross, mutual = _split_columns([c, m], len(self._design))
        is_accepted = self._apply_proposals(runs, cross, mutual, floors)
        self._design[runs[is_accepted]] = points[is_accepted]
        self._features[runs[is_accepted]] = features[is_accepted]
        return is_accepted

    def _apply_proposals(self, runs: Ints, cross: Floats, mutual: Floats, floors: Floats) -> Bools:
        return exchange_trace(self._inverse, self._moment_matrix, runs, cross, mutual, floors)


class InformationTracker(_BatchTracker):
    """The tracker of log det ZᵀWZ. A singular design gets a small ridge, so its rank can rise.

    :param design: The coordinates of every run, (runs, drugs).
    :param model: The model whose terms make Z.
    :param rows: A map from coordinates (..., drugs) to rows of Z, in place of the terms: for a
        surface that is nonlinear in its parameters, its gradient with respect to them.
    """

    def __init__(
        self, design: Floats, model: Model, rows: Callable[[Floats], Floats] | None = None
    ) -> None:
        # Scale the columns alike, so that one ridge suits them all. Their scale changes no gain.
        scales = np.array([2.0 ** len(term) for term in model.terms])
        self._compute_z = rows or (lambda x: model.Z(x) * scales)
        self._sqrt_weights = np.sqrt(model.W(len(design)))[:, None]
        self._weighted_z = self._compute_z(design) * self._sqrt_weights
        information = self._weighted_z.T @ self._weighted_z
        ridge = 1e-4 if np.isinf(log_det(information)) else 0.0
        self._inverse = invert_positive_definite(information + ridge * np.eye(len(information)))

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        z = self._compute_z(candidates)
        u = (z.reshape(-1, z.shape[2]) @ self._inverse).reshape(z.shape)
        old_rows, weights = self._weighted_z[runs], self._sqrt_weights[runs] ** 2
        leverage = np.vecdot(old_rows @ self._inverse, old_rows)[:, None]
        cross_term = weights * np.vecdot(u, old_rows[:, None]) ** 2
        return _compute_clipped_log((1 + weights * np.vecdot(u, z)) * (1 - leverage) + cross_term)

    def exchange(self, runs: Ints, points: Floats, floors: Floats) -> Bools:
        new_rows = self._compute_z(points) * self._sqrt_weights[runs]
        return exchange_rows(self._inverse, self._weighted_z, runs, new_rows, floors)
