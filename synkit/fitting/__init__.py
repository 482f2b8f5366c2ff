"""Dose-response curve fitting, shared by analysis methods, plugins and prediction."""

from synkit.fitting.least_squares import Tangent, best_fit, minimise, solve_least_squares, tangent
from synkit.fitting.margins import Family, Margins
from synkit.fitting.resampling import wild_batches
from synkit.fitting.single_drugs import single_drug_margins

__all__ = [
    "Family",
    "Margins",
    "Tangent",
    "best_fit",
    "minimise",
    "single_drug_margins",
    "solve_least_squares",
    "tangent",
    "wild_batches",
]
