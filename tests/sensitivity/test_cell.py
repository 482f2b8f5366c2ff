import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from synkit.models.network import Edge, Network, Sign
from synkit.sensitivity.calibration import calibrate_model
from synkit.sensitivity.cell import CellModel
from synkit.sensitivity.circuit import build_circuit, compute_edge_signal, find_upstream_nodes

SIGNS = {"->": Sign.ACTIVATES, "-|": Sign.INHIBITS, "&": Sign.REQUIRED}


def parse_network(text):
    edges = [Edge(a, b, SIGNS[sign]) for a, sign, b in map(str.split, text.split(","))]
    return Network({end for edge in edges for end in (edge.source, edge.target)}, edges)


def make_model(network, targets, outputs, is_agonist=None, inputs=None):
    drug_count = len(targets)
    circuit, nodes = build_circuit(
        network,
        find_upstream_nodes(network, outputs),
        [[target] for target in targets],
        is_agonist or [False] * drug_count,
        inputs or {},
    )
    return CellModel(
        circuit=circuit,
        output_indices=np.array([nodes.index(node) for node in outputs]),
        weights=np.array(list(outputs.values()), dtype=float),
        ic50=np.ones(drug_count),
        slope=np.ones(drug_count),
        max_effect=np.ones(drug_count),
    )


def solve_activities(model, effects):
    return (
        model.compute_output_changes(np.array(effects, dtype=float))
        + model.untreated_activity[model.output_indices]
    )


def compute_expected_signal(x):
    b = (0.5**1.4 - 1) / (2 * 0.5**1.4 - 1)
    return b * x**1.4 / (b - 1 + x**1.4)


def compute_expected_equilibrium(network, node, activity, inhibition):
    """Evaluate the documented rate law."""
    signals = {
        sign: np.array(
            [
                compute_expected_signal(activity[e.source])
                for e in network.edges
                if (e.target, e.sign) == (node, sign)
            ]
        )
        for sign in Sign
    }
    activation = 1 - np.prod(1 - signals[Sign.ACTIVATES]) if len(signals[Sign.ACTIVATES]) else 1
    uninhibited = np.prod(1 - signals[Sign.INHIBITS]) * np.prod(signals[Sign.REQUIRED])
    return activation * uninhibited * (1 - inhibition.get(node, 0))


def test_edge_signal_fixes_zero_half_and_one():
    assert compute_edge_signal(np.array([0, 0.5, 1])) == pytest.approx([0, 0.5, 1])


@given(st.integers(0, 1000))
def test_random_network_satisfies_rate_law(seed):
    rng = np.random.default_rng(seed)
    names = list("abcdefgh")
    edges = [
        Edge(*rng.choice(names, 2).tolist(), Sign(rng.choice([1, 1, -1, 2]))) for _ in range(13)
    ]
    network = Network(names, edges)
    effects = rng.random((150, 3))  # more than one compiled batch
    inputs = dict.fromkeys(set(names) - {edge.target for edge in edges}, 1)
    model = make_model(network, names[:3], dict.fromkeys(names, 1), inputs=inputs)
    actual = solve_activities(model, effects)
    for row in (0, 77, 149):
        activity = dict(zip(names, actual[row], strict=True))
        inhibition = dict(zip(names, effects[row], strict=False))
        expected = [
            compute_expected_equilibrium(network, node, activity, inhibition) for node in names
        ]
        assert actual[row] == pytest.approx(expected, abs=1e-4)


def test_drug_effect_follows_hill_curve():
    model = make_model(parse_network("a -> b"), ["a"], {"a": 1})
    model = attrs.evolve(
        model, ic50=np.array([10.0]), slope=np.array([2.0]), max_effect=np.array([0.8])
    )
    assert model([[0], [10], [30]]) == pytest.approx([1, 0.6, 1 - 0.8 * 0.9])


def test_agonist_raises_input_from_resting_level():
    model = make_model(parse_network("a -> b"), ["a"], {"b": 1}, [True], {"a": 0.2})
    assert solve_activities(model, [[0], [0.5]])[:, 0] == pytest.approx(
        compute_expected_signal(np.array([0.2, 0.6]))
    )


@pytest.mark.parametrize(
    ("length", "kind", "tolerance"), [(7, "oscillating", 1e-4), (15, "unsettled", 0.03)]
)
def test_oscillating_ring_is_reported_and_uses_fixed_point(length, kind, tolerance):
    ring = ",".join(f"n{i} -> n{i + 1}" for i in range(length - 1)) + f", n{length - 1} -| n0"
    model = make_model(parse_network(ring), ["n0"], {"n0": 1})

    def compute_residual(x):
        signal = x
        for _ in range(length):
            signal = compute_expected_signal(signal)
        return 0.9 * (1 - signal) - x

    fixed_point = brentq(compute_residual, 0, 1)
    assert solve_activities(model, [[0.1]]).item() == pytest.approx(fixed_point, abs=tolerance)
    actual = attrs.asdict(model.classify_dynamics(np.array([[0.1], [0.95]])))
    assert actual == {"checked": 2, "oscillating": 0, "unsettled": 0, "multistable": 0} | {kind: 1}


def test_bistable_switch_is_reported_and_keeps_untreated_state():
    model = make_model(parse_network("a -> b, a -> c, b -> a, c -> a"), ["a"], {"a": 1})
    assert solve_activities(model, [[0.05], [0.9]])[:, 0] == pytest.approx([0.95, 0], abs=0.01)
    assert model.classify_dynamics(np.array([[0.05], [0.9]])).multistable == 1


def test_calibration_recovers_parameters_and_predicts_combinations():
    network = parse_network("a -> x, b -> a, c -| y, d -> y, y -| a")
    initial = make_model(network, list("abc"), {"x": 0.5, "y": -0.5}, inputs={"d": 0.6})
    truth = attrs.evolve(
        initial,
        ic50=np.array([5, 0.2, 2]),
        slope=np.array([1.5, 1, 0.8]),
        weights=np.array([0.7, -0.3]),
        baseline=1.05,
    )
    rng = np.random.default_rng(0)
    monotherapy = np.kron(np.eye(3), np.geomspace(0.02, 100, 9)[:, None])
    doses = np.repeat(np.vstack([np.zeros(3), monotherapy, rng.uniform(0, 3, (4, 3))]), 3, axis=0)
    response = truth(doses) + rng.normal(0, 0.01, len(doses))
    fit = calibrate_model(initial, doses, response, np.ones(3, dtype=bool))
    assert fit.converged
    assert fit.model.ic50 == pytest.approx(truth.ic50, rel=0.15)
    assert fit.model.weights == pytest.approx(truth.weights, abs=0.03)
    assert fit.rmse == pytest.approx(0.01, rel=0.25)
    new_doses = rng.uniform(0, 4, (50, 3))
    assert fit.model(new_doses) == pytest.approx(truth(new_doses), abs=0.02)
