"""Timings and long statistical studies. Run them with ``python -m benchmarks [NAME ...]``."""
