"""The evaluation of a fitted block at the doses that it shares with others.

A measurement is a vector in points, with standard errors within the experiment: the synergy at
each dose, the effect at each dose, the mean effect, and the mean synergy of each region. The first
region contains all the doses.
"""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from synkit.analysis.fit import BlockFit
from synkit.analysis.repeats.shared_doses import View
from synkit.analysis.scores.block import estimate_well_sd
from synkit.analysis.screen.accumulator import TableAccumulator
from synkit.analysis.screen.tables import Tables, analyze_blocks
from synkit.models.block import Block
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Settings
from synkit.runtime.arrays import Columns

MEASURED = "measured"
"""The name of the table of concatenated measurements. It is checkpointed, and never saved."""

MIN_STD_ERROR = 1e-6
"""The floor on a standard error, in points, which avoids division by zero."""


@attrs.frozen
class MeasurementLayout:
    """The index of each quantity in a measurement at `dose_count` doses."""

    dose_count: int

    @property
    def synergy(self) -> slice:
        return slice(0, self.dose_count)

    @property
    def effect(self) -> slice:
        return slice(self.dose_count, 2 * self.dose_count)

    @property
    def mean_effect(self) -> int:
        return 2 * self.dose_count

    @property
    def mean_synergy(self) -> int:
        return 2 * self.dose_count + 1

    @property
    def regions(self) -> slice:
        return slice(self.mean_synergy, None)


def count_quantities(view: View) -> int:
    return MeasurementLayout(len(view.doses)).mean_synergy + len(view.regions.members)


def analyze_and_measure(
    batch: tuple[Sequence[Block], Mapping[str, Sequence[View]]],
    settings: Settings,
    fits: dict[str, BlockFit] | None = None,
) -> Tables:
    """Return the tables of a batch of blocks, and the measurements of those that were fitted.

    Each fit is also added to `fits`, if that is given, under its block's name.
    """
    (blocks, views), measured = batch, TableAccumulator()

    def record_fit(fit: BlockFit) -> None:
        # The list is built first, so that a block that fails adds no measurement.
        for columns in [measure(fit, view) for view in views.get(fit.block.name, ())]:
            measured.add(columns)
        if fits is not None:
            fits[fit.block.name] = fit

    return analyze_blocks(blocks, settings, record_fit) | {MEASURED: measured.get_columns()}


def measure(fit: BlockFit, view: View) -> Columns:
    """Return the `value` and `error` of each quantity at the doses of `view`."""
    combined, doses = fit.groups.combined, np.ascontiguousarray(view.doses[:, fit.is_dosed])
    order = np.lexsort(doses.T[::-1])
    if np.array_equal(fit.groups.doses[combined], doses[order]):
        # A method caches its surface at the tested doses.
        departure, rows = (
            fit.predict_synergy(fit.groups.doses),
            np.flatnonzero(combined)[order.argsort()],
        )
        additive = fit.points["additive"][rows]
    else:
        departure, rows = fit.predict_synergy(doses), np.arange(len(doses))
        additive = fit.link.offset + fit.link.gain * fit.predict_additive(doses)
    synergy, region_errors = departure.value[rows], view.regions.compute_means(departure.root[rows])
    # A method's interval may be wider than a normal one, and its errors are taken to match.
    t_inflation = fit.surface.pointwise / compute_normal_critical_value(fit.settings.level)
    region_errors = t_inflation * np.sqrt(np.vecdot(region_errors, region_errors))

    # A surface has no standard error for the effect, so that of the wells' means is used: their
    # noise; the controls' noise, scaled by the fraction unaffected; and the errors that a plate
    # shares, such as a dilution series', for which the mean synergy's variance is a proxy.
    shared_variance = region_errors[0] ** 2
    unaffected = fit.scale.to_fraction(fit.to_response(additive)) - synergy / 100
    noise = (100 / fit.scale.span * estimate_well_sd(fit)[combined].mean()) ** 2
    well_count, dose_count = fit.groups.counts[combined].sum(), combined.sum()
    controls = 100 * fit.scale.to_fraction(fit.block.response[~fit.block.doses.any(axis=1)])
    baseline_variance = (
        max(noise, controls.var(ddof=1)) / len(controls) if len(controls) > 1 else noise
    )
    dose_fraction = min(len(view.doses) / dose_count, 1)
    effect = 100 * (1 - unaffected)
    values: list[ArrayLike] = [
        synergy,
        effect,
        [effect.mean()],
        view.regions.compute_means(synergy),
    ]
    errors: list[ArrayLike] = [
        t_inflation * departure.std_error[rows],
        np.sqrt(
            noise * dose_count / well_count + baseline_variance * unaffected**2 + shared_variance
        ),
        [
            np.sqrt(
                noise / (dose_fraction * well_count)
                + baseline_variance * unaffected.mean() ** 2
                + shared_variance
            )
        ],
        region_errors,
    ]
    return {"value": np.concatenate(values), "error": np.concatenate(errors).clip(MIN_STD_ERROR)}
