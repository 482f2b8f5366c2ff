"""Defaults that the command line and the library share. This module imports nothing."""

METHOD = "anchored"
SEED = 2008
RESAMPLES = 1000
LEVEL = 0.95
MIN_EFFECT = 5.0
MARGIN = 5.0
POWER = 0.8
IC50_FOLD = 2.0
MAX_WELLS = 384
