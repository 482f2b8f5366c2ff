import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.lab.layout import (
    BLANK,
    COMBINATION,
    CONTROL,
    POSITIVE,
    SINGLE,
    assign_wells,
    find_missing_monotherapy,
)
from synkit.models.plates import Plate, PlateSettings
from synkit.runtime.errors import InputError

LISTED_DOSES = [(0, 1, 10, 100), (0, 2, 4)]


def make_combinations(count):
    return np.column_stack([np.arange(1.0, count + 1), np.full(count, 2.0)])


def make_layout(runs, replicates=2, size=96, seed=0, listed_doses=LISTED_DOSES, **settings):
    plate = Plate.from_size(size, PlateSettings(**settings))
    treatments = np.vstack([runs, find_missing_monotherapy(runs, listed_doses)])
    well_counts = np.full(len(treatments), replicates)
    return assign_wells(treatments, well_counts, plate, np.random.default_rng(seed))


@given(st.integers(1, 400), st.integers(1, 5), st.sampled_from([96, 384, 1536]), st.integers(0, 9))
def test_layout_replicates_every_run_on_fewest_plates(count, replicates, size, seed):
    rows, columns, edge, controls = {
        96: (8, 12, 1, 6),
        384: (16, 24, 1, 16),
        1536: (32, 48, 2, 32),
    }[size]
    layout = make_layout(make_combinations(count), replicates, size, seed)
    plate_count = layout.plate_indices.max() + 1
    capacity = (rows - 2 * edge) * (columns - 2 * edge) - controls
    assert (plate_count - 1) * capacity < (count + 5) * replicates <= plate_count * capacity
    assert len(set(zip(layout.plate_indices, layout.well_indices, strict=True))) == len(
        layout.well_indices
    )
    row, column = np.divmod(layout.well_indices, columns)
    assert min(row.min(), column.min(), rows - 1 - row.max(), columns - 1 - column.max()) >= edge
    assert (np.bincount(layout.plate_indices[layout.role_indices == CONTROL]) == controls).all()
    assert not layout.doses[layout.role_indices == CONTROL].any()
    assert np.ptp(np.bincount(layout.plate_indices)) <= 1
    assert (
        np.ptp(
            np.bincount(layout.plate_indices[layout.role_indices == SINGLE], minlength=plate_count)
        )
        <= 1
    )
    for run, doses in enumerate(make_combinations(count)):
        assert layout.doses[layout.run_indices == run].tolist() == [doses.tolist()] * replicates
        assert len(set(layout.plate_indices[layout.run_indices == run])) == min(
            replicates, plate_count
        )


def test_monotherapy_is_added_only_at_missing_doses():
    layout = make_layout(np.array([[10.0, 0], [10, 2], [0, 0]]))
    monotherapy, counts = np.unique(
        layout.doses[layout.role_indices == SINGLE], axis=0, return_counts=True
    )
    assert monotherapy.tolist() == [[0, 2], [0, 4], [1, 0], [10, 0], [100, 0]]
    assert (counts == 2).all()
    assert [layout.role_indices[layout.run_indices == run][0] for run in range(3)] == [
        SINGLE,
        COMBINATION,
        CONTROL,
    ]


def test_drug_with_one_dose_gets_second_monotherapy_dose():
    layout = make_layout(np.array([[8.0, 2]]), listed_doses=[(0, 8), (0, 2, 4)])
    assert set(layout.doses[layout.role_indices == SINGLE, 0]) == {0, 4, 8}


def test_well_position_is_uncorrelated_with_run_order():
    layout = make_layout(make_combinations(130), size=384)
    mask = layout.role_indices == COMBINATION
    assert abs(
        np.corrcoef(layout.run_indices[mask], layout.well_indices[mask])[0, 1]
    ) < 3 / np.sqrt(260)


def test_plate_settings_control_edge_positives_and_blanks():
    layout = make_layout(make_combinations(79), edge=0, controls=5, positives=4, blanks=3)
    assert np.bincount(layout.plate_indices).tolist() == [96, 96]
    for role, count in ((CONTROL, 5), (POSITIVE, 4), (BLANK, 3)):
        assert np.bincount(layout.plate_indices[layout.role_indices == role]).tolist() == [
            count,
            count,
        ]


def test_1536_well_plate_rows_end_at_af():
    names = Plate.from_size(1536).well_names
    assert (names[0], names[48 * 26], names[-1]) == ("A1", "AA1", "AF48")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 48}, "96, 384 or 1536"),
        ({"edge": 4}, "no room"),
        ({"controls": 60}, "no room"),
        ({"blanks": 1.5}, "an integer"),
        ({"replicates": 10**9}, "limit is 100,000"),
    ],
)
def test_infeasible_layout_raises_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        make_layout(make_combinations(3), **arguments)
