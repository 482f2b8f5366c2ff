"""Summaries, plots and pages of an analysis."""
