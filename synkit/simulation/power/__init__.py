"""Power planning: plausible synergies, candidate layouts, and trials of the analysis."""
