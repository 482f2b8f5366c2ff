"""Simulated data and data locations that tests and benchmarks share."""
