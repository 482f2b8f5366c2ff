"""The arguments and tables of a power plan."""

import attrs
import pandas as pd

from synkit.models.study import StudySpec


@attrs.frozen
class PowerRequest:
    """The arguments of `plan_power` that determine its result."""

    effect: float
    sd: float
    power: float
    between_sd: float | None
    ic50_fold: float
    max_wells: int
    method: str
    level: float
    min_effect: float
    seed: int

    @property
    def arguments(self) -> dict[str, float]:
        """The numeric arguments by name, without `between_sd` if it is None."""
        values = attrs.asdict(self, filter=attrs.filters.exclude("method"))
        return {k: v for k, v in values.items() if k != "between_sd" or v is not None}

    @property
    def sought(self) -> str:
        """The verdict that counts as a detection."""
        return "synergy" if self.effect > 0 else "antagonism"


@attrs.frozen(eq=False, repr=False, kw_only=True, slots=False)
class PowerData:
    """The values that the report of a power plan shows. `PowerResult` extends it."""

    study: StudySpec
    question: PowerRequest
    searched: bool
    """False if the layout was supplied as `design`."""

    power: pd.DataFrame
    """A row for each layout evaluated: layout, replicates, wells, power, power_error, chosen,
    reached and trials. If none reaches the target power, the most powerful is chosen."""

    design: pd.DataFrame
    """The chosen layout, single drugs and control included, with the replicates of each dose."""

    layouts: pd.DataFrame
    """The doses of every row of `power`, keyed by its layout and wells."""

    shapes: pd.DataFrame
    """The chosen layout's power for each shape of synergy."""

    curves: pd.DataFrame
    """Each drug's assumed ic50, slope and max_effect, and their source."""

    repeats: pd.DataFrame | None = None
    """With `between_sd`: the power of the pooled verdict for each number of experiments."""

    @property
    def chosen(self) -> pd.Series:
        """The chosen layout's row of `power`."""
        return self.power[self.power["chosen"]].iloc[0]

    @property
    def wells(self) -> int:
        """The number of wells in one experiment."""
        return int(self.chosen["wells"])

    @property
    def reached(self) -> bool:
        """Whether the chosen layout reaches the target power."""
        return bool(self.chosen["reached"])

    @property
    def experiments(self) -> int | None:
        """The fewest independent experiments that reach the target power when pooled, if any do."""
        if self.repeats is None or not self.repeats["reached"].any():
            return None
        return int(self.repeats.query("reached")["experiments"].min())
