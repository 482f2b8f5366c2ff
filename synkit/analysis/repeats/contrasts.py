"""The differences between each sample and the reference sample, over their shared doses."""

import operator
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.analysis.repeats.measurements import BlockMeasurements, SetMeasurements
from synkit.analysis.repeats.plan import Contrast
from synkit.analysis.repeats.rows import (
    call_doses,
    make_dose_columns,
    make_identity_row,
    split_by_set,
)
from synkit.analysis.repeats.shrinkage import VarianceShrinkage, gather_statistics
from synkit.analysis.repeats.variance import MeanError, StudentError, VariancePrior
from synkit.analysis.scan_statistic import MIN_P_VALUE
from synkit.analysis.screen.discoveries import compute_q_values
from synkit.analysis.screen.tables import Row, convert_rows_to_columns, enumerate_columns
from synkit.plugin import Settings
from synkit.runtime.arrays import Bools, Columns, Floats
from synkit.runtime.levels import compute_alpha

REPEATS, SINGLE = "repeats", "single experiments"

_TRANSFERRED_NOTE = "The variation between experiments is taken from the file's repeats."
DEFAULT_EFFECT_SD = 7.0
"""The SD of an effect between experiments, in points, if the file has no repeats to estimate it."""

_UNREPEATED_NOTE = (
    "The interval for synergy describes these experiments only, and that for effect assumes an SD "
    f"of {DEFAULT_EFFECT_SD:g} points between experiments."
)


_CALLS = {
    "synergy": "more",
    "antagonism": "less",
    "additive": "same",
    "inconclusive": "inconclusive",
}


@attrs.frozen(eq=False)
class _ContrastSides:
    """Both sides of every contrast that can be estimated."""

    sample: Sequence[SetMeasurements]
    against: Sequence[SetMeasurements]
    has_variance: Bools
    """Whether each contrast's interval allows for the variation between experiments."""

    def compute_difference(
        self, quantity: str, prior: VariancePrior | None
    ) -> tuple[Floats, MeanError]:
        """Return the difference in `quantity`, a property of `MeasurementLayout`, and its error."""
        select = operator.attrgetter(quantity)
        sample, against = (gather_statistics(side, select) for side in (self.sample, self.against))
        within = sample.noise / sample.count + against.noise / against.count
        between = 2 * DEFAULT_EFFECT_SD**2 if quantity.endswith("effect") else 0
        student = capped = StudentError(within + between, np.full(len(within), np.inf))
        if prior is not None:
            sizes = [np.size(pool.stats.mean[select(pool.layout)]) for pool in self.sample]
            mask = self.has_variance.repeat(sizes)
            first, second = prior.compute_error(sample), prior.compute_error(against)
            # Both sides share one prior, whose degrees of freedom count only once.
            max_df = prior.compute_total_df(sample.count + against.count - 2)
            capped_df = max_df + first.capped.df - first.student.df
            student = _select_errors(mask, first.student.add(second.student, max_df), student)
            capped = _select_errors(mask, first.capped.add(second.capped, capped_df), capped)
        return sample.mean - against.mean, MeanError(student, capped, within)


def _select_errors(mask: Bools, first: StudentError, second: StudentError) -> StudentError:
    return StudentError(
        np.where(mask, first.variance, second.variance), np.where(mask, first.df, second.df)
    )


def tabulate_contrasts(
    fits: BlockMeasurements,
    pools: Sequence[SetMeasurements],
    shrinkage: VarianceShrinkage | None,
    settings: Settings,
) -> tuple[Columns, Columns]:
    """Return the columns of ``contrasts.csv`` and ``contrast_points.csv``."""
    cache: dict[object, SetMeasurements] = {
        (pool.members.repeat_set, tuple(pool.views.values())): pool for pool in pools
    }
    rows, row_indices, samples, against, has_variance = [], [], [], [], []
    for contrast in fits.plan.contrasts:
        row = make_identity_row(contrast.repeat_set) | {"against": fits.plan.against, "basis": ""}
        sides = _measure_sides(contrast, fits, cache)
        if isinstance(sides, str):
            rows.append(row | {"notes": sides})
            continue
        row_indices.append(len(rows))
        samples.append(sides[0])
        against.append(sides[1])
        repeated = [side.count > 1 for side in sides]
        has_variance.append(shrinkage is not None and (any(repeated) or shrinkage.is_transferable))
        rows.append(row | _make_row(*sides, fits, has_variance=has_variance[-1]))
    table = convert_rows_to_columns(rows)
    if not row_indices:
        return table, {}

    all_sides = _ContrastSides(samples, against, np.array(has_variance))
    means, points = {"allows_for_repeats": all_sides.has_variance}, make_dose_columns(samples)
    for quantity, prefix in {"synergy": "", "effect": "effect_"}.items():
        mean_columns, point_columns = _test_quantity(all_sides, quantity, shrinkage, settings)
        means |= {prefix + name: column for name, column in mean_columns.items()}
        points |= {prefix + name: column for name, column in point_columns.items()}
    for name, column in means.items():
        table[name] = np.full(len(rows), False if column.dtype == bool else np.nan)
        table[name][row_indices] = column
    return table, points


