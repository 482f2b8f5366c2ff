"""How a file was read, in words."""

from collections.abc import Mapping
from typing import Any

from synkit.runtime.wording import format_count


def describe_read_metadata(statement: Mapping[str, Any]) -> list[str]:
    """Lines of text for `Experiment.statement`, which may have been through JSON."""
    columns = "; ".join(f"{use}: {', '.join(names)}" for use, names in statement["columns"].items())
    lines = [f"Columns: {columns}" if columns else f"Layout: {statement['layout']}"]
    if statement["sheets"]:
        lines.append(f"Sheets: {', '.join(statement['sheets'])}")
    if origins := list(statement["readings"].items()):
        pairs = [f"plate {plate}: {origin}" if plate else origin for plate, origin in origins[:8]]
        more = f"; and {len(origins) - 8} more" if len(origins) > 8 else ""
        lines.append(f"Readings: {'; '.join(pairs)}{more}")
    lines += [f"{name}: {note}" for name, note in statement["readings_notes"]]
    if statement["plates"]:
        done = "normalised by their own controls" if statement["normalised"] else "not normalised"
        lines.append(f"Plates: {statement['plates']}, {done}")
    if statement["blanks"]:
        lines.append(f"Background: {statement['blanks']} blank wells, subtracted")
    if killed := statement["killed"]:
        lines.append(f"Background: {format_count(killed, 'positive control')}, subtracted")
    if tokens := statement["tokens"]:
        lines.append(f"Doses taken as 0: {', '.join(f'{dose:g}' for dose in tokens)}")
    if at_start := statement["time_zero"]:
        lines.append(f"Time 0: {format_count(at_start, 'well')}, in no block")
    lines.append(f"Direction: {statement['direction']}, from {statement['direction_from']}")
    if statement["scale"]:
        lines.append(f"Scale: {statement['scale']}")
    if statement["pooled"]:
        lines.append(f"Pooled as replicates across: {', '.join(statement['pooled'])}")
    if spare := statement["spare"]:
        lines.append(
            f"Unused: {format_count(spare, 'single-drug well')}, "
            "from no block's plate or experiment"
        )
    missing = f"; {statement['missing']:,} with no reading left out" if statement["missing"] else ""
    lines.append(f"Wells: {statement['wells']:,}{missing}")
    return lines
