"""Every figure of the reports. Each takes a result and an optional Axes, and returns the Axes.

Save one with ``ax.figure.savefig("name.svg")``, or as PDF or PNG.
"""

from synkit.plots.analysis import (
    agreement,
    contrast_map,
    contrast_ranking,
    departure_map,
    dose_slice,
    experiments,
    interaction_parts,
    isobologram,
    method_chart,
    pooled_map,
    pooled_ranking,
    ranking,
    residual_quantiles,
    residuals,
    sample_heat_map,
    single_drug_curve,
    surface,
    volcano,
)
from synkit.plots.design import fraction_of_space, plate_map, precision_by_runs, projections
from synkit.plots.power import power_by_wells, power_layout
from synkit.plots.prediction import (
    best_combinations,
    coefficients,
    leave_one_out,
    predicted_slice,
    predicted_surface,
)
from synkit.plots.sensitivity import indices, pilot_fit, total_indices
from synkit.plots.simulation import performance, truth_map, truth_slice

__all__ = [
    "agreement",
    "best_combinations",
    "coefficients",
    "contrast_map",
    "contrast_ranking",
    "departure_map",
    "dose_slice",
    "experiments",
    "fraction_of_space",
    "indices",
    "interaction_parts",
    "isobologram",
    "leave_one_out",
    "method_chart",
    "performance",
    "pilot_fit",
    "plate_map",
    "pooled_map",
    "pooled_ranking",
    "power_by_wells",
    "power_layout",
    "precision_by_runs",
    "predicted_slice",
    "predicted_surface",
    "projections",
    "ranking",
    "residual_quantiles",
    "residuals",
    "sample_heat_map",
    "single_drug_curve",
    "surface",
    "total_indices",
    "truth_map",
    "truth_slice",
    "volcano",
]
