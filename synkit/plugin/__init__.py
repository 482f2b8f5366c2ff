"""The public API for plugin authors: the contracts, their value types and the hook marker."""

from synkit.contracts.base import Plugin
from synkit.contracts.kernel import CoordinateKernel, Kernel
from synkit.contracts.marginal import Estimate, Marginal
from synkit.contracts.reference import Curves, Reference
from synkit.contracts.tracker import Tracker
from synkit.contracts.weights import Weights
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.models.link import Link, Transform
from synkit.plugin.chart import Axis, Chart, Checkerboard, Series
from synkit.plugin.criterion import Criterion
from synkit.plugin.defines import Defines, Index
from synkit.plugin.dispenser import DispenseOrder, DispensePlan, Dispenser
from synkit.plugin.fit import Departure, Parameter, Surface
from synkit.plugin.hooks import Register, hookimpl
from synkit.plugin.method import Fit, Method, Settings
from synkit.plugin.reader import ExportReader, LayoutReader, PlateReadout, Reader, Sheet
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import BlockError

__all__ = [
    "Axis",
    "Block",
    "BlockError",
    "Bools",
    "Chart",
    "Checkerboard",
    "CoordinateKernel",
    "Criterion",
    "Curves",
    "Defines",
    "Departure",
    "DispenseOrder",
    "DispensePlan",
    "Dispenser",
    "DoseGroups",
    "Estimate",
    "ExportReader",
    "Fit",
    "Floats",
    "Index",
    "Ints",
    "Kernel",
    "LayoutReader",
    "Link",
    "Marginal",
    "Method",
    "Parameter",
    "PlateReadout",
    "Plugin",
    "Reader",
    "Reference",
    "Register",
    "Series",
    "Settings",
    "Sheet",
    "Surface",
    "Tracker",
    "Transform",
    "Weights",
    "hookimpl",
]
