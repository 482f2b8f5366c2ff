"""`fit_response` and its result."""
