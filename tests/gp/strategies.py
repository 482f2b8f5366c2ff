"""Hypothesis strategies that generate whole models, design problems and sequences of moves."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from synkit.builtin.kernels import Additive, Gaussian, Matern32, Matern52, PowerExponential
from synkit.gp import Lattice, Model, Problem, Region

seeds = st.integers(0, 10**6)
lattices = st.lists(st.integers(2, 5), min_size=1, max_size=4).map(Lattice)
kernels = st.one_of(
    st.sampled_from([Gaussian(), Matern32(), Matern52()]),
    st.builds(PowerExponential, p=st.floats(0.5, 2)),
    st.builds(Additive, order=st.integers(1, 3)),
)


def make_float_arrays(shape, min_value, max_value):
    """Return a strategy for float arrays whose entries are drawn independently."""
    return arrays(float, shape, elements=st.floats(min_value, max_value), fill=st.nothing())


@st.composite
def draw_model(draw, drug_count, done_count=0):
    """Draw terms, a τ for each, a kernel, φ, the noise, and the well counts of runs."""
    term = st.frozensets(st.integers(0, drug_count - 1), min_size=1, max_size=3)
    terms = [(), *draw(st.lists(term, max_size=5, unique=True))]
    return Model(
        terms=terms,
        prior=draw(make_float_arrays(len(terms), 0.01, 100)),
        kernel=draw(kernels),
        phi=draw(make_float_arrays(drug_count, 0.1, 10)),
        noise_ratio=draw(st.floats(0.05, 2)),
        replicates=draw(st.integers(1, 4)),
        wells=[draw(st.integers(1, 6)) for _ in range(done_count)],
    )


@st.composite
def draw_points(draw, lattice, count):
    """Draw the level indices of `count` points, which may repeat."""
    point = st.tuples(*(st.integers(0, level_count - 1) for level_count in lattice.levels.tolist()))
    return np.array([draw(point) for _ in range(count)])


@st.composite
def draw_problem_and_design(draw):
    """Draw a problem, and a design of up to 3 runs done off the lattice and up to 12 new runs."""
    lattice, done_count = draw(lattices), draw(st.integers(0, 3))
    done = draw(make_float_arrays((done_count, lattice.drugs), -0.2, 1.2))
    problem = Problem(draw(draw_model(lattice.drugs, done_count)), Region(lattice), done)
    return problem, problem.design(draw(draw_points(lattice, draw(st.integers(1, 12)))))


@st.composite
def draw_move_batches(draw, lattice, run_indices):
    """Draw arguments for successive calls of `Tracker.exchange`: (runs, points, floors).

    Each floor is −inf or +inf, so that the move is accepted or rejected whatever its gain.
    """
    batches = []
    for _ in range(draw(st.integers(1, 4))):
        runs = draw(st.lists(st.sampled_from(run_indices), min_size=1, max_size=4, unique=True))
        points = lattice.coordinates(draw(draw_points(lattice, len(runs))))
        floors = [draw(st.sampled_from([-np.inf, -np.inf, np.inf])) for _ in runs]
        batches.append((np.array(runs), points, np.array(floors)))
    return batches
