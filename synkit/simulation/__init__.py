"""Simulated experiments with a known truth, and the performance of analyses on them."""
