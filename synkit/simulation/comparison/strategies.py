"""The strategies that are compared: criteria under assumed models, baselines, users' designs."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.builtin.criteria.improvement import ExpectedImprovement
from synkit.gp import Problem
from synkit.models import validators
from synkit.models.arguments import as_list, validate_values
from synkit.plugin import Criterion, Kernel
from synkit.plugin.options import split_specs
from synkit.plugin.registry import load_registry, resolve_plugin
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, format_suggestion
from synkit.simulation.comparison.baselines import BASELINES
from synkit.study.definition import Study
from synkit.study.model import ResolvedModel
from synkit.study.runs import DesignTable, ObservedRuns, load_design

SETTING_FORMATS = {"prior_ratio": "ratio {:g}", "phi": "φ {:g}", "kernel": "{}"}


@attrs.frozen(eq=False)
class DesignStrategy:
    """A source of designs. One with neither a `criterion` nor a `user_design` is a baseline."""

    name: str
    problem: Problem
    """The problem under which its designs are evaluated."""
    assumed_problem: Problem
    """The problem under which they are built."""
    settings: Mapping[str, Any]
    """The prior ratio, and any swept φ or kernel, that it assumed. NaN where it assumed none."""
    criterion: Criterion | None = None
    user_design: Floats | None = None

    def expand_to_wells(self, design: Floats) -> Floats:
        """Repeat each row of the coordinates `design` once for each of its wells."""
        return np.repeat(design, np.rint(self.problem.model.W(len(design))).astype(int), axis=0)

    def count_runs_and_wells(self, run_count: int) -> tuple[int, int]:
        """Return the size of the user's design, or else of a design with `run_count` new runs."""
        if (design := self.user_design) is not None:
            return len(np.unique(design, axis=0)), len(self.expand_to_wells(design))
        return run_count, int(self.problem.model.W(len(self.problem.done) + run_count).sum())


def get_design_names(table: pd.DataFrame) -> pd.Series[str]:
    """Return each row's criterion, with each setting of which several values were tried."""
    names = table["criterion"]
    for setting, template in SETTING_FORMATS.items():
        if setting in table and table[setting].nunique() > 1:
            suffixes = table[setting].map(f", {template}".format, na_action="ignore")
            names = names + suffixes.fillna("").astype(str)
    return names


def resolve_baseline(baseline: str, strategies: list[DesignStrategy]) -> str:
    """Return the name of the strategy that matches `baseline`, ignoring case."""
    labels = pd.DataFrame([{"criterion": s.name, **s.settings} for s in strategies])
    names = get_design_names(labels).tolist()
    for name in names:
        if name.casefold() == str(baseline).casefold():
            return name
    suggestion = format_suggestion(str(baseline), names)
    raise InputError(
        f"`baseline` must be one of the designs compared, got '{baseline}'. {suggestion}"
    )


def needs_readings(criterion: Criterion) -> bool:
    return isinstance(criterion, ExpectedImprovement)


def resolve_criteria(criteria: Any, has_readings: bool) -> list[Criterion]:
    """Resolve `criteria`, by default all installed that can run with or without readings."""
    specs = split_specs(criteria) if isinstance(criteria, str) else as_list(criteria)
    if criteria is None:
        specs = load_registry().list_names(Criterion.kind)
    criterion_by_name: dict[str, Criterion] = {}
    for spec in specs:
        if isinstance(spec, str) and spec.casefold() in BASELINES:
            continue
        criterion: Criterion = resolve_plugin(Criterion, spec)
        if needs_readings(criterion) and not has_readings:
            if criteria is None:
                continue
            raise InputError(
                f"The criterion '{criterion}' chooses runs from earlier readings, and one round "
                "has none. Give `rounds=2` or more, or omit it from `criteria`."
            )
        if type(criterion_by_name.setdefault(str(criterion), criterion)) is not type(criterion):
            raise InputError(f"Two of the criteria are named '{criterion}'. Rename one.")
    return list(criterion_by_name.values())


def validate_sweeps(prior_ratio: Any, phi: Any, kernel: Any) -> dict[str, list[Any]]:
    """Return the validated values of each setting that is swept."""
    requested = {
        "prior_ratio": (prior_ratio, validators.check_ratio),
        "phi": (phi, validators.check_positive),
        "kernel": (
            split_specs(kernel) if isinstance(kernel, str) else kernel,
            _resolve_design_kernel,
        ),
    }
    return {
        name: validate_values(values, check, f"`{name}`")
        for name, (values, check) in requested.items()
        if values is not None
    }


def _resolve_design_kernel(spec: str | Kernel, name: str) -> Kernel:
    kernel: Kernel = resolve_plugin(Kernel, spec)
    if kernel.length is not None:
        raise InputError(f"{name}: a design takes its length scale from `phi`. Remove 'length'.")
    return kernel


def load_user_designs(study: Study, design: Any) -> dict[str, DesignTable]:
    """Load designs, named by their keys in a mapping, or else by file, numbered if several."""
    if isinstance(design, Mapping):
        return {str(name): load_design(study, source) for name, source in design.items()}
    tables = [load_design(study, source) for source in as_list(design)]
    names = [Path(*table.input_files).name or "given" for table in tables]
    if len(tables) > 1:
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return dict(zip(names, tables, strict=True))


def build_strategies(
    study: Study,
    model: ResolvedModel,
    problem: Problem,
    criteria: list[Criterion],
    sweeps: Mapping[str, list[Any]],
    user_designs: Mapping[str, ObservedRuns],
) -> list[DesignStrategy]:
    """List each criterion under each combination of `sweeps`, the baselines and `user_designs`."""
    values, strategies = {"prior_ratio": [model.values["prior_ratio"]], **sweeps}, []
    for combination in itertools.product(*values.values()):
        settings, assumed_problem = dict(zip(values, combination, strict=True)), problem
        if sweeps:
            assumed_model = attrs.evolve(
                model.with_prior_ratio(settings["prior_ratio"]),
                phi=np.full(len(study.drugs), settings.get("phi", model.model.phi)),
                kernel=settings.get("kernel", model.model.kernel),
                wells=problem.model.wells,
            )
            assumed_problem = attrs.evolve(problem, model=assumed_model)
        if "kernel" in settings:
            settings["kernel"] = str(settings["kernel"])
        strategies += [
            DesignStrategy(str(c), problem, assumed_problem, settings, c) for c in criteria
        ]
    no_settings = dict.fromkeys(values, math.nan)
    strategies += [DesignStrategy(name, problem, problem, no_settings) for name in BASELINES]
    if duplicates := user_designs.keys() & {strategy.name for strategy in strategies}:
        raise InputError(
            f"`design`: a criterion or baseline is named '{min(duplicates)}'. Rename yours."
        )
    for name, runs in user_designs.items():
        repeat_counts, remainders = np.divmod(runs.well_counts, study.replicates)
        if remainders.any() or len(problem.done):
            x, user_problem = (
                runs.coordinates,
                runs.build_problem(study, model.model, problem.region),
            )
        else:  # as repeated runs, its scores are comparable with those of the built designs
            x, user_problem = (
                np.repeat(runs.coordinates, repeat_counts.astype(int), axis=0),
                problem,
            )
        strategies.append(DesignStrategy(name, user_problem, user_problem, no_settings, None, x))
    return strategies
