"""The summaries, plots and pages of designs and sample sizes."""
