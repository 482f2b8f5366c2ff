"""The finished batches of a screen, stored so that an interrupted run can resume."""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path

import attrs
import numpy as np
import orjson

from synkit.io.storage.schema import encode_json
from synkit.models.block import Block
from synkit.runtime.arrays import Columns

CHECKPOINT_DIRECTORY_NAME = ".synkit-resume"


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@attrs.frozen
class BatchFile:
    """A file with the tables of one batch as JSON, below a line with the checksum of that JSON."""

    path: Path

    def read(self) -> dict[str, Columns] | None:
        """Return the tables by name, or None if the file is absent, truncated or edited."""
        try:
            checksum, _, content = self.path.read_bytes().partition(b"\n")
        except FileNotFoundError:
            return None
        if checksum != _compute_checksum(content).encode():
            return None
        return {
            name: {column: np.array(values, dtype) for column, dtype, values in table}
            for name, table in orjson.loads(content).items()
        }

    def write(self, tables: dict[str, Columns]) -> None:
        typed_columns = {
            name: [(column, values.dtype.str, values) for column, values in table.items()]
            for name, table in tables.items()
        }
        content = encode_json(typed_columns)
        with contextlib.suppress(FileNotFoundError):  # another run has just cleared the directory
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(_compute_checksum(content).encode() + b"\n" + content)


@attrs.frozen
class Checkpoint:
    """The batch files of a screen. Each is named by a checksum of its inputs, so none is stale."""

    output_directory: Path

    @property
    def directory(self) -> Path:
        return self.output_directory / CHECKPOINT_DIRECTORY_NAME

    def get_batch_file(self, fingerprint: bytes, blocks: Iterable[Block]) -> BatchFile:
        """Return the file of `blocks`. `fingerprint` covers all else that decides their numbers."""
        checksum = _compute_checksum(fingerprint + encode_json(list(blocks)))
        return BatchFile(self.directory / f"batch-{checksum}.json")

    def clear(self) -> None:
        for path in self.directory.glob(f"batch-{'[0-9a-f]' * 64}.*"):
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # the directory is absent, or holds a user's file
            self.directory.rmdir()
