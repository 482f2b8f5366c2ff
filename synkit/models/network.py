"""A signalling network: nodes joined by signed edges."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Self

import attrs

_NON_ACTIVATING_RELATION = re.compile(
    r"missing|dissociat|ubiqui|dephosphoryl|degrad|sequest|inhibit|repress|suppress|block"
    r"|inactivat|deactivat|antagon|decreas|down.?regulat|neg|[-_ ]by\b",
    re.IGNORECASE,
)
"""A relation that releases, degrades or inhibits its target, or is reversed.

KEGG labels RB1's inhibition of E2F1 a dissociation, and PTEN's of PIP3 in tumours as missing.
Its older maps spell ubiquitination as "ubiquination".
"""


class Sign(enum.IntEnum):
    """The effect of an edge on its target."""

    INHIBITS = -1
    NONE = 0
    """The file gives no sign, as for binding."""
    ACTIVATES = 1
    REQUIRED = 2
    """The target is a complex, and is active only with every one of its parts."""


@attrs.frozen(order=True)
class Edge:
    source: str
    target: str
    sign: Sign
    relation: str = attrs.field(default="", eq=False)
    """The file's label for the edge."""

    @property
    def may_activate(self) -> bool:
        """Whether `relation` is compatible with an activation."""
        return not _NON_ACTIVATING_RELATION.search(self.relation)


def _sort_unique(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(sorted(set(items)))


def _merge_edges(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    """Sort the edges and merge duplicates, joining their relations."""
    relations = defaultdict(set)
    for edge in edges:
        relations[edge].add(edge.relation)
    return tuple(
        attrs.evolve(edge, relation=", ".join(sorted(relations[edge])))
        for edge in sorted(relations)
    )


@attrs.frozen
class Network:
    """Nodes and edges, sorted and unique, so that their order in a file has no effect."""

    nodes: tuple[str, ...] = attrs.field(converter=_sort_unique)
    edges: tuple[Edge, ...] = attrs.field(converter=_merge_edges)
    genes: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    """For each gene symbol or identifier, the nodes that hold the gene."""
    synonyms: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    """For each synonym, the symbols of the genes that have it."""

    @property
    def unsigned_edges(self) -> tuple[Edge, ...]:
        return tuple(edge for edge in self.edges if edge.sign is Sign.NONE)

    def find_nodes(self, name: str) -> tuple[str, ...]:
        """Return the nodes that `name` matches as a node or a gene, or else as a synonym."""
        if nodes := self._match_name(name):
            return nodes
        genes = self.resolve_synonym(name)
        return _sort_unique(node for gene in genes for node in self._match_name(gene))

    def resolve_synonym(self, name: str) -> tuple[str, ...]:
        """Return the genes that have the synonym `name`, unless it names a node or a gene."""
        if self._match_name(name):
            return ()
        matches = (genes for key, genes in self.synonyms.items() if key.lower() == name.lower())
        return _sort_unique(gene for genes in matches for gene in genes)

    def _match_name(self, name: str) -> tuple[str, ...]:
        """Match `name` to a node or a gene, ignoring case unless that is ambiguous."""
        nodes_by_name = {node: (node,) for node in self.nodes} | dict(self.genes)
        if name in nodes_by_name:
            return nodes_by_name[name]
        matches = {nodes_by_name[key] for key in nodes_by_name if key.casefold() == name.casefold()}
        return matches.pop() if len(matches) == 1 else ()

    def activate_unsigned_edges(self) -> Self:
        """Turn each unsigned edge that may activate into an activation, unless a sign is known."""
        edges = [edge for edge in self.edges if edge.sign is not Sign.NONE]
        signed_pairs = {(edge.source, edge.target) for edge in edges}
        for edge in self.unsigned_edges:
            if (edge.source, edge.target) not in signed_pairs:
                edges.append(attrs.evolve(edge, sign=Sign.ACTIVATES) if edge.may_activate else edge)
        return attrs.evolve(self, edges=edges)
