"""Locations of the repository and of third-party data."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
PUBLIC_DATA = Path(os.environ.get("SYNKIT_DATA", ROOT.parent / "shared" / "data"))
"""Third-party plates, networks and results, which this repository may not redistribute."""
