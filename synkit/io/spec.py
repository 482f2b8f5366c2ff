"""``import.toml``: how a file is read, in a form that can be edited and applied to another."""

import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import tomli_w

from synkit.runtime.errors import InputError, format_suggestion

SPEC_FILE_NAME = "import.toml"
SPEC_FORMAT_VERSION = 1

OPTION_ROLES = (
    *("doses", "drugs", "response", "total", "block", "sample", "condition", "experiment"),
    *("plate", "ignore"),
)
"""The roles of columns that are also reading options."""

SECTION_KEYS = {
    "columns": (*OPTION_ROLES, "units", "background", "start", "well", "role", "exclude"),
    "values": ("direction", "scale", "decimal", "dose_scale", "readout"),
    "plates": ("plate_order", "orientation", "controls", "exclude"),
}

_HEADER = "# How synkit read the data. Edit it, or reuse it with --import-spec.\n"


@attrs.frozen(kw_only=True)
class ImportSpec:
    """The choices by which a file is read. Only what is absent here is inferred."""

    columns: Mapping[str, Sequence[str]] = attrs.Factory(dict)
    """The names of the columns that have each role."""

    values: Mapping[str, str] = attrs.Factory(dict)
    """The options that say what the numbers mean."""

    plates: Mapping[str, Sequence[str]] = attrs.Factory(dict)
    """The options that pair, orient and exclude plates and wells."""

    renormalize: bool = False
    """Whether a block whose controls are far from the scale's 100 or 1 is divided by them."""

    def to_keywords(self) -> dict[str, Any]:
        roles = {role: names for role, names in self.columns.items() if role in OPTION_ROLES}
        return {**roles, **self.values, **self.plates}

    def to_toml(self) -> str:
        entries = {name: entry for name, entry in attrs.asdict(self).items() if entry}
        return _HEADER + tomli_w.dumps({"format_version": SPEC_FORMAT_VERSION, **entries})


type SpecSource = str | PathLike[str] | ImportSpec


def load_spec(source: SpecSource) -> ImportSpec:
    if isinstance(source, ImportSpec):
        return source
    try:
        text = Path(source).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"`import_spec`: {source} cannot be read ({error}).") from None
    return parse_spec(text, str(source))


def parse_spec(text: str, source: str) -> ImportSpec:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}. Correct it.") from None
    if (version := document.pop("format_version", SPEC_FORMAT_VERSION)) != SPEC_FORMAT_VERSION:
        raise InputError(
            f"{source} has format_version {version!r}, and this synkit reads "
            f"{SPEC_FORMAT_VERSION}. Upgrade synkit, or run `synkit inspect` again."
        )
    _check_keys(source, document, list(attrs.fields_dict(ImportSpec)))
    if not isinstance(document.get("renormalize", False), bool):
        raise InputError(f"{source}: renormalize must be true or false.")
    for name, valid_keys in SECTION_KEYS.items():
        if not isinstance(section := document.get(name, {}), dict):
            raise InputError(f"{source}: {name} must be a section, [{name}], got {section!r}.")
        _check_keys(f"{source}, [{name}]", section, valid_keys)
        for key, value in section.items():
            is_list = isinstance(value, list) and name != "values"
            if not all(isinstance(item, str) for item in (value if is_list else [value])):
                expected = "a string" if name == "values" else "a list of strings"
                raise InputError(f"{source}, [{name}]: {key} must be {expected}, got {value!r}.")
            section[key] = value if is_list or name == "values" else [value]
    return ImportSpec(**document)


def _check_keys(location: str, section: Mapping[str, Any], valid_keys: Sequence[str]) -> None:
    for key in section:
        if key not in valid_keys:
            raise InputError(
                f"{location}: the key {key!r} is unknown. {format_suggestion(key, valid_keys)}"
            )
