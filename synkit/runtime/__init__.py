"""Utilities for every layer: errors, wording, seeds, threads and worker processes."""
