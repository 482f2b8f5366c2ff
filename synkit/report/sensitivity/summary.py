"""The summary and the methods paragraph of sensitivity indices."""

from collections.abc import Sequence

import attrs
import pandas as pd

from synkit.report.formatting import format_number
from synkit.report.summary import FULL, Fact, Summary, Table
from synkit.runtime.wording import format_count

_METHOD_DESCRIPTIONS = {
    "exact": "exactly, over the whole lattice of doses",
    "train": "from a tensor-train approximation of the response",
    "sampling": "by quasi-Monte Carlo sampling",
}
_ORDER_NAMES = {1: "Single drugs", 2: "Pairs", 3: "Three or more"}
_MIN_ROWS, _MAX_ROWS = 5, 12


@attrs.frozen(eq=False, kw_only=True)
class SensitivityData:
    """The values of a `SensitivityResult` that its report shows."""

    indices: pd.DataFrame
    totals: pd.DataFrame
    selected_count: int
    explained: float
    threshold: float
    method: str
    floor: float
    seed: int
    notes: Sequence[str]
    nodes: pd.DataFrame | None
    unsigned: pd.DataFrame | None
    pilot_wells: pd.DataFrame | None
    potencies: pd.DataFrame | None


def build_summary(data: SensitivityData) -> Summary:
    indices, count = data.indices, data.selected_count
    answer = f"Terms selected: {count}, with {data.explained:.1%} of the variance"
    answer += f" (threshold {data.threshold:.0%})."
    for top in indices.head(1).to_dict("records"):
        error = f" ± {format_number(100 * top['error'], 1)}%" if top["error"] else ""
        answer += f" The largest is {top['term']}, with {top['index']:.1%}{error}."
    by_order = indices.groupby(indices["order"].clip(upper=3))["index"].sum()
    detail = "of the variance, among the terms listed" if data.floor else "of the variance"
    columns = ["term", "index", *([] if data.method == "exact" else ["error"]), "selected"]
    formats = dict.fromkeys(["index", "error"], "{:.4f}".format)
    largest = Table(indices[columns].head(max(count, _MIN_ROWS)), "", FULL, _MAX_ROWS, formats)
    note = f"Indices of {len(indices):,} terms, {_METHOD_DESCRIPTIONS[data.method]}."
    if data.floor:
        note += f" Listed are those above {data.floor:g}, which sum to {by_order.sum():.1%}."
    if data.method == "sampling":
        note += " Small terms of high order can be lost in the sampling error."
    return Summary(
        title=f"What drives the response to {format_count(len(data.totals), 'drug')}",
        answer=answer,
        facts=[Fact(name, f"{by_order.get(n, 0):.1%}", detail) for n, name in _ORDER_NAMES.items()],
        tables=[largest],
        notes=[*data.notes, note],
    )


def describe_methods(data: SensitivityData) -> str:
    network, wells = "", data.pilot_wells
    if data.nodes is not None:
        calibration = "" if wells is None else f", calibrated to {len(wells):,} pilot wells"
        network = (
            "Viability was simulated as the steady state of a signalling network of "
            f"{format_count(len(data.nodes), 'node')} with normalised-Hill responses{calibration}. "
        )
    return (
        f"{network}Following Huang, Fang & Tan (2018), the variance of the response over the doses "
        "was split among the drugs and their interactions by functional analysis of variance. The "
        f"indices were computed with synkit (seed {data.seed}) {_METHOD_DESCRIPTIONS[data.method]}."
        f" Terms were selected from the largest down, towards a threshold of {data.threshold:.0%} "
        f"of the variance; the {data.selected_count:,} selected explain {data.explained:.1%}."
    )
