"""Preconditions, effects and axis titles that the classical methods share."""

from synkit.fitting import single_drug_margins
from synkit.plugin import Block, BlockError, DoseGroups, Floats, Settings


def require_pair(block: Block, method: str) -> None:
    if len(block.drugs) != 2:
        raise BlockError(
            f"it has {len(block.drugs)} drugs, and {method} is defined for two. "
            'Use `method="anchored"` or `method="chou-talalay"`'
        )


def compute_fraction_affected(block: Block, groups: DoseGroups, settings: Settings) -> Floats:
    """Return each well's effect from 0 to 1, in the order of `groups.well`.

    An index needs both ends of that scale. A decreasing raw signal takes its no-effect level from
    the baseline of the single-drug curves, as its classic scores do.
    """
    fraction_unaffected = block.scale.to_fraction(block.response[groups.well])
    if not block.scale.provisional:
        return 1 - fraction_unaffected
    if block.scale.direction == "increasing":
        raise BlockError(
            f"{settings.method.name} needs the fraction affected, and this signal rises with no "
            "known full effect. Add positive controls, or give the readings as percentages"
        )
    margins, _ = single_drug_margins(block, groups, settings.marginal, settings.reference)
    return 1 - fraction_unaffected / float(margins.curves.baseline()[0, 0])


def format_dose_titles(block: Block) -> list[str]:
    """Return an axis title for each drug: its name and its unit."""
    pairs = zip(block.drugs, block.units, strict=True)
    return [f"{drug} ({unit})" if unit else drug for drug, unit in pairs]
