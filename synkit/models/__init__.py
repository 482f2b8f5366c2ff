"""Immutable, validated data classes, and functions of doses, units and well addresses."""
