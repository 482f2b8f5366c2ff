"""Calibration of a study's network to its ``[pilot]``."""

import attrs
import numpy as np
import pandas as pd

from synkit.models.study import PilotSection
from synkit.runtime.errors import InputError, warn
from synkit.runtime.parallel import limit_blas_threads
from synkit.sensitivity.calibration import calibrate_model
from synkit.sensitivity.cell import CellModel
from synkit.study.definition import Study
from synkit.study.pilot import read_pilot

NOT_CONVERGED_NOTE = (
    "The network's calibration did not converge, so its potencies and weights may be inaccurate. "
    "Give each drug's ic50, or add doses to the pilot."
)
_MIN_R_SQUARED = 0.5


@attrs.frozen(eq=False, kw_only=True)
class NetworkFit:
    """The network's fit to the pilot, in fractions of the untreated response."""

    wells: pd.DataFrame
    """The doses, ``observed`` and ``fitted``."""
    potencies: pd.DataFrame
    """For each drug in the pilot: ``drug``, ``given_ic50``, ``ic50``, ``slope`` and ``rmse``."""
    weights: pd.DataFrame
    """``output``, ``given`` and ``fitted``. The absolute given weights are scaled to sum to 1."""
    baseline: float
    rmse: float
    r_squared: float
    missing: int
    """The count of wells with no reading."""
    converged: bool

    def __str__(self) -> str:
        missing = f" ({self.missing:,} more have no reading)" if self.missing else ""
        return (
            f"Network calibrated to {len(self.wells):,} pilot wells{missing}: "
            f"RMSE {self.rmse:.3f} in viability, R² {self.r_squared:.2f}."
        )

    def files(self) -> dict[str, pd.DataFrame]:
        return {
            "pilot_fit.csv": self.wells,
            "potencies.csv": self.potencies,
            "output_weights.csv": self.weights,
        }


def fit_to_pilot(
    study: Study, pilot: PilotSection, model: CellModel, outputs: list[str]
) -> tuple[CellModel, NetworkFit]:
    """Return `model` calibrated to `pilot`, and its fit. `outputs` names the output nodes."""
    block = read_pilot(study, pilot)
    observed = block.scale.to_fraction(block.response)
    if np.ptp(observed) == 0 or not np.ptp(block.doses, axis=0).any():
        raise InputError(
            f"{pilot.file} ([pilot]) cannot calibrate the network: its doses or its responses "
            "are all the same. Give each drug at several doses."
        )
    stated_ic50 = np.array([drug.ic50 or np.nan for drug in study.drugs])
    with limit_blas_threads():
        result = calibrate_model(model, block.doses, observed, np.isnan(stated_ic50))
    if not result.converged:
        warn(f"{pilot.file}: {NOT_CONVERGED_NOTE}")
    if result.r_squared < _MIN_R_SQUARED:
        warn(
            f"The network explains little of {pilot.file} (R² = {result.r_squared:.2f}), so its "
            "terms may mislead. Check the targets, and the signs of the outputs' weights."
        )
    is_dosed, squared_errors = block.doses > 0, (observed - result.fitted) ** 2
    potencies = pd.DataFrame(
        {
            "drug": study.names,
            "given_ic50": stated_ic50,
            "ic50": result.model.ic50,
            "slope": result.model.slope,
            "rmse": np.sqrt(squared_errors @ is_dosed / is_dosed.sum(axis=0).clip(1)),
        }
    )
    responses = pd.DataFrame({"observed": observed, "fitted": result.fitted})
    return result.model, NetworkFit(
        wells=pd.concat([pd.DataFrame(block.doses, columns=list(study.names)), responses], axis=1),
        potencies=potencies.iloc[np.flatnonzero(is_dosed.any(axis=0))].reset_index(drop=True),
        weights=pd.DataFrame(
            {"output": outputs, "given": model.weights, "fitted": result.model.weights}
        ),
        baseline=result.model.baseline,
        rmse=result.rmse,
        r_squared=result.r_squared,
        missing=block.missing,
        converged=result.converged,
    )
