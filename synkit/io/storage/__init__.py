"""Writing and reading output directories: tables, saved results and checkpoints."""
