"""The schema of ``result.json``, and the one converter between it and Python objects.

Every key here is in users' files. To change one, raise `FORMAT_VERSION` and add a migration.
"""

import reprlib
from typing import Any, Literal, NotRequired, TypedDict

import attrs
import cattrs
import numpy as np
import orjson
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from synkit.io.storage.method_metadata import MethodMetadata
from synkit.models.block import Block, Direction, Scale
from synkit.plugin import Defines, Index
from synkit.runtime.arrays import Floats, Ints

FORMAT_VERSION = 3

KEY_BY_FIELD: dict[type, dict[str, str]] = {
    Scale: {
        "no_effect": "no_effect",
        "full_effect": "full_effect",
        "basis": "basis",
        "provisional": "provisional",
    },
    Block: {
        "name": "name",
        "drugs": "drugs",
        "units": "units",
        "doses": "doses",
        "response": "response",
        "scale": "scale",
        "rows": "rows",
        "plates": "plates",
        "plate_names": "plate_names",
        "plate_codes": "plate_codes",
        "positions": "positions",
        "plate_shape": "plate_shape",
        "totals": "totals",
        "sample": "sample",
        "condition": "condition",
        "series": "series",
        "experiment": "experiment",
        "missing": "missing",
        "notes": "notes",
    },
    Index: {"name": "name", "label": "label", "neutral": "neutral", "synergy": "synergy"},
    Defines: {
        "surface": "surface",
        "band": "band",
        "test": "test",
        "parameters": "parameters",
        "ratios": "ratios",
        "index": "index",
        "transformed": "transformed",
        "headline": "headline",
    },
    MethodMetadata: {"defines": "defines", "paragraph": "paragraph", "citations": "citations"},
}
"""The JSON key of each attrs field. When a field is renamed, only the left side changes.

A field that is not listed raises `KeyError` on import. A class precedes those that contain it.
"""


class SavedSettings(TypedDict):
    """The keywords of `synkit.analyze`. A plugin that the method does not take is None."""

    method: str
    marginal: str | None
    kernel: str | None
    weights: str | None
    reference: str | None
    resamples: int
    level: float
    min_effect: float
    rng: int
    against: NotRequired[str]


class SavedReadMetadata(TypedDict):
    """`Experiment.statement`: how the input was read. Each integer but `plates` counts wells."""

    source: str
    layout: str
    sheets: list[str]
    columns: dict[str, list[str]]
    readings: dict[str, str]
    readings_notes: list[tuple[str, str]]
    direction: Direction
    direction_from: str
    plates: int
    blanks: int
    killed: int
    tokens: list[float]
    time_zero: int
    wells: int
    missing: int
    scale: str
    normalised: bool
    pooled: list[str]
    spare: int


class TableLayout(TypedDict):
    """The row count of a CSV file, and the type of each of its columns."""

    rows: int
    columns: dict[str, Literal["number", "count", "flag", "text"]]


class SavedImport(TypedDict):
    """The text of ``import.toml``, and the layouts of the tables that account for the readings."""

    spec: str
    plate_quality: TableLayout
    excluded_wells: TableLayout


class SavedAnalysis(TypedDict):
    """The whole of ``result.json``."""

    format_version: int
    version: str
    settings: SavedSettings
    statement: SavedReadMetadata
    method: MethodMetadata
    import_record: SavedImport | None
    """None for an analysis that was first saved in format 1 or 2."""

    tables: dict[str, TableLayout]
    blocks: tuple[Block, ...]


def _check_type(value: Any, expected_type: type) -> Any:
    """Reject a value of another type, which cattrs would coerce: null to "None", 2.7 to 2."""
    if type(value) is expected_type:
        return value
    if expected_type is float and type(value) is int:
        return float(value)
    raise TypeError(f"expected {expected_type.__name__}, got {reprlib.repr(value)}")


def _structure_strings(values: Any, _: object) -> tuple[str, ...]:
    return tuple(_check_type(value, str) for value in _check_type(values, list))


def _check_block(block: Block) -> Block:
    """Check the lengths that `Block` itself does not."""
    if len(block.units) != len(block.drugs):
        raise ValueError(f"expected one unit per drug, got {block.units} for {block.drugs}")
    for values in (block.plates, block.plate_codes, block.positions, block.totals):
        if values is not None and len(values) != len(block.response):
            raise ValueError(f"expected one entry per response in each array, got {len(values)}")
    return block


def _build_converter() -> cattrs.Converter:
    converter = cattrs.Converter()
    for scalar_type in (str, int, float, bool):
        converter.register_structure_hook(scalar_type, _check_type)
    converter.register_structure_hook_func(lambda hint: hint == tuple[str, ...], _structure_strings)
    converter.register_structure_hook(Floats, lambda values, _: np.array(values, np.float64))
    converter.register_structure_hook(Ints, lambda values, _: np.array(values, np.int64))
    for cls, key_by_field in KEY_BY_FIELD.items():
        overrides: dict[str, Any] = {
            field.name: override(rename=key_by_field[field.name]) for field in attrs.fields(cls)
        }
        structure: Any = make_dict_structure_fn(
            cls, converter, _cattrs_forbid_extra_keys=True, **overrides
        )
        unstructure: Any = make_dict_unstructure_fn(cls, converter, **overrides)
        converter.register_structure_hook(cls, structure)
        converter.register_unstructure_hook(cls, unstructure)
    structure_block = converter.get_structure_hook(Block)
    converter.register_structure_hook(Block, lambda *args: _check_block(structure_block(*args)))
    return converter


CONVERTER = _build_converter()


def encode_json(value: object) -> bytes:
    """Encode plain values, arrays and the schema's classes. Floats are exact, and NaN is null."""
    return orjson.dumps(value, default=_unstructure_value, option=orjson.OPT_SERIALIZE_NUMPY)


def _unstructure_value(value: object) -> object:
    """Convert what orjson cannot encode, which includes strided arrays and arrays of text."""
    return value.tolist() if isinstance(value, np.ndarray) else CONVERTER.unstructure(value)
