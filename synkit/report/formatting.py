"""The one formatter of numbers, intervals and labels, for the terminal, pages and figures.

Negative numbers have a typographic minus sign, which `Summary.render_text` converts to ASCII.
"""

import math
from collections.abc import Callable, Sequence

from synkit.runtime.wording import format_list

MISSING = "–"
"""Shown in place of a value that is not finite."""


def format_number(value: float, digits: int = 3) -> str:
    """Format to `digits` significant digits, with an exponent only outside [1e-4, 1e5)."""
    if not math.isfinite(value):
        return MISSING
    rounded = float(f"{value:.{digits}g}")
    if rounded and not 1e-4 <= abs(rounded) < 1e5:
        mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
        text = f"{float(mantissa):g}e{int(exponent)}"
    else:
        text = f"{value:.0f}" if abs(rounded) >= 10**digits else f"{rounded:z.{digits + 1}g}"
    return text.replace("-", "−")


def format_signed(points: float) -> str:
    """Format with a sign and one decimal, or one significant digit if that would round to 0."""
    if not math.isfinite(points):
        return MISSING
    text = f"{points:+.1g}" if 1e-4 <= abs(points) < 0.05 else f"{points:+z.1f}"
    return text.replace("-", "−")


def format_interval(
    lower: float, upper: float, formatter: Callable[[float], str] = format_signed
) -> str:
    """Format as "+1.2 to +3.4". A NaN bound makes the interval one-sided: "above +1.2"."""
    if math.isnan(upper):
        return "unknown" if math.isnan(lower) else f"above {formatter(lower)}"
    if math.isnan(lower):
        return f"below {formatter(upper)}"
    return f"{formatter(lower)} to {formatter(upper)}"


def format_percent(fraction: float) -> str:
    return f"{format_number(100 * fraction)}%" if math.isfinite(fraction) else MISSING


def format_with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def format_dose(dose: float, unit: str) -> str:
    return f"{format_number(dose)} {unit}".strip()


def format_mixture(drugs: Sequence[str], doses: Sequence[float], units: Sequence[str]) -> str:
    """Format as "A (2 nM) + B (10 nM)", omitting drugs whose dose is 0."""
    components = zip(drugs, doses, units, strict=True)
    return " + ".join(
        f"{drug} ({format_dose(dose, unit)})" for drug, dose, unit in components if dose
    )


def format_drugs(names: Sequence[str]) -> str:
    """List up to four drugs by name, and only count more."""
    return format_list(names) if len(names) <= 4 else f"{len(names)} drugs"


def truncate_text(text: str, max_length: int) -> str:
    """Shorten `text` by removing its middle, since similar names usually differ at the end.

    Each drug of "A + B" is truncated separately, so that a mixture never reads as one drug.
    """
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    names = text.split(" + ")
    for name_length in range(max_length, 3, -1):
        truncated = " + ".join(_elide_middle(name, name_length) for name in names)
        if len(truncated) <= max_length:
            return truncated
    suffix = f" + {len(names) - 1} more" if len(names) > 1 else ""
    return _elide_middle(names[0], max(max_length - len(suffix), 4)) + suffix


def _elide_middle(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    tail_length = max_length // 3
    return f"{text[: max_length - tail_length - 1]}…{text[len(text) - tail_length :]}"
