"""A study's network file, with the study's edits applied and its names resolved to nodes."""

import re
from collections import Counter

import attrs
import pandas as pd

from synkit.io.network import read_network
from synkit.models.network import Edge, Network, Sign
from synkit.models.study import NetworkSection
from synkit.runtime.errors import InputError, format_suggestion, warn
from synkit.study.definition import Study

type _NameUse = tuple[str, str, str]
"""The role, the drug (for a target) and the name, where a study refers to a node."""


@attrs.frozen
class Wiring:
    network: Network
    names: pd.DataFrame = attrs.field(eq=False)
    """For each ``name`` that the study uses: its ``role``, its ``drug``, and each ``node``."""
    edit_note: str
    """A sentence on the edges that the study adds and removes, if there are any."""

    def describe_targets(self) -> str:
        """Describe the nodes that each drug's targets resolved to."""
        rows = self.names[self.names["role"] == "target"]
        by_drug: dict[object, list[str]] = {}
        for (drug, name), group in rows.groupby(["drug", "name"], sort=False):
            nodes = " and ".join(group["node"])
            by_drug.setdefault(drug, []).append(nodes if nodes == name else f"{name} = {nodes}")
        clauses = [f"{drug} on {', '.join(targets)}" for drug, targets in by_drug.items()]
        return f"Targets: {'; '.join(clauses)}."


def resolve_wiring(study: Study, section: NetworkSection) -> Wiring:
    """Read the study's network, apply its edits, and validate every name."""
    network = read_network(section.file)
    added = [_parse_edge(study, "add_edges", text) for text in section.add_edges]
    removed = [_parse_edge(study, "remove_edges", text) for text in section.remove_edges]
    uses = [("target", drug.name, name) for drug in study.drugs for name in drug.targets]
    uses += [("output", "", name) for name in section.outputs]
    uses += [("input", "", name) for name in section.inputs]
    uses += [("add_edges", "", name) for edge in added for name in (edge.source, edge.target)]
    new_nodes = _find_new_nodes(network, uses)
    uses += [("remove_edges", "", name) for edge in removed for name in (edge.source, edge.target)]
    network = attrs.evolve(network, nodes=[*network.nodes, *new_nodes])
    _check_names(study, section, network, uses)
    network = _apply_edits(study, network, added, removed)
    if section.unsigned == "activate":
        network = network.activate_unsigned_edges()
    _warn_unsigned_edges(section, network)
    rows = [(*use, node) for use in dict.fromkeys(uses) for node in network.find_nodes(use[2])]
    note = f"Edges added by the study: {len(added)}; removed: {len(removed)}."
    if new_nodes:
        note += f" New nodes: {', '.join(new_nodes)}."
    names = pd.DataFrame(rows, columns=["role", "drug", "name", "node"])
    return Wiring(network, names, note if added or removed else "")


def _parse_edge(study: Study, key: str, text: str) -> Edge:
    parts = [part.strip() for part in re.split(r"-+([>|])", text)]
    if len(parts) != 3 or not all(parts):
        raise InputError(
            f"{study.label}: [network] {key}: {text!r} is not one edge. "
            'Write "A -> B" for an activation, or "A -| B" for an inhibition.'
        )
    return Edge(parts[0], parts[2], Sign.ACTIVATES if parts[1] == ">" else Sign.INHIBITS, text)


def _find_new_nodes(network: Network, uses: list[_NameUse]) -> list[str]:
    """List the names in `add_edges` that the file lacks. A name used only once is a typo."""
    use_counts = Counter(name for _, _, name in uses)
    added = {name for role, _, name in uses if role == "add_edges"}
    return sorted(name for name in added if use_counts[name] > 1 and not network.find_nodes(name))


def _check_names(
    study: Study, section: NetworkSection, network: Network, uses: list[_NameUse]
) -> None:
    """Raise a single error that lists every name that the network lacks."""
    known = [*network.nodes, *network.genes, *network.synonyms]
    unknown = []
    for role, drug, name in dict.fromkeys(uses):
        label = f"'{name}' (target of {drug})" if drug else f"'{name}' ({role})"
        genes = network.resolve_synonym(name)
        if not network.find_nodes(name):
            unknown.append(f"  {label}. {format_suggestion(name, known)}")
        elif len(genes) > 1:
            raise InputError(
                f"{study.label}: in {section.file}, {label} is a synonym of {' and '.join(genes)}. "
                "Name the gene that you mean by its symbol."
            )
        elif genes:
            warn(
                f"{label} was read as {genes[0]}, of which {section.file.name} lists it as a "
                "synonym. Synonyms can mislead: name the gene that you mean by its symbol."
            )
    if unknown and network.genes:
        unknown.append(
            "KGML gives the symbol of each entry's first gene only. Name any other gene by "
            "its KEGG identifier, such as hsa:207 for AKT1."
        )
    if unknown:
        raise InputError("\n".join([f"{study.label}: {section.file} has no node named", *unknown]))


def _apply_edits(study: Study, network: Network, added: list[Edge], removed: list[Edge]) -> Network:
    """Remove and then add edges. Either arrow removes a relation that has no sign."""
    edges = list(network.edges)
    for edge in removed:
        pairs = {(e.source, e.target) for e in _expand_edge(network, edge)}
        parallel = [e for e in network.edges if (e.source, e.target) in pairs]
        inhibits = edge.sign is Sign.INHIBITS
        matches = [e for e in parallel if not e.sign or (e.sign is Sign.INHIBITS) == inhibits]
        if not matches:
            actual = "the opposite sign" if parallel else "no edge in that direction"
            raise InputError(
                f"{study.label}: [network] remove_edges: for {edge.relation!r}, the file has "
                f"{actual}. Write the edge as the file has it."
            )
        edges = [e for e in edges if e not in matches]
    new_edges = [e for edge in added for e in _expand_edge(network, edge)]
    replaced = {(edge.source, edge.target) for edge in new_edges}
    retained = [edge for edge in edges if (edge.source, edge.target) not in replaced]
    return attrs.evolve(network, edges=retained + new_edges)


def _expand_edge(network: Network, edge: Edge) -> list[Edge]:
    """Expand an edge between two genes to edges between all the nodes that contain them."""
    sources, targets = network.find_nodes(edge.source), network.find_nodes(edge.target)
    return [attrs.evolve(edge, source=s, target=t) for s in sources for t in targets]


def _warn_unsigned_edges(section: NetworkSection, network: Network) -> None:
    if not network.unsigned_edges:
        return
    kinds = Counter(edge.relation for edge in network.unsigned_edges).most_common(6)
    hint = 'Give them signs under [network], as in add_edges = ["A -> B", "B -| C"].'
    if section.unsigned == "activate":
        hint = f"These kinds are never read as activations. {hint}"
    elif any(edge.may_activate for edge in network.unsigned_edges):
        hint += ' Or set unsigned = "activate".'
    warn(
        f"{section.file}: {len(network.unsigned_edges):,} relation(s) carry no sign "
        "and were left out "
        f"({', '.join(f'{count} {kind!r}' for kind, count in kinds)}). {hint}"
    )
