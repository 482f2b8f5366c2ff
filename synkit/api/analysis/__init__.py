"""`analyze`, `load` and their result."""
