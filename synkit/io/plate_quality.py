"""Quality control of plates, from their raw readings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synkit.io.cells.vocabulary import Role
from synkit.runtime.arrays import Floats, Ints

MAX_CONTROL_CV = 0.2
MIN_Z_PRIME = 0.4
"""The acceptance limits of the Assay Guidance Manual (Iversen et al., HTS Assay Validation)."""

MIN_RELATIVE_SIGNAL = 0.1
"""Below this fraction of the controls of comparable plates, a plate's signal is low."""

_MIN_CONTROL_COUNT_FOR_SD = 6


def assess_plates(
    plate_names: Sequence[str],
    plate_indices: Ints,
    roles: Ints,
    responses: Floats,
    group_indices: Ints,
) -> pd.DataFrame:
    """Return the rows of `plate_quality.csv`, indexed by plate index.

    Z′ = 1 − 3 (s₁ + s₂) / |m₁ − m₂| (Zhang et al. 1999) compares the controls with the positive
    controls, or else the blanks. A plate has `failed` if its signal is low and also constant to
    within noise; a low signal that varies with treatment may be a lower gain, and is `flagged`.
    A plate with several groups has their worst CV and Z′, and fails only if all of them do.

    :param plate_names: The name of each plate index.
    :param plate_indices: Each well's index into `plate_names`.
    :param roles: Each well's `Role`.
    :param responses: Each well's raw reading, or NaN.
    :param group_indices: Equal for wells whose controls are comparable, as within one sample and
        experiment.
    """
    wells = pd.DataFrame({"plate": plate_indices, "group": group_indices, "response": responses})
    statistics = _compute_statistics(wells, roles)
    reasons, has_failed = _find_faults(statistics)
    statistics = statistics.assign(total=statistics["mean"] * statistics["count"])
    by_plate = statistics.groupby("plate")
    control_counts = by_plate["count"].sum()
    table = pd.DataFrame(
        {
            "control_count": control_counts,
            "control_mean": by_plate["total"].sum() / control_counts,
            "control_cv": by_plate["cv"].max(),
            "z_prime": by_plate["z_prime"].min(),
            "reason": reasons.groupby("plate").first(),
            "has_failed": has_failed.groupby("plate").all(),
        },
        index=np.unique(plate_indices),
    ).fillna({"control_count": 0, "reason": "", "has_failed": False})
    conditions = [table.pop("has_failed").astype(bool), table["reason"] != ""]
    table.insert(4, "status", np.select(conditions, ["failed", "flagged"], "ok"))
    table.insert(0, "plate", [plate_names[index] for index in table.index])
    return table.astype({"control_count": int, "reason": str})


def _compute_statistics(wells: pd.DataFrame, roles: Ints) -> pd.DataFrame:
    """Return a row for each plate and group that has controls or treated wells."""
    keys = ["plate", "group"]
    assayed = wells[roles <= Role.CONTROL].groupby(keys)["response"]
    controls = wells[roles == Role.CONTROL].groupby(keys)["response"]
    statistics = pd.DataFrame(
        {"low": assayed.quantile(0.05), "high": assayed.quantile(0.95), "total_sd": assayed.std()}
    ).join(controls.agg(["count", "mean", "std"]))
    # Blanks hold no sample, so those of a plate serve all of its groups.
    blanks = wells[roles == Role.BLANK].groupby("plate")["response"].agg(["mean", "std"])
    positives = wells[roles == Role.POSITIVE].groupby(keys)["response"].agg(["mean", "std"])
    statistics = statistics.join(blanks.add_prefix("blank_"), on="plate")
    statistics = statistics.join(positives.add_prefix("positive_"))

    def compute_z_prime(prefix: str) -> pd.Series:
        window = (statistics["mean"] - statistics[f"{prefix}_mean"]).abs()
        return 1 - 3 * (statistics["std"] + statistics[f"{prefix}_std"]) / window

    return statistics.assign(
        cv=(statistics["std"] / statistics["mean"]).where(statistics["mean"] > 0),
        z_prime=compute_z_prime("positive").fillna(compute_z_prime("blank")),
    )


def _find_faults(statistics: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return each row's first fault as text, or NaN, and whether that row has failed."""
    mean, low, high = statistics["mean"], statistics["low"], statistics["high"]
    background = statistics["blank_mean"].fillna(0)
    reference = (mean - background).groupby("group").transform("quantile", 0.75)
    signal = np.maximum((high - background).abs(), (low - background).abs())
    is_low = mean.notna() & (signal < MIN_RELATIVE_SIGNAL * reference)
    is_constant = (statistics["total_sd"] < 2.5 * statistics["std"]).where(
        statistics["count"] >= _MIN_CONTROL_COUNT_FOR_SD, high - low < 0.5 * high
    )
    # Noise about zero, as after the reader has subtracted a background.
    is_constant |= low < -0.5 * high
    has_failed = is_low & is_constant
    # Where the signal rises with effect, controls lie near the blanks and their CV means nothing.
    is_decreasing = reference > 0.5 * (high - background).groupby("group").transform("max")
    has_window = is_decreasing | statistics["positive_std"].notna()
    low_signal = "its controls read {mean:.4g}, against {reference:.4g} on comparable plates"
    faults = {
        f"{low_signal}, and its wells differ only by noise": has_failed,
        low_signal: is_low,
        "no control has a reading": mean.isna() & reference.notna(),
        f"Z′ is {{z_prime:.2f}}, below {MIN_Z_PRIME}": has_window
        & (statistics["z_prime"] < MIN_Z_PRIME),
        f"the CV of its controls is {{cv:.0%}}, above {MAX_CONTROL_CV:.0%}": is_decreasing
        & (statistics["cv"] > MAX_CONTROL_CV),
    }
    templates = np.select(list(faults.values()), list(faults), "")
    has_fault = templates != ""
    rows = statistics.assign(reference=reference + background)[has_fault]
    reasons = [
        template.format_map(row)
        for template, row in zip(templates[has_fault], rows.to_dict("records"), strict=True)
    ]
    return pd.Series(reasons, rows.index, dtype=object), has_failed
