"""Matching exported plates to a layout's plates, by name and never by order."""

import re
from collections import defaultdict
from collections.abc import Sequence

from synkit.io.cells.text import fold, key, natural
from synkit.io.instruments.exports import ExportedPlate, choose_plate_names
from synkit.io.instruments.rows import DEFAULT_SHEET_NAME
from synkit.runtime.errors import InputError, format_suggestion, warn
from synkit.runtime.wording import format_count, format_list

_ORDINAL_NAME = re.compile(r"(?:plate|tray|p)?(?:number|no|id)?0*(\d{1,4})")
"""A name that is only a number, such as an instrument's default "Plate 1"."""

_PLATE_NUMBER = re.compile(r"(?:plate|tray|\bp) ?(?:number |no |id )?(\d{1,9})\b")
_MAX_WORD_COUNT = 8


def _split_words(text: str) -> list[str]:
    """Split `text` into words. A number loses its leading zeros, as it does in Excel."""
    words = re.sub(r"[\W_]+", " ", fold(text)).split()
    return [word.lstrip("0") or "0" if word.isdecimal() else word for word in words]


def _is_custom_name(name: str) -> bool:
    """Whether `name` is a barcode or a chosen name, rather than a default."""
    is_default = DEFAULT_SHEET_NAME.fullmatch(name) and not name.isdecimal()
    return not (is_default or _ORDINAL_NAME.fullmatch(key(name)))


def _parse_plate_number(text: str) -> int | None:
    match = _ORDINAL_NAME.fullmatch(key(text)) or _PLATE_NUMBER.search(" ".join(_split_words(text)))
    return int(match[1]) if match else None


class _PlateIndex:
    """A layout's plates, indexed by the names that may refer to them."""

    def __init__(self, plates: Sequence[str]) -> None:
        self.plates = set(plates)
        self.by_key: dict[str, list[str]] = defaultdict(list)
        self.by_number: dict[int | None, list[str]] = defaultdict(list)
        self.by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for plate in filter(None, plates):
            self.by_key[key(plate).lstrip("0")].append(plate)
            if match := _ORDINAL_NAME.fullmatch(key(plate)):
                self.by_number[int(match[1])].append(plate)
            if not (match and plate.isdecimal()):
                self.by_words[tuple(_split_words(plate))].append(plate)

    def find_plate(self, text: str) -> str | None:
        """Return the one plate that a title, a sheet's name or a file's name refers to."""
        if not text or text in self.plates:
            return text or None
        words = _split_words(text)
        phrases = {
            tuple(words[start:stop])
            for start in range(len(words))
            for stop in range(start + 1, min(start + _MAX_WORD_COUNT, len(words)) + 1)
        }
        candidates = (
            self.by_key.get(key(text).lstrip("0"), []),
            self.by_number.get(_parse_plate_number(text), []),
            [plate for phrase in phrases for plate in self.by_words.get(phrase, [])],
        )
        return next((plates[0] for plates in candidates if len(plates) == 1), None)

    def find_plates(self, names: Sequence[str]) -> list[str | None]:
        """Match each name. Names like run7_2 and run7_10 refer to plates 2 and 10."""
        plates = [self.find_plate(name) for name in names]
        parts = [natural(name) for name in names]
        has_one_pattern = len({tuple(part[::2]) for part in parts}) == 1
        numbers = zip(*(part[1::2] for part in parts), strict=False)
        varying = [column for column in numbers if len(set(column)) > 1]
        # Sheet1 and Sheet2 give only an order.
        is_default = all(map(DEFAULT_SHEET_NAME.fullmatch, names))
        if has_one_pattern and len(varying) == 1 and not any(plates) and not is_default:
            return [self.find_plate(f"plate {number}") for number in varying[0]]
        return plates


