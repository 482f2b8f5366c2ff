"""The colors and markers that figures and pages share."""

INK, MUTED, FAINT = "#1F2933", "#66727F", "#D5DAE0"
SYNERGY, ANTAGONISM, ACCENT = "#C4501B", "#2266A5", "#14756B"

CALLS = {
    "synergy": SYNERGY,
    "antagonism": ANTAGONISM,
    "mixed": "#3B2A4D",
    "additive": "#8894A0",
    "inconclusive": "#C3CAD2",
}

DIVERGING = ("#2266A5", "#6BA5D1", "#C3DCEC", "#F8F8F6", "#FAD9BA", "#EE9A5B", "#C4501B")
"""From antagonism to synergy. Blue and orange stay apart in every common colour blindness."""

SEQUENTIAL = ("#F7FAF0", "#CFE8CF", "#8CC9B4", "#45A098", "#1F6E76", "#17404F")
"""From no effect to full effect, steadily darker."""

SERIES = ("#14756B", "#E69F00", "#56B4E9", "#CC79A7", "#1F2933", "#0072B2", "#999933")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
"""Series differ in their marker too, so that none depends on colour alone."""
