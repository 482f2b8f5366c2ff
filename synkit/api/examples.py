"""The example files."""

from importlib import resources
from os import PathLike
from pathlib import Path

from synkit.io.storage.directory import write_directory


def write_examples(folder: str | PathLike[str]) -> dict[str, Path]:
    """Copy the example files into a directory, and return their paths by name.

    :param folder: The output directory. It is created if it does not exist.
    """
    resource_files = (resources.files("synkit") / "examples").iterdir()
    files = {file.name: file.read_bytes() for file in resource_files if file.is_file()}
    write_directory(Path(folder), files)
    return {name: Path(folder) / name for name in sorted(files)}
