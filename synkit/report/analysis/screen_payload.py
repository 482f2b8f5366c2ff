"""A screen's tables, serialised for the scripts of its page (`blocks.js` and `maps.js`)."""

import base64
import zlib
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import orjson
import pandas as pd

from synkit.models.block import Scale
from synkit.models.link import Link
from synkit.report import style
from synkit.report.analysis.block_data import convert_to_response
from synkit.report.analysis.data import AnalysisData
from synkit.report.analysis.methods import describe_outlines
from synkit.report.analysis.phrases import capitalize_first
from synkit.report.formatting import format_percent
from synkit.runtime.arrays import Floats

_MISSING_INT16 = -32768


@attrs.frozen
class Measure:
    """A numeric column of `summary` in the table of blocks. The scripts read its fields by name."""

    key: str
    title: str
    sentence_start: str = ""
    """The start of a sentence about one block. A measure that has one also has an interval."""

    signed: bool = True
    """True for points, and False for an index."""

    @property
    def columns(self) -> list[str]:
        return [self.key + x for x in (("", "_lower", "_upper") if self.sentence_start else ("",))]


_SECONDARY_MEASURES = (
    Measure("finding", "Finding", "On average over the finding:"),
    Measure("repeat", "Repeat", "Expected of a repeat:"),
    Measure("peak_synergy", "Peak"),
    Measure("bliss", "Bliss"),
    Measure("zip", "ZIP"),
)


def list_measures(analysis: AnalysisData) -> list[Measure]:
    """List the numeric columns of the table of blocks, starting with the one that ranks them."""
    if index := analysis.defines.index:
        label = capitalize_first(index.label)
        primary = Measure(index.name, label, label, signed=False)
    elif analysis.defines.surface:
        primary = Measure("synergy", "Synergy", "Mean synergy, in points:")
    else:
        primary = Measure("loewe", "Loewe", "Loewe score, in points:")
    return [primary, *(other for other in _SECONDARY_MEASURES if other.key in analysis.summary)]


