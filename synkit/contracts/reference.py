"""The contract for reference models, and the fitted curves that they receive."""

from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from synkit.contracts.base import Plugin
from synkit.contracts.guard import call_checked
from synkit.contracts.marginal import Marginal
from synkit.models.link import Link
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError


@attrs.frozen(eq=False)
class Curves:
    """A batch of fits of every drug's curve. Responses are the fraction unaffected."""

    marginal: Marginal
    params: Floats
    """The marginal's parameters, shaped (fits, drugs, parameters)."""

    link: Link = attrs.field(factory=Link)

    def __len__(self) -> int:
        return len(self.params)

    def response(self, drug: int, dose: Floats) -> Floats:
        """Evaluate one drug's monotherapy response, shaped (fits, doses).

        :param drug: The drug's index in the block.
        :param dose: Its doses, shaped (doses,).
        """
        shape = (len(self), len(dose))
        with np.errstate(divide="ignore", over="ignore"):
            transformed = call_checked(self.marginal, "curve", shape, dose, self.params[:, drug])
        return self.link.to_fraction(transformed)

    def dose(self, drug: int, response: Floats) -> Floats:
        """Find the monotherapy dose that gives each response, or infinity: (fits, responses).

        :param drug: The drug's index in the block.
        :param response: Fractions unaffected, shaped (fits, responses).
        """
        target, params = self.link.to_curve(response), self.params[:, drug]
        target = np.where(np.isnan(target), np.where(response > 0.5, np.inf, -np.inf), target)
        with np.errstate(divide="ignore", over="ignore"):
            return call_checked(self.marginal, "inverse", target.shape, target, params)

    def singles(self, doses: Floats) -> Floats:
        """Evaluate each drug's monotherapy response at its column of `doses`: (drugs, fits, doses).

        :param doses: The dose combinations, shaped (doses, drugs).
        """
        return np.array([self.response(drug, dose) for drug, dose in enumerate(doses.T)])

    def baseline(self) -> Floats:
        """Compute the response at dose zero, averaged over the drugs, shaped (fits, 1)."""
        return np.asarray(self.singles(np.zeros((1, self.params.shape[1]))).mean(axis=0))


class Reference(Plugin):
    """A null model: the response of a combination whose drugs do not interact.

    Invariant: with one drug dosed it equals that drug's curve, and it depends neither on the order
    of the drugs nor on a drug at dose zero.
    """

    kind: ClassVar[str] = "reference"

    dose_equivalence: ClassVar[bool] = False
    """True where a combination acts through each drug's curve at the equally effective dose, as
    in Loewe's model, and False where it acts at the drug's actual dose."""

    needs_monotone: ClassVar[bool] = True
    """Whether it requires monotone curves, as any model that inverts them does."""

    def takes(self, marginal: Marginal) -> bool:
        """Return whether this reference is defined for `marginal`.

        :param marginal: The family of curves.
        """
        return marginal.monotone or not self.needs_monotone

    def require(self, marginal: Marginal) -> None:
        """Raise `InputError` if this reference is not defined for `marginal`.

        :param marginal: The family of curves.
        """
        if not self.takes(marginal):
            raise InputError(
                f"The marginal '{marginal}' is not monotone, so two doses may have the same "
                f"effect, and the reference '{self}' is not defined for it. Use "
                '`reference="bliss"` or `reference="hsa"`, or a monotone `marginal`.'
            )

    @abstractmethod
    def surface(self, curves: Curves, doses: Floats) -> Floats:
        """Compute the expected fraction unaffected at each row of `doses`, shaped (fits, doses).

        :param curves: A batch of fits of the monotherapy curves.
        :param doses: The dose combinations, shaped (doses, drugs).
        """
