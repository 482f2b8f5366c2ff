"""The `fici` method plugin."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from synkit.analysis.fici.board import ANTAGONISM_THRESHOLD, SYNERGY_THRESHOLD, Board, Growth
from synkit.analysis.fici.intervals import compute_intervals, estimate_mean_errors, simulate_boards
from synkit.analysis.method_support import (
    compute_fraction_affected,
    format_dose_titles,
    require_pair,
)
from synkit.models.dose_groups import require_curves
from synkit.plugin import (
    Block,
    BlockError,
    Checkerboard,
    Defines,
    DoseGroups,
    Fit,
    Floats,
    Index,
    Method,
    Parameter,
    Settings,
)
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.runtime.citations import ODDS
from synkit.runtime.wording import format_count, format_list, pluralize

ROUNDING_ALLOWANCE = 1.05
"""Dilutions are typed as 0.13 for 0.125. So a quarter of each MIC may add up to a little over a
half, and is still synergy."""

MAX_ADDITIVE_SUM = 2.0
"""Additive drugs can show a ΣFIC up to this: one at its MIC, and the other just below it."""

AT_MOST, AT_LEAST = "at most", "at least"

_PARAMETER_NAMES = ("fici", "mic1", "mic2", "fici_min", "fici_max")
_PARAGRAPH = (
    "Each drug's MIC was the lowest concentration from which the mean inhibition of growth stayed "
    "at {inhibition:g}% or more. The fractional inhibitory concentration index (FICI) was the "
    "least sum of the two concentrations, as fractions of their MICs, in an inhibited well; or the "
    "greatest such sum along the boundary of growth, if that exceeded 4. An MIC beyond the range "
    "was taken as the next twofold step. FICI ≤ 0.5 was read as synergy, FICI > 4 as antagonism, "
    "and the rest as no interaction (Odds, 2003). The {level:.3g}% intervals came from "
    "{resamples:,} simulated boards, which allow for the noise of the wells and for the steps "
    "between dilutions. A verdict of synergy also needed the interval to lie below 1, and one of "
    "antagonism above 2."
)


@attrs.frozen
class Fici(Method):
    """The MICs of a checkerboard, and its fractional inhibitory concentration index."""

    name = "fici"
    defines = Defines(
        parameters=_PARAMETER_NAMES,
        ratios=_PARAMETER_NAMES,
        index=Index("fici", "FICI", 1.0, "below"),
    )
    citations = (ODDS,)

    inhibition: float = attrs.field(default=90.0)
    """The percentage of inhibition that counts as no growth."""

    @inhibition.validator
    def _check_percentage(self, _: object, value: float) -> None:
        if not 1 < value <= 100:
            raise ValueError(f"inhibition must be a percentage in (1, 100], got {value!r}.")

    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        require_pair(block, self.name)
        require_curves(block, groups)
        board = Board.from_groups(groups)
        wells = compute_fraction_affected(block, groups, settings)
        threshold = self.inhibition / 100 - 1e-9  # so that a reading of exactly 90% meets it
        means = groups.mean(wells)
        effect = board.arrange_on_grid(means[None])
        growth = Growth.from_inhibition(board, effect >= threshold)
        if not growth.is_clear.any():
            raise BlockError(self._describe_no_inhibition(block, board, means))

        mics = growth.compute_mics()
        sums = growth.compute_fic_sums(mics)
        min_sum, max_sum = growth.find_min_sum(sums), growth.find_max_sum(mics)
        observed = np.concatenate([mics[0], min_sum, max_sum])
        errors = estimate_mean_errors(board, groups, wells, threshold)
        simulated = simulate_boards(board, means, errors, threshold, settings.resamples, rng)
        mic1, mic2, fici_min, fici_max = compute_intervals(observed, simulated, settings.level)
        fici = fici_max if max_sum[0] > ANTAGONISM_THRESHOLD or np.isinf(min_sum[0]) else fici_min
        mic_rows = [
            _make_mic_parameter(block, growth, drug, values)
            for drug, values in enumerate((mic1, mic2))
        ]
        bounds = _find_index_bounds(growth)
        category, notes = _classify_index(fici[0], bounds), list(_iter_notes(block, groups, growth))
        verdict = _derive_verdict(category, fici)
        if category in DEPARTURE_VERDICTS and verdict != category:
            notes.append(
                f"The index reads as {category}, but with this noise and these steps between "
                "dilutions, drugs that only add could give it too."
            )
        return Fit(
            groups=groups,
            verdict=verdict,
            parameters=[
                _make_index_parameter("fici", fici, bounds, {"category": category}),
                *mic_rows,
                _make_index_parameter("fici_min", fici_min, bounds, {}),
                _make_index_parameter("fici_max", fici_max, bounds, {}),
            ],
            points={
                "inhibited": growth.is_clear[0][board.cells].astype(float),
                "skipped": growth.is_skipped[0][board.cells].astype(float),
                "fic_sum": sums[0][board.cells],
            },
            charts=partial(self._build_charts, block, growth, effect[0], fici[0]),
            notes=notes,
        )

    def describe(self, options: Mapping[str, Any]) -> str:
        level, resamples = 100 * options["level"], options["resamples"]
        return _PARAGRAPH.format(inhibition=self.inhibition, level=level, resamples=resamples)

    def _describe_no_inhibition(self, block: Block, board: Board, means: Floats) -> str:
        top_doses = [
            f"{board.get_dilutions(drug)[-2]:g} for {name}" for drug, name in enumerate(block.drugs)
        ]
        return (
            f"no row or column ends at {self.inhibition:g}% inhibition (the maximum in any well "
            f"is {100 * means.max():.0f}%), so the MICs are above {format_list(top_doses)}. Test "
            'higher doses, or state less inhibition, as in `method="fici:inhibition=50"`'
        )

    def _build_charts(
        self, block: Block, growth: Growth, effect: Floats, fici: float
    ) -> list[Checkerboard]:
        is_clear, (first, second), mics = (
            growth.is_clear[0],
            growth.board.levels,
            growth.compute_mics(),
        )
        is_mic = np.outer(first == mics[0, 0], second == 0)
        is_mic |= np.outer(first == 0, second == mics[0, 1])
        sets_index = (
            is_clear
            & np.outer(first > 0, second > 0)
            & np.isclose(growth.compute_fic_sums(mics)[0], fici)
        )
        x_title, y_title = format_dose_titles(block)
        board = Checkerboard(
            name="checkerboard",
            caption="Each well's mean inhibition, in percent. The line bounds the wells that count "
            f"as inhibited, at {self.inhibition:g}% or more.",
            titles=(x_title, y_title),
            levels=growth.board.levels,
            effect=100 * effect,
            inside=is_clear,
            marks={"MIC": is_mic, "FICI": sets_index, "skipped": growth.is_skipped[0]},
        )
        return [board]


def _get_censoring_side(growth: Growth, drug: int) -> int:
    """Return 1 for an MIC above the drug's doses, −1 for one at or below the lowest, or 0."""
    mic_step = growth.mic_step[0, drug]
    if mic_step == len(growth.board.get_dilutions(drug)) - 1:
        return 1
    return -1 if mic_step == 1 else 0


