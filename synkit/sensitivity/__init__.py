"""Functional ANOVA, and the network model that it is applied to."""
