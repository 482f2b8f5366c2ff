"""The pooling of a method's parameters across experiments."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from synkit.analysis.repeats.measurements import BlockMeasurements, IncludedBlocks
from synkit.analysis.screen.tables import Row
from synkit.numerics.distributions import compute_t_critical_value
from synkit.plugin import Settings
from synkit.plugin.defines import Index
from synkit.runtime.arrays import Columns, Floats

_NUMBERS = ("estimate", "lower", "upper")


def pool_parameters(
    sets: Sequence[IncludedBlocks], fits: BlockMeasurements, table: Columns, settings: Settings
) -> list[Row]:
    """Return each parameter's mean over the experiments, with Student's interval.

    A parameter may belong to one of the drugs, or be in its units. So only blocks that agree in
    the order and the units of their drugs are averaged, unless it is the method's index.
    """
    if not table:
        return []
    defines, blocks = settings.method.defines, fits.plan.blocks
    labels = [name for name in table if name not in ("block", "parameter", *_NUMBERS)]
    numbers = np.column_stack([table[name] for name in _NUMBERS])
    block_rows: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(table["block"]):
        block_rows[name].append(row)

    pooled = []
    for members in (included for included in sets if len(included.experiments) > 1):
        frames = Counter((blocks[index].drugs, blocks[index].units) for index in members.blocks)
        modal_frame = frames.most_common(1)[0][0]
        estimates: dict[tuple[str, ...], dict[int, list[int]]] = defaultdict(dict)
        for experiment, indices in enumerate(members.experiments):
            for block in (blocks[index] for index in indices):
                for row, key in _make_row_keys(table, block_rows[block.name], labels).items():
                    is_index = defines.index is not None and key[0] == defines.index.name
                    if is_index or (block.drugs, block.units) == modal_frame:
                        estimates[key].setdefault(experiment, []).append(row)
        for (parameter, *_), by_experiment in estimates.items():
            experiment_rows = [numbers[rows] for rows in by_experiment.values()]
            all_rows = [row for rows in by_experiment.values() for row in rows]
            texts = {name: set(table[name][all_rows]) for name in labels}
            pooled_row = {"pool": members.repeat_set.name, "parameter": parameter}
            is_ratio = parameter in defines.ratios
            pooled_row |= _average_estimates(experiment_rows, settings.level, as_logs=is_ratio)
            pooled_row |= {name: x.pop() if len(x) == 1 else "" for name, x in texts.items()}
            pooled.append(pooled_row | {"drugs": " + ".join(modal_frame[0])})
    return pooled


def _make_row_keys(
    table: Columns, rows: list[int], labels: list[str]
) -> dict[int, tuple[str, ...]]:
    """Identify each row by its parameter, and by its labels if that has several rows."""
    row_counts, keys = Counter(table["parameter"][rows]), {}
    for row in rows:
        parameter = table["parameter"][row]
        keys[row] = (parameter, *(table[name][row] for name in labels if row_counts[parameter] > 1))
    return keys


def _average_estimates(experiments: list[Floats], level: float, *, as_logs: bool) -> Row:
    """Pool `experiments`, each with rows of estimate, lower and upper."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.array([(np.log(x) if as_logs else x).mean(axis=0) for x in experiments])
    values = values[np.isfinite(values[:, 0])]
    count, mean, half_width = len(values), np.nan, np.nan
    if count:
        mean = values[:, 0].mean()
    if count > 1:
        std_error = np.sqrt(values[:, 0].var(ddof=1) / count)
        t_half_width = compute_t_critical_value(level, count - 1) * std_error
        # As for synergy, it is never narrower than the experiments' own intervals give. An
        # infinite limit is replaced by the distance to the other.
        sides = np.nan_to_num(np.abs(values[:, 1:] - values[:, :1]), posinf=0).max(axis=1)
        half_width = max(t_half_width, np.linalg.norm(sides) / count)
    limits = np.array([mean, mean - half_width, mean + half_width])
    with np.errstate(over="ignore"):
        limits = np.exp(limits) if as_logs else limits
    return dict(zip(_NUMBERS, limits.tolist(), strict=True)) | {"experiments": count}


def make_index_columns(index: Index, pooled: Row, verdicts: Sequence[str]) -> Row:
    """Return the pooled index, and the majority's verdict if the index's interval supports it."""
    limits = sorted(index.sign * (pooled[limit] - index.neutral) for limit in ("lower", "upper"))
    modal_verdict, vote_count = Counter(verdicts).most_common(1)[0]
    is_supported = {
        "synergy": limits[0] > 0,
        "antagonism": limits[1] < 0,
        "additive": vote_count == len(verdicts),
    }
    is_accepted = 2 * vote_count > len(verdicts) and is_supported.get(modal_verdict, False)
    columns = {column: pooled[name] for column, name in zip(index.columns, _NUMBERS, strict=True)}
    return columns | {"verdict": modal_verdict if is_accepted else "inconclusive"}
