"""Linear algebra, distributions and memoization that the numerical packages share."""
