"""Atomic writes to an output directory, which replace only the same command's results."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from synkit.io.storage.csv_file import write_csv
from synkit.runtime.errors import InputError

MANIFEST_FILE_NAME = ".synkit-files.json"
LOCK_FILE_NAME = ".synkit-lock"
STAGING_DIRECTORY_NAME = ".synkit-saving"
REPORT_FILE_NAME, LAYOUT_FILE_NAME, DESIGN_FILE_NAME = "report.html", "plates.csv", "design.csv"
PROVENANCE_FILE_NAME = "provenance.json"

KEY_FILE_COMMANDS = {
    "result.json": "analyze",
    "wells.csv": "inspect",
    "power.csv": "power",
    "precision.csv": "design",
    "sizes.csv": "size",
    "comparison.csv": "compare",
    "simulation.csv": "compare-methods",
    "predictions.csv": "predict",
    "indices.csv": "sensitivity",
    LAYOUT_FILE_NAME: "plates",
}
"""For each command, a file that it always writes, and by which its results are recognised."""

_DIRECTORY_HINT = "Choose another directory."

type Content = pd.DataFrame | str | bytes | Callable[[Path], object]
"""A table (written as CSV), a file's text or bytes, or a function that writes to a path."""

type Manifest = dict[str, list[str]]
"""The checksums of each file that synkit wrote. Only a file that matches one may be replaced."""


def check_output_directory(
    directory: Path, names: Collection[str], inputs: Collection[Path] = ()
) -> None:
    """Raise `InputError` if the files `names` could not be saved, before any work is done."""
    with _translate_os_errors(directory):
        _check_writable(directory)
        # Another save may be in progress, but only where one has left either of these.
        markers = (directory / MANIFEST_FILE_NAME, directory / STAGING_DIRECTORY_NAME)
        with _lock_directory(directory) if any(map(Path.exists, markers)) else nullcontext():
            _check_replaceable(directory, names, inputs)


def write_directory(
    directory: Path,
    files: Mapping[str, Content],
    inputs: Collection[Path] = (),
    stale_names: Collection[str] = (),
) -> None:
    """Save all of `files` or none. Concurrent saves to one directory are serialised by a lock.

    :param inputs: Paths that must not be replaced or removed.
    :param stale_names: An earlier run's files, which are removed if they are unmodified.
    """
    check_output_directory(directory, files, inputs)
    with _translate_os_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        with _lock_directory(directory):
            _check_replaceable(directory, files, inputs)
            staging_directory = directory / STAGING_DIRECTORY_NAME
            shutil.rmtree(staging_directory, ignore_errors=True)  # left by a save that was killed
            try:
                for name, content in files.items():
                    _write_file(content, staging_directory / "new" / name)
                _commit_staged_files(directory, files, inputs, stale_names)
            finally:
                shutil.rmtree(staging_directory, ignore_errors=True)


def check_no_other_results(directory: Path, names: Collection[str]) -> None:
    """Raise `InputError` if `directory` holds results whose key file is not among `names`."""
    manifest = _read_manifest(directory)
    for name, command in KEY_FILE_COMMANDS.items():
        if name not in names and name in manifest and (directory / name).exists():
            raise InputError(
                f"{directory} holds results of 'synkit {command}' ({name}), which this run would "
                f"replace or mix with its own. Nothing was changed. {_DIRECTORY_HINT}"
            )


def list_modified_files(directory: Path, names: Collection[str]) -> list[str]:
    """Return those of `names` that synkit wrote to `directory`, and that have changed since."""
    manifest = _read_manifest(directory)
    written_names = [name for name in names if name in manifest and (directory / name).exists()]
    return [name for name in written_names if not _is_unmodified(directory, name, manifest)]


def read_provenance(directory: Path) -> dict[str, Any]:
    """Return the provenance that synkit saved in `directory`, or {} if none is intact there."""
    if not _is_unmodified(directory, PROVENANCE_FILE_NAME, _read_manifest(directory)):
        return {}
    return dict(json.loads((directory / PROVENANCE_FILE_NAME).read_bytes()))


