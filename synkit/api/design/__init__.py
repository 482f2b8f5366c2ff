"""`build_design` and `find_sample_size`, with their results."""