def serialize_screen(analysis: AnalysisData) -> str:
    """Return JSON that is safe inside a ``<script>``. Each block's `points` must be contiguous."""
    summary, points, measures = analysis.summary, analysis.points, list_measures(analysis)
    block_codes, block_names = pd.factorize(points["block"])
    # A skipped block has index -1, which selects the appended 0 and so no rows.
    block_indices = block_names.get_indexer(pd.Index(summary["block"]))
    is_fitted = summary["status"] == "ok"
    text_columns = {
        "drugs": _join_numbered_columns(summary, "drug"),
        "units": _join_numbered_columns(summary, "unit"),
        "sample": summary["sample"],
        "experiment": summary.get("experiment", pd.Series("", summary.index)),
        "verdict": summary["verdict"].where(is_fitted, "skipped"),
        "flags": summary["flags"],
        "notes": summary["notes"].where(is_fitted, summary["reason"]),
    }
    # Significant digits, unlike decimals, keep the sign of a small value.
    digits = {name: 3 for measure in measures for name in measure.columns}
    digits |= {"p_value": 2, "q_value": 2}
    blocks = {
        "block": summary["block"].tolist(),
        "start": np.append(np.flatnonzero(np.diff(block_codes, prepend=-1)), 0)[block_indices],
        "size": np.append(np.bincount(block_codes), 0)[block_indices],
        "hit": (summary["hit"] == 1).astype(int).tolist(),
        **{name: _encode_categories(column) for name, column in text_columns.items()},
        **{name: [float(f"{x:.{digits[name]}g}") for x in summary[name]] for name in digits},
    }
    calls, (observed, additive) = points["call"].to_numpy(), _compute_effects(analysis)
    typical_peak = summary["peak_synergy"].abs().quantile(0.95)
    color_limit = 10 * int(np.clip(np.ceil(np.nan_to_num(typical_peak) / 10), 2, 6))
    in_finding = points.get("in_finding", pd.Series(0, points.index)) == 1
    payload = {
        "blocks": blocks,
        "numbers": list(digits),
        "measures": [attrs.asdict(measure) for measure in measures],
        "sort": f"-{measures[0].key}" if measures[0].signed else "",
        "ic50": [_compress_array(column, "<f4") for column in _iterate_ic50_columns(analysis)],
        "inFinding": _compress_array(in_finding, "<i2"),
        "accent": style.ACCENT,
        "doses": [_compress_array(points[x], "<f4") for x in points.filter(regex=r"^dose\d+$")],
        "observed": _compress_rounded(observed),
        "additive": _compress_rounded(additive),
        "synergy": _compress_rounded(points["synergy"].to_numpy()),
        "call": _compress_rounded(np.select([calls == "synergy", calls == "antagonism"], [1, -1])),
        "level": format_percent(analysis.options["level"]),
        "colorLimit": color_limit,
        "legend": "In points: 0 is no effect and 100 is full effect. Synergy is orange and "
        f"antagonism blue, at full colour from ±{color_limit} in every block. "
        f"{describe_outlines(analysis)} Where none is called, those of a finding are bold. "
        "Below, dots are each "
        "drug's mean readings alone, and the line is its fit.",
        "colors": style.CALLS,
        "diverging": style.DIVERGING,
        "sequential": style.SEQUENTIAL,
    }
    return orjson.dumps(payload, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", r"\u003c")


def _compute_effects(analysis: AnalysisData) -> Floats:
    """Return the observed and additive effects in points, with shape (2, rows of `points`)."""
    points = analysis.points
    scales = analysis.summary.set_index("block")[["no_effect", "full_effect"]]
    no_effect, full_effect = scales.loc[points["block"]].to_numpy().T
    responses = points[["observed", "additive"]].to_numpy(copy=True)
    if analysis.transform is None:
        responses[:] = np.nan
    elif analysis.transform != "identity":
        for rows in points.groupby("block").indices.values():
            link = Link(analysis.transform, Scale(no_effect[rows[0]], full_effect[rows[0]], ""))
            responses[rows] = convert_to_response(responses[rows], link)
    return np.asarray(100 * (no_effect - responses.T) / (no_effect - full_effect))


def _iterate_ic50_columns(analysis: AnalysisData) -> Iterator[pd.Series[float]]:
    """Yield every block's IC50 estimate, lower and upper bound, for each drug column in turn."""
    summary, curves = analysis.summary, analysis.curves
    ic50s = curves[curves["parameter"] == "ic50"].drop_duplicates(["block", "drug"])
    ic50s = ic50s.set_index(["block", "drug"])
    for drug_column in summary.filter(regex=r"^drug\d+$"):
        rows = ic50s.reindex(pd.MultiIndex.from_frame(summary[["block", drug_column]]))
        for name in ("estimate", "lower", "upper"):
            yield rows[name].where(rows[name] < np.finfo(np.float32).max)


def _join_numbered_columns(summary: pd.DataFrame, prefix: str) -> pd.Series[str]:
    rows = summary.filter(regex=rf"^{prefix}\d+$").fillna("").to_numpy().tolist()
    return pd.Series(["\n".join(x.replace("\n", " ") for x in row).rstrip("\n") for row in rows])


def _encode_categories(column: pd.Series) -> dict[str, Any]:
    codes, values = pd.factorize(column.fillna(""))
    return {"codes": codes, "values": values.tolist()}


def _compress_rounded(values: Floats) -> str:
    clipped = values.round().clip(_MISSING_INT16 + 1, -_MISSING_INT16 - 1)
    return _compress_array(np.nan_to_num(clipped, nan=_MISSING_INT16), "<i2")


def _compress_array(values: Any, dtype: str) -> str:
    return base64.b64encode(zlib.compress(np.asarray(values, dtype).tobytes(), 4)).decode()
