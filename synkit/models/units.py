"""Units of concentration."""

import functools
import re
import unicodedata

import numpy as np

from synkit.runtime.arrays import Floats

_PREFIX_EXPONENTS = {"f": -15, "p": -12, "n": -9, "u": -6, "m": -3, "": 0}
_MOLAR_UNIT = re.compile(r"([fpnum]?)(?:m|molar|mol/l)")
_MASS_UNIT = re.compile(r"([fpnum]?)g/([um]?)l")
_OTHER_UNIT = re.compile(r"%|[cm]?gy|i?u/ml|[num]?g/kg|ppm|x?mic|moi")


@functools.lru_cache(maxsize=1024)
def parse_unit(unit: str) -> tuple[str, int]:
    """Return the dimension ("molar", "mass", or else the normalised text) and base-10 exponent."""
    text = "".join(unicodedata.normalize("NFKC", unit).casefold().split()).rstrip(".")
    text = text.replace("μ", "u").replace("mcg", "ug")
    for prefix in ("pico", "nano", "milli"):
        text = text.replace(prefix, prefix[0])
    text = text.replace("micro", "u")
    if match := _MOLAR_UNIT.fullmatch(text):
        return "molar", _PREFIX_EXPONENTS[match[1]]
    if match := _MASS_UNIT.fullmatch(text):
        return "mass", _PREFIX_EXPONENTS[match[1]] - _PREFIX_EXPONENTS[match[2]]
    return text, 0


def is_unit(text: str) -> bool:
    dimension = parse_unit(text)[0]
    if dimension in ("molar", "mass"):
        return text.strip(" .").casefold() != dimension  # the bare word names no unit
    return bool(_OTHER_UNIT.fullmatch(dimension))


def convert_doses(doses: Floats, unit: str, target: str) -> Floats | None:
    """Convert `doses` from `unit` to `target`, or return None if their dimensions differ."""
    (dimension, exponent), (target_dimension, target_exponent) = (
        parse_unit(unit),
        parse_unit(target),
    )
    if dimension != target_dimension:
        return None
    if exponent == target_exponent:
        return doses
    # Rounding makes 0.1 µM exactly equal to 100 nM.
    levels, level_indices = np.unique(doses, return_inverse=True)
    factor = 10.0 ** (exponent - target_exponent)
    return np.array([float(f"{level * factor:.15g}") for level in levels])[level_indices]