def _commit_staged_files(
    directory: Path, names: Collection[str], inputs: Collection[Path], stale: Collection[str]
) -> None:
    """Move all old files out before any new one in, so that even a kill cannot mix two runs."""
    backup, staged = (directory / STAGING_DIRECTORY_NAME / part for part in ("old", "new"))
    manifest = _read_manifest(directory)
    existing_names = [name for name in names if (directory / name).exists()]
    old_checksums = {name: compute_checksum(directory / name) for name in existing_names}
    new_checksums = {name: compute_checksum(staged / name) for name in names}
    changed_names = [name for name in names if new_checksums[name] != old_checksums.get(name)]
    removed_names = [name for name in changed_names if name in old_checksums]
    for name in sorted(set(stale) - set(names)):
        if _is_unmodified(directory, name, manifest) and not _is_input(directory / name, inputs):
            removed_names.append(name)
    changes_results = bool(set(removed_names) - {REPORT_FILE_NAME, PROVENANCE_FILE_NAME})
    if changes_results and LAYOUT_FILE_NAME in names and _has_layout(directory, manifest):
        raise _make_layout_error(directory)
    for name in changed_names:
        manifest[name] = [new_checksums[name]]
        if name in old_checksums:  # the old file is restored if a move fails
            manifest[name].append(old_checksums[name])
    _write_file(json.dumps(manifest), staged / MANIFEST_FILE_NAME)
    (staged / MANIFEST_FILE_NAME).replace(directory / MANIFEST_FILE_NAME)
    removals = [(directory / name, backup / name) for name in removed_names]
    _move_files(removals + [(staged / name, directory / name) for name in changed_names])


def _move_files(moves: list[tuple[Path, Path]]) -> None:
    """Make every move from a source to a target, and roll them back if one fails."""
    started_moves = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            started_moves.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(started_moves):
            if not source.exists():
                target.replace(source)
        raise


def _check_writable(directory: Path) -> None:
    """Create the missing part of `directory` under a temporary name, and remove it again."""
    absolute = Path(os.path.normpath(directory.absolute()))
    ancestor = next(path for path in (absolute, *absolute.parents, Path()) if os.path.lexists(path))
    if not ancestor.is_dir():
        raise InputError(f"Cannot save to {directory}: {ancestor} is a file. {_DIRECTORY_HINT}")
    temporary_directory = ancestor / f".synkit-{uuid.uuid4().hex[:8]}"
    try:
        (temporary_directory / absolute.relative_to(ancestor)).mkdir(parents=True)
    except OSError as error:
        message = f"Cannot save to {directory}: {error.strerror}. {_DIRECTORY_HINT}"
        raise InputError(message) from None
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _check_replaceable(directory: Path, names: Collection[str], inputs: Collection[Path]) -> None:
    manifest = _read_manifest(directory)
    for name in names:
        path = directory / name
        if not path.exists():
            continue
        if _is_input(path, inputs):
            raise InputError(f"{path} is an input and would be replaced. {_DIRECTORY_HINT}")
        if not _is_unmodified(directory, name, manifest):
            raise InputError(
                f"{path} was not written by synkit, or has been edited since. "
                "Move it, or choose another directory."
            )
        path.open("r+b").close()  # fails on Windows while Excel has the file open
    is_design_without_layout = DESIGN_FILE_NAME in names and LAYOUT_FILE_NAME not in names
    if is_design_without_layout and _has_layout(directory, manifest):
        raise _make_layout_error(directory)
    if KEY_FILE_COMMANDS.keys() & names:
        check_no_other_results(directory, names)


def _has_layout(directory: Path, manifest: Manifest) -> bool:
    return LAYOUT_FILE_NAME in manifest and (directory / LAYOUT_FILE_NAME).exists()


def _make_layout_error(directory: Path) -> InputError:
    return InputError(
        f"{directory / LAYOUT_FILE_NAME} is the key to plates that may have been dispensed, and "
        "this run differs from the one that laid them out. Nothing was changed. Choose another "
        f"directory, or delete {LAYOUT_FILE_NAME} if those plates will never be read."
    )


def _lock_directory(directory: Path) -> AbstractContextManager[object]:
    """Return a lock that the operating system releases when its process ends, even by a kill."""
    import filelock

    return filelock.FileLock(directory / LOCK_FILE_NAME)


@contextmanager
def _translate_os_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = f" {Path(error.filename).name}" if error.filename else ""
        cause, hint = error.strerror or error, _DIRECTORY_HINT
        if isinstance(error, PermissionError):
            hint = "If it is open in another program, such as Excel, close it and try again."
        message = f"Cannot save{name} to {directory}: {cause}. Nothing was changed. {hint}"
        raise InputError(message) from error


def _write_file(content: Content, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame):
        write_csv(content, path)
    elif callable(content):
        content(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def _is_input(path: Path, inputs: Collection[Path]) -> bool:
    return any(source.exists() and path.samefile(source) for source in inputs)


def _is_unmodified(directory: Path, name: str, manifest: Manifest) -> bool:
    path = directory / name
    return name in manifest and path.is_file() and compute_checksum(path) in manifest[name]


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 digest of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_manifest(directory: Path) -> Manifest:
    """Return an empty manifest if the file is absent or corrupt, so that nothing is replaced."""
    try:
        entries = json.loads((directory / MANIFEST_FILE_NAME).read_bytes())
        return {name: list(checksums) for name, checksums in entries.items()}
    except FileNotFoundError, ValueError, TypeError, AttributeError:
        return {}
