"""The name and version under which synkit is installed."""

import functools
from importlib import metadata

DISTRIBUTION = "synkit-combo"


@functools.cache
def get_package_version() -> str:
    return metadata.version(DISTRIBUTION)


__version__ = get_package_version()
