"""The tools with which synkit is compared. Nothing in this directory imports synkit.

Each ``run_*.py`` declares its own Python and dependencies (PEP 723), and is run by
`benchmarks.harness.run_peer`. The other modules need only NumPy, and both sides import them.
"""