def _make_mic_parameter(block: Block, growth: Growth, drug: int, values: list[float]) -> Parameter:
    """Extend the MIC's interval over the step below it, and without limit beyond the doses."""
    dilutions, side = growth.board.get_dilutions(drug), _get_censoring_side(growth, drug)
    estimate, lower, upper = values
    lower = min(lower, float(dilutions[growth.mic_step[0, drug] - 1]))
    return Parameter(
        f"mic{drug + 1}",
        estimate=np.nan if side > 0 else estimate,
        lower=lower if lower >= dilutions[1] else 0.0,
        upper=upper if upper <= dilutions[-2] else np.inf,
        labels={"drug": block.drugs[drug], "bound": {1: "above", 0: "", -1: AT_MOST}[side]},
    )


def _find_index_bounds(growth: Growth) -> set[str]:
    """Return which kinds of bound the index is: a censored MIC makes it too large or too small."""
    sides = {_get_censoring_side(growth, drug) for drug in (0, 1)}
    bounds = {AT_MOST} if 1 in sides else set()
    if -1 in sides or not growth.is_clear[0, 1:, 1:].any():
        bounds.add(AT_LEAST)
    return bounds


def _make_index_parameter(
    name: str, values: list[float], bounds: set[str], labels: dict[str, str]
) -> Parameter:
    estimate, lower, upper = values
    return Parameter(
        name,
        estimate,
        lower=0.0 if AT_MOST in bounds and not estimate > ANTAGONISM_THRESHOLD else lower,
        upper=np.inf if AT_LEAST in bounds else upper,
        labels=labels | {"bound": "unknown" if len(bounds) > 1 else "".join(bounds)},
    )


def _classify_index(fici: float, bounds: set[str]) -> str:
    """Return the category of Odds (2003). A bound has one only if all values beyond it agree."""
    if fici <= SYNERGY_THRESHOLD * ROUNDING_ALLOWANCE:
        return "undetermined" if AT_LEAST in bounds else "synergy"
    if fici > ANTAGONISM_THRESHOLD:  # which takes four times an MIC that was within the doses
        return "antagonism"
    return "undetermined" if bounds or np.isnan(fici) else "no interaction"


def _derive_verdict(category: str, fici: list[float]) -> str:
    """Require the interval to support the category, whose limits assume exact twofold steps."""
    _, lower, upper = fici
    if category == "synergy" and upper < 1:
        return category
    if category == "antagonism" and lower > MAX_ADDITIVE_SUM:
        return category
    return "additive" if category == "no interaction" else "inconclusive"


def _iter_notes(block: Block, groups: DoseGroups, growth: Growth) -> Iterator[str]:
    for drug, name in enumerate(block.drugs):
        dilutions, side = growth.board.get_dilutions(drug), _get_censoring_side(growth, drug)
        if side > 0:
            yield (
                f"The MIC of {name} is above its top dose, {dilutions[-2]:g}. The index takes it "
                f"as {dilutions[-1]:g}, and so is an upper bound."
            )
        elif side < 0:
            yield (
                f"The MIC of {name} is at or below its lowest dose, {dilutions[1]:g}, so the "
                "index is a lower bound."
            )
    if not growth.is_clear[0, 1:, 1:].any():
        yield "No combination is inhibited, so the index is a lower bound."
    is_skipped = growth.is_skipped[0][growth.board.cells]
    if is_skipped.any():
        doses = [f"{first:g} + {second:g}" for first, second in groups.doses[is_skipped]]
        rows = list(map(str, np.unique(block.rows[groups.well[is_skipped[groups.group]]])))
        yield (
            f"{format_count(len(doses), 'skipped well')}, inconsistent with adjacent doses, "
            f"set no boundary: {format_list(doses)} "
            f"({pluralize(len(rows), 'row')} {format_list(rows, 12)})."
        )
