"""The explanatory text of an analysis's page: methods, references, glossary and settings."""

from synkit.report.analysis.data import AnalysisData
from synkit.report.analysis.repeats_summary import describe_contrast_basis
from synkit.report.formatting import format_number, format_percent
from synkit.runtime import citations

_SYNERGY = (
    "Synergy is the mean fitted departure over the combinations tested, in points (1% of the span "
    "from no effect to full effect), with positive values meaning more effect than expected."
)
_CALLS = (
    "Doses were called by an excursion set of the joint posterior (Bolin & Lindgren, 2015), in "
    "which all signs are right with probability {level}, among those whose departure reached "
    "{min_effect} points and either the simultaneous band's half-width or three quarters of "
    "the peak (the largest departure less its standard error)."
)
PARTS = (
    "The departure was split into a part for each pair of drugs, taken with the others at zero, "
    "and a higher-order remainder."
)
_POOLED_SURFACES = (
    "Each experiment was analysed with its own curves and controls, and the fitted surfaces were "
    "averaged over the combinations within the dose range of all. Intervals are Student's, from "
    "the scatter between experiments, moderated towards that of the file's other repeats (Smyth, "
    "2004) and never narrower than the noise within experiments gives."
)
_POOLED_TEST = (
    "Departure was tested in one region of doses, chosen by the experiments' sums of squares so "
    "that the t-test keeps its level (Läuter, 1996), and p-values were adjusted across the pooled "
    "combinations."
)
_POOLED_PARAMETERS = (
    "Each experiment was analysed by itself, and parameters were averaged over experiments "
    "(ratios as logarithms), with Student's intervals."
)


def describe_block_methods(analysis: AnalysisData) -> str:
    """Return the methods paragraph for the analysis of any one block."""
    seed = analysis.options["rng"]
    sentences = [f"Data were analysed with synkit {analysis.version} (seed {seed})."]
    if analysis.has_blanks:
        sentences.append("Blank wells were subtracted as background.")
    if analysis.is_normalized:
        sentences.append("Each plate was normalised to its own control wells.")
    sentences.append(analysis.method_paragraph)
    if analysis.has_excursion_calls:
        level, min_effect = analysis.options["level"], analysis.options["min_effect"]
        sentences.append(
            _CALLS.format(level=format_percent(level), min_effect=format_number(min_effect))
        )
    return " ".join([*sentences, _SYNERGY] if analysis.defines.surface else sentences)


def list_block_references(analysis: AnalysisData) -> list[str]:
    """Return the references that `describe_block_methods` cites."""
    return [*analysis.citations, *[citations.BOLIN_LINDGREN] * analysis.has_excursion_calls]


def describe_screen_methods(analysis: AnalysisData) -> tuple[str, list[str]]:
    """Return the methods paragraph for several blocks, and the references that it cites."""
    sentences, references = [describe_block_methods(analysis)], list_block_references(analysis)
    if analysis.defines.test:
        sentences.append(
            f"P-values were adjusted across the {len(analysis.fitted_blocks):,} blocks analysed "
            "(Benjamini & Hochberg, 1995), and a block that departed with "
            f"q ≤ {format_number(1 - analysis.options['level'])} was counted as a hit."
        )
        references.append(citations.BENJAMINI_HOCHBERG)
    if len(pools := analysis.repeated_pools):
        sentences.append(_POOLED_SURFACES if analysis.defines.surface else _POOLED_PARAMETERS)
        if analysis.defines.surface:
            references.append(citations.SMYTH)
        if pools["p_value"].notna().any():
            sentences.append(_POOLED_TEST)
            references.append(citations.LAUTER)
    if len(analysis.estimated_contrasts):
        sentences.append(
            f"Each sample was compared with {analysis.options['against']} in mean synergy and mean "
            "effect, over the doses that the two share, with p-values adjusted across the "
            f"contrasts. {describe_contrast_basis(analysis)}"
        )
    return " ".join(sentences), references


def describe_outlines(analysis: AnalysisData) -> str:
    level = format_percent(analysis.options["level"])
    if not analysis.defines.band:
        return f"Outlines enclose the doses at which the pointwise {level} interval excludes zero."
    if analysis.has_excursion_calls:
        return (
            f"Outlines enclose the called doses. The probability that all the tested ones depart "
            f"in the direction shown is at least {level}."
        )
    return (
        f"Outlines enclose the doses at which the simultaneous {level} band excludes zero and "
        f"the departure reaches {format_number(analysis.options['min_effect'])} points."
    )


def build_glossary(analysis: AnalysisData) -> dict[str, str]:
    glossary = {"Points": "are percent of the span from no effect to full effect."}
    if analysis.defines.surface:
        glossary["Synergy"] = (
            "is more effect than the drugs alone predict if they do not interact, here by "
            f"{analysis.reference_phrase}. Antagonism is less, and has a minus sign."
        )
        if {"loewe", "generalized-loewe"} & analysis.reference_phrases.keys():
            glossary["Loewe additivity"] = "treats each drug as a dilution of the other."
    if "finding" in analysis.summary and analysis.summary["finding"].notna().any():
        glossary["The finding"] = (
            "is the mean over a set of doses, on which a verdict rests. It says nothing of any one "
            "dose, and its interval allows for the search among sets."
        )
    return glossary


def list_settings(analysis: AnalysisData) -> dict[str, object]:
    settings: dict[str, object] = {label.lower(): text for label, text in analysis.read_metadata}
    options = {name: value for name, value in analysis.options.items() if value is not None}
    return settings | {"seed" if name == "rng" else name: value for name, value in options.items()}
