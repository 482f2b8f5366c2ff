"""Pooled estimates across repeated experiments, and contrasts between samples.

Before any block is fitted, `sets` groups the repeats and `shared_doses` finds the doses at which
they can be compared. `measure` evaluates each fit at those doses, `variance` and `shrinkage`
estimate the variance between experiments, and the other modules build the tables.
"""
