"""The tables that describe a fitted response."""

import math

import numpy as np
import pandas as pd

from synkit.contracts.guard import wrap_plugin_errors
from synkit.models.block import Block
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.prediction.predictor import Prediction, ResponsePredictor
from synkit.prediction.residual import COMPONENT_PRIOR_SDS
from synkit.prediction.term_likelihood import PRIOR_RATIO
from synkit.runtime.arrays import Floats
from synkit.study.definition import Study
from synkit.study.region import build_feasible_region

_MAX_LATTICE_POINTS = 5000


def make_unique_heading(study: Study, heading: str) -> str:
    """Append underscores to `heading` until it differs from every drug's name."""
    while heading in study.names:
        heading += "_"
    return heading


def drop_dose_columns(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns after the doses, undoing `make_unique_heading`."""
    return table.iloc[:, len(study.drugs) :].rename(columns=lambda heading: heading.rstrip("_"))


def list_lattice_doses(study: Study) -> Floats | None:
    """List the feasible combinations of doses, or return None if the lattice is large."""
    if math.prod(study.levels) > _MAX_LATTICE_POINTS:
        return None
    region = build_feasible_region(study)
    points = np.indices(study.levels).reshape(len(study.levels), -1).T
    return study.doses(region.lattice.coordinates(points[region.allows(points)]))


def tabulate_predictions(
    study: Study, fit: ResponsePredictor, doses: Floats, level: float, jobs: int | None = None
) -> pd.DataFrame:
    predicted = pd.DataFrame(fit.predict(study.coordinates(doses), level, jobs)._asdict())
    return pd.concat([pd.DataFrame(doses, columns=list(study.names)), predicted], axis=1)


def tabulate_coefficients(study: Study, fit: ResponsePredictor, level: float) -> pd.DataFrame:
    names = [study.term_name(term) for term in fit.terms.model.terms]
    estimates = Prediction.from_normal(*fit.terms.estimate_coefficients(), level)._asdict()
    return pd.DataFrame({"term": names, **estimates}).rename(columns={"predicted": "estimate"})


def tabulate_curves(study: Study, fit: ResponsePredictor, level: float) -> pd.DataFrame:
    """Summarise the parameters that the marginal reports for each drug, over the curves' draws."""
    rows = []
    if fit.curves and fit.curve_weight:
        curves = fit.curves.mean.build_curves(fit.curves.parameter_draws)
        z_scores = np.array([0, -1, 1]) * compute_normal_critical_value(level)
        for index, drug in enumerate(study.names):
            with wrap_plugin_errors(curves.marginal, "report"):
                reported = curves.marginal.report(curves.params[:, index], curves.link)
            for name, draws in reported.items():
                estimate = draws.mean() + z_scores * draws.std()
                if name.startswith("log_"):
                    estimate = np.exp(estimate)
                rows.append((drug, name.removeprefix("log_"), *estimate))
    return pd.DataFrame(rows, columns=["drug", "parameter", "estimate", "lower", "upper"])


def tabulate_parameters(study: Study, fit: ResponsePredictor, prior_ratio: float) -> pd.DataFrame:
    mode, model, response_variance = fit.terms.mode.likelihood, fit.terms.model, fit.terms.scale**2
    drugs = study.names if np.ptp(model.phi) else ("",)
    rows = [("phi", drug, phi) for drug, phi in zip(drugs, model.phi, strict=False)]
    values = {
        "prior_ratio": prior_ratio * np.exp(mode.log_parameters[PRIOR_RATIO]),
        "noise_ratio": model.noise_ratio,
        "f_variance": response_variance * mode.f_variance,
        "error_variance": fit.error_variance,
        "proportional_share": fit.runs.proportional_fraction,
        "shared_variance": response_variance * mode.shared_variance,
        "curves_weight": fit.curve_weight,
    }
    if fit.curves and fit.curve_weight:
        weights = fit.curves.mean.compute_weights(fit.curves.parameter_draws).mean(axis=0)
        for reference, weight in zip(fit.curves.mean.references, weights, strict=True):
            values[f"{reference.name}_share"] = weight
        for component, variance in zip(COMPONENT_PRIOR_SDS, fit.curves.variances, strict=True):
            values[f"{component}_sd"] = abs(fit.scale.span) * np.sqrt(variance)
    rows += [(name, "", value) for name, value in values.items()]
    return pd.DataFrame(rows, columns=["parameter", "drug", "estimate"])


def tabulate_leave_one_out(
    study: Study, fit: ResponsePredictor, block: Block, level: float
) -> pd.DataFrame:
    runs, prediction = fit.runs, Prediction.from_normal(*fit.predict_leave_one_out(), level)
    z_score = (runs.mean - prediction.predicted) / prediction.std_error
    columns = {"wells": runs.well_counts, "observed": runs.mean, **prediction._asdict()}
    table = pd.DataFrame(columns | {"z_score": z_score})
    table = table.rename(columns=lambda heading: make_unique_heading(study, heading))
    doses = pd.DataFrame(block.doses[runs.first_well_indices], columns=list(study.names))
    return pd.concat([doses, table], axis=1)


def summarize_leave_one_out(study: Study, leave_one_out: pd.DataFrame) -> dict[str, float]:
    """Return the RMSE, R², coverage, and the count of outliers by Bonferroni's test at 5%."""
    table = drop_dose_columns(study, leave_one_out)
    observed, mse = table["observed"], ((table["observed"] - table["predicted"]) ** 2).mean()
    critical_value = compute_normal_critical_value(1 - 0.05 / len(table))
    return {
        "rmse": float(np.sqrt(mse)),
        "r_squared": float(1 - mse / np.var(observed.to_numpy())),
        "coverage": float(observed.between(table["lower"], table["upper"]).mean()),
        "outliers": int((table["z_score"].abs() > critical_value).sum()),
    }
