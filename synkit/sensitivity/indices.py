"""Global sensitivity indices, and the selection of the dominating terms."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import InputError, warn

_MIN_RELEVANCE = 0.05


class ConstantResponseError(InputError):
    """The response is constant, so it has no variance to decompose."""


def check_nonconstant(values: Floats) -> None:
    if np.ptp(values) <= 1e-12 * max(abs(values.max()), abs(values.min())):
        raise ConstantResponseError("The response is the same at every dose, so it has no indices.")


@attrs.frozen(eq=False, kw_only=True)
class Indices:
    """Sensitivity indices S_I = D_I / D: equations 5 and 6 of Huang, Fang & Tan (2018)."""

    terms: Bools
    """A mask of shape (terms, drugs), true where the drug is in the term."""
    index: Floats
    error: Floats
    """A bound on the absolute error of each index."""
    total: Floats
    """For each drug, the sum of the indices of all the terms that contain it."""
    total_error: Floats
    mean: float
    variance: float
    method: str
    min_index: float = 0.0
    """The index below which terms are not listed."""

    def sort_terms(self) -> Self:
        """Sort by descending index. Ties go to the lower order, and then to the earlier drugs."""
        order = np.lexsort((*~self.terms.T[::-1], self.terms.sum(axis=1), -self.index.round(12)))
        terms, index, error = self.terms[order], self.index[order], self.error[order]
        return attrs.evolve(self, terms=terms, index=index, error=error)

    def format_terms(self, drugs: Sequence[str]) -> list[str]:
        """Name each term by joining the names of its `drugs` with ``*``."""
        names = np.full(len(self.terms), "", dtype=object)
        for drug, has_drug in zip(drugs, self.terms.T, strict=True):
            names[has_drug] += f"*{drug}"
        return [name[1:] for name in names]


def count_dominating_terms(index: Floats, threshold: float, max_terms: int) -> int:
    """Count the descending indices needed to sum to `threshold` (section 2 of the paper)."""
    required_count = int(np.searchsorted(np.cumsum(index), threshold - 1e-9)) + 1
    count = min(required_count, max_terms, int(np.count_nonzero(index > 1e-12)))
    if (explained := index[:count].sum()) < threshold - 1e-9:
        hint = "Raise `max_terms` for more." if count == max_terms else "The rest are too small."
        warn(
            f"The {count} largest terms hold {explained:.1%} of the variance, short of the "
            f"threshold of {threshold:.0%}. {hint}"
        )
    return count


def compute_prior_weights(terms: Bools, index: Floats, level_counts: Ints) -> Floats:
    """Return each coefficient's prior variance, as a multiple of ``prior_ratio`` × σ_f².

    A product of centred coordinates has a tiny variance when its order is high. Dividing by that
    variance makes each term vary in proportion to its index, and all together by the prior ratio.
    """
    coordinate_variance = (level_counts + 1) / (12 * (level_counts - 1))
    term_variance = np.where(terms, coordinate_variance, 1).prod(axis=1)
    return np.asarray(index / (index.sum() * term_variance))


def compute_relevance(total: Floats) -> Floats:
    """Scale the total indices to a maximum of 1. Like φ, they measure change along a drug's axis.

    The lower bound keeps a design varying a drug that the network wrongly predicts to be inactive.
    """
    return np.asarray(np.maximum(total / total.max(), _MIN_RELEVANCE))
