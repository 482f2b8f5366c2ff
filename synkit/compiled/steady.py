"""Steady states of a signalling network, solved for a batch of conditions at once.

Arrays have a row per node and a column per condition, so that inner loops are contiguous.
"""

from typing import NamedTuple

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Bools, Floats, Ints

_BATCH_SIZE = 128
_ACTIVITY, _SIGNAL, _FLOOR, _GAIN, _EQUILIBRIUM, _WINDOW_SUM = range(6)
"""Layers of `state`, whose shape is (layers, nodes, conditions)."""


class Circuit(NamedTuple):
    """A network as arrays. Nodes are grouped in stages, and no stage acts on an earlier one."""

    stage_offsets: Ints
    """The index of each stage's first node, followed by the node count."""
    has_feedback: Bools
    edge_offsets: Ints
    """The index of the first edge into each node, followed by the edge count."""
    edge_sources: Ints
    edge_signs: Ints
    """1 for an activator, -1 for an inhibitor and 2 for a required subunit."""
    basal_activity: Floats
    """Each node's activation in the absence of activators: 0 if it has any."""
    transfer_table: Floats
    """An edge's signal at evenly spaced activities from 0 to 1, with the last value repeated."""
    drug_indices: Ints
    target_indices: Ints
    is_agonist: Bools
    """With `drug_indices` and `target_indices`, one entry for each (drug, target node) pair."""


class FixedPointOptions(NamedTuple):
    """Settings of the damped fixed-point iteration that solves a feedback loop."""

    step_size: float
    """The fraction of the distance to its equilibrium that each node moves in one step."""
    restart_window: int
    """Restart from the mean of this many steps, or of an eighth of all so far if that is more.

    Restarts damp an oscillation, so the iteration converges to its unstable steady state.
    """
    max_steps: int
    tolerance: float


@compile_function
def solve_steady_states(
    circuit: Circuit, options: FixedPointOptions, effects: Floats, initial: Floats, outputs: Ints
) -> tuple[Floats, Ints]:
    """Return the activities of the nodes `outputs`, and the step count, for each row of `effects`.

    `effects` has shape (conditions, drugs), and `initial` holds each node's starting activity. A
    condition that reaches `options.max_steps` gets its mean over about the last third of the steps.
    """
    activities = np.empty((len(effects), len(outputs)))
    step_counts = np.zeros(len(effects), dtype=np.int64)
    stride = min(_BATCH_SIZE, len(effects)) + 8  # rows a power of two apart would share cache sets
    state = np.zeros((6, len(initial), stride))
    scratch = np.zeros((2, stride))
    rows = np.zeros(stride, dtype=np.int64)  # the row of `effects` in each column of `state`
    for offset in range(0, len(effects), _BATCH_SIZE):
        width = min(_BATCH_SIZE, len(effects) - offset)
        for j in range(width):
            rows[j] = offset + j
        _apply_drugs(circuit, effects, offset, width, state)
        for stage in range(len(circuit.has_feedback)):
            start, stop = circuit.stage_offsets[stage], circuit.stage_offsets[stage + 1]
            if circuit.has_feedback[stage]:
                _solve_loop(
                    circuit, options, start, stop, width, initial, state, scratch, rows, step_counts
                )
            else:
                _compute_equilibria(circuit, start, stop, width, state, scratch, state[_ACTIVITY])
                _update_signals(circuit.transfer_table, start, stop, width, state)
        for k in range(len(outputs)):
            for j in range(width):
                activities[rows[j], k] = state[_ACTIVITY, outputs[k], j]
    return activities, step_counts


@compile_function
def _apply_drugs(circuit: Circuit, effects: Floats, offset: int, width: int, state: Floats) -> None:
    """Set each node's floor, which agonists raise, and its gain, which inhibitors lower."""
    for node in range(state.shape[1]):
        for j in range(width):
            state[_FLOOR, node, j] = 0.0
            state[_GAIN, node, j] = 1.0
    for k in range(len(circuit.drug_indices)):
        node, drug = circuit.target_indices[k], circuit.drug_indices[k]
        for j in range(width):
            effect = effects[offset + j, drug]
            if circuit.is_agonist[k]:
                state[_FLOOR, node, j] += (1 - state[_FLOOR, node, j]) * effect
            else:
                state[_GAIN, node, j] *= 1 - effect


