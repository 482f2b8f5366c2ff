"""KEGG's pathway files, read through Biopython."""

import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from synkit.models.network import Edge, Network, Sign
from synkit.runtime.errors import InputError

_ACTIVATING = {"activation", "expression"}
_INHIBITING = {"inhibition", "repression"}


def read_kgml(path: Path) -> Network:
    """Read a KGML file, without fetching its DTD or anything else.

    Entries that list the same genes are one node. A group is a complex: what acts on it acts on
    each member, and what it acts on needs all of the members.
    """
    pathway = _parse_pathway(path)
    entries = [entry for entry in pathway.entries.values() if entry.type != "group"]
    node_names = _assign_node_names(entries)
    members = {entry.id: [node_names[_get_gene_ids(entry)]] for entry in entries}
    for group in (entry for entry in pathway.entries.values() if entry.type == "group"):
        parts = (name for part in group.components for name in members.get(part.id, []))
        members[group.id] = sorted(set(parts))
    edges = []
    for relation in pathway.relations:
        subtypes = sorted({name for name, _ in relation.subtypes})
        source_members = members[relation.entry1.id]
        source = "+".join(source_members)
        if len(source_members) > 1:
            edges += [Edge(part, source, Sign.REQUIRED, "group") for part in source_members]
        edges += [
            Edge(source, target, _infer_sign(subtypes), ", ".join(subtypes) or relation.type)
            for target in members[relation.entry2.id]
            if source
        ]
    nodes = {node_names[_get_gene_ids(entry)] for entry in entries if entry.type != "map"}
    nodes |= {end for edge in edges for end in (edge.source, edge.target)}
    return Network(nodes, edges, *_build_gene_index(entries, node_names, nodes))


def _parse_pathway(path: Path) -> Any:
    try:
        from Bio.KEGG.KGML import KGML_parser
    except ImportError as error:
        raise InputError(
            f"{path}: reading KGML needs Biopython. Run: pip install 'synkit-combo[kgml]'"
        ) from error
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about drawing elements that Biopython ignores
            pathway = KGML_parser.read(file)
        for relation in pathway.relations:
            _ = relation.entry1, relation.entry2  # Biopython resolves them lazily
    except (ParseError, ValueError, KeyError, AttributeError, TypeError) as error:
        cause = f"the entry or attribute {error} is missing" if type(error) is KeyError else error
        raise InputError(
            f"{path} is not a valid KGML pathway: {cause}. Download it from KEGG again."
        ) from error
    return pathway


def _infer_sign(subtypes: list[str]) -> Sign:
    """Return `Sign.NONE` for mechanisms such as phosphorylation, and for conflicting signs."""
    return Sign(bool(_ACTIVATING.intersection(subtypes)) - bool(_INHIBITING.intersection(subtypes)))


def _get_gene_ids(entry: Any) -> frozenset[str]:
    """Return an entry's gene identifiers, or a unique placeholder if they are undefined."""
    if entry.name.startswith("undefined") or not entry.name:
        return frozenset([f"entry:{entry.id}"])
    return frozenset(entry.name.split())


def _parse_symbols(entry: Any) -> list[str]:
    """Return the symbol of the entry's first gene, followed by its synonyms."""
    label = (entry.graphics[0].name if entry.graphics else "") or ""
    return [symbol for part in label.split(",") if (symbol := part.strip().removesuffix("..."))]


def _assign_node_names(entries: list[Any]) -> dict[frozenset[str], str]:
    """Name each set of genes by its first symbol. On a collision, larger sets get a suffix."""
    names: dict[frozenset[str], str] = {}
    for entry in sorted(
        entries, key=lambda entry: (len(_get_gene_ids(entry)), sorted(_get_gene_ids(entry)))
    ):
        genes = _get_gene_ids(entry)
        if genes not in names:
            symbol = next(iter(_parse_symbols(entry)), min(genes))
            is_duplicate = symbol in names.values()
            names[genes] = f"{symbol} ({' '.join(sorted(genes))})" if is_duplicate else symbol
    return names


def _build_gene_index(
    entries: list[Any], node_names: dict[frozenset[str], str], nodes: set[str]
) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, ...]]]:
    """Return maps from a gene's identifier or symbol to nodes, and from synonyms to symbols."""
    nodes_by_gene = defaultdict(set)
    for genes, name in node_names.items():
        for gene in genes if name in nodes else ():
            nodes_by_gene[gene].add(name)
    symbols: dict[str, set[str]] = defaultdict(set)
    synonyms: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        first_gene = next(iter(entry.name.split()), "")
        if first_gene in nodes_by_gene and (label := _parse_symbols(entry)):
            symbols[label[0]] |= nodes_by_gene[first_gene]
            for synonym in label[1:]:
                synonyms[synonym].add(label[0])
    return _sort_values(symbols | nodes_by_gene), _sort_values(synonyms)


def _sort_values(index: dict[str, set[str]]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(sorted(names)) for key, names in index.items()}
