"""`sensitivity_indices` and its result."""
