"""Plate layouts, and the files that dispensers and their operators need."""
