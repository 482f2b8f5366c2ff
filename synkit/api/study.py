"""The public classes that define a study."""

from synkit.models.drug import Drug
from synkit.models.study import Constraints
from synkit.study.definition import Study

__all__ = ["Constraints", "Drug", "Study"]
