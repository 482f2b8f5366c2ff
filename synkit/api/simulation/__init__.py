"""`simulate` and `compare_analyses`, and their result."""
