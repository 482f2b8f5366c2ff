import itertools
import json

import numpy as np
import pandas as pd
import pytest

from synkit import InputError, Study, SynkitWarning, build_design, sensitivity_indices
from synkit.sensitivity import calibration
from synkit.study.model import resolve_model
from synkit.study.network import network_response
from tests.support import public_networks

SIF = "A -> GROWTH\nB -> GROWTH\nC -| DEATH\nGROWTH -| DEATH\nLONE -> NOWHERE\n"
DOSES = [0, 1, 10, 100]


@pytest.fixture
def write_study(tmp_path):
    def write_files(
        targets="ABC", sif=SIF, drug="ic50 = 10", network="", outputs="GROWTH=1, DEATH=-1"
    ):
        drugs = "".join(
            f'[[drug]]\nname = "{t}i"\ndoses = {DOSES}\ntargets = ["{t}"]\n{drug}\n'
            for t in targets
        )
        (tmp_path / "net.sif").write_text(sif)
        section = f'[network]\nfile = "net.sif"\noutputs = {{ {outputs} }}\n{network}\n'
        (tmp_path / "study.toml").write_text(drugs + section)
        return tmp_path / "study.toml"

    return write_files


def make_product_function(*orders):
    """Sum unit-variance products of the first k centred drugs, for each k in `orders`."""
    return lambda x: sum(np.prod(np.sqrt(12) * (x[:, :k] - 0.5), axis=1) for k in orders)


def test_example_1_terms_are_recovered():
    def compute_response(x):
        return make_product_function(1, 2, 3)(x) + 0.5 * np.sin(2 * np.pi * x[:, 2])

    result = sensitivity_indices(compute_response, drugs=3)
    assert result.terms == (("A1",), ("A1", "A2"), ("A1", "A2", "A3"))
    assert result.explained == pytest.approx(3 / 3.125)


@pytest.mark.parametrize("levels", [None, 4])
def test_ten_drug_example_terms_are_recovered(levels):
    result = sensitivity_indices(
        make_product_function(1, 3, 5, 7), drugs=10, levels=levels, threshold=0.99
    )
    names = [f"A{i}" for i in range(1, 8)]
    assert set(result.terms) == {tuple(names[:k]) for k in (1, 3, 5, 7)}
    assert (len(result.indices), result.explained) == (1023, pytest.approx(1))


def test_function_accepts_names_and_bounds():
    result = sensitivity_indices(lambda x: x.sum(axis=1), drugs=["a", "b"], bounds=[(0, 1), (5, 8)])
    assert result.indices["term"].tolist() == ["b", "a", "a*b"]
    assert result.indices["index"].tolist() == pytest.approx([0.9, 0.1, 0])
    assert result.mean == pytest.approx(7)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (np.sum, {"drugs": 2}, "one number for each row"),
        (lambda x: np.where(x[:, 0] > 0.5, np.nan, 1), {"drugs": 2}, "returned nan at"),
        (make_product_function(1), {}, "give `drugs`"),
        (make_product_function(1), {"drugs": 2, "bounds": (1, 0)}, "bounds"),
        (make_product_function(1), {"drugs": 2, "levels": 2.5}, "levels"),
        (make_product_function(1), {"drugs": 2, "threshold": 80}, "threshold"),
        (make_product_function(1), {"drugs": 2, "method": "exakt"}, "Did you mean 'exact'"),
    ],
)
def test_invalid_arguments_are_rejected(function, options, message):
    with pytest.raises(InputError, match=message):
        sensitivity_indices(function, **options)


def test_max_terms_below_threshold_warns():
    with pytest.warns(SynkitWarning, match="50.0% of the variance, short"):
        assert (
            len(sensitivity_indices(make_product_function(1, 2), drugs=2, max_terms=1).terms) == 1
        )


def test_network_indices_match_indices_of_network_response(write_study):
    viability = network_response(write_study())
    table = viability(list(itertools.product(DOSES, repeat=3))).reshape(4, 4, 4)
    result = sensitivity_indices(write_study())
    index = result.indices.set_index("term")["index"]
    assert table[0, 0, 0] == 1
    assert index["Ci"] == pytest.approx(table.mean(axis=(0, 1)).var() / table.var())
    pd.testing.assert_frame_equal(
        sensitivity_indices(write_study(), function=viability).indices, result.indices
    )


