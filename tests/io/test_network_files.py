import socket

import pytest

from synkit.io.network import read_network
from synkit.models.network import Edge, Sign
from synkit.runtime.errors import InputError, SynkitWarning

EDGES = (
    Edge("A", "B", Sign.ACTIVATES),
    Edge("A", "C", Sign.ACTIVATES),
    Edge("B", "C", Sign.INHIBITS),
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="network.sif"):
        (tmp_path / name).write_bytes(text.encode())
        return read_network(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "A\t1\tB\nA\t1\tC\nB\t-1\tC\n",
        "A  ->  B C\r\n\r\nB -| C",
        "\ufeff# a comment\nB inhibits C  # another\nA Activates B\nA up-regulates C\nA -> B\n",
        "My pathway;;\nSource;Interaction;Target\nA;+1;B\n;;\nA;1,0;C\nB;−1;C\n",
        '"A","stimulation","B"\n"A","induces","C"\n"B","repression","C"\n',
        "A->B\nA->C #why\nB-|C\n",
        "A,1.0E+00,,B\nA,1,,C\nB,-1,,C\n",
        "A\t->\tB\t\t\nA\t->\tC\nB -| C\n",
        "A\t1\tB\nA 1\tC\nB\t-1 C\n",
        "source,relation,target,PMID\nA,->,B,123\nA,->,C,review\nB,-|,C,\n",
    ],
)
def test_sif_as_people_write_it(read, text):
    network = read(text)
    assert (network.nodes, network.edges) == (("A", "B", "C"), EDGES)


@pytest.mark.parametrize(
    "text",
    [
        "A\t1\tB\t1\nA\t1\tC\t2\nB\t-1\tC\t-1\n",
        "A -> B 0.8\nA -> C 1e-3\nB -| C NA\n",
        "A;->;B;0,8\nA;->;C;\nB;-|;C;12\n",
        "A -> B C 5\nB -| C\n",
        "A\t1\tB\t3\nA\t1\tC\t4\nB -1 C 5\n",
    ],
)
def test_weights_do_not_become_nodes(read, text):
    with pytest.warns(SynkitWarning, match="taken for weights"):
        network = read(text)
    assert (network.nodes, network.edges) == (("A", "B", "C"), EDGES)


def test_genes_may_be_numbers(read):
    assert read("207 -| 572 842\n572 -| 596\n").nodes == ("207", "572", "596", "842")
    with pytest.warns(SynkitWarning, match="taken for weights"):
        assert read("207 -| 572 1\n572 -| 596 3\n").nodes == ("207", "572", "596")


def test_tabs_let_names_hold_spaces_and_a_node_may_stand_alone(read):
    assert read("growth factor\t->\tERK 1,2\nlone node\n").nodes == (
        "ERK 1,2",
        "growth factor",
        "lone node",
    )


def test_relations_with_no_sign_are_kept_apart(read):
    network = read("A -> B\nA pp C\nA binds B\nC inhibited_by B\n")
    assert [edge.relation for edge in network.unsigned_edges] == ["binds", "pp", "inhibited_by"]
    guessed = network.activate_unsigned_edges()
    assert [edge.relation for edge in guessed.unsigned_edges] == ["inhibited_by"]
    assert Edge("A", "C", Sign.ACTIVATES) in guessed.edges


def test_an_and_gate_requires_its_inputs(read):
    signs = [edge.sign for edge in read("A 1 and1\nB -1 and1\nand1 1 C\n").edges]
    assert signs == [Sign.REQUIRED, Sign.INHIBITS, Sign.ACTIVATES]


def test_case_matters_only_where_it_tells_nodes_apart(read):
    network = read("Akt -> Myc MYC\n")
    assert [network.find_nodes(name) for name in ("AKT", "MYC", "myc")] == [("Akt",), ("MYC",), ()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no signed relation"),
        ("A B 1\nB C -1\n", "no signed relation"),
        ("A -> B\nB ->\n", "line 2.*lacks"),
        ("A -> 0.8 B\n", "line 1.*'0.8' is not a node"),
        ("A -> B -0.8\n", "line 1.*activates, but its weight"),
        ("A -> B -| C\n", "line 1.*is not a node"),
    ],
)
def test_bad_sif_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def entry(number, genes, label):
    return f'<entry id="{number}" name="{genes}" type="gene"><graphics name="{label}"/></entry>'


def relation(source, target, *subtypes):
    inside = "".join(f'<subtype name="{name}" value="-"/>' for name in subtypes)
    return f'<relation entry1="{source}" entry2="{target}" type="PPrel">{inside}</relation>'


KGML = "".join(
    [
        '<?xml version="1.0"?><!DOCTYPE pathway SYSTEM "pathway.dtd">',
        '<pathway name="path:abc00001" org="abc" number="00001">',
        entry(1, "abc:1", "KIN, KINASE1"),
        entry(2, "abc:2", "LEFT"),
        entry(3, "abc:3", "RIGHT"),
        entry(4, "abc:4", "OUT"),
        entry(5, "abc:4", "OUT"),
        entry(6, "abc:1 abc:9", "KIN..."),
        '<entry id="7" name="undefined" type="group">',
        '<component id="2"/><component id="3"/></entry>',
        relation(1, 7, "phosphorylation", "activation"),
        relation(7, 4, "expression"),
        relation(6, 5, "inhibition", "dephosphorylation"),
        relation(2, 3, "binding/association"),
        relation(4, 1, "activation", "inhibition"),
        relation(5, 2),
        "</pathway>",
    ]
)


def test_kgml_groups_duplicates_and_subtypes(read, monkeypatch, tmp_path):
    monkeypatch.delattr(socket, "socket")
    (tmp_path / "pathway.dtd").write_text("not a DTD: reading it would fail")
    network = read(KGML, "pathway.XML")
    assert {(e.source, e.target, e.sign) for e in network.edges if e.sign} == {
        ("KIN", "LEFT", Sign.ACTIVATES),
        ("KIN", "RIGHT", Sign.ACTIVATES),
        ("LEFT", "LEFT+RIGHT", Sign.REQUIRED),
        ("RIGHT", "LEFT+RIGHT", Sign.REQUIRED),
        ("LEFT+RIGHT", "OUT", Sign.ACTIVATES),
        ("KIN (abc:1 abc:9)", "OUT", Sign.INHIBITS),
    }
    assert len(network.unsigned_edges) == 3


def test_a_gene_is_found_in_every_node_that_holds_it(read):
    network = read(KGML, "pathway.xml")
    assert (
        network.find_nodes("kin") == network.find_nodes("KINASE1") == ("KIN", "KIN (abc:1 abc:9)")
    )
    assert network.find_nodes("abc:9") == ("KIN (abc:1 abc:9)",)


@pytest.mark.parametrize(
    "text", [KGML[:300], "<html></html>", KGML.replace('entry2="7"', 'entry2="70"')]
)
def test_bad_kgml_is_refused(read, text):
    with pytest.raises(InputError, match=r"pathway\.xml.*not a valid KGML"):
        read(text, "pathway.xml")


def test_published_networks(public_data):
    folder = public_data / "networks"
    ags, kegg = read_network(folder / "ags/network.sif"), read_network(folder / "hsa04210.xml")
    assert (len(ags.nodes), len(ags.edges)) == (77, 149)
    assert len(read_network(folder / "cellnopt_toy.sif").edges) == 16
    assert (
        sorted(e.relation for e in kegg.unsigned_edges) == ["dissociation"] * 2 + ["indirect"] * 6
    )
    assert kegg.find_nodes("hsa:207") == ("AKT3",)