def _test_quantity(
    sides: _ContrastSides, quantity: str, shrinkage: VarianceShrinkage | None, settings: Settings
) -> tuple[Columns, Columns]:
    """Return the columns of the means and of the maps, for the `quantity` "synergy" or "effect".

    False discoveries are controlled over all the contrasts for a mean, and within each map.
    """
    tables = []
    for name in (f"mean_{quantity}", quantity):
        prior = shrinkage.fit_quantity_prior(name) if shrinkage else None
        difference, error = sides.compute_difference(name, prior)
        half_width = error.compute_half_width(settings.level)
        p_values = error.compute_p_value(difference).clip(MIN_P_VALUE)
        families = split_by_set(sides.sample, p_values) if name == quantity else [p_values]
        q_values = np.concatenate([compute_q_values(family) for family in families])
        is_hit = (q_values <= compute_alpha(settings.level)) & (
            abs(difference) >= settings.min_effect
        )
        columns = difference, difference - half_width, difference + half_width, p_values, q_values
        names = "difference", "lower", "upper", "p_value", "q_value"
        tables.append(dict(zip(names, columns, strict=True)) | {"hit": is_hit})
    means, points = tables
    directions = np.where(means["difference"] > 0, "synergy", "antagonism")
    verdicts = np.where(means["hit"], directions, "inconclusive").tolist()
    points |= call_doses(sides.sample, difference, error, verdicts, settings)
    return means, points | {"call": np.array([_CALLS[x] for x in points["call"]], dtype=object)}


def _measure_sides(
    contrast: Contrast, fits: BlockMeasurements, cache: dict[object, SetMeasurements]
) -> tuple[SetMeasurements, SetMeasurements] | str:
    """Return the measurements of both sides, or the reason why there is no contrast."""
    base, shared, sample = contrast.against, contrast.shared, fits.plan.against
    if base is None or shared is None:
        return f"These drugs were not analysed in {sample}."
    split, sides = len(base.blocks), []
    for repeat_set, views in (
        (contrast.repeat_set, shared.views[split:]),
        (base, shared.views[:split]),
    ):
        if not fits.select_blocks(repeat_set).experiments:
            return f"Every block in {repeat_set.sample} was skipped."
        side = cache.get((repeat_set, tuple(views))) if all(views) else None
        if side is None or side.shared.units != shared.units:
            side = fits.measure_set(repeat_set, shared, views)
        if side is None:
            return "The two samples have no doses in common."
        sides.append(side)
    first, against = sides
    if first.members.reference != against.members.reference:
        return (
            f"One sample was judged against {first.members.reference}, and the other against "
            f"{against.members.reference}. Choose one `reference` that both allow."
        )
    return first, against


def _make_row(
    sample: SetMeasurements,
    against: SetMeasurements,
    fits: BlockMeasurements,
    *,
    has_variance: bool,
) -> Row:
    notes = [*fits.describe_exclusions(sample.members), *fits.describe_exclusions(against.members)]
    is_repeated = sample.count > 1 and against.count > 1
    if not is_repeated:
        notes.append(_TRANSFERRED_NOTE if has_variance else _UNREPEATED_NOTE)
    if fits.are_copies(sample.members, against.members):
        notes.append("The readings of one sample are copies of the other's.")
    return {
        "basis": REPEATS if is_repeated else SINGLE,
        "experiments": sample.count,
        "against_experiments": against.count,
        "synergy": sample.stats.mean[sample.layout.mean_synergy],
        "against_synergy": against.stats.mean[against.layout.mean_synergy],
        "combinations": len(sample.shared.doses),
        "notes": " ".join(notes),
        **enumerate_columns("unit", sample.shared.units),
    }