def test_network_response_accepts_table_and_rejects_negative_doses(write_study):
    viability = network_response(write_study())
    assert viability(pd.DataFrame({"Ci": [1], "Bi": [10], "Ai": [100]})) == viability([100, 10, 1])
    with pytest.raises(InputError, match="from 0 up"):
        viability([[-1, 0, 0]])


def test_model_priors_follow_selected_indices(write_study):
    study = Study.from_toml(write_study(network="threshold = 0.99"))
    model, result = resolve_model(study).model, sensitivity_indices(study)
    assert model.terms == ((), *map(study.indices, result.terms))
    lattice = np.array(list(itertools.product(np.linspace(0, 1, 4), repeat=3)))
    variances = (model.prior * model.Z(lattice).var(axis=0))[1:]
    assert variances == pytest.approx(
        4 * result.indices["index"][: len(variances)] / result.explained
    )


def test_unknown_names_are_listed_with_suggestions(write_study):
    with pytest.raises(InputError, match=r"(?s)'GROWHT' \(target.*'GROWTH'.*'DEAT' \(out.*'DEATH'"):
        sensitivity_indices(write_study(["A", "GROWHT"], outputs="DEAT=-1"))


def test_unconnected_drug_warns_and_has_zero_index(write_study):
    with pytest.warns(SynkitWarning, match="LONEi has no path"):
        result = sensitivity_indices(write_study(["A", "B", "LONE"]))
    assert len(result.indices) == 7
    assert result.totals["total"].gt(0).tolist() == [True, True, False]


def test_unsigned_relations_are_counted_or_read_as_activation(write_study):
    sif = SIF + "LONE binds C\n"
    with pytest.warns(SynkitWarning, match=r"1 relation.*no sign.*'binds'"):
        result = sensitivity_indices(write_study(sif=sif))
    assert result.unsigned.to_numpy().tolist() == [["LONE", "binds", "C"]]
    signed_path = write_study(["A", "B", "LONE"], sif=sif, network='unsigned = "activate"')
    assert sensitivity_indices(signed_path).totals["total"].gt(0).all()


def test_constant_network_response_raises_with_hint(write_study):
    saturated_path = write_study("A", network="inputs = { B = 1 }")
    with pytest.raises(InputError, match=r"no drug changes viability.*inputs"):
        sensitivity_indices(saturated_path)
    with pytest.warns(SynkitWarning, match="goes on with no terms"):
        assert resolve_model(Study.from_toml(saturated_path)).model.terms == ((),)
    assert sensitivity_indices(write_study("A")).terms == (("Ai",),)


def test_solver_tolerance_is_not_reported_as_effect(write_study):
    sif_with_loop = SIF + "GROWTH -> BRAKE\nBRAKE -| GROWTH\n"
    with pytest.raises(InputError, match="no drug changes viability"):
        sensitivity_indices(write_study("A", sif=sif_with_loop, network="inputs = { B = 1 }"))


def test_missing_potency_is_rejected(write_study):
    with pytest.raises(InputError, match="potency of Ai, Bi, Ci"):
        sensitivity_indices(write_study(drug=""))


@pytest.mark.parametrize("column", ["viability", "inhibition"])
def test_pilot_supplies_potencies(write_study, tmp_path, column):
    inputs = "inputs = { A = 0.6, B = 0.6, C = 0.8 }"
    truth = network_response(write_study(drug="ic50 = 3", network=inputs))
    monotherapy = np.kron(np.eye(3), np.array([[0.3], [1], [3], [10], [30], [100]]))
    doses = np.repeat(np.vstack([np.zeros(3), monotherapy, [[10, 10, 0], [3, 3, 3]]]), 2, axis=0)
    percent = 100 * truth(doses) + np.random.default_rng(0).normal(0, 0.2, len(doses))
    pilot = pd.DataFrame(doses, columns=["Ai", "Bi", "Ci"])
    pilot[column] = percent if column == "viability" else 100 - percent
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    study_path = write_study(drug="", network=f'{inputs}\n[pilot]\nfile = "pilot.csv"')
    result = sensitivity_indices(study_path)
    assert result.fit.potencies["ic50"].tolist() == pytest.approx([3, 3, 3], rel=0.15)
    assert "calibrated to 42 pilot wells" in str(result)
    assert result.fit.converged
    assert {"pilot_fit.csv", "potencies.csv"} <= result.files().keys()
    assert network_response(study_path)([30, 1, 10]) == pytest.approx(truth([30, 1, 10]), abs=0.01)


