"""The summary, plots and page of a comparison of designs."""
