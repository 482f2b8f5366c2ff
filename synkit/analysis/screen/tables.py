"""The analysis of a sequence of blocks into the output tables, which are held as plain columns."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from synkit.analysis.fit import BlockFit, fit_block
from synkit.analysis.flags import flag_block
from synkit.analysis.predictor import select_part_rows
from synkit.analysis.scores.block import compute_mean_effects, estimate_well_sd, score_block
from synkit.analysis.screen.accumulator import TableAccumulator
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.plugin import Parameter, Settings
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.errors import BlockError, InputError, PluginError
from synkit.runtime.parallel import limit_blas_threads

type Tables = dict[str, Columns]
"""Tables by name. A table with no rows has no columns."""

type Row = dict[str, Any]

BLOCK_TABLE_NAMES = ("summary", "points", "curves", "parts", "parameters")
HIGHER_ORDER = "higher-order"
MIN_SPAN_IN_SDS = 2.5
"""The smallest fitted range that can serve as a scale, in SDs of one well."""


def analyze_blocks(
    blocks: Iterable[Block], settings: Settings, on_fit: Callable[[BlockFit], None] | None = None
) -> Tables:
    """Fit, score and flag each block, and call `on_fit`. Skip a block that cannot be analysed."""
    rows, curves, parameters, points, parts = [], [], [], TableAccumulator(), TableAccumulator()
    with limit_blas_threads():
        for block in blocks:
            try:
                fit = fit_block(block, settings)
                _require_span(fit)
                summary_row, point_columns, curve_rows = _tabulate_block(fit)
                if on_fit:
                    on_fit(fit)
            except PluginError:
                raise
            except (InputError, np.linalg.LinAlgError) as error:
                reason = str(error) if isinstance(error, InputError) else f"its fit failed: {error}"
                rows.append(make_skipped_row(block.name, block.drugs, block.sample, reason))
                continue
            rows.append(summary_row)
            points.add(point_columns)
            curves += curve_rows
            parameters += [_make_parameter_row(block, row) for row in fit.method_fit.parameters]
            for part in _iter_part_tables(fit):
                parts.add(part)
    return {
        "summary": convert_rows_to_columns(rows),
        "points": points.get_columns(),
        "curves": convert_rows_to_columns(curves),
        "parts": parts.get_columns(),
        "parameters": convert_rows_to_columns(parameters),
    }


def make_skipped_row(name: str, drugs: Sequence[str], sample: str, reason: str) -> Row:
    identity = {"block": name, "sample": sample, **enumerate_columns("drug", drugs)}
    return identity | {"status": "skipped", "reason": reason}


def _make_parameter_row(block: Block, parameter: Parameter) -> Row:
    row = attrs.asdict(parameter, recurse=False)
    return {"block": block.name, **row.pop("labels"), **row}


def enumerate_columns(prefix: str, values: Iterable[Any]) -> Row:
    return {f"{prefix}{number}": value for number, value in enumerate(values, 1)}


def make_key_columns(name: str, doses: Floats) -> Columns:
    """Return the columns that identify each row's block and doses."""
    names = np.array([name], dtype=object).repeat(len(doses))
    return {"block": names, **enumerate_columns("dose", doses.T)}


def _require_span(fit: BlockFit) -> None:
    """Reject a rising signal whose fitted range, of which a point is 1%, may be only noise."""
    if fit.block.scale.provisional and fit.scale.direction == "increasing":
        max_fall = np.nanmax(fit.scale.no_effect - fit.to_response(fit.estimated_means))
        noise_sd = np.median(estimate_well_sd(fit))
        if abs(fit.scale.span) < max(MIN_SPAN_IN_SDS * noise_sd, max_fall / 2):
            raise BlockError(
                "no drug clearly raises the signal, so there is no range to measure effects "
                "against. Check `direction`, or add positive controls"
            )


def _tabulate_block(fit: BlockFit) -> tuple[Row, Columns, list[Row]]:
    """Return the block's entries in the tables `summary`, `points` and `curves`."""
    block = fit.block
    is_complete = fit.is_dosed.all() and len(fit.groups.well) == len(block.response)
    groups = (fit.groups if is_complete else DoseGroups.of(block)).without_copies(block)
    outliers = np.asarray(fit.method_fit.outliers)
    effects = compute_mean_effects(fit, groups, outliers)
    # Flags describe the readings as they are, outliers included.
    all_effects = compute_mean_effects(fit, groups, outliers[:0]) if len(outliers) else effects
    scores, flags = score_block(fit, effects), flag_block(fit, groups, all_effects)
    summary_row = {
        "block": block.name,
        "sample": block.sample,
        **enumerate_columns("drug", block.drugs),
        **enumerate_columns("unit", block.units),
        "status": "ok",
        **attrs.asdict(fit.summary, recurse=False),
        "verdict": fit.summary.verdict or "",
        **scores.summary,
        "flags": " ".join(dict.fromkeys(code for code, _ in flags if code)),
        "notes": " ".join([*(sentence for _, sentence in flags), *fit.notes]),
        "wells": len(block.response),
        "missing": block.missing,
        "no_effect": fit.scale.no_effect,
        "full_effect": fit.scale.full_effect,
        **fit.details,
    }
    single_dose_drugs = set(itertools.compress(fit.margins.drugs, fit.groups.doses_alone < 2))
    curve_rows = [
        {"block": block.name, **attrs.asdict(row, recurse=False)}
        for row in sorted(fit.estimates + scores.estimates, key=lambda r: block.drugs.index(r.drug))
        if row.drug not in single_dose_drugs or row.parameter == "top_dose_effect"
    ]
    points = make_key_columns(block.name, fit.doses) | fit.points | scores.points
    return summary_row, points | _flatten_method_columns(fit), curve_rows


def _flatten_method_columns(fit: BlockFit) -> Columns:
    """Return the method's columns of `points`. Those for each drug are numbered like the doses."""
    columns: Columns = {}
    for name, values in fit.method_fit.points.items():
        if np.ndim(values) == 1:
            columns[name] = values
        else:
            columns |= zip(
                (f"{name}{i + 1}" for i in np.flatnonzero(fit.is_dosed)), values.T, strict=True
            )
    return columns


def _iter_part_tables(fit: BlockFit) -> Iterator[Columns]:
    """Yield each pair's part at its doses, and the higher-order part at doses of three or more."""
    if fit.is_dosed.sum() < 3 or not fit.method_fit.surface:
        return
    for drugs, columns in fit.parts(fit.doses).items():
        doses = fit.doses * [drug in drugs for drug in fit.block.drugs]
        rows = select_part_rows(doses, len(drugs))
        name = "*".join(drugs) if len(drugs) == 2 else HIGHER_ORDER
        table = make_key_columns(fit.block.name, doses[rows])
        table["part"] = np.array([name], dtype=object).repeat(len(rows))
        yield table | {key: column[rows] for key, column in columns.items()}


def convert_rows_to_columns(rows: Sequence[Row]) -> Columns:
    """Return columns of text or of floats. A missing or infinite value becomes "" or NaN."""
    columns: Columns = {}
    for name, last_value in dict(itertools.chain.from_iterable(map(dict.items, rows))).items():
        if isinstance(last_value, str):
            columns[name] = np.array([row.get(name, "") for row in rows], dtype=object)
        else:
            numbers = (row.get(name, math.nan) for row in rows)
            columns[name] = np.array([x if math.isfinite(x) else math.nan for x in numbers], float)
    return columns
