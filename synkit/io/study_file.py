"""Reading a study file. Unknown keys and wrong types are errors."""

import re
import tomllib
from collections.abc import Collection
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import attrs

from synkit.models.plates import PlateSettings
from synkit.models.study import (
    Constraints,
    Drug,
    ModelSection,
    NetworkSection,
    PilotSection,
    StudySpec,
)
from synkit.runtime.errors import InputError, format_suggestion

S = TypeVar("S", bound=StudySpec)

MAX_BYTES = 2_000_000
SECTIONS: dict[str, type] = {
    "model": ModelSection,
    "pilot": PilotSection,
    "network": NetworkSection,
    "constraints": Constraints,
    "plates": PlateSettings,
}
_QUOTED_FILE = re.compile(r'^[^#\n]*\bfile[ \t]*=[ \t]*"([^"\n]*)"', re.MULTILINE)
_MEANT_ESCAPE = re.compile(r"\\\\|\\u[0-9a-fA-F]{4}")


def read_study[S: StudySpec](path: Path, study: type[S]) -> S:
    """Build a `study` from a TOML file, whose paths are relative to its own folder."""
    try:
        document = _parse(path)
        _check_keys(document, ["drug", *SECTIONS])
        listed = document.pop("drug", [])
        if not isinstance(listed, list):
            raise InputError("Start each drug with [[drug]], in double brackets.")
        drugs = [_section(Drug, t, _drug_label(t, i), path) for i, t in enumerate(listed, 1)]
        sections = {k: _section(SECTIONS[k], t, f"[{k}]", path) for k, t in document.items()}
        return study(drugs, path=path, **sections)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"A study file is at most {MAX_BYTES:,} bytes. Is this the right one?")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the study file's name.") from None
    except UnicodeDecodeError:
        raise InputError("This is not UTF-8 text. Save the study file as UTF-8.") from None
    _check_backslashes(text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"This is not valid TOML: {error}. Text needs straight quotes, "
            "and numbers a decimal point with a digit on each side."
        ) from None


def _check_backslashes(text: str) -> None:
    r"""TOML refuses "C:\Users", and reads "data\new.sif" as holding a line break."""
    for quoted in _QUOTED_FILE.finditer(text):
        if "\\" in _MEANT_ESCAPE.sub("", quoted[1]):
            line = text.count("\n", 0, quoted.start(1)) + 1
            raise InputError(
                f"line {line}: between double quotes, TOML takes a backslash for the start of a "
                f"special character. Put the path in single quotes: file = '{quoted[1]}'"
            )


def _drug_label(table: object, position: int) -> str:
    name = table.get("name") if isinstance(table, dict) else None
    return f"[[drug]] {position}" + (f" ({name})" if name else "")


def _check_keys(table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"'{key}' is not a known key. {format_suggestion(key, known)}")


def _section(kind: type, table: object, label: str, path: Path) -> Any:
    try:
        if not isinstance(table, dict):
            raise InputError(f"this must be one section of keys, not {table!r}.")
        fields = attrs.fields_dict(kind)
        _check_keys(table, fields)
        for name, field in fields.items():
            if field.default is attrs.NOTHING and name not in table:
                raise InputError(f"the key '{name}' is missing. Add it.")
        section = kind(**table)
        if "file" not in fields:
            return section
        return attrs.evolve(section, file=_find(section.file, path.parent))
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _find(written: Path, folder: Path) -> Path:
    """Either kind of slash parts folders, so that a study can move from Windows to a Mac."""
    for file in (folder / written, folder / PureWindowsPath(written).as_posix()):
        if file.is_file():
            return file
    if PureWindowsPath(written).drive:
        raise InputError(
            f"there is no file {written} on this computer. "
            "Put it beside the study file, and give its name alone."
        )
    raise InputError(f"there is no file {folder / written}. Paths are relative to the study file.")
