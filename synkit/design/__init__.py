"""The search for an optimal design, its precision, and the choice of its size."""
