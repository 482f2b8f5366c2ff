"""Each set of drugs across the samples that it was tested in."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from synkit.analysis.repeats.sets import RepeatSet
from synkit.analysis.repeats.variance import MAX_MEAN_SD, MeanError, SufficientStatistics
from synkit.analysis.screen.tables import convert_rows_to_columns, enumerate_columns
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Settings
from synkit.runtime.arrays import Columns

ANSWER_COLUMNS = ("synergy", "synergy_lower", "synergy_upper", "verdict", "hit")


def tabulate_pairs(
    sets: Sequence[RepeatSet], table: Columns, settings: Settings
) -> tuple[Columns, Columns]:
    """Return the columns of ``pair_summary.csv`` and ``pair_samples.csv``.

    The interval of the mean over samples is Student's, with the bounds of a pooled mean.

    :param table: The `ANSWER_COLUMNS`, with a row for each of `sets`.
    """
    members: dict[int, list[int]] = defaultdict(list)
    for index, repeat_set in enumerate(sets):
        members[repeat_set.pair].append(index)
    if all(len(indices) == 1 for indices in members.values()):
        return {}, {}
    synergy, samples = (
        table["synergy"],
        np.array([repeat_set.sample for repeat_set in sets], dtype=object),
    )
    verdicts = table["verdict"]
    hits = table["hit"] == 1

    pairs, names, name_counts = [], np.empty(len(sets), dtype=object), Counter[str]()
    for indices in members.values():
        first, values = sets[indices[0]], synergy[indices]
        name = " + ".join(first.drugs) + (f" ({first.condition})" if first.condition else "")
        name_counts[name] += 1
        names[indices] = name = name if name_counts[name] == 1 else f"{name} #{name_counts[name]}"
        row = {"pair": name, **enumerate_columns("drug", first.drugs), "samples": len(indices)}
        row |= {
            "synergy": values.mean(),
            "sample_sd": values.std(ddof=1) if len(indices) > 1 else np.nan,
            "highest_sample": samples[indices[values.argmax()]],
            "highest": values.max(),
            "lowest_sample": samples[indices[values.argmin()]],
            "lowest": values.min(),
        }
        if settings.method.defines.test:
            hit_counts = Counter(verdicts[indices][hits[indices]])
            row |= {f"{kind}_hits": hit_counts[kind] for kind in ("synergy", "antagonism", "mixed")}
        pairs.append(row | {"condition": first.condition} if first.condition else row)

    columns = convert_rows_to_columns(pairs)
    counts, variance = columns["samples"], columns["sample_sd"] ** 2
    errors = np.nan_to_num(table["synergy_upper"] - synergy) / compute_normal_critical_value(
        settings.level
    )
    noise = np.array([np.mean(errors[indices] ** 2) for indices in members.values()])
    stats = SufficientStatistics(columns["synergy"], variance * (counts - 1), noise, counts)
    error = MeanError.from_variance(stats, variance, (counts - 1).clip(1), MAX_MEAN_SD)
    half_width = error.compute_half_width(settings.level)
    columns["synergy_lower"] = columns["synergy"] - half_width
    columns["synergy_upper"] = columns["synergy"] + half_width
    return columns, {"pair": names, "sample": samples} | {
        name: table[name] for name in ANSWER_COLUMNS
    }
