"""Gram matrices for analysis, averaged over length scales unless the user specifies one."""

import functools

import numpy as np

from synkit.gp.gram import compute_gram
from synkit.plugin import CoordinateKernel, Kernel
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, PluginError

LENGTH_SCALES = (0.15, 0.3, 0.6, 1.2)
"""Fractions of the dose range: from about one dilution step to more than the whole plate."""


@functools.lru_cache(maxsize=16)
def has_interaction_variance(kernel: Kernel) -> bool:
    """Test whether the 2 × 2 interaction contrast has variance. An additive kernel gives none."""
    if not isinstance(kernel, CoordinateKernel):
        return True
    corners = np.array([[1.0, 1.0], [1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])
    contrast, matrix = np.array([1, -1, -1, 1]), compute_gram(kernel, corners, corners)
    return bool(abs(contrast @ matrix @ contrast) > 1e-10 * np.abs(matrix).max())


def compute_averaged_gram(
    kernel: Kernel, x: Floats, y: Floats, extent: Floats | float = 1.0
) -> Floats:
    """Return the Gram matrix, `x` × `y`, for coordinates that run from 0 to `extent`."""
    if not has_interaction_variance(kernel):
        raise InputError(
            f"The kernel '{kernel}' is a sum over single drugs, so it cannot describe an "
            "interaction. It serves designs and predictions: choose another `kernel` here."
        )
    if kernel.scale_free:
        return compute_gram(kernel, x, y)
    lengths = (kernel.length,) if kernel.length else LENGTH_SCALES
    total = sum(compute_gram(kernel, x, y, 1 / (length * extent)) for length in lengths)
    return np.asarray(total / len(lengths))


def make_indefinite_kernel_error(kernel: Kernel) -> PluginError:
    return PluginError(
        f"The kernel plugin '{kernel}' is not positive definite at these doses, even with linear "
        f"trends removed. Run `synkit plugins check` on it."
    )
