"""A study's edits to its network, the names that it uses, and nodes' resting levels."""

import json

import numpy as np
import pytest

import synkit
from tests.io.test_network_files import entry, relation
from tests.support import public_networks


@pytest.fixture
def write_study(tmp_path):
    def write_files(network, targets, outputs="OUT = 1", **keys):
        file = "map.xml" if network.startswith("<") else "map.sif"
        (tmp_path / file).write_text(network.replace(";", "\n"))
        drugs = "".join(
            f'[[drug]]\nname = "{name}i"\ndoses = [0, 1, 10]\nic50 = 1\ntargets = ["{name}"]\n'
            for name in targets
        )
        extra_keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        section = f'[network]\nfile = "{file}"\noutputs = {{ {outputs} }}\n{extra_keys}'
        (tmp_path / "study.toml").write_text(drugs + section)
        return tmp_path / "study.toml"

    return write_files


def make_kgml(labels, *relations):
    entries = [entry(n, f"abc:{n}", label) for n, label in enumerate(labels, 1)]
    body = "".join([*entries, *relations])
    return f'<pathway name="path:abc1" org="abc" number="1">{body}</pathway>'


def compute_max_effects(path):
    """Return the change in viability under a saturating dose of each drug."""
    count = len(synkit.Study.from_toml(path).drugs)
    return synkit.network_response(path)(1e12 * np.eye(count)) - 1


@pytest.mark.parametrize("count", [1, 2, 5])
def test_unregulated_nodes_together_pass_half_signal(write_study, count):
    """OUT is ½ from its activators times ½ from its inhibitors, however many there are."""
    network = "".join(f"A{i} -> OUT;B{i} -| OUT;" for i in range(count))
    change = compute_max_effects(write_study(network, ["OUT", "A0", "B0"]))
    remaining_fraction = 0.5 ** ((count - 1) / count)
    assert change == pytest.approx(
        [-0.25, (1 - remaining_fraction) / 2 - 0.25, remaining_fraction / 2 - 0.25], abs=1e-6
    )


def test_complex_subunits_together_pass_half_signal(write_study):
    assert compute_max_effects(write_study("A 1 and1;B 1 and1;and1 1 OUT", "AB")) == pytest.approx(
        -0.5, abs=1e-6
    )


@pytest.mark.filterwarnings("ignore::synkit.SynkitWarning")
def test_every_connected_drug_has_effect_on_kegg_apoptosis(public_data, tmp_path):
    change = compute_max_effects(
        public_networks.write_kegg_study(public_data / "networks" / "hsa04210.xml", tmp_path)
    )
    inactive = np.array(public_networks.KEGG_TARGETS)[np.abs(change) < 0.005]
    assert inactive.tolist() == [
        "CHUK"
    ]  # its only outgoing relation is a dissociation, which has no sign


def test_edits_match_edited_file(write_study):
    edits = {
        "add_edges": ["C -| OUT", "B-|OUT", "OUT -> death"],
        "remove_edges": ["A -> C", "D -> OUT"],
    }
    file = "A -> OUT;A -> C;B -> OUT;C binds OUT;D binds OUT"
    edited_path = write_study(file, "ABC", "death = -1", **edits)
    actual, text = compute_max_effects(edited_path), str(synkit.sensitivity_indices(edited_path))
    assert "added by the study: 3; removed: 2. New nodes: death." in text
    expected_path = write_study("A -> OUT;B -| OUT;C -| OUT;OUT -> death", "ABC", "death = -1")
    assert actual == pytest.approx(compute_max_effects(expected_path))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"add_edges": ["A OUT"]}, "not one edge"),
        ({"add_edges": ["A -> B -> OUT"]}, "not one edge"),
        ({"add_edges": "A -> OUT"}, "a list"),
        ({"add_edges": ["A -| OUTT"]}, r"'OUTT' \(add_edges\). Did you mean 'OUT'"),
        ({"remove_edges": ["A -| OUT"]}, "the opposite sign"),
        ({"remove_edges": ["OUT -> A"]}, "no edge in that direction"),
    ],
)
def test_invalid_edit_is_rejected(write_study, edit, message):
    with pytest.raises(synkit.InputError, match=message):
        compute_max_effects(write_study("A -> OUT", "A", **edit))


@pytest.mark.parametrize(
    "subtypes",
    [
        ["missing interaction"],
        ["dissociation"],
        ["ubiquitination"],
        ["dephosphorylation", "indirect effect"],
        ["activation", "inhibition"],
    ],
    ids=str,
)
def test_unsigned_activate_skips_possibly_inhibitory_relations(write_study, subtypes):
    relations = [relation(1, 3, "indirect effect"), relation(2, 3, "binding/association")]
    network = make_kgml(["KIN", "RB1", "OUT"], *relations, relation(2, 3, *subtypes))
    with pytest.warns(synkit.SynkitWarning, match="never read as activations|RB1i has no"):
        change = compute_max_effects(write_study(network, ["KIN", "RB1"], unsigned="activate"))
    assert change == pytest.approx([-0.5, 0], abs=1e-6)


MAP_KINASES = make_kgml(
    ["MAPK1, ERK2, p38", "MAPK14, SAPK2, p38", "OUT"],
    relation(1, 3, "activation"),
    relation(2, 3, "inhibition"),
)


def test_resolved_targets_are_printed(write_study):
    with pytest.warns(synkit.SynkitWarning, match="'erk2' .* was read as MAPK1"):
        result = synkit.sensitivity_indices(write_study(MAP_KINASES, ["erk2", "abc:2", "OUT"]))
    assert "Targets: erk2i on erk2 = MAPK1; abc:2i on abc:2 = MAPK14; OUTi on OUT." in str(result)
    assert result.files()["targets.csv"].node.tolist() == ["MAPK1", "MAPK14", "OUT", "OUT"]


def test_ambiguous_synonym_is_rejected(write_study):
    with pytest.raises(synkit.InputError, match="synonym of MAPK1 and MAPK14"):
        compute_max_effects(write_study(MAP_KINASES, ["p38"]))
