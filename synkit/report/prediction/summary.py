"""The summary and the methods paragraph of a fitted response."""

import math
from functools import partial

import numpy as np
import pandas as pd

from synkit.report.formatting import format_drugs, format_interval, format_percent
from synkit.report.prediction.data import PredictionData
from synkit.report.summary import Fact, Summary, Table
from synkit.runtime.wording import format_count, format_list, pluralize

NOT_CONVERGED_NOTE = (
    "The fit did not converge, so its predictions and intervals may be inaccurate. "
    "Check the leave-one-out errors, or try another `mean`."
)


def format_limit(max_drugs: float, overall_max_drugs: float) -> str:
    is_overall = max_drugs == overall_max_drugs
    return "overall" if is_overall else f"at most {format_count(int(max_drugs), 'drug')}"


def build_summary(data: PredictionData) -> Summary:
    checks, level = data.checks, format_percent(data.level)
    format_response = partial(_format_response, data)
    rows = [
        (limit, predicted, format_interval(lower, upper, format_response), data.format_doses(doses))
        for limit, doses, (predicted, lower, upper) in reversed(data.best)
    ]
    best = pd.DataFrame(rows, columns=["best", "predicted", f"{level} interval", "doses"])
    table = Table(best, "Most effective combinations", formats={"predicted": format_response})
    return Summary(
        title=f"The response to {format_drugs(data.study.names)}",
        answer=_format_answer(data),
        facts=[
            Fact("Leave-one-out RMSE", format_response(checks["rmse"])),
            Fact("Leave-one-out R²", f"{checks['r_squared']:.2f}"),
            Fact("Runs inside their intervals", f"{checks['coverage']:.0%}", f"{level} expected"),
        ],
        tables=[table] if rows else [],
        notes=_list_notes(data),
    )


def _format_response(data: PredictionData, value: float) -> str:
    """Format with a precision of about 1% of the SD of the runs' means."""
    decimals = max(2 - math.floor(math.log10(data.response_sd)), 0)
    return f"{value:z,.{decimals}f}".replace("-", "−")


def _format_answer(data: PredictionData) -> str:
    if not data.best:
        return "The response's direction is unclear, so no combination is called best."
    _, doses, estimate = data.best[-1]
    predicted, lower, upper = (_format_response(data, value) for value in estimate)
    drug_count = np.count_nonzero(doses)
    mixture = data.format_doses(doses) if drug_count <= 4 else f"a mixture of {drug_count} drugs"
    margin = f"{data.margin:g} {pluralize(data.margin, 'point')}"
    probability = f"{data.best_probability:.0%}"
    if not 0.01 <= data.best_probability <= 0.99:  # sampling cannot show that it is 0 or 1
        probability = "over 99%" if data.best_probability > 0.99 else "under 1%"
    return (
        f"The most effective combination found is {mixture}, with a predicted response of "
        f"{predicted} ({format_percent(data.level)} interval {lower} to {upper}). The chance that "
        f"it is within {margin} of the true best is {probability}."
    )


def _list_notes(data: PredictionData) -> list[str]:
    runs, weight = data.leave_one_out, data.curve_weight
    notes = [] if data.converged else [NOT_CONVERGED_NOTE]
    if data.best:
        _, lower, upper = data.best[-1].estimate
        lowest, highest = runs["observed"].min(), runs["observed"].max()
        if upper < lowest or lower > highest:
            notes.append(
                f"The runs span {format_interval(lowest, highest, partial(_format_response, data))}"
                ", so the best prediction is an extrapolation. Test it before relying on it."
            )
    curves, terms = _describe_curves(data), f"terms and {_describe_kernel(data)}"
    model = curves if weight else terms
    if 0 < weight < 1:
        model = f"{weight:.0%} {curves}, and {1 - weight:.0%} {terms}"
    well_count = runs["wells"].sum()
    notes.append(f"Fitted to {well_count:,} wells at {len(runs):,} distinct doses: {model}.")
    if data.has_proportional_noise:
        notes.append("The replicates' noise grows with the signal, and is weighted for that.")
    if outlier_count := data.checks["outliers"]:
        notes.append(
            f"Runs that lie far from what the others predict: {outlier_count}. "
            "See z_score in leave_one_out.csv."
        )
    return notes


def _describe_curves(data: PredictionData) -> str:
    blend = "a blend of " if len(data.references) > 1 else ""
    return f"{data.marginal} curves combined by {blend}{format_list(data.references)}"


def _describe_kernel(data: PredictionData) -> str:
    phi = "one phi for all drugs"
    if data.has_phi_per_drug:
        phi = "a phi for each drug"
    elif (data.parameters["parameter"] == "phi").sum() > 1:
        phi = "the study's phi for each drug, times one fitted factor"
    return f"the {data.kernel} kernel, with {phi}"


def describe_methods(data: PredictionData) -> str:
    weight, sentences = data.curve_weight, []
    if weight:
        sentences.append(
            f"The response was modelled with synkit (seed {data.seed}) as "
            f"{_describe_curves(data)}, plus a Gaussian process for what they miss, which is "
            "largest where the response is steep in the dose, and error. Predictions were averaged "
            "over draws of the curves."
        )
    if weight < 1:
        sentences.append(
            f"The model of Huang, Fang & Tan (2018) was fitted with synkit (seed {data.seed}): an "
            f"intercept and {format_count(len(data.coefficients) - 1, 'regression term')}, plus a "
            f"Gaussian process ({_describe_kernel(data)}) and error. Its predictions were "
            "averaged over draws of the variances and scales."
        )
    if 0 < weight < 1:
        sentences.append(f"By the evidence for each, the first had {weight:.0%} of the weight.")
    if data.has_proportional_noise:
        sentences.append("The noise was allowed to grow with the signal.")
    sentences.append(
        "All parameters were estimated from the results under weak priors. The "
        f"{format_percent(data.level)} intervals are posterior intervals for the true response at "
        "one combination. The fit was checked by predicting each distinct dose from the others, "
        "without estimating the variances and scales again."
    )
    return " ".join(sentences)
