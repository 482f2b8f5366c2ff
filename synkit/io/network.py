"""Reading a signalling network in either format."""

from pathlib import Path

from synkit.io.kgml import read_kgml
from synkit.io.sif import read_sif
from synkit.models.network import Network
from synkit.runtime.errors import InputError

MAX_BYTES = 5_000_000


def read_network(path: Path) -> Network:
    """Read a file that ends in ``.xml`` or ``.kgml`` as KGML, and any other as SIF."""
    if not path.is_file():
        raise InputError(
            f"The network {path} does not exist. [network] file is relative to the study file."
        )
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_BYTES // 10**6} MB. Keep only the pathways that join "
            "the drugs' targets to the outputs."
        )
    return read_kgml(path) if path.suffix.casefold() in {".xml", ".kgml"} else read_sif(path)
