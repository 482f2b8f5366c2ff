"""The summary of a power plan, for the terminal and the page."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.models.doses import count_dosed_drugs
from synkit.report.formatting import format_dose, format_drugs, format_number, format_percent
from synkit.report.power.data import PowerData
from synkit.report.summary import HALF, Fact, Summary, Table
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats
from synkit.runtime.wording import format_count, format_list

MAX_DILUTION_FOLD = 2.5
"""A larger dilution step at the IC50 costs many wells, and gets a note."""


def build_power_summary(data: PowerData) -> Summary:
    request = data.question
    facts = [
        Fact("Wells", f"{data.wells:,}", data.chosen["layout"]),
        Fact("Power", _format_power(data.chosen), f"target {format_percent(request.power)}"),
    ]
    if data.experiments:
        total = format_count(data.experiments * data.wells, "well")
        facts.append(Fact("Experiments", str(data.experiments), f"{total} in total"))
    shapes = [f"{row['shape']} {row['power']:.0%}" for row in data.shapes.to_dict("records")]
    return Summary(
        title=f"Finding {request.sought} of {format_drugs(data.study.names)}",
        answer=_describe_outcome(data),
        facts=facts,
        tables=[_tabulate_contents(data), *([_tabulate_comparison(data)] if data.searched else [])],
        notes=[
            *_list_advice(data),
            _describe_assumptions(data),
            f"Power by the shape of the {request.sought}: {', '.join(shapes)}.",
            *([] if data.repeats is None else [_describe_repeats(data, data.repeats.iloc[-1])]),
        ],
    )


def render_power_text(data: PowerData, plates_text: str) -> str:
    """Render the summary without its title and facts, which the answer and notes restate."""
    return attrs.evolve(build_power_summary(data), title="", facts=()).render_text(plates_text)


def _format_power(row: Any) -> str:
    """Format a row's power and its standard error as "84% ± 1"."""
    return f"{row['power']:.0%} ± {max(100 * row['power_error'], 1):.0f}"


def _describe_outcome(data: PowerData) -> str:
    request, wells = data.question, format_count(data.wells, "well")
    article = "a" if request.effect > 0 else "an"
    effect = f"{article} {request.sought} that peaks at {abs(request.effect):g} points"
    target, power = format_percent(request.power), _format_power(data.chosen)
    if not data.searched:
        outcome = "reaches" if data.reached else "falls short of"
        return f"Your {wells} find {effect} with a power of {power}, which {outcome} {target}."
    if data.reached:
        return f"{wells} find {effect} with a power of {power}."
    return (
        f"No layout of up to {request.max_wells:,} wells reaches a power of {target} for "
        f"{effect}. The best, with {wells}, has {power}."
    )


def _tabulate_contents(data: PowerData) -> Table:
    """Count the chosen layout's wells of combinations, of each drug alone, and of controls."""
    drugs, doses = data.study.drugs, data.design[list(data.study.names)].to_numpy()
    dosed_counts = count_dosed_drugs(doses)
    is_combined = dosed_counts > 1
    dose_ranges = [
        f"{drug.name} {_format_dose_range(column, drug.unit)}"
        for drug, column in zip(drugs, doses[is_combined].T, strict=True)
        if column.any()
    ]
    combinations = format_count(int(is_combined.sum()), "combination")
    groups = [(is_combined, f"{combinations} of {format_list(dose_ranges)}")]
    for drug, column in zip(drugs, doses.T, strict=True):
        if (mask := (dosed_counts == 1) & (column > 0)).any():
            series = f"{drug.name} alone at {format_count(mask.sum(), 'dose')}"
            groups.append((mask, f"{series}, {_format_dose_range(column[mask], drug.unit)}"))
    groups.append((dosed_counts == 0, "untreated controls"))
    rows = [(data.design["replicates"][mask].sum(), text) for mask, text in groups if mask.any()]
    return Table(pd.DataFrame(rows, columns=["Wells", "Contents"]), width=HALF)


def _format_dose_range(doses: Floats, unit: str) -> str:
    low, high = doses[doses > 0].min(), doses.max()
    return ("" if low == high else f"{format_number(low)} to ") + format_dose(high, unit)


def _tabulate_comparison(data: PowerData) -> Table:
    """List the chosen layout, marked with an asterisk, and then the standard layouts."""
    is_standard = ~data.power["chosen"] & ~data.power["layout"].str.startswith("aimed")
    rows = pd.concat([data.power[data.power["chosen"]], data.power[is_standard]])
    frame = rows[["layout", "replicates", "wells"]].rename(columns=str.capitalize)
    frame.insert(0, "", np.where(rows["chosen"], "*", ""))
    return Table(frame.assign(Power=rows.apply(_format_power, axis=1)), width=HALF)


def _list_advice(data: PowerData) -> list[str]:
    """List any caveat, and the causes of lost power that the user can correct."""
    request, notes, coarse_drugs = data.question, [], []
    for drug, ic50 in zip(data.study.drugs, data.curves["ic50"], strict=True):
        doses = np.unique(drug.doses if data.searched else data.design[drug.name])
        if not len(doses := doses[doses > 0]):
            continue
        above_index = np.searchsorted(doses, ic50)
        if doses[0] > ic50 / 2 or doses[-1] < 2 * ic50:
            notes.append(
                f"The doses of {drug.name} run from {format_number(doses[0])} to "
                f"{format_dose(doses[-1], drug.unit)}, and its IC50 is "
                f"{format_dose(ic50, drug.unit)}. Use doses from 1/8 to 8 times the IC50."
            )
        elif data.searched and doses[above_index] / doses[above_index - 1] > MAX_DILUTION_FOLD:
            coarse_drugs.append(drug.name)
    if coarse_drugs:
        notes.append(
            f"The doses of {format_list(coarse_drugs)} are far apart. With twofold steps near the "
            "IC50 in the study, fewer wells would have the same power."
        )
    if request.method != defaults.METHOD:
        notes.append(
            f"This is the power of '{request.method}', whatever its rate of false calls. "
            "synkit compare-methods measures that rate."
        )
    if data.reached:
        return notes
    if abs(request.effect) < 1.5 * request.min_effect:
        notes.append(
            f"A verdict needs a mean departure of {request.min_effect:g} points over some "
            "doses, which so low a peak seldom gives. Lower `min_effect`, here and in the analysis."
        )
    elif not data.searched:
        notes.append("Omit `design` to search for a layout that reaches the target power.")
    elif not notes:
        notes.append("Raise `max_wells`, list finer steps near the IC50s, or lower the noise.")
    return notes


def _describe_assumptions(data: PowerData) -> str:
    sd, fold, ic50s = data.question.sd, data.question.ic50_fold, []
    for row in data.curves.to_dict("records"):
        source = ", from the pilot" if row["source"] == "the pilot" else ""
        ic50s.append(f"{format_dose(row['ic50'], row['unit'])} ({row['drug']}{source})")
    accuracy = f"right to within {fold:g}-fold" if fold > 1 else "exact"
    return f"Assumed: a noise SD of {sd:g} points, and IC50s of {format_list(ic50s)}, {accuracy}."


def _describe_repeats(data: PowerData, last_row: pd.Series) -> str:
    condition = f"With an SD of {data.question.between_sd:g} points between experiments,"
    verdict = f"pooled verdict has a power of {_format_power(last_row)}."
    if data.experiments is None:
        return f"{condition} {last_row['experiments']} experiments are too few: their {verdict}"
    return (
        f"{condition} run this layout in {data.experiments} independent experiments "
        f"({format_count(last_row['wells'], 'well')}). Their {verdict}"
    )
