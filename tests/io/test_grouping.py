"""Which wells make a block."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.io.experiment import read_experiment
from synkit.runtime.errors import InputError

LEVELS = [1.0, 3.0, 9.0]


def rows(first, second, pairs, **labels):
    table = pd.DataFrame(list(pairs), columns=["conc1", "conc2"])
    viability = 100 / (1 + table.conc1 / 4) / (1 + table.conc2 / 5)
    return table.assign(drug1=first, drug2=second, viability=viability, **labels)


def full(first="A", second="B", **labels):
    return rows(first, second, itertools.product([0.0, *LEVELS], repeat=2), **labels)


def inner(first, second, **labels):
    return rows(first, second, itertools.product(LEVELS, repeat=2), **labels)


def alone(drug, partner="", **labels):
    return rows(drug, partner, [(dose, 0.0) for dose in LEVELS], **labels)


def control(name="DMSO", **labels):
    return rows(name, name, [(0.0, 0.0)], **labels)


def read(*tables, **options):
    return read_experiment(pd.concat(tables, ignore_index=True), **options)


def sizes(experiment):
    return {block.name: len(block.response) for block in experiment.blocks}


@pytest.mark.parametrize("partner", ["", None, "DMSO", "control", "-", "NA", "blank"])
def test_single_drugs_and_controls_are_shared_within_a_sample(partner):
    tables = [
        table.assign(cell_line=line)
        for line in ("H1", "H2")
        for table in (inner("A", "B"), inner("A", "C"), control())
    ]
    tables += [alone(drug, partner, cell_line=line) for line in ("H1", "H2") for drug in "ABC"]
    experiment = read(*tables)
    assert sizes(experiment) == {f"A + {d} ({line})": 16 for d in "BC" for line in ("H1", "H2")}
    assert not experiment.skipped
    grid = list(itertools.product([0, *LEVELS], repeat=2))
    np.testing.assert_array_equal(experiment.blocks[0].doses, grid)


def test_the_dose_of_a_vehicle_is_no_dose():
    experiment = read(inner("A", "B"), alone("A", "DMSO").assign(conc2=0.1), alone("B"))
    assert sizes(experiment) == {"A + B": 15}


def test_wells_are_shared_by_plate_first():
    tables = [inner("A", "B", plate=1), inner("A", "C", plate=2), alone("C", plate=3)]
    tables += [alone("A", plate=1), alone("A", plate=2), alone("B", plate=1)]
    tables += [control(plate=plate) for plate in (1, 2, 3)]
    experiment = read(*tables)
    assert sizes(experiment) == {"A + B": 16, "A + C": 17}
    assert np.bincount(experiment.blocks[1].plates).tolist() == [13, 4]


def test_identified_blocks_borrow_only_loose_wells():
    tables = [full(block=1), inner("A", "B", block=2)]
    assert sizes(read(*tables)) == {"1": 16, "2": 9}
    assert sizes(read(*tables, alone("A", block=3), control(block=None))) == {"1": 17, "2": 13}


def test_what_makes_no_block_is_reported():
    experiment = read(full(), alone("Z"), full("C", "D").assign(viability=np.nan))
    assert sizes(experiment) == {"A + B": 16}
    assert {s.name: s.reason for s in experiment.skipped} == {
        "C + D": "none of its wells has a reading",
        "Z": "no well holds two or more drugs",
    }


def test_swapped_drugs_keep_their_doses():
    table = full("Zeta", "Alpha")
    swapped = table.copy()
    some = table.index % 3 == 0
    for one, other in (("drug1", "drug2"), ("conc1", "conc2")):
        swapped.loc[some, [one, other]] = table.loc[some, [other, one]].to_numpy()
    (block,) = read(swapped).blocks
    assert block.drugs == ("Zeta", "Alpha")
    np.testing.assert_array_equal(block.response, table.viability)


def test_a_drug_with_itself_keeps_two_axes():
    (block,) = read(full("A", "A")).blocks
    assert (block.drugs, block.doses.shape) == (("A", "A (2)"), (16, 2))


def test_pairs_join_their_triple():
    none = {"drug3": "", "conc3": 0.0}
    tables = [inner("A", "B", drug3="C", conc3=2.0), full(**none), inner("C", "A", **none)]
    assert sizes(read(*tables)) == {"A + B + C": 34}


@pytest.mark.parametrize("column", ["Cell line", "sample", "experiment", "batch", "Time (h)"])
def test_samples_and_experiments_are_not_pooled(column):
    assert list(sizes(read(full(**{column: 24}), full(**{column: 48}))).values()) == [16, 16]


def test_a_reused_identifier_does_not_pool():
    experiment = read(full(block=1, cell="H1"), full(block=1, cell="H2"), full(block=2, cell="H2"))
    assert sizes(experiment) == {"1: A + B (H1)": 16, "1: A + B (H2)": 16, "2": 16}


def test_unknown_label_with_whole_blocks_keeps_them_apart():
    tables = [full(host="mouse"), full(host="rat")]
    for options in ({}, {"sample": "host"}, {"condition": "host"}):
        assert sizes(read(*tables, **options)) == {"A + B (mouse)": 16, "A + B (rat)": 16}
    for options in ({"block": "none"}, {"ignore": "host"}):
        pooled = read(*tables, **options)
        assert (sizes(pooled), pooled.statement["pooled"]) == ({"A + B": 32}, ["host"])
    assert list(sizes(read(*(table.assign(block=1) for table in tables))).values()) == [16, 16]


def test_unknown_label_without_own_monotherapies_is_a_question():
    tables = [inner("A", "B", host="mouse", block=1), full(host="rat", block=1)]
    with pytest.raises(InputError, match=r'`sample="host"`.*`ignore="host"`'):
        read(*tables)


def test_an_unknown_column_whose_values_have_other_doses_makes_blocks():
    tables = full(host="mouse"), full(host="rat").eval("conc2 = 2 * conc2")[:-3]
    assert sizes(read(*tables)) == {"A + B (mouse)": 16, "A + B (rat)": 13}
    assert sizes(read(*tables, block="none")) == {"A + B": 29}
    assert len(read(*(table.assign(block=1) for table in tables)).blocks) == 2


@pytest.mark.parametrize("seed", range(10))
def test_labels_strewn_over_one_matrix_make_no_blocks(seed):
    table = rows("A", "B", itertools.product(range(8), repeat=2))
    operator = np.random.default_rng(seed).choice(list("abc"), len(table))
    assert sizes(read(table.assign(operator=operator))) == {"A + B": 64}


def test_rays_at_other_doses_make_blocks():
    steps = [(a * 2**i, b * 2**i) for a, b in ((1, 0), (0, 1), (1, 1)) for i in range(4)]
    tables = rows("A", "B", steps, soil="clay"), rows("A", "B", np.multiply(steps, 3), soil="sand")
    assert sizes(read(*tables)) == {"A + B (clay)": 12, "A + B (sand)": 12}


def test_a_column_that_numbers_the_doses_makes_no_blocks():
    table = pd.concat([inner("A", "B"), alone("A"), alone("B")] * 2)
    assert sizes(read(table.assign(step=table.conc1.rank(method="dense")))) == {"A + B": 30}


def test_a_dispensers_errors_do_not_make_replicates_into_blocks():
    tables = [full(replicate=1), full(replicate=2).eval("conc1 = 1.004 * conc1")]
    assert sizes(read(*tables)) == {"A + B": 32}
    wide = pd.concat([full()] * 3).drop(columns=["drug1", "drug2"])
    wide = wide.set_axis(["A", "B", "out"], axis=1)
    wide *= np.random.default_rng(0).uniform(0.995, 1.005, wide.shape)
    assert sizes(read(wide)) == {"A + B": 48}


def test_a_run_is_no_experiment_where_it_would_lose_its_single_drugs():
    tables = [inner("A", "B", run=2), alone("A", run=2), alone("B", run=1), control(run=1)]
    assert sizes(read(*tables)) == {"A + B": 16}


def test_single_drugs_of_other_experiments_are_counted_not_listed():
    tables = [alone(drug, exp=number) for drug in "AZ" for number in (2, 3)]
    experiment = read(full(exp=1), *tables)
    assert [skipped.drugs for skipped in experiment.skipped] == [("Z",)]
    assert "Unused: 9 single-drug wells" in str(experiment)


def test_a_partner_at_one_dose_makes_a_block():
    tables = [rows("A", "B", [(dose, 5.0) for dose in LEVELS]), alone("A", "vehicle")]
    assert sizes(read(*tables, rows("vehicle", "B", [(0, 5.0)]), control())) == {"A + B": 8}


@pytest.mark.parametrize("words", [(0, 1), ("-", "+"), ("no", "Yes"), (False, True)])
def test_drugs_may_be_present_or_absent(words):
    given = list(itertools.product([0, 1], repeat=2)) * 3
    table = pd.DataFrame([[words[a], words[b]] for a, b in given], columns=["A", "B"])
    (block,) = read(table.assign(viability=[100, 80, 70, 20] * 3)).blocks
    np.testing.assert_array_equal(block.doses, sorted(given))


def test_plates_under_an_unknown_name_are_noticed(examples):
    table = pd.read_csv(examples / "umscc22b.csv").rename(columns={"tray": "dish"})
    with pytest.raises(InputError, match='`plate="dish"`'):
        read_experiment(table)
    assert read_experiment(table, plate="dish").statement["normalised"]


def test_a_column_of_treatment_labels_is_no_sample():
    table = full()
    label = np.where(table.conc1 > 0, "A", "") + np.where(table.conc2 > 0, "B", "vehicle")
    assert sizes(read(table.assign(sample=label, condition=label))) == {"A + B": 16}


@given(st.randoms(use_true_random=False))
def test_the_order_of_rows_changes_nothing(random):
    tables = [inner("A", "B"), inner("B", "A"), inner("c", "A"), inner("C", "A"), control()]
    tables += [alone(drug) for drug in "ABC"]
    table = pd.concat([t.assign(plate=p) for t in tables for p in ("p2", "p10")], ignore_index=True)
    table["viability"] += np.random.default_rng(0).normal(0, 3, len(table))
    shuffled = table.sample(frac=1, random_state=random.randrange(1000))
    for one, other in zip(read(table).blocks, read(shuffled).blocks, strict=True):
        assert (one.name, one.drugs, one.scale) == (other.name, other.drugs, other.scale)
        for field in ("doses", "response", "plates"):
            np.testing.assert_array_equal(getattr(one, field), getattr(other, field))
