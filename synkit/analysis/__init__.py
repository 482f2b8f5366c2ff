"""Estimates and tests of where a combination departs from additivity."""
