"""Findings and verdicts, from estimates in points that are positive for synergy."""

from typing import Any

import attrs
import numpy as np
from scipy import special

from synkit.analysis.scan_statistic import MIN_P_VALUE, MIN_STANDARD_ERROR
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Settings
from synkit.plugin.fit import Finding, ScanStatisticResult
from synkit.runtime.arrays import Floats
from synkit.runtime.levels import compute_alpha


@attrs.frozen(kw_only=True)
class BlockSummary:
    """A block's row of ``summary.csv``. What a method does not define is NaN or None."""

    verdict: str | None
    p_value: float
    synergy: float
    synergy_lower: float
    synergy_upper: float
    finding: float
    finding_lower: float
    finding_upper: float
    extent: str
    reference: str
    peak_synergy: float = np.nan
    mean_departure: float = np.nan
    mean_lower: float = np.nan
    mean_upper: float = np.nan


@attrs.frozen(eq=False, kw_only=True)
class VerdictResult:
    """A verdict, with its p-value, the mean synergy and the finding."""

    verdict: str | None
    p_value: float
    synergy: float = np.nan
    synergy_lower: float = np.nan
    synergy_upper: float = np.nan
    finding: Finding | None = None

    @property
    def extent(self) -> str:
        """A finding is broad if the overall mean's interval lies on its side of 0, else local."""
        if self.finding is None:
            return ""
        is_broad = self.synergy_lower > 0 if self.finding.synergy > 0 else self.synergy_upper < 0
        return "broad" if is_broad else "local"

    def to_row(self) -> dict[str, Any]:
        """Return its columns of ``summary.csv``."""
        return attrs.asdict(self, recurse=False) | {
            "finding": self.finding.synergy if self.finding else np.nan,
            "finding_lower": self.finding.lower if self.finding else np.nan,
            "finding_upper": self.finding.upper if self.finding else np.nan,
            "extent": self.extent,
        }


def derive_verdict(
    scan: ScanStatisticResult, synergy: Floats, factor: Floats, pointwise: float, settings: Settings
) -> VerdictResult:
    """Return the verdict that `scan` supports.

    `synergy` has the covariance ``factor @ factor.T``, and `pointwise` is the critical value of one
    interval. A region is significant if its interval excludes zero and its mean reaches
    `min_effect`. So is the whole block, if its pointwise interval lies beyond `min_effect`. Each
    side's finding has the largest |mean| / half-width; the one with more total departure is kept.
    """
    regions, min_effect, p_value = scan.regions, settings.min_effect, scan.p_value
    mean, half_width = float(synergy.mean()), pointwise * float(np.linalg.norm(factor.mean(axis=0)))
    if not len(regions.alpha_fractions):  # one well, which cannot show that the mean is not zero
        half_width = max(half_width, abs(mean))
    means = regions.compute_means(synergy)
    half_widths = scan.critical_values * np.linalg.norm(regions.compute_means(factor), axis=1).clip(
        MIN_STANDARD_ERROR
    )
    is_significant = (np.abs(means) > half_widths) & (np.abs(means) >= min_effect)
    is_significant &= p_value <= compute_alpha(settings.level)
    if len(means) and not is_significant[0] and abs(mean) - half_width > min_effect:
        # Region 0, the whole block, needs no scan: exceeding `min_effect` is a separate test.
        is_significant[0], half_widths[0] = True, max(half_width, MIN_STANDARD_ERROR)
        z = (
            compute_normal_critical_value(settings.level)
            * (abs(mean) - min_effect)
            / half_widths[0]
        )
        p_value = min(p_value, max(float(2 * special.ndtr(-z)), MIN_P_VALUE))
    findings = []
    for side_mask in (is_significant & (means > 0), is_significant & (means < 0)):
        if side_mask.any():
            best = np.argmax(side_mask * np.abs(means) / half_widths)
            bounds = float(means[best] - half_widths[best]), float(means[best] + half_widths[best])
            findings.append(Finding(regions.members[best], float(means[best]), *bounds))
    finding = max(findings, key=lambda f: abs(f.synergy) * f.members.sum(), default=None)

    if finding is None:
        verdict = "additive" if abs(mean) + half_width < min_effect else "inconclusive"
    elif len(findings) == 2:
        verdict = "mixed"
    else:
        verdict = "synergy" if finding.synergy > 0 else "antagonism"
    return VerdictResult(
        verdict=verdict,
        p_value=p_value,
        synergy=mean,
        synergy_lower=mean - half_width,
        synergy_upper=mean + half_width,
        finding=finding,
    )