def test_unconverged_calibration_warns_and_is_noted(write_study, tmp_path, monkeypatch):
    doses = np.vstack([np.zeros(3), np.kron(np.eye(3), [[1], [10], [100]])])
    pilot = pd.DataFrame(doses, columns=["Ai", "Bi", "Ci"])
    pilot["viability"] = 100 * network_response(write_study(drug="ic50 = 3"))(doses)
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    monkeypatch.setattr(calibration, "_MAX_EVALUATIONS", 1)
    with pytest.warns(SynkitWarning, match="calibration did not converge"):
        result = sensitivity_indices(write_study(network='[pilot]\nfile = "pilot.csv"'))
    assert "calibration did not converge" in str(result)


def test_command_writes_every_term_of_example(run, examples, tmp_path):
    process = run("sensitivity", examples / "apoptosis.toml", "--out", tmp_path, "--no-report")
    assert (process.exit_code, process.stderr) == (0, "")
    table = pd.read_csv(tmp_path / "indices.csv")
    assert list(table) == ["term", "order", "index", "error", "selected"]
    assert (len(table), table["index"].sum()) == (1023, pytest.approx(1))
    selected = table["index"][table["selected"]]
    assert selected.iloc[:-1].sum() < 0.8 <= selected.sum()
    assert json.loads((tmp_path / "sensitivity.json").read_text())["method"] == "exact"


def test_command_rejects_study_without_network(run, examples, tmp_path):
    process = run("sensitivity", examples / "ten_drugs.toml", "--out", tmp_path)
    assert process.exit_code == 2
    assert "has no [network] section" in process.stderr


def test_untrained_ags_network_ranks_observed_synergies(public_data, tmp_path):
    assert public_networks.compute_synergy_auc(public_data / "networks" / "ags", tmp_path) >= 0.8


def test_default_phi_follows_total_indices(write_study):
    study = Study.from_toml(write_study(["A", "B", "LONE"]))
    with pytest.warns(SynkitWarning, match="no path"):
        scaled, specified = resolve_model(study), resolve_model(study.with_model(phi=2.0))
    assert scaled.model.phi == pytest.approx([1.5, 1.5, 0.05 * 1.5])
    assert specified.model.phi.tolist() == [2, 2, 2]


def test_network_terms_reduce_prediction_error(examples):
    """Predict by equation 20, with the model's parameters held at the study's values."""
    study = Study.from_toml(examples / "apoptosis.toml")
    truth, errors = network_response(study), []
    for arm in (study, study.with_model(terms=[])):
        result = build_design(arm, 30)
        noise = np.random.default_rng(0).normal(0, 0.05 / 2**0.5, (30, 20))
        y = truth(study.doses(result.coordinates))[:, None] + noise
        posterior, x = result.problem.model.condition(result.coordinates), result.problem.sample
        predicted = posterior.mean(x, y - y.mean(axis=0)) + y.mean(axis=0)
        errors.append(np.sqrt(np.mean((predicted - truth(study.doses(x))[:, None]) ** 2)))
    assert errors[0] < 0.9 * errors[1]


def test_unlisted_kgml_gene_suggests_kegg_identifier(public_data, tmp_path):
    file = json.dumps(str(public_data / "networks" / "hsa04210.xml"))
    (tmp_path / "study.toml").write_text(
        f'[[drug]]\nname = "A"\ndoses = {DOSES}\nic50 = 1\ntargets = ["AKT1"]\n'
        f'[network]\nfile = {file}\noutputs = {{ CASP3 = -1 }}\nunsigned = "activate"\n'
    )
    with pytest.raises(InputError, match=r"(?s)'AKT1'.*KEGG identifier"):
        sensitivity_indices(tmp_path / "study.toml")
