"""How well a marginal fits the single-drug wells: the choice made in section 4 of the paper."""

import numpy as np

from synkit.analysis.kong_lee.stages import fit_margins, transform_responses
from synkit.builtin.marginals.lines import Linear, LogLinear
from synkit.builtin.references import HighestSingleAgent
from synkit.fitting.margins import Family, build_link
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups, require_combinations, require_curves
from synkit.plugin import Marginal
from synkit.runtime.errors import BlockError


def score_marginal_fit(block: Block, marginal: Marginal) -> dict[str, float]:
    """Return the RMSE in points and the AIC on single-drug wells, comparable across transforms."""
    block = block.without_unused_drugs()
    groups = DoseGroups.of(block)
    require_combinations(block, groups)
    require_curves(block, groups)
    monotherapy = groups.subset(groups.drugs_given == 1)
    link, reference = build_link(marginal, block.scale), HighestSingleAgent()
    transformed = transform_responses(block, monotherapy, link)
    means = monotherapy.mean(transformed)
    family = Family.of(marginal, link, monotherapy.doses, link.to_fraction(means))
    vector = fit_margins(family, reference, monotherapy, means[None], family.start)[0]
    fitted = family.fitted(reference, vector)(monotherapy.doses)[monotherapy.group]
    rmse = 100 * float(np.sqrt(np.mean((link.to_fraction(transformed) - fitted) ** 2)))
    aic = 2 * len(fitted) * np.log(max(rmse, 1e-9)) + 2 * len(vector)
    return {"wells": len(fitted), "parameters": len(vector), "rmse": rmse, "aic": aic}


def describe_line_fits(block: Block, marginal: Marginal) -> str:
    """Compare the paper's linear and log-linear curves, with `marginal`'s transform if a line."""
    is_line = isinstance(marginal, Linear | LogLinear)
    fits = []
    for line in (LogLinear, Linear):
        candidate = line(marginal.link()) if is_line else line()
        try:
            fits.append(f"{candidate} {score_marginal_fit(block, candidate)['rmse']:.1f}")
        except BlockError:
            fits.append(f"{candidate} cannot be fitted")
    return f"RMSE on the single-drug wells, in points: {', '.join(fits)}"
