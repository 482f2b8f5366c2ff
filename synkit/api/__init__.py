"""The public functions and their results: read, look plugins up, compute, plot and save."""
