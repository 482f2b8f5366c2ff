"""The summary, plots and page of sensitivity indices."""
