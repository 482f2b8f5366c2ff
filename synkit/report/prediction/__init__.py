"""The summary, plots and page of a fitted response."""
