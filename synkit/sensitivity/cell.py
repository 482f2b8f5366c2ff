"""The in-silico model, which maps doses to viability through a network's steady state.

Huang, Fang & Tan (2018) take theirs from Fang et al. (2016) and give no equations. This one uses
the normalised-Hill steady state of Kraeutler, Soltis & Saucerman (2010).
"""

import functools

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from synkit.compiled.steady import Circuit, FixedPointOptions, solve_steady_states
from synkit.runtime.arrays import Floats, Ints

_SOLVER = FixedPointOptions(step_size=0.6, restart_window=20, max_steps=1000, tolerance=1e-6)
_SIMULATOR = FixedPointOptions(step_size=0.1, restart_window=10**6, max_steps=4000, tolerance=1e-3)
"""Small steps and no restarts follow the true dynamics, in which an oscillation persists."""
_SAME_STATE_TOLERANCE = 1e-3
_MAX_UPDATES_PER_CALL = 3e8


@attrs.frozen
class Dynamics:
    """Counts of the checked conditions that have no single stable steady state."""

    checked: int
    oscillating: int
    """Conditions with a sustained oscillation, whose unstable steady state is used."""
    unsettled: int
    """Conditions for which the solver did not converge, whose mean over time is used."""
    multistable: int
    """Conditions that depend on the initial state, for which the untreated state is used."""

    def __str__(self) -> str:
        counts = {
            "oscillate (the steady state that they circle is used)": self.oscillating,
            "never settle (their mean over time is used)": self.unsettled,
            "have several steady states (the one reached from untreated is used)": self.multistable,
        }
        clauses = [f"{count} {behavior}" for behavior, count in counts.items() if count]
        outcome = "; ".join(clauses) or "each settles to one steady state"
        return f"Of {self.checked} conditions checked, {outcome}."


@attrs.frozen(eq=False, kw_only=True, slots=False)
class CellModel:
    """response = baseline + Σ weight × (an output's activity − its untreated activity)."""

    circuit: Circuit
    output_indices: Ints
    weights: Floats
    ic50: Floats
    slope: Floats
    max_effect: Floats
    baseline: float = 1.0

    def __call__(self, doses: ArrayLike) -> Floats:
        """Return the response to each row of `doses`, of shape (conditions, drugs)."""
        return self.compute_response(self.compute_effects(doses))

    def compute_effects(self, doses: ArrayLike) -> Floats:
        """Return the fraction by which each drug inhibits or activates its targets (Hill curve)."""
        with np.errstate(divide="ignore"):
            log_ratio = np.log(np.asarray(doses, dtype=float) / self.ic50)
        return np.asarray(self.max_effect * expit(self.slope * log_ratio))

    def compute_response(self, effects: Floats) -> Floats:
        return self.baseline + self.compute_output_changes(effects) @ self.weights

    def compute_output_changes(self, effects: Floats) -> Floats:
        """Return each output's activity minus its untreated activity, as (conditions, outputs)."""
        batch_size = max(int(_MAX_UPDATES_PER_CALL / self.updates_per_condition), 16)
        batches = [
            self._solve_outputs(effects[start : start + batch_size], self.untreated_activity)[0]
            for start in range(0, max(len(effects), 1), batch_size)
        ]
        changes = np.concatenate(batches) - self.untreated_activity[self.output_indices]
        changes[~effects.any(axis=1)] = 0
        return np.asarray(changes)

    @functools.cached_property
    def untreated_activity(self) -> Floats:
        """Every node's steady state with no drug, from an initial activity of 0.5."""
        nodes = np.arange(len(self.circuit.basal_activity))
        effects, initial = np.zeros((1, len(self.ic50))), np.full(len(nodes), 0.5)
        return np.asarray(solve_steady_states(self.circuit, _SOLVER, effects, initial, nodes)[0][0])

    @functools.cached_property
    def updates_per_condition(self) -> float:
        """The mean number of node and edge updates: a machine-independent measure of run time."""
        effects = np.random.default_rng(0).random((16, len(self.ic50)))
        mean_step_count = self._solve_outputs(effects, self.untreated_activity)[1].mean()
        offsets = self.circuit.stage_offsets
        stage_sizes = np.diff(offsets) + np.diff(self.circuit.edge_offsets[offsets])
        return float(stage_sizes @ np.where(self.circuit.has_feedback, mean_step_count, 1))

    def classify_dynamics(self, effects: Floats) -> Dynamics:
        """Simulate each row of `effects`, and solve it again from activities of 0 and of 1."""
        untreated = self.untreated_activity
        expected, step_counts = self._solve_outputs(effects, untreated)
        is_unconverged = step_counts == _SOLVER.max_steps
        is_multistable = np.zeros(len(effects), dtype=bool)
        for level in (0.0, 1.0):
            actual, step_counts = self._solve_outputs(effects, np.full(len(untreated), level))
            is_different = np.abs(actual - expected).max(axis=1) > _SAME_STATE_TOLERANCE
            is_multistable |= is_different & ~is_unconverged & (step_counts < _SOLVER.max_steps)
        step_counts = self._solve_outputs(effects, 0.95 * untreated + 0.01, _SIMULATOR)[1]
        is_oscillating = (step_counts == _SIMULATOR.max_steps) & ~is_unconverged
        masks = is_oscillating, is_unconverged, is_multistable
        return Dynamics(len(effects), *(int(mask.sum()) for mask in masks))

    def _solve_outputs(
        self, effects: Floats, initial: Floats, options: FixedPointOptions = _SOLVER
    ) -> tuple[Floats, Ints]:
        effects = np.ascontiguousarray(effects)
        return solve_steady_states(self.circuit, options, effects, initial, self.output_indices)
