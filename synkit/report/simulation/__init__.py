"""The summary, plots and page of a simulation study."""