def pair_plates(
    source: str, plates: list[str], exports: list[ExportedPlate], plate_order: Sequence[str]
) -> dict[str, ExportedPlate]:
    """Map each of the layout's `plates` to its export, or raise if no name settles it."""
    index = _PlateIndex(plates)
    if plate_order:
        return _apply_plate_order(source, plates, exports, plate_order, index)
    if len(plates) == len(exports) == 1:
        _reject_other_plate(source, plates[0], exports[0], index)
        return {plates[0]: exports[0]}
    titles = [index.find_plate(export.title) for export in exports]
    has_barcode = [_is_custom_name(export.title) for export in exports]
    barcodes = [
        title if is_valid else None for title, is_valid in zip(titles, has_barcode, strict=True)
    ]
    sheets = index.find_plates([export.sheet_name for export in exports])
    files = index.find_plates([export.file_stem for export in exports])
    # Beside a barcode, a plate's number is only its position in the reader's stack.
    aliases = [
        next(filter(None, map(index.find_plate, filter(_is_custom_name, export.aliases))), None)
        for export in exports
    ]
    for evidence in ([barcodes], [titles, sheets, files], [titles, sheets, files, aliases]):
        # A name that several exports share, such as a default "Plate 1", identifies none.
        usable = [names for names in evidence if len({*names} - {None}) == sum(map(bool, names))]
        matches = [{name for names in usable if (name := names[i])} for i in range(len(exports))]
        paired = {
            min(names): export for names, export in zip(matches, exports, strict=True) if names
        }
        if len(paired) == len(plates) == sum(map(len, matches)):
            export_names = zip(choose_plate_names(exports), matches, strict=True)
            if unused := [name for name, names in export_names if not names]:
                count = format_count(len(unused), "plate")
                warn(f"{source} lacks {count} of the readings: {format_list(unused)}.")
            return {plate: paired[plate] for plate in plates}
    unmatched = [plate for plate in plates if plate not in set().union(*matches)]
    raise InputError(
        f"{source} has {format_count(len(plates), 'plate')} ({format_list(plates)}), and "
        f"`readings` holds {len(exports):,} ({format_list(choose_plate_names(exports))}) that "
        "cannot be paired with them."
        + (f" Nothing there is named {format_list(unmatched)}." if unmatched else "")
        + " Give the layout's name for each plate of the readings, in their order, with "
        f"`plate_order`; or name each file after its plate, as in plate_{plates[0] or 1}.csv."
    )


def _apply_plate_order(
    source: str,
    plates: list[str],
    exports: list[ExportedPlate],
    plate_order: Sequence[str],
    index: _PlateIndex,
) -> dict[str, ExportedPlate]:
    names = [index.find_plate(name) or name for name in plate_order]
    for name in names:
        if name not in plates and name != "none":
            suggestion = format_suggestion(name, plates)
            raise InputError(
                f"{source} has no plate {name!r}, which `plate_order` names. {suggestion}"
            )
    if len(names) != len(exports) or sorted(n for n in names if n in plates) != sorted(plates):
        raise InputError(
            f"`plate_order` must have {len(exports)} names, one for each plate of the readings "
            f"({format_list(choose_plate_names(exports))}), and name each plate of {source} "
            f"({format_list(plates)}) once; got {format_list(names)}. Write none for an unused one."
        )
    return {plate: exports[names.index(plate)] for plate in plates}


def _reject_other_plate(source: str, plate: str, export: ExportedPlate, index: _PlateIndex) -> None:
    """Raise if the only export is named after a plate other than the layout's only `plate`."""
    has_barcode = _is_custom_name(export.title)
    if not plate or (has_barcode and index.find_plate(export.title)):
        return
    # "Plate 1" is the default title of many instruments.
    title = "" if _parse_plate_number(export.title) == 1 else export.title
    names = [name for name in (title, export.sheet_name, export.file_stem) if name]
    plate_number, pattern = _parse_plate_number(plate), re.sub(r"\d", "0", key(plate))
    conflicts = [
        name
        for name in names
        if not index.find_plate(name)
        and (
            (plate_number is not None and _parse_plate_number(name) not in (None, plate_number))
            or re.sub(r"\d", "0", key(name)) == pattern
        )
    ]
    if (
        has_barcode
        and _is_custom_name(plate)
        and not any(map(index.find_plate, [*names, *export.aliases]))
    ):
        conflicts.append(export.title)
    if conflicts:
        raise InputError(
            f"{source} is the layout of plate {plate!r}, but {export.readouts[0].source} is named "
            f"{conflicts[0]!r}. Give that plate's export with `readings`, or confirm this one "
            f'with `plate_order="{plate}"`.'
        )
