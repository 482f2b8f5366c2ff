"""The variance components of the model in `model.py`, and their priors.

Each component has an SD s with the scaled inverse chi-square prior s² ~ scale² · df / χ²(df), so s
stays near `scale` unless the data disagree, and cannot collapse to zero. An SD is a fraction of the
span from no effect to full effect, unless it is described as relative to a dose or to the signal.
The marginal supplies the priors of the curve parameters.
"""

import enum
import math
from collections.abc import Mapping

import attrs


@attrs.frozen
class VariancePrior:
    scale: float
    df: float
    """The prior degrees of freedom: the number of observations that `scale` is equivalent to."""

    max_sd: float = math.inf
    """An upper bound on s, which keeps an error component from absorbing a large departure."""

    is_one_sided: bool = False
    """Whether s may exceed `scale` only if the effects lower the mean response. Above its highest
    dose a monotone curve can become much steeper, but can at most level off."""


FIXED_DF = 1e9
"""The `df` of a component whose SD is not estimated, because a block has too few of its effects."""


class Component(enum.StrEnum):
    """The variance components, in the order of the terms ε, A + δ, e and f."""

    WELL_NOISE = enum.auto()
    """Constant noise of one well. Real screens have 2 to 8 points."""

    SIGNAL_NOISE = enum.auto()
    """Noise of one well relative to its signal, as from the number of cells seeded."""

    BINOMIAL_NOISE = enum.auto()
    """Replaces the previous two for counts, as a multiple of the binomial SD."""

    DOSE_NOISE = enum.auto()
    """Constant noise that is common to the replicates of one dose."""

    PIPETTING = enum.auto()
    """The relative error in each drug's dose that is common to the replicates of one dose."""

    CURVES = enum.auto()
    """The curve parameters θ, in the SDs of the marginal's prior."""

    LACK_OF_FIT = enum.auto()
    """The deviation of a drug's true curve from the marginal, within the tested doses."""

    EXTRAPOLATION = enum.auto()
    """The same above the highest tested dose, relative to the curve's terminal slope."""

    UNOBSERVED_EFFECT = enum.auto()
    """A drug may reach, just above its highest dose, an effect that it did not show. Its term in
    Loewe's sum is then between 0 and dose / highest dose, to which this SD is relative."""

    DILUTION_SERIES = enum.auto()
    """The relative error of a drug's doses in combinations against its monotherapy doses. In real
    shams it is up to twice the prior scale."""

    LEVEL_DOSE = enum.auto()
    """The relative error of the dose at one level of a dilution series."""

    LEVEL_RESPONSE = enum.auto()
    """An offset of the responses at one dose level, which usually share a row, column or plate."""

    ROW_COLUMN = enum.auto()
    """The relative gain of one row or column of the plate, if well positions are known."""

    EDGE = enum.auto()
    """The relative gain of the outer wells, as a ring or a dome: evaporation or temperature."""

    PLATE_CONTROLS = enum.auto()
    """The relative error of one of the control wells by which a plate was normalised."""

    PLATE_GAIN = enum.auto()
    """The relative gain of a plate that was not normalised."""

    SMOOTH = enum.auto()
    """A smooth departure over all combinations. Its scale equals the default `min_effect`."""

    PRODUCTS = enum.auto()
    """With three or more drugs, the sum of the departures specific to one pair or triple."""

    PAIRS = enum.auto()
    """With three or more drugs, the departure of a pair that was tested at one combination, which
    any further drug removes. It keeps larger mixtures from determining that pair's estimate."""

    POTENCY = enum.auto()
    """The log of a factor on the doses of all combinations. Many-fold shifts are common."""

    CURVE_DRIFT = enum.auto()
    """The deviation of the curves in combinations from the monotherapy curves. Without it, a large
    number of combinations would outweigh the monotherapy wells and bias the curves."""

    LOCAL_EFFECTS = enum.auto()
    """A multiplier on the SDs that `local_effects.py` estimates."""


type Priors = Mapping[Component, VariancePrior]

DEFAULT_PRIORS: Priors = {
    Component.WELL_NOISE: VariancePrior(0.04, 2),
    Component.SIGNAL_NOISE: VariancePrior(0.02, 1),
    Component.BINOMIAL_NOISE: VariancePrior(1.0, 10),
    Component.DOSE_NOISE: VariancePrior(0.02, 1),
    Component.PIPETTING: VariancePrior(0.03, 1),
    Component.CURVES: VariancePrior(1.0, FIXED_DF),
    Component.LACK_OF_FIT: VariancePrior(0.02, 0.5),
    Component.EXTRAPOLATION: VariancePrior(0.5, 1, max_sd=2, is_one_sided=True),
    Component.UNOBSERVED_EFFECT: VariancePrior(0.5, 1, max_sd=2, is_one_sided=True),
    Component.DILUTION_SERIES: VariancePrior(0.06, 4, max_sd=0.15),
    Component.LEVEL_DOSE: VariancePrior(0.04, 1, max_sd=0.2),
    Component.LEVEL_RESPONSE: VariancePrior(0.007, 1, max_sd=0.06),
    Component.ROW_COLUMN: VariancePrior(0.02, 1, max_sd=0.12),
    Component.EDGE: VariancePrior(0.02, 0.5, max_sd=0.08),
    Component.PLATE_CONTROLS: VariancePrior(0.05, 4),
    Component.PLATE_GAIN: VariancePrior(0.2, FIXED_DF),
    Component.SMOOTH: VariancePrior(0.05, 2),
    Component.PRODUCTS: VariancePrior(0.025, 1),
    Component.PAIRS: VariancePrior(0.02, 0.5),
    Component.POTENCY: VariancePrior(0.3, 0.3),
    Component.CURVE_DRIFT: VariancePrior(0.01, 1),
    Component.LOCAL_EFFECTS: VariancePrior(1.0, FIXED_DF),
}
"""Every prior SD that the model reads, as the `priors` argument of `fit_model`."""
