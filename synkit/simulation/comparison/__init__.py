"""Building designs by several strategies, and evaluating them under a model or a truth."""
