"""`compare_designs`, with its result."""