@compile_function
def _compute_equilibria(
    circuit: Circuit, start: int, stop: int, width: int, state: Floats, scratch: Floats, out: Floats
) -> None:
    """Write to `out` the equilibrium activity of nodes `start:stop`, given their input signals."""
    unactivated, uninhibited = scratch[0], scratch[1]
    signal, floor, gain = state[_SIGNAL], state[_FLOOR], state[_GAIN]
    edge_offsets, sources, signs = circuit.edge_offsets, circuit.edge_sources, circuit.edge_signs
    for node in range(start, stop):
        basal_activity = circuit.basal_activity[node]
        for j in range(width):
            unactivated[j] = 1 - basal_activity
            uninhibited[j] = 1.0
        for edge in range(edge_offsets[node], edge_offsets[node + 1]):
            source = sources[edge]
            if signs[edge] == 1:
                for j in range(width):
                    unactivated[j] *= 1 - signal[source, j]
            elif signs[edge] == -1:
                for j in range(width):
                    uninhibited[j] *= 1 - signal[source, j]
            else:
                for j in range(width):
                    uninhibited[j] *= signal[source, j]
        for j in range(width):
            drug_free = (1 - unactivated[j]) * uninhibited[j]
            out[node, j] = (drug_free + floor[node, j] * (1 - drug_free)) * gain[node, j]


@compile_function
def _update_signals(table: Floats, start: int, stop: int, width: int, state: Floats) -> None:
    """Interpolate the transfer `table` at each activity: several times faster than a power."""
    activity, signal = state[_ACTIVITY], state[_SIGNAL]
    interval_count = len(table) - 2
    for node in range(start, stop):
        for j in range(width):
            position = activity[node, j] * interval_count
            index = np.uint32(np.int32(position))
            lower = table[index]
            signal[node, j] = lower + (position - index) * (table[index + np.uint32(1)] - lower)


@compile_function
def _solve_loop(
    circuit: Circuit,
    options: FixedPointOptions,
    start: int,
    stop: int,
    width: int,
    initial: Floats,
    state: Floats,
    scratch: Floats,
    rows: Ints,
    step_counts: Ints,
) -> None:
    """Iterate the feedback loop of nodes `start:stop` until every condition has converged."""
    activity, equilibrium, window_sum = state[_ACTIVITY], state[_EQUILIBRIUM], state[_WINDOW_SUM]
    residual_norm, window, max_steps = scratch[0], options.restart_window, options.max_steps
    for node in range(start, stop):
        for j in range(width):
            activity[node, j] = initial[node]
            window_sum[node, j] = 0.0
    active_count, window_length = width, 0
    for step in range(1, max_steps + 1):
        _update_signals(circuit.transfer_table, start, stop, active_count, state)
        _compute_equilibria(circuit, start, stop, active_count, state, scratch, equilibrium)
        for j in range(active_count):
            residual_norm[j] = 0.0
        for node in range(start, stop):
            for j in range(active_count):
                residual = equilibrium[node, j] - activity[node, j]
                residual_norm[j] += abs(residual)
                activity[node, j] += options.step_size * residual
                window_sum[node, j] += activity[node, j]
        window_length += 1
        for j in range(active_count - 1, -1, -1):
            step_counts[rows[j]] = max(step_counts[rows[j]], step)
            if residual_norm[j] < options.tolerance:
                active_count -= 1
                _swap_columns(state, rows, j, active_count)
        if active_count == 0:
            break
        is_restart_due = window_length >= max(window, step // 8) and 3 * step <= 2 * max_steps
        if is_restart_due or step == max_steps:
            is_early = step <= 2 * window and step < max_steps  # most loops need no restart
            for node in range(start, stop):
                for j in range(active_count):
                    if not is_early:
                        activity[node, j] = window_sum[node, j] / window_length
                    window_sum[node, j] = 0.0
            window_length = 0
    _update_signals(circuit.transfer_table, start, stop, width, state)


@compile_function
def _swap_columns(state: Floats, rows: Ints, i: int, j: int) -> None:
    """Swap conditions `i` and `j`, to keep the unconverged conditions in the leading columns."""
    if i == j:
        return
    rows[i], rows[j] = rows[j], rows[i]
    for layer in range(state.shape[0]):
        for node in range(state.shape[1]):
            value = state[layer, node, i]
            state[layer, node, i] = state[layer, node, j]
            state[layer, node, j] = value
