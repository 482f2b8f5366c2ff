"""Drawing primitives on matplotlib axes. They take arrays and know no result type."""
