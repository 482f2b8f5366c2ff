"""The Gaussian-process algebra that criteria, searches and predictions share.

Equation numbers are those of Huang, Fang & Tan (2018).
"""

from synkit.gp.determinants import log_det
from synkit.gp.lattice import Lattice
from synkit.gp.limits import Limit
from synkit.gp.model import Model
from synkit.gp.posterior import Posterior
from synkit.gp.problem import FittedSurface, Problem
from synkit.gp.region import Region
from synkit.gp.trackers import InformationTracker, LogDetTracker, TraceTracker

__all__ = [
    "FittedSurface",
    "InformationTracker",
    "Lattice",
    "Limit",
    "LogDetTracker",
    "Model",
    "Posterior",
    "Problem",
    "Region",
    "TraceTracker",
    "log_det",
]
