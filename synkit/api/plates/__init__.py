"""`lay_out_plates`, with its result."""
