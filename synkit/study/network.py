"""A study's ``[network]`` section, as a function from doses to viability."""

from collections.abc import Callable

import attrs
import numpy as np

from synkit.io.doses import Doses, read_doses
from synkit.models.network import Network, Sign
from synkit.models.study import NetworkSection
from synkit.runtime.arrays import Bools, Floats
from synkit.runtime.errors import InputError, warn
from synkit.sensitivity.cell import CellModel
from synkit.sensitivity.circuit import build_circuit, find_upstream_nodes
from synkit.study.definition import Study, StudySource, load_study
from synkit.study.network_fit import NOT_CONVERGED_NOTE, NetworkFit, fit_to_pilot
from synkit.study.network_wiring import Wiring, resolve_wiring

MAX_EDGES = 10_000
"""The limit on edges upstream of an output. Other edges are not simulated."""


@attrs.frozen(eq=False, kw_only=True)
class Pathway:
    """A study's in-silico model, with the network and the calibration that it was built from."""

    section: NetworkSection
    wiring: Wiring
    model: CellModel
    nodes: list[str]
    """The simulated nodes, in the model's order."""
    is_connected: Bools
    """For each drug, whether a path leads from one of its targets to an output."""
    fit: NetworkFit | None

    @property
    def notes(self) -> list[str]:
        network = self.wiring.network
        unsigned_count = len(network.unsigned_edges)
        text = f"Network: {self.section.file.name}, with {len(network.nodes):,} nodes and "
        text += f"{len(network.edges) - unsigned_count:,} signed edges."
        if unsigned_count:
            text += f" Relations with no sign, left out: {unsigned_count:,}."
        notes = [f"{text} {self.wiring.edit_note}".strip(), self.wiring.describe_targets()]
        if self.fit:
            notes += [str(self.fit)] if self.fit.converged else [str(self.fit), NOT_CONVERGED_NOTE]
        return notes


def network_response(study: StudySource) -> Callable[[Doses], Floats]:
    """Return the study's network as a function from doses to viability, near 1 if untreated.

    The function takes doses as `ResponseResult.predict` does, in any unit. The model is
    first calibrated to ``[pilot]``, where there is one.

    :param study: A `Study` with a ``[network]``, or the path of its file.
    """
    study = load_study(study)
    model, units = load_pathway(study).model, [drug.unit for drug in study.drugs]
    return lambda doses: model(read_doses(doses, study.names, units))


def load_pathway(study: Study) -> Pathway:
    """Read the study's network, resolve its targets and outputs to nodes, and calibrate it."""
    section, drugs = study.network, study.drugs
    if section is None:
        raise InputError(f"{study.label} has no [network] section. Add one, with file and outputs.")
    wiring = resolve_wiring(study, section)
    network = wiring.network
    outputs = _resolve_outputs(network, section)
    upstream = find_upstream_nodes(network, outputs)
    if (edge_count := sum(edge.target in upstream for edge in network.edges)) > MAX_EDGES:
        raise InputError(
            f"{section.file}: {edge_count:,} edges lead to the outputs, and the limit is "
            f"{MAX_EDGES:,}. Keep only the pathways between the drugs' targets and the outputs."
        )
    targets = [
        {node for name in drug.targets for node in network.find_nodes(name)} for drug in drugs
    ]
    is_connected = np.array([not upstream.isdisjoint(nodes) for nodes in targets])
    _check_targets(study, section, network, is_connected)
    is_agonist = [drug.action == "activates" for drug in drugs]
    inputs = _resolve_inputs(study, section, network)
    circuit, nodes = build_circuit(network, upstream, targets, is_agonist, inputs)
    weights = np.array(list(outputs.values()))
    model = CellModel(
        circuit=circuit,
        output_indices=np.array([nodes.index(node) for node in outputs], dtype=np.int64),
        weights=weights / np.abs(weights).sum(),
        ic50=np.array([drug.ic50 or _estimate_initial_ic50(drug.doses) for drug in drugs]),
        slope=np.array([drug.slope for drug in drugs]),
        max_effect=np.array([drug.max_effect for drug in drugs]),
    )
    fit = None
    if study.pilot:
        model, fit = fit_to_pilot(study, study.pilot, model, list(outputs))
    _check_potencies(study, is_connected, fit)
    return Pathway(
        section=section, wiring=wiring, model=model, nodes=nodes, is_connected=is_connected, fit=fit
    )


def _resolve_outputs(network: Network, section: NetworkSection) -> dict[str, float]:
    """Return each output node's weight. A gene's weight is divided equally among its nodes."""
    weights: dict[str, float] = {}
    for name, weight in section.outputs.items():
        nodes = network.find_nodes(name) if weight else ()
        for node in nodes:
            weights[node] = weights.get(node, 0) + weight / len(nodes)
    return weights


def _resolve_inputs(study: Study, section: NetworkSection, network: Network) -> dict[str, float]:
    inputs = {
        node: level for name, level in section.inputs.items() for node in network.find_nodes(name)
    }
    for edge in network.edges:
        if edge.sign is Sign.ACTIVATES and edge.target in inputs:
            raise InputError(
                f"{study.label}: [network] inputs: '{edge.target}' is activated by "
                f"'{edge.source}', so it is not an input. List only nodes that have no activator."
            )
    return inputs


def _estimate_initial_ic50(doses: tuple[float, ...]) -> float:
    """Return the geometric mean of the positive `doses`."""
    return float(np.exp(np.log([dose for dose in doses if dose > 0]).mean()))


def _check_targets(
    study: Study, section: NetworkSection, network: Network, is_connected: Bools
) -> None:
    if not any(drug.targets for drug in study.drugs):
        raise InputError(
            f"{study.label}: [network] needs the drugs' targets. Add a line such as "
            'targets = ["MEK"] to each [[drug]].'
        )
    for drug, has_path in zip(study.drugs, is_connected, strict=True):
        if not drug.targets:
            warn(f"{drug.name} lists no targets, so it has no effect in the network.")
        elif not has_path:
            path = "signed path" if network.unsigned_edges else "path"
            warn(
                f"{drug.name} has no {path} from {', '.join(drug.targets)} "
                f"to any output in {section.file.name}, so it has no effect in the network. "
                'If the file lacks a step, add it under [network], as in add_edges = ["A -| B"].'
            )


def _check_potencies(study: Study, is_connected: Bools, fit: NetworkFit | None) -> None:
    calibrated = set(fit.potencies["drug"]) if fit else set()
    missing = [
        drug.name
        for drug, has_path in zip(study.drugs, is_connected, strict=True)
        if has_path and drug.ic50 is None and drug.name not in calibrated
    ]
    if missing:
        raise InputError(
            f"{study.label}: [network] needs the potency of {', '.join(missing)}. Add 'ic50' to "
            "each, in the unit of its doses, or give wells that contain it in [pilot]."
        )
