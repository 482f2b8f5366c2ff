"""The summaries of a design and of a sample size."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from synkit.gp import Region
from synkit.report.design.data import DesignData, SizeData
from synkit.report.formatting import format_drugs, format_number, format_percent
from synkit.report.summary import Fact, Summary
from synkit.runtime.wording import format_count

_MIN_REPORTED_BOUND = 0.5
"""A lower efficiency bound says little of the design, so only precision.csv has it."""

GLOSSARY = {
    "ARMSE": "The share of the uncertainty about an untested combination that is left once the "
    "design has been run, on average and under the design's model: 1 is no gain, and 0 is exact. "
    "It stands for average relative mean squared error.",
    "Detail explained": "The model is a broad trend plus local detail, which it calls f. This is "
    "the share of the detail that the runs pin down. If it is small, they find mainly the trend.",
}


def format_estimate(value: float, std_error: float) -> str:
    """Format `value`, with its standard error if that is visible at three significant digits."""
    text = format_number(value)
    return f"{text} ± {format_number(std_error, 2)}" if std_error > 5e-4 * value else text


def describe_candidates(region: Region) -> str:
    count = "the"
    if region.size is not None:
        count = f"{region.size:,}" if region.size < 1e12 else f"{region.size:.3g}"
    constraints = f" that meet {', '.join(region.constraints)}" if region.constraints else ""
    return (
        f"Candidates: {count} combinations of listed doses{constraints}. "
        f"ARMSE is computed {'exactly' if region.listed else 'on a sample'}."
    )


def describe_earlier_runs(data: DesignData) -> str:
    """Return the clause ", given the 20 already run", which is empty in a first round."""
    return f", given the {len(data.earlier_runs):,} already run" if len(data.earlier_runs) else ""


def build_design_summary(data: DesignData) -> Summary:
    study, metrics, run_count = data.context.study, data.metrics, data.run_count
    score = f"score {metrics['score']:.6g}, the best of {format_count(data.start_count, 'start')}"
    if data.is_expected_improvement:
        points = 100 * metrics["score"]
        score = f"the round should improve the best prediction by {points:.2g} points"
    armse = format_estimate(metrics["armse"], metrics["armse_error"])
    facts = [
        Fact("Criterion", data.criterion, score),
        Fact("ARMSE", armse, "the uncertainty left, from 1 down to 0"),
        Fact("Detail explained", f"{metrics['f_explained']:.0%}", "of what the broad trend misses"),
    ]
    if not math.isnan(rmse := metrics["rmse"]):
        facts.append(Fact("Expected error", format_number(rmse), "in the response's units"))
    if (bound := metrics["efficiency_bound"]) >= _MIN_REPORTED_BOUND:
        percent = math.floor(1000 * bound + 1e-6) / 10  # a lower bound is rounded down
        detail = "of the best design of this size under the criterion: a proven bound"
        facts.append(Fact("Efficiency", f"at least {percent:g}%", detail))
    outcome = "every candidate is tested, and none is left to predict"
    if metrics["armse"]:
        outcome = (
            "the mean squared error of predicting an untested combination falls to "
            f"{format_percent(metrics['armse'])} of what it is with no data"
        )
    size = format_count(_count_wells(data, run_count), "well")
    if not data.is_budgeted:
        replicates = format_count(study.replicates, "replicate")
        size = f"{format_count(run_count, 'run')} × {replicates} = {size}"
    notes = [*_describe_added_wells(data), *_describe_replicates(data.design)]
    return Summary(
        title=f"{size} for {format_drugs(study.names)}",
        answer=f"With these runs{describe_earlier_runs(data)}, {outcome}.{_describe_saving(data)}",
        facts=facts,
        notes=[*notes, describe_candidates(data.context.region)],
        glossary=GLOSSARY,
    )


def _count_wells(data: DesignData, run_count: float) -> int:
    """Return the wells of `run_count` runs. A budget includes those that the plates add."""
    if data.is_budgeted and (added := data.added_wells):
        return round(run_count) + added.monotherapy_count + added.reserved_count
    return round(run_count * data.context.study.replicates)


def _describe_added_wells(data: DesignData) -> list[str]:
    if not (added := data.added_wells):
        return []
    return [
        f"The {'budget' if data.is_budgeted else 'design'} allows for "
        f"{format_count(added.monotherapy_count, 'single-drug well')} and "
        f"{format_count(added.reserved_count, 'control or blank well')}, on "
        f"{format_count(added.plate_count, 'plate')} of {added.plate_size}."
    ]


def _describe_replicates(design: pd.DataFrame) -> list[str]:
    if "replicates" not in design:
        return []
    rows = format_count(len(design), "distinct combination")
    return [f"design.csv has {rows}, and its column 'replicates' gives the wells of each."]


def _describe_saving(data: DesignData) -> str:
    """Return a sentence, with a leading space, on the wells saved relative to a random design."""
    if data.equivalent_random_runs is None:
        return ""
    required_runs, max_runs_tried = data.equivalent_random_runs
    if required_runs <= data.run_count:
        return " Under this model, as many random combinations would predict at least as well."
    prefix = " Under this model, random combinations would need"
    if math.isnan(required_runs):
        return f"{prefix} over {_count_wells(data, max_runs_tried):,} wells for that."
    required_wells = _count_wells(data, required_runs)
    saving = required_wells - _count_wells(data, data.run_count)
    return f"{prefix} about {required_wells:,} wells, so the design saves about {saving:,}."


def build_size_summary(data: SizeData) -> Summary:
    rows = data.sizes.to_dict("records")
    first_row = rows[0]
    runs, wells = format_count(first_row["runs"], "run"), format_count(first_row["wells"], "well")
    outcome = f"takes {runs} of {format_count(first_row['replicates'], 'replicate')}, or {wells}"
    notes = ["ARMSE is the share of the uncertainty (variance) that the runs leave."]
    if not data.sizes["reached"].all():
        notes.append("Raise `max_runs` or `replicates`, or ask for less precision.")
    if len(rows) > 1:
        notes.append("design.csv is the first of these designs, and designs.csv holds all.")
    return Summary(
        title=f"Sample size for {format_drugs(data.context.study.names)}",
        answer=f"An ARMSE of {first_row['precision']:g} "
        f"{outcome if first_row['reached'] else 'is out of reach'}.",
        facts=[Fact("Criterion", data.criterion), *map(_build_size_fact, rows)],
        notes=[
            *notes,
            *_describe_replicates(data.design),
            describe_candidates(data.context.region),
        ],
    )


def _build_size_fact(row: Mapping[Any, Any]) -> Fact:
    target = f"ARMSE ≤ {row['precision']:g}"
    size = f"{row['runs']:,} runs × {row['replicates']} = {row['wells']:,} wells"
    precision = f"ARMSE {format_estimate(row['armse'], row['armse_error'])}"
    if not math.isnan(row["rmse"]):
        precision += f", expected error {format_number(row['rmse'])}"
    if row["reached"]:
        return Fact(target, size, precision)
    return Fact(target, "not reached", f"the most allowed, {size}, give {precision}")
