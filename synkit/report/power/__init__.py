"""The summary, plots and page of a power plan."""
