"""The rows and columns that the tables of repeats share."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from synkit.analysis.calls import classify_by_p_values
from synkit.analysis.repeats.measurements import BlockMeasurements, IncludedBlocks, SetMeasurements
from synkit.analysis.repeats.sets import RepeatSet
from synkit.analysis.repeats.variance import MeanError
from synkit.analysis.screen.tables import Row, enumerate_columns
from synkit.plugin import Settings
from synkit.plugin.fit import VERDICTS
from synkit.runtime.arrays import Columns, Floats

SCORES = ("bliss", "hsa", "loewe", "zip", "css")


def make_identity_row(repeat_set: RepeatSet) -> Row:
    row = {
        "pool": repeat_set.name,
        **enumerate_columns("drug", repeat_set.drugs),
        "sample": repeat_set.sample,
    }
    return row | {"condition": repeat_set.condition} if repeat_set.condition else row


def make_pooled_row(members: IncludedBlocks, fits: BlockMeasurements) -> Row:
    """Return the columns that every method has. Classic scores are means over the blocks."""
    blocks, summary = members.blocks, fits.summary
    verdicts = Counter(summary["verdict"][index] for index in blocks)
    return {
        **make_identity_row(members.repeat_set),
        "experiments": len(members.experiments),
        "verdict": "",
        "p_value": np.nan,
        "verdicts": ", ".join(f"{verdicts[kind]} {kind}" for kind in VERDICTS if verdicts[kind]),
        "disagree": bool(verdicts["synergy"] and verdicts["antagonism"]),
        **{name: sum(summary[name][index] for index in blocks) / len(blocks) for name in SCORES},
        "reference": members.reference,
        "notes": " ".join(fits.describe_exclusions(members)),
    }


def make_dose_columns(sets: Sequence[SetMeasurements]) -> Columns:
    """Return the columns that identify each row's set and doses."""
    sizes = [len(pool.shared.doses) for pool in sets]
    doses = np.full((sum(sizes), max(len(pool.shared.units) for pool in sets)), np.nan)
    start = 0
    for pool, size in zip(sets, sizes, strict=True):
        doses[start : start + size, : len(pool.shared.units)] = pool.shared.doses
        start += size
    names = np.array([pool.members.repeat_set.name for pool in sets], dtype=object)
    return {"pool": names.repeat(sizes), **enumerate_columns("dose", doses.T)}


def split_by_set(sets: Sequence[SetMeasurements], values: Floats) -> list[Floats]:
    """Split `values`, which has a row for each shared dose of each set."""
    return np.split(values, np.cumsum([pool.layout.dose_count for pool in sets])[:-1])


def call_doses(
    sets: Sequence[SetMeasurements],
    estimate: Floats,
    error: MeanError,
    verdicts: Sequence[str | None],
    settings: Settings,
) -> Columns:
    """Return the columns `call` and `sign_probability`. Each set's doses are one family."""
    p_values, margin = error.compute_p_value(estimate), settings.min_effect - np.abs(estimate)
    columns = estimate, p_values, error.compute_p_value(margin.clip(0))
    families = zip(verdicts, *(split_by_set(sets, column) for column in columns), strict=True)
    calls = [
        classify_by_p_values(x, p, p_margin, verdict, settings)
        for verdict, x, p, p_margin in families
    ]
    return {"call": np.concatenate(calls), "sign_probability": 1 - p_values / 2}
