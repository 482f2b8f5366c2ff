"""Charts of each drug's dose-response curve at several doses of its partner."""

import numpy as np

from synkit.analysis.method_support import format_dose_titles
from synkit.plugin import Axis, Block, Chart, DoseGroups, Series, Surface

PARTNER_QUANTILES = (0.35, 0.7, 1.0)
"""The quantiles of the partner's doses at which a curve is drawn, besides dose 0."""


def build_potentiation_charts(block: Block, groups: DoseGroups, surface: Surface) -> list[Chart]:
    return [_build_chart(block, groups, surface, drug) for drug in (0, 1)]


def _build_chart(block: Block, groups: DoseGroups, surface: Surface, drug: int) -> Chart:
    partner = 1 - drug
    drug_doses, partner_doses = groups.doses[:, drug], groups.doses[:, partner]
    effect = 100 * (1 - groups.mean(block.scale.to_fraction(block.response[groups.well])))
    levels = np.unique(partner_doses[groups.combined])
    doses, series = np.zeros((80, 2)), []
    doses[:, drug] = np.geomspace(drug_doses[drug_doses > 0].min(), drug_doses.max(), len(doses))
    for level in np.unique([0, *np.quantile(levels, PARTNER_QUANTILES, method="nearest")]):
        name = f"+ {level:.3g} {block.units[partner]}".strip() if level else "alone"
        doses[:, partner], is_on_curve = level, (partner_doses == level) & (drug_doses > 0)
        additive = 100 * (1 - surface.additive(doses))
        series += [
            Series(name, doses[:, drug], additive - 100 * surface.departure(doses).value),
            Series(name, doses[:, drug], additive, "dashes"),
            Series(name, drug_doses[is_on_curve], effect[is_on_curve], "dots"),
        ]
    return Chart(
        name=f"potentiation{drug + 1}",
        caption=f"{block.drugs[drug]} at rising doses of {block.drugs[partner]}. Dots are mean "
        "readings, lines the fitted surface, and dashes the same surface without interaction.",
        x=Axis(format_dose_titles(block)[drug], log=True),
        y=Axis("Effect (points)"),
        series=series,
    )
