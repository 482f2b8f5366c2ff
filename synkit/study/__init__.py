"""A study's inputs, each parsed once, and the design model that they determine."""
